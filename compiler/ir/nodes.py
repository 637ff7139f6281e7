"""The relational algebra. A node stands for a bag of weighted rows.

Columns go by position; only inside a `Join` do they have names. Each column has a type, which is
a position in `Plan.types`: columns that a variable links share one. Nodes are immutable, and
equal when they compute the same thing in the same way, whatever their variables are called.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Literal, Self

from pra.compiler.errors import Site
from pra.compiler.ir.aggregators import Aggregator
from pra.compiler.ir.expressions import ONE, Expr, Number, Var, substitute

Constant = str | int | float


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    types: tuple[int, ...] = field(init=False)
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        text = repr((type(self).__name__, self._identity(), [c.digest for c in self.children]))
        object.__setattr__(self, "digest", blake2b(text.encode(), digest_size=16).hexdigest())
        object.__setattr__(self, "types", self._types())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.digest[:6]}>"

    @property
    def arity(self) -> int:
        return len(self.types)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def with_children(self, children: tuple["Node", ...]) -> Self:
        return self

    def _identity(self) -> object:
        """What tells this node from another of its class with the same children."""
        raise NotImplementedError

    def _types(self) -> tuple[int, ...]:
        return self.children[0].types


@dataclass(frozen=True)
class Traits:
    """What holds for every row of a bag. The defaults promise nothing but float64 weights."""

    unit: bool = False  # every weight is 1
    nonnegative: bool = False
    wide: bool = False  # weights have unlimited range
    counted: bool = True  # a stored row may stand for several
    unique: bool = False  # no two rows have the same constants


@dataclass(frozen=True, eq=False, repr=False)
class Input(Node):
    """Data that the caller gives."""

    name: str
    column_types: tuple[int, ...]
    traits: Traits = Traits()

    def _identity(self) -> object:
        return self.name, self.column_types, self.traits

    def _types(self) -> tuple[int, ...]:
        return self.column_types


@dataclass(frozen=True, eq=False, repr=False)
class Rows(Node):
    """Facts, in their given order. A constant in a rule is a goal on one row of weight 1."""

    rows: tuple[tuple[tuple[Constant, ...], float], ...]
    column_types: tuple[int, ...]

    def _identity(self) -> object:
        return self.rows, self.column_types

    def _types(self) -> tuple[int, ...]:
        return self.column_types


@dataclass(frozen=True)
class Goal:
    """A relation in a join: distinct variables for its columns, and one for its weight.

    With a `default` the goal is a lookup: its columns are bound elsewhere, and where no row
    matches, the match goes on once with that weight.
    """

    source: Node
    columns: tuple[str, ...]
    weight: str
    default: Expr | None = None

    @property
    def names(self) -> set[str]:
        return {*self.columns, self.weight}


@dataclass(frozen=True)
class Let:
    """A computed number, for the head, lookups and later expressions. No plain goal binds it."""

    name: str
    value: Expr
    type: int


@dataclass(frozen=True)
class Rule:
    """Where a join was written, for errors. `shown` pairs the author's names with the join's."""

    predicate: str
    site: Site | None = None
    shown: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Join(Node):
    """Select, project and join: one row `head`, weighing `weight`, for each match of the goals
    that passes the conditions. With no goals there is one match.

    A comparison of two plain goals' column variables needs them to share a type, and is exact for
    text and large integers. Every other expression is computed on floats.
    """

    goals: tuple[Goal, ...]
    head: tuple[str, ...]  # may repeat a variable
    weight: Expr = ONE
    conditions: tuple[Expr, ...] = ()
    lets: tuple[Let, ...] = ()  # each after those that it uses
    rule: Rule | None = None

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(goal.source for goal in self.goals)

    def with_children(self, children: tuple[Node, ...]) -> Self:
        pairs = zip(self.goals, children, strict=True)
        return replace(self, goals=tuple(replace(goal, source=child) for goal, child in pairs))

    @property
    def expressions(self) -> tuple[Expr, ...]:
        defaults = (goal.default for goal in self.goals if goal.default is not None)
        return (self.weight, *self.conditions, *(let.value for let in self.lets), *defaults)

    @property
    def variable_types(self) -> dict[str, int]:
        """The type of each variable but the goals' weights."""
        types = {let.name: let.type for let in self.lets}
        for goal in self.goals:
            types.update(zip(goal.columns, goal.source.types, strict=True))
        return types

    @property
    def names(self) -> list[str]:
        """Every variable, in order of appearance."""
        in_goals = (name for goal in self.goals for name in (*goal.columns, goal.weight))
        return list(dict.fromkeys((*in_goals, *(let.name for let in self.lets))))

    def substituted(self, values: Mapping[str, Expr]) -> Self:
        """The join with variables replaced in its expressions."""
        return replace(self, **self._expressions_with(values))  # type: ignore[arg-type]

    def renamed(self, names: Mapping[str, str]) -> Self:
        fields = self._renaming(names)
        if self.rule:
            shown = tuple((label, names.get(name, name)) for label, name in self.rule.shown)
            fields["rule"] = replace(self.rule, shown=shown)
        return replace(self, **fields)  # type: ignore[arg-type]

    def _expressions_with(
        self, values: Mapping[str, Expr], new: Callable[[str], str] = str
    ) -> dict[str, object]:
        return {
            "goals": tuple(
                Goal(
                    goal.source,
                    tuple(map(new, goal.columns)),
                    new(goal.weight),
                    goal.default and substitute(goal.default, values),
                )
                for goal in self.goals
            ),
            "head": tuple(map(new, self.head)),
            "weight": substitute(self.weight, values),
            "conditions": tuple(substitute(each, values) for each in self.conditions),
            "lets": tuple(Let(new(x.name), substitute(x.value, values), x.type) for x in self.lets),
        }

    def _renaming(self, names: Mapping[str, str]) -> dict[str, object]:
        values = {old: Var(new) for old, new in names.items()}
        return self._expressions_with(values, lambda name: names.get(name, name))

    def _identity(self) -> object:
        return self._renaming({name: str(place) for place, name in enumerate(self.names)})

    def _types(self) -> tuple[int, ...]:
        types = self.variable_types
        return tuple(types[name] for name in self.head)


@dataclass(frozen=True, eq=False, repr=False)
class Union(Node):
    """All the rows of one or more bags, in order."""

    inputs: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.inputs

    def with_children(self, children: tuple[Node, ...]) -> Self:
        return replace(self, inputs=children)

    def _identity(self) -> object:
        return ()


@dataclass(frozen=True, eq=False, repr=False)
class Unary(Node):
    input: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.input,)

    def with_children(self, children: tuple[Node, ...]) -> Self:
        return replace(self, input=children[0])


@dataclass(frozen=True, eq=False, repr=False)
class Named(Unary):
    """A predicate's boundary. It changes no row, and the optimiser removes it."""

    name: str
    columns: tuple[str, ...]  # as the author called them, for printing

    def _identity(self) -> object:
        return self.name


# The type of a column that holds part of an aggregator's state.
STATE = -1


@dataclass(frozen=True, eq=False, repr=False)
class Aggregate(Unary):
    """Merges rows with equal constants into one.

    Work that is done in pieces passes unfinished states on, as trailing columns: `gives_states`
    leaves them in the result, and `takes_states` finds them in the input.
    """

    aggregator: Aggregator
    takes_states: bool = False
    gives_states: bool = False

    @property
    def key_count(self) -> int:
        return self.input.arity - self.takes_states * len(self.aggregator.lift)

    def _identity(self) -> object:
        return self.aggregator.name, self.takes_states, self.gives_states

    def _types(self) -> tuple[int, ...]:
        states = (STATE,) * (self.gives_states * len(self.aggregator.lift))
        return self.input.types[: self.key_count] + states


@dataclass(frozen=True, eq=False, repr=False)
class Bayes(Unary):
    """Divides each weight by the Σw, √Σw² or max w of the rows that agree on `keys`."""

    keys: tuple[int, ...]
    norm: Literal["DISJOINT", "EUCLIDEAN", "MAX"]

    def _identity(self) -> object:
        return self.keys, self.norm


@dataclass(frozen=True, eq=False, repr=False)
class Rank(Unary):
    """Ranks the rows that agree on `keys`. With a `limit` the first so many stay as they are;
    without one, each row's weight becomes its place."""

    keys: tuple[int, ...]
    limit: Number | None = None

    def _identity(self) -> object:
        return self.keys, self.limit


def copy_of(node: Node) -> Join:
    """A join that gives the node's rows as they are."""
    columns = tuple(f"x{column}" for column in range(node.arity))
    return Join((Goal(node, columns, "w"),), columns, Var("w"))


def walk(*roots: Node, stop: Callable[[Node], bool] = lambda node: False) -> Iterator[Node]:
    """Each distinct node once, children first, without going below those where `stop` holds."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if not stop(node):
                stack.extend((child, False) for child in reversed(node.children))


def transform(root: Node, rewrite: Callable[[Node], Node]) -> Node:
    """Applies `rewrite` to every node, children first."""
    done: dict[Node, Node] = {}
    for node in walk(root):
        children = tuple(done[child] for child in node.children)
        done[node] = rewrite(node if children == node.children else node.with_children(children))
    return done[root]
