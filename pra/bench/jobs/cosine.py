"""Each query's nearest documents. All sides get the same matrices of unit vectors."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

import pra
from pra.bench.agreement import same_best
from pra.bench.corpus import Corpus, cut, on_each, single_rows, zipf
from pra.bench.job import Contest, Job, Run, Setting
from pra.text import Tokeniser

_RULES = """
similarity SUM(Q, D) :- query(Q, T) & document(D, T);
?- similarity(Q, D):$k;
"""


def jobs(setting: Setting) -> Iterator[Job]:
    yield from on_each(setting, "cosine/top-45", _all_terms, 5)
    yield from on_each(setting, "cosine/2000-features", _best_terms, 3)
    yield Job("cosine/names", _names, 2)
    yield from on_each(setting, "cosine/one-document", _one_by_one, 2)


def _all_terms(corpus: Corpus, setting: Setting) -> Contest:
    return _nearest(corpus.about, *_ltc(corpus.train.counts, corpus.test.counts), 45, setting)


def _best_terms(corpus: Corpus, setting: Setting) -> Contest:
    term = pra.Relation.from_counts(corpus.train.counts.T)
    best = pra.compile("?- chi2(T):2000();")(term=term, part_of=corpus.labels)
    chosen = np.sort(best.to_polars().to_series().to_numpy())
    vectors = _ltc(corpus.train.counts[:, chosen], corpus.test.counts[:, chosen])
    return _nearest(f"{corpus.about}, of which the best 2,000 by χ²", *vectors, 45, setting)


def _names(setting: Setting) -> Contest:
    """Made-up names of two words, and some of them again with a letter wrong."""
    random, size = np.random.default_rng(0), setting.size(500_000, 100)
    onsets = [*"bcdfghjklmnprstvwz", "", "br", "ch", "gr", "sh", "st", "th", "tr"]
    rhymes = [v + end for v in (*"aeiouy", "ai", "ee", "ou") for end in ("", *"lmnrst", "ck", "ng")]
    syllables = pl.Series([a + b for a in onsets for b in rhymes]).shuffle(0)
    a, b, c, d, e = (syllables.gather(zipf(random, len(syllables), size, 0.8)) for _ in range(5))
    names = (a + b + " " + c + d + e).to_list()
    wrong = [name[:3] + "x" + name[4:] for name in names[: setting.size(5_000, 20)]]
    train, test, _ = cut(names, wrong, Tokeniser(unit="char", ngrams=(3, 3)))
    about = f"the best 10 of {size:,} generated names for {len(wrong):,} misspelt ones, by trigrams"
    return _nearest(about, *_ltc(train.counts, test.counts), 10, setting)


def _ltc(train: Any, test: Any) -> tuple[Any, Any]:
    idf = np.log(train.shape[0] / train.getnnz(axis=0))

    def weighted(counts: Any) -> Any:
        matrix = counts.sorted_indices()
        matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
        matrix.eliminate_zeros()
        lengths = np.sqrt(matrix.power(2) @ np.ones(len(idf)))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix

    return weighted(train), weighted(test)


def _ours(documents: Any, k: int, threads: int) -> Any:
    program = pra.compile(_RULES, {"k": k}, threads=threads)
    model = program.bind(document=pra.Relation.from_weights(documents))

    def search(queries: Any) -> Any:
        found = model(query=pra.Relation.from_weights(queries))
        return found.to_scipy((queries.shape[0], documents.shape[0]))

    return search


def _topn(documents: Any, k: int, threads: int) -> Any:
    from sparse_dot_topn import sp_matmul_topn

    return partial(sp_matmul_topn, B=documents.T.tocsr(), top_n=k, n_threads=threads)


def _nearest(about: str, documents: Any, queries: Any, k: int, setting: Setting) -> Contest:
    def similaripy() -> Run:
        from similaripy import dot_product

        # It computes in float32 whatever it is given, so it is spared the conversion.
        left, right = queries.astype(np.float32), documents.T.tocsr().astype(np.float32)
        return partial(dot_product, left, right, k, verbose=False, num_threads=setting.threads)

    peers: dict[str, Callable[[], Run]] = {
        "sparse_dot_topn": lambda: partial(_topn(documents, k, setting.threads), queries),
        "similaripy, float32": similaripy,
    }
    ours = partial(_ours(documents, k, setting.threads), queries)
    return Contest(about, ours, peers, agree=same_best)


def _one_by_one(corpus: Corpus, setting: Setting) -> Contest:
    documents, tests = _ltc(corpus.train.counts, corpus.test.counts)
    queries = single_rows(tests)

    def each(search: Any) -> Run:
        return lambda: [search(query) for query in queries]

    return Contest(
        corpus.about,
        each(_ours(documents, 45, setting.threads)),
        # Its threads share out queries, so for a single one they only cost time.
        {"sparse_dot_topn": lambda: each(_topn(documents, 45, 1))},
        agree=lambda ours, theirs: same_best(sparse.vstack(ours), sparse.vstack(theirs)),
        calls=len(queries),
    )
