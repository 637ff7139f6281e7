"""How large a program may be. Past these it is refused at once, before any stack runs out."""

from dataclasses import dataclass

from pra.compiler.errors import Error, Site


@dataclass(frozen=True)
class Limit:
    most: int
    of: str
    fix: str

    def check(self, amount: int, site: Site | None = None) -> None:
        if amount > self.most:
            raise Error(f"the limit is {self.most:,} {self.of}", site, self.fix)


_SPLIT = "Move a part into a predicate of its own."
_AS_DATA = "Give large tables as data."

PROGRAM_LENGTH = Limit(200_000_000, "characters in a program", _AS_DATA)
STATEMENT_LENGTH = Limit(20_000, "characters in a rule", "Is a `;` missing?")
RULES = Limit(5_000, "rules in a program", "Let one rule read a table of facts.")
ARITY = Limit(64, "arguments in an atom", "Use a row for each cell: value(Item, Attribute, X).")
GOALS = Limit(50, "goals in a rule", _SPLIT)
EXPRESSION_DEPTH = Limit(64, "levels of operators in an expression", _SPLIT)
PREDICATE_DEPTH = Limit(100, "predicates in a chain that read one another", "Merge some steps.")
PREDICATES = Limit(5_000, "predicates, counting the copies that `with` makes", _AS_DATA)
FALL_BACKS = Limit(100, "rules for a FIRST predicate", _SPLIT)
WITH_DEPTH = Limit(20, "levels of `with`", "Make several replacements in one `with`.")
