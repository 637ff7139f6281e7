"""Hastens a linear sum by cancelling the part of its residues that shrinks most slowly."""

import numpy as np

from pra.compiler.bag import Array

_LONGEST = 1e4  # beyond this, rounding could make a diverging sum look as if it converged


class Jumps:
    """Changes `totals` and `residues` in place (Anderson's acceleration).

    Adding any multiple of the difference between two states gives a state for the same sums. No
    divergence is hidden: only a converging sum has positive totals beside negligible residues.
    """

    def __init__(self, totals: Array, residues: Array) -> None:
        self.totals, self.residues = totals, residues
        self.longest = 0.0  # in turns of sweeps: about how many a change takes to die away
        self._before = totals.copy(), residues.copy()
        self._slowest: tuple[Array, Array] | None = None

    def take(self) -> bool:
        """Call after each turn of sweeps. True if it has found a new slowest direction."""
        last = self.totals - self._before[0], self.residues - self._before[1]
        if self._slowest:  # unlike the last change, this adds nothing of the quicker parts
            self._go(*self._slowest, -_LONGEST, 0.25)
        if length := self._go(*last, 0.0, 0.75):
            self._slowest, self.longest = last, max(self.longest, length)
        np.copyto(self._before[0], self.totals)
        np.copyto(self._before[1], self.residues)
        return bool(length)

    def _go(self, totals: Array, residues: Array, shortest: float, gain: float) -> float:
        """Goes to the least squared residues on this line, if that removes the share `gain`."""
        with np.errstate(all="ignore"):
            along = _dot(self.residues, residues)
            length = float(-along / _dot(residues, residues))
            is_worthwhile = -along * length > gain * _dot(self.residues, self.residues)
            if not (is_worthwhile and shortest < length < _LONGEST):
                return 0.0
            self.residues += length * residues
            self.totals += length * totals
        return length


def _dot(a: Array, b: Array) -> np.float64:
    return np.float64(np.einsum("i,i", a, b))  # BLAS's threads would cost more than they save
