"""A ground program's least model in any Boolean algebra, and its exact probabilities by SDDs.

This file also runs as a script, in a process of its own, since a long SDD operation can only be
stopped from outside. So that it starts at once, it imports nothing of the project.
"""

import faulthandler
import marshal
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

# The atoms that must hold, those that must not, and the clause's coin. Coins count from 1, and 0
# is none.
Clause = tuple[list[int], list[int], int]
# Atoms with their clauses. Those of one stratum depend on one another.
Stratum = dict[int, list[Clause]]
# The strata, lowest first; the probability of each coin; and the atoms that are asked for.
Problem = tuple[list[Stratum], list[float], list[int]]

_DEEPEST = 200


def least_model(problem: Problem, coin: Callable[[int], Any], true: Any, false: Any) -> list[Any]:
    """Where the atoms that are asked for hold. Values have `&`, `|`, `~` and `==`."""
    strata, _, asked = problem
    values: dict[int, Any] = {}

    def body(clause: Clause) -> Any:
        positive, negative, number = clause
        value = coin(number) if number else true
        for atom in positive:
            value = value & values[atom]
        for atom in negative:
            value = value & ~values[atom]
        return value

    for stratum in strata:
        values.update(dict.fromkeys(stratum, false))
        readers: dict[int, list[int]] = {atom: [] for atom in stratum}
        for atom, clauses in stratum.items():
            for read in {x for clause in clauses for x in clause[0] if x in stratum}:
                readers[read].append(atom)
        queue, queued = deque(stratum), set(stratum)
        while queue:
            queued.remove(atom := queue.popleft())
            terms = [body(clause) for clause in stratum[atom]] or [false]
            while len(terms) > 1:  # in pairs, so that most operands are small
                rest = terms[len(terms) & ~1 :]
                terms = [a | b for a, b in zip(terms[::2], terms[1::2], strict=False)] + rest
            if not terms[0] == values[atom]:  # noqa: SIM201 (SDDs define only ==)
                values[atom] = terms[0]
                queue.extend(reader for reader in readers[atom] if reader not in queued)
                queued.update(readers[atom])
    return [values[atom] for atom in asked]


def probabilities(problem: Problem) -> list[float]:
    from pysdd.sdd import SddManager, Vtree

    chances = problem[1]
    # A chain of decisions makes far fewer nodes on paths and joins, but is as deep as it is long.
    shape = "right" if len(chances) <= _DEEPEST else "balanced"
    manager = SddManager.from_vtree(Vtree(len(chances), vtree_type=shape))
    roots = least_model(problem, manager.literal, manager.true(), manager.false())
    # One pass serves all roots, where the library's own count would take one for each.
    known = {manager.true().id: 1.0, manager.false().id: 0.0}

    def probability(node: Any) -> float:
        if node.id not in known:
            if node.is_literal():
                chance = chances[abs(node.literal) - 1]
                known[node.id] = chance if node.literal > 0 else 1 - chance
            else:
                known[node.id] = sum(probability(a) * probability(b) for a, b in node.elements())
        return known[node.id]

    return [min(probability(root), 1.0) for root in roots]


if __name__ == "__main__":
    seconds, problems = marshal.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds + 5, exit=True)  # even if the parent is killed
    marshal.dump([probabilities(problem) for problem in problems], sys.stdout.buffer)
