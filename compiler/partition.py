"""Divides a plan into parts that each piece of the data computes alone, and the rest.

Updates treat the new rows as one more piece; batches and workers each hold some pieces. An input is
cut on a key column, so that all rows with one key are in one piece, or else anyhow.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from pra.compiler.ir.aggregators import COUNT, SUM
from pra.compiler.ir.estimates import Estimates
from pra.compiler.ir.nodes import (
    Aggregate,
    Bayes,
    Input,
    Join,
    Named,
    Node,
    Rank,
    Rows,
    Traits,
    Union,
    transform,
    walk,
)
from pra.compiler.ir.plan import Plan, Port
from pra.compiler.ir.traits import traits
from pra.compiler.passes import tidy
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import Split, branches, plain, united

_ALGEBRA = (Input, Rows, Join, Union, Aggregate, Bayes, Rank, Named)


@dataclass(frozen=True)
class Local:
    """The node's rows are those that the pieces compute, together. `key` still holds the key."""

    key: int | None


# shared: the same for every piece. whole: needs all pieces at once.
Place = Local | Literal["shared", "whole"]


@dataclass(frozen=True)
class Part:
    node: Node  # what each piece computes
    input: Input  # how the rest reads all pieces' rows, one piece after another
    key: int | None
    merge: Node | None  # from `input`, fewer rows that stand for the same; None if there are none
    counts: bool = False  # the weights of `node` and `merge` say how many times a row occurs


@dataclass(frozen=True)
class Division:
    parts: tuple[Part, ...]
    rest: Node


def divide(
    root: Node, keys: Mapping[str, int | None], coded: Collection[int], later: Collection[str] = ()
) -> Division:
    """`keys` gives the inputs that come in pieces, each with its key column. Other inputs are
    shared, but for the `later` ones (and predicates of those names), which no piece has."""
    divider = Divider(keys, coded)
    context = Context(Estimates({}), {}, later, cautious=True)
    done: dict[Node, Node | None] = {}  # None for what is still to be divided
    for node in walk(root, stop=lambda node: not isinstance(node, _ALGEBRA)):
        is_later = isinstance(node, Input | Named) and node.name in later
        if not isinstance(node, _ALGEBRA):  # its insides may mean more than their rows
            done[node] = transform(node, lambda x: divider.rest(x) if isinstance(x, Input) else x)
        elif is_later or any(done[child] for child in node.children):
            children = (done[x] or divider.rest(tidy(x, context)) for x in node.children)
            done[node] = node.with_children(tuple(children))
        else:
            done[node] = None
    rest = done[root] or divider.rest(tidy(root, context))
    used = set(walk(rest))
    return Division(tuple(part for part in divider.parts.values() if part.input in used), rest)


def plan_of(root: Node, like: Plan) -> Plan:
    """A plan for a part, a merge or the rest of `like`."""
    inputs = {n.name: like.inputs.get(n.name, Port(n)) for n in walk(root) if isinstance(n, Input)}
    return replace(like, root=root, inputs=inputs)


class Divider:
    """Says where each node can be computed, and collects the parts that the rest reads."""

    def __init__(self, keys: Mapping[str, int | None], coded: Collection[int]) -> None:
        self.keys, self.coded = keys, coded
        self.parts: dict[Node, Part] = {}
        self._places: dict[Node, Place] = {}

    def place(self, root: Node) -> Place:
        for node in walk(root, stop=self._places.__contains__):
            if node not in self._places:
                self._places[node] = self._place(node)
        return self._places[root]

    def _place(self, node: Node) -> Place:
        if isinstance(node, Input) and node.name in self.keys:
            return Local(self.keys[node.name])
        below = [self._places[child] for child in node.children]
        if all(place == "shared" for place in below):
            return "shared"
        if "whole" in below or not isinstance(node, _ALGEBRA):
            return "whole"
        if isinstance(node, Join):
            return self._of_join(node)
        if isinstance(node, Union):
            return (
                "whole" if "shared" in below else below[0] if len(set(below)) == 1 else Local(None)
            )
        assert isinstance(below[0], Local)
        groups = node.keys if isinstance(node, Rank) else range(node.arity)
        return below[0] if below[0].key in groups else "whole"

    def _key_variables(self, join: Join) -> list[str | None]:
        """For each goal that pieces hold, the variable for its key."""
        places = ((goal, self._places[goal.source]) for goal in join.goals)
        return [
            None if place.key is None else goal.columns[place.key]
            for goal, place in places
            if isinstance(place, Local)
        ]

    def _of_join(self, join: Join) -> Place:
        names = self._key_variables(join)
        has_driver = any(self._places[goal.source] != "shared" for goal in plain(join.goals))
        if not has_driver or (len(names) > 1 and (None in names or len(set(names)) > 1)):
            return "whole"
        return Local(join.head.index(names[0]) if names[0] in join.head else None)

    def rest(self, root: Node) -> Node:
        root = transform(root, self._narrowed)
        done: dict[Node, Node] = {}
        for node in walk(root, stop=lambda node: self.place(node) != "whole"):
            match self.place(node):
                case "shared":
                    done[node] = node
                case "whole":
                    done[node] = self._merged(node, done.__getitem__)
                case Local(key):
                    done[node] = self._rows(node, key)
        return done[root]

    def _narrowed(self, node: Node) -> Node:
        """Lets the pieces drop the key from a join that they cannot finish, and then sum."""
        if self.place(node) != "whole":
            return node
        if isinstance(node, Join):
            for name in filter(None, dict.fromkeys(self._key_variables(node))):
                split = Split(node, [goal for goal in node.goals if name in goal.columns])
                if split.others and split.is_closed and name not in split.kept:
                    node = split.rejoined() if self.place(split.inner()) != "whole" else node
        elif isinstance(node, Aggregate) and node.aggregator == SUM and not node.takes_states:
            return replace(node, input=united([self._summed(x) for x in branches(node.input)]))
        return node

    def _summed(self, join: Node) -> Node:
        if isinstance(join, Join) and self.place(join) == "whole":
            for goal in plain(join.goals):
                split, is_coded = Split(join, [goal]), set(goal.source.types) <= set(self.coded)
                if self.place(goal.source) == Local(None) and split.is_closed and is_coded:
                    return split.rejoined(SUM) if split.others else join
        return join

    def _merged(self, node: Node, read: Callable[[Node], Node]) -> Node:
        """A node that needs all pieces, reading as little of each as its laws allow.

        `read` gives all the rows of a node below it.
        """
        if isinstance(node, Aggregate) and node.aggregator.regroups and not node.takes_states:
            sides = [
                self._regrouped(replace(node, input=side, gives_states=False))
                if isinstance(self.place(side), Local)
                else read(side)
                for side in (
                    (node.input,) if self.place(node.input) != "whole" else branches(node.input)
                )
            ]
            return replace(node, input=united(sides))
        if isinstance(node, Aggregate | Rank) and isinstance(self.place(node.input), Local):
            if isinstance(node, Aggregate):
                states = replace(node, gives_states=True)
                merge = replace(states, input=self._input(states), takes_states=True)
                rows = self._add(Part(states, self._input(states), None, merge))
                return replace(node, input=rows, takes_states=True)
            if node.limit:
                return replace(node, input=self._regrouped(node))
        return node.with_children(tuple(map(read, node.children)))

    def _regrouped(self, node: Aggregate | Rank) -> Input:
        rows = self._input(node)
        return self._add(Part(node, rows, None, replace(node, input=rows)))

    def _rows(self, node: Node, key: int | None) -> Input:
        if key is None and traits(node).unit and set(node.types) <= set(self.coded):
            counted = Aggregate(node, COUNT)
            rows = replace(self._input(counted), name=f"rows of {node.digest}")
            return self._add(Part(counted, rows, None, Aggregate(rows, COUNT), counts=True))
        unique = key is not None and traits(node).unique
        return self._add(Part(node, self._input(node, unique), key, None))

    def _input(self, node: Node, unique: bool = False) -> Input:
        return Input(f"part {node.digest}", node.types, Traits(unique=unique))

    def _add(self, part: Part) -> Input:
        self.parts[part.input] = part
        return part.input
