"""Texts to classify, in a training part and a test part, and texts to search."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pra.compiler.errors import Error


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    labels: list[str]


@dataclass(frozen=True, repr=False)
class Corpus:
    """Texts by their names. A query's judgements give documents a gain: above 0 if relevant."""

    documents: dict[str, str]
    queries: dict[str, str]
    judgements: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Collection:
    """A document has a list of labels: several in Reuters, none if yet to be classified."""

    name: str
    train_texts: list[str] = field(repr=False)
    train_labels: list[list[str]] = field(repr=False)
    test_texts: list[str] = field(repr=False)
    test_labels: list[list[str]] = field(repr=False)
    test_ids: list[str] = field(repr=False)

    @property
    def classes(self) -> list[str]:
        return sorted({name for names in self.train_labels + self.test_labels for name in names})

    @classmethod
    def of(cls, name: str, train: Sequence[Document], test: Sequence[Document]) -> "Collection":
        if not train or not test:
            raise Error(f"{name} has {len(train)} training and {len(test)} test documents")
        return cls(
            name,
            [each.text for each in train],
            [each.labels for each in train],
            [each.text for each in test],
            [each.labels for each in test],
            [each.id for each in test],
        )

    @classmethod
    def holding_out(cls, name: str, documents: Sequence[Document], every: int) -> "Collection":
        """Tests on one in `every` documents of each class, however the classes are ordered."""
        seen: Counter[str] = Counter()
        train: list[Document] = []
        test: list[Document] = []
        for document in documents:
            seen[document.labels[0]] += 1
            (train if seen[document.labels[0]] % every else test).append(document)
        if not test:
            fix = "Give a test part with --test, or lower --test-every."
            raise Error(f"no class in {name} has {every} documents, so none is held out", fix=fix)
        return cls.of(name, train, test)
