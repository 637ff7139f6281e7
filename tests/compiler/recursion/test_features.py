"""Recursion and PROB beside the rest: modifiers, updates, division, `why`, formulas and proofs."""

import pytest
import sympy

import pra
from pra import learning, proofs
from pra.compiler.frontend import lower, parse
from pra.compiler.reference import evaluate

PATH = "path {0}(X, Y) :- edge(X, Y); path(X, Y) :- path(X, Z) & edge(Z, Y);"
FACTS = (
    "0.5 r(a, 1); 0.4 r(a, 2); 0.3 r(b, 1); 0.2 r(b, 1); 0.6 s(a); 0.9 s(b); 0.7 s(c); 0.8 t(1);"
)


def weighted(rows, weight=0.4):
    return pra.compile("".join(f"{weight} e{row};" for row in rows) + "?- e;")()


@pytest.mark.parametrize(
    "rules",
    [
        "p(X) :- r PROB(X, _) & s(X);",
        "u(X, N) :- r(X, N) & s(X); p(N) :- u PROB(_, N);",
        "p PROB(X) :- s(X) & r(X, N) & {N / 4};",
        "p PROB :- s(X) & r(X, N) & t(N) & N < 2;",
        "p PROB(X) :- s(X) & r(X, N) = W & {W};",
        "0.5 p PROB(X) :- s(X) & r(X, _) = _;",
        "p PROB(X) :- s(X) & r(X, 1) else 0.25;",
        "p PROB(X) :- s(X) & !r(X, _);",
        "p PROB(X) :- s(X) & !r(X, 2) = _;",
        "p PROB(N) :- r(X, N) | (X) & s(X);",
        "p PROB(N) :- r(X, N):1(X) & s(X) & s(a);",
        "u SUM(X) :- r(X, _); p PROB :- u(X) & u(Y) & s(Y);",
        "_disjoint(r(X, _)); p PROB(N) :- r(X, N) & s(X);",
        "_disjoint(r(X, _)); p PROB(X) :- r(X, _) & s(X);",
        "_disjoint(r(X, _)); p PROB :- r(X, 1) & r(X, 2); p :- s(c);",
        "p PROB(M) :- t(M); 0.5 p(M) :- p(N) & N < 3 & M = N + 1;",
        "u(X) :- s(X); u(Y) :- u(X) & r(X, N) & r(Y, N); p = u with s = v; v(X) :- s(X) & t(_);",
    ],
)
def test_prob_is_a_sum_over_all_worlds(rules):
    text = f"{FACTS} {rules} ?- p;"
    expected = {row: float(weight) for row, weight in evaluate(lower(parse(text)).root, {})}
    assert dict(pra.compile(text)()) == pytest.approx(expected, rel=1e-9)
    assert sympy.latex(pra.compile(text).formula())


@pytest.mark.parametrize("few_rows", [0, 1000], ids=["divided", "afresh"])
@pytest.mark.parametrize(
    ("rules", "weight"),
    [
        (PATH.format(""), 1),
        (PATH.format(""), 0.4),
        (PATH.format("SUM"), 0.4),
        (PATH.format("MAX") + "out SUM(X) :- path(X, _);", 0.4),
        ("out PROB(Y) :- edge(_, Y) & edge(Y, _);", 0.4),
        ("hop SUM(X, Y) :- edge(X, Y); out PROB(Y) :- hop(_, Y);", 0.4),
    ],
)
def test_updates_equal_binding_afresh(rules, weight, few_rows, monkeypatch):
    monkeypatch.setattr(learning, "FEW_ROWS", few_rows)
    program, rows = pra.compile(rules), [(1, 2), (2, 3), (3, 4), (4, 5), (4, 5), (5, 1)]
    model = program.bind(edge=weighted(rows[:2], weight))
    for start, end in ((2, 3), (3, 5), (5, 6)):
        model.update(edge=weighted(rows[start:end], weight))
        assert dict(model()) == pytest.approx(dict(program(edge=weighted(rows[:end], weight))))
    model.retract(edge=weighted(rows[:1], weight))
    assert dict(model()) == pytest.approx(dict(program(edge=weighted(rows[1:], weight))))
    assert "==" in program.explain(edge=weighted(rows, weight))


def test_an_update_that_diverges_can_be_retracted():
    model = pra.compile(PATH.format("SUM")).bind(edge=[(1, 2)])
    with pytest.raises(pra.Error, match="diverges"):
        model.update(edge=[(2, 1)])()
    assert list(model.retract(edge=[(2, 1)])()) == [((1, 2), 1.0)]


def test_calls_give_the_starts():
    rules = "near(X) :- start(X); near(Y) :- near(X) & edge(X, Y);"
    model = pra.compile(rules).bind(edge=[("a", "b"), ("b", "c")])
    assert dict(model(start=[("b",)])) == {("b",): 1, ("c",): 1}
    assert dict(model(start=[("new",)])) == {("new",): 1}
    assert dict(model(start=weighted(["(a)"]))) == {("a",): 0.4, ("b",): 0.4, ("c",): 0.4}
    assert not len(model(start=[]))


@pytest.mark.parametrize("aggregator", ["", "SUM", "MAX"])
def test_why_takes_a_recursive_row_as_a_whole(aggregator):
    edges = weighted([(1, 2), (2, 3), (1, 3)])
    model = pra.compile(PATH.format(aggregator) + "out SUM(X) :- path(X, _);").bind(edge=edges)
    paths = dict(model.query("path"))
    reasons = {each.values: each.weight for each in model.why((1,)).reasons}
    assert reasons == pytest.approx({(2,): paths[1, 2], (3,): paths[1, 3]})
    (only,) = pra.compile(PATH.format(aggregator)).bind(edge=edges).why((1, 3)).reasons
    assert only.weight == pytest.approx(paths[1, 3])


def test_formulas_are_the_defining_equations():
    sums = pra.compile(PATH.format("SUM")).formula()
    assert str(sums) == "path(x, y) = edge(x, y) + sum{z} edge(z, y) * path(x, z)"
    worlds = pra.compile(PATH.format("")).formula(assume={"edge": "unique"})
    assert str(worlds).splitlines() == [
        "path(x, y) = P((x, y) in Path)",
        "(x, y) in Path  iff  (x, y) in Edge or (exists z: (z, y) in Edge and (x, z) in Path)",
        "(x1, x2) in Edge  iff  (x1, x2) in edge and coin1(x1, x2) ~ edge(x1, x2)",
    ]
    mutual = pra.compile("a SUM; 0.5 a :- b; b SUM :- a; ?- b;").formula()
    assert str(mutual).splitlines() == ["b() = a()", "a() = 1 + (1/2) * b()"]
    for formula in (sums, worlds):
        with pytest.raises(pra.Error, match="recursion or PROB"):
            proofs.evaluate(formula, {"edge": [((1, 2), 0.5)]})


def test_verify_refutes_or_does_not_know():
    left = pra.compile(PATH.format("MAX"))
    right = "path MAX(X, Y) :- edge(X, Y); path(X, Y) :- edge(X, Z) & path(Z, Y);"
    assert left.verify(right, assume={"edge": "unit"}, seconds=0.2).status == "unknown"
    assert left.verify("path MAX(X, Y) :- edge(X, Y);").status == "refuted"
    shared = pra.compile("p PROB(X) :- r(X) & r(X);")
    assert shared.verify("p INDEPENDENT(X) :- r(X) & r(X);").status == "refuted"
