"""The paper's Propositions 1 and 2, its slips, and slips of our own making."""

import pytest

import pra
from pra.compiler.symbolic.proof import prove
from pra.compiler.symbolic.question import pose
from tests.compiler.symbolic.classifiers import (
    KNN,
    KNN_ON_COUNTS,
    LAPLACE,
    MINIMUM,
    mutants,
)

GRID, KNOWN = "p_t_c has a row for every term and class", "each document has a known term"
WEIGHTS = ["final_weight", "final_test_weight"]
AS_PRINTED = LAPLACE.replace("p_c_d SUM(C, D) | (D)", "p_d_c SUM(D, C) | (D)")


def weight_on_facts(text, counterexample):
    """What a user gets who runs the printed facts: this is generated code, not the reference."""
    rows = pra.compile(counterexample.facts + "\n" + text)()
    return sum(weight for row, weight in rows if row == counterexample.row)


@pytest.mark.parametrize("smoothing", ["p_t_c_laplace", "p_t_c_min"])
def test_the_dictionary_is_equation_2(smoothing):
    verdict = pra.compile(f"p_t_c(T, C) :- {smoothing}(T, C); ?- score_nb(C, D);").verify("eq2")
    assert verdict.status == "proved"
    assert "every row of test_term weighs 1" in verdict.assumptions
    assert not {GRID, KNOWN} & set(verdict.assumptions)


@pytest.mark.parametrize("text", [LAPLACE, MINIMUM], ids=["laplace", "minimum"])
def test_figure_4_is_equation_2(text):
    verdict = pra.compile(text).verify("eq2")
    assert verdict.status == "proved"
    assert {GRID, KNOWN} <= set(verdict.assumptions)
    assert "prod{t" in str(verdict)


@pytest.mark.parametrize("text", ["?- score_knn(C, D);", KNN, KNN_ON_COUNTS])
def test_nearest_neighbours_are_equation_4(text):
    assert pra.compile(text).verify("eq4").status == "proved"


def test_equation_4_needs_vectors_only_where_the_program_does_not_make_them():
    unique = "final_weight has no tuple twice"
    assert unique in pra.compile(KNN).verify("eq4", given=WEIGHTS).assumptions
    assert unique not in pra.compile(KNN_ON_COUNTS).verify("eq4").assumptions


def test_facts_stand_for_any_data():
    facts = "term(a, d); part_of(d, c); test_term(a, q);"  # on which the prior makes no difference
    assert pra.compile(facts + LAPLACE).verify("eq2").status == "proved"
    assert pra.compile(facts + AS_PRINTED).verify("eq2").status == "refuted"


def test_line_20_as_printed_loses_the_prior():
    verdict = pra.compile(AS_PRINTED).verify("eq2")
    found = verdict.counterexample
    assert verdict.status == "refuted"
    assert sum(map(len, found.data.values())) == 4  # a term, a test term and two classes
    assert weight_on_facts(AS_PRINTED, found) == pytest.approx(float(found.values[0]))
    assert weight_on_facts(LAPLACE, found) == pytest.approx(float(found.values[1]))


def test_proposition_1_as_worded_is_not_figure_4():
    worded = MINIMUM.replace(
        "minProb() & grid(T, C)", "minProb() & grid(T, C) & !in_class(T, C) = _"
    )
    assume = {"term": "unit", "test_term": "unit", "part_of": "unit", "minProb": "positive"}
    verdict = pra.compile(worded).verify(MINIMUM, assume=assume)
    found = verdict.counterexample
    assert verdict.status == "refuted"
    assert all(weight == 1 for _, weight in found.data["term"] + found.data["part_of"])
    for text, value in zip((worded, MINIMUM), found.values, strict=True):
        assert weight_on_facts(text, found) == pytest.approx(float(value))


def test_relations_can_have_other_names():
    text = LAPLACE.replace("p_c(", "prior(").replace("p_c SUM", "prior SUM")
    text = text.replace("p_t_c", "estimate").replace("test_term", "word")
    names = {"p_c": "prior", "p_t_c": "estimate", "test_term": "word"}
    assert pra.compile(text).verify("eq2", names=names).status == "proved"


def test_equation_2_with_the_estimates_given():
    program = pra.compile("?- score_nb(C, D);")
    verdict = program.verify("eq2", given=["p_c", "p_t_c"])
    assert verdict.status == "proved"
    assert "p_t_c has no tuple twice" in verdict.assumptions


@pytest.mark.parametrize(("ours", "theirs"), [(2, 3), (7, 6)])
def test_another_k_is_refuted(ours, theirs):
    verdict = pra.compile(KNN.replace(":2", f":{ours}")).verify("eq4", k=theirs, given=WEIGHTS)
    assert verdict.status == "refuted"
    assert len(verdict.counterexample.data["final_weight"]) == max(ours, theirs)


# A slip in an unused rule would change nothing.
LAPLACE_ALONE = "".join(x for x in LAPLACE.splitlines(True) if "floored" not in x)
# Slips that keep every summed weight: merging rows that are distinct already, or not merging rows
# that are only ever summed; and other names for a query's columns.
HARMLESS = {
    *(f"score_nb(C, D) :- p_c_d {x}(C, D) | (D);" for x in ("PROD", "MAX", "")),
    "p_c (C) :- part_of(D, C) | ();",
    "score_knn (C, D1) :- top_similarity(D1, D2) & part_of(D2, C);",
    *("?- score_nb(D, C);", "?- score_knn(D, C);"),
}


@pytest.mark.parametrize("text", [LAPLACE_ALONE, KNN_ON_COUNTS], ids=["bayes", "knn"])
@pytest.mark.filterwarnings("ignore")
def test_mutants_are_refuted_and_never_proved(text):
    original, refuted = pra.compile(text), 0
    for mutant in mutants(text):
        try:
            program = pra.compile(mutant)
        except pra.Error:
            continue
        differs = HARMLESS.isdisjoint(mutant.splitlines())
        assert program.verify(original).status == ("refuted" if differs else "proved"), mutant
        if differs:  # the search came first, so the prover has yet to be asked
            assert prove(pose(program.plan(), original.plan(), None, ())) is None, mutant
            refuted += 1
    assert refuted >= 30
