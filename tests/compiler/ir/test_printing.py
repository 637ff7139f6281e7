import pytest

from pra.compiler.frontend import lower, parse
from pra.compiler.ir.printing import show, show_expr


@pytest.mark.parametrize(
    "text",
    ["X - (X - 2) * $k", "-X ** 2", "(-X) ** (-2)", "(X ** 2) ** 3", "X / (2 / log(X + 0.5))"],
)
def test_expressions_print_as_written(text):
    assert show_expr(lower(parse(f"s :- r(X) = _ & {{{text}}};")).root.input.weight) == text


def test_a_shared_node_prints_once():
    plan = lower(parse("p SUM(X) :- r(X, a) | (); s(X, Y) :- p(X):$k() & p(Y) & X != Y;"))
    assert show(plan.root).splitlines() == [
        "r(X1, X2) = Input r/2",
        '%1 = Join (X) :- ["a"](c) = w & r(X, c) = w2 & {w2}',
        "%2 = Bayes %1 | DISJOINT()",
        "%3 = Join (X) :- %2(X) = w & {w}",
        "p(X) = Aggregate SUM %3",
        "%4 = Rank p:$k()",
        "s(X, Y) = Join (X, Y) :- %4(X) = w & p(Y) = w2 & X != Y & {w * w2}",
    ]
