"""Computes a system from its operands' tables: a step that may run many kernels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pra.compiler.ir.nodes import Aggregate, Node
from pra.compiler.ir.systems import Fixpoint, ModelCount, System
from pra.compiler.probability.counting import count_models
from pra.compiler.recursion.rounds import Rounds
from pra.compiler.recursion.search import Search
from pra.compiler.runtime.domain import Domain
from pra.compiler.runtime.table import Table

if TYPE_CHECKING:
    from pra.compiler.runtime.evaluator import Evaluator, Schedule

_SMALL = 9  # tables with fewer than 2 ** 9 rows share a plan


class Solver:
    def __init__(self, node: System) -> None:
        self.node = node
        self.operands = [child.digest for child in node.children]
        self.schedules: dict[object, Schedule] = {}
        self.rounds = Rounds(node) if isinstance(node, Fixpoint) else None

    def suits(self, tables: Mapping[str, Table], domains: Sequence[Domain]) -> bool:
        return all(digest in tables for digest in self.operands)

    def solve(self, run: "Evaluator") -> None:
        """Stores the node's table, and those of the members that are solved with it."""
        node, compute = self.node, Subroutine(run, self)
        if isinstance(node, ModelCount):
            run.tables[node.digest] = count_models(node, run.tables, compute.extents(node))
            return
        assert isinstance(node, Fixpoint) and self.rounds
        bases = {m.rows: Aggregate(m.base, node.aggregator) for m in node.members if m.base}
        starts: dict[Node, Table] = {rows: compute(base, {}) for rows, base in bases.items()}
        if node.moves is not None:
            steps = run.tables[node.rules[0].goals[1].source.digest]
            search = Search(node, starts[node.output], steps, compute.extents(node), run.threads)
            if table := search.solve():
                run.tables[node.digest] = table
                return
        tables = self.rounds.solve(compute, starts)
        run.tables |= {replace(node, output=m.rows).digest: tables[m.rows] for m in node.members}


class Subroutine:
    """Computes nodes from a solver's operands and from tables that change each time."""

    def __init__(self, run: "Evaluator", solver: Solver) -> None:
        self.run, self.schedules = run, solver.schedules
        self.operands = {digest: run.tables[digest] for digest in solver.operands}

    def __call__(self, node: Node, given: Mapping[str, Table]) -> Table:
        # A plan also says how to cut the work for threads and Ctrl-C, so it must follow the sizes.
        key = node.digest, *[(table.size >> _SMALL).bit_length() for table in given.values()]
        known, tables = self.schedules.get(key), {**self.operands, **given}
        log = None if known else self.run.log
        run = replace(self.run, tables=tables, lasting=self.operands, log=log)
        self.schedules[key] = run.compute([node], known)
        return tables[node.digest]

    def extents(self, node: Node) -> list[int]:
        return [self.run.universe.domains[kind].size for kind in node.types]

    def empty(self, node: Node) -> Table:
        return Table(0, [np.empty(0, np.uint32)] * node.arity, self.extents(node))
