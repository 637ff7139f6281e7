"""The probabilities of a `ModelCount`'s rows: exact within a budget, or sampled if asked."""

import marshal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from tempfile import TemporaryFile
from time import monotonic

import numpy as np

from pra.compiler.errors import Error
from pra.compiler.ir.systems import ModelCount, Sampling
from pra.compiler.probability import circuits
from pra.compiler.probability.circuits import Problem, least_model, probabilities
from pra.compiler.probability.grounding import Ground, problems
from pra.compiler.runtime.table import Table

_FEW_COINS = 16  # no operation on so few takes long, so they need no process of their own
_WORLDS_AT_ONCE = 1 << 14
_POLL = 0.02  # seconds


def count_models(node: ModelCount, tables: Mapping[str, Table], extents: Sequence[int]) -> Table:
    meter = _Meter(node)
    ground = Ground(node, tables)
    if node.sampling:
        parts = problems(ground, lambda: None)
        random = np.random.default_rng(node.sampling.seed)
        results = [_sampled(part, node.sampling, random) for part in parts]
    else:
        parts = problems(ground, meter.check)
        results = _exact(parts, meter)
    weights = np.zeros(len(ground.asked))
    for (_, _, asked), values in zip(parts, results, strict=True):
        weights[np.array(asked) // ground.stride] = values
    # A row that no sample had may still be possible, so it stays, and gets its interval.
    kept = np.arange(len(weights)) if node.sampling else np.flatnonzero(weights)
    return Table(len(kept), [column[kept] for column in ground.columns], extents, weights[kept])


class _Meter:
    """Stops the work at the node's budget."""

    def __init__(self, node: ModelCount) -> None:
        import psutil

        self.budget, self.member = node.budget, node.by_rows[node.output]
        self.name = self.member.name.rstrip("'")
        self._start = self._checked = monotonic()
        self._process = psutil.Process()
        self._before = self._process.memory_info().rss

    def check(self, worker: int | None = None) -> None:
        import psutil

        if (now := monotonic()) - self._start > self.budget.prob_seconds:
            raise self.exceeded(f"{self.budget.prob_seconds:g} seconds", "prob_seconds")
        if now - self._checked >= _POLL:
            self._checked, used = now, self._process.memory_info().rss - self._before
            with suppress(psutil.NoSuchProcess):  # it has just finished
                used += psutil.Process(worker).memory_info().rss if worker else 0
            if used > 1e6 * self.budget.prob_megabytes:
                raise self.exceeded(f"{self.budget.prob_megabytes:g} MB", "prob_megabytes")

    def exceeded(self, amount: str, parameter: str) -> Error:
        return self.error(
            f"needs more than its budget of {amount}",
            f"Raise `${parameter}`, or ask for fewer rows, with constants in the query.",
        )

    def error(self, fault: str, fix: str) -> Error:
        fix += " Or sample instead: program.estimate(...), or pra run --samples N."
        return Error(f"the exact probability of `{self.name}` {fault}", self.member.site, fix)


def _exact(parts: list[Problem], meter: _Meter) -> list[list[float]]:
    if any(chances for _, chances, _ in parts) and not find_spec("pysdd"):
        fault = "has no safe plan, and counting its models needs PySDD"
        raise meter.error(fault, 'Install it: pip install "pdatalog[exact]".')
    large = [part for part in parts if len(part[1]) > _FEW_COINS]
    from_worker = iter(_in_worker(large, meter) if large else ())
    results = []
    for part in parts:
        if len(part[1]) > _FEW_COINS:
            results.append(next(from_worker))
        else:
            meter.check()
            results.append(probabilities(part) if part[1] else least_model(part, int, 1, 0))
    return results


def _in_worker(parts: list[Problem], meter: _Meter) -> list[list[float]]:
    pipe, command = subprocess.PIPE, [sys.executable, "-P", circuits.__file__]
    with TemporaryFile() as task:  # `communicate` stops feeding a pipe at its first timeout
        marshal.dump((min(meter.budget.prob_seconds, 1e6), parts), task)
        task.seek(0)
        worker = subprocess.Popen(command, stdin=task, stdout=pipe, stderr=pipe)
    with worker:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    answer, complaint = worker.communicate(timeout=_POLL)
                    break
                meter.check(worker.pid)
        finally:
            worker.kill()
            worker.wait()
    if worker.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        fault = f"failed in the model counter ({cause or f'status {worker.returncode}'})"
        raise meter.error(fault, "It may have run out of memory.")
    return marshal.loads(answer)  # type: ignore[no-any-return]


def _sampled(part: Problem, sampling: Sampling, random: np.random.Generator) -> list[float]:
    """Many worlds at once, each a bit of an integer."""
    _, chances, asked = part
    hits = np.zeros(len(asked))
    for done in range(0, sampling.samples, _WORLDS_AT_ONCE):
        count = min(_WORLDS_AT_ONCE, sampling.samples - done)
        tosses = (np.packbits(random.random(count) < p, bitorder="little") for p in chances)
        coins = [0, *(int.from_bytes(bits.tobytes(), "little") for bits in tosses)]
        worlds = least_model(part, coins.__getitem__, (1 << count) - 1, 0)
        hits += [bits.bit_count() for bits in worlds]
    return list(hits / sampling.samples)
