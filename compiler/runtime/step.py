"""Runs one generated kernel: gathers its arguments, shares the keys out, and stores the result."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.ir.aggregators import PROD
from pra.compiler.ir.nodes import Aggregate, Join, Node
from pra.compiler.loops.bindings import computed_columns
from pra.compiler.loops.kernel import write_kernel
from pra.compiler.loops.pipeline import Pieces, Stage
from pra.compiler.loops.planner import MOST_CELLS
from pra.compiler.loops.source import FAULT, NO_ROOM, OVERFLOW
from pra.compiler.runtime.domain import Domain, is_whole
from pra.compiler.runtime.faults import domain_error, overflow_error
from pra.compiler.runtime.table import Requests, Table
from pra.compiler.runtime.workspace import Workspace, cell_count
from pra.kernels.jit import Kernel, Underestimated
from pra.kernels.threads import WORTH_THREADS, run_each, slices

# Loop steps: fewer are not worth a second thread, and more in one piece would delay Ctrl-C.
SMALLEST_PIECE, _LARGEST_PIECE = 25_000, 100_000_000
_SHORT_TURN = 500_000  # more pieces than threads even the load out, if they are this long
_FIRST_ROOM = 1 << 22  # the most rows to make room for on an estimate alone
_NO_RUNS = np.zeros(1, np.uint32)

Piece = tuple[int, list[Array]]  # so many rows, in these arrays


@lru_cache(maxsize=4096)
def _kernel(text: str, writes: tuple[str, ...]) -> Kernel:
    return Kernel(text, "kernel", writes, may_restart=True)


def _room(rows: float) -> int:
    return 1 << int(min(1.25 * rows + 200, _FIRST_ROOM)).bit_length()


class Step:
    """Computes `node` from stored tables. It serves any data of about the size it was made for."""

    def __init__(self, node: Node, last: Stage, coded: Collection[int]) -> None:
        self.node, self.last, self.coded = node, last, coded
        self.sliced = None  # the operand whose rows are shared out, where there is no outer key
        if last.outer is None and isinstance(node, Join | Pieces):
            self.sliced = last.loops[0].goal.source if last.nests[0].starts_with_scan else None
        # With at most one row for each scanned one, pieces can write side by side.
        probes = all(loop.access in ("grid", "bits") for loop in last.loops[1:])
        self._is_map = isinstance(node, Join) and self.sliced is not None and probes
        written = write_kernel(last, coded, self.sliced is not None)
        self.source, self.stages, self.result = written.source, written.stages, written.result
        self.kernel = _kernel(self.source.text(), tuple(self.source.writes))
        self.operands = [operand.digest for operand in last.operands()]
        self.steps = sum(nest.steps for stage in self.stages for nest in stage.nests)
        self.computed = computed_columns(node, coded) if isinstance(node, Join) else []
        self._requests = [
            (node.digest, Requests(list(parts.values())))
            for node, parts in self.source.parts.items()
        ]
        self._logged = [
            stage.loops[-1].goal.source.digest
            for stage in self.stages
            if stage.adds_rows
            and isinstance(stage.node, Aggregate)
            and stage.node.aggregator == PROD
        ]
        self._keyed = [
            (loop.goal.source.digest, loop.keys)
            for stage in self.stages
            for loop in stage.loops
            if loop.access == "grid" and loop.needs_key
        ]
        self._workspace = Workspace(node, self.source, len(self.stages))
        # What each stage has needed so far. A kernel that runs out is run again with more.
        self._rooms = [*(_room(stage.rows) for stage in self.stages[:-1]), 0]

    def suits(self, tables: Mapping[str, Table], domains: Sequence[Domain]) -> bool:
        """Whether the choices that were made for other data hold for this."""
        for types in self._workspace.cells:
            if len(types) > 1 and cell_count(types, domains) > 4 * MOST_CELLS:
                return False
        for digest, keys in self._keyed:
            if not tables[digest].is_key(keys):
                return False
        return all([tables[digest].nonnegative for digest in self._logged])  # noqa: C419

    def run(self, tables: Mapping[str, Table], domains: list[Domain], threads: int) -> Table:
        """Adds any computed constants to `domains`."""
        outer, runs, size = self.last.outer, _NO_RUNS, 1
        if outer is not None:
            size = domains[self.node.types[outer]].size
            runs = np.zeros(size + 1, np.uint32)
        elif self.sliced:
            size = tables[self.sliced.digest].size
        reads = self._read(tables, threads)
        reads += [getattr(domains[kind], name) for kind, name in self.source.domains.values()]
        reads += (*self.source.numbers.values(), runs)
        work = self.steps + sum([tables[digest].size for digest in self.operands])
        if size > 1 and self.steps > 2 * SMALLEST_PIECE:
            rows, arrays = self._run_in_pieces(size, work, reads, domains, threads)
        else:
            rows, arrays = self._run(0, size, self.last.rows * size, work, reads, domains)
        return self._table(rows, arrays, None if outer is None else (outer, runs), domains)

    def _read(self, tables: Mapping[str, Table], threads: int) -> list[Any]:
        """The operands' arrays. Threads share the work of building large indexes."""
        wanted = [(tables[digest], requests) for digest, requests in self._requests]
        missing = [
            (table, request)
            for table, requests in wanted
            if table.size > WORTH_THREADS and requests not in table.served
            for request in requests.each
        ]
        if missing:
            run_each(lambda each: each[0].part(*each[1]), missing, threads)
        return [part for table, requests in wanted for part in table.parts(requests)]

    def _run_in_pieces(
        self, size: int, work: float, reads: list[Any], domains: Sequence[Domain], threads: int
    ) -> Piece:
        held, has_runs = [0], self.last.outer is not None
        each = self.last.rows if has_runs else self.last.rows / size  # rows for a key or a row
        if isinstance(self.node, Pieces):  # every piece may meet every group
            count, each = max(threads, int(work / _LARGEST_PIECE)), each * threads
        else:
            turns = min(1 + int(work / (threads * _SHORT_TURN)), 8)
            few = min(int(work / SMALLEST_PIECE), turns * threads)
            count = max(few, min(int(work / _LARGEST_PIECE), 4096))

        shared = self._workspace.results(size) if self._is_map else []

        def run(bound: tuple[int, int]) -> Piece:
            lo, hi = bound
            into = [array[lo:hi] for array in shared]
            piece = self._run(lo, hi, each * (hi - lo), work, reads, domains, held[0], into)
            held[0] += piece[0]
            return piece

        if self._workspace.may_not_fit(each * size) and not isinstance(self.node, Pieces):
            if each < _FIRST_ROOM:  # conditions may remove most rows, so try a few keys
                sample = [run((lo, lo + 1))[0] for lo, _ in slices(size, 64)]
                each, held[0] = sum(sample) / len(sample), 0
            self._workspace.check([0], each * size)
        bounds = slices(size, count)
        pieces, total = run_each(run, bounds, threads), 0
        for (lo, hi), (rows, _) in zip(bounds, pieces, strict=True):
            if has_runs:
                reads[-1][lo + 1 : hi + 1] += total
            total += rows
        if shared and total == size:
            return total, shared
        by_array = list(zip(*(arrays for _, arrays in pieces), strict=True))
        if total < 4 * SMALLEST_PIECE:
            return total, [np.concatenate(arrays) for arrays in by_array]
        return total, run_each(np.concatenate, by_array, threads)

    def _run(
        self,
        lo: int,
        hi: int,
        rows: float,
        work: float,
        reads: list[Any],
        domains: Sequence[Domain],
        held: int = 0,
        into: list[Array] | None = None,
    ) -> Piece:
        space, rooms = self._workspace, self._rooms.copy()
        rooms[-1] = max(rooms[-1], _room(rows))
        while True:
            space.check(rooms, held)
            scratch, results = space.scratch(rooms, domains), into or space.results(rooms[-1])
            try:
                status = self.kernel(work, lo, hi, *reads, *scratch[1], *results)
            except Underestimated:
                continue
            if status >= 0:
                space.hand_back(scratch, rooms)
                return status, [array[:status] for array in results]
            if status == OVERFLOW:
                raise overflow_error(self.node)
            if status <= FAULT:
                raise domain_error(self.source.faults[FAULT - status], scratch[1][0], domains)
            full = NO_ROOM - status
            rooms[full] *= 4
            self._rooms[full] = min(rooms[full], 4 * _FIRST_ROOM)

    def _table(
        self, size: int, arrays: list[Array], runs: tuple[int, Array] | None, domains: list[Domain]
    ) -> Table:
        for array in arrays:
            if array.dtype.kind != "u" and not np.isfinite(array.view(np.float64)).all():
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
