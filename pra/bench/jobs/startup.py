"""How long the first answer takes."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import pra
from pra.bench.agreement import require
from pra.bench.corpus import random_counts
from pra.bench.job import Contest, Job, Setting

_SMALL_PROGRAM = """
0.5 about(d1, sailing); 0.5 about(d1, boats); 0.2 about(d2, sailing); 0.8 about(d2, coast);
0.9 wanted(sailing); 0.1 wanted(boats);
retrieve SUM(D) :- wanted(T) & about(D, T);
?- retrieve(D);
"""


def jobs(setting: Setting) -> Iterator[Job]:
    yield Job("startup/help", partial(_command, "--help", "Usage"))
    yield Job("startup/check", partial(_command, "check small.pd", "retrieve"))
    run = partial(_command, "run small.pd", "0.5 (d1)\n0.18 (d2)")
    yield Job("startup/small-program", run, most_seconds=1, cold=True)
    for name, predicate in (("bayes", "score_nb"), ("knn", "score_knn")):
        yield Job(
            f"startup/compile-{name}", partial(_compile, predicate), most_seconds=5, cold=True
        )


def _command(arguments: str, expected: str, setting: Setting) -> Contest:
    def run() -> str:
        with TemporaryDirectory() as folder:
            Path(folder, "small.pd").write_text(_SMALL_PROGRAM)
            command = [sys.executable, "-m", "pra", *arguments.split()]
            return subprocess.check_output(command, cwd=folder, text=True)

    def agree(output: str, _: None) -> None:
        require(expected in output, f"it printed {output!r}")

    return Contest(f"`pra {arguments}` in a new process", run, agree=agree)


def _compile(predicate: str, setting: Setting) -> Contest:
    size = setting.size(5_000, 50)
    counts, labels = random_counts(size, 80, 20_000), [(doc, doc % 10) for doc in range(size)]

    def run() -> Any:
        program = pra.compile(f"?- {predicate}(C, D);", threads=setting.threads)
        model = program.bind(term=pra.Relation.from_counts(counts.T), part_of=labels)
        return model(test_term=pra.Relation.from_counts(counts[: size // 5].T)).to_scipy()

    def agree(scores: Any, _: None) -> None:
        require(np.count_nonzero(scores.sum(axis=0)) == size // 5, "some documents have no score")

    about = f"compile, bind and call on {size:,} generated documents, with an empty kernel cache"
    return Contest(about, run, agree=agree)
