"""Formulas written by hand: the paper's Equations 2 and 4, and a user's own.

Nothing here comes from the dictionary or from the translation of programs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy import Basic, Expr, Symbol, Tuple, sqrt

from pra.compiler.errors import Error
from pra.compiler.symbolic import building as b
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.assumptions import Assumption, Implication, Trait
from pra.compiler.symbolic.evaluate import FUNCTIONS
from pra.compiler.symbolic.notation import Definition, Entry, Exists, Has, Product, Share, Sum

# The program's name for a relation of the paper. What an equation defines is capitalised, and so
# cannot be taken for a predicate.
Names = Callable[[str], str]


@dataclass(frozen=True)
class Equation:
    title: str
    formula: n.Formula
    # What the equation takes for granted. A proof lists those that it needs.
    assumptions: tuple[Assumption, ...] = ()
    # How it is read where the paper is silent.
    readings: tuple[str, ...] = ()


def eq2(name: Names) -> Equation:
    """Naive Bayes: P(c) ∏ P(t|c) over the document's terms, normalised over the classes."""
    c, other, d, t, u = sympy.symbols("c c' d t t'")
    prior, likelihood, occurrences = map(name, ("p_c", "p_t_c", "test_term"))

    def known(term: Symbol) -> Expr:
        some = Symbol("c''")
        return Exists(Has(Entry(likelihood, term, some)), Tuple(some))

    def joint(label: Symbol) -> Expr:
        repeats = Entry(occurrences, t, d) * known(t)
        return Entry(prior, label) * Product(n.Raised(Entry(likelihood, t, label), repeats), t)

    is_document = Exists(Has(Entry(occurrences, t, d)), Tuple(t))
    score = is_document * Share(joint(c), Sum(joint(other), other))
    assumptions = (
        Implication(
            f"{likelihood} has a row for every term and class",
            known(t) * Has(Entry(prior, c)),
            Has(Entry(likelihood, t, c)),
        ),
        Implication(
            "each document has a known term",
            Has(Entry(occurrences, t, d)),
            Exists(Has(Entry(occurrences, u, d)) * known(u), Tuple(u)),
        ),
        Trait(likelihood, "unique"),
        Trait(occurrences, "unit"),
    )
    reading = f"a term is known if it has a row in {likelihood}; the product skips the others"
    formula = n.Formula(Definition(Entry("Score_NB", c, d), score))
    return Equation("Equation 2", formula, assumptions, (reading,))


def eq4(name: Names, k: float) -> Equation:
    """k-NN: a class scores the cosines (Equation 3) of its documents among the k nearest."""
    c, d, j, other, t = sympy.symbols("c d d' d'' t")
    test, train, part_of = map(name, ("final_test_weight", "final_weight", "part_of"))
    query, stored = Entry(test, t, d), Entry(train, t, j)
    cosine = Share(Sum(query * stored, t), sqrt(Sum(query**2, t)) * sqrt(Sum(stored**2, t)))

    def sim(doc: Symbol) -> Expr:
        return Entry("Sim", d, doc)

    def is_candidate(doc: Symbol) -> Expr:
        return Exists(Has(query) * Has(Entry(train, t, doc)), Tuple(t))

    closer = is_candidate(other) * n.Before(Tuple(sim(other), other), Tuple(sim(j), j))
    sim_k = sim(j) * n.Less(Sum(closer, other), b.constant(k))
    formula = n.Formula(
        Definition(Entry("Score_kNN", c, d), Sum(Entry(part_of, j, c) * sim_k, j)),
        Definition(sim(j), cosine),
    )
    readings = (
        f"Equation 4's k is {k:.0f}",
        "the neighbours are chosen among the documents that share a term with the test document",
    )
    return Equation(
        "Equation 4", formula, (Trait(test, "unique"), Trait(train, "unique")), readings
    )


def written(
    formula: Basic, columns: Sequence[str], name: Names, parameters: Mapping[str, str | float]
) -> Equation:
    """A user's `Formula`, `Eq(r[x, y], value)`, or value whose indices are named as the columns."""
    if isinstance(formula, n.Formula):
        definitions = [each.args for each in formula.args]
    elif isinstance(formula, sympy.Eq) and isinstance(formula.lhs, sympy.Indexed):
        definitions = [(Entry("formula", *formula.lhs.indices), formula.rhs)]
    elif isinstance(formula, Expr):
        definitions = [(Entry("formula", *(Symbol(c.lower()) for c in columns)), formula)]
    else:
        raise Error(f"{formula} is not a formula", fix="Write Eq(result[x, y], expression).")
    # Its own definitions must not be taken for the program's predicates of the same name.
    own = {n.address(left)[0][1] for left, _ in definitions}
    adopt = _Adopter(lambda each: f"Its_{each}" if each in own else name(each))
    checked = []
    for left, right in definitions:
        left, right = adopt(left), adopt(right)
        indices = n.address(left)[1]
        if len(set(indices)) < len(indices) or not all(i.is_Symbol for i in indices):
            raise Error(f"the indices of {left} must be distinct symbols")
        loose = n.free(right).difference(indices)
        if unknown := sorted(each.name for each in loose if each.name not in parameters):
            raise Error(
                f"the formula's symbol {unknown[0]} is no index of the result"
                f" ({', '.join(map(str, indices))}) and no parameter of the program",
                fix="Sum over it, or name the result's indices: Eq(result[x, y], expression).",
            )
        values = {each: b.constant(parameters[each.name]) for each in loose}
        checked.append(Definition(left, b.substituted(right, values)))
    return Equation("the formula", n.Formula(*checked))


@dataclass(frozen=True)
class _Adopter:
    """Rewrites plain SymPy in the classes of `notation`."""

    name: Names

    def __call__(self, expr: Basic) -> Basic:
        match expr:
            case Entry():
                return Entry(self.name(expr.relation), *map(self, expr.args[1:]))
            case sympy.Indexed():
                return self(Entry(expr.base, *expr.indices))
            case sympy.Dummy():
                return expr
            case Symbol():
                return Symbol(expr.name)
            case sympy.Float():
                return b.constant(float(expr))
            case n.Text():
                return expr
            case sympy.Sum() | sympy.Product():
                for index, *ends in expr.limits:
                    if ends[0] not in (0, 1, -sympy.oo) or (
                        ends[1].is_number and ends[1].is_finite
                    ):
                        raise Error(
                            f"the index {index} runs from {ends[0]} to {ends[1]}",
                            fix=f"An index ranges over all values: write ({index}, 1, N).",
                        )
                kind = Sum if isinstance(expr, sympy.Sum) else Product
                return kind(self(expr.function), *map(self, expr.variables))
            case sympy.KroneckerDelta():
                return n.Equal(*map(self, expr.args))
            case sympy.Piecewise():
                result = sympy.S.Zero
                for value, condition in reversed(expr.args):
                    holds = self._condition(condition)
                    result = holds * self(value) + b.negated(holds) * result
                return result
        known = (n.Notation, sympy.Mul, sympy.Rational, sympy.NumberSymbol, *FUNCTIONS)
        if not issubclass(type(expr), known):
            raise Error(f"a formula cannot use {type(expr).__name__}, as in {expr}")
        return expr.func(*map(self, expr.args)) if expr.args else expr

    def _condition(self, condition: Basic) -> Expr:
        match condition:
            case sympy.And() | sympy.Or():
                parts = [self._condition(each) for each in condition.args]
                return sympy.Mul(*parts) if isinstance(condition, sympy.And) else b.either(parts)
            case sympy.Ne() | sympy.Le() | sympy.Ge() | sympy.Not():
                return b.negated(self._condition(~condition))
            case sympy.Lt() | sympy.Gt():
                return b.less(self(condition.lts), self(condition.gts))
            case sympy.Eq():
                return b.equal(self(condition.lhs), self(condition.rhs))
        if condition is sympy.true:
            return sympy.S.One
        raise Error(f"a formula cannot use the condition {condition}")
