"""A table's cells, read as numbers, categories or words, whatever holds them."""

import json
import math
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np

from pra.columns import Place
from pra.compiler.bag import Array, Column
from pra.compiler.errors import Error
from pra.compiler.frontend.hints import did_you_mean
from pra.files import NUMBER
from pra.text import Tokeniser

Kind = Literal["number", "category", "word"]
_FEW_NUMBERS = 3  # so many may well be categories, as in 2, 3, 4 and "more"


class Cells(ABC):
    """A column that the table lacks reads as missing throughout."""

    size: int
    names: Collection[str]
    place: Place

    @abstractmethod
    def kind(self, name: str) -> Kind | None:
        """What a column holds, unless it holds nothing."""

    @abstractmethod
    def numbers(self, names: Sequence[str]) -> Array:
        """A matrix of float64 with a column for each name, and NaN where a cell is missing."""

    @abstractmethod
    def categories(self, names: Sequence[str]) -> tuple[Array, Array]:
        """A matrix of positions among some texts, −1 where a cell is missing; and those texts."""

    @abstractmethod
    def words(self, name: str, tokeniser: Tokeniser) -> tuple[Column, Array]:
        """As `Tokeniser.cut`."""

    @abstractmethod
    def values(self, name: str) -> Any:
        """A column as it was given."""

    def require(self, *names: str | None) -> None:
        for name in names:
            if name is not None and name not in self.names:
                listed = f"Its columns are {', '.join(self.names):.300}."
                fix = did_you_mean(str(name), self.names) or listed
                raise Error(f"the table has no column `{name}`", fix=fix)

    def not_a_number(self, row: int, name: str, value: Any) -> Error:
        return Error(
            f"{self.place(row)}: `{name}` is {value!r:.60}, not a finite number",
            fix="If it stands for no value, name it as `missing`. If the column holds categories, "
            "give it the distribution `smoothed`.",
        )


class Missing:
    """What stands for no value, besides null and NaN: some texts, and the numbers they spell.

    Numbers do not count in the `spared` columns: a measurement of 0 may be a gap, but not a class.
    """

    def __init__(self, texts: tuple[str, ...], spared: Collection[str | None]) -> None:
        numeric = [text for text in texts if re.fullmatch(NUMBER, text)]
        self.texts, self._spared = texts, spared
        self._words = tuple(text for text in texts if text not in numeric)
        self._all: tuple[str | float, ...] = (*texts, *map(float, numeric))

    def of(self, column: str) -> tuple[str | float, ...]:
        return self._words if column in self._spared else self._all


def warn_of_numbers(name: str, distinct: Collection[str]) -> None:
    """For a column that is read as categories, though nobody asked for that."""
    others = [text for text in distinct if not re.fullmatch(NUMBER, text)]
    if len(distinct) - len(others) > max(_FEW_NUMBERS, len(others)):
        cause = f"numbers and {others[0]!r:.40}" if others else "numbers, the first given as text"
        warnings.warn(
            f"`{name}` holds {cause}, so it is read as categories. If a text stands for no value,"
            " name it as `missing`; or else choose the column's distribution.",
            stacklevel=2,
        )


def as_texts(given: Any) -> tuple[str, ...]:
    """None, one value or several, as a tuple of texts."""
    many = isinstance(given, Collection) and not isinstance(given, str)
    return () if given is None else tuple(map(as_text, given if many else [given]))


def as_text(value: Any) -> str:
    """A category's one spelling, so that 1, 1.0 and a file's "1" are the same."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and math.isnan(value))
