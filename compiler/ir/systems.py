"""Nodes for predicates that are solved together: recursive ones, and those that PROB follows.

A system's rules are templates that rewrites do not enter. Its children are the ordinary relations
that it reads, so any rewrite that keeps those bags keeps the system's meaning.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

from pra.compiler.errors import Site
from pra.compiler.graphs import components
from pra.compiler.ir.aggregators import Aggregator
from pra.compiler.ir.nodes import Goal, Join, Node, walk


@dataclass(frozen=True, eq=False, repr=False)
class Recur(Node):
    """In a system's rule, the rows of the member `name`."""

    name: str
    column_types: tuple[int, ...]

    def _identity(self) -> object:
        return self.name, self.column_types

    def _types(self) -> tuple[int, ...]:
        return self.column_types


@dataclass(frozen=True)
class Member:
    """One predicate of a system: the rows of `base`, and those of its rules."""

    rows: Recur
    columns: tuple[str, ...]
    site: Site | None
    base: Node | None = None
    rules: tuple[Join, ...] = ()
    # In `Worlds`: the rows that agree on these columns exclude one another.
    exclusive: tuple[int, ...] | None = None

    @property
    def name(self) -> str:
        return self.rows.name

    @property
    def reads(self) -> list[Node]:
        return [goal.source for rule in self.rules for goal in member_goals(rule)]


@dataclass(frozen=True)
class Budget:
    """When to give up. A program or its caller sets these as `$parameters` of the same names."""

    max_rounds: float = 50_000
    prob_seconds: float = 60
    prob_megabytes: float = 2_000


@dataclass(frozen=True)
class Sampling:
    samples: int
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
class System(Node):
    """The rows of the member `output`, each once."""

    members: tuple[Member, ...]
    output: Recur
    budget: Budget

    @property
    def by_rows(self) -> dict[Node, Member]:
        return {member.rows: member for member in self.members}

    @property
    def rules(self) -> list[Join]:
        return [rule for member in self.members for rule in member.rules]

    @property
    def children(self) -> tuple[Node, ...]:
        bases = (member.base for member in self.members if member.base)
        read = (goal.source for rule in self.rules for goal in rule.goals)
        return tuple(dict.fromkeys((*bases, *(x for x in read if not isinstance(x, Recur)))))

    def with_children(self, children: tuple[Node, ...]) -> Self:
        new = dict(zip(self.children, children, strict=True))
        members = (
            replace(m, base=m.base and new[m.base], rules=tuple(reading(r, new) for r in m.rules))
            for m in self.members
        )
        return replace(self, members=tuple(members))

    def _identity(self) -> object:
        members = [
            (m.rows.digest, m.base and m.base.digest, [r.digest for r in m.rules], m.exclusive)
            for m in self.members
        ]
        return members, self.output.digest, self.budget

    def _types(self) -> tuple[int, ...]:
        return self.output.types


@dataclass(frozen=True, eq=False, repr=False)
class Fixpoint(System):
    """Each row weighs the MAX, MIN or SUM of all its derivations."""

    aggregator: Aggregator
    # Set where the only rule is `member & steps(From, To)`: the column that a step moves.
    moves: int | None = None

    def _identity(self) -> object:
        return super()._identity(), self.aggregator.name, self.moves


@dataclass(frozen=True, eq=False, repr=False)
class Worlds(System):
    """Each row weighs the probability that it holds.

    The events are the bases' rows, and each match of a rule, with the rule's `weight` as its
    probability. A goal on a member must hold, or with a `default` must not. The rest are certain.
    """

    sampling: Sampling | None = None

    def _identity(self) -> object:
        return super()._identity(), self.sampling


@dataclass(frozen=True, eq=False, repr=False)
class ModelCount(Worlds):
    """`Worlds` with its rules grounded by ordinary joins.

    A base has each row once, weighing its probability. A rule's first goal has the rule's matches,
    each once and weighing its probability, and binds all variables. The rest are goals on members.
    """


def types_in_systems(root: Node) -> set[int]:
    """The types whose values systems tell apart: events and derivations go by all variables."""
    systems = [node for node in walk(root) if isinstance(node, System)]
    in_rules = (kind for x in systems for rule in x.rules for kind in rule.variable_types.values())
    return {*in_rules, *(kind for x in systems for rows in x.by_rows for kind in rows.types)}


def member_goals(rule: Join) -> list[Goal]:
    return [goal for goal in rule.goals if isinstance(goal.source, Recur)]


def positive_part(rule: Join) -> Join:
    """The rule without its negated goals on members."""
    negated = [goal for goal in member_goals(rule) if goal.default]
    return replace(rule, goals=tuple(goal for goal in rule.goals if goal not in negated))


def reading(rule: Join, sources: Mapping[Node, Node]) -> Join:
    """The rule with some of its goals' relations replaced."""
    return rule.with_children(tuple(sources.get(child, child) for child in rule.children))


def strata(members: Mapping[Node, Member], *roots: Node) -> Iterator[list[Member]]:
    """The members that the roots need, in groups that read one another, the lowest first."""
    place = {rows: at for at, rows in enumerate(members)}
    for group in components(roots, lambda rows: members[rows].reads):
        yield [members[rows] for rows in sorted(group, key=place.__getitem__)]


def is_recursive(group: list[Member]) -> bool:
    return len(group) > 1 or group[0].rows in group[0].reads


def needed(members: Mapping[Node, Member], root: Node) -> tuple[Member, ...]:
    return tuple(member for group in strata(members, root) for member in group)
