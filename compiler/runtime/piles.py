"""Adds rows to rows, and takes rows from rows."""

from collections.abc import Sequence

import numpy as np

from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.runtime.table import Table
from pra.kernels.hashing import factorize


def concatenated(bags: Sequence[Bag]) -> Bag:
    """All the rows, in order. Each column must hold text in every bag, or numbers in every one."""
    bags = [bag for bag in bags if bag.size] or bags[:1]
    if len(bags) == 1:
        return bags[0]
    columns = zip(*(bag.columns for bag in bags), strict=True)
    return Bag(tuple(map(_column, columns)), *_amounts(bags))


def stacked(tables: Sequence[Table]) -> Table:
    """All the rows of tables whose codes come from the same domains, oldest first."""
    if len(tables) == 1:
        return tables[0]
    columns = [
        _joined([table.part("column", (), at) for table in tables])
        for at in range(len(tables[0].columns))
    ]
    size, weights, counts = _amounts(tables)
    return Table(size, columns, tables[-1].extents, weights, counts)


def _amounts(piles: Sequence[Bag | Table]) -> tuple[int, Array | None, Array | None]:
    def every(arrays: list[Array | None]) -> Array | None:
        if all(array is None for array in arrays):
            return None
        pairs = zip(arrays, piles, strict=True)
        return _joined([np.ones(pile.size) if array is None else array for array, pile in pairs])

    size = sum(pile.size for pile in piles)
    return size, every([pile.weights for pile in piles]), every([pile.counts for pile in piles])


def _joined(arrays: list[Array]) -> Array:
    if any(array.dtype.kind == "c" for array in arrays):
        arrays = [array if array.dtype.kind == "c" else _widened(array) for array in arrays]
    return np.concatenate(arrays)


def _widened(weights: Array) -> Array:
    fractions, exponents = np.frexp(weights)
    return fractions + 1j * exponents  # type: ignore[no-any-return]


def _column(columns: Sequence[Column]) -> Column:
    if not any(column.is_text for column in columns):
        values = np.concatenate([column.constants() for column in columns])
        return Column(values if values.dtype.kind == "f" else values.astype(np.int64, copy=False))
    if not all(column.is_text for column in columns):
        raise Error("one column holds text in some rows and numbers in others")
    codes: dict[str, int] = {}
    positions = []
    for column in columns:
        assert column.labels is not None
        mapping = [codes.setdefault(label, len(codes)) for label in column.labels.tolist()]
        positions.append(np.array(mapping, np.uint32)[column.positions()])
    written = all(column.written for column in columns)
    return Column(np.concatenate(positions), np.array(list(codes), object), written=written)


def without(bag: Bag, gone: Bag, name: str) -> Bag:
    """`bag` less the earliest rows that equal those of `gone`, in constants and in weight."""
    if not gone.size:
        return bag
    both = concatenated([bag, gone])
    groups = _row_numbers(both)
    counts = np.ones(both.size) if both.counts is None else both.counts
    have, wanted = (
        np.bincount(groups[rows], counts[rows], both.size)
        for rows in (slice(bag.size), slice(bag.size, None))
    )
    if len(short := np.flatnonzero((wanted > have * (1 + 1e-12))[groups[bag.size :]])):
        row = tuple(column.constants().item(short[0]) for column in gone.columns)
        raise Error(
            f"{name} does not hold the row {row}, with that weight, as often as it is retracted",
            fix="Nothing was retracted.",
        )
    left = counts[: bag.size].copy()
    touched = np.flatnonzero(wanted[groups[: bag.size]])
    touched = touched[np.argsort(groups[touched], kind="stable")]
    so_far, group = np.cumsum(left[touched]), groups[touched]
    so_far -= (so_far - left[touched])[np.searchsorted(group, group)]
    left[touched] = np.minimum(left[touched], so_far - wanted[group])
    kept = np.flatnonzero(left > 1e-9 * counts[: bag.size])
    return Bag(
        tuple(column_at(column, kept) for column in bag.columns),
        len(kept),
        None if bag.weights is None else bag.weights[kept],
        None if bag.counts is None and both.counts is None else left[kept],
    )


def _row_numbers(bag: Bag) -> Array:
    """A number for each stored row, which equal rows share."""
    keys = [column.positions() for column in bag.columns]
    if bag.weights is not None:
        fractions, exponents = np.frexp(bag.weights.real)
        keys += [fractions, exponents + bag.weights.imag]
    numbers = np.zeros(bag.size, np.int64)
    for key in keys:
        codes, distinct = factorize(key + 0.0 if key.dtype.kind == "f" else key.astype(np.int64))
        numbers = factorize(numbers * len(distinct) + codes)[0].astype(np.int64)
    return numbers


def column_at(column: Column, rows: Array) -> Column:
    """Some of the rows, and only their labels, so that forgotten constants free their memory."""
    positions = column.positions()[rows]
    if column.labels is None:
        return Column(positions)
    used = np.zeros(len(column.labels), bool)
    used[positions] = True
    return Column((np.cumsum(used) - 1)[positions], column.labels[used], written=column.written)
