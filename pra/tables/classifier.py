"""Learning from tables and classifying them, in batches or one item at a time."""

import json
import math
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from pra import saving
from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.online.formulas import Unsuited
from pra.compiler.runtime.piles import concatenated
from pra.forgetting import Forgetful, Limits
from pra.model import Model
from pra.program import Program
from pra.relation import Constant, Relation
from pra.tables.cells import Cells, as_texts
from pra.tables.distributions import Distribution
from pra.tables.live import Live
from pra.tables.records import RecordCells
from pra.tables.relations import tokenisers
from pra.tables.schema import Choices, Schema, weighted_texts
from pra.tables.summary import summary
from pra.weights import RANKED_BITS

if TYPE_CHECKING:
    import polars as pl

_STATE = "classifier_state"  # a relation of one JSON text, in a saved model
# Going live reads every item held. So many of those cost what one update does without it.
_ITEMS_AN_UPDATE = 200
_ROUNDING = 2.0**-RANKED_BITS


class Verdict(NamedTuple):
    label: Constant
    probability: float
    log_ratio: float | None  # with two classes, ln P(second) / P(first) in their sorted order


class Classifier:
    """Naive Bayes for the column `label`, with a distribution for each other column.

    `distributions` maps columns to a `Distribution` or its name; by default numbers are normal and
    the rest smoothed histograms. `text` names the columns to cut into words, or maps each to its
    `Tokeniser`. `id` names items in results, and `count` says how often a training row occurs.
    Only `attributes` are read if given, and never `ignore`. Cells among `missing` have no value.
    `rules` are added to the program. For the last three, see `pra.forgetting.Limits`.
    """

    def __init__(
        self,
        label: str,
        distributions: Mapping[str, str | Distribution] | None = None,
        *,
        text: Any = None,
        id: str | None = None,
        count: str | None = None,
        attributes: Any = None,
        ignore: Any = None,
        missing: Any = None,
        rules: str = "",
        threads: int | None = None,
        window: int | None = None,
        half_life: float | None = None,
        vocabulary: int | None = None,
    ) -> None:
        if not isinstance(label, str) or not isinstance(distributions, Mapping | None):
            fix = 'Write Classifier("species", {"width": "normal"}).learn(table).'
            raise Error(
                "a classifier takes the label's column and a dict of distributions", fix=fix
            )
        chosen = {str(name): Distribution.of(d) for name, d in (distributions or {}).items()}
        lists = as_texts(attributes), as_texts(ignore), as_texts(missing)
        self.schema = Schema(Choices(label, chosen, tokenisers(text), id, count, *lists, rules))
        self.limits, self.threads = Limits(window, half_life, vocabulary), threads
        self.seen = 0  # items, which also numbers them
        self.lines_read = 0  # of a stream
        self._replaced: list[str] = []
        self._memory: Forgetful | None = None
        self._live: Live | None = None
        self._until_live = 1  # items to be learnt singly

    def __getstate__(self) -> dict[str, Any]:
        if self._live:
            self._live.flush()
        return vars(self) | {"_live": None, "_until_live": 1}

    @property
    def model(self) -> Model:
        if self._memory is None:
            raise Error("the classifier has learnt nothing yet", fix="Call learn() first.")
        if live := self._live:
            live.flush()
        return self._memory.model

    def learn(self, table: Any) -> Self:
        """Adds a table's rows to what is known: all of them or, after an error, none."""
        choices = self.schema.choices
        cells = self.schema.cells(table)
        if not cells.size:
            return self
        is_single = isinstance(cells, RecordCells) and cells.size == 1
        if is_single and self._learnt_live(cells):
            self.seen += 1
            return self
        if not isinstance(cells, RecordCells):  # a dict may leave out what it has no value for
            cells.require(choices.label, choices.count)
            if not self.seen:
                cells.require(*choices.named, choices.id)
        schema, items = self.schema.extended(cells), np.arange(self.seen, self.seen + cells.size)
        rows = {"part_of": schema.labels(cells, items), **schema.rows(cells, items)}
        if self._live:
            self._leave_live()
        if self._memory and schema is self.schema:
            self._memory.update(**rows)
        else:
            old = self.model.data if self._memory else {}
            settings = {n: r for n, r in schema.settings().items() if n not in self._replaced}
            empty = {name: Relation(Bag.empty(each.arity)) for name, each in rows.items()}
            old = {n: r for n, r in old.items() if n in rows or n in self._replaced}
            self._rebuild(schema, empty | old | settings, rows)
        self.seen += cells.size
        if not is_single:
            self._leave_live()
        return self

    def _learnt_live(self, cells: Any) -> bool:
        if not self._memory or self.schema.extended(cells) is not self.schema:
            return False
        self._until_live -= 1
        limits = self.limits
        if self._until_live == 0 and not (
            limits.half_life
            or limits.vocabulary
            or self.schema.choices.count
            or self.model._learning.can_fail()
        ):
            with suppress(Unsuited, ArithmeticError, ValueError):
                self._live = Live(self._memory, self.schema)
        return self._live is not None and self._live.learn(cells, self.seen)

    def _leave_live(self) -> None:
        if self._live:
            self._live.flush()
        held = min(self.seen, self.limits.items or self.seen)
        self._live, self._until_live = None, 2 + held // _ITEMS_AN_UPDATE

    def learn_one(self, item: Mapping[str, Any]) -> Self:
        return self.learn([item])

    def classify(self, table: Any) -> "pl.DataFrame":
        """The columns `item`, `class`, `probability` and, with two classes, `log_ratio`."""
        import polars as pl

        cells, id = self.schema.cells(table), self.schema.choices.id
        classes, logs = self.log_probabilities(cells)
        best = best_places(logs)
        items = cells.values(id) if id and id in cells.names else np.arange(cells.size)
        columns = {
            "item": pl.Series(items, strict=False),
            "class": pl.Series(classes).gather(best),
            "probability": np.exp(logs[np.arange(cells.size), best]),
        }
        ratio = {"log_ratio": logs[:, 1] - logs[:, 0]} if len(classes) == 2 else {}
        return pl.DataFrame(columns | ratio)

    def classify_one(self, item: Mapping[str, Any] | Cells) -> Verdict:
        cells = self.schema.cells(item if isinstance(item, Cells) else [item])
        live = self._live
        if live and isinstance(cells, RecordCells) and (found := live.log_probabilities(cells)):
            classes, row = found
        else:
            classes, logs = self.log_probabilities(cells)
            row = logs[0].tolist()
        least = max(row) - _ROUNDING
        best = [log >= least for log in row].index(True)
        ratio = row[1] - row[0] if len(row) == 2 else None
        return Verdict(classes[best], math.exp(row[best]), ratio)

    def log_probabilities(self, table: Any) -> tuple[list[Constant], Array]:
        """The sorted classes, and a matrix of log posteriors with a row for each item.

        An item that every class rules out gets the priors.
        """
        cells = self.schema.cells(table)
        scores = self.model(**self._test_rows(cells))
        if not scores.bag.size:
            classes, logs = self._log_priors()
            return classes, np.tile(logs, (cells.size, 1))
        classes, places = _sorted(scores.bag.columns[0])
        logs = np.full((cells.size, len(classes)), -np.inf)
        logs[scores.bag.columns[1].constants(), places] = scores.log_weights
        if logs.min() == -np.inf and (ruled_out := np.isneginf(logs).all(axis=1)).any():
            logs[ruled_out] = self._log_priors()[1]
        return classes, logs

    def query(self, predicate: str, table: Any = None) -> Relation:
        """A parameter, or any other predicate. Those about test items need their `table`."""
        if table is None:
            return self.model.query(predicate)
        cells = self.schema.cells(table)
        return self.model.query(predicate, **self._test_rows(cells))

    def replace(self, /, **parameters: Any) -> Self:
        """Fixes parameters at these rows, whatever is learnt later."""
        model = self.model
        self._rebuild(self.schema, model.program.bind(**(model.data | parameters)).data, {})
        self._replaced = sorted({*self._replaced, *parameters})
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file, whole or not at all. `pra.load` reads it too, as a plain model."""
        schema, model = self.schema, self.model
        state = {
            "options": self.options,
            "kinds": schema.kinds,
            "label_kind": schema.label_kind,
            "progress": [self.seen, self.lines_read],
            "replaced": self._replaced,
        }
        data = model.data | {_STATE: weighted_texts({json.dumps(state): 1})}
        Model(model.program, data).save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], threads: int | None = None) -> Self:
        data = saving.load(path, threads).data
        try:
            [((text,), _)] = data.pop(_STATE)
            state = json.loads(str(text))
            self = cls(**state["options"], threads=threads)
            schema = Schema(self.schema.choices, dict(state["kinds"]), state["label_kind"])
            self.seen, self.lines_read = map(int, state["progress"])
            self._replaced = list(state["replaced"])
            self._rebuild(schema, data, {})
        except (KeyError, TypeError, ValueError):
            fix = "For other models use pra.load."
            raise Error(f"{path} is not a saved table classifier", fix=fix) from None
        return self

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that make a classifier like this one, fit for JSON."""
        return self.schema.choices.to_dict() | asdict(self.limits)

    def __str__(self) -> str:
        return summary(self) if self._memory else repr(self)

    def __repr__(self) -> str:
        return f"<pra.tables.Classifier of {self.schema.choices.label}, {self.seen:,} items>"

    def _rebuild(self, schema: Schema, data: dict[str, Relation], new: dict[str, Relation]) -> None:
        """Starts a model for this schema, from the rows learnt so far and the `new` ones."""
        self._leave_live()
        if not self.limits.items:  # then no item has an age to keep track of
            added = {n: Relation(concatenated([data[n].bag, r.bag])) for n, r in new.items()}
            data, new = data | added, {}
        inputs = {f"{name}_value": group for name, group in schema.groups.items()}
        memory = Forgetful(
            Model(_compiled(schema.program, self.threads), data),
            items=dict.fromkeys(["part_of", *inputs], 0),
            terms={name: 2 for name, group in inputs.items() if "word" in group},
            seen=self.seen,
            **asdict(self.limits),
        )
        self._memory, self.schema = memory.update(**new) if new else memory, schema

    def _test_rows(self, cells: Cells) -> dict[str, Relation]:
        is_frame = cells.size and not isinstance(cells, RecordCells)
        if is_frame and (absent := [n for n in self.schema.kinds if n not in cells.names]):
            warnings.warn(f"the table has no column `{absent[0]}`: it is missing", stacklevel=4)
        items = np.arange(cells.size)
        rows = self.schema.rows(cells, items, "new_")
        return {"test_item": Relation(Bag((Column(items),), cells.size)), **rows}

    def _log_priors(self) -> tuple[list[Constant], Array]:
        prior = self.query("table_prior")
        if not len(prior):
            raise Error("the classifier knows no class", fix="Learn a row whose count is above 0.")
        classes, places = _sorted(prior.bag.columns[0])
        return classes, prior.log_weights[places.argsort()]


def best_places(logs: Array) -> Array:
    """Each row's best column, and the first of those that differ only by rounding."""
    places: Array = (logs >= logs.max(axis=1, keepdims=True) - _ROUNDING).argmax(axis=1)
    return places


def _sorted(classes: Column) -> tuple[list[Constant], Array]:
    """The distinct classes in order, and each row's place among them."""
    codes = classes.positions()
    used = np.bincount(codes).nonzero()[0]
    labels = used if classes.labels is None else classes.labels[used]
    order = labels.argsort()
    places = np.empty(used[-1] + 1, np.intp)
    places[used[order]] = np.arange(len(used))
    return labels[order].tolist(), places[codes]


@lru_cache(32)
def _compiled(text: str, threads: int | None) -> Program:
    """A program remembers its plans, so classifiers of one shape share it."""
    return Program(text, "<rules>", None, None, threads)
