"""A program's formula, and whether it equals an equation, another program or a user's formula.

This module imports SymPy, so `Program` imports it on use. It also exports the classes that a
hand-written formula needs beyond SymPy's own.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import sympy

import pra
from pra.compiler.errors import Error
from pra.compiler.frontend import lower
from pra.compiler.frontend.dictionary import public_names
from pra.compiler.ir import nodes
from pra.compiler.ir.plan import Plan
from pra.compiler.symbolic import equations
from pra.compiler.symbolic.assumptions import check_traits, parse_traits, traits
from pra.compiler.symbolic.evaluate import evaluate
from pra.compiler.symbolic.formula import derive
from pra.compiler.symbolic.notation import Count, Formula, Has, Share, Text
from pra.compiler.symbolic.question import pose
from pra.compiler.symbolic.search import Counterexample
from pra.compiler.symbolic.shapes import stated_facts
from pra.compiler.symbolic.verdict import Verdict, decide

if TYPE_CHECKING:
    from pra.program import Program

__all__ = [
    "Count",
    "Counterexample",
    "Formula",
    "Has",
    "Share",
    "Text",
    "Verdict",
    "evaluate",
    "formula",
    "verify",
]

Assume = Mapping[str, str | Iterable[str]]


def formula(
    program: Program,
    *,
    inline: bool | None = None,
    given: Collection[str] = (),
    assume: Assume | None = None,
) -> Formula:
    """The summed weight of each tuple of the result, as a SymPy expression.

    `inline=True` gives one definition, in terms of the inputs; `False` one for each predicate. By
    default small predicates are written where they are used. `given` names dictionary predicates
    to take as inputs. `assume` says of inputs that they are "unit" or "unique", which shortens it.
    """
    plan, assumed = program.plan(given), parse_traits(assume or {})
    check_traits(assumed, [*plan.inputs, *stated_facts(plan.root)])
    return derive(plan, inline, traits(assumed))


def verify(
    program: Program,
    against: str | Path | Program | sympy.Basic,
    *,
    names: Mapping[str, str] | None = None,
    k: int | None = None,
    given: Collection[str] = (),
    assume: Assume | None = None,
    seconds: float = 2.0,
) -> Verdict:
    """Whether every tuple has the same summed weight on both sides, for all data.

    `against` is "eq2", "eq4", a SymPy formula, or a program (compiled, as text or as a path).
    `names` maps an equation's relations to the program's, and `k` is Equation 4's. `assume` says of
    inputs that they are "unit", "unique", "positive" or "nonnegative". `seconds` is the processor
    time for a proof, and again for a counterexample.
    """
    plan, renaming = program.plan(given), _Renaming(names or {})
    is_name = isinstance(against, str) and against.isidentifier()
    if k is not None and not (is_name and against == "eq4"):
        raise Error("`k` is only for eq4", fix="Give a program's $k with its other parameters.")
    other: Plan | equations.Equation
    if isinstance(against, sympy.Basic):
        other = equations.written(against, plan.columns, renaming, plan.parameters)
    elif against == "eq2":
        other = equations.eq2(renaming)
    elif against == "eq4":
        other = equations.eq4(renaming, _neighbours(plan, k))
    elif is_name:
        fix = "Verify against eq2, eq4, a SymPy formula or another program."
        raise Error(f"there is no equation called {against}", fix=fix)
    else:
        other = _lowered(_compiled(against), None, given)
    renaming.check()

    def predicate(name: str) -> Plan:
        if name not in program.syntax.names and name not in public_names():
            fix = f"Say which it is: names={{{name!r}: ...}}, or --name {name}=..."
            raise Error(f"the program has no predicate `{name}`", fix=fix)
        return _lowered(program, name, given)

    return decide(pose(plan, other, predicate, parse_traits(assume or {})), seconds)


def _compiled(program: object) -> Program:
    if isinstance(program, str | Path):
        return pra.compile(program)
    if not isinstance(program, pra.Program):
        fix = "Give eq2, eq4, a SymPy formula or a program."
        raise Error(f"cannot verify against a {type(program).__name__}", fix=fix)
    return program


def _lowered(program: Program, predicate: str | None, given: Collection[str]) -> Plan:
    output = predicate or program.output
    return lower(program.syntax, output=output, params=program.params, given=given, strict=False)


def _neighbours(plan: Plan, k: int | None) -> float:
    """Equation 4's k: the caller's, else the program's `$k`, else its only top-k's."""
    if k is not None:
        if not isinstance(k, int | float) or not 0 <= k < math.inf or k % 1:
            raise Error(f"k must be a whole number of neighbours, not {k!r}")
        return k
    limits = [x.limit for x in nodes.walk(plan.root) if isinstance(x, nodes.Rank) and x.limit]
    values = {x.value for x in limits if x.parameter == "k"} or {x.value for x in limits}
    if len(values) != 1:
        raise Error(
            f"`{plan.name}` has {'several top-k goals' if values else 'no top-k goal'},"
            " so Equation 4's k is not known",
            fix="Give it as k=45, or -k 45.",
        )
    return values.pop()


class _Renaming:
    """The program's name for each relation of an equation. A name given in vain is an error."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names, self._asked = names, set[str]()

    def __call__(self, name: str) -> str:
        self._asked.add(name)
        return self._names.get(name, name)

    def check(self) -> None:
        if unused := sorted(self._names.keys() - self._asked):
            known = ", ".join(sorted(self._asked))
            fix = f"Its relations are: {known}." if known else "Rename a program's with `with`."
            raise Error(f"what the program is verified against has no `{unused[0]}`", fix=fix)
