"""How formulas read, formulas written by the user, and the two commands."""

from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from click.testing import CliRunner
from sympy import Eq, IndexedBase, Piecewise, Product, Sum, sqrt

import pra
from pra.cli import cli
from pra.proofs import Count, Has, Share, evaluate
from tests.compiler.symbolic.classifiers import KNN_ON_COUNTS, LAPLACE

r, s, q = map(IndexedBase, "rsq")
x, y, z, N = sympy.symbols("x y z N")


def lines(text, **options):
    return str(pra.compile(text).formula(**options)).splitlines()


def test_naive_bayes_reads_as_equation_2():
    score, likelihood, *_ = lines(LAPLACE, assume={"test_term": "unit"})
    assert score == "score_nb(c, d) = p_c(c) * p_d_c(d, c) / (sum{c'} p_c(c') * p_d_c(d, c'))"
    assert "= prod{t: (t, c) in p_t_c} p_t_c(t, c)^#test_term(t, d) " in likelihood


def test_nearest_neighbours_read_as_equations_3_and_4():
    score, _, cosine, *_ = lines(KNN_ON_COUNTS)
    assert score == "score_knn(c, d) = sum{d2} part_of(d2, c) * top_similarity(d, d2)"
    assert cosine.replace("final_test_weight", "a").replace("final_weight", "b") == (
        "cosine(d1, d2) = (sum{t} a(t, d1) * b(t, d2))"
        " / (sqrt(sum{t} a(t, d1)^2) * sqrt(sum{t} b(t, d2)^2))"
    )


def test_pi_keeps_its_name_and_its_value():
    formula = pra.compile("q(X) :- r SUM(X) = V & {sqrt(2 * pi * V)};").formula()
    assert str(formula) == "q(x) = sqrt(2 * pi * r(x))"
    assert r"\pi" in sympy.latex(formula)
    assert float(evaluate(formula, {"r": [(("a",), 2)]})["a",]) == pytest.approx(3.5449077018)


def test_given_predicates_keep_their_index_names():
    assert lines("?- chi2;", given=["chi2_class"])[0].startswith("chi2(t) = max{c")


def test_rule_by_rule_or_inlined():
    text = "h SUM(Y) :- s(Y, Z); q(X) :- r(X, Y) & h(Y);"
    assert lines(text, inline=False) == ["q(x) = sum{y} h(y) * r(x, y)", "h(y) = sum{z} s(y, z)"]
    assert lines(text, inline=True) == ["q(x) = sum{y} r(x, y) * sum{z} s(y, z)"]


def test_a_formula_is_made_of_sympy_objects():
    formula = pra.compile(LAPLACE).formula()
    assert isinstance(formula, sympy.Expr)
    assert all(formula.atoms(kind) for kind in (Sum, Product, sympy.Indexed))
    assert r"\prod_{t" in sympy.latex(formula)
    assert sympy.latex(formula) in formula._repr_latex_()


def test_text_stays_text():
    formula = pra.compile(r'q(X) :- r(X, "$\\input{a_b} 100%");').formula()
    assert r"\mathtt{\$\backslash input\{a\_b\}\ 100\%}" in sympy.latex(formula)
    assert str(formula) == r'q(x) = r(x, "$\\input{a_b} 100%")'


def test_evaluation_is_exact_and_a_zero_divisor_gives_zero():
    rows = [(("a", "u"), 0.1), (("b", "u"), 0.2), (("a", "v"), 1), (("b", "v"), -1)]
    formula = pra.compile("q(X, Y) :- r(X, Y) | (Y);").formula()
    assert evaluate(formula, {"r": rows}) == {
        ("a", "u"): Fraction(1, 3),
        ("b", "u"): Fraction(2, 3),
    }


@pytest.mark.parametrize("text", [LAPLACE, KNN_ON_COUNTS], ids=["bayes", "knn"])
@pytest.mark.parametrize("inline", [None, False, True])
def test_a_program_equals_its_own_formula(text, inline):
    program = pra.compile(text)
    assert program.verify(program.formula(inline=inline)).status == "proved"


@pytest.mark.parametrize(
    ("text", "formula", "status"),
    [
        ("q(X) :- r(X, Y) & s(Y);", Sum(r[x, y] * s[y], (y, 1, N)), "proved"),
        ("q(X) :- r(X, Y) & s(Y);", Sum(r[y, x] * s[y], (y, 1, N)), "refuted"),
        ("q(A) :- r(A) | ();", Eq(q[x], r[x] / Sum(r[x], (x, 1, N))), "proved"),
        ("q(X) :- r(X) | ();", Share(r[x], Sum(r[y], (y, 1, N))), "proved"),
        ("q(X) :- r SUM(X) | EUCLIDEAN();", r[x] / sqrt(Sum(r[y] ** 2, (y, 1, N))), "proved"),
        ("q(X) :- r(X) | EUCLIDEAN();", r[x] / sqrt(Sum(r[y] ** 2, (y, 1, N))), "refuted"),
        ("q COUNT(X) :- r(X, Y);", Sum(Count(r[x, y]), (y, 1, N)), "proved"),
        ("q(X) :- r(X) & s MAX(X) = _;", r[x] * Has(s[x]), "proved"),
        ("q(X) :- r SUM(X) = W & W > 2 & {W};", Piecewise((r[x], r[x] > 2), (0, True)), "proved"),
        ("$a = 0.1; $a q(X) :- r(X);", sympy.Symbol("a") * r[x], "proved"),
        ("0.1 q(X) :- r(X);", 0.1 * r[x], "proved"),
    ],
)
def test_a_users_formula(text, formula, status):
    assert pra.compile(text).verify(formula).status == status


@pytest.mark.parametrize(
    ("against", "options", "message"),
    [
        ("eq3", {}, "no equation called eq3"),
        ("eq2", {}, "has 1 columns"),
        ("eq4", {}, "no top-k"),
        ("q(X) :- r(X);", {}, "2 columns on one side"),
        ("q(X) :- r(X, X);", {"assume": {"t": "unit"}}, "not an input"),
        ("q(X) :- r(X, X);", {"assume": {"r": "small"}}, "can be assumed"),
        ("q(X) :- r(X, X);", {"names": {"p": "r"}}, "has no `p`"),
        (r[x, z], {}, "symbol z"),
        (s[x], {}, "no predicate `s`"),
        (Sum(r[x, y], (y, 1, 3)), {}, "ranges over all values"),
        (Sum(r[x, y] + 1, (y, 1, N)), {}, "no relation limits"),
        (sympy.sin(r[x, x]) * r[x, x], {}, "cannot use sin"),
        (3, {}, "cannot verify against"),
    ],
)
def test_errors(against, options, message):
    with pytest.raises(pra.Error, match=message):
        pra.compile("q(X) :- r(X, Y);").verify(against, **options)


@pytest.mark.parametrize(
    ("line", "status", "shown"),
    [
        ("formula score_nb", 0, "score_nb(c, d) = p_c(c)"),
        ("formula a.pd --format latex --inline", 0, r"\mathrm{q}(x) = \sum_{w \in \mathrm{r}(x)}"),
        ("verify score_knn --against eq4 --set k=3", 0, "k is 3"),
        ("verify a.pd --against c.pd", 1, "r(x1);"),
        ("verify a.pd --against c.pd --assume r=unit", 0, "weighs 1"),
        ("verify a.pd --against b.pd --seconds 0.1", 3, "unknown"),
        ("verify a.pd --against none.pd", 2, "none.pd"),
    ],
)
def test_commands(line, status, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, factor in zip("abc", ("W * W", "abs(W) ** 2", "W"), strict=True):
        Path(f"{name}.pd").write_text(f"q(X) :- r(X) = W & {{{factor}}};")
    result = CliRunner().invoke(cli, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert shown in result.output
