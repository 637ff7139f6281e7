"""How well scores rank the right classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.relation import Relation


@dataclass(frozen=True)
class BreakEven:
    """Precision where it equals recall, from 0 to 1."""

    micro: float  # with one threshold for all pairs of a document and a class
    macro: float  # the mean over the classes that have a document, each with its own threshold


def break_even(scores: Array, truth: Array) -> BreakEven:
    """Both arrays have a row for each document and a column for each class.

    Scores that tie at the threshold share the places left, so no order of rows is favoured.
    """
    scores, truth = checked(scores, truth)
    by_class = [_precision(*pair) for pair in zip(scores.T, truth.T, strict=True) if pair[1].any()]
    return BreakEven(_precision(scores.ravel(), truth.ravel()), float(np.mean(by_class)))


def accuracy(scores: Array, truth: Array) -> float:
    """The share of documents whose best class is one of their own."""
    scores, truth = checked(scores, truth)
    return float((chosen(scores) & truth).any(axis=1).mean())


def chosen(scores: Array) -> Array:
    """True at each document's best class: the first of a tie, and none if it has no score."""
    return (np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]) & (scores > -np.inf)


def checked(scores: Array, truth: Array) -> tuple[Array, Array]:
    scores, truth = np.asarray(scores), np.asarray(truth, bool)
    if scores.shape != truth.shape or scores.ndim != 2:
        raise Error(f"the scores have the shape {scores.shape}, but the truth {truth.shape}")
    if not truth.any() or np.isnan(scores).any():
        raise Error("a measure of quality needs a document with a class, and no NaN score")
    return scores, truth


def truth_matrix(labels: Sequence[Collection[str]], classes: Sequence[str]) -> Array:
    """Whether each document has each class."""
    place = {name: at for at, name in enumerate(classes)}
    truth = np.zeros((len(labels), len(classes)), bool)
    for doc, names in enumerate(labels):
        truth[doc, [place[name] for name in names]] = True
    return truth


def score_matrix(scores: Relation, documents: int, classes: Sequence[str]) -> Array:
    """Numbers that rank as the weights of rows (class, doc) or (doc, class) do.

    Documents are numbered from 0. A pair with no row comes last. The numbers are log weights,
    which tell the tiniest posteriors apart, unless a weight is negative.
    """
    matrix = np.full((documents, len(classes)), -np.inf)
    if not len(scores):
        return matrix
    scores = scores.expanded()
    signed = scores.exact_weights.real.min() < 0
    values = scores.weights if signed else scores.log_weights
    pairs = Relation(Bag(docs_and_classes(scores), len(values), values))
    found = pairs.to_scipy(matrix.shape, (None, classes)).tocoo()
    found.sum_duplicates()
    if found.nnz < len(values):
        fix = "Merge them with an aggregator, such as SUM, on the rule's head."
        raise Error("a class has several scores for one document", fix=fix)
    matrix[found.row, found.col] = found.data
    return matrix


def docs_and_classes(scores: Relation) -> tuple[Column, Column]:
    """A classifier's two columns, told apart by type: documents are numbers, and classes text."""
    columns = scores.bag.columns
    is_text = [column.labels is not None and column.labels.dtype == object for column in columns]
    if len(columns) != 2 or (scores.bag.size and is_text[0] == is_text[1]):
        raise Error(
            f"the scores have the columns ({', '.join(scores.names)})",
            fix="A classifier's result has two: a class and a test document.",
        )
    return columns[is_text[0]], columns[not is_text[0]]


def _precision(scores: Array, truth: Array) -> float:
    """Among as many of the highest scores as there are right answers."""
    wanted = int(truth.sum())
    threshold = np.partition(scores, -wanted)[-wanted]
    above, tied = scores > threshold, scores == threshold
    return float(truth[above].sum() + (wanted - above.sum()) * truth[tied].mean()) / wanted
