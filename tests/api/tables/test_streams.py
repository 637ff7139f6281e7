"""Forgetting, and JSON Lines."""

import io
import json
import os
import zipfile

import numpy as np
import pytest

import pra
from pra.streams import Forgetful, Stream
from pra.tables import Classifier


def items(count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {"m": {"x": rng.normal(c), "v": f"v{rng.integers(2 + c)}"}, "c": "ab"[c]}
        for c in rng.integers(2, size=count).tolist()
    ]


def lines(records):
    return io.BytesIO(
        b"".join((r if isinstance(r, bytes) else json.dumps(r).encode()) + b"\n" for r in records)
    )


def scores(classifier):
    return pytest.approx(np.exp(classifier.log_probabilities(items(10, 9))[1]))


def agree(one, other):
    return scores(one).expected == scores(other)


@pytest.mark.parametrize("batch", [1, 7, 90])
def test_a_window_equals_learning_the_latest_items(batch):
    rows, classifier = items(90), Classifier("c", window=20)
    for start in range(0, 90, batch):
        classifier.learn(rows[start : start + batch]).classify_one(rows[0])
    assert agree(classifier, Classifier("c").learn(rows[-20:]))


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize(("half_life", "step"), [(3, 1), (48, 3)])
def test_decay_halves_counts(batch, half_life, step):
    rows, classifier = items(100), Classifier("c", half_life=half_life)
    for start in range(0, 100, batch):
        classifier.learn(rows[start : start + batch]).classify_one(rows[0])
    aged = [
        r | {"n": 0.5 ** ((99 // step - i // step) * step / half_life)} for i, r in enumerate(rows)
    ]
    assert agree(classifier, Classifier("c", count="n").learn(aged[-20 * half_life :]))


def test_an_endless_stream_keeps_few_rows_and_words():
    classifier = Classifier("c", text="t", window=300, vocabulary=100)
    for start in range(0, 4000, 200):
        classifier.learn([{"t": f"common w{i}", "c": i % 2} for i in range(start, start + 200)])
        data = classifier.model.data
        words = data["text_value"].bag.columns[2].labels
        assert len(data["part_of"]) <= 300 and len(words) <= 100 and "common" in words
    assert "w3999" in words


@pytest.mark.parametrize("query", ["score_nb", "score_knn"])
def test_any_program_forgets(query):
    program = pra.compile(f"?- {query};")
    docs = [(f"d{i}", [f"t{i % 3}", f"u{i % 4}"], "xy"[i % 2]) for i in range(9)]

    def data(some):
        terms = [(term, doc) for doc, terms, _ in some for term in terms]
        return {"term": terms, "part_of": [(doc, label) for doc, _, label in some]}

    model = Forgetful(program.bind(**data(docs[:2])), window=4)
    for doc in docs[2:]:
        model.update(**data([doc]))
    test = [("t1", "q"), ("u2", "q")]
    assert dict(model(test_term=test)) == pytest.approx(
        dict(program(**data(docs[-4:]), test_term=test))
    )


def test_forgetting_needs_to_know_the_items():
    model = pra.compile("n COUNT(X) :- r(X, _);").bind(r=[("a", 1), ("a", 2), ("b", 3)])
    with pytest.raises(pra.Error, match="which of the model's columns hold items"):
        Forgetful(model, window=2)
    assert dict(Forgetful(model, window=2, items={"r": 1})()) == {("a",): 1, ("b",): 1}


def test_bulk_lines_agree_with_dicts_and_bring_new_keys_and_classes():
    rows = items(700)
    rows[300]["m"] = None
    rows[400]["m"]["v"] = 7
    for extra in ([], [{"late": 1, "c": "b"}, {"late": 5, "c": "new"}]):
        classifier = Stream(Classifier("c"), lines(rows + extra)).learn()
        expected = Classifier("c").learn(rows + extra)
        assert agree(classifier, expected) and classifier.schema.kinds == expected.schema.kinds


@pytest.mark.parametrize("key", ["late", "ends\\", 'a":b', ":"])
def test_a_new_key_is_found_among_texts_that_look_like_keys(key):
    rows = [{"t": f'he said ": {at % 3}', "c": at % 2} for at in range(300)]
    rows[-1][key] = 1.5
    assert Stream(Classifier("c"), lines(rows)).learn().schema.kinds.keys() == {"t", key}


def test_bad_lines_are_reported_by_number():
    rows = items(400)
    odd = {3: b"{", 150: b"[1]", 151: b'{"c": "\xff"}', 200: {"m": {"x": "far"}, "c": "a"}}
    odd |= {250: {"m": {"x": 1}}, 260: b"[" * 100_000, 400: b'{"m": {"x": Infinity}, "c": "a"}'}
    mixed = [b" " if n == 9 else odd.get(n, row) for n, row in enumerate(rows, 1)]
    bad = {}
    classifier = Stream(Classifier("c"), lines(mixed), on_bad=bad.__setitem__).learn()
    assert list(bad) == list(odd) and all(f"line {n}:" in str(bad[n]) for n in bad)
    good = [row for n, row in enumerate(rows, 1) if n not in (*odd, 9)]
    assert agree(classifier, Classifier("c").learn(good))
    with pytest.raises(pra.Error, match="line 3: not JSON"):
        Stream(Classifier("c"), lines(mixed)).learn()


def test_a_line_is_answered_while_the_pipe_is_still_open():
    classifier = Classifier("c").learn(items(20))
    out, into = os.pipe()
    with open(out, "rb") as source, open(into, "wb", buffering=0) as sink:
        answers = Stream(classifier, source).classify()
        for number, item in enumerate(items(3, 1), 1):
            sink.write(lines([item]).read())
            assert next(answers).row(0) == pytest.approx((number, *classifier.classify_one(item)))


@pytest.mark.parametrize("limits", [{}, {"window": 15}, {"half_life": 40}])
def test_resuming_after_a_crash_equals_an_unbroken_run(tmp_path, limits):
    rows, path = items(30), tmp_path / "model"
    whole = list(Stream(Classifier("c", **limits), lines(rows)).test_then_train())
    stream = Stream(Classifier("c", **limits), lines(rows), checkpoint=path, seconds=0)
    answers = stream.test_then_train()
    while next(answers)["line"] < 22:
        pass
    rest = list(Stream(Classifier.load(path), lines(rows), resume=True).test_then_train())
    assert rest == [pytest.approx(answer) for answer in whole[21:]]
    with pytest.raises(pra.Error, match="21 were read before"):
        Stream(Classifier.load(path), lines(rows[:5]), resume=True).learn()


def test_a_window_gains_five_points_on_electricity(shared_data):
    with zipfile.ZipFile(shared_data / "elec2" / "elecNormNew.arff.zip") as archive:
        text = archive.read(archive.namelist()[0]).decode()
    cells = [line.split(",") for line in text.partition("@data")[2].split()]
    rows = [dict(enumerate(map(float, row[:-1]))) | {"c": row[-1]} for row in cells]

    def accuracy(**limits):
        """Tests one row in 149, having learnt all the rows before it."""
        classifier, right = Classifier("c", **limits), []
        for at in range(149, len(rows), 149):
            verdict = classifier.learn(rows[at - 149 : at]).classify_one(rows[at])
            right.append(verdict.label == rows[at]["c"])
        return np.mean(right)

    assert accuracy(window=48) >= accuracy() + 0.05


@pytest.mark.parametrize("first", ["n/a", "30.5"])
def test_numbers_after_a_first_text_get_a_warning(first):
    rows = [{"temp": value, "c": "a"} for value in (first, 18.25, 1200.5, 21, 17)]
    with pytest.warns(UserWarning, match="`temp` holds numbers"):
        Stream(Classifier("c"), lines(rows)).learn()
