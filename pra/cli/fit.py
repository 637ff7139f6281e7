from typing import Any

import click

import pra
from pra.cli import _model_inputs as raw
from pra.cli import _options as options
from pra.cli._progress import Steps


@click.command()
@options.program
@click.option("-o", "--output", metavar="FILE", required=True, help="The model file to write.")
@options.inputs
@raw.texts_option
@raw.text_option
@click.option("--label", metavar="COLUMN", help="The column of labels, by name or number.")
@options.query
@options.params
@options.threads
@options.tokenising
@options.reading
def command(
    program: str,
    output: str,
    inputs: dict[str, str],
    texts: str | None,
    text: str | None,
    label: str | None,
    query: str | None,
    params: dict[str, Any],
    threads: int | None,
    tokenising: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Bind a program to its training data, and save the model for `pra predict`.

    PROGRAM is a file, or a predicate of the dictionary such as score_nb. --texts gives term and
    part_of: from a table of texts and labels, or from a folder with a folder for each class.
    """
    if texts is None and (text or label or tokenising):
        raise click.UsageError("--text, --label and the options that cut texts need --texts")
    compiled = pra.compile(
        options.program_source(program), params=params, output=query, threads=threads
    )
    step = Steps()
    with step("reading"):
        data = options.read_inputs(inputs, reading)
        if texts is not None:
            cut = raw.training_from(texts, text, label, reading, raw.tokeniser(tokenising))
            data = raw.beside(data, raw.read_by(compiled, data, cut)[1])
    with step("training"):
        model = compiled.bind(**data)
    with step("saving"):
        model.save(output)
    learnt = ", ".join(f"{name} ({len(rows):,} rows)" for name, rows in model.data.items())
    takes = ", ".join(model.inputs) or "nothing"
    click.echo(f"{output}: {model.plan.name} has learnt {learnt or 'nothing'}; it takes {takes}")
