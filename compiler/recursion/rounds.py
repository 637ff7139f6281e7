"""Semi-naive evaluation. A round replays the rules' generated kernels on the last round's news."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from pra.compiler.ir.aggregators import SUM
from pra.compiler.ir.expressions import ONE, ZERO, call, substitute
from pra.compiler.ir.nodes import Aggregate, Input, Join, Node, Union, walk
from pra.compiler.ir.systems import Fixpoint, member_goals, reading
from pra.compiler.ir.traits import traits, unit_weights
from pra.compiler.recursion.progress import Progress
from pra.compiler.recursion.stores import MOST_BITS, Batch, Bitmap, Hashed, Weighted
from pra.compiler.runtime.faults import ArithmeticFault, Overflow
from pra.compiler.runtime.table import Table

if TYPE_CHECKING:
    from pra.compiler.runtime.solver import Subroutine

# A member's rows as a round reads them: the last round's news, all rows, and all but the news.
_NEWS, _ALL, _EARLIER = "news", "all", "earlier"


class Rounds:
    def __init__(self, node: Fixpoint) -> None:
        self.node, self.traits = node, traits(node)
        self.invents = any(let.name in rule.head for rule in node.rules for let in rule.lets)
        self.roots: dict[Node, Node] = {
            member.rows: Aggregate(
                Union(tuple(join for rule in member.rules for join in self._variants(rule))),
                node.aggregator,
            )
            for member in node.members
            if member.rules
        }
        read = set(walk(*self.roots.values(), stop=node.children.__contains__))
        self.reads = {
            rows: {
                x: view.digest
                for x in (_NEWS, _ALL, _EARLIER)
                if (view := self._view(rows, x)) in read
            }
            for rows in node.by_rows
        }

    def _view(self, rows: Node, which: str) -> Input:
        return Input(f"{which} of {rows.digest}", rows.types, self.traits)

    def _variants(self, rule: Join) -> Iterator[Join]:
        """Each new match has a last goal that reads news, so it is found exactly once."""
        own = member_goals(rule)
        for at in range(len(own)):
            views = iter([_ALL] * at + [_NEWS] + [_EARLIER] * len(own))
            sources = (
                self._view(g.source, next(views)) if g in own else g.source for g in rule.goals
            )
            join = rule.with_children(tuple(sources))
            yield join.substituted(unit_weights(join))

    def solve(self, compute: "Subroutine", starts: Mapping[Node, Table]) -> dict[Node, Table]:
        """All members' rows, given their merged bases."""
        progress = Progress(self.node)
        stores = {rows: self._store(rows, compute) for rows in self.node.by_rows}
        found, views = dict(starts), dict[str, Table]()
        try:
            while self._merge(found, stores, views, compute, progress):
                found = {rows: compute(root, views) for rows, root in self.roots.items()}
        except (Overflow, OverflowError):
            raise progress.diverges() from None
        tables = {rows: _table(store.rows(), rows, compute) for rows, store in stores.items()}
        if self.node.aggregator != SUM and not self.traits.nonnegative:
            self._check_signs(tables, compute)
        return tables

    def _merge(
        self,
        found: Mapping[Node, Table],
        stores: Mapping[Node, Bitmap | Hashed],
        views: dict[str, Table],
        compute: "Subroutine",
        progress: Progress,
    ) -> bool:
        """Takes a round's rows in and sets the next round's views. False if it needs none."""
        goes_on = False
        for rows, store in stores.items():
            reads, table = self.reads[rows], found.get(rows) or compute.empty(rows)
            if _EARLIER in reads:
                earlier = views.get(reads.get(_ALL, "")) or _table(store.rows(), rows, compute)
                views[reads[_EARLIER]] = earlier
            columns = [table.part("column", (), at) for at in range(rows.arity)]
            news = store.merge((table.size, columns, table.weights), progress.rounds)
            goes_on |= not store.is_settled if self.node.aggregator == SUM else news[0] > 0
            if _NEWS in reads:
                views[reads[_NEWS]] = _table(news, rows, compute)
            if _ALL in reads and (news[0] or reads[_ALL] not in views):
                views[reads[_ALL]] = _table(store.rows(), rows, compute)
            progress.check_memory(store.size, 8 * rows.arity + 48 * isinstance(store, Hashed))
        # A chain of derivations has a new row in every round, and is no cause for giving up.
        allowance = 0 if self.invents else sum(store.size for store in stores.values())
        if goes_on and progress.advance(1, allowance):
            progress.end_window([store.take_peaks() for store in stores.values()])
        return goes_on

    def _store(self, rows: Node, compute: "Subroutine") -> Bitmap | Hashed:
        if not self.traits.unit:
            return Weighted(rows.arity, self.node.aggregator.name, self.traits.wide)
        extents = compute.extents(rows)
        is_bounded = not self.invents and prod(extents) <= MOST_BITS
        return Bitmap(extents) if is_bounded else Hashed(rows.arity)

    def _check_signs(self, tables: Mapping[Node, Table], compute: "Subroutine") -> None:
        """A negative factor turns the worst derivation into the best, and only the best is kept."""
        views = {rows: self._view(rows, _ALL) for rows in tables}
        given = {view.digest: tables[rows] for rows, view in views.items()}
        for rule in self.node.rules:
            for goal in member_goals(rule):
                is_negative = call("<", substitute(rule.weight, {goal.weight: ONE}), ZERO)
                conditions = *rule.conditions, is_negative
                flips = replace(reading(rule, views), head=(), weight=ONE, conditions=conditions)  # type: ignore[arg-type]
                if compute(Aggregate(flips, SUM), given).size:
                    raise ArithmeticFault(
                        f"recursive {self.node.aggregator.name} cannot multiply a derivation of"
                        f" `{self.node.output.name}` by a negative weight",
                        rule.rule.site if rule.rule else None,
                        "To add costs along a path, multiply by {exp(-Cost)} and take the log.",
                    )


def _table(batch: Batch, rows: Node, compute: "Subroutine") -> Table:
    size, columns, weights = batch
    return Table(size, columns, compute.extents(rows), weights)
