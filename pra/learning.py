"""What a model has learnt: its rows, and the work done on them, brought up to date on demand."""

import threading
from collections.abc import Mapping

from pra.compiler.bag import Bag
from pra.compiler.ir.expressions import can_fail
from pra.compiler.ir.nodes import Input, Join, walk
from pra.compiler.runtime.executable import Bound, Executable
from pra.compiler.runtime.piles import concatenated, without
from pra.compiler.runtime.updates import Summary, keys_for

# With fewer rows than this, binding afresh is quicker than merging states.
FEW_ROWS = 20_000


class Learning:
    """An update only checks and queues its rows. The next call does the work, for all of them."""

    def __init__(self, executable: Executable, data: Mapping[str, Bag], origin: str) -> None:
        self._executable, self._read = executable, executable.plan.inputs
        self._kinds = executable.universe.copy()
        self._learnt = {name: [self._checked(name, bag)] for name, bag in data.items()}
        self._queued: dict[str, list[Bag]] = {}
        self._rows = sum(bag.size for bag in data.values())
        self._summary: Summary | None = None
        self._bound: Bound | None = self._bind(self.data())
        self._origin = origin
        self._is_eager: bool | None = None
        self._lock = threading.RLock()

    def _checked(self, name: str, bag: Bag) -> Bag:
        return (
            self._kinds.checked(bag, self._read[name].node.types, name)
            if name in self._read
            else bag
        )

    def _bind(self, data: Mapping[str, Bag]) -> Bound:
        return self._executable.bind(self._needed(data))

    def _needed(self, data: Mapping[str, Bag]) -> dict[str, Bag]:
        return {name: bag for name, bag in data.items() if name in self._read}

    def data(self) -> dict[str, Bag]:
        """Every row, as one bag for each relation."""
        return {n: concatenated([bag, *self._queued.get(n, ())]) for n, bag in self._old().items()}

    def _old(self) -> dict[str, Bag]:
        self._learnt = {name: [concatenated(bags)] for name, bags in self._learnt.items()}
        return {name: bags[0] for name, bags in self._learnt.items()}

    def snapshot(self) -> dict[str, Bag]:
        with self._lock:
            return self.data()

    def add(self, new: Mapping[str, Bag]) -> None:
        with self._lock:
            kinds = self._kinds
            self._kinds = kinds.copy()
            try:
                new = {name: self._checked(name, bag).copy() for name, bag in new.items()}
                for name in new.keys() - self._read.keys():  # only to see that they fit
                    concatenated(
                        [self._learnt[name][-1], *self._queued.get(name, ())[-1:], new[name]]
                    )
                if self.can_fail():
                    self._advance(new)
                    return
            except BaseException:
                self._kinds = kinds
                raise
            self._bound = None
            for name, bag in new.items():
                self._queued.setdefault(name, []).append(bag)

    def remove(self, gone: Mapping[str, Bag]) -> None:
        with self._lock:
            data = self.data()
            for name, bag in gone.items():
                data[name] = without(data[name], self._checked(name, bag), name)
            self._bound = self._bind(data) if self.can_fail() else None
            self._learnt = {name: [bag] for name, bag in data.items()}
            self._queued, self._summary = {}, None
            self._rows = sum(bag.size for bag in data.values())

    def bound(self) -> Bound:
        if (bound := self._bound) is None:
            with self._lock:
                if self._bound is None:
                    self._advance({name: concatenated(bags) for name, bags in self._queued.items()})
                bound = self._bound
        assert bound
        return bound

    def _advance(self, new: Mapping[str, Bag]) -> None:
        """Learns `new`, which includes all that is queued. A failure changes nothing."""
        summary, needed = self._summary, self._needed(new)
        if summary and not summary.accepts(needed):
            summary = None
        if not summary and needed and self._rows >= FEW_ROWS:
            old = self._needed(self._old())
            if keys := keys_for(self._executable.plan, old, needed):
                summary = Summary.of(self._executable, old, keys)
        if summary and summary.accepts(needed):
            summary = summary.extended(needed)
            bound = summary.bound()
        else:
            every = {
                n: concatenated([bag, new[n]]) if n in new else bag
                for n, bag in self._old().items()
            }
            summary, bound = None, self._bind(every)
            self._learnt = {name: [bag] for name, bag in every.items()}
            self._rows, new = sum(bag.size for bag in every.values()), {}
        for name, bag in new.items():
            self._learnt[name].append(bag)
            self._rows += bag.size
        self._queued, self._summary, self._bound = {}, summary, bound

    def can_fail(self) -> bool:
        """Whether one of the author's own rules could reject learnt rows, with a division by zero,
        say. Updates are then worked through at once, so that a bad one is refused."""
        if self._is_eager is None:
            joins = (node for node in walk(self._executable.plan.root) if isinstance(node, Join))
            self._is_eager = any(
                join.rule and join.rule.site and join.rule.site.origin == self._origin
                and any(map(can_fail, join.expressions))
                and all(n.name in self._learnt for n in walk(join) if isinstance(n, Input))
                for join in joins
            )  # fmt: skip
        return self._is_eager
