from typing import Any

import click

import pra
from pra.cli import _options as options
from pra.cli import _proofs as proofs

_STATUS = {"proved": 0, "refuted": 1, "unknown": 3}


@click.command()
@options.program
@click.option("--against", metavar="eq2|eq4|PROGRAM", required=True, help="What it should equal.")
@click.option(
    "--name",
    "names",
    metavar="THEIRS=OURS",
    multiple=True,
    callback=options._pairs,
    help="The program's predicate for a relation of the equation.",
)
@click.option("-k", type=click.IntRange(0), help="Equation 4's k; by default the program's.")
@click.option(
    "--seconds",
    type=click.FloatRange(0),
    default=2.0,
    show_default=True,
    help="Processor time for a proof, and again for a counterexample.",
)
@proofs.given
@proofs.assume
@options.query
@options.params
def command(
    program: str, against: str, query: str | None, params: dict[str, Any], **settings: Any
) -> None:
    """Prove or refute that a program equals an equation of the paper, or another program.

    PROGRAM is a file, or a predicate of the dictionary. -q and --set apply to it alone. The exit
    status is 0 for proved, 1 for refuted and 3 for unknown.
    """
    compiled = pra.compile(options.program_source(program), params=params, output=query)
    other = against if against in ("eq2", "eq4") else options.program_source(against)
    verdict = compiled.verify(other, **settings)
    click.echo(verdict)
    click.get_current_context().exit(_STATUS[verdict.status])
