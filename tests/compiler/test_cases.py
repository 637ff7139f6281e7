"""The worked examples of the language, on the reference evaluator and as compiled."""

import re
from pathlib import Path

import pytest

import pra
from pra.compiler.errors import Error
from pra.compiler.frontend import lower, missing_input, parse
from pra.compiler.reference import evaluate

CASES = sorted((Path(__file__).parents[3] / "shared/cases").rglob("*.pd"))


def by_reference(text):
    syntax = parse(text)
    plan = lower(syntax)
    for name in plan.inputs:
        raise missing_input(syntax, plan, name)
    return evaluate(plan.root, {})


def compiled(text):
    return pra.compile(text)()


def spelt(rows):
    def constant(value):
        return value if isinstance(value, str) else f"{value:.12g}"

    return sorted((", ".join(map(constant, row)), float(weight)) for row, weight in rows)


@pytest.mark.parametrize("run", [by_reference, compiled])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path, run):
    text = path.read_text()
    if words := re.search(r"^#! (.*)", text, re.M):
        with pytest.raises(Error) as caught:
            run(text)
        assert all(word in str(caught.value) for word in words[1].split())
        return
    rows = sorted((row, float(w)) for w, row in re.findall(r"^#> (\S+) \((.*)\)$", text, re.M))
    assert spelt(run(text)) == [(row, pytest.approx(w, rel=1e-9, abs=0)) for row, w in rows]
