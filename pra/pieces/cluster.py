"""Works on the pieces with Dask's workers. Dask shuffles, schedules, and redoes what is lost."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from logging import CRITICAL
from typing import Any, ClassVar

from pra.compiler.errors import Error
from pra.pieces.sources import Scan, Source

try:
    import dask
    import dask.dataframe as dd
    import pandas as pd
    from distributed import Client, Future, KilledWorker, LocalCluster
except ImportError:
    raise Error("running on a cluster needs an extra", fix="Install pdatalog[dask].") from None


@dataclass(frozen=True)
class Cluster:
    client: Client
    threads: ClassVar[int] = 1  # for each task: a worker's own threads run several

    @staticmethod
    def current() -> "Cluster":
        try:
            return Cluster(Client.current())
        except ValueError:
            raise Error(
                "a Dask data frame needs a cluster, and there is none",
                fix="Start a `distributed.Client` first, or use pra.scan() on one machine.",
            ) from None

    def submit(self, function: Callable[..., Any], *arguments: Future) -> Future:
        return self.client.submit(function, *arguments, pure=False)

    def put(self, value: Any) -> Future:
        """As a task, since scattered data is lost with the workers that hold it."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self.submit(partial(_given, value))

    def keep(self, work: Future) -> Future:
        with _failures():
            if error := work.exception():
                raise error
        return work

    def fetch(self, work: Future) -> Any:
        with _failures():
            return work.result()

    def cut(self, source: Source, key: int | None, count: int) -> list[Future]:
        frame = to_dask(source.data) if isinstance(source.data, Scan) else source.data
        if key is not None:
            # Equal constants must hash alike, whatever type each frame stores them in.
            column = frame[source.headings[key]]
            value = column.astype("string") if source.is_text(key) else column.astype(float) + 0.0
            frame = frame.assign(_piece=value).shuffle("_piece", True, npartitions=count)
            frame = frame.drop(columns="_piece")
        pieces: list[Future] = self.client.compute(frame.to_delayed())
        assert key is None or len(pieces) == count
        return pieces


def _given(value: Any) -> Any:
    return value


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise Error(
            "every worker that took one of the tasks died, most likely for want of memory",
            fix="Use more partitions or larger workers. explain() shows what must fit in one.",
        ) from None
    except CancelledError:
        raise Error("the cluster no longer holds this: was its client closed?") from None


def to_dask(source: Scan) -> Any:
    try:
        return dd.read_parquet(source.path)
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {source.path} as Parquet: {error}") from None


def survey(frame: Any, most: int) -> tuple[int, Any]:
    """How many rows there are, and about `most` of them."""
    cluster, pieces = Cluster.current(), frame.to_delayed()
    look = dask.delayed(partial(_look, most // len(pieces) + 1))
    sizes, heads = zip(
        *map(cluster.fetch, cluster.client.compute(list(map(look, pieces)))), strict=True
    )
    return sum(sizes), pd.concat([head for head in heads if len(head)] or heads[:1])


def _look(most: int, piece: Any) -> tuple[int, Any]:
    return len(piece), piece.head(most)


@contextmanager
def connected(address: str | None = None, workers: int | None = None) -> Iterator[Client]:
    """A client of the scheduler at `address`, or else of so many new processes on loopback."""
    if address is None:
        with (
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=CRITICAL,
            ) as cluster,
            Client(cluster) as client,
        ):
            yield client
        return
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client
