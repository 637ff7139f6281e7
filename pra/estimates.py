"""Probabilities that are sampled, for when the exact ones take too long."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.ir.expressions import Var
from pra.compiler.ir.nodes import Join, Named, Node
from pra.compiler.ir.systems import Sampling, Worlds
from pra.compiler.passes.demand import constants_of
from pra.compiler.runtime.executable import Executable
from pra.convert import to_bag
from pra.relation import Constant, Relation, spell

if TYPE_CHECKING:
    import polars as pl

    from pra.program import Program

_SHOWN_ROWS = 10


@dataclass(frozen=True, repr=False)
class Estimate:
    """Ranked rows, each with the share of the sampled worlds that it held in.

    Iteration gives `(row, estimate, low, high)`. This is no `Relation`, so that no program takes
    it for exact weights.
    """

    _shares: Relation
    samples: int
    seed: int
    confidence: float

    def __len__(self) -> int:
        return len(self._shares)

    def __iter__(self) -> Iterator[tuple[tuple[Constant, ...], float, float, float]]:
        for (row, share), low, high in zip(self._shares, *self._intervals(), strict=True):
            yield row, share, float(low), float(high)

    def _intervals(self) -> tuple[Array, Array]:
        """Clopper and Pearson's, which keep their confidence near 0 and 1 too."""
        from scipy.special import betaincinv

        hits = np.rint(self._shares.weights * self.samples)
        misses, tail = self.samples - hits, (1 - self.confidence) / 2
        low = np.where(hits, betaincinv(hits, misses + 1, tail), 0.0)
        return low, np.where(misses, betaincinv(hits + 1, misses, 1 - tail), 1.0)

    def with_intervals(self) -> Relation:
        """The estimates as weights, of rows that end in the two columns `low` and `high`."""
        bag, names = self._shares.bag, self._shares.names
        columns = *bag.columns, *map(Column, self._intervals())
        own = (f"{name}_" if name in ("low", "high") else name for name in names)
        return Relation(Bag(columns, bag.size, bag.weights), (*own, "low", "high"))

    def to_polars(self) -> "pl.DataFrame":
        """The columns, then `low`, `high` and `estimate`."""
        return self.with_intervals().to_polars().rename({"weight": "estimate"})

    @property
    def heading(self) -> str:
        return (
            f"Estimates from {self.samples:,} samples (seed {self.seed}),"
            f" with {100 * self.confidence:g}% confidence intervals"
        )

    def __repr__(self) -> str:
        lines = [
            f"about {share:.6g} ({', '.join(map(spell, row))}), from {low:.4g} to {high:.4g}"
            for row, share, low, high in replace(self, _shares=self._shares.head(_SHOWN_ROWS))
        ]
        return "\n  ".join([f"{self.heading}:", *lines, *["..."] * (len(self) > len(lines))])


def estimate(
    program: "Program", data: Mapping[str, Any], samples: int, seed: int, confidence: float
) -> Estimate:
    for name, value, least in (("samples", samples, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise Error(f"{name} is a whole number, {least} or more, not {value!r}")
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise Error(f"confidence is a number between 0 and 1, not {confidence!r}")
    plan = program.plan(data)
    program.require(plan, data)
    root = _sampled(plan.root, Sampling(int(samples), int(seed)), plan.name)
    bags = {name: to_bag(data[name], port) for name, port in plan.inputs.items()}
    result = Executable(replace(plan, root=root), program.threads).bind(bags).call({})
    return Estimate(Relation(result, plan.columns).ranked().expanded(), samples, seed, confidence)


def _sampled(node: Node, sampling: Sampling, name: str) -> Node:
    """Only a probability itself is sampled: what is computed from one would have no interval."""
    match node:
        case Worlds():
            return replace(node, sampling=sampling)
        case Named():
            return replace(node, input=_sampled(node.input, sampling, name))
        case Join(lets=()):
            constants = constants_of(node).values()
            goals = [goal for goal in node.goals if goal.source not in constants]
            if len(goals) == 1 and not goals[0].default and node.weight == Var(goals[0].weight):
                inner = _sampled(goals[0].source, sampling, name)
                return node.with_children(
                    tuple(x if x in constants else inner for x in node.children)
                )
    raise Error(
        f"only the rows of a PROB predicate can be estimated, and `{name}` is something else",
        fix="Ask for the PROB predicate itself, with a query, `output=` or -q.",
    )
