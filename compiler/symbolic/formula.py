"""A plan's formula, and which of its predicates get a line of their own."""

from collections.abc import Iterable, Mapping, Sequence

from sympy import Basic, Dummy, Expr, Symbol

from pra.compiler.ir import nodes
from pra.compiler.ir.nodes import Named, Node, Traits
from pra.compiler.ir.plan import Plan
from pra.compiler.symbolic import bags, tidy
from pra.compiler.symbolic import building as b
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.shapes import column_names, facts_as_inputs, stated_facts, unwrapped
from pra.compiler.symbolic.systems import Opened
from pra.compiler.symbolic.translate import Translator


def derive(plan: Plan, inline: bool | None, assumed: Mapping[str, Traits]) -> n.Formula:
    """With `inline` true there is one definition, and with false one for each predicate.
    With None, small predicates are written where they are used, as a paper would."""
    root = unwrapped(facts_as_inputs(plan.root, stated_facts(plan.root)))
    return write(root, plan.columns, inline, assumed, {})


def write(
    root: Node,
    columns: Sequence[str],
    inline: bool | None,
    assumed: Mapping[str, Traits],
    undefined: Mapping[Node, str],
) -> n.Formula:
    """The formula of a node, down to the inputs and the `undefined` predicates."""
    try:
        return _write(root, columns, inline, assumed, undefined)
    except bags.TooLarge:
        if inline is not None:
            raise
        return _write(root, columns, False, assumed, undefined)


def _write(
    root: Node,
    columns: Sequence[str],
    inline: bool | None,
    assumed: Mapping[str, Traits],
    undefined: Mapping[Node, str],
) -> n.Formula:
    opened = Opened(root)
    root, assumed = opened.root, {**assumed, **opened.traits}
    if isinstance(root, Named) and isinstance(root.input, nodes.Input):
        root = opened.bodies.get(root.input.name, root)
    members = {body: name for name, body in opened.bodies.items()}
    below = nodes.walk(*members, root, stop=lambda node: node in undefined and node != root)
    order = list(dict.fromkeys([root, *reversed(list(below))]))
    others = [x for x in order if x not in undefined and x not in members]
    names = members | predicate_names(others, root, *members, taken=undefined.values())
    names.setdefault(root, tidy.unused("result", [getattr(x, "name", "") for x in order]))
    by_name = {name: node for node, name in names.items()}
    wanted: list[n.Facet] = [(n.Entry, names[root], 0)]
    definitions = {}
    for facet in wanted:
        node = by_name[facet[1]]
        spelt = (
            _written_out(node, facet, assumed) if inline is None else set(names if inline else ())
        )
        held = {x: name for x, name in names.items() if x not in spelt} | dict(undefined)
        held.pop(node, None)
        labels = [c.lower() for c in columns] if node == root else column_names(node)
        indices, value = define(Translator(held, assumed, symbolic=True), node, facet, labels)
        value = tidy.without_needless_conditions(value)
        entry = n.Entry(facet[1], *indices[: node.arity])
        left = entry if facet[0] is n.Entry else facet[0](entry, *indices[node.arity :])
        definitions[facet] = tidy.with_readable_indices(n.Definition(left, value), indices)
        wanted += [f for f in dict.fromkeys(_reads(value)) if f[1] in by_name and f not in wanted]
    wanted.sort(key=lambda facet: (facet[0] is not n.Entry, order.index(by_name[facet[1]])))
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


def predicate_names(
    candidates: Iterable[Node], *roots: Node, taken: Iterable[str] = ()
) -> dict[Node, str]:
    """A name for each candidate that is defined by rules, unlike any other relation's."""
    used = {*taken, *(node.name for node in nodes.walk(*roots) if isinstance(node, nodes.Input))}
    names: dict[Node, str] = {}
    for node in candidates:
        if isinstance(node, Named) and not _is_given(node):
            names[node] = tidy.unused(tidy.short_name(node.name), used)
            used.add(names[node])
    return names


def _is_given(node: Node) -> bool:
    """Whether the rows come, in their order, from facts and data alone."""
    if isinstance(node, Named | nodes.Union):
        return all(not isinstance(each, Named) and _is_given(each) for each in node.children)
    return isinstance(node, nodes.Input | nodes.Rows)


def _written_out(node: Node, facet: n.Facet, assumed: Mapping[str, Traits]) -> set[Node]:
    """The predicates that read better spelt out in this node's definition than named."""
    below = list(nodes.walk(node))
    if facet[0] is n.Has and not any(isinstance(each, nodes.Rank) for each in below):
        return set(below)
    translator = Translator(assumed=assumed)
    spelt: set[Node] = set()
    for each in below:
        if isinstance(each, Named):
            # A bag's rows take longer to describe by name; weights of 1 need no line of their own.
            traits = translator.traits(each)
            is_helper = "._" in each.name.partition("[")[0]
            ranks = any(isinstance(part, nodes.Rank) for part in _rule(each))
            if (not traits.unique or traits.unit or is_helper) and not ranks:
                spelt.add(each)
    if any(isinstance(each, nodes.Aggregate) for each in _rule(node)):
        spelt.update(each for each in _rule(node) if isinstance(each, Named) and _is_step(each))
    return spelt


def _rule(node: Node) -> list[Node]:
    """What a predicate's own rules are made of, down to the predicates that they read."""
    return list(nodes.walk(*node.children, stop=lambda each: isinstance(each, Named)))


def _is_step(node: Named) -> bool:
    """Whether the predicate only multiplies or normalises others, and is no mere other name."""
    if any(isinstance(each, nodes.Aggregate | nodes.Rank | nodes.Union) for each in _rule(node)):
        return False
    return not isinstance(unwrapped(node.input), Named | nodes.Input)


def _reads(expr: Basic) -> list[n.Facet]:
    if isinstance(expr, n.Entry | n.Count | n.Has | n.Position):
        facet, key = n.address(expr)
        return [facet, *(each for part in key for each in _reads(part))]
    return [each for operand in n.scope(expr)[1] for each in _reads(operand)]
