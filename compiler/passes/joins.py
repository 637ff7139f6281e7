"""Ways to take joins apart and to put them together, for the rewrites."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count

from pra.compiler.ir.aggregators import Aggregator
from pra.compiler.ir.expressions import Expr, Var, factors, product, variables
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Let, Node, Union


def fresh(hint: str, taken: Collection[str]) -> str:
    return next(name for n in count() if (name := hint + "'" * n) not in taken)


def plain(goals: Iterable[Goal]) -> list[Goal]:
    return [goal for goal in goals if goal.default is None]


def columns_of(goals: Iterable[Goal]) -> list[str]:
    """The variables that the goals bind, in order of appearance."""
    return list(dict.fromkeys(name for goal in plain(goals) for name in goal.columns))


def is_covered(goals: Sequence[Goal]) -> bool:
    """Whether one goal binds every variable, so that the others only test and reweigh its rows."""
    names = set(columns_of(goals))
    return any(names <= set(goal.columns) for goal in plain(goals))


def needs(goal: Goal) -> set[str]:
    """The variables that tie the goal to others."""
    return {*goal.columns, *(variables(goal.default) if goal.default else ())}


def components(goals: Sequence[Goal]) -> list[list[Goal]]:
    """The groups of goals that shared variables connect."""
    groups: list[list[Goal]] = []
    for goal in goals:
        names = needs(goal) | goal.names
        linked = [g for g in groups if any(names & (needs(x) | x.names) for x in g)]
        groups = [g for g in groups if g not in linked]
        groups.append([*(each for group in linked for each in group), goal])
    return groups


def branches(node: Node) -> tuple[Node, ...]:
    return node.inputs if isinstance(node, Union) else (node,)


def united(nodes: Sequence[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else Union(tuple(nodes))


class Split:
    """A join cut in two: `goals` and all that only they decide, and the rest."""

    def __init__(self, join: Join, goals: Collection[Goal]) -> None:
        self.join = join
        self.goals = [goal for goal in join.goals if goal in goals]
        self.others = [goal for goal in join.goals if goal not in goals]
        self.columns = columns_of(self.goals)
        names = {*self.columns, *(goal.weight for goal in self.goals)}
        self.lets: list[Let] = []
        for let in join.lets:
            if variables(let.value) <= names and let.name not in join.head:
                self.lets.append(let)
                names.add(let.name)
        self.names = names
        self.factors, self.other_factors = self._divide(factors(join.weight))
        self.conditions, self.other_conditions = self._divide(join.conditions)
        self.other_lets = [let for let in join.lets if let not in self.lets]
        rest = (*self.other_factors, *self.other_conditions, *(x.value for x in self.other_lets))
        used = {*join.head, *variables(*rest), *(name for g in self.others for name in needs(g))}
        # The columns that the rest needs, and the weights and lets that it would miss.
        self.kept = [name for name in self.columns if name in used]
        self.leaks = (names & used).difference(self.columns)
        self.is_closed = not self.leaks and all(needs(goal) <= names for goal in self.goals)

    def take_constants(self) -> "Split":
        """Moves the factors that have no variable to the inner part."""
        self.factors += [factor for factor in self.other_factors if not variables(factor)]
        self.other_factors = [factor for factor in self.other_factors if variables(factor)]
        return self

    def _divide(self, exprs: Iterable[Expr]) -> tuple[list[Expr], list[Expr]]:
        inside, outside = list[Expr](), list[Expr]()
        for expr in exprs:
            names = variables(expr)
            (inside if names and names <= self.names else outside).append(expr)
        return inside, outside

    def inner(self) -> Join:
        weight, conditions = product(self.factors), tuple(self.conditions)
        return Join(
            tuple(self.goals),
            tuple(self.kept),
            weight,
            conditions,
            tuple(self.lets),
            self.join.rule,
        )

    def rejoined(self, aggregator: Aggregator | None = None) -> Join:
        """The whole join again, reading the inner part as one goal, aggregated if asked."""
        inner = Aggregate(self.inner(), aggregator) if aggregator else self.inner()
        goal = Goal(inner, tuple(self.kept), fresh("w", self.join.names))
        return replace(
            self.join,
            goals=(goal, *self.others),
            weight=product([Var(goal.weight), *self.other_factors]),
            conditions=tuple(self.other_conditions),
            lets=tuple(self.other_lets),
        )


def inlined(join: Join, goal: Goal) -> Join:
    """The join with the body of `goal`'s own join in that goal's place."""
    assert isinstance(goal.source, Join)
    taken = set(join.names)
    names = dict(zip(goal.source.head, goal.columns, strict=True))
    for name in goal.source.names:
        if name not in names:
            names[name] = fresh(name, taken)
            taken.add(names[name])
    body = goal.source.renamed(names)
    outer = join.substituted({goal.weight: body.weight})
    at = join.goals.index(goal)
    return replace(
        outer,
        goals=(*outer.goals[:at], *body.goals, *outer.goals[at + 1 :]),
        conditions=(*body.conditions, *outer.conditions),
        lets=(*body.lets, *outer.lets),
        rule=join.rule if len(join.goals) > 1 and join.rule else body.rule or join.rule,
    )
