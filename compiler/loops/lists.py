"""The rows that a stage holds for the current outer key, as generated code sees them."""

from collections.abc import Collection, Sequence

from pra.compiler.ir.nodes import STATE, Join
from pra.compiler.ir.traits import traits
from pra.compiler.loops.arithmetic import Value
from pra.compiler.loops.bindings import computed_columns
from pra.compiler.loops.pipeline import Stage
from pra.compiler.loops.source import CODE, NO_ROOM, REAL, WIDE, Buffer, Source


class RowList:
    """Parallel arrays with `size` rows. The last stage's list is the kernel's result: it keeps
    the rows of all keys, and those of the current key begin at `start`."""

    how = "listed"  # for the comment above its loops

    def __init__(
        self, source: Source, stage: Stage, number: int, is_result: bool, coded: Collection[int]
    ) -> None:
        self.source, self.stage, self.number, self.is_result = source, stage, number, is_result
        node = stage.node
        self.name = source.name(type(node).__name__)
        self.size = f"{self.name}_size"
        self.start = f"{self.name}_start" if is_result else "0"
        self.traits = traits(node)
        computed = computed_columns(node, coded) if isinstance(node, Join) else []
        self.columns = {}
        for column in stage.inner:
            is_code = node.types[column] in coded and column not in computed
            is_wide = node.types[column] == STATE and self.traits.wide
            dtype = CODE if is_code else WIDE if is_wide else REAL
            self.columns[column] = self.array(f"column{column}", dtype, is_result)
        self.weights = self.counts = None
        if not self.traits.unit:
            self.weights = self.array("weights", WIDE if self.traits.wide else REAL, is_result)
        if self.traits.counted:
            self.counts = self.array("counts", REAL, is_result)

    def array(self, label: str, dtype: str, is_result: bool = False, times: int = 1) -> str:
        buffer = Buffer(f"{self.name}_{label}", dtype, "rows", self.number, times)
        return self.source.buffer(buffer, is_result)

    def weight(self, row: str) -> Value:
        return Value(f"{self.weights}[{row}]", self.traits.wide) if self.weights else Value("1.0")

    def count(self, row: str) -> str | None:
        return self.counts and f"{self.counts}[{row}]"

    def begin_key(self) -> None:
        self.source.line(f"{self.start} = {self.size}" if self.is_result else f"{self.size} = 0")

    def end_key(self) -> None:
        """Leaves the scratch arrays as the next key expects them."""

    def need_room(self, rows: str = "1") -> None:
        if arrays := [*self.columns.values(), *filter(None, (self.weights, self.counts))]:
            with self.source.scope(f"if {self.size} + {rows} > len({arrays[0]}):"):
                self.source.line(f"return {NO_ROOM - self.number}")

    def add(self, values: Sequence[str], weight: Value, count: str | None) -> None:
        """Takes one row. `values` has an entry for the outer key's column too."""
        self.need_room()
        for column, array in self.columns.items():
            self.source.line(f"{array}[{self.size}] = {values[column]}")
        if self.weights:
            self.source.line(f"{self.weights}[{self.size}] = {weight.as_wide(self.traits.wide)}")
        if self.counts:
            self.source.line(f"{self.counts}[{self.size}] = {count or '1.0'}")
        self.source.line(f"{self.size} += 1")

    def finish(self) -> None:
        """Completes the rows, once all have been added."""

    def find(self, values: Sequence[str]) -> str:
        """Looks a row up by all its columns. Returns a variable with its position, or −1."""
        raise NotImplementedError
