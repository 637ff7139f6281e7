"""Runs one generated kernel: gathers its arguments, shares the keys out, and stores the result."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.ir.aggregators import PROD
from pra.compiler.ir.nodes import Aggregate, Join, Node
from pra.compiler.loops.kernel import write_kernel
from pra.compiler.loops.pipeline import Pieces, Stage
from pra.compiler.loops.planner import MOST_CELLS, computed_columns
from pra.compiler.loops.source import FAULT, NO_ROOM, Buffer
from pra.compiler.runtime.domain import Domain, is_whole
from pra.compiler.runtime.faults import domain_error, memory_error, overflow_error
from pra.compiler.runtime.table import Table
from pra.kernels.hashing import table_size
from pra.kernels.jit import Kernel
from pra.kernels.threads import run_each, slices

# Loop steps: fewer are not worth a second thread, and more in one piece would delay Ctrl-C.
_SMALLEST_PIECE, _LARGEST_PIECE = 25_000, 100_000_000
_KEPT_SCRATCH = 1 << 26  # bytes that may wait for the next run
_UNCHECKED = 1 << 28  # bytes that are allocated without asking how many are free
_NO_RUNS = np.zeros(1, np.uint32)


@lru_cache(maxsize=4096)
def _kernel(text: str, writes: tuple[str, ...]) -> Kernel:
    return Kernel(text, "kernel", writes)


class Step:
    """Computes `node` from stored tables. It serves any data of about the size it was made for."""

    def __init__(self, node: Node, last: Stage, coded: Collection[int]) -> None:
        self.node, self.last, self.coded = node, last, coded
        self.sliced = None  # the operand whose rows are shared out, where there is no outer key
        if last.outer is None and isinstance(node, Join | Pieces) and last.loops:
            first = last.loops[0]
            self.sliced = first.goal.source if first.goal.default is None else None
        written = write_kernel(last, coded, self.sliced is not None)
        self.source, self.stages, self.result = written.source, written.stages, written.result
        self.kernel = _kernel(self.source.text(), tuple(self.source.writes))
        self.operands = [operand.digest for operand in last.operands()]
        self.steps = sum(nest.steps for stage in self.stages for nest in stage.nests)
        self.computed = computed_columns(node, coded) if isinstance(node, Join) else []
        self._parts = [(node.digest, request) for node, request in self.source.parts.values()]
        self._cells = [b.types for b in self.source.buffers if b.extent == "cells"]
        self._logged = [
            loop.goal.source.digest
            for stage in self.stages
            for loop in stage.loops
            if loop.access == "matrix"
            and isinstance(stage.node, Aggregate)
            and stage.node.aggregator == PROD
        ]
        # How many rows each stage has room for. A kernel that runs out is run again with more.
        self._room = [int(min(2 * stage.rows, 1 << 22)) + 256 for stage in self.stages[:-1]]
        self._result_rows = last.rows
        self._result_room = 0
        self._idle: list[tuple[object, list[Array]]] = []

    def suits(self, tables: Mapping[str, Table], domains: Sequence[Domain]) -> bool:
        """Whether the choices that were made for other data hold for this."""
        return all(tables[digest].nonnegative for digest in self._logged) and all(
            len(types) < 2 or _cell_count(types, domains) <= 4 * MOST_CELLS for types in self._cells
        )

    def run(self, tables: Mapping[str, Table], domains: list[Domain], threads: int) -> Table:
        """Adds any computed constants to `domains`."""
        reads = [tables[digest].part(*request) for digest, request in self._parts]
        reads += [getattr(domains[kind], name) for kind, name in self.source.domains.values()]
        reads += self.source.numbers.values()
        outer, runs, size = self.last.outer, _NO_RUNS, 1
        if outer is not None:
            size = domains[self.node.types[outer]].size
            runs = np.zeros(size + 1, np.uint32)
        elif self.sliced:
            size = tables[self.sliced.digest].size
        work = self.steps + sum(tables[digest].size for digest in self.operands)
        bounds = slices(size, self._piece_count(work, threads)) if size > 1 else [(0, size)]
        held = [0]  # rows so far

        def run_piece(bound: tuple[int, int]) -> tuple[int, list[Array]]:
            share = bound[1] - bound[0] if outer is not None else 1 / len(bounds)
            rows = self._result_rows * (1 if isinstance(self.node, Pieces) else share)
            piece = self._run_piece(work, (*bound, *reads, runs), domains, rows, held[0])
            held[0] += piece[0]
            return piece

        pieces = run_each(run_piece, bounds, threads)
        total = 0
        for (lo, hi), (rows, _) in zip(bounds, pieces, strict=True):
            if total and outer is not None:
                runs[lo + 1 : hi + 1] += total
            total += rows
        arrays = pieces[0][1]
        if len(pieces) > 1:
            by_array = list(zip(*(arrays for _, arrays in pieces), strict=True))
            arrays = run_each(np.concatenate, by_array, threads) if by_array else []
        return self._table(total, arrays, None if outer is None else (outer, runs), domains)

    def _piece_count(self, work: float, threads: int) -> int:
        if isinstance(self.node, Pieces):  # each piece adds states to merge
            return max(threads, int(work / _LARGEST_PIECE))
        return max(
            min(int(work / _SMALLEST_PIECE), 8 * threads), min(int(work / _LARGEST_PIECE), 4096)
        )

    def _run_piece(
        self, work: float, reads: tuple[Any, ...], domains: Sequence[Domain], rows: float, held: int
    ) -> tuple[int, list[Array]]:
        source = self.source
        rooms = [*self._room, max(int(min(1.25 * rows, 1 << 24)) + 256, self._result_room)]
        while True:
            shape = (*rooms, *[_cell_count(types, domains).bit_length() for types in self._cells])
            if 16 * len(source.writes) * (max(rooms) + held) > _UNCHECKED:
                self._check_memory(rooms, held)
            scratch = self._take_scratch(shape, rooms, domains)
            results = [np.empty(rooms[-1], buffer.dtype) for buffer in source.results]
            status = self.kernel(work, *reads, *scratch, *results)
            if status >= 0:
                if sum([array.nbytes for array in scratch]) <= _KEPT_SCRATCH:
                    self._idle.append((shape, scratch))
                return status, [array[:status] for array in results]
            if status <= FAULT:
                raise domain_error(source.faults[FAULT - status], scratch[0], domains)
            full = NO_ROOM - status
            rooms[full] *= 4
            self._room = list(map(max, self._room, rooms))
            if full == len(self._room):
                self._result_room = min(rooms[full], 1 << 22)

    def _take_scratch(
        self, shape: object, rooms: Sequence[int], domains: Sequence[Domain]
    ) -> list[Array]:
        try:
            idle_shape, scratch = self._idle.pop()
            if idle_shape == shape:
                return scratch
        except IndexError:
            pass
        return [_allocate(buffer, rooms, domains) for buffer in self.source.buffers]

    def _check_memory(self, rooms: Sequence[int], held: int) -> None:
        from psutil import virtual_memory

        def row_bytes(buffers: Sequence[Buffer], stage: int) -> int:
            of_stage = (b for b in buffers if b.stage == stage and b.extent in ("rows", "slots"))
            return sum(np.dtype(b.dtype).itemsize * b.times for b in of_stage)

        buffers = (*self.source.buffers, *self.source.results)
        size = sum(room * row_bytes(buffers, stage) for stage, room in enumerate(rooms))
        size += held * row_bytes(self.source.results, len(self._room))  # to join the pieces
        free = virtual_memory().available
        if size > free or held + max(rooms) >= 1 << 32:
            raise memory_error(self.node, held + max(rooms), size, free)

    def _table(
        self, size: int, arrays: list[Array], runs: tuple[int, Array] | None, domains: list[Domain]
    ) -> Table:
        for array in arrays:
            if array.dtype.kind != "u" and not _is_finite(array):
                raise overflow_error(self.node)
        rest = iter(arrays)
        outer = self.last.outer
        columns = [None if at == outer else next(rest) for at in range(self.node.arity)]
        for at in self.computed:
            numbers, kind = columns[at], self.node.types[at]
            assert numbers is not None
            values = numbers.astype(np.int64) if is_whole(numbers) else numbers
            columns[at], domains[kind] = domains[kind].encode(values)
        extents = [domains[kind].size if kind in self.coded else None for kind in self.node.types]
        weights = next(rest) if self.result.weights else None
        return Table(size, columns, extents, weights, next(rest, None), runs)


def _is_finite(array: Array) -> bool:
    return bool(np.isfinite(array.view(np.float64)).all())


def _cell_count(types: Sequence[int], domains: Sequence[Domain]) -> int:
    return prod([domains[kind].size for kind in types])


def _allocate(buffer: Buffer, rooms: Sequence[int], domains: Sequence[Domain]) -> Array:
    match buffer.extent:
        case "rows":
            size = rooms[buffer.stage] * buffer.times
        case "slots":
            size = table_size(rooms[buffer.stage])
        case "cells":  # rounded up, so that a few new constants need no new array
            size = 1 << _cell_count(buffer.types, domains).bit_length()
        case "fixed":
            size = buffer.times
    if buffer.fill is None:
        return np.empty(size, buffer.dtype)
    if buffer.dtype == "uint32":
        return np.zeros(size, buffer.dtype)  # pages that are never used are never touched
    return np.full(size, buffer.fill, buffer.dtype)
