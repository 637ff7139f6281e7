import os
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import pra
from pra.cli import _options as options
from pra.compiler.errors import Error
from pra.files.atomic import replacing
from pra.kernels.threads import available_cores

_FOR_SUITE = {"only", "listing", "scale", "data", "json", "no_run", "markdown", "chart"}
_FOR_BOTH = {"suite", "runs", "threads", "empty_cache"}


@click.command()
@click.argument("program", required=False)
@options.inputs
@options.query
@options.params
@options.threads
@click.option("--runs", type=click.IntRange(1), help="Warm runs; by default a few.")
@click.option("--empty-cache", is_flag=True, help="Compile every kernel anew in the first run.")
@click.option("--suite", is_flag=True, help="Run the standard jobs beside the installed peers.")
@click.option("--only", metavar="PATTERN", multiple=True, help="Jobs with this in their name.")
@click.option("--list", "listing", is_flag=True, help="Name the jobs and stop.")
@click.option("--scale", type=click.FloatRange(0.001, 100), default=1.0, help="Of the jobs' data.")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False),
    envvar="PRA_DATA",
    help="Has the archives of Reuters and 20 Newsgroups; by default PRA_DATA. Without them, texts"
    " are generated.",
)
@click.option("--json", metavar="FILE", help="Add the results to those in this file.")
@click.option("--no-run", is_flag=True, help="Only report what the JSON file holds.")
@click.option("--markdown", metavar="FILE", help="Write a table of all results.")
@click.option("--chart", metavar="FILE", help="Draw all results, as .png or .svg.")
@options.reading
@click.pass_context
def command(ctx: click.Context, /, program: str | None, suite: bool, **given: Any) -> None:
    """Time a program, or the standard suite.

    PROGRAM is a file, or a predicate of the dictionary. Its inputs named test_... are given to
    each call, and the others are bound first.
    """
    if suite == bool(program):
        raise click.UsageError("give either a PROGRAM or --suite")
    for option in ctx.command.params:
        is_given = ctx.get_parameter_source(option.name or "") == ParameterSource.COMMANDLINE
        if is_given and option.name not in _FOR_BOTH and (option.name in _FOR_SUITE) != suite:
            raise click.UsageError(
                f"{option.opts[-1]} goes with {'PROGRAM' if suite else '--suite'}"
            )
    if program:
        _time_program(ctx, program, given)
    else:
        _run_suite(given)


def _time_program(ctx: click.Context, name: str, given: dict[str, Any]) -> None:
    from tempfile import TemporaryDirectory

    from rich.console import Console
    from rich.table import Column, Table

    from pra.bench.meters import show_time
    from pra.bench.stages import profile

    if given["empty_cache"]:
        os.environ["PRA_CACHE"] = ctx.with_resource(TemporaryDirectory())
    source = options.program_source(name)
    program = pra.compile(source, given["params"], given["query"], given["threads"])
    found = profile(
        program, lambda: options.read_inputs(given["inputs"], given["reading"]), given["runs"] or 3
    )

    def table(first: str, memory: str, *more: str) -> Table:
        figures = (
            Column(each, justify="right", no_wrap=True) for each in ("cold", "warm", "rows", memory)
        )
        return Table(Column(first, overflow="fold"), *figures, *more, box=None, pad_edge=False)

    stages, kernels = table("stage", "memory added"), table("kernel", "result", "does")
    for timing in found.stages.values():
        stages.add_row(*timing.cells())
    for timing in found.kernels.values():
        kernels.add_row(*timing.cells(), timing.does)
    compiling = (
        f"Of the cold times, about {show_time(found.compiling)} went to optimise and compile."
    )
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(stages, compiling, "", kernels, sep="\n")


def _run_suite(given: dict[str, Any]) -> None:
    from pra.bench import chart, report, suite
    from pra.bench.job import Setting

    threads, store = given["threads"] or available_cores(), given["json"]
    setting = Setting(given["scale"], threads, given["runs"], given["data"], given["empty_cache"])
    jobs = suite.select(setting, given["only"])
    if given["listing"]:
        click.echo("\n".join(job.name for job in jobs))
        return
    if given["no_run"] and not store:
        raise click.UsageError("--no-run needs --json")
    for path in filter(None, (store, given["markdown"], given["chart"])):
        if not Path(path).parent.is_dir():
            raise Error(f"cannot write {path}: there is no folder {Path(path).parent}")
    if given["chart"]:
        chart.check(given["chart"])
    known = suite.load(store) if store and (given["no_run"] or Path(store).exists()) else {}
    stored = [known[job.name] for job in jobs if job.name in known]
    results = []
    for result in stored if given["no_run"] else suite.run(jobs, setting):
        click.echo(report.line(result))
        results.append(result)
        known[result.name] = result
        if store and not given["no_run"]:
            suite.save(list(known.values()), store)
    for line in report.means(results):
        click.echo(line)
    everything = suite.in_order(known, setting)
    if given["markdown"]:
        with replacing(given["markdown"]) as file:
            file.write(report.markdown(everything).encode())
    if given["chart"]:
        chart.draw(everything, given["chart"])
    if failed := [each.name for each in results if each.failure]:
        raise Error(f"these jobs failed: {', '.join(failed)}")
