import warnings
from typing import Any

import click
import numpy as np

from pra import files, saving
from pra.cli import _model_inputs as raw
from pra.cli import _options as options
from pra.cli._progress import Steps
from pra.compiler.errors import Error
from pra.model import Model
from pra.relation import Relation, _rows_at


@click.command()
@click.argument("model")
@options.inputs
@raw.texts_option
@raw.text_option
@click.option("--top", type=click.IntRange(1), help="Rows for each text; by default its best.")
@options.output_format
@options.output
@options.threads
@options.reading
def command(
    model: str,
    inputs: dict[str, str],
    texts: str | None,
    text: str | None,
    top: int | None,
    format: str | None,
    output: str | None,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Run a saved model on new data, and print its result, ranked.

    --texts are cut as the training texts were, and their best rows come in their order. A table's
    texts are named by its column `id` or else their number from 1, and a folder's by their path.
    """
    if texts is None and (text or top):
        raise click.UsageError("--text and --top need --texts")
    step = Steps()
    with step("reading"):
        loaded = saving.load(model, threads)
        data = options.read_inputs(inputs, reading)
        if texts is not None:
            data = raw.beside(data, raw.testing_from(loaded, texts, text, reading))
    with step("running"):
        result = loaded(**data).ranked()
        if texts is not None:
            result = _best(result.expanded(), _doc_column(loaded), data["test_doc"], top or 1)
    files.write(result, output, format, loaded.plan.name)


def _doc_column(model: Model) -> int:
    kind, types = model.plan.inputs["test_term"].node.types[-1], model.plan.root.types
    if kind not in types:
        raise Error(f"no column of {model.plan.name} holds the documents of `test_term`")
    return types.index(kind)


def _best(ranked: Relation, column: int, ids: list[str], top: int) -> Relation:
    """The first `top` rows of each document, in the order of `ids`."""
    import polars as pl

    docs = pl.Series(ranked.bag.columns[column].constants().tolist(), dtype=pl.String)
    places = docs.replace_strict(ids, range(len(ids)), default=len(ids), return_dtype=pl.Int64)
    if unscored := len(ids) - places.filter(places < len(ids)).n_unique():
        warnings.warn(f"{unscored:,} of the {len(ids):,} texts got no score", stacklevel=1)
    order = places.to_numpy().argsort(kind="stable")
    grouped = places.to_numpy()[order]
    kept = order[np.arange(len(order)) - grouped.searchsorted(grouped) < top]
    return Relation(_rows_at(ranked.bag, kept), ranked.columns)
