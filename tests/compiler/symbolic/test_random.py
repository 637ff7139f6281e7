"""Formulas and proofs on random programs. PRA_SEEDS runs more of them."""

import os
import random
import re
from collections import Counter

import pytest

import pra
from pra.compiler.symbolic.proof import prove
from pra.compiler.symbolic.question import pose
from pra.compiler.symbolic.search import Search
from pra.compiler.symbolic.shapes import stated_facts
from pra.proofs import evaluate
from tests.compiler.symbolic.classifiers import mutants
from tests.random_programs import generate

SEEDS = int(os.environ.get("PRA_SEEDS", 40))
pytestmark = pytest.mark.filterwarnings("ignore")


def totals(rows):
    summed = Counter()
    for row, weight in rows:
        summed[tuple(x if isinstance(x, str) else round(float(x), 9) for x in row)] += float(weight)
    return summed


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_formula_evaluated_exactly_is_what_generated_code_gives(seed):
    text, data = generate(seed)
    program = pra.compile(text)
    plan = program.plan(data)
    expected = totals(program(**data))
    facts = {name: node.rows for name, node in stated_facts(plan.root).items()}
    # Inlined, a long program's formula is too large to write.
    for inline in (None, False, True) if len(text) < 300 else (None, False):
        formula = program.formula(inline=inline, given=data)
        actual = totals(evaluate(formula, data | facts, plan.parameters).items())
        for row in expected.keys() | actual.keys():
            assert actual[row] == pytest.approx(expected[row], rel=1e-9, abs=1e-12), text


def test_a_proof_never_meets_a_counterexample():
    verdicts = Counter()
    for seed in range(SEEDS):
        text, data = generate(seed)
        plan, others = pra.compile(text).plan(data), list(mutants(text))
        for other in random.Random(seed).sample(others, min(4, len(others))):
            if seed % 2:  # with other names, no predicate is shared and all must be spelt out
                own = set(re.findall(r"(\w+)[ A-Z]*\([^()]*\) :-", other)) - data.keys()
                other = re.sub(r"\w+", lambda x, own=own: "my_" * (x[0] in own) + x[0], other)
            try:
                question = pose(plan, pra.compile(other).plan(data), None, ())
                proved = question.left != question.right and prove(question, seconds=0.1)
            except pra.Error:
                continue
            verdicts[bool(proved)] += 1
            if proved:
                assert Search(question, seed).run(30, seconds=5) is None, (text, other)
    assert min(verdicts[True], verdicts[False]) >= SEEDS // 4
