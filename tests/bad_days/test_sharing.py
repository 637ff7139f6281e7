"""One model, and everything else that is going on: threads, forks, and the caller's arrays."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pra
from pra import Relation


def test_calls_during_updates_see_each_update_whole_or_not_at_all():
    model = pra.compile("?- score_nb;").bind(term=[("x", 0), ("y", 1)], part_of=[(0, 0), (1, 1)])
    steps = 25
    # Class 0 after it has n documents, each of the one word x.
    odds = np.array([n * (n + 1) / (n + 2) * 3 for n in range(1, steps + 2)])
    possible = odds / (odds + 1)

    def ask(number):
        return dict(model(test_term=[("x", number), (f"new{number}", number)]))[0, number]

    def teach(doc):
        model.update(term=[("x", doc)], part_of=[(doc, 0)])

    with ThreadPoolExecutor(8) as pool:
        asked, taught = [], []
        for step in range(steps):
            asked += [pool.submit(ask, 4 * step + each) for each in range(4)]
            taught.append(pool.submit(teach, step + 2))
    assert [each.result() for each in taught] == [None] * steps
    assert all(abs(possible - each.result()).min() < 1e-12 for each in asked)
    assert ask(0) == pytest.approx(possible[-1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_fork_after_threads_have_run():
    matrix = sparse.random_array((1500, 1500), density=0.1, format="csr", rng=0)
    program = pra.compile("s SUM(I) :- a(I, J) & b(J, _) = W & {sqrt(W)};", threads=2)
    rows = Relation.from_weights(matrix)
    model, expected = program.bind(b=rows), (matrix @ matrix.sqrt().sum(axis=1)).sum()

    def check():
        assert model(a=rows).weights.sum() == pytest.approx(expected)

    check()
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(60)
    status = child.exitcode
    child.kill()
    assert status == 0


def test_changing_arrays_after_passing_them_in():
    first, second = (sparse.csr_array(np.array([[1.0, 0, 2], [0, 3, 0]])) for _ in range(2))
    table = pd.DataFrame({"j": [0, 1, 2], "weight": [1.0, 10.0, 100.0]})
    program = pra.compile("s SUM(I) :- a(I, J) & b(J);")
    model = program.bind(a=Relation.from_weights(first), b=table)
    model.update(a=Relation.from_weights(second))
    for matrix in (first, second):
        matrix.data[:], matrix.indices[:], matrix.indptr[:] = np.nan, 10**9, -1
    table.iloc[:, :] = 0
    assert dict(model()) == {(0,): 402, (1,): 60}


@pytest.mark.parametrize("rule", ["s SUM(I) :- a(I, _);", "s(I, J) :- a(I, J);", "?- a(I, J);"])
def test_changing_a_result_does_not_reach_the_model(rule):
    model = pra.compile(rule).bind(a=[((0, 0), 2.0), ((1, 0), 3.0)])
    for result in (model(), model.query("a"), model.data["a"]):
        if (weights := result.weights).flags.writeable:
            weights[:] = 0
    assert sorted(model().weights) == sorted(model.query("a").weights) == [2, 3]
