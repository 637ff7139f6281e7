"""Each distribution's rules against SciPy, NumPy or a count by hand."""

import numpy as np
import pytest
from scipy import stats

import pra
from pra.tables import Classifier, Distribution
from pra.text import Tokeniser

_rng = np.random.default_rng(0)
CLASSES = np.arange(80) % 2
X = _rng.poisson(4 + 3 * CLASSES)
NEW = np.unique(X)


def factors(classifier, values, name="x"):
    found = np.ones((len(values), 2))
    for (item, _, c), weight in classifier.query("p_value", {name: values}):
        found[item, c] *= weight
    return found


def binned(edges):
    return lambda own: (np.histogram(own, edges)[0] / len(own))[
        np.minimum(np.digitize(NEW, edges), len(edges) - 1) - 1
    ]


EXPECTED = {
    "normal": lambda own: stats.norm.pdf(NEW, own.mean(), own.std(ddof=1)),
    "poisson": lambda own: stats.poisson.pmf(NEW, own.mean()),
    "histogram": lambda own: (own == NEW[:, None]).mean(axis=1),
    "smoothed:alpha=0.5": lambda own: ((own == NEW[:, None]).sum(1) + 0.5) / (40 + 0.5 * len(NEW)),
    "uniform_bins:count=4": binned(np.linspace(X.min(), X.max(), 5)),
    "deviation_bins": binned(X.mean() + X.std(ddof=1) * np.arange(-9, 9)),
    "fixed_bins:centre=5,width=3": binned(5 + 3 * np.arange(-9, 9)),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_distribution(name):
    classifier = Classifier("c", {"x": name}).learn({"x": X, "c": CLASSES})
    expected = np.column_stack([EXPECTED[name](X[c == CLASSES]) for c in (0, 1)])
    assert factors(classifier, NEW) == pytest.approx(expected)
    joint = expected / expected.sum(axis=1, keepdims=True)
    assert np.exp(classifier.log_probabilities({"x": NEW})[1]) == pytest.approx(joint)
    assert f"x: {name.partition(':')[0]}" in str(classifier)


def test_attributes_keep_their_own_distributions_and_settings():
    chosen = dict(zip("abcdefg", EXPECTED, strict=True)) | {"h": "uniform_bins:count=1"}
    classifier = Classifier("y", chosen).learn(dict.fromkeys(chosen, X) | {"y": CLASSES})
    joint = np.column_stack(
        [np.prod([each(X[c == CLASSES]) for each in EXPECTED.values()], axis=0) for c in (0, 1)]
    )
    found = np.exp(classifier.log_probabilities(dict.fromkeys(chosen, NEW))[1])
    assert found == pytest.approx(joint / joint.sum(axis=1, keepdims=True))


TEXTS = {"x": ["aa aa aa bb bb cc", "cc cc dd"], "c": [0, 1]}


def test_zipf():
    zipf = Distribution("zipf", scale=0.2, exponent=2)
    classifier = Classifier("c", {"x": zipf}, text="x").learn(TEXTS)
    ranks = np.array([[1, 4], [3, 1], [4, 2], [4, 4]])
    assert factors(classifier, ["aa", "cc", "dd", "zz"]) == pytest.approx(0.2 / ranks**2)


def test_text_is_multinomial():
    classifier = Classifier("c", {"x": "text"}).learn(TEXTS)
    expected = [[(4 / 10) ** 2 * (1 / 10), (1 / 7) ** 2 * (2 / 7)]]
    assert factors(classifier, ["aa zz dd aa"]) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    "tokeniser",
    [
        Tokeniser(),
        Tokeniser(
            separators=" ,:-)]^", skip=[r"http\S+"], keep=[r":-\)", ":D"], stop_words=["The"]
        ),
        Tokeniser(pattern=r"(\p{L})+", lowercase=False, stop_words="english"),
        Tokeniser(keep=[r"\x{263a}"]),
    ],
)
def test_one_text_is_cut_as_many_are(tokeniser):
    texts = ["The Straße, :-) http://a.b/c :D ☺", "नमस्ते cafe\u0301 x² a_b İi ΟΔΟΣ 😀", "a]b^c-d\te"]
    few = pra.from_table([{"t": text} for text in texts], text={"t": tokeniser})["word"]
    many = pra.Relation.from_texts(texts, tokeniser=tokeniser)
    assert [(term, item) for (item, _, term), _ in few] == [row for row, _ in many]


def test_a_distribution_of_ones_own():
    rules = """
        exponential_mean MEAN(A, C) :- exponential_value(I, A, X) & part_of(I, C) & {X};
        p_exponential(I, A, C) :- test_exponential_value(I, A, X) & exponential_mean(A, C) = M
                                & exponential_start(A) = S & {exp(-(X - S) / M) / M};
    """
    classifier = Classifier("c", {"x": "exponential:start=-1"}, rules=rules)
    classifier.learn({"x": X, "c": CLASSES})
    expected = [stats.expon.pdf(NEW, -1, X[c == CLASSES].mean()) for c in (0, 1)]
    assert factors(classifier, NEW) == pytest.approx(np.column_stack(expected))
    assert "mean" in str(classifier)


def test_poisson_refuses_fractions():
    with pytest.raises(pra.Error, match="row 2: `x` is 0.5"):
        Classifier("c", {"x": "poisson"}).learn({"x": [1, 0.5], "c": [0, 1]})
