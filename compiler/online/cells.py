"""An aggregate's groups, kept up to date row by row."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

Key = Any  # a tuple of constants, but a single constant stands alone
State = tuple[float, ...]
Merge = Callable[[State, State], State]


class Cells:
    """For each key a cell: the group's weight, and then its aggregator's state."""

    def __init__(self, arity: int) -> None:
        self.arity = arity
        self.cells: dict[Key, State] = {}
        self._indexes: dict[tuple[int, ...], tuple[Callable[[Key], Key], dict[Key, Any]]] = {}
        self._tallies: list[tuple[Callable[[Key], Key], Cells]] = []

    def index(self, columns: tuple[int, ...]) -> dict[Key, dict[Key, None]]:
        """The keys, by their constants in some columns. Ask before there are any."""
        return self._indexes.setdefault(columns, (self._projection(columns), {}))[1]

    def tally(self, columns: tuple[int, ...]) -> "Cells":
        """How many keys agree on some columns. Ask before there are any."""
        self._tallies.append((self._projection(columns), Cells(len(columns))))
        return self._tallies[-1][1]

    @property
    def is_tallied(self) -> bool:
        return bool(self._tallies)

    def _projection(self, columns: tuple[int, ...]) -> Callable[[Key], Key]:
        if not columns:
            return lambda key: ()
        return itemgetter(*columns) if self.arity > 1 else lambda key: key

    def put(self, key: Key, cell: State) -> None:
        if key not in self.cells:
            for project, index in self._indexes.values():
                index.setdefault(project(key), {})[key] = None
            for project, tally in self._tallies:
                tally._count(project(key), 1.0)
        self.cells[key] = cell

    def remove(self, key: Key) -> None:
        del self.cells[key]
        for project, index in self._indexes.values():
            del index[project(key)][key]
            if not index[project(key)]:
                del index[project(key)]
        for project, tally in self._tallies:
            tally._count(project(key), -1.0)

    def _count(self, key: Key, change: float) -> None:
        if count := self.cells.get(key, (0.0,))[0] + change:
            self.put(key, (count,))
        else:
            self.remove(key)


class Sliding:
    """Lets the oldest row of a group leave, by merges alone: subtracting it would let rounding
    errors pile up, and a constant's variance would not come back to 0.

    Each group is a queue made of two stacks, so a row costs a few merges, whatever the window.
    """

    def __init__(self, cells: Cells, merge: Merge, finish: Callable[[State], float]) -> None:
        self._cells, self._merge, self._finish = cells, merge, finish
        # Each old row merged with the later old ones, oldest last; the new rows; their merge.
        self._queues: dict[Key, tuple[list[State], list[State], list[State]]] = {}

    def push(self, key: Key, state: State) -> tuple["Sliding", Key]:
        if key not in self._queues:
            self._queues[key] = [], [], []
        old, new, merged = self._queues[key]
        new.append(state)
        merged[:] = [self._merge(merged[0], state) if merged else state]
        self._show(key, old[-1:] + merged)
        return self, key

    def pop(self, key: Key) -> None:
        old, new, merged = self._queues[key]
        if not old:
            merged.clear()
            while new:
                old.append(self._merge(new.pop(), old[-1]) if old else new.pop())
        old.pop()
        if old or new:
            self._show(key, old[-1:] + merged)
        else:
            del self._queues[key]
            self._cells.remove(key)

    def _show(self, key: Key, states: list[State]) -> None:
        state = self._merge(*states) if len(states) == 2 else states[0]
        self._cells.put(key, (self._finish(state),))
