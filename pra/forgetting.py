"""A model that forgets, by dropping rows or by lowering their counts."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.runtime.piles import column_at
from pra.convert import to_bag
from pra.model import Model
from pra.relation import Relation

HALF_LIVES_KEPT = 20  # by then an item counts for a millionth
STEPS_A_HALF_LIFE = 16  # counts fall in steps, so that the updates between them are incremental
_BACKLOG = 1000  # items that may wait to be dropped, while nobody calls the model
_PRUNED_TO = 0.9  # of the cap, so that the next new term does not prune again


@dataclass(frozen=True)
class Limits:
    window: int | None = None  # only so many of the latest items count
    half_life: float | None = None  # an item counts half as much after so many more
    vocabulary: int | None = None  # the rarest terms beyond so many are dropped

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            kind, plain = (Real, float) if name == "half_life" else (Integral, int)
            if value is None:
                continue
            if not isinstance(value, kind) or not 1 <= float(value) < math.inf:
                what = "number" if kind is Real else "whole number"
                raise Error(f"{name} is a {what}, 1 or more, not {value!r}")
            object.__setattr__(self, name, plain(value))  # type: ignore[call-overload]

    @property
    def items(self) -> int | None:
        faded = self.half_life and math.ceil(HALF_LIVES_KEPT * self.half_life)
        return min((int(each) for each in (self.window, faded) if each), default=None)


class Forgetful:
    """Any model, within `Limits`. Update and call it as you would the model.

    `items` and `terms` say which column of which relation holds them, counting from 0. By default
    these are the dictionary's columns `doc` or `item`, and `term`. Decay lowers the counts of the
    relation `labels`. `seen` resumes an earlier one's count of items.
    """

    def __init__(
        self,
        model: Model,
        *,
        items: Mapping[str, int] | None = None,
        terms: Mapping[str, int] | None = None,
        labels: str = "part_of",
        seen: int | None = None,
        window: int | None = None,
        half_life: float | None = None,
        vocabulary: int | None = None,
    ) -> None:
        self._model, self._labels = model, labels
        self.limits = limits = Limits(window, half_life, vocabulary)
        self._item_at = _columns(model, items, ("item", "doc")) if limits.items else {}
        self._term_at = _columns(model, terms, ("term",)) if vocabulary else {}
        if half_life and labels not in self._item_at:
            fix = "Name a relation with one row for each item as `labels`, or use a window."
            raise Error(f"decay lowers the counts of `{labels}`, which has no items here", fix=fix)
        self._step = max(1, int((half_life or 0) / STEPS_A_HALF_LIFE))
        self._items: dict[Any, None] = {}  # oldest first
        self._terms: set[Any] = set()
        self.seen = self._faded_at = 0
        if self._item_at or self._term_at:
            self._note({name: rows.bag for name, rows in model.data.items()})
        if seen is not None:
            self.seen = self._faded_at = seen

    @property
    def model(self) -> Model:
        """The model as it stands. Forgetting makes a new one, so ask again after an update."""
        last = self._steps(self.seen)
        fades = self.limits.half_life and last > self._steps(max(self._faded_at, 1))
        if fades or self._excess() or self._has_too_many_terms():
            self._forget()
        return self._model

    def __call__(self, /, **data: Any) -> Relation:
        return self.model(**data)

    def update(self, /, **rows: Any) -> "Forgetful":
        if not self._item_at and not self._term_at:
            self._model.update(**rows)
            return self
        ports = self._model.plan.inputs
        bags = {n: to_bag(rows[n], ports[n]) for n in rows if n in ports}
        rows |= {name: Relation(bag) for name, bag in bags.items()}
        self._model.update(**rows)
        self._note(bags)
        if self._excess() > max(_BACKLOG, self.limits.items or 0) or self._has_too_many_terms():
            self._forget()
        return self

    def _note(self, bags: Mapping[str, Bag]) -> None:
        before = len(self._items)
        for name in sorted(self._item_at.keys() & bags.keys(), key=self._priority):
            self._items |= dict.fromkeys(_in_order(bags[name].columns[self._item_at[name]]))
        self.seen += len(self._items) - before
        for name in self._term_at.keys() & bags.keys():
            self._terms.update(_in_order(bags[name].columns[self._term_at[name]]))

    def _priority(self, name: str) -> tuple[bool, bool, str]:
        """Within a batch, the relation likeliest to list every item gives their order."""
        return name not in ("item", "doc"), name != self._labels, name

    def _excess(self) -> int:
        return max(0, len(self._items) - (self.limits.items or 0))

    def _has_too_many_terms(self) -> bool:
        return len(self._terms) > (self.limits.vocabulary or 0)

    def _steps(self, count: Any) -> Any:
        """How often counts have fallen by the time that the item of this number, from 1, is in."""
        return (count - 1) // self._step

    def _forget(self) -> None:
        old = self._model.data
        bags = {name: rows.bag for name, rows in old.items()}
        items, excess = list(self._items), self._excess()
        bags |= _without(bags, self._item_at, items[:excess])
        items = items[excess:]
        if self.limits.half_life:
            bags[self._labels] = self._faded(bags[self._labels], items, self.limits.half_life)
        counts = self._term_counts(bags)
        if len(counts) > (cap := self.limits.vocabulary or 0):
            kept = dict(counts.most_common(math.ceil(cap * _PRUNED_TO)))
            bags |= _without(bags, self._term_at, list(counts.keys() - kept))
            counts = Counter(kept)
        data = {name: Relation(bag, tokeniser=old[name].tokeniser) for name, bag in bags.items()}
        self._model = Model(self._model.program, data)
        self._items, self._terms, self._faded_at = dict.fromkeys(items), set(counts), self.seen

    def _faded(self, bag: Bag, items: list[Any], half_life: float) -> Bag:
        numbers = dict(zip(items, range(self.seen - len(items) + 1, self.seen + 1), strict=True))
        owners = bag.columns[self._item_at[self._labels]].constants().tolist()
        arrivals = np.fromiter(map(numbers.__getitem__, owners), np.int64, bag.size)
        steps = self._steps(self.seen) - self._steps(np.maximum(arrivals, self._faded_at))
        factors = 0.5 ** (steps * self._step / half_life)
        return replace(bag, counts=factors if bag.counts is None else factors * bag.counts)

    def _term_counts(self, bags: Mapping[str, Bag]) -> Counter[Any]:
        """The latest terms first: of two that tie, the newer has had less of a chance."""
        counts: Counter[Any] = Counter()
        for name, at in self._term_at.items():
            column, times = bags[name].columns[at], bags[name].counts
            used, first, places = np.unique(column.positions()[::-1], True, True)
            totals = np.bincount(places, None if times is None else times[::-1])
            order = first.argsort()
            terms = (used if column.labels is None else column.labels[used])[order]
            counts.update(dict(zip(terms.tolist(), totals[order].tolist(), strict=True)))
        return counts


def _columns(
    model: Model, given: Mapping[str, int] | None, headings: tuple[str, ...]
) -> dict[str, int]:
    bound = model.tokenisers
    if given is not None:
        for name, at in given.items():
            if name not in bound or at not in range(model.data[name].arity):
                raise Error(f"the model has no relation `{name}` with a column {at}, from 0")
        return dict(given)
    ports = ((name, port) for name, port in model.plan.inputs.items() if name in bound)
    found = {n: p.columns.index(h) for n, p in ports for h in headings if h in (p.columns or ())}
    if not found:
        what = headings[0] + "s"
        fix = f'Give {what}={{"relation": column}}, counting columns from 0.'
        raise Error(f"nothing says which of the model's columns hold {what}", fix=fix)
    return found


def _in_order(column: Column) -> list[Any]:
    """Each constant once, as they first appear."""
    positions = column.positions()
    if len(positions) > 100:
        positions = positions[np.sort(np.unique(positions, return_index=True)[1])]
    return list((positions if column.labels is None else column.labels[positions]).tolist())


def _without(
    bags: Mapping[str, Bag], columns: Mapping[str, int], gone: Collection[Any]
) -> dict[str, Bag]:
    def stays(column: Column) -> Array:
        if column.labels is None:
            return ~np.isin(column.positions(), np.array(gone))
        goes = np.fromiter(map(set(gone).__contains__, column.labels.tolist()), bool)
        return ~goes[column.positions()]

    return {n: _rows(bags[n], stays(bags[n].columns[at])) for n, at in columns.items() if gone}


def _rows(bag: Bag, kept: Array) -> Bag:
    rows = np.flatnonzero(kept)
    weights, counts = (None if each is None else each[rows] for each in (bag.weights, bag.counts))
    return Bag(tuple(column_at(column, rows) for column in bag.columns), len(rows), weights, counts)
