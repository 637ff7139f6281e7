"""Computes a product over a lookup as the product of its defaults, times sparse corrections.

Before:  p PROD(D, C) :- q(T, D) & b(C) & seen(T, C) else 0 = S & {f(S)}
After:   p(D, C) = (∏ₜ left(T, D)) · right(C) ** (rows of D) · ∏ₜ f(S) / f(0)

The last product runs only over the rows of `seen`, so the cost follows them, and not the cross
product. Safe when the lookup alone links the two sides, the right side's variables are all keys,
and f(0) is a left factor times a right one. If either is not positive, the arithmetic fails and
the cautious plan takes over.
"""

from dataclasses import replace

from pra.compiler.ir.aggregators import COUNT, PROD
from pra.compiler.ir.expressions import (
    ONE,
    ZERO,
    Expr,
    Var,
    call,
    factors,
    product,
    substitute,
    variables,
)
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node
from pra.compiler.ir.traits import traits
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import Split, columns_of, components, fresh


def exceptions(node: Node, context: Context) -> Node:
    if not isinstance(node, Aggregate) or node.aggregator != PROD or context.cautious:
        return node
    join = node.input
    if not isinstance(join, Join) or join.lets or node.takes_states or node.gives_states:
        return node
    if len(set(join.head)) < join.arity:
        return node
    lookups = (g for g in join.goals if g.default is not None and traits(g.source).unique)
    return next(filter(None, (_factored(join, lookup) for lookup in lookups)), node)


def _factored(join: Join, lookup: Goal) -> Join | None:
    assert lookup.default is not None
    others = tuple(goal for goal in join.goals if goal is not lookup)
    with_default = replace(join, goals=others, head=()).substituted({lookup.weight: lookup.default})
    changing = product([f for f in factors(join.weight) if lookup.weight in variables(f)])
    usual = substitute(changing, {lookup.weight: lookup.default})
    defaults = [goal.default for goal in others if goal.default]
    if usual == ZERO or lookup.weight in variables(*join.conditions, *defaults):
        return None

    def is_right(goals: list[Goal]) -> bool:
        unique = all(traits(goal.source).unique for goal in goals)
        return unique and set(columns_of(goals)) <= set(join.head)

    sides = components(with_default.goals)
    right = Split(with_default, [goal for side in sides if is_right(side) for goal in side])
    left = Split(with_default, right.others)
    scalars = {goal.weight for goal in right.goals if not goal.columns}
    if not set(lookup.columns) & set(right.columns) or not left.goals:
        return None
    # Each factor and condition must belong to one side. Single numbers may serve both.
    left_factors = [f for f in factors(with_default.weight) if variables(f) & left.names]
    right_factors = [f for f in factors(with_default.weight) if not variables(f) & left.names]
    on_left = (*left_factors, *right.other_conditions)
    if not variables(*on_left) <= left.names | scalars:
        return None

    keys = tuple(name for name in left.columns if name in join.head)
    goals = (*left.goals, *(g for g in right.goals if g.weight in variables(*on_left)))
    rows = Join(goals, keys, product(left_factors), tuple(right.other_conditions), rule=join.rule)
    found = tuple(replace(g, default=None) if g is lookup else g for g in join.goals)
    corrections = replace(join, goals=found, weight=call("/", changing, usual))

    names = "rows", "log", "usual", "unusual"
    count, log, total, correction = (fresh(name, join.names) for name in names)
    # The logarithm is taken once for each row of the right side, not once for each pair.
    columns = tuple(right.columns)
    logs = Join(
        tuple(right.goals), columns, call("log", product(right_factors)), tuple(right.conditions)
    )
    goals = (
        Goal(Aggregate(replace(rows, weight=ONE), COUNT), keys, count),
        Goal(logs, columns, log),
    )
    weight: list[Expr] = [call("exp", call("*", Var(count), Var(log))), Var(correction)]
    if rows.weight != ONE:
        goals += (Goal(Aggregate(rows, PROD), keys, total),)
        weight.append(Var(total))
    goals += (Goal(Aggregate(corrections, PROD), join.head, correction, ONE),)
    return Join(goals, join.head, product(weight), rule=join.rule)
