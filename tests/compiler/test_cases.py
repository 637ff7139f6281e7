"""The worked examples of the language, through the front end and the reference evaluator."""

import re
from pathlib import Path

import pytest

from pra.compiler.errors import Error
from pra.compiler.frontend import lower, missing_input, parse
from pra.compiler.reference import evaluate

CASES = sorted((Path(__file__).parents[3] / "shared/cases/core").glob("*.pd"))


def run(text):
    syntax = parse(text)
    plan = lower(syntax)
    for name in plan.inputs:
        raise missing_input(syntax, plan, name)
    return sorted((", ".join(map(str, row)), float(w)) for row, w in evaluate(plan.root, {}))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path):
    text = path.read_text()
    if words := re.search(r"^#! (.*)", text, re.M):
        with pytest.raises(Error) as caught:
            run(text)
        assert all(word in str(caught.value) for word in words[1].split())
        return
    rows = sorted((row, float(w)) for w, row in re.findall(r"^#> (\S+) \((.*)\)$", text, re.M))
    assert run(text) == [(row, pytest.approx(w, rel=1e-9, abs=0)) for row, w in rows]
