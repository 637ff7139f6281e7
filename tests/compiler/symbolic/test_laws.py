"""Rewritings that keep a program's weights, and near misses that only bags and zeros show up."""

import re
from dataclasses import dataclass, replace

import pytest

import pra
from pra.compiler.ir import nodes
from pra.compiler.symbolic.bags import NoFormula
from pra.compiler.symbolic.proof import prove
from pra.compiler.symbolic.question import pose
from tests.compiler.symbolic.classifiers import KNN_ON_COUNTS, LAPLACE, MINIMUM

BAYES = "q(X, Y) :- r(X, Y) | (Y);"
EQUAL = {
    "renamed variables": ("q(X) :- r(X, Y) & s(Y);", "q(A) :- r(A, B) & s(B);"),
    "reordered goals": ("q(X) :- r(X, Y) & s(Y, Z) & t(Z);", "q(X) :- t(Z) & s(Y, Z) & r(X, Y);"),
    "reordered rules": ("q PROD(X) :- r(X); q(X) :- s(X);", "q PROD(X) :- s(X); q(X) :- r(X);"),
    "split into steps": (
        "q PROD(X) :- r(X, Y) & s(Y, Z) & t(Z);",
        "h(Y) :- s(Y, Z) & t(Z); q PROD(X) :- r(X, Y) & h(Y);",
    ),
    "split by weight": ("q(X) :- r(X);", "0.3 q(X) :- r(X); 0.7 q(X) :- r(X);"),
    "split by a comparison": (
        "q(X) :- r(X, N) & {N};",
        "q(X) :- r(X, N) & {N} & N > 1; q(X) :- r(X, N) & {N} & N <= 1;",
    ),
    "split by equality": ("q(X) :- r(X, Y);", "q(X) :- r(X, X); q(X) :- r(X, Y) & X != Y;"),
    "split by presence": (
        "q(X) :- r(X) & s(X) else 2;",
        "q(X) :- r(X) & s(X); 2 q(X) :- r(X) & !s(X) = _;",
    ),
    "a sum below a join": (
        "q SUM(X) :- r(X, Y) & s(Y, Z);",
        "h SUM(Y) :- s(Y, Z); q SUM(X) :- r(X, Y) & h(Y);",
    ),
    "a sum below a join, ranked": (
        "p SUM(X) :- r(X, Y) & s(Y, Z); q(X) :- p(X):2();",
        "p SUM(X) :- r(X, Y) & s SUM(Y, _); q(X) :- p(X):2();",
    ),
    "over a union": (
        "u(Y) :- s(Y); u(Y) :- t(Y); q(X) :- r(X, Y) & u(Y);",
        "q(X) :- r(X, Y) & s(Y); q(X) :- r(X, Y) & t(Y);",
    ),
    "over a union, in a product": (
        "u(Y) :- s(Y); u(Y) :- t(Y); q PROD(X) :- r(X, Y) & u(Y);",
        "q PROD(X) :- r(X, Y) & s(Y); q(X) :- r(X, Y) & t(Y);",
    ),
    "scaled before Bayes": (BAYES, "-2.5 h(X, Y) :- r(X, Y); q(X, Y) :- h(X, Y) | (Y);"),
    "a union scaled before Bayes": (
        "h(X) :- r(X); 2 h(X) :- s(X); q(X) :- h(X) | ();",
        "3 h(X) :- r(X); 6 h(X) :- s(X); q(X) :- h(X) | ();",
    ),
    "scaled before EUCLIDEAN": (
        "q(X) :- r(X) | EUCLIDEAN();",
        "3 h(X) :- r(X); q(X) :- h(X) | EUCLIDEAN();",
    ),
    "scaled before MAX": ("q(X) :- r(X) | MAX();", "3 h(X) :- r(X); q(X) :- h(X) | MAX();"),
    "Bayes twice": (BAYES, "h(X, Y) :- r(X, Y) | (Y); q(X, Y) :- h(X, Y) | (Y);"),
    "a mean": ("q MEAN(X) :- r(X, Y);", "q(X) :- r SUM(X, _) & r COUNT(X, _) = N & {1 / N};"),
    "a constant": ("q(X) :- r(X, a);", "q(X) :- r(X, Y) & Y = a;"),
}
DIFFERENT = {
    "rows are not weights": ("q PROD(X) :- r(X, Y);", "q PROD(X) :- r SUM(X, Y);"),
    "a sum below a product": (
        "q PROD(X) :- r(X, Y) & s(Y, Z);",
        "q PROD(X) :- r(X, Y) & s SUM(Y, _);",
    ),
    "two halves are two rows": (
        "q COUNT(X) :- r(X);",
        "0.5 h(X) :- r(X); 0.5 h(X) :- r(X); q COUNT(X) :- h(X);",
    ),
    "a zero divisor": ("q() :- r(X) | ();", "q MAX() :- r(X) = _;"),
    "a row of weight 0": ("q(X) :- s(X) & r SUM(X) = _;", "q(X) :- s(X) & r SUM(X) = W & W != 0;"),
    "a missing factor": ("q PROD() :- r(X) & s(X);", "q PROD() :- r(X) & s(X) else 0;"),
    "an empty product": ("q PROD() :- r(X);", "q PROD() :- r(X); q();"),
    "a negative scale": ("q(X) :- r(X) | MAX();", "-1 h(X) :- r(X); q(X) :- h(X) | MAX();"),
    "a negative weight": ("q MAX(X) :- r(X, Y) & s(X);", "q MAX(X) :- r MAX(X, _) & s(X);"),
    "a scale that may be absent": (BAYES, "h(X, Y) :- r(X, Y) & s(); q(X, Y) :- h(X, Y) | (Y);"),
    "copies in a top-k": ("q(X) :- r(X):1();", "q(X) :- r SUM(X):1();"),
    "the order of ties": ("q(X, Y) :- r(X, Y):1();", "h(Y, X) :- r(X, Y); q(X, Y) :- h(Y, X):1();"),
    "other facts": ("0.5 w(); q(X) :- r(X) & w();", "0.25 w(); q(X) :- r(X) & w();"),
    "another constant": ("q(X) :- r(X, a);", 'q(X) :- r(X, "New York");'),
    "a threshold": ("q(X) :- r(X, N) & N > 1000;", "q(X) :- r(X, N) & N >= 1000;"),
}


def question(one, other):
    return pose(pra.compile(one).plan(), pra.compile(other).plan(), None, ())


@pytest.mark.parametrize(("one", "other"), EQUAL.values(), ids=EQUAL)
def test_proved(one, other):
    assert pra.compile(one).verify(other).status == "proved"
    assert prove(question(other, one))


@pytest.mark.parametrize(("one", "other"), DIFFERENT.values(), ids=DIFFERENT)
def test_refuted_and_never_proved(one, other):
    assert pra.compile(one).verify(other).status == "refuted"
    assert prove(question(one, other)) is None


@pytest.mark.parametrize("text", [LAPLACE, MINIMUM, KNN_ON_COUNTS], ids=["laplace", "min", "knn"])
def test_a_classifier_renamed_and_reordered(text):
    heads = set(re.findall(r"(\w+)[ A-Z]*\([^()]*\) :-", text))
    other = re.sub(r"\w+", lambda word: "my_" * (word[0] in heads) + word[0], text)
    other = re.sub(r":- (.*) & (.*);", r":- \2 & \1;", other).replace("T,", "Word,")
    other = "\n".join(reversed(other.replace("(T)", "(Word)").splitlines()))
    assert pra.compile(text).verify(other).status == "proved"


def test_an_assumption_is_listed_only_if_needed_and_binds_the_search():
    one = pra.compile("q PROD(X) :- r(X, Y) & s(Y);")
    other = "q PROD(X) :- r SUM(X, Y) & s(Y);"
    verdict = one.verify(other, assume={"r": "unique", "s": "unit"})
    assert (verdict.status, verdict.assumptions) == ("proved", ("r has no tuple twice",))
    data = one.verify(other, assume={"r": "unit", "s": "positive"}).counterexample.data
    assert [weight for _, weight in data["r"]] == [1, 1]
    assert all(weight > 0 for _, weight in data["s"])


def test_scaling_by_a_positive_weight_of_the_key():
    one = pra.compile("h(X, Y) :- r(X, Y) & s(Y); q(X, Y) :- h(X, Y) | (Y);")
    other = "q(X, Y) :- r(X, Y) | (Y) & s MAX(Y) = _;"
    assert one.verify(other).status == "refuted"
    assert one.verify(other, assume={"s": "positive"}).status == "proved"


def test_agreement_on_samples_is_not_a_proof():
    one = pra.compile("q(X) :- r(X) = W & {abs(W) * abs(W)};")
    verdict = one.verify("q(X) :- r(X) = W & {W * W};", seconds=0.2)
    assert verdict.status == "unknown"
    assert not verdict
    assert re.search(r"agreed on [1-9]\d* small", str(verdict))


def test_a_node_that_the_prover_does_not_know_is_never_proved():
    @dataclass(frozen=True, eq=False, repr=False)
    class Novel(nodes.Unary):
        def _identity(self):
            return ()

    plan = pra.compile("q(X) :- r(X);").plan()
    plan = replace(plan, root=nodes.Named(Novel(plan.root), "p", ("X",)))
    with pytest.raises(NoFormula):
        prove(pose(plan, plan, None, ()))
