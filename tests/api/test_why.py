import math

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import pra

TEXTS = [
    "the the the goal goal match",
    "the the the bank rate",
    "the the the vote bank",
    "the goal",
]
LABELS = ["sport", "money", "state", "sport"]
NEW = ["the the the the goal bank match unseen"]


@pytest.fixture(autouse=True)
def no_compiling(monkeypatch):
    monkeypatch.setenv("PRA_JIT", "never")


def trained(program, **params):
    terms = pra.Relation.from_texts(TEXTS)
    return pra.compile(program, params).bind(term=terms, part_of=list(enumerate(LABELS)))


def weights(explanation):
    return {reason.values: reason.weight for reason in explanation.reasons}


@pytest.mark.parametrize("program", ["?- score_nb;", "?- best_nb;"])
def test_words_are_ranked_by_evidence_against_the_strongest_rival(program):
    found = trained(program).why(("sport", 0), test_term=pra.Relation.from_texts(NEW))
    words = CountVectorizer().fit(TEXTS)
    theirs = MultinomialNB().fit(words.transform(TEXTS), LABELS)
    counts = words.transform(NEW).toarray()[0]
    gaps = counts * (theirs.feature_log_prob_[1] - theirs.feature_log_prob_[0])
    assert found.rival == ("money", 0)
    assert weights(found) == pytest.approx(
        {(word,): gaps[at] for word, at in words.vocabulary_.items() if counts[at]}
    )
    assert found.reasons[0].values == ("goal",)  # "the" is the likeliest word, and tells little
    money, sport, _ = theirs.predict_log_proba([counts])[0]
    total = sum(each.weight for each in found.reasons + found.multipliers)
    assert (total, found.weight) == pytest.approx((sport - money, math.exp(sport)))


def test_evidence_is_finite_for_a_long_document_and_never_nan():
    long = pra.Relation.from_texts(["goal " * 5000 + "bank"])
    found = trained("?- score_nb;").why(("sport", 0), test_term=long)
    assert weights(found)["goal",] == pytest.approx(5000 * math.log((4 / 14) / (1 / 11)))
    found = trained("?- score_nb;", alpha=0).why(("sport", 0), test_term=long)
    assert weights(found) == {("goal",): np.inf, ("bank",): -np.inf}


def test_neighbours_are_behind_a_vote():
    model, new = trained("?- score_knn;"), pra.Relation.from_texts(NEW)
    cosines = dict(model.query("cosine", test_term=new))
    found = model.why(("sport", 0), test_term=new)
    assert weights(found) == pytest.approx({(0,): cosines[0, 0], (3,): cosines[0, 3]})
    assert found.reasons[0].variables == ("Neighbour",)
    assert sum(weights(found).values()) == pytest.approx(found.weight)


SHOP = """
    2 bought(ann, tea); 3 bought(ann, jam); 5 bought(ann, tea); bought(bob, jam);
    4 price(tea); 10 price(jam); 7 fee(ann); 0.5 discount(ann); 1 discount(bob);
    spent SUM(P) :- bought(P, Item) & price(Item);
    spent SUM(P) :- fee(P);
    owed(P) :- discount(P) & spent(P);
    cheapest MIN(P) :- bought(P, Item) = _ & price(Item);
    band SUM(B) :- price(Item) = W & B = floor(W / 20) & {W};
    pairs(P) :- bought(P, Item);
    logs SUM(P) :- bought(P, Item) = W & price(Item) = _ & {W - 2};
    odds(P) :- logs(P) = L & {exp(L)};
    softmax(P) :- odds(P) | ();
"""


def test_a_program_of_ones_own():
    found = pra.compile(SHOP, output="owed").bind().why("ann", top=2)
    assert str(found).split("\n") == [
        "32.5 owed(ann)",
        "the SUM of:",
        "          30  Item = jam",
        "          28  Item = tea",
        "         ...  1 more",
        "times:",
        "         0.5  discount",
    ]


@pytest.mark.parametrize(
    ("output", "row", "expected"),
    [
        ("cheapest", ("ann",), [(("tea",), 4), (("jam",), 10)]),
        ("band", (0,), [(("jam",), 10), (("tea",), 4)]),
        ("pairs", ("ann",), [(("tea",), 7), (("jam",), 3)]),
        ("spent(bob)", (), [(("jam",), 10)]),
        ("softmax", ("ann",), [(("tea",), 3), (("jam",), 2)]),
        ("fee", ("ann",), [((), 7)]),
    ],
)
def test_other_shapes(output, row, expected):
    assert list(weights(pra.compile(SHOP, output=output).bind().why(row)).items()) == expected


@pytest.mark.parametrize(
    ("row", "top", "message"),
    [
        (("eve",), 1, "no row"),
        ((1,), 1, "no row"),
        (("a", "b"), 1, "constants"),
        ("ann", -1, "top"),
    ],
)
def test_bad_questions(row, top, message):
    with pytest.raises(pra.Error, match=message):
        pra.compile(SHOP, output="owed").bind().why(row, top)
