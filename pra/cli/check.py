from typing import Any

import click

import pra
from pra.cli import _options as options
from pra.compiler.frontend import report
from pra.compiler.ir.plan import Port
from pra.relation import spell


@click.command()
@options.program
@options.inputs
@options.query
@options.params
def command(
    program: str, inputs: dict[str, str], query: str | None, params: dict[str, Any]
) -> None:
    """Check a program, and list the inputs that it needs and the predicates that it replaces.

    PROGRAM is a file, or a predicate of the dictionary. Inputs count as given, and are not read.
    """
    compiled = pra.compile(options.program_source(program), params=params, output=query)
    found = report(compiled.syntax, query, params, inputs)
    sections = {
        "result": [f"{found.output}({', '.join(found.columns)})"],
        "needs": [_signature(port) for port in found.inputs.values()],
        "may take": [_signature(port) for port in found.optional.values()],
        "replaces": [f"{name}, by {source}" for name, source in found.replacements.items()],
        "parameter": [f"${name} = {spell(value)}" for name, value in found.parameters.items()],
    }
    for heading, lines in sections.items():
        for line in lines:
            click.echo(f"{heading:<10} {line}")


def _signature(port: Port) -> str:
    return f"{port.node.name}({', '.join(port.columns or '_' * port.node.arity)})"
