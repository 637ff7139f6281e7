"""The one way in for every file of data."""

import io
import json
import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pra.compiler.errors import Error
from pra.convert import FileTable
from pra.files.delimited import split_rows
from pra.files.grid import to_table, without_blanks
from pra.files.options import ReadOptions
from pra.files.source import origin_of, read_bytes, read_text
from pra.relation import Relation

SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "excel",
    ".xls": "excel",
    ".ods": "excel",
    ".pd": "facts",
}
EXACT = "exact_weight"  # in our Parquet files, the weights as decimals where floats will not do
_FAR_WEIGHT = r'([{,]\s*"(?i:weight)"\s*:\s*)(-?[\d.]+[eE][-+]?0*(?:[3-9]\d\d|[1-9]\d{3,}))'


def read(path: str | Path, predicate: str | None = None, **options: Any) -> FileTable | Relation:
    """A file's rows, as data for a program. The options are the fields of `ReadOptions`.

    `predicate` chooses among those that a file of facts has.
    """
    settled = _settled(path, options)
    if settled.format == "facts":
        from pra.files.facts import read_facts  # which imports the parser

        return read_facts(read_text(path, settled.encoding), origin_of(path), predicate)
    return read_table(path, **options)


def read_table(path: str | Path, **options: Any) -> FileTable:
    """A table, with a Polars `frame`. A text file's cells are text, and null where missing."""
    settled = _settled(path, options)
    if settled.format not in _READERS:
        fix = f"The formats of tables are {', '.join(_READERS)}."
        raise Error(f"cannot read {origin_of(path)} as a table of {settled.format}", fix=fix)
    table = _READERS[settled.format](path, settled)
    _warn_of_lookalikes(table)
    return table


def _warn_of_lookalikes(table: FileTable) -> None:
    """Constants are kept as written, so an accent stored in two ways makes two of them."""
    import polars as pl

    for column in table.frame.select(pl.col(pl.String)):
        accented = column.filter(column.str.len_bytes() > column.str.len_chars()).unique()
        composed = accented.str.normalize("NFC")
        if len(odd := accented.filter(composed.is_duplicated() & (composed != accented))):
            row = column.is_in(odd.to_list()).arg_true()[0]
            warnings.warn(
                f"{table.place(row)}: {column[row]!a:.60} looks like another value of its column, "
                "but is spelt with other Unicode characters, so it counts as a different one",
                stacklevel=3,
            )


def _settled(path: str | Path, given: dict[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    if unknown := given.keys() - known:
        raise Error(f"there is no option {min(unknown)}", fix=f"Choose from {', '.join(known)}.")
    options = ReadOptions(**given)
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    return replace(options, format=options.format or SUFFIXES.get(suffix, "csv"))


def _delimited(path: str | Path, options: ReadOptions) -> FileTable:
    if options.format == "tsv":
        options = replace(options, separator=options.separator or "\t")
    origin = origin_of(path)
    return to_table(split_rows(read_text(path, options.encoding), origin, options), origin, options)


def _json_lines(path: str | Path, options: ReadOptions) -> FileTable:
    import polars as pl

    origin = origin_of(path)
    lines = pl.Series([read_text(path, options.encoding)]).str.split("\n").explode()
    numbers = (lines.str.strip_chars() != "").arg_true()
    numbers = numbers.filter(numbers >= options.skip_lines)
    if numbers.is_empty():
        return FileTable(pl.DataFrame(), origin)
    lines, numbers = lines.gather(numbers), numbers + 1
    if far := bool(lines.str.contains(_FAR_WEIGHT).any()):  # as a float it would be 0 or infinite
        lines = lines.str.replace(_FAR_WEIGHT, '$1"$2"')
    try:
        frame = pl.read_ndjson(lines.str.join("\n").item().encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        odd = (n for n, line in zip(numbers, lines, strict=True) if not _is_object(line))
        if (number := next(odd, None)) is None:
            raise Error(f"cannot read {origin} as JSON Lines: {error}") from None
        fix = 'Each line holds one row, as in {"term": "rain", "doc": "d1"}. JSON has no NaN.'
        raise Error(f"{origin}, line {number}: not a whole JSON object", fix=fix) from None
    return _typed(FileTable(frame, origin, numbers.to_numpy(), written=far), options)


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line, parse_constant=int), dict)  # int refuses NaN
    except (ValueError, RecursionError):
        return False


def _parquet(path: str | Path, options: ReadOptions) -> FileTable:
    import polars as pl

    try:
        frame = pl.read_parquet(io.BytesIO(read_bytes(path)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Error(f"cannot read {origin_of(path)} as Parquet: {error}") from None
    if far := frame.columns[-2:] == ["weight", EXACT]:
        frame = frame.drop("weight").rename({EXACT: "weight"})
    return _typed(FileTable(frame, origin_of(path), written=far), options)


def _typed(table: FileTable, options: ReadOptions) -> FileTable:
    import polars as pl

    if options.missing is None:
        return table
    marked = pl.col(pl.String).replace(options.missing, None)
    return replace(table, frame=table.frame.with_columns(marked))


def _excel(path: str | Path, options: ReadOptions) -> FileTable:
    import polars as pl

    origin = origin_of(path)
    try:
        import fastexcel
    except ImportError:
        raise Error(f"{origin} needs an extra", fix="Install pdatalog[excel].") from None
    try:
        book = fastexcel.read_excel(read_bytes(path))
        texts, numbers = (
            book.load_sheet(
                options.sheet or 0, header_row=None, skip_rows=0, dtypes=kind
            ).to_polars()
            for kind in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise Error(f"cannot read {origin} as a workbook: {str(error).splitlines()[0]}") from None
    # As text, numbers come rounded to nine decimal places.
    cells = [
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(text.str.strip_chars().fill_null(""))
        for text, number in zip(texts, numbers, strict=True)
        if text.null_count() < len(text)
    ]
    rows = pl.select(cells=pl.concat_list(cells or [pl.lit("")])).with_row_index("line", offset=1)
    if options.comment:
        rows = rows.filter(~pl.col("cells").list.first().str.starts_with(options.comment))
    return to_table(
        without_blanks(rows).filter(pl.col("line") > options.skip_lines), origin, options
    )


_READERS: dict[str, Callable[[str | Path, ReadOptions], FileTable]] = {
    "csv": _delimited,
    "tsv": _delimited,
    "jsonl": _json_lines,
    "parquet": _parquet,
    "excel": _excel,
}
