"""The prover's normal form: sums of monomials, with every sum over indices as narrow as can be.

Terms are our own because SymPy rewrites as it builds. Division is total here: x⁻¹ is 0 where x is.
So x⁰ stands for x · x⁻¹, which is 1 where x is not 0 and 0 elsewhere, and exponents simply add.

| `op` | `args` | |
|---|---|---|
| index, constant | | `label` is a serial number, or the value |
| + | monomials | |
| * | a condition, then factors | `label` is the coefficient and the factors' exponents |
| weight, count, position | the key | `label` is the relation |
| sum | a monomial | over the `bound` indices |
| product | a base, and a monomial that counts its repeats | over the `bound` indices |
| pick | a condition | the best value of the `bound` indices; `label` says by what |
| apply | operands | any other function, named by `label` |
| and, or, not, exists | conditions | |
| has | the key | `label` is the relation |
| test | operands | any other condition, named by `label` |
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from sympy import Expr, S

_serial = count()


@dataclass(frozen=True)
class Term:
    op: str
    args: tuple["Term", ...] = ()
    label: Any = None
    bound: tuple["Term", ...] = ()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.op, self.args, self.label, self.bound))

    @cached_property
    def free(self) -> frozenset["Term"]:
        if self.op == "index":
            return frozenset({self})
        return frozenset().union(*(arg.free for arg in self.args)).difference(self.bound)

    @property
    def is_simple(self) -> bool:
        return self.op in ("index", "constant")

    def substituted(self, values: Mapping["Term", "Term"]) -> "Term":
        """Binders on the way get fresh indices, so nothing is captured."""
        if self.free.isdisjoint(values):
            return self
        if self.op == "index":
            return values[self]
        fresh = tuple(index() for _ in self.bound)
        inner = {**values, **dict(zip(self.bound, fresh, strict=True))}
        return Term(self.op, tuple(arg.substituted(inner) for arg in self.args), self.label, fresh)

    def opened(self, indices: Sequence["Term"] | None = None) -> tuple[Sequence["Term"], "Args"]:
        """A binder's operands, in terms of the given indices or of fresh ones."""
        indices = [index() for _ in self.bound] if indices is None else indices
        values = dict(zip(self.bound, indices, strict=True))
        return indices, tuple(arg.substituted(values) for arg in self.args)

    # The parts of a monomial.
    @property
    def coefficient(self) -> Expr:
        return self.label[0]

    @property
    def condition(self) -> "Term":
        return self.args[0]

    @property
    def powers(self) -> list[tuple["Term", int]]:
        return list(zip(self.args[1:], self.label[1], strict=True))


Args = tuple[Term, ...]
TRUE, FALSE, ZERO = Term("and"), Term("or"), Term("+")


def index() -> Term:
    return Term("index", label=next(_serial))


def _connective(op: str, operands: Iterable[Term]) -> Term:
    flat = tuple(dict.fromkeys(x for a in operands for x in (a.args if a.op == op else (a,))))
    decisive = FALSE if op == "and" else TRUE
    if decisive in flat:
        return decisive
    return flat[0] if len(flat) == 1 else Term(op, flat)


def all_of(conditions: Iterable[Term]) -> Term:
    return _connective("and", conditions)


def any_of(conditions: Iterable[Term]) -> Term:
    return _connective("or", conditions)


def conjuncts(condition: Term) -> Args:
    return condition.args if condition.op == "and" else (condition,)


def monomial(
    powers: Iterable[tuple[Term, int]] = (), condition: Term = TRUE, coefficient: Expr = S.One
) -> Term:
    merged: dict[Term, int] = {}
    for factor, exponent in powers:
        merged[factor] = merged.get(factor, 0) + exponent
    return Term("*", (condition, *merged), (coefficient, tuple(merged.values())))


def polynomial(monomials: Iterable[Term]) -> Term:
    like: dict[Term, Expr] = {}
    for each in monomials:
        key = monomial(each.powers, each.condition)
        like[key] = like.get(key, S.Zero) + each.coefficient
    kept = ((m, c) for m, c in like.items() if c != 0 and m.condition != FALSE)
    return Term("+", tuple(monomial(m.powers, m.condition, c) for m, c in kept))


def single(*powers: tuple[Term, int], condition: Term = TRUE, coefficient: Expr = S.One) -> Term:
    """A polynomial of one monomial."""
    return polynomial([monomial(powers, condition, coefficient)])


ONE = single()


def support(term: Term) -> Term:
    """A condition that holds wherever the term is not 0."""
    match term.op:
        case "+":
            return any_of(map(support, term.args))
        case "*":
            factors = (support(factor) for factor, exponent in term.powers if exponent >= 0)
            return all_of((term.condition, *factors))
        case "weight" | "count":
            return Term("has", term.args, term.label)
        case "sum":
            return Term("exists", (support(term.args[0]),), bound=term.bound)
        case "pick":
            return Term("exists", term.args, bound=term.bound)
    return TRUE
