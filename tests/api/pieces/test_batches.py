"""Parquet that is read in batches gives the answers of the same rows in memory."""

import gc
import tempfile
from types import SimpleNamespace

import polars as pl
import psutil
import pytest
from click.testing import CliRunner

import pra
from pra.cli import cli
from pra.pieces.rounds import OnePlace
from tests.api.pieces import support
from tests.api.pieces.support import close_to, compiled, cut_on, in_files, shuffled, texts

pytestmark = pytest.mark.filterwarnings(
    "ignore::pra.pieces.rounds.OnePlace", "ignore:.*share no value"
)


@pytest.fixture
def scans(tmp_path):
    return lambda data, count=3: {n: in_files(f, tmp_path, count) for n, f in data.items()}


@pytest.mark.parametrize("query", support.QUERIES)
@pytest.mark.parametrize("keys", [None, (1, 0, 1), (0, 1, 0), (None, None, None)])
def test_text_models_for_any_cut(query, keys, scans, monkeypatch):
    program, data = compiled(query), support.texts_for(query)
    if keys:
        cut_on(monkeypatch, **dict(zip(support.TEXT_INPUTS, keys, strict=True)))
    assert sorted(program(**scans(shuffled(data), 5))) == close_to(program(**data))


def test_tables(scans):
    program, data = pra.compile("?- score_table;"), support.table()
    assert sorted(program(**scans(shuffled(data)))) == close_to(program(**data))


@pytest.mark.parametrize("seed", range(40))
def test_random_programs(seed, tmp_path, monkeypatch):
    support.check_random_program(seed, monkeypatch, lambda rows, n: in_files(rows, tmp_path, n))


def test_recursion_runs_in_one_place_with_a_notice(scans):
    program = pra.compile(
        "path MAX(X, Y) :- edge(X, Y); path MAX(X, Z) :- path(X, Y) & edge(Y, Z);"
    )
    edges = pl.DataFrame({"a": range(6), "b": range(1, 7)})
    with pytest.warns(OnePlace, match="edge.* will be held in one place"):
        result = program(**scans({"edge": edges}))
    assert sorted(result) == [((a, b), 1) for a in range(7) for b in range(a + 1, 7)]


def test_first_sees_the_order_of_the_files(scans):
    rows = pl.DataFrame({"key": [1, 2, 1, 2, 1, 2], "n": range(6), "weight": [3, 1, 9, 9, 5, 5]})
    with pytest.warns(OnePlace, match="order of its rows"):
        result = pra.compile("f FIRST(K) :- r(K, _);")(**scans({"r": rows}))
    assert sorted(result) == [((1,), 3), ((2,), 1)]


def test_what_cannot_be_split_or_held_is_refused(scans, monkeypatch):
    data = scans({"r": pl.DataFrame({"x": range(100)})})
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(pra.Error, match="must be in one place, where 100 rows need"):
        pra.compile("p(X) :- r(X) | RANK();")(**data)


def test_weights_beyond_floats_are_merged(scans, monkeypatch):
    rows = pl.DataFrame({"key": [1, 1, 1, 1], "x": [0, 5000, 5001, 0]})
    program = pra.compile("m MEAN(K) :- r(K, X) & {exp(X)}; p(K) :- m(K) = W & {log(W)};")
    cut_on(monkeypatch, r=None)
    assert sorted(program(**scans({"r": rows}, 4))) == close_to(program(r=rows))


def test_keys_meet_whatever_their_stored_type(scans, monkeypatch):
    a = pl.DataFrame({"x": pl.Series(range(-5, 15), dtype=pl.Int8)})
    b = pl.DataFrame({"x": [-float(x) for x in range(-14, 6)]})
    cut_on(monkeypatch, a=0, b=0)
    program = pra.compile("n COUNT() :- a(X) & b(X);")
    assert list(program(**scans({"a": a, "b": b}, 7))) == [((), 20)]
    with pytest.raises(pra.Error, match="holds text, but is linked to"):
        program(**scans({"a": a, "b": b.cast(pl.String)}))


def test_a_model_trains_once_and_keeps_no_rows(scans, tmp_path, monkeypatch):
    program, data = compiled("score_nb(C, D)"), texts()
    test = data.pop("test_term")
    cut_on(monkeypatch, term=None, part_of=None, test_term=1)
    model, whole = program.bind(**scans(data)), program.bind(**data)
    assert sorted(model.query("p_t_c")) == close_to(whole.query("p_t_c"))
    for path in tmp_path.rglob("*.parquet"):
        path.unlink()
    named = {"test_term": test, "test_doc": ["q0", "empty"]}
    assert sorted(model(**named)) == close_to(whole(**named))
    assert sorted(model(**scans({"test_term": test}))) == close_to(whole(test_term=test))
    with pytest.raises(pra.Error, match="does not hold its rows"):
        model.save(tmp_path / "model")
    with pytest.raises(pra.Error, match="does not hold its rows"):
        model.update(term=[("w1", "d0")])


def test_a_model_in_memory_scores_batches_and_follows_updates(scans):
    data = texts()
    test = {"test_term": data.pop("test_term")}
    model = compiled("score_nb(C, D)").bind(**data)
    for _ in range(2):
        assert sorted(model(**scans(test))) == close_to(model(**test))
        model.update(term=[("w1", "new")], part_of=[("new", 7)])


def test_a_large_index_is_sharded(scans):
    data = texts(documents=600, length=8)
    del data["part_of"]
    plan = compiled("top_bm25(Q, D)").explain("pieces", **data | scans({"term": data["term"]}))
    assert "term is cut on column 2" in plan and "merged: the best rows from" in plan
    assert "gathered" not in plan


def test_a_key_with_few_values_is_not_cut_on(scans):
    rows = scans({"r": pl.DataFrame({"kind": [0, 1] * 50, "id": range(100)})})
    assert "on column 1" not in pra.compile("n SUM(K) :- r(K, _);").explain("pieces", **rows)


def test_training_is_cut_on_documents_where_one_term_is_common(scans):
    docs = pl.int_range(120_000, eager=True)
    term = pl.DataFrame({"term": docs % 2 * (docs % 999), "doc": docs // 60})
    part_of = pl.DataFrame({"doc": range(2000), "class": [0, 1] * 1000})
    data = scans({"term": term, "part_of": part_of})
    plan = compiled("score_nb(C, D)").explain("pieces", **data)
    assert "term is cut on column 2" in plan and "gathered" not in plan


def test_results_are_written_in_batches(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    program, data = compiled("score_nb(C, D)"), texts(tests=40)
    result = program(**scans(data))
    assert repr(result) == "<pra.Relation(C, D) in 3 pieces>"
    result.write_parquet(tmp_path / "scores")
    assert len(list((tmp_path / "scores").iterdir())) == 3
    written = [(row[:-1], row[-1]) for row in pl.read_parquet(tmp_path / "scores").rows()]
    assert sorted(written) == close_to(program(**data))
    with pytest.raises(pra.Error, match="is not empty"):
        result.write_parquet(tmp_path / "scores")
    del result
    gc.collect()
    assert not list(tmp_path.glob("*/pdatalog-*"))


def test_a_failure_writes_nothing(scans, tmp_path):
    result = pra.compile("p(X) :- r(X) & {1 / X};")(**scans({"r": pl.DataFrame({"x": [2, 1, 0]})}))
    before = set(tmp_path.iterdir())
    with pytest.raises(pra.Error, match="division by zero"):
        result.write_parquet(tmp_path / "out")
    assert set(tmp_path.iterdir()) == before


def test_bad_files(scans, tmp_path):
    program = pra.compile("p SUM(X) :- r(X);")
    (tmp_path / "text.parquet").write_text("x\n1\n")
    for name in ("text.parquet", "absent.parquet", "none*.parquet"):
        with pytest.raises(pra.Error, match="cannot read .* as Parquet"):
            program(r=pra.scan(tmp_path / name))
    with pytest.raises(pra.Error, match="a row of .*column `x` is missing"):
        program(**scans({"r": pl.DataFrame({"x": [1, None]})}))
    assert not list(program(**scans({"r": pl.DataFrame({"x": ["a"]}).clear()})))


def test_the_command_line(scans, tmp_path):
    def run(inputs, *more):
        given = (f"-i{name}={path}" for name, path in inputs.items())
        return CliRunner().invoke(cli, ["run", "best_nb", *given, *more])

    data = texts()
    for name, frame in data.items():
        frame.write_parquet(tmp_path / f"{name}.parquet")
    whole = {name: tmp_path / f"{name}.parquet" for name in data}
    folders = {name: each.path for name, each in scans(shuffled(data)).items()}
    assert run(folders, "--batch-rows", "20").stdout == run(whole).stdout != ""
    assert run(folders, "--batch-rows", "20", "-o", f"{tmp_path}/best/").exit_code == 0
    assert len(pl.read_parquet(tmp_path / "best")) == 6
    assert "only one of" in run(folders, "--batch-rows", "20", "--workers", "2").stderr
