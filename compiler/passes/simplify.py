"""Removes what does nothing: weights that are 1, copies, nested unions, aggregates of unique rows,
repeated goals and normalisations, and tests for values that are known to be there. Always safe.

Before:  p SUM(X) :- q(X)        where q's rows are unique
After:   q
"""

from dataclasses import replace

from pra.compiler.ir.aggregators import COUNT, MAX, MEAN
from pra.compiler.ir.expressions import ONE, ZERO, Var, call, variables
from pra.compiler.ir.nodes import Aggregate, Bayes, Goal, Join, Node, Union, copy_of
from pra.compiler.ir.traits import traits, unit_weights
from pra.compiler.passes.containment import is_contained
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import branches, plain, united


def simplify(node: Node, context: Context) -> Node:
    match node:
        case Join():
            return _join(node.substituted(unit_weights(node)))
        case Union(inputs=inputs):
            return united([branch for child in inputs for branch in branches(child)])
        case Bayes(input=Bayes() as below) if node.norm != "MAX":
            return below if (below.keys, below.norm) == (node.keys, node.norm) else node
        case Aggregate(input=Union(inputs=inputs), aggregator=aggregator) if (
            aggregator.idempotent and len(set(inputs)) < len(inputs)
        ):
            return simplify(replace(node, input=united(list(dict.fromkeys(inputs)))), context)
        case Aggregate(input=below, aggregator=aggregator, takes_states=False, gives_states=False):
            keeps_one_row = aggregator.distributes or aggregator.ordered or aggregator == MEAN
            if traits(below).unique and keeps_one_row:
                return below
            if traits(below).unique and aggregator == COUNT:
                return replace(copy_of(below), weight=ONE)
    return node


def _join(join: Join) -> Node:
    for at, goal in enumerate(join.goals):
        rest = join.goals[:at] + join.goals[at + 1 :]
        if _is_idle(goal, join):
            return _join(replace(join, goals=rest))
        if _only_tests_absence(goal, join):
            assert isinstance(goal.source, Aggregate)
            present = Aggregate(_join(replace(copy_of(goal.source.input), weight=ONE)), MAX)
            goals = (*join.goals[:at], replace(goal, source=present), *join.goals[at + 1 :])
            return _join(replace(join, goals=goals))
        for twin in join.goals[:at]:
            if replace(twin, weight=goal.weight) == goal and traits(goal.source).unique:
                return _join(replace(join, goals=rest).substituted({goal.weight: Var(twin.weight)}))
    if len(join.goals) == 1 and not (join.conditions or join.lets):
        (goal,) = join.goals
        same = Var(goal.weight) if not traits(goal.source).unit else ONE
        if goal.default is None and goal.columns == join.head and join.weight == same:
            return goal.source
    return join


def _only_tests_absence(goal: Goal, join: Join) -> bool:
    """Whether a count is looked up only to see that it is 0, for which a bit serves."""
    counts, test = goal.source, call("==", Var(goal.weight), ZERO)
    return (
        isinstance(counts, Aggregate)
        and counts == Aggregate(counts.input, COUNT)
        and goal.default == ZERO
        and goal.weight not in variables(*(x for x in join.expressions if x != test))
    )


def _is_idle(goal: Goal, join: Join) -> bool:
    """Whether the goal matches exactly once whatever the others bind, and adds no weight."""
    if not traits(goal.source).unique or goal.weight in variables(*join.expressions):
        return False
    if goal.default is not None:
        return True
    return len(goal.columns) == 1 and any(
        is_contained(other.source, other.columns.index(goal.columns[0]), goal.source)
        for other in plain(join.goals)
        if other is not goal and goal.columns[0] in other.columns
    )
