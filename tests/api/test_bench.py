import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sklearn
from click.testing import CliRunner
from scipy import sparse

from pra.bench import report, suite
from pra.bench.agreement import require, same_best, same_rows
from pra.bench.job import Contest, Job, Setting
from pra.bench.jobs import all_jobs
from pra.bench.measure import OURS, Result, Side, measure
from pra.bench.meters import watching
from pra.cli import cli

TINY = Setting(scale=0.001, threads=1, runs=1)
CONDITIONS = {"command": "pra bench --suite", "machine": "an abacus", "versions": {"beads": "1"}}
# bm25s takes many seconds to compile its search, and start-up jobs start processes.
QUICK = [
    job
    for job in all_jobs(TINY)
    if job.name.split("/")[0] not in ("pieces", "probability", "recursive", "startup")
    and not any(word in job.name for word in ("zipf-long", "bm25/top-10"))
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PRA_DATA", raising=False)
    with sklearn.config_context(assume_finite=False):  # jobs turn its checks off
        yield


def bench(line, status=0):
    result = CliRunner().invoke(cli, f"bench {line}", catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def equal(ours, theirs):
    require(ours == theirs, f"{ours} is not {theirs}")


def timed(name, ours, **peers):
    sides = {side: Side(1, 10, 5, 100, times) for side, times in {OURS: ours, **peers}.items()}
    return Result(name, "a | b", target=2, mean_target=5, sides=sides, conditions=CONDITIONS)


@pytest.mark.parametrize("job", QUICK, ids=lambda job: job.name)
def test_answers_agree_with_the_installed_peers(job, monkeypatch):
    monkeypatch.setenv("PRA_JIT", "never")
    contest = job.set_up(TINY)
    ours, answers = contest.ours(), []
    for prepare in contest.peers.values():
        try:
            answers.append(prepare()())
        except ModuleNotFoundError:
            continue
    if contest.peers and not answers:
        pytest.skip("no peer is installed")
    for theirs in answers or [None]:
        contest.agree(ours, theirs)


def test_sides_take_turns_and_missing_peers_are_named():
    calls = []
    peers = {"here": lambda: lambda: calls.append("peer"), "gone": lambda: __import__("no_such")}
    contest = Contest("", lambda: calls.append("ours"), peers, agree=equal)
    result = measure(Job("a/b", lambda _: contest), replace(TINY, runs=3))
    assert calls[-6:] == ["ours", "peer", "peer", "ours", "ours", "peer"]
    assert result.skipped == ["gone"]
    assert [len(side.seconds) for side in result.sides.values()] == [3, 3]


def test_a_wrong_answer_is_not_timed():
    contest = Contest("", lambda: 1, {"peer": lambda: lambda: 2}, agree=equal)
    result = measure(Job("a/b", lambda _: contest), TINY)
    assert "peer: 1 is not 2" in result.failure
    assert (result.sides, result.is_met) == ({}, False)


def test_agreement_allows_ties_and_nothing_else():
    def best(*row):
        return sparse.csr_array(np.array([row], float))

    same_best(best(3, 2, 0, 0), best(3, 0, 2, 0))
    for wrong in best(0, 2, 3, 0), best(3, 2.001, 0, 0), best(2, 3, 0, 0), best(3, 2, 1, 0):
        with pytest.raises(AssertionError):
            same_best(best(3, 2, 0, 0), wrong)
    rows = pl.DataFrame({"A": [1, 2], "weight": [0.5, 2.0]})
    same_rows(rows, pl.DataFrame({"a": [2, 1], "sum": [2.0, 0.5]}))
    for keys, weights in ([1, 3], [0.5, 2.0]), ([1, 2], [2.0, 0.5]), ([1], [0.5]):
        with pytest.raises(AssertionError):
            same_rows(rows, pl.DataFrame({"a": keys, "sum": weights}))


def test_memory_is_seen():
    with watching() as usage:
        held = np.ones(10_000_000)
    assert usage.added > 0.9 * held.nbytes


def test_the_table_shows_the_fastest_peer_and_losses():
    results = [timed("a/won", [1, 2, 3], slow=[90], quick=[18]), timed("a/lost", [4], quick=[2])]
    page = report.markdown(results)
    assert "| a/won | 2 s ±50% | quick | 18 s | 9.0× | 2× |" in page
    assert "| a/lost | 4 s | quick | 2 s | 0.50× | 2×, missed |" in page
    assert "2 a jobs: 2.1× (target 5×, missed)" in page
    assert "an abacus" in page and r"a \| b" in page


def test_partial_runs_merge_into_one_report():
    pytest.importorskip("matplotlib")
    suite.save([timed("relational/star", [1], quick=[3])], "all.json")
    bench("--suite --only startup/small --json all.json")
    jobs = json.loads(Path("all.json").read_text())["jobs"]
    assert [job["name"] for job in jobs] == ["relational/star", "startup/small-program"]
    bench("--suite --no-run --json all.json --markdown all.md --chart all.svg")
    assert all(job["name"] in Path("all.md").read_text() for job in jobs)
    assert "relational/star" in Path("all.svg").read_text()


def test_generated_texts_never_go_by_a_collections_name():
    assert bench("--suite --list --only top-45").split() == [
        "cosine/top-45/zipf-short",
        "cosine/top-45/zipf-long",
    ]
    Path("reuters21578.tar.gz").touch()
    assert "cosine/top-45/reuters" in bench("--suite --list --data .")
    assert "cannot read" in bench("--suite --only top-45/reuters --data .", 2)


def test_a_program_is_timed_by_stage_and_kernel():
    Path("total.pd").write_text("total SUM(D) :- test_size(D, N) & known(N);")
    Path("size.csv").write_text("doc,size\na,1\nb,2\na,3\n")
    Path("known.csv").write_text("size\n1\n2\n3\n")
    lines = bench("total.pd -i test_size=size.csv -i known=known.csv --runs 1").splitlines()
    rows = {line.split("  ")[0]: line.split() for line in lines}
    assert {"read", "parse", "lower", "convert", "bind", "first call", "call"} <= rows.keys()
    assert (rows["convert"][5], rows["call"][5], rows["call: total"][6]) == ("6", "2", "2")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "either a PROGRAM or --suite"),
        ("score_nb --scale 2", "--scale goes with --suite"),
        ("--suite -i a=b.csv", "--input goes with PROGRAM"),
        ("score_nb", "Give data for part_of"),
        ("--suite --only nothing", "no job matches"),
        ("--suite --chart a.gif", ".png or .svg"),
        ("--suite --markdown no/a.md", "there is no folder"),
        ("--suite --json other.json", "does not hold results"),
    ],
)
def test_mistakes_are_refused_before_any_timing(line, message):
    Path("other.json").write_text("[1]")
    assert message in bench(line, 2)


def test_the_command_imports_no_large_library_until_it_runs():
    code = "import sys, pra.cli.bench; print({'numba', 'polars', 'scipy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
