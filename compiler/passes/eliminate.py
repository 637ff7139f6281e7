"""Aggregates a variable away below the join, where the goals that use it are the only ones needed.

Safe when the join's product distributes over the aggregator: always for SUM and COUNT, and for MAX
and MIN when the other factors are not negative.

Before:  p SUM(X) :- a(X, Y) & b(Y, Z)
After:   p SUM(X) :- a(X, Y) & b SUM(Y, _)
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from pra.compiler.ir.aggregators import COUNT, SUM, Aggregator
from pra.compiler.ir.expressions import ONE, variables
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Union
from pra.compiler.ir.traits import is_nonnegative, nonnegative_variables, traits
from pra.compiler.passes.context import STORED_CELLS, Context
from pra.compiler.passes.joins import Split, branches, columns_of, components, plain, united
from pra.compiler.passes.smoothing import is_cross_product


def eliminate(node: Node, context: Context) -> Node:
    if not isinstance(node, Aggregate) or node.takes_states:
        return node
    aggregator, below = node.aggregator, node.input
    counts = aggregator == COUNT and not node.gives_states
    if counts and isinstance(below, Join) and not context.must_stay_whole(below):
        aggregator, below = SUM, replace(below, weight=ONE)  # counting is summing ones
    if not aggregator.distributes:
        return node
    reduced = united([_reduced(branch, aggregator, context) for branch in branches(below)])
    return node if reduced == below else replace(node, input=reduced, aggregator=aggregator)


def _reduced(join: Node, aggregator: Aggregator, context: Context) -> Node:
    while isinstance(join, Join) and not context.must_stay_whole(join):
        splits = [s for s in _candidates(join) if _is_safe(s, aggregator, context)]
        gains = [(gain, at) for at, s in enumerate(splits) if (gain := _gain(s, context)) > 1]
        if not gains:
            break
        join = splits[max(gains)[1]].rejoined(aggregator)
    return join


def _candidates(join: Join) -> Iterator[Split]:
    for name in columns_of(join.goals):
        if name not in join.head:
            split = Split(join, [goal for goal in join.goals if name in goal.columns])
            # Goals whose weights are mixed into the same expression have to come along.
            mixed = (*split.other_factors, *split.other_conditions)
            used = variables(*(x for x in mixed if variables(x) & split.leaks))
            split = Split(join, [g for g in join.goals if g in split.goals or g.weight in used])
            if name not in split.kept:
                yield split
    for goal in plain(join.goals):
        if _is_smoothed(goal) or _is_probed(goal, join):
            yield Split(join, [goal])


def _is_probed(goal: Goal, join: Join) -> bool:
    """Whether others bind all of its several columns. With unique rows, a probe is one read."""
    rest = [each for each in join.goals if each is not goal]
    others = columns_of(rest) if len(components(rest)) == 1 else ()
    return (
        len(goal.columns) > 1
        and set(goal.columns) <= set(others)
        and not traits(goal.source).unique
    )


def _is_smoothed(goal: Goal) -> bool:
    """A union with a cross product: once it is summed, `smoothing` keeps it factored."""
    return isinstance(goal.source, Union) and any(map(is_cross_product, goal.source.inputs))


def _is_safe(split: Split, aggregator: Aggregator, context: Context) -> bool:
    types, known = split.join.variable_types, nonnegative_variables(split.join)
    return (
        split.is_closed
        and bool(split.others)
        and all(types[name] in context.extents for name in split.kept)
        and (
            aggregator.distributes == "any"
            or all(is_nonnegative(f, known) for f in split.other_factors)
        )
    )


def _gain(split: Split, context: Context) -> float:
    """Above 1 where the smaller join repays the extra aggregate; the best is done first."""
    rows, distinct = context.estimates.matches(split.goals)
    groups = min(rows, prod(distinct[name] for name in split.kept))
    never_grows = any(set(split.kept) <= set(goal.columns) for goal in plain(split.goals))
    is_done_once = context.varies(split.join) and not any(
        context.varies(goal.source) for goal in split.goals
    )
    if len(split.goals) == 1 and _is_smoothed(split.goals[0]):
        return float("inf")
    if len(split.goals) == 1 and len(split.kept) == len(split.columns):  # merely made unique
        return min(1.5, context.estimates.matches(split.others)[0] / rows / 4)
    if is_done_once and (
        never_grows or context.combinations(split.join, split.kept) <= STORED_CELLS
    ):
        return 1e3 * rows / groups
    all_rows, _ = context.estimates.matches(split.join.goals)
    if len(split.kept) <= 1 and all_rows > 1.5 * rows:
        return 2 * rows / groups
    return rows / groups / (2 if never_grows else 4)
