"""Recursion and PROB for the reference evaluator: naive iteration, and every world in turn."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

from pra.compiler.errors import Error
from pra.compiler.ir.expressions import ONE, call
from pra.compiler.ir.nodes import Join, Node, Rule, copy_of
from pra.compiler.ir.systems import Fixpoint, Member, Worlds, member_goals, positive_part, strata

Row = tuple[Any, ...]
Table = list[tuple[Row, Any]]
# The rows of a join, given the members' rows.
Apply = Callable[[Join, Mapping[Node, Table]], Table]

_MOST_ROUNDS, _MOST_WORLDS = 1_000, 1 << 12
_MERGES: dict[str, Callable[[list[Any]], Any]] = {"SUM": sum, "MAX": max, "MIN": min}


def fixpoint(node: Fixpoint, apply: Apply) -> Table:
    merge = _MERGES[node.aggregator.name]
    state: dict[Node, dict[Row, Any]] = {rows: {} for rows in node.by_rows}
    for _ in range(_MOST_ROUNDS):
        before, tables = dict(state), {rows: list(x.items()) for rows, x in state.items()}
        for member in node.members:
            groups = defaultdict(list)
            for rule in (*member.rules, *_given(member)):
                for row, weight in apply(rule, tables):
                    groups[row].append(weight)
            state[member.rows] = {row: _short(merge(weights)) for row, weights in groups.items()}
        changes = [(w, before[rows].get(row)) for rows in state for row, w in state[rows].items()]
        if all(old is not None and abs(new - old) <= 1e-13 * abs(new) for new, old in changes):
            return list(state[node.output].items())
        if any(abs(new) > 10**10_000 for new, _ in changes):
            break
    raise Error(f"the recursion for `{node.output.name}` diverges", node.members[0].site)


def _given(member: Member) -> list[Join]:
    rule = Rule(member.name, member.site)
    return [replace(copy_of(member.base), rule=rule)] if member.base else []


def _short(weight: Any) -> Any:
    """A non-linear rule would double a fraction's digits in every round."""
    is_long = isinstance(weight, Fraction) and weight.denominator > 10**100
    return Fraction(float(weight)) if is_long else weight


def worlds(node: Worlds, apply: Apply) -> Table:
    clauses, choices = _ground(node, apply)
    if math.prod(map(len, choices)) > _MOST_WORLDS:
        raise OverflowError("too many worlds to list")
    totals: dict[Row, Any] = defaultdict(int)
    for world in product(*choices):
        chosen, true = {clause for clause, _ in world}, set[tuple[Node, Row]]()
        for stratum in clauses:
            while new := {
                head
                for number, head, positive, negative in stratum
                if number in chosen and positive <= true and not negative & true
            }.difference(true):
                true |= new
        for row in (row for rows, row in true if rows == node.output):
            totals[row] += math.prod(chance for _, chance in world)
    return list(totals.items())


def _ground(node: Worlds, apply: Apply) -> tuple[list[list[Any]], list[list[tuple[Any, Any]]]]:
    """Each stratum's numbered clauses, and the independent choices of which clause fires."""
    possible: dict[Node, Table] = {rows: [] for rows in node.by_rows}
    clauses: list[list[Any]] = []
    groups: dict[object, list[tuple[Any, Any]]] = defaultdict(list)
    for stratum in strata(node.by_rows, node.output):
        rules = [(m, r) for m in stratum for r in (*m.rules, *_given(m))]
        for _ in range(_MOST_ROUNDS):
            before = sum(map(len, possible.values()))
            for member, rule in rules:
                found = apply(replace(positive_part(rule), weight=ONE), possible)
                possible[member.rows] = list(dict(possible[member.rows] + found).items())
            if sum(map(len, possible.values())) == before:
                break
        else:
            raise Error(f"the recursion for `{stratum[0].name}` diverges", stratum[0].site)
        clauses.append([])
        for member, rule in rules:
            goals = member_goals(rule)
            names = (*rule.head, *(name for goal in goals for name in goal.columns))
            matches = replace(
                positive_part(rule), head=names, weight=call("probability", rule.weight)
            )
            for row, chance in apply(matches, possible):
                number, head = (len(clauses), len(clauses[-1])), row[: rule.arity]
                value = dict(zip(names, row, strict=True))
                body: tuple[set[Any], set[Any]] = set(), set()
                for goal in goals:
                    body[bool(goal.default)].add((goal.source, tuple(map(value.get, goal.columns))))
                clauses[-1].append((number, (member.rows, head), *body))
                keys = member.exclusive
                group = number if keys is None else (member.name, *(head[at] for at in keys))
                groups[group].append((number, chance))
    choices = []
    for options in groups.values():
        if (rest := 1 - sum(chance for _, chance in options)) < -1e-12:
            raise Error("a disjoint group weighs more than 1", node.by_rows[node.output].site)
        choices.append([x for x in options if x[1]] + [(None, rest)] * bool(rest > 1e-12))
    return clauses, choices
