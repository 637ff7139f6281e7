"""From a wide table to rows of (item, attribute, value)."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from pra.columns import to_labels
from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.runtime.domain import is_whole
from pra.compiler.runtime.piles import concatenated
from pra.relation import Relation
from pra.tables.cells import Cells, Kind, Missing, as_texts
from pra.tables.sources import cells_of
from pra.text import Tokeniser


def from_table(
    table: Any,
    label: str | None = None,
    id: str | None = None,
    text: Any = None,
    missing: Any = None,
    *,
    test: bool = False,
) -> dict[str, Relation]:
    """The inputs `item`, `category`, `number`, `word` and, with a `label`, `part_of`.

    Items are numbered from 0 unless the column `id` names them. `text` names the columns to cut
    into words, or maps each to its `Tokeniser`. A cell that is null, NaN or among `missing` gives
    no row. With `test`, the names start with `test_` and the label is left out.
    """
    cells, texts = cells_of(table, Missing(as_texts(missing), [label])), tokenisers(text)
    cells.require(None if test else label, id, *texts)
    kinds = {name: cells.kind(name) for name in cells.names if name not in (label, id, *texts)}
    items = np.arange(cells.size)
    bags = {"item": Bag((Column(items),), cells.size)}
    for kind in ("category", "number"):
        bags[kind] = cell_rows(cells, kind, tuple(n for n in kinds if kinds[n] == kind), items)
    bags["word"] = word_rows(cells, texts, items)
    if label is not None and not test:
        bags["part_of"] = label_rows(cells, label, label_kind(cells, label), items)
    if id is not None:
        ids = to_labels(cells.values(id), cells.size, f"ids in `{id}`")
        for name, bag in bags.items():
            named = Column(bag.columns[0].positions(), ids)
            bags[name] = replace(bag, columns=(named, *bag.columns[1:]))
    headings = {"word": ("item", "attribute", "term"), "part_of": ("item", "class")}
    return {
        "test_" * test + name: Relation(
            bag, headings.get(name, ("item", "attribute", "value"))[: len(bag.columns)]
        )
        for name, bag in bags.items()
    }


def tokenisers(text: Any) -> dict[str, Tokeniser]:
    if not isinstance(text, Mapping):
        return dict.fromkeys(as_texts(text), Tokeniser())
    if not all(isinstance(each, Tokeniser | Mapping) for each in text.values()):
        raise Error("`text` names columns, or maps each to a Tokeniser or its options")
    return {
        str(name): each if isinstance(each, Tokeniser) else Tokeniser().with_options(**each)
        for name, each in text.items()
    }


def cell_rows(cells: Cells, kind: Kind, names: tuple[str, ...], items: Array) -> Bag:
    """A row for each cell of these columns that is not missing, item by item."""
    if not names:
        return Bag.empty(3)
    matrix, labels, present = _read(cells, kind, names)
    attributes = np.empty(matrix.shape, np.int32)
    attributes[:] = np.arange(len(names))
    columns = [items.repeat(len(names)), attributes.ravel(), matrix.ravel()]
    if not present.all():
        kept = np.flatnonzero(present)
        columns = [column[kept] for column in columns]
    item, attribute, value = columns
    return Bag((Column(item), Column(attribute, _labels(names)), Column(value, labels)), len(item))


def word_rows(cells: Cells, texts: Mapping[str, Tokeniser], items: Array) -> Bag:
    bags = []
    for name, tokeniser in texts.items():
        words, runs = cells.words(name, tokeniser)
        attribute = Column(np.zeros(runs[-1], np.int32), _labels((name,)))
        bags.append(
            Bag((Column(items.repeat(runs[1:] - runs[:-1])), attribute, words), int(runs[-1]))
        )
    return concatenated(bags) if bags else Bag.empty(3)


def label_kind(cells: Cells, label: str) -> Kind:
    """Classes are numbers only where they were given as numbers, and not by a text file."""
    first = next((cell for cell in cells.values(label) if cell is not None), None)
    return "category" if isinstance(first, str) else cells.kind(label) or "category"


def label_rows(cells: Cells, label: str, kind: Kind, items: Array) -> Bag:
    matrix, labels, present = _read(cells, kind, (label,))
    classes = matrix[present]
    if kind == "number" and is_whole(classes):
        if np.abs(classes).max(initial=0) >= 2**53:
            raise Error(f"`{label}` has numbers too large to tell apart", fix="Give them as text.")
        classes = classes.astype(np.int64)
    return Bag((Column(items[present[:, 0]]), Column(classes, labels)), len(classes))


def _read(cells: Cells, kind: Kind, names: tuple[str, ...]) -> tuple[Array, Array | None, Array]:
    if kind == "number":
        numbers = cells.numbers(names)
        return numbers, None, numbers == numbers
    codes, labels = cells.categories(names)
    return codes, labels, codes >= 0


@lru_cache(256)
def _labels(names: tuple[str, ...]) -> Array:
    return np.array(names, object)
