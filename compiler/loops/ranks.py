"""Writes a ranking: rule most rows out by a bound, then take the rest from a heap in order."""

from collections.abc import Collection, Sequence

from pra.compiler.ir.nodes import Rank
from pra.compiler.loops.arithmetic import Value
from pra.compiler.loops.lists import RowList
from pra.compiler.loops.source import NO_ROOM, POSITION, REAL, Buffer
from pra.kernels.ranking import LANES

_FIRST_PRUNING = 2 * LANES  # rows


class Contenders(RowList):
    """Rows that only a top-k reads. Now and then, those that cannot win are dropped, and from then
    on none so light is listed."""

    def begin_key(self) -> None:
        super().begin_key()
        self.floor, self.due = f"{self.name}_floor", f"{self.name}_due"
        self.source.line(f"{self.floor}, {self.due} = -inf, {_FIRST_PRUNING}")

    def add(self, values: Sequence[str], weight: Value, count: str | None) -> None:
        assert self.stage.limit
        source, row, kept = self.source, self.source.name("row"), self.source.name("kept")
        with source.scope(f"if not {weight.text} < {self.floor}:"):
            super().add(values, weight, count)
            source.open(f"if {self.size} == {self.due}:")
            lowest = _lowest(self, source.number(self.stage.limit.value, "limit"), self.weights)
            source.line(f"{self.floor}, {kept} = max({self.floor}, {lowest}), 0")
            with source.scope(f"for {row} in range({self.size}):"):
                arrays = *self.columns.values(), self.weights
                source.line(*(f"{array}[{kept}] = {array}[{row}]" for array in arrays))
                source.line(f"{kept} += {self.weights}[{row}] >= {self.floor}")
            source.line(f"{self.size}, {self.due} = {kept}, max({self.due}, 2 * {kept})")


def write_rank(target: RowList, rows: RowList, coded: Collection[int]) -> None:
    source, node = target.source, target.stage.node
    assert isinstance(node, Rank)
    groups = [column for column in rows.columns if column in node.keys]
    limit = source.number(node.limit.value, "limit") if node.limit else None
    row, size, first, place = map(source.name, ("row", "size", "first", "place"))

    # A row's sort keys: its group, its falling weight, its constants, and last the row itself.
    keys = [f"{rows.columns[column]}[{row}]" for column in groups]
    weight = rows.weight(row)
    if weight.wide:
        keys += [f"-wide_rounded({weight.text})[{part}]" for part in (0, 1)]
    elif rows.weights:
        keys.append(f"-rounded({weight.text})")
    for column, array in rows.columns.items():
        if column not in groups:
            key, kind = f"{array}[{row}]", node.types[column]
            keys.append(f"{source.domain(kind, 'order')}[{key}]" if kind in coded else key)
    keys.append(row)
    width = len(keys)
    table, heap = (
        rows.array(source.name("keys"), REAL, times=width),
        rows.array(source.name("heap"), POSITION),
    )
    with source.scope(f"if {rows.size} > len({heap}):"):
        source.line(f"return {NO_ROOM - rows.number}")

    passes = _bound(rows, limit, row) if limit and rows.weights and not groups else None
    source.line(f"{size} = 0")
    with source.scope(f"for {row} in range({rows.size}):"):
        if passes:
            source.open(f"if {passes}:")
        source.line(*(f"{table}[{size} * {width} + {at}] = {key}" for at, key in enumerate(keys)))
        source.line(f"{size} += 1")
    source.line(f"make_heap({heap}, {size}, {table}, {width})", f"{place} = 0.0")

    previous = source.name("previous")
    if groups:
        source.line(f"{previous} = 0")
    more = f"{size} > 0 and {place} < {limit}" if limit and not groups else f"{size} > 0"
    with source.scope(f"while {more}:"):
        source.line(f"{first} = pop_first({heap}, {size}, {table}, {width})", f"{size} -= 1")
        row = source.name("row")
        source.line(f"{row} = int({table}[{first} + {width - 1}])")
        if groups:
            changed = (
                f"{table}[{first} + {at}] != {table}[{previous} + {at}]"
                for at in range(len(groups))
            )
            with source.scope(f"if {' or '.join(changed)}:"):
                source.line(f"{place} = 0.0")
            source.line(f"{previous} = {first}")
        values = [f"{rows.columns.get(column)}[{row}]" for column in range(node.arity)]
        count = rows.count(row)
        if limit:
            with source.scope(f"if {place} < {limit}:"):
                target.add(values, rows.weight(row), count and f"min({count}, {limit} - {place})")
            source.line(f"{place} += {count or '1.0'}")
        else:
            if count:  # each copy of a row has a place of its own
                source.open(f"for _ in range(int({count})):")
            source.line(f"{place} += 1.0")
            target.add(values, Value(place), None)


def _bound(rows: RowList, limit: str, row: str) -> str:
    """Writes the search for a bound, and returns the test that a row must pass."""
    source, scores, slack = rows.source, rows.weights, ""
    if rows.traits.wide:
        scores, slack = rows.array(source.name("scores"), REAL), " - 1e-9"
        with source.scope(f"for {row} in range({rows.size}):"):
            source.line(f"{scores}[{row}] = wide_score({rows.weights}[{row}])")
    return f"{scores}[{row}] >= {_lowest(rows, limit, scores)}{slack}"


def _lowest(rows: RowList, limit: str, scores: str | None) -> str:
    """A variable with a score that the best `limit` rows all reach."""
    source = rows.source
    lanes, lowest = source.name("lanes"), source.name("lowest")
    maxima = source.buffer(Buffer(source.name("maxima"), REAL, "fixed", times=LANES))
    bound = f"lowest_kept({scores}, {rows.size}, {limit}, {lanes}, {maxima})"
    source.line(f"{lanes} = lane_count({rows.size}, {limit})")
    source.line(f"{lowest} = {bound} if {lanes} else -inf")
    return lowest
