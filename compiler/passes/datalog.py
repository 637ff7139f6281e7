"""Takes the predicates that hold in every world out of `Worlds`. They are ordinary Datalog.

Before:  p PROB(X) :- path(X, _) & risky(X)      where the weights below `path` are all 1
After:   the same, reading `path MAX` as a certain relation
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from pra.compiler.ir.aggregators import MAX
from pra.compiler.ir.expressions import ONE, ZERO, Var, call, substitute
from pra.compiler.ir.nodes import Aggregate, Join, Node, copy_of
from pra.compiler.ir.systems import (
    Budget,
    Fixpoint,
    Member,
    ModelCount,
    Worlds,
    is_recursive,
    member_goals,
    needed,
    reading,
    strata,
)
from pra.compiler.ir.traits import traits, unit_weights
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import united


def certain_rows(node: Node, context: Context) -> Node:
    if not isinstance(node, Worlds) or isinstance(node, ModelCount):
        return node
    known: dict[Node, Node] = {}
    for group in strata(node.by_rows, node.output):
        settled = known.keys() | {member.rows for member in group}
        if all(_is_certain(member) and settled >= set(member.reads) for member in group):
            known |= _solved(group, known, node.budget)
    if node.output in known:
        context.remarks.append(f"{node.output.name}: all weights are 1, so it is ordinary Datalog")
        return known[node.output]
    rest = {
        rows: replace(member, rules=tuple(reading_sets(rule, known) for rule in member.rules))
        for rows, member in node.by_rows.items()
    }
    return replace(node, members=needed(rest, node.output))


def as_datalog(members: Iterable[Member], budget: Budget) -> dict[Node, Node]:
    """Each member's rows, weighing 1, where all given rows hold and every rule fires."""
    by_rows: dict[Node, Member] = {member.rows: member for member in members}
    known: dict[Node, Node] = {}
    for group in strata(by_rows, *by_rows):
        known |= _solved(group, known, budget)
    return known


def distinct(node: Node) -> Node:
    """The node's rows, each once and weighing 1."""
    rows = _unweighted(node)
    return rows if traits(rows).unique else Aggregate(rows, MAX)


def has_own_event(rule: Join) -> bool:
    return substitute(rule.weight, unit_weights(rule)) != ONE


def _unweighted(node: Node) -> Node:
    return node if traits(node).unit else replace(copy_of(node), weight=ONE)


def _is_certain(member: Member) -> bool:
    is_given = member.base is None or traits(member.base).unit
    return is_given and member.exclusive is None and not any(map(has_own_event, member.rules))


def _solved(group: list[Member], known: Mapping[Node, Node], budget: Budget) -> dict[Node, Node]:
    members = []
    for member in group:
        rules = [replace(reading_sets(rule, known), weight=ONE) for rule in member.rules]
        parts = [_unweighted(member.base)] if member.base else []
        parts += [rule for rule in rules if not member_goals(rule)]
        base = united(parts) if parts else None
        members.append(replace(member, base=base, rules=tuple(filter(member_goals, rules))))
    if is_recursive(group):
        return {each.rows: Fixpoint(tuple(members), each.rows, budget, MAX) for each in members}
    assert base
    return {member.rows: distinct(base)}


def reading_sets(rule: Join, known: Mapping[Node, Node]) -> Join:
    """The rule with ordinary goals on the members that are known."""
    negated = (goal for goal in rule.goals if goal.source in known and goal.default)
    absent = (call("==", Var(goal.weight), ZERO) for goal in negated)
    return replace(reading(rule, known), conditions=(*rule.conditions, *absent))
