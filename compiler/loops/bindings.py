"""Which of a join's variables are known, given some others."""

from collections.abc import Collection

from pra.compiler.ir.expressions import Call, Expr, Var, variables
from pra.compiler.ir.nodes import Goal, Join


def computable(join: Join, known: Collection[str]) -> set[str]:
    """The computed variables that need nothing beyond `known`."""
    names = set(known)
    for let in join.lets:
        if variables(let.value) <= names:
            names.add(let.name)
    return names.difference(known)


def equated(join: Join, known: Collection[str], coded: Collection[int]) -> dict[str, Expr]:
    """The columns that a condition such as `B = A + 1` fixes, so that an index can find them."""
    types = join.variable_types
    free = {name for goal in join.goals for name in goal.columns if types[name] in coded}
    free -= {*known, *(let.name for let in join.lets)}
    return {
        column.name: value
        for condition in join.conditions
        if isinstance(condition, Call) and condition.op == "=="
        for column, value in (condition.args, condition.args[::-1])
        if isinstance(column, Var) and column.name in free and variables(value) <= set(known)
    }


def is_ready(goal: Goal, known: Collection[str]) -> bool:
    return goal.default is None or {*goal.columns, *variables(goal.default)} <= set(known)


def computed_columns(join: Join, coded: Collection[int]) -> list[int]:
    """The head's columns that hold computed numbers which still need codes."""
    computed = {let.name for let in join.lets if let.type in coded}
    return [column for column, name in enumerate(join.head) if name in computed]
