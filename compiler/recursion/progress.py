"""Tells a fixpoint that is still on its way from one that never arrives."""

from collections.abc import Sequence

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.errors import Error, Site
from pra.compiler.ir.systems import Fixpoint
from pra.compiler.runtime.faults import ArithmeticFault, memory_error

# A sum is done when no row's change, times the rounds so far, is more than this share of it.
# The slower it converges, the more is still to come, and the more rounds it has taken.
TOLERANCE = 5e-10
_FIRST_WINDOW = 8  # rounds
_UNCHECKED = 1 << 28  # bytes

_FIXES = {
    "SUM": "Weights must shrink round each cycle: normalise the links, and damp them, as by 0.85.",
    "MAX": "The weights round some cycle multiply to more than 1, so there is no best derivation.",
    "MIN": "The weights round some cycle multiply to less than 1, so there is no best derivation.",
}


class Progress:
    """Watches windows of rounds, each twice as long as the last.

    If a fixpoint converges, some row that changed in one window changes less in the next.
    """

    def __init__(self, node: Fixpoint) -> None:
        self.node, self.rounds = node, 0
        self._window_end = _FIRST_WINDOW
        self._peaks: Sequence[Array] = ()

    def advance(self, rounds: int, allowance: int) -> bool:
        """Counts rounds, of which `allowance` are free. True at the end of a window."""
        self.rounds += rounds
        if self.rounds > self.node.budget.max_rounds + allowance:
            raise Error(
                f"{self._names} diverges, or is very slow: it still changes after"
                f" {self.rounds - rounds:,} rounds",
                self._site,
                "Bound the numbers that it computes, damp its weights, or raise `$max_rounds`.",
            )
        return self.rounds >= self._window_end

    def end_window(self, peaks: Sequence[Array]) -> None:
        """`peaks` has log₂ of each row's largest change, or −inf where that is negligible."""
        pairs = list(zip(self._peaks, peaks, strict=False))
        changed = any((before > -np.inf).any() for before, _ in pairs)
        if changed and all((now[: len(before)] >= before - 1e-9).all() for before, now in pairs):
            raise self.diverges()
        self._peaks, self._window_end = peaks, 2 * self._window_end

    def forget(self) -> None:
        """After a jump, changes no longer compare with the earlier ones."""
        self._peaks = ()

    def diverges(self) -> ArithmeticFault:
        fix = _FIXES[self.node.aggregator.name]
        return ArithmeticFault(f"the recursion for {self._names} diverges", self._site, fix)

    def check_memory(self, rows: int, row_bytes: int) -> None:
        """Refuses a result that could not be copied once more."""
        if rows * row_bytes > _UNCHECKED:
            from psutil import virtual_memory

            if rows * row_bytes > (free := virtual_memory().available) or rows >= 1 << 32:
                raise memory_error(self.node.rules[0], rows, rows * row_bytes, free)

    @property
    def _names(self) -> str:
        return ", ".join(f"`{member.name}`" for member in self.node.members)

    @property
    def _site(self) -> Site | None:
        return self.node.members[0].site
