"""Guesses how many rows a node has, assuming that values are spread evenly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod

from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Rank, Rows, Unary, Union, walk


@dataclass(frozen=True)
class Size:
    rows: float
    distinct: tuple[float, ...]  # values in each column

    @staticmethod
    def of(rows: float, distinct: Iterable[float]) -> "Size":
        rows = min(max(rows, 1.0), 1e30)
        return Size(rows, tuple(max(1.0, min(rows, each)) for each in distinct))


class Estimates:
    def __init__(self, known: Mapping[Node, Size]) -> None:
        self._sizes = dict(known)

    def __getitem__(self, node: Node) -> Size:
        if node not in self._sizes:
            for each in walk(node, stop=self._sizes.__contains__):
                if each not in self._sizes:
                    self._sizes[each] = self._guess(each)
        return self._sizes[node]

    def fanout(self, goal: Goal, bound: Mapping[str, float]) -> float:
        """The goal's rows for each binding; `bound` says how many values each variable takes."""
        size = self[goal.source]
        pairs = zip(goal.columns, size.distinct, strict=True)
        rows = size.rows / prod(max(own, bound[name]) for name, own in pairs if name in bound)
        return rows if goal.default is None else max(rows, 1.0)

    def bind(self, goal: Goal, bound: Mapping[str, float]) -> dict[str, float]:
        """`bound`, after the goal."""
        after = dict(bound)
        if goal.default is None:
            for name, own in zip(goal.columns, self[goal.source].distinct, strict=True):
                after[name] = min(own, bound.get(name, own))
        return after

    def matches(self, goals: Iterable[Goal]) -> tuple[float, dict[str, float]]:
        """How many matches the goals have, and how many values each variable takes."""
        rows, bound = 1.0, dict[str, float]()
        for goal in goals:
            if goal.default is None:
                rows, bound = min(rows * self.fanout(goal, bound), 1e30), self.bind(goal, bound)
        return rows, bound

    def _guess(self, node: Node) -> Size:
        match node:
            case Rows(rows=rows):
                return Size.of(len(rows), [len(rows)] * node.arity)
            case Join():
                count, bound = self.matches(node.goals)
                return Size.of(count, [bound.get(name, count) for name in node.head])
            case Union(inputs=inputs):
                sizes = [self[child] for child in inputs]
                columns = zip(*(size.distinct for size in sizes), strict=True)
                return Size.of(sum(size.rows for size in sizes), map(max, columns))
            case Aggregate():
                below = self[node.input]
                keys = below.distinct[: node.key_count]
                count = min(below.rows, prod(keys))
                return Size.of(count, keys + (count,) * (node.arity - len(keys)))
            case Rank(limit=limit) if limit:
                below = self[node.input]
                groups = prod(below.distinct[key] for key in node.keys)
                return Size.of(min(below.rows, groups * limit.value), below.distinct)
            case Unary():
                return self[node.input]
        count = max((self[child].rows for child in node.children), default=1.0)
        return Size.of(count, [count] * node.arity)
