"""What a recursive cycle may hold."""

from collections import deque
from collections.abc import Mapping

from pra.compiler.errors import Error
from pra.compiler.frontend.syntax import Atom, Definition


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
