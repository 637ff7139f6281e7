"""Finds, from a plan's shape alone, the queries that say what made one result row.

From the row it goes down through all that only passes a weight on (normalising, ranking, copying,
multiplying) to the aggregate that merged many matches into one, and asks for those matches.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pra.compiler.ir.aggregators import COUNT, MEAN, PROD, SUM, Aggregator
from pra.compiler.ir.expressions import Call, Var, call, factors, product, variables
from pra.compiler.ir.nodes import (
    Aggregate,
    Bayes,
    Constant,
    Goal,
    Join,
    Named,
    Node,
    Rank,
    Rows,
    Union,
    copy_of,
    walk,
)
from pra.compiler.ir.traits import is_constant, traits

Row = tuple[Constant, ...]


@dataclass(frozen=True)
class Part:
    """A query with a row for each of one rule's matches: its variables' values, and its weight."""

    query: Node
    source: str  # the predicates that the rule reads
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Contest:
    """Where the row was normalised or ranked against others."""

    entrants: Node
    row: Row
    keys: tuple[int, ...]

    @property
    def rivals(self) -> Node:
        """The rows of the row's group, itself included."""
        join = copy_of(self.entrants)
        return _select(join, {join.head[key]: self.row[key] for key in self.keys})


@dataclass(frozen=True)
class Trace:
    aggregator: Aggregator
    matches: tuple[Part, ...]
    multipliers: tuple[Part, ...] = ()  # what the aggregate was multiplied by on its way up
    contest: Contest | None = None
    in_exponent: bool = False  # the aggregate is a sum whose exponential was taken

    @property
    def is_product(self) -> bool:
        return self.in_exponent or self.aggregator == PROD


def trace(node: Node, row: Row) -> Trace:
    match node:
        case Named():
            return trace(node.input, row)
        case Bayes() | Rank():
            below = trace(node.input, row)
            return replace(below, contest=below.contest or Contest(node.input, row, node.keys))
        case Aggregate() if not traits(node.input).unique:
            return Trace(node.aggregator, tuple(_matches(node.input, row, node.aggregator)))
        case Aggregate() if node.aggregator.regroups:  # of single rows, so it changes no weight
            return trace(node.input, row)
        case Join() if not _unknown(node) and (through := _through(node, row)):
            return through
    return Trace(SUM, tuple(_matches(node, row, SUM)))


def _through(join: Join, row: Row) -> Trace | None:
    """Follows one factor of a plain product: the aggregated one with most of the row's columns."""

    def promise(goal: Goal) -> tuple[bool, int]:
        return any(isinstance(node, Aggregate) for node in walk(goal.source)), len(goal.columns)

    known, terms = _known(join, row), factors(join.weight)
    for goal in sorted(join.goals, key=promise, reverse=True):
        weight = Var(goal.weight)
        own = [term for term in terms if goal.weight in variables(term)]
        if own not in ([weight], [Call("exp", (weight,))]) or not known.keys() >= {*goal.columns}:
            continue
        below = trace(goal.source, tuple(known[name] for name in goal.columns))
        if own != [weight]:
            if below.aggregator != SUM or below.multipliers or below.contest:
                continue
            below = replace(below, in_exponent=True)
        if not (rest := [term for term in terms if term not in own]):
            return below
        multiplier = _part(replace(join, weight=product(rest)), row, SUM)
        return replace(below, multipliers=(multiplier, *below.multipliers))
    return None


def _matches(node: Node, row: Row, aggregator: Aggregator) -> Iterator[Part]:
    match node:
        case Union():
            for branch in node.inputs:
                yield from _matches(branch, row, aggregator)
        case Named(input=Join() | Union() | Named()):
            yield from _matches(node.input, row, aggregator)
        case Join(goals=(goal,), conditions=()) if node.weight == Var(goal.weight) and set(
            node.head
        ) == set(goal.columns):
            known = _known(node, row)
            yield from _matches(goal.source, tuple(known[x] for x in goal.columns), aggregator)
        case _:
            yield _part(node if isinstance(node, Join) else copy_of(node), row, aggregator)


def _part(join: Join, row: Row, aggregator: Aggregator) -> Part:
    unknown = _unknown(join)
    selected = _select(replace(join, head=tuple(unknown)), dict(zip(join.head, row, strict=True)))
    merge = aggregator if aggregator.regroups or aggregator == COUNT else MEAN
    read = [goal for goal in join.goals if goal.weight in variables(join.weight)] or join.goals
    names = dict.fromkeys(_name(goal.source) for goal in read)
    source = " & ".join(filter(None, names)) or (join.rule.predicate if join.rule else "facts")
    return Part(Aggregate(selected, merge), source, tuple(unknown.values()))


def _select(join: Join, values: Mapping[str, Constant]) -> Join:
    """The join's matches in which these variables have these values."""
    types, computed = join.variable_types, {let.name for let in join.lets}
    goals, conditions = list(join.goals), list(join.conditions)
    for name, value in values.items():
        column = f"{name}_asked" if name in computed else name  # no goal may bind a computed one
        goals.append(Goal(Rows((((value,), 1.0),), (types[name],)), (column,), f"{name}_is"))
        if name in computed:
            conditions.append(call("==", Var(name), Var(column)))
    return replace(join, goals=tuple(goals), conditions=tuple(conditions))


def _constants(join: Join) -> dict[str, Constant]:
    return {
        name: value
        for goal in join.goals
        if isinstance(goal.source, Rows) and is_constant(goal.source)
        for name, value in zip(goal.columns, goal.source.rows[0][0], strict=True)
    }


def _known(join: Join, row: Row) -> dict[str, Constant]:
    return _constants(join) | dict(zip(join.head, row, strict=True))


def _unknown(join: Join) -> dict[str, str]:
    """The variables that tell one row's matches apart, each with a name to show."""
    shown = {name: label for label, name in join.rule.shown} if join.rule else {}
    known = {*join.head, *_constants(join)}
    return {
        name: shown.get(name, "_")
        for goal in join.goals
        for name in goal.columns
        if goal.default is None and name not in known
    }


def _name(node: Node) -> str:
    """The nearest predicate's name, without the marks of a private one or of a copy."""
    while not isinstance(node, Named):
        if not node.children:
            return ""
        node = node.children[0]
    return node.name.partition("[")[0].rpartition(".")[2]
