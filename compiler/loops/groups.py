"""Lists that aggregate: a row merges into its group as it is added."""

from collections.abc import Collection, Sequence
from math import nan

from pra.compiler.ir.aggregators import COUNT_OF_ROW, WEIGHT, left, right
from pra.compiler.ir.expressions import ONE, Expr, substitute
from pra.compiler.ir.nodes import Aggregate
from pra.compiler.loops.arithmetic import Value, value_of
from pra.compiler.loops.lists import RowList
from pra.compiler.loops.pipeline import Stage
from pra.compiler.loops.source import CODE, OVERFLOW, REAL, WIDE, Buffer, Source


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
        self.hashed = stage.layout == "hashed"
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
        if self.hashed:
            self.used = self.array("used", CODE)

    def declare_slots(self) -> None:
        types = tuple(self.node.types[column] for column in self.keys)
        self.source.buffer(
            Buffer(self.slots, CODE, "slots", self.number, fill=0)
            if self.hashed
            else Buffer(self.slots, CODE, "cells", types=types, fill=0)
        )

    def cell(self, values: Sequence[str] | dict[int, str]) -> str:
        cell = values[self.keys[0]]
        for column in self.keys[1:]:
            extent = self.source.domain(self.node.types[column], "size")
            cell = f"({cell} * {extent} + {values[column]})"
        return cell

    def slot(self, values: Sequence[str]) -> str:
        """Writes the search for a group's slot, and returns the slot."""
        if not self.hashed:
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
            if self.hashed:
                source.line(f"{self.used}[{self.size}] = {slot}")
            source.line(f"{self.size} += 1", f"{self.slots}[{slot}] = {self.size}")
        self.merge([f"{array}[{row} - 1]" for array in self.states], new)

    def list_state(self, keys: list[str], state: list[str]) -> None:
        """Adds a finished group whose state was kept outside the list."""
        weight = self.computed(self.aggregator.finish, state) if self.weights else "1.0"
        RowList.add(self, keys + state, Value(weight, self.traits.wide), None)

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
        if self.hashed:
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
            self.list_state([""] * self.node.key_count, self.state)

    def end_key(self) -> None:
        pass


class Cells(Groups):
    """For many rows in few groups. A state whose first part is NaN has met no row."""

    how = "swept"

    def declare_slots(self) -> None:
        types = tuple(self.node.types[column] for column in self.keys)
        self.extents = [self.source.domain(kind, "size") for kind in types]
        self.width = max(1, len(self.states))
        dtype = (WIDE if self.traits.wide else REAL) if self.states else "uint8"
        fill = nan if self.states else 0
        self.source.buffer(Buffer(self.slots, dtype, "cells", 0, self.width, types, fill))

    def state_at(self, cell: str) -> list[str]:
        name = self.source.name("cell")
        self.source.line(f"{name} = {cell}" + (f" * {self.width}" if self.width > 1 else ""))
        parts = (f"{name} + {part}" if part else name for part in range(self.width))
        return [f"{self.slots}[{part}]" for part in parts]

    def add(self, values: Sequence[str], weight: Value, count: str | None) -> None:
        source, new = self.source, self.lifted(values, weight, count)
        state = self.state_at(self.cell(values))
        if not self.states:
            return source.line(f"{state[0]} = 1")
        with source.scope(f"if {state[0]} != {state[0]}:"):
            source.line(*(f"{a} = {b.text}" for a, b in zip(state, new, strict=True)))
        self.merge(state, new)
        with source.scope(f"if {state[0]} != {state[0]}:"):
            source.line(f"return {OVERFLOW}")

    def finish(self) -> None:
        source, codes = self.source, {column: self.source.name("code") for column in self.keys}
        with source.scope():
            for code, extent in zip(codes.values(), self.extents, strict=True):
                source.open(f"for {code} in range({extent}):")
            state = self.state_at(self.cell(codes))
            source.open(f"if {state[0]} == {state[0] if self.states else 1}:")
            self.list_state([codes.get(at, "") for at in range(self.node.key_count)], state)
            source.line(f"{state[0]} = {'nan' if self.states else 0}")

    def end_key(self) -> None:
        pass
