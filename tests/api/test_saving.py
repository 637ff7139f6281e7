import mmap
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import pra
from pra import Relation, modelfile
from pra.cli import cli

TEXTS, LABELS = ["Goal match", "Bank rate", "Goal team"], ["sport", "money", "sport"]
# Saved by the first release from the texts above, as `trained` does. Never write it again.
FORMAT_1 = Path(__file__).with_name("format_1.model")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained():
    program = pra.compile("?- score_nb(C, D);", {"alpha": np.float32(0.5)})
    terms = Relation.from_texts(TEXTS, lowercase=False)
    return program.bind(term=terms, part_of=list(enumerate(LABELS)))


def sport(model):
    new = Relation.from_texts(["Bank rate goal Goal"], tokeniser=model.tokenisers["term"])
    return dict(model(test_term=new))["sport", 0]


def expected(texts=TEXTS, labels=LABELS):
    theirs = make_pipeline(CountVectorizer(lowercase=False), MultinomialNB(alpha=0.5))
    return pytest.approx(theirs.fit(texts, labels).predict_proba(["Bank rate goal Goal"])[0, 1])


def test_format_1_stays_readable():
    assert sport(pra.load(FORMAT_1)) == expected()


@pytest.mark.parametrize("mapped", [False, True])
def test_a_loaded_model_goes_on_learning_and_can_replace_its_file(mapped, monkeypatch):
    if mapped:
        monkeypatch.setattr(modelfile, "MAPPED_FROM", 1)
    trained().save("m")
    assert isinstance(modelfile.read("m")[1][0].base.obj, mmap.mmap) == mapped
    model = pra.load("m")
    model.update(term=[("rate", 3)], part_of=[(3, "sport")]).save("m")
    assert sport(model) == sport(pra.load("m")) == expected([*TEXTS, "rate"], [*LABELS, "sport"])


@pytest.mark.parametrize(
    ("head", "rows"),
    [
        ("X, Y", []),
        ("X, Y", [(('é"\n\0', -(2**63)), -0.5), (("", 7), 0.0)]),
        ("X, Y", Relation.from_counts([[1, 0], [2.5, 3]], ([1.5, 9], ["a", "b"]), fractional=True)),
        ("X", pra.compile("r(a) :- {exp(-5000)};")()),
        ("", [(), ()]),
    ],
)
def test_every_kind_of_relation_comes_back(head, rows):
    model = pra.compile(f"r({head}) :- a({head}); other(x);", output="r").bind(a=rows)
    model.save("m")
    before, after = model().ranked(), pra.load("m")().ranked()
    assert list(after) == list(before)
    assert after.exact_weights.tolist() == before.exact_weights.tolist()


def test_a_failed_save_leaves_the_old_model(monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    trained().save("m")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(pra.Error, match="No space"):
        pra.compile("r :- a;").bind().save("m")
    assert os.listdir() == ["m"]
    assert sport(pra.load("m")) == expected()


def test_half_a_character_is_neither_saved_nor_loaded():
    with pytest.raises(pra.Error):
        pra.compile("r(X) :- a(X);").bind(a=["\ud800"]).save("m")
    header, arrays = modelfile.read(FORMAT_1)
    header["relations"]["part_of"]["columns"][1]["labels"][0] = "\ud800"
    modelfile.write("m", header, arrays)
    with pytest.raises(pra.Error, match="not text"):
        pra.load("m")


def test_a_kill_while_saving_leaves_the_old_model():
    trained().save("m")
    script = """
import os, pra, signal
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
pra.load("m").update(term=[("rate", 3)], part_of=[(3, "sport")]).save("m")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert sport(pra.load("m")) == expected()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda old: b"", "not a saved model"),
        (lambda old: old[:20], "cut short"),
        (lambda old: old[:-1], "cut short"),
        (lambda old: old + b"\n", "too long"),
        (lambda old: old.replace(b"sport", b"spurt"), "altered"),
        (lambda old: old[:8] + b"\2" + old[9:], "format 2(?s:.*)Upgrade"),
    ],
)
def test_a_damaged_file(damage, message):
    Path("m").write_bytes(damage(FORMAT_1.read_bytes()))
    with pytest.raises(pra.Error, match=message):
        pra.load("m")


@pytest.mark.parametrize(
    ("column", "name", "value", "message"),
    [
        (0, "values", [0, 1, 2, 3, 4, 5], "beyond its labels"),
        (0, "values", [0, 1, 2, 3, 4, -1], "negative"),
        (0, "values", [0, 1], "each row"),
        (0, "values", [0.5] * 6, "right type"),
        (1, "runs", [0, 9, 4, 6], "do not rise"),
        (1, "labels", [1, 1, 2], "twice"),
        (None, "weights", [np.nan] * 6, "not finite"),
        (None, "counts", [-1.0] * 6, "not positive"),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_arrays(column, name, value, message):
    header, arrays = modelfile.read(FORMAT_1)
    term = header["relations"]["term"]
    (term if column is None else term["columns"][column])[name] = len(arrays)
    modelfile.write("m", header, [*arrays, np.array(value)])
    with pytest.raises(pra.Error, match=message):
        pra.load("m")


def run(line, status=0):
    result = CliRunner().invoke(cli, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_fit_predict_and_why_on_a_table_of_texts():
    Path("old.csv").write_text("text,label\nGoal match,sport\nBank rate,money\nGoal team,sport\n")
    Path("new.csv").write_text('id,text\na,Bank rate goal Goal\nb,""\nc,Goal\n')
    run("fit score_nb --texts old.csv --keep-case --set alpha=0.5 -o m")
    rows = [x.split(",") for x in run("predict m --texts new.csv --format csv").stdout.split()[1:]]
    assert [row[:2] for row in rows] == [["money", "a"], ["sport", "b"], ["sport", "c"]]
    assert 1 - float(rows[0][2]) == expected()
    assert run("predict m --texts new.csv --top 2").stdout.count("\n") == 6
    assert run("why m money a --texts new.csv").stdout.split("\n")[2].endswith('T = "Bank"')


@pytest.mark.filterwarnings("always:.*got no score")
def test_fit_and_predict_on_folders():
    for name, text in {"old/sport/a": "goal", "old/money/b": "bank", "new/x": "bank"}.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    Path("new/y").write_text("unseen")
    run("fit score_knn --texts old -o m")
    result = run("predict m --texts new")
    assert result.stdout == "1 (money, x)\n"
    assert "1 of the 2 texts got no score" in result.stderr


def test_fit_predict_and_why_on_relations():
    Path("p.pd").write_text("cost SUM(N) :- order(N, Item) & price(Item) & N > 0;")
    Path("price.csv").write_text("item,weight\ntea,4\njam,10\n")
    Path("order.csv").write_text("n,item\n1,tea\n1,jam\n2,tea\n")
    run("fit p.pd -i price=price.csv -o m")
    assert run("predict m -i order=order.csv").stdout == "14 (1)\n4 (2)\n"
    why = run("why p.pd 1 -i order=order.csv -i price=price.csv").stdout
    assert " ".join(why.split()) == "14 cost(1) the SUM of: 10 Item = jam 4 Item = tea"
    assert "not fitted on raw texts" in run("predict m --texts order.csv --text item", 2).stderr
    assert "not a saved model" in run("predict p.pd", 2).stderr
