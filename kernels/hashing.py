"""Flat open-addressing tables, which are about ten times as fast as Numba's typed.Dict."""

import numpy as np

from pra.kernels.jit import Array, helper, kernel


@helper
def mixed(seed: int, code: int) -> int:
    """Folds one more 32-bit code into a hash. No step overflows, so Python and Numba agree."""
    spread = (seed ^ code) * 0x5BD1E995
    return (spread ^ (spread >> 29)) & 0xFFFFFFFF


def table_size(rows: int) -> int:
    return 1 << (2 * rows).bit_length()


def factorize(values: Array) -> tuple[Array, Array]:
    """A code for each 64-bit value, by first appearance, and the distinct values in that order."""
    bits = values.view(np.int64)
    codes = np.empty(len(values), np.uint32)
    distinct = np.empty(len(values), np.int64)
    row = count = 0
    room = 1 << 12
    while row < len(values):  # the table grows with the distinct values, to stay in cache
        slots = np.zeros(table_size(min(room, len(values)) - 1), np.uint32)
        row, count = _factorize(len(values), bits, row, count, room, slots, distinct, codes)
        room *= 8
    return codes, distinct[:count].view(values.dtype).copy()


@helper
def _slot_of(value: int, slots: Array, distinct: Array) -> int:
    """The slot that holds `value`'s code plus 1, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = mixed(mixed(0, (value >> 32) & 0xFFFFFFFF), value & 0xFFFFFFFF) & mask
    while slots[slot] and distinct[slots[slot] - 1] != value:
        slot = (slot + 1) & mask
    return slot


@kernel("slots", "distinct", "codes")
def _factorize(
    values: Array, start: int, count: int, room: int, slots: Array, distinct: Array, codes: Array
) -> tuple[int, int]:
    for code in range(count):
        slots[_slot_of(distinct[code], slots, distinct)] = code + 1
    for row in range(start, len(values)):
        slot = _slot_of(values[row], slots, distinct)
        if not slots[slot]:
            if count == room:
                return row, count
            distinct[count] = values[row]
            count += 1
            slots[slot] = count
        codes[row] = slots[slot] - 1
    return len(values), count
