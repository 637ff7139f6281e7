"""The answer to "do these two give the same weights?": proved, refuted or unknown."""

from dataclasses import dataclass
from fractions import Fraction
from textwrap import indent
from typing import Literal

from pra.compiler.ir import expressions as ir
from pra.compiler.ir import nodes
from pra.compiler.symbolic.bags import NoFormula
from pra.compiler.symbolic.proof import prove
from pra.compiler.symbolic.question import Question
from pra.compiler.symbolic.search import Counterexample, Search, atom

_FIRST_TURNS, _TURNS = 12, 600


@dataclass(frozen=True, repr=False)
class Verdict:
    """True only if proved. `steps` are the proof's, or else what was tried."""

    status: Literal["proved", "refuted", "unknown"]
    summary: str
    assumptions: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    counterexample: Counterexample | None = None

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        parts = [f"{self.status}: {self.summary}"]
        if self.counterexample and self.counterexample.data:
            parts.append("On this data:\n" + indent(self.counterexample.facts, "    "))
        if self.assumptions:
            heading = "The data keeps to:\n" if self.counterexample else "Assuming:\n"
            parts.append(heading + "\n".join(f"  - {each}" for each in self.assumptions))
        if self.steps:
            steps = (f"  {i}. {indent(x, ' ' * 5).lstrip()}" for i, x in enumerate(self.steps, 1))
            parts.append(("Steps:\n" if self else "Tried:\n") + "\n".join(steps))
        return "\n".join(parts)


def decide(question: Question, seconds: float, seed: int = 0) -> Verdict:
    """`seconds` is the processor time for the proof, and again for a counterexample."""
    name, other = question.plans[0].name, question.titles[1]
    search = Search(question, seed)
    assumed = (*map(str, question.assumptions), *question.notes)
    # Most differences show at once, while a proof that fails uses its whole budget.
    if found := search.run(_FIRST_TURNS, seconds / 10):
        return _refuted(question, found, assumed)
    try:
        if proof := prove(question, seconds):
            needed = (*map(str, proof.assumptions), *question.notes, *_domain_note(question))
            summary = f"{name} equals {other}, for all data of any size."
            return Verdict("proved", summary, needed, proof.steps)
        failure = "A proof: the two formulas could not be brought to one form."
    except NoFormula as error:
        failure = f"A proof: {error.message}."
    if found := search.run(_TURNS, seconds):
        return _refuted(question, found, assumed)
    tried = f"A counterexample: both sides agreed on {search.agreed} small random databases."
    if search.skipped:
        tried += f" Another {search.skipped} broke an assumption or made a side fail."
    summary = f"found neither a proof that {name} equals {other}, nor a counterexample."
    return Verdict("unknown", summary, assumed, (failure, tried))


def _refuted(question: Question, found: Counterexample, assumed: tuple[str, ...]) -> Verdict:
    a, b = (
        f"{_shown(value)} in {title}"
        for value, title in zip(found.values, question.titles, strict=True)
    )
    summary = f"{atom(question.plans[0].name, found.row)} is {a}, and {b}."
    return Verdict("refuted", summary, assumed, counterexample=found)


def _shown(value: Fraction) -> str:
    return str(value) if value.denominator <= 1000 else f"{float(value):.12g}"


def _domain_note(question: Question) -> list[str]:
    joins = (node for node in nodes.walk(*question.roots) if isinstance(node, nodes.Join))
    partial = any(ir.can_fail(expr) for join in joins for expr in join.expressions)
    return ["no rule fails on a value outside a function's domain"] * partial
