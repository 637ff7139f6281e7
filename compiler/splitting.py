"""Splits a plan into rounds over pieces of its inputs, for batches and for workers.

In a round, each piece computes some parts, and their results are merged. Later rounds read those
as if they were small inputs: k-NN counts documents in one round, and weighs terms in the next.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from pra.compiler.ir.estimates import Estimates, Size
from pra.compiler.ir.nodes import Aggregate, Goal, Input, Join, Node, Union, walk
from pra.compiler.ir.traits import traits
from pra.compiler.partition import Divider, Local, Part
from pra.compiler.passes import tidy
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import plain

# The inputs that come in pieces. All rows that agree on the column are in one piece; None cuts
# anywhere. Inputs whose columns have one type are cut alike.
Keys = Mapping[str, int | None]


@dataclass(frozen=True)
class Profile(Size):
    heaviest: tuple[float, ...]  # for each column, the rows that have its commonest value


@dataclass(frozen=True)
class Splitting:
    keys: Keys
    rounds: tuple[tuple[Part, ...], ...]
    last: Node  # computed by each piece if it reads an input in `keys`, and otherwise once
    rows: Mapping[Node, float]  # about how many each part's input has
    cost: float  # about how many rows come together in one place


def inputs_of(root: Node) -> list[Input]:
    return [node for node in walk(root) if isinstance(node, Input)]


class Splitter:
    """Splits one plan, whose inputs have about these `sizes`."""

    def __init__(self, root: Node, sizes: Mapping[str, Profile]) -> None:
        self.root = tidy(root, Context(Estimates({}), {}, (), cautious=True))
        self.inputs = {node.name: node for node in inputs_of(self.root)}
        self.sizes: dict[Node, Profile] = {x: sizes[name] for name, x in self.inputs.items()}

    @cached_property
    def ordered(self) -> set[str]:
        """The inputs whose order of rows matters, which cutting them would lose."""
        aggregates = (node for node in walk(self.root) if isinstance(node, Aggregate))
        return {x.name for node in aggregates if node.aggregator.ordered for x in inputs_of(node)}

    def best(self, names: Collection[str], settled: Keys) -> Splitting:
        """Cuts the named inputs too, trying one type of key after another while that helps."""
        cut = [name for name in names if name not in self.ordered]
        free = {name: node.types for name, node in self.inputs.items() if name in cut}
        moves = [
            {name: types.index(kind) for name, types in free.items() if kind in types}
            for kind in dict.fromkeys(kind for types in free.values() for kind in reversed(types))
        ]
        moves += [{name: at} for name, t in free.items() for at in range(len(t)) if t[at] in t[:at]]
        best = self.split({**settled, **dict.fromkeys(cut)})
        while True:
            tried = [self.split({**best.keys, **move}) for move in moves]
            better = min([best, *tried], key=lambda each: each.cost)
            if better is best:
                return best
            best = better

    def split(self, keys: Keys) -> Splitting:
        divider, root = _Rounds(keys, self.sizes), self.root
        rounds = []
        while divider.place(root) == "whole":
            known = len(divider.parts)
            root = divider.advanced(root)
            rounds.append(tuple(divider.parts.values())[known:])
        cut = ((self.sizes[x], keys.get(name)) for name, x in self.inputs.items())
        # The rows of one key cannot be parted either.
        cost = sum(size.heaviest[key] for size, key in cut if key is not None)
        rows = {node: divider.estimates[node].rows for node in divider.parts}
        return Splitting(keys, tuple(filter(None, rounds)), root, rows, cost + sum(rows.values()))


class _Rounds(Divider):
    def __init__(self, keys: Keys, sizes: Mapping[Node, Size]) -> None:
        super().__init__(keys, coded=())
        self.estimates = Estimates(sizes)
        self._sizes = dict(sizes)

    def advanced(self, root: Node) -> Node:
        """The plan after one round, which settles the lowest nodes that need all pieces."""
        done: dict[Node, Node] = {}
        for node in walk(root, stop=lambda x: self.place(x) != "whole" or self._is_ready(x)):
            if self.place(node) != "whole":
                done[node] = node
            elif not self._is_ready(node):
                done[node] = node.with_children(tuple(done[child] for child in node.children))
            elif isinstance(node, Join):
                done[node] = self._joined(node)
            else:
                done[node] = self._merged(node, self._gathered)
        self._sizes |= {part.input: self.estimates[part.node] for part in self.parts.values()}
        self.estimates = Estimates(self._sizes)
        return done[root]

    def _is_ready(self, node: Node) -> bool:
        below = node.children
        if isinstance(node, Aggregate) and node.aggregator.regroups:
            below = node.input.inputs if isinstance(node.input, Union) else below
        return all(self.place(child) != "whole" for child in below)

    def _joined(self, join: Join) -> Join:
        """The largest goals that are cut alike stay in pieces. Every piece gets all the others."""

        def cut(goal: Goal) -> str:
            """The variable of its key, or else one that no other goal has."""
            place = self.place(goal.source)
            key = place.key if isinstance(place, Local) else None
            return goal.weight if key is None else goal.columns[key]

        drivers = [goal for goal in plain(join.goals) if self.place(goal.source) != "shared"]
        largest = max(drivers, key=lambda goal: self.estimates[goal.source].rows, default=None)
        goals = (
            goal
            if largest and cut(goal) == cut(largest)
            else replace(goal, source=self._gathered(goal.source))
            for goal in join.goals
        )
        return replace(join, goals=tuple(goals))

    def _gathered(self, node: Node) -> Node:
        if self.place(node) == "shared":
            return node
        return self._add(Part(node, self._input(node, traits(node).unique), None, None))
