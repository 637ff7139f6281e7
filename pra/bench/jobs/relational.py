"""Joins and aggregates, from Polars frames to a Polars frame, beside DuckDB and Polars."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pra
from pra.bench.agreement import same_rows
from pra.bench.job import Contest, Job, Run, Setting
from pra.bench.jobs._shapes import SHAPES, Maker, Shape


def jobs(setting: Setting) -> Iterator[Job]:
    for shape in SHAPES:
        yield Job(f"relational/{shape.name}", partial(_contest, shape), 2, mean_target=5)


def _contest(shape: Shape, setting: Setting) -> Contest:
    tables = shape.tables(Maker(setting.size))
    program = pra.compile(shape.rules, threads=setting.threads)

    def duckdb() -> Run:
        import duckdb

        options: Any = {"threads": setting.threads, "preserve_insertion_order": False}
        connection = duckdb.connect(config=options)
        for name, table in tables.items():
            # DuckDB gives a thread whole batches, so one large batch would leave the others idle.
            arrow = table.to_arrow()
            connection.register(name, arrow.from_batches(arrow.to_batches(122_880), arrow.schema))
        return lambda: connection.sql(shape.sql).pl()

    def polars(engine: str) -> Run:
        query = shape.polars(**{name: table.lazy() for name, table in tables.items()})
        return partial(query.collect, engine=engine)

    peers = {f"Polars, {engine}": partial(polars, engine) for engine in ("streaming", "in-memory")}
    sizes = ", ".join(f"{name}: {len(table):,}" for name, table in tables.items())
    return Contest(
        f"`{shape.rules}` Rows of {sizes}",
        lambda: program(**tables).to_polars(),
        {"DuckDB": duckdb, **peers},
        agree=same_rows,
    )
