"""Any program text and any model file give a result or a `pra.Error`.

For a longer search, set PRA_FUZZ to a number of rounds.
"""

import os
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import pra
from pra import modelfile

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROUNDS = range(int(os.environ.get("PRA_FUZZ", 1)))
MODEL = Path(__file__).parents[1] / "api" / "format_1.model"

FACTS = '0.5 a(x, 1); a(y, 2); 0.25 a(y, 2); b(1, "t u"); 0.5 b(2, v); $k = 2;\n'
RULES = [
    "r SUM(X, Z) :- a(X, Y) & b(Y, Z); ?- r(X, Z) | (X):$k(Z);",
    "0.5 r PROD(X) :- a SUM(X, _) | EUCLIDEAN() = W & {log(W + 1) ** 2}.",
    "r(X, B) :- a(X, Y) & !b(Y, v) & B = floor(Y / 2) & B <= 1 & b(Y, _) else {Y * 2};",
    "r FIRST(X) :- a(X, _); r(z); _sort(a); c(w, 3); s = r with a = c; ?- s(*);",
    "r MAX(X, Y) :- a(X, Y) | RANK(X); # a comment\n?- r(_, Y):1;",
    "e(1, 2); 0.5 e(2, 1); p MAX(X, Y) :- e(X, Y); p(X, Z) :- p(X, Y) & e(Y, Z);",
    "r PROB(X) :- a(X, Y), b(Y, _); _disjoint(b(_, Z)); ?- r;",
]
TOKEN = re.compile(r'"[^"]*"|[\w$.]+|:-|\?-|\*\*|<=|\s+|.')
ODD = ["1e999", "1e-999", "-0", "9" * 30, "9" * 5000, "0", "-1", '"', '"\\', '"\\ud800"', "\ud800"]
ODD += ["\0", "é", "٣", "\r", "\ufeff", "$", "_", "()", "VAR", "pi", "exp", "term", "ltc", "_x"]
TOKENS = sorted({*TOKEN.findall(FACTS + "".join(RULES)), *ODD})
VALUES = [None, True, -1, 0, 1, 2, 10**30, 0.5, "", "x", "\ud800", "term", [], {}, [[]], ["a"], [1]]


def mutated_program(rng):
    tokens = TOKEN.findall(FACTS + rng.choice(RULES))
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        similar = [each for each in TOKENS if each[0].isalnum() == tokens[at][0].isalnum()]
        new = rng.choice([[], [rng.choice(similar)], [tokens[at], rng.choice(TOKENS)]])
        tokens[at : at + 1] = new
    return "".join(tokens)


@pytest.mark.parametrize("seed", ROUNDS)
def test_programs(seed, monkeypatch):
    monkeypatch.setenv("PRA_JIT", "never")
    rng, results = random.Random(seed), 0
    for _ in range(300):
        text = mutated_program(rng)
        print(ascii(text))  # the last one shown is the one that failed
        with suppress(pra.Error):
            assert not np.isnan(pra.compile(text)().weights).any()
            results += 1
    assert results > 5


def places(value):
    """Each member of a JSON value, as its container and its key."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("seed", ROUNDS)
def test_models_with_a_right_checksum(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("PRA_JIT", "never")  # so that an index out of bounds is an exception
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, refused = random.Random(seed), 0
    for _ in range(100):
        header, arrays = modelfile.read(MODEL)
        del header["arrays"]
        if rng.random() < 0.7:
            container, key = rng.choice(list(places(header)))
            container[key] = rng.choice(VALUES)
        else:
            at = rng.randrange(len(arrays))
            changed = arrays[at].astype(rng.choice(["i4", "u4", "i8", "f8", "c16"]))
            changed.view("u1")[rng.randrange(changed.nbytes)] = rng.choice([0, 1, 127, 255])
            arrays[at] = changed[: rng.choice([None, None, None, -1, 0])]
        print(ascii((header, arrays)))
        modelfile.write(tmp_path / "m", header, arrays)
        try:
            model = pra.load(tmp_path / "m")
            new = pra.Relation.from_texts(["Goal"], tokeniser=model.tokenisers.get("term"))
            assert not np.isnan(model(test_term=new).to_polars()["weight"].to_numpy()).any()
        except pra.Error:
            refused += 1
    assert 20 < refused < 100


def test_a_changed_bit_anywhere_in_a_model_is_noticed(tmp_path):
    content = MODEL.read_bytes()
    for at in range(0, len(content), 7):
        (tmp_path / "m").write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(pra.Error):
            pra.load(tmp_path / "m")
