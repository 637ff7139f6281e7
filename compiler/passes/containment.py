"""Whether every value of a column is in a one-column relation: proved if possible, else assumed."""

from pra.compiler.ir.aggregators import COUNT
from pra.compiler.ir.expressions import ZERO, Var, call
from pra.compiler.ir.nodes import Aggregate, Bayes, Goal, Join, Node, Rank, Union
from pra.compiler.passes.context import Context
from pra.compiler.passes.joins import plain

Place = tuple[str, int]  # a node's digest, and a column
_DEPTH = 10  # how far down a proof looks


def is_contained(node: Node, column: int, values: Node) -> bool:
    return bool(_sources(node, column, _DEPTH) & _parts(values, 0, _DEPTH))


def assume_contained(node: Node, column: int, values: Node, context: Context) -> None:
    if not is_contained(node, column, values):
        columns = tuple(f"x{at}" for at in range(node.arity))
        lookup = Goal(Aggregate(values, COUNT), (columns[column],), "found", ZERO)
        is_missing = call("==", Var("found"), ZERO)
        context.assumptions.append(
            Join((Goal(node, columns, "w"), lookup), (), ZERO, (is_missing,))
        )


def _sources(node: Node, column: int, depth: int) -> set[Place]:
    """Columns that have every value of this one."""
    found = {(node.digest, column)}
    if not depth:
        return found
    if isinstance(node, Union):
        return found | set.intersection(*(_sources(n, column, depth - 1) for n in node.inputs))
    if isinstance(node, Join):
        name = node.head[column]
        below = [(g.source, g.columns.index(name)) for g in plain(node.goals) if name in g.columns]
    else:
        below = [(node.input, column)] if isinstance(node, Aggregate | Bayes | Rank) else []
    return found.union(*(_sources(child, at, depth - 1) for child, at in below))


def _parts(node: Node, column: int, depth: int) -> set[Place]:
    """Columns whose every value this one has."""
    below: list[tuple[Node, int]] = []
    if isinstance(node, Union | Aggregate | Bayes):
        below = [(child, column) for child in node.children]
    elif isinstance(node, Join) and not node.conditions and len(plain(node.goals)) == 1:
        (goal,), name = plain(node.goals), node.head[column]
        below = [(goal.source, goal.columns.index(name))] if name in goal.columns else []
    deeper = (_parts(child, at, depth - 1) for child, at in below if depth)
    return {(node.digest, column)}.union(*deeper)
