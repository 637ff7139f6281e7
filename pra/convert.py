"""From what users give for a relation (tuples, tables, files) to a checked bag."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from pra import columns
from pra.columns import Place
from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.ir.plan import Port
from pra.kernels.threads import run_each
from pra.relation import Relation
from pra.weights import from_text

if TYPE_CHECKING:
    import polars as pl

_LARGE = 10_000  # rows


@dataclass(frozen=True, eq=False)
class FileTable:
    """A table that remembers where its rows stood in a file. `pra.files.read` makes them."""

    frame: "pl.DataFrame"
    origin: str
    lines: Array | None = None  # each row's first line, from 1
    written: bool = False  # the format has no types: text may stand for numbers

    def place(self, row: int) -> str:
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.origin}, {where}"


def to_bags(data: Mapping[str, Any], ports: Mapping[str, Port], threads: int) -> dict[str, Bag]:
    """The data for one plan. Large frames' linked text columns are numbered together, which spares
    matching their labels one by one."""
    linked: dict[int, list[tuple[str, int, Any]]] = {}
    for name, port in ports.items():
        frame = data[name].frame if isinstance(data[name], FileTable) else data[name]
        if getattr(type(frame), "height", None) and frame.height > _LARGE:
            import polars as pl

            arguments, _ = column_roles(frame.columns, port)
            for at, kind in zip(arguments, port.node.types, strict=True):
                if (series := frame.to_series(at)).dtype == pl.String and not series.has_nulls():
                    linked.setdefault(kind, []).append((name, at, series))
    ready: dict[str, dict[int, Column]] = {name: {} for name in ports}

    def number(group: list[tuple[str, int, Any]]) -> None:
        codes, labels = columns.encode(pl.concat([series for *_, series in group], rechunk=False))
        for name, at, series in group:
            written = getattr(data[name], "written", False)
            ready[name][at] = Column(codes[: len(series)], labels, written=written)
            codes = codes[len(series) :]

    run_each(number, list(linked.values()), threads)
    return {name: to_bag(data[name], port, ready[name]) for name, port in ports.items()}


def to_bag(data: Any, port: Port, ready: Mapping[int, Column] = MappingProxyType({})) -> Bag:
    """`ready` has those of a table's columns that are converted already."""
    name = port.node.name
    if isinstance(data, Relation):
        if len(data.bag.columns) != port.node.arity:
            raise _wrong_width(port, "the relation given for it", data.arity)
        return data.bag
    if isinstance(data, list | tuple):
        return _from_rows(data, port)
    if isinstance(data, FileTable):
        place = data.place
        return _from_table(data.frame, port, lambda i: f"{name} ({place(i)})", ready, data.written)
    if hasattr(data, "__arrow_c_stream__") and (
        hasattr(data, "columns") or hasattr(data, "schema")
    ):
        return _from_table(data, port, lambda row: f"{name}, row {row}", ready)
    if len(getattr(data, "shape", ())) == 2:
        raise Error(
            f"{name} was given a bare matrix, which could hold counts or weights",
            fix="Say which: pra.Relation.from_counts(m) or pra.Relation.from_weights(m).",
        )
    if isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping):
        return _from_rows(list(data), port)
    raise Error(
        f"{name} was given a {type(data).__name__}",
        fix="Give a Relation, a list of tuples, a pandas, Polars or Arrow table, "
        "or pra.files.read(path).",
    )


def _from_rows(rows: Sequence[Any], port: Port) -> Bag:
    name, arity = port.node.name, port.node.arity
    weights = None
    if set(map(type, rows)) - {tuple}:
        rows = [
            tuple(row) if isinstance(row, tuple | list | np.ndarray) else (row,) for row in rows
        ]
    if rows and _is_weighted(rows[0]):
        if not all(pairs := list(map(_is_weighted, rows))):
            raise Error(
                f"{name}, row {pairs.index(False)}: not a (row, weight) pair like the first"
            )
        rows, given = zip(*rows, strict=True)
        place = _cell(lambda row: f"{name}, row {row}", "the weight")
        weights = _amounts(columns.from_values(given, place), place)
    if set(map(len, rows)) - {arity}:
        row = next(row for row, cells in enumerate(rows) if len(cells) != arity)
        fix = "For weights give (row, weight) pairs, or a table with a column named `weight`."
        width = len(rows[row])
        raise _wrong_width(port, f"its row {row}", width, fix if width > arity else None)
    made = [
        columns.from_values(cells, _cell(lambda row: f"{name}, row {row}", f"column {at + 1}"))
        for at, cells in enumerate(zip(*rows, strict=True) if rows else [()] * arity)
    ]
    return Bag(tuple(made), len(rows), weights)


def _is_weighted(row: tuple[Any, ...]) -> bool:
    return len(row) == 2 and isinstance(row[0], tuple | list)


def _from_table(
    table: Any, port: Port, row_place: Place, ready: Mapping[int, Column], written: bool = False
) -> Bag:
    is_pandas = hasattr(table, "iloc")
    if not is_pandas:
        import polars as pl

        table = pl.DataFrame(table)
    names = [str(name) for name in table.columns]
    if not names and not len(table):  # an empty file of JSON Lines, say
        return _from_rows((), port)
    arguments, extras = column_roles(names, port)

    def read(at: int) -> tuple[Column, Place]:
        place = _cell(row_place, f"column `{names[at]}`")
        if is_pandas:
            return _from_pandas(table.iloc[:, at], place), place
        series = table.to_series(at)
        if written and at in extras.values() and series.dtype == pl.String:
            return _parsed(series, place), place
        return columns.from_series(series, place, written), place

    made = tuple(ready.get(at) or read(at)[0] for at in arguments)
    weights, nonnegative = None, False
    if "weight" in extras:
        column, place = read(extras["weight"])
        weights, nonnegative = _amounts(column, place), column.below is not None
    if "count" not in extras:
        return Bag(made, len(table), weights, None, nonnegative)
    column, place = read(extras["count"])
    counts = _amounts(column, place)
    if (bad := (counts.real < 0) | (counts.real % 1 != 0) | (counts.imag != 0)).any():
        fix = "A count is a whole number, 0 or more. For weights, name the column `weight`."
        raise Error(f"{place(int(bad.argmax()))} is {counts[bad.argmax()].real:g}", fix=fix)
    if not counts.all():
        kept = counts > 0
        made = tuple(Column(c.positions()[kept], c.labels, written=c.written) for c in made)
        weights, counts = None if weights is None else weights[kept], counts[kept]
    return Bag(made, len(counts), weights, counts)


def column_roles(names: list[str], port: Port) -> tuple[list[int], dict[str, int]]:
    """The positions of the arguments, and of `weight` and `count` if they are there."""
    name, arity, documented = port.node.name, port.node.arity, port.columns
    keys = [each.strip().lower() for each in names]
    if len(keys) < arity:
        raise _wrong_width(port, f"its table ({', '.join(names)})", len(keys))
    arguments = list(range(arity))
    if documented and set(documented) <= set(keys):
        arguments = [keys.index(key) for key in documented]
    else:
        for at, key in enumerate(keys[:arity]):
            if documented and key in (*documented, "weight", "count") and key != documented[at]:
                raise Error(
                    f"{name} has `{documented[at]}` as column {at + 1}, but its table has `{key}`",
                    fix=f"Name the columns {', '.join(documented)}, or put them in that order.",
                )
    extras: dict[str, int] = {}
    for at, key in enumerate(keys):
        if at not in arguments and (
            key not in ("weight", "count") or extras.setdefault(key, at) != at
        ):
            fix = f"Drop the column `{names[at]}`, or name it `weight` or `count` if it is one."
            raise _wrong_width(port, f"its table ({', '.join(names)})", len(keys), fix)
    return arguments, extras


def _from_pandas(series: Any, place: Place) -> Column:
    if (missing := series.isna().to_numpy()).any():
        raise columns.missing(place(int(missing.argmax())))
    if series.dtype.kind in "iuf":
        return columns.from_numbers(series.to_numpy(), place)
    if series.dtype == object:  # factorising would take True for 1
        return columns.from_values(series.tolist(), place)
    codes, distinct = series.factorize()
    column = columns.from_values(distinct.tolist(), lambda i: place(int((codes == i).argmax())))
    return Column(codes, column.constants())


def _parsed(cells: "pl.Series", place: Place) -> Column:
    """Weights or counts from a text file. Those beyond a float's range keep their size."""
    numbers = cells.cast(float, strict=False)
    if (unread := numbers.is_null() & cells.is_not_null()).any():
        row = unread.arg_true()[0]
        fix = "For a decimal comma, pass --decimal-comma." if "," in cells[row] else None
        raise Error(f"{place(row)} is {cells[row]!r:.60}, not a number", fix=fix)
    far = cells.str.contains(r"[eE][-+]?0*([3-9]\d\d|[1-9]\d{3,16})$").arg_true()
    if far.is_empty():
        return columns.from_series(numbers, place)
    wide = columns.from_series(numbers.scatter(far, 0.0), place).positions().astype(np.complex128)
    wide[far.to_numpy()] = [from_text(cell) for cell in cells.gather(far)]
    return Column(wide)


def _amounts(column: Column, place: Place) -> Array:
    values = column.constants()
    if values.dtype == object:
        raise Error(f"{place(0)} is the text {values[0]!r:.60}, not a number")
    return values if values.dtype.kind == "c" else values.astype(np.float64, copy=False)


def _cell(row_place: Place, column: str) -> Place:
    return lambda row: f"{row_place(row)}: {column}"


def _wrong_width(port: Port, what: str, width: int, fix: str | None = None) -> Error:
    arity = port.node.arity
    has = "1 column" if arity == 1 else f"{arity} columns"
    return Error(f"{port.node.name} has {has}, but {what} has {width}", port.site, fix)
