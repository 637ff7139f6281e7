"""Recursion of every shape, beside naive iteration and SciPy."""

import os
from random import Random

import numpy as np
import pytest
from scipy.sparse import csgraph, random_array

import pra
from pra.compiler.frontend import lower, parse
from pra.compiler.reference import evaluate

# With `p AGGREGATOR(X, Y) :- e(X, Y);` before each.
SHAPES = {
    "left": "p(X, Y) :- p(X, Z) & e(Z, Y);",
    "right": "p(X, Y) :- e(X, Z) & p(Z, Y);",
    "both": "p(X, Y) :- p(X, Z) & e(Z, Y); p(X, Y) :- f(X, Z) & p(Z, Y);",
    "square": "p(X, Y) :- p(X, Z) & p(Z, Y);",
    "generation": "p(X, Y) :- f(X, A) & p(A, B) & e(B, Y);",
    "mutual": "q AGGREGATOR(X, Y) :- p(X, Z) & f(Z, Y); p(X, Y) :- q(X, Z) & e(Z, Y);",
    "flipped": "0.5 p(X, Y) :- p(Y, X) & X != Y;",
    "guarded": "p(X, Y) :- p(X, Z) & e(Z, Y) & !f(Y, _) = _;",
    "constant": "p(X, 1) :- p(2, X) & f(X, _);",
    "wide": "p(X, Y) :- p(X, Z) & e(Z, Y) & {exp(-900)};",
}
QUERIES = ["p(X, Y)", "p(0, Y)", "p(X, 1)", "p(0, 1)", "p(X, X)"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("aggregator", ["", "MAX", "MIN", "SUM"])
def test_shape(shape, aggregator, monkeypatch):
    monkeypatch.setenv("PRA_JIT", os.environ.get("PRA_JIT", "never"))  # compiling all is slow
    random = Random(shape + aggregator)
    rules = f"p AGGREGATOR(X, Y) :- e(X, Y); {SHAPES[shape]}"
    if not aggregator or aggregator == "MIN":  # Datalog has no weights, and MIN's must not shrink
        rules = rules.replace("0.5 ", "").replace("-900", "900" if aggregator else "0")
    weights = {"": [1], "MAX": [0.3, 0.9, 1], "MIN": [1, 1.5, 4], "SUM": [0.02, 0.05]}[aggregator]
    data = {
        name: [
            ((random.randrange(5), random.randrange(5)), random.choice(weights)) for _ in range(n)
        ]
        for name, n in (("e", 8), ("f", 3))
    }
    facts = "".join(f"{w} {name}{row};" for name, rows in data.items() for row, w in rows)
    for query in ("p(X, Y)", *random.sample(QUERIES[1:], 2)):
        # Datalog's rows are those of MAX, whose reference need not list worlds.
        plain = f"{facts} {rules.replace('AGGREGATOR', aggregator or 'MAX')} ?- {query};"
        expected = {
            row: float(w.context.log(w)) for row, w in evaluate(lower(parse(plain)).root, {})
        }
        result = pra.compile(f"{facts} {rules.replace('AGGREGATOR', aggregator)} ?- {query};")()
        found = dict(zip((row for row, _ in result), result.log_weights, strict=True))
        assert len(found) == len(result)
        assert found == pytest.approx(expected, abs=1e-9, rel=0), query


@pytest.fixture(scope="module")
def graph():
    return random_array((400, 400), density=0.01, rng=1, format="csr")


def test_best_paths_are_dijkstras(graph):
    rules = "p MAX(X, X) :- e(X, _) = _; p(X, Y) :- p(X, Z) & e(Z, Y);"
    found = pra.compile(rules)(e=pra.Relation.from_weights(graph)).to_scipy(graph.shape)
    costs = graph.copy()
    costs.data = -np.log(costs.data)
    expected = np.exp(-csgraph.dijkstra(costs)) * (np.diff(graph.indptr) > 0)[:, None]
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-9)


@pytest.mark.parametrize("damping", [0.85, 0.995, -0.5])
def test_sums_solve_their_linear_system(graph, damping):
    rules = "v SUM(X) :- start(X); $d v(Y) :- v(X) & e(X, Y) | (X);"
    program = pra.compile(rules, {"d": damping})
    found = dict(program(e=pra.Relation.from_weights(graph), start=[(x,) for x in range(400)]))
    steps = graph.toarray() / np.maximum(graph.sum(axis=1), 1e-300)[:, None]
    expected = np.linalg.solve(np.eye(400) - damping * steps.T, np.ones(400))
    np.testing.assert_allclose([found[(x,)] for x in range(400)], expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PRA_SEEDS", 12))))
def test_sums_converge_exactly_where_their_series_does(seed):
    random = np.random.default_rng(seed)
    steps = random.random((12, 12)) ** 4 * (random.random((12, 12)) < random.uniform(0.1, 0.5))
    steps[0, 0] = 0.1
    radius = random.choice([0.5, 0.9, 0.99, 1, 1.01])
    steps *= radius / abs(np.linalg.eigvals(steps)).max()
    program = pra.compile("p SUM(X, Y) :- e(X, Y); p(X, Y) :- p(X, Z) & e(Z, Y);")
    edges = pra.Relation.from_weights(steps)
    if radius >= 1:
        with pytest.raises(pra.Error, match="diverges"):
            program(e=edges)
        return
    expected = np.linalg.solve(np.eye(12) - steps, steps)
    found = program(e=edges).to_scipy((12, 12)).toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-13)


def test_recursion_may_compute_numbers():
    rules = "fib(0, 0, 1); fib(M, B, C) :- fib(N, A, B) & N < 50 & M = N + 1 & C = A + B;"
    assert list(pra.compile(rules + "?- fib(50, A, _);")()) == [((12586269025,), 1.0)]


@pytest.mark.parametrize(
    ("name", "file", "pairs"),
    [("cora", "cora.cites", 47_680), ("ca-grqc", "CA-GrQc.txt", 17_293_270)],
)
def test_published_closures(shared_data, name, file, pairs):
    edges = np.loadtxt(shared_data / name / file, np.int64).tolist()
    closure = pra.compile("p(X, Y) :- e(X, Y); p(X, Y) :- p(X, Z) & e(Z, Y);")
    assert len(closure(e=list(map(tuple, edges)))) == pairs
