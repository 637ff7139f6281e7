from typing import Any

import click

import pra
from pra import modelfile, saving
from pra.cli import _model_inputs as raw
from pra.cli import _options as options
from pra.compiler.bag import Column
from pra.why import why


@click.command()
@options.program
@click.argument("row", nargs=-1)
@options.inputs
@raw.texts_option
@raw.text_option
@click.option("--top", type=click.IntRange(0), default=10, help="How many reasons; by default 10.")
@options.query
@options.params
@options.threads
@options.reading
def command(
    program: str,
    row: tuple[str, ...],
    inputs: dict[str, str],
    texts: str | None,
    text: str | None,
    top: int,
    query: str | None,
    params: dict[str, Any],
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Show what contributed most to one row of a result: the words or neighbours behind a class.

    PROGRAM is a file, a predicate of the dictionary, or a saved model. ROW is the row's constants,
    as in: pra why news.model sport 3 --texts new.csv
    """
    if texts is None and text:
        raise click.UsageError("--text needs --texts")
    data = options.read_inputs(inputs, reading)
    if modelfile.is_model(program):
        if query or params:
            raise click.UsageError("a saved model's query and parameters are settled")
        model = saving.load(program, threads)
    else:
        source = options.program_source(program)
        compiled = pra.compile(source, params=params, output=query, threads=threads)
        model, data = compiled.bind(**data), {}
    if texts is not None:
        data = raw.beside(data, raw.testing_from(model, texts, text, reading))
    columns = model(**data).bag.columns
    constants = list(map(_constant, row, columns)) if len(row) == len(columns) else row
    click.echo(why(model, constants, top, data))


def _constant(written: str, column: Column) -> str | float:
    is_text = column.labels is not None and column.labels.dtype == object
    return written if is_text else options._constant(written)
