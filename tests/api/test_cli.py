import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from pra import datasets, files
from pra.cli import cli


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = "\ufeff$k = 1;\r\ntotal SUM(D) :- size(D, N) & {N * $k};\r\n"
    Path("total.pd").write_bytes(rules.encode())
    Path("size.csv").write_text("doc,size\n007,1\n7,2\n007,3\n")


def pra(line, status=0, stdin=None):
    result = CliRunner().invoke(cli, line, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_run_prints_ranked_rows():
    assert pra("run total.pd -i size=size.csv").stdout == "4 (007)\n2 (7)\n"
    piped = pra("run total.pd -i size=- --no-header --set k=0.5 --format csv", stdin="a,3\n")
    assert piped.stdout == "D,weight\na,1.5\n"


def test_run_writes_facts_that_it_can_read():
    assert pra("run total.pd -i size=size.csv -o out.pd").stdout == ""
    assert Path("out.pd").read_text() == '4 total("007");\n2 total("7");\n'
    Path("half.pd").write_text("0.5 half(D) :- given(D);")
    assert pra("run half.pd -i given=out.pd").stdout == "2 (007)\n1 (7)\n"


def test_a_dictionary_predicate_is_a_program():
    result = pra("run p_c -i part_of=-", stdin="class,doc\nx,d1\nx,d2\nx,d3\ny,d4\n")
    assert result.stdout == "0.75 (x)\n0.25 (y)\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run total.pd", "`size` has no facts"),
        ("run absent.pd", "absent.pd"),
        ("run score_bn", "score_nb"),
        ("run total.pd -i size", "NAME=FILE"),
        ("run total.pd -i size=absent.csv", "cannot read absent.csv"),
        ("run total.pd -i size=size.csv --set kk=1", "no parameter `kk`"),
        ("check size.csv", "size.csv:1"),
        ("classify reuter", "reuters"),
        ("classify size.csv", "--text"),
        ("classify example --test size.csv", "not for example"),
        ("classify example --model p_c", "a class and a test document"),
        ("rnu", "No such command"),
    ],
)
def test_errors_have_status_2(line, message):
    result = pra(line, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_check_lists_inputs_and_replacements():
    Path("knn.pd").write_text("top_similarity(A, B) :- cosine(A, B):$k; ?- score_knn(C, D);")
    lines = {" ".join(line.split()) for line in pra("check knn.pd -i term=x").stdout.splitlines()}
    assert {"needs part_of(doc, class)", "replaces top_similarity, by the program"} <= lines
    assert "parameter $k = 45" in lines
    assert "needs term(term, doc)" not in lines


def test_explain():
    assert "size" in pra("explain total.pd --stage algebra").stdout
    assert "def " in pra("explain total.pd --stage source -i size=size.csv").stdout


def test_classify_agrees_with_scikit_learn():
    report = pra("classify example -o best.csv").stdout
    assert re.search(r"micro \d+\.\d%, macro \d+\.\d%", report)
    data = datasets.load("example")
    words = CountVectorizer(token_pattern="[a-z]{2,}", stop_words="english")
    peer = MultinomialNB().fit(words.fit_transform(data.train_texts), sum(data.train_labels, []))
    posteriors = peer.predict_proba(words.transform(data.test_texts))
    best = files.read_table("best.csv").frame
    assert best["class"].to_list() == peer.classes_[posteriors.argmax(axis=1)].tolist()
    assert best["weight"].cast(float).to_list() == pytest.approx(posteriors.max(axis=1))


def test_classify_new_texts():
    Path("old.csv").write_text("label,text\nwet,rain storm\nwet,rain\ndry,sun heat\n")
    Path("new.csv").write_text("text\nsun\n42\n")
    rows = [
        line.split(" ", 1)[1] for line in pra("classify old.csv --test new.csv").stdout.splitlines()
    ]
    assert rows == ["(1, dry)", "(2, wet)"]
    result = pra("classify old.csv --test new.csv --model score_knn --terms 3")
    assert result.stdout.endswith("(1, dry)\n")
    assert "no score: 1" in result.stderr


@pytest.mark.parametrize("line", ["--help", "check score_nb"])
def test_light_commands_import_no_heavy_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "pra", *line.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(numba|sympy|polars|scipy|sklearn)$", imports, re.M)
