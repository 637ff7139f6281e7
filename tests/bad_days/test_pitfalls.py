"""Ordinary inputs that have broken similar tools.

Those about attributes are in api/tables/test_table_classifier.py, and those about the machine in
test_sharing.py and kernels/test_jit.py.
"""

import math
import os
import random

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB

import pra
from pra import Relation

TEXTS = ["all goal goal match", "all bank rate", "all goal team"]
LABELS = [(0, "sport"), (1, "money"), (2, "sport")]
PRIORS = {("sport", 0): 2 / 3, ("money", 0): 1 / 3}
COUNTS = np.array([[2, 0, 1, 0], [0, 3, 1, 0], [1, 0, 0, 4]])


@pytest.fixture(autouse=True)
def no_compiling(monkeypatch):
    """Compiling is slow. Set PRA_JIT=always to put these cases through machine code."""
    monkeypatch.setenv("PRA_JIT", os.environ.get("PRA_JIT", "never"))


def scores(predicate, text, labels=LABELS, **params):
    training = {"term": Relation.from_texts(TEXTS)}
    if "score" in predicate:
        training["part_of"] = labels
    model = pra.compile(f"?- {predicate};", params).bind(**training)
    return model(test_term=Relation.from_texts([text]), test_doc=[0])


def test_a_very_long_document():
    result = scores("score_nb", "goal bank " * 20_000).ranked()
    gap = math.log(2) + 20_000 * math.log((4 / 13 * 1 / 13) / (1 / 9 * 2 / 9))
    assert result.weights.sum() == pytest.approx(1)
    assert result.log_weights == pytest.approx([0, gap])


@pytest.mark.parametrize("text", ["", "never seen"])
def test_a_document_with_no_known_word(text):
    assert dict(scores("score_nb", text)) == pytest.approx(PRIORS)
    assert list(scores("score_knn", text)) == list(scores("bm25", text)) == []


@pytest.mark.parametrize("predicate", ["score_nb", "score_knn"])
def test_empty_relations(predicate):
    program, terms = pra.compile(f"?- {predicate};"), Relation.from_texts(TEXTS)
    assert list(program(term=[], part_of=[], test_term=terms)) == []
    assert list(program(term=terms, part_of=LABELS, test_term=[])) == []
    assert list(program.bind(term=[], part_of=[])(test_term=[])) == []


def test_no_pair_matches():
    assert list(pra.compile("r SUM(X) :- a(X) & b(X);")(a=["x"], b=["y"])) == []


@pytest.mark.parametrize("k", [4, 2_000_000_000, 2**62])
def test_k_above_the_number_of_rows(k):
    found = scores("top_similarity", "goal bank", k=k)
    assert len(found) == 3
    assert dict(found) == pytest.approx(dict(scores("cosine", "goal bank")))


@pytest.mark.parametrize("seed", range(4))
def test_ties_in_any_order_of_rows_and_columns(seed):
    rows = [(term, doc) for doc in "edcba" for term in ("x", "y", "y", "z")] + [("w", "f")]
    random.Random(seed).shuffle(rows)
    table = pl.DataFrame(rows, ["term", "doc"], orient="row")
    table = table.select("doc", "term") if seed % 2 else table
    found = pra.compile("?- top_similarity;", {"k": 2})(term=table, test_term=[("y", "q")])
    assert sorted(dict(found)) == [("q", "a"), ("q", "b")]


def untidy(index):
    """COUNTS with unsorted and repeated indices, and stored zeros, one in a column of its own."""
    entries, columns = [1, 1, 0, 1, 1, 3, 0, 4, 1], [2, 0, 4, 0, 2, 1, 0, 3, 0]
    matrix = sparse.csr_array((np.array(entries, np.int8), columns, [0, 4, 7, 9]), shape=(3, 5))
    matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    return matrix


@pytest.mark.parametrize("predicate", ["score_nb", "score_knn", "score_bernoulli"])
@pytest.mark.parametrize("matrix", [untidy(np.int32), untidy(np.int64), untidy(np.int32).tocoo()])
def test_an_untidy_matrix_works_as_the_clean_one(predicate, matrix):
    def run(counts):
        terms = Relation.from_counts(counts.T)
        return dict(pra.compile(f"?- {predicate};")(term=terms, part_of=LABELS, test_term=terms))

    assert run(matrix) == pytest.approx(run(COUNTS.astype(float)))


@pytest.mark.parametrize("row", [[1, 2], [1, 2, 0, 0, 7, 7]])
def test_a_matrix_of_another_width(row):
    model = pra.compile("?- score_nb;").bind(term=Relation.from_counts(COUNTS.T), part_of=LABELS)
    money, sport = MultinomialNB().fit(COUNTS, [1, 0, 1]).predict_proba([[1, 2, 0, 0]])[0]
    found = model(test_term=Relation.from_counts(np.array([row]).T))
    assert dict(found) == pytest.approx({("money", 0): money, ("sport", 0): sport})


@pytest.mark.parametrize(
    "rows",
    [
        [(("a",), 1.0), (("b",), math.nan)],
        [(("a",), 1.0), (("b",), math.inf)],
        pl.DataFrame({"x": ["a", "b"], "weight": [1.0, -math.inf]}),
        pl.DataFrame({"x": ["a", "b"], "count": [1, -1]}),
    ],
)
def test_a_bad_weight_or_count_names_the_relation_and_row(rows):
    with pytest.raises(pra.Error, match="stock, row 1"):
        pra.compile("r SUM(X) :- stock(X);")(stock=rows)


@pytest.mark.parametrize("entry", [math.nan, math.inf, -1])
def test_a_bad_entry_in_a_matrix_names_the_row(entry):
    with pytest.raises(pra.Error, match=r"row \(1, 0\)"):
        Relation.from_counts([[1, 2], [entry, 0]])


def test_a_large_mean_learnt_row_by_row():
    values = 1e9 + np.random.default_rng(0).normal(size=30)
    model = pra.compile("spread VAR() :- x(_, X) & {X};").bind(x=[(0, values[0])])
    for at, value in enumerate(values[1:], 1):
        ((_, spread),) = model.update(x=[(at, value)])()
    assert spread == pytest.approx((values - 1e9).var(ddof=1), rel=1e-9)


def test_no_smoothing_and_a_zero_count():
    assert dict(scores("score_nb", "goal", alpha=0)) == {("sport", 0): 1, ("money", 0): 0}
    assert dict(scores("score_nb", "goal bank", alpha=0)) == {("sport", 0): 0, ("money", 0): 0}


def test_one_class_only():
    assert dict(scores("score_nb", "goal", [(0, "a"), (1, "a"), (2, "a")])) == {("a", 0): 1}


@pytest.mark.parametrize("predicate", ["score_nb", "score_knn"])
def test_adding_a_document_of_a_new_class(predicate):
    first = Relation.from_texts(TEXTS[::2], ids=[0, 2])
    model = pra.compile(f"?- {predicate};").bind(term=first, part_of=LABELS[::2])
    new = Relation.from_texts(["bank match"])
    assert set(dict(model(test_term=new))) == {("sport", 0)}
    model.update(term=Relation.from_texts(TEXTS[1:2], ids=[1]), part_of=LABELS[1:2])
    assert dict(model(test_term=new)) == pytest.approx(dict(scores(predicate, "bank match")))


def test_a_term_in_every_document():
    weights = scores("bm25", "all").weights
    assert len(weights) == 3
    assert (weights > 0).all()


def test_a_variable_twice_in_one_atom():
    edges = [("a", "a"), ("a", "b"), ("b", "c"), ("c", "c")]
    assert dict(pra.compile("r(X) :- e(X, X);")(e=edges)) == {("a",): 1, ("c",): 1}
    fewer = pra.compile("r(X) :- n(X) & e(X, X);")(e=edges, n=["a", "b"])
    assert dict(fewer) == {("a",): 1}


def test_a_chain_of_ten_thousand_edges():
    edges = [(n, n + 1) for n in range(10_000)]
    rules = "path MAX(X, Y) :- edge(X, Y); path(X, Z) :- path(X, Y) & edge(Y, Z); ?- path(0, Y);"
    assert sorted(row[-1] for row, _ in pra.compile(rules)(edge=edges)) == list(range(1, 10_001))
