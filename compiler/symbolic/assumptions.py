"""What a proof may take for granted of the data. Counterexamples keep to the same."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sympy import Expr

from pra.compiler.errors import Error
from pra.compiler.ir.nodes import Traits
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.evaluate import Database, Evaluator, Row

_KINDS: dict[str, tuple[str, Callable[[Sequence[Row]], bool]]] = {
    "unit": ("every row of {} weighs 1", lambda rows: all(w == 1 for _, w in rows)),
    "unique": ("{} has no tuple twice", lambda rows: len(dict(rows)) == len(rows)),
    "positive": ("every row of {} weighs more than 0", lambda rows: all(w > 0 for _, w in rows)),
    "nonnegative": ("no row of {} weighs less than 0", lambda rows: all(w >= 0 for _, w in rows)),
}


@dataclass(frozen=True)
class Trait:
    """Something true of one relation's rows."""

    relation: str
    kind: str

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise Error(
                f"cannot assume that {self.relation} is {self.kind!r}",
                fix=f"A relation can be assumed to be: {', '.join(_KINDS)}.",
            )

    def __str__(self) -> str:
        return _KINDS[self.kind][0].format(self.relation)

    def holds(self, database: Database) -> bool:
        return _KINDS[self.kind][1](database[self.relation])


@dataclass(frozen=True)
class Implication:
    """Wherever the premise's rows are present, so are the conclusion's."""

    text: str
    premise: Expr
    conclusion: Expr

    def __str__(self) -> str:
        return self.text

    def holds(self, database: Database) -> bool:
        failures = self.premise * n.Not(self.conclusion)
        return not Evaluator(database).tabulate(list(n.free(self.premise)), failures)


Assumption = Trait | Implication


def parse_traits(assume: Mapping[str, str | Iterable[str]]) -> list[Trait]:
    return [
        Trait(relation, kind)
        for relation, kinds in assume.items()
        for kind in ([kinds] if isinstance(kinds, str) else kinds)
    ]


def check_traits(assumed: Iterable[Trait], relations: Sequence[str]) -> None:
    for trait in assumed:
        if trait.relation not in relations:
            raise Error(
                f"cannot assume anything of `{trait.relation}`, which is not an input here",
                fix=f"The inputs are: {', '.join(dict.fromkeys(relations)) or 'none'}.",
            )


def having(kind: str, assumptions: Iterable[Assumption]) -> set[str]:
    return {a.relation for a in assumptions if isinstance(a, Trait) and a.kind == kind}


def traits(assumptions: Sequence[Assumption]) -> dict[str, Traits]:
    unit, unique = having("unit", assumptions), having("unique", assumptions)
    return {name: Traits(unit=name in unit, unique=name in unique) for name in unit | unique}
