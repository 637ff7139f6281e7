"""Rankings: a cheap bound that rules most rows out, and a heap that orders the rest."""

import math

from pra.kernels.jit import Array, helper
from pra.kernels.scalar import INF
from pra.kernels.wide import settled

# The most lanes that `lowest_kept` uses: the size of its scratch array.
LANES = 2048


@helper
def rounded(w: float) -> float:
    """To 36 significant bits (Veltkamp's splitting), so that rounding noise breaks no tie."""
    scale = 2.0**-64 if abs(w) > 1e280 else 1.0
    spread = w * scale * 131073.0
    return (spread - (spread - w * scale)) / scale


@helper
def wide_rounded(w: complex) -> tuple[float, float]:
    """Two floats that compare, one after the other, as the rounded wide weight does."""
    if w.real == 0.0:
        return 0.0, 0.0
    w = settled(w)
    fraction, shift = math.frexp(rounded(w.real))
    return math.copysign(2.0**50 + w.imag + shift, fraction), fraction


@helper
def wide_score(w: complex) -> float:
    """A float that never falls as the wide weight rises."""
    return math.log2(w.real) + w.imag if w.real > 0.0 else -1e300


@helper
def lane_count(size: int, limit: float) -> int:
    """How many lanes bound the best `limit` of `size` values; 0 where a bound would not pay."""
    lanes = 16
    while (lanes < 4.0 * limit or lanes * 128 < size) and lanes < LANES:
        lanes *= 2
    return lanes if 1.0 <= limit <= lanes / 2 and size >= 2 * lanes else 0


@helper
def lowest_kept(values: Array, size: int, limit: float, lanes: int, maxima: Array) -> float:
    """A value that the best `limit` of `values[:size]` and their ties all reach.

    Lane j holds every `lanes`th value from j, and its maximum is left in `maxima[j]`. If `limit`
    lanes reach a value, so do `limit` rows. All the loops vectorise.
    """
    for j in range(lanes):
        maxima[j] = values[j]
    for start in range(lanes, size, lanes):
        block = values[start : min(start + lanes, size)]
        for j in range(len(block)):
            maxima[j] = block[j] if block[j] > maxima[j] else maxima[j]  # noqa: FURB136
    low, high = INF, -INF
    for j in range(lanes):
        low, high = min(low, maxima[j]), max(high, maxima[j])
    for _ in range(12):
        middle = 0.5 * low + 0.5 * high
        reached = 0
        for j in range(lanes):
            reached += maxima[j] >= middle
        if reached < limit:
            high = middle
        else:
            low = middle
            if reached <= limit + 1.0:
                break
    return low - abs(low) * 1e-10


@helper
def _sift(heap: Array, size: int, at: int, keys: Array, width: int) -> None:
    """Sinks `heap[at]`. An entry is where a row's `width` sort keys start in `keys`."""
    entry = heap[at]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _precedes(keys, width, heap[child + 1], heap[child])
        if not _precedes(keys, width, heap[child], entry):
            break
        heap[at] = heap[child]
        at = child
    heap[at] = entry


@helper
def _precedes(keys: Array, width: int, a: int, b: int) -> bool:
    last = a + width - 1
    while a < last and keys[a] == keys[b]:
        a, b = a + 1, b + 1
    return keys[a] < keys[b]  # type: ignore[no-any-return]


@helper
def make_heap(heap: Array, size: int, keys: Array, width: int) -> None:
    for row in range(size):
        heap[row] = row * width
    for at in range(size // 2 - 1, -1, -1):
        _sift(heap, size, at, keys, width)


@helper
def pop_first(heap: Array, size: int, keys: Array, width: int) -> int:
    """Removes the entry with the smallest keys from a heap of `size`, and returns it."""
    first: int = heap[0]
    heap[0] = heap[size - 1]
    _sift(heap, size - 1, 0, keys, width)
    return first
