"""Binary relations to and from SciPy's sparse matrices."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pra.columns import to_labels
from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.runtime.domain import plain
from pra.kernels.surveys import are_plain_counts
from pra.weights import to_floats

# The constants for a matrix's rows and for its columns; None stands for 0, 1, 2...
Labels = tuple[Collection[Any] | None, Collection[Any] | None]

_UNSIGNED = {4: np.uint32, 8: np.uint64}


def counts_to_bag(matrix: Any, labels: Labels | None, fractional: bool) -> Bag:
    matrix = _compressed(matrix)
    columns, entries = _entries(matrix, labels)
    counts = plain(entries.astype(np.float64, copy=False))
    if are_plain_counts(len(counts), counts):
        return Bag(columns, len(counts), None, counts)
    # On short arrays argmin is several times quicker than min. It too stops at a NaN.
    least = entries[entries.argmin()]
    if not least >= 0:
        raise _bad_entry(columns, entries, entries.argmin(), "A count is 0 or more.")
    if entries.dtype.kind == "f":
        if entries[most := entries.argmax()] == np.inf:
            raise _bad_entry(columns, entries, most, "A count is finite.")
        if not fractional and (broken := np.floor(entries) != entries)[broken.argmax()]:
            fix = "For weights use from_weights; if these are counts, pass fractional=True."
            raise _bad_entry(columns, entries, broken.argmax(), fix)
    if least == 0:
        columns, counts = _without_zeros(columns, counts)
    return Bag(columns, len(counts), None, counts)


def weights_to_bag(matrix: Any, labels: Labels | None) -> Bag:
    matrix = _compressed(matrix)
    columns, entries = _entries(matrix, labels)
    if not matrix.has_canonical_format:
        matrix = matrix.astype(np.float64, copy=True)
        matrix.sum_duplicates()
        columns, entries = _entries(matrix, labels)
    positive = False
    if len(entries):
        least, most = entries.argmin(), entries.argmax()
        if not -np.inf < entries[least] <= entries[most] < np.inf:
            worst = most if np.isfinite(entries[least]) else least
            raise _bad_entry(columns, entries, worst, "A weight is a finite number.")
        if not (positive := bool(entries[least] > 0)):
            columns, entries = _without_zeros(columns, entries)
    return Bag(columns, len(entries), entries.astype(np.float64, copy=False), None, positive)


def to_matrix(bag: Bag, shape: tuple[int, int] | None, labels: Labels | None) -> Any:
    from scipy import sparse

    if len(bag.columns) != 2:
        raise Error(f"a matrix holds a relation with 2 columns; this has {len(bag.columns)}")
    labels = labels or (None, None)
    axes = [_as_indices(*pair) for pair in zip(bag.columns, labels, strict=True)]
    needed = [
        _extent(axis, room) if given is None else len(given)
        for axis, given, room in zip(axes, labels, shape or (0, 0), strict=True)
    ]
    shape = shape or (needed[0], needed[1])
    if shape[0] < needed[0] or shape[1] < needed[1]:
        raise Error(f"the shape {shape} is too small: the relation needs {tuple(needed)}")
    entries = np.ones(bag.size) if bag.weights is None else to_floats(bag.weights)
    # All arrays are copied, because SciPy sorts them in place.
    entries = entries if bag.counts is None else entries * bag.counts
    entries = entries.copy() if entries is bag.weights else entries
    index = np.int32 if max(*shape, bag.size) < 2**31 else np.int64
    for outer, layout in enumerate((sparse.csr_array, sparse.csc_array)):
        if (runs := axes[outer].runs) is not None:
            starts = np.full(shape[outer] + 1, bag.size, index)
            starts[: len(runs)] = runs
            return layout((entries, axes[1 - outer].positions().astype(index), starts), shape)
    places = tuple(axis.positions().astype(index, copy=False) for axis in axes)
    return sparse.csr_array((entries, places), shape)


def _compressed(matrix: Any) -> Any:
    if getattr(matrix, "format", None) in ("csr", "csc") and matrix.ndim == 2:
        return matrix
    from scipy import sparse

    try:
        matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    except ValueError as error:
        raise Error(f"this is not a matrix: {error}") from None
    if matrix.ndim != 2:
        raise Error(f"a matrix has 2 dimensions, but this has {matrix.ndim}")
    _check_real(matrix)
    # Floats first: repeated entries are summed, which could overflow small integers.
    return sparse.csr_array(matrix.astype(np.float64, copy=False))


def _check_real(matrix: Any) -> None:
    if matrix.dtype.kind not in "biuf":
        raise Error(f"a matrix holds real numbers, but this holds {matrix.dtype}")


def _entries(matrix: Any, labels: Labels | None) -> tuple[tuple[Column, ...], Array]:
    """The places and values of a CSR or CSC matrix. Kernels check no bounds, so this does."""
    runs, indices, entries, shape = matrix.indptr, matrix.indices, matrix.data, matrix.shape
    step = 1 if matrix.format == "csr" else -1
    outer, inner = shape[::step]
    _check_real(entries)
    if (
        len(runs) != outer + 1
        or runs[0] != 0
        or not 0 <= (size := int(runs[-1])) <= min(len(indices), len(entries))
        or (outer > 1 and (runs[1:] < runs[:-1]).any())
    ):
        raise Error("the matrix is damaged: its indptr does not rise from 0 to its size")
    indices = indices[:size]
    if size:
        unsigned = indices.view(_UNSIGNED[indices.itemsize])  # so a negative index is huge
        if unsigned[worst := unsigned.argmax()] >= inner:
            raise Error(f"the matrix is damaged: index {indices[worst]} is outside {shape}")
    names: list[Array | None] = [None, None]
    if labels is not None:
        if len(labels) != 2:
            raise Error("labels is a pair: those of the rows and of the columns, or None")
        names = [
            None if given is None else to_labels(given, length, f"{axis} labels")
            for given, length, axis in zip(labels, shape, ("row", "column"), strict=True)
        ][::step]
    columns = Column(None, names[0], runs), Column(indices, names[1], below=inner)
    return columns[::step], entries[:size]


def _without_zeros(columns: tuple[Column, ...], entries: Array) -> tuple[tuple[Column, ...], Array]:
    zeros = np.flatnonzero(entries == 0)
    if not len(zeros):
        return columns, entries
    kept = tuple(
        Column(np.delete(column.positions(), zeros), column.labels)
        if column.runs is None
        else Column(None, column.labels, column.runs - np.searchsorted(zeros, column.runs))
        for column in columns
    )
    return kept, np.delete(entries, zeros)


def _bad_entry(columns: tuple[Column, ...], entries: Array, at: Any, fix: str) -> Error:
    row = tuple(column.constants().item(at) for column in columns)
    return Error(f"the matrix has {entries[at]} for the row {row}", fix=fix)


def _as_indices(column: Column, order: Collection[Any] | None) -> Column:
    """The same column without labels, its values being a matrix's indices."""
    if order is not None:
        index = {label: i for i, label in enumerate(to_labels(order, None, "labels").tolist())}
        known, positions = column.labels, column.positions()
        if known is None:
            known, positions = np.unique(positions, return_inverse=True)
        values = np.array([index.get(label, -1) for label in known.tolist()], np.int64)[positions]
        if values.min(initial=0) < 0:
            raise Error(f"{known.item(positions[values.argmin()])!r} is not among the labels")
        return Column(values)
    if column.labels is None and (column.runs is not None or column.positions().dtype.kind == "u"):
        return column
    if column.runs is not None and column.labels is not None and _are_rising_indices(column.labels):
        lengths = np.zeros(column.labels[-1] + 2, np.int64)
        lengths[column.labels + 1] = np.diff(column.runs)
        return Column(None, runs=lengths.cumsum())
    values = column.constants()
    kind = values.dtype.kind
    if len(values) and (kind == "O" or values.min() < 0 or (kind == "f" and (values % 1).any())):
        raise Error(
            "only whole numbers from 0 can be a matrix's indices",
            fix="Give the constants' order: to_scipy(labels=(rows, columns)).",
        )
    return Column(values)


def _are_rising_indices(labels: Array) -> bool:
    whole = labels.dtype.kind == "i" and len(labels) > 0
    return bool(whole and labels[0] >= 0 and (labels[1:] > labels[:-1]).all())


def _extent(axis: Column, room: int) -> int:
    """How many indices the axis needs; or `room`, if that is known to be enough."""
    if axis.runs is not None:
        return len(axis.runs) - 1
    if axis.below is not None and axis.below <= room:
        return room
    return int(axis.positions().max()) + 1 if len(axis.positions()) else 0
