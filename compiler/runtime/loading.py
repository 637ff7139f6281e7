"""Turns bags of constants into tables of codes, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.ir.expressions import Call, Var, can_fail, variables
from pra.compiler.ir.nodes import STATE, Aggregate, Bayes, Join, Rank, Rows, Traits, walk
from pra.compiler.ir.plan import ColumnType, Plan
from pra.compiler.ir.systems import types_in_systems
from pra.compiler.runtime.domain import Domain, as_codes, as_loaded, plain
from pra.compiler.runtime.table import Table
from pra.kernels.threads import WORTH_THREADS, run_each


def coded_types(plan: Plan) -> frozenset[int]:
    """The types whose values must be told apart exactly. The others are only computed with."""
    coded = {*plan.root.types, *types_in_systems(plan.root)}
    for node in walk(plan.root):
        match node:
            case Aggregate():
                coded.update(node.types[: node.key_count])
            case Bayes() | Rank():
                coded.update(node.types if isinstance(node, Rank) else ())
                coded.update(node.types[key] for key in node.keys)
            case Join():
                types = node.variable_types
                seen = [name for goal in node.goals for name in goal.columns]
                coded.update(types[name] for name in seen if seen.count(name) > 1)
                coded.update(types[n] for g in node.goals if g.default for n in g.columns)
                for condition in node.conditions:
                    assert isinstance(condition, Call)
                    names = [
                        a.name for a in condition.args if isinstance(a, Var) and a.name in seen
                    ]
                    is_join = condition.op == "==" and all(map(variables, condition.args))
                    coded.update(types[name] for name in names if len(names) == 2 or is_join)
                if node.rule:  # errors show these
                    coded.update(
                        types[name]
                        for _, name in node.rule.shown
                        if name in seen
                        and plan.types[types[name]].kind != "number"
                        and _can_fail(node)
                    )
    return frozenset(kind for kind in coded if kind >= 0)


def _can_fail(join: Join) -> bool:
    return any(map(can_fail, join.expressions))


@dataclass
class Universe:
    """The constants so far: for each type, its domain, and the column that settled its kind."""

    types: Sequence[ColumnType]
    coded: frozenset[int]
    domains: list[Domain]
    settled: dict[int, tuple[str, str]] = field(default_factory=dict)

    @staticmethod
    def of(plan: Plan) -> "Universe":
        return Universe(plan.types, coded_types(plan), [Domain() for _ in plan.types])

    def copy(self) -> "Universe":
        return Universe(self.types, self.coded, self.domains.copy(), self.settled.copy())

    def checked(self, bag: Bag, types: Sequence[int], name: str) -> Bag:
        """The bag, once its columns are known to fit their types, with written numbers read."""
        if not bag.size:
            return Bag.empty(len(types))
        places = enumerate(zip(bag.columns, types, strict=True))
        columns = [self._checked(column, kind, at, name) for at, (column, kind) in places]
        return Bag(tuple(columns), bag.size, bag.weights, bag.counts, bag.nonnegative)

    def load(self, bag: Bag, types: Sequence[int], name: str) -> Table:
        return self.load_all([(bag, types, name)], 1)[0]

    def load_all(
        self, given: Sequence[tuple[Bag, Sequence[int], str]], threads: int
    ) -> list[Table]:
        """Columns of different types share no codes, so threads take a type each."""
        bags = [self.checked(*each) for each in given]
        places: dict[int, list[tuple[int, int]]] = {}
        for number, (_, types, _) in enumerate(given):
            for at, kind in enumerate(types):
                places.setdefault(kind, []).append((number, at))
        columns: list[list[Array | None]] = [[None] * len(bag.columns) for bag in bags]
        extents: list[list[int | None]] = [[None] * len(bag.columns) for bag in bags]

        def load_type(kind: int) -> None:
            for number, at in places[kind]:
                bag = bags[number]
                if kind in self.coded:
                    columns[number][at] = self._encode(bag, at, kind)
                    extents[number][at] = self.domains[kind].size
                else:
                    columns[number][at] = _numbers(bag.columns[at], bag.size)

        is_large = sum([bag.size for bag in bags]) > WORTH_THREADS
        run_each(load_type, list(places), threads if is_large else 0)
        return list(map(_table, bags, columns, extents))

    def unload(self, table: Table, types: Sequence[int]) -> Bag:
        columns = []
        for values, kind in zip(table.columns, types, strict=True):
            if kind not in self.coded:
                columns.append(Column(values))
            else:
                domain = self.domains[kind]
                runs = table.runs[1] if values is None and table.runs else None
                columns.append(Column(values, domain.labels, runs, below=domain.size))
        return Bag(tuple(columns), table.size, table.weights, table.counts)

    def _encode(self, bag: Bag, at: int, kind: int) -> Array | None:
        """A column's codes; None where its runs serve as they are."""
        column = bag.columns[at]
        if column.runs is not None and all([c.runs is None for c in bag.columns[:at]]):  # noqa: C419
            codes = self._encode_labels(column, len(column.runs) - 1, kind)
            return None if codes is None else np.repeat(codes, np.diff(column.runs))
        positions = column.positions()
        if column.labels is None:
            codes, self.domains[kind] = self.domains[kind].encode(positions, below=column.below)
            return codes
        mapping = self._encode_labels(column, len(column.labels), kind)
        return as_loaded(positions) if mapping is None else mapping.take(positions)

    def _encode_labels(self, column: Column, count: int, kind: int) -> Array | None:
        """The code for each position in the column's labels; None if it is the position itself."""
        domain = self.domains[kind]
        if column.labels is None and domain.labels is None:
            self.domains[kind] = domain if count <= domain.size else Domain(count)
            return None
        if column.labels is not None and column.labels is domain.labels:
            return None
        positions = np.arange(count)
        labels = positions if column.labels is None else column.labels
        labels = labels if len(labels) == count else labels[:count]
        codes, self.domains[kind] = domain.encode(labels, distinct=True)
        return None if np.array_equal(codes, positions) else as_codes(codes)

    def _checked(self, column: Column, kind: int, at: int, name: str) -> Column:
        if kind == STATE:
            return column
        declared = self.types[kind]
        if column.is_text and column.written and declared.kind == "number":
            return _parsed(column, f"column {at + 1} of {name}", declared)
        mine = "text" if column.is_text else "number"
        theirs = (declared.kind, declared.reason) if declared.kind else self.settled.get(kind)
        if theirs is None:
            self.settled[kind] = mine, f"column {at + 1} of {name}"
        elif theirs[0] != mine:
            raise Error(
                f"column {at + 1} of {name} holds {_PLURAL[mine]}, but is linked to {theirs[1]},"
                f" with {_PLURAL[theirs[0]]}",
                declared.site,
                "Text never equals a number. Convert one of the two, or check the columns' order.",
            )
        return column


_PLURAL = {"text": "text", "number": "numbers"}


def _table(bag: Bag, columns: list[Array | None], extents: list[int | None]) -> Table:
    runs = None
    for at, column in enumerate(bag.columns):
        if columns[at] is None and column.runs is not None:
            runs = at, as_codes(column.runs)
    weights, counts = (x if x is None else plain(x) for x in (bag.weights, bag.counts))
    table = Table(bag.size, columns, extents, weights, counts, runs)
    if bag.nonnegative:
        table.nonnegative = True
    return table


def _numbers(column: Column, size: int) -> Array:
    if column.is_text:
        return np.zeros(size)  # text that is never a key is never read
    values = column.constants()
    return plain(values if values.dtype.kind == "c" else values.astype(np.float64, copy=False))


def _parsed(column: Column, place: str, declared: ColumnType) -> Column:
    assert column.labels is not None
    texts, positions = column.labels.astype(str), column.positions()
    try:
        return Column(texts.astype(np.int64)[positions])
    except (ValueError, OverflowError):
        numbers = np.array([_float_or_nan(text) for text in texts.tolist()])[positions]
    if len(bad := np.flatnonzero(~np.isfinite(numbers))):
        raise Error(
            f"row {bad[0] + 1}, {place}: {str(texts[positions[bad[0]]])!r} is not a finite number,"
            f" but the column is linked to {declared.reason}",
            declared.site,
            "Correct the cell, or declare it as a missing-value marker.",
        )
    return Column(numbers)


def _float_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def traits_of(table: Table, unique: bool) -> Traits:
    return Traits(
        unit=table.weights is None,
        nonnegative=table.nonnegative,
        wide=table.is_wide,
        counted=table.counts is not None,
        unique=unique or (table.counts is None and table.size == 1 and not table.columns),
    )


def bag_of_facts(node: Rows) -> Bag:
    columns = []
    for at in range(node.arity):
        values = [row[at] for row, _ in node.rows]
        if values and isinstance(values[0], str):
            codes: dict[object, int] = {}
            positions = np.array([codes.setdefault(value, len(codes)) for value in values])
            columns.append(Column(positions, np.array(list(codes), object)))
        else:
            columns.append(Column(np.array(values)))
    weights = np.array([weight for _, weight in node.rows], np.float64)
    return Bag(tuple(columns), len(node.rows), None if np.all(weights == 1) else weights)
