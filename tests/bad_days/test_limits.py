from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest

import pra


@pytest.mark.parametrize(
    "rule", ["pair(X, Y) :- a(X) & b(Y);", "pair SUM(X, Y) :- a(X) & b(Y);"], ids=["bag", "sum"]
)
def test_an_accidental_cross_product_is_refused(rule, monkeypatch):
    # So that a late refusal does not fill the machine that runs the tests.
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**9))
    rows = pl.DataFrame({"x": np.arange(1_000_000)})
    with pytest.raises(pra.Error, match=r"pair.* [\d,]{15,} rows.*GB") as refusal:
        pra.compile("# pairs\n" + rule)(a=rows, b=rows)
    assert refusal.value.site.line == 2


def chain(length):
    return "p0(a);" + "".join(f"p{n + 1}(X) :- p{n}(X) & p0(X);" for n in range(length))


def copies(depth):
    rules = "".join(f"c{n + 1} = c{n} with a = b{n}; b{n}(x);" for n in range(depth))
    return f"a(x); c0(X) :- a(X); {rules} ?- c{depth};"


TOO_LARGE = {
    "nesting": "r :- {" + "abs(" * 3000 + "1" + ")" * 3000 + "};",
    "operators": "r :- {" + "1 + " * 4000 + "1};",
    "rule": "r :- " + "a & " * 100_000 + "a;",
    "goals": "r :- " + "a & " * 51 + "a;",
    "arguments": "r(" + "a, " * 65 + "a); ?- r;",
    "rules": "r :- a;" * 5001,
    "chain": chain(150),
    "with": copies(40),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_past_a_limit(name):
    with pytest.raises(pra.Error, match="the limit is"):
        pra.compile(TOO_LARGE[name])()


LARGE = {
    "operators": ("r :- {" + "1 + " * 60 + "1};", 61),
    "goals": ("a(x); r(X) :- " + "a(X) & " * 49 + "{2};", 2),
    "path": ("e(a, a); r :- " + " & ".join(f"e(X{n}, X{n + 1})" for n in range(50)) + ";", 1),
    "arguments": ("3 r(" + "a, " * 63 + "a); ?- r;", 3),
    "chain": (chain(95), 1),
}


@pytest.mark.parametrize("name", LARGE)
def test_just_within_a_limit(name):
    text, weight = LARGE[name]
    assert pra.compile(text)().weights.tolist() == [weight]


def test_a_million_facts():
    facts = "".join(f"0.5 f(a{n % 1000}, {n});\n" for n in range(1_000_000))
    result = pra.compile(facts + "total SUM(X) :- f(X, _);")()
    assert result.weights.tolist() == [500] * 1000
