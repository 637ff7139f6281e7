"""The SymPy classes that formulas are made of.

A relation is a bag, so a tuple has more to it than its summed weight `r[x]`: `Count` says how many
rows it has and `Has` whether it has any. Conditions are numbers, 0 or 1, and "and" is their
product. An index ranges over all values; only finitely many add anything.
"""

from functools import lru_cache
from typing import Any

import sympy
from sympy import Basic, Expr, Indexed, IndexedBase, Symbol, Tuple, oo
from sympy.core.symbol import Str

# One table of a relation: the class that reads it, the relation, and 1 if a weight is in the key.
Facet = tuple[type, str, int]


class Notation(Expr):  # type: ignore[misc]
    """An expression that SymPy leaves as it is, and that `printing` shows."""

    is_commutative = True

    def _sympystr(self, printer: Any) -> str:
        from pra.compiler.symbolic.printing import TEXT

        return TEXT.show(self, nested=printer._print_level > 1)

    def _latex(self, printer: Any) -> str:
        from pra.compiler.symbolic.printing import LATEX

        return LATEX.show(self, nested=printer._print_level > 1)

    def doit(self, **hints: Any) -> Expr:
        return self

    def _eval_simplify(self, **options: Any) -> Expr:
        return self


class Text(Notation):
    """A constant that is not a number."""

    def __new__(cls, text: str | Str) -> "Text":
        return Expr.__new__(cls, Str(str(text)))  # type: ignore[no-any-return]

    is_number = False


class Entry(Notation, Indexed):  # type: ignore[misc]
    """`r[x, y]`: the summed weight of a tuple's rows. Unlike `Indexed`, it may have no index."""

    def __new__(cls, base: str | IndexedBase, *indices: Expr) -> "Entry":
        base = IndexedBase(base) if isinstance(base, str) else base
        return Expr.__new__(cls, base, *map(sympy.S, indices))  # type: ignore[no-any-return]

    @property
    def relation(self) -> str:
        return str(self.base.label.name)


class Count(Notation):
    """`Count(r[x])` is the tuple's number of rows; `Count(r[x], w)` counts those of weight w."""


class Position(Notation):
    """`Position(r[x], w)`: where the first such row stands among the given rows."""


class Share(Notation):
    """`Share(a, b)` is a / b, and 0 where b is 0. SymPy would cancel x / x."""


class Raised(Notation):
    """`Raised(a, n)` is aⁿ, with 0⁰ = 1, kept out of SymPy's rewriting of powers."""


class Condition(Notation):
    """1 where something holds, and 0 elsewhere."""

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self if exponent.is_Number and exponent > 0 else None


class Has(Condition):
    """`Has(r[x])`: the tuple has a row, if only of weight 0. `Has(r[x], w)`: one of weight w."""


class Equal(Condition):
    """`Equal(a, b)`."""


class Less(Condition):
    """`Less(a, b)`."""


class Before(Condition):
    """`Before((v, y...), (w, x...))`: the row y of weight v ranks before the row x of weight w."""


class Among(Condition):
    """`Among(p, a, n)`: p is one of the n whole numbers after a."""


class Coin(Condition):
    """`Coin(p, n, (x...))`: an event of probability p. Each n and x has an independent one."""


class Pick(Condition):
    """`Pick(p, n, (g...), (x...))`: the group g picks x, with probability p, and then no other."""


class Chance(Notation):
    """`Chance(condition)`: its probability, over all coins and picks."""


class Not(Condition):
    """`Not(condition)`."""


class Either(Condition):
    """`Either(condition, ...)`."""


class Binder(Notation):
    """Its last argument is a tuple of the indices that it binds in the others."""


class Exists(Condition, Binder):
    """`Exists(condition, indices)`."""


class Largest(Binder):
    """`Largest(value, condition, indices)`, or 0 if the condition never holds."""


class Smallest(Binder):
    """`Smallest(value, condition, indices)`, or 0 if the condition never holds."""


class Earliest(Binder):
    """`Earliest(value, condition, position, indices)`: the value at the smallest position."""


class _OverAll(Notation):
    def __new__(cls, body: Expr, *indices: Symbol | Tuple) -> Any:
        limits = (each if isinstance(each, Tuple) else Tuple(each, -oo, oo) for each in indices)
        return Expr.__new__(cls, body, *limits)


class Sum(_OverAll, sympy.Sum):  # type: ignore[misc]
    """`Sum(body, x, y)`: a SymPy sum over all values of its indices."""


class Product(_OverAll, sympy.Product):  # type: ignore[misc]
    """`Product(body, x, y)`: a SymPy product over all values of its indices."""


class Definition(Notation):
    """`Definition(r[x], value)`. The left side may also be a `Count` or a `Has`."""


class Formula(Notation):
    """Definitions: first the result's, and each before those that it uses."""

    @property
    def definitions(self) -> dict[Expr, Expr]:
        return {each.args[0]: each.args[1] for each in self.args}

    @property
    def lhs(self) -> Entry:
        return self.args[0].args[0]  # type: ignore[no-any-return]

    @property
    def rhs(self) -> Expr:
        return self.args[0].args[1]

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {sympy.latex(self)}$"


def scope(expr: Basic) -> tuple[tuple[Symbol, ...], tuple[Basic, ...]]:
    """The indices that an expression binds, and its operands."""
    if isinstance(expr, Sum | Product):
        return tuple(limit[0] for limit in expr.args[1:]), expr.args[:1]
    if isinstance(expr, Binder):
        return tuple(expr.args[-1]), expr.args[:-1]
    if isinstance(expr, Entry):
        return (), expr.args[1:]
    return (), expr.args


def rebuilt(expr: Basic, indices: tuple[Symbol, ...], operands: list[Basic]) -> Basic:
    """The inverse of `scope`."""
    if isinstance(expr, Sum | Product):
        return expr.func(*operands, *indices)
    if isinstance(expr, Binder):
        return expr.func(*operands, Tuple(*indices))
    if isinstance(expr, Entry):
        return Entry(expr.base, *operands)
    return expr.func(*operands) if operands else expr


@lru_cache(maxsize=1 << 14)
def free(expr: Basic) -> frozenset[Symbol]:
    """The free indices and parameters. SymPy's `free_symbols` would add the relations."""
    if isinstance(expr, Symbol):
        return frozenset({expr})
    indices, operands = scope(expr)
    return frozenset().union(*map(free, operands)).difference(indices)


def address(expr: Expr) -> tuple[Facet, tuple[Expr, ...]]:
    """For an `Entry`, `Count`, `Has` or `Position`: which table it reads, and at what key."""
    entry, extra = (expr, ()) if isinstance(expr, Entry) else (expr.args[0], expr.args[1:])
    return (type(expr), entry.relation, len(extra)), (*entry.args[1:], *extra)


def relations(expr: Basic) -> set[tuple[str, int]]:
    """Each relation that is mentioned, with its arity."""
    found = (each for each in sympy.preorder_traversal(expr) if isinstance(each, Entry))
    return {(entry.relation, len(entry.args) - 1) for entry in found}
