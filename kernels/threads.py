"""Runs pieces of work on a shared pool. Kernels release the GIL, so they overlap."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

WORTH_THREADS = 200_000  # rows, or steps of a loop


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: threads do not survive a fork."""
    return ThreadPoolExecutor(max(32, available_cores()), thread_name_prefix="pdatalog")


def run_each(function: Callable[[T], R], pieces: Sequence[T], threads: int) -> list[R]:
    """`function` of each piece, in order. The caller only waits, so Ctrl-C reaches it at once;
    but with 0 `threads` it does the work itself, which suits small work."""
    if len(pieces) <= 1 or not threads:
        return [function(piece) for piece in pieces]
    waiting = list(enumerate(pieces))[::-1]
    results: dict[int, R] = {}

    def work() -> None:
        while True:
            try:
                place, piece = waiting.pop()
            except IndexError:
                return
            results[place] = function(piece)

    try:
        pool = _pool(os.getpid())
        for future in [pool.submit(work) for _ in range(min(threads, len(pieces)))]:
            while not wait([future], 0.1).done:
                pass  # once Polars is imported, Ctrl-C does not end a wait that has no limit
            future.result()
    finally:
        waiting.clear()
    return [results[place] for place in range(len(pieces))]


def slices(size: int, count: int) -> list[tuple[int, int]]:
    """`range(size)` cut into at most `count` nearly equal parts."""
    count = max(1, min(count, size))
    return [(size * i // count, size * (i + 1) // count) for i in range(count)]
