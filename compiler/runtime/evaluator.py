"""Computes nodes, one kernel after another. The first run plans; later ones replay its steps."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

from pra.compiler.ir.estimates import Estimates
from pra.compiler.ir.nodes import Aggregate, Node, walk
from pra.compiler.ir.systems import System
from pra.compiler.loops.pipeline import Pieces, Stage
from pra.compiler.loops.planner import Planner, Situation
from pra.compiler.runtime.loading import Universe
from pra.compiler.runtime.solver import Solver
from pra.compiler.runtime.step import Step
from pra.compiler.runtime.table import Table


@dataclass(frozen=True)
class Event:
    """One step as it ran, for `explain` and benchmarks."""

    step: Step
    rows: int
    seconds: float
    bytes: int


@dataclass
class Evaluator:
    tables: dict[str, Table]  # by the digest of their nodes
    universe: Universe
    threads: int
    log: list[Event] | None = None
    # Tables that outlive this run, so that an index on one is paid for only once.
    lasting: Collection[str] = ()
    _planned: "Schedule" = field(default_factory=list)

    def compute(
        self, roots: Sequence[Node], known: "Schedule | None", later: Sequence[Node] = ()
    ) -> "Schedule":
        """Stores the roots' tables. Returns the steps, which are `known` if those still suit.

        What the `later` nodes will need too is stored on the way, not computed twice.
        """
        for digest, step in known or ():
            if digest not in self.tables:
                if not step.suits(self.tables, self.universe.domains):
                    break
                self._run(digest, step)
        if known is not None and all(root.digest in self.tables for root in roots):
            return known
        before, self._planned = set(self.tables), []
        readers = Counter(
            child
            for node in walk(*roots, *later, stop=self._is_stored)
            for child in set(node.children)
        )
        for root in roots:
            waiting = [root]
            while waiting:
                needed = (
                    None
                    if self._is_stored(waiting[-1])
                    else self._attempt(waiting[-1], readers, (*roots, *later))
                )
                if needed is None:
                    waiting.pop()
                else:
                    waiting.append(needed)
        kept = [(digest, step) for digest, step in known or () if digest in before]
        return kept + self._planned

    def _is_stored(self, node: Node) -> bool:
        return node.digest in self.tables

    def _attempt(self, node: Node, readers: Counter[Node], roots: Sequence[Node]) -> Node | None:
        """Computes the node; or returns one to compute first, whose real size will then count."""
        if isinstance(node, System):
            if (needed := self._first_missing(node.children)) is None:
                self._make(node.digest, Solver(node))
            return needed
        below = walk(node, stop=self._is_stored)
        if needed := self._first_missing(each for each in below if isinstance(each, System)):
            return needed
        planner = self._planner(node, roots)
        last = planner.plan(node)
        needed = self._shared(last, readers, planner.sizes) or self._first_missing(last.operands())
        if needed:
            return needed
        if planner.in_pieces(last):
            assert isinstance(node, Aggregate)
            pieces = Pieces(replace(node, gives_states=True))
            self._make(
                pieces.digest, Step(pieces, replace(last, node=pieces.input), self.universe.coded)
            )
            merged = replace(node, input=pieces, takes_states=True)
            last = self._planner(merged, roots).plan(merged)
        self._make(node.digest, Step(last.node, last, self.universe.coded))
        return None

    def _first_missing(self, nodes: Iterable[Node]) -> Node | None:
        return next((node for node in nodes if not self._is_stored(node)), None)

    def _shared(self, last: Stage, readers: Counter[Node], sizes: Estimates) -> Node | None:
        """A fused node that another kernel needs too, and that is small enough to store."""
        stages = list(last.walk())
        inside = {
            part for s in stages for part in (s.node, *s.node.children, *(n.join for n in s.nests))
        }
        largest = max(table.size for table in self.tables.values()) if self.tables else 0
        for stage in reversed(stages[:-1]):
            here = sum(stage.node in reader.children for reader in inside)
            if readers[stage.node] > here and sizes[stage.node].rows <= 2 * largest:
                return stage.node
        return None

    def _planner(self, root: Node, roots: Sequence[Node]) -> Planner:
        tables, domains = self.tables, self.universe.domains
        stored = (node for node in walk(root, stop=self._is_stored) if self._is_stored(node))
        return Planner(
            Situation(
                estimates=Estimates({node: tables[node.digest].estimate for node in stored}),
                extents={kind: domains[kind].size for kind in self.universe.coded},
                is_stored=self._is_stored,
                must_store=set(roots),
                is_indexed=lambda node, keys: (
                    node.digest in self.lasting
                    or (self._is_stored(node) and tables[node.digest].seems_sorted_by(keys))
                ),
                is_key=lambda node, keys: (
                    self._is_stored(node) and tables[node.digest].is_key(keys)
                ),
                is_nonnegative=lambda node: (
                    not self._is_stored(node) or tables[node.digest].nonnegative
                ),
                threads=self.threads,
            )
        )

    def _make(self, digest: str, step: Step | Solver) -> None:
        self._planned.append((digest, step))
        self._run(digest, step)

    def _run(self, digest: str, step: Step | Solver) -> None:
        if isinstance(step, Solver):  # its kernels log themselves
            step.solve(self)
            return
        start = perf_counter()
        table = self.tables[digest] = step.run(self.tables, self.universe.domains, self.threads)
        if self.log is not None:
            self.log.append(Event(step, table.size, perf_counter() - start, table.bytes))


# The steps that compute some nodes, in order, each with the digest of the node that it gives.
Schedule = list[tuple[str, Step | Solver]]
