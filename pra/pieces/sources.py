"""Inputs that are not read whole, and what a look at their first rows tells the compiler."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import log2
from typing import TYPE_CHECKING, Any

import numpy as np

from pra.compiler.bag import Bag
from pra.compiler.errors import Error
from pra.compiler.ir.estimates import Size
from pra.compiler.ir.plan import Port
from pra.compiler.splitting import Profile
from pra.convert import FileTable, column_roles, to_bag

if TYPE_CHECKING:
    import polars as pl

BATCH_ROWS = 4_000_000
_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Scan:
    """Parquet files that are read in batches. Made by `pra.scan`."""

    path: str
    batch_rows: int

    def frame(self) -> "pl.LazyFrame":
        import polars as pl

        # Writers leave files such as _SUCCESS beside the data.
        return pl.scan_parquet(self.path, hidden_file_prefix=(".", "_"))


def scan(path: "str | os.PathLike[str]", batch_rows: int = BATCH_ROWS) -> Scan:
    """A Parquet file, folder or pattern, as an input that is read about `batch_rows` at a time."""
    if not hasattr(batch_rows, "__index__") or batch_rows < 1:
        raise Error(f"batch_rows is a whole number, 1 or more, not {batch_rows!r}")
    return Scan(os.path.abspath(os.path.expanduser(path)), int(batch_rows))


def is_on_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "columns")


def is_in_pieces(data: Any) -> bool:
    return isinstance(data, Scan) or is_on_dask(data)


@contextmanager
def reading(source: Scan) -> Iterator[None]:
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise Error(f"cannot read {source.path} as Parquet, in batches: {cause}") from None


class _Piece(FileTable):
    def place(self, row: int) -> str:
        return f"a row of {self.origin}"  # which one was lost in the shuffle


def piece_to_bag(port: Port, origin: str, frame: Any) -> Bag:
    return to_bag(_Piece(frame, origin), port)


@dataclass(frozen=True)
class Source:
    """An input in pieces."""

    data: Any  # a Scan or a Dask data frame
    port: Port
    origin: str
    headings: list[str]  # of the relation's columns, in the table
    sample: Bag
    rows: int
    count: int  # of the pieces that it should make

    @staticmethod
    def of(data: Any, port: Port) -> "Source":
        if isinstance(data, Scan):
            import polars as pl

            with reading(data):
                rows = data.frame().select(pl.len().cast(pl.Int64)).collect().item()
                head = data.frame().head(_SAMPLE_ROWS).collect()
            origin, count = data.path, max(1, -(-rows // data.batch_rows))
        else:
            from pra.pieces.cluster import Cluster, survey

            rows, head = survey(data, _SAMPLE_ROWS)
            origin, tasks = "its Dask data frame", Cluster.current().client.nthreads().values()
            count = max(data.npartitions, sum(tasks), -(-rows // BATCH_ROWS))
        sample = piece_to_bag(port, origin, head)
        arguments, _ = column_roles([str(name) for name in head.columns], port)
        headings = [head.columns[at] for at in arguments]
        return Source(data, port, origin, headings, sample, rows, count)

    @cached_property
    def size(self) -> Profile:
        if not isinstance(self.data, Scan) or self.rows == self.sample.size or not self.headings:
            return size_of(self.sample, self.rows)
        import polars as pl

        with reading(self.data):
            values = pl.selectors.by_name(self.headings).as_expr().hash().approx_n_unique()
            known = self.data.frame().select(values).collect(engine="streaming")
        return size_of(self.sample, self.rows, [known[name].item() for name in self.headings])

    def is_text(self, column: int) -> bool:
        return self.sample.columns[column].is_text


def size_of(bag: Bag, rows: int, known: Sequence[float] = ()) -> Profile:
    """The size of a relation that starts like `bag`. Unless it is `known`, the number of values
    is taken to go on growing as it does from the first half of a sample to the whole."""
    distinct, heaviest = [], []
    for column in bag.columns:
        values = column.positions()[:_SAMPLE_ROWS]
        scale, counts = rows / max(1, len(values)), np.unique(values, return_counts=True)[1]
        half, whole = max(1, len(np.unique(values[: len(values) // 2]))), max(1, len(counts))
        distinct.append(whole * scale ** min(1, log2(whole / half)))
        heaviest.append(float(counts.max(initial=1) * scale))
    size = Size.of(rows, known or distinct)
    return Profile(size.rows, size.distinct, tuple(heaviest))
