"""Aggregates over whole rows of a matrix. Their loops only list the rows and their scales."""

from typing import Any

from pra.compiler.ir.aggregators import PROD
from pra.compiler.loops.groups import Groups
from pra.compiler.loops.source import CODE, NO_ROOM, REAL, Buffer
from pra.kernels.ranking import LANES
from pra.kernels.rows import Matrix
from pra.kernels.sketches import Sketch


def _call(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(arguments)})"


class RowSums(Groups):
    """SUM, or PROD as a sum of logarithms."""

    how = "by matrix rows"
    is_probed = False

    def declare(self) -> None:
        loop = self.stage.loops[-1]
        self.operand, self.key = loop.goal.source, loop.keys[0]
        self.logs = self.aggregator == PROD
        self.picks, self.scales = self.array("picks", CODE), self.array("scales", REAL)
        self.picked = f"{self.name}_picked"
        self.chosen = f"{self.picks}[:{self.picked}]", f"{self.scales}[:{self.picked}]"
        self.found = f"{self.columns[self.keys[0]]}[{self.size}:]"
        self.totals = self.array("logs", REAL) if self.logs else f"{self.weights}[{self.size}:]"
        self.sums = self.cells("sums", -0.0)
        self.matrix = self.read_matrix()

    def read_matrix(self) -> dict[str, str]:
        return self.fields(Matrix._fields, "matrix", self.key, self.logs)

    def fields(self, names: tuple[str, ...], *request: Any) -> dict[str, str]:
        return {x: self.source.part(self.operand, x, "field", x, *request) for x in names}

    def cells(self, label: str, fill: float, dtype: str = REAL, column: int | None = None) -> str:
        """An array with a cell for each of the matrix's columns, or each value of `column`."""
        types = (self.operand.types[1 - self.key if column is None else column],)
        buffer = Buffer(f"{self.name}_{label}", dtype, "cells", types=types, fill=fill)
        return self.source.buffer(buffer)

    def begin_key(self) -> None:
        super().begin_key()
        self.source.line(f"{self.picked} = 0")

    def pick(self, code: str, scale: str) -> None:
        source = self.source
        with source.scope(f"if {code} < len({self.matrix['places']}):"):
            with source.scope(f"if {self.picked} == len({self.picks}):"):
                source.line(f"return {NO_ROOM - self.number}")
            source.line(f"{self.picks}[{self.picked}] = {code}")
            source.line(f"{self.scales}[{self.picked}] = {scale}", f"{self.picked} += 1")

    def finish(self) -> None:
        source = self.source
        self.need_room(f"{self.matrix['width']} + 1")
        adding = *self.chosen, *self.matrix.values(), self.sums
        if self.logs:
            self.take(_call("add_log_rows", *adding, self.cells("wholes", 0.0)))
        else:
            self.take(_call("add_rows", *adding))
        if self.is_probed:
            self.declare_slots()
        if self.logs or self.is_probed:
            with source.scope():
                row = self.each_row()
                if self.logs:
                    total = f"{self.totals}[{row} - {self.start}]"
                    source.line(f"{self.weights}[{row}] = from_log2({total})")
                if self.is_probed:
                    source.line(f"{self.slots}[{self.slot_of_row(row)}] = {row} + 1")

    def take(self, adding: str) -> None:
        """Lists the sums that the call `adding` leaves."""
        touched = f"{self.name}_touched"
        layout = (self.matrix[name] for name in ("offsets", "columns", "width"))
        taking = self.chosen[0], *layout, touched, self.sums, self.found, self.totals
        self.source.line(f"{touched} = {adding}", f"{self.size} += {_call('take_sums', *taking)}")

    def end_key(self) -> None:
        if self.is_probed:
            super().end_key()


class BestSums(RowSums):
    """Sums that only a top-k reads. A sketch of the matrix rules most of them out."""

    how = "by a sketch of matrix rows"

    def read_matrix(self) -> dict[str, str]:
        return self.fields(Sketch._fields, "sketch", self.key)

    def compressed(self, key: int) -> tuple[str, str, str]:
        """The matrix's exact entries, grouped by the column `key`."""
        part, node, keys = self.source.part, self.operand, (key,)
        return (
            part(node, "offsets", "offsets", keys),
            part(node, "column", "column", keys, 1 - key),
            part(node, "terms", "terms", keys, False),
        )

    def finish(self) -> None:
        assert self.stage.limit
        source, count = self.source, f"{self.name}_candidates"
        by_row, by_column = self.compressed(self.key), self.compressed(1 - self.key)
        self.need_room(f"{self.matrix['width']} + 1")
        scratch = (
            source.number(self.stage.limit.value, "limit"),
            self.cells("guesses", 0.0, "float32"),
            source.buffer(Buffer(f"{self.name}_maxima", "float32", "fixed", times=LANES)),
        )
        finding = *self.chosen, *self.matrix.values(), by_column[0], *scratch, self.found
        source.line(f"{count} = {_call('find_candidates', *finding)}")
        with source.scope(f"if {count} >= 0:"):
            scales = self.cells("by_row", 0.0, column=self.key)
            adding = *self.chosen, *by_column, scales, self.found, count, self.totals
            source.line(_call("add_columns", *adding), f"{self.size} += {count}")
        with source.scope("else:"):
            self.take(_call("add_entries", *self.chosen, *by_row, self.sums))
