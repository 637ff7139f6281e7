"""What runs where the pieces are. Only bags of constants pass between tasks, never codes."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import psutil

from pra.compiler.bag import Bag
from pra.compiler.errors import Error
from pra.compiler.ir.plan import Plan
from pra.compiler.runtime.executable import Bound, Executable
from pra.compiler.runtime.piles import column_at, stacked

# Merging holds the rows as they came, as codes, stacked, and as the result.
_COPIES = 4


class Stage:
    """A plan with some of its data. A process that gets one binds it once, for all its tasks."""

    def __init__(self, executable: Executable, data: Mapping[str, Bag]) -> None:
        self.executable, self.data = executable, data
        self._bound: Bound | None = None
        self._lock = threading.Lock()

    @staticmethod
    def of(plan: Plan, threads: int, data: Mapping[str, Bag]) -> "Stage":
        return Stage(Executable(plan, threads), data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stage.of, (self.executable.plan, self.executable.threads, self.data)

    def bound(self) -> Bound:
        with self._lock:
            self._bound = self._bound or self.executable.bind(_aligned(self.data))
            return self._bound


def give(names: Sequence[str], stage: Stage, *bags: Bag) -> Stage:
    return Stage(stage.executable, {**stage.data, **dict(zip(names, bags, strict=True))})


def call(names: Sequence[str], stage: Stage, *bags: Bag) -> Bag:
    return _trimmed(stage.bound().call(_aligned(dict(zip(names, bags, strict=True)))))


def merge(what: str, stage: Stage, *bags: Bag) -> Bag:
    """The stage's result, where its one input is all these rows."""
    executable = stage.executable
    ((name, port),) = executable.plan.inputs.items()
    require_room(what, sum(bag.size for bag in bags), port.node.arity)
    universe = executable.universe.copy()
    table = stacked([universe.load(bag.copy(), port.node.types, what) for bag in bags])
    return _trimmed(Bound(executable, {name: table}, universe).call({}))


def require_room(what: str, rows: int, columns: int) -> None:
    size, free = _COPIES * 8 * rows * (columns + 1), psutil.virtual_memory().available
    if size > free:
        raise Error(
            f"{what} must be in one place, where {rows:,} rows need {size / 1e9:,.1f} GB,"
            f" and {free / 1e9:,.1f} GB are free",
            fix="explain() shows what can be split, in its stage `pieces`.",
        )


def _aligned(data: Mapping[str, Bag]) -> dict[str, Bag]:
    """Arrays that came over a network may start at any byte, which kernels cannot read."""
    return {name: bag.copy() for name, bag in data.items()}


def _trimmed(bag: Bag) -> Bag:
    """Without the labels that no row uses, which may be a whole model's."""
    columns = tuple(column_at(column, slice(None)) for column in bag.columns)  # type: ignore[arg-type]
    return Bag(columns, bag.size, bag.weights, bag.counts)
