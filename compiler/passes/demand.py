"""Lets constants into recursion and PROB, so that only what they need is computed (magic sets).

A relation is narrowed to one that has the same rows wherever its columns hold the constants. The
join that asked keeps its own selection, so this is always safe.

Before:  ?- sg(a, Y).   sg(X, Y) :- up(X, A) & sg(A, B) & down(B, Y)
After:   sg(X, Y) :- wanted(X) & up(X, A) & ...   wanted(a).   wanted(A) :- wanted(X) & up(X, A)
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import TypeVar

from pra.compiler.ir.expressions import ONE, Var, call
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Rank, Union, copy_of, walk
from pra.compiler.ir.systems import (
    Fixpoint,
    Member,
    ModelCount,
    Recur,
    System,
    Worlds,
    member_goals,
)
from pra.compiler.ir.traits import is_constant, traits
from pra.compiler.passes.context import Context
from pra.compiler.passes.datalog import as_datalog
from pra.compiler.passes.joins import fresh, plain
from pra.compiler.passes.walks import Walk, as_walk, walking

# Columns, each with the one-row relation that holds its constant.
Wanted = tuple[tuple[int, Node], ...]
S = TypeVar("S", bound=System)


def demand(node: Node, context: Context) -> Node:
    rules = node.rules if isinstance(node, System) else [node] if isinstance(node, Join) else []
    if not any(map(constants_of, rules)) or not any(isinstance(x, System) for x in walk(node)):
        return node

    @cache
    def narrowed(node: Node, wanted: Wanted) -> Node:
        match node:
            case _ if not wanted:
                return node
            case Join():
                return within(node, wanted)
            case Union() | Aggregate():
                return node.with_children(tuple(narrowed(x, wanted) for x in node.children))
            case Rank(keys=keys):
                below = narrowed(node.input, tuple(x for x in wanted if x[0] in keys))
                return replace(node, input=below)
            case Fixpoint(moves=None):
                return _narrow_fixpoint(node, dict(wanted), context)
            case Worlds() if not isinstance(node, ModelCount):
                return _narrow_worlds(node, dict(wanted))
        return node

    def within(join: Join, wanted: Wanted = ()) -> Join:
        known = constants_of(join) | {join.head[column]: value for column, value in wanted}
        asked = (
            tuple((at, known[name]) for at, name in enumerate(goal.columns) if name in known)
            for goal in join.goals
        )
        return join.with_children(tuple(map(narrowed, join.children, asked)))

    if isinstance(node, System):
        members = (replace(each, rules=tuple(map(within, each.rules))) for each in node.members)
        return replace(node, members=tuple(members))
    return within(rules[0])


def constants_of(join: Join) -> dict[str, Node]:
    """The variables that can have only one value, each with the relation that holds it."""
    return {
        goal.columns[0]: goal.source
        for goal in plain(join.goals)
        if len(goal.columns) == 1 and is_constant(goal.source) and traits(goal.source).unit
    }


def _selected(node: Node, wanted: Mapping[int, Node]) -> Join:
    join = copy_of(node)
    tests = (Goal(value, (join.head[at],), f"is{at}") for at, value in wanted.items())
    return replace(join, goals=(*join.goals, *tests))


def _narrow_worlds(node: Worlds, wanted: Mapping[int, Node]) -> Worlds:
    """A new output with only the rows asked for, since each row's probability is costly."""
    names = {member.name for member in node.members}
    rows = Recur(fresh(node.output.name, names), node.types)
    old, rule = node.by_rows[node.output], replace(_selected(node.output, wanted), weight=ONE)
    output = Member(rows, old.columns, old.site, None, (rule,))
    return replace(node, members=(*node.members, output), output=rows)


def _narrow_fixpoint(node: Fixpoint, wanted: Mapping[int, Node], context: Context) -> Node:
    member, found = node.members[0], as_walk(node)
    if found and (carried := {at: x for at, x in wanted.items() if at != found.column}):
        found = replace(found, starts=_selected(found.starts, carried))
        return walking(node, member, found, once=True)
    # Walking backwards may meet a cycle that diverges, and that no start leads to.
    if found and traits(node).nonnegative and not context.cautious:
        return _backwards(node, found, wanted[found.column])
    return guarded(node, wanted)


def _backwards(node: Fixpoint, found: Walk, end: Node) -> Node:
    """Walks from the end that is asked for, and then looks for the starts."""
    member = replace(node.members[0], rows=Recur(node.output.name, end.types), columns=("From",))
    steps = copy_of(found.steps)
    reached = walking(node, member, Walk(end, replace(steps, head=steps.head[::-1]), 0))
    starts = copy_of(found.starts)
    place = starts.head[found.column]
    goals = *starts.goals, Goal(reached, (place,), "rest"), Goal(end, ("end",), "is_end")
    head = tuple("end" if name == place else name for name in starts.head)
    return Aggregate(Join(goals, head, call("*", starts.weight, Var("rest"))), node.aggregator)


def guarded(system: S, wanted: Mapping[int, Node]) -> S:
    """The system with each member cut down to the values that the output can ask it for."""
    derived = {rows: member for rows, member in system.by_rows.items() if member.rules}
    given = {m.rows: m.base for m in system.members if m.base and not m.rules}
    bound = {rows: _guardable(member) for rows, member in derived.items()}
    if system.output not in bound:
        return system
    bound[system.output] &= wanted.keys()

    def asks() -> Iterator[tuple[Goal, Join]]:
        """Each goal on a derived member, with a join of what is known before it is read."""
        for rows, member in derived.items():
            for rule in member.rules:
                known = _known_first(rule, _guard(rule, _wanted(rows, bound), bound[rows]), given)
                yield from ((goal, known) for goal in member_goals(rule) if goal.source in derived)

    while lost := [
        (goal.source, at)
        for goal, known in asks()
        for at in bound[goal.source]
        if goal.columns[at] not in known.names
    ]:
        for rows, at in lost:
            bound[rows] = bound[rows] - {at}

    rules: dict[Node, list[Join]] = {rows: [] for rows in derived if bound[rows]}
    for goal, known in asks():
        if places := sorted(bound[goal.source]):
            head = tuple(goal.columns[at] for at in places)
            if not any(
                x.source == _wanted(goal.source, bound) and x.columns == head for x in known.goals
            ):
                rules[goal.source].append(replace(known, head=head))
    if places := sorted(bound[system.output]):
        seeds = tuple(Goal(wanted[at], (f"x{at}",), f"is{at}") for at in places)
        rules[system.output].append(Join(seeds, tuple(goal.columns[0] for goal in seeds)))
    demands = (
        Member(_wanted(rows, bound), (), derived[rows].site, None, tuple(found))
        for rows, found in rules.items()
    )
    values = as_datalog(demands, system.budget)

    def cut(rule: Join, rows: Node) -> Join:
        guard = _guard(rule, values[_wanted(rows, bound)], bound[rows])
        return replace(rule, goals=(*rule.goals, *guard))

    members = (
        replace(
            each,
            base=each.base and cut(copy_of(each.base), each.rows),
            rules=tuple(cut(rule, each.rows) for rule in each.rules),
        )
        if each.rows in rules
        else each
        for each in system.members
    )
    return replace(system, members=tuple(members))


def _guardable(member: Member) -> set[int]:
    """The columns that hold a variable of their own, bound by a goal, in every rule's head."""
    return {
        at
        for at in range(member.rows.arity)
        if all(
            rule.head.index(rule.head[at]) == at and all(x.name != rule.head[at] for x in rule.lets)
            for rule in member.rules
        )
    }


def _wanted(rows: Node, bound: Mapping[Node, set[int]]) -> Recur:
    assert isinstance(rows, Recur)
    return Recur(f"wanted of {rows.name}", tuple(rows.types[at] for at in sorted(bound[rows])))


def _guard(rule: Join, values: Node, places: set[int]) -> list[Goal]:
    columns = tuple(rule.head[at] for at in sorted(places))
    return [Goal(values, columns, fresh("wanted", rule.names))] if places else []


def _known_first(rule: Join, guard: list[Goal], given: Mapping[Recur, Node]) -> Join:
    """The guard, the rule's constants, and the goals on given rows that they lead to."""
    goals = [replace(x, source=given.get(x.source, x.source)) for x in plain(rule.goals)]  # type: ignore[call-overload]
    waiting = [goal for goal in goals if not isinstance(goal.source, Recur)]
    known, names = list(guard), {*constants_of(rule), *(x for g in guard for x in g.columns)}
    while linked := [goal for goal in waiting if names.intersection(goal.columns)]:
        known += linked
        waiting = [goal for goal in waiting if goal not in linked]
        names.update(name for goal in linked for name in goal.columns)
    return Join(tuple(known), (), rule=rule.rule)
