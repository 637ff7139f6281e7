"""Each model, compiled, against an independent implementation: on generated counts, and on the
published collections where they are at hand."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from scipy.stats import chi2_contingency
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import mutual_info_score, pairwise_distances
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.preprocessing import normalize

import pra
from pra import datasets
from pra.compiler.frontend import lower


@dataclass
class Counts:
    """Dense document-term matrices, and one class for each training document."""

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray

    def run(self, text, shape, **params):
        data = {
            "term": pra.Relation.from_counts(self.train.T),
            "test_term": pra.Relation.from_counts(self.test.T),
            "part_of": list(enumerate(self.labels.tolist())),
            "doc": range(len(self.train)),
            "test_doc": range(len(self.test)),
        }
        program = pra.compile(text, params=params)
        read = lower(program.syntax, given=data, strict=False).inputs
        result = program(**{name: data[name] for name in read})
        if result.arity == 1:
            return np.bincount([term for (term,), _ in result], result.weights, shape)
        return result.to_scipy(shape).toarray()

    def scores(self, text, **params):
        return self.run(text, (len(self.members.T), len(self.test)), **params).T

    def pairs(self, text, **params):
        return self.run(text, (len(self.test), len(self.train)), **params)

    @property
    def members(self):
        return np.eye(self.labels.max() + 1)[self.labels]

    @property
    def df(self):
        return (self.train > 0).sum(axis=0)

    def tf_idf(self, counts):
        return counts * np.log(len(self.train) / self.df)

    def ltc(self, counts):
        return normalize(self.tf_idf((counts > 0) + np.log(np.maximum(counts, 1))))

    def bm25(self, counts, k1=1.2, b=0.75):
        idf = np.log(1 + (len(self.train) - self.df + 0.5) / (self.df + 0.5))
        length = counts.sum(axis=1, keepdims=True) / self.train.sum(axis=1).mean()
        return idf * counts / (counts + k1 * (1 - b + b * length))


@cache
def generated():
    random = np.random.default_rng(1)
    train, test = random.poisson(0.7, (30, 14)), random.poisson(0.8, (6, 14))
    train[:, 0] += 1  # a term in every document
    labels = np.arange(30) % 7 % 3
    train[labels == 0, 1] = 0  # and one that a class never saw
    return Counts(train, labels, test)


@cache
def collection(name, folder):
    data = datasets.load(name, folder)
    words = CountVectorizer(token_pattern="[a-z]{2,}", stop_words="english")
    labels = np.unique([each[0] for each in data.train_labels], return_inverse=True)[1]
    return words.fit_transform(data.train_texts), labels, words.transform(data.test_texts)


@cache
def some_of_reuters(folder):
    train, labels, test = collection("reuters", folder)
    train, labels = train[:400], np.unique(labels[:400], return_inverse=True)[1]
    terms = np.flatnonzero((train > 0).sum(axis=0).A1 >= 10)
    return Counts(train[:, terms].toarray(), labels, test[:40, terms].toarray())


@pytest.fixture(params=["generated", "reuters"])
def data(request):
    if request.param == "generated":
        return generated()
    return some_of_reuters(request.getfixturevalue("shared_data"))


def same(ours, expected):
    np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-12)


def best(scores, k):
    """Each row's `k` highest scores, with ties to the first, and 0 for the rest."""
    order = np.argsort(-scores.astype(np.float32), axis=1, kind="stable")
    return scores * (order.argsort(axis=1) < k)


@pytest.mark.parametrize(
    ("name", "peer"),
    [("nb", MultinomialNB), ("bernoulli", BernoulliNB), ("complement", ComplementNB)],
)
def test_naive_bayes(data, name, peer):
    expected = peer(alpha=0.5).fit(data.train, data.labels).predict_proba(data.test)
    same(data.scores(f"?- score_{name};", alpha=0.5), expected)


def test_bernoulli_without_smoothing():
    data = generated()
    has = (data.members.T @ (data.train > 0)) / data.members.sum(axis=0)[:, None]
    joint = np.where(data.test[:, None] > 0, has, 1 - has).prod(axis=2) * data.members.mean(axis=0)
    assert (joint == 0).any() and joint.any()
    same(data.scores("?- score_bernoulli;", alpha=0), normalize(joint, "l1"))


@pytest.mark.parametrize("name", ["min", "fallback"])
def test_minimum_probability(data, name):
    seen = normalize(data.members.T @ data.train, "l1")
    estimate = seen + 0.001 if name == "min" else np.where(seen > 0, seen, 0.001)
    expected = softmax(data.test @ np.log(estimate).T + np.log(data.members.sum(axis=0)), axis=1)
    same(data.scores(f"0.001 minProb; p_t_c = p_t_c_{name}; ?- score_nb;"), expected)


@pytest.mark.parametrize("name", ["tf", "tf_idf", "ltc", "bm25_weight", "distinct_term"])
def test_weightings_in_a_dot_product(data, name):
    weigh = {"tf": np.array, "bm25_weight": data.bm25, "distinct_term": np.sign}.get(name)
    weigh = weigh or getattr(data, name)
    expected = weigh(data.test) @ weigh(data.train).T
    same(data.pairs(f"final_weight = {name}; ?- dot_product;"), expected)


def test_jaccard(data):
    expected = 1 - pairwise_distances(data.test > 0, data.train > 0, metric="jaccard")
    same(data.pairs("?- jaccard;"), expected)


def test_nearest_neighbours(data):
    nearest = best(data.ltc(data.test) @ data.ltc(data.train).T, 5)
    same(data.scores("?- score_knn;", k=5), nearest @ data.members)
    same(data.scores("?- score_knn_votes;", k=5), (nearest > 0) @ data.members)


@pytest.mark.parametrize("gamma", [0, 0.25])
def test_rocchio(data, gamma):
    train = data.ltc(data.train)
    prototypes = [train[c].mean(0) - gamma * train[~c].mean(0) for c in data.members.T > 0]
    expected = data.ltc(data.test) @ normalize(np.maximum(prototypes, 0)).T
    same(data.scores("?- score_rocchio;", gamma=gamma), expected)


def test_information_gain(data):
    has = data.members.T @ (data.train > 0)
    tables = np.stack([has.T, data.members.sum(axis=0) - has.T], axis=1).astype(int)
    expected = [mutual_info_score(None, None, contingency=table) for table in tables]
    same(data.run("?- information_gain;", len(data.df)), expected)


def test_chi_square(data):
    def statistic(has, member):
        table = np.bincount(2 * has + member, minlength=4).reshape(2, 2)
        return chi2_contingency(table, correction=False).statistic

    terms = slice(1, 9)
    expected = [max(statistic(t, c) for c in data.members.T > 0) for t in data.train.T[terms] > 0]
    same(data.run("?- chi2;", len(data.df))[terms], expected)


@pytest.mark.parametrize(
    ("rows", "merit"),
    [
        ("selected_term", "chi2"),
        ("term_by_gain", "information_gain"),
        ("term_by_df", "doc_frequency"),
    ],
)
def test_selection_in_front_of_a_classifier(rows, merit):
    data = generated()
    kept = best(data.run(f"?- {merit};", 14)[None], 5)[0] > 0
    expected = MultinomialNB().fit(data.train[:, kept], data.labels)
    ours = data.scores(f"mine = score_nb with term = {rows};", terms=5)
    same(ours, expected.predict_proba(data.test[:, kept]))


def search_scores(data, name):
    if name == "tf_idf_cosine":
        return normalize(data.tf_idf(data.test)) @ normalize(data.tf_idf(data.train)).T
    if name.startswith("lm_"):
        background, length = data.train.sum(axis=0) / data.train.sum(), data.train.sum(axis=1)
        mixed = 0.3 * normalize(data.train, "l1") + 0.7 * background
        dirichlet = (data.train + 2000 * background) / (length[:, None] + 2000)
        return np.exp(data.test @ np.log(dirichlet if name == "lm_dirichlet" else mixed).T)
    first = data.test @ data.bm25(data.train).T
    if name == "bm25":
        return first
    added = best(best(first, 10) @ normalize(data.tf_idf(data.train)), 10)
    return (normalize(data.test, "l1") + normalize(added, "l1")) / 2 @ data.bm25(data.train).T


SEARCH = ["bm25", "tf_idf_cosine", "lm_jelinek_mercer", "lm_dirichlet", "bm25_feedback"]


@pytest.mark.parametrize("name", SEARCH)
def test_search(data, name):
    short = Counts(data.train, data.labels, data.test * (data.test.cumsum(axis=1) <= 12))
    expected = search_scores(short, name) * short.test.any(axis=1, keepdims=True)
    np.testing.assert_allclose(short.pairs(f"?- {name};"), expected, rtol=1e-9)
    top = np.sort(short.pairs(f"?- top_{name};", k=3))
    np.testing.assert_allclose(top[:, -3:], np.sort(expected)[:, -3:], rtol=1e-9)
    assert not top[:, :-3].any()


@pytest.mark.parametrize("name", SEARCH)
def test_a_query_of_unknown_terms_finds_nothing(name):
    found = pra.compile(f"?- top_{name};")(term=[("a", 1), ("b", 2)], test_term=[("c", 1)])
    assert len(found) == 0


def test_bm25_equals_bm25s_on_cranfield(shared_data):
    bm25s = pytest.importorskip("bm25s")
    data = datasets.load_corpus("cranfield", shared_data)
    docs, queries = list(data.documents.values()), list(data.queries.values())
    words = CountVectorizer().build_analyzer()
    peer = bm25s.BM25(k1=1.5, b=0.6, method="lucene", dtype="float64")
    peer.index([words(text) for text in docs], show_progress=False)
    ours = pra.compile("?- bm25;", params={"k1": 1.5, "b": 0.6})(
        term=pra.Relation.from_texts(docs),
        doc=range(len(docs)),
        test_term=pra.Relation.from_texts(queries),
    )
    same(ours.to_scipy((225, 1400)).toarray(), [peer.get_scores(words(text)) for text in queries])


@pytest.mark.parametrize("name", ["reuters", "20news"])
def test_posteriors_on_a_whole_collection(shared_data, name):
    train, labels, test = collection(name, shared_data)
    ours = pra.compile("?- score_nb;")(
        term=pra.Relation.from_counts(train.T),
        part_of=list(enumerate(labels.tolist())),
        test_term=pra.Relation.from_counts(test.T),
        test_doc=range(test.shape[0]),
    )
    expected = MultinomialNB().fit(train, labels).predict_proba(test)
    np.testing.assert_allclose(ours.to_scipy().toarray().T, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["reuters", "20news"])
def test_neighbours_on_a_whole_collection(shared_data, name):
    topn = pytest.importorskip("sparse_dot_topn")
    train, _, test = collection(name, shared_data)
    idf = sparse.diags(np.log(train.shape[0] / (train > 0).sum(axis=0).A1))

    def ltc(counts):
        logs = sparse.csr_matrix((1 + np.log(counts.data), counts.indices, counts.indptr))
        logs.resize(counts.shape)
        return normalize(logs @ idf)

    def falling(scores):  # neighbours that tie may differ, but their scores may not
        rows = np.repeat(np.arange(scores.shape[0]), np.diff(scores.indptr))
        return scores.data[np.lexsort((-scores.data, rows))]

    expected = topn.sp_matmul_topn(ltc(test), ltc(train).T.tocsr(), top_n=45)
    ours = pra.compile("?- top_similarity;")(
        term=pra.Relation.from_counts(train.T),
        doc=range(train.shape[0]),
        test_term=pra.Relation.from_counts(test.T),
    )
    ours = ours.to_scipy(expected.shape).tocsr()
    assert ours.indptr.tolist() == expected.indptr.tolist()
    same(falling(ours), falling(expected))
