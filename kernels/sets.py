"""Sets of rows that grow a batch at a time, at a cost that follows the batch."""

from collections.abc import Sequence

import numpy as np

from pra.kernels.hashing import mixed, table_size
from pra.kernels.jit import Array, kernel

_BATCH = 1 << 21  # rows in one call, so that Ctrl-C does not wait


class NumberedRows:
    """Numbers the distinct rows of codes by first appearance."""

    def __init__(self, width: int) -> None:
        self.width, self.size = width, 0
        self._rows = np.empty((0, width), np.uint32)
        self._slots = np.zeros(1, np.uint32)

    def columns(self) -> list[Array]:
        return [self._rows[: self.size, at].copy() for at in range(self.width)]

    def number(self, count: int, columns: Sequence[Array]) -> Array:
        """The number of each of `count` rows."""
        if self.size + count > len(self._rows):
            old, room = self._rows[: self.size], max(self.size + count, 2 * len(self._rows), 64)
            self._rows, self.size = np.empty((room, self.width), np.uint32), 0
            self._slots = np.zeros(table_size(room - 1), np.uint32)
            self._add(old)
        rows = np.empty((count, self.width), np.uint32)
        for at, column in enumerate(columns):
            rows[:, at] = column
        return self._add(rows)

    def _add(self, rows: Array) -> Array:
        numbers = np.empty(len(rows), np.intp)
        for lo in range(0, len(rows), _BATCH):
            some, known = rows[lo : lo + _BATCH], self._rows.ravel()
            args = some.ravel(), self.width, self.size, known, self._slots, numbers[lo:][:_BATCH]
            self.size = _number(4 * len(some), *args)
        return numbers


@kernel("known", "slots", "numbers")
def _number(rows: Array, width: int, size: int, known: Array, slots: Array, numbers: Array) -> int:
    mask = len(slots) - 1
    for row in range(len(numbers)):
        slot = 0
        for at in range(width):
            slot = mixed(slot, rows[row * width + at] & 0xFFFFFFFF)
        slot &= mask
        while slots[slot]:
            start, at = (slots[slot] - 1) * width, 0
            while at < width and known[start + at] == rows[row * width + at]:
                at += 1
            if at == width:
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            for at in range(width):
                known[size * width + at] = rows[row * width + at]
            size += 1
            slots[slot] = size
        numbers[row] = slots[slot] - 1
    return size


def mark_new(cells: Array, bits: Array) -> Array:
    """Sets these bits, and says which of them were clear."""
    is_new = np.empty(len(cells), np.bool_)
    _mark(len(cells), cells, bits, is_new)
    return is_new


@kernel("bits", "is_new")
def _mark(cells: Array, bits: Array, is_new: Array) -> None:
    for row in range(len(cells)):
        byte, bit = cells[row] >> 3, 1 << (cells[row] & 7)
        is_new[row] = bits[byte] & bit == 0
        bits[byte] |= bit
