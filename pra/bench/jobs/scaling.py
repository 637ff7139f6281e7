"""How we fare with more threads, more data, and a cross product too large to store."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose
from scipy import sparse

import pra
from pra.bench.agreement import same_best
from pra.bench.corpus import Corpus, on_each, random_counts
from pra.bench.job import Contest, Job, Run, Setting

_LANGUAGE_MODEL = """
in_doc SUM(T, D) :- term(T, D) | (D);
in_all SUM(T) :- term(T, _) | ();
0.8 smoothed SUM(T, D) :- in_doc(T, D);
0.2 smoothed SUM(T, D) :- in_all(T) & is_doc(D);
likelihood PROD(Q, D) :- test_term(T, Q) & smoothed(T, D);
?- likelihood(Q, D):10;
"""


def jobs(setting: Setting) -> Iterator[Job]:
    yield Job("scaling/language-model", _language_model, most_bytes=1_500_000_000)
    yield from on_each(setting, "scaling/two-threads", _two_threads, 1.7)
    # At a ratio of 1, time grows exactly as the data does.
    yield Job("scaling/tenfold-knn", partial(_tenfold, "score_knn"), 1)
    yield Job("scaling/tenfold-bayes", partial(_tenfold, "score_nb"), 1)


def _language_model(setting: Setting) -> Contest:
    size, length = setting.size(100_000, 50), 50
    counts, queries = random_counts(size, length, size), random_counts(100, 4, size, seed=1)
    program = pra.compile(_LANGUAGE_MODEL, threads=setting.threads)

    def ours() -> Any:
        model = program.bind(term=pra.Relation.from_counts(counts.T))
        return model(test_term=pra.Relation.from_counts(queries.T)).to_scipy((100, size))

    def agree(found: Any, _: None) -> None:
        """Some queries again, by the formula."""
        by_term, in_all = counts.tocsc(), np.asarray(counts.sum(0)).ravel() / counts.sum()
        for at in range(0, 100, 10):
            known = in_all[queries[at].indices] > 0
            terms, times = queries[at].indices[known], queries[at].data[known]
            smoothed = 0.8 * by_term[:, terms].toarray() / length + 0.2 * in_all[terms]
            scores, best = (smoothed**times).prod(axis=1), found.tocsr()[at : at + 1]
            assert_allclose(best.data, scores[best.indices], rtol=1e-9)
            assert_allclose(np.sort(best.data), np.sort(scores)[-10:], rtol=1e-9)

    about = f"{size:,} documents × {size:,} terms, smoothed; bind, and the best 10 for 100 queries"
    return Contest(about, ours, agree=agree)


def _two_threads(corpus: Corpus, setting: Setting) -> Contest:
    def on(threads: int) -> Run:
        term = pra.Relation.from_counts(corpus.train.counts.T)
        program = pra.compile("?- score_knn(C, D);", threads=threads)
        model = program.bind(term=term, part_of=corpus.labels)
        return lambda: model(test_term=pra.Relation.from_counts(corpus.test.counts.T)).to_scipy()

    return Contest(f"k-NN; {corpus.about}", on(2), {"one thread": partial(on, 1)}, agree=same_best)


def _tenfold(predicate: str, setting: Setting) -> Contest:
    """Training on all the documents, against training on each tenth in turn."""
    tenth, classes = setting.size(10_000, 50), 20
    counts, tests = (
        random_counts(10 * tenth, 80, 50_000),
        random_counts(setting.size(500, 10), 80, 50_000, 1),
    )
    labels = pl.DataFrame({"doc": np.arange(10 * tenth), "class": np.arange(10 * tenth) % classes})
    program = pra.compile(f"?- {predicate}(C, D);", threads=setting.threads)

    def classify(train: Any) -> Any:
        term, part_of = pra.Relation.from_counts(train.T), labels.head(train.shape[0])
        model = program.bind(term=term, part_of=part_of)
        return model(test_term=pra.Relation.from_counts(tests.T)).to_scipy(
            (classes, tests.shape[0])
        )

    def in_tenths() -> Run:
        parts = [counts[at * tenth : (at + 1) * tenth] for at in range(10)]
        return lambda: [classify(part) for part in parts]

    def agree(whole: Any, parts: list[Any]) -> None:
        """The answers differ, as the training does, but all must score every document."""
        assert_allclose(sparse.hstack([whole, *parts]).sum(axis=0) > 0, True)

    about = (
        f"{10 * tenth:,} generated training and {tests.shape[0]:,} test documents; bind and call"
    )
    return Contest(
        about, partial(classify, counts), {"ten runs on a tenth": in_tenths}, agree=agree
    )
