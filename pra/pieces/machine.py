"""Works through the pieces on this machine, one at a time. Polars sorts the rows into them."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from pra.pieces.sources import Source, reading

# Work that is done whenever its value is needed, so that no piece stays in memory.
Later = Callable[[], Any]

# Rows that wait to be written, for all pieces together.
_WAITING_ROWS = 4_000_000


@dataclass(frozen=True)
class Machine:
    threads: int

    def submit(self, function: Callable[..., Any], *arguments: Later) -> Later:
        return lambda: function(*(argument() for argument in arguments))

    def put(self, value: Any) -> Later:
        return lambda: value

    def keep(self, work: Later) -> Later:
        return self.put(work())

    def fetch(self, work: Later) -> Any:
        return work()

    def cut(self, source: Source, key: int | None, count: int) -> list[Later]:
        frame = source.data.frame()
        if key is None or count == 1:
            step = -(-source.rows // count)
            return [partial(_read, source, frame.slice(i * step, step)) for i in range(count)]
        column = pl.selectors.by_name(source.headings[key]).as_expr()
        # Equal constants must hash alike, whatever type each file stores them in.
        value = column.cast(pl.String) if source.is_text(key) else column.cast(pl.Float64) + 0.0
        spill = _Spill()
        pieces = pl.PartitionBy(spill.path, key="_piece", include_key=False)
        with reading(source.data):
            frame.with_columns(_piece=value.hash() % count).sink_parquet(
                pieces,
                compression="lz4",
                statistics=False,
                row_group_size=max(1000, _WAITING_ROWS // count),
                maintain_order=False,
            )
        return [spill.piece(source, number) for number in range(count)]


def _read(source: Source, frame: pl.LazyFrame) -> pl.DataFrame:
    with reading(source.data):
        return frame.collect()


class _Spill:
    """A temporary folder of pieces, which lasts for as long as anything may read them."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="pdatalog-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def piece(self, source: Source, number: int) -> Later:
        files = sorted(self.path.glob(f"_piece={number}/*"))
        frame = (
            pl.scan_parquet(files, glob=False, hive_partitioning=False)
            if files
            else source.data.frame().clear()
        )
        return partial(self._read, source, frame)

    def _read(self, source: Source, frame: pl.LazyFrame) -> pl.DataFrame:
        return _read(source, frame)  # as a method, it keeps the folder alive
