"""Tables that read well both in a terminal and in a Markdown page."""

from collections.abc import Sequence


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is text, and the others are figures."""
    first, *others = (max(map(len, column)) for column in zip(heads, *rows, strict=True))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in others)]
    return "\n".join(
        f"| {' | '.join([row[0].ljust(first), *map(str.rjust, row[1:], others)])} |"
        for row in (heads, rule, *rows)
    )
