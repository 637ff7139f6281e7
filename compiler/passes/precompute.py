"""Joins some goals ahead of the rest: those that no call changes, and those that only reweigh a
goal whose rows the join will meet many times. Always safe, and the result is never much larger
than its inputs. What is left of the inner loop is then often one row of a matrix.

Before:  s SUM(Q, D) :- query(T, Q) & tf(T, D) & idf(T) & scale(D)
After:   s SUM(Q, D) :- query(T, Q) & w(T, D).   w(T, D) :- tf(T, D) & idf(T) & scale(D)
"""

from collections.abc import Iterator

from pra.compiler.ir.expressions import Var, variables
from pra.compiler.ir.nodes import Goal, Join, Node
from pra.compiler.ir.traits import traits
from pra.compiler.passes.context import STORED_CELLS, Context
from pra.compiler.passes.joins import Split, components, is_covered, needs, plain


def precompute(node: Node, context: Context) -> Node:
    done: set[str] = set()  # the weights of the goals that this pass has made
    while isinstance(node, Join) and not context.must_stay_whole(node):
        splits = (_closed(node, goals) for goals in _groups(node, context, done))
        split = next((s for s in splits if _is_worthwhile(s, context)), None)
        if split is None:
            break
        node = split.take_constants().rejoined()
        done.add(node.goals[0].weight)
    return node


def _groups(join: Join, context: Context, done: set[str]) -> Iterator[list[Goal]]:
    fixed = [goal for goal in join.goals if not context.varies(goal.source)]
    scalars = [goal for goal in fixed if not needs(goal) and traits(goal.source).unique]
    if context.varies(join):
        for goals in components(fixed):
            names = {name for goal in goals for name in goal.columns}
            is_small = names and context.combinations(join, names) <= STORED_CELLS
            if is_small and not any(goal.weight in done for goal in goals):
                yield goals + scalars
    matches, _ = context.estimates.matches(join.goals)
    by_size = sorted(
        plain(join.goals), key=lambda g: (g not in fixed, -context.estimates[g.source].rows)
    )
    for goal in by_size:
        is_done_once = goal in fixed and context.varies(join)
        is_met_often = len(goal.columns) > 1 and matches > 2 * context.estimates[goal.source].rows
        if goal.columns and goal.weight not in done and (is_done_once or is_met_often):
            others = (g for g in (fixed if goal in fixed else join.goals) if g is not goal)
            yield [goal, *(g for g in others if traits(g.source).unique and needs(g) <= goal.names)]


def _closed(join: Join, goals: list[Goal]) -> Split:
    """Leaves out the goals whose weights the rest of the join needs on their own."""
    while not (split := Split(join, goals)).is_closed and goals:
        fewer = [g for g in goals if g.weight not in split.leaks and needs(g) <= split.names]
        goals = fewer if len(fewer) < len(goals) else []
    return split


def _is_worthwhile(split: Split, context: Context) -> bool:
    if not split.others or not split.columns:
        return False
    weights = {Var(goal.weight) for goal in split.goals}
    scaled = [factor for factor in split.other_factors if not variables(factor)]
    computes = split.conditions or any(f not in weights for f in (*split.factors, *scaled))
    if len(split.goals) == 1 and not computes:
        return False
    return is_covered(split.goals) or len(components([g for g in split.goals if g.columns])) == 1
