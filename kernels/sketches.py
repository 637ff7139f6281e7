"""The largest sums of a matrix's scaled rows, exactly, without computing the others exactly.

A sketch holds each row as 16-bit multiples of its peak. Adding those in float32 moves a quarter
of the bytes, and errs by a known bound. Only the columns that come within that bound of the best
are then added up in float64.
"""

from typing import NamedTuple

import numpy as np

from pra.kernels.jit import Array, helper, kernel
from pra.kernels.ranking import lane_count, lowest_kept
from pra.kernels.rows import SPARSE, dense_places
from pra.kernels.scalar import INF

_LEVELS = 32767
# One scattered addition costs about as much as this many cells of a dense row, and of a sweep.
_CELLS_PER_SCATTER, _SWEPT_PER_SCATTER = 12, 32


class Sketch(NamedTuple):
    offsets: Array
    columns: Array
    levels: Array  # int16, beside `columns`. A repeated cell's total is in its first entry.
    peaks: Array  # each row's largest absolute value
    places: Array  # each row's place among the dense rows, or SPARSE
    dense: Array
    width: int


def sketch(offsets: Array, columns: Array, values: Array, width: int) -> Sketch:
    places, count = dense_places(offsets, width // _CELLS_PER_SCATTER)
    levels, dense = np.empty(len(values), np.int16), np.zeros(count * width, np.int16)
    made = Sketch(offsets, columns, levels, np.empty(len(places)), places, dense, width)
    _quantise(len(values), *made, values, np.zeros(width))
    return made


@kernel("levels", "peaks", "dense", "totals")
def _quantise(
    offsets: Array, columns: Array, levels: Array, peaks: Array, places: Array, dense: Array,
    width: int, values: Array, totals: Array,
) -> None:  # fmt: skip
    for row in range(len(places)):
        peak = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            totals[columns[at]] += values[at]
            size = abs(totals[columns[at]])
            peak = size if size > peak else peak  # noqa: FURB136
        # A row that is out of range gets an infinite peak, so it is never added from the sketch.
        fits = 1e-300 < peak < INF
        peaks[row] = peak if fits or peak == 0.0 else INF
        scale = _LEVELS / peak if fits else 0.0
        for at in range(offsets[row], offsets[row + 1]):
            level = int(totals[columns[at]] * scale + (_LEVELS + 1.5)) - _LEVELS - 1 if fits else 0
            levels[at], totals[columns[at]] = level, 0.0
            if places[row] != SPARSE:
                dense[places[row] * width + columns[at]] += level


@helper
def find_candidates(
    picks: Array, scales: Array, offsets: Array, columns: Array, levels: Array, peaks: Array,
    places: Array, dense: Array, width: int, column_offsets: Array, limit: float,
    guesses: Array, maxima: Array, found: Array,
) -> int:  # fmt: skip
    """Lists in `found` the columns that may have one of the `limit` largest sums. Returns how
    many; or −1 where adding all rows exactly is quicker, or the only way to tell."""
    reach, entries = 0.0, 0  # no sum is larger than `reach`
    for i in range(len(picks)):
        reach += abs(scales[i]) * peaks[picks[i]]
        entries += offsets[picks[i] + 1] + 0 - offsets[picks[i]]
    lanes = lane_count(width, limit)
    if lanes == 0 or entries * _SWEPT_PER_SCATTER < width or not 1e-250 < reach < INF:
        return -1

    waiting = a = b = c = 0
    x = y = z = np.float32(0.0)
    for i in range(len(picks)):
        row = picks[i]
        scale = np.float32(scales[i] * peaks[row] / reach / _LEVELS)
        if places[row] == SPARSE:
            for at in range(offsets[row], offsets[row + 1]):
                guesses[columns[at]] += scale * np.float32(levels[at])
        elif waiting < 3:
            a, b, c, x, y, z = places[row] * width, a, b, scale, x, y
            waiting += 1
        else:
            _add_four(guesses, dense, width, a, b, c, places[row] * width, x, y, z, scale)
            waiting = 0
    if waiting:
        none = np.float32(0.0)
        y, z = y if waiting > 1 else none, z if waiting > 2 else none
        _add_four(guesses, dense, width, a, b, c, a, x, y, z, none)

    # As a share of `reach`: half a level for the sketch, and float32's rounding for each row.
    error = 0.5 / _LEVELS + (len(picks) + 8) * 2.0**-23
    lowest = lowest_kept(guesses, width, limit, lanes, maxima) - 2.0 * error
    count = 0
    for lane in range(lanes if lowest > 0.0 else 0):  # at 0, absent cells would count as rows
        if maxima[lane] >= lowest:
            for j in range(lane, width, lanes):
                if guesses[j] >= lowest:
                    found[count] = j
                    count += 1
                    entries -= column_offsets[j + 1] + 0 - column_offsets[j]
    for j in range(width):
        guesses[j] = 0.0
    return count if lowest > 0.0 and entries > -width else -1


@helper
def _add_four(
    sums: Array, dense: Array, width: int, a: int, b: int, c: int, d: int,
    x: np.float32, y: np.float32, z: np.float32, w: np.float32,
) -> None:  # fmt: skip
    """Four rows at a time save most loads and stores of `sums`."""
    p, q, r, s = dense[a:], dense[b:], dense[c:], dense[d:]
    for j in range(width):
        first = x * np.float32(p[j]) + y * np.float32(q[j])
        sums[j] += first + (z * np.float32(r[j]) + w * np.float32(s[j]))


@helper
def add_columns(
    picks: Array, scales: Array, offsets: Array, rows: Array, values: Array,
    by_row: Array, found: Array, count: int, totals: Array,
) -> None:  # fmt: skip
    """The exact sums of the first `count` columns in `found`. `by_row` is zero, and stays so."""
    for i in range(len(picks)):
        by_row[picks[i]] += scales[i]
    for i in range(count):
        total = 0.0
        for at in range(offsets[found[i]], offsets[found[i] + 1]):
            total += by_row[rows[at]] * values[at]
        totals[i] = total
    for i in range(len(picks)):
        by_row[picks[i]] = 0.0
