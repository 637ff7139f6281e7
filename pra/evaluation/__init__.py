"""How good a classifier's scores are, and a search model's rankings."""

from pra.evaluation.classes import (
    BreakEven,
    accuracy,
    break_even,
    docs_and_classes,
    score_matrix,
    truth_matrix,
)
from pra.evaluation.rankings import Retrieval, read_judgements, retrieval, to_run, write_run
from pra.evaluation.reports import Report, plot_precision_recall, report

__all__ = [
    "BreakEven",
    "Report",
    "Retrieval",
    "accuracy",
    "break_even",
    "docs_and_classes",
    "plot_precision_recall",
    "read_judgements",
    "report",
    "retrieval",
    "score_matrix",
    "to_run",
    "truth_matrix",
    "write_run",
]
