"""Makes a formula easier to read without changing its value. Proofs do not go through here."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache

from sympy import Basic, Dummy, Expr, Mul, S, Symbol

from pra.compiler.symbolic import building as b
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic import terms
from pra.compiler.symbolic.budget import Budget, GaveUp
from pra.compiler.symbolic.logic import Logic, World
from pra.compiler.symbolic.normalise import Normaliser

_STEPS = 300


def without_needless_conditions(expr: Basic, known: Sequence[Expr] = ()) -> Basic:
    """Drops each condition that follows from those around it, or from a weight beside it."""
    if isinstance(expr, Mul | n.Condition):
        factors = Mul.make_args(expr)
        weights = [each for each in factors if not isinstance(each, n.Condition)]
        conditions = [each for each in factors if isinstance(each, n.Condition)]
        implied = [row for each in weights for row in _rows_needed(each)]
        if conditions and _follows([*known, *implied, *conditions], S.Zero):
            return S.Zero
        for each in list(conditions):
            conditions.remove(each)
            if not _follows([*known, *implied, *conditions], each):
                conditions += Mul.make_args(_within(each, known))
        inside = [*known, *conditions, *implied]
        return Mul(*conditions, *(without_needless_conditions(each, inside) for each in weights))
    return _within(expr, known)


def _within(expr: Basic, known: Sequence[Expr]) -> Basic:
    indices, operands = n.scope(expr)
    known = [each for each in known if n.free(each).isdisjoint(indices)]
    changed = [without_needless_conditions(each, known) for each in operands]
    if not isinstance(expr, n.Either):
        return b.remade(expr, indices, changed)
    for case in list(changed):
        others = list(changed)
        others.remove(case)
        if _follows([*known, case], b.either(others)):
            changed = others
    return b.either(changed)


def _rows_needed(factor: Expr) -> list[Expr]:
    if isinstance(factor, Mul | n.Share):
        above = factor.args[:1] if isinstance(factor, n.Share) else factor.args
        return [row for each in above for row in _rows_needed(each)]
    # A row is no help in tidying the conditions that say which row it is.
    if not isinstance(factor, n.Entry | n.Count) or factor.has(n.Condition):
        return []
    return [n.Has(*factor.args) if isinstance(factor, n.Count) else n.Has(factor)]


@lru_cache(maxsize=1 << 12)
def _is_heavy(expr: Basic) -> bool:
    """Whether it compares sums or the like, which is slow to reason about and seldom helps."""
    if isinstance(expr, n.Sum | n.Product | n.Binder) and not isinstance(expr, n.Exists):
        return True
    return any(map(_is_heavy, n.scope(expr)[1]))


def _follows(known: Sequence[Expr], goal: Expr) -> bool:
    if _is_heavy(goal):
        return False
    known = [each for each in known if not _is_heavy(each)]
    scope = {symbol: terms.index() for each in (*known, goal) for symbol in n.free(each)}
    budget = Budget(steps=_STEPS)
    normaliser = Normaliser({}, lambda facet: None, budget)
    with suppress(GaveUp):
        *facts, wanted = (normaliser.condition(each, scope) for each in (*known, goal))
        logic = Logic((), lambda x, y, world: world.find(x) == world.find(y), budget)
        return logic.entails(World().assuming(terms.all_of(facts)), wanted)
    return False


def short_name(name: str) -> str:
    """A helper's or a copy's full name says where it is from, as in `knn._unit[copy]`."""
    return re.sub(r"^\w+\.|\[.*", "", name)


def unused(name: str, taken: Collection[str]) -> str:
    return unused(name + "'", taken) if name in taken else name


def with_readable_indices(definition: Basic, indices: Sequence[Symbol]) -> Basic:
    """Gives each index its author's name, with primes where that name is in use."""

    def extended(names: dict[Symbol, Symbol], new: Sequence[Symbol]) -> dict[Symbol, Symbol]:
        names = dict(names)
        for index in new:
            stem = index.name if index.name[:1].isalpha() else "x"
            names[index] = Symbol(unused(stem, {each.name for each in names.values()}))
        return names

    def renamed(expr: Basic, names: dict[Symbol, Symbol]) -> Basic:
        if isinstance(expr, Symbol):
            return names[expr]
        bound, operands = n.scope(expr)
        inner = extended(names, bound)
        return n.rebuilt(expr, tuple(map(inner.get, bound)), [renamed(x, inner) for x in operands])

    parameters = {each: each for each in n.free(definition) if not isinstance(each, Dummy)}
    return renamed(definition, extended(parameters, indices))
