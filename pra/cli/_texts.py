"""Raw texts as a saved model's inputs, for `fit`, `predict` and `why`."""

from pathlib import Path
from typing import Any

import click

from pra import files
from pra.compiler.errors import Error
from pra.datasets import own
from pra.datasets.collection import Document
from pra.model import Model
from pra.relation import Relation
from pra.text import Tokeniser

texts = click.option("--texts", metavar="PATH", help="A table of texts, or a folder of them.")
text = click.option("--text", metavar="COLUMN", help="The column of texts, by name or number.")


def training(
    path: str, text: str | None, label: str | None, reading: dict[str, Any], tokeniser: Tokeniser
) -> dict[str, Any]:
    documents = _labelled(path, text, label, reading)
    ids = [each.id for each in documents]
    return {
        "term": Relation.from_texts([each.text for each in documents], ids, tokeniser=tokeniser),
        "part_of": [(each.id, name) for each in documents for name in each.labels],
        "doc": ids,
    }


def testing(model: Model, path: str, text: str | None, reading: dict[str, Any]) -> dict[str, Any]:
    """The texts, cut as the model's training texts were."""
    if (tokeniser := model.tokenisers.get("term")) is None:
        fix = "Give its terms with -i test_term=FILE."
        raise Error("this model was not fitted on raw texts, so it cannot cut any", fix=fix)
    named = own.named_texts(path, text=text, **reading)
    terms = Relation.from_texts(named.values(), named.keys(), tokeniser=tokeniser)
    return {"test_term": terms, "test_doc": list(named)}


def beside(inputs: dict[str, Any], from_texts: dict[str, Any]) -> dict[str, Any]:
    if twice := inputs.keys() & from_texts.keys():
        raise Error(f"`{min(twice)}` comes from --texts, so -i cannot give it too")
    return inputs | from_texts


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
