"""Showing what a command is busy with."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Steps:
    """Times named steps, and shows the current one if standard error is a terminal."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

        console = Console(stderr=True)
        columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
        quiet = not console.is_terminal
        with Progress(
            *columns, console=console, transient=True, disable=quiet, redirect_stdout=False
        ) as progress:
            progress.add_task(name, total=None)
            start = time.perf_counter()
            yield
            self.seconds[name] = time.perf_counter() - start
