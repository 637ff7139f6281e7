"""Generated code against the reference evaluator, on random programs and data."""

import os
import warnings

import pytest

import pra
from pra.compiler.frontend import lower, parse
from pra.compiler.loops import planner
from pra.compiler.passes import PASSES, REQUIRED
from pra.compiler.reference import evaluate
from pra.compiler.runtime import step
from pra.compiler.runtime.executable import Executable
from pra.convert import to_bag
from tests.random_programs import generate

SEEDS = int(os.environ.get("PRA_SEEDS", 150))
NAMES = sorted({each.__name__ for each in PASSES if each not in REQUIRED})


def ordered(rows):
    return sorted((row, float(weight)) for row, weight in rows)


def check(seed, without=(), bound_share=2):
    text, data = generate(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plan = lower(parse(text), given=data, strict=False)
    try:
        expected = ordered(evaluate(plan.root, data))
    except pra.Error:
        expected = None  # generated code need not report an error in a row that it does not need
    bags = {name: to_bag(data[name], port) for name, port in plan.inputs.items()}
    later = {name: bags.pop(name) for name in sorted(bags)[seed % 2 :: bound_share]}
    try:
        result = Executable(plan, 2, without).bind(bags).call(later)
    except pra.Error:
        assert expected is None, text
        return
    if expected is not None:
        approximately = [(row, pytest.approx(w, rel=1e-9, abs=1e-12)) for row, w in expected]
        assert ordered(pra.Relation(result)) == approximately, text


@pytest.mark.parametrize("seed", range(SEEDS))
def test_with_all_passes(seed):
    check(seed)
    check(seed, bound_share=100)


@pytest.mark.parametrize("name", [*NAMES, "all"])
def test_with_a_pass_off(name):
    for seed in range(SEEDS // 3):
        check(seed, NAMES if name == "all" else [name])


def test_with_the_loops_of_large_data(monkeypatch):
    monkeypatch.setattr(planner, "_FEW_CELLS", 0)
    monkeypatch.setattr(planner, "_LAUNCH", 0)
    monkeypatch.setattr(planner, "WORTH_THREADS", 0)
    monkeypatch.setattr(step, "SMALLEST_PIECE", 1)
    monkeypatch.setattr(step, "WORTH_THREADS", 0)
    for seed in range(SEEDS):
        check(seed)


@pytest.mark.parametrize("seed", range(SEEDS // 50))
def test_compiled(seed, monkeypatch):
    monkeypatch.setenv("PRA_JIT", "always")
    check(seed)
