"""Merges a join into the join that reads it, so that later passes see all goals at once, and moves
a plain projection below a union. Safe for plain goals whose columns are not computed.

Before:  p(X) :- q(X, Y) & s(Y).   q(X, Y) :- a(X, Z) & b(Z, Y)
After:   p(X) :- a(X, Z) & b(Z, Y) & s(Y)
"""

from dataclasses import replace

from pra.compiler.ir.expressions import Call, Var, parts
from pra.compiler.ir.nodes import Goal, Join, Node, Union
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import inlined, is_covered, plain

# Python nests only 20 loops, and copying a shared rule into its readers must stop somewhere.
_MOST_GOALS, _MOST_PARTS = 12, 200
_COSTLY = {"log", "exp", "**", "sqrt", "lgamma"}


def inline_joins(node: Node, context: Context) -> Node:
    if not isinstance(node, Join):
        return node
    join = node
    while goal := next((g for g in plain(join.goals) if _may_inline(join, g, context)), None):
        join = inlined(join, goal)
    match join.goals:
        case (Goal(source=Union(inputs=inputs), default=None) as goal,) if not join.lets:
            copies = (replace(join, goals=(replace(goal, source=each),)) for each in inputs)
            return Union(tuple(inline_joins(copy, context) for copy in copies))
    return join


def _is_costly(join: Join) -> bool:
    return any(isinstance(part, Call) and part.op in _COSTLY for part in parts(join.weight))


def _may_inline(join: Join, goal: Goal, context: Context) -> bool:
    body = goal.source
    if not isinstance(body, Join) or context.must_stay_whole(body) or context.must_stay_whole(join):
        return False
    if _is_costly(body) and is_covered(body.goals):  # as a stage, it is computed only once a row
        return False
    is_filter = body.conditions and not is_covered(body.goals)
    if is_filter and context.estimates[join].rows > 8 * context.estimates[body].rows:
        return False  # it may keep few rows, and would be run again and again
    every = [part for expr in join.expressions for part in parts(expr)]
    copied = every.count(Var(goal.weight)) * len(list(parts(body.weight)))
    return (
        len(join.goals) + len(body.goals) - 1 <= _MOST_GOALS
        and len(every) + copied <= _MOST_PARTS
        and len(set(body.head)) == body.arity
        and not any(let.name in body.head for let in body.lets)
    )
