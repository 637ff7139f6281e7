"""The measures of a classifier that come from scikit-learn, and a plot."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from pra import files
from pra.compiler.bag import Array
from pra.compiler.errors import Error
from pra.evaluation.classes import checked, chosen

NO_CLASS = "(none)"


class Measures(NamedTuple):
    precision: float
    recall: float
    f1: float
    documents: int


@dataclass(frozen=True)
class Report:
    """How good each document's best class is. Kappa and confusion need one class a document."""

    classes: dict[str, Measures]
    micro: Measures
    macro: Measures  # over the classes that have a document or were chosen
    kappa: float | None
    confusion: Array | None  # true classes down; chosen ones across, and last those with no score

    def __str__(self) -> str:
        rows = [*self.classes.items(), ("(micro)", self.micro), ("(macro)", self.macro)]
        cells = [[name, *(f"{x:.1%}" for x in row[:3]), f"{row.documents:,}"] for name, row in rows]
        parts = [_aligned([["class", "precision", "recall", "F1", "documents"], *cells])]
        if self.kappa is not None:
            parts.append(f"kappa {self.kappa:.3f}")
        if self.confusion is not None:
            width = len(self.classes) + int(self.confusion[:, -1].any())
            heads = ["true \\ chosen", *[*self.classes, NO_CLASS][:width]]
            counts = zip(self.classes, self.confusion[:, :width], strict=True)
            parts.append(_aligned([heads, *([name, *map(str, row)] for name, row in counts)]))
        return "\n\n".join(parts)


def report(scores: Array, truth: Array, classes: Sequence[str]) -> Report:
    """Both arrays have a row for each document and a column for each of the classes."""
    metrics = _extra("sklearn.metrics", "sklearn")
    scores, truth = checked(scores, truth)
    if len(classes) != truth.shape[1]:
        raise Error(f"the scores have {truth.shape[1]} columns, for {len(classes)} classes")
    best, every = chosen(scores), np.arange(len(classes))
    # A last column for "no class" also keeps scikit-learn from reading one column as yes or no.
    right, given = (np.column_stack([each, ~each.any(axis=1)]) for each in (truth, best))

    def measures(labels: Array, average: str | None) -> Array:
        return metrics.precision_recall_fscore_support(
            right, given, labels=labels, average=average, zero_division=0
        )

    met = every[(truth | best).any(axis=0)]
    micro, macro = (
        Measures._make([*measures(met, how)[:3], int(truth.sum())]) for how in ("micro", "macro")
    )
    columns = (column.tolist() for column in measures(every, None))
    by_class = dict(zip(classes, map(Measures, *columns), strict=True))
    if (truth.sum(axis=1) != 1).any():
        return Report(by_class, micro, macro, None, None)
    pair = right.argmax(axis=1), given.argmax(axis=1)
    kappa = float(metrics.cohen_kappa_score(*pair)) if len(np.unique(pair)) > 1 else None
    confusion = metrics.confusion_matrix(*pair, labels=np.arange(len(classes) + 1))[:-1]
    return Report(by_class, micro, macro, kappa, confusion)


def plot_precision_recall(scores: Array, truth: Array, path: str | Path) -> None:
    """Draws the curve over all pairs of a document and a class, in the format of `path`'s name."""
    figure = _extra("matplotlib.figure", "plot").Figure(figsize=(5, 5), layout="constrained")
    metrics = _extra("sklearn.metrics", "sklearn")
    format, formats = Path(path).suffix[1:].lower(), ("png", "svg", "pdf")
    if format not in formats:
        raise Error(f"cannot draw {path}", fix=f"End its name in .{', .'.join(formats)}.")
    scores, truth = checked(scores, truth)
    places = np.unique(scores.ravel(), return_inverse=True)[1]  # finite, where scores need not be
    precision, recall, _ = metrics.precision_recall_curve(truth.ravel(), places)
    axes = figure.add_subplot(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.01))
    axes.plot(recall, precision, drawstyle="steps-post", label="micro-averaged")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="break-even")
    axes.legend(loc="lower center")
    with files.replacing(path) as file:
        figure.savefig(file, format=format)


def _extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Error(f"this needs {module}", fix=f"Install pdatalog[{extra}].") from None


def _aligned(rows: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )
