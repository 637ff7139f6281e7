"""Which columns are linked, and which of them hold text or numbers. The whole program decides."""

from collections.abc import Hashable, Iterable
from typing import Literal as OneOf

from pra.compiler.errors import Error, Site
from pra.compiler.frontend.binding import Binding, bind
from pra.compiler.frontend.resolution import Predicate
from pra.compiler.frontend.syntax import (
    Atom,
    Comparison,
    Expression,
    Factor,
    Facts,
    Literal,
    Parameter,
    Rule,
    Variable,
    variables_in,
)
from pra.compiler.frontend.values import Values
from pra.compiler.ir.nodes import Constant
from pra.compiler.ir.plan import ColumnType


class Types:
    """Union-find over slots. A slot is a column, `(predicate, place)`; a variable,
    `(predicate, rule, name)`; or both sides of a comparison, `(predicate, comparison)`."""

    def __init__(self, predicates: Iterable[Predicate], values: Values) -> None:
        self._values = values
        self._parents: dict[Hashable, Hashable] = {}
        self._evidence: dict[Hashable, ColumnType] = {}
        self._labels: dict[Hashable, str] = {}  # a variable's first column, for errors
        self._numbers: dict[Hashable, int] = {}
        for predicate in predicates:
            self._add_predicate(predicate)

    def of(self, *slot: Hashable) -> int:
        """The slot's position in `table`."""
        return self._numbers.setdefault(self._root(slot), len(self._numbers))

    def columns(self, predicate: Predicate) -> tuple[int, ...]:
        return tuple(self.of(predicate, place) for place in range(len(predicate.columns)))

    @property
    def table(self) -> tuple[ColumnType, ...]:
        return tuple(self._evidence.get(root, ColumnType()) for root in self._numbers)

    def _root(self, slot: Hashable) -> Hashable:
        parents = self._parents
        while (parent := parents.get(slot, slot)) != slot:
            parents[slot] = parents.get(parent, parent)
            slot = parent
        return slot

    def _link(self, one: Hashable, other: Hashable, site: Site) -> None:
        one, other = self._root(one), self._root(other)
        if one != other:
            self._parents[one] = other
            if evidence := self._evidence.pop(one, None):
                self._require(other, evidence, site)

    def _require(self, slot: Hashable, new: ColumnType, site: Site | None = None) -> None:
        old = self._evidence.setdefault(self._root(slot), new)
        if old.kind != new.kind:
            text, number = (old, new) if old.kind == "text" else (new, old)
            message = f"text meets numbers: {text.reason}, and {number.reason}"
            fix = 'A column holds one or the other: 7 is a number, and "7" is text.'
            raise Error(message, site or new.site, fix)

    def _holds(
        self, slot: Hashable, label: str, verb: str, value: Constant | Parameter, site: Site
    ) -> None:
        known = self._values.known.get(value.name) if isinstance(value, Parameter) else value
        if known is not None:
            kind: OneOf["text", "number"] = "text" if isinstance(known, str) else "number"
            self._require(slot, ColumnType(kind, f"{label}, which {verb} {known!r:.60}", site))

    def _add_predicate(self, predicate: Predicate) -> None:
        site = predicate.definition.site
        for place in range(len(predicate.columns)):
            if predicate.same_as:
                self._link((predicate, place), (predicate.same_as, place), site)
            if predicate.takes_data or predicate.per_call:  # all its copies read the same data
                self._link((predicate, place), (predicate.name, place), site)
        for clause in predicate.definition.clauses:
            if isinstance(clause, Facts):
                for place, samples in enumerate(clause.samples):
                    label = _column(predicate, place)
                    for value in samples:
                        self._holds((predicate, place), label, "holds", value, clause.site)
            else:
                self._add_rule(predicate, clause)

    def _add_rule(self, predicate: Predicate, rule: Rule) -> None:
        binding = bind(rule)
        for goal in binding.order:
            match goal:
                case Atom():
                    self._add_args(predicate, rule, goal, predicate.reads[goal.name])
                    self._numeric(predicate, rule, "is a weight", goal.weight)
                    self._numeric(predicate, rule, "is computed with", goal.default)
                case Factor():
                    self._numeric(predicate, rule, "is computed with", goal.value)
                case Comparison():
                    self._add_comparison(predicate, rule, goal, binding)
        self._add_args(predicate, rule, rule.head, predicate)

    def _add_args(self, predicate: Predicate, rule: Rule, atom: Atom, read: Predicate) -> None:
        for place, arg in enumerate(atom.args):
            label = _column(read, place)
            if not isinstance(arg, Variable):
                verb = "holds" if atom is rule.head else "is matched against"
                self._holds((read, place), label, verb, _value(arg), arg.site)
            elif arg.named:
                self._labels.setdefault((predicate, rule, arg.name), label)
                self._link((predicate, rule, arg.name), (read, place), arg.site)

    def _add_comparison(
        self, predicate: Predicate, rule: Rule, goal: Comparison, binding: Binding
    ) -> None:
        sides = goal.left, goal.right
        if any(map(binding.is_computed, sides)):
            self._numeric(predicate, rule, "is computed with", *sides)
            return
        slots = [(predicate, rule, side.name) for side in variables_in(*sides)]
        label = next((self._labels[x] for x in slots if x in self._labels), "a comparison")
        for slot in slots:
            self._labels.setdefault(slot, label)
            self._link((predicate, goal), slot, goal.site)
        if goal.op not in ("==", "!="):
            ordered = ColumnType("number", f"{label}, which is ordered with {goal.op}", goal.site)
            self._require((predicate, goal), ordered)
        for side in sides:
            if isinstance(side, Literal | Parameter):
                self._holds((predicate, goal), label, "is compared with", _value(side), side.site)

    def _numeric(
        self, predicate: Predicate, rule: Rule, why: str, *values: Expression | None
    ) -> None:
        for variable in variables_in(*values):
            slot = predicate, rule, variable.name
            label = self._labels.get(slot, f"{variable.name} in the rule for {predicate.name}")
            self._require(slot, ColumnType("number", f"{label}, which {why}", variable.site))


def _column(predicate: Predicate, place: int) -> str:
    return f"column {place + 1} of {predicate.name}"


def _value(term: Literal | Parameter) -> Constant | Parameter:
    return term.value if isinstance(term, Literal) else term
