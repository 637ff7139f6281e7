"""A classifier's model in the form that is quickest for one item at a time."""

import math
import threading
from collections import defaultdict
from typing import Any

from pra.compiler.online.learner import Learner, Row, rows_of
from pra.forgetting import Forgetful
from pra.relation import Constant
from pra.tables.records import RecordCells
from pra.tables.schema import Schema
from pra.text import Tokeniser

_MOST_WAITING = 2000  # items
_LARGEST = 1e100  # beyond it a sum of squares may overflow, which only the kernels report
_WORDS = Tokeniser()


class Live:
    """The same rules as `memory`, run by `Learner`. Learnt rows wait, and reach `memory` in bulk.

    Anything odd is declined, and left to `memory`, which also words the errors.
    """

    def __init__(self, memory: Forgetful, schema: Schema) -> None:
        model = memory.model
        bags = {name: rows.bag for name, rows in model.data.items()}
        learnt = ["part_of", *(f"{name}_value" for name in schema.groups)]
        asked = ["test_item", *(f"new_{name}" for name in learnt[1:])]
        shared = {name: bag for name, bag in bags.items() if name not in learnt}
        keys, window = dict.fromkeys(learnt, 0), memory.limits.window
        self._learner = Learner(model.plan, keys, asked, shared, window)
        self._memory, self._schema, self._lock = memory, schema, threading.RLock()
        self._waiting: dict[str, list[Row]] = {name: [] for name in learnt}
        items: dict[int, list[list[Row]]] = defaultdict(lambda: [[] for _ in learnt])
        for at, name in enumerate(learnt):
            for row in rows_of(bags[name]):
                items[row[0]][at].append(row)
        for item in sorted(items):
            self._learner.learn(*items[item])

    def learn(self, cells: RecordCells, item: int) -> bool:
        """Whether the item was learnt. If not, this is of no more use once it is flushed."""
        label, values = self._label(cells), self._values(cells, item)
        if label is None or values is None:
            return False
        rows: list[list[Row]] = [[(item, label)], *values]
        with self._lock:
            try:
                self._learner.learn(*rows)
            except (ArithmeticError, ValueError):
                return False
            for waiting, new in zip(self._waiting.values(), rows, strict=True):
                waiting += new
            if len(self._waiting["part_of"]) >= _MOST_WAITING:
                self.flush()
        return True

    def flush(self) -> None:
        with self._lock:
            if self._waiting["part_of"]:
                self._memory.update(**self._waiting)
                self._waiting = {name: [] for name in self._waiting}

    def log_probabilities(self, cells: RecordCells) -> tuple[list[Constant], list[float]] | None:
        """The sorted classes, and the item's log posteriors."""
        if (values := self._values(cells, 0)) is None:
            return None
        with self._lock:
            try:
                scores = sorted(self._learner.call([(0,)], *values))
            except (ArithmeticError, ValueError):
                return None
        logs = [score[2] for score in scores]
        is_sound = logs and not math.isnan(sum(logs)) and math.isfinite(max(logs))
        return ([score[0] for score in scores], logs) if is_sound else None

    def _label(self, cells: RecordCells) -> Constant | None:
        name = self._schema.choices.label
        if self._schema.label_kind != "number":
            return cells.text(0, name)
        [label] = cells.plain_numbers([name])
        return int(label) if abs(label) < 2**53 and label % 1 == 0 else None

    def _values(self, cells: RecordCells, item: int) -> list[list[Row]] | None:
        """As `Schema.rows`."""
        inputs = []
        for distribution, group in self._schema.groups.items():
            rows: list[Any] = []
            if names := group.get("number"):
                pairs = zip(names, cells.plain_numbers(names), strict=True)
                rows = [(item, name, x) for name, x in pairs if -_LARGEST < x < _LARGEST]
                if len(rows) < len(names) and len(rows) < len(cells.rows[0].keys() & names):
                    return None
                if distribution == "poisson" and any(x < 0 or x % 1 for _, _, x in rows):
                    return None
            for name in group.get("category", ()):
                if (text := cells.text(0, name)) is not None:
                    rows.append((item, name, text))
            for name in group.get("word", ()):
                words = cells.words_of(0, name, self._schema.choices.text.get(name, _WORDS))
                rows += [(item, name, word) for word in words]
            inputs.append(rows)
        return inputs
