"""The dictionary's rules, on the reference evaluator, against NumPy, SciPy and scikit-learn."""

from importlib.resources import files

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize

from pra.compiler.frontend import entries, lower, missing_input, parse
from pra.compiler.reference import evaluate

_rng = np.random.default_rng(0)
TRAIN, TEST = _rng.poisson(0.9, (9, 6)), _rng.poisson(1.2, (4, 6))
TRAIN[:, 0] += 1  # a term in every document
LABELS = np.arange(9) % 3
IDF = np.log(9 / (TRAIN > 0).sum(axis=0))
WEIGHTINGS = {
    "ltc": lambda x: normalize((x > 0) * (1 + np.log(np.maximum(x, 1))) * IDF),
    "tfc": lambda x: normalize(x * IDF),
    "tf_sum": lambda x: normalize(x, "l1"),
}


def occurrences(counts):
    return [((t, d), 1) for (d, t), count in np.ndenumerate(counts) for _ in range(count)]


DATA = {
    "term": occurrences(TRAIN),
    "test_term": occurrences(TEST),
    "part_of": [((d, int(c)), 1) for d, c in enumerate(LABELS)],
}


def matrix(text, shape, params=None, **data):
    data = DATA | data
    plan = lower(parse(text), params=params, given=data, strict=False)
    result = np.zeros(shape)
    for row, weight in evaluate(plan.root, data):
        result[row] += float(weight)
    return result


@pytest.mark.parametrize("alpha", [1, 0.25])
def test_naive_bayes(alpha):
    expected = MultinomialNB(alpha=alpha).fit(TRAIN, LABELS).predict_proba(TEST).T
    for name in ("score_nb", "p_c_d_bayes"):
        assert matrix(f"?- {name};", (3, 4), {"alpha": alpha}) == pytest.approx(expected)
    best = matrix("?- best_nb;", (3, 4), {"alpha": alpha})
    assert best == pytest.approx(expected * (expected == expected.max(axis=0)))


@pytest.mark.parametrize("one, other", [("score_nb", "p_c_d_bayes"), ("p_c_d_bayes", "score_nb")])
def test_a_predicate_is_replaced_under_both_its_names(one, other):
    usual = matrix("?- score_nb;", (3, 4))
    mine = f"7 {one}(0, 0); "
    for query in (f"?- {other};", "?- best_nb;"):
        assert matrix(mine + query, (3, 4))[0].tolist() == [7, 0, 0, 0]
    copy = f"7 mine(0, 0); q = best_nb with {one} = mine; ?- q;"
    assert matrix(copy, (3, 4)).sum() == 7
    built_on = f"h(C, D) :- {other}(C, D); 2 {one}(C, D) :- h(C, D); ?- {one};"
    assert matrix(built_on, (3, 4)) == pytest.approx(2 * usual)


def test_empty_and_unknown_documents_get_the_priors():
    labels = [((0, 0), 1), ((1, 1), 1), ((2, 1), 1), ((3, 1), 1)]
    data = {"part_of": labels, "test_term": [((99, 0), 1)], "test_doc": [((1,), 1)]}
    assert matrix("?- score_nb;", (2, 2), **data).tolist() == [[0.25, 0.25], [0.75, 0.75]]


@pytest.mark.parametrize("name", ["minProb", "minProbability"])
def test_minimum_probability(name):
    expected = normalize([TRAIN[c == LABELS].sum(axis=0) for c in range(3)], "l1").T + 0.01
    assert matrix(f"0.01 {name}; ?- p_t_c_min;", (6, 3)) == pytest.approx(expected)
    assert matrix("?- p_t_c_min;", (6, 3), **{name: [((), 0.01)]}) == pytest.approx(expected)


@pytest.mark.parametrize("name", WEIGHTINGS)
def test_weightings_and_nearest_neighbours(name):
    train, test = map(WEIGHTINGS[name], (TRAIN, TEST))
    assert matrix(f"?- {name};", (6, 9)) == pytest.approx(train.T)
    assert matrix(f"?- test_{name};", (6, 4)) == pytest.approx(test.T)
    cosine = normalize(test) @ normalize(train).T
    nearest = cosine * (cosine >= np.sort(cosine)[:, [-3]])
    expected = (nearest @ np.eye(3)[LABELS]).T
    for text in (
        f"final_weight(T, D) :- {name}(T, D); ?- score_knn;",
        f"mine = score_knn with final_weight = {name};",
        f"mine = score_knn with ltc = {name};",
    ):
        assert matrix(text, (3, 4), {"k": 3}) == pytest.approx(expected)


def test_test_weights_follow_a_filtered_weighting():
    text = "kept(T, D) :- term(T, D) & T != 1; final_weight = tfc with term = kept;"
    expected = WEIGHTINGS["tfc"](TEST * (np.arange(6) != 1)).T
    assert matrix(text + "?- final_test_weight;", (6, 4)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("final_weight(T, D) :- ltc(T, D) & boost(T);", []),
        ("ltc(T, D) :- term(T, D);", []),
        ("", ["final_weight"]),
    ],
)
def test_test_weights_never_guess(text, given):
    syntax = parse(text + "?- score_knn;")
    plan = lower(syntax, given=given)
    assert "cannot follow `final_weight`" in str(missing_input(syntax, plan, "final_test_weight"))


def test_an_empty_document_counts_in_n():
    expected = normalize(TRAIN * np.log(10 / (TRAIN > 0).sum(axis=0))).T
    assert matrix("?- tfc;", (6, 9), doc=[((9,), 1)]) == pytest.approx(expected)


def test_chi_square():
    def statistic(has, member):
        table = [[np.sum((has == a) & (member == b)) for a in (0, 1)] for b in (0, 1)]
        return 0 if has.all() else chi2_contingency(table, correction=False).statistic

    expected = [max(statistic(column > 0, c == LABELS) for c in range(3)) for column in TRAIN.T]
    assert matrix("?- chi2;", 6) == pytest.approx(expected)


def test_helpers_are_private():
    assert matrix("_tf(T, D) :- test_term(T, D); ?- ltc;", (6, 9)) == pytest.approx(
        WEIGHTINGS["ltc"](TRAIN).T
    )


def test_every_entry_is_documented_and_lowers():
    for name, entry in entries().items():
        assert entry.doc.endswith("."), name
        assert lower(parse(""), output=name).root.arity == len(entry.columns)
    assert entries()["minProb"].aliases == ("minProbability",)


def test_every_file_passes_the_checks_of_a_program():
    paths = [path for path in files("pra.programs").iterdir() if path.name.endswith(".pd")]
    assert paths and all(lower(parse(path.read_text("utf-8"))).inputs for path in paths)
