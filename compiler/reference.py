"""A plain evaluator of the IR on Python lists: the oracle for tests and counterexamples.

It shares no arithmetic with generated code, and reports every domain error that may be reported.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from typing import Any

from pra.compiler.errors import Error
from pra.compiler.ir.expressions import COMPARISONS, Call, Expr, Number, Var, variables
from pra.compiler.ir.nodes import (
    Aggregate,
    Bayes,
    Goal,
    Input,
    Join,
    Let,
    Named,
    Node,
    Rank,
    Rows,
    Union,
    walk,
)
from pra.compiler.ir.systems import Fixpoint, Worlds
from pra.compiler.reference_systems import fixpoint, worlds

Row = tuple[Any, ...]
Table = list[tuple[Row, Any]]
Match = dict[str, Any]


@dataclass(frozen=True)
class Numbers:
    """An arithmetic. Its numbers have Python's operators."""

    convert: Callable[[Any], Any]  # from a Python number, or one of its own
    library: Any  # has log, exp, sqrt, floor and gamma
    to_column: Callable[[Any], Any]
    frexp: Callable[[Any], tuple[Any, int]]


@cache
def unlimited() -> Numbers:
    """The precision of float64, with unlimited range."""
    import mpmath

    context = mpmath.MPContext()
    return Numbers(context.convert, context, float, context.frexp)


@cache
def exact() -> Numbers:
    """Fractions, and SymPy's numbers where a function needs them. A float means its decimal."""
    import sympy

    def convert(value: Any) -> Any:
        return Fraction(str(value)) if isinstance(value, int | float) else value

    def to_column(value: Any) -> Any:  # as a constant with the same decimal would be
        return float(value) if convert(float(value)) == value else value

    return Numbers(convert, sympy, to_column, math.frexp)


def evaluate(
    node: Node, data: Mapping[str, Sequence[tuple[Row, Any]]], numbers: Numbers | None = None
) -> Table:
    """The node's rows, each with its weight. `data` has the rows of each `Input`."""
    numbers = numbers or unlimited()
    tables: dict[Node, Table] = {}

    def apply(rule: Join, members: Mapping[Node, Table]) -> Table:
        return list(_join(rule, {**tables, **members}, numbers))

    for each in walk(node):
        inputs = [tables[child] for child in each.children]
        match each:
            case Input() | Rows():
                rows = data[each.name] if isinstance(each, Input) else each.rows
                tables[each] = [(tuple(row), numbers.convert(weight)) for row, weight in rows]
            case Named() | Union():
                tables[each] = [row for table in inputs for row in table]
            case Join():
                tables[each] = list(_join(each, tables, numbers))
            case Aggregate():
                merge = _AGGREGATORS[each.aggregator.name]
                groups = _groups(inputs[0], range(each.input.arity)).items()
                merged = ((key, merge([w for _, w in rows])) for key, rows in groups)
                tables[each] = [(key, numbers.convert(weight)) for key, weight in merged]
            case Bayes():
                tables[each] = list(_bayes(each, inputs[0], numbers))
            case Rank():
                tables[each] = list(_rank(each, inputs[0], numbers))
            case Fixpoint():
                tables[each] = fixpoint(each, apply)
            case Worlds():
                tables[each] = [(row, numbers.convert(p)) for row, p in worlds(each, apply)]
            case _:
                raise NotImplementedError(each)
    return tables[node]


def _groups(table: Table, keys: Sequence[int]) -> dict[Row, Table]:
    groups = defaultdict(list)
    for row, weight in table:
        groups[tuple(row[key] for key in keys)].append((row, weight))
    return groups


class _DomainError(Exception):
    pass


def _probability(weight: Any) -> Any:
    if abs(weight - 1) <= 1e-12:
        return weight**0
    if not 0 <= weight <= 1:
        raise _DomainError("a weight outside [0, 1] is used as a probability")
    return weight


def _share(part: Any, whole: Any) -> Any:
    return part / whole if whole != 0 else whole


def _none(weights: list[Any]) -> Any:
    try:
        return math.prod(1 - _probability(weight) for weight in weights)
    except _DomainError:
        return 2


def _variance(weights: list[Any]) -> Any:
    gaps = [weight - weights[0] for weight in weights]
    mean = sum(gaps) / len(gaps)
    return _share(sum((gap - mean) ** 2 for gap in gaps), len(gaps) - 1)


_AGGREGATORS: dict[str, Callable[[list[Any]], Any]] = {
    "SUM": sum,
    "PROD": math.prod,
    "MAX": max,
    "MIN": min,
    "COUNT": len,
    "MEAN": lambda weights: sum(weights) / len(weights),
    "VAR": _variance,
    "FIRST": lambda weights: weights[0],
    "INDEPENDENT": lambda weights: reduce(lambda a, b: a + b * (1 - a), weights),
    "NONE": _none,
}


def _bayes(node: Bayes, table: Table, numbers: Numbers) -> Iterator[tuple[Row, Any]]:
    for rows in _groups(table, node.keys).values():
        weights = [weight for _, weight in rows]
        if node.norm == "EUCLIDEAN":
            divisor = numbers.library.sqrt(sum(weight * weight for weight in weights))
        else:
            divisor = max(weights) if node.norm == "MAX" else sum(weights)
        yield from ((row, _share(weight, divisor)) for row, weight in rows)


def _rank(node: Rank, table: Table, numbers: Numbers) -> Iterator[tuple[Row, Any]]:
    def order(item: tuple[Row, Any]) -> tuple[Any, Row]:
        mantissa, exponent = numbers.frexp(item[1])
        return -round(float(mantissa) * 2**36) * numbers.convert(2) ** exponent, item[0]

    for rows in _groups(table, node.keys).values():
        rows.sort(key=order)
        if node.limit:
            yield from rows[: int(node.limit.value)]
        else:
            yield from ((row, numbers.convert(place)) for place, (row, _) in enumerate(rows, 1))


def _join(join: Join, tables: Mapping[Node, Table], numbers: Numbers) -> Iterator[tuple[Row, Any]]:
    matches: list[Match] = [{}]
    bound: set[str] = set()
    waiting: list[Goal | Let] = [*join.goals, *join.lets]
    while waiting:
        step = max(waiting, key=lambda step: _urgency(step, bound))
        waiting.remove(step)
        if isinstance(step, Let):
            matches = [{**m, step.name: _attempt(step.value, m, numbers)} for m in matches]
            bound.add(step.name)
        else:
            matches = list(_extend(matches, step, tables[step.source], bound, numbers))
            bound |= step.names

    computed = {let.name for let in join.lets}
    for match in matches:
        tests = [_attempt(condition, match, numbers) for condition in join.conditions]
        if any(test is False for test in tests):
            continue
        weight = _attempt(join.weight, match, numbers)
        for value in (*match.values(), *tests, weight):
            if isinstance(value, _DomainError):
                raise _error(str(value), join, match)
        row = tuple(numbers.to_column(match[x]) if x in computed else match[x] for x in join.head)
        if math.inf in row or -math.inf in row:
            raise _error("a column's number is outside the range of float64", join, match)
        yield row, weight


def _urgency(step: Goal | Let, bound: set[str]) -> tuple[int, int]:
    """Plain goals go first, the best connected one next; then whatever has all that it needs."""
    if isinstance(step, Let):
        return int(variables(step.value) <= bound), 0
    if step.default is None:
        return 2, len(bound.intersection(step.columns))
    return int({*step.columns, *variables(step.default)} <= bound), 0


def _extend(
    matches: list[Match], goal: Goal, table: Table, bound: set[str], numbers: Numbers
) -> Iterator[Match]:
    places = [place for place, name in enumerate(goal.columns) if name in bound]
    groups = _groups(table, places)
    for match in matches:
        key = [match[goal.columns[place]] for place in places]
        if failures := [value for value in key if isinstance(value, _DomainError)]:
            yield {**match, goal.weight: failures[0]}
            continue
        rows = groups.get(
            tuple(x if isinstance(x, str | int) else numbers.to_column(x) for x in key)
        )
        for row, weight in rows or ():
            yield {**dict(zip(goal.columns, row, strict=True)), **match, goal.weight: weight}
        if not rows and goal.default is not None:
            yield {**match, goal.weight: _attempt(goal.default, match, numbers)}


def _error(fault: str, join: Join, match: Match) -> Error:
    if join.rule is None:
        return Error(fault)
    known = ((label, match.get(name)) for label, name in join.rule.shown)
    row = ", ".join(f"{x} = {v}" for x, v in known if not isinstance(v, _DomainError | None))
    where = f", where {row}" if row else ""
    return Error(f"{fault} in the rule for `{join.rule.predicate}`{where}", join.rule.site)


def _attempt(expr: Expr, match: Match, numbers: Numbers) -> Any:
    """The value, or else the fault, which counts only if no condition removes the match."""
    try:
        return _value(expr, match, numbers)
    except _DomainError as fault:
        return fault


_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "repeat": operator.pow,
    "share": _share,
    "probability": _probability,
}
_DOMAINS: dict[str, tuple[Callable[..., Any], str]] = {
    "/": (lambda a, b: b != 0, "division by zero"),
    "log": (lambda a: a > 0, "log of a number that is not positive"),
    "sqrt": (lambda a: a >= 0, "sqrt of a negative number"),
    "lgamma": (lambda a: a > 0 or a % 1 != 0, "lgamma of 0 or a negative integer"),
    "**": (lambda a, b: a > 0 or (b >= 0 if a == 0 else b % 1 == 0), "a power with no real value"),
}


def _value(expr: Expr, match: Match, numbers: Numbers) -> Any:
    match expr:
        case Number(value):
            return numbers.convert(value)
        case Var(name):
            if isinstance(value := match[name], _DomainError):
                raise value
            return value if isinstance(value, str) else numbers.convert(value)
        case Call(op, args):
            values = [_value(arg, match, numbers) for arg in args]
            if op in _DOMAINS and not _DOMAINS[op][0](*values):
                raise _DomainError(_DOMAINS[op][1])
            return _apply(op, values, numbers.library)


def _apply(op: str, values: list[Any], library: Any) -> Any:
    if op in COMPARISONS:
        return bool(_OPERATORS[op](*values))
    if op in _OPERATORS:
        return _OPERATORS[op](*values)
    if op == "lgamma":
        return library.log(abs(library.gamma(*values)))
    if op == "**":  # a Fraction's root would be a float, so start from one of the library's numbers
        return (library.sqrt(1) * values[0]) ** values[1]
    return getattr(library, op)(*values)
