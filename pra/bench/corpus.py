"""Texts for the jobs, as strings and as matrices: published collections, or generated stand-ins."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from pra import datasets
from pra.bench.job import Contest, Job, Setting
from pra.compiler.bag import Array
from pra.text import Tokeniser

_STAND_INS = {"reuters": "zipf-short", "20news": "zipf-long"}
# Training and test documents, mean length, words to draw from, classes.
_GENERATED = {
    "zipf-short": (7_800, 3_000, 120, 30_000, 90),
    "zipf-long": (11_300, 7_500, 300, 130_000, 20),
}
_LEAST_DOCUMENTS = 60


@dataclass(frozen=True)
class Part:
    texts: list[str]
    terms: Array  # the number of each occurrence's term, document after document
    starts: Array  # where each document's occurrences start, and the last one's end
    counts: Any  # documents × terms

    def occurrences(self) -> pl.DataFrame:
        docs = np.repeat(np.arange(len(self.texts)), np.diff(self.starts))
        return pl.DataFrame({"term": self.terms, "doc": docs})


@dataclass(frozen=True)
class Corpus:
    """Terms are those of the training part, and every document has at least one."""

    train: Part
    test: Part
    labels: pl.DataFrame  # doc and class, as numbers; a training document may have several

    @property
    def about(self) -> str:
        (train, terms), test = self.train.counts.shape, len(self.test.texts)
        return f"{train:,} training and {test:,} test documents, {terms:,} terms"


def on_each(
    setting: Setting, name: str, set_up: Callable[[Corpus, Setting], Contest], target: float
) -> Iterator[Job]:
    """The job on both collections. One that is not there has a stand-in, under another name."""

    def set_up_on(collection: str, setting: Setting) -> Contest:
        return set_up(load(collection, setting), setting)

    for published, generated in _STAND_INS.items():
        collection = published if _archive(published, setting) else generated
        yield Job(f"{name}/{collection}", partial(set_up_on, collection), target)


def load(name: str, setting: Setting) -> Corpus:
    if setting.scratch is None:
        return _prepare(name, setting)
    kept = Path(setting.scratch, f"{name}-{setting.scale}.pickle")  # in this run's private folder
    if not kept.exists():
        kept.write_bytes(pickle.dumps(_prepare(name, setting)))
    corpus: Corpus = pickle.loads(kept.read_bytes())
    return corpus


def zipf(random: np.random.Generator, extent: int, size: int, exponent: float = 1.0) -> Array:
    """Numbers below `extent`, where n is drawn in proportion to 1 / (n + 1) ** exponent."""
    shares = np.arange(1.0, extent + 1) ** -exponent
    drawn = np.repeat(np.arange(extent), random.multinomial(size, shares / shares.sum()))
    random.shuffle(drawn)
    return drawn


def _count_matrix(terms: Array, starts: Array, width: int) -> Any:
    entries = np.ones(len(terms)), terms.astype(np.int32), starts.astype(np.int32)
    matrix = sparse.csr_matrix(entries, (len(starts) - 1, width))
    matrix.sum_duplicates()
    return matrix


def random_counts(documents: int, length: int, terms: int, seed: int = 0) -> Any:
    drawn = zipf(np.random.default_rng(seed), terms, documents * length)
    return _count_matrix(drawn, np.arange(documents + 1) * length, terms)


def single_rows(matrix: Any) -> list[Any]:
    """A hundred or so rows from all over the matrix, each a matrix of its own."""
    height = matrix.shape[0]
    return [matrix[at : at + 1] for at in range(0, height, max(1, height // 100))]


def cut(train: list[str], test: list[str], tokeniser: Tokeniser) -> tuple[Part, Part, Array]:
    """Both parts without unknown terms and empty documents, and which training texts stayed."""
    column, starts = tokeniser.cut(train + test)
    codes = column.positions()
    known = np.bincount(codes[: starts[len(train)]], minlength=int(codes.max()) + 1) > 0
    kept = np.flatnonzero(known[codes])
    terms, starts = (known.cumsum() - 1)[codes[kept]], np.searchsorted(kept, starts)

    def part(texts: list[str], starts: Array) -> Part:
        own, bounds = terms[starts[0] : starts[-1]], np.unique(starts) - starts[0]
        filled = [texts[at] for at in np.flatnonzero(np.diff(starts))]
        return Part(filled, own, bounds, _count_matrix(own, bounds, known.sum()))

    of_train, of_test = starts[: len(train) + 1], starts[len(train) :]
    return part(train, of_train), part(test, of_test), np.flatnonzero(np.diff(of_train))


def _archive(name: str, setting: Setting) -> Path | None:
    found = Path(setting.data).rglob(f"{name}*.tar.gz") if setting.data else ()
    return min(found, default=None)


def _prepare(name: str, setting: Setting) -> Corpus:
    texts, labels, test_texts = (_generate if name in _GENERATED else _read)(name, setting)
    train, test, stayed = cut(texts, test_texts, Tokeniser())
    pairs = [(doc, label) for doc, at in enumerate(stayed) for label in labels[at]]
    docs, names = zip(*pairs, strict=True)
    classes = np.unique(names, return_inverse=True)[1]
    return Corpus(train, test, pl.DataFrame({"doc": docs, "class": classes}))


def _read(name: str, setting: Setting) -> tuple[list[str], list[list[str]], list[str]]:
    whole = datasets.load(name, _archive(name, setting))

    def share(items: list[Any]) -> list[Any]:
        size = min(len(items), setting.size(len(items), _LEAST_DOCUMENTS))
        return [items[at * len(items) // size] for at in range(size)]

    return share(whole.train_texts), share(whole.train_labels), share(whole.test_texts)


def _generate(name: str, setting: Setting) -> tuple[list[str], list[list[str]], list[str]]:
    """Words follow Zipf's law, and a fifth of them come from an order that the class has."""
    *sizes, length, words, class_count = _GENERATED[name]
    train, test = (setting.size(size, _LEAST_DOCUMENTS) for size in sizes)
    random = np.random.default_rng(0)
    classes = zipf(random, class_count, train + test, 0.5)
    lengths = 3 + (length * random.lognormal(-0.32, 0.8, train + test)).astype(int)
    docs = np.repeat(np.arange(train + test), lengths)
    terms = zipf(random, words, len(docs), 1.1)
    terms += (random.random(len(docs)) < 0.2) * (classes[docs] + 1) * 101
    frame = pl.DataFrame({"doc": docs, "term": terms})
    joined = frame.group_by("doc", maintain_order=True).agg(pl.format("w{}", "term").str.join(" "))
    texts = joined.to_series(1).to_list()
    return texts[:train], [[str(each)] for each in classes[:train]], texts[train:]
