"""Proofs can take exponential time, so each runs on a budget."""

import math
import time


class GaveUp(Exception):
    """The work outgrew its budget."""


class Budget:
    """Counts this thread's processor time, so that a busy machine changes no verdict."""

    def __init__(self, seconds: float = math.inf, steps: float = math.inf) -> None:
        self._deadline, self._steps = time.thread_time() + seconds, steps

    @property
    def is_spent(self) -> bool:
        return self._steps < 0 or time.thread_time() > self._deadline

    def spend(self) -> None:
        self._steps -= 1
        if self.is_spent:
            raise GaveUp
