"""Tiny random databases, with duplicates, gaps, zeros and ties, and ways to make them smaller."""

from collections.abc import Iterator, Sequence
from itertools import count, permutations
from random import Random

from pra.compiler.ir import expressions as ir
from pra.compiler.ir import nodes
from pra.compiler.ir.nodes import Constant
from pra.compiler.symbolic.assumptions import having
from pra.compiler.symbolic.question import Question
from pra.compiler.symbolic.shapes import column_names

Data = dict[str, list[tuple[tuple[Constant, ...], float]]]
_Column = tuple[str, int]

# Sums of these are exact in floating point, so a divisor that should be 0 is.
_WEIGHTS = ((1,), (1, 2, 3), (1, 0.5, 0.25, 0.75), (1,), (1, 0.5, 0), (1, 2, 0.5, 0, -1, -2))
_MAX_COPIES = 200


class Domain:
    """The values of columns that the programs link."""

    def __init__(self, stem: str) -> None:
        self.stem, self.numeric = stem, False
        self.mentioned: list[Constant] = []

    def value(self, place: int) -> Constant:
        return place + 1 if self.numeric else f"{self.stem}{place + 1}"


class Samples:
    def __init__(self, question: Question) -> None:
        self._inputs = question.inputs
        self._domains = _domains(question)
        self._kinds = {
            kind: having(kind, question.assumptions)
            for kind in ("unit", "unique", "positive", "nonnegative")
        }
        every = list(nodes.walk(*question.roots))
        limits = {int(x.limit.value) for x in every if isinstance(x, nodes.Rank) and x.limit}
        self._limits = sorted(limit for limit in limits if 1 < limit <= _MAX_COPIES)
        conditions = [c for x in every if isinstance(x, nodes.Join) for c in x.conditions]
        numbers = {p.value for c in conditions for p in ir.parts(c) if isinstance(p, ir.Number)}
        self._thresholds = [x + step for x in sorted(numbers) for step in (0, -1, 1)]

    def draw(self, random: Random, turn: int) -> Data:
        """Early turns are plain, so that a counterexample is as natural as it can be."""
        weights = [*_WEIGHTS[turn % len(_WEIGHTS)], *self._thresholds * (turn % 5 == 4)]
        size = 2 + turn % 7 // 4
        pools = {}
        for domain in dict.fromkeys(self._domains.values()):
            extra = [0, -1, *self._thresholds] if domain.numeric and turn % 2 else []
            special = [*domain.mentioned, *extra]
            pools[domain] = [*map(domain.value, range(size))]
            pools[domain] += random.sample(special, min(len(special), size))
        data = {}
        for name, arity in self._inputs.items():
            fewest = int(turn < 40 or turn % 4 > 0)
            rows = random.randint(fewest, 1 + (size + turn % 2) * max(arity, 1))
            columns = [pools[self._domains[name, place]] for place in range(arity)]
            allowed = self._allowed(name, weights)
            data[name] = [
                (tuple(map(random.choice, columns)), random.choice(allowed)) for _ in range(rows)
            ]
            if name in self._kinds["unique"]:
                data[name] = list(dict(data[name]).items())
        return self._crowded(data, random) if self._limits and turn % 3 == 2 else data

    def _allowed(self, name: str, weights: Sequence[float]) -> list[float]:
        kinds = {kind for kind, names in self._kinds.items() if name in names}
        signed = (w for w in weights if w >= 0 or "nonnegative" not in kinds)
        return [1] if "unit" in kinds else [w for w in signed if w > 0 or "positive" not in kinds]

    def _crowded(self, data: Data, random: Random) -> Data:
        """Copies one value's rows under new values, for a top-k to have something to cut."""
        if not (values := self._values(data)):
            return data
        domain, value = random.choice(values)
        copies = [domain.value(place + 3) for place in range(random.choice(self._limits))]
        twins = [self._replaced(data, domain, value, copy) for copy in copies]
        return {
            name: rows + [row for twin in twins for row in twin[name] if row not in rows]
            for name, rows in data.items()
        }

    def _values(self, data: Data) -> list[tuple[Domain, Constant]]:
        cells = (
            (self._domains[name, place], value)
            for name, rows in data.items()
            for row, _ in rows
            for place, value in enumerate(row)
        )
        return list(dict.fromkeys(cells))

    def _replaced(self, data: Data, domain: Domain, old: Constant, new: Constant) -> Data:
        def cell(name: str, place: int, value: Constant) -> Constant:
            return new if (self._domains[name, place], value) == (domain, old) else value

        return {
            name: [(tuple(cell(name, *each) for each in enumerate(row)), w) for row, w in rows]
            for name, rows in data.items()
        }

    def smaller(self, data: Data) -> Iterator[Data]:
        """Each way to drop a value or a row, merge or renumber values, or make a weight 1."""
        values = self._values(data)
        for domain, value in values:
            marked = self._replaced(data, domain, value, "")
            yield {
                name: [row for row in rows if row in marked[name]] for name, rows in data.items()
            }
        places = [(name, i) for name, rows in data.items() for i in range(len(rows))]
        for name, i in places:
            yield {**data, name: data[name][:i] + data[name][i + 1 :]}
        if len(values) <= 12:
            for (domain, old), (other, new) in permutations(values, 2):
                if domain is other and str(new) < str(old):
                    yield self._replaced(data, domain, old, new)
        for domain, value in values:
            free = (x for x in map(domain.value, count()) if (domain, x) not in values)
            if value not in domain.mentioned and str(lowest := next(free)) < str(value):
                yield self._replaced(data, domain, value, lowest)
        for name, i in places:
            if data[name][i][1] != 1:
                yield {**data, name: [*data[name][:i], (data[name][i][0], 1), *data[name][i + 1 :]]}


def _domains(question: Question) -> dict[_Column, Domain]:
    """Columns share a domain if any of the plans gives them one type."""
    groups: list[set[tuple[object, int]]] = []
    stems: dict[_Column, str] = {}
    for number, plan in enumerate(question.plans):
        for node in nodes.walk(plan.root):
            if isinstance(node, nodes.Join):
                labels = {name: label for label, name in node.rule.shown} if node.rule else {}
                for goal in node.goals:
                    for place, variable in enumerate(goal.columns):
                        if variable in labels:
                            column = (getattr(goal.source, "name", ""), place)
                            stems.setdefault(column, labels[variable].lower())
            if isinstance(node, nodes.Input | nodes.Named) and node.name in question.inputs:
                for place, each in enumerate(node.types):
                    if isinstance(node, nodes.Named) and column_names(node)[place] != "x":
                        stems.setdefault((node.name, place), column_names(node)[place])
                    link = {(node.name, place), (number, each)}
                    joined = link.union(*(group for group in groups if group & link))
                    groups = [*(group for group in groups if not group & link), joined]
    domains: dict[_Column, Domain] = {}
    for group in groups:
        columns = sorted((name, place) for name, place in group if isinstance(name, str))
        stem = min((stems.get(column, "x")[:1] for column in columns), key=lambda s: (s == "x", s))
        domain = Domain(stem if stem.isascii() and stem.isalpha() else "x")
        domains.update(dict.fromkeys(columns, domain))
        for number, plan in enumerate(question.plans):
            types = {each for owner, each in group if owner == number}
            domain.mentioned += _constants(plan.root, types, question.facts_as_data)
            domain.numeric |= any(plan.types[each].kind == "number" for each in types)
        domain.numeric |= any(not isinstance(value, str) for value in domain.mentioned)
    return domains


def _constants(root: nodes.Node, types: set[int], data: Sequence[str]) -> list[Constant]:
    """The constants of these types in a plan's rules, and in the facts that are not data."""
    every = nodes.walk(root, stop=lambda node: isinstance(node, nodes.Named) and node.name in data)
    return [
        value
        for node in every
        if isinstance(node, nodes.Rows)
        for row, _ in node.rows
        for value, each in zip(row, node.types, strict=True)
        if each in types
    ]
