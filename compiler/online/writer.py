"""Writes nested loops that give a node's rows, for the constants that outer loops have bound.

No constant goes into the text, so nothing that a user wrote is ever run.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

from pra.compiler.ir.aggregators import COUNT_OF_ROW, WEIGHT, Aggregator, left, right
from pra.compiler.ir.expressions import ONE, Expr, Var, substitute, variables
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Let, Node, Union, walk
from pra.compiler.ir.traits import traits
from pra.compiler.online.cells import Cells
from pra.compiler.online.formulas import FUNCTIONS, Formulas, Unsuited, Value, on_logs

Bound = Mapping[int, str]  # by column, the name of the constant that it must have
Then = Callable[[list[str], Value], None]  # writes what is done with each row and its weight
Known = dict[str, Value]

_DEEPEST, _MOST_LINES = 18, 2000  # Python nests only 20 loops, and each union copies its reader


class Writer:
    def __init__(self, stored: Mapping[Node, Cells]) -> None:
        self.stored = stored
        self.objects: dict[str, Any] = dict(FUNCTIONS)
        self.lines: list[str] = []
        self._names = (f"v{number}" for number in count())
        self._depth = self._loops = 0
        self._given: dict[Node, str] = {}  # the function's arguments: lists of rows
        self._computed: dict[Node, str] = {}  # aggregates of those, as dicts of states

    def line(self, text: str) -> None:
        if len(self.lines) > _MOST_LINES or self._loops > _DEEPEST:
            raise Unsuited
        self.lines.append(" " * self._depth + text)

    def open(self, header: str) -> None:
        """Starts a block, which the enclosing `scope` ends."""
        self.line(header)
        self._depth, self._loops = self._depth + 1, self._loops + header.startswith("for")

    @contextmanager
    def scope(self) -> Iterator[None]:
        before = self._depth, self._loops
        yield
        self._depth, self._loops = before

    @contextmanager
    def function(self, name: str, inputs: Sequence[Node]) -> Iterator[None]:
        self._given, self._computed = {node: next(self._names) for node in inputs}, {}
        with self.scope():
            self.open(f"def {name}({', '.join(self._given.values())}):")
            self.line("out = []")
            yield
            self.line("return out")

    def names(self, number: int) -> list[str]:
        return [next(self._names) for _ in range(number)]

    def named(self, text: str) -> str:
        if text.isidentifier():
            return text
        self.line(f"{(name := next(self._names))} = {text}")
        return name

    def refer(self, thing: Any) -> str:
        self.objects[name := next(self._names)] = thing
        return name

    def formulas(self, known: Known) -> Formulas:
        return Formulas(known, self._names)

    def compute_ahead(self, root: Node) -> None:
        """Aggregates of the given rows are small, and are computed once for all their readers."""
        for node in walk(root):
            if isinstance(node, Aggregate) and self._is_given(node):
                self._computed[node] = self._groups(node, {})

    def _is_given(self, node: Node) -> bool:
        return not self._given.keys().isdisjoint(walk(node))

    def rows(self, node: Node, bound: Bound, then: Then) -> None:
        with self.scope():
            if node in self._given:
                row = self.names(node.arity)
                self.open(f"for {tuple_of(row)} in {self._given[node]}:")
                self._agree(row, bound)
                then(row, Value("1.0"))
            elif node in self.stored:
                self._stored(self.stored[node], bound, then)
            elif isinstance(node, Union):
                for each in node.inputs:
                    self.rows(each, bound, then)
            elif isinstance(node, Join):
                self._join(node, bound, then)
            elif isinstance(node, Aggregate):
                self._aggregate(node, bound, then)
            else:
                raise Unsuited

    def _agree(self, row: Sequence[str], bound: Bound) -> None:
        if tests := [f"{row[at]} == {name}" for at, name in bound.items() if row[at] != name]:
            self.open(f"if {' and '.join(tests)}:")

    def _stored(self, stored: Cells, bound: Bound, then: Then) -> None:
        cells, columns = self.refer(stored.cells), tuple(sorted(bound))
        known, (key, cell) = key_of([bound[at] for at in columns]), self.names(2)
        if len(bound) == stored.arity:
            self.open(f"if {cell} := {cells}.get({known}):")
            return then([bound[at] for at in columns], Value(f"{cell}[0]"))
        keys = f"{self.refer(stored.index(columns))}.get({known}, ())" if bound else cells
        row = self.names(stored.arity)
        self.open(f"for {key} in {keys}:")
        self.line(f"{key_of(row)} = {key}")
        then(row, Value(f"{cells}[{key}][0]"))

    def _aggregate(self, node: Aggregate, bound: Bound, then: Then) -> None:
        groups = self._computed.get(node) or self._groups(node, bound)
        aggregator, is_log = aggregator_of(node)
        row, state = self.names(node.arity), self.names(len(aggregator.lift))
        self.open(f"for {key_of(row)}, {key_of(state)} in {groups}.items():")
        self._agree(row, bound)
        then(row, Value(self.finished(aggregator, state), is_log))

    def _groups(self, node: Aggregate, bound: Bound) -> str:
        groups, aggregator = self.named("{}"), aggregator_of(node)[0]

        def add(row: list[str], weight: Value) -> None:
            key, new = self.named(key_of(row)), self.lifted(node, weight)
            with self.scope():
                self.open(f"if {key} in {groups}:")
                self.line(f"{key_of(old := self.names(len(new)))} = {groups}[{key}]")
                self.line(f"{groups}[{key}] = {key_of(self.merged(aggregator, old, new))}")
            self.line(f"else: {groups}[{key}] = {key_of(self.texts(new))}")

        self.rows(node.input, bound, add)
        return groups

    def lifted(self, node: Aggregate, weight: Value) -> list[Expr]:
        """One row's state. Its variables are Python's."""
        aggregator, is_log = aggregator_of(node)
        formulas = self.formulas({WEIGHT.name: weight})
        name = self.named(formulas.log(WEIGHT) if is_log else formulas.plain(WEIGHT))
        values: dict[str, Expr] = {WEIGHT.name: Var(name), COUNT_OF_ROW.name: ONE}
        return [substitute(part, values) for part in aggregator.lift]

    def merged(self, aggregator: Aggregator, old: Sequence[str], new: Sequence[Expr]) -> list[str]:
        values: dict[str, Expr] = {right(at).name: part for at, part in enumerate(new)}
        values |= {left(at).name: Var(name) for at, name in enumerate(old)}
        return self.texts([substitute(part, values) for part in aggregator.merge])

    def finished(self, aggregator: Aggregator, state: Sequence[str]) -> str:
        known = {left(at).name: Value(text) for at, text in enumerate(state)}
        return self.formulas(known).plain(aggregator.finish)

    def texts(self, exprs: Sequence[Expr]) -> list[str]:
        return [*map(self.formulas({name: Value(name) for name in variables(*exprs)}).plain, exprs)]

    def _join(self, join: Join, bound: Bound, then: Then) -> None:
        computed, used = {let.name for let in join.lets}, variables(*join.expressions)

        def go_on(steps: list[Goal | Let], tests: list[Expr], known: Known) -> None:
            formulas = self.formulas(known)
            for test in (ready := [test for test in tests if variables(test) <= known.keys()]):
                self.open(f"if {formulas.plain(test)}:")
            if not steps:
                row = [known[name].text for name in join.head]
                self._agree(row, bound)
                return then(row, formulas.value(join.weight))
            step = max(steps, key=lambda step: self._urgency(step, known))
            rest = [s for s in steps if s is not step], [t for t in tests if t not in ready]
            if isinstance(step, Let):
                value = Value(self.named(formulas.plain(step.value)))
                return go_on(*rest, known | {step.name: value})

            def matched(row: list[str], weight: Value) -> None:
                if step.weight in used:
                    weight = weight._replace(text=self.named(weight.text))
                found = dict(zip(step.columns, map(Value, row), strict=True))
                go_on(*rest, found | known | {step.weight: weight})

            keys = {at: known[name].text for at, name in enumerate(step.columns) if name in known}
            if step.default is None:
                self.rows(step.source, keys, matched)
            else:
                self._look_up(step.source, keys, formulas.plain(step.default), matched)

        start = {
            join.head[at]: Value(x) for at, x in bound.items() if join.head[at] not in computed
        }
        go_on([*join.goals, *join.lets], list(join.conditions), start)

    def _urgency(self, step: Goal | Let, known: Known) -> tuple[int, int]:
        """Tests first, then the item's own rows, then what has the fewest columns left open."""
        if isinstance(step, Let):
            return 3 * (variables(step.value) <= known.keys()), 0
        unknown = len(set(step.columns) - known.keys())
        if step.default is not None:
            return 3 * (not unknown and variables(step.default) <= known.keys()), 0
        return 4 if not unknown else 2 if self._is_given(step.source) else 1, -unknown

    def _look_up(self, node: Node, bound: Bound, default: str, then: Then) -> None:
        row, (weight,) = list(bound.values()), self.names(1)
        if node in self.stored:
            cell = self.named(f"{self.refer(self.stored[node].cells)}.get({key_of(row)})")
            return then(row, Value(f"({cell}[0] if {cell} else {default})"))
        found = self.named("[]")

        def add(_: list[str], value: Value) -> None:
            self.line(f"{found}.append({self.formulas({WEIGHT.name: value}).plain(WEIGHT)})")

        self.rows(node, bound, add)
        self.open(f"for {weight} in {found} or ({default},):")
        then(row, Value(weight))


def aggregator_of(node: Aggregate) -> tuple[Aggregator, bool]:
    """How the node's states merge, and whether they are logarithms."""
    return (on_logs(node.aggregator), True) if traits(node).wide else (node.aggregator, False)


def tuple_of(texts: Sequence[str]) -> str:
    return f"({''.join(f'{text}, ' for text in texts)})"


def key_of(texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else tuple_of(texts)
