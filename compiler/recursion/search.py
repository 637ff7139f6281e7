"""Recursion that walks a graph, as one search for each value of the column that it carries."""

from collections.abc import Callable, Sequence
from threading import Event

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.ir.aggregators import MAX, SUM
from pra.compiler.ir.systems import Fixpoint
from pra.compiler.ir.traits import traits
from pra.compiler.recursion.jumps import Jumps
from pra.compiler.recursion.progress import TOLERANCE, Progress
from pra.compiler.runtime.faults import overflow_error
from pra.compiler.runtime.table import Table
from pra.kernels.jit import Kernel
from pra.kernels.searches import best_paths, reach, spread
from pra.kernels.threads import run_each, slices

_ROOM = 1 << 22  # rows that one call of a kernel may write
_WORTH_A_THREAD, _LONGEST_PIECE = 200_000, 50_000_000  # steps
_SWEEPS = 4  # between two looks at a sum's progress


class Search:
    """`starts` has each row once."""

    def __init__(
        self, node: Fixpoint, starts: Table, steps: Table, extents: Sequence[int], threads: int
    ) -> None:
        assert node.moves is not None
        self.node, self.starts, self.steps = node, starts, steps
        self.extents, self.threads, self.column = extents, threads, node.moves
        self.keys = tuple(at for at in range(node.arity) if at != node.moves)
        self.width, self.progress = extents[node.moves], Progress(node)
        whole = np.array([0, starts.size], np.uint32)
        self.seed_offsets = starts.part("offsets", self.keys) if self.keys else whole
        self.count = len(self.seed_offsets) - 1
        self.work = int(np.count_nonzero(np.diff(self.seed_offsets))) * steps.size + self.count

    def solve(self) -> Table | None:
        """None where the weights do not suit a search."""
        known, aggregator = traits(self.node), self.node.aggregator
        if known.unit:
            return self._table(*self._search(reach, lambda: (), [np.uint32]))
        if known.wide or not self.steps.nonnegative:
            return None
        if aggregator == SUM:
            return self._sums() if self.starts.nonnegative else None
        # The smallest product is the largest of their negatives.
        sign = 1.0 if aggregator == MAX else -1.0
        weights = self.steps.part("weights", (0,))
        never_gains = self.starts.nonnegative and (sign * weights <= sign).all()
        return self._best(sign, weights) if never_gains or (weights == 1).all() else None

    def _best(self, sign: float, weights: Array) -> Table:
        seeds = sign * self.starts.part("weights", self.keys)
        most = self.steps.size + self.width + 1

        def more() -> tuple[Array, ...]:
            return seeds, weights, np.empty(self.width), np.empty(most), np.empty(most, np.uint32)

        runs, found, results = self._search(best_paths, more, [np.uint32, np.float64])
        if not np.isfinite(results).all():
            raise overflow_error(self.node.rules[0])
        return self._table(runs, found, np.multiply(results, sign, out=results))

    def _search(
        self, kernel: Kernel, more: Callable[[], tuple[Array, ...]], dtypes: list[type]
    ) -> list[Array]:
        """Where each start's rows begin, and the arrays that the kernel fills."""
        seeds = self.seed_offsets, self.starts.part("column", self.keys, self.column)
        graph = self.steps.part("offsets", (0,)), self.steps.part("column", (0,), 1)
        runs, stop, held = np.zeros(self.count + 1, np.uint32), Event(), [0]
        room = self.width + 1 + min(self.work + self.starts.size, max(_ROOM, self.width))

        def search(bounds: tuple[int, int]) -> list[list[Array]]:
            (lo, hi), pieces = bounds, list[list[Array]]()
            arguments = *seeds, *graph, *more(), runs[1:], np.zeros(self.width, np.uint32)
            while not pieces or (lo < hi and not stop.is_set()):
                results: list[Array] = [np.empty(room, dtype) for dtype in dtypes]
                lo, size = kernel(self.work, lo, hi, *arguments, *results)
                pieces.append([array[:size] for array in results])
                held[0] += size
                self.progress.check_memory(held[0], sum(x.itemsize for x in results))
            return pieces

        try:
            bounds = slices(self.count, min(self.work // _WORTH_A_THREAD, 8 * self.threads))
            pieces = [piece for some in run_each(search, bounds, self.threads) for piece in some]
        finally:
            stop.set()
        return [np.cumsum(runs, out=runs), *map(np.concatenate, zip(*pieces, strict=True))]

    def _sums(self) -> Table:
        runs, found = self._search(reach, lambda: (), [np.uint32])
        self.progress.check_memory(len(found), 96)
        residues, totals, peaks = np.zeros((3, len(found)))
        shifts = runs[:-1].astype(np.intp) - self.seed_offsets[:-1]
        places = np.arange(self.starts.size) + np.repeat(shifts, np.diff(self.seed_offsets))
        residues[places] = self.starts.part("weights", self.keys)
        offsets = self.steps.part("offsets", (0,))
        offsets = np.pad(offsets, (0, max(0, self.width + 1 - len(offsets))), "edge")
        graph = offsets, self.steps.part("column", (0,), 1), self.steps.part("terms", (0,), False)
        sweeps = _SWEEPS if self.steps.size * _SWEEPS < _LONGEST_PIECE else 1
        work = sweeps * (self.work + len(found))
        count = max(min(work // _WORTH_A_THREAD, self.threads), min(work // _LONGEST_PIECE, 4096))

        def sweep(bounds: tuple[int, int]) -> None:
            state = np.empty(self.width), residues, totals, peaks
            spread(8 * work, *bounds, sweeps, runs, found, *graph, *state)

        jumps = Jumps(totals, residues)
        while True:
            run_each(sweep, slices(self.count, count), self.threads)
            if not (np.isfinite(totals).all() and np.isfinite(residues).all()):
                raise self.progress.diverges()
            if jumps.take():
                self.progress.forget()
            negligible = totals * (
                TOLERANCE / (self.progress.rounds + sweeps * (1 + 4 * jumps.longest))
            )
            if (np.abs(residues) <= negligible).all():
                return self._table(runs, found, totals + residues)
            if self.progress.advance(sweeps, self.width):
                sizes = np.log2(peaks, out=np.full(len(peaks), -np.inf), where=peaks > negligible)
                self.progress.end_window([sizes])
                peaks.fill(0.0)

    def _table(self, runs: Array, found: Array, weights: Array | None = None) -> Table:
        columns = [None if at in self.keys else found for at in range(self.node.arity)]
        grouped = (self.keys[0], runs) if self.keys else None
        return Table(len(found), columns, self.extents, weights, None, grouped)
