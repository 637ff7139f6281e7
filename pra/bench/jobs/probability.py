"""Exact probabilities beside ProbLog. Each side starts from facts that it has already parsed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import pra
from pra.bench.agreement import require
from pra.bench.job import Contest, Job, Run, Setting

Tables = dict[str, pl.DataFrame]


def _uncertain(**relations: Any) -> Tables:
    """Each relation's distinct rows, with random probabilities."""
    random = np.random.default_rng(0)
    tables = {name: np.unique(np.array(rows), axis=0) for name, rows in relations.items()}
    return {
        name: pl.DataFrame(rows, orient="row").with_columns(
            weight=random.uniform(0.05, 0.95, len(rows))
        )
        for name, rows in tables.items()
    }


def _hierarchy(setting: Setting) -> Tables:
    """At full size 10,000 facts: 1,000 of r, in 100 groups, and nine of s for each."""
    keys = range(setting.size(1_000, 20))
    return _uncertain(r=[(x // 10, x) for x in keys], s=[(x, y) for x in keys for y in range(9)])


def _bipartite(setting: Setting) -> Tables:
    """Groups in which each x has three of the ys."""
    random, groups = np.random.default_rng(0), range(setting.size(100, 2))
    pairs = [
        (g, 6 * g + x, 6 * g + y)
        for g in groups
        for x in range(6)
        for y in random.permutation(6)[:3]
    ]
    rows = np.array(pairs)
    return _uncertain(r=rows[:, :2], s=rows[:, 1:], t=rows[:, 2:])


def _grid(side: int, both_ways: bool, setting: Setting) -> Tables:
    """From the corner 0 to the far one, which is numbered 1000."""
    side = setting.size(side, 3)
    nodes = np.arange(side * side).reshape(side, side)
    nodes[-1, -1] = 1000
    across, down = (nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])
    edges = [pair for a, b in (across, down) for pair in zip(a.flat, b.flat, strict=True)]
    return _uncertain(e=edges + [pair[::-1] for pair in edges] * both_ways)


_PATH = "path(Y) :- e(0, Y). path(Y) :- path(X), e(X, Y). q(0) :- path(1000)."
# Rules for q that both sides read, their data, and the target.
_CASES: dict[str, tuple[str, Callable[[Setting], Tables], float]] = {
    "safe": ("q(G) :- r(G, X), s(X, Y).", _hierarchy, 100),
    "unsafe-join": ("q(G) :- r(G, X), s(X, Y), t(Y).", _bipartite, 2),
    "paths": (_PATH, partial(_grid, 6, False), 2),
    "paths-with-cycles": (_PATH, partial(_grid, 4, True), 2),
}


def jobs(setting: Setting) -> Iterator[Job]:
    for name, (rules, tables, target) in _CASES.items():
        yield Job(f"probability/{name}", partial(_contest, rules, tables), target)


def _contest(rules: str, make: Callable[[Setting], Tables], setting: Setting) -> Contest:
    tables = make(setting)
    program = pra.compile(rules.replace("q(", "q PROB("), threads=setting.threads)

    def problog() -> Run:
        from problog import get_evaluatable
        from problog.engine import DefaultEngine
        from problog.program import PrologString

        facts = (
            f"{weight!r}::{name}({', '.join(map(str, row))})."
            for name, table in tables.items()
            for *row, weight in table.iter_rows()
        )
        parsed = DefaultEngine().prepare(PrologString(f"{' '.join(facts)} {rules} query(q(_))."))
        return lambda: get_evaluatable("sdd").create_from(parsed).evaluate()

    def agree(ours: pra.Relation, theirs: dict[Any, float]) -> None:
        found, expected = dict(ours), {(int(x.args[0]),): p for x, p in theirs.items()}
        require(found and found.keys() == expected.keys(), "the rows differ")
        assert_allclose([found[row] for row in expected], list(expected.values()), rtol=1e-9)

    return Contest(
        f"`{rules}` {sum(map(len, tables.values())):,} uncertain facts",
        lambda: program(**tables),
        {"ProbLog, sdd": problog},  # its forward compiler, fsdd, is far slower on all of these
        agree=agree,
    )
