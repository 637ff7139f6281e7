import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import pra
from pra import Error
from pra.compiler.ir.nodes import Input
from pra.compiler.ir.plan import Port
from pra.convert import to_bag
from pra.relation import Relation

TERM = Port(Input("term", (0, 1)), ("term", "doc"))
EDGE = Port(Input("edge", (0, 1)))
tables = pytest.mark.parametrize("table", [pl.DataFrame, pd.DataFrame, pa.table])


def rows(data, port=EDGE):
    return list(Relation(to_bag(data, port)))


def test_tuples_keep_their_types_and_pairs_their_weights():
    assert rows([("007", 2**62 + 1), ["7", 2]]) == [(("007", 2**62 + 1), 1), (("7", 2), 1)]
    pairs = [(("a", 1.5), 0.25), (("b", 2), 0)]
    assert rows(pairs) == rows(iter(pairs)) == pairs
    assert rows(["ab", "c"], Port(Input("stop", (0,)))) == [(("ab",), 1), (("c",), 1)]
    assert rows([((), 0.5)], Port(Input("minProb", ()))) == [((), 0.5)]
    assert rows([]) == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([("a", "b", 0.5)], r"(?s)row 0 has 3.*\(row, weight\)"),
        ([("a", "b"), ("a",)], "row 1 has 1"),
        ([("a", 1), ("b", "1")], "(?s)edge, row 1: column 2.*not both"),
        ([("a", None)], "row 0: column 2 is missing"),
        ([("a", 1), ("a", True)], "row 1: column 2 is a bool"),
        ([("a", datetime.date(2020, 1, 1))], "is a date"),
        ([("a", 2**70)], "64 bits"),
        ([(("a", "b"), 1), (("a", "b"), float("nan"))], "edge, row 1: the weight is nan"),
        ([(("a", "b"), 1), ("a", "b")], "row 1: not a"),
        (np.eye(2), "from_counts.*from_weights"),
        (sparse.eye_array(2).todok(), "from_counts.*from_weights"),
        ("edges.csv", "given a str"),
        (Relation(to_bag(["a"], Port(Input("one", (0,))))), "2 columns.*has 1"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises(Error, match=message):
        to_bag(data, EDGE)


@tables
def test_columns_by_name_or_position(table):
    data = table({"Doc": [1, 2], "term": ["a", "b"]})
    assert rows(data, TERM) == [(("a", 1), 1), (("b", 2), 1)]
    assert rows(data) == [((1, "a"), 1), ((2, "b"), 1)]
    assert rows(table({"who": ["a"], "weight": [70]})) == [(("a", 70), 1)]


@tables
def test_weight_and_count(table):
    data = table({"a": ["x", "y"], "b": [1.5, 2.5], "count": [2, 0], "weight": [0.5, 3.0]})
    assert rows(data) == [(("x", 1.5), 0.5)] * 2


@tables
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": ["x"], "b": ["y"], "score": [1]}, "Drop the column `score`"),
        ({"a": ["x"]}, "has 1"),
        ({"doc": ["x"], "word": ["y"]}, "Name the columns term, doc"),
        ({"a": ["x", None], "b": [1, 2]}, "term, row 1: column `a` is missing"),
        ({"a": ["x"], "b": [True]}, "is a bool"),
        ({"a": ["x"], "b": [datetime.date(2020, 1, 1)]}, "is a date"),
        ({"a": ["x"], "b": [1], "count": [-1]}, "row 0: column `count` is -1"),
        ({"a": ["x"], "b": [1], "count": [0.5]}, "whole number"),
        ({"a": ["x"], "b": [1], "weight": [np.inf]}, "row 0: column `weight` is inf"),
        ({"a": ["x"], "b": [1], "weight": ["1"]}, "not a number"),
    ],
)
def test_bad_tables(table, columns, message):
    with pytest.raises(Error, match=message):
        to_bag(table(columns), TERM)


def test_numbers_are_not_copied_and_labels_are_the_columns_own():
    frame = pl.DataFrame({"a": pl.Series(["p", "q", "p"], dtype=pl.Categorical), "b": [1, 2, 3]})
    pl.Series(["other"], dtype=pl.Categorical)
    text, numbers = to_bag(frame, EDGE).columns
    assert sorted(text.labels) == ["p", "q"]
    assert np.shares_memory(numbers.values, frame["b"].to_numpy())


def test_tuples_need_no_heavy_library():
    script = (
        "import sys, pra.convert as c, pra.compiler.ir.nodes as n;"
        "c.to_bag([('a', 1)], c.Port(n.Input('r', (0, 1))));"
        "assert not {'polars', 'scipy', 'numba'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_half_a_surrogate_pair_is_refused():
    with pytest.raises(pra.Error, match="row 1.*not valid Unicode"):
        pra.compile("r(X) :- a(X);")(a=["fine", "\ud800"])


def test_large_frames_linked_by_text():
    keys = np.random.default_rng(0).integers(20_000, size=(2, 12_000))
    r, s = (pl.DataFrame({"key": each}).cast(pl.String) for each in keys)
    counts = np.bincount(keys[0], minlength=20_000) * np.bincount(keys[1], minlength=20_000)
    found = pra.compile("n COUNT(X) :- r(X) & s(X);")(r=r, s=s)
    assert dict(found) == {(str(key),): counts[key] for key in np.flatnonzero(counts)}


def test_an_unaligned_array_is_read():
    numbers = np.zeros(17, np.uint8)[1:].view(np.float64)
    numbers[:] = 2, 3
    matrix = sparse.csr_array((numbers, [0, 1], [0, 2]))
    assert dict(pra.compile("s SUM() :- a(_, _);")(a=pra.Relation.from_weights(matrix))) == {(): 5}
