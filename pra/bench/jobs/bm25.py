"""BM25 search, beside bm25s. Both sides start from numbered occurrences, and count them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose
from scipy import sparse

import pra
from pra.bench.agreement import same_best
from pra.bench.corpus import Corpus, on_each
from pra.bench.job import Contest, Job, Run, Setting
from pra.compiler.bag import Array

_K, _QUERY_WORDS = 10, 8
_K1, _B = 1.5, 0.75


def jobs(setting: Setting) -> Iterator[Job]:
    yield from on_each(setting, "bm25/index", _index, 3)
    yield from on_each(setting, "bm25/top-10", _search, 2)


def _queries(corpus: Corpus) -> Array:
    """Some words of each test document, drawn at random."""
    starts = corpus.test.starts[:, None]
    shape = len(starts) - 1, _QUERY_WORDS
    return corpus.test.terms[np.random.default_rng(0).integers(starts[:-1], starts[1:], shape)]


def _frame(queries: Array) -> pl.DataFrame:
    docs = np.repeat(np.arange(len(queries)), _QUERY_WORDS)
    return pl.DataFrame({"term": queries.ravel(), "doc": docs})


def _program(setting: Setting) -> pra.Program:
    return pra.compile(f"?- bm25(Q, D):{_K};", {"k1": _K1, "b": _B}, threads=setting.threads)


def _indexer(corpus: Corpus, csc_backend: str) -> Run:
    import bm25s

    documents = [each.tolist() for each in np.split(corpus.train.terms, corpus.train.starts[1:-1])]
    vocabulary = {str(term): term for term in range(corpus.train.counts.shape[1])}

    def index() -> Any:
        engine = bm25s.BM25(_K1, _B, method="lucene", backend="numba", csc_backend=csc_backend)
        engine.index((documents, vocabulary), create_empty_token=False, show_progress=False)
        return engine

    return index


def _index(corpus: Corpus, setting: Setting) -> Contest:
    program, term, query = _program(setting), corpus.train.occurrences(), _queries(corpus)[:1]
    one = _frame(query)

    def agree(ours: pl.DataFrame, engine: Any) -> None:
        scores = engine.get_scores_from_ids(query[0].tolist())
        assert_allclose(ours["weight"], scores[ours.to_series(1).to_numpy()], rtol=1e-4)
        assert_allclose(ours["weight"].sort(), np.sort(scores[scores > 0])[-_K:], rtol=1e-4)

    return Contest(
        corpus.about,
        lambda: program.bind(term=term)(test_term=one).to_polars(),  # a call builds our indexes
        {f"bm25s, {each} matrix": partial(_indexer, corpus, each) for each in ("scipy", "numpy")},
        agree=agree,
    )


def _search(corpus: Corpus, setting: Setting) -> Contest:
    model, queries = _program(setting).bind(term=corpus.train.occurrences()), _queries(corpus)
    frame, shape = _frame(queries), (len(queries), len(corpus.train.texts))

    def theirs() -> Run:
        retrieve = _indexer(corpus, "scipy")().retrieve
        options = {"sorted": False, "show_progress": False, "n_threads": setting.threads}
        return partial(retrieve, queries.tolist(), k=_K, **options)

    def agree(ours: Any, found: Any) -> None:
        places = np.repeat(np.arange(len(queries)), _K), found.documents.ravel()
        same_best(ours, sparse.csr_array((found.scores.ravel(), places), shape))

    return Contest(
        f"{corpus.about}; a query of {_QUERY_WORDS} words from each test document",
        lambda: model(test_term=frame).to_scipy(shape),
        {"bm25s on Numba, float32": theirs},
        agree=agree,
    )
