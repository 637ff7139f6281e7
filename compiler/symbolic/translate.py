"""Reads the IR as mathematics: for a node and a tuple of indices, the rows of that tuple."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy
from sympy import Dummy, Expr, Mul, S, Tuple

from pra.compiler.ir import expressions as ir
from pra.compiler.ir import nodes
from pra.compiler.ir.nodes import Node, Traits
from pra.compiler.symbolic import bags
from pra.compiler.symbolic import building as b
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.bags import NoFormula, Part
from pra.compiler.symbolic.scalars import scalar, vanishes_with
from pra.compiler.symbolic.shapes import column_names, is_constant, is_unique
from pra.compiler.symbolic.systems import Chance

_KNOWN = (
    *(nodes.Input, nodes.Rows, nodes.Join, nodes.Union),
    *(nodes.Named, nodes.Aggregate, nodes.Bayes, nodes.Rank),
)
# Aggregators that leave a lone row as it is.
_KEEP_ONE_ROW = frozenset({"SUM", "PROD", "MAX", "MIN", "FIRST", "MEAN", "INDEPENDENT"})
# Each normalisation or ranking repeats all that lies below it, so formulas can grow exponentially.
_MAX_PARTS = 3000

# A join's matches so far: their rows, and the value of each variable.
_Match = tuple[Part, dict[str, Expr]]


def require_formula(*roots: Node) -> None:
    for node in nodes.walk(*roots):
        if type(node) not in _KNOWN:
            raise NoFormula("the prover does not reason about recursion or PROB")


def stored(name: str, traits: Traits, at: Sequence[Expr]) -> Part:
    """The rows of a relation that the formula mentions by name."""
    entry = n.Entry(name, *at)
    if traits.unit:
        rows = n.Has(entry) if traits.unique else n.Count(entry)
        return Part(count=rows, position=n.Position(entry, S.One))
    if traits.unique:
        return Part(weight=entry, support=n.Has(entry), position=n.Position(entry, entry))
    w = Dummy("w")
    return Part((w,), n.Count(entry, w), w, position=n.Position(entry, w))


class Translator:
    """`held` gives the name of each predicate that is to be mentioned and not spelt out.
    `assumed` is what may be taken for granted of inputs and of held predicates, by name."""

    def __init__(
        self,
        held: Mapping[Node, str] | None = None,
        assumed: Mapping[str, Traits] | None = None,
        symbolic: bool = False,
    ) -> None:
        self.held, self.assumed, self.symbolic = held or {}, assumed or {}, symbolic
        self._traits: dict[Node, Traits] = {}
        self._made = 0

    def traits(self, node: Node) -> Traits:
        if node not in self._traits:
            name = node.name if isinstance(node, nodes.Input) else self.held.get(node)
            given = self.assumed.get(name or "", Traits())
            unique = given.unique or isinstance(node, Chance)
            unique = unique or is_unique(node, lambda child: self.traits(child).unique)
            self._traits[node] = Traits(unit=given.unit or self._is_unit(node), unique=unique)
        return self._traits[node]

    def _is_unit(self, node: Node) -> bool:
        match node:
            case nodes.Rows(rows):
                return all(weight == 1 for _, weight in rows)
            case nodes.Join(goals=goals, weight=weight):
                plain = (goal for goal in goals if goal.default in (None, ir.ONE))
                units = {ir.Var(goal.weight) for goal in plain if self.traits(goal.source).unit}
                return units.issuperset(ir.factors(weight))
            case nodes.Aggregate() if node.aggregator.name in _KEEP_ONE_ROW - {"SUM"}:
                return self.traits(node.input).unit
            case nodes.Named() | nodes.Union() | nodes.Rank(limit=ir.Number()):
                return all(self.traits(child).unit for child in node.children)
        return False

    def parts(self, node: Node, at: Sequence[Expr]) -> list[Part]:
        found = [part for part in self._parts(node, at) if part.rows != 0]
        self._spend(len(found))
        return found

    def _spend(self, parts: int) -> None:
        self._made += parts
        if self._made > _MAX_PARTS:
            fix = "Ask for it rule by rule: inline=False, or --rules."
            raise bags.TooLarge("written out, the formula is too large", fix=fix)

    def _parts(self, node: Node, at: Sequence[Expr]) -> list[Part]:
        match node:
            case nodes.Input(name):
                return [stored(name, self.traits(node), at)]
            case nodes.Named() if node in self.held:
                return [stored(self.held[node], self.traits(node), at)]
            case nodes.Named():
                return self.parts(node.input, at)
            case nodes.Rows(rows):
                places = (Mul(*map(b.equal, at, map(b.constant, row))) for row, _ in rows)
                return [
                    Part(count=here, weight=b.constant(row[1]), position=S(position))
                    for position, (here, row) in enumerate(zip(places, rows, strict=True))
                ]
            case nodes.Union(inputs):
                return [_nth(i, p) for i, each in enumerate(inputs) for p in self.parts(each, at)]
            case nodes.Aggregate(aggregator=aggregator):
                parts = self.parts(node.input, at)
                if not parts or (
                    aggregator.name in _KEEP_ONE_ROW and self.traits(node.input).unique
                ):
                    return parts
                return [bags.merged(aggregator.name, parts)]
            case Chance():
                chance = n.Chance(bags.present(self.parts(node.input, at)))
                return [Part(weight=chance, support=b.less(S.Zero, chance))]
            case nodes.Bayes():
                return self._bayes(node, at)
            case nodes.Rank():
                return self._rank(node, at)
        assert isinstance(node, nodes.Join)
        return self._join(node, at)

    def _group(
        self, node: nodes.Bayes | nodes.Rank, at: Sequence[Expr]
    ) -> tuple[list[Expr], list[Part]]:
        """Any tuple that agrees with `at` on the keys, and the rows of all such tuples."""
        names = column_names(node.input)
        others = {i: Dummy(names[i]) for i in range(node.arity) if i not in node.keys}
        member = [others.get(i, value) for i, value in enumerate(at)]
        parts = self.parts(node.input, member)
        return member, [replace(p, indices=(*others.values(), *p.indices)) for p in parts]

    def _bayes(self, node: nodes.Bayes, at: Sequence[Expr]) -> list[Part]:
        _, group = self._group(node, at)
        if node.norm == "MAX":
            divisor = bags.merged("MAX", group).weight
        else:
            divisor = (
                bags.total(group) if node.norm == "DISJOINT" else sympy.sqrt(bags.total(group, 2))
            )
        return [replace(p, weight=b.share(p.weight, divisor)) for p in self.parts(node.input, at)]

    def _rank(self, node: nodes.Rank, at: Sequence[Expr]) -> list[Part]:
        def ahead(weight: Expr) -> Expr:
            member, group = self._group(node, at)
            ties = [i for i in range(node.arity) if i not in node.keys]
            row = Tuple(weight, *(at[i] for i in ties))
            return bags.number(group, lambda w: n.Before(Tuple(w, *(member[i] for i in ties)), row))

        limit = None if node.limit is None else scalar(node.limit, {}, self.symbolic)
        parts = self.parts(node.input, at)
        if self.traits(node.input).unique:
            if limit is None:
                return [Part(p.indices, p.rows, 1 + ahead(p.weight)) for p in parts]
            return [replace(p, count=p.count * b.less(ahead(p.weight), limit)) for p in parts]
        # Equal rows take consecutive places, so the limit can fall between them.
        w, place = Dummy("w"), Dummy("p")
        copies = bags.number(parts, lambda weight: b.equal(w, weight))
        rows = bags.present(parts, lambda weight: b.equal(w, weight))
        rows *= n.Among(place, ahead(w), copies)
        if limit is None:
            return [Part((w, place), rows, place)]
        return [Part((w, place), rows * b.negated(b.less(limit, place)), w)]

    def _join(self, join: nodes.Join, at: Sequence[Expr]) -> list[Part]:
        plain = [goal for goal in join.goals if goal.default is None]
        labels = {name: label for label, name in join.rule.shown} if join.rule else {}
        values: dict[str, Expr] = {}
        indices = []
        for goal in plain:
            for name, label in zip(goal.columns, column_names(goal.source), strict=True):
                if name in join.head:
                    values[name] = at[join.head.index(name)]
                elif name not in values:
                    values[name] = Dummy(labels.get(name, label).lower())
                    indices.append(values[name])
        matches: list[_Match] = [(Part(tuple(indices)), values)]
        waiting: list[nodes.Goal | nodes.Let] = [*plain, *join.lets]
        waiting += [goal for goal in join.goals if goal.default is not None]
        while waiting and matches:
            step = next(each for each in waiting if _needs(each) <= matches[0][1].keys())
            waiting.remove(step)
            matches = [new for match in matches for new in self._extend(join, match, step)]
            self._spend(len(matches))
        return [self._finish(join, at, match) for match in matches]

    def _extend(
        self, join: nodes.Join, match: _Match, step: nodes.Goal | nodes.Let
    ) -> list[_Match]:
        so_far, values = match
        if isinstance(step, nodes.Let):
            return [(so_far, {**values, step.name: scalar(step.value, values, self.symbolic)})]
        parts = self.parts(step.source, [values[name] for name in step.columns])
        if step.default is not None:
            default = scalar(step.default, values, self.symbolic)
            absent = b.negated(bags.present(parts))
            if default == 1 and _is_negation(step.source) and parts:
                parts = [Part(weight=parts[0].weight)]  # an empty product is 1 already
            elif self.traits(step.source).unique:
                parts = [Part(weight=bags.total(parts) + b.times(default, absent))]
            else:
                parts = [*parts, Part(count=absent, weight=default)]
        vanishes = vanishes_with(join.weight, step.weight)
        ordered = sum(not is_constant(goal.source) for goal in join.goals) == 1
        return [
            (
                Part(
                    so_far.indices + part.indices,
                    so_far.count * (part.count if vanishes else part.rows),
                    support=so_far.support * (part.support if vanishes else 1),
                    position=part.position
                    if ordered and not is_constant(step.source)
                    else so_far.position,
                ),
                {**values, step.weight: part.weight},
            )
            for part in parts
        ]

    def _finish(self, join: nodes.Join, at: Sequence[Expr], match: _Match) -> Part:
        part, values = match
        head = (b.equal(value, values[name]) for value, name in zip(at, join.head, strict=True))
        conditions = (scalar(each, values, self.symbolic) for each in join.conditions)
        indices, (count, weight, support, position) = b.solved(
            part.indices,
            Mul(part.count, *head, *conditions),
            scalar(join.weight, values, self.symbolic),
            part.support,
            S.Zero if part.position is None else part.position,
        )
        known = None if part.position is None else position
        return Part(tuple(indices), count, weight, support, known)


def _is_negation(node: Node) -> bool:
    return isinstance(node, nodes.Aggregate) and node.aggregator.name == "NONE"


def _nth(branch: int, part: Part) -> Part:
    """A part of a union, with its positions between those of the branches around it."""
    if part.position is None:
        return part
    return replace(part, position=branch + b.share(part.position, part.position + 1))


def _needs(step: nodes.Goal | nodes.Let) -> set[str]:
    if isinstance(step, nodes.Let):
        return ir.variables(step.value)
    return {*step.columns, *(ir.variables(step.default) if step.default else ())}
