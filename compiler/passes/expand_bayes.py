"""Bayes is an aggregate and a join. Always safe, and always done: no kernel knows Bayes.

Before:  r(T, C) | (C)
After:   r(T, C) = W & r SUM(_, C) = Z & {share(W, Z)}
"""

from pra.compiler.ir.aggregators import MAX, SUM
from pra.compiler.ir.expressions import Expr, Var, call
from pra.compiler.ir.nodes import Aggregate, Bayes, Goal, Join, Node
from pra.compiler.passes.context import Context


def expand_bayes(node: Node, context: Context) -> Node:
    if not isinstance(node, Bayes):
        return node
    below = node.input
    has_names = isinstance(below, Join) and len(set(below.head)) == below.arity
    columns = tuple(
        f"{below.head[at] if has_names and isinstance(below, Join) else 'X'}.{at}"
        for at in range(node.arity)
    )
    keys = tuple(columns[key] for key in node.keys)
    rows = Goal(below, columns, "w")
    weight: Expr = Var("w")
    divisor: Expr = Var("z")
    if node.norm == "EUCLIDEAN":
        weight, divisor = call("*", weight, weight), call("sqrt", divisor)
    totals = Aggregate(Join((rows,), keys, weight), MAX if node.norm == "MAX" else SUM)
    return Join((rows, Goal(totals, keys, "z")), columns, call("share", Var("w"), divisor))
