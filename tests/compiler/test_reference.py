"""The reference evaluator's own rules: range, exactness and domain errors."""

from fractions import Fraction

import pytest
import sympy

from pra.compiler.errors import Error
from pra.compiler.frontend import lower, parse
from pra.compiler.reference import evaluate, exact
from tests.random_programs import generate


def run(text, numbers=None):
    return evaluate(lower(parse(text)).root, {}, numbers)


def test_range_is_unlimited():
    text = "t(a) :- {exp(-5000)}; t(b) :- {exp(-5001)}; s(X) :- t(X):1() = W & {log(W)};"
    assert run(text) == [(("a",), pytest.approx(-5000))]


def test_exact_arithmetic():
    assert run("0.1 r(a); 0.2 r(b); ?- r(a) | ();", exact()) == [((), 1)]
    text = "0.1 r(a); 0.2 r(b);"
    assert dict(run(text + "?- r(X) | ();", exact()))["a",] == Fraction(1, 3)
    assert dict(run(text + "?- r(X) | EUCLIDEAN();", exact()))["a",] == 1 / sympy.sqrt(5)


@pytest.mark.parametrize(
    "goal",
    ["{1 / N}", "{log(N)}", "{sqrt(N - 1)}", "{N ** -1}", "{(N - 1) ** 0.5}", "{lgamma(N)}"]
    + ["B = 1 / N & n(_, B) else 1", "1 / N > 0", "n(c, N) else {1 / N}", "!heavy(X)"],
)
def test_domain_errors_are_only_for_matches_that_stay(goal):
    rule = f"n(a, 0); n(b, 2); 2 heavy(a); inverse(X) :- {goal} & n(X, N)"
    with pytest.raises(Error, match="rule for `inverse`, where .*X = a"):
        run(rule + ";")
    assert [row for row, _ in run(rule + " & N > 0;")] == [("b",)]


def test_a_weight_next_to_one_is_one():
    assert run("i(a); 1.0000000000001 r(a); s(X) :- i(X) & !r(X);") == []
    assert run("0.9999999999999 r(a); ?- r INDEPENDENT(X);") == [(("a",), 1)]
    with pytest.raises(Error, match="probability"):
        run("1.5 r INDEPENDENT(a); ?- r;")


def test_random_programs_have_rows_that_rounding_does_not_change():
    compared = 0
    for seed in range(80):
        text, data = generate(seed)
        root = lower(parse(text), given=data).root
        rounded, precise = (
            sorted((row, float(weight)) for row, weight in evaluate(root, data, numbers))
            for numbers in (None, exact())
        )
        assert rounded == [(row, pytest.approx(weight, rel=1e-9)) for row, weight in precise], seed
        compared += bool(rounded)
    assert compared > 60
