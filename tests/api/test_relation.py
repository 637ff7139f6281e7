import math

import numpy as np
import pytest
from scipy import sparse

from pra import Error
from pra.compiler.bag import Bag, Column
from pra.relation import Relation
from pra.weights import from_text, to_text

DENSE = np.array([[0, 2, 0], [1, 0, 0], [0, 0, 0], [0, 1, 3]])


def weighted(weights, counts=None):
    column = Column(np.arange(len(weights), dtype=np.uint32))
    return Relation(Bag((column,), len(weights), np.array(weights), counts))


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr", "dense"])
def test_every_matrix_format_gives_the_same_rows(format):
    matrix = DENSE if format == "dense" else sparse.csr_array(DENSE).asformat(format)
    rows = [(0, 1), (0, 1), (1, 0), (3, 1), (3, 2), (3, 2), (3, 2)]
    counted = Relation.from_counts(matrix)
    assert sorted(counted) == [(row, 1) for row in rows]
    assert len(counted) == 7
    assert dict(Relation.from_weights(matrix)) == {(0, 1): 2, (1, 0): 1, (3, 1): 1, (3, 2): 3}
    assert (counted.to_scipy(DENSE.shape).toarray() == DENSE).all()


def test_a_transposed_matrix_is_not_copied():
    matrix = sparse.csr_array(DENSE.astype(float))
    bag = Relation.from_counts(matrix.T).bag
    assert np.shares_memory(bag.columns[0].values, matrix.indices)
    assert np.shares_memory(bag.columns[1].runs, matrix.indptr)
    assert np.shares_memory(bag.counts, matrix.data)


def test_unsorted_repeated_and_zero_entries():
    indices = np.array([2, 0, 2, 1, 1], np.int64)
    matrix = sparse.csr_array((np.array([100, 0, 100, 0, 1], np.int8), indices, [0, 4, 5]))
    assert list(Relation.from_weights(matrix)) == [((0, 2), 200), ((1, 1), 1)]
    assert [row for row, _ in Relation.from_counts(matrix)] == [(0, 2)] * 200 + [(1, 1)]
    assert matrix.indices.tolist() == [2, 0, 2, 1, 1]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -1, 0.5])
def test_a_bad_entry_is_named(bad):
    matrix = np.array([[1, 2], [bad, 1]])
    with pytest.raises(Error, match=r"\(1, 0\)"):
        Relation.from_counts(matrix)
    if not math.isfinite(bad):
        with pytest.raises(Error, match=r"\(1, 0\)"):
            Relation.from_weights(matrix)


def test_fractional_counts_keep_their_sum():
    relation = Relation.from_counts([[2.5]], fractional=True)
    assert relation.weights.tolist() == [1, 1, 0.5]
    assert len(relation) == 3


@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("indices", 0, -1), ("indices", 1, 3), ("indptr", 1, 9), ("indptr", -1, 9), ("indptr", 0, 1)],
)
def test_a_damaged_matrix_is_refused(part, at, value):
    matrix = sparse.csr_array(DENSE)
    getattr(matrix, part)[at] = value
    for make in (Relation.from_counts, Relation.from_weights):
        with pytest.raises(Error, match="damaged"):
            make(matrix)


def test_labels():
    relation = Relation.from_weights(sparse.csc_array([[0, 2], [1, 0]]), (["a", "b"], [3, 5]))
    assert dict(relation) == {("a", 5): 2, ("b", 3): 1}
    matrix = relation.to_scipy(labels=(["b", "z", "a"], None))
    assert matrix.shape == (3, 6)
    assert dict(matrix.todok()) == {(2, 5): 2, (0, 3): 1}
    with pytest.raises(Error, match="labels="):
        relation.to_scipy()
    with pytest.raises(Error, match="'b' is not among"):
        relation.to_scipy(labels=(["a"], None))
    with pytest.raises(Error, match="twice"):
        Relation.from_weights(np.eye(2), (["a", "a"], None))
    with pytest.raises(Error, match="2 are needed"):
        Relation.from_weights(np.eye(2), (["a"], None))


def test_ranking_ignores_noise_and_orders_text_by_code_point():
    names = ["b", "9", "10", "B", "z", "y", "x", "w"]
    weights = np.array([0.1 + 0.2, 0.3, 0.3, 0.3, 1, 1 - 1e-15, -2, 0])
    column = Column(np.arange(8), np.array(names, dtype=object))
    ranked = Relation(Bag((column,), 8, weights)).ranked()
    assert [row[0] for row, _ in ranked] == ["y", "z", "10", "9", "B", "b", "w", "x"]


def test_wide_weights():
    relation = weighted([3 - 9000j, 1 - 8999j, 0.5 + 2j, 1 + 5000j, 0 + 77j])
    ln2 = math.log(2)
    logs = [math.log(3) - 9000 * ln2, -8999 * ln2, ln2, 5000 * ln2, -math.inf]
    assert relation.log_weights == pytest.approx(logs)
    assert relation.weights.tolist() == [0, 0, 2, math.inf, 0]
    assert [row[0] for row, _ in relation.ranked()] == [3, 2, 0, 1, 4]
    assert to_text(1 + 5000j, 6) == f"{int(str(2**5000)[:9]) / 1e8:.6g}e+1505"
    assert to_text(from_text("-2.5e-7000")) == "-2.5e-7000"
    with pytest.raises(Error, match="negative"):
        weighted([-1.0]).log_weights  # noqa: B018


def test_frames_have_duplicates_and_plain_integers():
    relation = weighted([0.5, 2.0], np.array([2.0, 1.0]))
    expected = {"column_1": [0, 0, 1], "weight": [0.5, 0.5, 2]}
    assert relation.to_polars().to_dict(as_series=False) == expected
    assert relation.to_pandas().to_dict("list") == expected
    assert relation.to_pandas()["column_1"].dtype == np.int64
    assert relation.to_polars(log=True)["log_weight"][2] == pytest.approx(math.log(2))


def test_repr_is_short_and_html_is_escaped():
    relation = Relation.from_counts([[10**12]], (["<b>"], ["d1"]))
    assert repr(relation).splitlines()[:2] == [
        "Relation(column_1, column_2): 1,000,000,000,000 rows",
        '  1 ("<b>", d1)',
    ]
    assert repr(relation).count("\n") == 11
    assert "&lt;b&gt;" in relation._repr_html_()
    assert "<b>" not in relation._repr_html_()


def test_no_columns_and_no_rows():
    assert list(Relation(Bag((), 2))) == [((), 1), ((), 1)]
    empty = Relation.from_counts(np.zeros((2, 3))).ranked()
    assert (list(empty), empty.to_polars().height, empty.to_scipy().nnz) == ([], 0, 0)
