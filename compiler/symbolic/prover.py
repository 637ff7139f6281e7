"""Decides whether two normal forms are equal, for all data of any size.

Monomials are paired off. Two are equal if they can be non-zero under the same conditions, and
under those conditions their factors are equal in pairs. Sums and products are equal if their
bodies are, under some renaming of their indices.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import permutations

from sympy import Expr, Max, Min

from pra.compiler.symbolic import terms as t
from pra.compiler.symbolic.budget import Budget
from pra.compiler.symbolic.logic import Axiom, Logic, World
from pra.compiler.symbolic.terms import Term, support


class Prover:
    """`positive` names the relations whose rows all weigh more than 0."""

    def __init__(self, axioms: Sequence[Axiom], positive: Collection[str], budget: Budget) -> None:
        self._logic, self._positive = Logic(axioms, self.same, budget), positive
        self._budget = budget

    def same(self, a: Term, b: Term, world: World) -> bool:
        if a == b:
            return True
        if a.is_simple and b.is_simple:
            return world.find(a) == world.find(b)
        self._budget.spend()
        if "+" in (a.op, b.op):
            return self._same_polynomial(_as_polynomial(a), _as_polynomial(b), world)
        if (a.op, a.label, len(a.args), len(a.bound)) != (b.op, b.label, len(b.args), len(b.bound)):
            return False
        if a.op in ("sum", "product", "pick"):
            return any(self._same_body(a.op, x, y, world) for x, y in _renamings(a, b))
        orders = permutations(b.args) if a.label in (Min, Max) else [b.args]
        return any(
            all(self.same(x, y, world) for x, y in zip(a.args, order, strict=True))
            for order in orders
        )

    def _same_body(self, op: str, a: t.Args, b: t.Args, world: World) -> bool:
        if op == "pick":
            return self._equivalent(a[0], b[0], world)
        if not self._same_monomial(a[-1], b[-1], world):
            return False
        # A base matters only where it is repeated at least once.
        return op == "sum" or self.same(a[0], b[0], self._logic.extended(world, support(a[1])))

    def _same_polynomial(self, a: Term, b: Term, world: World) -> bool:
        balance: dict[Term, Expr] = {}
        for sign, each in [*((1, m) for m in a.args), *((-1, m) for m in b.args)]:
            like = next((m for m in balance if self._same_monomial(m, each, world)), each)
            balance[like] = balance.get(like, 0) + sign * each.coefficient
        return all(self._never(support(m), world) for m, left in balance.items() if left != 0)

    def _same_monomial(self, a: Term, b: Term, world: World) -> bool:
        """Equality but for the coefficients."""
        if _outline(a) != _outline(b) or not self._equivalent(support(a), support(b), world):
            return False
        world = self._logic.extended(world, support(a))
        exponents: dict[Term, tuple[list[int], list[int]]] = {}
        for side, each in enumerate((a, b)):
            for factor, exponent in each.powers:
                like = next((f for f in exponents if self.same(f, factor, world)), factor)
                exponents.setdefault(like, ([], []))[side].append(exponent)
        return all(self._balanced(factor, *sides, world) for factor, sides in exponents.items())

    def _balanced(self, factor: Term, left: list[int], right: list[int], world: World) -> bool:
        if sum(left) != sum(right):
            return factor.op == "product" and self._is_one(factor, world)
        if left and right:
            return True
        # One side has x / x, and the other has no x.
        return self._is_positive(factor) and self._logic.entails(world, support(factor))

    def _is_one(self, product: Term, world: World) -> bool:
        _, (base, repeats) = product.opened()
        return self.same(base, t.ONE, self._logic.extended(world, support(repeats)))

    def _is_positive(self, term: Term) -> bool:
        """Whether the term is above 0 wherever its support holds."""
        if term.op == "*":
            factors = (e >= 0 and self._is_positive(factor) for factor, e in term.powers)
            return bool(term.coefficient > 0) and all(factors)
        if term.op == "weight":
            return term.label[0] in self._positive
        return term.op == "count" or (term.op == "sum" and self._is_positive(term.args[0]))

    def _never(self, condition: Term, world: World) -> bool:
        return self._logic.entails(world.assuming(condition), t.FALSE)

    def _equivalent(self, a: Term, b: Term, world: World) -> bool:
        def follows(premise: Term, goal: Term) -> bool:
            rest = t.all_of(each for each in t.conjuncts(goal) if each not in t.conjuncts(premise))
            return rest == t.TRUE or self._logic.entails(self._logic.extended(world, premise), rest)

        return follows(a, b) and follows(b, a)


def _as_polynomial(term: Term) -> Term:
    if term.op == "constant" and term.label.is_Rational:
        return t.single(coefficient=term.label)
    return term if term.op == "+" else t.single((term, 1))


def _outline(monomial: Term) -> dict[object, int]:
    """A quick way to tell most unequal monomials apart: how many factors of each kind."""
    kinds: dict[object, int] = {}
    for factor, exponent in monomial.powers:
        if factor.op != "product":
            kind = "simple" if factor.is_simple else (factor.op, factor.label, len(factor.bound))
            kinds[kind] = kinds.get(kind, 0) + exponent
    return {kind: exponent for kind, exponent in kinds.items() if exponent}


def _renamings(a: Term, b: Term) -> Iterator[tuple[t.Args, t.Args]]:
    """Both binders' operands over the same indices, for each pairing that might make them equal."""
    indices, operands = a.opened()
    if a.op == "pick":
        yield operands, b.opened(indices)[1]
        return
    roles = {new: _role(old, a) for new, old in zip(indices, a.bound, strict=True)}

    def pairings(chosen: list[Term]) -> Iterator[list[Term]]:
        if len(chosen) == len(indices):
            yield chosen
            return
        wanted = _role(b.bound[len(chosen)], b)
        for index in indices:
            if index not in chosen and roles[index] == wanted:
                yield from pairings([*chosen, index])

    for pairing in pairings([]):
        yield operands, b.opened(pairing)[1]


def _role(index: Term, binder: Term) -> set[object]:
    """The columns in which a summed or counted relation has the index."""
    return {
        (factor.label, place)
        for factor, exponent in binder.args[-1].powers
        if factor.op in ("weight", "count") and exponent > 0
        for place, each in enumerate(factor.args)
        if each == index
    }
