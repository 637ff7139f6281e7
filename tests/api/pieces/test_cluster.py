"""Worker processes on loopback give the answers of one process."""

import os

import polars as pl
import pytest
from click.testing import CliRunner

import pra
from pra.cli import cli
from pra.pieces.cluster import Cluster, connected
from tests.api.pieces import support
from tests.api.pieces.support import close_to, compiled, cut_on, on_dask, shuffled, texts

pytestmark = pytest.mark.filterwarnings(
    "ignore::pra.pieces.rounds.OnePlace", "ignore:.*share no value"
)


@pytest.fixture(scope="module")
def client():
    with connected(workers=2) as client:
        yield client


def frames(data, count=3):
    return {name: on_dask(frame, count + at % 2) for at, (name, frame) in enumerate(data.items())}


@pytest.mark.parametrize("query", ["score_nb(C, D)", "score_knn(C, D)", "top_bm25(Q, D)"])
@pytest.mark.parametrize("keys", [None, (1, 0, 1)])
def test_text_models(client, query, keys, monkeypatch):
    program, data = compiled(query), support.texts_for(query)
    if keys:
        cut_on(monkeypatch, **dict(zip(support.TEXT_INPUTS, keys, strict=True)))
    assert sorted(program(**frames(shuffled(data), 2))) == close_to(program(**data))


def test_tables(client):
    program, data = pra.compile("?- score_table;"), support.table()
    assert sorted(program(**frames(shuffled(data), 2))) == close_to(program(**data))


@pytest.mark.parametrize("seed", range(100, 108))
def test_random_programs(client, seed, monkeypatch):
    support.check_random_program(seed, monkeypatch, on_dask)


def test_a_model_is_bound_once_on_each_worker_and_results_stay_there(client):
    def bindings(dask_worker):
        from pra.pieces.tasks import Stage

        stages = (each for each in dask_worker.data.values() if isinstance(each, Stage))
        return sum("term" in stage.data for stage in stages)

    data = texts(tests=20)
    test = data.pop("test_term")
    model = compiled("score_knn(C, D)").bind(**data)
    before = client.run(bindings)
    for _ in range(2):
        frame = model(test_term=on_dask(test, 5)).to_dask()
        assert frame.npartitions == 5
        rows = [(row[:-1], row[-1]) for row in frame.compute().itertuples(index=False, name=None)]
        assert sorted(rows) == close_to(model(test_term=test))
    added = [count - before[worker] for worker, count in client.run(bindings).items()]
    assert max(added) == 1


def test_scans_and_frames_mix_and_errors_arrive(client, tmp_path, monkeypatch):
    a, b = pl.DataFrame({"x": range(20)}), pl.DataFrame({"x": [-float(-x) for x in range(20)]})
    cut_on(monkeypatch, a=0, b=0)
    data = {"a": support.in_files(a, tmp_path), "b": on_dask(b, 5)}
    assert list(pra.compile("n COUNT() :- a(X) & b(X);")(**data)) == [((), 20)]
    with pytest.raises(pra.Error, match="division by zero in the rule for n"):
        pra.compile("n SUM() :- a(X) & b(X) & {1 / X};")(**data)


def test_one_partition_is_spread_over_the_workers(client):
    program, data = compiled("score_nb(C, D)"), texts(tests=20)
    result = program(**data | {"test_term": on_dask(data["test_term"], 1)})
    assert "in 2 pieces" in repr(result) and sorted(result) == close_to(program(**data))


def test_the_command_line_takes_a_scheduler(client, tmp_path):
    data = texts()
    given = [f"-i{n}={support.in_files(f, tmp_path).path}" for n, f in shuffled(data).items()]
    ways = ["--scheduler", client.scheduler.address], ["--batch-rows", "1000"]
    there, here = (CliRunner().invoke(cli, ["run", "best_nb", *given, *way]) for way in ways)
    assert there.stdout == here.stdout != ""


def test_killing_a_worker_midway_changes_nothing(client, tmp_path, monkeypatch):
    """The worker dies between training and scoring, with shards and statistics in its memory,
    and in the middle of the queries' shuffle."""
    mark = tmp_path / "died"

    def fatal_once(piece):
        if armed.exists() and not mark.exists():
            mark.touch()
            os._exit(1)
        return piece

    armed, program, data = tmp_path / "armed", compiled("score_knn(C, D)"), texts()
    expected, pieces = close_to(program(**data)), frames(shuffled(data))
    cut_on(monkeypatch, term=1, part_of=0, test_term=1)
    test = pieces.pop("test_term")
    model, before = program.bind(**pieces), set(client.nthreads())
    cut = Cluster.cut

    def armed_cut(*arguments):
        armed.touch()
        return cut(*arguments)

    monkeypatch.setattr(Cluster, "cut", armed_cut)
    assert sorted(model(test_term=test.map_partitions(fatal_once, meta=test))) == expected
    assert mark.exists() and not before <= set(client.nthreads())
