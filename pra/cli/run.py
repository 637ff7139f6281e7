import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import click

import pra
from pra import files
from pra.cli import _options as options
from pra.cli._progress import Steps
from pra.compiler.frontend import report
from pra.pieces.sources import BATCH_ROWS

if TYPE_CHECKING:
    from pra.pieces.result import Pieces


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
@click.option(
    "--batch-rows",
    type=click.IntRange(1),
    help=f"Read Parquet inputs about so many rows at a time, such as {BATCH_ROWS}.",
)
@click.option("--workers", type=click.IntRange(1), help="Run on so many local Dask workers.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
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
    batch_rows: int | None,
    workers: int | None,
    scheduler: str | None,
    reading: dict[str, Any],
) -> None:
    """Run a program and print its result, ranked.

    PROGRAM is a file, or a predicate of the dictionary such as score_nb.

    With --batch-rows, --workers or --scheduler, Parquet inputs are not read whole, and may be
    folders or patterns. Then `-o FOLDER/` writes the result in pieces too, unranked.
    """
    ways = [way for way in (batch_rows, workers, scheduler) if way is not None]
    if len(ways) + bool(samples) > 1:
        raise click.UsageError(
            "give only one of --batch-rows, --workers, --scheduler and --samples"
        )
    folder = output if ways and output and output.endswith(("/", os.sep)) else None
    if folder and format not in (None, "parquet"):
        raise click.UsageError("a folder is written as Parquet")
    cut = {name: path for name, path in inputs.items() if ways and _is_parquet(path, reading)}
    if ways and not cut:
        raise pra.Error("only Parquet can be read in pieces, and no input is Parquet")
    if cut and "missing" in reading:
        raise click.UsageError("--missing is not for Parquet that is read in pieces")
    compiled = pra.compile(
        options.program_source(program), params=params, output=query, threads=threads
    )
    name = report(compiled.syntax, query, params, inputs).output
    step = Steps()
    with step("reading"):
        data = options.read_inputs({n: p for n, p in inputs.items() if n not in cut}, reading)
    with _in_pieces(cut, batch_rows, workers, scheduler) as pieces, step("running"):
        data |= pieces
        if folder:
            cast("Pieces", compiled(**data)).write_parquet(folder)
            return
        if samples:
            estimate = compiled.estimate(samples, seed, **data)
            click.echo(f"{estimate.heading} in the last two columns", err=True)
        result = estimate.with_intervals() if samples else compiled(**data).ranked()
    files.write(result, output, format, name)


def _is_parquet(path: str, reading: dict[str, Any]) -> bool:
    by_name = os.path.isdir(path) or path.lower().endswith(".parquet")
    return path != "-" and reading.get("format", by_name and "parquet") == "parquet"


@contextmanager
def _in_pieces(
    paths: dict[str, str], batch_rows: int | None, workers: int | None, scheduler: str | None
) -> Iterator[dict[str, Any]]:
    scans = {name: pra.scan(path, batch_rows or BATCH_ROWS) for name, path in paths.items()}
    if workers is None and scheduler is None:
        yield scans
        return
    from pra.pieces.cluster import connected, to_dask

    with connected(scheduler, workers):
        yield {name: to_dask(each) for name, each in scans.items()}
