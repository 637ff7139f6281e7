"""Looks for a database on which the two sides differ, and shrinks it.

Programs run on the reference evaluator, which owes nothing to the formulas. The search is in
floating point; what it finds counts only once fractions agree.
"""

import json
import math
import re
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from types import SimpleNamespace
from typing import Any

import mpmath

from pra.compiler import reference
from pra.compiler.errors import Error
from pra.compiler.ir.nodes import Constant, Node
from pra.compiler.symbolic.budget import Budget
from pra.compiler.symbolic.evaluate import evaluate, exact, rounded
from pra.compiler.symbolic.question import Question
from pra.compiler.symbolic.samples import Data, Samples

_FAST = reference.Numbers(float, math, float, math.frexp)
# Fractions, with roots and logarithms to 50 digits.
_FUNCTIONS = {name: rounded(getattr(mpmath, name)) for name in ("log", "exp", "sqrt", "gamma")}
_PRECISE = reference.Numbers(
    lambda x: Fraction(exact(x)), SimpleNamespace(**_FUNCTIONS, floor=math.floor), float, math.frexp
)
_TOLERANCE = Fraction(1, 10**9)
# A counterexample this small is shrunk from other starts too, which may end smaller still.
_FEW_ROWS, _MORE_TURNS = 12, 30
_SHRINKING_SECONDS = 0.75


@dataclass(frozen=True)
class Counterexample:
    """`data` has each input's rows as (constants, weight). On it, `row` has the two `values`."""

    data: Data
    row: tuple[Constant, ...]
    values: tuple[Fraction, Fraction]

    @property
    def facts(self) -> str:
        """The data as a program's facts."""
        lines = []
        for name, rows in self.data.items():
            facts = (f"{'' if w == 1 else f'{w} '}{atom(name, row)};" for row, w in rows)
            lines.append(" ".join(facts) or f"# {name} has no rows")
        return "\n".join(lines)


def atom(name: str, row: tuple[Constant, ...]) -> str:
    def written(value: Constant) -> str:
        if not isinstance(value, str) or re.fullmatch(r"[a-z][a-z0-9_]*", value):
            return str(value)
        return json.dumps(value, ensure_ascii=False)

    return f"{name}({', '.join(map(written, row))})"


class Search:
    """Seeded, so a verdict can be had again. `agreed` counts the databases that both sides ran on
    alike, and `skipped` those that broke an assumption or on which a side failed."""

    def __init__(self, question: Question, seed: int = 0) -> None:
        self._question, self._samples, self._random = question, Samples(question), Random(seed)
        self.agreed = self.skipped = 0

    def run(self, turns: int, seconds: float) -> Counterexample | None:
        budget = Budget(seconds)
        best, turn = None, 0
        while turn < turns and not budget.is_spent:
            turn += 1
            data = self._samples.draw(self._random, self.agreed + self.skipped)
            gaps = self._gaps(data, _FAST)
            self.agreed, self.skipped = self.agreed + (gaps == []), self.skipped + (gaps != [])
            if not gaps or (best and _size(data) > 2 * _size(best.data)):
                continue
            small = self._shrunk(data, budget if best else Budget(_SHRINKING_SECONDS))
            if best and _size(small) >= _size(best.data):
                continue
            if confirmed := self._gaps(small, _PRECISE):
                if not best:
                    turns = turn + _MORE_TURNS * (_size(small) <= _FEW_ROWS)
                    budget = Budget(seconds / 10)
                best = confirmed[0]
        return best

    def _shrunk(self, data: Data, budget: Budget) -> Data:
        """No relation is emptied, since facts cannot say that a relation is empty."""
        start, changed = 0, False
        while True:
            # Each scan goes on from its last success; one more from the start finds nothing new.
            for place, less in enumerate(self._samples.smaller(data)):
                if budget.is_spent:
                    return data
                empties = any(rows and not less[name] for name, rows in data.items())
                if place >= start and not empties and self._gaps(less, _FAST):
                    data, start, changed = less, place, True
                    break
            else:
                if not changed:
                    return data
                start, changed = 0, False

    def _gaps(self, data: Data, numbers: reference.Numbers) -> list[Counterexample] | None:
        """The tuples on which the sides differ, or None if the data does not count."""
        question = self._question
        try:
            whole: dict[str, Any] = dict(data)
            for name, node in question.predicates.items():
                whole[name] = [(r, Fraction(w)) for r, w in reference.evaluate(node, data, numbers)]
            if not all(each.holds(whole) for each in question.assumptions):
                return None
            left, right = (
                _totals(side, data, numbers) if isinstance(side, Node) else evaluate(side, whole)
                for side in (question.left, question.right)
            )
        except (ArithmeticError, ValueError, TypeError):
            # Numbers out of range, or text where one side wants a number.
            return None
        except Error as error:
            if error.site is None:  # the formula's fault, and not the data's
                raise
            return None
        gaps = []
        for row in left | right:
            a, b = Fraction(left.get(row, 0)), Fraction(right.get(row, 0))
            if abs(a - b) > _TOLERANCE * max(abs(a), abs(b), Fraction(_noise(numbers))):
                gaps.append(Counterexample(data, tuple(map(_plain, row)), (a, b)))
        return gaps


def _noise(numbers: reference.Numbers) -> float:
    """Below this size, a difference may be what rounding has left of a cancellation."""
    return 1e-20 if numbers is _PRECISE else 1e-5


def _totals(node: Node, data: Data, numbers: reference.Numbers) -> dict[Any, Fraction]:
    totals: dict[Any, Fraction] = {}
    for row, weight in reference.evaluate(node, data, numbers):
        key = tuple(x if isinstance(x, str | int) else exact(float(x)) for x in row)
        totals[key] = totals.get(key, 0) + Fraction(weight)
    return totals


def _plain(value: Any) -> Constant:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    return value  # type: ignore[no-any-return]


def _size(data: Data) -> int:
    return sum(map(len, data.values()))
