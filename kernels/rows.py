"""Adds up scaled rows of a sparse matrix: the inner loop of a join followed by SUM, or by PROD on
logarithms. Rows that are full enough are also held densely, where the additions vectorise.

An untouched cell holds −0.0. No sum that includes a term other than −0.0 gives that value, so the
sums need no separate record of which cells are present. A dense row's holes are −0.0 too.
"""

import math
from typing import NamedTuple

import numpy as np

from pra.kernels.jit import Array, helper, kernel
from pra.kernels.scalar import INF

SPARSE = 0xFFFFFFFF
# One scattered addition costs about as much as this many cells of a dense row.
_CELLS_PER_SCATTER = 8
# Sums of logarithms pass their whole parts on after so many rows, to keep their precision.
_BLOCK = 512


class Matrix(NamedTuple):
    offsets: Array
    columns: Array
    values: Array
    places: Array  # each row's place among the dense rows, or SPARSE
    dense: Array
    width: int


def matrix(offsets: Array, columns: Array, values: Array, width: int) -> Matrix:
    places, count = dense_places(offsets, width // _CELLS_PER_SCATTER)
    made = Matrix(offsets, columns, values, places, np.full(count * width, -0.0), width)
    _spread(len(places) + len(made.dense), *made)
    return made


def dense_places(offsets: Array, most_sparse: int) -> tuple[Array, int]:
    """Numbers the rows that have more than `most_sparse` entries, and counts them."""
    full = np.flatnonzero(np.diff(offsets) > most_sparse)
    places = np.full(len(offsets) - 1, SPARSE, np.uint32)
    places[full] = np.arange(len(full), dtype=np.uint32)
    return places, len(full)


@kernel("dense")
def _spread(
    offsets: Array, columns: Array, values: Array, places: Array, dense: Array, width: int
) -> None:
    for row in range(len(places)):
        if places[row] != SPARSE:
            for at in range(offsets[row], offsets[row + 1]):
                dense[places[row] * width + columns[at]] += values[at] + 0.0


@helper
def add_entries(
    picks: Array, scales: Array, offsets: Array, columns: Array, values: Array, sums: Array
) -> int:
    """Adds row `picks[i]` times `scales[i]` to `sums`, and returns how many cells that touched."""
    touched = 0
    for i in range(len(picks)):
        scale = scales[i]
        for at in range(offsets[picks[i]], offsets[picks[i] + 1]):
            sums[columns[at]] += scale * values[at] + 0.0
            touched += 1
    return touched


@helper
def add_rows(
    picks: Array, scales: Array, offsets: Array, columns: Array, values: Array,
    places: Array, dense: Array, width: int, sums: Array,
) -> int:  # fmt: skip
    """`add_entries`, with dense rows four at a time to save most loads and stores of `sums`."""
    touched = waiting = a = b = c = 0
    x = y = z = 0.0
    for i in range(len(picks)):
        row, scale = picks[i], scales[i]
        # Only a positive scale keeps a hole at −0.0.
        if places[row] == SPARSE or not 1e-150 < scale < INF:
            touched += add_entries(picks[i : i + 1], scales[i:], offsets, columns, values, sums)
            continue
        touched += width
        start = places[row] * width
        if waiting < 3:
            a, b, c, x, y, z = start, a, b, scale, x, y
            waiting += 1
            continue
        p, q = dense[a : a + width], dense[b : b + width]
        r, s = dense[c : c + width], dense[start : start + width]
        for j in range(width):
            sums[j] += (x * p[j] + y * q[j]) + (z * r[j] + scale * s[j])
        waiting = 0
    for _ in range(waiting):
        p = dense[a : a + width]
        for j in range(width):
            sums[j] += x * p[j]
        a, b, x, y = b, c, y, z
    return touched


@helper
def add_log_rows(
    picks: Array, scales: Array, offsets: Array, columns: Array, values: Array,
    places: Array, dense: Array, width: int, sums: Array, wholes: Array,
) -> int:  # fmt: skip
    """`add_rows`, right to the last places however long the sum. `wholes` is zero, and stays so."""
    touched = 0
    for start in range(0, len(picks), _BLOCK):
        if start:
            for j in range(width):
                if 1.0 < abs(sums[j]) < 2.0**52:
                    whole = float(int(sums[j]))
                    wholes[j] += whole
                    sums[j] -= whole
        some, by = picks[start : start + _BLOCK], scales[start : start + _BLOCK]
        touched += add_rows(some, by, offsets, columns, values, places, dense, width, sums)
    if len(picks) > _BLOCK:
        for j in range(width):
            if wholes[j] != 0.0:
                sums[j] += wholes[j]
                wholes[j] = 0.0
    return touched


@helper
def _present(total: float) -> bool:
    return total != 0.0 or math.copysign(1.0, total) > 0.0


@helper
def take_sums(
    picks: Array, offsets: Array, columns: Array, width: int, touched: int,
    sums: Array, found: Array, totals: Array,
) -> int:  # fmt: skip
    """Moves the touched cells of `sums` to the lists `found` and `totals`; returns how many."""
    count = 0
    if touched * 2 < width:
        for row in picks:
            for j in columns[offsets[row] : offsets[row + 1]]:
                found[count], totals[count] = j, sums[j]
                count += _present(sums[j])
                sums[j] = -0.0
    else:
        for j in range(width):
            found[count], totals[count] = j, sums[j]
            count += _present(sums[j])
            sums[j] = -0.0
    return count
