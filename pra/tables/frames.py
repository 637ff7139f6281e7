"""The cells of a frame or a file: whole columns at a time, with Polars."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from pra.columns import encode
from pra.compiler.bag import Array, Column
from pra.convert import FileTable
from pra.tables.cells import Cells, Kind, Missing, as_text, is_missing, warn_of_numbers
from pra.text import Tokeniser


class FrameCells(Cells):
    def __init__(self, table: FileTable, missing: Missing) -> None:
        self.table, self.missing = table, missing
        self.size, self.names, self.place = len(table.frame), table.frame.columns, table.place

    def kind(self, name: str) -> Kind | None:
        cells = self._column(name)
        if cells.null_count() == self.size:
            return None
        if cells.dtype.is_numeric():
            return "number"
        # A marker such as "?" makes text of a frame's numbers too.
        marked = cells.null_count() > self.table.frame[name].null_count()
        if cells.dtype != pl.String or not (self.table.written or marked):
            return "category"
        cells = cells.drop_nulls()
        if cells.head(100).cast(pl.Float64, strict=False).null_count() == min(len(cells), 100):
            return "category"
        odd = cells.filter(cells.cast(pl.Float64, strict=False).is_null())
        if odd.is_empty():
            return "category" if cells.str.contains(r"^0\d").any() else "number"
        warn_of_numbers(name, cells.unique(maintain_order=True).to_list())
        return "category"

    def numbers(self, names: Sequence[str]) -> Array:
        matrix = np.empty((self.size, len(names)))
        for at, name in enumerate(names):
            cells = self._column(name)
            plain = cells if cells.dtype.is_numeric() else _as_texts(cells).str.strip_chars()
            numbers = plain.cast(pl.Float64, strict=False)
            if numbers.null_count() > cells.null_count() or numbers.is_infinite().any():
                row = (numbers.is_infinite().fill_null(True) & cells.is_not_null()).arg_true()[0]
                raise self.not_a_number(row, name, cells[row])
            matrix[:, at] = numbers.to_numpy()
        return matrix

    def categories(self, names: Sequence[str]) -> tuple[Array, Array]:
        cells = pl.concat([_as_texts(self._column(name)).alias("") for name in names])
        codes, labels = encode(cells.drop_nulls())
        if cells.has_nulls():
            present, codes = codes, np.full(len(cells), -1, np.int32)
            codes[cells.is_not_null().to_numpy()] = present
        return codes.view(np.int32).reshape(len(names), self.size).T, labels

    def words(self, name: str, tokeniser: Tokeniser) -> tuple[Column, Array]:
        return tokeniser.cut(_as_texts(self._column(name)).fill_null(""))

    def values(self, name: str) -> Any:
        return self.table.frame[name]

    def _column(self, name: str) -> pl.Series:
        """With null for every kind of missing cell."""
        if name not in self.names:
            return pl.repeat(None, self.size, dtype=pl.String, eager=True)
        cells = self.table.frame[name]
        if cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        elif cells.dtype.is_float() or cells.dtype.is_decimal():
            cells = cells.cast(pl.Float64).fill_nan(None)
        markers = self.missing.of(name)
        if cells.dtype == pl.String and (texts := [m for m in markers if isinstance(m, str)]):
            return cells.set(cells.is_in(texts), None)
        if cells.dtype.is_numeric() and (numbers := [m for m in markers if isinstance(m, float)]):
            return cells.set(cells.cast(pl.Float64).is_in(numbers), None)
        return cells


def _as_texts(cells: pl.Series) -> pl.Series:
    if cells.dtype in (pl.String, pl.Boolean, pl.Null) or cells.dtype.is_integer():
        return cells.cast(pl.String)
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        texts = [None if is_missing(cell) else as_text(cell) for cell in cells.to_list()]
        return pl.Series(texts, dtype=pl.String)
    distinct = cells.drop_nulls().unique()
    texts = list(map(as_text, distinct))
    return cells.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """With a column `a.b` for each field `b` of a struct `a`."""
    while nested := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def recased(frame: pl.DataFrame, wanted: Collection[str]) -> pl.DataFrame:
    """With each wanted name for the one column that differs from it only in case."""
    for name in wanted:
        if name not in frame.columns:
            alike = [c for c in frame.columns if c.lower() == name.lower() and c not in wanted]
            frame = frame.rename({alike[0]: name}) if len(alike) == 1 else frame
    return frame


def from_columns(columns: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame([_series(name, cells) for name, cells in columns.items()])


def _series(name: str, cells: Any) -> pl.Series:
    if hasattr(cells, "iloc"):
        if cells.dtype != object:
            return pl.Series(name, cells)
        cells = cells.where(cells.notna(), None)
    elif isinstance(cells, pl.Series) or (isinstance(cells, np.ndarray) and cells.dtype != object):
        return pl.Series(name, cells)
    values = [None if is_missing(cell) else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 and not all(np.issubdtype(kind, np.number) for kind in kinds):
        values = [None if value is None else as_text(value) for value in values]
    return pl.Series(name, values, strict=False)
