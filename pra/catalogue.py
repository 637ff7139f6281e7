"""What there is to say about each predicate of the dictionary, derived from its rules."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

import pra
from pra.compiler.frontend import Entry, entries, parameters
from pra.compiler.frontend.resolution import Predicate, resolve
from pra.compiler.ir.traits import traits
from pra.relation import spell


def signature(entry: Entry) -> str:
    return f"{entry.name}({', '.join(entry.columns)})"


def is_plug_point(entry: Entry) -> bool:
    return "A plug point" in entry.doc


def summary(module: str) -> str:
    """The comment that one of the dictionary's files opens with."""
    opening = (files("pra.programs") / f"{module}.pd").read_text("utf-8").partition("\n\n")[0]
    return " ".join(word for word in opening.split() if word != "#")


@dataclass
class Description:
    entry: Entry

    def __post_init__(self) -> None:
        asked = self.entry.name if self.entry.is_input else signature(self.entry)
        self._program = pra.compile(f"?- {asked};")
        syntax = self._program.syntax
        (self._predicate,) = resolve(syntax, syntax.queries[0], ()).output.sources

    @property
    def facts(self) -> dict[str, list[str]]:
        """Under each heading that applies, some names."""
        below = self._reads(lambda each: True)
        defaults = parameters(self._program.syntax)
        facts = {
            "also called": list(self.entry.aliases),
            "inputs": [signature(x) for x in below if x.is_input and not x.has_default],
            "optional inputs": [signature(x) for x in below if x.is_input and x.has_default],
            "plug points": [x.name for x in below if is_plug_point(x)],
            "parameters": [f"${name} = {spell(value)}" for name, value in defaults.items()],
        }
        return {heading: names for heading, names in facts.items() if names}

    @property
    def formula(self) -> str:
        """In terms of the nearest other entries. It is empty for an input with no default."""
        if not self.entry.has_default:
            return ""
        nearest = self._reads(lambda each: not _is_entry(each))
        given = [each.name for each in nearest if each.has_default and not each.is_input]
        return str(self._program.formula(given=given, assume={x: _known(x) for x in given}))

    def _reads(self, through: Callable[[Predicate], bool]) -> list[Entry]:
        """The entries that this one reads, directly or `through` other predicates."""
        found = list(self._predicate.sources)
        for each in found:  # which grows meanwhile
            found += [x for x in each.sources if through(each) and x not in found]
        names = {each.name for each in found if _is_entry(each)} - {self.entry.name}
        return [entry for entry in entries().values() if entry.name in names]


def _is_entry(predicate: Predicate) -> bool:
    """Whether it is just as the dictionary has it, and neither a helper nor changed by `with`."""
    return predicate.name in entries() and not predicate.scope


def _known(name: str) -> list[str]:
    """What holds of an entry's rows, and so need not be spelt out in a formula that reads it."""
    found = traits(pra.compile(f"?- {name};").plan().root)
    return [trait for trait in ("unit", "unique") if getattr(found, trait)]
