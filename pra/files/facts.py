"""A relation from a file of facts."""

import numpy as np

from pra import columns
from pra.compiler.bag import Bag
from pra.compiler.errors import Error
from pra.compiler.frontend import parse
from pra.compiler.frontend.syntax import Apply, Factor, Facts, Literal, Rule
from pra.relation import Constant, Relation

Fact = tuple[tuple[Constant, ...], complex]


def read_facts(text: str, origin: str, predicate: str | None) -> Relation:
    """The facts of `predicate`, or of the file's only predicate, whatever that is called."""
    definitions = parse(text, origin).definitions
    if len(definitions) == 1:
        (predicate,) = definitions
    if predicate not in definitions:
        found = f"facts for {', '.join(definitions)}" if definitions else "no facts"
        raise Error(f"{origin} has {found}", fix=f"Give a file of {predicate or 'one predicate'}.")
    definition = definitions[predicate]
    if definition.copy or definition.aggregator:
        raise Error("a file of data holds plain facts only", definition.site)
    rows, weights = zip(*(fact for c in definition.clauses for fact in _facts(c)), strict=True)
    made = tuple(
        columns.from_values(cells, lambda row: f"{origin}: a constant in fact {row + 1}")
        for cells in zip(*rows, strict=True)
    )
    return Relation(Bag(made, len(rows), None if set(weights) == {1} else np.array(weights)))


def _facts(clause: Facts | Rule) -> list[Fact]:
    if isinstance(clause, Facts):
        if clause.parameters:
            raise Error("a file of data cannot have a parameter", clause.parameters[0].site)
        return clause.rows  # type: ignore[return-value]
    row = tuple(arg.value for arg in clause.head.args if isinstance(arg, Literal))
    match clause.body:
        # How `write` spells a weight that no float64 holds.
        case [Factor(Apply("*", [Literal(mantissa), Apply("**", [Literal(2), Literal(int(n))])]))]:
            if len(row) == len(clause.head.args):
                return [(row, complex(float(mantissa), n))]
    raise Error("a file of data holds plain facts only", clause.head.site, "Move this rule out.")
