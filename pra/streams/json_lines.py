"""From lines of JSON to cells: with Polars where that is sure to agree with reading each line."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from pra.compiler.errors import Error
from pra.convert import FileTable
from pra.streams.blocks import Block
from pra.tables.cells import Cells
from pra.tables.records import RecordCells
from pra.tables.schema import Schema
from pra.tables.sources import cells_of

FEW_LINES = 100
# An unescaped quote and a colon. It may match at the start of a text too, which only costs time.
_KEY_WITH_VALUE = r'[^\\](?:\\\\)*"\s*:\s*[^n\s]'


def read(block: Block, origin: str, schema: Schema, learning: bool) -> tuple[Any, Cells]:
    """The numbers of the lines that are not blank, and their cells."""
    if block.size > FEW_LINES and (frame := _frame(block, schema, learning)) is not None:
        numbers = np.arange(block.first, block.first + block.size)
        return numbers, cells_of(FileTable(frame, origin, numbers), schema.choices.absent)
    lines = dict(block.numbered())
    kept = list(lines)
    records = [_record(line, f"{origin}, line {number}") for number, line in lines.items()]
    return kept, RecordCells(
        records, schema.choices.absent, lambda row: f"{origin}, line {kept[row]}"
    )


def _record(line: bytes, place: str) -> dict[str, Any]:
    try:
        record = json.loads(line.decode())
    except UnicodeDecodeError:
        raise Error(f"{place}: not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise Error(f"{place}: not JSON ({error.msg}, at column {error.colno})") from None
    except (ValueError, RecursionError):
        raise Error(f"{place}: its JSON is too deep, or has too long a number") from None
    if not isinstance(record, dict):
        raise Error(f"{place}: not a JSON object")
    return record


def _frame(block: Block, schema: Schema, learning: bool) -> Any:
    """The known keys' columns, or None: a line is odd, or may bring a new attribute."""
    import polars as pl

    choices = schema.choices
    kinds = {**schema.kinds, choices.label: schema.label_kind}
    kinds |= {choices.count: "number"} if choices.count else {}
    for name in (*choices.ignore, *([choices.id] if choices.id else ())):
        kinds[name] = "category"
    leaves = {n: pl.Float64 if kind == "number" else pl.String for n, kind in kinds.items()}
    if any(json.dumps(name).encode() in block.content for name in leaves if "." in name):
        return None  # a key with a dot of its own
    try:
        frame = pl.read_ndjson(block.content, schema=_nested(leaves))
    except (pl.exceptions.PolarsError, Error):
        return None
    if len(frame) < block.size:  # blank lines would spoil the numbering
        return None
    if learning and not (choices.attributes and schema.kinds.keys() >= set(choices.attributes)):
        keys = pl.Series([block.content]).cast(pl.String).str.count_matches(_KEY_WITH_VALUE).item()
        return frame if keys == _values(frame) else None
    return frame


def _nested(leaves: dict[str, Any]) -> dict[str, Any]:
    import polars as pl

    inner: dict[str, dict[str, Any]] = {}
    for name, kind in leaves.items():
        key, dot, rest = name.partition(".")
        if dot and key in leaves:
            raise Error(f"`{key}` is both a value and an object")
        if dot:
            inner.setdefault(key, {})[rest] = kind
    plain = {name: kind for name, kind in leaves.items() if "." not in name}
    return plain | {key: pl.Struct(_nested(fields)) for key, fields in inner.items()}


def _values(columns: Iterable[Any]) -> int:
    return sum(
        each.count() + (_values(each.struct.unnest()) if each.dtype.is_nested() else 0)
        for each in columns
    )
