"""Cutting CSV and TSV text into rows of cells.

Polars' CSV reader pads short rows and cannot say on which line a row stood, so its regular
expressions do the cutting.
"""

import re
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
    if options.quotes is False or lines.is_empty() or not ('"' in text or "\r" in text):
        return plain.select("line", cells=cut)

    rows = _quoted_rows(text.split("\n", options.skip_lines)[-1] + "\n", separator, origin, options)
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


def _quoted_rows(text: str, separator: str, origin: str, options: ReadOptions) -> "pl.DataFrame":
    """`text` starts after the skipped lines, and ends with a line break."""
    import polars as pl

    mark = pl.escape_regex(separator)
    ends = rf"{mark}\r\n"
    space = rf"[\s--[{ends}]]*"
    cell = rf'{space}(?:"(?:[^"]|"")*"{space}|[^"\s{ends}][^{ends}]*)?'
    row = rf"{cell}(?:{mark}{cell})*[\r\n]"
    comment = rf"{pl.escape_regex(options.comment)}.*\n|" if options.comment else ""
    # The last choice takes any line that is no row, so that the pieces leave nothing out.
    pieces = pl.Series("text", [text]).str.extract_all(rf"{comment}{row}|.*\n").explode()
    breaks = pl.col("text").str.count_matches("\n", literal=True)
    rows = pieces.to_frame().with_columns(line=breaks.cum_sum() - breaks + options.skip_lines + 1)
    rows = rows.filter(pl.col("text").str.contains(r"\S"))
    if options.comment:
        rows = rows.filter(~pl.col("text").str.starts_with(options.comment))
    if len(bad := rows.filter(~pl.col("text").str.contains(f"^{row}$"))["line"]):
        raise Error(f"{origin}, line {bad[0]}: the quotation marks do not pair up", fix=_NO_QUOTES)
    bare = pl.element().str.head(-1).str.strip_chars()
    inner = bare.str.strip_prefix('"').str.strip_suffix('"')
    unquoted = inner.str.replace_all('""', '"', literal=True)
    cells = pl.col("text").str.extract_all(f"{cell}[{ends}]")
    content = pl.when(bare.str.starts_with('"')).then(unquoted).otherwise(bare)
    return rows.lazy().select("line", cells=cells.list.eval(content)).collect()
