"""Finds the overall top k among each group's top k, which can be fused and threaded. Always safe.

Before:  pair(X, Y):10()
After:   best(X, Y):10().   best(X, Y) :- pair(X, Y):10(X)
"""

from dataclasses import replace

from pra.compiler.ir.nodes import Node, Rank
from pra.compiler.passes.context import Context


def split_top(node: Node, context: Context) -> Node:
    if not isinstance(node, Rank) or node.keys or not node.limit or node.arity < 2:
        return node
    size = context.estimates[node.input]
    if node.types[0] not in context.extents or size.rows < 4 * size.distinct[0] * node.limit.value:
        return node
    return replace(node, input=replace(node, keys=(0,)))
