"""Checks that two answers are the same. Each raises AssertionError if not."""

from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose
from scipy import sparse

from pra.compiler.bag import Array


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def same_rows(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """Frames of constants and then a weight, in any order of rows and under any names."""
    require(ours.shape == theirs.shape, f"the shapes are {ours.shape} and {theirs.shape}")
    require(len(ours), "there are no rows to compare")
    theirs = theirs.rename(dict(zip(theirs.columns, ours.columns, strict=True))).cast(ours.schema)
    ours, theirs = ours.sort(ours.columns), theirs.sort(ours.columns)
    require(ours.drop("weight").equals(theirs.drop("weight")), "the rows differ")
    assert_allclose(ours["weight"], theirs["weight"], rtol=1e-9, atol=1e-14)


def same_best(ours: Any, theirs: Any) -> None:
    """Sparse matrices with each row's best positive scores. Ties for last place may go either way.

    The tolerance is that of the peer's precision.
    """
    tolerance = 1e-4 if theirs.dtype == np.float32 else 1e-9
    ours, theirs = (sparse.csr_array(each, dtype=np.float64, copy=True) for each in (ours, theirs))
    scores = _by_rank(ours)
    require(scores.size, "there are no scores to compare")
    assert_allclose(scores, _by_rank(theirs), rtol=tolerance)
    last = np.where(scores > 0, scores, np.inf).min(axis=1)
    gaps = abs(ours - theirs).tocoo()
    slack = tolerance * scores[gaps.row, 0]
    is_tie = abs(gaps.data - last[gaps.row]) <= slack
    require(((gaps.data <= slack) | is_tie).all(), "the same scores are in other columns")


def _by_rank(matrix: Any) -> Array:
    """Each row's entries in falling order, filled up with zeros."""
    matrix.eliminate_zeros()
    lengths = np.diff(matrix.indptr)
    dense = np.zeros((len(lengths), lengths.max(initial=0)))
    dense[np.arange(dense.shape[1]) < lengths[:, None]] = matrix.data
    return -np.sort(-dense)
