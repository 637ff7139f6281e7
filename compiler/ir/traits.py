"""Infers what holds for every row of a node, from what holds for its inputs."""

from collections.abc import Collection
from dataclasses import replace
from weakref import WeakKeyDictionary

from pra.compiler.ir.aggregators import COUNT, WEIGHT
from pra.compiler.ir.expressions import ONE, Call, Expr, Number, Var, is_wide, substitute
from pra.compiler.ir.nodes import (
    Aggregate,
    Bayes,
    Input,
    Join,
    Node,
    Rank,
    Rows,
    Traits,
    Unary,
    Union,
    walk,
)
from pra.compiler.ir.systems import Fixpoint, Worlds, reading

_known: WeakKeyDictionary[Node, Traits] = WeakKeyDictionary()


def traits(node: Node) -> Traits:
    if node not in _known:
        for each in walk(node, stop=_known.__contains__):
            if each not in _known:
                _known[each] = _infer(each)
    return _known[node]


def _infer(node: Node) -> Traits:
    match node:
        case Input():
            return node.traits
        case Rows(rows=rows):
            return Traits(
                unit=all(weight == 1 for _, weight in rows),
                nonnegative=all(weight >= 0 for _, weight in rows),
                counted=False,
                unique=len({row for row, _ in rows}) == len(rows),
            )
        case Join():
            return _of_join(node)
        case Union(inputs=inputs):
            each = [traits(child) for child in inputs]
            return Traits(
                unit=all(t.unit for t in each),
                nonnegative=all(t.nonnegative for t in each),
                wide=any(t.wide for t in each),
                counted=any(t.counted for t in each),
                unique=len(each) == 1 and each[0].unique,
            )
        case Aggregate():
            return _of_aggregate(node)
        case Fixpoint():
            return _of_fixpoint(node)
        case Worlds():
            return Traits(nonnegative=True, counted=False, unique=True)
        case Rank(limit=None):
            return Traits(nonnegative=True, counted=False, unique=traits(node.input).unique)
        case Bayes():
            return replace(traits(node.input), unit=False)
        case Unary():
            return traits(node.input)
    return Traits(counted=False, unique=True)


def wide_variables(join: Join) -> set[str]:
    wide = {goal.weight for goal in join.goals if traits(goal.source).wide}
    derived = [(let.name, let.value) for let in join.lets]
    derived += [(goal.weight, goal.default) for goal in join.goals if goal.default is not None]
    while more := {name for name, value in derived if is_wide(value, wide)} - wide:
        wide |= more
    return wide


def nonnegative_variables(join: Join) -> set[str]:
    known = {g.weight for g in join.goals if g.default is None and traits(g.source).nonnegative}
    for goal in join.goals:
        if goal.default and traits(goal.source).nonnegative and is_nonnegative(goal.default, known):
            known.add(goal.weight)
    return known


def unit_weights(join: Join) -> dict[str, Expr]:
    """The weight variables that are always 1."""
    return {g.weight: ONE for g in join.goals if g.default in (None, ONE) and traits(g.source).unit}


def is_nonnegative(expr: Expr, known: Collection[str]) -> bool:
    match expr:
        case Var(name):
            return name in known
        case Number(value):
            return value >= 0
        case Call("exp" | "sqrt" | "abs" | "probability"):
            return True
        case Call("*", (a, b)) if a == b:
            return True
        case Call("**" | "repeat", (base, _)):
            return is_nonnegative(base, known)
        case Call("+" | "*" | "/" | "share" | "min" | "max" | "floor", args):
            return all(is_nonnegative(arg, known) for arg in args)
    return False


def _of_join(join: Join) -> Traits:
    sources = [traits(goal.source) for goal in join.goals]
    fixed = {c for goal in join.goals if is_constant(goal.source) for c in goal.columns}
    columns = {c for goal in join.goals if goal.default is None for c in goal.columns}
    return Traits(
        unit=substitute(join.weight, unit_weights(join)) == ONE,
        nonnegative=is_nonnegative(join.weight, nonnegative_variables(join)),
        wide=is_wide(join.weight, wide_variables(join)),
        counted=any(t.counted for t in sources),
        unique=all(t.unique for t in sources) and columns <= fixed | set(join.head),
    )


def _of_fixpoint(node: Fixpoint) -> Traits:
    """By induction: what holds for the bases, and for the rules if it holds for the members."""
    hoped = Traits(unit=True, nonnegative=True)
    members = {rows: Input("", rows.types, hoped) for rows in node.by_rows}
    each = [traits(member.base) for member in node.members if member.base]
    each += [_of_join(reading(rule, members)) for rule in node.rules]
    return Traits(
        unit=node.aggregator.idempotent and all(t.unit for t in each),
        nonnegative=all(t.nonnegative for t in each),
        wide=any(t.wide for t in each),
        counted=False,
        unique=True,
    )


def is_constant(node: Node) -> bool:
    return isinstance(node, Rows) and len(node.rows) == 1


def _of_aggregate(node: Aggregate) -> Traits:
    below, aggregator = traits(node.input), node.aggregator
    if node.takes_states:  # states say nothing of the weights that they came from
        return Traits(unit=node.gives_states, wide=below.wide, counted=False, unique=True)
    wide = {WEIGHT.name} if below.wide else set()
    result = Traits(
        unit=below.unit and aggregator.idempotent,
        nonnegative=below.nonnegative or aggregator == COUNT,
        wide=any(is_wide(part, wide) for part in aggregator.lift),
        counted=False,
        unique=True,
    )
    if node.gives_states:  # rows weigh 1, and `wide` speaks of the states
        return replace(result, unit=True, nonnegative=True)
    return result
