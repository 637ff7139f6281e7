"""Lowers PROB: follows rules down through un-aggregated and PROB predicates to their events."""

from collections.abc import Callable
from dataclasses import replace

from pra.compiler.errors import Error, Site
from pra.compiler.frontend.joins import Context, RuleLowering, reading
from pra.compiler.frontend.resolution import Predicate
from pra.compiler.frontend.syntax import Atom, Rule, Variable
from pra.compiler.ir.aggregators import MAX
from pra.compiler.ir.expressions import ONE, ZERO, Var
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Let, Node, copy_of
from pra.compiler.ir.systems import Budget, Member, Recur, Worlds, needed
from pra.compiler.ir.traits import traits


def is_followed(predicate: Predicate) -> bool:
    return predicate.definition.aggregator in (None, "PROB") and not predicate.per_call


class Events:
    """The members of all a plan's `Worlds`. Each rule is lowered once, so its events are shared."""

    def __init__(
        self,
        context: Context,
        budget: Budget,
        given_rows: Callable[[Predicate], Node | None],
        disjoint: dict[str, Atom],
    ) -> None:
        self.context, self.budget = context, budget
        self.given_rows, self.disjoint = given_rows, disjoint
        self.members: dict[Node, Member] = {}
        self._rows: dict[Predicate | Node, Recur] = {}
        self._names: set[str] = set()
        self._waiting: list[Predicate] = []

    def worlds(self, output: Recur) -> Worlds:
        while self._waiting:
            predicate = self._waiting.pop()
            self.members[self._rows[predicate]] = self._member(predicate)
        return Worlds(needed(self.members, output), output, self.budget)

    def of(self, predicate: Predicate) -> Recur:
        while predicate.same_as and is_followed(predicate) and predicate.name not in self.disjoint:
            predicate = predicate.same_as
        if predicate not in self._rows:
            self._rows[predicate] = self._new(
                predicate.label, self.context.types.columns(predicate)
            )
            self._waiting.append(predicate)
        return self._rows[predicate]

    def atom(self, predicate: Predicate, selection: Join, site: Site) -> Worlds:
        """`r PROB(X, _)`, given the join that selects and projects r's rows."""
        goals = (
            replace(goal, source=self.of(predicate))
            if goal.source is self.context.lowered[predicate]
            else goal
            for goal in selection.goals
        )
        return self.worlds(self.holds(replace(selection, goals=tuple(goals)), predicate.name, site))

    def holds(self, node: Node, name: str, site: Site) -> Recur:
        """The member itself, or a new one for an atom's selection and projection of it."""
        if isinstance(node, Recur):
            return node
        assert isinstance(node, Join)
        goals = (
            replace(goal, source=self.holds(goal.source, name, site))
            if isinstance(goal.source, Join)
            else goal
            for goal in node.goals
        )
        return self.derived(replace(node, goals=tuple(goals), weight=ONE), name, site)

    def derived(self, rule: Join, name: str, site: Site) -> Recur:
        return self._added(rule, name, site, None, (rule,))

    def independent(self, node: Node, name: str, site: Site) -> Recur:
        """A member with an event for each row of the node."""
        return self._added(node, name, site, node, ())

    def _added(
        self, key: Node, name: str, site: Site, base: Node | None, rules: tuple[Join, ...]
    ) -> Recur:
        if key not in self._rows:
            rows = self._rows[key] = self._new(f"{name}'", key.types)
            columns = tuple(f"X{at + 1}" for at in range(key.arity))
            self.members[rows] = Member(rows, columns, site, base, rules)
        return self._rows[key]

    def _new(self, name: str, types: tuple[int, ...]) -> Recur:
        while name in self._names:
            name += "'"
        self._names.add(name)
        return Recur(name, types)

    def _member(self, predicate: Predicate) -> Member:
        definition = predicate.definition
        member = Member(self._rows[predicate], predicate.columns, definition.site)
        if atom := self.disjoint.get(predicate.name):
            member = replace(member, exclusive=_group_columns(atom, predicate))
        if not is_followed(predicate) or predicate.same_as:
            return replace(member, base=self.context.lowered[predicate])
        rules = (_WorldRule(predicate, rule, self).join() for rule in definition.rules)
        return replace(member, base=self.given_rows(predicate), rules=tuple(rules))


def _group_columns(atom: Atom, predicate: Predicate) -> tuple[int, ...]:
    while predicate.same_as:
        predicate = predicate.same_as
    if is_followed(predicate) and predicate.definition.rules:
        message = f"`_disjoint` needs given or aggregated rows, but rules derive `{atom.name}`"
        raise Error(message, atom.site, f"Give it an aggregator, as in `{atom.name} SUM(...)`.")
    named = [isinstance(arg, Variable) and arg.named for arg in atom.args]
    if sum(named) != len(atom.variables) or not all(isinstance(x, Variable) for x in atom.args):
        message = "the arguments in `_disjoint` are distinct variables and `_`"
        raise Error(message, atom.site, "Name the columns that a group agrees on.")
    return tuple(at for at, is_named in enumerate(named) if is_named)


class _WorldRule(RuleLowering):
    """A rule whose weight is only its own factors, and whose goals hold or fail in each world."""

    def __init__(self, predicate: Predicate, rule: Rule, events: Events) -> None:
        super().__init__(predicate, rule, events.context)
        self.events = events

    def _source(self, atom: Atom) -> Node:
        if atom.weight or atom.regroups:  # evaluated outside the worlds
            return super()._source(atom)
        return self.events.of(self.predicate.reads[atom.name])

    def _add_atom(self, atom: Atom) -> None:
        events, name, site = self.events, atom.name, atom.site
        if atom.weight:
            super()._add_atom(atom)
            if not atom.negated:
                self._once_for_each_binding(atom)
        elif atom.default:
            self._add_default(atom)
        else:
            source, columns = self._selected(atom)
            if atom.regroups:
                source = events.independent(source, name, site)
            if atom.negated:
                source, columns = self._keyed(atom, source, columns)
            self.draft.read(
                events.holds(source, name, site), columns, ZERO if atom.negated else None
            )

    def _once_for_each_binding(self, atom: Atom) -> None:
        """Equal rows of the last goal are one match, unless they give `= W` different values."""
        goal = self.draft.goals[-1]
        if traits(goal.source).unique:
            return
        rows = copy_of(goal.source)
        distinct: Node = Aggregate(rows, MAX)
        if atom.weight and atom.weight.named:
            weight = Let("value", rows.weight, self.types.of(self.predicate, atom))
            pairs = replace(rows, head=(*rows.head, weight.name), weight=ONE, lets=(weight,))
            distinct = Join(
                (Goal(Aggregate(pairs, MAX), pairs.head, "w"),), rows.head, Var("value")
            )
        self.draft.goals[-1] = replace(goal, source=distinct)

    def _add_default(self, atom: Atom) -> None:
        """The goal fails where its row is there but does not hold. With no row, it is a factor."""
        assert atom.default
        events, name, site = self.events, atom.name, atom.site
        selected, own = self._selected(atom)
        held = events.independent(selected, name, site) if atom.regroups else selected
        held, columns = self._keyed(atom, held, own)
        # With `= _` the same atom is read outside the worlds, which says what rows there are.
        listed, _ = self._keyed(atom, *self._selected(replace(atom, weight=Variable("_", site))))
        there = Aggregate(replace(copy_of(listed), weight=ONE), MAX)
        fails = reading(there, tuple(columns), self.predicate.name, site)
        fails.read(events.holds(held, name, site), columns, ZERO)
        failing = events.derived(replace(fails.join(columns, ()), weight=ONE), name, site)
        self.draft.read(failing, columns, ZERO)
        self.draft.factors.append(self.draft.read(there, columns, self._expression(atom.default)))
