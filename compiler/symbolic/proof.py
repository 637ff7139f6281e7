"""Looks for a proof: which predicates to spell out, and which assumptions it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache

from sympy import Expr, Symbol

from pra.compiler.ir import nodes
from pra.compiler.ir.nodes import Node
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic import terms
from pra.compiler.symbolic.assumptions import Assumption, Implication, having, traits
from pra.compiler.symbolic.budget import Budget, GaveUp
from pra.compiler.symbolic.formula import define, predicate_names, write
from pra.compiler.symbolic.logic import Axiom, World
from pra.compiler.symbolic.normalise import Normaliser
from pra.compiler.symbolic.prover import Prover
from pra.compiler.symbolic.question import Question
from pra.compiler.symbolic.shapes import column_names, untyped
from pra.compiler.symbolic.translate import Translator, require_formula


class Depth(Enum):
    """How much a proof uses of the predicates that both sides share. Less is quicker."""

    NAMES = "any relations"
    ROWS = "any weights, on the rows that their rules give"
    RULES = "their rules"


@dataclass(frozen=True)
class Proof:
    steps: tuple[str, ...]
    assumptions: tuple[Assumption, ...]


def prove(question: Question, seconds: float = 2.0) -> Proof | None:
    """A proof that needs each of its assumptions. Raises `NoFormula` for what it cannot read."""
    require_formula(*question.roots)
    attempts, needed = _Attempts(question, Budget(seconds)), question.assumptions
    for depth in Depth if attempts.shared else [Depth.RULES]:
        if attempts.succeeds(depth, needed):
            for assumption in question.assumptions:
                fewer = tuple(each for each in needed if each != assumption)
                needed = fewer if attempts.succeeds(depth, fewer) else needed
            return Proof(attempts.steps(depth, needed), needed)
    return None


class _Attempts:
    def __init__(self, question: Question, budget: Budget) -> None:
        self.budget = budget
        self.question, self.left = question, untyped(question.left)
        self.right = untyped(question.right) if isinstance(question.right, Node) else question.right
        self.predicates = {name: untyped(node) for name, node in question.predicates.items()}
        if isinstance(self.right, Node):
            theirs = set(nodes.walk(self.right))
            common = (node for node in nodes.walk(self.left) if node in theirs)
            self.shared = predicate_names(common, self.left, self.right)
            self.predicates = {name: node for node, name in self.shared.items()}
        else:
            self.shared = {node: name for name, node in self.predicates.items()}

    def succeeds(self, depth: Depth, assumptions: tuple[Assumption, ...]) -> bool:
        if self.budget.is_spent:
            return False
        held = {} if depth is Depth.RULES else self.shared
        assumed = traits(assumptions)
        translator = Translator(held, assumed)
        own = self.right.definitions if isinstance(self.right, n.Formula) else {}
        written = {n.address(left)[0]: (n.address(left)[1], right) for left, right in own.items()}

        @cache
        def definitions(facet: n.Facet) -> tuple[Sequence[Symbol], Expr] | None:
            node = self.predicates.get(facet[1])
            is_presence = depth is Depth.ROWS and facet == (n.Has, facet[1], 0)
            if node is None or (held.get(node) == facet[1] and not is_presence):
                return written.get(facet)
            below = {each: name for each, name in held.items() if each != node}
            return define(Translator(below, assumed), node, facet, column_names(node))

        known = assumed | {name: translator.traits(node) for node, name in held.items()}
        normaliser = Normaliser(known, definitions, self.budget)
        labels = [column.lower() for column in self.question.plans[0].columns]
        sides = [self._side(side, translator, labels) for side in (self.left, self.right)]
        at = [terms.index() for _ in labels]
        try:
            a, b = (normaliser.polynomial(x, dict(zip(on, at, strict=True))) for on, x in sides)
            axioms = [_axiom(x, normaliser) for x in assumptions if isinstance(x, Implication)]
            return Prover(axioms, having("positive", assumptions), self.budget).same(a, b, World())
        except (GaveUp, RecursionError):
            return False

    def _side(
        self, side: Node | n.Formula, translator: Translator, labels: list[str]
    ) -> tuple[Sequence[Symbol], Expr]:
        if isinstance(side, Node):
            return define(translator, side, (n.Entry, "", 0), labels)
        return n.address(side.lhs)[1], side.rhs

    def steps(self, depth: Depth, assumptions: tuple[Assumption, ...]) -> tuple[str, ...]:
        held = {} if depth is Depth.RULES else self.shared
        plan, steps = self.question.plans[0], []
        formulas = [
            write(side, plan.columns, None, traits(assumptions), held)
            if isinstance(side, Node)
            else side
            for side in (self.left, self.right)
        ]
        mentioned = {name for formula in formulas for name, _ in n.relations(formula)}
        if names := [name for name in held.values() if name in mentioned]:
            steps.append(f"Both sides read {', '.join(names)}, which here stand for {depth.value}.")
        for title, formula in zip(self.question.titles, formulas, strict=True):
            steps.append(f"{title[0].upper()}{title[1:]} is\n{formula}")
        return (
            *steps,
            "Substitute the definitions, multiply out, merge nested sums, and move each factor"
            "\nout of the sums that do not bind it.",
            "The terms are now equal in pairs, or 0: under a renaming of indices they have the same"
            "\nfactors, and the rows that one needs are present exactly when the other's are.",
        )


def _axiom(assumption: Implication, normaliser: Normaliser) -> Axiom:
    scope = {symbol: terms.index() for symbol in n.free(assumption.premise)}
    premise, conclusion = (
        normaliser.condition(each, scope) for each in (assumption.premise, assumption.conclusion)
    )
    return Axiom(tuple(scope.values()), premise, conclusion)
