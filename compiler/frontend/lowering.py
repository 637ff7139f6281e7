"""Lowers the predicates that an output needs to a plan."""

from itertools import chain
from weakref import WeakKeyDictionary

from pra.compiler.errors import Error
from pra.compiler.frontend import limits
from pra.compiler.frontend.cycles import check_cycle, describe_cycle
from pra.compiler.frontend.joins import Context, aggregate, lower_rule, probabilities, reading
from pra.compiler.frontend.resolution import Predicate, Resolved
from pra.compiler.frontend.syntax import Facts, Parameter, Rule
from pra.compiler.frontend.types import Types
from pra.compiler.frontend.values import Values
from pra.compiler.ir.aggregators import FIRST, INDEPENDENT
from pra.compiler.ir.nodes import Constant, Input, Join, Named, Node, Rows, Union
from pra.compiler.ir.plan import Plan, Port

# A program is lowered again for each binding and query, and hashing many facts is slow.
_ROWS: WeakKeyDictionary[Facts, dict[tuple[int, ...], Rows]] = WeakKeyDictionary()


def lower_resolved(resolved: Resolved, values: Values) -> Plan:
    lowering = _Lowering(Types(resolved.whole, values), values)
    for component in resolved.needed[:-1]:
        _refuse_recursion(component)
        lowering.add(component[0])
    output = resolved.output
    root = lowering.query(output)
    used = values.used_by(predicate for component in resolved.needed for predicate in component)
    types = lowering.types.table
    return Plan(root, output.name, output.columns, types, lowering.inputs, lowering.optional, used)


def _refuse_recursion(component: list[Predicate]) -> None:
    members = {predicate.name: predicate.definition for predicate in component}
    for predicate in component:
        for source in predicate.sources:
            if source in component:
                check_cycle(members)
                cycle = describe_cycle(predicate.name, source.name, members)
                raise Error(f"recursion is not supported yet: {cycle}", predicate.definition.site)


class _Lowering:
    def __init__(self, types: Types, values: Values) -> None:
        self.types, self.values = types, values
        self.lowered: dict[Predicate, Node] = {}
        self.context = Context(types, values, self.lowered)
        self.inputs: dict[str, Port] = {}
        self.optional: dict[str, Port] = {}

    def add(self, predicate: Predicate) -> None:
        if predicate.per_call:
            self.optional.setdefault(predicate.name, self._port(predicate))
        self.lowered[predicate] = Named(self._rows(predicate), predicate.label, predicate.columns)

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
        branches = self._branches(predicate)
        if name == FIRST.name:
            limits.FALL_BACKS.check(len(branches), site)
            firsts = [aggregate(node, name, ordered, site) for node, ordered in branches]
            return _union([_fall_back(predicate, firsts[: n + 1]) for n in range(len(firsts))])
        parts = [node for node, _ in branches]
        if name == INDEPENDENT.name:
            parts = [probabilities(_as_join(predicate, node)) for node in parts]
        return aggregate(_union(parts), name, False, site) if name else _union(parts)

    def _branches(self, predicate: Predicate) -> list[tuple[Node, bool]]:
        """The data, facts and rules, each with whether its rows are in their given order."""
        definition, ordered = predicate.definition, not predicate.is_sorted
        branches: list[tuple[Node, bool]] = []
        if predicate.takes_data:
            port = self.inputs.setdefault(predicate.name, self._port(predicate))
            branches.append((port.node, ordered))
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
