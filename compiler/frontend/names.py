"""What a name means: the program's own predicate, the dictionary's, or one that `with` puts in."""

from collections.abc import Collection

from pra.compiler.errors import Error
from pra.compiler.frontend import limits
from pra.compiler.frontend.dictionary import dictionary_syntax
from pra.compiler.frontend.hints import did_you_mean
from pra.compiler.frontend.source import is_private
from pra.compiler.frontend.syntax import Atom, Copy, Definition, Syntax
from pra.compiler.graphs import components

# The copies that a predicate is read inside, outermost first.
Scope = tuple[Copy, ...]


class Names:
    def __init__(self, syntax: Syntax, given: Collection[str]) -> None:
        self.syntax, self.given = syntax, given
        self.inputs, self.per_call = self._declared("_input"), self._declared("_per_call")
        self.sorted, self.leaders = self._declared("_sort"), self._declared("_follows")
        self._aliases, self._twins = self._declared("_alias"), self._declared("_twin")
        definitions = (*syntax.definitions.values(), *dictionary_syntax().definitions.values())
        self._replaced = {old for x in definitions if x.copy for old in self._replacements(x.copy)}
        self._reached: dict[str, set[str]] = {}

    def _declared(self, directive: str) -> dict[str, Atom]:
        return dictionary_syntax().declared(directive) | self.syntax.declared(directive)

    def has_data(self, name: str) -> bool:
        return name in self.given and not is_private(name)

    def is_own(self, name: str) -> bool:
        """Whether the program or its data supplies the predicate."""
        return name in self.syntax.definitions or self.has_data(name)

    def definition(self, name: str) -> Definition | None:
        if self.is_own(name):
            return self.syntax.definitions.get(name)
        return dictionary_syntax().definitions.get(self._main_name(name))

    def _main_name(self, name: str) -> str:
        return self._aliases[name].name if name in self._aliases else name

    def _spelling(self, name: str) -> str:
        """A predicate answers to all its names, whichever of them is supplied."""
        main = self._main_name(name)
        aliases = (alias for alias, atom in self._aliases.items() if atom.name == main)
        supplied = next(filter(self.is_own, (name, main, *aliases)), None)
        # Rules that build one name from the other read the dictionary's, and not themselves.
        if supplied and supplied != name and self._is_built_on(supplied, name):
            return name
        return supplied or main

    def _is_built_on(self, name: str, other: str) -> bool:
        def written(each: str) -> list[str]:
            return [x.name for x in found.mentions] if (found := self.definition(each)) else []

        return any(other in group for group in components([name], written))

    def documented(self, name: str) -> Atom | None:
        return self.inputs.get(self._main_name(name))

    def replace(self, name: str, scope: Scope) -> tuple[str, Scope]:
        """What is read for `name`. A replacement is read outside the copy that names it."""
        name = self._spelling(name)
        for level in reversed(range(len(scope))):
            if name in (replacements := self._replacements(scope[level])):
                name, scope = replacements[name], scope[:level]
        return name, scope

    def _replacements(self, copy: Copy) -> dict[str, str]:
        return {self._spelling(a.name): self._spelling(b.name) for a, b in copy.replacements}

    def enter(self, copy: Copy, scope: Scope) -> tuple[str, Scope]:
        """The original of a copy, inside that copy."""
        original = copy.original
        if copy in scope:
            fix = "Give the copy a name that its original does not read."
            raise Error(f"`{copy.name}` is a copy of itself", original.site, fix)
        limits.WITH_DEPTH.check(len(scope) + 1, original.site)
        read = {self._spelling(original.name), *self._reach(original.name)}
        for old, _ in copy.replacements:
            if self._spelling(old.name) not in read:
                below = (name for x in components([original.name], self._mentions) for name in x)
                hint = did_you_mean(old.name, (name for name in below if not is_private(name)))
                raise Error(f"`{original.name}` does not read `{old.name}`", old.site, hint)
        return self.replace(original.name, (*scope, copy))

    def narrow(self, name: str, scope: Scope) -> Scope:
        """Leaves out the copies that do not change the predicate, so that they share it."""
        read = self._reach(name) if scope else set()
        kept: list[Copy] = []
        for copy in reversed(scope):
            if used := [new for old, new in self._replacements(copy).items() if old in read]:
                kept.append(copy)
                read = read.union(used, *map(self._reach, used))
        return tuple(reversed(kept))

    def _reach(self, name: str) -> set[str]:
        """The names that some `with` replaces, and that the predicate may read at any depth."""
        reached = self._reached
        if name not in reached:
            for group in components([name], lambda x: () if x in reached else self._mentions(x)):
                read = {other for member in group for other in self._mentions(member)}
                below = (reached.get(other, ()) for other in read)
                reached.update(dict.fromkeys(group, (read & self._replaced).union(*below)))
        return reached[name]

    def _mentions(self, name: str) -> list[str]:
        if self.is_follower(name):
            atoms = [self.leaders[name], *self._twins.values()]
        else:
            atoms = found.mentions if (found := self.definition(name)) else []
        return [self._spelling(atom.name) for atom in atoms]

    def is_follower(self, name: str) -> bool:
        return name in self.leaders and not self.is_own(name)

    def follow(self, follower: str, scope: Scope) -> tuple[str, Scope] | None:
        """The twin of the predicate that the follower's leader repeats, if there is one."""
        name, scope = self.replace(self.leaders[follower].name, scope)
        for _ in range(limits.PREDICATE_DEPTH.most):
            twin = self._twins.get(name)
            if twin and (not self.is_own(name) or self.is_own(twin.name)):
                return self.replace(twin.name, scope)
            if self.has_data(name) or not (definition := self.definition(name)):
                break
            if definition.copy:
                name, scope = self.enter(definition.copy, scope)
            elif atom := _repeated(definition):
                name, scope = self.replace(atom.name, scope)
            else:
                break
        return None


def _repeated(definition: Definition) -> Atom | None:
    """`b`, where the whole definition is `a(X, Y) :- b(X, Y)`."""
    if len(definition.clauses) != 1 or definition.aggregator not in (None, "SUM"):
        return None
    for rule in definition.rules:
        atom, head = rule.only_atom, rule.head
        if atom and rule.body == (atom,) and atom.variables == head.variables:
            return atom if len(atom.args) == len(head.args) == len(head.variables) else None
    return None
