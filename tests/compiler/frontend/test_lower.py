"""What lowered programs mean, against answers worked out from the language's definition."""

import pytest

from pra.compiler.errors import Error
from pra.compiler.frontend import lower, missing_input, parameters, parse, report
from pra.compiler.ir.nodes import Named, walk
from pra.compiler.reference import evaluate

R = "0.25 r(a, x); 0.5 r(a, y); 2 r(b, x); 0.5 e(a, a); 0.25 e(a, b); n(a, 1); n(b, 2);"


def run(text, data=None, **options):
    plan = lower(parse(text), given=data or (), **options)
    rows = sorted(evaluate(plan.root, data or {}))
    return " ".join(f"{','.join(map(str, row))}:{float(weight):g}" for row, weight in rows)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("?- r(a, Y);", "x:0.25 y:0.5"),
        ("?- r(*);", "a,x:0.25 a,y:0.5 b,x:2"),
        ("?- r:1;", "a,y:0.5 b,x:2"),
        ("?- r(_, Y):1;", "x:2 y:0.5"),
        ("?- r SUM(_, Y):1;", "x:2.25"),
        ("?- r(b, Y) = W;", "x,2.0:1"),
        ("?- r(X, x) | MAX();", "a:0.125 b:1"),
        ("?- r FIRST(X, _);", "a:0.25 b:2"),
        ("_sort(r); ?- r FIRST(X, _);", "a:0.5 b:2"),
        ("s FIRST(X) :- r(X, _) & {1};", "a:0.5 b:2"),
        ("3 s FIRST(a); s(X) :- r(X, _); 4 s(b); 5 s(c);", "a:3 b:2 c:5"),
        ("s(X, B) :- B = C * 2 & C = N + 1 & n(X, N);", "a,4.0:1 b,6.0:1"),
        ("s(X) :- n(X, N) & r(X, x) = N;", "b:1"),
        ("s(X) :- r(X, _) = W & n(_, W) else 0 = Hit & Hit > 0;", "b:1"),
        ("s(X) :- n(X, N) & e(X, X) else {N * 3};", "a:0.5 b:6"),
        ("s(X) :- n(X, _) & Y = X & e(X, Y) else -1;", "a:0.5 b:-1"),
        ("s(X) :- n(X, _) & r(X, _) else 9;", "a:0.25 a:0.5 b:2"),
        ("s(X) :- n(X, _) & !e(X, _);", "a:0.375 b:1"),
        ("s(X) :- n(X, 1) & !r(X, _);", "a:0.375"),
        ("s(X, Y) :- n(X, _) & X != a & Y = z;", "b,z:1"),
        ("s(X) :- n(X, N) & floor(N / 2) = 1;", "b:1"),
        ("s :- {-2 ** 2 + 2 ** 3 ** 2 - 8 / 4 / 2 + min(3, 2, 1)};", ":508"),
        ("$c = a; $w = 3; $w f($c); s(X) :- f(X) & n($c, _) & X = $c;", "a:3"),
        (
            "i(9007199254740992); i(9007199254740993); s(X) :- i(X) & X > 9007199254740992;",
            "9007199254740993:1",
        ),
        ("s SUM(X) :- r(X, _); k(X, Y) :- r(X, Y) & Y = y; t = s with r = k;", "a:0.5"),
        ("s(X) :- r(X, b); t = s with r = n2; n2(X, Y) :- r(X, Y); u = t with r = e;", "a:0.25"),
        ("s(X, Y) :- r(X, _) = _ & e(Y, b); t = s with r = e, e = e;", "a,a:0.25 a,a:0.25"),
        ("loop(X) :- e(X, Y) & loop(Y); ?- n(X, 2);", "b:1"),
    ],
)
def test_meaning(text, expected):
    assert run(R + text) == expected


def test_data_comes_before_facts_and_rules():
    assert run("3 s FIRST(a); 4 s(b); ?- s;", {"s": [(("a",), 1)]}) == "a:1 b:4"


def test_output_and_parameters():
    text = R + "$k = 1; s(X, Y) :- r(X, Y):$k(); ?- e;"
    assert run(text, output="s") == "b,x:2"
    assert run(text, output="?- s(a, Y);", params={"k": 2}) == "y:0.5"
    assert parameters(parse(text)) == {}
    assert parameters(parse(text), "score_knn") == {"k": 1}
    assert lower(parse("s(X, X, a) :- r(X);")).columns == ("X", "X_", "X3")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("s(X) :- r(X, Y) & n(X, Y);", {}, "column 2 of r|column 2 of n"),
        ("s(X) :- r(X, Y) & {Y};", {}, "column 2 of r|computed with"),
        ("s(X) :- r(X, Y) & X < Y;", {}, "ordered"),
        ("n(c, d); ?- n;", {}, "column 2 of n|'d'"),
        ("s :- {k};", {}, "number is needed"),
        ("s :- {$unset};", {}, "`$unset` has no value"),
        ("?- r:$k;", {"params": {"k": 1.5}}, "whole number"),
        ("?- r:$k;", {"params": {"k": float("nan")}}, "finite"),
        ("?- score_nb;", {"params": {"alpah": 1}}, "`alpha`"),
        ("?- score_nb;", {"given": ["terms"]}, "`terms`|`term`"),
        ("?- score_nb;", {"given": ["naive_bayes._known"]}, "no predicate reads"),
        ("?- scor_nb;", {}, "`score_nb`"),
        ("?- _known;", {}, "unknown"),
        ("?- ltc(T);", {}, "1 argument here, but 2"),
        ("", {}, "no query"),
        ("t = score_nb with trem = r;", {}, "does not read `trem`|`term`"),
        ("k(a); t = score_nb with term = k;", {}, "`k` has arity 1|`term`"),
        ("s(X) :- r(X, _) & t(X); t = s with r = e;", {}, "copy of itself"),
        ("s = t; t = s;", {}, "copy of itself"),
        ("s PROD(X) :- e(X, Y) & s(Y);", {}, "PROD|s -> s"),
        ("s PROB(X) :- e(X, _);", {"params": {"prob_seconds": 0}}, "prob_seconds|above 0"),
        ("_disjoint(s(_)); s(X) :- e(X, _); t PROB :- s(_);", {}, "given or aggregated"),
        (
            "".join(f"p{n + 1} :- p{n};" for n in range(1200)) + "q = p1200 with p0 = z;",
            {},
            "chain",
        ),
        (
            "p0 :- a & b;"
            + "".join(
                f"x{n} = p{n} with a = b; y{n} = p{n} with b = a; p{n + 1} :- x{n} & y{n} & a & b;"
                for n in range(19)
            ),
            {},
            "copies",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors(text, options, words):
    with pytest.raises(Error) as caught:
        lower(parse(R + text), **options)
    assert all(word in str(caught.value) for word in words.split("|"))


def test_the_whole_program_decides_types_and_only_the_output_needs_data():
    syntax = parse("big(X) :- size(X, N) & limit(M) & N > M; ?- size(X, N);")
    plan = lower(syntax, given=["limit"])
    assert list(plan.inputs) == ["size"]
    assert [plan.types[each].kind for each in plan.root.types] == [None, "number"]


def test_copies_share_what_they_do_not_change():
    plan = lower(parse("b = score_nb with term = other; s(C, D) :- score_nb(C, D) & b(C, D);"))
    names = [node.name for node in walk(plan.root) if isinstance(node, Named)]
    assert (names.count("p_c"), names.count("p_t_c"), names.count("p_t_c[b]")) == (1, 1, 1)


def test_test_documents_have_their_own_type_and_may_come_with_a_call():
    plan = lower(parse("?- score_nb;"))
    term, test_term = (plan.inputs[name].node.types for name in ("term", "test_term"))
    assert term[0] == test_term[0] and term[1] != test_term[1]
    assert plan.optional["test_doc"].node.types == test_term[1:]
    assert plan.inputs["part_of"].columns == ("doc", "class")
    assert not lower(parse("?- score_nb;"), given=["test_doc"]).optional


def test_missing_input_points_at_the_misspelling():
    syntax = parse("s(C, D) :-\n  score_bn(C, D);")
    error = missing_input(syntax, lower(syntax), "score_bn")
    assert (error.site.line, error.site.column, error.fix) == (2, 3, "Did you mean `score_nb`?")


def test_report():
    found = report(parse("p_t_c(T, C) :- p_t_c_min(T, C); ?- score_nb;"), given=["p_c", "term"])
    assert found.replacements == {"p_t_c": "the program", "p_c": "data"}
    assert set(found.inputs) == {"minProb", "part_of", "test_term"}
    assert found.parameters == {}
