"""A plan's formula: which predicates get a line of their own, and what the indices are called."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import sympy
from sympy import Basic, Dummy, Expr, Symbol

from pra.compiler.ir import nodes
from pra.compiler.ir.nodes import Named, Node, Traits
from pra.compiler.ir.plan import Plan
from pra.compiler.symbolic import bags
from pra.compiler.symbolic import building as b
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.shapes import column_names, facts_as_inputs, stated_facts, unwrapped
from pra.compiler.symbolic.translate import Translator, require_formula


def derive(plan: Plan, inline: bool | None, assumed: Mapping[str, Traits]) -> n.Formula:
    """With `inline` true there is one definition, and with false one for each predicate.
    With None, small predicates are written where they are used, as a paper would."""
    require_formula(plan.root)
    root = unwrapped(facts_as_inputs(plan.root, stated_facts(plan.root)))
    names = predicate_names(nodes.walk(root), root)
    if root not in names:
        taken = {*names.values(), *plan.inputs, *stated_facts(plan.root)}
        names[root] = _unused("result" if plan.name in taken else plan.name, taken)
    wanted: list[n.Facet] = [(n.Entry, names[root], 0)]
    by_name = {name: node for node, name in names.items()}
    definitions = {}
    for facet in wanted:
        node = by_name[facet[1]]
        spelt = {node} | _written_out(node, inline, assumed)
        held = {each: name for each, name in names.items() if each not in spelt}
        labels = [c.lower() for c in plan.columns] if node == root else column_names(node)
        indices, value = define(Translator(held, assumed, symbolic=True), node, facet, labels)
        entry = n.Entry(facet[1], *indices[: node.arity])
        left = entry if facet[0] is n.Entry else facet[0](entry, *indices[node.arity :])
        definitions[facet] = readable(n.Definition(left, value), indices)
        wanted += [f for f in dict.fromkeys(_reads(value)) if f[1] in by_name and f not in wanted]
    order = list(nodes.walk(root))[::-1]
    wanted.sort(key=lambda facet: order.index(by_name[facet[1]]))
    return n.Formula(*(definitions[facet] for facet in wanted))


def define(
    translator: Translator, node: Node, facet: n.Facet, labels: Sequence[str]
) -> tuple[list[Symbol], Expr]:
    """Indices for a node's columns (and weight), and one of its tables in terms of them."""
    kind, _, weighed = facet
    at, w = [Dummy(label) for label in labels], Dummy("w")
    parts = translator.parts(node, at)
    if kind is n.Entry:
        return at, bags.total(parts)
    if kind is n.Position:
        raise bags.NoFormula("FIRST has a formula only over given rows")
    measure = bags.present if kind is n.Has else bags.number
    if weighed:
        return [*at, w], measure(parts, lambda weight: b.equal(w, weight))
    return at, measure(parts)


def predicate_names(candidates: Iterable[Node], *roots: Node) -> dict[Node, str]:
    """A name for each candidate that is defined by rules, unlike any other relation's."""
    taken = {node.name for node in nodes.walk(*roots) if isinstance(node, nodes.Input)}
    names: dict[Node, str] = {}
    for node in candidates:
        if isinstance(node, Named) and not isinstance(node.input, nodes.Input | nodes.Rows):
            names[node] = _unused(node.name, {*taken, *names.values()})
    return names


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(name + "'", taken) if name in taken else name


def _written_out(node: Node, inline: bool | None, assumed: Mapping[str, Traits]) -> set[Node]:
    below = {each for each in nodes.walk(node) if isinstance(each, Named)}
    if inline is not None:
        return set(below) if inline else set()
    # The rows of a bag take longer to describe by name than to spell out.
    translator = Translator(assumed=assumed)
    repeating: set[Node] = {each for each in below if not translator.traits(each).unique}
    if not any(isinstance(each, nodes.Aggregate) for each in _rule(node)):
        return repeating
    steps = (each for each in _rule(node) if isinstance(each, Named) and _is_step(each))
    return repeating.union(steps)


def _rule(node: Node) -> list[Node]:
    """What a predicate's own rules are made of, down to the predicates that they read."""
    return list(nodes.walk(*node.children, stop=lambda each: isinstance(each, Named)))


def _is_step(node: Named) -> bool:
    """Whether the predicate only multiplies or normalises others, and is no mere other name."""
    rule = _rule(node)
    if any(isinstance(each, nodes.Aggregate | nodes.Rank | nodes.Union) for each in rule):
        return False
    return not isinstance(unwrapped(node.input), Named | nodes.Input)


def _reads(expr: Basic) -> list[n.Facet]:
    if isinstance(expr, n.Entry | n.Count | n.Has | n.Position):
        facet, key = n.address(expr)
        return [facet, *(each for part in key for each in _reads(part))]
    return [each for operand in n.scope(expr)[1] for each in _reads(operand)]


def readable(definition: Basic, indices: Sequence[Symbol]) -> Basic:
    """Gives each index its author's name, with primes where that name is in use."""

    def extended(names: dict[Symbol, Symbol], new: Sequence[Symbol]) -> dict[Symbol, Symbol]:
        names = dict(names)
        for index in new:
            stem = index.name if index.name[:1].isalpha() else "x"
            names[index] = Symbol(_unused(stem, {each.name for each in names.values()}))
        return names

    def renamed(expr: Basic, names: dict[Symbol, Symbol]) -> Basic:
        if isinstance(expr, Symbol):
            return names[expr]
        bound, operands = n.scope(expr)
        inner = extended(names, bound)
        return n.rebuilt(expr, tuple(inner[i] for i in bound), [renamed(x, inner) for x in operands])

    parameters = {each: each for each in n.free(definition) if not isinstance(each, sympy.Dummy)}
    return renamed(definition, extended(parameters, indices))
