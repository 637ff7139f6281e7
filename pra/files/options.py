"""What a user can say about how a file is written."""

from dataclasses import dataclass

from pra.compiler.errors import Error


@dataclass(frozen=True)
class ReadOptions:
    """None assumes the usual, and a file that looks otherwise is an error."""

    format: str | None = None  # csv, tsv, jsonl, parquet, excel or facts; else by the file's name
    encoding: str = "utf-8"
    separator: str | None = None  # else the tab, comma, semicolon or bar in the first row
    header: bool | None = None
    skip_lines: int = 0
    comment: str | None = None  # lines that start with this are left out
    quotes: bool | None = None
    decimal_comma: bool | None = None
    missing: str | None = None  # a cell that stands for no value, besides the empty one
    sheet: str | None = None  # of a workbook; else the first

    def __post_init__(self) -> None:
        named = {"tab": "\t", "\\t": "\t", "space": " "}
        if self.separator in named:
            object.__setattr__(self, "separator", named[self.separator])
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise Error(f"a separator is one character, `tab` or `space`, not {self.separator!r}")
        if not 0 <= self.skip_lines < 2**31:
            raise Error(f"cannot skip {self.skip_lines} lines")
