"""What can go wrong while a kernel runs, in words for the program's author."""

from collections.abc import Sequence

from pra.compiler.bag import Array
from pra.compiler.errors import Error, Site
from pra.compiler.ir.nodes import Join, Node, Rule, walk
from pra.compiler.loops.source import Fault
from pra.compiler.runtime.domain import Domain

_CAUSES = {
    "/": "a division by zero",
    "log": "the log of a number that is not positive",
    "sqrt": "the square root of a negative number",
    "**": "a power with no real value",
    "lgamma": "lgamma at one of its poles",
    "probability": "a weight outside [0, 1], where a probability is needed,",
}


class ArithmeticFault(Error):
    """A value with no meaning as a weight. A plan with fewer rewrites may not need that value."""


class Overflow(ArithmeticFault):
    """A number too large for a float64."""


def domain_error(fault: Fault, values: Array, domains: Sequence[Domain]) -> ArithmeticFault:
    row = ", ".join(
        f"{label} = {value:.12g}"
        if kind is None
        else f"{label} = {domains[kind].values[int(value)]}"
        for (label, kind), value in zip(fault.variables, values, strict=False)
    )
    causes = " or ".join(_CAUSES[op] for op in fault.operations if op in _CAUSES)
    fix = "Add a condition that removes such rows, as in `N > 0`."
    if "probability" in fault.operations:
        fix = "`!`, INDEPENDENT and PROB take probabilities. `!r(X) = _` asks only for no such row."
    where = f" where {row}" if row else ""
    return ArithmeticFault(f"{causes} in {_name(fault.rule)}{where}", _site(fault.rule), fix)


def overflow_error(node: Node) -> Overflow:
    rule = rule_of(node)
    return Overflow(
        f"a number in {_name(rule)} is too large for a float64",
        _site(rule),
        "Only weights that come from PROD, exp or ** have unlimited range. Scale the data down.",
    )


def memory_error(node: Node, rows: float, size: float, free: float) -> Error:
    rule = rule_of(node)
    return Error(
        f"{_name(rule)} would hold about {rows:,.0f} rows, which need {size / 1e9:,.1f} GB,"
        f" and {free / 1e9:,.1f} GB are free",
        _site(rule),
        "Do all its goals share variables? If so, keep less of it with an aggregator or `:k`.",
    )


def rule_of(node: Node) -> Rule | None:
    """The rule nearest to the node that joins something, or else the nearest rule."""
    joins = [each for each in walk(node) if isinstance(each, Join) and each.rule][::-1]
    return min(joins, key=lambda join: len(join.goals) < 2).rule if joins else None


def _name(rule: Rule | None) -> str:
    return f"the rule for {rule.predicate}" if rule else "the result"


def _site(rule: Rule | None) -> Site | None:
    return rule.site if rule else None
