"""Writes one join as nested loops that add each match to a list."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, groupby

from pra.compiler.ir.expressions import (
    ONE,
    Call,
    Expr,
    Var,
    can_fail,
    factors,
    parts,
    product,
    substitute,
    variables,
)
from pra.compiler.ir.nodes import STATE, Goal
from pra.compiler.ir.traits import traits, unit_weights, wide_variables
from pra.compiler.loops.arithmetic import Value, comparison, value_of
from pra.compiler.loops.bindings import equated
from pra.compiler.loops.lists import RowList
from pra.compiler.loops.pipeline import Loop, Nest, Stage
from pra.compiler.loops.source import FAULT, Fault, Source
from pra.compiler.loops.sums import RowSums
from pra.kernels.indexes import NOWHERE

FAULT_WIDTH = 32  # the most variables that an error shows


class NestWriter:
    def __init__(
        self, source: Source, nest: Nest, lists: Mapping[Stage, RowList], coded: Collection[int]
    ) -> None:
        self.source, self.nest, self.lists, self.coded = source, nest, lists, coded
        self.join = join = nest.join
        self.types, self.wide = join.variable_types, wide_variables(join)
        self.codes: dict[str, str] = {}  # of the variables that have one
        self.known: dict[Expr, Value] = {}
        self.bound: set[str] = set()
        self.counts: list[str] = []
        self.lets, self.conditions = list(join.lets), list(join.conditions)
        self.suspects: list[Value] = []  # NaN in one of these is an error, if the match survives
        self.fallible = any(map(can_fail, join.expressions))
        self.weight = self._ordered_by_loop(substitute(join.weight, unit_weights(join)))
        shown = join.rule.shown if join.rule and self.fallible else ()
        self.shown = [(label, name) for label, name in shown if name in self.types][:FAULT_WIDTH]
        columns = [name for goal in join.goals for name in goal.columns]
        self.needed = {
            *join.head,
            *variables(*join.expressions),
            *(name for name in columns if columns.count(name) > 1),
            *(name for _, name in self.shown),
        }

    def write(self, target: RowList, sliced: bool) -> None:
        """With `sliced`, the first loop covers only the rows from `lo` to `hi`."""
        with self.source.scope():
            if self.nest.outer:
                self._bind_code(self.nest.outer, "key")
            for loop in self.nest.loops:
                self._settle()
                if loop.access == "matrix":
                    assert isinstance(target, RowSums)
                    return self._pick_row(loop, target)
                if len(loop.keys) < len(loop.goal.columns) and loop.access != "grid":
                    self._hoist(self.weight)
                if loop.access in ("grid", "bits"):
                    self._read_grid(loop)
                elif loop.stage:
                    self._read_list(loop, self.lists[loop.stage])
                else:
                    self._read_table(loop, sliced and loop is self.nest.loops[0])
            self._settle()
            weight = self._checked(self.weight)
            target.add([self._head(name) for name in self.join.head], weight, self._count())

    def _ordered_by_loop(self, weight: Expr) -> Expr:
        """The same product, with outer loops' factors first, so that those can be hoisted."""
        depth = {self.nest.outer: -1}
        for place, loop in enumerate(self.nest.loops):
            depth = dict.fromkeys(loop.goal.names, place) | depth
        last = len(self.nest.loops)

        def level(factor: Expr) -> int:
            return max((depth.get(name, last) for name in variables(factor)), default=-1)

        result: Expr = ONE
        for _, here in groupby(sorted(factors(weight), key=level), key=level):
            result = product([result, *here])
        return result

    def _head(self, name: str) -> str:
        is_let = any(let.name == name for let in self.join.lets)
        if name in self.codes and not is_let:
            return self.codes[name]
        value = self.known[Var(name)]
        return value.text if self.types[name] == STATE else value.as_wide(False)

    def _count(self) -> str | None:
        return f"({' * '.join(self.counts)})" if self.counts else None

    def _value(self, expr: Expr) -> Value:
        for name in sorted(variables(expr)):
            if Var(name) not in self.known:
                numbers = self.source.domain(self.types[name], "numbers")
                self.known[Var(name)] = Value(f"{numbers}[{self.codes[name]}]")
        return value_of(expr, self.known, self.source)

    def _assign(self, hint: str, value: Value) -> Value:
        name = self.source.name(hint)
        self.source.line(f"{name} = {value.text}")
        return Value(name, value.wide)

    def _hoist(self, expr: Expr) -> None:
        """Computes now the parts of `expr` that the coming loop cannot change."""
        if isinstance(expr, Call) and expr not in self.known:
            if variables(expr) <= self.bound:
                self.known[expr] = self._assign("fixed", self._value(expr))
            else:
                for arg in expr.args:
                    self._hoist(arg)

    def _settle(self) -> None:
        """Computes the variables, and tests the conditions, that have become possible."""
        for let in list(self.lets):
            if variables(let.value) <= self.bound:
                self.lets.remove(let)
                value = self.known[Var(let.name)] = self._assign(let.name, self._value(let.value))
                self.bound.add(let.name)
                self.suspects.append(value)
        for condition in list(self.conditions):
            if variables(condition) <= self.bound:
                self.conditions.remove(condition)
                assert isinstance(condition, Call)
                self.source.open(f"if {self._test(condition)}:")

    def _test(self, condition: Call) -> str:
        names = [arg.name for arg in condition.args if isinstance(arg, Var)]
        names = [name for name in names if name in self.codes]
        if len(names) == 2 and self.types[names[0]] == self.types[names[1]]:
            a, b = (self.codes[name] for name in names)
            if condition.op in ("==", "!="):
                return f"{a} {condition.op} {b}"
            order = self.source.domain(self.types[names[0]], "order")
            return f"{order}[{a}] {condition.op} {order}[{b}]"
        sides = [self._value(arg) for arg in condition.args]
        if not self.fallible:
            return comparison(condition.op, *sides)
        sides = [self._assign("side", side) for side in sides]
        self.suspects += sides
        return " or ".join([comparison(condition.op, *sides), *(side.is_nan for side in sides)])

    def _checked(self, expr: Expr) -> Value:
        """The value of `expr`, after reporting any failure in this match."""
        value = self._assign("weight", self._value(expr))
        if self.fallible:
            source = self.source
            with source.scope(f"if {' or '.join(x.is_nan for x in (value, *self.suspects))}:"):
                shown: list[tuple[str, int | None]] = []
                for label, name in self.shown:
                    if name in self.bound:
                        text = self.codes.get(name) or self.known[Var(name)].as_wide(False)
                        source.line(f"fault[{len(shown)}] = {text}")
                        shown.append((label, self.types[name] if name in self.codes else None))
                source.line(f"return {FAULT - len(source.faults)}")
                source.faults.append(Fault(self.join.rule, tuple(shown), tuple(self._operations())))
        return value

    def _operations(self) -> Iterator[str]:
        every = chain.from_iterable(map(parts, self.join.expressions))
        yield from sorted({part.op for part in every if isinstance(part, Call)})

    def _bind_code(self, name: str, text: str) -> None:
        self.codes[name] = text
        self.bound.add(name)

    def _key(self, name: str) -> str:
        """The code of a bound variable. A computed number that no row holds gets one of no row."""
        if name in self.codes:
            return self.codes[name]
        if name not in self.bound:  # a condition says what it must be
            value = equated(self.join, self.bound, self.coded)[name]
            other = value.name if isinstance(value, Var) else ""
            if other in self.codes and self.types[other] == self.types[name]:
                return self.codes.setdefault(name, self.codes[other])
            return self.codes.setdefault(name, self._code_of(name, self._value(value)))
        return self._code_of(name, self.known[Var(name)])

    def _code_of(self, name: str, value: Value) -> str:
        arrays = (
            self.source.domain(self.types[name], a) for a in ("sorted_numbers", "sorted_codes")
        )
        number = value.as_wide(False)
        return self._assign("code", Value(f"code_of({', '.join(arrays)}, {number})")).text

    def _unbound(self, loop: Loop) -> list[int]:
        columns = enumerate(loop.goal.columns)
        return [at for at, name in columns if at not in loop.keys and name in self.needed]

    def _bind_row(
        self, goal: Goal, columns: Mapping[int, str], weight: Value, count: str | None, found: str
    ) -> None:
        """Names a row's parts. For a lookup they are valid only where `found` holds."""
        for at, text in columns.items():
            name = goal.columns[at]
            is_wide = self.types[name] == STATE and traits(goal.source).wide
            value = self._assign(name, Value(text, is_wide))
            if self.types[name] in self.coded:
                self.codes[name] = value.text
            else:
                self.known[Var(name)] = value
        if goal.default is not None:
            wide = goal.weight in self.wide
            default = self._value(goal.default).as_wide(wide)
            weight = Value(f"{weight.as_wide(wide)} if {found} else {default}", wide)
            count = count and f"{count} if {found} else 1.0"
        if goal.weight in self.needed:
            self.known[Var(goal.weight)] = self._assign("w", weight)
            if goal.default is not None and can_fail(goal.default):
                self.suspects.append(self.known[Var(goal.weight)])
        if count:
            self.counts.append(self._assign("count", Value(count)).text)
        self.bound |= goal.names

    def _walk(self, goal: Goal, start: str, stop: str) -> str:
        """Opens the loop over a goal's rows. A lookup with none still goes round once."""
        row = self.source.name("row")
        if traits(goal.source).unique and set(goal.columns) <= self.bound:
            self.source.line(f"{row} = {start}")
            if goal.default is None:
                self.source.open(f"if {row} < {stop}:")
        elif goal.default is None:
            self.source.open(f"for {row} in range({start}, {stop}):")
        else:
            self.source.open(f"for {row} in range({start}, max({stop}, {start} + 1)):")
        return row

    def _read_table(self, loop: Loop, sliced: bool) -> None:
        source, goal, keys = self.source, loop.goal, loop.keys
        node, facts = goal.source, traits(goal.source)
        if not keys:
            start, stop = ("lo", "hi") if sliced else ("0", source.part(node, "size", "size"))
        else:
            codes = [self._key(goal.columns[key]) for key in keys]
            start, stop = source.name("start"), source.name("stop")
            offsets = source.part(node, "offsets", "offsets", keys)
            source.line(f"{start}, {stop} = rows_of({offsets}, {codes[0]})")
            for key, code in zip(keys[1:], codes[1:], strict=True):
                column = source.part(node, "column", "column", keys, key)
                within = f"rows_within({column}, {start}, {stop}, {code})"
                start, stop = source.name("start"), source.name("stop")
                source.line(f"{start}, {stop} = {within}")
        row = self._walk(goal, start, stop)
        columns = {
            at: f"{source.part(node, 'column', 'scanned', keys, at)}[{row}]"
            for at in self._unbound(loop)
        }
        weight, count = Value("1.0"), None
        if not facts.unit and goal.weight in self.needed:
            weight = Value(f"{source.part(node, 'weights', 'weights', keys)}[{row}]", facts.wide)
        if facts.counted:
            count = f"{source.part(node, 'counts', 'counts', keys)}[{row}]"
        self._bind_row(goal, columns, weight, count, f"{row} < {stop}")

    def _read_grid(self, loop: Loop) -> None:
        source, goal, keys = self.source, loop.goal, loop.keys
        node, facts = goal.source, traits(goal.source)
        codes = [self._key(goal.columns[key]) for key in keys]
        extents = [source.part(node, "extent", "extent", key) for key in keys]
        cell = codes[0]
        for code, extent in zip(codes[1:], extents[1:], strict=True):
            cell = f"({cell} * {extent} + {code})"
        inside = " and ".join(f"{c} < {e}" for c, e in zip(codes, extents, strict=True))

        def read(column: int | None) -> str:
            return f"{source.part(node, 'grid', 'grid', keys, column)}[{cell}]"

        # Whatever is read anyway also tells whether there is a row.
        columns, weight = {at: read(at) for at in self._unbound(loop)}, Value("1.0")
        coded = [at for at in columns if node.types[at] in self.coded]
        if not facts.unit and goal.weight in self.needed:
            weight = self._assign("cell", Value(f"{read(None)} if {inside} else nan", facts.wide))
            found = f"{weight.text} == {weight.text}"
        elif coded:
            found = f"{inside} and {columns[coded[0]]} != {NOWHERE}"
        else:
            bits = source.part(node, "bits", "bits", keys)
            found = f"{inside} and {bits}[{cell} >> 3] >> ({cell} & 7) & 1"
        if goal.default is None:
            source.open(f"if {found}:")
        self._bind_row(goal, columns, weight, None, found)

    def _read_list(self, loop: Loop, rows: RowList) -> None:
        goal = loop.goal
        if len(loop.keys) == 1:
            row = self._walk(goal, "0", rows.size)
            found = f"{row} < {rows.size}"
        else:
            row = rows.find([self.codes[name] for name in goal.columns])
            found = f"{row} >= 0"
            if goal.default is None:
                self.source.open(f"if {found}:")
        columns = {at: f"{rows.columns[at]}[{row}]" for at in self._unbound(loop)}
        self._bind_row(goal, columns, rows.weight(row), rows.count(row), found)

    def _pick_row(self, loop: Loop, target: RowSums) -> None:
        goal = loop.goal
        code = self._key(goal.columns[loop.keys[0]])
        if self.fallible:  # a failure counts only if the row has entries
            offsets, start, stop = (
                target.matrix["offsets"],
                *map(self.source.name, ("start", "stop")),
            )
            self.source.line(f"{start}, {stop} = rows_of({offsets}, {code})")
            self.source.open(f"if {start} < {stop}:")
        scale = self._checked(substitute(self.weight, {goal.weight: ONE})).as_wide(False)
        count = self._count()
        target.pick(code, f"{scale} * {count}" if count else scale)
