"""Running a table classifier over JSON Lines."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pra.compiler.errors import Error
from pra.streams import json_lines
from pra.streams.blocks import Block, blocks, name_of
from pra.tables.cells import Cells, as_text, warn_of_numbers
from pra.tables.classifier import Classifier

if TYPE_CHECKING:
    import polars as pl

Result = TypeVar("Result")
Task = Callable[[Any, Cells], Result]  # takes line numbers, and those lines' cells


@dataclass
class Stream:
    """Lines from `source`: a path, `-` for standard input, or a file open for bytes.

    A bad line raises its error, or else `on_bad` gets the line's number and the error, and the
    stream goes on. Learning saves the classifier to `checkpoint` once in so many `seconds`, and at
    the end. With `resume`, the lines that the classifier has read before are passed over.
    """

    classifier: Classifier
    source: Any
    _: KW_ONLY
    on_bad: Callable[[int, Error], None] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    seconds: float = 60
    resume: bool = False

    def learn(self) -> Classifier:
        for block in self._learning():
            # The first lines settle the attributes' types, and the others can then go in bulk.
            starts = not self.classifier.seen and block.size > json_lines.FEW_LINES
            for part in block.split(json_lines.FEW_LINES) if starts else [block]:
                list(self._apply(lambda _, cells: self.classifier.learn(cells), part, True))
        return self.classifier

    def classify(self) -> Iterator["pl.DataFrame"]:
        """Frames as from `Classifier.classify`, with `line`, as soon as lines arrive."""
        import polars as pl

        id = self.classifier.schema.choices.id

        def task(numbers: Any, cells: Cells) -> pl.DataFrame:
            item = [pl.col("item").cast(pl.String)] if id else []
            frame = self.classifier.classify(cells)
            if id not in cells.names:
                frame = frame.with_columns(item=None)
            line = pl.Series("line", numbers, pl.Int64)
            return frame.select(line, *item, pl.exclude("item"))

        self.classifier.model  # noqa: B018  # having learnt nothing is no line's fault
        for block in blocks(self.source):
            yield from self._apply(task, block, False)

    def test_then_train(self) -> Iterator[dict[str, Any]]:
        """Classifies each line, then learns it. `truth` is its label; the first has no `class`."""
        for block in self._learning(one_by_one=True):
            yield from self._apply(self._test_then_train, block, True)

    def _test_then_train(self, numbers: Any, cells: Cells) -> dict[str, Any]:
        classifier, choices = self.classifier, self.classifier.schema.choices
        verdict = classifier.classify_one(cells) if classifier.seen else (None, None, None)
        classifier.learn(cells)
        answer = {"line": numbers[0]}
        if choices.id:
            item = cells.values(choices.id)[0]
            answer["item"] = None if item is None else as_text(item)
        answer |= zip(("class", "probability", "log_ratio"), verdict, strict=True)
        truth = cells.values(choices.label)[0]
        if classifier.schema.label_kind != "number":
            return answer | {"truth": as_text(truth)}
        return answer | {"truth": float(truth) if isinstance(truth, str) else truth}

    def _apply(self, task: Task[Result], block: Block, learning: bool) -> Iterator[Result]:
        """A task that fails has changed nothing, so halving the block finds each bad line."""
        results = []
        try:
            origin, schema = name_of(self.source), self.classifier.schema
            numbers, cells = json_lines.read(block, origin, schema, learning)
            results = [task(numbers, cells)] if cells.size else []
        except Error as error:
            if block.size > 1:
                for half in block.split(block.size // 2):
                    yield from self._apply(task, half, learning)
            else:
                self._report(block.first, error)
        if learning:
            self.classifier.lines_read = block.first + block.size - 1
        yield from results

    def _report(self, line: int, error: Error) -> None:
        place = f"{name_of(self.source)}, line {line}"
        if not error.message.startswith(place):
            error = Error(f"{place}: {error.message}", error.site, error.fix)
        if not self.on_bad:
            raise error
        self.on_bad(line, error)

    def _learning(self, one_by_one: bool = False) -> Iterator[Block]:
        """The blocks, with checkpoints between them, when the classifier is in a whole state."""
        if not self.resume:
            self.classifier.lines_read = 0
        saved = time.monotonic()
        try:
            for block in blocks(self.source, self.classifier.lines_read):
                lines = (Block(number, line + b"\n") for number, line in block.numbered())
                for part in lines if one_by_one else [block]:
                    yield part
                    if self.checkpoint and time.monotonic() - saved >= self.seconds:
                        self._save()
                        saved = time.monotonic()
        except KeyboardInterrupt:  # while waiting for input
            self._save()
            raise
        self._save()
        self._check_categories()

    def _check_categories(self) -> None:
        """A key's first value settles its type, and that one may have been a text among numbers."""
        schema = self.classifier.schema
        for name in schema.groups.get("smoothed", {}).get("category", ()):
            if name not in schema.choices.distributions:
                _, keys, values = self.classifier.model.data["smoothed_value"].bag.columns
                if keys.labels is not None and values.labels is not None:
                    own = values.positions()[(keys.labels == name)[keys.positions()]]
                    warn_of_numbers(name, values.labels[np.unique(own)].tolist())

    def _save(self) -> None:
        if self.checkpoint and self.classifier.seen:
            self.classifier.save(self.checkpoint)
