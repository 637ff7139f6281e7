"""Brings a top-k next to the sum that it ranks, so that most sums need not be computed.

Before:  c(Q, D) :- dot(Q, D) & n(Q) = A & n(D) = B & Q != D & {1 / (A * B)}.   c(Q, D):5
After:   s SUM(Q, D) :- (the body of dot) & n(Q) = A & n(D) = B & {1 / A} & {1 / B}.
         c(Q, D) :- s(Q, D):6 & Q != D.   c(Q, D):5

Safe when each factor and each other condition concerns one of the two columns, since SUM
distributes and `Q != D` removes at most one row of a group.
"""

from dataclasses import replace

from pra.compiler.ir.aggregators import SUM
from pra.compiler.ir.expressions import (
    ONE,
    Call,
    Expr,
    Number,
    Var,
    call,
    factors,
    product,
    variables,
)
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Rank, copy_of
from pra.compiler.ir.traits import traits
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import inlined, is_covered


def expose_sums(node: Node, context: Context) -> Node:
    if not isinstance(node, Rank) or not node.limit or node.arity != 2 or len(node.keys) != 1:
        return node
    if context.cautious:
        return node
    body = _body_of(node.input) or _scaled(node.input, 1 - node.keys[0], context)
    if body is None:
        return node
    others = tuple(each for each in body.conditions if not _says_unequal(each, body))
    sums = Aggregate(replace(body, conditions=others), SUM)
    if others == body.conditions:
        return replace(node, input=sums)
    best = copy_of(Rank(sums, node.keys, Number(node.limit.value + 1)))
    return replace(node, input=replace(best, conditions=(call("!=", *map(Var, best.head)),)))


def _body_of(node: Node) -> Join | None:
    """The many-to-many join that the node sums over, if it does."""
    if not (isinstance(node, Aggregate) and isinstance(body := node.input, Join)):
        return None
    is_plain = node == Aggregate(body, SUM) and not body.lets and len(set(body.head)) == 2
    return body if is_plain and not is_covered(body.goals) else None


def _says_unequal(condition: Expr, join: Join) -> bool:
    a, b = map(Var, join.head)
    return condition in (call("!=", a, b), call("!=", b, a))


def _scaled(join: Node, ranked: int, context: Context) -> Join | None:
    """For a join that only scales and filters sums, the body of those with the same done to it."""
    if not isinstance(join, Join) or join.lets or any(goal.default for goal in join.goals):
        return None
    pairs = [goal for goal in join.goals if len(goal.columns) > 1]
    if len(pairs) != 1 or sorted(pairs[0].columns) != sorted(join.head):
        return None
    sums, body = pairs[0], _body_of(pairs[0].source)
    scales = [goal for goal in join.goals if goal is not sums]
    parts = [part for factor in factors(join.weight) for part in _separated(factor)]
    if body is None or Var(sums.weight) not in parts:
        return None
    if not all(_may_scale(goal, join, ranked, context) for goal in scales):
        return None
    rest = [*parts, *(each for each in join.conditions if not _says_unequal(each, join))]
    rest.remove(Var(sums.weight))
    sides = [{x, *(g.weight for g in scales if set(g.columns) <= {x})} for x in join.head]
    if not all(any(variables(expr) <= side for side in sides) for expr in rest):
        return None
    opened = replace(sums, source=body)
    return inlined(replace(join, goals=(opened, *scales), weight=product(parts)), opened)


def _may_scale(goal: Goal, join: Join, ranked: int, context: Context) -> bool:
    # A scale for each ranked row will go into the matrix, which is built once.
    is_late = join.head[ranked] in goal.columns and context.varies(goal.source)
    return traits(goal.source).unique and set(goal.columns) <= set(join.head) and not is_late


def _separated(factor: Expr) -> list[Expr]:
    """1 / (a * b) as 1 / a and 1 / b, and likewise a root."""
    match factor:
        case Call("/" | "share" | "sqrt" as op, (*first, last)) if first in ([], [ONE]):
            inner = [part for each in factors(last) for part in _separated(each)]
            return [call(op, *first, part) for part in inner]
    return [factor]
