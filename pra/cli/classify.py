from pathlib import Path
from typing import Any

import click
import numpy as np

import pra
from pra import datasets, evaluation, files
from pra.cli import _model_inputs as inputs
from pra.cli import _options as options
from pra.cli._progress import Steps
from pra.columns import from_values
from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.relation import Relation


@click.command()
@click.argument("collection")
@click.option(
    "--model",
    default="score_nb",
    show_default=True,
    metavar="PROGRAM",
    help="A dictionary predicate such as score_knn, or a program file.",
)
@options.params
@click.option("--terms", type=click.IntRange(1), help="Keep so many terms, the best by chi-square.")
@click.option("--source", metavar="PATH", help="A named collection's archive or folder.")
@click.option("--test", metavar="PATH", help="Texts to classify, with or without labels.")
@click.option(
    "--test-every", type=click.IntRange(2), help="Else test one in so many; by default 5."
)
@click.option("--text", metavar="COLUMN", help="The column of texts, by name or number.")
@click.option("--label", metavar="COLUMN", help="The column of labels, by name or number.")
@click.option("--report", is_flag=True, help="Add precision, recall, F1, kappa and confusions.")
@click.option("--plot", metavar="FILE", help="Draw precision against recall, as PNG, SVG or PDF.")
@options.output
@options.output_format
@options.threads
@options.tokenising
@options.reading
def command(
    collection: str,
    model: str,
    params: dict[str, Any],
    terms: int | None,
    report: bool,
    plot: str | None,
    output: str | None,
    format: str | None,
    threads: int | None,
    tokenising: dict[str, Any],
    reading: dict[str, Any],
    **loading: Any,
) -> None:
    """Train on labelled texts, classify the test part, and print how well and how fast.

    COLLECTION is example, reuters or 20news; a file of texts and labels; or a folder with a folder
    for each class. With -o, or for test texts with no labels, each one's best class is written.
    """
    program = pra.compile(options.program_source(model), params=params, threads=threads)
    tokeniser = inputs.tokeniser(tokenising)
    step = Steps()
    with step("reading"):
        data = _load(collection, {k: v for k, v in loading.items() if v is not None} | reading)
    labelled = np.array([bool(labels) for labels in data.test_labels])
    if (report or plot) and not labelled.any():
        raise Error("--report and --plot need test texts with labels")
    with step("tokenising"):
        training, testing = inputs.training_and_testing(data, tokeniser)
    if terms:
        with step("selecting terms"):
            _select(terms, training, testing, threads)
    training, testing = inputs.read_by(program, training, testing)
    with step("training"):
        trained = program.bind(**training)
    with step("classifying"):
        scores = trained(**testing)

    matrix = evaluation.score_matrix(scores, len(data.test_texts), data.classes)
    writes = output is not None or format is not None or not labelled.all()
    lines = [
        f"{data.name}: {len(data.train_texts):,} training and {len(data.test_texts):,} test "
        f"documents, {len(data.classes):,} classes; model {model}"
    ]
    judged = matrix[labelled], evaluation.truth_matrix(data.test_labels, data.classes)[labelled]
    if labelled.any():
        lines.append(_quality(*judged))
    if unscored := int(np.isneginf(matrix).all(axis=1).sum()):
        lines.append(f"test documents with no score: {unscored:,}")
    lines.append(", ".join(f"{name} {seconds:.2f} s" for name, seconds in step.seconds.items()))
    if report:
        lines.append(f"\n{evaluation.report(*judged, data.classes)}")
    if plot:
        evaluation.plot_precision_recall(*judged, plot)
    if writes:
        files.write(_best_classes(scores, data), output, format, "best")
    click.echo("\n".join(lines), err=writes and output in (None, "-"))


def _select(
    terms: int, training: inputs.Inputs, testing: inputs.Inputs, threads: int | None
) -> None:
    """Leaves only the best terms in both parts."""
    best = pra.compile("?- is_selected;", params={"terms": terms}, threads=threads)(**training)
    keep = pra.compile("?- selected_term;", threads=threads).bind(is_selected=best)
    training["term"] = keep(term=training["term"])
    testing["test_term"] = keep(term=testing["test_term"])


def _quality(scores: Array, truth: Array) -> str:
    points = evaluation.break_even(scores, truth)
    return (
        f"accuracy {evaluation.accuracy(scores, truth):.1%}; "
        f"break-even point: micro {points.micro:.1%}, macro {points.macro:.1%}"
    )


def _load(collection: str, given: dict[str, Any]) -> datasets.Collection:
    def allow(names: set[str]) -> None:
        if unused := given.keys() - names:
            raise Error(f"the option {min(unused).replace('_', '-')} is not for {collection}")

    if collection in datasets.NAMES:
        allow({"source"})
        return datasets.load(collection, **given)
    if Path(collection).is_dir():
        allow({"test", "test_every", "encoding"})
        return datasets.from_folder(collection, **given)
    if collection != "-" and not Path(collection).exists():
        fix = f"The named collections are {', '.join(datasets.NAMES)}."
        raise Error(f"there is no collection, file or folder called {collection}", fix=fix)
    allow(given.keys() - {"source"})
    return datasets.from_file(collection, **given)


def _best_classes(scores: Relation, data: datasets.Collection) -> Relation:
    """Each scored document's first row in the ranking, in the documents' order."""
    ranked = scores.ranked().expanded()
    docs, classes = evaluation.docs_and_classes(ranked)
    numbers, first = np.unique(docs.constants(), return_index=True)
    ids = from_values([data.test_ids[doc] for doc in numbers.tolist()], str)
    columns = ids, Column(classes.positions()[first], classes.labels)
    return Relation(Bag(columns, len(first), ranked.exact_weights[first]), ("doc", "class"))
