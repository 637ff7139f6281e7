"""The one exception that users see, and the place in a program that it points at."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Site:
    """A place in a program. Lines and columns count from 1."""

    origin: str
    line: int
    column: int
    text: str  # the whole line
    width: int = 1

    def __str__(self) -> str:
        # A long line (a file of facts, say) is cut to the part around the caret.
        start = max(0, self.column - 100)
        shown = self.text[start : start + 200]
        indent = "".join(c if c == "\t" else " " for c in shown[: self.column - 1 - start])
        caret = "^" * max(1, min(self.width, len(shown) - len(indent)))
        return f"{self.origin}:{self.line}:{self.column}\n    {shown}\n    {indent}{caret}"


class Error(Exception):
    """A fault in a call, a program or its data."""

    def __init__(self, message: str, site: Site | None = None, fix: str | None = None) -> None:
        super().__init__(message, site, fix)
        self.message, self.site, self.fix = message, site, fix

    def __str__(self) -> str:
        place = f"\n  at {self.site}" if self.site else ""
        return self.message + place + (f"\n  {self.fix}" if self.fix else "")
