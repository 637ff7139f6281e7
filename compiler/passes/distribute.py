"""Sums over a lookup's rows and over its defaults apart, so that neither visits a cross product.
Safe when the default is 0 and the weight is linear in the lookup's.

Before:  z SUM(C) :- a(T) & b(C) & seen(T, C) else 0 = S & {S + 1}
After:   z SUM(C) :- a(T) & b(C).   z SUM(C) :- a(T) & b(C) & seen(T, C)
"""

from dataclasses import replace

from pra.compiler.ir.aggregators import SUM
from pra.compiler.ir.expressions import ZERO, Call, Expr, Var, call, variables
from pra.compiler.ir.nodes import Aggregate, Join, Node
from pra.compiler.ir.traits import traits
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import branches, components, needs, united


def distribute(node: Node, context: Context) -> Node:
    if not isinstance(node, Aggregate) or node.aggregator != SUM or node.takes_states:
        return node
    sides = [side for branch in branches(node.input) for side in _sides(branch, context)]
    return replace(node, input=united(sides))


def _sides(join: Node, context: Context) -> list[Node]:
    if isinstance(join, Join) and not join.lets and not context.must_stay_whole(join):
        for lookup in join.goals:
            if lookup.default == ZERO and traits(lookup.source).unique:
                others = tuple(goal for goal in join.goals if goal is not lookup)
                linked = [g for g in components(others) if any(needs(x) & lookup.names for x in g)]
                elsewhere = variables(*join.conditions).union(*map(needs, others))
                part = _linear_part(join.weight, lookup.weight)
                if len(linked) > 1 and part and lookup.weight not in elsewhere:
                    defaults = replace(join, goals=others).substituted({lookup.weight: ZERO})
                    found = (*others, replace(lookup, default=None))
                    return [defaults, replace(join, goals=found, weight=part)]
    return [join]


def _linear_part(expr: Expr, name: str) -> Expr | None:
    """`expr` less its value where the variable is 0; None if it is not linear in the variable."""
    if name not in variables(expr):
        return ZERO
    if isinstance(expr, Var):
        return expr
    assert isinstance(expr, Call)
    is_free = [name not in variables(arg) for arg in expr.args]
    if (
        expr.op == "+"
        or (expr.op == "*" and any(is_free))
        or (expr.op in ("/", "share") and is_free[1])
    ):
        pairs = zip(expr.args, is_free, strict=True)
        args = [a if free and expr.op != "+" else _linear_part(a, name) for a, free in pairs]
        if args[0] and args[1]:
            return call(expr.op, args[0], args[1])
    return None
