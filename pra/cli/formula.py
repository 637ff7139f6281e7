from typing import Any

import click

import pra
from pra.cli import _options as options
from pra.cli import _proofs as proofs


@click.command()
@options.program
@click.option("--format", type=click.Choice(["text", "latex"]), default="text", help="To print.")
@click.option(
    "--inline/--rules",
    default=None,
    help="One definition, or one for each predicate. By default small predicates are inlined.",
)
@proofs.given
@proofs.assume
@options.query
@options.params
def command(
    program: str,
    format: str,
    inline: bool | None,
    given: tuple[str, ...],
    assume: dict[str, list[str]],
    query: str | None,
    params: dict[str, Any],
) -> None:
    """Print a program's mathematics.

    PROGRAM is a file, or a predicate of the dictionary.
    """
    import sympy

    compiled = pra.compile(options.program_source(program), params=params, output=query)
    formula = compiled.formula(inline=inline, given=given, assume=assume)
    click.echo(sympy.latex(formula) if format == "latex" else str(formula))
