"""Flat open-addressing tables, which are about ten times as fast as Numba's typed.Dict."""

import numpy as np

from pra.kernels.jit import Array, helper, kernel

_BLOCK, _ROOMY = 512, 1 << 18


@helper
def mixed(seed: int, code: int) -> int:
    """Folds one more 32-bit code into a hash. No step overflows, so Python and Numba agree."""
    spread = (seed ^ code) * 0x5BD1E995
    return (spread ^ (spread >> 29)) & 0xFFFFFFFF


def table_size(rows: int) -> int:
    return 1 << (2 * rows).bit_length()


def factorize(values: Array, known: Array | None = None) -> tuple[Array, Array]:
    """A code for each 64-bit value, by first appearance after the `known` distinct values, and all
    the distinct values in that order."""
    known = values[:0] if known is None else known
    codes = np.empty(len(values), np.uint32)
    distinct = np.zeros(len(known) + len(values) + 1, values.dtype)  # from 1: 0 is an empty slot
    distinct[1 : len(known) + 1] = known
    bits, row, count = (values.view(np.int64), distinct.view(np.int64)), 0, len(known)
    room = 1 << 9
    while row < len(values):  # the table grows with the distinct values, to stay in cache
        room = max(room * (8 if room < _ROOMY else 4), 2 * count)
        # Collisions cost more than a larger table does, while that is near.
        size = table_size(min(room, len(distinct)) - 1) * (4 if room <= _ROOMY else 1)
        slots = np.zeros(size, np.uint32)
        row, count = _factorize(len(distinct), *bits, row, count, room, slots, codes)
    return codes, distinct[1 : count + 1].copy()


@helper
def _home(value: int, slots: Array) -> int:
    return mixed(mixed(0, (value >> 32) & 0xFFFFFFFF), value & 0xFFFFFFFF) & (len(slots) - 1)


@helper
def _slot_of(value: int, slots: Array, distinct: Array) -> int:
    """The slot that holds `value`'s place in `distinct`, or the empty one where it belongs."""
    slot = _home(value, slots)
    while slots[slot] and distinct[slots[slot]] != value:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel("slots", "distinct", "codes")
def _factorize(
    values: Array, distinct: Array, start: int, count: int, room: int, slots: Array, codes: Array
) -> tuple[int, int]:
    for place in range(1, count + 1):
        slots[_slot_of(distinct[place], slots, distinct)] = place
    for block in range(start, len(values), _BLOCK):
        some, places = values[block : block + _BLOCK], codes[block : block + _BLOCK]
        # With no branch to mispredict, a block's first tries all wait for memory at once.
        for i in range(len(some)):
            places[i] = _home(some[i], slots)
        for i in range(len(some)):
            places[i] = slots[places[i]]
        for i in range(len(some)):
            places[i] = places[i] if distinct[places[i]] == some[i] else 0
        for i in range(len(some)):
            if not places[i]:
                slot = _slot_of(some[i], slots, distinct)
                if not slots[slot]:
                    if count == room:
                        return block + i, count
                    count += 1
                    distinct[count], slots[slot] = some[i], count
                places[i] = slots[slot]
            places[i] -= 1
    return len(values), count
