"""A plan as two functions: one learns an item's rows, and one answers a call about an item."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pra.compiler.bag import Bag
from pra.compiler.ir.aggregators import COUNT, WEIGHT
from pra.compiler.ir.estimates import Estimates
from pra.compiler.ir.expressions import ONE, Var
from pra.compiler.ir.nodes import Aggregate, Input, Join, Node, Rows, Traits, transform, walk
from pra.compiler.ir.plan import Plan
from pra.compiler.ir.traits import traits
from pra.compiler.online.cells import Cells, Sliding
from pra.compiler.online.formulas import Unsuited, Value
from pra.compiler.online.writer import Writer, key_of, tuple_of
from pra.compiler.partition import divide
from pra.compiler.passes import PASSES, optimise
from pra.compiler.passes.context import Context
from pra.compiler.runtime.loading import bag_of_facts, coded_types

Row = tuple[Any, ...]
_GIVEN = Traits(unit=True, nonnegative=True, counted=False)


class Learner:
    """Raises `Unsuited` unless all that the plan needs of learnt rows is aggregates that merge.

    `keys` has the learnt inputs, each with its column of items, and `asked` a call's inputs. The
    methods take a list of rows of weight 1 for each, in that order. Other inputs are `shared`.
    Only the latest `window` items count. A fault in the arithmetic is raised as Python's own, and
    after one in `learn` the learner is of no more use.
    """

    def __init__(
        self,
        plan: Plan,
        keys: Mapping[str, int],
        asked: Sequence[str],
        shared: Mapping[str, Bag],
        window: int | None = None,
    ) -> None:
        self._window = window
        self._recent: deque[list[tuple[Sliding, Any]]] = deque()
        self._kept: dict[Node, Aggregate] = {}  # by the input that stands for each
        self._stored: dict[Node, Cells] = {}
        self._writer = writer = Writer(self._stored)
        given = {
            name: replace(plan.inputs[name].node, traits=_GIVEN)
            if name in plan.inputs
            else Input(name, ())
            for name in (*keys, *asked)
        }
        root = transform(plan.root, lambda x: given.get(x.name, x) if isinstance(x, Input) else x)
        root = self._rest(root, keys, coded_types(plan), asked)
        constants = {}
        for node in walk(root, *self._kept.values()):
            if isinstance(node, Rows) or (isinstance(node, Input) and node.name in shared):
                self._stored[node] = Cells(node.arity)
                constants[node] = (
                    bag_of_facts(node) if isinstance(node, Rows) else shared[node.name]
                )

        with writer.function("call", [given[name] for name in asked]):
            writer.compute_ahead(root)
            writer.rows(root, {}, self._answer)
        read = set(walk(root))
        needed = [node for node in self._kept if node in read or self._stored[node].is_tallied]
        sliding = {node: self._sliding(node) for node in needed if window}
        with writer.function("learn", [given[name] for name in keys]):
            for node in needed:
                add = partial(self._push, sliding[node]) if window else self._merge
                writer.rows(self._kept[node].input, {}, partial(add, node))
        for node, bag in constants.items():
            _fill(self._stored[node], bag)
        exec("\n".join(writer.lines), writer.objects)
        self._learn, self._call = writer.objects["learn"], writer.objects["call"]

    def call(self, *inputs: Sequence[Row]) -> list[Row]:
        """Each row of the result, and after its constants the logarithm of its weight."""
        return self._call(*inputs)  # type: ignore[no-any-return]

    def learn(self, *inputs: Sequence[Row]) -> None:
        pushed = self._learn(*inputs)
        if self._window:
            self._recent.append(pushed)
            if len(self._recent) > self._window:
                for groups, key in self._recent.popleft():
                    groups.pop(key)

    def _rest(
        self, root: Node, keys: Mapping[str, int], coded: Collection[int], asked: Sequence[str]
    ) -> Node:
        """The plan, reading stored cells in place of the learnt rows."""
        division = divide(root, keys, coded, asked)
        parts = {part.input: part for part in division.parts}
        if not all(
            p.merge and isinstance(p.node, Aggregate) and not p.counts for p in parts.values()
        ):
            raise Unsuited

        def reading_cells(node: Node) -> Node:
            if isinstance(node, Aggregate) and node.takes_states:
                return node.input
            if isinstance(node, Input) and node in parts:
                return self._keep(replace(parts[node].node, gives_states=False))  # type: ignore[arg-type,call-arg]
            return node

        context = Context(Estimates({}), {}, asked, cautious=True)
        others = {each.__name__ for each in PASSES} - {"simplify"}
        rest = optimise(transform(division.rest, reading_cells), context, others)
        return transform(rest, self._kept_too)

    def _keep(self, node: Aggregate) -> Input:
        if traits(node).wide:
            raise Unsuited
        stand_in = Input(f"cells of {node.digest}", node.types, traits(node))
        self._kept[stand_in] = node
        self._stored.setdefault(stand_in, Cells(node.arity))
        return stand_in

    def _kept_too(self, node: Node) -> Node:
        """A total over a kept aggregate's groups would cost as much as they are many."""
        match node:
            case Aggregate(input=Join(goals=(goal,), conditions=(), lets=()) as join) if (
                goal.source in self._kept and goal.default is None
            ):
                below, aggregator = self._kept[goal.source], node.aggregator
                if aggregator == COUNT and len(set(join.head)) == join.arity:
                    tally = Input(f"tally of {node.digest}", node.types, traits(node))
                    columns = tuple(map(goal.columns.index, join.head))
                    self._stored[tally] = self._stored[goal.source].tally(columns)
                    return tally
                regroups = aggregator == below.aggregator and aggregator.regroups
                if (regroups and join.weight == Var(goal.weight)) or (
                    aggregator.idempotent and join.weight == ONE
                ):
                    return self._keep(replace(node, input=join.with_children((below.input,))))
        return node

    def _answer(self, row: list[str], weight: Value) -> None:
        log = self._writer.formulas({WEIGHT.name: weight}).log(WEIGHT)
        self._writer.line(f"out.append({tuple_of([*row, log])})")

    def _merge(self, node: Node, row: list[str], weight: Value) -> None:
        writer, stored, aggregator = self._writer, self._stored[node], self._kept[node].aggregator
        key, cells = writer.named(key_of(row)), writer.refer(stored.cells)
        new = writer.lifted(self._kept[node], weight)
        (cell, finished), old = writer.names(2), writer.names(len(new))

        def cell_of(state: list[str]) -> str:
            state = list(map(writer.named, state))
            return tuple_of([writer.finished(aggregator, state), *state])

        with writer.scope():
            writer.open(f"if {cell} := {cells}.get({key}):")
            writer.line(f"{tuple_of([finished, *old])} = {cell}")
            writer.line(f"{cells}[{key}] = {cell_of(writer.merged(aggregator, old, new))}")
        with writer.scope():
            writer.open("else:")
            writer.line(f"{writer.refer(stored.put)}({key}, {cell_of(writer.texts(new))})")

    def _sliding(self, node: Node) -> str:
        """The name of the node's queues."""
        writer, aggregator = self._writer, self._kept[node].aggregator
        old, new = writer.names(len(aggregator.lift)), writer.names(len(aggregator.lift))
        merge, finish = writer.names(2)
        merged = writer.merged(aggregator, old, list(map(Var, new)))
        writer.line(f"def {merge}(a, b): {tuple_of(old + new)} = a + b; return {tuple_of(merged)}")
        writer.line(
            f"def {finish}(a): {tuple_of(old)} = a; return {writer.finished(aggregator, old)}"
        )
        cells = writer.refer(self._stored[node])
        return writer.named(f"{writer.refer(Sliding)}({cells}, {merge}, {finish})")

    def _push(self, queues: str, node: Node, row: list[str], weight: Value) -> None:
        state = self._writer.texts(self._writer.lifted(self._kept[node], weight))
        self._writer.line(f"out.append({queues}.push({key_of(row)}, {tuple_of(state)}))")


def rows_of(bag: Bag) -> list[Row]:
    columns = [column.constants().tolist() for column in bag.columns]
    return list(zip(*columns, strict=True)) if columns else [()] * bag.size


def _fill(stored: Cells, bag: Bag) -> None:
    weights = [1.0] * bag.size if bag.weights is None else bag.weights.tolist()
    for row, weight in zip(rows_of(bag), weights, strict=True):
        stored.put(row[0] if len(row) == 1 else row, (weight,))
    is_wide = bag.weights is not None and bag.weights.dtype.kind == "c"
    if is_wide or bag.counts is not None or len(stored.cells) < bag.size:
        raise Unsuited
