"""Turns the text of one statement into its syntax tree."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from lark import Token, UnexpectedCharacters, UnexpectedToken, v_args
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive

from pra.compiler.errors import Error, Site
from pra.compiler.frontend import limits
from pra.compiler.frontend.grammar import DIRECTIVES, statement_parser
from pra.compiler.frontend.hints import arguments, choose_from
from pra.compiler.frontend.source import Source
from pra.compiler.frontend.syntax import (
    Apply,
    Assumption,
    Atom,
    BodyGoal,
    Comparison,
    Copy,
    Directive,
    Expression,
    Factor,
    Literal,
    Parameter,
    Rule,
    RuleWeight,
    Term,
    Top,
    Variable,
)
from pra.compiler.ir.aggregators import AGGREGATORS

_FOLDS = ("min", "max")
_FUNCTIONS = ("log", "exp", "sqrt", "abs", "floor", "lgamma", *_FOLDS)
_AGGREGATORS = {name: each.name for name, each in AGGREGATORS.items()} | {"PROB": "PROB"}
_ASSUMPTIONS = {name: name for name in ("DISJOINT", "EUCLIDEAN", "MAX", "RANK")} | {
    "SUBSUMED": "MAX"
}


@dataclass(frozen=True)
class Clause:
    """A fact or a rule."""

    weight: Literal | Parameter | None
    head: Atom
    body: tuple[BodyGoal, ...] | None

    def rule(self) -> Rule:
        factor = (RuleWeight(self.weight),) if self.weight else ()
        return Rule(self.head, (*factor, *(self.body or ())))


@dataclass(frozen=True)
class Default:
    parameter: Parameter
    value: Literal


@dataclass(frozen=True)
class _Call:
    """An atom, a function call or a word: only its place tells which."""

    name: str
    aggregator: Token | None
    args: tuple[Expression, ...] | None
    site: Site


# An atom on its own is a query.
Statement = Clause | Default | Directive | Atom | tuple[Atom, Copy]


def parse_statement(source: Source, start: int, end: int) -> Statement:
    limits.STATEMENT_LENGTH.check(end - start, source.site(start))
    text = source.text[start:end]
    try:
        statement: Statement = _Builder(source, start).transform(statement_parser().parse(text))
    except VisitError as error:
        raise error.orig_exc from None
    except UnexpectedCharacters as error:
        site = source.site(start + (error.pos_in_stream or 0))
        fix = 'Comments start with `#`, and text goes in "double quotes".'
        raise Error(f"unexpected character {error.char!r}", site, fix) from None
    except UnexpectedToken as error:
        raise _unexpected(error, source, start, end) from None
    return statement


def _unexpected(error: UnexpectedToken, source: Source, start: int, end: int) -> Error:
    token, accepted = error.token, error.accepts or error.expected
    if token.type == "$END":
        message, site = "this statement ends too early", source.site(end)
    else:
        message, site = f"unexpected `{token}`", source.site(start + token.start_pos, len(token))
    if "$END" in accepted:
        return Error(message, site, "Is a `;`, `:-` or `&` missing before it?")
    if "NAME" in accepted and token.type == "VARIABLE":
        return Error(message, site, "A predicate starts in lower case.")
    patterns = {each.name: each.pattern for each in statement_parser().terminals}
    expected = (
        f"`{patterns[name].value}`" if patterns[name].type == "str" else f"a {name.lower()}"
        for name in accepted
    )
    return Error(message, site, f"Expected {', '.join(sorted(expected))}.")


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Any]):
    """A method for each of the grammar's rules."""

    def __init__(self, source: Source, offset: int) -> None:
        super().__init__()
        self._source, self._offset = source, offset

    def clause(self, weight: Any, head: _Call, body: tuple[BodyGoal, ...] | None) -> Clause:
        limits.GOALS.check(len(body or ()), head.site)
        return Clause(weight, self._atom(head), body)

    def copy(self, name: Token, original: Token, replacements: Any) -> tuple[Atom, Copy]:
        head = self._bare(name)
        return head, Copy(head.name, self._bare(original), replacements or ())

    def default(self, name: Token, value: Literal) -> Default:
        return Default(self.parameter(name), value)

    def directive(self, name: Token, *calls: _Call) -> Directive:
        if len(calls) != DIRECTIVES[name]:
            raise Error(f"`{name}` takes {arguments(DIRECTIVES[name])}", self._site(name))
        return Directive(str(name), tuple(map(self._atom, calls)))

    def query(self, goal: BodyGoal) -> Atom:
        if not isinstance(goal, Atom):
            fix = "Write a rule, and ask for its head."
            raise Error("a query is one atom", self._source.site(self._offset, 2), fix)
        return goal

    def query_all(self, name: Token) -> Atom:
        return self._bare(name)

    def replacement(self, old: Token, new: Token) -> tuple[Atom, Atom]:
        return self._bare(old), self._bare(new)

    def args(self, *items: Any) -> tuple[Any, ...]:
        return items

    body = replacements = args

    def atom(
        self, negated: Token | None, call: _Call, assumption: Any, top: Any, default: Any, to: Any
    ) -> BodyGoal:
        if to is None or isinstance(to, Variable):
            modifiers = {"assumption": assumption, "top": top, "default": default}
            return replace(self._atom(call), **modifiers, weight=to, negated=bool(negated))
        if negated or assumption or top or default or call.name not in (*_FUNCTIONS, "pi"):
            fix = f"Name the weight, then compare it: {call.name}(...) = W & W = ..."
            raise Error("only a variable can follow an atom's `=`", to.site, fix)
        return Comparison("==", _operand(self.value(call)), _operand(to), call.site)

    def factor(self, value: Expression) -> Factor:
        return Factor(_operand(value))

    def braced(self, value: Expression) -> Expression:
        return _operand(value)

    def comparison(self, left: Expression, op: Token, right: Expression) -> Comparison:
        name = "==" if op == "=" else str(op)
        return Comparison(name, _operand(left), _operand(right), self._site(op))

    def comparator(self, op: Token) -> Token:
        return op

    def call(self, name: Token, aggregator: Token | None, args: Any) -> _Call:
        return _Call(str(name), aggregator, args, self._site(name))

    def assumption(self, name: Token | None, keys: tuple[Expression, ...]) -> Assumption:
        chosen = self._choice(name, _ASSUMPTIONS, "assumption") if name else "DISJOINT"
        return Assumption(chosen, _keys(keys))

    def top(self, count: Literal | Parameter, keys: tuple[Expression, ...] | None) -> Top:
        return Top(count, None if keys is None else _keys(keys))

    def binary(self, left: Expression, op: Token, right: Expression) -> Apply:
        return _apply(str(op), self._site(op), left, right)

    def negative(self, op: Token, value: Expression) -> Expression:
        if isinstance(value, Literal) and not isinstance(value.value, str):
            return replace(value, value=-value.value)
        return _apply("neg", self._site(op), value)

    def value(self, call: _Call) -> Expression:
        name, args, site = call.name, call.args, call.site
        if args is None and not call.aggregator:
            return Variable(name, site) if name[0].isupper() else Literal(name, site)
        if name not in _FUNCTIONS or call.aggregator:
            fix = f"For a predicate's weight, add the goal {name}(...) = W and use W."
            raise Error(
                f"`{name}` is not a function", site, f"{choose_from(name, _FUNCTIONS)} {fix}"
            )
        if name in _FOLDS and args and len(args) > 1:
            return reduce(lambda a, b: _apply(name, site, a, b), args)
        if name in _FOLDS or not args or len(args) > 1:
            wanted = "2 or more arguments" if name in _FOLDS else arguments(1)
            raise Error(f"`{name}` takes {wanted}", site)
        return _apply(name, site, *args)

    def variable(self, name: Token) -> Variable:
        return Variable(str(name), self._site(name))

    def parameter(self, name: Token) -> Parameter:
        return Parameter(name[1:], self._site(name))

    def word(self, token: Token) -> Literal:
        value = self._source.constant(str(token), self._offset + (token.start_pos or 0))
        return Literal(value, self._site(token), quoted=token.type == "STRING")

    number = string = word

    def _site(self, token: Token) -> Site:
        return self._source.site(self._offset + (token.start_pos or 0), len(token))

    def _choice(self, name: Token, choices: dict[str, str], what: str) -> str:
        if name not in choices:
            raise Error(f"unknown {what} `{name}`", self._site(name), choose_from(name, choices))
        return choices[name]

    def _bare(self, name: Token) -> Atom:
        return self._atom(self.call(name, None, None))

    def _atom(self, call: _Call) -> Atom:
        args = tuple(map(_term, call.args or ()))
        limits.ARITY.check(len(args), call.site)
        aggregator = call.aggregator and self._choice(call.aggregator, _AGGREGATORS, "aggregator")
        return Atom(self._source.qualified(call.name), args, call.site, aggregator)


def _term(value: Expression) -> Term:
    if isinstance(value, Apply):
        fix = "Compute it in a goal of its own, such as B = X + 1, and write B here."
        raise Error("an argument is a variable or a constant", value.site, fix)
    return value


def _keys(keys: tuple[Expression, ...]) -> tuple[Variable, ...]:
    for key in keys:
        if not (isinstance(key, Variable) and key.named):
            raise Error("a key is one of the atom's named variables", key.site)
    return tuple(key for key in keys if isinstance(key, Variable))


def _operand(value: Expression) -> Expression:
    """`pi` is a number in expressions, and a word like any other in atoms."""
    if isinstance(value, Literal) and value.value == "pi" and not value.quoted:
        return replace(value, value=math.pi)
    return value


def _apply(op: str, site: Site, *args: Expression) -> Apply:
    depth = 1 + max(arg.depth if isinstance(arg, Apply) else 0 for arg in args)
    limits.EXPRESSION_DEPTH.check(depth, site)
    return Apply(op, tuple(map(_operand, args)), site, depth)
