"""Scalar expressions: what a join computes for each match."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Number:
    """A literal, or the value of a `$parameter`, which stays out of generated source."""

    value: float
    parameter: str | None = None


@dataclass(frozen=True)
class Call:
    """An operator or function.

    From the language: `+ - * / ** neg log exp sqrt abs floor min max lgamma`, where `min` and
    `max` take two arguments, and the comparisons `< <= > >= == !=`. From the compiler:

    - `share(a, b)` is a / b, and 0 where b is 0.
    - `probability(w)` is w, and 1 within 1e-12 of 1. Outside [0, 1] it fails.
    - `repeat(w, n)` is w ** n, in the form that keeps a long product precise.
    - `any_of`, `none_of` and `neither` serve the aggregators, which describe them.
    """

    op: str
    args: tuple["Expr", ...]


Expr = Var | Number | Call

ZERO, ONE = Number(0.0), Number(1.0)
COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
_PARTIAL = frozenset({"/", "**", "log", "sqrt", "lgamma", "probability"})
_DIVISIONS = frozenset({"/", "share"})
_WIDENING = frozenset({"exp", "**", "repeat"})
_NARROWING = COMPARISONS | {"log", "none_of"}


def call(op: str, *args: Expr) -> Expr:
    """Builds a call, leaving out operands that change nothing."""
    match op, args:
        case ("*", (a, b)) if ONE in args:
            return b if a == ONE else a
        case ("*", (a, Call("/" | "share" as divide, (one, b)))) if one == ONE:
            return call(divide, a, b)
        case ("*", (a, b)) if ZERO in args and not (can_fail(a) or can_fail(b)):
            return ZERO
        case ("+", (a, b)) if ZERO in args:
            return b if a == ZERO else a
        case ("-", (a, b)) if b == ZERO:
            return a
        case ("/" | "share", (a, b)) if b == ONE:
            return a
        case ("share", (a, b)) if a == ZERO and not can_fail(b):
            return ZERO
        case ("repeat" | "probability" | "sqrt" | "any_of", (a, *_)) if a == ONE:
            return ONE
    return Call(op, args)


def product(factors: Collection[Expr]) -> Expr:
    # Dividing last keeps w / w at exactly 1.
    ordered = sorted(factors, key=lambda f: isinstance(f, Call) and f.op in _DIVISIONS)
    result: Expr = ONE
    for factor in ordered:
        result = call("*", result, factor)
    return result


def factors(expr: Expr) -> list[Expr]:
    """The operands of a product, with a / b as a and 1 / b."""
    if isinstance(expr, Call) and expr.op == "*":
        return [factor for arg in expr.args for factor in factors(arg)]
    if isinstance(expr, Call) and expr.op in _DIVISIONS:
        return [*factors(expr.args[0]), Call(expr.op, (ONE, expr.args[1]))]
    return [] if expr == ONE else [expr]


def parts(expr: Expr) -> Iterator[Expr]:
    """The expression and all that it is made of."""
    yield expr
    if isinstance(expr, Call):
        for arg in expr.args:
            yield from parts(arg)


def variables(*exprs: Expr) -> set[str]:
    return {part.name for expr in exprs for part in parts(expr) if isinstance(part, Var)}


def substitute(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    match expr:
        case Var(name):
            return values.get(name, expr)
        case Call(op, args):
            return call(op, *(substitute(arg, values) for arg in args))
    return expr


def can_fail(expr: Expr) -> bool:
    """Whether some values are outside the expression's domain."""
    return any(isinstance(part, Call) and part.op in _PARTIAL for part in parts(expr))


def is_wide(expr: Expr, wide: Collection[str]) -> bool:
    """Whether the value has unlimited range, given the variables that have."""
    match expr:
        case Var(name):
            return name in wide
        case Call(op, args):
            return op in _WIDENING or (op not in _NARROWING and any(is_wide(a, wide) for a in args))
    return False
