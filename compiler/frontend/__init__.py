"""From a program's text to a plan.

text -> parser, statements -> syntax -> checks -> names, resolution -> types -> lowering, joins
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from pra.compiler.errors import Error
from pra.compiler.frontend.checks import check, check_query, warn
from pra.compiler.frontend.dictionary import Entry, dictionary_syntax, entries, public_names
from pra.compiler.frontend.hints import choose_from, did_you_mean
from pra.compiler.frontend.lowering import lower_resolved
from pra.compiler.frontend.names import Names
from pra.compiler.frontend.parser import read
from pra.compiler.frontend.resolution import Resolved, resolve
from pra.compiler.frontend.source import Source, is_private
from pra.compiler.frontend.statements import parse_statement
from pra.compiler.frontend.syntax import Atom, Syntax, query_rule
from pra.compiler.frontend.values import BUDGET_NAMES, Values, parameter_names
from pra.compiler.ir.nodes import Constant
from pra.compiler.ir.plan import Plan, Port

__all__ = [
    "Entry",
    "Report",
    "Syntax",
    "entries",
    "lower",
    "missing_input",
    "parameters",
    "parse",
    "report",
]


@dataclass(frozen=True)
class Report:
    """What `pra check` says about a program."""

    output: str
    columns: tuple[str, ...]
    replacements: dict[str, str]  # of dictionary predicates: by "the program" or by "data"
    inputs: dict[str, Port]  # still needed
    optional: dict[str, Port]
    parameters: dict[str, Constant]


def parse(text: str, origin: str = "<program>") -> Syntax:
    """Reads a program, with all the checks that need no data."""
    syntax = Syntax()
    read(Source(text, origin), syntax)
    check(syntax)
    _warn_of_unused_defaults(syntax)
    _warn_of_unused_directives(syntax)
    return syntax


def lower(
    syntax: Syntax,
    *,
    output: str | None = None,
    params: Mapping[str, object] | None = None,
    given: Collection[str] = (),
    strict: bool = True,
) -> Plan:
    """The plan for `output`, a predicate or a query, where the names in `given` have data.

    With `strict`, data and parameters that neither the program nor the output reads are errors.
    """
    resolved = resolve(syntax, _query(syntax, output), given)
    if strict:
        _check_all_read(resolved, params or {})
    return lower_resolved(resolved, Values(syntax, params or {}))


def parameters(syntax: Syntax, output: str | None = None) -> dict[str, Constant]:
    """The defaults of the parameters that the output depends on."""
    needed = resolve(syntax, _query(syntax, output), ()).needed
    return Values(syntax, {}).used_by(each for component in needed for each in component)


def missing_input(syntax: Syntax, plan: Plan, name: str) -> Error:
    """The error for one of `plan.inputs` that got no data."""
    port, names = plan.inputs[name], Names(syntax, ())
    message = f"`{name}` has no facts, rules or data"
    if name in names.leaders:
        leader = names.leaders[name].name
        message += f", and cannot follow `{leader}`, which is not just a dictionary predicate"
        fix = f"Define `{name}` to match `{leader}`, or give data for it."
    elif names.documented(name):
        fix = f"Give data for {name}({', '.join(port.columns)})."
    else:
        known = (syntax.names | public_names()) - plan.inputs.keys()
        fix = did_you_mean(name, known) or "Define it, or give data for it."
    return Error(message, port.site, fix)


def report(
    syntax: Syntax,
    output: str | None = None,
    params: Mapping[str, object] | None = None,
    given: Collection[str] = (),
) -> Report:
    plan = lower(syntax, output=output, params=params, given=given)
    supplied = dict.fromkeys(given, "data") | dict.fromkeys(syntax.definitions, "the program")
    defined = {n for x in entries().values() if x.has_default for n in (x.name, *x.aliases)}
    return Report(
        plan.name,
        plan.columns,
        {name: by for name, by in supplied.items() if name in defined},
        {name: port for name, port in plan.inputs.items() if name not in given},
        dict(plan.optional),
        dict(plan.parameters),
    )


def _query(syntax: Syntax, output: str | None) -> Atom:
    if output is not None:
        source = Source(f"?- {output.strip().removeprefix('?-').rstrip(';.').strip()}", "<query>")
        query = parse_statement(source, 0, len(source.text))
        assert isinstance(query, Atom)
        check_query(query)
        return query
    if syntax.queries:
        return syntax.queries[-1]
    if syntax.last_head:
        return replace(syntax.last_head, args=(), aggregator=None)
    fix = "Add a query, such as ?- r(X, Y); or name the predicate that you want."
    raise Error("the program has no query and no rule, so it has no result", fix=fix)


def _check_all_read(resolved: Resolved, params: Mapping[str, object]) -> None:
    readable = {each.name for each in resolved.whole if not is_private(each.name)}
    for name in resolved.names.given:
        if name not in readable:
            inputs = {each.name for each in resolved.whole if each.takes_data}
            fix = did_you_mean(name, readable) or choose_from(name, inputs or readable)
            raise Error(f"no predicate reads the data given for `{name}`", fix=fix)
    known = parameter_names(resolved.whole) | resolved.names.syntax.defaults.keys()
    for name in params:
        if name not in known | BUDGET_NAMES:
            fix = choose_from(str(name), known)
            raise Error(f"the program has no parameter `{name}`", fix=fix)


def _warn_of_unused_defaults(syntax: Syntax) -> None:
    used = {term.name for each in syntax.definitions.values() for term in each.parameters}
    used |= {term.name for query in syntax.queries for term in query_rule(query).parameters}
    for name, value in syntax.defaults.items():
        if name not in used | BUDGET_NAMES and name not in dictionary_syntax().defaults:
            fix = did_you_mean(name, used | dictionary_syntax().defaults.keys(), "$")
            warn(f"nothing uses `${name}`", value.site, fix)


def _warn_of_unused_directives(syntax: Syntax) -> None:
    known = syntax.names | public_names() if syntax.directives else set()
    for atom in (atom for directive in syntax.directives for atom in directive.atoms):
        if atom.name not in known:
            warn(
                f"nothing defines or reads `{atom.name}`", atom.site, did_you_mean(atom.name, known)
            )
