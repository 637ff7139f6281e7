"""Naive Bayes over a frame of numbers and categories, beside scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from pra.bench.job import Contest, Job, Run, Setting
from pra.bench.jobs._tables import ADULT, LABEL
from pra.compiler.bag import Array
from pra.tables import Classifier

Posteriors = Callable[[Any], Array]


def jobs(setting: Setting) -> Iterator[Job]:
    yield ADULT.job(setting, "tables/fit", _fit, 2)
    yield ADULT.job(setting, "tables/posteriors", _posteriors, 2)


def _ours(rows: pl.DataFrame, setting: Setting) -> Posteriors:
    classifier = Classifier(LABEL, threads=setting.threads).learn(rows)
    return lambda table: np.exp(classifier.log_probabilities(table)[1])


def _theirs(rows: pl.DataFrame) -> Callable[[], Posteriors]:
    """What fits the encoder and both models, whose product is the same Naive Bayes as ours."""
    import sklearn
    from scipy.special import softmax
    from sklearn.naive_bayes import CategoricalNB, GaussianNB
    from sklearn.preprocessing import OrdinalEncoder

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    numbers = [name for name, kind in rows.schema.items() if kind.is_numeric()]
    categories = [name for name in rows.columns if name not in (*numbers, LABEL)]

    def fit() -> Posteriors:
        classes = rows[LABEL].rank("dense").to_numpy()  # far quicker for it than texts
        encoder = OrdinalEncoder(dtype=np.int64)
        counted = CategoricalNB().fit(encoder.fit_transform(rows[categories]), classes)
        normal = GaussianNB(var_smoothing=0).fit(rows[numbers].to_numpy(), classes)
        normal.var_ *= (normal.class_count_ / (normal.class_count_ - 1))[:, None]  # a sample's

        def posteriors(table: pl.DataFrame) -> Any:
            joint = counted.predict_joint_log_proba(encoder.transform(table[categories]))
            joint += normal.predict_joint_log_proba(table[numbers].to_numpy())
            return softmax(joint - counted.class_log_prior_, axis=1)

        return posteriors

    return fit


def _same(ours: Array, theirs: Array) -> None:
    assert_allclose(ours, theirs, rtol=1e-7, atol=1e-200)


def _about(rows: pl.DataFrame) -> str:
    return f"{rows.height:,} rows of {rows.width - 1} attributes in a frame, encoding counted"


def _fit(rows: pl.DataFrame, setting: Setting) -> Contest:
    return Contest(
        _about(rows),
        partial(_ours, rows, setting),
        {"scikit-learn": partial(_theirs, rows)},
        agree=lambda ours, theirs: _same(ours(rows), theirs(rows)),
    )


def _posteriors(rows: pl.DataFrame, setting: Setting) -> Contest:
    def theirs() -> Run:
        return partial(_theirs(rows)(), rows)

    ours = partial(_ours(rows, setting), rows)
    return Contest(_about(rows), ours, {"scikit-learn": theirs}, agree=_same)
