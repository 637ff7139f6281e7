"""From rows of text cells to a table, refusing what is ambiguous or damaged."""

import re
from typing import TYPE_CHECKING

from pra.compiler.errors import Error
from pra.convert import FileTable
from pra.files.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

# What a spreadsheet would take for a formula. Our CSV files have an apostrophe before it.
FORMULA = r"'*[=+\-@\t\r]"
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_COMMA_NUMBER = r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?"
_GROUPED = r"[-+]?\d{1,3}([,'\s]\d{3})+([.,]\d+)?"
# A column of words may well hold its own heading.
_HEADINGS = {"term", "word", "token", "doc", "document", "class", "label", "category", "topic"}
_HEADINGS |= {"text", "name", "id", "item", "value", "query", "tag", "key"}


def to_table(rows: "pl.DataFrame", origin: str, options: ReadOptions) -> FileTable:
    """`rows` has the columns `line` and `cells`."""
    import polars as pl

    filled = without_blanks(rows)
    if filled.is_empty():
        if options.header is False:
            return FileTable(pl.DataFrame(), origin)
        raise Error(f"{origin} is empty", fix="A table needs a header row, or --no-header.")
    if (rows["cells"].list.len() > 1).any():  # in a lone column, "" is how a gap is written
        rows = filled
    width = _width(rows, origin, options)
    cells = rows.select(pl.col("cells").list.get(at).alias(str(at)) for at in range(width))
    while not (cells.to_series(-1) != "").any():  # a separator at the end of every line
        cells = cells.drop(cells.columns[-1])
    lines = rows["line"].to_numpy()
    if options.header is False:
        names = [f"column_{at + 1}" for at in range(cells.width)]
    else:
        again = cells.select(pl.all_horizontal(pl.all() == pl.all().first())).to_series().arg_true()
        if len(again) > 1 and cells.width > 1 and not options.header:
            raise Error(
                f"{origin}, line {lines[again[1]]}: this repeats the first row",
                fix="Remove a repeated header. If the first row is data, pass --no-header; "
                "if only this one is, --header.",
            )
        names = _names(cells, f"{origin}, line {lines[0]}", options)
        cells, lines = cells.slice(1), lines[1:]
    cells.columns = names
    absent = pl.all().is_in(["", options.missing or ""])
    text = pl.all().str.replace(f"^'({FORMULA})", "$1")
    table = FileTable(cells.select(pl.when(~absent).then(text)), origin, lines, written=True)
    columns = [_with_decimal_points(column, table, options) for column in table.frame]
    return FileTable(pl.DataFrame(columns), origin, lines, written=True)


def without_blanks(rows: "pl.DataFrame") -> "pl.DataFrame":
    return rows.filter(rows["cells"].list.join("") != "")


def _width(rows: "pl.DataFrame", origin: str, options: ReadOptions) -> int:
    widths = rows["cells"].list.len()
    width: int = widths[0]
    if (widths == width).all():
        return width
    odd = (widths != width).arg_true()[0]
    first, cells = rows["cells"][0], rows["cells"][odd]
    fix = "Mend the row: a cell that holds the separator needs quotes. Or name the --separator."
    if first[0].startswith("#") or cells[0].startswith("#"):
        fix = "If lines that start with # are comments, pass --comment '#'."
    elif odd < 5 and widths[odd] > width and (widths.slice(odd, 5) == widths[odd]).all():
        fix = f"If the lines above it are a title, pass --skip-lines {rows['line'][odd] - 1}. {fix}"
    raise Error(
        f"{origin}, line {rows['line'][odd]}: {widths[odd]} {'cell' + 's' * (widths[odd] != 1)}, "
        f"but line {rows['line'][0]} has {width}",
        fix=fix,
    )


def _names(cells: "pl.DataFrame", place: str, options: ReadOptions) -> list[str]:
    names = [cell.strip() for cell in cells.row(0)]
    either = "If the file has no header row, pass --no-header"
    if "" in names[1:]:
        raise Error(
            f"{place}: column {names.index('', 1) + 1} has no heading",
            fix=f"If this line is a title, pass --skip-lines. {either}.",
        )
    if options.header is None:
        for name, column in zip(names, cells.slice(1), strict=True):
            if _is_data(name, column):
                raise Error(
                    f"{place}: the first row looks like data, not headings ({name!r:.40})",
                    fix=f"{either}; if it has, --header; if this is a title, --skip-lines.",
                )
    names[0] = names[0] or "column_1"  # as pandas and R write their row numbers
    if len(set(names)) < len(names):
        raise Error(f"{place}: two columns have the same heading", fix=f"Rename one. {either}.")
    return names


def _is_data(heading: str, below: "pl.Series") -> bool:
    if re.fullmatch(f"{NUMBER}|{_COMMA_NUMBER}", heading):
        return True
    if not heading or heading.lower() in _HEADINGS:
        return False
    if numbered := re.fullmatch(r"(\D+)\d+", heading):  # d1 above d2 and d3
        alike = below.head(100).str.strip_prefix(numbered[1])
        if len(alike) and ((alike != below.head(100)) & alike.str.contains(r"^\d+$")).all():
            return True
    return bool((below == heading).any())


def _with_decimal_points(
    column: "pl.Series", table: FileTable, options: ReadOptions
) -> "pl.Series":
    if (
        options.decimal_comma is False
        or not (commas := column.str.contains(",", literal=True)).any()
    ):
        return column
    if not column.str.contains(f"^({NUMBER}|{_COMMA_NUMBER}|{_GROUPED})$").all():
        return column
    if len(grouped := (~column.str.contains(f"^({NUMBER}|{_COMMA_NUMBER})$")).arg_true()):
        raise Error(
            f"{table.place(grouped[0])}: {column[grouped[0]]} has marks between thousands",
            fix="Write the number without them. To keep it as text, pass --no-decimal-comma.",
        )
    if not options.decimal_comma:
        row = commas.arg_true()[0]
        raise Error(
            f"{table.place(row)}: {column[row]} may have a decimal comma",
            fix="If so, pass --decimal-comma. To keep it as text, pass --no-decimal-comma.",
        )
    if len(points := column.str.contains(".", literal=True).arg_true()):
        raise Error(
            f"{table.place(points[0])}: {column[points[0]]} has a point, among decimal commas",
            fix="Write the column's numbers one way, with no marks between thousands.",
        )
    return column.str.replace(",", ".", literal=True)
