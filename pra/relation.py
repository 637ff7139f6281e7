"""A bag of weighted rows: what programs take and give."""

import html
import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from pra import matrices
from pra.columns import to_labels
from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.matrices import Labels
from pra.text import Tokeniser
from pra.weights import ranking_keys, to_floats, to_logs, to_text

if TYPE_CHECKING:
    import polars as pl

Constant = str | int | float

_SHOWN_ROWS = 10
_WORD = re.compile(r"[a-z][A-Za-z0-9_]*")


class Relation:
    """Rows of constants, each with a weight. Equal rows are separate rows.

    Iteration, `weights`, `log_weights` and the frames all have the same order.
    """

    __slots__ = ("bag", "columns", "tokeniser")

    def __init__(
        self, bag: Bag, columns: tuple[str, ...] | None = None, tokeniser: Tokeniser | None = None
    ) -> None:
        self.bag, self.columns, self.tokeniser = bag, columns, tokeniser

    @classmethod
    def from_counts(
        cls, matrix: Any, labels: Labels | None = None, *, fractional: bool = False
    ) -> "Relation":
        """The row (i, j), as many times as entry (i, j) says.

        `labels` is a pair: constants for the matrix's rows and for its columns, or None.
        """
        return cls(matrices.counts_to_bag(matrix, labels, fractional))

    @classmethod
    def from_weights(cls, matrix: Any, labels: Labels | None = None) -> "Relation":
        """One row (i, j) for each entry that is not 0, with that weight."""
        return cls(matrices.weights_to_bag(matrix, labels))

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        ids: Collection[Any] | None = None,
        *,
        tokeniser: Tokeniser | None = None,
        **options: Any,
    ) -> "Relation":
        """A row (term, doc) for each occurrence. Documents are numbered from 0 unless named.

        The options are the fields of `pra.text.Tokeniser`.
        """
        tokeniser = (tokeniser or Tokeniser()).with_options(**options)
        terms, runs = tokeniser.cut(texts)
        docs = Column(None, None if ids is None else to_labels(ids, len(runs) - 1, "ids"), runs)
        return cls(Bag((terms, docs), int(runs[-1])), ("term", "doc"), tokeniser)

    @property
    def arity(self) -> int:
        return len(self.bag.columns)

    @property
    def names(self) -> tuple[str, ...]:
        """The headings of the columns in a frame or file, where `weight` is taken."""
        names = self.columns or tuple(f"column_{place + 1}" for place in range(self.arity))
        return tuple(name + "_" if name in ("weight", "log_weight") else name for name in names)

    def __len__(self) -> int:
        counts = self.bag.counts
        return self.bag.size if counts is None else int(np.ceil(counts).sum())

    def __iter__(self) -> Iterator[tuple[tuple[Constant, ...], float]]:
        flat = self.expanded()
        columns = [column.constants().tolist() for column in flat.bag.columns]
        rows = zip(*columns, strict=True) if columns else repeat((), flat.bag.size)
        return zip(rows, flat.weights.tolist(), strict=True)

    @property
    def weights(self) -> Array:
        """Each row's weight as a float64, which is 0 or infinite outside that type's range."""
        return to_floats(self.exact_weights)

    @property
    def log_weights(self) -> Array:
        """The natural logarithm of each row's weight, however large or small."""
        weights = self.exact_weights
        if weights.real.min(initial=0) < 0:
            raise Error("a negative weight has no logarithm", fix="Use `weights`.")
        return to_logs(weights)

    @property
    def exact_weights(self) -> Array:
        """Each row's weight as float64, or as complex128 standing for real × 2 ** imag."""
        weights = _stored_weights(self.expanded().bag).view()
        weights.flags.writeable = False  # a model may share them
        return weights

    def expanded(self) -> "Relation":
        """The same rows, each stored apart. A count of 2.5 gives a third row, of half weight."""
        counts = self.bag.counts
        if counts is None:
            return self
        times = np.ceil(counts).astype(np.int64)
        rows = np.repeat(np.arange(self.bag.size), times)
        weights = _stored_weights(self.bag)[rows]
        weights.real[times.cumsum() - 1] *= counts - (times - 1)
        return self._with(Bag(_columns_at(self.bag, rows), len(rows), weights))

    def ranked(self) -> "Relation":
        """The same rows by falling weight, then by their constants from left to right."""
        keys = (*ranking_keys(_stored_weights(self.bag)), *map(_sort_key, self.bag.columns))
        return self._with(_rows_at(self.bag, np.lexsort(keys[::-1])))

    def head(self, n: int = _SHOWN_ROWS) -> "Relation":
        """The first `n` rows."""
        first = _rows_at(self.bag, np.arange(min(n, self.bag.size)))
        if first.counts is None:
            return self._with(first)
        times = np.ceil(first.counts)
        counts = np.minimum(first.counts, n - (times.cumsum() - times))
        cut = Bag(first.columns, first.size, first.weights, counts)
        return self._with(_rows_at(cut, np.flatnonzero(counts > 0)))

    def to_polars(self, *, log: bool = False) -> "pl.DataFrame":
        """The columns, then `weight`, or with `log` its logarithm as `log_weight`."""
        import polars as pl

        flat = self.expanded()
        series = [
            pl.Series(name, column.labels.tolist(), pl.String).gather(column.positions())
            if column.labels is not None and column.labels.dtype == object
            else pl.Series(name, _plain(column))
            for name, column in zip(self.names, flat.bag.columns, strict=True)
        ]
        return pl.DataFrame([*series, pl.Series(*flat._weight_column(log))])

    def to_pandas(self, *, log: bool = False) -> Any:
        """As `to_polars`."""
        import pandas as pd

        flat = self.expanded()
        columns = zip(self.names, map(_plain, flat.bag.columns), strict=True)
        return pd.DataFrame(dict([*columns, flat._weight_column(log)]))

    def to_scipy(self, shape: tuple[int, int] | None = None, labels: Labels | None = None) -> Any:
        """A sparse array (CSR or CSC) of the weights, in which equal rows add up.

        Integer constants are the indices; for others, `labels` gives each axis's order.
        """
        return matrices.to_matrix(self.bag, shape, labels)

    def __repr__(self) -> str:
        lines = [f"{weight} ({', '.join(row)})" for weight, row in self._preview()]
        more = ["..."] if len(self) > len(lines) else []
        return "\n  ".join([f"Relation({', '.join(self.names)}): {self._size()}", *lines, *more])

    def _repr_html_(self) -> str:
        def line(tag: str, *cells: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        head = line("th", *self.names, "weight")
        body = "".join(line("td", *row, weight) for weight, row in self._preview())
        return f"<table><caption>{self._size()}</caption>{head}{body}</table>"

    def _size(self) -> str:
        return "1 row" if len(self) == 1 else f"{len(self):,} rows"

    def _preview(self) -> list[tuple[str, list[str]]]:
        head = self.head()
        return [
            (to_text(weight, 6), [spell(constant) for constant in row])
            for (row, _), weight in zip(head, head.exact_weights.tolist(), strict=True)
        ]

    def _weight_column(self, log: bool) -> tuple[str, Array]:
        return ("log_weight", self.log_weights) if log else ("weight", self.weights)

    def _with(self, bag: Bag) -> "Relation":
        return Relation(bag, self.columns, self.tokeniser)


def spell(constant: Constant) -> str:
    """A constant as a program would have it."""
    if isinstance(constant, str):
        return constant if _WORD.fullmatch(constant) else json.dumps(constant, ensure_ascii=False)
    return repr(constant).removesuffix(".0")


def _plain(column: Column) -> Array:
    constants = column.constants()
    return constants.astype(np.int64, copy=False) if constants.dtype.kind in "iu" else constants


def _stored_weights(bag: Bag) -> Array:
    return np.ones(bag.size) if bag.weights is None else bag.weights


def _columns_at(bag: Bag, rows: Array) -> tuple[Column, ...]:
    return tuple(Column(c.positions()[rows], c.labels, written=c.written) for c in bag.columns)


def _rows_at(bag: Bag, rows: Array) -> Bag:
    weights, counts = (None if each is None else each[rows] for each in (bag.weights, bag.counts))
    return Bag(_columns_at(bag, rows), len(rows), weights, counts)


def _sort_key(column: Column) -> Array:
    if column.labels is None:
        return column.positions()
    return column.labels.argsort().argsort()[column.positions()]
