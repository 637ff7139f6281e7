"""From texts to a model's inputs, for the commands that classify and search."""

from collections.abc import Mapping
from typing import Any

from pra.compiler.frontend import lower
from pra.datasets import Collection
from pra.program import Program
from pra.relation import Relation
from pra.text import Tokeniser

# Words of two letters or more, without numbers.
WORDS = r"\p{L}[\p{L}\p{M}]+"

Inputs = dict[str, Any]


def tokeniser(given: Mapping[str, Any]) -> Tokeniser:
    if given.get("unit") == "char":
        return Tokeniser(**{"ngrams": (3, 5), **given})
    words = {} if "separators" in given else {"pattern": WORDS}
    return Tokeniser(**{"stop_words": "english", **words, **given})


def training_and_testing(data: Collection, tokeniser: Tokeniser) -> tuple[Inputs, Inputs]:
    training = {
        "term": Relation.from_texts(data.train_texts, tokeniser=tokeniser),
        "part_of": [(doc, c) for doc, labels in enumerate(data.train_labels) for c in labels],
        "doc": range(len(data.train_texts)),
    }
    testing = {
        "test_term": Relation.from_texts(data.test_texts, tokeniser=tokeniser),
        "test_doc": range(len(data.test_texts)),
    }
    return training, testing


def read_by(program: Program, *parts: Inputs) -> list[Inputs]:
    """Each part, less what the program does not read: such data would be an error."""
    given = [name for part in parts for name in part]
    settings: Inputs = {"output": program.output, "params": program.params}
    read = lower(program.syntax, given=given, strict=False, **settings).inputs
    return [{name: rows for name, rows in part.items() if name in read} for part in parts]
