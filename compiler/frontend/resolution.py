"""The graph of predicates that a program stands for, once its names are settled."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from pra.compiler.errors import Error, Site
from pra.compiler.frontend import limits
from pra.compiler.frontend.dictionary import column_names, entries, public_names
from pra.compiler.frontend.hints import did_you_mean
from pra.compiler.frontend.names import Names, Scope
from pra.compiler.frontend.parser import arity_error
from pra.compiler.frontend.syntax import Atom, Definition, Rule, Syntax, Variable, query_rule
from pra.compiler.graphs import components


@dataclass(eq=False)
class Predicate:
    """A name in a scope: `with` makes several predicates of one definition."""

    name: str
    scope: Scope
    site: Site  # where it is first read
    definition: Definition  # empty, if there is none
    reads: dict[str, "Predicate"] = field(default_factory=dict)  # by the names in its rules
    same_as: "Predicate | None" = None  # for a copy, or a follower
    takes_data: bool = False
    per_call: bool = False  # a call may replace it
    is_sorted: bool = False
    columns: tuple[str, ...] = ()
    documented: tuple[str, ...] = ()  # the columns of an `_input`

    @property
    def label(self) -> str:
        """The name, and the copies that it is a part of."""
        if self.per_call or not self.scope:
            return self.name
        return f"{self.name}[{', '.join(copy.name for copy in self.scope)}]"

    @property
    def sources(self) -> list["Predicate"]:
        return [self.same_as] if self.same_as else list(self.reads.values())

    @property
    def keeps_given_order(self) -> bool:
        if self.is_sorted or self.definition.aggregator or self.definition.rules:
            return False
        return self.same_as is None or self.same_as.keeps_given_order


@dataclass(frozen=True)
class Resolved:
    names: Names
    output: Predicate  # has one rule, the query's
    whole: list[Predicate]  # those of all the program, each after those that it reads
    needed: list[list[Predicate]]  # the output's strongly connected components, likewise


def resolve(syntax: Syntax, query: Atom, given: Collection[str]) -> Resolved:
    resolver = _Resolver(Names(syntax, given))
    queries = list(dict.fromkeys((query, *syntax.queries)))
    asked = [resolver.find(each.name, (), each.site) for each in queries]
    for name, definition in syntax.definitions.items():
        resolver.find(name, (), definition.site)
    resolver.finish(zip(queries, asked, strict=True))

    outputs = [_query_predicate(*pair) for pair in zip(queries, asked, strict=True)]
    whole = _components([*outputs, *resolver.predicates.values()])
    _check_depth(whole)
    flat = [predicate for component in whole for predicate in component]
    return Resolved(resolver.names, outputs[0], flat, _components(outputs[:1]))


def _components(roots: list[Predicate]) -> list[list[Predicate]]:
    return components(roots, lambda predicate: predicate.sources)


def _check_depth(whole: list[list[Predicate]]) -> None:
    depths: dict[Predicate, int] = {}
    for component in whole:
        below = (depths.get(source, -1) for each in component for source in each.sources)
        depth = 1 + max(below, default=-1)
        limits.PREDICATE_DEPTH.check(depth, component[0].definition.site)
        depths.update(dict.fromkeys(component, depth))


def _query_predicate(query: Atom, asked: Predicate) -> Predicate:
    if not query.args:
        query = replace(query, args=tuple(Variable(name, query.site) for name in asked.columns))
    rule = query_rule(query)
    definition = Definition(query.site, len(rule.head.args), clauses=[rule])
    columns = tuple(rule.head.variables)
    return Predicate(query.name, (), query.site, definition, {query.name: asked}, columns=columns)


class _Resolver:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.predicates: dict[tuple[str, Scope], Predicate] = {}
        self._waiting: list[Predicate] = []
        self._arities: dict[Predicate, tuple[Site | None, int]] = {}

    def find(self, name: str, scope: Scope, site: Site) -> Predicate:
        return self._predicate(*self.names.replace(name, scope), site)

    def _predicate(self, name: str, scope: Scope, site: Site) -> Predicate:
        names = self.names
        scope = names.narrow(name, scope)
        if (name, scope) not in self.predicates:
            limits.PREDICATES.check(len(self.predicates) + 1, site)
            definition = names.definition(name)
            predicate = Predicate(name, scope, site, definition or Definition(site))
            predicate.takes_data = names.has_data(name) or definition is None
            predicate.per_call = name in names.per_call and not names.is_own(name)
            predicate.is_sorted = name in names.sorted
            self.predicates[name, scope] = predicate
            self._waiting.append(predicate)
        return self.predicates[name, scope]

    def finish(self, queries: Iterable[tuple[Atom, Predicate]]) -> None:
        """Finds all that the predicates found so far read, and gives each its columns."""
        for predicate in self._waiting:  # which grows meanwhile
            self._expand(predicate)
        predicates = list(self.predicates.values())
        for predicate in predicates:
            if (arity := predicate.definition.arity) is not None:
                self._arities[predicate] = predicate.definition.site, arity
        for predicate in predicates:
            for atom in predicate.definition.atoms:
                self._check_arity(atom, predicate.reads[atom.name])
        for query, asked in queries:
            if query.args:
                self._check_arity(query, asked)
        for predicate in predicates:
            self._name_columns(predicate)

    def _expand(self, predicate: Predicate) -> None:
        name, definition, scope = predicate.name, predicate.definition, predicate.scope
        if copy := definition.copy:
            predicate.same_as = self._predicate(*self.names.enter(copy, scope), copy.original.site)
        elif self.names.is_follower(name) and (twin := self.names.follow(name, scope)):
            predicate.same_as = self._predicate(*twin, predicate.site)
            predicate.takes_data = False
        for atom in definition.atoms:
            predicate.reads[atom.name] = self.find(atom.name, scope, atom.site)

    def _original(self, predicate: Predicate) -> Predicate:
        chain = [predicate]
        while original := chain[-1].same_as:
            site = predicate.definition.site
            if original in chain:
                raise Error(f"`{original.name}` is a copy of itself", original.definition.site)
            limits.PREDICATE_DEPTH.check(len(chain), site)
            chain.append(original)
        return chain[-1]

    def _check_arity(self, atom: Atom, read: Predicate) -> None:
        original = self._original(read)
        site, arity = self._arities.setdefault(original, (atom.site, len(atom.args)))
        if arity == len(atom.args):
            return
        if read.name != atom.name and read.name not in public_names():
            message = f"`{read.name}` has arity {arity}, but replaces `{atom.name}`"
            raise Error(f"{message}, which has arity {len(atom.args)}", site)
        raise arity_error(read.name, atom.site, len(atom.args), site, arity)

    def _name_columns(self, predicate: Predicate) -> None:
        original = self._original(predicate)
        declared = self.names.documented(predicate.name)
        documented = column_names(declared) if declared else ()
        if original in self._arities:
            arity = self._arities[original][1]
        elif atom := self.names.documented(original.name):
            arity = len(atom.args)
        elif original.name in entries():
            arity = len(entries()[original.name].columns)
        else:
            raise self._unknown(original)
        if len(documented) == arity:
            predicate.documented = documented
        capitalised = tuple(name.capitalize() for name in predicate.documented)
        predicate.columns = _columns(original.definition.rules, arity, capitalised)

    def _unknown(self, predicate: Predicate) -> Error:
        name = predicate.name
        fix = f"If it is data, name its columns, as in {name}(X, Y)."
        if self.names.has_data(name):
            return Error(f"nothing says how many columns `{name}` has", predicate.site, fix)
        hint = did_you_mean(name, self.names.syntax.names | public_names())
        return Error(f"unknown predicate `{name}`", predicate.site, hint or fix)


def _columns(rules: list[Rule], arity: int, documented: tuple[str, ...]) -> tuple[str, ...]:
    """A distinct name for each column: the author's, where some head has a variable."""
    columns: list[str] = []
    for place in range(arity):
        args = (rule.head.args[place] for rule in rules)
        names = (arg.name for arg in args if isinstance(arg, Variable))
        name = next(names, documented[place] if documented else f"X{place + 1}")
        while name in columns:
            name += "_"
        columns.append(name)
    return tuple(columns)
