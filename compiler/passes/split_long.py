"""Cuts a join with more loops than Python can nest into two. Always done.

Before:  p(A, Z) :- e(A, B) & e(B, C) & ... & e(Y, Z)
After:   p(A, Z) :- q(A, I) & e(I, J) & ... & e(Y, Z).   q(A, I) :- e(A, B) & ... & e(H, I)
"""

from pra.compiler.errors import Error
from pra.compiler.ir.nodes import Goal, Join, Node
from pra.compiler.ir.traits import traits
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import Split, columns_of, needs

_MOST_LOOPS, _GROUP = 16, 8


def split_long(node: Node, context: Context) -> Node:
    while isinstance(node, Join) and len(loops := _loops(node)) > _MOST_LOOPS:
        groups = (_around(first, loops, size) for size in (_GROUP, 2) for first in loops)
        splits = (Split(node, goals) for goals in groups)
        if not (split := next((each for each in splits if each.is_closed), None)):
            raise Error(
                f"the limit is {_MOST_LOOPS} goals whose values one expression combines",
                node.rule.site if node.rule else None,
                "Move a part into a predicate of its own.",
            )
        node = split.rejoined()
    return node


def _loops(join: Join) -> list[Goal]:
    """The goals that may need a loop; the others are single tests."""
    return [g for g in join.goals if not traits(g.source).unique or (g.columns and not g.default)]


def _around(first: Goal, goals: list[Goal], size: int) -> list[Goal]:
    """So many goals, each as closely linked to those before it as can be."""
    chosen = [first]
    while len(chosen) < size:
        bound = set(columns_of(chosen))
        others = (goal for goal in goals if goal not in chosen)
        chosen.append(max(others, key=lambda goal: len(needs(goal) & bound)))
    return chosen
