"""The checks that need neither data nor the dictionary."""

import warnings
from collections import Counter

from pra.compiler.errors import Error, Site
from pra.compiler.frontend.binding import bind
from pra.compiler.frontend.cycles import check_cycle
from pra.compiler.frontend.hints import choose_from
from pra.compiler.frontend.parser import arity_error
from pra.compiler.frontend.syntax import (
    Atom,
    Copy,
    Rule,
    Syntax,
    Term,
    query_rule,
    variables_in,
)
from pra.compiler.graphs import components


def check(syntax: Syntax) -> None:
    definitions = syntax.definitions
    _check_arities(syntax)
    for definition in definitions.values():
        if definition.copy:
            _check_copy(definition.copy)
        for rule in definition.rules:
            _check_head_in_body(rule)
            _check_rule(rule)
            _warn_of_constants(rule, syntax)
    for query in syntax.queries:
        check_query(query)
        _warn_of_constants(query_rule(query), syntax)

    def reads(name: str) -> list[str]:
        return [atom.name for atom in definitions[name].atoms if atom.name in definitions]

    for component in components(definitions, reads):
        check_cycle({name: definitions[name] for name in component})


def check_query(query: Atom) -> None:
    _check_rule(query_rule(query))


def warn(message: str, site: Site, fix: str | None) -> None:
    warnings.warn(str(Error(message, site, fix)), stacklevel=2)


def _check_arities(syntax: Syntax) -> None:
    definitions = syntax.definitions
    first = {name: (x.site, x.arity) for name, x in definitions.items() if x.arity is not None}
    for atom in (
        *(atom for definition in definitions.values() for atom in definition.atoms),
        *(query for query in syntax.queries if query.args),
        *(each.atoms[0] for each in syntax.directives if each.name == "_disjoint"),
    ):
        site, arity = first.setdefault(atom.name, (atom.site, len(atom.args)))
        if arity != len(atom.args):
            raise arity_error(atom.name, atom.site, len(atom.args), site, arity)


def _check_copy(copy: Copy) -> None:
    counts = Counter(old.name for old, _ in copy.replacements)
    for old, _ in reversed(copy.replacements):
        if counts[old.name] > 1:
            raise Error(f"`{old.name}` is replaced twice", old.site, "Keep one of the two.")


def _check_head_in_body(rule: Rule) -> None:
    def spelling(term: Term) -> object:
        return type(term), getattr(term, "name", None), getattr(term, "value", None)

    name, head = rule.head.name, list(map(spelling, rule.head.args))
    for atom in rule.atoms:
        if atom.name == name and list(map(spelling, atom.args)) == head:
            fix = (
                f"A rule adds rows, and cannot change them. Call the head `new_{name}`, and apply"
                f" a definition to it: result = model with {name} = new_{name};"
            )
            raise Error(f"`{name}` stands unchanged in its own body", atom.site, fix)


def _check_rule(rule: Rule) -> None:
    for atom in rule.atoms:
        _check_modifiers(atom)
    bind(rule)


def _check_modifiers(atom: Atom) -> None:
    modifiers = (modifier for modifier in (atom.assumption, atom.top) if modifier)
    for key in (key for modifier in modifiers for key in modifier.keys or ()):
        if key.name not in atom.variables:
            message = f"the key `{key.name}` is not an argument of `{atom.name}`"
            raise Error(message, key.site, choose_from(key.name, atom.variables))
    if atom.top and atom.assumption and atom.assumption.name == "RANK":
        fix = "Name the place and test it: r(X, Y) | RANK(X) = Place & Place <= 5."
        raise Error("RANK takes no `:k`", atom.top.count.site, fix)
    if atom.negated and atom.default:
        raise Error("an atom with `!` takes no `else`", atom.default.site, "Keep one of the two.")
    if atom.negated and atom.weight and atom.weight.named:
        fix = "Write `= _` for no such row, or name the weight in a rule of its own."
        raise Error("an atom with `!` binds no weight", atom.weight.site, fix)


def _warn_of_constants(rule: Rule, syntax: Syntax) -> None:
    for name, variable in {each.name: each for each in variables_in(*rule.terms)}.items():
        if name in syntax.capitalised:
            message = f"`{name}` is a variable here, but a constant in a fact"
            warn(
                message, variable.site, f'Write "{name}" for the constant, or rename the variable.'
            )
