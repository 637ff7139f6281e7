"""Computes PROB by ordinary joins and INDEPENDENT, where all that they combine is independent.

That is so without recursion, when no uncertain relation is used twice and each rule is hierarchical
(Dalvi and Suciu): a variable is merged away only if every uncertain goal around it has it.

Before:  p PROB() :- r(X) & s(X, Y)
After:   p INDEPENDENT() :- r(X) & s INDEPENDENT(X, _)
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from pra.compiler.ir.aggregators import INDEPENDENT, MAX
from pra.compiler.ir.expressions import ONE, ZERO, Expr, Var, call, product, variables
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node
from pra.compiler.ir.systems import (
    Member,
    Recur,
    Worlds,
    is_recursive,
    positive_part,
    reading,
    strata,
)
from pra.compiler.passes.datalog import distinct, has_own_event
from pra.compiler.passes.demand import constants_of
from pra.compiler.passes.joins import columns_of, plain, united


class _Unsafe(Exception):
    pass


@dataclass(frozen=True)
class _Lifted:
    """Rows, each once and weighing its probability."""

    node: Node
    events: frozenset[object] = frozenset()  # the bases and rules that it rests on
    separators: frozenset[int] = frozenset()  # columns whose values share no event


@dataclass(frozen=True, eq=False)
class _Literal:
    rows: _Lifted
    columns: tuple[str, ...]
    negated: bool = False


def safe_plan(node: Worlds) -> Node | None:
    """The bases must have each row once, weighing its probability."""
    lifted: dict[Node, _Lifted] = {}
    try:
        for group in strata(node.by_rows, node.output):
            if is_recursive(group):
                return None
            lifted[group[0].rows] = _member(group[0], lifted)
    except _Unsafe:
        return None
    return lifted[node.output].node


def matches(rule: Join, names: tuple[str, ...]) -> Join:
    """A row for each match of the rule, weighing the probability of the rule's own event."""
    weight = call("probability", rule.weight) if has_own_event(rule) else ONE
    return replace(rule, head=names, weight=weight)


def _member(member: Member, lifted: Mapping[Node, _Lifted]) -> _Lifted:
    parts = [_rule(rule, (member.name, at), lifted) for at, rule in enumerate(member.rules)]
    if member.base:
        apart = range(member.rows.arity) if member.exclusive is None else member.exclusive
        parts.append(_Lifted(member.base, frozenset([member.name]), frozenset(apart)))
        if not member.rules:
            return parts[0]
    uncertain = [part.separators for part in parts if part.events]
    separators = frozenset(range(member.rows.arity)).intersection(*uncertain)
    merged = _possible(Aggregate(united([part.node for part in parts]), INDEPENDENT))
    return _Lifted(merged, _all_events(parts), separators)


def _possible(node: Node) -> Join:
    columns = tuple(f"x{at}" for at in range(node.arity))
    return Join((Goal(node, columns, "w"),), columns, Var("w"), (call("!=", Var("w"), ZERO),))


def _all_events(parts: Collection[_Lifted]) -> frozenset[object]:
    events = frozenset[object]().union(*(part.events for part in parts))
    if len(events) < sum(len(part.events) for part in parts):
        raise _Unsafe
    return events


def _rule(rule: Join, name: object, lifted: Mapping[Node, _Lifted]) -> _Lifted:
    literals = _literals(rule, name, lifted)
    events = _all_events([literal.rows for literal in literals])
    roots = _roots(literals, rule.head)
    join = _conjunction(literals, {*rule.head, *constants_of(rule)}, rule.head, literals)
    separators = frozenset(at for at, variable in enumerate(rule.head) if variable in roots)
    return _Lifted(replace(join, rule=rule.rule), events, separators)


def _literals(rule: Join, name: object, lifted: Mapping[Node, _Lifted]) -> list[_Literal]:
    """The rule as a plain conjunction. What it computes becomes one more relation."""
    own = [goal for goal in rule.goals if isinstance(goal.source, Recur)]
    certain = [goal for goal in rule.goals if goal not in own]
    tests = {goal.weight: list[Expr]() for goal in plain(rule.goals)}
    hosts = [
        next((g for g in plain(rule.goals) if variables(test) <= set(g.columns)), None)
        for test in rule.conditions
    ]
    is_simple = all(hosts) and not (rule.lets or has_own_event(rule)) and plain(certain) == certain
    for host, test in zip(hosts, rule.conditions, strict=True):
        if host and is_simple:
            tests[host.weight].append(test)

    def literal(goal: Goal) -> _Literal:
        rows = lifted.get(goal.source) or _Lifted(distinct(goal.source))
        values = [(x, value) for x, value in constants_of(rule).items() if x in goal.columns]
        goals = Goal(rows.node, goal.columns, "w'"), *(Goal(v, (x,), f"{x}'") for x, v in values)
        conditions = tuple(tests.get(goal.weight, ()))
        selected = Join(goals, goal.columns, Var("w'"), conditions, rule=rule.rule)
        return _Literal(replace(rows, node=selected), goal.columns, goal.default is not None)

    if is_simple:
        return [literal(goal) for goal in rule.goals]
    sets = {rows: distinct(each.node) for rows, each in lifted.items()}
    names = tuple(dict.fromkeys((*rule.head, *(x for goal in own for x in goal.columns))))
    found = matches(reading(positive_part(rule), sets), names)
    rest = _Lifted(Aggregate(found, MAX))
    if has_own_event(rule):
        every = frozenset(range(len(names)))
        rest = _Lifted(Aggregate(found, INDEPENDENT), frozenset([name]), every)
    return [*map(literal, own), _Literal(rest, names)]


def _roots(literals: Collection[_Literal], among: Collection[str]) -> set[str]:
    """The variables whose values share no event in any of the literals."""
    uncertain = (literal for literal in literals if literal.rows.events)
    return set(among).intersection(
        *({x.columns[at] for at in x.rows.separators} for x in uncertain)
    )


def _conjunction(
    literals: list[_Literal], bound: set[str], head: tuple[str, ...], whole: list[_Literal]
) -> Join:
    """A row for each value of the `bound` variables that the literals have."""
    goals, weights = list[Goal](), list[Expr]()
    for at, group in enumerate(_linked(literals, bound)):
        weight = Var(f"p'{at}")
        names = dict.fromkeys(name for literal in group for name in literal.columns)
        if not (free := names.keys() - bound):
            (only,) = group
            goals.append(
                Goal(only.rows.node, only.columns, weight.name, ZERO if only.negated else None)
            )
            weights.append(call("-", ONE, call("probability", weight)) if only.negated else weight)
            continue
        if not (roots := _roots(group, free)):
            raise _Unsafe
        keys = tuple(name for name in names if name in bound)
        merged = Aggregate(_conjunction(group, bound | roots, keys, whole), INDEPENDENT)
        goals.append(Goal(merged, keys, weight.name))
        weights.append(weight)
    # A negated literal only looks rows up, so it may need values from elsewhere in the rule.
    for name in dict.fromkeys(name for goal in goals for name in goal.columns):
        if name not in columns_of(goals):
            binder = next(x for x in whole if name in x.columns and not x.negated)
            values = Join((Goal(binder.rows.node, binder.columns, "w'"),), (name,))
            goals.append(Goal(distinct(values), (name,), f"{name}'"))
    return Join(tuple(goals), head, product(weights))


def _linked(literals: list[_Literal], bound: set[str]) -> list[list[_Literal]]:
    """The groups of literals that unbound variables connect."""
    groups: list[list[_Literal]] = []
    for literal in literals:
        free = set(literal.columns) - bound
        near = [group for group in groups if any(free.intersection(x.columns) for x in group)]
        groups = [group for group in groups if group not in near]
        groups.append([*(each for group in near for each in group), literal])
    return groups
