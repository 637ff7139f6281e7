"""Seeded random programs under PROB, beside ProbLog."""

import os
from random import Random

import pytest

import pra

SEEDS = range(int(os.environ.get("PRA_SEEDS", 60)))
CONSTANTS, VARIABLES = "abc", "XYZ"


def atom(name, args):
    return f"{name}({', '.join(args)})" if args else name


class Programs:
    """One random program, as `ours` and as `theirs`."""

    def __init__(self, seed):
        self.random, self.ours, self.theirs = Random(seed), [], []
        self.arities, self.recursive = {}, seed % 2
        for name in ("e", "f", "g")[: 2 + seed % 3 // 2]:
            self.add_facts(name)
        if seed % 3 == 0:
            self.add_disjoint("d")
        for stratum in (["p", "q"] if seed % 4 == 1 else ["p"], ["r"]):
            self.add_stratum(stratum)
        args = [self.random.choice([x, x, x, "a", "X"]) for x in VARIABLES[: self.arities["r"]]]
        self.query = args
        self.asked = [args.index(x) for x in dict.fromkeys(args) if x in VARIABLES]
        self.ours.append(f"?- {atom('r', args)};")
        self.theirs.append(f"query({atom('r', args)}).")

    def add_facts(self, name):
        arity = self.arities[name] = self.random.choice([1, 2, 2])
        for _ in range(self.random.randint(3, 6)):
            fact = atom(name, self.random.choices(CONSTANTS, k=arity))
            weight = self.random.choice([0.1, 0.25, 0.5, 0.7, 0.95, 1])
            self.ours.append(f"{weight} {fact};")
            self.theirs.append(f"{weight}::{fact}.")

    def add_disjoint(self, name):
        self.arities[name] = 2
        self.ours.append(f"_disjoint({name}(X, _));")
        for key in CONSTANTS[:2]:
            weights = self.random.choice([(0.2, 0.3, 0.5), (0.1, 0.6), (0.25, 0.25, 0.125)])
            values = self.random.sample(CONSTANTS, len(weights))
            facts = [(w, atom(name, (key, x))) for w, x in zip(weights, values, strict=True)]
            self.ours += [f"{weight} {fact};" for weight, fact in facts]
            self.theirs.append("; ".join(f"{weight}::{fact}" for weight, fact in facts) + ".")

    def add_stratum(self, names):
        lower = list(self.arities)
        self.arities |= {name: self.random.choice([0, 1, 1, 2, 2]) for name in names}
        for name in names:
            self.add_rule(name, [lower[-1]], lower)
            for _ in range(self.random.randint(0, 1) + self.recursive):
                # ProbLog takes minutes to unroll cycles that are both mutual and non-linear.
                own = self.random.choices(names, k=self.random.randint(1, 3 - len(names)))
                self.add_rule(name, own * self.recursive, lower)

    def add_rule(self, name, reads, lower):
        random = self.random

        def arguments(name, pool):
            return random.choices([*pool * 8, "a", "b"], k=self.arities[name])

        reads = reads + random.choices(lower, k=random.randint(not reads, 3 - len(reads)))
        goals = [(each, arguments(each, VARIABLES)) for each in reads]
        bound = sorted({x for _, args in goals for x in args if x in VARIABLES})
        ours = [atom(*goal) for goal in goals]
        theirs, head = ours.copy(), arguments(name, bound)
        if random.random() < 0.35:
            negated = random.choice(lower)
            args = arguments(negated, [*bound, "_"])
            ours.append("!" + atom(negated, args))
            helper = atom(f"some{len(self.theirs)}", [x for x in args if x in VARIABLES])
            self.theirs.append(f"{helper} :- {atom(negated, args)}.")
            theirs.append(rf"\+{helper}")
        if len(bound) > 1 and random.random() < 0.2:
            ours.append(f"{bound[0]} != {bound[1]}")
            theirs.append(rf"{bound[0]} \= {bound[1]}")
        if (name, head) in goals:  # an error in our language
            return
        weight = random.choice([1, 1, 0.8, 0.3])
        self.ours.append(f"{weight} {atom(name + ' PROB', head)} :- {' & '.join(ours)};")
        self.theirs.append(
            f"{weight}::" * (weight < 1) + f"{atom(name, head)} :- {', '.join(theirs)}."
        )

    def by_problog(self):
        problog = pytest.importorskip("problog")
        from problog.program import PrologString

        found = problog.get_evaluatable("sdd").create_from(PrologString("\n".join(self.theirs)))
        return {
            tuple(str(term.args[at]) for at in self.asked): weight
            for term, weight in found.evaluate().items()
            # For the query r(X, X), ProbLog may list r(a, b) too.
            if weight > 1e-15 and (self.query != ["X", "X"] or len(set(term.args)) == 1)
        }


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed):
    programs = Programs(seed)
    rows = list(pra.compile("\n".join(programs.ours))())
    assert len(dict(rows)) == len(rows)
    assert dict(rows) == pytest.approx(programs.by_problog(), rel=1e-9), "\n".join(programs.ours)
