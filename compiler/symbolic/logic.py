"""Which rows are present: decides whether one condition follows from others.

"Yes" is always right, and "no" only means that no derivation was found. An "exists" that is
assumed gets a fresh witness; one that is to be shown is matched against the known rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pra.compiler.symbolic import terms as t
from pra.compiler.symbolic.budget import Budget
from pra.compiler.symbolic.terms import Term

_MAX_SPLITS = 5
_ROUNDS = 2


@dataclass(frozen=True)
class Axiom:
    """For all values of the indices, the premise implies the conclusion."""

    indices: t.Args
    premise: Term
    conclusion: Term


@dataclass(frozen=True)
class World:
    """What is known at some place inside a formula."""

    rows: t.Args = ()
    tests: t.Args = ()
    denied: t.Args = ()
    choices: t.Args = ()  # each an "or" that has not been split into cases
    merged: tuple[tuple[Term, Term], ...] = ()  # an index, and the index or constant that it is
    absurd: bool = False

    def find(self, term: Term) -> Term:
        for old, new in self.merged:
            term = new if term == old else term
        return term

    def assuming(self, condition: Term) -> "World":
        match condition.op:
            case "and":
                world = self
                for each in condition.args:
                    world = world.assuming(each)
                return world
            case "exists":
                return self.assuming(condition.opened()[1][0])
            case "or":
                return replace(self, choices=(*self.choices, condition))
            case "not":
                return replace(self, denied=(*self.denied, condition.args[0]))
            case "has":
                name, weighed = condition.label
                implied = [Term("has", condition.args[:-1], (name, 0))] * weighed
                return replace(self, rows=tuple(dict.fromkeys((*self.rows, condition, *implied))))
        if condition.label == "Equal" and all(each.is_simple for each in condition.args):
            old, new = sorted(map(self.find, condition.args), key=lambda x: x.op != "index")
            if old.op == "index":
                return replace(self, merged=(*self.merged, (old, new)))
            return replace(self, absurd=self.absurd or old != new)
        return replace(self, tests=(*self.tests, condition))


class Logic:
    """`same` says whether two values are equal in a world."""

    def __init__(
        self, axioms: Sequence[Axiom], same: Callable[[Term, Term, World], bool], budget: Budget
    ) -> None:
        self._axioms, self._same, self._budget = axioms, same, budget

    def extended(self, world: World, condition: Term) -> World:
        """The world with a condition, less the parts of it that add nothing."""
        for each in t.conjuncts(condition):
            if each.op not in ("or", "exists") or not self._holds(world, each):
                world = world.assuming(each)
        return world

    def entails(self, world: World, goal: Term, splits: int = _MAX_SPLITS) -> bool:
        missing = [each for each in t.conjuncts(goal) if not self._holds(world, each)]
        if not missing:
            return True
        goal, world = t.all_of(missing), self._chased(world)
        if self._is_absurd(world) or (self._axioms and self._holds(world, goal)):
            return True
        if not world.choices or not splits:
            return False
        rest, choice = replace(world, choices=world.choices[:-1]), world.choices[-1]
        if self._holds(rest, choice):
            return self.entails(rest, goal, splits)
        return all(self.entails(rest.assuming(case), goal, splits - 1) for case in choice.args)

    def _chased(self, world: World) -> World:
        for axiom in list(self._axioms) * _ROUNDS:
            for values in list(self._matches(world, [axiom.premise], set(axiom.indices), {})):
                conclusion = axiom.conclusion.substituted(values)
                if not self._holds(world, conclusion):
                    world = world.assuming(conclusion)
        return world

    def _is_absurd(self, world: World) -> bool:
        # Each denial is used once on a path, or showing "not" could go round for ever.
        return world.absurd or any(
            self._holds(replace(world, denied=world.denied[:i] + world.denied[i + 1 :]), each)
            for i, each in enumerate(world.denied)
        )

    def _holds(self, world: World, goal: Term) -> bool:
        return next(self._matches(world, [goal], set(), {}), None) is not None

    def _matches(
        self, world: World, goals: list[Term], unknown: set[Term], values: dict[Term, Term]
    ) -> Iterator[dict[Term, Term]]:
        """Values for the unknown indices that make all the goals hold."""
        self._budget.spend()
        if not goals:
            yield values
            return
        goal = min(goals, key=lambda each: _urgency(each, unknown))
        rest = [each for each in goals if each is not goal]
        if goal.op == "and":
            yield from self._matches(world, [*goal.args, *rest], unknown, values)
        elif not goal.free & unknown and goal.op in ("or", "exists") and rest:
            if self._holds(world, goal):
                yield from self._matches(world, rest, unknown, values)
        elif goal.op == "exists":
            indices, (body,) = goal.opened()
            yield from self._matches(world, [body, *rest], unknown | set(indices), values)
        elif goal.op == "or":
            for case in goal.args:
                yield from self._matches(world, [case, *rest], unknown, values)
        elif goal.free & unknown:
            for guess in self._guesses(world, goal, unknown):
                narrowed = [each.substituted(guess) for each in (goal, *rest)]
                yield from self._matches(world, narrowed, unknown - set(guess), values | guess)
        elif self._is_known(world, goal):
            yield from self._matches(world, rest, unknown, values)

    def _guesses(self, world: World, goal: Term, unknown: set[Term]) -> list[dict[Term, Term]]:
        """Values worth trying for some of the goal's unknowns. The goal is checked afterwards."""
        places = [(i, each) for i, each in enumerate(goal.args) if each in unknown]
        if not places or goal.op == "not":
            index = min(goal.free & unknown, key=lambda each: each.label)
            seen = (x for fact in (*world.rows, *world.tests) for x in fact.args if x.is_simple)
            return [{index: value} for value in dict.fromkeys(seen)]
        fixed = [(i, world.find(x)) for i, x in enumerate(goal.args) if x.op == "index"]
        fixed = [(i, x) for i, x in fixed if goal.op == "has" and goal.args[i] not in unknown]
        keys = [fact.args for fact in _alike(world, goal)]
        if goal.op == "test" and goal.label == "Equal":
            keys += [key[::-1] for key in keys]
            keys += [(each, each) for each in goal.args if not each.free & unknown]
        fitting = (
            tuple((index, key[i]) for i, index in places)
            for key in keys
            if all(not key[i].is_simple or world.find(key[i]) == x for i, x in fixed)
        )
        return [dict(each) for each in dict.fromkeys(fitting)]

    def _is_known(self, world: World, goal: Term) -> bool:
        if goal.op == "not":
            return self._is_absurd(world.assuming(goal.args[0]))
        # Operands are compared knowing only plain rows, as the other facts have operands too.
        rows = tuple(row for row in world.rows if all(each.is_simple for each in row.args))
        plain = World(rows, merged=world.merged)
        keys = [fact.args for fact in _alike(world, goal)]
        if goal.op == "test" and goal.label == "Equal":
            keys += [*(key[::-1] for key in keys), goal.args[::-1]]
        return any(
            all(self._same(a, b, plain) for a, b in zip(goal.args, key, strict=True))
            for key in keys
        )


def _alike(world: World, goal: Term) -> list[Term]:
    facts = world.rows if goal.op == "has" else world.tests
    return [fact for fact in facts if fact.label == goal.label and len(fact.args) == len(goal.args)]


def _urgency(goal: Term, unknown: set[Term]) -> tuple[int, int]:
    """Rows come first, as they are cheap to match and give the unknowns their values."""
    order = ("and", "has", "exists", "or", "test", "not")
    return order.index(goal.op), len(goal.free & unknown)
