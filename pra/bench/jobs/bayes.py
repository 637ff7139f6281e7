"""Multinomial Naive Bayes, beside scikit-learn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose
from scipy import sparse

import pra
from pra.bench.agreement import require
from pra.bench.corpus import Corpus, on_each, single_rows
from pra.bench.job import Contest, Job, Run, Setting


def jobs(setting: Setting) -> Iterator[Job]:
    yield from on_each(setting, "bayes/fit", _fit, 3)
    yield from on_each(setting, "bayes/posteriors", _posteriors, 3)
    yield from on_each(setting, "bayes/one-document", _one_by_one, 20)
    yield from on_each(setting, "bayes/raw-texts", _raw_texts, 4)


class _Training:
    """scikit-learn takes one label a row, so both sides get a row for each label."""

    def __init__(self, corpus: Corpus, setting: Setting) -> None:
        self.counts = corpus.train.counts[corpus.labels["doc"].to_numpy()]
        self.classes = corpus.labels["class"].to_numpy()
        self.class_count = int(self.classes.max()) + 1
        self.program = pra.compile("?- score_nb(C, D);", threads=setting.threads)

    def ours(self) -> Any:
        term = pra.Relation.from_counts(self.counts.T)
        model = self.program.bind(term=term, part_of=_part_of(self.classes))

        def posteriors(counts: Any) -> Any:
            found = model(test_term=pra.Relation.from_counts(counts.T))
            return found.to_scipy((self.class_count, counts.shape[0]))

        return posteriors

    def theirs(self) -> Run:
        estimator = _unchecked_bayes()
        return lambda: estimator().fit(self.counts, self.classes)


def _unchecked_bayes() -> Any:
    import sklearn
    from sklearn.naive_bayes import MultinomialNB

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    return MultinomialNB


def _part_of(classes: Any) -> pl.DataFrame:
    return pl.DataFrame({"doc": np.arange(len(classes)), "class": classes})


def _same(ours: Any, theirs: Any) -> None:
    assert_allclose(ours.toarray().T, theirs, rtol=1e-7, atol=1e-200)


def _fit(corpus: Corpus, setting: Setting) -> Contest:
    training, one = _Training(corpus, setting), corpus.test.counts[:1]
    return Contest(
        corpus.about,
        lambda: training.ours()(one),  # our indexes are built by the first call
        {"scikit-learn": training.theirs},
        agree=lambda ours, model: _same(ours, model.predict_proba(one)),
    )


def _posteriors(corpus: Corpus, setting: Setting) -> Contest:
    return _predicting(corpus, setting, [corpus.test.counts])


def _one_by_one(corpus: Corpus, setting: Setting) -> Contest:
    return _predicting(corpus, setting, single_rows(corpus.test.counts))


def _predicting(corpus: Corpus, setting: Setting, batches: list[Any]) -> Contest:
    training = _Training(corpus, setting)

    def each(predict: Any) -> Run:
        return lambda: [predict(batch) for batch in batches]

    return Contest(
        corpus.about,
        each(training.ours()),
        {"scikit-learn": lambda: each(training.theirs()().predict_proba)},
        agree=lambda ours, theirs: _same(sparse.hstack(ours), np.vstack(theirs)),
        calls=len(batches),
    )


def _raw_texts(corpus: Corpus, setting: Setting) -> Contest:
    train, test = corpus.train.texts, corpus.test.texts
    classes = corpus.labels.unique("doc", keep="first", maintain_order=True)["class"].to_numpy()
    program = pra.compile("?- best_nb(C, D);", threads=setting.threads)

    def ours() -> pl.DataFrame:
        model = program.bind(term=pra.Relation.from_texts(train), part_of=_part_of(classes))
        return model(test_term=pra.Relation.from_texts(test)).to_polars()

    def pipeline() -> Run:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.pipeline import make_pipeline

        steps = make_pipeline(CountVectorizer(), _unchecked_bayes()())
        return lambda: steps.fit(train, classes).predict(test)

    def agree(ours: pl.DataFrame, theirs: Any) -> None:
        require(len(ours) == len(theirs), f"there are {len(ours)} and {len(theirs)} predictions")
        # Python and Polars differ on whether a few characters, such as ², are part of a word.
        wrong = (ours.sort(ours.columns[1]).to_series().to_numpy() != theirs).sum()
        require(wrong <= len(theirs) // 1000, f"{wrong} predictions differ")

    return Contest(corpus.about, ours, {"scikit-learn": pipeline}, agree=agree)
