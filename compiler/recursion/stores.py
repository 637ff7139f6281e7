"""What a recursive predicate has so far. Merging a round's rows costs only what they cost."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.recursion.progress import TOLERANCE
from pra.kernels.sets import NumberedRows, mark_new

MOST_BITS = 1 << 30
_NOISE = 1e-13  # a relative gain that rounding alone could give, again and again

# Rows: how many, their columns, and their weights unless those are all 1.
Batch = tuple[int, list[Array], Array | None]


class Bitmap:
    """Rows of weight 1, with a bit for each combination of codes."""

    is_settled = True

    def __init__(self, extents: Sequence[int]) -> None:
        self.extents, self.size = extents, 0
        self._bits = np.zeros(prod(extents) // 8 + 1, np.uint8)
        self._pieces = [[np.empty(0, np.uint32)] for _ in extents]

    def merge(self, batch: Batch, rounds: int) -> Batch:
        """Takes distinct rows in, and returns those that the next round has to pass on."""
        count, columns, _ = batch
        cells = np.zeros(count, np.int64)
        for column, extent in zip(columns, self.extents, strict=True):
            cells *= extent
            cells += column
        new = np.flatnonzero(mark_new(cells, self._bits))
        columns = [column[new] for column in columns]
        for pieces, column in zip(self._pieces, columns, strict=True):
            pieces.append(column)
        self.size += len(new)
        return len(new), columns, None

    def rows(self) -> Batch:
        self._pieces = [[np.concatenate(pieces)] for pieces in self._pieces]
        return self.size, [pieces[0] for pieces in self._pieces], None

    def take_peaks(self) -> Array:
        return np.empty(0)


class Hashed:
    """Rows of weight 1, in a hash table."""

    is_settled = True

    def __init__(self, arity: int) -> None:
        self._rows = NumberedRows(arity)

    @property
    def size(self) -> int:
        return self._rows.size

    def merge(self, batch: Batch, rounds: int) -> Batch:
        (count, columns, _), before = batch, self.size
        new = np.flatnonzero(self._rows.number(count, columns) >= before)
        return len(new), [column[new] for column in columns], None

    def rows(self) -> Batch:
        return self.size, self._rows.columns(), None

    def take_peaks(self) -> Array:
        return np.empty(0)


class Weighted(Hashed):
    """Rows with the MAX, MIN or SUM of their weights, which may have unlimited range."""

    def __init__(self, arity: int, aggregator: str, wide: bool) -> None:
        super().__init__(arity)
        self.aggregator = aggregator
        self._weights = np.empty(0, np.complex128 if wide else np.float64)
        # As log₂: the largest that a row has been, and its largest change in this window.
        self._scales, self._peaks = np.empty(0), np.empty(0)

    def merge(self, batch: Batch, rounds: int) -> Batch:
        (count, columns, weights), before = batch, self.size
        places = self._rows.number(count, columns)
        if (more := self.size - len(self._weights)) > 0:
            more = max(more, before)
            self._weights = np.append(self._weights, np.zeros(more))
            self._scales = np.append(self._scales, np.full(more, -np.inf))
            self._peaks = np.append(self._peaks, np.full(more, -np.inf))
        weights = np.ones(count) if weights is None else weights
        if self._weights.dtype.kind == "c":
            weights = _wide(weights.real, weights.imag)
        with np.errstate(divide="ignore", over="ignore"):
            merge = self._add if self.aggregator == "SUM" else self._improve
            kept = np.flatnonzero(merge(places, weights, places >= before, rounds))
        return len(kept), [column[kept] for column in columns], weights[kept]

    def _add(self, places: Array, weights: Array, is_new: Array, rounds: int) -> Array:
        old, new, exponents = _aligned(self._weights[places], weights)
        totals = old + new if exponents is None else _wide(old + new, exponents)
        if not np.isfinite(totals).all():
            raise OverflowError
        self._weights[places] = totals
        scales = self._scales[places] = np.maximum(self._scales[places], _size(totals))
        changes = _size(weights)
        matters = changes > scales + np.log2(TOLERANCE / (rounds + 1))
        self._peaks[places] = np.maximum(self._peaks[places], np.where(matters, changes, -np.inf))
        self.is_settled = not (matters.any() or is_new.any())
        return is_new | (changes > -np.inf)  # type: ignore[no-any-return]

    def _improve(self, places: Array, weights: Array, is_new: Array, rounds: int) -> Array:
        old, new, _ = _aligned(self._weights[places], weights)
        gains = new - old if self.aggregator == "MAX" else old - new
        is_better: Array = is_new | (gains > _NOISE * np.abs(old))
        self._weights[places[is_better]] = weights[is_better]
        self._peaks[places[is_better]] = 0.0
        return is_better

    def rows(self) -> Batch:
        return self.size, self._rows.columns(), self._weights[: self.size].copy()

    def take_peaks(self) -> Array:
        peaks, self._peaks = self._peaks[: self.size], np.full(len(self._peaks), -np.inf)
        return peaks


def _wide(mantissas: Array, exponents: Array) -> Array:
    fractions, shifts = np.frexp(mantissas)
    return fractions + 1j * np.where(fractions == 0, 0, exponents + shifts)  # type: ignore[no-any-return]


def _aligned(a: Array, b: Array) -> tuple[Array, Array, Array | None]:
    """Floats that compare and add as the weights do; for wide ones, with their shared exponent."""
    if a.dtype.kind != "c":
        return a, b, None
    shared = np.where(
        a.real == 0, b.imag, np.where(b.real == 0, a.imag, np.maximum(a.imag, b.imag))
    )
    a, b = (x.real * np.exp2(np.minimum(x.imag - shared, 0)) for x in (a, b))
    return a, b, shared


def _size(weights: Array) -> Array:
    return np.log2(np.abs(weights.real)) + weights.imag  # type: ignore[no-any-return]
