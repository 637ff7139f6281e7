"""Whatever a user calls a table: a frame, a file, dicts, a matrix, or a query's result."""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from pra import files
from pra.compiler.errors import Error
from pra.convert import FileTable
from pra.tables.cells import Cells, Missing
from pra.tables.records import RecordCells


def cells_of(table: Any, missing: Missing, wanted: Collection[str] = ()) -> Cells:
    if isinstance(table, list | tuple):
        return RecordCells(table, missing, lambda row: f"row {row + 1}")
    if isinstance(table, Cells):
        return table
    from pra.tables.frames import FrameCells, flattened, recased  # which imports Polars

    if isinstance(table, str | os.PathLike):
        table = files.read_table(os.fspath(table))
    elif not isinstance(table, FileTable):
        table = FileTable(frame_of(table), "the table")
    frame = recased(flattened(table.frame), wanted)
    return FrameCells(FileTable(frame, table.origin, table.lines, table.written), missing)


def frame_of(table: Any) -> Any:
    import polars as pl

    if hasattr(table, "iloc") and hasattr(table, "columns"):
        return _named(table.columns, (cells for _, cells in table.items()))
    if hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    if not isinstance(table, Mapping):
        fix = "Give a frame, a file's path, a list of dicts, a dict of columns, or sql(...)."
        raise Error(f"a {type(table).__name__} is not a table", fix=fix)
    lengths = {
        len(cells) if hasattr(cells, "__len__") and not isinstance(cells, str | Mapping) else -1
        for cells in table.values()
    }
    if len(lengths) > 1 or -1 in lengths:
        raise Error("a dict as a table holds columns of one length", fix="Put one item in a list.")
    return _named(table, table.values())


def _named(headings: Iterable[Any], columns: Iterable[Any]) -> Any:
    from pra.tables.frames import from_columns

    names = list(map(str, headings))
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise Error(f"two columns are called `{twice[0]}`", fix="Rename one.")
    return from_columns(dict(zip(names, columns, strict=True)))


def sql(query: str, database: Any) -> FileTable:
    """A query's result, from a DB-API connection or from a SQLite or DuckDB file, read-only."""
    if isinstance(database, str | os.PathLike):
        with closing(_connect(Path(database))) as connection:
            return sql(query, connection)
    try:
        # DuckDB's cursor is another connection, which would not see this one's temporary tables.
        cursor = database if hasattr(database, "fetchall") else database.cursor()
        cursor.execute(query)
        if cursor.description is None:
            raise Error("the SQL gives no table", fix="Write a SELECT.")
        names = [column[0] for column in cursor.description]
        if hasattr(cursor, "pl") and len(set(names)) == len(names):  # by columns, much faster
            return FileTable(cursor.pl(), "the query's result")
        rows = cursor.fetchall()
    except Error:
        raise
    except Exception as error:  # drivers' errors have no other class in common
        raise Error(f"the database refused the query: {error}") from error
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return FileTable(_named(names, columns), "the query's result")


def _connect(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    if start.startswith(b"SQLite format 3"):
        return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    if start[8:12] != b"DUCK":
        raise Error(f"{path} is neither a SQLite nor a DuckDB database")
    try:
        import duckdb
    except ImportError:
        raise Error(f"{path} needs an extra", fix="Install pdatalog[duckdb].") from None
    try:
        return duckdb.connect(path, read_only=True)
    except duckdb.Error as error:
        raise Error(f"cannot open {path}: {error}") from None
