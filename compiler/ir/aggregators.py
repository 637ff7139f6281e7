"""Each aggregator's one definition: its state, how two states merge, and the laws it obeys.

Generated loops, threads, updates and clusters all use these merges. Rewrites ask for laws.
"""

from dataclasses import dataclass, field

from pra.compiler.ir.expressions import ONE, ZERO, Expr, Var, call

WEIGHT, COUNT_OF_ROW = Var("w"), Var("n")


def left(part: int = 0) -> Var:
    """A part of the earlier state in a merge, and of the only state in `finish`."""
    return Var(f"a{part}")


def right(part: int = 0) -> Var:
    return Var(f"b{part}")


@dataclass(frozen=True)
class Aggregator:
    name: str
    # The state of `n` rows of weight `w`.
    lift: tuple[Expr, ...] = field(repr=False)
    merge: tuple[Expr, ...] = field(repr=False)
    finish: Expr = field(default=left(), repr=False)
    # Merging groups' results again gives the result of all their rows.
    regroups: bool = field(default=False, repr=False)
    # Repeating a row changes nothing.
    idempotent: bool = field(default=False, repr=False)
    # agg(c * w) = c * agg(w), for these c: "any" or "nonnegative".
    distributes: str | None = field(default=None, repr=False)
    # The order of rows matters.
    ordered: bool = field(default=False, repr=False)


def _add(*terms: Expr) -> Expr:
    return terms[0] if len(terms) == 1 else call("+", _add(*terms[:-1]), terms[-1])


def _times(a: Expr, b: Expr) -> Expr:
    return call("*", a, b)


def _extreme(name: str) -> Aggregator:
    merge = (call(name.lower(), left(), right()),)
    return Aggregator(
        name, (WEIGHT,), merge, regroups=True, idempotent=True, distributes="nonnegative"
    )


def _variance() -> Aggregator:
    """The state is (rows, shift, Σd, Σd²), where d = w − shift. The shift is the first weight
    seen, so a large mean costs no precision."""
    rows, shift, total, squares = map(left, range(4))
    gap = call("-", right(1), shift)
    moved = _times(right(0), gap)
    merge = (
        _add(rows, right(0)),
        shift,
        _add(total, right(2), moved),
        _add(squares, right(3), _times(gap, _add(right(2), right(2), moved))),
    )
    spread = call("max", call("-", squares, _times(total, call("share", total, rows))), ZERO)
    finish = call("share", spread, call("max", call("-", rows, ONE), ZERO))
    return Aggregator("VAR", (COUNT_OF_ROW, WEIGHT, ZERO, ZERO), merge, finish)


_TOTAL, _PLUS = _times(COUNT_OF_ROW, WEIGHT), _add(left(), right())

SUM = Aggregator("SUM", (_TOTAL,), (_PLUS,), regroups=True, distributes="any")
COUNT = Aggregator("COUNT", (COUNT_OF_ROW,), (_PLUS,))
MAX, MIN = _extreme("MAX"), _extreme("MIN")
PROD = Aggregator(
    "PROD", (call("repeat", WEIGHT, COUNT_OF_ROW),), (_times(left(), right()),), regroups=True
)
MEAN = Aggregator(
    "MEAN",
    (COUNT_OF_ROW, _TOTAL),
    (_PLUS, _add(left(1), right(1))),
    call("share", left(1), left(0)),
)
VAR = _variance()
# any_of(w, n) is 1 − (1 − w)ⁿ. The join below checks its weights with `probability`.
INDEPENDENT = Aggregator(
    "INDEPENDENT",
    (call("any_of", WEIGHT, COUNT_OF_ROW),),
    (_add(left(), _times(right(), call("-", ONE, left()))),),
    regroups=True,
)
# Only ever applied to one atom of given rows, whose order every index keeps.
FIRST = Aggregator("FIRST", (WEIGHT,), (left(),), regroups=True, idempotent=True, ordered=True)
# ∏(1 − w), for negation. A weight outside [0, 1] makes the group weigh 2, which `probability`
# refuses in the rule that looks the group up, and only if that rule needs it.
NONE = Aggregator(
    "NONE", (call("none_of", WEIGHT, COUNT_OF_ROW),), (call("neither", left(), right()),)
)

# By the names that programs use.
AGGREGATORS = {
    **{each.name: each for each in (SUM, PROD, MAX, MIN, INDEPENDENT, COUNT, MEAN, VAR, FIRST)},
    "DISJOINT": SUM,
    "SUBSUMED": MAX,
}
