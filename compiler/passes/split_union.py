"""Aggregates a union's many-to-many join on its own, so that it can add whole rows of a matrix.
Safe when merging groups' results again gives the result of all their rows.

Before:  p PROD(D, C) :- a(T, D) & b(T, C).   p PROD(D, C) :- c(D, C)
After:   q PROD(D, C) :- a(T, D) & b(T, C).   p PROD(D, C) :- q(D, C).   p PROD(D, C) :- c(D, C)
"""

from dataclasses import replace

from pra.compiler.ir.aggregators import PROD, SUM
from pra.compiler.ir.nodes import Aggregate, Join, Node, Union
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import is_covered


def split_union(node: Node, context: Context) -> Node:
    if not isinstance(node, Aggregate) or not isinstance(node.input, Union):
        return node
    if node.aggregator not in (SUM, PROD) or node.takes_states or node.arity != 2:
        return node

    def alone(branch: Node) -> Node:
        if not isinstance(branch, Join) or is_covered(branch.goals):
            return branch
        merged = Aggregate(branch, node.aggregator)
        shrinks = context.estimates[branch].rows > 2 * context.estimates[merged].rows
        return merged if shrinks else branch

    return replace(node, input=Union(tuple(map(alone, node.input.inputs))))
