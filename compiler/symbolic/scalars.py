"""A join's scalar expressions, as SymPy expressions."""

import math
from collections.abc import Callable, Mapping

import sympy
from sympy import Expr, S, Tuple

from pra.compiler.ir import expressions as ir
from pra.compiler.symbolic import building as b
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.bags import NoFormula


def _power(base: Expr, exponent: Expr) -> Expr:
    return base**exponent if exponent.is_Integer and exponent > 0 else n.Raised(base, exponent)


def _exp(x: Expr) -> Expr:
    # SymPy would turn exp(-log w) into 1 / w, and then cancel it against a w that may be absent.
    return n.Raised(S.Exp1, x) if x.has(sympy.log) else sympy.exp(x)


_OPERATORS: dict[str, Callable[..., Expr]] = {
    "+": lambda x, y: x + y,
    "-": lambda x, y: x - y,
    "neg": lambda x: -x,
    "*": b.times,
    "/": b.share,
    "share": b.share,
    "**": _power,
    "repeat": _power,
    "probability": lambda w: w,
    "coin": lambda p, number, *at: p if p in (0, 1) else n.Coin(p, number, Tuple(*at)),
    "pick": lambda p, number, keys, *at: n.Pick(p, number, Tuple(*at[:keys]), Tuple(*at[keys:])),
    "exp": _exp,
    "log": sympy.log,
    "sqrt": sympy.sqrt,
    "lgamma": lambda x: sympy.loggamma(x, evaluate=False),
    "abs": lambda x: sympy.Abs(x, evaluate=x.is_Rational),
    "floor": lambda x: sympy.floor(x, evaluate=x.is_Rational),
    "min": lambda x, y: sympy.Min(x, y, evaluate=False),
    "max": lambda x, y: sympy.Max(x, y, evaluate=False),
    "==": b.equal,
    "!=": lambda x, y: b.negated(b.equal(x, y)),
    "<": b.less,
    ">": lambda x, y: b.less(y, x),
    "<=": lambda x, y: b.negated(b.less(y, x)),
    ">=": lambda x, y: b.negated(b.less(x, y)),
}


def scalar(expr: ir.Expr, values: Mapping[str, Expr], symbolic: bool) -> Expr:
    """With `symbolic`, π and the parameters appear by name and not by value."""
    match expr:
        case ir.Var(name):
            return values[name]
        case ir.Number(math.pi, None) if symbolic:
            return sympy.pi
        case ir.Number(value, parameter):
            return sympy.Symbol(parameter) if parameter and symbolic else b.constant(value)
    if expr.op not in _OPERATORS:
        raise NoFormula(f"there is no formula for the function {expr.op}")
    result = _OPERATORS[expr.op](*(scalar(arg, values, symbolic) for arg in expr.args))
    # The program fails on a match that gets here, so any value will do; SymPy's would spread.
    return S.Zero if result.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit) else result


def vanishes_with(expr: ir.Expr, name: str) -> bool:
    """Whether the value is 0 wherever the variable is."""
    match expr:
        case ir.Call("*", args):
            return any(vanishes_with(arg, name) for arg in args)
        case ir.Call("/" | "share" | "neg" | "sqrt" | "abs" | "probability", (arg, *_)):
            return vanishes_with(arg, name)
    return expr == ir.Var(name)
