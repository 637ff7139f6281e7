"""Keeps a smoothed estimate, a sparse relation united with a cross product, from being stored.

Before:  p SUM(T, C) :- seen(T, C).   p SUM(T, C) :- a(T) & b(C)
After:   p(T, C) :- a(T) = A & b(C) = B & seen SUM(T, C) else 0 = S & {A * B + S}

A lookup in such a relation that always finds a row then becomes a plain goal, to be inlined. Both
need the sparse side's values to be among the cross product's; what is not proved is assumed.
"""

from dataclasses import replace

from pra.compiler.ir.aggregators import MAX, PROD, SUM, left, right
from pra.compiler.ir.expressions import ONE, ZERO, Var, call, substitute
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Union
from pra.compiler.ir.traits import is_constant, traits
from pra.compiler.passes.containment import assume_contained, is_contained
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import fresh, plain, united

# The weight that leaves another as it is.
_NEUTRAL = {SUM: ZERO, PROD: ONE}


def is_cross_product(node: Node) -> bool:
    """Whether the node has one row for each combination of some one-column relations' values."""
    return (
        isinstance(node, Join)
        and len(set(node.head)) == node.arity > 1
        and traits(node).unique
        and not (node.conditions or node.lets)
        and all(
            len(g.columns) <= 1 and not is_constant(g.source) or not g.columns
            for g in plain(node.goals)
        )
    )


def smoothing(node: Node, context: Context) -> Node:
    if context.cautious:
        return node
    match node:
        case Aggregate(input=Union(inputs=inputs), takes_states=False, gives_states=False):
            full = next(filter(is_cross_product, inputs), None)
            if node.aggregator in _NEUTRAL and isinstance(full, Join):
                rest = list(inputs)
                rest.remove(full)
                return (
                    _with_lookup(full, replace(node, input=united(rest)), context) if rest else node
                )
        case Join():
            return replace(node, goals=tuple(_found(goal, node, context) for goal in node.goals))
    return node


def _with_lookup(full: Join, sparse: Aggregate, context: Context) -> Join:
    for goal in plain(full.goals):
        if goal.columns:
            assume_contained(sparse, full.head.index(goal.columns[0]), goal.source, context)
        else:
            _assume_a_row(goal.source, context)
    lookup = Goal(sparse, full.head, fresh("seen", full.names), _NEUTRAL[sparse.aggregator])
    (merge,) = sparse.aggregator.merge
    weight = substitute(merge, {left().name: Var(lookup.weight), right().name: full.weight})
    return replace(full, goals=(*full.goals, lookup), weight=weight)


def _found(lookup: Goal, join: Join, context: Context) -> Goal:
    full = lookup.source
    if lookup.default is None or not isinstance(full, Join) or not is_cross_product(full):
        return lookup
    claims = []
    for side in plain(full.goals):
        for name in (lookup.columns[full.head.index(column)] for column in side.columns):
            binders = [
                (g.source, g.columns.index(name)) for g in plain(join.goals) if name in g.columns
            ]
            # What each call gives is likely to have new values, so nothing is assumed of it.
            fixed = [b for b in binders if not context.varies(b[0])]
            proved = [b for b in binders if is_contained(*b, side.source)]
            if not (proved or fixed):
                return lookup
            claims.append((*(proved or fixed)[0], side.source))
    for claim in claims:
        assume_contained(*claim, context)
    for side in plain(full.goals):
        if not side.columns:
            _assume_a_row(side.source, context)
    return replace(lookup, default=None)


def _assume_a_row(node: Node, context: Context) -> None:
    lookup = Goal(Aggregate(Join((Goal(node, (), "w"),), (), ONE), MAX), (), "found", ZERO)
    context.assumptions.append(Join((lookup,), (), ZERO, (call("==", Var("found"), ZERO),)))
