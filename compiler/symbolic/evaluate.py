"""Evaluates a formula on a small database, in fractions.

Roots, logarithms and the like are rounded to 50 digits. Outside its domain a function is 0: a
program would fail there, unless a condition beside it removes the match.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import mpmath
import sympy
from sympy import Add, Expr, Mul, Pow, Symbol

from pra.compiler.errors import Error
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.notation import free

Value = Any  # a Fraction, an int or a str
Row = tuple[tuple[Value, ...], Fraction]
Database = Mapping[str, Sequence[Row]]
Table = dict[tuple[Value, ...], Value]
_Values = dict[Symbol, Value]

_READS = (n.Entry, n.Count, n.Has, n.Position)


def exact(value: Value) -> Value:
    """A float as the decimal that it prints as."""
    return Fraction(str(value)) if isinstance(value, float) else value


def rounded(function: Callable[..., Any]) -> Callable[..., Value]:
    def apply(*args: Value) -> Value:
        with mpmath.workdps(50):
            result = function(*(mpmath.fdiv(*x.as_integer_ratio()) for x in args))
            if not isinstance(result, mpmath.mpf) or not mpmath.isfinite(result):
                return 0
            if abs(mpmath.mag(result)) > 100_000 and result:
                raise OverflowError
            return Fraction(*map(int, mpmath.libmp.to_rational(result._mpf_)))

    return apply


def _power(base: Value, exponent: Value) -> Value:
    if base == 0:
        return int(exponent == 0)
    if exponent.denominator == 1 and abs(exponent) <= 1000:
        return Fraction(base) ** int(exponent)
    return rounded(mpmath.power)(base, exponent)


@lru_cache(maxsize=1 << 12)
def _ranking_key(weight: Value, *constants: Value) -> tuple[Value, ...]:
    return -mpmath.fdiv(*weight.as_integer_ratio(), prec=36), constants, -weight


FUNCTIONS: dict[type, Callable[..., Value]] = {
    Add: lambda *terms: sum(terms),
    Pow: _power,
    n.Raised: _power,
    n.Share: lambda a, b: Fraction(a) / b if b else 0,
    n.Equal: lambda a, b: int(a == b),
    n.Less: lambda a, b: int(a < b),
    n.Before: lambda a, b: int(_ranking_key(*a) < _ranking_key(*b)),
    n.Among: lambda p, after, count: int(p.denominator == 1 and after < p <= after + count),
    n.Not: lambda a: int(not a),
    n.Either: lambda *options: int(any(options)),
    sympy.Tuple: lambda *items: items,
    sympy.Abs: abs,
    sympy.floor: math.floor,
    sympy.Min: min,
    sympy.Max: max,
    sympy.exp: rounded(mpmath.exp),
    sympy.log: rounded(mpmath.log),
    sympy.loggamma: rounded(lambda x: x <= 0 and x == int(x) or mpmath.loggamma(x).real),
}


def evaluate(
    formula: n.Formula, database: Database, parameters: Mapping[str, Value] | None = None
) -> Table:
    """The weight of each tuple of the result, where it is not 0."""
    evaluator = Evaluator(database, formula.definitions, parameters)
    return evaluator.table(n.address(formula.lhs)[0])


class Evaluator:
    def __init__(
        self,
        database: Database,
        definitions: Mapping[Expr, Expr] | None = None,
        parameters: Mapping[str, Value] | None = None,
    ) -> None:
        self._database = database
        self._definitions = {n.address(k)[0]: (k, v) for k, v in (definitions or {}).items()}
        self._parameters = {Symbol(k): exact(v) for k, v in (parameters or {}).items()}
        self._tables: dict[n.Facet, Table] = {}
        self._begun: set[n.Facet] = set()
        self._values: Table = {}

    def table(self, which: n.Facet) -> Table:
        if which not in self._tables:
            if which in self._definitions:
                left, right = self._definitions[which]
                if which in self._begun or right.has(n.Chance):
                    fix = "Run the program, or verify against the program itself."
                    raise Error("cannot evaluate a formula with recursion or PROB", fix=fix)
                self._begun.add(which)
                self._tables[which] = self.tabulate(n.address(left)[1], right)
            else:
                self._tables[which] = self._given(*which)
        return self._tables[which]

    def _given(self, kind: type, name: str, with_weight: int) -> Table:
        table: Table = {}
        for position, (constants, weight) in enumerate(self._database[name]):
            key = (*map(exact, constants), *[exact(weight)] * with_weight)
            if kind is n.Position:
                table.setdefault(key, position)
            else:
                more = exact(weight) if kind is n.Entry else 1
                table[key] = 1 if kind is n.Has else table.get(key, 0) + more
        return table

    def tabulate(self, indices: Sequence[Symbol], expr: Expr) -> Table:
        points = self._points(indices, expr, self._parameters)
        values = ((tuple(p[i] for i in indices), self._value(expr, p)) for p in points)
        return {key: value for key, value in values if value}

    def _value(self, expr: Expr, at: _Values) -> Value:
        if isinstance(expr, Symbol):
            return at[expr]
        if isinstance(expr, sympy.Rational):
            return expr.p if expr.q == 1 else Fraction(expr.p, expr.q)
        if isinstance(expr, n.Text):
            return expr.args[0].name
        if isinstance(expr, _READS):
            which, key = n.address(expr)
            return self.table(which).get(tuple(self._value(each, at) for each in key), 0)
        if isinstance(expr, Mul):
            result = 1
            for factor in sorted(expr.args, key=lambda f: not isinstance(f, n.Condition)):
                if not (result := result * self._value(factor, at)):
                    break
            return result
        if isinstance(expr, n.Sum | n.Product | n.Binder):
            place = (expr, frozenset((index, at[index]) for index in free(expr)))
            if place not in self._values:
                self._values[place] = self._bound(expr, at)
            return self._values[place]
        if isinstance(expr, sympy.NumberSymbol):
            return Fraction(str(expr.evalf(50)))
        return FUNCTIONS[type(expr)](*(self._value(each, at) for each in expr.args))

    def _bound(self, expr: Expr, at: _Values) -> Value:
        indices, (body, *rest) = n.scope(expr)
        if isinstance(expr, n.Product):
            # Only a factor with an exponent that is not 0 can differ from 1.
            powers = (
                f.args if isinstance(f, Pow | n.Raised) else (f, 1) for f in Mul.make_args(body)
            )
            counts = Add(*(exponent for _, exponent in powers), evaluate=False)
            return math.prod(self._value(body, p) for p in self._points(indices, counts, at))
        if isinstance(expr, n.Sum | n.Exists):
            values = (self._value(body, p) for p in self._points(indices, body, at))
            return sum(values) if isinstance(expr, n.Sum) else int(any(values))
        points = [p for p in self._points(indices, rest[0], at) if self._value(rest[0], p)]
        if isinstance(expr, n.Earliest):
            points = sorted(points, key=lambda p: self._value(rest[1], p))[:1]
        pick = max if isinstance(expr, n.Largest) else min
        return pick((self._value(body, p) for p in points), default=0)

    def _points(self, indices: Sequence[Symbol], expr: Expr, at: _Values) -> list[_Values]:
        """Values for the indices, among them all those where the expression is not 0."""
        points = self._cover(expr, {k: v for k, v in at.items() if k not in indices})
        for index in indices:
            if any(index not in point for point in points):
                raise Error(
                    f"no relation limits the index {index.name} in {expr}",
                    fix="An index ranges over all values. Multiply by a relation that has it, or"
                    " in a product raise to the power of one.",
                )
        return points

    def _cover(self, expr: Expr, at: _Values) -> list[_Values]:
        """Extensions of `at` outside which the expression is 0. Some indices may stay open."""
        if free(expr) <= at.keys():
            is_zero = expr == 0 or (isinstance(expr, n.Condition) and not self._value(expr, at))
            return [] if is_zero else [at]
        if isinstance(expr, n.Entry | n.Count | n.Has):
            which, key = n.address(expr)
            return self._matching(key, self.table(which), at)
        if isinstance(expr, n.Equal):
            for index, value in (expr.args, expr.args[::-1]):
                if isinstance(index, Symbol) and free(value) <= at.keys():
                    return [{**at, index: self._value(value, at)}]
        elif isinstance(expr, n.Among) and free(sympy.Tuple(*expr.args[1:])) <= at.keys():
            after, count = (int(self._value(each, at)) for each in expr.args[1:])
            return [{**at, expr.args[0]: after + i + 1} for i in range(count)]
        elif isinstance(expr, Mul):
            for factor in sorted(expr.args, key=lambda f: not isinstance(f, _READS)):
                found = self._cover(factor, at)
                if all(len(point) > len(at) for point in found):
                    return _distinct(more for p in found for more in self._cover(expr, p))
        elif isinstance(expr, Add | n.Either):
            return _distinct(point for each in expr.args for point in self._cover(each, at))
        elif isinstance(expr, n.Share | sympy.Abs) or (expr.is_Pow and expr.exp.is_Rational):
            return self._cover(expr.args[0], at)
        elif isinstance(expr, n.Sum | n.Binder):
            indices, operands = n.scope(expr)
            inner = {k: v for k, v in at.items() if k not in indices}
            found = self._cover(operands[min(1, len(operands) - 1)], inner)
            return _distinct({**{k: p[k] for k in p if k not in indices}, **at} for p in found)
        return [at]

    def _matching(self, key: Sequence[Expr], table: Table, at: _Values) -> list[_Values]:
        known = [(i, self._value(e, at)) for i, e in enumerate(key) if free(e) <= at.keys()]
        new = [(i, e) for i, e in enumerate(key) if isinstance(e, Symbol) and e not in at]
        rows = (row for row in table if all(row[i] == value for i, value in known))
        return _distinct({**at, **{index: row[i] for i, index in new}} for row in rows)


def _distinct(points: Iterable[_Values]) -> list[_Values]:
    return list({frozenset(point.items()): point for point in points}.values())
