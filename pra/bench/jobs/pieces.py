"""Beyond memory, and beyond one process: Parquet in batches, and Dask workers on loopback."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import pra
from pra.bench.agreement import require, same_rows
from pra.bench.corpus import random_counts, zipf
from pra.bench.job import Contest, Job, Run, Setting

_TERMS, _CLASSES, _LENGTH, _FILES = 100_000, 20, 200, 50


def jobs(setting: Setting) -> Iterator[Job]:
    yield Job("pieces/two-workers", _two_workers, 1.6)
    yield Job("pieces/bayes-in-batches", _in_batches, most_bytes=2_000_000_000, cold=True)


def _two_workers(setting: Setting) -> Contest:
    size, tests = setting.size(200_000, 100), setting.size(20_000, 40)
    term = pra.Relation.from_counts(random_counts(size, 80, 50_000).T)
    labels = pl.DataFrame({"doc": np.arange(size), "class": np.arange(size) % _CLASSES})
    cells = random_counts(tests, 80, 50_000, seed=1).tocoo()
    queries = pl.DataFrame({"term": cells.col, "doc": cells.row, "count": cells.data})

    def on(workers: int) -> Run:
        from pra.pieces.cluster import connected, dd

        stack = ExitStack()
        atexit.register(stack.close)
        client = stack.enter_context(connected(workers=workers))
        model = pra.compile("?- score_knn(C, D);").bind(term=term, part_of=labels)
        frame = dd.from_pandas(queries.to_pandas(), npartitions=8)
        frame = client.persist(frame)  # on the workers already, as such data would be

        def score() -> Any:
            with client.as_current():
                return model(test_term=frame).to_polars()

        return score

    about = f"k-NN; {size:,} generated documents, and {tests:,} more to shuffle and score"
    return Contest(about, on(2), {"one worker": partial(on, 1)}, agree=same_rows)


def _in_batches(setting: Setting) -> Contest:
    """Every document has rows in every file. All of them are learnt, and all scored."""
    documents = setting.size(1_000_000, 100)
    folder = Path(tempfile.mkdtemp(prefix="pdatalog-", dir=setting.scratch))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    counts, first = _generate(folder / "term", documents)
    labels = pl.DataFrame({"doc": np.arange(documents), "class": np.arange(documents) % _CLASSES})
    labels.write_parquet(folder / "part_of.parquet")
    program = pra.compile("?- score_nb(C, D);", threads=setting.threads)

    def ours() -> Path:
        term, scores = pra.scan(folder / "term"), Path(tempfile.mkdtemp(dir=folder))
        model = program.bind(term=term, part_of=pra.scan(folder / "part_of.parquet"))
        result: Any = model(test_term=term)
        result.write_parquet(scores)
        return scores

    def agree(scores: Path, _: None) -> None:
        """The first documents again, by the formula."""
        found = pl.scan_parquet(scores)
        require(found.select(pl.len()).collect().item() == documents * _CLASSES, "rows are missing")
        smoothed = counts + counts.any(axis=1, keepdims=True)
        logs = np.log(smoothed[first] / smoothed.sum(axis=0)).sum(axis=1)
        odds = np.exp(logs - logs.max(axis=1, keepdims=True)) * np.bincount(labels["class"])
        found = found.filter(pl.col("D") < len(first)).sort("D", "C")
        expected = (odds / odds.sum(axis=1, keepdims=True)).ravel()
        assert_allclose(found.collect()["weight"], expected, rtol=1e-9, atol=1e-300)

    about = f"Naive Bayes; {documents * _LENGTH:,} generated occurrences, learnt and scored"
    return Contest(about, ours, agree=agree)


def _generate(folder: Path, documents: int) -> tuple[Any, Any]:
    """Writes the files. Gives the counts of terms by class, and some documents' terms."""
    folder.mkdir()
    random, each = np.random.default_rng(0), _LENGTH // _FILES
    docs = np.repeat(np.arange(documents, dtype=np.int32), each)
    counts, first = np.zeros(_TERMS * _CLASSES), []
    for number in range(_FILES):
        terms = zipf(random, _TERMS, len(docs))
        terms = (terms + (random.random(len(docs)) < 0.05) * (docs % _CLASSES) * 101) % _TERMS
        counts += np.bincount(terms * _CLASSES + docs % _CLASSES, minlength=len(counts))
        first.append(terms[: 100 * each].reshape(100, each).copy())
        frame = pl.DataFrame({"term": terms.astype(np.int32), "doc": docs})
        frame.write_parquet(folder / f"{number}.parquet", compression="lz4")
    return counts.reshape(_TERMS, _CLASSES), np.hstack(first)
