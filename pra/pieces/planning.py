"""Splits a plan for the data at hand, and says how."""

from collections.abc import Mapping
from typing import Any

from pra.compiler.bag import Bag
from pra.compiler.ir.nodes import Aggregate, Named, Node, Rank, transform
from pra.compiler.ir.plan import Plan, Port
from pra.compiler.runtime.executable import Executable
from pra.compiler.runtime.faults import rule_of
from pra.compiler.splitting import Keys, Profile, Splitter, Splitting, inputs_of
from pra.convert import to_bag
from pra.pieces.sources import Source, is_in_pieces, size_of
from pra.relation import Relation

Data = Mapping[str, Bag | Source]

ORDERED = "FIRST depends on the order of its rows"
# What is expected of an input that is not there yet.
_LIKELY_ROWS, _LIKELY_VALUES = 10_000, 1_000


def opened(rows: Any, port: Port) -> Bag | Source:
    """Rows in memory are copied, since a result may be computed long after it was asked for."""
    return Source.of(rows, port) if is_in_pieces(rows) else to_bag(rows, port).copy()


def check(executable: Executable, data: Data) -> None:
    """Text that is linked to numbers is an error, even if the two never meet in one piece."""
    plan, universe = executable.plan, executable.universe.copy()
    for name, rows in data.items():
        port = plan.inputs.get(name) or plan.optional[name]
        universe.checked(rows.sample if isinstance(rows, Source) else rows, port.node.types, name)


def split(plan: Plan, data: Data, settled: Keys) -> Splitting:
    names = [n for n, rows in data.items() if isinstance(rows, Source) and n not in settled]
    return _splitter(plan, data).best(names, settled)


def _splitter(plan: Plan, data: Data) -> Splitter:
    def replaced(node: Node) -> Node:
        is_given = isinstance(node, Named) and node.name in data and node.name in plan.optional
        return plan.optional[node.name].node if is_given else node  # type: ignore[attr-defined]

    sizes = {name: _likely(port.node.arity) for name, port in plan.inputs.items()}
    for name, rows in data.items():
        sizes[name] = rows.size if isinstance(rows, Source) else size_of(rows, rows.size)
    return Splitter(transform(plan.root, replaced), sizes)


def _likely(arity: int) -> Profile:
    return Profile(
        _LIKELY_ROWS, (_LIKELY_VALUES,) * arity, (_LIKELY_ROWS / _LIKELY_VALUES,) * arity
    )


def content(node: Node) -> str:
    """What a part holds, in words."""
    rule = rule_of(node)
    read = [each.name for each in inputs_of(node) if not each.name.startswith("part ")]
    what = "the best rows" if isinstance(node, Rank) and node.limit else "the rows"
    what = node.aggregator.name if isinstance(node, Aggregate) else what
    return f"{what} from {' and '.join(read)}" + (f" (for {rule.predicate})" if rule else "")


def describe(plan: Plan, given: Mapping[str, Any]) -> str:
    """How the inputs in pieces are split. If there are none, it is as if all were."""
    data = {name: opened(given[name], port) for name, port in plan.inputs.items() if name in given}
    names = [name for name, rows in data.items() if isinstance(rows, Source)]
    lines = ["In pieces:" if names else "If every input came in pieces:"]
    splitter = _splitter(plan, data)
    splitting = splitter.best(names or plan.inputs, {})
    for name in splitter.inputs:
        if name in splitting.keys:
            key = splitting.keys[name]
            lines.append(
                f"  {name} is cut " + ("anywhere" if key is None else f"on column {key + 1}")
            )
        elif name in (names or plan.inputs):
            lines.append(f"  {name} is held in one place: {ORDERED}")
    for number, parts in enumerate(splitting.rounds, 1):
        lines.append(f"Round {number}:")
        for part in parts:
            how = "merged" if part.merge else "gathered in one place"
            size = f", about {splitting.rows[part.input]:,.0f} rows" if data else ""
            lines.append(f"  {how}: {content(part.node)}{size}")
    if any(each.name in splitting.keys for each in inputs_of(splitting.last)):
        return "\n".join([*lines, "Each piece then computes its own rows of the result."])
    return "\n".join([*lines, "The result is then computed in one place."])


def sampled(plan: Plan, given: Mapping[str, Any]) -> dict[str, Any]:
    """The data, with the first rows of each input in pieces standing for it."""
    cut = (name for name in plan.inputs if is_in_pieces(given.get(name)))
    return {**given, **{n: Relation(Source.of(given[n], plan.inputs[n]).sample) for n in cut}}
