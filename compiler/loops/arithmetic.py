"""Writes expressions as source. This is the only place that tells floats from wide numbers."""

from collections.abc import Mapping
from typing import NamedTuple

from pra.compiler.ir.expressions import Call, Expr, Number, Var
from pra.compiler.loops.source import Source


class Value(NamedTuple):
    text: str
    wide: bool = False

    def as_wide(self, wide: bool = True) -> str:
        if wide == self.wide:
            return self.text
        return f"widen({self.text})" if wide else f"narrow({self.text})"

    @property
    def is_nan(self) -> str:
        return f"{self.text} != {self.text}"


# For each operation: its form on floats, if it has one, and on wide numbers, if it has one.
_FORMS: dict[str, tuple[str | None, str | None]] = {
    "+": ("({} + {})", "wide_add"),
    "-": ("({} - {})", "wide_subtract"),
    "*": ("({} * {})", "wide_multiply"),
    "/": ("divide({}, {})", "wide_divide"),
    "share": ("share({}, {})", "wide_share"),
    "neg": ("(-{})", "wide_negate"),
    "abs": ("abs({})", "wide_abs"),
    "sqrt": ("sqrt({})", "wide_sqrt"),
    "floor": ("floor({})", "wide_floor"),
    "min": ("smaller({}, {})", "wide_smaller"),
    "max": ("larger({}, {})", "wide_larger"),
    "probability": ("probability({})", "wide_probability"),
    "log": ("log({})", "wide_log"),
    "lgamma": ("lgamma({})", None),
    "any_of": ("any_of({}, {})", "wide_any_of"),
    "none_of": ("none_of({}, {})", None),
    "neither": ("neither({}, {})", None),
    "exp": (None, "wide_exp"),
    "**": (None, "wide_power"),
    "repeat": (None, "wide_repeat"),
}
# Wide forms whose last argument is a float.
_FLOAT_LAST = {"exp", "**", "repeat", "any_of"}


def value_of(expr: Expr, known: Mapping[Expr, Value], source: Source) -> Value:
    """`known` has the variables, and any parts that are computed already."""
    if expr in known:
        return known[expr]
    match expr:
        case Number(value, None):
            return Value(repr(float(value)))
        case Number(value, str(parameter)):
            return Value(source.number(value, parameter))
        case Call(op, args):
            return _apply(op, [value_of(arg, known, source) for arg in args])
    assert isinstance(expr, Var)
    raise AssertionError(f"{expr.name} is not bound")


def _apply(op: str, args: list[Value]) -> Value:
    on_floats, on_wide = _FORMS[op]
    wide = any(arg.wide for arg in args)
    if on_floats and not (wide and on_wide):
        return Value(on_floats.format(*(arg.as_wide(False) for arg in args)))
    texts = [arg.as_wide() for arg in args]
    if op in _FLOAT_LAST:
        texts[-1] = args[-1].as_wide(False)
    return Value(f"{on_wide}({', '.join(texts)})", wide=op != "log")


def comparison(op: str, a: Value, b: Value) -> str:
    if a.wide or b.wide:
        return f"wide_compare({a.as_wide()}, {b.as_wide()}) {op} 0.0"
    return f"{a.text} {op} {b.text}"
