"""Cutting texts into terms."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pra import columns
from pra.compiler.bag import Array, Column
from pra.compiler.errors import Error

if TYPE_CHECKING:
    import polars as pl

WORDS = r"\w{2,}"


@dataclass(frozen=True)
class Tokeniser:
    """How texts are cut. Patterns are regular expressions, without look-around or back-references.

    A text is put in Unicode's form NFC and lower-cased; what `skip` matches is blanked; words are
    found; stop words are dropped; and n-grams are formed. Character n-grams follow `skip` at once.
    """

    pattern: str = WORDS  # what a word is
    lowercase: bool = True
    stop_words: str | tuple[str, ...] = ()  # or "english"
    unit: Literal["word", "char"] = "word"
    ngrams: tuple[int, int] = (1, 1)  # the least and the greatest length; n stands for (n, n)
    skip: tuple[str, ...] = ()  # such as links
    keep: tuple[str, ...] = ()  # words that `pattern` would cut up or miss, such as `:-\)`
    separators: str = ""  # if given, a word is whatever lies between these characters

    def __post_init__(self) -> None:
        # Lists come from JSON and from callers; tuples keep the tokeniser hashable.
        def tidy(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        if not isinstance(self.stop_words, str):
            tidy("stop_words", tuple(sorted(_strings("stop_words", self.stop_words))))
        elif self.stop_words != "english":
            raise Error(f'stop_words is "english" or a list of words, not {self.stop_words!r}')
        for name in ("skip", "keep"):
            tidy(name, _strings(name, getattr(self, name)))
        _strings("pattern and separators", (self.pattern, self.separators))
        match (self.ngrams,) * 2 if isinstance(self.ngrams, int) else self.ngrams:
            case [int(least), int(most)] if 1 <= least <= most:
                tidy("ngrams", (least, most))
            case _:
                raise Error(f"ngrams is a length from 1 or a pair of them, not {self.ngrams!r}")
        if self.unit not in ("word", "char"):
            raise Error(f'unit is "word" or "char", not {self.unit!r}')
        if self.separators and self.pattern != WORDS:
            raise Error("give a pattern or separators, not both")
        words = self.stop_words or self.keep or self.separators or self.pattern != WORDS
        if self.unit == "char" and words:
            raise Error("character n-grams take no pattern, separators, keep or stop_words")

    def with_options(self, /, **options: Any) -> "Tokeniser":
        known = [field.name for field in fields(self)]
        if unknown := options.keys() - known:
            raise Error(
                f"there is no option {min(unknown)}", fix=f"Choose from {', '.join(known)}."
            )
        return replace(self, **options) if options else self

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON. `Tokeniser().with_options(**that)` is this tokeniser again."""
        return asdict(self)

    def cut(self, texts: Iterable[str]) -> tuple[Column, Array]:
        """All the terms, and where each text's terms start and the last one's end."""
        import polars as pl

        series = _composed(_to_series(texts))
        try:
            terms, runs = self._words(series) if self.unit == "word" else self._characters(series)
        except pl.exceptions.ComputeError as error:
            cause = str(error).split("\n\n")[0]
            raise Error(f"the tokeniser cannot use one of its patterns: {cause}") from None
        return (terms, runs) if self.ngrams == (1, 1) else self._ngrams(terms, runs)

    def _cleaned(self) -> "pl.Expr":
        import polars as pl

        text = pl.col("text")
        text = text.str.to_lowercase() if self.lowercase else text
        return text.str.replace_all("|".join(self._groups(self.skip)), " ") if self.skip else text

    def _groups(self, patterns: tuple[str, ...]) -> list[str]:
        # The text is in lower case by now, and `RT` or `:D` should still match.
        return [f"(?{'i' if self.lowercase else ''}:{pattern})" for pattern in patterns]

    def _words(self, texts: "pl.Series") -> tuple[Column, Array]:
        between = "".join(f"\\x{{{ord(character):x}}}" for character in self.separators)
        word = f"[^{between}]+" if between else self.pattern
        pattern = "|".join([*self._groups(self.keep), f"(?:{word})"])
        terms, runs = _flatten(texts, self._cleaned().str.extract_all(pattern))
        stop = english_stop_words() if self.stop_words == "english" else self.stop_words
        return _without(terms, runs, {"", *(map(str.lower, stop) if self.lowercase else stop)})

    def _characters(self, texts: "pl.Series") -> tuple[Column, Array]:
        return _flatten(texts, self._cleaned().str.replace_all(r"\s+", " ").str.split(""))

    def _ngrams(self, units: Column, runs: Array) -> tuple[Column, Array]:
        import polars as pl

        assert units.labels is not None
        unit = pl.Series(units.labels.tolist(), dtype=pl.String).gather(units.positions())
        lengths = np.diff(runs)
        left = np.repeat(runs[1:], lengths) - np.arange(len(unit))  # units up to the text's end
        least = self.ngrams[0]
        sizes = range(least, min(self.ngrams[1], int(lengths.max(initial=0))) + 1)
        if not sizes:
            return Column(np.empty(0, np.uint32), units.labels[:0]), np.zeros_like(runs)
        glue = " " if self.unit == "word" else ""
        grams, gram = [], unit
        for size in range(1, sizes[-1] + 1):
            gram = gram if size == 1 else gram + glue + unit.shift(1 - size)
            if size in sizes:
                grams.append(gram.filter(left >= size))
        codes, labels = columns.encode(pl.concat(grams))
        # The n-grams lie by size and then by text; a text's must lie together.
        counts = [np.maximum(lengths - size + 1, 0) for size in sizes]
        owners = np.concatenate([np.repeat(np.arange(len(lengths)), each) for each in counts])
        return Column(codes[owners.argsort(kind="stable")], labels), _starts(np.sum(counts, 0))


def _composed(texts: "pl.Series") -> "pl.Series":
    """In Unicode's form NFC, so that an accent typed apart makes the same word."""
    rows = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()  # ASCII is in that form
    return texts.clone().scatter(rows, texts.gather(rows).str.normalize()) if len(rows) else texts


def _flatten(texts: "pl.Series", cut: "pl.Expr") -> tuple[Column, Array]:
    # The streaming engine hands out batches of texts to all cores.
    lists = texts.to_frame("text").lazy().select(cut).collect(engine="streaming").to_series()
    terms = lists.explode(empty_as_null=False)
    return Column(*columns.encode(terms)), _starts(lists.list.len().to_numpy())


def _without(terms: Column, runs: Array, stop: set[str]) -> tuple[Column, Array]:
    """Drops stop words, looking at each distinct term once."""
    assert terms.labels is not None
    wanted = ~np.fromiter(map(stop.__contains__, terms.labels), bool, len(terms.labels))
    if wanted.all():
        return terms, runs
    kept = np.flatnonzero(wanted.take(terms.positions()))
    codes = (wanted.cumsum(dtype=np.int32) - 1).take(terms.positions().take(kept))
    return Column(codes, terms.labels[wanted]), np.searchsorted(kept, runs)


def _starts(lengths: Array) -> Array:
    return np.concatenate(([0], lengths.cumsum(dtype=np.int64)))


def _to_series(texts: Iterable[str]) -> "pl.Series":
    import polars as pl

    if (
        isinstance(texts, str | bytes)
        or not isinstance(texts, Iterable)
        or hasattr(texts, "columns")
    ):
        raise Error(f"texts is a {type(texts).__name__}", fix="Give a list or a column of texts.")
    if isinstance(texts, pl.Series) and texts.dtype == pl.String and not texts.has_nulls():
        return texts
    items = texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)
    if not all(issubclass(kind, str) for kind in set(map(type, items))):
        row = next(row for row, item in enumerate(items) if not isinstance(item, str))
        raise Error(f"text {row} is {items[row]!r:.60}, not a str", fix='For no text, give "".')
    try:
        return pl.Series(items, dtype=pl.String)
    except UnicodeEncodeError as error:
        raise Error(f"text {items.index(error.object)} is not valid Unicode: {error}") from None


def _strings(name: str, given: Any) -> tuple[str, ...]:
    many = isinstance(given, Iterable) and not isinstance(given, str)
    items = () if given is None else tuple(given) if many else (given,)
    if not all(isinstance(item, str) for item in items):
        raise Error(f"{name} must be text, not {given!r:.60}")
    return items


@cache
def english_stop_words() -> list[str]:
    listed = resources.files("pra").joinpath("english.txt").read_text(encoding="utf-8")
    return re.sub("#.*", "", listed).split()
