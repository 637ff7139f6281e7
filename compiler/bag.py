"""Rows as plain arrays: how data enters and leaves the compiler."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Column:
    """One column's constants: int64 or float64 `values`, or positions in `labels`.

    Text is always labelled. Labels are distinct, and are numbers or an object array of `str`.
    """

    values: Array | None
    labels: Array | None = None
    # In place of `values`, as in a CSR matrix: rows runs[i]:runs[i + 1] have the value i.
    runs: Array | None = None
    # Text from a text file, which is read as numbers where the program computes with it.
    written: bool = False
    # Where it is known that all values are from 0 to below this, loading need not look again.
    below: float | None = None

    @property
    def is_text(self) -> bool:
        return self.labels is not None and self.labels.dtype == object

    def positions(self) -> Array:
        """`values`, spelt out if they are held as runs."""
        if self.runs is not None:
            return spelt_out(self.runs)
        assert self.values is not None
        return self.values

    def constants(self) -> Array:
        return self.positions() if self.labels is None else self.labels[self.positions()]


@dataclass(frozen=True, eq=False)
class Bag:
    """`size` stored rows, already checked: no NaN, no infinity, positions within their labels."""

    columns: tuple[Column, ...]
    size: int
    # float64, or complex128 for unlimited range: real × 2 ** imag. None means all 1.
    weights: Array | None = None
    # How many times each row occurs: positive float64. None means once.
    counts: Array | None = None
    nonnegative: bool = False  # no weight is below 0, if that is known

    @staticmethod
    def empty(arity: int) -> "Bag":
        return Bag((Column(np.empty(0, np.int64)),) * arity, 0)

    def copy(self) -> "Bag":
        """A bag that no later change to the caller's arrays can reach."""
        columns = tuple(
            Column(_copy(c.values), _copy(c.labels), _copy(c.runs), c.written, c.below)
            for c in self.columns
        )
        return Bag(columns, self.size, _copy(self.weights), _copy(self.counts), self.nonnegative)


def spelt_out(runs: Array, dtype: type = np.int64) -> Array:
    """Each row's value, where rows runs[i]:runs[i + 1] have the value i."""
    if runs[-1] < len(runs) and len(filled := (runs[1:] > runs[:-1]).nonzero()[0]) == runs[-1]:
        return filled.astype(dtype, copy=False)  # one row each, which `repeat` is slow at
    return np.repeat(np.arange(len(runs) - 1, dtype=dtype), np.diff(runs))


def _copy(array: Array | None) -> Array | None:
    return None if array is None else array.copy()
