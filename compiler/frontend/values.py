"""The values of `$parameters`: the caller's, else the program's, else the dictionary's."""

import sys
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

from pra.compiler.errors import Error
from pra.compiler.frontend.dictionary import dictionary_syntax
from pra.compiler.frontend.hints import did_you_mean
from pra.compiler.frontend.resolution import Predicate
from pra.compiler.frontend.source import INT64
from pra.compiler.frontend.syntax import Literal, Parameter, Syntax
from pra.compiler.ir.expressions import Number
from pra.compiler.ir.nodes import Constant
from pra.compiler.ir.systems import Budget

BUDGET_NAMES = frozenset(vars(Budget()))


class Values:
    def __init__(self, syntax: Syntax, params: Mapping[str, object]) -> None:
        defaults = dictionary_syntax().defaults | syntax.defaults
        self.known = {name: literal.value for name, literal in defaults.items()}
        self.known |= {name: _checked(name, value) for name, value in params.items()}

    def used_by(self, predicates: Iterable[Predicate]) -> dict[str, Constant]:
        names = parameter_names(predicates)
        return {name: value for name, value in self.known.items() if name in names}

    def budget(self) -> Budget:
        given = {name: self.known[name] for name in BUDGET_NAMES if name in self.known}
        for name, value in given.items():
            if isinstance(value, str) or value <= 0:
                raise Error(f"`${name}` must be a number above 0, not {value!r}")
        return Budget(**{name: float(value) for name, value in given.items()})

    def constant(self, term: Literal | Parameter) -> Constant:
        if isinstance(term, Literal):
            return term.value
        if term.name not in self.known:
            fix = f"Give it a default, as in ${term.name} = 1; or set it when you run the program."
            hint = did_you_mean(term.name, self.known, "$")
            raise Error(f"`${term.name}` has no value", term.site, hint or fix)
        return self.known[term.name]

    def number(self, term: Literal | Parameter) -> Number:
        name = term.name if isinstance(term, Parameter) else None
        if isinstance(value := self.constant(term), str):
            what = f"`${name}` is" if name else "this is"
            fix = None if name else "A variable starts in upper case, and a parameter with `$`."
            raise Error(f"a number is needed, but {what} the text {value!r}", term.site, fix)
        return Number(float(value), name)

    def count(self, term: Literal | Parameter) -> Number:
        number = self.number(term)
        if number.value < 0 or not number.value.is_integer():
            what = f"`${number.parameter}`" if number.parameter else "this"
            message = f"{what} counts rows, so it cannot be {number.value:g}"
            raise Error(message, term.site, "Use a whole number, 0 or more.")
        return number


def parameter_names(predicates: Iterable[Predicate]) -> set[str]:
    return {term.name for each in predicates for term in each.definition.parameters}


def _checked(name: str, value: object) -> Constant:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Integral):
        if int(value) in INT64:
            return int(value)
        raise Error(f"the value of `${name}` does not fit in 64 bits")
    if isinstance(value, Real) and abs(float(value)) <= sys.float_info.max:
        return float(value)
    raise Error(f"`${name}` must be text or a finite number, not {value!r}")
