"""Texts to classify or search: published collections, the user's own, and a small example."""

from pra.datasets.collection import Collection, Corpus
from pra.datasets.named import CORPORA, NAMES, load, load_corpus
from pra.datasets.own import from_file, from_folder, named_texts

__all__ = [
    "CORPORA",
    "NAMES",
    "Collection",
    "Corpus",
    "from_file",
    "from_folder",
    "load",
    "load_corpus",
    "named_texts",
]
