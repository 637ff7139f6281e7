"""The examples and the benchmark jobs that use recursion or PROB."""

import runpy
from pathlib import Path

import pytest

from pra.bench.job import Setting
from pra.bench.jobs import probability, recursive

TINY = Setting(scale=0.001)
EXPECTED = {
    "linked_search": "sourdough: 0.720",
    "citations": "ranking: learning",
    "reliability": f"exactly {2 * 0.9**2 + 2 * 0.9**3 - 5 * 0.9**4 + 2 * 0.9**5:.5f}",
    "evidence": f"P(rain | wet grass) = {0.18 / (0.18 + 0.8 * (0.3 + 0.03)):.3f}",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_example(name, capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / f"{name}.py"))
    assert EXPECTED[name] in capsys.readouterr().out


@pytest.mark.parametrize(
    "job", [*recursive.jobs(TINY), *probability.jobs(TINY)], ids=lambda job: job.name
)
def test_job_agrees_with_its_peer(job):
    contest = job.set_up(TINY)
    name, prepare = next(iter(contest.peers.items()))
    pytest.importorskip(name.partition(",")[0].lower())
    contest.agree(contest.ours(), prepare()())
