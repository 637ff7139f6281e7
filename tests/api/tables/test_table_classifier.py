"""The table classifier against the thesis's figures, scikit-learn and its own other routes."""

import math
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import pra
from pra import files
from pra.tables import Classifier, sql


def people(*rows):
    return [dict(zip(("size", "hair", "sex"), row, strict=False)) for row in rows]


FIGURE_5 = people(
    (188, "short", "male"),
    (178, "short", "male"),
    (170, "long", "female"),
    (172, "short", "female"),
)
NEW = people((175, "long"), (190, "short"))


def posteriors(classifier, table):
    return np.exp(classifier.log_probabilities(table)[1])


def mixed(count, seed=0):
    rng = np.random.default_rng(seed)
    rows = []
    for c in rng.integers(3, size=count).tolist():
        row = {
            "x": rng.normal(c),
            "colour": str(rng.choice(["red", "green", "blue"][: c + 1])),
            "note": " ".join(rng.choice(["aa", "bb", "cc", "dd"][c:], 3)),
        }
        rows.append({k: v if rng.random() > 0.2 else None for k, v in row.items()} | {"c": c})
    return rows


def test_figure_1():
    rows = people((176, "s", "m"), (189, "s", "m"), (165, "l", "f"), (175, "s", "f"))
    classifier = Classifier("sex", {"hair": "histogram"}).learn(rows)
    joint = dict(classifier.query("table_joint", people((174, "s"))))
    assert joint == pytest.approx({(0, "m"): 0.014, (0, "f"): 0.012}, abs=5e-4)
    assert classifier.classify_one({"size": 174, "hair": "s"}).label == "m"


def test_figure_5():
    classifier = Classifier("sex").learn(FIGURE_5)
    joint = dict(classifier.query("table_joint", NEW))
    assert joint[0, "male"] == pytest.approx(0.00371866116410918, rel=1e-9)
    assert joint[1, "male"] == pytest.approx(0.0129614036326976, rel=1e-9)
    first = classifier.classify(NEW).row(0, named=True)
    odds = joint[0, "male"] / joint[0, "female"]
    assert first == pytest.approx(
        {"item": 0, "class": "male", "probability": odds / (1 + odds), "log_ratio": math.log(odds)}
    )
    lines = [line.split() for line in str(classifier).splitlines()]
    for line in ("female male", "prior 0.5 0.5", "mean 171 183", "estimate short 0.5 0.75"):
        assert line.split() in lines


def test_figure_13():
    classifier = Classifier("sex")
    for item in people((180, "short", "male"), (172, "short", "male")):
        classifier.learn_one(item)
    assert classifier.classify_one({"size": 150}) == ("male", 1, None)
    classifier.learn(people((166, "long", "female"), (173, "short", "female")))
    assert dict(classifier.query("normal_mean")) == {
        ("size", "male"): 176,
        ("size", "female"): 169.5,
    }
    assert dict(classifier.query("normal_variance(_, C)")) == {("male",): 32, ("female",): 24.5}
    assert dict(classifier.query("smoothed_estimate"))["hair", "long", "male"] == 0.25


@pytest.mark.parametrize(
    ("path", "errors"),
    [("iris/iris.data", 6), ("car/car.data", 218), ("adult/adult.data", pytest.approx(5368, 0.01))],
)
def test_errors_on_the_training_rows(shared_data, path, errors):
    table = files.read_table(shared_data / path, header=False)
    *names, label = table.frame.columns
    histograms = {name: "histogram" for name in names if table.frame[name][0][0].isalpha()}
    chosen = dict.fromkeys(names, "histogram") if "car" in path else histograms
    found = Classifier(label, chosen).learn(table).classify(table)["class"]
    assert (found != table.frame[label]).sum() == errors


def test_row_by_row_batched_and_one_shot_agree():
    rows, new = mixed(60), mixed(20, 1)
    expected = posteriors(Classifier("c", text="note").learn(pl.DataFrame(rows)), pl.DataFrame(new))
    for size in (1, 25):
        classifier = Classifier("c", text="note")
        for start in range(0, 60, size):
            classifier.learn(rows[start : start + size]).classify_one(new[0])
        assert posteriors(classifier, new) == pytest.approx(expected)


def test_every_source_gives_the_same_model(tmp_path):
    rows = mixed(40)
    frame = pl.DataFrame(rows)
    frame.write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet")
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as connection:
        pd.DataFrame(rows).to_sql("t", connection)
        connected = sql("select x, colour, note, c from t", connection)
    with duckdb.connect(tmp_path / "t.duckdb") as connection:
        connection.execute("create table t as select * from frame")
    tables = [frame, pd.DataFrame(rows), pd.DataFrame(rows, dtype=object), frame.to_arrow()]
    tables += [
        frame.to_dict(as_series=False),
        tmp_path / "t.csv",
        tmp_path / "t.parquet",
        connected,
    ]
    tables += [
        sql("select x, colour, note, c from t", tmp_path / n) for n in ("t.sqlite", "t.duckdb")
    ]
    expected = posteriors(Classifier("c", text="note").learn(rows), rows)
    for table in tables:
        assert posteriors(Classifier("c", text="note").learn(table), table) == pytest.approx(
            expected
        )
    for query in ("select * from nothing", "drop table t"):
        with pytest.raises(pra.Error, match="refused"):
            sql(query, tmp_path / "t.sqlite")


def test_from_table():
    table = {"k": ["a", "b"], "x": [1.5, -1], "v": ["?", True], "t": ["Hi hi", None], "c": [3, 4]}
    data = pra.from_table(table, label="c", id="k", text="t", missing=["?", -1])
    assert {name: [row for row, _ in rows] for name, rows in data.items()} == {
        "item": [("a",), ("b",)],
        "category": [("b", "v", "true")],
        "number": [("a", "x", 1.5)],
        "word": [("a", "t", "hi"), ("a", "t", "hi")],
        "part_of": [("a", 3), ("b", 4)],
    }


def test_from_table_feeds_the_dictionary():
    model = pra.compile("?- score_table;").bind(**pra.from_table(FIGURE_5, label="sex"))
    scores = dict(model(**pra.from_table(NEW, test=True)))
    assert scores["male", 0] == pytest.approx(0.00371866116411 / 0.00501034774874)


def test_parameters_can_be_replaced_and_saved(tmp_path):
    classifier = Classifier("sex", missing="?").learn(FIGURE_5)
    classifier.replace(table_prior=[(("male",), 0.1), (("female",), 0.9)])
    classifier.replace(normal_mean=[(("size", c), 180) for c in ("male", "female")])
    classifier.replace(normal_variance=[(("size", c), 4) for c in ("male", "female")])
    classifier.save(tmp_path / "m")
    loaded = Classifier.load(tmp_path / "m").learn_one({"size": 1, "age": 3, "sex": "male"})
    assert loaded.classify_one({"size": 188, "hair": "?"})[:2] == ("female", pytest.approx(0.9))
    with pytest.raises(pra.Error, match="normal_mean"):
        classifier.replace(normal_maen=[])
    pra.compile("r(X) :- s(X);").bind(s=[1]).save(tmp_path / "other")
    with pytest.raises(pra.Error, match="not a saved table classifier"):
        Classifier.load(tmp_path / "other")


@pytest.mark.parametrize("form", [list, pl.DataFrame])
def test_a_number_that_marks_gaps_may_still_be_a_class(form):
    rows = form([{"x": x, "c": c} for x, c in [(0, 0), (4, 0), (7, 1)]])
    means = Classifier("c", missing=0).learn(rows).query("normal_mean")
    assert dict(means) == {("x", 0): 4, ("x", 1): 7}


def test_counts_repeat_rows():
    counted = [row | {"n": n} for row, n in zip(FIGURE_5, (3, 1, 2, 0), strict=True)]
    repeated = [row for row, each in zip(FIGURE_5, counted, strict=True) for _ in range(each["n"])]
    assert posteriors(Classifier("sex", count="n").learn(counted), NEW) == pytest.approx(
        posteriors(Classifier("sex").learn(repeated), NEW)
    )


@pytest.mark.parametrize("form", [list, lambda rows: pd.DataFrame(rows)])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((math.inf, "long", "male"), "row 2: `size` is inf"),
        (("tall", "long", "male"), "row 2: `size` is 'tall'"),
        ((170, "long", None), "row 2: the label `sex` is missing"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(form, row, message):
    classifier = Classifier("sex").learn(FIGURE_5)
    before = posteriors(classifier, NEW)
    with pytest.raises(pra.Error, match=message):
        classifier.learn(form(people((160, "none", "other"), row)))
    assert posteriors(classifier, NEW) == pytest.approx(before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distributions": {"siez": "normal"}}, "no column `siez`"),
        ({"distributions": {"size": "nromal"}}, "no distribution `nromal`"),
        ({"distributions": {"size": "fixed_bins"}}, "needs a number for `width`"),
        ({"distributions": {"size": "smoothed:alpha=-1"}}, "above 0"),
        ({"distributions": {"hair": "normal"}, "text": "hair"}, "is for numbers"),
        ({"text": "sex"}, "is the label"),
        ({"window": 0}, "1 or more"),
    ],
)
def test_bad_choices(options, message):
    with pytest.raises(pra.Error, match=message):
        Classifier("sex", **options).learn(pl.DataFrame(FIGURE_5))


def test_new_categories_are_smoothed_and_missing_values_ignored():
    classifier = Classifier("sex").learn([*FIGURE_5, {"hair": "short", "sex": "male"}])
    new = [{"hair": "bald"}, {}, {"size": math.nan, "hair": None}]
    bald = 0.6 / 5 / (0.6 / 5 + 0.4 / 4)
    assert posteriors(classifier, new)[:, 1] == pytest.approx([bald, 0.6, 0.6])
    assert classifier.classify([]).columns == ["item", "class", "probability", "log_ratio"]


def test_scales_constants_and_a_class_of_one_row():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=21), rng.normal(size=21), [0, 1] * 10 + [2]

    def scores(small, large):
        table = {"a": a * small, "b": b * large, "same": [0.1] * 21, "c": c}
        return posteriors(Classifier("c").learn(table), table)

    assert scores(1e-6, 1e9) == pytest.approx(scores(1, 1))
    assert scores(1, 1).sum(axis=1) == pytest.approx(1)
    assert scores(1, 1)[-1].argmax() == 2


def test_a_huge_mean_learnt_row_by_row():
    values = 1e9 + np.random.default_rng(0).normal(size=30)
    classifier = Classifier("c")
    for x in values:
        classifier.learn_one({"x": x, "c": "only"}).classify_one({"x": x})
    assert classifier.query("normal_variance").weights == pytest.approx([values.var(ddof=1)])


@pytest.mark.parametrize("name", ["normal", "poisson", "histogram", "uniform_bins:count=2"])
def test_a_class_with_no_value_uses_that_of_all(name):
    table = {"x": [1, 2, 2, 5, 7, None], "c": list("aabbbz")}
    pooled = {"x": table["x"][:5], "c": ["z"] * 5}
    gap, whole = (
        dict(Classifier("c", {"x": name}).learn(each).query("p_value", [{"x": 2}]))[0, "x", "z"]
        for each in (table, pooled)
    )
    assert gap == pytest.approx(whole)


def test_zero_counts_without_smoothing():
    table = {"a": list("ppq"), "b": list("rrs"), "c": list("xxy")}
    classifier = Classifier("c", dict.fromkeys("ab", "smoothed:alpha=0")).learn(table)
    assert classifier.classify_one({"a": "p"}) == ("x", 1, -math.inf)
    assert posteriors(classifier, [{"a": "p", "b": "s"}])[0] == pytest.approx([2 / 3, 1 / 3])


def test_long_empty_and_unknown_texts():
    classifier = Classifier("c", text="t").learn({"t": ["aa bb", "aa", "cc"], "c": list("xxy")})
    found = posteriors(classifier, [{"t": "cc " * 50_000}, {"t": ""}, {"t": "zz yy"}])
    assert found == pytest.approx(np.array([[0, 1], [2 / 3, 1 / 3], [2 / 3, 1 / 3]]))


def test_an_undeclared_marker_among_numbers_gets_a_warning(tmp_path):
    (tmp_path / "t.csv").write_text("age,c\n?,a\n" + "".join(f"{n},b\n" for n in range(20)))
    with pytest.warns(UserWarning, match="name it as `missing`"):
        Classifier("c").learn(tmp_path / "t.csv")
    assert Classifier("c", missing="?").learn(tmp_path / "t.csv").schema.kinds == {"age": "number"}


def test_a_text_among_few_numbers_gets_a_warning(tmp_path):
    (tmp_path / "t.csv").write_text("temp,c\nabout 30,a\n18.25,a\n1200.5,b\n21,b\n17,a\n")
    with pytest.warns(UserWarning, match="numbers and 'about 30'"):
        Classifier("c").learn(tmp_path / "t.csv")


def test_headings_match_in_any_case():
    table = {"SKY": ["sun", "rain"], "N": [1, 2], "PLAY": ["no", "yes"]}
    classifier = Classifier("play", {"sky": "histogram"}, ignore="n").learn(table)
    assert classifier.schema.kinds == {"sky": "category"}
    assert classifier.classify({"Sky": ["rain", "sun"]})["class"].to_list() == ["yes", "no"]
