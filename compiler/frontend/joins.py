"""Lowers one rule to a `Join`, with a subplan for each atom's modifiers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from pra.compiler.errors import Site
from pra.compiler.frontend.binding import bind
from pra.compiler.frontend.resolution import Predicate
from pra.compiler.frontend.syntax import (
    Apply,
    Atom,
    Comparison,
    Expression,
    Factor,
    Literal,
    Parameter,
    Rule,
    Variable,
)
from pra.compiler.frontend.types import Types
from pra.compiler.frontend.values import Values
from pra.compiler.ir import nodes
from pra.compiler.ir.aggregators import AGGREGATORS, COUNT, FIRST, INDEPENDENT, MAX, NONE
from pra.compiler.ir.expressions import ONE, ZERO, Expr, Var, call, product
from pra.compiler.ir.nodes import Aggregate, Bayes, Constant, Goal, Join, Let, Node, Rank, Rows


@dataclass(frozen=True)
class Context:
    types: Types
    values: Values
    lowered: Mapping[Predicate, Node]
    # Lowers `r PROB(X, _)`, given r and the join that selects and projects its rows.
    probability: Callable[[Predicate, Join, Site], Node]


class Draft:
    """A join that is being put together."""

    def __init__(self, predicate: str, site: Site, taken: Iterable[str]) -> None:
        self.predicate, self.site, self.taken = predicate, site, set(taken)
        self.goals: list[Goal] = []
        self.factors: list[Expr] = []
        self.conditions: list[Expr] = []
        self.lets: list[Let] = []

    def fresh(self, stem: str) -> str:
        name, count = stem, 1
        while name in self.taken:
            count += 1
            name = f"{stem}{count}"
        self.taken.add(name)
        return name

    def read(
        self,
        source: Node,
        columns: Iterable[str],
        default: Expr | None = None,
        weight: str | None = None,
    ) -> Var:
        """Adds a goal, and gives its weight."""
        self.goals.append(Goal(source, tuple(columns), weight or self.fresh("w"), default))
        return Var(self.goals[-1].weight)

    def constant(self, value: Constant, column_type: int) -> str:
        name = self.fresh("c")
        self.read(Rows((((value,), 1.0),), (column_type,)), [name])
        return name

    def repeat(self, name: str) -> str:
        """A second variable with the same value, since a goal's are distinct."""
        again = self.fresh(name.lower())
        self.conditions.append(call("==", Var(name), Var(again)))
        return again

    def exclude(self, source: Node, columns: Iterable[str]) -> None:
        """Drops the matches that `source` has a row for."""
        count = self.read(Aggregate(source, COUNT), columns, ZERO)
        self.conditions.append(call("==", count, ZERO))

    def join(self, head: Iterable[str], shown: Iterable[tuple[str, str]]) -> Join:
        rule = nodes.Rule(self.predicate, self.site, tuple(shown))
        conditions, lets = tuple(self.conditions), tuple(self.lets)
        return Join(tuple(self.goals), tuple(head), product(self.factors), conditions, lets, rule)


def reading(source: Node, columns: tuple[str, ...], predicate: str, site: Site) -> Draft:
    """A draft that has the rows of `source`."""
    draft = Draft(predicate, site, columns)
    draft.factors.append(draft.read(source, columns))
    return draft


def probabilities(join: Join) -> Join:
    return replace(join, weight=call("probability", join.weight))


def aggregate(source: Node, name: str, in_given_order: bool) -> Node:
    aggregator = AGGREGATORS[name]
    # Other rows count as sorted by falling weight, so the first is the largest.
    return Aggregate(source, MAX if aggregator is FIRST and not in_given_order else aggregator)


def lower_rule(predicate: Predicate, rule: Rule, context: Context) -> Join:
    return RuleLowering(predicate, rule, context).join()


class RuleLowering:
    def __init__(self, predicate: Predicate, rule: Rule, context: Context) -> None:
        self.predicate, self.rule, self.context = predicate, rule, context
        self.types, self.values = context.types, context.values
        self.binding = bind(rule)
        self.draft = Draft(predicate.name, rule.head.site, self.binding.bound)
        # The join's variable for each of the author's that is bound so far.
        scans = (atom for atom in rule.atoms if not atom.is_lookup)
        self.names = {name: name for atom in scans for name in atom.variables}
        self.columns: dict[tuple[str, int], str] = {}  # those that hold a computed number

    def join(self) -> Join:
        for goal in self.binding.order:
            match goal:
                case Atom():
                    self._add_atom(goal)
                case Factor():
                    self.draft.factors.append(self._expression(goal.value))
                case Comparison() if goal in self.binding.assignments:
                    self._assign(*self.binding.assignments[goal])
                case Comparison():
                    sides = (self._side(goal, side) for side in (goal.left, goal.right))
                    self.draft.conditions.append(call(goal.op, *sides))
        head = [
            self._column(arg.name)
            if isinstance(arg, Variable)
            else self.draft.constant(self.values.constant(arg), self.types.of(self.predicate, n))
            for n, arg in enumerate(self.rule.head.args)
        ]
        return self.draft.join(head, self.names.items())

    def _type(self, variable: str) -> int:
        return self.types.of(self.predicate, self.rule, variable)

    def _column(self, variable: str) -> str:
        """The variable as a head or a lookup needs it: a column of the right type."""
        name = self.names[variable]
        if variable not in self.binding.computed:
            return name
        key = name, self._type(variable)
        if key not in self.columns:
            self.columns[key] = self.draft.fresh(variable.lower())
            self.draft.lets.append(Let(self.columns[key], Var(name), key[1]))
        return self.columns[key]

    def _assign(self, variable: Variable, value: Expression) -> None:
        name = variable.name
        match value:
            case Variable():
                self.names[name] = self.names[value.name]
            case Apply():
                self.draft.lets.append(Let(name, self._expression(value), self._type(name)))
                self.names[name] = self.columns[name, self._type(name)] = name
            case _:
                self.names[name] = self.draft.constant(
                    self.values.constant(value), self._type(name)
                )

    def _side(self, goal: Comparison, side: Expression) -> Expr:
        """A constant that no float can hold is compared as a column."""
        sides = goal.left, goal.right
        if isinstance(side, Literal | Parameter) and not any(map(self.binding.is_computed, sides)):
            value = self.values.constant(side)
            if isinstance(value, str) or (isinstance(value, int) and abs(value) >= 2**53):
                return Var(self.draft.constant(value, self.types.of(self.predicate, goal)))
        return self._expression(side)

    def _expression(self, value: Expression) -> Expr:
        match value:
            case Variable():
                return Var(self.names[value.name])
            case Apply():
                return call(value.op, *map(self._expression, value.args))
        return self.values.number(value)

    def _add_atom(self, atom: Atom) -> None:
        draft = self.draft
        source, columns = self._selected(atom)
        if atom.is_lookup:
            source, columns = self._keyed(atom, source, columns)
        if atom.negated and atom.weight:
            draft.exclude(source, columns)
        elif atom.negated:
            weight = draft.read(Aggregate(source, NONE), columns, ONE)
            draft.factors.append(weight)
            draft.conditions.append(call("!=", call("probability", weight), ZERO))
        else:
            self._add_weight(atom, source, columns)

    def _source(self, atom: Atom) -> Node:
        return self.context.lowered[self.predicate.reads[atom.name]]

    def _selected(self, atom: Atom) -> tuple[Node, list[str]]:
        if atom.is_lookup or atom.regroups:
            return self._modified(atom)
        source = self._source(atom)
        return source, self._arguments(atom, source, self.draft)

    def _add_weight(self, atom: Atom, source: Node, columns: list[str]) -> None:
        draft, variable = self.draft, atom.weight
        default = self._expression(atom.default) if atom.default else None
        if variable and variable.named and variable.name not in self.names:
            self.names[variable.name] = draft.read(source, columns, default, variable.name).name
            return
        weight = draft.read(source, columns, default)
        if variable is None:
            draft.factors.append(weight)
        elif variable.named:
            draft.conditions.append(call("==", weight, Var(self.names[variable.name])))

    def _arguments(self, atom: Atom, source: Node, draft: Draft) -> list[str]:
        """A variable for each column. `draft` gets the goals and conditions that select rows."""
        columns: list[str] = []
        for arg, column_type in zip(atom.args, source.types, strict=True):
            if not isinstance(arg, Variable):
                columns.append(draft.constant(self.values.constant(arg), column_type))
            elif not arg.named:
                columns.append(draft.fresh("any"))
            else:
                columns.append(draft.repeat(arg.name) if arg.name in columns else arg.name)
        return columns

    def _modified(self, atom: Atom) -> tuple[Node, list[str]]:
        """The atom's rows after selection, its aggregator, Bayes and top-k, and their columns."""
        read, source = self.predicate.reads[atom.name], self._source(atom)
        draft = Draft(self.predicate.name, atom.site, atom.variables)
        every = self._arguments(atom, source, draft)
        draft.factors.append(draft.read(source, every))
        # `_` columns stay only where they tell rows apart in a ranking or a group.
        anonymous = atom.regroups and not atom.aggregator
        columns = [
            name
            for name, arg in zip(every, atom.args, strict=True)
            if isinstance(arg, Variable) and (name == arg.name if arg.named else anonymous)
        ]
        selection = draft.join(columns, ((name, name) for name in atom.variables))
        if atom.aggregator == INDEPENDENT.name:
            source = probabilities(selection)
        elif columns != every:
            source = selection
        if atom.aggregator == "PROB":
            source = self.context.probability(read, selection, atom.site)
        elif atom.aggregator:
            source = aggregate(source, atom.aggregator, read.keeps_given_order)

        def places(names: Iterable[str]) -> tuple[int, ...]:
            return tuple(sorted({columns.index(name) for name in names if name in columns}))

        if assumption := atom.assumption:
            keys, norm = places(key.name for key in assumption.keys), assumption.name
            source = Rank(source, keys) if norm == "RANK" else Bayes(source, keys, norm)  # type: ignore[arg-type]
        if top := atom.top:
            keys = places(every[:-1] if top.keys is None else (key.name for key in top.keys))
            source = Rank(source, keys, self.values.count(top.count))
        return source, [x if x in atom.variables else self.draft.fresh("any") for x in columns]

    def _keyed(self, atom: Atom, source: Node, columns: list[str]) -> tuple[Node, list[str]]:
        """The rows with just the columns that are looked up, and the join's variables for them."""
        keys = {name: self._column(name) for name in atom.variables}
        # `B = X` makes two of the author's variables one.
        firsts = {key: name for name, key in reversed(keys.items())}
        head = [name for name in keys if firsts[keys[name]] == name]
        if head != columns:
            draft = reading(source, tuple(columns), self.predicate.name, atom.site)
            same = ((name, firsts[key]) for name, key in keys.items() if name not in head)
            draft.conditions.extend(call("==", Var(a), Var(b)) for a, b in same)
            source = draft.join(head, ((name, name) for name in head))
        return source, [keys[name] for name in head]
