"""Learns from new rows without reading the old ones again, by keeping each part's merged state."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pra.compiler.bag import Bag
from pra.compiler.ir.nodes import Input, Node, Traits, transform
from pra.compiler.ir.plan import Plan
from pra.compiler.partition import Division, Part, divide, plan_of
from pra.compiler.runtime.executable import Bound, Executable
from pra.compiler.runtime.loading import Universe
from pra.compiler.runtime.piles import stacked
from pra.compiler.runtime.table import Table

Keys = Mapping[str, int | None]


class Divided:
    """A division of a plan, ready to run. All its executables share one set of codes."""

    def __init__(self, whole: Executable, keys: Keys, given: Mapping[str, Traits]) -> None:
        plan = whole.plan
        self.whole, self.keys, self.given = whole, keys, given

        def specialised(node: Node) -> Node:
            is_given = isinstance(node, Input) and node.name in given
            return replace(node, traits=given[node.name]) if is_given else node  # type: ignore[attr-defined,call-arg]

        later = {*plan.inputs, *plan.optional}.difference(given)
        root = transform(plan.root, specialised)
        self.division: Division = divide(root, keys, whole.universe.coded, later)
        self.rest = whole.sibling(plan_of(self.division.rest, plan))
        nodes = [node for part in self.division.parts for node in (part.node, part.merge) if node]
        self._executables = {node: whole.sibling(plan_of(node, plan)) for node in nodes}

    def compute(
        self, part: Part, node: Node, tables: Mapping[str, Table], universe: Universe
    ) -> Table:
        """The part's `node` or its `merge`. Computed constants are added to `universe`."""
        executable = self._executables[node]
        bound = Bound(executable, {name: tables[name] for name in executable.plan.inputs}, universe)
        universe.domains = bound.universe.domains
        table = bound.result
        if not part.counts:
            return table
        counts = table.part("weights", ())
        return Table(table.size, table.columns, table.extents, None, counts, table.runs)


def given_traits(data: Mapping[str, Bag]) -> dict[str, Traits]:
    return {name: Traits(unit=bag.weights is None) for name, bag in data.items()}


@dataclass(frozen=True)
class Summary:
    """What the parts have made of all rows so far."""

    divided: Divided
    universe: Universe
    shared: Mapping[str, Table]
    tables: Mapping[str, Table]  # by the name of each part's input
    seen: set[object]  # the keys so far. It only grows, and is shared with older summaries.

    @staticmethod
    def of(whole: Executable, data: Mapping[str, Bag], keys: Keys) -> "Summary":
        universe = whole.universe.copy()
        shared = whole.load({n: bag for n, bag in data.items() if n not in keys}, universe)
        empty = Summary(Divided(whole, keys, given_traits(data)), universe, shared, {}, set())
        return empty.extended({name: data[name] for name in keys})

    def accepts(self, new: Mapping[str, Bag]) -> bool:
        """Whether the new rows are a piece of their own: they join with no earlier one."""
        keys, given = self.divided.keys, self.divided.given
        return (
            new.keys() <= keys.keys()
            and all(bag.weights is None or not given[name].unit for name, bag in new.items())
            and self.seen.isdisjoint(_key_values(new, keys))
        )

    def extended(self, new: Mapping[str, Bag]) -> "Summary":
        divided, universe = self.divided, self.universe.copy()
        whole, parts = divided.whole, divided.division.parts
        ports = whole.plan.inputs
        piece = {name: new.get(name) or Bag.empty(ports[name].node.arity) for name in divided.keys}
        inputs = {**self.shared, **whole.load(piece, universe)}
        tables = {}
        for part in parts:
            name = part.input.name
            table = divided.compute(part, part.node, inputs, universe)
            if name in self.tables:
                table = stacked([self.tables[name], table])
                if part.merge:
                    table = divided.compute(part, part.merge, {name: table}, universe)
            tables[name] = table
        # Keys that no part keeps need no codes, so their number slows no later update.
        for name, column in divided.keys.items():
            kind = None if column is None else ports[name].node.types[column]
            if kind is not None and not any(kind in part.node.types for part in parts):
                universe.domains[kind] = self.universe.domains[kind]
        self.seen.update(_key_values(new, divided.keys))
        return replace(self, universe=universe, tables=tables)

    def bound(self) -> Bound:
        rest, tables = self.divided.rest, {**self.shared, **self.tables}
        return Bound(
            rest, {n: t for n, t in tables.items() if n in rest.plan.inputs}, self.universe
        )


def _key_values(data: Mapping[str, Bag], keys: Keys) -> set[object]:
    values: set[object] = set()
    for name, bag in data.items():
        if (at := keys[name]) is not None and bag.size:
            column = bag.columns[at]
            if column.runs is None:
                used = np.unique(column.positions())
            else:
                used = np.flatnonzero(np.diff(column.runs))
            values.update((used if column.labels is None else column.labels[used]).tolist())
    return values


def key_choices(plan: Plan, names: Collection[str]) -> list[Keys]:
    """The ways to cut the named inputs on one linked column, those that cut the most first."""
    types = {name: plan.inputs[name].node.types for name in sorted(names)}
    choices: list[Keys] = [
        {name: each.index(kind) for name, each in types.items() if each.count(kind) == 1}
        for kind in dict.fromkeys(kind for each in types.values() for kind in reversed(each))
    ]
    return sorted(filter(None, choices), key=len, reverse=True)


def keys_for(plan: Plan, old: Mapping[str, Bag], new: Mapping[str, Bag]) -> Keys | None:
    """A cut that keeps the new rows apart from the old, if there is one."""
    for keys in key_choices(plan, old):
        if new.keys() <= keys.keys():
            earlier = _key_values({name: old[name] for name in keys}, keys)
            if earlier.isdisjoint(_key_values(new, keys)):
                return keys
    return dict.fromkeys(new) if len(old) == 1 else None
