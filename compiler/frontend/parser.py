"""Cuts a text into statements, and files each under its predicate."""

import re

from pra.compiler.errors import Error, Site
from pra.compiler.frontend import limits
from pra.compiler.frontend.grammar import DIRECTIVES, NUMBER, STRING, WORD
from pra.compiler.frontend.hints import arguments, choose_from
from pra.compiler.frontend.source import Source
from pra.compiler.frontend.statements import Clause, Default, Statement, parse_statement
from pra.compiler.frontend.syntax import (
    Atom,
    Copy,
    Definition,
    Directive,
    Facts,
    Literal,
    Parameter,
    Syntax,
    Term,
    Variable,
)
from pra.compiler.ir.nodes import Constant

_BLANK = re.compile(r"(?:\s++|#[^\n]*+)*+")
# A `.` ends a statement unless it is a number's.
_POINT = r"(?<!\))\.(?=[0-9])"
_STATEMENT = re.compile(rf'(?:[^;."#]++|{STRING}|#[^\n]*+|{_POINT})*+')
_CONSTANT = re.compile(rf"[^\W\d_]\w*+|-?{NUMBER}|{STRING}")
_PLAIN_FACT = re.compile(
    rf"{_BLANK.pattern}(?>(-?{NUMBER})?)\s*+({WORD})\s*+"
    rf"\(((?:\s*+(?:{_CONSTANT.pattern})\s*+(?:,(?!\s*+\))|(?=\))))*+)\)\s*+[;.]"
)


def read(source: Source, syntax: Syntax) -> None:
    """Adds the source's statements to `syntax`."""
    _Reader(source, syntax).read()


def arity_error(name: str, site: Site, arity: int, first: Site | None, expected: int) -> Error:
    place = f" at {first.origin}:{first.line}" if first else ""
    message = f"`{name}` has {arguments(arity)} here, but {expected}{place}"
    return Error(message, site, "A predicate has one arity. `_` stands for an unused argument.")


class _Reader:
    def __init__(self, source: Source, syntax: Syntax) -> None:
        self.source, self.syntax = source, syntax
        self.constants: dict[str, Constant] = {}
        self.rule_count = 0

    def read(self) -> None:
        text, start = self.source.text, 0
        while (start := self._skip(_BLANK, self._plain_facts(start))) < len(text):
            end = self._skip(_STATEMENT, start)
            if text[end : end + 1] == '"':
                raise Error("this text has no closing quote on its line", self.source.site(end))
            self._add(parse_statement(self.source, start, end))
            if end == len(text):
                site = self.source.site(start)
                raise Error("the last statement does not end", site, "Add a `;` after it.")
            start = end + 1
        self.syntax.capitalised.update(token for token in self.constants if token[0].isupper())

    def _skip(self, pattern: re.Pattern[str], start: int) -> int:
        found = pattern.match(self.source.text, start)
        return found.end() if found else start

    def _plain_facts(self, start: int) -> int:
        """Reads a run of facts such as `0.5 r(a, 1);`, many times faster than the grammar."""
        text, known = self.source.text, self.constants
        runs: dict[tuple[str, int], Facts] = {}
        while fact := _PLAIN_FACT.match(text, start):
            weight, name, args = fact.groups()
            tokens = _CONSTANT.findall(args)
            row = tuple([known[x] if x in known else self._constant(x, fact) for x in tokens])
            if (facts := runs.get((name, len(row)))) is None:
                site = self.source.site(fact.start(2), len(name))
                limits.ARITY.check(len(row), site)
                facts = runs[name, len(row)] = self._facts(name, len(row), None, site)
            value = float(self.source.constant(weight, fact.start(1))) if weight else 1.0
            facts.rows.append((row, value))
            start = fact.end()
        return start

    def _constant(self, token: str, fact: re.Match[str]) -> Constant:
        value = self.constants[token] = self.source.constant(
            token, fact.start(3) + fact[3].find(token)
        )
        return value

    def _add(self, statement: Statement) -> None:
        match statement:
            case Clause(body=None):
                self._add_fact(statement)
            case Clause(head=head):
                definition = self._definition(head.name, len(head.args), head.aggregator, head.site)
                definition.clauses.append(statement.rule())
                self._count_rule(head)
            case (Atom() as head, Copy() as copy):
                if head.name in self.syntax.definitions:
                    raise _defined_twice(head.name, head.site)
                self.syntax.definitions[head.name] = Definition(head.site, copy=copy)
                self._count_rule(head)
            case Default(parameter, value):
                if self.syntax.defaults.setdefault(parameter.name, value).value != value.value:
                    message = f"`${parameter.name}` already has another default"
                    raise Error(message, parameter.site, "Keep one of the two.")
            case Directive():
                self.syntax.directives.append(statement)
            case Atom():
                self.syntax.queries.append(statement)

    def _count_rule(self, head: Atom) -> None:
        self.syntax.last_head = head
        self.rule_count += 1
        limits.RULES.check(self.rule_count, head.site)

    def _add_fact(self, fact: Clause) -> None:
        head, weight = fact.head, fact.weight
        if head.name.startswith("_"):
            fix = choose_from(head.name, DIRECTIVES)
            raise Error(f"unknown directive `{head.name}`", head.site, fix)
        facts = self._facts(head.name, len(head.args), head.aggregator, head.site)
        row = tuple(map(self._fact_constant, head.args))
        value = float(weight.value) if isinstance(weight, Literal) else weight or 1.0
        facts.rows.append((row, value))
        facts.parameters.extend(each for each in (*row, value) if isinstance(each, Parameter))

    def _fact_constant(self, term: Term) -> Constant | Parameter:
        if isinstance(term, Variable):
            if not term.named:
                raise Error("a fact has no variables", term.site, "Is a `:-` and a body missing?")
            self.syntax.capitalised.add(term.name)
            return term.name
        return term.value if isinstance(term, Literal) else term

    def _facts(self, name: str, arity: int, aggregator: str | None, site: Site) -> Facts:
        """Where the predicate's next fact goes."""
        clauses = self._definition(name, arity, aggregator, site).clauses
        if clauses and isinstance(last := clauses[-1], Facts):
            return last
        clauses.append(facts := Facts(site))
        return facts

    def _definition(self, name: str, arity: int, aggregator: str | None, site: Site) -> Definition:
        found = self.syntax.definitions.setdefault(name, Definition(site, arity))
        limits.PREDICATES.check(len(self.syntax.definitions), site)
        if found.arity is None:
            raise _defined_twice(name, site)
        if found.arity != arity:
            raise arity_error(name, site, arity, found.site, found.arity)
        if aggregator and found.aggregator not in (None, aggregator):
            message = f"`{name}` has the aggregator {aggregator} here, but {found.aggregator} above"
            raise Error(
                message, site, "An aggregator belongs to the predicate. Use two predicates."
            )
        found.aggregator = aggregator or found.aggregator
        return found


def _defined_twice(name: str, site: Site) -> Error:
    message = f"`{name}` is defined with `=`, so it can have no other definition"
    return Error(message, site, "Give the copy a name of its own, and read it in a rule.")
