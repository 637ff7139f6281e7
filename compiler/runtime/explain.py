"""Says what a run did: each kernel with its source, and what an update would cost."""

from collections.abc import Collection, Mapping, Sequence
from textwrap import indent

import numpy as np

from pra.compiler.bag import Bag
from pra.compiler.ir.nodes import Aggregate, Input, Node, walk
from pra.compiler.ir.systems import System
from pra.compiler.loops.kernel import describe
from pra.compiler.runtime.evaluator import Event
from pra.compiler.runtime.executable import Executable
from pra.compiler.runtime.faults import rule_of
from pra.compiler.runtime.step import Step
from pra.compiler.runtime.table import Table
from pra.compiler.runtime.updates import Divided, given_traits, key_choices


def title(step: Step) -> str:
    """The predicates whose rules the kernel computes."""
    rules = (nest.join.rule for stage in step.stages for nest in stage.nests)
    names = [rule.predicate for rule in (*rules, rule_of(step.node)) if rule]
    return ", ".join(dict.fromkeys(name for name in names if name)) or "a copy"


def summary(step: Step) -> str:
    return "; ".join(describe(stage) for stage in step.stages)


def sources(phase: str, events: Sequence[Event]) -> str:
    return "\n".join(
        f"# {phase}, kernel {number} of {len(events)}: {title(event.step)}\n"
        + event.step.kernel.source
        for number, event in enumerate(events, 1)
    )


def methods(executable: Executable, data: Mapping[str, Bag], unknown: Collection[str]) -> str:
    """How each recursive or PROB predicate is computed. Nothing runs, since it may not finish."""
    if not any(isinstance(node, System) for node in walk(executable.plan.root)):
        return "There is no recursion and no PROB."
    universe = executable.universe.copy()
    tables = executable.load(data, universe)
    weighed = {x: Table(0, tables[x].columns, tables[x].extents, np.empty(0)) for x in unknown}
    unit, other = (
        "\n".join(executable.strategy(each, {}, universe, False).remarks)
        for each in (tables, tables | weighed)
    )
    if unit == other:
        return unit
    return (
        f"If all weights of {', '.join(sorted(unknown))} are 1:\n{indent(unit, '  ')}\n"
        f"With other weights:\n{indent(other, '  ')}"
    )


def updates(executable: Executable, bound: Mapping[str, Bag]) -> str:
    """What `update` keeps up to date from the new rows alone."""
    choices = key_choices(executable.plan, bound)
    if not choices:
        return (
            "Nothing is learnt from rows with a key, so the next call after an update binds afresh."
        )
    keys = choices[0]
    columns = " and ".join(
        f"column {at + 1} of {name}" for name, at in keys.items() if at is not None
    )
    lines = [f"When an update brings only new values in {columns}, only its rows are read:"]
    for part in Divided(executable, keys, given_traits(bound)).division.parts:
        how = "merged" if part.merge else "appended"
        lines.append(f"  {how}: {_content(part.node)}")
    return "\n".join(
        [
            *lines,
            "The rest is recomputed from those at the next call.",
            "After any other update, or a retraction, the next call binds afresh.",
        ]
    )


def _content(node: Node) -> str:
    rule = rule_of(node)
    read = [each.name for each in walk(node) if isinstance(each, Input)]
    what = node.aggregator.name if isinstance(node, Aggregate) else "rows"
    return f"{what} from {' and '.join(read)}" + (f", for {rule.predicate}" if rule else "")
