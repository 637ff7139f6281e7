"""Groups rows by their codes, and finds the groups again."""

import numpy as np

from pra.kernels.jit import Array, helper, kernel

# A code that no row has.
NOWHERE = 0xFFFFFFFF


def group_offsets(codes: Array, extent: int) -> tuple[Array, bool]:
    """Where each code's rows start once they are sorted, and whether they are sorted already."""
    offsets = np.zeros(extent + 1, np.uint32)
    is_sorted = _count(len(codes), codes, offsets[1:])
    return np.cumsum(offsets, out=offsets), is_sorted


def grouped(codes: Array, offsets: Array, values: Array) -> Array:
    """`values` in the stable order of `codes`. Integers come out as uint32."""
    result = np.empty(len(values), np.uint32 if values.dtype == np.int64 else values.dtype)
    _place(len(codes), codes, offsets.copy(), values, result)
    return result


@kernel("counts")
def _count(codes: Array, counts: Array) -> bool:
    falls = previous = 0
    for code in codes:
        counts[code] += 1
        falls += code < previous
        previous = code
    return falls == 0


@kernel("ends", "result")
def _place(codes: Array, ends: Array, values: Array, result: Array) -> None:
    for row in range(len(codes)):
        at = ends[codes[row]]
        result[at] = values[row]
        ends[codes[row]] = at + 1


def marked(cells: Array, count: int) -> tuple[Array, bool]:
    """A bit for each of `count` cells, set for these; and whether none of them is repeated."""
    bits = np.zeros(count // 8 + 1, np.uint8)
    return bits, not _mark(len(cells), cells, bits)


@kernel("bits")
def _mark(cells: Array, bits: Array) -> int:
    repeats = 0
    for cell in cells:
        repeats |= bits[cell >> 3] & (1 << (cell & 7))
        bits[cell >> 3] |= 1 << (cell & 7)
    return repeats


@helper
def rows_of(offsets: Array, code: int) -> tuple[int, int]:
    """The rows with `code`, which may be newer than the index."""
    if code + 1 < len(offsets):
        return offsets[code] + 0, offsets[code + 1] + 0  # + 0 makes them signed in Numba
    return 0, 0


@helper
def rows_within(codes: Array, start: int, stop: int, code: int) -> tuple[int, int]:
    """The rows with `code` in the sorted `codes[start:stop]`."""
    size = stop - start
    while size > 1:  # a search without branches to mispredict
        half = size >> 1
        start += half if codes[start + half - 1] < code else 0
        size -= half
    if size and codes[start] < code:
        start += 1
    end = start
    while end < stop and codes[end] == code:
        end += 1
    return start, end


@helper
def code_of(numbers: Array, codes: Array, number: float) -> int:
    """The code of a computed number, given a domain's sorted `numbers` and their `codes`."""
    start, end = rows_within(numbers, 0, len(numbers), number)  # type: ignore[arg-type]
    return codes[start] if start < end else NOWHERE
