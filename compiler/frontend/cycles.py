"""The order in which predicates depend on one another, and what a recursive cycle may hold."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from pra.compiler.errors import Error
from pra.compiler.frontend.syntax import Atom, Definition

Key = TypeVar("Key", bound=Hashable)


def components(roots: Iterable[Key], reads: Callable[[Key], Iterable[Key]]) -> list[list[Key]]:
    """The strongly connected components, each after those that it reads (Tarjan's algorithm)."""
    found: list[list[Key]] = []
    seen: set[Key] = set()
    unfinished: list[Key] = []
    lowest: dict[Key, int] = {}  # the earliest place in `unfinished` that each of them reaches
    path: list[tuple[Key, int, Iterator[Key]]] = []

    def enter(key: Key) -> None:
        seen.add(key)
        lowest[key] = len(unfinished)
        path.append((key, len(unfinished), iter(reads(key))))
        unfinished.append(key)

    for root in roots:
        if root not in seen:
            enter(root)
        while path:
            key, place, rest = path[-1]
            if (other := next(rest, None)) is None:
                path.pop()
                if lowest[key] < place:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[key])
                    continue
                found.append(unfinished[place:])
                del unfinished[place:]
                for member in found[-1]:
                    del lowest[member]
            elif other not in seen:
                enter(other)
            elif other in lowest:
                lowest[key] = min(lowest[key], lowest[other])
    return found


def check_cycle(members: Mapping[str, Definition]) -> None:
    """Checks one component, which need not be recursive."""
    for name, definition in members.items():
        for atom in definition.atoms:
            if atom.name in members and (fault := _fault(definition, atom, members[atom.name])):
                message, fix = fault
                cycle = describe_cycle(name, atom.name, members)
                raise Error(f"{message}: {cycle}", atom.site, fix)


def _fault(reader: Definition, atom: Atom, read: Definition) -> tuple[str, str] | None:
    if not atom.is_plain:
        what = "`!`" if atom.negated else "a modifier"
        return f"{what} cannot close a recursive cycle", "Apply it outside the cycle."
    own, other = (each.aggregator or "PROB" for each in (reader, read))
    if own not in ("MAX", "MIN", "SUM", "PROB"):
        return f"a recursive predicate cannot use {own}", "Use MAX, MIN, SUM, PROB or none."
    if own != other:
        message = f"a recursive cycle mixes {own} and {other}"
        return message, "Give all its predicates the same aggregator."
    return None


def describe_cycle(reader: str, read: str, members: Mapping[str, Definition]) -> str:
    """The shortest cycle that starts with `reader` reading `read`."""
    paths, queue = {read: f"{reader} -> {read}"}, deque([read])
    while queue and reader not in paths:
        name = queue.popleft()
        for atom in members[name].mentions:
            if atom.name in members and atom.name not in paths:
                paths[atom.name] = f"{paths[name]} -> {atom.name}"
                queue.append(atom.name)
    return paths.get(reader, f"{paths[read]} -> ... -> {reader}")
