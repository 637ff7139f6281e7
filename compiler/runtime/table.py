"""A stored relation, with the indexes that loops have asked it for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from threading import Lock
from typing import Any

import numpy as np

from pra.compiler.bag import Array, spelt_out
from pra.compiler.ir.estimates import Size
from pra.compiler.loops.planner import MOST_CELLS
from pra.kernels.indexes import NOWHERE, group_offsets, grouped, marked
from pra.kernels.rows import Matrix, matrix
from pra.kernels.sketches import Sketch, sketch
from pra.kernels.wide import log2_of

Keys = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Requests:
    each: list[tuple[Any, ...]]


class Table:
    """Columns are codes below their `extents`, or plain float64 where the extent is None. Codes
    are uint32, or int64 where the caller's array serves as it is.

    A table may come sorted by one column, which is then None and held as `runs`: that column's
    position, and where each code's rows start.
    """

    def __init__(
        self,
        size: int,
        columns: Sequence[Array | None],
        extents: Sequence[int | None],
        weights: Array | None = None,
        counts: Array | None = None,
        runs: tuple[int, Array] | None = None,
    ) -> None:
        self.size, self.columns, self.extents = size, columns, extents
        self.weights, self.counts, self.runs = weights, counts, runs
        self._parts: dict[tuple[Any, ...], Any] = {}
        self.served: dict[Requests, list[Any]] = {}
        self._making: dict[tuple[Any, ...], Lock] = {}

    @cached_property
    def estimate(self) -> Size:
        return Size.of(self.size, [self.size if e is None else e for e in self.extents])

    @cached_property
    def nonnegative(self) -> bool:
        return self.weights is None or not self.size or bool(self.weights.real.min() >= 0)

    @property
    def bytes(self) -> int:
        arrays = (*self.columns, self.weights, self.counts, self.runs and self.runs[1])
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def is_wide(self) -> bool:
        """Whether its weights, or the states in its last columns, have unlimited range."""
        last = self.columns[-1] if self.weights is None and self.columns else self.weights
        return last is not None and last.dtype.kind == "c"

    @property
    def shape(self) -> tuple[object, ...]:
        """What plans depend on. Tables that differ by less than about four times share them."""
        sizes = [max(size or 0, 511).bit_length() >> 1 for size in (self.size, *self.extents)]
        kind = self.weights is None, self.is_wide
        is_single = not self.columns and self.size == 1
        grouped_by = self.runs and self.runs[0]
        return kind, self.nonnegative, self.counts is None, is_single, grouped_by, *sizes

    def part(self, *request: Any) -> Any:
        """The result of the method that `request` names, with its arguments, made only once."""
        if request not in self._parts:
            with self._making.setdefault(request, Lock()):  # threads may ask at once
                if request not in self._parts:
                    self._parts[request] = getattr(self, "_" + request[0])(*request[1:])
        return self._parts[request]

    def parts(self, requests: Requests) -> list[Any]:
        """All that one kernel reads, at the cost of one lookup after the first time."""
        if requests not in self.served:
            self.served[requests] = [self.part(*request) for request in requests.each]
        return self.served[requests]

    def is_grouped_by(self, keys: Keys) -> bool:
        return not keys or (self.runs is not None and keys == self.runs[:1])

    def seems_sorted_by(self, keys: Keys) -> bool:
        """By a sample, for estimates of cost."""
        if len(keys) != 1 or (column := self.columns[keys[0]]) is None:
            return self.is_grouped_by(keys)
        sample = column[:: self.size // 256 + 1]
        return self.size > 256 and bool((sample[1:] >= sample[:-1]).all())

    def _size(self) -> int:
        return self.size

    def _extent(self, column: int) -> int:
        extent = self.extents[column]
        assert extent is not None
        return extent

    def _grouping(self, keys: Keys) -> tuple[Array, bool]:
        """The first key's offsets, and whether rows sorted by the others are sorted by it too."""
        return group_offsets(self.part("scanned", keys[1:], keys[0]), self._extent(keys[0]))

    def _offsets(self, keys: Keys) -> Array:
        if self.runs and self.is_grouped_by(keys):
            return self.runs[1]
        return self.part("grouping", keys)[0]  # type: ignore[no-any-return]

    def _sorted(self, name: str, keys: Keys, *rest: int) -> Array:
        """A part in the stable order of `keys`: one counting sort for each, the last key first."""
        if self.is_grouped_by(keys):
            return getattr(self, "_" + name)((), *rest)  # type: ignore[no-any-return]
        offsets, is_sorted = self.part("grouping", keys)
        if is_sorted:
            return self.part(name, keys[1:], *rest)  # type: ignore[no-any-return]
        values = self.part("scanned" if name == "column" else name, keys[1:], *rest)
        return grouped(self.part("scanned", keys[1:], keys[0]), offsets, values)

    def _scanned(self, keys: Keys, column: int) -> Array:
        """A column, for reading once: it may be int64."""
        values = self.columns[column] if self.is_grouped_by(keys) else None
        return self.part("column", keys, column) if values is None else values

    def _column(self, keys: Keys, column: int) -> Array:
        if keys:
            return self._sorted("column", keys, column)
        if (values := self.columns[column]) is not None:
            return values.astype(np.uint32) if values.dtype == np.int64 else values
        assert self.runs
        return spelt_out(self.runs[1], np.uint32)

    def _weights(self, keys: Keys) -> Array:
        if self.weights is None:
            return np.ones(self.size)
        return self._sorted("weights", keys) if keys else self.weights

    def _counts(self, keys: Keys) -> Array:
        if self.counts is None:
            return np.ones(self.size)
        return self._sorted("counts", keys) if keys else self.counts

    def _cells(self, keys: Keys) -> tuple[Array, int]:
        """Each row's codes in `keys`, read as one number, and how many such numbers there are."""
        cells = self.part("scanned", (), keys[0])
        for key in keys[1:]:
            cells = np.multiply(cells, self._extent(key), dtype=np.int64)
            cells += self.part("scanned", (), key)
        return cells, prod(map(self._extent, keys))

    def _marks(self, keys: Keys) -> tuple[Array, bool]:
        return marked(*self._cells(keys))

    def _bits(self, keys: Keys) -> Array:
        return self.part("marks", keys)[0]  # type: ignore[no-any-return]

    def is_key(self, keys: Keys) -> bool:
        """Whether no two rows agree on these columns, and a grid over them would fit."""
        fits = self.counts is None and self.size <= prod(map(self._extent, keys)) <= 4 * MOST_CELLS
        return fits and self.part("marks", keys)[1]

    def _grid(self, keys: Keys, column: int | None) -> Array:
        """A column, or the weights, by cell. Where there is no row it has NOWHERE, or NaN."""
        values = self.part("weights", ()) if column is None else self.part("column", (), column)
        cells, count = self._cells(keys)
        grid = np.full(count, NOWHERE if values.dtype == np.uint32 else np.nan, values.dtype)
        grid[cells] = values
        return grid

    def _terms(self, keys: Keys, logs: bool) -> Array:
        """What each stored row adds to a sum of weights, or of their logarithms."""
        if keys:
            return self._sorted("terms", keys, logs)
        if self.weights is None and not logs:
            return self.part("counts", ())  # type: ignore[no-any-return]
        terms: Array = log2_of(self.part("weights", ())) if logs else self.part("weights", ())
        return terms if self.counts is None else terms * self.counts

    def _compressed(self, key: int, logs: bool) -> tuple[Array, Array, Array, int]:
        keys, other = (key,), 1 - key
        offsets, columns = self.part("offsets", keys), self.part("column", keys, other)
        return offsets, columns, self.part("terms", keys, logs), self._extent(other)

    def _matrix(self, key: int, logs: bool) -> Matrix:
        return matrix(*self._compressed(key, logs))

    def _sketch(self, key: int) -> Sketch:
        return sketch(*self._compressed(key, False))

    def _field(self, name: str, *request: Any) -> Any:
        return getattr(self.part(*request), name)
