"""Writes expressions as Python. A weight of unlimited range is held as its logarithm.

Outside a function's domain Python raises, and the caller then asks the kernels.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from pra.compiler.ir.aggregators import MAX, MIN, PROD, SUM, Aggregator, left, right
from pra.compiler.ir.expressions import COMPARISONS, Call, Expr, Number, Var, is_wide
from pra.kernels import scalar


class Unsuited(Exception):
    """The plan has a shape that cannot be run one item at a time."""


class Value(NamedTuple):
    text: str
    is_log: bool = False


def _log_of_sum(a: float, b: float) -> float:
    high, low = (a, b) if a > b else (b, a)
    return high + math.log1p(math.exp(low - high)) if low != -math.inf else high


def _probability(weight: float) -> float:
    if math.isnan(checked := scalar.probability(weight)):
        raise ValueError(weight)
    return checked


FUNCTIONS = {
    **{name: getattr(math, name) for name in ("inf", "log", "sqrt", "lgamma")},
    **{name: getattr(scalar, name) for name in ("floor", "any_of", "none_of", "neither")},
    "probability": _probability,
    "log_of_sum": _log_of_sum,
    "abs": abs,
}
# {s} and {t} are fresh names. A call to a function would cost more than the arithmetic.
_INLINE = {
    **{op: f"({{0}} {op} {{1}})" for op in ("+", "-", "*", "/", *COMPARISONS)},
    "neg": "(-{0})",
    "share": "({0} / {t} if ({t} := {1}) else 0.0)",
    "max": "({t} if ({s} := {0}) < ({t} := {1}) else {s})",
    "min": "({t} if ({s} := {0}) > ({t} := {1}) else {s})",
}
_ON_LOGS = {
    PROD: SUM,
    SUM: replace(SUM, merge=(Call("log_of_sum", (left(), right())),)),
    MAX: MAX,
    MIN: MIN,
}


def on_logs(aggregator: Aggregator) -> Aggregator:
    """What does to logarithms as `aggregator` does to weights."""
    if aggregator not in _ON_LOGS:
        raise Unsuited
    return _ON_LOGS[aggregator]


class Formulas:
    def __init__(self, known: Mapping[str, Value], names: Iterator[str]) -> None:
        self._known, self._names = known, names
        self._logs = {name for name, value in known.items() if value.is_log}

    def value(self, expr: Expr) -> Value:
        return Value(self.log(expr), True) if is_wide(expr, self._logs) else Value(self.plain(expr))

    def plain(self, expr: Expr) -> str:
        match expr:
            case Number(value):
                return f"({float(value)!r})"
            case Var(name) if name not in self._logs:
                return self._known[name].text
            case Call(op, args) if op in _INLINE:
                s, t = next(self._names), next(self._names)
                return _INLINE[op].format(*map(self.plain, args), s=s, t=t)
            case Call(op, args) if op in FUNCTIONS:
                return f"{op}({', '.join(map(self.plain, args))})"
        raise Unsuited  # a float could not hold it

    def log(self, expr: Expr) -> str:
        t = next(self._names)
        match expr:
            case _ if not is_wide(expr, self._logs):
                return f"(log({t}) if ({t} := {self.plain(expr)}) else -inf)"
            case Var(name):
                return self._known[name].text
            case Call("exp", (a,)):
                return self.plain(a)
            case Call("*", (a, b)):
                return f"({self.log(a)} + {self.log(b)})"
            case Call("/", (a, b)) if not is_wide(b, self._logs):
                return f"({self.log(a)} - log({self.plain(b)}))"
            case Call("share", (a, b)):
                return f"({self.log(a)} - {t} if ({t} := {self.log(b)}) != -inf else -inf)"
            case Call("**", (a, b)) if not is_wide(a, self._logs):
                return f"(log({self.plain(a)}) * {self.plain(b)})"
        raise Unsuited
