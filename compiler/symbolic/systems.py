"""Opens recursion and PROB into equations that mention one another by name.

Under PROB, a capitalised name is the set of rows that hold in one world, and coins decide which.
"""

from dataclasses import dataclass, replace
from itertools import count

from pra.compiler.ir.aggregators import INDEPENDENT, MAX, SUM
from pra.compiler.ir.expressions import ONE, Call, Expr, Number, Var, variables
from pra.compiler.ir.nodes import (
    Aggregate,
    Input,
    Join,
    Named,
    Node,
    Traits,
    Unary,
    copy_of,
    transform,
    walk,
)
from pra.compiler.ir.systems import Fixpoint, Member, Recur, System, reading
from pra.compiler.passes.datalog import has_own_event, reading_sets
from pra.compiler.passes.joins import plain, united
from pra.compiler.symbolic import tidy


@dataclass(frozen=True, eq=False, repr=False)
class Chance(Unary):
    """Each row of a set that depends on coins, weighing the probability that it is there."""

    def _identity(self) -> object:
        return ()


class Opened:
    """`root` reads an `Input` in place of each member. `bodies` defines those, by name."""

    def __init__(self, root: Node) -> None:
        self.bodies: dict[str, Node] = {}
        self.traits: dict[str, Traits] = {}
        self._taken = {node.name for node in walk(root) if isinstance(node, Input)}
        self._inputs: dict[tuple[type, Node], Input] = {}
        self._coins = count(1)
        self.root = transform(root, self._opened)

    def _opened(self, node: Node) -> Node:
        if not isinstance(node, System):
            return node
        rows: dict[Node, Node] = {x.rows: self._input(node, x.rows) for x in node.members}
        for member in node.members:
            if (name := self._input(node, member.rows).name) in self.bodies:
                continue
            if isinstance(node, Fixpoint):
                parts = [*filter(None, [member.base]), *(reading(x, rows) for x in member.rules)]
                body = Aggregate(united(parts), node.aggregator)
            else:
                body = Aggregate(united(self._in_a_world(member, rows)), MAX)
            self.bodies[name] = Named(body, name, member.columns)
        return rows[node.output] if isinstance(node, Fixpoint) else Chance(rows[node.output])

    def _input(self, system: System, rows: Recur) -> Input:
        key, is_set = (type(system), rows), not isinstance(system, Fixpoint)
        if key not in self._inputs:
            name = tidy.short_name(rows.name)
            name = tidy.unused(name[0].upper() + name[1:] if is_set else name, self._taken)
            self._taken.add(name)
            self.traits[name] = Traits(unit=is_set, unique=True)
            self._inputs[key] = Input(name, rows.types)
        return self._inputs[key]

    def _in_a_world(self, member: Member, rows: dict[Node, Node]) -> list[Node]:
        parts: list[Node] = []
        if member.base:
            keys = member.exclusive
            given = copy_of(Aggregate(member.base, INDEPENDENT if keys is None else SUM))
            if keys is None:
                parts.append(self._tossed(given, "coin", *map(Var, given.head)))
            else:
                group = [Var(given.head[at]) for at in keys]
                rest = [Var(x) for at, x in enumerate(given.head) if at not in keys]
                parts.append(self._tossed(given, "pick", Number(len(group)), *group, *rest))
        for rule in member.rules:
            join = reading_sets(rule, rows)
            if has_own_event(rule):
                weights = variables(*rule.expressions) & {x.weight for x in plain(rule.goals)}
                binding = [*dict.fromkeys((*rule.head, *rule.variable_types)), *sorted(weights)]
                join = self._tossed(join, "coin", *map(Var, binding))
            parts.append(replace(join, weight=ONE))
        return parts

    def _tossed(self, join: Join, kind: str, *binding: Expr) -> Join:
        event = Call(kind, (join.weight, Number(next(self._coins)), *binding))
        return replace(join, weight=ONE, conditions=(*join.conditions, event))
