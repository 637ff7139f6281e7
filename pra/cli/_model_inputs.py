"""From texts to a model's inputs, for the commands that take raw texts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from pra import files
from pra.compiler.errors import Error
from pra.compiler.frontend import lower
from pra.datasets import Collection, own
from pra.datasets.collection import Document
from pra.model import Model
from pra.program import Program
from pra.relation import Relation
from pra.text import Tokeniser

# Words of two letters or more, without numbers.
WORDS = r"\p{L}[\p{L}\p{M}]+"

Inputs = dict[str, Any]

texts_option = click.option(
    "--texts", metavar="PATH", help="A table of texts, or a folder of them."
)
text_option = click.option(
    "--text", metavar="COLUMN", help="The column of texts, by name or number."
)


def tokeniser(given: Mapping[str, Any]) -> Tokeniser:
    if given.get("unit") == "char":
        return Tokeniser(**{"ngrams": (3, 5), **given})
    words = {} if "separators" in given else {"pattern": WORDS}
    return Tokeniser(**{"stop_words": "english", **words, **given})


def training_and_testing(data: Collection, tokeniser: Tokeniser) -> tuple[Inputs, Inputs]:
    training = _training(data.train_texts, data.train_labels, None, tokeniser)
    return training, _testing(data.test_texts, None, tokeniser)


def training_from(
    path: str, text: str | None, label: str | None, reading: dict[str, Any], tokeniser: Tokeniser
) -> Inputs:
    documents = _labelled(path, text, label, reading)
    contents, labels = [each.text for each in documents], [each.labels for each in documents]
    return _training(contents, labels, [each.id for each in documents], tokeniser)


def testing_from(model: Model, path: str, text: str | None, reading: dict[str, Any]) -> Inputs:
    """The texts, cut as the model's training texts were."""
    if (tokeniser := model.tokenisers.get("term")) is None:
        fix = "Give its terms with -i test_term=FILE."
        raise Error("this model was not fitted on raw texts, so it cannot cut any", fix=fix)
    named = own.named_texts(path, text=text, **reading)
    return _testing(list(named.values()), list(named), tokeniser)


def beside(inputs: Inputs, from_texts: Inputs) -> Inputs:
    if twice := inputs.keys() & from_texts.keys():
        raise Error(f"`{min(twice)}` comes from --texts, so -i cannot give it too")
    return inputs | from_texts


def read_by(program: Program, *parts: Inputs) -> list[Inputs]:
    """Each part, less what the program does not read: such data would be an error."""
    given = [name for part in parts for name in part]
    settings: Inputs = {"output": program.output, "params": program.params}
    read = lower(program.syntax, given=given, strict=False, **settings).inputs
    return [{name: rows for name, rows in part.items() if name in read} for part in parts]


def _training(
    texts: list[str], labels: list[list[str]], ids: list[str] | None, tokeniser: Tokeniser
) -> Inputs:
    docs = ids or range(len(texts))
    return {
        "term": Relation.from_texts(texts, ids, tokeniser=tokeniser),
        "part_of": [(doc, c) for doc, classes in zip(docs, labels, strict=True) for c in classes],
        "doc": docs,
    }


def _testing(texts: list[str], ids: list[str] | None, tokeniser: Tokeniser) -> Inputs:
    terms = Relation.from_texts(texts, ids, tokeniser=tokeniser)
    return {"test_term": terms, "test_doc": ids or range(len(texts))}


def _labelled(
    path: str, text: str | None, label: str | None, reading: dict[str, Any]
) -> list[Document]:
    if not Path(path).is_dir():
        table = files.read_table(path, **reading)
        text, label = own._column(table, "text", text), own._column(table, "label", label)
        if text == label:
            raise Error(f"`{text}` cannot hold both the texts and the labels")
        return own._rows(table, text, label)
    named = own.named_texts(path, text=text or label, **reading)
    if loose := [name for name in named if "/" not in name]:
        fix = "Move it into its class's folder, or out of this one."
        raise Error(f"{Path(path, loose[0])} has no class", fix=fix)
    return [Document(name, content, name.split("/")[:1]) for name, content in named.items()]
