"""Moves a constant below an aggregate or a ranking, so that only its groups are computed. Safe for
a key column, since groups are independent.

Before:  ?- score(C, d7).   score SUM(C, D) :- a(T, D) & b(T, C)
After:   score SUM(C, D) :- a(T, D) & b(T, C) & D = d7
"""

from dataclasses import replace

from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Rank, copy_of
from pra.compiler.passes.context import Context
from pra.compiler.passes.demand import constants_of


def push_selection(node: Node, context: Context) -> Node:
    if not isinstance(node, Join):
        return node
    constants = constants_of(node)
    goals = []
    for goal in node.goals:
        source = goal.source
        for column, name in enumerate(goal.columns):
            if name in constants:
                source = _selected(source, column, constants[name])
        goals.append(replace(goal, source=source))
    return replace(node, goals=tuple(goals))


def _selected(node: Node, column: int, constant: Node) -> Node:
    is_key = (isinstance(node, Aggregate) and column < node.key_count) or (
        isinstance(node, Rank) and column in node.keys
    )
    if not is_key:
        return node
    (below,) = node.children
    join = copy_of(_selected(below, column, constant))
    test = Goal(constant, (join.head[column],), "selected")
    return node.with_children((replace(join, goals=(*join.goals, test)),))
