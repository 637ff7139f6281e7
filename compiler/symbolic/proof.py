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
from pra.compiler.symbolic.algebra import GaveUp
from pra.compiler.symbolic.assumptions import Assumption, Implication, having, traits
from pra.compiler.symbolic.formula import define, predicate_names, readable
from pra.compiler.symbolic.logic import Axiom, World
from pra.compiler.symbolic.normalise import Normaliser
from pra.compiler.symbolic.prover import Prover
from pra.compiler.symbolic.question import Question
from pra.compiler.symbolic.shapes import column_names, untyped
from pra.compiler.symbolic.translate import Translator, require_formula


class Depth(Enum):
    """How much a proof uses of the predicates that both sides share. Less is quicker."""

    NAMES = "stand for any relations"
    ROWS = "stand for any weights, on the rows that their rules give"
    RULES = "are spelt out"


@dataclass(frozen=True)
class Proof:
    steps: tuple[str, ...]
    assumptions: tuple[Assumption, ...]


def prove(question: Question) -> Proof | None:
    """A proof that needs each of its assumptions. Raises `NoFormula` for what it cannot read."""
    require_formula(*question.roots)
    attempts = _Attempts(question)
    for depth in Depth if attempts.shared else [Depth.RULES]:
        if proof := attempts.attempt(depth, question.assumptions):
            for assumption in question.assumptions:
                fewer = tuple(each for each in proof.assumptions if each != assumption)
                proof = attempts.attempt(depth, fewer) or proof
            return proof
    return None


class _Attempts:
    def __init__(self, question: Question) -> None:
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

    def attempt(self, depth: Depth, assumptions: tuple[Assumption, ...]) -> Proof | None:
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
        normaliser = Normaliser(known, definitions)
        labels = [column.lower() for column in self.question.plans[0].columns]
        sides = [self._side(side, translator, labels) for side in (self.left, self.right)]
        at = [terms.index() for _ in labels]
        try:
            a, b = (normaliser.polynomial(x, dict(zip(on, at, strict=True))) for on, x in sides)
            axioms = [_axiom(x, normaliser) for x in assumptions if isinstance(x, Implication)]
            if not Prover(axioms, having("positive", assumptions)).same(a, b, World()):
                return None
        except (GaveUp, RecursionError):
            return None
        return Proof(self._steps(depth, sides, len(a.args), len(b.args)), assumptions)

    def _side(
        self, side: Node | n.Formula, translator: Translator, labels: list[str]
    ) -> tuple[Sequence[Symbol], Expr]:
        if isinstance(side, Node):
            return define(translator, side, (n.Entry, "", 0), labels)
        return n.address(side.lhs)[1], side.rhs

    def _steps(
        self, depth: Depth, sides: list[tuple[Sequence[Symbol], Expr]], left: int, right: int
    ) -> tuple[str, ...]:
        steps = []
        mentioned = {name for _, value in sides for name, _ in n.relations(value)}
        names = [x for x in self.predicates if x in mentioned or isinstance(self.right, n.Formula)]
        if names:
            steps.append(f"Shared by both sides: {', '.join(names)}. They {depth.value}.")
        for title, side, (indices, value) in zip(
            self.question.titles, (self.left, self.right), sides, strict=True
        ):
            if isinstance(side, Node):
                entry = n.Entry(self.question.plans[0].name, *indices)
                side = readable(n.Definition(entry, value), indices)
            steps.append(f"{title[0].upper()}{title[1:]} is\n{side}")
        return (
            *steps,
            "Multiply out, merge nested sums, and move each factor out of the sums that do not"
            f" bind it. That leaves {left} and {right} terms.",
            "The terms are equal in pairs, or 0: under a renaming of indices they have the same"
            " factors, and the rows that one needs are present exactly when the other's are.",
        )


def _axiom(assumption: Implication, normaliser: Normaliser) -> Axiom:
    scope = {symbol: terms.index() for symbol in n.free(assumption.premise)}
    premise, conclusion = (
        normaliser.condition(each, scope) for each in (assumption.premise, assumption.conclusion)
    )
    return Axiom(tuple(scope.values()), premise, conclusion)
