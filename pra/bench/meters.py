"""Measuring time and memory, and writing them down."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from time import perf_counter

import psutil

_SAMPLE_SECONDS, _SAMPLES_A_CENSUS = 0.002, 25


@dataclass
class Usage:
    seconds: float = 0.0
    before: int = 0  # resident bytes, of this process and its children
    peak: int = 0

    @property
    def added(self) -> int:
        return max(0, self.peak - self.before)


@contextmanager
def watching() -> Iterator[Usage]:
    """Samples resident memory, the one measure that covers every library's allocator.

    It misses memory that an allocator kept from earlier, and peaks while the GIL is held.
    """
    me, done = psutil.Process(), threading.Event()
    family = [me, *me.children(recursive=True)]
    usage = Usage(before=_resident(family))

    def sample(family: list[psutil.Process]) -> None:
        for tick in count(1):
            is_last = done.wait(_SAMPLE_SECONDS)
            if tick % _SAMPLES_A_CENSUS == 0:
                family = [me, *me.children(recursive=True)]
            usage.peak = max(usage.peak, _resident(family))
            if is_last:
                return

    sampler = threading.Thread(target=sample, args=(family,), daemon=True)
    sampler.start()
    start = perf_counter()
    try:
        yield usage
    finally:
        usage.seconds = perf_counter() - start
        done.set()
        sampler.join()


def _resident(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def show_time(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def show_bytes(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= 0.9995 * scale:
            return f"{size / scale:.3g} {unit}"
    return f"{size:.0f} B"
