"""Long chains, fixpoints that never arrive, budgets, estimates and Ctrl-C."""

import signal
import subprocess
import sys
import time

import psutil
import pytest
from click.testing import CliRunner

import pra
from pra.cli.run import command as run
from pra.compiler.probability import counting

PATH = "path(X, Y) :- edge(X, Y); path(X, Y) :- path(X, Z) & edge(Z, Y);"
BRIDGE = f"0.9 edge(s, a); 0.9 edge(s, b); 0.9 edge(a, b); 0.9 edge(a, t); 0.9 edge(b, t); {PATH}"
S_TO_T = 0.9 * (1 - 0.1 * (1 - 0.9 * 0.99)) + 0.1 * 0.81  # by cases on edge(s, a)
CHAIN = [(n, n + 1) for n in range(10_000)]


def tangle(size):
    """A two-way grid, whose reliability is out of reach when it is large."""
    pairs = [(n, n + step) for n in range(size * size) for step in (1, size)]
    facts = "".join(f"0.6 edge({a}, {b}); 0.6 edge({b}, {a});" for a, b in pairs)
    return f"{facts} {PATH} ?- path(0, {size * size});"


def test_the_closure_of_a_long_chain():
    assert len(pra.compile(PATH)(edge=CHAIN)) == 10_000 * 10_001 // 2


@pytest.mark.parametrize(
    ("rules", "last"),
    [
        (PATH + "?- path(0, Y);", 1),
        ("even(0); odd(Y) :- even(X) & edge(X, Y); even(Y) :- odd(X) & edge(X, Y); ?- even;", 1),
        ("far SUM(0); 0.999 far(Y) :- far(X) & edge(X, Y);", 0.999**10_000),
        ("far MAX(0); 0.999 far(Y) :- far(X) & edge(X, Y);", 0.999**10_000),
        ("far(0); 0.999 far(Y) :- far(X) & edge(X, Y); ?- far(Y);", 0.999**10_000),
    ],
)
def test_the_end_of_a_long_chain(rules, last):
    assert dict(pra.compile(rules)(edge=CHAIN))[10_000,] == pytest.approx(last, rel=1e-9)


@pytest.mark.parametrize(
    "rules",
    [
        "p SUM(a); p(Y) :- p(X) & e(X, Y);",  # by the same amount in each round
        "p SUM(a); 1.001 p(Y) :- p(X) & e(X, Y);",
        "p SUM(a); -1 p(Y) :- p(X) & e(X, Y);",
        "p SUM(a); p(Y) :- p(X) & p(Z) & e(X, Y) & e(Z, _);",
        "p SUM(a); p(Y) :- p(X) & e(X, Y) & {exp(1)};",
        "p MAX(a); 1.001 p(Y) :- p(X) & e(X, Y);",
        "p MIN(a); 0.9 p(Y) :- p(X) & e(X, Y);",
        "$max_rounds = 50; p(0); p(M) :- p(N) & M = N + 1;",
    ],
)
def test_divergence_is_seen_early(rules):
    with pytest.raises(pra.Error, match="`p` diverges") as caught:
        pra.compile("$max_rounds = 200; " * ("$" not in rules) + "e(a, b); e(b, a);" + rules)()
    assert ("max_rounds" in caught.value.fix) == ("$" in rules)


def test_a_constant_spares_what_it_does_not_reach():
    rules = "0.5 e(a, b); 2 e(c, c); p SUM(X, Y) :- e(X, Y); p(X, Y) :- p(X, Z) & e(Z, Y);"
    assert list(pra.compile(rules + "?- p(a, Y);")()) == [(("b",), 0.5)]
    with pytest.raises(pra.Error, match="diverges"):
        pra.compile(rules)()


@pytest.mark.parametrize("budget", [{"prob_seconds": 0.3}, {"prob_megabytes": 5}])
def test_inference_stops_at_its_budget(budget):
    with pytest.raises(pra.Error, match=f"(?s)`path`.*budget.*{min(budget)}.*estimate"):
        pra.compile(tangle(12), budget)()
    assert not [x for x in psutil.Process().children() if "circuits" in " ".join(x.cmdline())]


def test_only_unsafe_uncertain_programs_need_pysdd(monkeypatch):
    monkeypatch.setattr(counting, "find_spec", lambda name: None)
    assert len(pra.compile(BRIDGE.replace("0.9", ""))()) == 6
    safe = pra.compile("0.5 r(a); 0.5 s(a, b); 0.5 s(a, c); p PROB :- r(X) & s(X, _);")
    assert list(safe()) == [((), 0.375)]
    assert "a safe plan" in safe.explain("methods")
    with pytest.raises(pra.Error, match=r"pdatalog\[exact\]"):
        pra.compile(BRIDGE)()
    assert len(pra.compile(BRIDGE).estimate(100)) == 6


def test_explain_names_the_method_without_running_it():
    assert "models are counted" in pra.compile(tangle(12)).explain("methods")
    both = pra.compile(PATH).explain("methods")
    assert both.index("ordinary Datalog") < both.index("other weights") < both.index("counted")


def test_weights_that_are_given_as_1_are_datalog():
    ones = pra.compile("e SUM(a, b); e(b, c); ?- e;")()
    assert "ordinary Datalog" in pra.compile(PATH).explain("methods", edge=ones)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("2 r(a); p PROB :- r(_);", "outside"),
        ("r(a); -0.5 p PROB :- r(_);", "outside"),
        ("0.6 r(a); 0.6 r(b); _disjoint(r(_)); p PROB :- r(a);", "disjoint group"),
    ],
)
def test_events_need_probabilities(rules, words):
    with pytest.raises(pra.Error, match=words):
        pra.compile(rules)()


def test_estimates_are_seeded_and_their_intervals_hold():
    program = pra.compile(BRIDGE + "?- path(s, t);")
    assert list(program()) == [((), pytest.approx(S_TO_T))]
    rows = [next(iter(program.estimate(500, seed, 0.9))) for seed in range(30)]
    assert sum(low <= S_TO_T <= high for _, _, low, high in rows) >= 24
    assert max(high - low for _, _, low, high in rows) < 0.04
    assert len(set(rows)) > 5
    again = program.estimate(500, 7, 0.9)
    assert list(again) == [rows[7]]
    assert not isinstance(again, pra.Relation) and "90% confidence" in repr(again)
    assert again.to_polars().columns == ["low", "high", "estimate"]


def test_a_row_that_no_sample_had_keeps_its_interval():
    ((_, share, low, high),) = pra.compile("1e-9 r; p PROB :- r;").estimate(1000)
    assert (share, low, high) == (0, 0, pytest.approx(1 - 0.025**0.001))


@pytest.mark.parametrize(
    ("query", "options", "words"),
    [
        ("twice(Y) :- path(s, Y) & {2};", {}, "only the rows of a PROB"),
        ("", {"samples": 0}, "samples"),
        ("", {"seed": -1}, "seed"),
        ("", {"confidence": 95}, "confidence"),
    ],
)
def test_estimates_that_are_refused(query, options, words):
    with pytest.raises(pra.Error, match=words):
        pra.compile(BRIDGE + query).estimate(**options)


def test_the_command_marks_estimates(tmp_path):
    (path := tmp_path / "bridge.pd").write_text(BRIDGE + "?- path(X, t);")
    result = CliRunner().invoke(run, [str(path), "--samples", "1000", "--format", "csv"])
    assert result.stdout.splitlines()[0] == "X,low,high,weight"
    assert "Estimates from 1,000 samples" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "work",
    [
        f"pra.compile({tangle(12)!r})()",
        f"pra.compile({tangle(12)!r}).estimate(10**12)",
        "pra.compile('$max_rounds = 1e12; p(0); p(M) :- p(N) & M = N + 1;')()",
    ],
    ids=["counting", "sampling", "rounds"],
)
def test_ctrl_c_stops_endless_work(work):
    script = f"import pra; print(flush=True); {work}"
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdout=pipe, stderr=pipe) as process:
        try:
            process.stdout.readline()
            time.sleep(0.8)
            workers = psutil.Process(process.pid).children()
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert not any(worker.is_running() for worker in workers)
