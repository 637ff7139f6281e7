"""The fast paths: that a plan's shape reaches them, and that they give the reference's rows."""

import mpmath
import numpy as np
import pytest

import pra
from pra.compiler.loops import planner
from pra.compiler.reference import evaluate
from pra.compiler.runtime import step
from pra.kernels import jit

SMOOTHED = """
    word MAX(T) :- b(T, _) = _;  doc MAX(D) :- b(_, D) = _;
    background SUM(T) :- b(T, _) | ();
"""
# Each program, and what its kernels must include.
SHAPES = {
    "product": ("s SUM(Q, D) :- a(T, Q) & b(T, D);", "by matrix rows"),
    "top of a product": ("s SUM(Q, D) :- a(T, Q) & b(T, D); ?- s(Q, D):3;", "find_candidates"),
    "reordered": ("s SUM(D, Q) :- b(T, D) & a(T, Q); ?- s(D, Q):3(Q);", "find_candidates"),
    "reweighed": (
        "n COUNT(D) :- b(_, D); s SUM(Q, D) :- a(T, Q) & b(T, D) = W & n(D) = N & {W / N};"
        "?- s(Q, D):3;",
        "find_candidates",
    ),
    "cosine by its norms": (
        "dot SUM(Q, D) :- a(T, Q) & b(T, D); p SUM(Q) :- a(_, Q) = W & {W * W + 1};"
        "n SUM(D) :- b(_, D) = W & {W * W + 1};"
        "c(Q, D) :- dot(Q, D) & p(Q) = A & n(D) = B & D > 2 & {1 / sqrt(A * B)}; ?- c(Q, D):3;",
        "find_candidates",
    ),
    "other than itself": (
        "s SUM(Q, D) :- a(T, Q) & b(T, D) & Q != D; ?- s(Q, D):3;",
        "find_candidates",
    ),
    "in a union": (
        "s SUM(Q, D) :- a(T, Q) & b(T, D); s SUM(Q, D) :- a(D, Q);",
        "by matrix rows",
    ),
    "logarithms": ("p PROD(Q, D) :- a(T, Q) = _ & b(T, D) = W & {abs(W)};", "add_log_rows"),
    "mixture": (
        SMOOTHED + "0.5 p SUM(T, D) :- b(T, D) = _ & {1 / 7};"
        "0.5 p SUM(T, D) :- word(T) & doc(D);"
        "s PROD(Q, D) :- a(T, Q) = _ & p(T, D); ?- s(Q, D):3;",
        "add_log_rows",
    ),
    "Bayes over a cross product": (
        SMOOTHED + "n(T, D) :- b(T, D) = _; n(T, D) :- word(T) & doc(D);"
        "p SUM(T, D) :- n(T, D) | (D); s PROD(Q, D) :- a(T, Q) = _ & p(T, D); ?- s(Q, D) | (Q);",
        "add_log_rows",
    ),
    "zero default": (
        SMOOTHED + "$mu = 0; f COUNT(T, D) :- b(T, D);"
        "s PROD(Q, D) :- a(T, Q) = _ & doc(D) & f(T, D) else 0 = F & {F + $mu};",
        "PROD",
    ),
    "values outside the cross product": (
        SMOOTHED + "p SUM(T, D) :- a(T, D); p SUM(T, D) :- word(T) & doc(D) & few(T);"
        "few(1); few(2);",
        "SUM",
    ),
    "overall top": ("s MAX(Q, D) :- a(T, Q) & b(T, D); ?- s(Q, D):4();", "top-k"),
    "equation": ("s COUNT(Q) :- a(T, Q) & b(U, 3) & U = T + 1;", "code_of"),
    "triangles": ("n COUNT() :- a(X, Y) & b(Y, Z) & a(Z, X) & X < Y;", "COUNT"),
    "absence": ("s SUM(Q) :- b(T, Q) & !a(T, _) = _;", "bits"),
    "variance": ("v VAR(Q) :- a(_, Q);", "VAR over a join of 1, swept"),
}


def rows(rng, count, terms, docs, signed):
    weights = rng.choice([-1, 0, 0.5, 1, 2] if signed else [0.5, 1, 2], count)
    cells = zip(rng.zipf(1.5, count) % terms, rng.integers(docs, size=count), strict=True)
    return [((int(t), int(d)), float(w)) for (t, d), w in zip(cells, weights, strict=True)]


def data_for(signed, asked=30):
    rng = np.random.default_rng(signed)
    return {"a": rows(rng, asked, 14, 4, signed), "b": rows(rng, 500, 12, 140, signed)}


def assert_as_reference(program, data):
    data = {name: data[name] for name in program.plan().inputs}
    expected = sorted((row, float(w)) for row, w in evaluate(program.plan(data).root, data))
    close = [(row, pytest.approx(w, rel=1e-9, abs=1e-300)) for row, w in expected]
    assert sorted(program(**data)) == close
    call = {"a": data.pop("a")}
    assert sorted(program.bind(**data)(**call)) == close


@pytest.mark.parametrize("name", SHAPES)
def test_shape_reaches_its_kernel(name):
    text, mark = SHAPES[name]
    program, data = pra.compile(text), data_for(False, 400)
    assert mark in program.explain("source", **{n: data[n] for n in program.plan().inputs})


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("name", SHAPES)
def test_shape_gives_the_reference_rows(name, signed):
    assert_as_reference(pra.compile(SHAPES[name][0]), data_for(signed))


@pytest.mark.parametrize("name", SHAPES)
def test_threads_and_hashing_change_nothing(name, monkeypatch):
    monkeypatch.setattr(step, "SMALLEST_PIECE", 2)
    monkeypatch.setattr(planner, "WORTH_THREADS", 2)
    monkeypatch.setattr(planner, "MOST_CELLS", 2)
    assert_as_reference(pra.compile(SHAPES[name][0], threads=3), data_for(True))


@pytest.mark.parametrize("name", ["top of a product", "mixture", "triangles"])
def test_compiled_loops_give_the_reference_rows(name, monkeypatch):
    monkeypatch.setenv("PRA_JIT", "always")
    assert_as_reference(pra.compile(SHAPES[name][0]), data_for(True))


def test_a_rule_with_more_goals_than_python_nests_loops():
    goals = " & ".join(f"e(X{i}, X{i + 1})" for i in range(40))
    edges = [(i, i + 1) for i in range(41)]
    result = pra.compile(f"far(X0, X40) :- {goals};")(e=edges)
    assert sorted(result) == [((0, 40), 1), ((1, 41), 1)]


def test_a_long_product_keeps_its_precision():
    rng = np.random.default_rng(0)
    weights = rng.uniform(1e-6, 1e-5, (100_000, 2))
    program = pra.compile("p PROD(D, C) :- a(T, D) & b(T, C);")
    a = pra.Relation.from_counts(np.ones((len(weights), 1)))
    result = program(a=a, b=pra.Relation.from_weights(weights))
    exact = np.log(weights.astype(np.longdouble)).sum(axis=0).astype(float)
    assert sorted(result.log_weights) == pytest.approx(sorted(exact), rel=0, abs=1e-9)


def test_parameters_and_constants_stay_out_of_the_source():
    text = 's SUM(X) :- a(X, "import os") & {$scale}; $scale = 1234.5;'
    source = pra.compile(text).explain("source", a=[("x", "import os")])
    assert "import os" not in source and "1234.5" not in source


@pytest.mark.parametrize("spread", [0, 1e-9, 1e-4, 1, 200])
def test_a_sketch_loses_no_close_or_tiny_sum(spread):
    rng = np.random.default_rng(0)
    a, b = (np.exp(spread * rng.uniform(-1, 1, (12, n))) for n in (3, 600))
    b *= rng.random(b.shape) < np.geomspace(0.9, 0.01, 12)[:, None]
    program = pra.compile("s SUM(Q, D) :- a(T, Q) & b(T, D); ?- s(Q, D):5;")
    assert_as_reference(program, {"a": matrix_rows(a), "b": matrix_rows(b)})


def matrix_rows(matrix):
    return list(pra.Relation.from_weights(matrix))


def test_work_that_was_underestimated_is_compiled(monkeypatch):
    monkeypatch.setattr(jit, "_LONGEST_PLAIN_RUN", 0)
    result = pra.compile("n SUM() :- a(X) & a(Y) & X < Y & {X + 0.25};")(a=[1, 2, 3])
    assert list(result) == [((), 4.75)]


@pytest.mark.parametrize("aggregator", ["SUM", "PROD", "VAR"])
def test_a_table_that_stops_having_a_key_is_no_longer_read_as_a_grid(aggregator):
    program = pra.compile(f"s {aggregator}(Q, K) :- a(T, Q) & b(T, K);")
    a = rows(np.random.default_rng(0), 5000, 14, 4, False)
    keyed = [((t, t % 3), 1 + t / 64) for t in range(12)]
    assert "grid" in program.explain("source", a=a, b=keyed)
    for b in keyed, [*keyed[1:], ((5, 1), 0.75)]:
        found = program(a=a, b=b)
        expected = dict(evaluate(program.plan().root, {"a": a, "b": b}))
        logs = {row: float(mpmath.log(weight)) for row, weight in expected.items()}
        found = dict(zip((row for row, _ in found), found.log_weights, strict=True))
        assert found == pytest.approx(logs, abs=1e-9)


def test_overflows_that_cancel_are_an_error():
    program = pra.compile("s SUM(X) :- a(X) & {1e300};")
    with pytest.raises(pra.Error, match="too large"):
        program(a=[((1,), 1e300), ((1,), -1e300), ((1,), 1.0)])


def test_a_filter_is_not_run_again_for_each_row_of_a_cross_product():
    text = "few(X, Y) :- a(X) & a(Y) & X + Y > 1000; n PROD(Z) :- few(X, Y) & a(Z) & !b(X, Z);"
    plan = pra.compile(text).explain("optimised", a=range(50), b=[(1, 2)])
    (filtering,) = (line for line in plan.splitlines() if "X + Y > 1000" in line)
    assert "Join (X" in filtering and "a(Z)" not in filtering


@pytest.mark.parametrize("order", [np.sort, np.random.default_rng(0).permutation, np.floor])
def test_the_top_of_many_rows_is_found_by_pruning(order):
    weights = order(np.random.default_rng(0).normal(size=20_000))
    program, a = pra.compile("?- a(X):7();"), [((x,), w) for x, w in enumerate(weights)]
    assert "pruned" in program.explain("source", a=a)
    assert list(program(a=a).ranked()) == sorted(a, key=lambda row: -row[1])[:7]


def test_a_computed_constant_that_the_head_needs():
    text = "p(N, X) :- a(X, Y) & b(Y, _) & N = max(M, 1) & M = $half + 2; $half = 0.5;"
    assert list(pra.compile(text).bind(b=[(2, 3)])(a=[(1, 2)])) == [((2.5, 1), 1)]
