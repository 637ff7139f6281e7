"""Times one job in this process: first runs, agreement, warming up, then alternating runs."""

import gc
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

from pra.bench.job import Job, Run, Setting
from pra.bench.meters import watching

OURS = "pdatalog"
_LEAST_RUNS, _MOST_RUNS, _ENOUGH_SECONDS = 3, 15, 1.5
_WARMING_SECONDS = 0.5  # a small kernel runs as plain Python for a while before it is compiled
_PAUSE_SECONDS = 0.02  # idle OpenMP and BLAS threads spin for a while, which would slow the next


@dataclass
class Side:
    first_seconds: float  # of the whole first run, with any importing and compiling
    first_bytes: int  # how far resident memory rose in the first run
    warm_bytes: int  # and in the second
    peak_bytes: int  # all that the process held
    seconds: list[float] = field(default_factory=list)  # a call, in each timed run

    @property
    def median(self) -> float:
        return median(self.seconds)

    @property
    def spread(self) -> float:
        """Half the range, as a share of the median."""
        return (max(self.seconds) - min(self.seconds)) / 2 / self.median


@dataclass
class Result:
    name: str
    about: str = ""
    target: float | None = None
    mean_target: float | None = None
    most_seconds: float | None = None
    most_bytes: int | None = None
    sides: dict[str, Side] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # peers that are not installed
    failure: str | None = None
    conditions: dict[str, Any] = field(default_factory=dict)  # the machine and the options

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Result":
        sides = {name: Side(**side) for name, side in fields["sides"].items()}
        return cls(**{**fields, "sides": sides})

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def fastest_peer(self) -> str | None:
        peers = (name for name in self.sides if name != OURS)
        return min(peers, key=lambda name: self.sides[name].median, default=None)

    @property
    def ratio(self) -> float | None:
        peer = self.fastest_peer
        return None if peer is None else self.sides[peer].median / self.sides[OURS].median

    @property
    def is_met(self) -> bool | None:
        """Whether the targets are reached; None if there is nothing to judge by."""
        if self.failure:
            return False
        ours = self.sides[OURS]
        pairs = (
            (self.target, self.ratio),
            (ours.median, self.most_seconds),
            (ours.peak_bytes, self.most_bytes),
        )
        verdicts = [low <= high for low, high in pairs if low is not None and high is not None]
        return all(verdicts) if verdicts else None


def family_means(results: list[Result]) -> dict[str, tuple[float, float, int]]:
    """The geometric mean, its target and the number of jobs, for families with such a target."""
    targets = {each.family: each.mean_target for each in results if each.mean_target and each.ratio}
    means = {}
    for family, target in targets.items():
        ratios = [each.ratio for each in results if each.family == family and each.ratio]
        means[family] = geometric_mean(ratios), target, len(ratios)
    return means


def measure(job: Job, setting: Setting) -> Result:
    contest = job.set_up(setting)
    targets = job.target, job.mean_target, job.most_seconds, job.most_bytes
    result = Result(job.name, contest.about, *targets)
    runs = {OURS: contest.ours}
    sides: dict[str, Side] = {}
    answer, sides[OURS] = _first(contest.ours)
    for name, prepare in contest.peers.items():
        try:
            runs[name] = prepare()
        except ModuleNotFoundError:
            result.skipped.append(name)
            continue
        theirs, sides[name] = _first(runs[name])
        try:
            contest.agree(answer, theirs)
        except AssertionError as error:
            result.failure = f"our answer differs from that of {name}: {error}"
            return result
    if not contest.peers:
        contest.agree(answer, None)
    answer = theirs = None
    if job.cold:
        for side in sides.values():
            side.seconds.append(side.first_seconds / contest.calls)
    else:
        for name, run in runs.items():
            _warm(run, sides[name], _WARMING_SECONDS if name == OURS else 0)
        for name, seconds in _alternate(runs, setting.runs).items():
            sides[name].seconds = [each / contest.calls for each in seconds]
    result.sides = sides
    return result


def _first(run: Run) -> tuple[Any, Side]:
    gc.collect()
    with watching() as usage:
        answer = run()
    return answer, Side(usage.seconds, usage.added, 0, usage.peak)


def _warm(run: Run, side: Side, seconds: float) -> None:
    start = time.perf_counter()
    with watching() as usage:
        _held = run()
    side.warm_bytes = usage.added
    while time.perf_counter() - start < seconds:
        run()


def _alternate(runs: Mapping[str, Run], count: int | None) -> dict[str, list[float]]:
    """Each round starts with another side, so that none always follows the same one."""
    names, seconds = list(runs), {name: list[float]() for name in runs}
    begun = time.perf_counter()
    for done in range(count or _MOST_RUNS):
        if not count and done >= _LEAST_RUNS and time.perf_counter() - begun > _ENOUGH_SECONDS:
            break
        first = done % len(names)
        for name in names[first:] + names[:first]:
            time.sleep(_PAUSE_SECONDS)
            start = time.perf_counter()
            answer = runs[name]()
            seconds[name].append(time.perf_counter() - start)
            del answer  # freed outside the timing
    return seconds
