"""Which distribution reads which column, and the program and relations that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.frontend import parse
from pra.compiler.frontend.hints import did_you_mean
from pra.compiler.runtime.piles import concatenated
from pra.relation import Relation
from pra.tables.cells import Cells, Kind, Missing
from pra.tables.distributions import BUILT_IN, DEFAULTS, Distribution
from pra.tables.relations import cell_rows, label_kind, label_rows, word_rows
from pra.tables.sources import cells_of
from pra.text import Tokeniser


@dataclass(frozen=True)
class Choices:
    """What the user said about the columns. `Classifier` describes each."""

    label: str
    distributions: dict[str, Distribution]
    text: dict[str, Tokeniser]
    id: str | None
    count: str | None
    attributes: tuple[str, ...]
    ignore: tuple[str, ...]
    missing: tuple[str, ...]
    rules: str

    def __post_init__(self) -> None:
        own = parse(self.rules, "<rules>").definitions
        known = {*BUILT_IN, *(name[2:] for name in own if name.startswith("p_"))}
        for name in {each.name for each in self.distributions.values()} - known:
            fix = f"Choose from {', '.join(BUILT_IN)}; or define p_{name}(I, A, C) in `rules`."
            raise Error(f"there is no distribution `{name}`", fix=did_you_mean(name, known) or fix)
        for name in self.named:
            if not self.wants(name):
                raise Error(
                    f"`{name}` is named as an attribute, but is the label, the id or left out",
                    fix="Give each column one role.",
                )

    @cached_property
    def named(self) -> tuple[str, ...]:
        return (*self.attributes, *self.distributions, *self.text)

    @cached_property
    def absent(self) -> Missing:
        return Missing(self.missing, (self.label, self.count))

    def wants(self, name: str) -> bool:
        """Whether a column is an attribute."""
        if name in (self.label, self.id, self.count) or _within(name, self.ignore):
            return False
        return not self.attributes or name in self.attributes

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON, and for `Classifier(**that)`."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {
            "distributions": {name: str(each) for name, each in self.distributions.items()},
            "text": {name: each.to_dict() for name, each in self.text.items()},
        }


def _within(name: str, keys: tuple[str, ...]) -> bool:
    return any(name == key or name.startswith(key + ".") for key in keys)


@dataclass(frozen=True)
class Schema:
    """The choices, and what each column turned out to hold when it first had a value."""

    choices: Choices
    kinds: dict[str, Kind] = field(default_factory=dict)
    label_kind: Kind | None = None

    @cached_property
    def _columns(self) -> dict[str, None]:
        choices = self.choices
        roles = filter(None, (choices.label, choices.id, choices.count))
        return dict.fromkeys((*roles, *choices.named, *choices.ignore, *self.kinds))

    def cells(self, table: Any) -> Cells:
        return cells_of(table, self.choices.absent, self._columns)

    def extended(self, cells: Cells) -> "Schema":
        """With the attributes that are new in these cells; itself if there are none."""
        new = (name for name in cells.names if name not in self.kinds and self.choices.wants(name))
        kinds = {name: kind for name in new if (kind := self._kind(cells, name))}
        if not kinds and self.label_kind:
            return self
        classes = self.label_kind or label_kind(cells, self.choices.label)
        return replace(self, kinds=self.kinds | kinds, label_kind=classes)

    def _kind(self, cells: Cells, name: str) -> Kind | None:
        chosen = self.choices.distributions.get(name)
        reads = BUILT_IN[chosen.name][0] if chosen and chosen.name in BUILT_IN else None
        if name not in self.choices.text:
            return reads or cells.kind(name)
        if reads == "number":
            fix = "For words choose text, zipf, smoothed or histogram."
            raise Error(f"`{name}` is a text, but `{chosen}` is for numbers", fix=fix)
        return "word"

    def distribution(self, name: str) -> Distribution:
        return self.choices.distributions.get(name) or Distribution(DEFAULTS[self.kinds[name]])

    @cached_property
    def groups(self) -> dict[str, dict[Kind, tuple[str, ...]]]:
        """The attributes of each distribution in use, by their kind."""
        groups: dict[str, dict[Kind, tuple[str, ...]]] = {}
        for name, kind in self.kinds.items():
            group = groups.setdefault(self.distribution(name).name, {})
            group[kind] = (*group.get(kind, ()), name)
            if "number" in group and len(group) > 1:
                raise Error(f"`{self.distribution(name)}` is given both numbers and text")
        return dict(sorted(groups.items())) or {"normal": {"number": ()}}

    @property
    def program(self) -> str:
        """Only the distributions in use, since each costs time in every update and call."""
        lines = [self.choices.rules] if self.choices.rules else []
        lines.append("item_class(I, C) :- part_of(I, C);")
        lines += (f"p_value(I, A, C) :- p_{name}(I, A, C);" for name in self.groups)
        lines += (
            f"test_{name}_value(I, A, V) :- new_{name}_value(I, A, V);" for name in self.groups
        )
        # These queries keep an input readable when replaced parameters no longer need it.
        lines += (f"?- {name}_value(I, A, V);" for name in self.groups)
        lines += (f"?- {name}(A);" for name in (*self.settings(), "classifier_state"))
        return "\n".join([*lines, "?- score_table(C, I);"])

    def settings(self) -> dict[str, Relation]:
        values: dict[str, dict[str, float]] = {}
        for name in self.kinds:
            chosen = self.distribution(name)
            for setting, value in chosen.settings.items():
                values.setdefault(f"{chosen.name}_{setting}", {})[name] = value
        return {name: weighted_texts(each) for name, each in sorted(values.items())}

    def rows(self, cells: Cells, items: Array, prefix: str = "") -> dict[str, Relation]:
        """The input of each distribution."""
        rows = {}
        for name, group in self.groups.items():
            bag = concatenated(
                [self._bag(cells, kind, names, items) for kind, names in group.items()]
            )
            if name == "poisson":
                _check_counts(bag, cells, items)
            rows[f"{prefix}{name}_value"] = Relation(bag)
        return rows

    def _bag(self, cells: Cells, kind: Kind, names: tuple[str, ...], items: Array) -> Bag:
        if kind != "word":
            return cell_rows(cells, kind, names, items)
        return word_rows(cells, {n: self.choices.text.get(n) or Tokeniser() for n in names}, items)

    def labels(self, cells: Cells, items: Array) -> Relation:
        """`part_of`. An item whose count is 0 has no row."""
        label, count = self.choices.label, self.choices.count
        bag = label_rows(cells, label, self.label_kind or "category", items)
        if bag.size < cells.size:
            row = int(np.isin(items, bag.columns[0].positions()).argmin())
            fix = "Fill it in, or leave the row out."
            raise Error(f"{cells.place(row)}: the label `{label}` is missing", fix=fix)
        if count is None:
            return Relation(bag)
        counts = cells.numbers([count])[:, 0]
        if not (valid := counts >= 0).all():
            raise Error(f"{cells.place(int(valid.argmin()))}: `{count}` must be 0 or more")
        kept = counts > 0
        columns = tuple(Column(each.positions()[kept], each.labels) for each in bag.columns)
        return Relation(Bag(columns, int(kept.sum()), None, counts[kept]))


def weighted_texts(weights: Mapping[str, float]) -> Relation:
    column = Column(np.arange(len(weights)), np.array(list(weights), object))
    return Relation(Bag((column,), len(weights), np.array(list(weights.values()), np.float64)))


def _check_counts(bag: Bag, cells: Cells, items: Array) -> None:
    item, attribute, value = (column.constants() for column in bag.columns)
    if len(bad := np.flatnonzero((value < 0) | (value % 1 != 0))):
        at = bad[0]
        raise Error(
            f"{cells.place(item[at] - items[0])}: `{attribute[at]}` is {value[at]:g}, but"
            " `poisson` is for whole numbers from 0",
            fix="Choose another distribution, such as `normal`.",
        )
