"""Lists that aggregate: a row merges into its group as it is added."""

from collections.abc import Collection, Sequence

from pra.compiler.ir.aggregators import COUNT_OF_ROW, PROD, WEIGHT, left, right
from pra.compiler.ir.expressions import ONE, Expr, substitute
from pra.compiler.ir.nodes import Aggregate
from pra.compiler.loops.arithmetic import Value, value_of
from pra.compiler.loops.lists import RowList
from pra.compiler.loops.pipeline import Loop, Stage
from pra.compiler.loops.source import CODE, NO_ROOM, REAL, WIDE, Buffer, Source
from pra.kernels.ranking import LANES
from pra.kernels.rows import Matrix


class Groups(RowList):
    """Finds a group's row through `slots`, which holds the row's position plus 1. A slot is the
    group's codes read as one number or, where those would be too many, found by hashing."""

    how = "dense"

    def __init__(
        self, source: Source, stage: Stage, number: int, is_result: bool, coded: Collection[int]
    ) -> None:
        super().__init__(source, stage, number, is_result, coded)
        assert isinstance(stage.node, Aggregate)
        self.node, self.aggregator = stage.node, stage.node.aggregator
        self.keys = [column for column in stage.inner if column < self.node.key_count]
        self.slots = f"{self.name}_slots"
        self.declare()

    def declare(self) -> None:
        parts, dtype = range(len(self.aggregator.lift)), WIDE if self.traits.wide else REAL
        self.states: list[str] = []
        if self.node.gives_states:
            self.states = [self.columns[self.node.key_count + part] for part in parts]
        elif self.weights:  # the first part of the state becomes the weight
            self.states = [self.weights, *(self.array(f"state{p}", dtype) for p in parts[1:])]
        if self.keys:
            self.declare_slots()
        if self.stage.hashed:
            self.used = self.array("used", CODE)

    def declare_slots(self) -> None:
        types = tuple(self.node.types[column] for column in self.keys)
        self.source.buffer(
            Buffer(self.slots, CODE, "slots", self.number, fill=0)
            if self.stage.hashed
            else Buffer(self.slots, CODE, "cells", types=types, fill=0)
        )

    def cell(self, values: Sequence[str] | dict[int, str]) -> str:
        cell = values[self.keys[0]]
        for column in self.keys[1:]:
            cell = f"({cell} * {self.source.domain(self.node.types[column], 'size')} + {values[column]})"
        return cell

    def slot(self, values: Sequence[str]) -> str:
        """Writes the search for a group's slot, and returns the slot."""
        if not self.stage.hashed:
            return self.cell(values)
        slot, digest = self.source.name("slot"), "0"
        for column in self.keys:
            digest = f"mixed({digest}, {values[column]})"
        mask, row = f"(len({self.slots}) - 1)", f"{self.slots}[{slot}] - 1"
        differs = " or ".join(f"{self.columns[c]}[{row}] != {values[c]}" for c in self.keys)
        self.source.line(f"{slot} = {digest} & {mask}")
        with self.source.scope(f"while {self.slots}[{slot}] and ({differs}):"):
            self.source.line(f"{slot} = ({slot} + 1) & {mask}")
        return slot

    def find(self, values: Sequence[str]) -> str:
        slot, row = self.slot(values), self.source.name("row")
        self.source.line(f"{row} = {self.slots}[{slot}] - 1")
        return row

    def lifted(self, values: Sequence[str], weight: Value, count: str | None) -> list[Value]:
        """The state of the row alone, in variables."""
        wide = self.traits.wide
        if self.node.takes_states:
            return [Value(text, wide) for text in values[self.node.key_count :]]
        known: dict[Expr, Value] = {WEIGHT: weight, COUNT_OF_ROW: Value(count or "1.0")}
        parts = []
        for part in self.aggregator.lift if self.states else ():
            part = part if count else substitute(part, {COUNT_OF_ROW.name: ONE})
            name = self.source.name("part")
            self.source.line(f"{name} = {value_of(part, known, self.source).as_wide(wide)}")
            parts.append(Value(name, wide))
        return parts

    def computed(self, expr: Expr, state: Sequence[str], new: Sequence[Value] = ()) -> str:
        known: dict[Expr, Value] = {right(part): value for part, value in enumerate(new)}
        known.update({left(part): Value(x, self.traits.wide) for part, x in enumerate(state)})
        return value_of(expr, known, self.source).as_wide(self.traits.wide)

    def merge(self, state: Sequence[str], new: Sequence[Value]) -> None:
        if state:
            merged = (self.computed(part, state, new) for part in self.aggregator.merge)
            with self.source.scope("else:"):
                self.source.line(f"{', '.join(state)} = {', '.join(merged)}")

    def add(self, values: Sequence[str], weight: Value, count: str | None) -> None:
        source, new = self.source, self.lifted(values, weight, count)
        slot, row = self.slot(values), source.name("row")
        source.line(f"{row} = {self.slots}[{slot}]")
        with source.scope(f"if {row} == 0:"):
            self.need_room()
            source.line(*(f"{self.columns[c]}[{self.size}] = {values[c]}" for c in self.keys))
            for array, part in zip(self.states, new, strict=True):
                source.line(f"{array}[{self.size}] = {part.text}")
            if self.stage.hashed:
                source.line(f"{self.used}[{self.size}] = {slot}")
            source.line(f"{self.size} += 1", f"{self.slots}[{slot}] = {self.size}")
        self.merge([f"{array}[{row} - 1]" for array in self.states], new)

    def each_row(self) -> str:
        row = self.source.name("row")
        self.source.open(f"for {row} in range({self.start}, {self.size}):")
        return row

    def finish(self) -> None:
        if self.weights and self.aggregator.finish != left():
            with self.source.scope():
                row = self.each_row()
                weight = self.computed(self.aggregator.finish, [f"{s}[{row}]" for s in self.states])
                self.source.line(f"{self.weights}[{row}] = {weight}")

    def slot_of_row(self, row: str) -> str:
        if self.stage.hashed:
            return f"{self.used}[{row}]"
        return self.cell({column: f"{self.columns[column]}[{row}]" for column in self.keys})

    def end_key(self) -> None:
        with self.source.scope():
            self.source.line(f"{self.slots}[{self.slot_of_row(self.each_row())}] = 0")


class OneGroup(Groups):
    """All of an outer key's rows form one group, whose state stays in registers."""

    how = "in registers"

    def begin_key(self) -> None:
        super().begin_key()
        self.seen = f"{self.name}_seen"
        self.state = [f"{self.name}_part{part}" for part in range(len(self.states))]
        zero = "0j" if self.traits.wide else "0.0"
        self.source.line(f"{self.seen} = False", *(f"{part} = {zero}" for part in self.state))

    def add(self, values: Sequence[str], weight: Value, count: str | None) -> None:
        new = self.lifted(values, weight, count)
        with self.source.scope(f"if not {self.seen}:"):
            self.source.line(f"{self.seen} = True")
            self.source.line(*(f"{a} = {b.text}" for a, b in zip(self.state, new, strict=True)))
        self.merge(self.state, new)

    def finish(self) -> None:
        with self.source.scope(f"if {self.seen}:"):
            weight = self.computed(self.aggregator.finish, self.state) if self.weights else "1.0"
            values = [""] * self.node.key_count + self.state
            RowList.add(self, values, Value(weight, self.traits.wide), None)

    def end_key(self) -> None:
        pass


class RowSums(Groups):
    """SUM or PROD over whole rows of a matrix. The loops only list the rows and their scales."""

    how = "by matrix rows"
    limit: str | None = None  # only this many of the largest sums will be read
    is_probed = False

    def declare(self) -> None:
        self.loop: Loop = self.stage.loops[-1]
        self.logs = self.aggregator == PROD
        self.picks, self.scales = self.array("picks", CODE), self.array("scales", REAL)
        self.picked = f"{self.name}_picked"
        self.sums = self._cells("sums", -0.0)
        request = "matrix_part", self.loop.keys[0], self.logs
        self.matrix = {
            name: self.source.part(self.loop.goal.source, name, *request, name)
            for name in Matrix._fields
        }

    def _cells(self, label: str, fill: float) -> str:
        types = (self.node.types[self.keys[0]],)
        return self.source.buffer(
            Buffer(f"{self.name}_{label}", REAL, "cells", types=types, fill=fill)
        )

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
        source, matrix = self.source, self.matrix
        picks, touched = f"{self.picks}[:{self.picked}]", f"{self.name}_touched"
        self.need_room(f"{matrix['width']} + 1")
        adding = [picks, f"{self.scales}[:{self.picked}]", *matrix.values(), self.sums]
        add, totals = "add_rows", f"{self.weights}[{self.size}:]"
        if self.logs:
            add, totals = "add_log_rows", self.array("logs", REAL)
            adding.append(self._cells("wholes", 0.0))
        source.line(f"{touched} = {add}({', '.join(adding)})")
        taking = [picks, matrix["offsets"], matrix["columns"], matrix["width"], touched, self.sums]
        take = "take_sums"
        taking += [f"{self.columns[self.keys[0]]}[{self.size}:]", totals]
        if self.limit and not self.logs:
            take = "take_best_sums"
            maxima = source.buffer(Buffer(f"{self.name}_maxima", REAL, "fixed", times=LANES))
            taking += [self.limit, maxima]
        source.line(f"{self.size} += {take}({', '.join(taking)})")
        if self.is_probed:
            self.declare_slots()
        if self.logs or self.is_probed:
            with source.scope():
                row = self.each_row()
                if self.logs:
                    source.line(
                        f"{self.weights}[{row}] = from_log2({totals}[{row} - {self.start}])"
                    )
                if self.is_probed:
                    source.line(f"{self.slots}[{self.slot_of_row(row)}] = {row} + 1")

    def end_key(self) -> None:
        if self.is_probed:
            super().end_key()
