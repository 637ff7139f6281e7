from typing import Any

import click

import pra
from pra.cli import _options as options
from pra.explain import STAGES


@click.command()
@options.program
@click.option(
    "--stage",
    type=click.Choice(STAGES),
    help="Show only this stage.",
)
@options.inputs
@options.query
@options.params
@options.reading
def command(
    program: str,
    stage: str | None,
    inputs: dict[str, str],
    query: str | None,
    params: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Show a program's plans and generated source.

    PROGRAM is a file, or a predicate of the dictionary. With inputs, the plans are for that data.
    """
    compiled = pra.compile(options.program_source(program), params=params, output=query)
    click.echo(compiled.explain(stage, **options.read_inputs(inputs, reading)))
