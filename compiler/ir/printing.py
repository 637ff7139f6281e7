"""A plan as text: one line a node, each after those that it reads."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping

from pra.compiler.ir.expressions import COMPARISONS, ONE, Call, Expr, Number, Var
from pra.compiler.ir.nodes import (
    Aggregate,
    Bayes,
    Constant,
    Goal,
    Input,
    Join,
    Named,
    Node,
    Rank,
    Rows,
    Union,
    walk,
)
from pra.compiler.ir.systems import Fixpoint, System

_PRECEDENCE = {**dict.fromkeys(COMPARISONS, 1), "+": 2, "-": 2, "*": 3, "/": 3, "neg": 4, "**": 5}
_SHOWN_ROWS = 3
_WIDTH = 100


def show(node: Node) -> str:
    """Nodes go by their predicate's name, or else by a number. Columns count from 1."""
    order = list(walk(node))
    readers = Counter(child for each in order for child in each.children)
    # A predicate shares a line with the node that computes it, unless others read that too.
    owners = {x.input: x for x in order if isinstance(x, Named) and readers[x.input] == 1}
    uses: Counter[str] = Counter()
    labels: dict[Node, str] = {}
    lines = []
    for each in order:
        if each in labels:
            continue
        if isinstance(each, Rows) and _is_constant(each) and each not in owners and each != node:
            labels[each] = f"[{_constant(each.rows[0][0][0])}]"
            continue
        owner = each if isinstance(each, Named) else owners.get(each, each)
        name = owner.name if isinstance(owner, Named | Input) else ""
        uses[name] += 1
        label = name if name and uses[name] == 1 else f"{name}%{uses[name]}"
        columns = f"({', '.join(owner.columns)})" if isinstance(owner, Named) else ""
        lines.append(_wrapped(f"{label}{columns} = ", _describe(each, labels)))
        lines += _members(each, labels) if isinstance(each, System) else []
        labels[each] = labels[owner] = label
    return "\n".join(lines)


def show_expr(expr: Expr) -> str:
    return _expression(expr, 0)


def _expression(expr: Expr, context: int) -> str:
    """The text, in brackets if it binds less tightly than `context`."""
    match expr:
        case Var(name):
            return name
        case Number(value, None):
            text, level = _constant(value), _PRECEDENCE["neg"] if value < 0 else context
        case Number(_, parameter):
            return f"${parameter}"
        case Call("neg", (operand,)):
            level = _PRECEDENCE["neg"]
            text = f"-{_expression(operand, level + 1)}"
        case Call(op, (left, right)) if op in _PRECEDENCE:
            level, power = _PRECEDENCE[op], op == "**"  # which alone groups to the right
            text = (
                f"{_expression(left, level + power)} {op} {_expression(right, level + 1 - power)}"
            )
        case Call(op, args):
            return f"{op}({', '.join(map(show_expr, args))})"
    return f"({text})" if level < context else text


def _constant(value: Constant) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    return repr(value).removesuffix(".0")


def _is_constant(node: Rows) -> bool:
    return len(node.rows) == 1 and node.arity == 1 and node.rows[0][1] == 1


def _wrapped(start: str, parts: list[str]) -> str:
    line = start + " ".join(parts)
    return line if len(line) <= _WIDTH else start + "\n    ".join(parts)


def _describe(node: Node, labels: Mapping[Node, str]) -> list[str]:
    """The right-hand side, in the parts that a long line is broken into."""
    inputs = ", ".join(labels[child] for child in node.children)
    match node:
        case Input():
            return [f"Input {node.name}/{node.arity}"]
        case Rows(rows=rows):
            shown = [
                f"{_constant(w)} ({', '.join(map(_constant, r))});" for r, w in rows[:_SHOWN_ROWS]
            ]
            rest = [f"and {len(rows) - len(shown):,} more"] if len(rows) > len(shown) else []
            return ["Rows", *shown, *rest]
        case Join():
            return _join(node, labels)
        case Named():
            return [inputs]
        case Union():
            return [f"Union {inputs}"]
        case Aggregate():
            states = ["from states"] * node.takes_states + ["to states"] * node.gives_states
            return [f"Aggregate {node.aggregator.name} {inputs}", *states]
        case Bayes():
            return [f"Bayes {inputs} | {node.norm}{_keys(node.keys)}"]
        case Rank():
            how = f":{show_expr(node.limit)}" if node.limit else " | RANK"
            return [f"Rank {inputs}{how}{_keys(node.keys)}"]
        case Fixpoint():
            return [f"Fixpoint {node.aggregator.name} @{node.output.name}, where"]
        case System():
            return [f"{type(node).__name__} @{node.output.name}, where"]
    return [f"{type(node).__name__} {inputs}"]


def _members(system: System, labels: Mapping[Node, str]) -> Iterator[str]:
    """A line for each base and rule. `@` marks the predicates that are solved together."""
    inside = {**labels, **{rows: f"@{x.name}" for rows, x in system.by_rows.items()}}
    for member in system.members:
        start = f"  @{member.name} has "
        if member.base:
            keys = member.exclusive
            yield start + labels[member.base] + ("" if keys is None else f", disjoint{_keys(keys)}")
        yield from (_wrapped(start, _join(rule, inside)) for rule in member.rules)


def _keys(keys: tuple[int, ...]) -> str:
    return f"({', '.join(f'#{key + 1}' for key in keys)})"


def _join(join: Join, labels: Mapping[Node, str]) -> list[str]:
    def goal_text(goal: Goal) -> str:
        default = "" if goal.default is None else f" else {_expression(goal.default, 2)}"
        return f"{labels[goal.source]}({', '.join(goal.columns)}){default} = {goal.weight}"

    body = [
        *map(goal_text, join.goals),
        *(f"{let.name} = {show_expr(let.value)}" for let in join.lets),
        *map(show_expr, join.conditions),
        *([] if join.weight == ONE else [f"{{{show_expr(join.weight)}}}"]),
    ]
    parts = (f"{'&' if place else ':-'} {part}" for place, part in enumerate(body))
    return [f"Join ({', '.join(join.head)})", *parts]
