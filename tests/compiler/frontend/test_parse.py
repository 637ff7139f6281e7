"""What the parser accepts, and what it says about the rest."""

import random

import pytest

from pra.compiler.errors import Error
from pra.compiler.frontend import lower, parse
from pra.compiler.graphs import components
from pra.compiler.ir.nodes import Rows, walk
from tests.random_programs import generate


def facts(text):
    return [fact for run in parse(text).definitions["r"].clauses for fact in run.rows]


@pytest.mark.parametrize("spelling", ["{} r({});", "{} r( # not the fast path\n{} )."])
@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("John", "John"),
        ("größe", "größe"),
        ("pi", "pi"),
        ("with", "with"),
        ("-7", -7),
        ("007", 7),
        ("9007199254740993", 2**53 + 1),
        ("1.5e3", 1500.0),
        (".5", 0.5),
        (r'"a; \"b\". # \\, c)"', 'a; "b". # \\, c)'),
        ('""', ""),
    ],
)
def test_constants(spelling, written, value):
    [((constant,), weight)] = facts(spelling.format("-0.25", written))
    assert (constant, type(constant), weight) == (value, type(value), -0.25)


def test_byte_order_mark_and_windows_lines():
    with pytest.raises(Error) as caught:
        parse("\ufeffr(a).\r\n# note\r\ns(Y) :- r(X).\r\n", "my.pd")
    assert "my.pd:3:3\n    s(Y) :- r(X).\n      ^\n  Did you mean `X`?" in str(caught.value)


def test_many_facts_are_one_node():
    text = "".join(f"r(w{n % 99}, {n}); s({n});" for n in range(20_000))
    plan = lower(parse(text + "t(X) :- r(X, N) & s(N); r(last, 0);"))
    sizes = [len(node.rows) for node in walk(plan.root) if isinstance(node, Rows)]
    assert sizes == [20_001, 20_000]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("r(a) r(b);", "unexpected `r`|`;`"),
        ("r(a)", "does not end"),
        ("r(a,);", "unexpected `)`"),
        ("R(a);", "lower case"),
        ("r('a');", "double quotes"),
        ('r("a);', "closing quote"),
        (r'r("\q");', "escape"),
        ("r(1e999);", "range"),
        ("1e-999 r(a);", "range"),
        ("r(99999999999999999999);", "64 bits"),
        ("r(_);", "no variables"),
        ("r(a); r(a, b);", "2 arguments here, but 1"),
        ("s(X) :- r(X) & r(X, X);", "2 arguments here, but 1"),
        ("s SUMM(X) :- r(X);", "`SUM`"),
        ("s(X) :- r(X) | EUCLID(X);", "`EUCLIDEAN`"),
        ("s(X) :- r(X) | (Y);", "key `Y`"),
        ("s(X) :- r(X) | RANK():3;", "RANK takes no"),
        ("s(X) :- r(X + 1);", "variable or a constant"),
        ("s(X) :- r(X) & {lg(X)};", "`log`"),
        ("s(X) :- r(X) & {min(X)};", "2 or more"),
        ("s(X) :- r(X) = 1;", "only a variable"),
        ("s(X) :- r(X) & !t(X, Y);", "binds `Y`|`_`"),
        ("s(X) :- r(X) & !t(X) else 0;", "no `else`"),
        ("s(X) :- r(X) & !t(X) = W;", "binds no weight"),
        ("s(X) :- t(X) else 0;", "binds `X`"),
        ("s(B) :- B = C + 1 & C = B;", "nothing binds"),
        ("s(_) :- r(X);", "new variable"),
        ("?- {1};", "one atom"),
        ("_srot(r);", "`_sort`"),
        ("$k = 1; $k = 2;", "another default"),
        ("a = b with c = d; a(x);", "no other definition"),
        ("a = b with c = d, c = e;", "twice"),
        ("a(X) :- n(X) & !b(X); b(X) :- c(X); c(X) :- a(X);", "a -> b -> c -> a"),
        ("a MAX(X) :- b(X); b SUM(X) :- a(X);", "MAX|SUM"),
        ("a PROD(X) :- a(Y) & e(Y, X);", "cannot use PROD"),
        ("s :- {" + "-" * 5000 + "X};", "levels of operators"),
        ("s :- {1" + "+1" * 5000 + "};", "levels of operators"),
        ("s :- {" + "(" * 20_000 + "};", "characters in a rule"),
        ("s :- " + " & ".join(["r"] * 51) + ";", "50 goals"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_have_a_place_and_a_cause(text, words):
    with pytest.raises(Error) as caught:
        parse(text)
    assert caught.value.site
    assert all(word in str(caught.value) for word in words.split("|"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("r(John); s(X) :- r(John) & r(X);", '"John"'),
        ("$alpah = 2;", r"\$alpha"),
        ("_sort(cosin);", "`cosine`"),
    ],
)
def test_warnings(text, words):
    with pytest.warns(UserWarning, match=words):
        parse(text)


@pytest.mark.filterwarnings("ignore")
def test_damaged_programs_raise_only_our_error():
    rng, refused = random.Random(0), 0
    for seed in range(250):
        text, data = generate(seed)
        place = rng.randrange(len(text))
        text = text[:place] + rng.choice(["", *'(),;._X1"!=|:$']) + text[place + 1 :]
        try:
            lower(parse(text), given=data)
        except Error:
            refused += 1
    assert 100 < refused < 250


def test_components_come_after_those_they_read():
    graph = {"a": "bd", "b": "c", "c": "be", "d": "ae", "e": "", "f": "fa"}
    found = ["".join(sorted(each)) for each in components(graph, graph.get)]
    assert found == ["e", "bc", "ad", "f"]
