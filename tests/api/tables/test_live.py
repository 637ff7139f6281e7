"""One item at a time, against learning the same items in one go."""

import pickle

import numpy as np
import pytest

import pra
from pra.tables import Classifier

MIXED = {"n": "poisson", "h": "histogram", "b": "fixed_bins:width=0.5"}


def items(count, classes="abc"):
    """With gaps, a late class, a late attribute, a constant stretch and one very long text."""
    rng, made = np.random.default_rng(0), []
    for at in range(count):
        c = int(rng.integers(2 + (at > 20)))
        words = rng.integers(4 + at, size=2000 if at == 33 else 4)
        item = {"x": rng.normal(1e6 + c), "flat": 0.1 if at > 8 else rng.normal()}
        item |= {"n": int(rng.poisson(1 + c)), "h": f"h{rng.integers(2 + c)}", "b": rng.normal(c)}
        item |= {"v": f"v{rng.integers(3 + c)}", "t": " ".join(f"w{w}" for w in words)}
        item |= {"late": rng.normal()} if at > 12 else {}
        made.append({k: v for k, v in item.items() if at < 2 or rng.random() < 0.8})
        made[-1]["c"] = classes[c]
    return made


@pytest.mark.parametrize(
    ("options", "classes", "is_live"),
    [
        ({"distributions": MIXED}, "abc", True),
        ({"distributions": MIXED, "window": 9}, "abc", True),
        ({"window": 1}, [3, 1, 2], True),
        ({"distributions": {"x": "uniform_bins"}}, "abc", False),
    ],
)
def test_every_answer_equals_that_of_learning_afresh(options, classes, is_live):
    rows, classifier = items(40, classes), Classifier("c", text="t", **options)
    for at, row in enumerate(rows):
        if at % 3 == 0 and at:
            afresh = Classifier("c", text="t", **options).learn(rows[:at])
            assert classifier.classify_one(row) == pytest.approx(afresh.classify_one(row))
        classifier.learn_one(row)
    assert bool(classifier._live) == is_live
    assert len(classifier.model.data["part_of"]) == options.get("window", 40)


def test_single_items_mix_with_batches_errors_replacing_and_copies(tmp_path):
    rows, classifier = items(60), Classifier("c", {"n": "poisson"}, text="t")

    def check(other, count, **parameters):
        afresh = Classifier("c", {"n": "poisson"}, text="t").learn(rows[:count])
        expected = afresh.replace(**parameters).classify_one(rows[-1])
        assert other.classify_one(rows[-1]) == pytest.approx(expected)

    for row in rows[:20]:
        classifier.learn_one(row)
    for bad in ({"x": "far", "c": "a"}, {"x": 1.0}, {"n": -1, "c": "a"}):
        with pytest.raises(pra.Error, match="row 1"):
            classifier.learn_one(bad)
    classifier.learn(rows[20:30])
    for row in rows[30:40]:
        classifier.learn_one(row)
    check(pickle.loads(pickle.dumps(classifier)), 40)
    classifier.learn_one(rows[40]).save(tmp_path / "model")
    check(Classifier.load(tmp_path / "model"), 41)
    prior = [(("a",), 0.9), (("b",), 0.05), (("c",), 0.05)]
    classifier.learn_one(rows[41]).replace(table_prior=prior)
    for row in rows[42:50]:
        classifier.learn_one(row)
    assert classifier._live
    check(classifier, 50, table_prior=prior)
