"""Why this score? The matches that contributed most to one row of a result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pra.compiler.errors import Error
from pra.compiler.ir.aggregators import MIN
from pra.compiler.ir.nodes import Node
from pra.compiler.provenance import Part, Row, Trace, trace
from pra.compiler.runtime.executable import Executable
from pra.relation import Relation, spell

if TYPE_CHECKING:
    from pra.model import Model

Run = Callable[[Node], Relation]


@dataclass(frozen=True)
class Reason:
    """The matches of one rule that give its `variables` these `values`, and what they weigh."""

    source: str  # the predicates that the rule reads
    variables: tuple[str, ...]
    values: Row
    weight: float

    def __str__(self) -> str:
        pairs = zip(self.variables, self.values, strict=True)
        return ", ".join(f"{name} = {spell(value)}" for name, value in pairs) or self.source


@dataclass(frozen=True, repr=False)
class Explanation:
    """A row's `reasons`, strongest first, and the `multipliers` applied to their aggregate.

    With a `rival`, every weight is evidence: the natural logarithm of the row's factor over the
    rival's. All of them add up to the log odds between the two rows.
    """

    predicate: str
    row: Row
    weight: float
    aggregator: str
    reasons: tuple[Reason, ...]
    omitted: int  # weaker reasons, past `top`
    multipliers: tuple[Reason, ...]
    rival: Row | None = None

    def __repr__(self) -> str:
        several = len({reason.source for reason in self.reasons if reason.values}) > 1

        def lines(reasons: Iterable[Reason]) -> Iterable[str]:
            for each in reasons:
                place = f" in {each.source}" if several and each.values else ""
                yield f"{each.weight:{'+' if self.rival else ''}12.6g}  {each}{place}"

        heading = f"the {self.aggregator} of:"
        if self.rival:
            heading = f"evidence against {_spelt(self.rival)}, as log odds:"
        return "\n".join(
            [
                f"{self.weight:.6g} {self.predicate}{_spelt(self.row)}",
                heading,
                *lines(self.reasons),
                *([f"{'...':>12}  {self.omitted:,} more"] if self.omitted else []),
                *(["and:" if self.rival else "times:"] if self.multipliers else []),
                *lines(self.multipliers),
            ]
        )


def why(model: "Model", row: Any, top: int | None, data: Mapping[str, Any]) -> Explanation:
    """Explains a row of `model(**data)` by its `top` reasons, or all for None."""
    if top is not None and (not isinstance(top, int | np.integer) or top < 0):
        raise Error(f"top is a whole number, 0 or more, or None, not {top!r}")
    plan, given = model.plan, model.call_bags(data)
    row, weight = _found(model(**data), row, plan.name)
    given |= {name: rows.bag for name, rows in model.data.items() if name in plan.inputs}

    def run(query: Node) -> Relation:
        executable = Executable(replace(plan, root=query), model.program.threads)
        return Relation(executable.bind(given).call({}))

    traced, rival = trace(plan.root, row), None
    if contest := traced.contest if traced.is_product else None:
        ranking = run(contest.rivals).ranked()
        rival = next((other for other, _ in ranking.head(100) if other != contest.row), None)
    if contest and rival:
        ours, theirs = (trace(contest.entrants, each) for each in (contest.row, rival))
        reasons, multipliers = _evidence(run, ours, theirs)
    else:
        reasons, multipliers = _weights(run, traced.matches), _weights(run, traced.multipliers)
    sign = 1 if traced.aggregator == MIN else -1
    reasons.sort(key=lambda each: (sign * float(f"{each.weight:.11g}"), each.source, str(each)))
    shown = tuple(reasons[:top])
    omitted, name = len(reasons) - len(shown), traced.aggregator.name
    return Explanation(plan.name, row, weight, name, shown, omitted, tuple(multipliers), rival)


def _found(result: Relation, row: Any, predicate: str) -> tuple[Row, float]:
    """The row as the result spells it, and its weight, summed if it is there several times."""
    row = tuple(row) if isinstance(row, tuple | list) else (row,)
    if len(row) != result.arity or not all(map(np.isscalar, row)):
        raise Error(
            f"a row of {predicate} has the constants ({', '.join(result.names)}), not {row}"
        )
    flat = result.expanded()
    columns = [column.constants() for column in flat.bag.columns]
    equal = np.ones(flat.bag.size, bool)
    for column, value in zip(columns, row, strict=True):
        equal &= column == value
    if not equal.any():
        first = next(iter(result.head(1)), None)
        fix = f"Its rows are like {first[0]}." if first else "The result is empty."
        raise Error(f"{predicate} has no row {row}", fix=fix)
    return tuple(column.item(equal.argmax()) for column in columns), float(
        flat.weights[equal].sum()
    )


def _weights(run: Run, parts: Iterable[Part]) -> list[Reason]:
    return [
        Reason(part.source, part.variables, values, weight)
        for part in parts
        for values, weight in run(part.query)
    ]


def _evidence(run: Run, ours: Trace, theirs: Trace) -> tuple[list[Reason], list[Reason]]:
    def logs(part: Part, taken: bool) -> dict[Row, float]:
        rows = run(part.query)
        amounts = rows.weights if taken else rows.log_weights
        return {values: amount for (values, _), amount in zip(rows, amounts.tolist(), strict=True)}

    def compared(parts: Iterable[Part], rivals: Iterable[Part], taken: bool) -> list[Reason]:
        reasons = []
        for part, rival in zip(parts, rivals, strict=True):
            mine, other = logs(part, taken), logs(rival, taken)
            for values in mine | other:
                a, b = mine.get(values, 0.0), other.get(values, 0.0)
                if values or a != b:  # two zero factors are no evidence either way
                    gap = 0.0 if a == b else a - b
                    reasons.append(Reason(part.source, part.variables, values, gap))
        return reasons

    reasons = compared(ours.matches, theirs.matches, ours.in_exponent)
    return reasons, compared(ours.multipliers, theirs.multipliers, False)


def _spelt(row: Row) -> str:
    return f"({', '.join(map(spell, row))})"
