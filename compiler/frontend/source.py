"""A program's text: places in it, and the values of its literals."""

import json
import math
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from pra.compiler.errors import Error, Site
from pra.compiler.frontend import limits
from pra.compiler.ir.nodes import Constant

_INTEGER = re.compile(r"(-?)0*([0-9]+)")
INT64 = range(-(2**63), 2**63)


class Source:
    def __init__(self, text: str, origin: str, module: str | None = None) -> None:
        """`module` is the name of a dictionary file, which keeps its helpers to itself."""
        limits.PROGRAM_LENGTH.check(len(text))
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.origin, self.module = origin, module

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    def site(self, offset: int, width: int = 1) -> Site:
        line = bisect_right(self._line_starts, offset)
        column = offset - self._line_starts[line - 1] + 1
        return Site(self.origin, line, column, self.lines[line - 1], width)

    def qualified(self, name: str) -> str:
        """A private helper gets a name that no program can spell."""
        return f"{self.module}.{name}" if self.module and name.startswith("_") else name

    def constant(self, token: str, offset: int) -> Constant:
        """The value of a word, a number or a quoted text."""
        try:
            if token[0] == '"':
                return _text(token)
            return _number(token) if token[0] in "-.0123456789" else token
        except Error as error:
            raise Error(error.message, self.site(offset, len(token)), error.fix) from None


def is_private(name: str) -> bool:
    return "." in name


def _text(token: str) -> str:
    try:
        text: str = json.loads(token, strict=False)
        text.encode()  # refuses half of a surrogate pair
    except ValueError:
        fix = r"The escapes are JSON's, such as \", \\, \n and \u00e9."
        raise Error("this text has an invalid escape", fix=fix) from None
    return text


def _number(token: str) -> int | float:
    value = float(token)
    if math.isinf(value) or (value == 0 and token.lower().partition("e")[0].strip("-.0")):
        fix = "A factor such as {10 ** -400} has unlimited range."
        raise Error("this number is outside the range of float64", fix=fix)
    if not (digits := _INTEGER.fullmatch(token)):
        return value
    if (integer := int(digits[1] + digits[2])) not in INT64:
        fix = "Quote it if it is a name, or add `.0` if it may be rounded."
        raise Error("this integer does not fit in 64 bits", fix=fix)
    return integer
