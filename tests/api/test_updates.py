"""After any updates and retractions, a model answers as one bound afresh to the same rows."""

import random
import warnings

import numpy as np
import pytest

import pra
from pra import learning
from tests.random_programs import generate


@pytest.fixture(autouse=True)
def merge_states_on_small_data(monkeypatch):
    monkeypatch.setattr(learning, "FEW_ROWS", 0)


def rows_of(relation):
    return sorted(relation)


def close_to(relation):
    return [(row, pytest.approx(w, rel=1e-9, abs=1e-12)) for row, w in sorted(relation)]


def documents(count):
    rng = random.Random(0)
    for doc in range(count):
        words = [(f"w{rng.randrange(5 + doc)}", f"d{doc}") for _ in range(6)]
        yield {"term": words, "part_of": [(f"d{doc}", f"c{rng.randrange(2 + doc // 5)}")]}


TEST = [("w0", "q"), ("w1", "q"), ("w9", "q"), ("w3", "r"), ("new", "s")]


@pytest.mark.parametrize("query", ["score_nb", "score_knn"])
def test_classifiers_learn_new_terms_and_classes(query):
    program = pra.compile(f"?- {query};")
    model, seen = program.bind(term=[], part_of=[]), {"term": [], "part_of": []}
    items = list(documents(12))
    for item in items:
        model.update(**item)
        seen = {name: rows + item[name] for name, rows in seen.items()}
        assert rows_of(model(test_term=TEST)) == close_to(program(**seen, test_term=TEST))
    model.retract(**items[0])
    left = {name: rows[len(items[0][name]) :] for name, rows in seen.items()}
    assert rows_of(model(test_term=TEST)) == close_to(program(**left, test_term=TEST))


def test_naive_bayes_keeps_no_row_for_each_document():
    model = pra.compile("?- score_nb;").bind(term=[], part_of=[])
    for doc in range(30):
        model.update(term=[("a", doc), ("b", doc)], part_of=[(doc, "c")])(test_term=[("a", 0)])
    assert max(table.size for table in model.bound.inputs.values()) == 2


def test_rows_for_an_old_document_are_joined_with_it():
    program = pra.compile("?- score_nb;")
    model = program.bind(term=[("a", 1)], part_of=[(1, "x")])
    model.update(term=[("b", 2)], part_of=[(2, "y")])(test_term=[("a", 0)])
    model.update(term=[("a", 2), ("a", 2)])
    expected = program(**model.data, test_term=[("a", 0)])
    assert rows_of(model(test_term=[("a", 0)])) == close_to(expected)


def test_a_large_mean_learnt_row_by_row_has_the_batch_variance():
    values = 1e9 + np.random.default_rng(0).normal(size=60)
    model = pra.compile("v VAR() :- x(_, X) & {X};").bind(x=[])
    for item, value in enumerate(values):
        result = model.update(x=[(item, value)])()
    assert result.weights == pytest.approx([np.var(values - 1e9, ddof=1)], rel=1e-12)


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda m: m.update(size=[("b", 0)]), "division by zero"),
        (lambda m: m.update(size=[(7, 1)]), "holds numbers"),
        (lambda m: m.update(sizes=[("b", 1)]), "not given to bind"),
        (lambda m: m.retract(size=[("a", 2), ("a", 2)]), "does not hold"),
    ],
)
def test_a_failed_change_leaves_the_model_as_it_was(change, words):
    model = pra.compile("inverse(X) :- size(X, N) & {1 / N};").bind(size=[("a", 2)])
    with pytest.raises(pra.Error, match=words):
        change(model)
    assert rows_of(model()) == [(("a",), 0.5)]
    assert rows_of(model.update(size=[("c", 4)])()) == [(("a",), 0.5), (("c",), 0.25)]


@pytest.mark.parametrize("seed", range(60))
def test_random_programs(seed):
    text, data = generate(seed)
    # Rows arrive by their first constant, so that some updates bring only new keys.
    firsts = sorted({str(row[:1]) for rows in data.values() for row, _ in rows})
    pieces = [
        {name: [x for x in rows if str(x[0][:1]) == first] for name, rows in data.items()}
        for first in firsts
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = pra.compile(text)
        try:
            model = program.bind(**dict.fromkeys(data, []))
            for piece in pieces:
                model.update(**{name: rows for name, rows in piece.items() if rows})()
            expected = program(**model.data)
        except pra.Error:
            pytest.skip("some of these rows are outside a function's domain")
    assert rows_of(model()) == close_to(expected)
