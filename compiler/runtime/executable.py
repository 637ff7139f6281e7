"""A plan that runs in two phases: what depends only on bound data once, and the rest each call.

Optimising and planning are remembered by the rough shape of the data: each input's traits, and the
order of magnitude of its rows and its constants.
"""

import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pra.compiler.bag import Bag
from pra.compiler.ir.estimates import Estimates, Size
from pra.compiler.ir.nodes import Input, Named, Node, Rows, Traits, Union, transform, walk
from pra.compiler.ir.plan import Plan
from pra.compiler.ir.systems import Worlds
from pra.compiler.passes import optimise
from pra.compiler.passes.context import Context
from pra.compiler.runtime.evaluator import Evaluator, Event, Schedule
from pra.compiler.runtime.faults import ArithmeticFault
from pra.compiler.runtime.loading import Universe, bag_of_facts, traits_of
from pra.compiler.runtime.overlap import Place, joined_columns, strangers
from pra.compiler.runtime.table import Table

Shape = tuple[tuple[object, ...], ...]
# What binding expects of a call's input, so as to do the right work ahead.
_LIKELY_TRAITS, _LIKELY_ROWS = Traits(unit=True, nonnegative=True), 10_000


@dataclass
class Strategy:
    """An optimised plan for data of one shape."""

    root: Node
    inputs: dict[str, Node]
    # Assumptions, as relations that must be empty: those on bound data, and those on a call's.
    checks: tuple[list[Node], list[Node]]
    fixed: list[Node]  # what calls read of the nodes that no call changes
    remarks: list[str]
    schedules: dict[str, Schedule] = field(default_factory=dict)


class Executable:
    def __init__(self, plan: Plan, threads: int, without: Collection[str] = ()) -> None:
        self.plan, self.threads, self.without = plan, threads, without
        self.strategies: dict[tuple[Shape, Shape, bool], Strategy] = {}
        # The program's own constants are the same for any data.
        self.universe = Universe.of(plan)
        self.facts = {
            node: self.universe.load(bag_of_facts(node), node.types, "the program's facts")
            for node in walk(plan.root)
            if isinstance(node, Rows)
        }

    @cached_property
    def joined(self) -> set[tuple[Place, Place]]:
        return joined_columns(self.plan.root)

    @cached_property
    def _has_worlds(self) -> bool:
        return any(isinstance(node, Worlds) for node in walk(self.plan.root))

    def bind(self, data: Mapping[str, Bag], log: list[Event] | None = None) -> "Bound":
        universe = self.universe.copy()
        return Bound(self, self.load(data, universe), universe, log)

    def sibling(self, plan: Plan) -> "Executable":
        """An executable for a piece of this plan. The two can read each other's tables."""
        other = Executable.__new__(Executable)
        other.plan, other.threads, other.without = plan, self.threads, self.without
        other.strategies, other.universe, other.facts = {}, self.universe, self.facts
        return other

    def load(self, data: Mapping[str, Bag], universe: Universe) -> dict[str, Table]:
        ports, optional = self.plan.inputs, self.plan.optional
        if self._has_worlds:  # with no weights, PROB is ordinary Datalog
            data = {name: _without_ones(bag) for name, bag in data.items()}
        names = sorted(data, key=lambda name: -data[name].size)
        given = [(data[x], (ports.get(x) or optional[x]).node.types, x) for x in names]
        return dict(zip(names, universe.load_all(given, self.threads), strict=True))

    def strategy(
        self,
        bound: Mapping[str, Table],
        given: Mapping[str, Table] | None,
        universe: Universe,
        cautious: bool,
    ) -> Strategy:
        """Optimises the plan. Before any call has been seen, `given` is None."""
        tables = {**bound, **(given or {})}
        ports = {**self.plan.inputs, **{n: p for n, p in self.plan.optional.items() if n in tables}}
        extents = {kind: universe.domains[kind].size or _LIKELY_ROWS for kind in universe.coded}
        sizes: dict[Node, Size] = {}
        inputs: dict[str, Node] = {}
        for name, port in ports.items():
            table, types = tables.get(name), port.node.types
            known = traits_of(table, port.node.traits.unique) if table else _LIKELY_TRAITS
            inputs[name] = replace(port.node, traits=known)
            likely = Size.of(_LIKELY_ROWS, [extents.get(kind, _LIKELY_ROWS) for kind in types])
            sizes[inputs[name]] = table.estimate if table else likely

        def specialised(node: Node) -> Node:
            is_replaced = isinstance(node, Named) and node.name in self.plan.optional
            return inputs.get(node.name, node) if isinstance(node, Input) or is_replaced else node  # type: ignore[attr-defined]

        context = Context(Estimates(sizes), extents, ports.keys() - bound.keys(), cautious)
        root = optimise(transform(self.plan.root, specialised), context, self.without)
        checks: tuple[list[Node], list[Node]] = [], []
        for varies, found in enumerate(checks):
            if some := [node for node in context.assumptions if context.varies(node) == varies]:
                safely = replace(context, cautious=True)
                found.append(optimise(Union(tuple(dict.fromkeys(some))), safely, self.without))
        below = walk(root, *checks[1], stop=lambda node: not context.varies(node))
        fixed = [node for node in below if not context.varies(node)]
        return Strategy(root, inputs, checks, fixed, list(dict.fromkeys(context.remarks)))


def _without_ones(bag: Bag) -> Bag:
    is_unit = bag.weights is not None and (bag.weights == 1).all()
    return replace(bag, weights=None) if is_unit else bag


def _shape(tables: Mapping[str, Table]) -> Shape:
    return tuple([(name, *table.shape) for name, table in sorted(tables.items())])


class Bound:
    """A plan with some of its data. Calls give the rest, from any number of threads."""

    def __init__(
        self,
        executable: Executable,
        inputs: Mapping[str, Table],
        universe: Universe,
        log: list[Event] | None = None,
    ) -> None:
        self.executable, self.inputs, self.universe = executable, inputs, universe
        self.is_complete = inputs.keys() >= executable.plan.inputs.keys()
        self.tables = {node.digest: table for node, table in executable.facts.items()}
        self._shape = _shape(self.inputs)
        self._ready: dict[int, bool] = {}  # by strategy: whether it holds for the bound data
        self._lock = threading.Lock()
        for cautious in (False, True):
            strategy = self._strategy({} if self.is_complete else None, self.universe, cautious)
            if self._prepare(strategy, cautious, log):
                self.first_strategy = strategy
                break

    @property
    def result(self) -> Table:
        """The root's table, where all inputs are bound."""
        return self.tables[self.first_strategy.root.digest]

    def strangers(self, names: Collection[str]) -> Iterator[tuple[Place, Place]]:
        """The columns of these inputs that are joined, but share no value."""
        tables = {name: table for name, table in self.inputs.items() if name in names}
        return strangers(self.executable.joined, tables) if len(tables) > 1 else iter(())

    def call(self, data: Mapping[str, Bag], log: list[Event] | None = None) -> Bag:
        for cautious in (False, True):
            if (result := self._attempt(data, cautious, log)) is not None:
                return result
        raise AssertionError("a cautious plan assumes nothing")

    def _attempt(
        self, data: Mapping[str, Bag], cautious: bool, log: list[Event] | None
    ) -> Bag | None:
        before = self.universe
        universe = before.copy()
        given = self.executable.load(data, universe)
        strategy = self._strategy(given, universe, cautious)
        if not self._prepare(strategy, cautious, log):
            return None
        if self.universe is not before:  # preparing has added constants
            return self._attempt(data, cautious, log)
        tables = self.tables | {strategy.inputs[name].digest: t for name, t in given.items()}
        run = Evaluator(tables, universe, self.executable.threads, log, self.tables)
        if not _computes(run, strategy, "call", strategy.checks[1], [strategy.root], cautious):
            return None
        result = universe.unload(tables[strategy.root.digest], strategy.root.types)
        return result.copy() if isinstance(strategy.root, Input) else result

    def _strategy(
        self, given: Mapping[str, Table] | None, universe: Universe, cautious: bool
    ) -> Strategy:
        key = self._shape, (("unknown",),) if given is None else _shape(given), cautious
        known = self.executable.strategies
        if key not in known:
            known.setdefault(key, self.executable.strategy(self.inputs, given, universe, cautious))
        return known[key]

    def _prepare(self, strategy: Strategy, cautious: bool, log: list[Event] | None) -> bool:
        """Computes, once, what no call changes. False if the strategy does not hold."""
        if id(strategy) not in self._ready:
            with self._lock:
                inputs = {strategy.inputs[name].digest: t for name, t in self.inputs.items()}
                universe = self.universe.copy()
                run = Evaluator(self.tables | inputs, universe, self.executable.threads, log)
                phase = f"bind after {sorted(self.tables)}"
                holds = _computes(
                    run, strategy, phase, strategy.checks[0], strategy.fixed, cautious
                )
                if holds:
                    # Constants first: a call that sees the new tables must see their constants.
                    if universe.domains != self.universe.domains:
                        self.universe = universe
                    kept = (*strategy.checks[0], *strategy.fixed)
                    self.tables = self.tables | {n.digest: run.tables[n.digest] for n in kept}
                self._ready[id(strategy)] = holds
        return self._ready[id(strategy)]


def _computes(
    run: Evaluator,
    strategy: Strategy,
    phase: str,
    checks: list[Node],
    roots: list[Node],
    cautious: bool,
) -> bool:
    """Stores the roots' tables, unless the checks or the arithmetic of a hopeful plan fail."""
    schedules = strategy.schedules
    try:
        if checks:
            schedules[phase + " checks"] = run.compute(
                checks, schedules.get(phase + " checks"), roots
            )
            if any(run.tables[check.digest].size for check in checks):
                return False
        schedules[phase] = run.compute(roots, schedules.get(phase))
    except ArithmeticFault:
        if cautious:
            raise
        return False
    return True
