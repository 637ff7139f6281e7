"""Data for the tests on pieces, and the two ways of handing it over."""

import random
import tempfile

import numpy as np
import polars as pl
import pytest

import pra
from pra.compiler.splitting import Splitter
from tests.random_programs import generate

QUERIES = ["score_nb(C, D)", "best_nb(C, D)", "score_knn(C, D)", "top_bm25(Q, D)"]


def close_to(relation):
    return [(row, pytest.approx(w, rel=1e-9, abs=1e-12)) for row, w in sorted(relation)]


def compiled(query):
    return pra.compile(f"?- {query};", {} if "_nb" in query else {"k": 3}, threads=1)


def texts_for(query):
    data = texts()
    return {name: data[name] for name in data if name != "part_of" or "bm25" not in query}


def texts(documents=30, tests=6, length=5):
    """Every document has a twin, so that rankings are full of ties."""
    rng = np.random.default_rng(0)

    def occurrences(count, prefix):
        words = np.repeat(rng.integers(0, 12, (count // 2, length)), 2, axis=0).ravel()
        docs = np.repeat(np.arange(count), length)
        return pl.DataFrame(
            {"term": [f"w{w}" for w in words], "doc": [f"{prefix}{d}" for d in docs]}
        )

    labels = {"doc": [f"d{d}" for d in range(documents)], "class": np.arange(documents) % 3}
    return {
        "term": occurrences(documents, "d"),
        "part_of": pl.DataFrame(labels),
        "test_term": occurrences(tests, "q"),
    }


def table():
    rng = np.random.default_rng(1)
    rows = pl.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue"], 40),
            "size": rng.normal(1e6, 1, 40),
            "note": [" ".join(rng.choice(["aa", "bb", "cc"], 2)) for _ in range(40)],
            "label": rng.choice(["yes", "no"], 40),
        }
    )
    data = pra.from_table(rows[:30], "label", text=["note"])
    data |= pra.from_table(rows[30:], "label", text=["note"], test=True)
    return {name: relation.to_polars() for name, relation in data.items()}


def shuffled(data, seed=0):
    return {name: frame.sample(fraction=1, shuffle=True, seed=seed) for name, frame in data.items()}


def in_files(frame, parent, count=3):
    folder = tempfile.mkdtemp(dir=parent)
    step = max(1, -(-len(frame) // count))
    for number in range(count):
        frame.slice(number * step, step).write_parquet(f"{folder}/{number}.parquet")
    return pra.scan(folder, step)


def on_dask(frame, count=3):
    import dask.dataframe as dd

    return dd.from_pandas(frame.to_pandas(), npartitions=count)


TEXT_INPUTS = ("term", "part_of", "test_term")


def cut_on(monkeypatch, **keys):
    """Overrules the compiler's choice of keys, which may change the work but not the answer."""

    def best(self, names, settled):
        return self.split({**settled, **{n: keys[n] for n in names if n not in self.ordered}})

    monkeypatch.setattr(Splitter, "best", best)


def check_random_program(seed, monkeypatch, hand_over):
    text, data = generate(seed)
    rng, program = random.Random(seed), pra.compile(text, threads=1)
    expected, pieces, keys = close_to(program(**data)), {}, {}
    for name, rows in data.items():
        if rows and rng.random() < 0.85:
            frame = pl.DataFrame([(*row, weight) for row, weight in rows], orient="row")
            keys[name] = rng.choice([None, *range(frame.width - 1), *range(frame.width - 1)])
            pieces[name] = hand_over(frame.rename({frame.columns[-1]: "weight"}), rng.randint(2, 3))
    if seed % 3:
        cut_on(monkeypatch, **keys)
    data |= pieces
    later = {name: data.pop(name) for name in program.plan().inputs if rng.random() < 0.3}
    result = program.bind(**data)(**later) if later else program(**data)
    assert sorted(result) == expected, text
