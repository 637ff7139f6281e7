"""What a plan's shape says, whatever the data."""

from collections.abc import Callable, Collection
from dataclasses import replace

from pra.compiler.frontend.dictionary import entries
from pra.compiler.ir import expressions as ir
from pra.compiler.ir import nodes
from pra.compiler.ir.nodes import Node, Traits


def is_constant(node: Node) -> bool:
    return isinstance(node, nodes.Rows) and len(node.rows) == 1


def is_unique(node: Node, unique: Callable[[Node], bool]) -> bool:
    """Whether no tuple has two rows, given the same of the node's children."""
    match node:
        case nodes.Aggregate():
            return True
        case nodes.Rows(rows):
            return len({row for row, _ in rows}) == len(rows)
        case nodes.Named() | nodes.Bayes() | nodes.Rank() | nodes.Union(inputs=(_,)):
            return unique(node.children[0])
        case nodes.Join(goals=goals):
            fixed = set(node.head).union(*(g.columns for g in goals if is_constant(g.source)))
            for condition in node.conditions:
                match condition:
                    case ir.Call("==", (ir.Var(x), ir.Var(y))) if x in fixed or y in fixed:
                        fixed |= {x, y}
            plain = (goal for goal in goals if goal.default is None)
            keyed = all(fixed.issuperset(goal.columns) for goal in plain)
            return keyed and all(map(unique, node.children))
    return False


def column_names(node: Node) -> list[str]:
    """A name for each column's index, from the variables that the author wrote."""
    match node:
        case nodes.Named(columns=columns) if len(columns) == node.arity:
            if not isinstance(node.input, nodes.Input):
                return [name.lower() for name in columns]
            # Data in place of a dictionary predicate keeps that predicate's columns.
            if node.name in entries() and len(entries()[node.name].columns) == node.arity:
                columns = entries()[node.name].columns
            return [name[:1].lower() for name in columns]  # documented in words, such as `doc`
        case nodes.Join():
            names: dict[str, str] = {}
            for goal in node.goals:
                names.update(zip(goal.columns, column_names(goal.source), strict=True))
            if node.rule:
                names.update((name, label.lower()) for label, name in node.rule.shown)
            return [names.get(name, "x") for name in node.head]
        case nodes.Union() | nodes.Unary():
            return column_names(node.children[0])
    return ["x"] * node.arity


def unwrapped(node: Node) -> Node:
    """The predicate that a plain query asks for."""
    match node:
        case nodes.Join((goal,), head, weight, (), ()):
            if goal.default is None and (head, weight) == (goal.columns, ir.Var(goal.weight)):
                return unwrapped(goal.source)
    return node


def stated_facts(*roots: Node) -> dict[str, nodes.Rows]:
    """The predicates that have facts and nothing else."""
    return {
        node.name: node.input
        for node in nodes.walk(*roots)
        if isinstance(node, nodes.Named) and isinstance(node.input, nodes.Rows)
    }


def facts_as_inputs(root: Node, names: Collection[str]) -> Node:
    def rewrite(node: Node) -> Node:
        match node:
            case nodes.Named(input=nodes.Rows()) if node.name in names:
                return replace(node, input=nodes.Input(node.name, node.types))
        return node

    return nodes.transform(root, rewrite)


def untyped(root: Node) -> Node:
    """Each plan numbers its types in its own way. Without them, equal definitions are equal."""

    def rewrite(node: Node) -> Node:
        match node:
            case nodes.Input():
                return replace(node, column_types=(0,) * node.arity, traits=Traits())
            case nodes.Rows():
                return replace(node, column_types=(0,) * node.arity)
            case nodes.Join():
                return replace(node, lets=tuple(replace(let, type=0) for let in node.lets))
        return node

    return nodes.transform(root, rewrite)
