"""The rows of one tuple, described symbolically, and what aggregators make of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sympy import Add, Dummy, Expr, Mul, S, Symbol, Tuple

from pra.compiler.errors import Error
from pra.compiler.symbolic import building as b
from pra.compiler.symbolic import notation as n


class NoFormula(Error):
    """The program uses something that formulas cannot express."""


class TooLarge(NoFormula):
    """Written out, the formula would be too long to read or to work with."""


@dataclass(frozen=True)
class Part:
    """For each value of `indices`, `count * support` rows that weigh `weight`.

    `support` holds the conditions outside which `weight` is 0 anyway, so a sum can leave them out.
    """

    indices: tuple[Symbol, ...] = ()
    count: Expr = S.One
    weight: Expr = S.One
    support: Expr = S.One
    position: Expr | None = None  # among given rows, for FIRST

    @property
    def rows(self) -> Expr:
        return self.count * self.support


Parts = Sequence[Part]


def total(parts: Parts, power: int = 1) -> Expr:
    return b.added(b.summed(p.indices, p.count, p.weight**power) for p in parts)


def number(parts: Parts, where: Callable[[Expr], Expr] = lambda weight: S.One) -> Expr:
    """How many rows there are, of those whose weight meets a condition."""
    return Add(*(b.summed(p.indices, p.rows * where(p.weight), S.One) for p in parts))


def present(parts: Parts, where: Callable[[Expr], Expr] = lambda weight: S.One) -> Expr:
    return b.either(b.exists(p.indices, p.rows * where(p.weight)) for p in parts)


def product(parts: Parts, of: Callable[[Expr], Expr] = lambda weight: weight) -> Expr:
    return Mul(*(b.multiplied(p.indices, p.rows, of(p.weight)) for p in parts))


def extreme(kind: type[n.Binder], parts: Parts) -> Expr:
    """The `Largest` or `Smallest` weight."""
    if len(parts) == 1:
        indices, (rows, weight) = b.solved(parts[0].indices, parts[0].rows, parts[0].weight)
        return kind(weight, b.occurs(rows), Tuple(*indices))
    w = Dummy("w")
    return kind(w, present(parts, lambda weight: b.equal(w, weight)), Tuple(w))


def first(parts: Parts) -> Expr:
    if any(part.position is None for part in parts):
        raise NoFormula("FIRST has a formula only over one relation of given rows")
    if len(parts) == 1:
        (p,) = parts
        indices, (rows, weight, position) = b.solved(p.indices, p.rows, p.weight, p.position)
        return n.Earliest(weight, b.occurs(rows), position, Tuple(*indices))
    w, at = Dummy("w"), Dummy("i")
    rows = b.either(
        b.exists(p.indices, p.rows * b.equal(w, p.weight) * b.equal(at, p.position)) for p in parts
    )
    return n.Earliest(w, rows, at, Tuple(w, at))


def merged(aggregator: str, parts: Parts) -> Part:
    """The one row that an aggregator makes of these."""
    there = present(parts)
    weights = {part.weight for part in parts}
    if aggregator in ("MAX", "MIN", "FIRST", "MEAN") and len(weights) == 1:
        (weight,) = weights
        if all(n.free(weight).isdisjoint(part.indices) for part in parts):
            return Part(count=there, weight=weight)
    match aggregator:
        case "SUM":
            return Part(weight=total(parts), support=there)
        case "COUNT":
            return Part(weight=number(parts), support=there)
        case "MEAN":
            return Part(weight=b.share(total(parts), number(parts)), support=there)
        case "VAR":
            spread = total(parts, 2) - b.share(total(parts) ** 2, number(parts))
            return Part(weight=b.share(spread, number(parts) - 1), support=there)
        case "MAX" | "MIN":
            kind = n.Largest if aggregator == "MAX" else n.Smallest
            return Part(weight=extreme(kind, parts), support=there)
        case "FIRST":
            return Part(weight=first(parts), support=there)
        case "PROD":
            return Part(count=there, weight=product(parts))
        case "NONE":
            return Part(count=there, weight=product(parts, lambda weight: 1 - weight))
        case "INDEPENDENT":
            return Part(count=there, weight=1 - product(parts, lambda weight: 1 - weight))
    raise NoFormula(f"there is no formula for the aggregator {aggregator}")
