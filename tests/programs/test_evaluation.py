"""The measures, and the commands that print them."""

import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics

import pra
from pra import datasets, evaluation
from pra.cli import cli, paper


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs.csv").write_text("id,text\n007,rain rain storm\n7,rain sun\nx,snow\ny,\n")
    Path("queries.csv").write_text("id,text\nq1,rain\nq2,fog\n")
    Path("qrels").write_text("q1 0 7 1\nq1 0 007 0\n\nq2 0 x 2\n")


def run(line, status=0):
    result = CliRunner().invoke(cli, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_report_counts_a_document_with_no_score_as_wrong():
    scores = np.array([[2, 1], [2, 1], [1, 2], [1, 1], [-np.inf, -np.inf]])
    truth = np.eye(2, dtype=bool)[[0, 1, 1, 0, 0]]
    report = evaluation.report(scores, truth, ["a", "b"])
    assert evaluation.accuracy(scores, truth) == 3 / 5
    assert report.confusion.tolist() == [[2, 0, 1], [1, 1, 0]]
    assert report.classes["b"] == pytest.approx((1, 1 / 2, 2 / 3, 2))
    assert report.micro == pytest.approx((3 / 4, 3 / 5, 2 / 3, 5))
    assert report.macro.precision == pytest.approx((2 / 3 + 1) / 2)
    assert report.kappa == pytest.approx((3 / 5 - 11 / 25) / (1 - 11 / 25))
    assert "(none)" in str(report)


def test_a_report_on_several_labels_and_on_one_class():
    several = evaluation.report([[1, 2], [2, 1]], [[1, 1], [0, 1]], "ab")
    assert several.micro[:2] == pytest.approx((1 / 2, 1 / 3))
    assert several.kappa is several.confusion is None
    assert evaluation.report([[1], [1]], [[1], [1]], "a").macro == (1, 1, 1, 2)


def test_map_and_ndcg_equal_scikit_learns():
    random = np.random.default_rng(0)
    scores, gains = random.normal(size=(12, 40)), random.poisson(0.4, (12, 40))
    judgements = {query: dict(enumerate(row)) for query, row in enumerate(gains.tolist())}
    ours = evaluation.retrieval(evaluation.to_run(pra.Relation.from_weights(scores)), judgements)
    assert ours.map == pytest.approx(
        metrics.average_precision_score(gains > 0, scores, average="samples")
    )
    assert ours.ndcg == pytest.approx(metrics.ndcg_score(gains, scores, k=10))


def test_search_writes_a_run_and_measures_it():
    result = run("search docs.csv --queries queries.csv --judgements qrels -o out.run")
    # q1 has its one relevant document second, and q2 finds nothing.
    assert f"MAP 0.2500, nDCG@10 {1 / np.log2(3) / 2:.4f}" in result.stdout
    assert "no hit: 1" in result.stdout
    lines = [line.split() for line in Path("out.run").read_text().splitlines()]
    assert [x[:4] + x[5:] for x in lines] == [
        ["q1", "Q0", "007", "1", "bm25"],
        ["q1", "Q0", "7", "2", "bm25"],
    ]
    assert float(lines[1][4]) == pytest.approx(np.log(2) / (1 + 1.2 * (0.25 + 0.75 * 2 / 1.5)))


def test_a_language_models_run_has_logarithms():
    line = run(
        f"search docs.csv '{'snow ' * 2000}' --model lm_dirichlet --set mu=6 --hits 1"
    ).stdout
    assert line.split()[2] == "x"
    assert float(line.split()[4]) == pytest.approx(2000 * np.log(2 / 7))


def test_search_a_folder_with_a_program():
    Path("pages").mkdir()
    Path("pages/a.txt").write_text("rain rain")
    Path("mine.pd").write_text("score SUM(Q, D) :- test_term(T, Q) & term(T, D);")
    assert run("search pages rain --model mine.pd").stdout == "1 Q0 a.txt 1 2.0 mine\n"
    Path("pages/a b.txt").write_text("rain")
    assert "'a b.txt'" in run("search pages rain", 2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("docs.csv", "no query"),
        ("docs.csv rain --queries queries.csv", "not both"),
        ("docs.csv rain --judgements qrels", "none of the queries"),
        ("docs.csv rain --judgements docs.csv", "line 1"),
        ("docs.csv rain --model chi2", "a query, then a document"),
        ("twice.csv rain", "has the id a too"),
        ("cranfield --source .", "does not hold cranfield"),
    ],
)
def test_search_errors(line, message):
    Path("twice.csv").write_text("id,text\na,rain\na,sun\n")
    assert message in run(f"search {line}", 2).stderr


def test_cranfield(shared_data):
    corpus = datasets.load_corpus("cranfield", shared_data)
    gains = [gain for each in corpus.judgements.values() for gain in each.values()]
    assert (len(corpus.documents), len(corpus.queries), len(gains)) == (1400, 225, 1837)
    assert sum(not text for text in corpus.documents.values()) == 2
    assert corpus.judgements.keys() == corpus.queries.keys()
    # As trec_eval scores this run.
    assert "MAP 0.2807, nDCG@10 0.3447" in run(f"search cranfield --source {shared_data}").stdout


def test_classify_reports_and_plots():
    printed = run("classify example --report --plot curve.svg").stdout
    accuracy = re.search(r"accuracy (\S+%)", printed)[1]
    assert re.search(rf"\(micro\) +{accuracy} +{accuracy} +{accuracy} +16", printed)
    assert "kappa" in printed and "<svg" in Path("curve.svg").read_text()
    assert ".png" in run("classify example --plot curve.txt", 2).stderr
    Path("old.csv").write_text("label,text\nwet,rain\ndry,sun\n")
    assert "with labels" in run("classify old.csv --test queries.csv --report", 2).stderr


def test_paper_prints_both_tables(monkeypatch):
    example = datasets.load("example")
    monkeypatch.setattr(datasets, "load", lambda name, source=None: example)
    printed = run("paper --singles 2").stdout
    assert len(re.findall(r"\d\.\d\d \(\d\d\.\d\d\)", printed)) == 48
    assert len(re.findall(r"(?m)^\| score_", printed)) == 4
    micro = re.search(r"micro (\S+)%", run("classify example --model score_knn").stdout)[1]
    ours = re.search(r"chi_2000_knn_45_ltc_norm_cosine \| +(\S+)", printed)[1]
    assert float(ours) == pytest.approx(float(micro), abs=0.06)


def test_table_1_agrees_with_independent_figures(shared_data):
    """Those were computed with scikit-learn and NumPy, by the same method."""
    expected = {
        "bayes_log_laplace": (79.2, 37.1),
        "bayes_log_min": (77.5, 44.3),
        "knn_45_ltc_norm_cosine": (83.3, 64.8),
        "knn_45_tfc_norm_cosine": (82.1, 59.8),
    }
    found = paper.Experiment(datasets.load("reuters", shared_data), None).quality()
    for name, points in expected.items():
        ours = found[f"chi_2000_{name}"]
        assert (100 * ours.micro, 100 * ours.macro) == pytest.approx(points, abs=0.1)
