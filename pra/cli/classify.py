from pathlib import Path
from typing import Any

import click
import numpy as np

import pra
from pra import datasets, evaluation, files
from pra.cli import _options as options
from pra.cli._progress import Steps
from pra.columns import from_values
from pra.compiler.bag import Bag, Column
from pra.compiler.errors import Error
from pra.compiler.frontend import lower
from pra.relation import Relation
from pra.text import Tokeniser

# Words of two letters or more, without numbers.
WORDS = r"\p{L}[\p{L}\p{M}]+"

BEST_TERMS = "best(T) :- chi2(T):$n();"
KEPT_ROWS = "kept(T, D) :- occurs(T, D) & best(T) = _;"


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
    tokeniser = _tokeniser(tokenising)
    step = Steps()
    with step("reading"):
        data = _load(collection, {k: v for k, v in loading.items() if v is not None} | reading)
    with step("tokenising"):
        training = {
            "term": Relation.from_texts(data.train_texts, tokeniser=tokeniser),
            "part_of": [(doc, c) for doc, labels in enumerate(data.train_labels) for c in labels],
            "doc": range(len(data.train_texts)),
        }
        testing = {
            "test_term": Relation.from_texts(data.test_texts, tokeniser=tokeniser),
            "test_doc": range(len(data.test_texts)),
        }
    if terms:
        with step("selecting terms"):
            best = pra.compile(BEST_TERMS, params={"n": terms}, threads=threads)(**training)
            keep = pra.compile(KEPT_ROWS, threads=threads).bind(best=best)
            training["term"] = keep(occurs=training["term"])
            testing["test_term"] = keep(occurs=testing["test_term"])
    # Data that nothing reads is an error, and a user's model need not read all of these.
    read = lower(program.syntax, params=params, given=[*training, *testing], strict=False).inputs
    with step("training"):
        trained = program.bind(**{name: rows for name, rows in training.items() if name in read})
    with step("classifying"):
        scores = trained(**{name: rows for name, rows in testing.items() if name in read})

    matrix = evaluation.score_matrix(scores, len(data.test_texts), data.classes)
    labelled = np.array([bool(labels) for labels in data.test_labels])
    writes = output is not None or format is not None or not labelled.all()
    lines = [
        f"{data.name}: {len(data.train_texts):,} training and {len(data.test_texts):,} test "
        f"documents, {len(data.classes):,} classes; model {model}"
    ]
    if labelled.any():
        truth = evaluation.truth_matrix(data.test_labels, data.classes)
        points = evaluation.break_even(matrix[labelled], truth[labelled])
        lines.append(f"break-even point: micro {points.micro:.1%}, macro {points.macro:.1%}")
    if unscored := int(np.isneginf(matrix).all(axis=1).sum()):
        lines.append(f"test documents with no score: {unscored:,}")
    lines.append(", ".join(f"{name} {seconds:.2f} s" for name, seconds in step.seconds.items()))
    if writes:
        files.write(_best_classes(scores, data), output, format, "best")
    click.echo("\n".join(lines), err=writes and output in (None, "-"))


def _tokeniser(given: dict[str, Any]) -> Tokeniser:
    if given.get("unit") == "char":
        return Tokeniser(**{"ngrams": (3, 5), **given})
    words = {} if "separators" in given else {"pattern": WORDS}
    return Tokeniser(**{"stop_words": "english", **words, **given})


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
