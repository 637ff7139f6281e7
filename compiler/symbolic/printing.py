"""Shows formulas as text and as LaTeX. One walk serves both; a style supplies the spellings."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy import Add, Basic, Expr, Mul, Pow, Symbol
from sympy.core.alphabets import greeks

from pra.compiler.symbolic import notation as n

# How tightly an expression holds together. A sum over indices reaches to the end of its term.
_TERMS, _OPEN, _FACTORS, _POWER, _ATOM = range(5)


@dataclass(frozen=True)
class Style:
    forms: Mapping[str, str]
    name: Callable[[str], str]
    index: Callable[[str], str]
    quoted: Callable[[str], str]
    plain: Callable[[Basic], str]

    def show(self, expr: Basic, nested: bool = False) -> str:
        """`nested` is for a place inside something that SymPy prints."""
        return self._at(expr, _ATOM if nested else _TERMS)

    def _form(self, form: str, *parts: str) -> str:
        return self.forms[form] % parts

    def _list(self, separator: str, parts: Sequence[str]) -> str:
        return self.forms[separator].join(parts)

    def _at(self, expr: Basic, needed: int) -> str:
        text, tightness = self._show(expr)
        return text if tightness >= needed else self._form("brackets", text)

    def _call(self, name: str, args: Sequence[Basic]) -> str:
        return self._form("call", self.name(name), self._list(",", [self.show(a) for a in args]))

    def _show(self, expr: Basic) -> tuple[str, int]:
        args = expr.args
        match expr:
            case n.Formula():
                return self._form("lines", self._list("line", [self.show(a) for a in args])), _ATOM
            case n.Definition():
                return self._definition(*args), _TERMS
            case Symbol():
                return self.index(expr.name), _ATOM
            case n.Text():
                return self.quoted(args[0].name), _ATOM
            case n.Entry():
                return self._call(expr.relation, args[1:]), _ATOM
            case n.Count() | n.Position():
                form = type(expr).__name__ + " of" * (len(args) - 1)
                return self._form(form, *map(self.show, args)), _ATOM
            case n.Chance():
                return self._form("Chance", self._condition(args[0])), _ATOM
            case n.Condition():
                return self._form("indicator", self._condition(expr)), _ATOM
            case n.Sum() | n.Product() | n.Binder():
                return self._binder(expr)
            case n.Share():
                if "fraction" in self.forms:
                    return self._form("fraction", *map(self.show, args)), _POWER
                return f"{self._at(args[0], _FACTORS)} / {self._at(args[1], _POWER)}", _OPEN
            case Pow() if expr.exp == sympy.S.Half:
                return self._form("root", self.show(args[0])), _ATOM
            case Pow() | n.Raised():
                exponent = self._at(args[1], _TERMS if "fraction" in self.forms else _ATOM)
                return self._form("power", self._at(args[0], _ATOM), exponent), _POWER
        return self._arithmetic(expr)

    def _arithmetic(self, expr: Basic) -> tuple[str, int]:
        if isinstance(expr, Add) or _is_negative(expr):
            terms = Add.make_args(expr)
            added = [self._at(term, _OPEN) for term in terms if not _is_negative(term)]
            taken = [self._at(_unsigned(term), _OPEN) for term in terms if _is_negative(term)]
            text = " - ".join([" + ".join(added), *taken])
            return text if added else "-" + text[3:], _TERMS
        if isinstance(expr, Mul):
            factors = sorted(_under_one_root(expr.args), key=self._reading_order)
            shown = [self._at(each, _FACTORS) for each in factors[:-1]]
            last, tightness = self._show(factors[-1])
            shown.append(last if tightness >= _OPEN else self._form("brackets", last))
            return self._list("times", shown), _OPEN if tightness == _OPEN else _FACTORS
        if isinstance(expr, sympy.Tuple):
            return self._form("call", "", self._list(",", [self.show(a) for a in expr])), _ATOM
        if expr.args:
            return self._call(type(expr).__name__.lower(), expr.args), _ATOM
        return self.plain(expr), _OPEN if expr.is_Rational and expr.q > 1 else _ATOM

    def _reading_order(self, factor: Expr) -> tuple[int, int]:
        kinds = (sympy.Number | sympy.NumberSymbol, n.Condition, Symbol, n.Count, n.Entry)
        rank = next((i for i, kind in enumerate(kinds) if isinstance(factor, kind)), len(kinds))
        return rank + isinstance(factor, n.Sum | n.Product | n.Binder), len(n.free(factor))

    def _definition(self, left: Expr, right: Expr) -> str:
        if isinstance(left, n.Has):
            return self._form("iff", self._condition(left), self._condition(right))
        conditions, value = _conditions(right)
        text = self._form("defines", self.show(left), self.show(value))
        return self._form("if", text, self._condition(Mul(*conditions))) if conditions else text

    def _binder(self, expr: Expr) -> tuple[str, int]:
        indices, (body, *rest) = n.scope(expr)
        if isinstance(expr, n.Sum):
            limits, body = _conditions(body, indices)
        elif isinstance(expr, n.Product) and isinstance(body, n.Raised):
            limits, repeats = _conditions(body.args[1], indices)
            body = body.args[0] if repeats == 1 else n.Raised(body.args[0], repeats)
        else:
            limits = list(Mul.make_args(rest[0])) if rest else []
        rows = [x for x in limits if isinstance(x, n.Count)]
        names = [self.show(i) for i in indices if not any(x.args[1] == i for x in rows)]
        over = self._list(",", names + [self._condition(n.Has(*x.args)) for x in rows])
        if conditions := [x for x in limits if x not in rows and x != 1]:
            over = self._form("such that", over, self._condition(Mul(*conditions)))
        if isinstance(expr, n.Sum) and body == 1 and not rows:
            return self._form("how many", over), _ATOM
        return self._form(type(expr).__name__, over, self._at(body, _OPEN)), _OPEN

    def _condition(self, expr: Expr, inside: bool = False) -> str:
        args = expr.args
        match expr:
            case n.Has(args=(entry, weight)):
                return self._form("in", self.show(weight), self.show(entry))
            case n.Has(args=(entry,)) | n.Not(args=(n.Has(args=(entry,)),)):
                key = entry.args[1] if len(entry.args) == 2 else sympy.Tuple(*entry.args[1:])
                form = "in" if isinstance(expr, n.Has) else "not in"
                return self._form(form, self.show(key), self.name(entry.relation))
            case n.Before():  # the other parts of a row only break ties
                return self._form("Before", self.show(args[0][0]), self.show(args[1][0]))
            case n.Coin() | n.Pick():
                return self._form(type(expr).__name__, *map(self.show, (*args[1:], args[0])))
            case n.Not(args=(n.Equal() | n.Less() as test,)):
                return self._form("not " + type(test).__name__, *map(self.show, test.args))
            case n.Not():
                return self._form("Not", self._condition(args[0], inside=True))
            case Mul() | n.Either():
                ordered = sorted(args, key=lambda each: not isinstance(each, n.Has))
                parts = [self._condition(each, inside=True) for each in ordered]
                text = self._list("and" if isinstance(expr, Mul) else "or", parts)
            case n.Exists():
                names = self._list(",", [self.show(index) for index in args[1]])
                text = self._form("Exists", names, self._condition(args[0]))
            case n.Condition():
                return self._form(type(expr).__name__, *map(self.show, args))
            case _:
                return self.show(expr)
        return self._form("brackets", text) if inside else text


def _under_one_root(factors: Sequence[Expr]) -> list[Expr]:
    """SymPy splits the root of 2πv into three."""
    roots = [each for each in factors if each.is_Pow and each.exp == sympy.S.Half]
    if len(roots) < 2 or not any(each.is_number for each in roots):
        return list(factors)
    whole = sympy.sqrt(Mul(*(each.base for each in roots)), evaluate=False)
    return [*(each for each in factors if each not in roots), whole]


def _is_negative(term: Basic) -> bool:
    return isinstance(term, Expr) and bool(term.as_coeff_Mul()[0].is_negative)


def _unsigned(term: Expr) -> Expr:
    coefficient, rest = term.as_coeff_Mul()
    return -coefficient * rest


def _conditions(expr: Expr, indices: Sequence[Symbol] = ()) -> tuple[list[Expr], Expr]:
    """The factors that read best as limits ("w in r(x)", "if ..."), and the product of the rest."""
    factors, limits, weights = Mul.make_args(expr), [], set(indices)
    for factor in factors:
        if isinstance(factor, n.Count) and factor.args[-1] in weights:
            weights.remove(factor.args[-1])
            limits.append(factor)
        elif isinstance(factor, n.Condition):
            limits.append(factor)
    return limits, Mul(*(each for each in factors if each not in limits))


def _escaped(text: str) -> str:
    special = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "`": "'"}
    special |= {c: "\\" + c for c in "#$%&_{} "} | {"<": r"{<}", ">": r"{>}"}
    return "".join(special.get(c, c if c.isprintable() else "?") for c in text)


def _latex_index(name: str) -> str:
    stem = name.rstrip("'")
    primes = name[len(stem) :]
    if short := re.fullmatch(r"([A-Za-z])(\d*)", stem):
        return short[1] + primes + (f"_{{{short[2]}}}" if short[2] else "")
    if stem in greeks and stem != "omicron":
        return rf"{{\{stem}}}{primes}"
    return rf"\mathit{{{_escaped(stem)}}}{primes}"


# Each form, as text and as LaTeX.
_FORMS = {
    "lines": ("%s", "\\begin{aligned}\n&%s\n\\end{aligned}"),
    "line": ("\n", " \\\\\n&"),
    "defines": ("%s = %s", "%s = %s"),
    "if": ("%s   if %s", r"%s \quad \mathrm{if}\ %s"),
    "iff": ("%s  iff  %s", r"%s \ \Leftrightarrow\ %s"),
    "brackets": ("(%s)", r"\left(%s\right)"),
    "indicator": ("[%s]", r"\left[%s\right]"),
    "call": ("%s(%s)", "%s(%s)"),
    ",": (", ", ", "),
    "times": (" * ", r" \cdot "),
    "power": ("%s^%s", "{%s}^{%s}"),
    "root": ("sqrt(%s)", r"\sqrt{%s}"),
    "Count": ("#%s", r"\#%s"),
    "Count of": ("#(%s of weight %s)", r"\#(%s\ \mathrm{of\ weight}\ %s)"),
    "Position of": ("position(%s, %s)", r"\mathrm{position}(%s, %s)"),
    "in": ("%s in %s", r"%s \in %s"),
    "not in": ("%s not in %s", r"%s \notin %s"),
    "how many": ("#{%s}", r"\#\left\{%s\right\}"),
    "Equal": ("%s = %s", "%s = %s"),
    "not Equal": ("%s != %s", r"%s \neq %s"),
    "Less": ("%s < %s", "%s < %s"),
    "not Less": ("%s >= %s", r"%s \geq %s"),
    "Before": ("%s ranks before %s", r"%s \succ %s"),
    "Among": ("%s - (%s) in 1..(%s)", r"%s - \left(%s\right) \in \{1, \ldots, %s\}"),
    "Coin": ("coin%s%s ~ %s", r"\mathrm{coin}_{%s}%s \sim %s"),
    "Pick": ("pick%s%s = %s ~ %s", r"\mathrm{pick}_{%s}%s = %s \sim %s"),
    "Chance": ("P(%s)", r"P\left(%s\right)"),
    "Not": ("not %s", r"\neg %s"),
    "and": (" and ", r" \wedge "),
    "or": (" or ", r" \vee "),
    "Exists": ("exists %s: %s", r"\exists %s:\, %s"),
    "such that": ("%s: %s", r"%s:\ %s"),
    "Sum": ("sum{%s} %s", r"\sum_{%s} %s"),
    "Product": ("prod{%s} %s", r"\prod_{%s} %s"),
    "Largest": ("max{%s} %s", r"\max_{%s} %s"),
    "Smallest": ("min{%s} %s", r"\min_{%s} %s"),
    "Earliest": ("first{%s} %s", r"\underset{%s}{\mathrm{first}}\ %s"),
}

TEXT = Style(
    {form: spellings[0] for form, spellings in _FORMS.items()},
    name=str,
    index=str,
    quoted=lambda text: json.dumps(text, ensure_ascii=False),
    plain=sympy.sstr,
)
LATEX = Style(
    {form: spellings[1] for form, spellings in _FORMS.items()} | {"fraction": r"\frac{%s}{%s}"},
    name=lambda name: rf"\mathrm{{{_escaped(name)}}}",
    index=_latex_index,
    quoted=lambda text: rf"\mathtt{{{_escaped(text)}}}",
    plain=sympy.latex,
)
