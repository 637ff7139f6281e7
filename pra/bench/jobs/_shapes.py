"""Rule shapes, each also in SQL and in Polars. Every answer has its constants, then a weight."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from pra.bench.corpus import zipf
from pra.compiler.bag import Array

W, RIGHT = pl.col("weight"), pl.col("weight_right")


class Maker:
    """Makes random tables. Sizes are given as at full scale."""

    def __init__(self, size: Callable[[int, int], int]) -> None:
        self.size, self.random = size, np.random.default_rng(0)

    def table(self, rows: int, **extents: int) -> pl.DataFrame:
        """Uniform keys below these extents, in no order. Extents up to 1,000 are not scaled."""
        return pl.DataFrame(self._columns(self.size(rows, 50), extents))

    def lookup(self, key: str, extent: int, **extents: int) -> pl.DataFrame:
        """One row for each key."""
        keys = self.random.permutation(self._extent(extent))
        return pl.DataFrame({key: keys} | self._columns(len(keys), extents))

    def _columns(self, size: int, extents: dict[str, int]) -> dict[str, Array]:
        keys = {name: self.random.integers(0, self._extent(n), size) for name, n in extents.items()}
        return {**keys, "weight": self.random.uniform(0.05, 0.95, size)}

    def _extent(self, full: int) -> int:
        return full if full <= 1000 else self.size(full, 20)


@dataclass(frozen=True)
class Shape:
    name: str
    rules: str
    tables: Callable[[Maker], dict[str, pl.DataFrame]]
    sql: str
    polars: Callable[..., Any]  # from the tables, as lazy frames


def _sales(make: Maker) -> dict[str, pl.DataFrame]:
    return {
        "r": make.table(4_000_000, a=100_000, b=200_000),
        "s": make.lookup("b", 200_000, c=50),
    }


def _rekeyed(change: Callable[[pl.Expr], pl.Expr]) -> Callable[[Maker], dict[str, pl.DataFrame]]:
    keys = change(pl.exclude("weight"))
    return lambda make: {name: each.with_columns(keys) for name, each in _sales(make).items()}


def _skewed(make: Maker) -> dict[str, pl.DataFrame]:
    r, s = _sales(make).values()

    def skew(extent: int) -> Array:
        return make.random.permutation(extent)[zipf(make.random, extent, len(r), 1.2)]

    return {"r": r.with_columns(a=skew(len(s)), b=skew(len(s))), "s": s}


def _graph(make: Maker) -> dict[str, pl.DataFrame]:
    """Edges join nodes with close numbers, so that there are triangles."""
    edges = make.table(1_000_000, a=125_000, b=40).with_columns(b=pl.col("a") + pl.col("b") - 20)
    return {"e": edges}


def _join_sum(name: str, tables: Callable[[Maker], dict[str, pl.DataFrame]]) -> Shape:
    return Shape(
        name,
        "q SUM(A) :- r(A, B) & s(B, _);",
        tables,
        "SELECT a, sum(r.weight * s.weight) FROM r JOIN s USING (b) GROUP BY a",
        lambda r, s: r.join(s, "b").group_by("a").agg((W * RIGHT).sum()),
    )


def _aggregate(aggregator: str, sql: str, merge: Callable[[pl.Expr], pl.Expr]) -> Shape:
    return Shape(
        aggregator.lower(),
        f"q {aggregator}(A) :- r(A, B) & s(B, _);",
        _sales,
        f"SELECT a, {sql} FROM (SELECT a, r.weight * s.weight AS w FROM r JOIN s USING (b))"
        " GROUP BY a",
        lambda r, s: r.join(s, "b").select("a", W * RIGHT).group_by("a").agg(merge(W)),
    )


SHAPES = (
    Shape(
        "chain",
        "q SUM(A, D) :- r(A, B) & s(B, C) & t(C, D);",
        lambda make: {
            "r": make.table(2_000_000, a=1_000, b=500_000),
            "s": make.table(1_000_000, b=500_000, c=100_000),
            "t": make.table(100_000, c=100_000, d=100),
        },
        "SELECT a, d, sum(r.weight * s.weight * t.weight)"
        " FROM r JOIN s USING (b) JOIN t USING (c) GROUP BY a, d",
        lambda r, s, t: (
            r.join(s.join(t, "c").select("b", "d", W * RIGHT), "b")
            .group_by("a", "d")
            .agg((W * RIGHT).sum())
        ),
    ),
    Shape(
        "star",
        "q SUM(X, Y, Z) :- f(A, B, C) & r(A, X) & s(B, Y) & t(C, Z);",
        lambda make: {
            "f": make.table(4_000_000, a=200_000, b=20_000, c=1_000),
            "r": make.lookup("a", 200_000, x=25).drop("weight"),
            "s": make.lookup("b", 20_000, y=20).drop("weight"),
            "t": make.lookup("c", 1_000, z=12).drop("weight"),
        },
        "SELECT x, y, z, sum(weight)"
        " FROM f JOIN r USING (a) JOIN s USING (b) JOIN t USING (c) GROUP BY x, y, z",
        lambda f, r, s, t: (
            f.join(t, "c").join(s, "b").join(r, "a").group_by("x", "y", "z").agg(W.sum())
        ),
    ),
    Shape(
        "triangle",
        "q SUM(A) :- e(A, B) & e(B, C) & e(C, A);",
        _graph,
        "SELECT x.a, sum(x.weight * y.weight * z.weight)"
        " FROM e x JOIN e y ON x.b = y.a JOIN e z ON y.b = z.a AND z.b = x.a GROUP BY x.a",
        lambda e: (
            e.join(e.rename({"a": "b", "b": "c"}), "b")
            .select("a", "c", W * RIGHT)
            .join(e.rename({"a": "c", "b": "a"}), ["a", "c"])
            .group_by("a")
            .agg((W * RIGHT).sum())
        ),
    ),
    Shape(
        "three-columns",
        "q SUM(A, C) :- r(A, B, C) & s(B, C);",
        lambda make: {
            "r": make.table(4_000_000, a=10_000, b=20_000, c=20),
            "s": make.table(300_000, b=20_000, c=20),
        },
        "SELECT a, c, sum(r.weight * s.weight) FROM r JOIN s USING (b, c) GROUP BY a, c",
        lambda r, s: r.join(s, ["b", "c"]).group_by("a", "c").agg((W * RIGHT).sum()),
    ),
    _aggregate("SUM", "sum(w)", lambda w: w.sum()),
    # Polars multiplies through logarithms here, to use its quick grouped sums.
    _aggregate("PROD", "product(w)", lambda w: w.log().sum().exp()),
    _aggregate("MAX", "max(w)", lambda w: w.max()),
    _aggregate("MIN", "min(w)", lambda w: w.min()),
    _aggregate("INDEPENDENT", "1 - product(1 - w)", lambda w: 1 - (1 - w).log().sum().exp()),
    _aggregate("COUNT", "count(*)", lambda _: pl.len()),
    _aggregate("MEAN", "avg(w)", lambda w: w.mean()),
    _aggregate("VAR", "coalesce(var_samp(w), 0)", lambda w: w.var().fill_null(0)),
    Shape(
        "first",
        "q FIRST(A) :- r(A); q FIRST(A) :- s(A);",
        lambda make: {
            "r": make.lookup("a", 2_000_000).sample(fraction=0.5, seed=0),
            "s": make.lookup("a", 2_000_000),
        },
        "SELECT * FROM r UNION ALL SELECT * FROM s ANTI JOIN r USING (a)",
        lambda r, s: pl.concat([r, s.join(r, "a", "anti")]),
    ),
    Shape(
        "bayes",
        "q(A, B) :- r(A, B) | (A);",
        lambda make: {"r": make.table(3_000_000, a=100_000, b=200_000)},
        "SELECT a, b, weight / total"
        " FROM r JOIN (SELECT a, sum(weight) AS total FROM r GROUP BY a) USING (a)",
        lambda r: r.with_columns(W / W.sum().over("a")),
    ),
    Shape(
        "negation",
        "q SUM(A) :- r(A, B) & !s(A, B) = _;",
        lambda make: {
            "r": make.table(4_000_000, a=50_000, b=100),
            "s": make.table(1_000_000, a=50_000, b=100).drop("weight"),
        },
        "SELECT a, sum(weight) FROM r ANTI JOIN s USING (a, b) GROUP BY a",
        lambda r, s: r.join(s, ["a", "b"], "anti").group_by("a").agg(W.sum()),
    ),
    Shape(
        "expressions",
        "q SUM(A) :- r(A, B) = X & s(B, C) = Y & X > 0.2 & C < 40 & {log(1 + X) * sqrt(Y + C)};",
        _sales,
        "SELECT a, sum(ln(1 + r.weight) * sqrt(s.weight + c))"
        " FROM r JOIN s USING (b) WHERE r.weight > 0.2 AND c < 40 GROUP BY a",
        lambda r, s: (
            r.filter(W > 0.2)
            .join(s.filter(pl.col("c") < 40), "b")
            .select("a", weight=(1 + W).log() * (RIGHT + pl.col("c")).sqrt())
            .group_by("a")
            .agg(W.sum())
        ),
    ),
    Shape(
        "top-3",
        "q(A, B) :- r(A, B):3(A);",
        lambda make: {"r": make.table(4_000_000, a=100_000, b=200_000)},
        "SELECT a, best.b, best.w FROM"
        " (SELECT a, unnest(max({w: weight, b: b}, 3)) AS best FROM r GROUP BY a)",
        lambda r: r.group_by("a").agg(pl.col("b", "weight").top_k_by(W, 3)).explode("b", "weight"),
    ),
    _join_sum(
        "text-keys", _rekeyed(lambda key: (key * 7919).cast(pl.String).str.pad_start(14, "k"))
    ),
    _join_sum("skewed-keys", _skewed),
    _join_sum("huge-keys", _rekeyed(lambda key: (key.hash(0) // 4).cast(pl.Int64))),
)
