"""The laws that keep polynomials in normal form. Each holds for all real weights, zeros too."""

from collections.abc import Sequence
from functools import reduce

import sympy
from sympy import Expr, S

from pra.compiler.symbolic import terms as t
from pra.compiler.symbolic.budget import GaveUp
from pra.compiler.symbolic.terms import Term

_MAX_MONOMIALS = 200


def add(*polynomials: Term) -> Term:
    return t.polynomial(each for polynomial in polynomials for each in polynomial.args)


def _times(a: Term, b: Term) -> Term:
    condition = t.all_of((a.condition, b.condition))
    return t.monomial(a.powers + b.powers, condition, a.coefficient * b.coefficient)


def multiply(*polynomials: Term) -> Term:
    def distribute(a: Term, b: Term) -> Term:
        if len(a.args) * len(b.args) > _MAX_MONOMIALS:
            raise GaveUp
        return t.polynomial(_times(x, y) for x in a.args for y in b.args)

    return reduce(distribute, polynomials, t.ONE)


def scaled(polynomial: Term, by: Expr) -> Term:
    return multiply(polynomial, t.single(coefficient=by))


def content(polynomial: Term) -> tuple[Expr, Term]:
    """A positive number, and the polynomial divided by it: the same for all its multiples."""
    coefficients = [each.coefficient for each in polynomial.args]
    size = abs(sum(coefficients, S.Zero)) or max(map(abs, coefficients), default=S.One)
    return size, scaled(polynomial, 1 / size)


def inverse(polynomial: Term) -> Term:
    """(a · b)⁻¹ is a⁻¹ · b⁻¹, so what all monomials share is inverted on its own."""
    if not polynomial.args:
        return t.ZERO
    first, *others = polynomial.args
    shared = [power for power in first.powers if all(power in m.powers for m in others)]
    inverted = [(factor, -exponent) for factor, exponent in shared]
    if not others:
        return t.single(*inverted, condition=first.condition, coefficient=1 / first.coefficient)
    size, rest = content(
        t.polynomial(
            t.monomial([p for p in m.powers if p not in shared], m.condition, m.coefficient)
            for m in polynomial.args
        )
    )
    if sum(each.coefficient for each in rest.args) == -1:
        size, rest = -size, scaled(rest, S.NegativeOne)
    return t.single(*inverted, (Term("apply", (rest,), "itself"), -1), coefficient=1 / size)


def root(polynomial: Term) -> Term:
    if not polynomial.args:
        return t.ZERO
    size, rest = content(polynomial)
    factors = [] if rest == t.ONE else [(Term("apply", (rest,), "sqrt"), 1)]
    return t.single(*factors, coefficient=sympy.sqrt(size))


def total(indices: Sequence[Term], polynomial: Term) -> Term:
    """Σ over the indices, term by term: nested sums merge, and the rest moves out."""
    return t.polynomial(_total(*_flattened(indices, each)) for each in polynomial.args)


def _total(indices: list[Term], body: Term) -> Term:
    indices, (body,) = _solved(indices, body)
    indices, body = _without_weights(indices, body)
    conditions, powers = list(t.conjuncts(body.condition)), body.powers
    sums = []
    while indices:
        linked = _linked(indices, [*conditions, *(factor for factor, _ in powers)])
        inner = t.monomial(
            [power for power in powers if power[0].free & linked],
            t.all_of(each for each in conditions if each.free & linked),
        )
        sums.append((Term("sum", (inner,), bound=tuple(i for i in indices if i in linked)), 1))
        indices = [each for each in indices if each not in linked]
        conditions = [each for each in conditions if not each.free & linked]
        powers = [power for power in powers if not power[0].free & linked]
    return t.monomial(powers + sums, t.all_of(conditions), body.coefficient)


def _linked(indices: list[Term], factors: list[Term]) -> set[Term]:
    """The first index, and those that some chain of factors ties to it."""
    linked = {indices[0]}
    for _ in indices:
        linked |= {i for each in factors if each.free & linked for i in each.free if i in indices}
    return linked


def _flattened(
    indices: Sequence[Term], body: Term, always: bool = False
) -> tuple[list[Term], Term]:
    """Opens the sums among the factors that mention an index: Σₓ a Σᵧ b is Σₓᵧ a b."""
    every, result = list(indices), t.monomial((), body.condition, body.coefficient)
    for factor, exponent in body.powers:
        if factor.op == "sum" and exponent > 0 and (always or not factor.free.isdisjoint(indices)):
            for _ in range(exponent):
                more, (inner,) = factor.opened()
                every, result = [*every, *more], _times(result, inner)
        else:
            result = _times(result, t.monomial([(factor, exponent)]))
    return every, result


def _solved(indices: list[Term], body: Term, *others: Term) -> tuple[list[Term], t.Args]:
    """Σₓ [x = a] f(x) is f(a)."""
    for test in t.conjuncts(body.condition):
        if test.op == "test" and test.label == "Equal":
            for index, value in (test.args, test.args[::-1]):
                if index in indices and value.is_simple and value != index:
                    rest = [each for each in indices if each != index]
                    return _solved(rest, *(x.substituted({index: value}) for x in (body, *others)))
    return indices, (body, *others)


def _without_weights(indices: list[Term], body: Term) -> tuple[list[Term], Term]:
    """Summed over w, the number of rows of weight w is the count, and w times it the weight."""
    for rows, exponent in body.powers:
        if rows.op == "count" and rows.label[1] and exponent == 1 and rows.args[-1] in indices:
            *key, w = rows.args
            weighted = (w, 1) in body.powers
            rest = [power for power in body.powers if power not in ((rows, 1), (w, 1))]
            if not any(w in x.free for x in (body.condition, *key, *(f for f, _ in rest))):
                merged = Term("weight" if weighted else "count", tuple(key), (rows.label[0], 0))
                body = t.monomial([*rest, (merged, 1)], body.condition, body.coefficient)
                return _without_weights([each for each in indices if each != w], body)
    return indices, body


def is_count(term: Term) -> bool:
    """Whether the value is a whole number, never negative."""
    if term.op == "*":
        whole = term.coefficient.is_Integer and term.coefficient > 0
        return bool(whole) and all(e > 0 and is_count(factor) for factor, e in term.powers)
    return term.op == "count" or (term.op in ("+", "sum") and all(map(is_count, term.args)))


def product(indices: Sequence[Term], base: Term, repeats: Term) -> Term:
    """∏ base ** repeats, for repeats that count: a sum in the exponent is a product outside."""
    if base == t.ONE:
        return t.ONE
    powers = []
    for each in repeats.args:
        bound, body = _flattened(indices, each, always=True)
        bound, (body, value) = _solved(bound, body, base)
        once = t.monomial(body.powers, body.condition)
        powers.append((Term("product", (value, once), bound=tuple(bound)), int(body.coefficient)))
    return t.single(*powers)
