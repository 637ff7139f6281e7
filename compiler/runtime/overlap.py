"""Finds inputs that a program joins but that share no value: a sign of swapped columns."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

import numpy as np

from pra.compiler.ir.nodes import Input, Join, Node, walk
from pra.compiler.runtime.table import Table

Place = tuple[str, int]  # an input and its column


def joined_columns(root: Node) -> set[tuple[Place, Place]]:
    origins: dict[Node, list[set[Place]]] = {}
    pairs: set[tuple[Place, Place]] = set()
    for node in walk(root):
        if isinstance(node, Input):
            origins[node] = [{(node.name, column)} for column in range(node.arity)]
        elif isinstance(node, Join):
            by_name: dict[str, list[set[Place]]] = {}
            for goal in node.goals:
                for name, places in zip(goal.columns, origins[goal.source], strict=True):
                    by_name.setdefault(name, []).append(places if goal.default is None else set())
            for a, b in (pair for sides in by_name.values() for pair in combinations(sides, 2)):
                pairs.update(
                    (min(x, y), max(x, y)) for x, y in product(a - b, b - a) if x[0] != y[0]
                )
            origins[node] = [set().union(*by_name.get(name, ())) for name in node.head]
        else:
            below = [origins[child] for child in node.children if child.types == node.types]
            origins[node] = [set().union(*(b[at] for b in below)) for at in range(node.arity)]
    return pairs


def strangers(
    pairs: set[tuple[Place, Place]], tables: Mapping[str, Table]
) -> Iterator[tuple[Place, Place]]:
    for a, b in sorted(pairs):
        has_rows = all(name in tables and tables[name].size for name, _ in (a, b))
        # A sample nearly always shows a shared value, and spares a pass over all rows.
        if has_rows and not any(_overlap(tables, a, b, rows) for rows in (1 << 14, None)):
            yield a, b


def _overlap(tables: Mapping[str, Table], a: Place, b: Place, rows: int | None) -> bool:
    codes = []
    for name, column in (a, b):
        table = tables[name]
        if table.runs and table.runs[0] == column:
            codes.append(np.flatnonzero(np.diff(table.runs[1])))
        else:
            codes.append(table.part("column", (), column)[:rows])
    return bool(np.isin(codes[0], codes[1], kind="table").any())
