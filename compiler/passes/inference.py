"""Turns `Worlds` into what can run: a safe plan if there is one, else ground rules and a count of
their models. Always safe, and always done.

Before:  p PROB() :- r(X) & s(X, Y) & t(Y)
After:   a model count over the rows of r, s and t, and the matches (X, Y) of the rule
"""

from collections.abc import Mapping
from dataclasses import replace

from pra.compiler.ir.aggregators import INDEPENDENT, MAX, SUM
from pra.compiler.ir.expressions import ONE, ZERO, Var, call
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Rule, copy_of
from pra.compiler.ir.systems import Member, ModelCount, Worlds, member_goals, positive_part, reading
from pra.compiler.passes.context import Context
from pra.compiler.passes.datalog import as_datalog, has_own_event
from pra.compiler.passes.demand import guarded
from pra.compiler.passes.safe_plans import matches, safe_plan


def inference(node: Node, context: Context) -> Node:
    if not isinstance(node, Worlds) or isinstance(node, ModelCount):
        return node
    name = node.output.name.rstrip("'")
    node = replace(node, members=tuple(replace(x, base=_events(x)) for x in node.members))
    if not node.sampling and (plan := safe_plan(node)):
        context.remarks.append(f"{name}: a safe plan, by independent aggregation")
        return plan
    way = "sampled" if node.sampling else "no safe plan, so models are counted"
    context.remarks.append(f"{name}: {way}, over the ground rules that the result needs")
    node = guarded(node, {})
    possible = as_datalog(map(_without_negation, node.members), node.budget)
    members = (
        replace(member, rules=tuple(_grounded(rule, possible) for rule in member.rules))
        for member in node.members
    )
    return ModelCount(tuple(members), node.output, node.budget, node.sampling)


def _events(member: Member) -> Node | None:
    """The base's rows that may hold, each once and weighing its probability."""
    if member.base is None:
        return None
    rows, weight = copy_of(member.base), Var("w")
    name = member.name.rstrip("'")
    rule = Rule(name, member.site, tuple(zip(member.columns, rows.head, strict=True)))
    checked = replace(
        rows, weight=call("probability", weight), conditions=(call("!=", weight, ZERO),), rule=rule
    )
    if member.exclusive is None:
        return Aggregate(checked, INDEPENDENT)
    merged = copy_of(Aggregate(checked, SUM))
    keys = tuple(merged.head[at] for at in member.exclusive)
    total = Goal(Aggregate(replace(merged, head=keys), SUM), keys, "total")
    return replace(
        merged,
        goals=(*merged.goals, total),
        conditions=(call("!=", call("probability", Var("total")), ZERO),),
        rule=replace(rule, predicate=f"the total of a disjoint group of {name}"),
    )


def _without_negation(member: Member) -> Member:
    return replace(member, rules=tuple(map(positive_part, member.rules)))


def _grounded(rule: Join, possible: Mapping[Node, Node]) -> Join:
    """Matches that differ only in what certain goals bind become one."""
    literals = member_goals(rule)
    names = tuple(dict.fromkeys((*rule.head, *(x for goal in literals for x in goal.columns))))
    found = matches(reading(positive_part(rule), possible), names)
    merged = Aggregate(found, INDEPENDENT if has_own_event(rule) else MAX)
    goals = Goal(merged, names, "chance'"), *literals
    return Join(goals, rule.head, Var("chance'") if has_own_event(rule) else ONE, rule=rule.rule)
