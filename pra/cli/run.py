from typing import Any

import click

import pra
from pra import files
from pra.cli import _options as options
from pra.cli._progress import Steps
from pra.compiler.frontend import report


@click.command()
@options.program
@options.inputs
@options.query
@options.params
@options.output_format
@options.output
@options.threads
@options.samples
@options.seed
@options.reading
def command(
    program: str,
    inputs: dict[str, str],
    query: str | None,
    params: dict[str, Any],
    format: str | None,
    output: str | None,
    threads: int | None,
    samples: int | None,
    seed: int,
    reading: dict[str, Any],
) -> None:
    """Run a program and print its result, ranked.

    PROGRAM is a file, or a predicate of the dictionary such as score_nb.
    """
    compiled = pra.compile(
        options.program_source(program), params=params, output=query, threads=threads
    )
    name = report(compiled.syntax, query, params, inputs).output
    step = Steps()
    with step("reading"):
        data = options.read_inputs(inputs, reading)
    with step("running"):
        if samples:
            estimate = compiled.estimate(samples, seed, **data)
            click.echo(f"{estimate.heading} in the last two columns", err=True)
        result = estimate.with_intervals() if samples else compiled(**data).ranked()
    files.write(result, output, format, name)
