"""The syntax tree: a program as its author wrote it, grouped by predicate."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pra.compiler.errors import Site
from pra.compiler.ir.nodes import Constant


@dataclass(frozen=True)
class Variable:
    name: str
    site: Site

    @property
    def named(self) -> bool:
        return self.name != "_"


@dataclass(frozen=True)
class Literal:
    value: Constant
    site: Site
    quoted: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    site: Site


@dataclass(frozen=True)
class Apply:
    op: str
    args: tuple["Expression", ...]
    site: Site
    depth: int


Term = Variable | Literal | Parameter
Expression = Term | Apply


@dataclass(frozen=True)
class Assumption:
    """`| NAME(keys)`."""

    name: str
    keys: tuple[Variable, ...]


@dataclass(frozen=True)
class Top:
    """`:count(keys)`."""

    count: Literal | Parameter
    keys: tuple[Variable, ...] | None


@dataclass(frozen=True, eq=False)
class Atom:
    name: str
    args: tuple[Term, ...]
    site: Site
    aggregator: str | None = None
    assumption: Assumption | None = None
    top: Top | None = None
    default: Expression | None = None
    weight: Variable | None = None  # `= W`
    negated: bool = False

    @property
    def variables(self) -> list[str]:
        """The distinct named variables among the arguments."""
        return list(dict.fromkeys(each.name for each in variables_in(*self.args) if each.named))

    @property
    def is_lookup(self) -> bool:
        """Whether other goals must bind the arguments."""
        return self.negated or self.default is not None

    @property
    def regroups(self) -> bool:
        """Whether a row's weight depends on other rows."""
        return bool(self.aggregator or self.assumption or self.top)

    @property
    def is_plain(self) -> bool:
        return not (self.regroups or self.is_lookup or self.weight)


@dataclass(frozen=True, eq=False)
class Factor:
    value: Expression


class RuleWeight(Factor):
    """The number before a rule's head."""


@dataclass(frozen=True, eq=False)
class Comparison:
    op: str  # as in the IR, so `==` for `=`
    left: Expression
    right: Expression
    site: Site


BodyGoal = Atom | Factor | Comparison


@dataclass(frozen=True, eq=False)
class Rule:
    head: Atom
    body: tuple[BodyGoal, ...]

    @property
    def atoms(self) -> list[Atom]:
        return [goal for goal in self.body if isinstance(goal, Atom)]

    @property
    def only_atom(self) -> Atom | None:
        """The body, if it is one plain atom."""
        match [goal for goal in self.body if not isinstance(goal, RuleWeight)]:
            case [Atom(is_plain=True) as atom]:
                return atom
        return None

    @property
    def terms(self) -> Iterator[Term]:
        for goal in (self.head, *self.body):
            match goal:
                case Atom():
                    count = goal.top.count if goal.top else None
                    yield from terms_in(*goal.args, count, goal.default, goal.weight)
                case Factor():
                    yield from terms_in(goal.value)
                case Comparison():
                    yield from terms_in(goal.left, goal.right)

    @property
    def parameters(self) -> list[Parameter]:
        return [term for term in self.terms if isinstance(term, Parameter)]


Fact = tuple[tuple[Constant | Parameter, ...], float | Parameter]


@dataclass(eq=False)
class Facts:
    """A predicate's facts, up to its next rule."""

    site: Site
    rows: list[Fact] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)  # those in the rows

    @cached_property
    def samples(self) -> list[list[Constant | Parameter]]:
        """For each column, one constant of each Python type in it, and its parameters."""
        columns = ([row[place] for row, _ in self.rows] for place in range(len(self.rows[0][0])))
        return [
            [*{v if type(v) is Parameter else type(v): v for v in column}.values()]
            for column in columns
        ]


@dataclass(frozen=True, eq=False)
class Copy:
    """`name = original with a = b, ...`. The atoms have no arguments."""

    name: str
    original: Atom
    replacements: tuple[tuple[Atom, Atom], ...]


@dataclass(eq=False)
class Definition:
    """All that a program says a predicate holds: clauses in their order, or else a copy."""

    site: Site
    arity: int | None = None
    aggregator: str | None = None
    clauses: list[Facts | Rule] = field(default_factory=list)
    copy: Copy | None = None

    @property
    def rules(self) -> list[Rule]:
        return [clause for clause in self.clauses if isinstance(clause, Rule)]

    @property
    def atoms(self) -> list[Atom]:
        return [atom for rule in self.rules for atom in rule.atoms]

    @property
    def mentions(self) -> list[Atom]:
        """Each place that names a predicate which this one reads."""
        if self.copy:
            return [self.copy.original, *(new for _, new in self.copy.replacements)]
        return self.atoms

    @property
    def parameters(self) -> list[Parameter]:
        return [parameter for clause in self.clauses for parameter in clause.parameters]


@dataclass(frozen=True)
class Directive:
    name: str
    atoms: tuple[Atom, ...]


@dataclass(eq=False)
class Syntax:
    """A whole program, or the whole dictionary."""

    definitions: dict[str, Definition] = field(default_factory=dict)
    queries: list[Atom] = field(default_factory=list)
    defaults: dict[str, Literal] = field(default_factory=dict)  # of parameters
    directives: list[Directive] = field(default_factory=list)
    last_head: Atom | None = None
    capitalised: set[str] = field(default_factory=set)  # facts' constants that look like variables

    def declared(self, directive: str) -> dict[str, Atom]:
        """From the first predicate that each such directive names, to its last atom."""
        found = (each.atoms for each in self.directives if each.name == directive)
        return {atoms[0].name: atoms[-1] for atoms in found}

    @property
    def names(self) -> set[str]:
        """Every predicate that is defined or read."""
        read = (atom for each in self.definitions.values() for atom in each.mentions)
        return {*self.definitions, *(atom.name for atom in (*read, *self.queries))}


def terms_in(*expressions: Expression | None) -> Iterator[Term]:
    for expression in expressions:
        if isinstance(expression, Apply):
            yield from terms_in(*expression.args)
        elif expression is not None:
            yield expression


def variables_in(*expressions: Expression | None) -> list[Variable]:
    return [term for term in terms_in(*expressions) if isinstance(term, Variable)]


def query_rule(atom: Atom) -> Rule:
    """The rule whose head has a column for each of the query's named variables."""
    named = {each.name: each for each in variables_in(*atom.args, atom.weight) if each.named}
    return Rule(Atom(atom.name, tuple(named.values()), atom.site), (atom,))
