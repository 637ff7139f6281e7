"""Builds formulas in the form that a person would write: no needless index, factor or bracket."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from sympy import Add, Basic, Expr, Mul, Rational, S, Symbol, Tuple

from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.notation import free


def constant(value: str | float) -> Expr:
    """A float is read as the decimal that it prints as: 0.1 is one tenth."""
    return n.Text(value) if isinstance(value, str) else Rational(str(value))


def equal(a: Expr, b: Expr) -> Expr:
    if a == b or all(each.is_Rational or isinstance(each, n.Text) for each in (a, b)):
        return S(int(a == b))
    if b == 0 and (some := _counts_some(a)) is not None:
        return negated(some)
    return n.Equal(a, b)


def _counts_some(expr: Expr) -> Expr | None:
    """For a number of rows, the condition that it is not 0. For any other value, None."""
    if isinstance(expr, n.Count | n.Condition):
        return occurs(expr)
    if expr.is_Integer and expr > 0:
        return S.One
    if not isinstance(expr, Add | Mul | n.Sum):
        return None
    indices, operands = n.scope(expr)
    parts = [_counts_some(each) for each in operands]
    if None in parts:
        return None
    return either(parts) if isinstance(expr, Add) else exists(indices, Mul(*parts))


def less(a: Expr, b: Expr) -> Expr:
    return S(int(bool(a < b))) if a.is_Rational and b.is_Rational else n.Less(a, b)


def negated(condition: Expr) -> Expr:
    if condition.is_Number:
        return 1 - condition
    return condition.args[0] if isinstance(condition, n.Not) else n.Not(condition)


def either(conditions: Iterable[Expr]) -> Expr:
    options = [each for each in dict.fromkeys(conditions) if each != 0]
    if S.One in options or not options:
        return S(len(options) and 1)
    # What all the options share is said once.
    shared = Mul(*set.intersection(*(set(Mul.make_args(each)) for each in options)))
    if shared != 1:
        rests = (set(Mul.make_args(each)) - set(Mul.make_args(shared)) for each in options)
        return shared * either(Mul(*rest) for rest in rests)
    return n.Either(*options)


def share(a: Expr, b: Expr) -> Expr:
    if a == 0 or b == 0:
        return S.Zero
    if b.is_Rational:
        return a / b
    conditions = Mul(*(x for x in Mul.make_args(a) if isinstance(x, n.Condition)))
    if conditions != 1:
        return conditions * share(
            Mul(*(x for x in Mul.make_args(a) if not isinstance(x, n.Condition))), b
        )
    return n.Share(a.args[0], a.args[1] * b) if isinstance(a, n.Share) else n.Share(a, b)


def raised(base: Expr, exponent: Expr) -> Expr:
    if base == 1 or exponent == 0:
        return S.One
    return base if exponent == 1 else n.Raised(base, exponent)


def times(*factors: Expr) -> Expr:
    """A product, as one fraction if any factor is a fraction. Conditions stay outside it."""
    every = [part for factor in factors for part in Mul.make_args(factor)]
    below = [each.args[1] for each in every if isinstance(each, n.Share)]
    if not below:
        return Mul(*every)
    outside = [each for each in every if isinstance(each, n.Condition | n.Count)]
    above = (e.args[0] if isinstance(e, n.Share) else e for e in every if e not in outside)
    return Mul(*outside) * share(Mul(*above), Mul(*below))


def added(terms: Iterable[Expr]) -> Expr:
    """A sum, with the fractions that have one divisor written as one."""
    above: dict[Expr, Expr] = {}
    for term in terms:
        fraction = next((x for x in Mul.make_args(term) if isinstance(x, n.Share)), None)
        if fraction is None:
            above[S.One] = above.get(S.One, S.Zero) + term
        else:
            rest = Mul(*(x for x in Mul.make_args(term) if x != fraction), fraction.args[0])
            above[fraction.args[1]] = above.get(fraction.args[1], S.Zero) + rest
    return Add(*(share(value, below) for below, value in above.items()))


def substituted(expr: Basic, values: Mapping[Symbol, Expr]) -> Basic:
    """Replaces free indices. The caller sees to it that no value's own index gets captured."""
    values = {index: value for index, value in values.items() if index in free(expr)}
    if not values or isinstance(expr, Symbol):
        return values.get(expr, expr)
    indices, operands = n.scope(expr)
    return remade(expr, indices, [substituted(each, values) for each in operands])


def remade(expr: Basic, indices: tuple[Symbol, ...], operands: list[Basic]) -> Basic:
    """The expression with other operands, simplified where they have become constants."""
    if isinstance(expr, n.Either):
        return either(operands)
    if isinstance(expr, n.Sum | n.Exists) and operands[0] == 0:
        return S.Zero
    if isinstance(expr, n.Largest | n.Smallest | n.Earliest) and operands[1] == 0:
        return S.Zero
    if isinstance(expr, n.Product) and operands[0] == 1:
        return S.One
    make: dict[type, Callable[..., Expr]] = {
        n.Equal: equal,
        n.Less: less,
        n.Not: negated,
        n.Share: share,
        n.Raised: raised,
    }
    return make[type(expr)](*operands) if type(expr) in make else n.rebuilt(expr, indices, operands)


def solved(indices: Sequence[Symbol], count: Expr, *others: Expr) -> tuple[list[Symbol], Tuple]:
    """Removes each index that `count` equates with a value: Σₓ [x = a] f(x) is f(a)."""
    for factor in Mul.make_args(count):
        if isinstance(factor, n.Equal):
            for index, value in (factor.args[::-1], factor.args):
                if index in indices and index not in free(value):
                    rest = [each for each in indices if each != index]
                    return solved(rest, *substituted(Tuple(count, *others), {index: value}))
    return list(indices), Tuple(count, *others)


def occurs(count: Expr) -> Expr:
    """The condition that a product of counts and conditions is not 0."""
    bases = (f.base if f.is_Pow else f for f in Mul.make_args(count))
    return Mul(*(n.Has(*f.args) if isinstance(f, n.Count) else f for f in bases))


def exists(indices: Sequence[Symbol], count: Expr) -> Expr:
    indices, (condition,) = solved(indices, occurs(count))
    factors = list(Mul.make_args(condition))
    for index in list(indices):
        users = [each for each in factors if index in free(each)]
        if len(users) == 1 and _weighs(users[0], index):
            factors[factors.index(users[0])] = n.Has(users[0].args[0])
    inside, outside = _split(factors, indices)
    used = [index for index in indices if index in free(inside)]
    return outside * n.Exists(inside, Tuple(*used)) if used else outside


def summed(indices: Sequence[Symbol], count: Expr, value: Expr) -> Expr:
    """Σ count · value over the indices."""
    indices, (count, value) = solved(indices, count, value)
    for factor in Mul.make_args(count):
        weight = factor.args[-1] if isinstance(factor, n.Count) else None
        if weight in indices and _weighs(factor, weight):
            rest = Mul(*(each for each in Mul.make_args(count) if each != factor))
            others = [index for index in indices if index != weight]
            if weight not in free(rest) | free(value):
                return summed(others, rest * n.Count(factor.args[0]), value)
            if weight not in free(rest) and _linear(value, weight):
                return summed(others, rest, substituted(value, {weight: factor.args[0]}))
    body = times(count, value)
    if body == 0 or not indices:
        return body
    factors, below = [], S.One
    for factor in Mul.make_args(body):
        if isinstance(factor, n.Share):
            varying, below_here = _split(Mul.make_args(factor.args[1]), indices)
            factor, below = share(factor.args[0], varying), below * below_here
        factors.extend(Mul.make_args(factor))
    inside, outside = _split(factors, indices)
    return times(outside, share(n.Sum(inside, *indices), below))


def multiplied(indices: Sequence[Symbol], count: Expr, value: Expr) -> Expr:
    """∏ value ** count over the indices."""
    indices, (count, value) = solved(indices, count, value)
    power = raised(value, count)
    return n.Product(power, *indices) if indices and power != 1 else power


def _weighs(factor: Expr, index: Symbol) -> bool:
    """Whether the factor only says that the index is the weight of one of a tuple's rows."""
    is_row = isinstance(factor, n.Count | n.Has) and factor.args[1:] == (index,)
    return is_row and index not in free(factor.args[0])


def _linear(value: Expr, index: Symbol) -> bool:
    if isinstance(value, n.Share):
        return index not in free(value.args[1]) and _linear(value.args[0], index)
    if isinstance(value, Mul):
        users = [each for each in value.args if index in free(each)]
        return len(users) == 1 and _linear(users[0], index)
    return bool(value == index)


def _split(factors: Sequence[Expr], indices: Sequence[Symbol]) -> tuple[Expr, Expr]:
    """The product of the factors that mention an index, and of those that don't."""
    return (
        Mul(*(each for each in factors if not free(each).isdisjoint(indices))),
        Mul(*(each for each in factors if free(each).isdisjoint(indices))),
    )
