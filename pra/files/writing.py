"""Writing a relation, in the order that it has."""

import gzip
import json
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from pra.compiler.bag import Column
from pra.compiler.errors import Error
from pra.files.atomic import replacing
from pra.files.grid import FORMULA, NUMBER
from pra.files.reading import EXACT, SUFFIXES
from pra.relation import Constant, Relation, spell
from pra.weights import beyond_floats, split, to_text

if TYPE_CHECKING:
    import polars as pl

FORMATS = ("text", "facts", "csv", "tsv", "jsonl", "parquet")

_PLAIN = re.compile(r"[\w.][\w.+\-/]*")


def write(
    relation: Relation,
    path: str | Path | None = None,
    format: str | None = None,
    predicate: str = "result",
) -> None:
    """Writes to `path`, whole or not at all, or else to standard output.

    The format is by default the one that the file's name suggests, or text. A name that ends in
    `.gz` is compressed. `predicate` is for the format `facts`.
    """
    name = str(path or "").lower()
    format = format or SUFFIXES.get(Path(name.removesuffix(".gz")).suffix, "text")
    if format not in FORMATS:
        raise Error(f"cannot write the format {format}", fix=f"Choose from {', '.join(FORMATS)}.")
    relation = relation.expanded()
    if path is None or path == "-":
        if format == "parquet" and sys.stdout.isatty():
            raise Error("Parquet is not for a terminal", fix="Name a file with -o.")
        sys.stdout.flush()
        _write(relation, sys.stdout.buffer, format, predicate)
        sys.stdout.buffer.flush()
        return
    with replacing(path) as file:
        if name.endswith(".gz"):
            with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
                _write(relation, packed, format, predicate)
        else:
            _write(relation, file, format, predicate)


def _write(relation: Relation, file: Any, format: str, predicate: str) -> None:
    match format:
        case "text":
            _write_lines(_text(relation), file)
        case "facts":
            _write_lines(_facts(relation, predicate), file)
        case "csv" | "tsv":
            _write_lines(_delimited(relation, "," if format == "csv" else "\t"), file)
        case "jsonl":
            _write_lines(_json_lines(relation), file)
        case "parquet":
            _frame(relation).write_parquet(file)


def _frame(relation: Relation) -> "pl.DataFrame":
    frame = relation.to_polars()
    if not len(far := beyond_floats(relation.exact_weights)):
        return frame
    warnings.warn(
        f"Parquet's floats cannot hold {len(far):,} of the weights, which are 0 or infinite in the "
        f"column `weight`. The column `{EXACT}` has them all as decimals.",
        stacklevel=4,
    )
    return frame.with_columns(_weights(relation).alias(EXACT))


def _write_lines(lines: "pl.Series", file: IO[bytes]) -> None:
    for start in range(0, len(lines), 100_000):
        file.write((lines.slice(start, 100_000).str.join("\n").item() + "\n").encode())


def _text(relation: Relation) -> "pl.Series":
    import polars as pl

    distinct, positions = np.unique(relation.exact_weights, return_inverse=True)
    weights = pl.Series(list(map(to_text, distinct.tolist())), dtype=pl.String).gather(positions)
    cells = _cells(relation, lambda text: text if _PLAIN.fullmatch(text) else spell(text))
    return weights + " (" + _joined(cells, ", ") + ")"


def _facts(relation: Relation, predicate: str) -> "pl.Series":
    import polars as pl

    atoms = pl.repeat(f"{predicate}(", len(relation), eager=True)
    atoms = atoms + _joined(_cells(relation, spell), ", ") + ")"
    lines = _weights(relation) + " " + atoms + ";"
    # A fact's weight is a float64. A rule can give any other.
    far = beyond_floats(relation.exact_weights)
    mantissas, exponents = (each.tolist() for each in split(relation.exact_weights[far]))
    rules = [
        f"{atom} :- {{{mantissa} * 2 ** ({exponent:.0f})}};"
        for atom, mantissa, exponent in zip(atoms.gather(far), mantissas, exponents, strict=True)
    ]
    return lines.scatter(far, rules) if rules else lines


def _delimited(relation: Relation, separator: str) -> "pl.Series":
    import polars as pl

    def cell(text: str) -> str:
        if re.match(FORMULA, text) and not re.fullmatch(NUMBER, text):
            text = "'" + text
        plain = text and text == text.strip() and not re.search('[",;\t\r\n]', text)
        return text if plain else '"' + text.replace('"', '""') + '"'

    header = separator.join(map(cell, (*relation.names, "weight")))
    rows = _joined([*_cells(relation, cell), _weights(relation)], separator)
    return pl.concat([pl.Series([header]), rows])


def _json_lines(relation: Relation) -> "pl.Series":
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    cells = (*_cells(relation, quoted), _weights(relation))
    named = zip((*relation.names, "weight"), cells, strict=True)
    return "{" + _joined([f"{quoted(name)}: " + each for name, each in named], ", ") + "}"


def _cells(relation: Relation, write_text: Callable[[str], Constant]) -> list["pl.Series"]:
    import polars as pl

    def written(column: Column) -> "pl.Series":
        if column.labels is None or column.labels.dtype != object:
            return pl.Series(column.constants()).cast(pl.String).str.strip_suffix(".0")
        labels = pl.Series(list(map(write_text, column.labels)), dtype=pl.String)
        return labels.gather(column.positions())

    return list(map(written, relation.bag.columns))


def _weights(relation: Relation) -> "pl.Series":
    """With every digit that a float64 has, and the exponent that it may not have."""
    import polars as pl

    texts = pl.Series(relation.weights + 0.0).cast(pl.String).str.strip_suffix(".0")
    far = beyond_floats(relation.exact_weights)
    wide = [to_text(weight, 15) for weight in relation.exact_weights[far].tolist()]
    return texts.scatter(far, wide) if wide else texts


def _joined(parts: list["pl.Series"], glue: str) -> Any:
    import polars as pl

    return pl.select(pl.concat_str(parts, separator=glue)).to_series() if parts else ""
