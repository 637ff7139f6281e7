"""Cutting CSV and TSV text into rows of cells.

Polars' CSV reader pads short rows and cannot say on which line a row stood, so it is not used.
"""

import csv
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pra.compiler.errors import Error
from pra.files.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

_SEPARATORS = "\t,;|"
_NO_QUOTES = "If quotation marks are ordinary characters in this file, pass --no-quotes."


def split_rows(text: str, origin: str, options: ReadOptions) -> "pl.DataFrame":
    """The columns `line` and `cells`."""
    import polars as pl

    lines = pl.Series("text", [text]).str.split("\n").explode().to_frame()
    lines = lines.with_row_index("line", offset=1).slice(options.skip_lines)
    plain = lines.filter(pl.col("text").str.strip_chars() != "")
    if options.comment:
        plain = plain.filter(~pl.col("text").str.starts_with(options.comment))
    separator = options.separator or _separator(plain["text"].head(5).to_list())
    cut = pl.col("text").str.split(separator).list.eval(pl.element().str.strip_chars())
    if options.quotes is False or '"' not in text:
        return plain.select("line", cells=cut)

    records = list(_records(lines["text"].to_list(), separator, origin, options))
    rows = pl.DataFrame(records, {"line": pl.UInt32, "cells": pl.List(pl.String)}, orient="row")
    # Two stray quotation marks look like one cell with line breaks, and swallow the rows between.
    tabs = plain["text"].str.count_matches("\t")
    if options.quotes is None and separator == "\t" and tabs.n_unique() == 1 and tabs[0]:
        swallowed = plain.join(rows, on="line", how="anti")["line"]
        if len(swallowed):
            raise Error(
                f"{origin}, line {swallowed.min()!r}: this is a whole row, but inside quotes",
                fix=f"{_NO_QUOTES} Otherwise pass --quotes.",
            )
    return rows


def _separator(first_lines: list[str]) -> str:
    lines = [re.sub(r'"[^"]*("|$)', "", line) for line in first_lines] or [""]
    if "\t" in lines[0]:
        return "\t"
    # The lines below break ties, and show the separator where the first line is a title.
    in_first = [each for each in _SEPARATORS if each in lines[0]]
    in_last = [each for each in _SEPARATORS if all(each in line for line in lines[-2:])]
    return max(
        [each for each in in_first if each in "".join(lines[1:])] or in_last or in_first or [","],
        key=lambda each: (sum(each in line for line in lines), lines[0].count(each)),
    )


def _records(
    lines: list[str], separator: str, origin: str, options: ReadOptions
) -> Iterator[tuple[int, list[str]]]:
    start = None  # the first line of the row being read

    def feed() -> Iterator[str]:
        nonlocal start
        for number, line in enumerate(lines, options.skip_lines + 1):
            if start is None and options.comment and line.startswith(options.comment):
                continue
            start = start or number
            yield line + "\n"

    lines = _without_trailing_spaces("\n".join(lines), separator).split("\n")
    csv.field_size_limit(2**31 - 1)
    try:
        for cells in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True):
            assert start is not None
            yield start, cells
            start = None
    except csv.Error as error:
        cause = f"the quotation marks do not pair up ({error})".replace("\t", "\\t")
        raise Error(f"{origin}, line {start}: {cause}", fix=_NO_QUOTES) from None


def _without_trailing_spaces(text: str, separator: str) -> str:
    """Drops spaces at the ends of cells, but not inside quotes."""
    if separator == " " or not (f" {separator}" in text or " \n" in text or text.endswith(" ")):
        return text
    inside = f"[^{re.escape(separator)}\n]"
    return re.sub(f'(?<!{inside})( *+"(?:[^"]++|"")*+")|(?<! ) ++(?!{inside})', r"\1", text)
