"""Lowers the predicates that an output needs to a plan."""

from itertools import chain
from weakref import WeakKeyDictionary

from pra.compiler.errors import Error
from pra.compiler.frontend import limits
from pra.compiler.frontend.cycles import check_cycle
from pra.compiler.frontend.joins import Context, aggregate, lower_rule, probabilities, reading
from pra.compiler.frontend.resolution import Predicate, Resolved
from pra.compiler.frontend.syntax import Atom, Facts, Parameter, Rule
from pra.compiler.frontend.types import Types
from pra.compiler.frontend.values import Values
from pra.compiler.frontend.worlds import Events, is_followed
from pra.compiler.ir.aggregators import AGGREGATORS, FIRST, INDEPENDENT
from pra.compiler.ir.nodes import Constant, Input, Join, Named, Node, Rows, Union
from pra.compiler.ir.plan import Plan, Port
from pra.compiler.ir.systems import Fixpoint, Member, Recur, member_goals

# A program is lowered again for each binding and query, and hashing many facts is slow.
_ROWS: WeakKeyDictionary[Facts, dict[tuple[int, ...], Rows]] = WeakKeyDictionary()


def lower_resolved(resolved: Resolved, values: Values) -> Plan:
    disjoint = resolved.names.syntax.declared("_disjoint")
    lowering = _Lowering(Types(resolved.whole, values), values, disjoint)
    for component in resolved.needed[:-1]:
        lowering.add(component)
    output = resolved.output
    root = lowering.query(output)
    used = values.used_by(predicate for component in resolved.needed for predicate in component)
    types = lowering.types.table
    return Plan(root, output.name, output.columns, types, lowering.inputs, lowering.optional, used)


class _Lowering:
    def __init__(self, types: Types, values: Values, disjoint: dict[str, Atom]) -> None:
        self.types, self.values, self.budget = types, values, values.budget()
        self.lowered: dict[Predicate, Node] = {}
        self.context = Context(types, values, self.lowered, lambda *atom: self.events.atom(*atom))
        self.events: Events = Events(self.context, self.budget, self._given_rows, disjoint)
        self.inputs: dict[str, Port] = {}
        self.optional: dict[str, Port] = {}

    def add(self, component: list[Predicate]) -> None:
        """Lowers predicates that read one another, or else just one."""
        is_cycle = any(source in component for source in component[0].sources)
        nodes = self._cycle(component) if is_cycle else [self._rows(component[0])]
        for predicate, node in zip(component, nodes, strict=True):
            if predicate.per_call:
                self.optional.setdefault(predicate.name, self._port(predicate))
            self.lowered[predicate] = Named(node, predicate.label, predicate.columns)

    def _cycle(self, component: list[Predicate]) -> list[Node]:
        originals = [_original(predicate) for predicate in component]
        for predicate in component:
            read = predicate.reads.items()
            inside = {name: _original(x).definition for name, x in read if x in component}
            check_cycle({x.name: x.definition for x in component} | inside)
            if predicate.per_call:
                message = f"a call may replace `{predicate.name}`, so it cannot be recursive"
                raise Error(message, predicate.definition.site)
        if is_followed(originals[0]):
            return [self.events.worlds(self.events.of(each)) for each in originals]
        rows = [Recur(each.label, self.types.columns(each)) for each in originals]
        self.lowered.update(zip(component, rows, strict=True))
        members = tuple(
            self._member(x, recur)
            for x, recur in zip(component, rows, strict=True)
            if not x.same_as
        )
        aggregator = AGGREGATORS[str(originals[0].definition.aggregator)]
        return [Fixpoint(members, recur, self.budget, aggregator) for recur in rows]

    def _member(self, predicate: Predicate, rows: Recur) -> Member:
        base, rules = list[Node](), list[Join]()
        for node, _ in self._branches(predicate):
            (rules if isinstance(node, Join) and member_goals(node) else base).append(node)  # type: ignore[arg-type]
        site = predicate.definition.site
        return Member(rows, predicate.columns, site, _union(base) if base else None, tuple(rules))

    def _given_rows(self, predicate: Predicate) -> Node | None:
        runs = [clause for clause in predicate.definition.clauses if isinstance(clause, Facts)]
        parts: list[Node] = [self._data(predicate)] if predicate.takes_data else []
        parts += [self._facts(predicate, runs)] if runs else []
        return _union(parts) if parts else None

    def _data(self, predicate: Predicate) -> Input:
        return self.inputs.setdefault(predicate.name, self._port(predicate)).node

    def query(self, output: Predicate) -> Node:
        (rule,) = output.definition.rules
        if (atom := rule.only_atom) and len(atom.variables) == len(atom.args):
            return self.lowered[output.reads[atom.name]]
        return lower_rule(output, rule, self.context)

    def _port(self, predicate: Predicate) -> Port:
        node = Input(predicate.name, self.types.columns(predicate))
        return Port(node, predicate.documented, predicate.site)

    def _rows(self, predicate: Predicate) -> Node:
        definition = predicate.definition
        name, site = definition.aggregator, definition.site
        if name == "PROB":
            return self.events.worlds(self.events.of(predicate))
        branches = self._branches(predicate)
        if name == FIRST.name:
            limits.FALL_BACKS.check(len(branches), site)
            firsts = [aggregate(node, name, ordered) for node, ordered in branches]
            return _union([_fall_back(predicate, firsts[: n + 1]) for n in range(len(firsts))])
        parts = [node for node, _ in branches]
        if name == INDEPENDENT.name:
            parts = [probabilities(_as_join(predicate, node)) for node in parts]
        return aggregate(_union(parts), name, False) if name else _union(parts)

    def _branches(self, predicate: Predicate) -> list[tuple[Node, bool]]:
        """The data, facts and rules, each with whether its rows are in their given order."""
        definition, ordered = predicate.definition, not predicate.is_sorted
        branches: list[tuple[Node, bool]] = []
        if predicate.takes_data:
            branches.append((self._data(predicate), ordered))
        if predicate.same_as:
            branches.append((self.lowered[predicate.same_as], False))
        runs = [clause for clause in definition.clauses if isinstance(clause, Facts)]
        for clause in definition.clauses:
            if isinstance(clause, Rule):
                atom = clause.only_atom
                given = atom is not None and predicate.reads[atom.name].keeps_given_order
                branches.append((lower_rule(predicate, clause, self.context), given))
            elif definition.aggregator == FIRST.name:  # which alone sees rules between facts
                branches.append((self._facts(predicate, [clause]), ordered))
            elif clause is runs[0]:
                branches.append((self._facts(predicate, runs), ordered))
        return branches

    def _facts(self, predicate: Predicate, runs: list[Facts]) -> Rows:
        types, facts = self.types.columns(predicate), chain.from_iterable(x.rows for x in runs)
        if any(run.parameters for run in runs):
            return Rows(
                tuple((tuple(map(self._constant, r)), self._weight(w)) for r, w in facts), types
            )
        known = _ROWS.setdefault(runs[0], {})
        if types not in known:
            known[types] = Rows(tuple(facts), types)  # type: ignore[arg-type]
        return known[types]

    def _constant(self, value: Constant | Parameter) -> Constant:
        return self.values.constant(value) if isinstance(value, Parameter) else value

    def _weight(self, value: float | Parameter) -> float:
        return self.values.number(value).value if isinstance(value, Parameter) else value


def _original(predicate: Predicate) -> Predicate:
    return _original(predicate.same_as) if predicate.same_as else predicate


def _union(parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Union(tuple(parts))


def _as_join(predicate: Predicate, node: Node) -> Join:
    if isinstance(node, Join):
        return node
    columns = predicate.columns
    draft = reading(node, columns, predicate.name, predicate.definition.site)
    return draft.join(columns, zip(columns, columns, strict=True))


def _fall_back(predicate: Predicate, branches: list[Node]) -> Node:
    """The rows of the last branch that none before it gives."""
    *earlier, last = branches
    if not earlier:
        return last
    columns = predicate.columns
    draft = reading(last, columns, predicate.name, predicate.definition.site)
    draft.exclude(_union(earlier), columns)
    return draft.join(columns, zip(columns, columns, strict=True))
