from typing import TYPE_CHECKING, Any

import click
import numpy as np

from pra import columns, files
from pra.cli import _classifier as shared
from pra.cli import _options as options
from pra.cli._progress import Steps
from pra.compiler.bag import Bag, Column
from pra.compiler.errors import Error
from pra.relation import Relation

if TYPE_CHECKING:
    import polars as pl

    from pra.tables import Classifier


@click.command()
@click.argument("table", required=False)
@click.option("--test", metavar="TABLE", help="Rows to classify, with or without labels.")
@click.option("--database", metavar="FILE", help="SQLite or DuckDB. The tables are then SQL.")
@click.option("--load", metavar="FILE", help="Start from a saved classifier.")
@click.option("--save", metavar="FILE", help="Save the classifier.")
@shared.choices
@options.output
@options.output_format
@options.threads
@options.reading
def command(
    table: str | None,
    test: str | None,
    database: str | None,
    load: str | None,
    save: str | None,
    choices: dict[str, Any],
    output: str | None,
    format: str | None,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Learn Naive Bayes from a table of mixed attributes, and classify another.

    With --test, each row's best class is written, with its probability as the weight. Otherwise
    the model is printed.
    """
    from pra.tables import sql

    def read(source: str) -> files.FileTable:
        return sql(source, database) if database else files.read_table(source, **reading)

    if table is None and load is None:
        raise Error("there is nothing to learn from", fix="Name a TABLE, or --load a classifier.")
    if (output or format) and test is None:
        raise Error("there are no results to write", fix="Name the rows to classify with --test.")
    marker = {"missing": reading.pop("missing")} if "missing" in reading else {}
    classifier, step = shared.classifier(choices | marker, load, threads), Steps()
    if table is not None:
        with step("learning"):
            classifier.learn(read(table))
    if save:
        classifier.save(save)
    if test is None:
        click.echo(classifier if classifier.seen else "The table has no rows.")
        return
    with step("classifying"):
        rows = read(test)
        results = classifier.classify(rows)
    files.write(_relation(results), output, format, "best")
    _report_errors(classifier, rows, results)


def _relation(results: "pl.DataFrame") -> Relation:
    def place(row: int) -> str:
        return f"the id of test row {row + 1}"

    made = [columns.from_series(results[name], place) for name in ("item", "class")]
    if "log_ratio" in results.columns:  # no constant is infinite
        made.append(Column(np.nan_to_num(results["log_ratio"].to_numpy())))
    bag = Bag(tuple(made), len(results), results["probability"].to_numpy())
    return Relation(bag, ("item", "class", "log_ratio")[: len(made)])


def _report_errors(
    classifier: "Classifier", rows: files.FileTable, results: "pl.DataFrame"
) -> None:
    from pra.tables.relations import label_rows

    schema = classifier.schema
    cells, kind = schema.cells(rows), schema.label_kind or "category"
    truth = label_rows(cells, schema.choices.label, kind, np.arange(cells.size))
    if truth.size:
        items, classes = (column.constants() for column in truth.columns)
        errors = int((results["class"].to_numpy()[items] != classes).sum())
        share = 1 - errors / truth.size
        click.echo(f"errors: {errors:,} of {truth.size:,} (accuracy {share:.1%})", err=True)
