"""Columns of constants from Python values, NumPy arrays and Polars series."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from pra.compiler.bag import Array, Column
from pra.compiler.errors import Error
from pra.kernels.hashing import factorize

if TYPE_CHECKING:
    import polars as pl

# Names the cell in the given row, for errors.
Place = Callable[[int], str]

_BLOCK = 1 << 17  # rows that stay in cache
_INFINITY = np.float64(np.inf).view(np.uint64)
_CONVERT = "Constants are text or numbers: convert it to one of them."
_DROP = "Fill it in, or leave the row out."


def from_values(values: Sequence[Any], place: Place) -> Column:
    kinds = set(map(type, values))
    if kinds and all(issubclass(kind, str) for kind in kinds):
        codes = {label: code for code, label in enumerate(dict.fromkeys(values))}
        positions = np.fromiter(map(codes.__getitem__, values), np.int64, len(values))
        try:
            "".join(codes).encode()
        except UnicodeEncodeError as error:
            bad = error.object[error.start]
            row = next(row for row, value in enumerate(values) if bad in value)
            raise Error(f"{place(row)} is not valid Unicode: {values[row]!r:.60}") from None
        return Column(positions, np.array(list(map(str.__str__, codes)), dtype=object))
    if not all(map(_is_number, kinds)):
        raise _odd_value(values, place)
    whole = all(issubclass(kind, int | np.integer) for kind in kinds)
    try:
        numbers = np.array(values, np.int64 if whole else np.float64)
    except OverflowError:
        raise _too_large(place(max(range(len(values)), key=lambda i: abs(values[i])))) from None
    return from_numbers(numbers, place)


def from_numbers(numbers: Array, place: Place) -> Column:
    if numbers.dtype.kind == "f":
        numbers = numbers.astype(np.float64, copy=False)
        # Read as integers, the finite floats from 0 lie below all others.
        if numbers.view(np.uint64).max(initial=0) < _INFINITY:
            return Column(numbers, below=math.inf)
        if not (finite := np.isfinite(numbers)).all():
            row = int(finite.argmin())
            raise Error(f"{place(row)} is {numbers[row]}, not a finite number", fix=_DROP)
        return Column(numbers)
    if numbers.dtype == np.uint64 and numbers.max(initial=0) >= 2**63:
        raise _too_large(place(int(numbers.argmax())))
    return Column(numbers.astype(np.int64, copy=False))


def from_series(series: "pl.Series", place: Place, written: bool = False) -> Column:
    import polars as pl

    kind = series.dtype
    if series.is_empty():
        return from_values((), place)
    if series.has_nulls():
        raise missing(place(series.is_null().arg_true()[0]))
    if kind in (pl.String, pl.Categorical, pl.Enum):
        return Column(*encode(series.cast(pl.String)), written=written)
    if kind.is_float() or kind.is_decimal():
        return from_numbers(series.cast(pl.Float64).to_numpy(), place)
    if kind.is_integer() and kind not in (pl.Int128, pl.UInt128):
        return from_numbers(series.to_numpy(), place)
    return from_values(series.to_list(), place)


def encode(texts: "pl.Series") -> tuple[Array, Array]:
    """Each text's position among the distinct texts, and those, in order of appearance.

    Numbering hashes and then checking them is twice as quick as Polars' categories.
    """
    import polars as pl

    for seed in count():
        codes, hashes = factorize(texts.hash(seed).to_numpy())
        rows = np.empty(len(hashes), np.uint32)
        rows[codes] = np.arange(len(codes), dtype=np.uint32)
        found = texts.gather(rows).to_numpy()
        labels = pl.Series(found.tolist(), dtype=pl.String)  # packed, to stay in cache
        blocks = (slice(at, at + _BLOCK) for at in range(0, len(texts), _BLOCK))
        if all((labels.gather(codes[block]) == texts[block]).all() for block in blocks):
            break
    return codes, found


def to_labels(given: Collection[Any], size: int | None, what: str) -> Array:
    """Checks that `given` has a distinct constant for each of `size` places."""
    values = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if size is not None and len(values) != size:
        raise Error(f"there are {len(values):,} {what}, but {size:,} are needed")
    column = from_values(values, lambda row: f"item {row} of the {what}")
    if len(set(values)) < len(values):
        last = {value: row for row, value in enumerate(values)}
        twice = next(value for row, value in enumerate(values) if last[value] != row)
        raise Error(f"{twice!r} occurs twice among the {what}", fix="Make them distinct.")
    return column.positions() if column.labels is None else column.labels


def missing(cell: str) -> Error:
    return Error(f"{cell} is missing", fix=_DROP)


def _is_number(kind: type) -> bool:
    numeric = issubclass(kind, int | float | np.integer | np.floating)
    return numeric and not issubclass(kind, bool | np.timedelta64)


def _too_large(cell: str) -> Error:
    return Error(f"{cell} does not fit in 64 bits", fix="If it is an id, give it as text.")


def _odd_value(values: Sequence[Any], place: Place) -> Error:
    for row, value in enumerate(values):
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return missing(place(row))
        if not isinstance(value, str) and not _is_number(type(value)):
            return Error(f"{place(row)} is a {type(value).__name__}: {value!r:.60}", fix=_CONVERT)
    text = isinstance(values[0], str)
    row = next(row for row, value in enumerate(values) if isinstance(value, str) != text)
    return Error(
        f"{place(row)} is {values[row]!r:.60}, but the first is {values[0]!r:.60}",
        fix="A column holds text or numbers, not both.",
    )
