"""Recursion over graphs, beside DuckDB's recursive queries and a SciPy power iteration."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose
from scipy import sparse

import pra
from pra.bench.agreement import same_rows
from pra.bench.corpus import zipf
from pra.bench.job import Contest, Job, Run, Setting

_PATH = "path(X, Y) :- e(X, Y); path(X, Y) :- path(X, Z) & e(Z, Y);"
_PATH_SQL = "r(x, y) AS (SELECT x, y FROM e UNION SELECT r.x, e.y FROM r JOIN e ON r.y = e.x)"
_PAGERANK = "0.15 rank SUM(X) :- page(X) | (); 0.85 rank(Y) :- rank(X) & e(X, Y) | (X);"
_DAMPING = 0.85


def _edges(sources: Any, targets: Any) -> pl.DataFrame:
    return pl.DataFrame({"x": sources, "y": targets}).unique(maintain_order=True)


def _uniform(nodes: int, degree: float, setting: Setting) -> pl.DataFrame:
    nodes = setting.size(nodes, 50)
    ends = np.random.default_rng(0).integers(0, nodes, (2, int(degree * nodes)))
    ends[0, :5] = 0  # so that node 0 leads somewhere
    return _edges(*ends)


def _weighted(setting: Setting) -> pl.DataFrame:
    edges = _uniform(1_500, 4, setting)
    return edges.with_columns(weight=np.random.default_rng(0).uniform(0.1, 0.9, len(edges)))


def _chain(setting: Setting) -> pl.DataFrame:
    nodes = np.arange(setting.size(2_000, 20))
    return _edges(nodes, nodes + 1)


def _tree(setting: Setting) -> pl.DataFrame:
    """From each parent to its three children."""
    children = np.arange(1, setting.size(3_280, 40))
    return _edges((children - 1) // 3, children)


def _collaborations(file: Path, setting: Setting) -> pl.DataFrame:
    ends = np.loadtxt(file, np.int64)
    return _edges(*ends[: setting.size(len(ends), 100)].T)


@dataclass(frozen=True)
class _Shape:
    rules: str
    edges: Callable[[Setting], pl.DataFrame]
    definition: str  # of the recursive table r
    select: str = "SELECT *, 1.0 FROM r"


_SHAPES = {
    "chain": _Shape(_PATH, _chain, _PATH_SQL),
    "non-linear": _Shape(
        "path(X, Y) :- e(X, Y); path(X, Y) :- path(X, Z) & path(Z, Y);",
        partial(_uniform, 2_000, 2),
        _PATH_SQL,
    ),
    "from-one-node": _Shape(
        _PATH + " ?- path(0, Y);",
        partial(_uniform, 1_000_000, 4),
        "r(y) AS (SELECT y FROM e WHERE x = 0 UNION SELECT e.y FROM r JOIN e ON r.y = e.x)",
    ),
    "same-generation": _Shape(
        "sg(X, Y) :- e(P, X) & e(P, Y) & X != Y; sg(X, Y) :- e(A, X) & sg(A, B) & e(B, Y);",
        _tree,
        "r(x, y) AS (SELECT a.y, b.y FROM e a JOIN e b ON a.x = b.x WHERE a.y != b.y"
        " UNION SELECT a.y, b.y FROM r JOIN e a ON a.x = r.x JOIN e b ON b.x = r.y)",
    ),
    "mutual": _Shape(
        "odd(X, Y) :- e(X, Y); odd(X, Y) :- even(X, Z) & e(Z, Y);"
        " even(X, Y) :- odd(X, Z) & e(Z, Y);",
        partial(_uniform, 2_000, 2),
        "r(x, y, odd) AS (SELECT x, y, true FROM e"
        " UNION SELECT r.x, e.y, NOT odd FROM r JOIN e ON r.y = e.x)",
        "SELECT x, y, 1.0 FROM r WHERE NOT odd",
    ),
    "best-paths": _Shape(
        "best MAX(X, Y) :- e(X, Y); best(X, Y) :- best(X, Z) & e(Z, Y);",
        _weighted,
        "r(x, y, w) USING KEY (x, y) AS (SELECT * FROM e UNION ALL"
        " SELECT r.x, e.y, max(r.w * e.weight) FROM r JOIN e ON r.y = e.x"
        " LEFT JOIN recurring.r old ON old.x = r.x AND old.y = e.y"
        " WHERE r.w * e.weight > coalesce(old.w, 0) GROUP BY r.x, e.y)",
        "SELECT * FROM r",
    ),
}


def jobs(setting: Setting) -> Iterator[Job]:
    """Without SNAP's file of ca-GrQc in the data folder, a random graph stands in for it."""
    file = min(Path(setting.data).rglob("[Cc][Aa]-GrQc.txt*") if setting.data else (), default=None)
    edges = partial(_collaborations, file) if file else partial(_uniform, 4_200, 6)
    closure = partial(_contest, _Shape(_PATH, edges, _PATH_SQL))
    yield Job(f"recursive/closure/{'ca-grqc' if file else 'random'}", closure, 5)
    for name, shape in _SHAPES.items():
        yield Job(f"recursive/{name}", partial(_contest, shape), 2)
    yield Job("recursive/pagerank", _pagerank, 1)


def _contest(shape: _Shape, setting: Setting) -> Contest:
    edges, program = shape.edges(setting), pra.compile(shape.rules, threads=setting.threads)

    def duckdb() -> Run:
        import duckdb

        options: Any = {"threads": setting.threads, "preserve_insertion_order": False}
        connection = duckdb.connect(config=options)
        connection.register("given", edges.to_arrow())
        connection.execute("CREATE TABLE e AS FROM given")
        return lambda: connection.sql(f"WITH RECURSIVE {shape.definition} {shape.select}").pl()

    return Contest(
        f"`{shape.rules}` {len(edges):,} edges",
        lambda: program(e=edges).to_polars(),
        {"DuckDB": duckdb},
        agree=same_rows,
    )


def _pagerank(setting: Setting) -> Contest:
    """Both sides start from a matrix of links, and go on to a relative error of 1e-9."""
    random, size = np.random.default_rng(0), setting.size(300_000, 50)
    ends = np.arange(size).repeat(8), random.permutation(size)[zipf(random, size, 8 * size, 0.7)]
    links = sparse.csr_array((np.ones(8 * size), ends), (size, size))
    pages, program = (
        pl.DataFrame({"page": np.arange(size)}),
        pra.compile(_PAGERANK, threads=setting.threads),
    )

    def power_iteration() -> Any:
        steps = (sparse.diags_array(_DAMPING / links.sum(axis=1)) @ links).T
        ranks = np.full(size, 1 / size)
        while True:
            before, ranks = ranks, steps @ ranks + (1 - _DAMPING) / size
            if (abs(ranks - before) <= 1e-9 * (1 - _DAMPING) * ranks).all():
                return ranks

    def agree(ours: pl.DataFrame, theirs: Any) -> None:
        assert_allclose(ours.sort(ours.columns[0])["weight"], theirs, rtol=2e-9)

    return Contest(
        f"`{_PAGERANK}` {size:,} pages, {links.nnz:,} links",
        lambda: program(e=pra.Relation.from_weights(links), page=pages).to_polars(),
        {"SciPy": lambda: power_iteration},
        agree=agree,
    )
