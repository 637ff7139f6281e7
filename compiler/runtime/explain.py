"""Says what a run did: the optimised algebra, and each kernel with its source."""

from collections.abc import Sequence

from pra.compiler.loops.kernel import describe
from pra.compiler.runtime.evaluator import Event
from pra.compiler.runtime.faults import rule_of
from pra.compiler.runtime.step import Step


def title(step: Step) -> str:
    """The predicates whose rules the kernel computes."""
    rules = (nest.join.rule for stage in step.stages for nest in stage.nests)
    names = [rule.predicate for rule in (*rules, rule_of(step.node)) if rule]
    return ", ".join(dict.fromkeys(name for name in names if name)) or "a copy"


def summary(step: Step) -> str:
    return "; ".join(describe(stage) for stage in step.stages)


def sources(phase: str, events: Sequence[Event]) -> str:
    return "\n".join(
        f"# {phase}, kernel {number} of {len(events)}: {title(event.step)}\n{event.step.kernel.source}"
        for number, event in enumerate(events, 1)
    )
