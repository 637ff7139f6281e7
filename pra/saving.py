"""Saving a model as its program and what it has learnt, and loading it again.

Kernels check no bounds, so nothing in a file is believed, whatever its checksum says.
"""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pra import modelfile
from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.convert import to_bag
from pra.modelfile import Damaged, field
from pra.relation import Relation
from pra.text import Tokeniser

if TYPE_CHECKING:
    from pra.model import Model


def save(model: "Model", path: str | os.PathLike[str]) -> None:
    """Writes one file, whole or not at all."""
    program = model.program
    arrays: list[Array] = []
    header = {
        "program": program.text,
        "origin": os.path.basename(program.origin),
        "parameters": {name: np.asarray(value).item() for name, value in program.params.items()},
        "output": program.output,
        "relations": {name: _record(rows, arrays) for name, rows in model.data.items()},
    }
    modelfile.write(_named(path), header, arrays)


def load(path: str | os.PathLike[str], threads: int | None = None) -> "Model":
    """The model that was saved at `path`. Nothing in the file is run as Python."""
    from pra.model import Model
    from pra.program import Program

    try:
        header, arrays = modelfile.read(_named(path))
        text, origin = field(header, "program", str), field(header, "origin", str)
        params, output = field(header, "parameters", dict), field(header, "output", str | None)
        records = field(header, "relations", dict)
        data = {name: _relation(record, arrays) for name, record in records.items()}
    except Damaged as fault:
        raise Error(f"{path} is damaged: {fault}", fix="Restore it, or fit it again.") from None
    try:
        program = Program(text, origin, params, output, threads)
        for name, port in program.plan(data).inputs.items():
            if name in data:
                to_bag(data[name], port)  # which checks its width
        return Model(program, data)
    except Error as error:
        raise Error(f"cannot load {path}: {error.message}", error.site, error.fix) from None


def _named(path: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        raise Error(f"a model's path is text or a pathlib.Path, not {type(path).__name__}")
    return os.fspath(path)


def _record(relation: Relation, arrays: list[Array]) -> dict[str, Any]:
    """The relation for the header. Its numbers go into `arrays`, and are named by their place."""

    def stored(array: Array | None) -> Any:
        if array is None:
            return None
        if array.dtype == object:
            if not _is_unicode(texts := array.tolist()):
                raise Error("cannot save a constant that is not valid Unicode")
            return texts
        arrays.append(array)
        return len(arrays) - 1

    bag = relation.bag
    # Some array always has an item for each row, so that a file's length bounds its rows.
    keeps_runs = any(column.runs is None for column in bag.columns)
    weights = np.ones(bag.size) if bag.weights is None and not bag.columns else bag.weights
    columns = [
        {"runs": stored(column.runs)}
        if keeps_runs and column.runs is not None
        else {"values": stored(column.positions())}
        for column in bag.columns
    ]
    for record, column in zip(columns, bag.columns, strict=True):
        record.update(labels=stored(column.labels), written=column.written)
    return {
        "size": int(bag.size),
        "columns": columns,
        "weights": stored(weights),
        "counts": stored(bag.counts),
        "tokeniser": relation.tokeniser and relation.tokeniser.to_dict(),
    }


def _relation(record: Any, arrays: Sequence[Array]) -> Relation:
    size = field(record, "size", int)
    columns = tuple(_column(each, size, arrays) for each in field(record, "columns", list))
    weights, counts = _array(record, "weights", "fc", arrays), _array(record, "counts", "f", arrays)
    lengths = {len(x) for x in (weights, counts, *(c.values for c in columns)) if x is not None}
    if lengths != {size}:
        raise Damaged("a relation's arrays do not have an item for each row")
    if counts is not None and counts.min(initial=1) <= 0:
        raise Damaged("a count is not positive")
    options = field(record, "tokeniser", dict | None)
    try:
        tokeniser = None if options is None else Tokeniser().with_options(**options)
    except Error as error:
        raise Damaged(f"in its tokeniser, {error.message}") from None
    return Relation(Bag(columns, int(size), weights, counts), tokeniser=tokeniser)


def _column(record: Any, size: int, arrays: Sequence[Array]) -> Column:
    written, labels = field(record, "written", bool), _labels(record, arrays)
    values = _array(record, "values", "iuf" if labels is None else "iu", arrays)
    runs = _array(record, "runs", "iu", arrays)
    if runs is not None and values is None:
        if not len(runs) or runs[0] != 0 or runs[-1] != size or (runs[1:] < runs[:-1]).any():
            raise Damaged("a column's runs do not rise from 0 to its size")
        needed = len(runs) - 1
    elif values is not None and runs is None:
        needed = 0 if labels is None or not len(values) else int(values.max()) + 1
        if labels is not None and values.min(initial=0) < 0:
            raise Damaged("a column has a negative position")
    else:
        raise Damaged("a column needs either values or runs")
    if labels is not None and needed > len(labels):
        raise Damaged("a column has a position beyond its labels")
    return Column(values, labels, runs, written)


def _labels(record: Any, arrays: Sequence[Array]) -> Array | None:
    if isinstance(texts := record.get("labels"), list):
        if set(map(type, texts)) - {str} or not _is_unicode(texts):
            raise Damaged("a label is not text")
        labels, distinct = np.array(texts, object), len(set(texts))
    elif (numbers := _array(record, "labels", "iuf", arrays)) is not None:
        labels, distinct = numbers, len(np.unique(numbers))
    else:
        return None
    if distinct < len(labels):
        raise Damaged("a label occurs twice")
    return labels


def _is_unicode(texts: list[str]) -> bool:
    return not re.search(r"[\ud800-\udfff]", "".join(texts))


def _array(record: Any, name: str, kinds: str, arrays: Sequence[Array]) -> Array | None:
    if (place := field(record, name, int | None)) is None:
        return None
    if not 0 <= place < len(arrays) or arrays[place].dtype.kind not in kinds:
        raise Damaged(f"its `{name}` is not an array of the right type")
    array: Array = arrays[place]
    if array.dtype.kind in "fc" and not np.isfinite(array).all():
        raise Damaged(f"its `{name}` has a number that is not finite")
    return array
