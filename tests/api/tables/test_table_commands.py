"""`pra table`, `pra stream`, the estimator and the examples."""

import json
import runpy
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.estimator_checks import check_estimator

from pra.cli import cli
from pra.sklearn import TableClassifier

EXAMPLES = Path(__file__).parents[3] / "examples"
PEOPLE = pd.DataFrame(
    {
        "size": [188, 178, 170, 172],
        "hair": ["short", "short", "long", "short"],
        "sex": ["male", "male", "female", "female"],
    }
)
MALE = 0.00371866116411 / 0.00501034774874  # at 175 with long hair


@pytest.fixture
def pra(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, input=None: CliRunner().invoke(cli, words, input, catch_exceptions=False)


def test_table(pra):
    PEOPLE.to_csv("people.csv", index=False)
    Path("new.csv").write_text("size,hair,sex\n175,long,female\n")
    assert "size: normal" in pra("table", "people.csv", "--label", "sex", "--save", "m").stdout
    result = pra("table", "--load", "m", "--test", "new.csv", "--format", "jsonl")
    assert json.loads(result.stdout) == pytest.approx(
        {"item": 0, "class": "male", "log_ratio": np.log(MALE / (1 - MALE)), "weight": MALE}
    )
    assert "errors: 1 of 1" in result.stderr
    clash = pra("table", "people.csv", "--load", "m", "-d", "size=poisson")
    assert clash.exit_code == 2 and "another choice of `distributions`" in clash.stderr


def test_table_from_a_database(pra):
    with closing(sqlite3.connect("db")) as connection:
        PEOPLE.to_sql("people", connection, index=False)
    query = "select * from people"
    result = pra("table", query, "--test", query, "--database", "db", "--label", "sex")
    assert "errors: 0 of 4" in result.stderr


def test_stream(pra):
    text = PEOPLE.to_json(orient="records", lines=True)
    learn = "stream", "learn", "--label", "sex", "--id", "name", "--model", "m", "--resume"
    assert pra(*learn, input=text[: text.index("\n")]).exit_code == 0
    result = pra(*learn, input=text + "oops\n")
    assert result.exit_code == 2 and "line 5: not JSON" in result.stderr
    new = '{"name": 7, "size": 175, "hair": "long", "sex": "female"}\n'
    for action in ("classify", "test-then-train"):
        answer = json.loads(pra("stream", action, "--model", "m", input=new).stdout)
        assert (answer["item"], answer["probability"]) == ("7", pytest.approx(MALE))


def test_the_estimator_is_categorical_naive_bayes_and_learns_in_parts():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(60, 2)), np.repeat([10, 2, 1], 20)
    ours = TableClassifier({0: "smoothed", 1: "smoothed"})
    for start in range(0, 60, 15):
        ours.partial_fit(X[start : start + 15], y[start : start + 15])
    assert ours.predict_proba(X) == pytest.approx(CategoricalNB().fit(X, y).predict_proba(X))


def test_the_estimator_takes_mixed_frames():
    fitted = TableClassifier().fit(PEOPLE[["size", "hair"]], PEOPLE["sex"])
    new = pd.DataFrame({"size": [175, None], "hair": ["long", "long"]})
    assert fitted.predict_proba(new)[:, 1] == pytest.approx([MALE, 1 / 3])
    assert fitted.predict(new).tolist() == ["male", "female"]


def test_scikit_learns_checks():
    results = check_estimator(TableClassifier(), on_skip=None, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *words])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.syspath_prepend(EXAMPLES)
    return run


def test_examples_reach_messages_that_their_labelling_misses(example):
    moods = example("mood.py")
    assert "positive 'Sunshine, friends" in moods and "negative 'Delayed again" in moods
    kept = example("keyword_filter.py")
    assert "the solar power is off" in kept and "conference" not in kept


def test_balancing_and_scores():
    shared = runpy.run_path(str(EXAMPLES / "self_labelling.py"))
    examples = [{"label": c, "times": n} for c, n in zip("aababb", (1, 4, 2, 1, 1, 8), strict=True)]
    learnt = Counter()
    for each in shared["balanced"](examples, "ab"):
        learnt[each["label"]] += each["times"]
    assert learnt == {"a": 6, "b": 6}
    truth, found = list("aabbbcc"), list("abbbcca")
    report = shared["scores"](truth, found)
    assert f"kappa {metrics.cohen_kappa_score(truth, found):.3f}" in report
    assert "b: precision 0.667, recall 0.667" in report
