"""Turns a SymPy formula, derived or written by hand, into the prover's normal form."""

from collections.abc import Callable, Mapping, Sequence

from sympy import Add, Basic, Expr, Mul, Pow, S, Symbol, Tuple

from pra.compiler.ir.nodes import Traits
from pra.compiler.symbolic import algebra
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic import terms as t
from pra.compiler.symbolic.budget import Budget
from pra.compiler.symbolic.terms import Term

Scope = Mapping[Symbol, Term]
# The indices and the value of a table (see `notation.address`) that is to be spelt out.
Definitions = Callable[[n.Facet], tuple[Sequence[Symbol], Expr] | None]

_MAX_EXPANDED_POWER = 6


class Normaliser:
    def __init__(
        self, traits: Mapping[str, Traits], definitions: Definitions, budget: Budget
    ) -> None:
        self._traits, self._definitions, self._budget = traits, definitions, budget

    def polynomial(self, expr: Expr, scope: Scope, counting: bool = False) -> Term:
        """With `counting`, "not c" is kept as a condition and not written 1 − c."""
        self._budget.spend()
        if isinstance(expr, Symbol | n.Text):
            return t.single((self._operand(expr, scope), 1))
        if expr.is_Rational:
            return t.single(coefficient=expr)
        if isinstance(expr, Add | Mul):
            combine = algebra.add if isinstance(expr, Add) else algebra.multiply
            return combine(*(self.polynomial(each, scope, counting) for each in expr.args))
        if isinstance(expr, n.Not) and not counting:
            holds = self.polynomial(expr.args[0], scope)
            return algebra.add(t.ONE, algebra.scaled(holds, S.NegativeOne))
        if isinstance(expr, n.Condition):
            return t.single(condition=self.condition(expr, scope))
        if isinstance(expr, n.Entry | n.Count):
            return self._read(expr, scope, counting)
        if isinstance(expr, n.Position):
            return t.single((self._atom("position", expr, scope), 1))
        if isinstance(expr, n.Share):
            above, below = (self.polynomial(each, scope) for each in expr.args)
            return algebra.multiply(above, algebra.inverse(below))
        if isinstance(expr, Pow | n.Raised):
            return self._power((), expr.args[0], expr.args[1], scope)
        if isinstance(expr, n.Sum | n.Product | n.Binder):
            return self._bound(expr, scope, counting)
        operands = tuple(self._operand(each, scope) for each in expr.args)
        return t.single((Term("apply", operands, expr.func if operands else expr), 1))

    def condition(self, expr: Expr, scope: Scope) -> Term:
        if expr in (S.Zero, S.One):
            return t.TRUE if expr else t.FALSE
        if isinstance(expr, Mul | n.Either):
            combine = t.all_of if isinstance(expr, Mul) else t.any_of
            return combine(self.condition(each, scope) for each in expr.args)
        if isinstance(expr, n.Not):
            return Term("not", (self.condition(expr.args[0], scope),))
        if isinstance(expr, n.Exists):
            bound, inner = _entered(n.scope(expr)[0], scope)
            return Term("exists", (self.condition(expr.args[0], inner),), bound=bound)
        if isinstance(expr, n.Has):
            spelt = self._spelt(expr, scope)
            return self.condition(*spelt) if spelt else self._atom("has", expr, scope)
        if not isinstance(expr, n.Condition):
            return Term("not", (self.condition(n.Equal(expr, S.Zero), scope),))
        flat = (x for each in expr.args for x in (each if isinstance(each, Tuple) else (each,)))
        return Term("test", tuple(self._operand(x, scope) for x in flat), type(expr).__name__)

    def _operand(self, expr: Basic, scope: Scope) -> Term:
        if isinstance(expr, Symbol):
            return scope[expr]
        if expr.is_Rational or isinstance(expr, n.Text):
            return Term("constant", label=expr)
        return self.polynomial(expr, scope)

    def _atom(self, op: str, expr: Expr, scope: Scope) -> Term:
        (_, name, weighed), key = n.address(expr)
        return Term(op, tuple(self._operand(each, scope) for each in key), (name, weighed))

    def _spelt(self, expr: Expr, scope: Scope) -> tuple[Expr, Scope] | None:
        facet, key = n.address(expr)
        if not (definition := self._definitions(facet)):
            return None
        indices, value = definition
        return value, {i: self._operand(each, scope) for i, each in zip(indices, key, strict=True)}

    def _read(self, expr: Expr, scope: Scope, counting: bool) -> Term:
        if spelt := self._spelt(expr, scope):
            return self.polynomial(*spelt, counting)
        (kind, name, _), _ = n.address(expr)
        traits = self._traits.get(name, Traits())
        counts = kind is n.Count or traits.unit
        there = self.condition(n.Has(*expr.args) if kind is n.Count else n.Has(expr), scope)
        if counts and traits.unique:
            return t.single(condition=there)
        atom = self._atom("count" if counts else "weight", expr, scope)
        # An atom implies its own row; a definition can say more about when there is one.
        return t.single((atom, 1), condition=t.TRUE if there == t.support(atom) else there)

    def _power(self, bound: t.Args, base: Expr, exponent: Expr, scope: Scope) -> Term:
        """base ** exponent, multiplied over any bound indices."""
        value = self.polynomial(base, scope)
        is_small = exponent.is_Rational and abs(exponent.p) <= _MAX_EXPANDED_POWER
        if not bound and is_small and exponent.q <= 2:
            value = algebra.root(value) if exponent.q == 2 else value
            value = algebra.inverse(value) if exponent.p < 0 else value
            return algebra.multiply(*[value] * abs(exponent.p))
        repeats = self.polynomial(exponent, scope, counting=True)
        if algebra.is_count(repeats):
            return algebra.product(bound, value, repeats)
        power = t.single((Term("apply", (value, repeats), "power"), 1))
        return algebra.product(bound, power, t.ONE) if bound else power

    def _bound(self, expr: Expr, scope: Scope, counting: bool) -> Term:
        indices, (body, *rest) = n.scope(expr)
        bound, inner = _entered(indices, scope)
        if isinstance(expr, n.Sum):
            return algebra.total(bound, self.polynomial(body, inner, counting))
        if isinstance(expr, n.Product):
            factors = Mul.make_args(body)
            pairs = (f.args if isinstance(f, Pow | n.Raised) else (f, S.One) for f in factors)
            return algebra.multiply(*(self._power(bound, a, e, inner) for a, e in pairs))
        # The best of a set of values, which a positive factor does not reorder.
        size, value = algebra.content(self.polynomial(body, inner))
        values = [value, *(self._operand(each, inner) for each in rest[1:])]
        best = tuple(t.index() for _ in values)
        tests = (Term("test", pair, "Equal") for pair in zip(best, values, strict=True))
        among = Term("exists", (t.all_of((self.condition(rest[0], inner), *tests)),), bound=bound)
        return t.single((Term("pick", (among,), type(expr).__name__, best), 1), coefficient=size)


def _entered(indices: Sequence[Symbol], scope: Scope) -> tuple[t.Args, Scope]:
    bound = tuple(t.index() for _ in indices)
    return bound, {**scope, **dict(zip(indices, bound, strict=True))}
