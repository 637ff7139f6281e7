"""The predicate dictionary: the programs in `pra.programs`, read as one."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import takewhile

from pra.compiler.frontend.parser import read
from pra.compiler.frontend.source import Source, is_private
from pra.compiler.frontend.syntax import Atom, Literal, Syntax, Variable


@dataclass(frozen=True)
class Entry:
    """A public predicate."""

    name: str
    columns: tuple[str, ...]
    doc: str  # the comment above it
    module: str  # its file, without `.pd`
    is_input: bool
    has_default: bool  # whether the dictionary can supply it
    aliases: tuple[str, ...]


@cache
def _sources() -> dict[str, Source]:
    paths = (path for path in files("pra.programs").iterdir() if path.name.endswith(".pd"))
    sources = (
        Source(path.read_text("utf-8"), f"programs/{path.name}", path.name.removesuffix(".pd"))
        for path in sorted(paths, key=lambda path: path.name)
    )
    return {source.origin: source for source in sources}


@cache
def dictionary_syntax() -> Syntax:
    syntax = Syntax()
    for source in _sources().values():
        read(source, syntax)
    return syntax


@cache
def entries() -> dict[str, Entry]:
    """The public predicates, in the order of their files and lines."""
    syntax = dictionary_syntax()
    inputs, aliases = syntax.declared("_input"), syntax.declared("_alias")
    followers = {x.atoms[0].name: x.atoms[0] for x in syntax.directives if x.name == "_follows"}
    sites = {name: each.site for name, each in syntax.definitions.items() if not is_private(name)}
    sites |= {name: atom.site for name, atom in (followers | inputs).items()}
    found = {}
    for name, site in sorted(sites.items(), key=lambda item: (item[1].origin, item[1].line)):
        source = _sources()[site.origin]
        above = takewhile(lambda line: line.startswith("#"), source.lines[: site.line - 1][::-1])
        found[name] = Entry(
            name,
            column_names((followers | inputs).get(name) or _head(name, syntax)),
            " ".join(line.removeprefix("#").strip() for line in reversed(list(above))),
            source.module or "",
            is_input=name in inputs,
            has_default=name in syntax.definitions or name in followers,
            aliases=tuple(alias for alias, atom in aliases.items() if atom.name == name),
        )
    return found


def public_names() -> set[str]:
    return {name for entry in entries().values() for name in (entry.name, *entry.aliases)}


def column_names(atom: Atom) -> tuple[str, ...]:
    """The names that a directive such as `_input(term(term, doc))` gives to the columns."""
    return tuple(str(arg.value) if isinstance(arg, Literal) else arg.name for arg in atom.args)


def _head(name: str, syntax: Syntax) -> Atom:
    definition = syntax.definitions[name]
    if definition.copy:
        return _head(definition.copy.original.name, syntax)
    if definition.rules:
        return definition.rules[0].head
    columns = (Variable(f"X{n + 1}", definition.site) for n in range(definition.arity or 0))
    return Atom(name, tuple(columns), definition.site)
