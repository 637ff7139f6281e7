"""The cells of dicts, in plain Python: a call to Polars would cost more than a whole item."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np

from pra.columns import Place
from pra.compiler.bag import Array, Column
from pra.compiler.errors import Error
from pra.tables.cells import Cells, Kind, Missing, as_text, is_missing
from pra.text import Tokeniser, english_stop_words

_FEW_TEXTS = 50
_PLAIN = {str, int, float, bool, list}


class RecordCells(Cells):
    def __init__(self, records: Sequence[Any], missing: Missing, place: Place) -> None:
        self.size, self.place = len(records), place
        self.rows: list[dict[str, Any]] = []  # without their missing cells
        names: dict[Any, Any] = {}
        for row, record in enumerate(records):
            if not isinstance(record, (dict, Mapping)):
                fix = "Give a dict from each column's name to its value."
                raise Error(f"{place(row)} is a {type(record).__name__}", fix=fix)
            flat = record if _PLAIN.issuperset(map(type, record.values())) else _flat(record, "")
            names.update(flat)
            cells = {str(n): cell for n, cell in flat.items() if cell is not None and cell == cell}
            if missing.texts:
                cells = {n: c for n, c in cells.items() if c not in missing.of(n) or _is_bool(c)}
            self.rows.append(cells)
        self.names = dict.fromkeys(map(str, names))

    def kind(self, name: str) -> Kind | None:
        # By the first value, as it would be if the records came one at a time.
        first = next((row[name] for row in self.rows if name in row), None)
        if first is None:
            return None
        numeric = isinstance(first, int | float | Decimal | np.number) and not _is_bool(first)
        return "number" if numeric else "category"

    def numbers(self, names: Sequence[str]) -> Array:
        return np.array(self.plain_numbers(names), np.float64).reshape(self.size, len(names))

    def plain_numbers(self, names: Sequence[str]) -> list[float]:
        cells = [row.get(name, math.nan) for row in self.rows for name in names]
        if set(map(type, cells)) != {float} or math.inf in cells or -math.inf in cells:
            for at, cell in enumerate(cells):
                try:
                    cells[at] = math.inf if _is_bool(cell) else float(cell)
                except (TypeError, ValueError, OverflowError):
                    cells[at] = math.inf
                if math.isinf(cells[at]):
                    raise self.not_a_number(at // len(names), names[at % len(names)], cell)
        return cells

    def categories(self, names: Sequence[str]) -> tuple[Array, Array]:
        cells = (self.text(row, name) for row in range(self.size) for name in names)
        codes, labels = _encoded(cells)
        return codes.reshape(self.size, len(names)), labels

    def words(self, name: str, tokeniser: Tokeniser) -> tuple[Column, Array]:
        if self.size > _FEW_TEXTS:
            return tokeniser.cut([self.text(row, name) or "" for row in range(self.size)])
        words, runs = [], [0]
        for row in range(self.size):
            words += self.words_of(row, name, tokeniser)
            runs.append(len(words))
        return Column(*_encoded(words)), np.array(runs)

    def words_of(self, row: int, name: str, tokeniser: Tokeniser) -> list[str]:
        return _cutter(tokeniser)(self.text(row, name) or "")

    def values(self, name: str) -> Any:
        return [row.get(name) for row in self.rows]

    def text(self, row: int, name: str) -> str | None:
        if (cell := self.rows[row].get(name)) is None:
            return None
        text = cell if type(cell) is str else as_text(cell)
        try:
            text.encode()
        except UnicodeEncodeError:
            raise Error(f"{self.place(row)}: `{name}` is not valid Unicode") from None
        return text


def _is_bool(cell: Any) -> bool:
    return isinstance(cell, bool | np.bool_)


def _flat(record: Mapping[Any, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, cell in record.items():
        if isinstance(cell, Mapping):
            flat |= _flat(cell, f"{prefix}{name}.")
        else:
            cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
            flat[f"{prefix}{name}"] = None if is_missing(cell) else cell
    return flat


def _encoded(texts: Iterable[str | None]) -> tuple[Array, Array]:
    seen: dict[str, int] = {}
    codes = [-1 if text is None else seen.setdefault(text, len(seen)) for text in texts]
    return np.array(codes, np.int32), np.array(list(seen), object)


@cache
def _cutter(tokeniser: Tokeniser) -> Callable[[str], list[str]]:
    """The tokeniser's words for one text. `regex`, unlike `re`, has Polars' character classes."""
    import regex

    def by_polars(text: str) -> list[str]:
        return list(tokeniser.cut([text])[0].constants().tolist())

    if tokeniser.unit != "word" or tokeniser.ngrams != (1, 1):
        return by_polars
    tokeniser.cut([""])  # so that a pattern is refused whatever the number of texts
    between = regex.escape(tokeniser.separators, special_only=False)
    word = f"(?:[^{between}]+)" if between else f"(?:{tokeniser.pattern})"
    try:
        words = regex.compile("|".join([*tokeniser._groups(tokeniser.keep), word]), regex.V1)
        skipped = regex.compile("|".join(tokeniser._groups(tokeniser.skip)), regex.V1)
    except regex.error:  # syntax that only Polars has, such as \x{263a}
        return by_polars
    listed = english_stop_words() if tokeniser.stop_words == "english" else tokeniser.stop_words
    stop = {"", *(map(str.lower, listed) if tokeniser.lowercase else listed)}

    def cut(text: str) -> list[str]:
        text = unicodedata.normalize("NFC", text)
        text = text.lower() if tokeniser.lowercase else text
        text = skipped.sub(" ", text) if tokeniser.skip else text
        found = [m[0] for m in words.finditer(text)] if words.groups else words.findall(text)
        return [each for each in found if each not in stop]

    return cut
