"""The arrays that a kernel writes. It allocates nothing, and says when it needs more room."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.ir.nodes import Node
from pra.compiler.loops.source import Buffer, Source
from pra.compiler.runtime.domain import Domain
from pra.compiler.runtime.faults import memory_error
from pra.kernels.hashing import table_size

_KEPT = 1 << 26  # bytes of scratch that may wait for the next run
_UNCHECKED = 1 << 28  # bytes that are allocated without asking how many are free
_MOST_ROWS = 1 << 32  # positions are uint32


class Workspace:
    """`rooms` always lists how many rows each stage has room for; the last stage is the result."""

    def __init__(self, node: Node, source: Source, stages: int) -> None:
        self._node, self._source = node, source
        self.cells = list({b.types for b in source.buffers if b.extent == "cells"})
        self._dtypes = [np.dtype(buffer.dtype) for buffer in source.results]
        self._row_bytes = [0] * stages
        for buffer in (*source.buffers, *source.results):
            if buffer.extent in ("rows", "slots"):
                times = 4 if buffer.extent == "slots" else buffer.times
                self._row_bytes[buffer.stage] += times * np.dtype(buffer.dtype).itemsize
        self._unchecked_rows = _UNCHECKED // (1 + sum(self._row_bytes))
        self._idle: list[tuple[object, list[Array]]] = []

    def scratch(
        self, rooms: Sequence[int], domains: Sequence[Domain]
    ) -> tuple[object, list[Array]]:
        """Scratch arrays, with a label for handing them back."""
        # Sizes are rounded up, so that a few new constants need no new arrays.
        shape = (*rooms, *[cell_count(types, domains).bit_length() for types in self.cells])
        try:
            idle = self._idle.pop()
            if idle[0] == shape:
                return idle
        except IndexError:
            pass
        return shape, [_allocate(buffer, rooms, domains) for buffer in self._source.buffers]

    def hand_back(self, scratch: tuple[object, list[Array]], rooms: Sequence[int]) -> None:
        """Only after a kernel has finished, which leaves the arrays as it found them."""
        if max(rooms) < 4096 or sum([array.nbytes for array in scratch[1]]) <= _KEPT:
            self._idle.append(scratch)

    def results(self, rows: int) -> list[Array]:
        return [np.empty(rows, dtype) for dtype in self._dtypes]

    def may_not_fit(self, rows: float) -> bool:
        return rows > self._unchecked_rows and self._size([0], rows) > _free() / 2

    def check(self, rooms: Sequence[int], held: float) -> None:
        """Refuses rooms that cannot be had, with `held` more rows of the result to put together."""
        rows = held + max(rooms)
        if rows > self._unchecked_rows:
            size, free = self._size(rooms, held), _free()
            if size > free or rows >= _MOST_ROWS:
                raise memory_error(self._node, rows, size, free)

    def _size(self, rooms: Sequence[int], held: float) -> float:
        stages = zip(rooms, self._row_bytes, strict=False)
        return sum(room * size for room, size in stages) + held * max(1, self._row_bytes[-1])


def _free() -> int:
    from psutil import virtual_memory

    return int(virtual_memory().available)


def cell_count(types: Sequence[int], domains: Sequence[Domain]) -> int:
    return prod([domains[kind].size for kind in types])


def _allocate(buffer: Buffer, rooms: Sequence[int], domains: Sequence[Domain]) -> Array:
    match buffer.extent:
        case "rows":
            size = rooms[buffer.stage] * buffer.times
        case "slots":
            size = table_size(rooms[buffer.stage] - 1)
        case "cells":
            size = buffer.times << cell_count(buffer.types, domains).bit_length()
        case "fixed":
            size = buffer.times
    if buffer.fill is None:
        return np.empty(size, buffer.dtype)
    if np.dtype(buffer.dtype).kind == "u":
        return np.zeros(size, buffer.dtype)  # pages that are never used are never touched
    return np.full(size, buffer.fill, buffer.dtype)
