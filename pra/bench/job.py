"""What a benchmark is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

Run = Callable[[], Any]


@dataclass(frozen=True)
class Setting:
    """What all jobs of one run of the suite share."""

    scale: float = 1.0
    threads: int = 1
    runs: int | None = None  # by default, as many as fit in a few seconds
    data: str | None = None  # a folder that has the collections' archives
    empty_cache: bool = False
    scratch: str | None = None  # a folder where one job may leave prepared data for the next

    def size(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))


@dataclass(frozen=True)
class Contest:
    """One piece of work, ready to be done by each side."""

    about: str  # the data, in a few words
    ours: Run
    # Each prepares its input, untimed, and gives what to time. It imports its own library, and is
    # skipped if that is missing. A library is listed once for each setting that may be its best.
    peers: Mapping[str, Callable[[], Run]] = field(default_factory=dict)
    # Given our answer and a peer's, raises AssertionError unless they agree. A contest with no
    # peers has it called with our answer and None.
    agree: Callable[[Any, Any], None] = field(kw_only=True)
    calls: int = 1  # how many calls a run makes; times are for one


@dataclass(frozen=True)
class Job:
    name: str  # family/case, or family/case/data
    set_up: Callable[[Setting], Contest]
    target: float | None = None  # the fastest peer's time over ours
    mean_target: float | None = None  # for the geometric mean of the family's ratios
    most_seconds: float | None = None
    most_bytes: int | None = None  # of the whole process
    cold: bool = False  # only the first run counts, on an empty kernel cache
