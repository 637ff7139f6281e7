"""Finds recursion that only walks a graph, which the runtime does by one search for each start.

Safe where the rules are linear and move one column, carrying any other through unchanged.

Before:  0.9 p MAX(X, Y) :- p(X, Z) & a(Z, Y) & b(Y).   p MAX(X, Y) :- p(X, Z) & a(Y, Z)
After:   p MAX(X, Y) :- p(X, Z) & steps(Z, Y)
"""

from dataclasses import dataclass, replace

from pra.compiler.ir.expressions import ONE, Var, call, can_fail, factors, product, variables
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node
from pra.compiler.ir.systems import Fixpoint, Member, Recur, member_goals
from pra.compiler.ir.traits import traits
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import plain, united


@dataclass(frozen=True)
class Walk:
    starts: Node
    steps: Node  # from, to
    column: int  # the one that moves


def walks(node: Node, context: Context) -> Node:
    if not isinstance(node, Fixpoint):
        return node
    if node.moves is None and (walk := as_walk(node)):
        node = walking(node, node.members[0], walk)
    way = "semi-naive rounds" if node.moves is None else "a search of the graph from each start"
    context.remarks.append(f"{node.output.name}: recursion by {way}")
    return node


def walking(like: Fixpoint, member: Member, walk: Walk, once: bool = False) -> Fixpoint:
    """`once` says that the carried column has one value, so that there is one search."""
    if traits(like).unit and (once or member.rows.arity == 1):
        walk = replace(walk, steps=_unmerged(walk.steps))

    def at(place: str) -> tuple[str, ...]:
        return tuple(place if n == walk.column else "Start" for n in range(member.rows.arity))

    goals = Goal(member.rows, at("From"), "w"), Goal(walk.steps, ("From", "To"), "step")
    rule = Join(goals, at("To"), call("*", Var("w"), Var("step")), rule=member.rules[0].rule)
    member = replace(member, base=walk.starts, rules=(rule,))
    return replace(like, members=(member,), output=member.rows, moves=walk.column)


def _unmerged(steps: Node) -> Node:
    """One search passes over a repeated edge more cheaply than merging could remove it."""
    match steps:
        case Aggregate(input=below) if steps.aggregator.idempotent and traits(below).unit:
            return below
        case Join(goals=(Goal(default=None) as goal,)):
            return steps.with_children((_unmerged(goal.source),))
    return steps


def as_walk(node: Fixpoint) -> Walk | None:
    member, known = node.members[0], traits(node)
    if len(node.members) > 1 or not member.base or node.arity > 2:
        return None
    if node.aggregator.idempotent and known.nonnegative and _is_transitive(member, known.unit):
        return Walk(member.base, member.base, 1)
    for column in range(node.arity):
        joins = [join for rule in member.rules if (join := _step(rule, column, known.unit))]
        if len(joins) == len(member.rules):
            steps = united(joins)
            may_repeat = any(len(join.variable_types) > 2 for join in joins)
            if may_repeat and (traits(steps).nonnegative or not node.aggregator.idempotent):
                steps = Aggregate(steps, node.aggregator)
            return Walk(member.base, steps, column)
    return None


def _is_transitive(member: Member, unit: bool) -> bool:
    """Whether the only rule is p(X, Y) :- p(X, Z) & p(Z, Y), which then just chains the base."""
    rule = member.rules[0]
    match member.rules, rule.head:
        case [Join(goals=(Goal(Recur()) as a, Goal(Recur()) as b), conditions=(), lets=())], (x, y):
            first, second = (a, b) if a.columns[0] == x else (b, a)
            z = first.columns[1]
            is_chain = x != y and (first.columns, second.columns) == ((x, z), (z, y))
            weights = factors(rule.weight)
            is_product = len(weights) == 2 and set(weights) == {Var(a.weight), Var(b.weight)}
            return is_chain and (unit or is_product)
    return False


def _step(rule: Join, column: int, unit: bool) -> Join | None:
    """The rest of a rule that moves `column`, if it can be stored without knowing the member."""
    own, *more = member_goals(rule)
    others = tuple(goal for goal in rule.goals if goal is not own)
    weights = [] if unit else [x for x in factors(rule.weight) if x != Var(own.weight)]
    step = Join(others, (), product(weights) if weights else ONE, rule.conditions, rule=rule.rule)
    ends = own.columns[column], rule.head[column]
    carried = own.columns[:column] + own.columns[column + 1 :]
    is_step = (
        not (more or rule.lets or any(map(can_fail, rule.expressions)))
        and carried == rule.head[:column] + rule.head[column + 1 :]
        and not set(carried) & {*step.names, *variables(*step.expressions)}
        and any(set(ends) <= set(goal.columns) for goal in plain(others))
    )
    return replace(step, head=ends) if is_step else None
