"""Seeded random programs with their data, for comparing two ways of running a program.

Given weights are dyadic, and the generator tracks which derived weights are still exact. Only
those reach a condition, a column or a sum that can cancel, so rounding never changes the rows.
"""

import math
import random
import re
from dataclasses import dataclass, replace

DOMAINS = {"t": ["a", "b", "c"], "u": ["x", "y", "z", "New York"], "n": [0, 1, 2, 10]}
WEIGHTS = {
    "unit": [1],
    "probability": [0, 0.25, 0.5, 0.5, 0.75, 1],
    "positive": [0.5, 1, 1, 2, 3],
    "signed": [-2, -0.5, 0, 0.5, 1, 1, 2],
}
PARAMETERS = {"k": "2", "half": "0.5", "pick": "b"}
EXACT_BITS, INEXACT, MOST_ROWS = 30, 99, 150


@dataclass(frozen=True)
class Weights:
    """What is known of a relation's weights."""

    bits: int = 0
    signed: bool = False
    probability: bool = True

    @property
    def exact(self):
        return self.bits <= EXACT_BITS

    @property
    def summable(self):
        return self.exact or not self.signed

    def times(self, other):
        both = self.probability and other.probability
        return Weights(self.bits + other.bits, self.signed or other.signed, both)

    def united(self, other):
        return replace(self.times(other), bits=max(self.bits, other.bits))


SMALL, ROUNDED = Weights(3, probability=False), Weights(INEXACT, probability=False)
SIGNED = Weights(3, signed=True, probability=False)
STYLES = {"unit": Weights(), "probability": Weights(2), "positive": SMALL, "signed": SIGNED}


@dataclass(frozen=True)
class Relation:
    name: str
    kinds: str  # a key of DOMAINS for each column
    weights: Weights
    rows: float  # an estimate
    given: frozenset  # the given relations that it depends on, each with its kinds and style


def generate(seed):
    """A valid program without recursion, and its data: name -> list of (row, weight)."""
    return Program(random.Random(seed)).finish()


def spell(constant):
    return f'"{constant}"' if " " in str(constant) else str(constant)


def cells(kinds):
    return math.prod(len(DOMAINS[kind]) for kind in kinds)


def pick_aggregator(rng, weights):
    """An aggregator that suits the weights, and the weights that it gives."""
    loose = replace(weights, probability=False)
    choices = [(name, weights) for name in ("MAX", "SUBSUMED", "MIN", "FIRST", "FIRST")]
    choices += [("COUNT", SMALL), *[("PROD", replace(weights, bits=INEXACT))] * 2]
    if weights.summable:
        choices += [(x, replace(loose, bits=weights.bits + 4)) for x in ["SUM"] * 4 + ["DISJOINT"]]
        choices.append(("MEAN", replace(loose, bits=INEXACT)))
    if weights.exact:
        choices.append(("VAR", ROUNDED))
    if weights.probability:
        choices += [("INDEPENDENT", Weights(INEXACT))] * 2
    return rng.choice(choices)


class Body:
    """One rule's goals."""

    def __init__(self, program):
        self.program, self.rng = program, program.rng
        self.goals, self.kinds, self.given = [], {}, frozenset()
        self.weights, self.rows = Weights(), 1.0
        self.numbers = []  # the variables that hold exact numbers
        self.scan(program.relations[-1] if self.chance(0.6) else program.any())
        extras = [self.lookup, self.negation, self.condition, self.factor, self.assignment]
        for _ in range(self.rng.choice([0, 1, 1, 2])):
            if self.rows < MOST_ROWS / 5:
                self.scan(program.any())
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            self.rng.choice(extras)()
        self.rng.shuffle(self.goals)

    def chance(self, probability):
        return self.rng.random() < probability

    def new(self, kind):
        name = f"{kind.upper()}{len(self.kinds)}"
        self.kinds[name] = kind
        if kind in "nw":
            self.numbers.append(name)
        return name

    def term(self, kind, otherwise):
        """Mostly a bound variable of that kind."""
        bound = [name for name, each in self.kinds.items() if each == kind]
        if self.chance(0.08):
            return "$pick" if kind == "t" else spell(self.rng.choice(DOMAINS[kind]))
        return self.rng.choice(bound) if bound and self.chance(0.75) else otherwise(kind)

    def atom(self, relation, otherwise):
        """The text of an atom with modifiers, its arguments and its weights."""
        rng, weights, name = self.rng, relation.weights, relation.name
        self.given |= relation.given
        args = []
        for kind in relation.kinds:
            arg = self.term(kind, otherwise)
            args.append(otherwise(kind) if arg in args and self.chance(0.7) else arg)
        if self.chance(0.2):
            aggregator, weights = pick_aggregator(rng, weights)
            name += f" {aggregator}"
        text = f"{name}({', '.join(args)})"

        def keys():
            named = [arg for arg in dict.fromkeys(args) if arg in self.kinds]
            return f"({', '.join(rng.sample(named, rng.randint(0, max(0, len(named) - 1))))})"

        if self.chance(0.05):
            return f"{text} | RANK{keys()}", args, SMALL
        if self.chance(0.2) and weights.summable:
            text += f" | {rng.choice(['', '', 'DISJOINT', 'EUCLIDEAN', 'MAX', 'SUBSUMED'])}{keys()}"
            weights = Weights(INEXACT, weights.signed, not weights.signed)
        if self.chance(0.17):
            count = rng.choice(["1", "2", "2", "3", "$k", "$k", "2000000000"])
            text += f":{count}{keys() if self.chance(0.6) else ''}"
        return text, args, weights

    def weigh(self, text, weights):
        """Adds an atom, sometimes taking its weight as a variable."""
        if self.chance(0.08):
            text += " = _"
        elif weights.exact and weights.bits < 8 and self.chance(0.25):
            reuse = self.numbers and self.chance(0.1)
            text += f" = {self.rng.choice(self.numbers) if reuse else self.new('w')}"
        elif not weights.signed and self.chance(0.1):
            name = f"V{len(self.goals)}"
            factors = ["{0} * {0}", "sqrt({0})", "{0} / (1 + {0})", "log(2 + {0})"]
            text += f" = {name} & {{{self.rng.choice(factors).format(name)}}}"
            self.weights = self.weights.times(ROUNDED)
        else:
            self.weights = self.weights.times(weights)
        self.goals.append(text)

    def scan(self, relation):
        before = set(self.kinds)
        text, args, weights = self.atom(
            relation, lambda k: "_" if self.chance(0.2) else self.new(k)
        )
        shared = [self.kinds[arg] for arg in args if arg in before]
        self.rows *= max(1, relation.rows / cells(shared))
        self.weigh(text, weights)

    def lookup(self):
        defaults = ["0", "0", "1", "0.25", "$half", "-1", *(f"{{{x} + 1}}" for x in self.numbers)]
        default = self.rng.choice(defaults)
        text, _, weights = self.atom(self.program.any(small=True), lambda kind: "_")
        fallback = SIGNED if default[0] in "-{" else Weights(2)
        self.weigh(f"{text} else {default}", weights.united(fallback))

    def negation(self):
        given = self.given
        text, args, weights = self.atom(self.program.any(), lambda kind: "_")
        if weights.probability and weights.exact and self.chance(0.8):
            self.goals.append(f"!{text}")
            self.weights = self.weights.times(Weights(INEXACT))
        elif sum(arg in self.kinds for arg in args) > 1 or self.chance(0.15):
            self.goals.append(f"!{text} = _")
        else:  # the atom is left out, so the rule does not read its relation
            self.given = given

    def number(self):
        """An exact expression."""
        a, b = (self.rng.choice([*self.numbers * 3, "2", "$half"]) for _ in "ab")
        forms = ["{} + {}", "{} - {}", "{} * {}", "min({}, {})", "max({}, {}, 1)"]
        return self.rng.choice([*forms, "abs(-{} + {})", "floor({} / 2) + {}"]).format(a, b)

    def condition(self):
        rng = self.rng
        if self.numbers and self.chance(0.7):
            other = rng.choice([self.number(), rng.choice(self.numbers), "1", "$k"])
            op = rng.choice(["<", "<=", "<=", ">", ">=", ">=", "!=", "="])
            self.goals.append(f"{rng.choice(self.numbers)} {op} {other}")
        elif texts := [name for name, kind in self.kinds.items() if kind in "tu"]:
            name = rng.choice(texts)
            kind = self.kinds[name]
            others = [x for x in texts if x != name and self.kinds[x] == kind]
            other = rng.choice([*others * 3, spell(rng.choice(DOMAINS[kind]))])
            self.goals.append(f"{name} {rng.choice(['!=', '!=', '='])} {other}")

    def factor(self):
        x = self.rng.choice([*self.numbers, "$k"])
        text, weights = self.rng.choice(
            [
                (f"{{{self.number()}}}", replace(SIGNED, bits=12)),
                (f"{{exp(-abs({x}) / 4)}}", Weights(INEXACT)),
                (f"{{(1 + abs({x})) ** -1.5}}", Weights(INEXACT)),
                (f"{{{x} ** 2 * pi}}", ROUNDED),
                (f"{{lgamma(3 + abs({x}))}}", ROUNDED),
                (f"{{1 / {x}}} & {x} > 0", ROUNDED),
                (f"{{sqrt({x})}} & {x} >= 0", ROUNDED),
                (f"{{log(1 + {x})}} & 0 < {x}", ROUNDED),
            ]
        )
        self.goals.append(text)
        self.weights = self.weights.times(weights)

    def assignment(self):
        if self.kinds and self.chance(0.3):
            value = self.rng.choice(list(self.kinds))
            kind = self.kinds[value]
        else:
            value, kind = ("a", "t") if self.chance(0.15) else (self.number(), "n")
        self.goals.append(f"{self.new(kind)} = {value}")

    def head(self, kinds=None):
        """Arguments, of the given kinds or of any, and their kinds."""
        rng = self.rng
        own = {name: kind.replace("w", "n") for name, kind in self.kinds.items()}
        if kinds is None:
            names = rng.sample(list(own), min(len(own), rng.choice([0, 1, 1, 2, 2, 2, 2, 2, 3])))
            kinds = "".join(own[name] for name in names) + "t" * self.chance(0.1)
        args = []
        for kind in kinds:
            bound = [name for name in own if own[name] == kind]
            unused = [name for name in bound if name not in args or self.chance(0.2)]
            args.append(rng.choice(unused or bound or [spell(rng.choice(DOMAINS[kind]))]))
        return args, kinds


class Program:
    def __init__(self, rng):
        self.rng, self.lines, self.data, self.relations = rng, [], {}, []
        for kinds in ("tu", *rng.sample(["tu", "ut", "tt", "t", "u", "tn", "un", "tun", ""], 3)):
            self.add_given(kinds, rng.choice(list(WEIGHTS)))
        rng.shuffle(self.relations)
        steps = [self.add_rules] * 7 + [self.add_smoothed, self.add_similarity, self.add_copy]
        self.add_rules()
        for _ in range(rng.randint(0, 3)):
            rng.choice(steps)()

    def any(self, small=False):
        return self.rng.choice([x for x in self.relations if not small or x.rows < 15])

    def name(self):
        return f"r{len(self.relations)}"

    def rows(self, kinds, style, count):
        rng = self.rng
        rows = (tuple(rng.choice(DOMAINS[kind]) for kind in kinds) for _ in range(count))
        return [(row, float(rng.choice(WEIGHTS[style]))) for row in rows]

    def facts(self, name, rows):
        return [f"{weight:g} {name}({', '.join(map(spell, row))});" for row, weight in rows]

    def add_given(self, kinds, style):
        rng, name = self.rng, self.name()
        count = 0 if rng.random() < 0.03 else rng.randint(2, 3) + rng.randint(1, 4) * len(kinds)
        rows = self.rows(kinds, style, count)
        split = rng.choice([0, count, count, count // 2])
        if split or not rows:
            self.data[name] = rows[:split]
        self.lines.append(" ".join(self.facts(name, rows[split:])))
        if rows[split:] and rng.random() < 0.15:
            self.lines.append(f"_sort({name});")
        given = frozenset([(name, kinds, style)])
        self.relations.append(Relation(name, kinds, STYLES[style], count, given))
        return self.relations[-1]

    def add_rules(self):
        rng, name = self.rng, self.name()
        bodies = [Body(self) for _ in range(rng.choice([1, 1, 1, 2, 2, 3]))]
        kinds, weights, rules = None, Weights(), []
        for body in bodies:
            args, kinds = body.head(kinds)
            factor, known = rng.choice(
                [("", Weights())] * 12
                + [("0.5 ", Weights(1)), ("$half ", Weights(1)), ("3 ", SMALL), ("-1 ", SIGNED)]
            )
            weights = weights.united(body.weights.times(known))
            rules.append(f"{factor}{name}@({', '.join(args)}) :- {' & '.join(body.goals)};")
        if rng.random() < 0.15:
            rules += self.facts(name, self.rows(kinds, "probability", 2))
            weights = weights.united(STYLES["probability"])
        if rng.random() < 0.1:
            self.data[name] = self.rows(kinds, "probability", 3)
            weights = weights.united(STYLES["probability"])
        rows, aggregator = sum(body.rows for body in bodies), ""
        if rows > MOST_ROWS / 5 or rng.random() < 0.6:
            aggregator, weights = pick_aggregator(rng, weights)
            rows = min(rows, cells(kinds))
        rng.shuffle(rules)
        self.lines += [rule.replace("@", f" {aggregator}".rstrip()) for rule in rules]
        given = frozenset().union(*(body.given for body in bodies))
        self.relations.append(Relation(name, kinds, weights, rows, given))

    def two_tables(self):
        styles = list(WEIGHTS)[: self.rng.choice([3, 4])]
        return [self.add_given("tu", self.rng.choice(styles)) for _ in "ab"]

    def add_smoothed(self):
        """A sparse relation united with a cross product, as in Naive Bayes."""
        rng, (train, test) = self.rng, self.two_tables()
        r, seen = self.name(), train.name
        product = rng.choice(
            [
                f"{r}_p(T, C)",
                f"{r}_t(T) & {r}_c(C) & {r}_p(T, C) else 0",
                f"{r}_c(C) & {seen} SUM(T, C) else {rng.choice(['0', '1', '$half'])}",
            ]
        )
        merge = rng.choice(["PROD", "PROD", "PROD", "MAX"])
        weights = replace(train.weights.times(test.weights), bits=INEXACT, probability=False)
        bayes = " | (D)" if not weights.signed and rng.random() < 0.7 else ""
        self.lines += [
            f"{r}_t MAX(T) :- {seen}(T, _) = _; {r}_c {rng.choice(['MAX', 'COUNT'])}(C) :- "
            f"{seen}(_, C) = _;",
            f"{r}_n{rng.choice([' SUM', ' SUM', ''])}(T, C) :- {seen}(T, C);",
            f"{rng.choice(['', '$half '])}{r}_n(T, C) :- {r}_t(T) & {r}_c(C);",
            f"{r}_p(T, C) :- {r}_n SUM(T, C){rng.choice([' | (C)', ' | (C)', ' | (T)', ''])};",
            f"{r}_d {merge}(D, C) :- {test.name}(T, D) & {product};",
            rng.choice(["", f"{r}_d(D, C) :- {test.name}(_, D) = _ & {r}_c(C) = _;"]),
            f"{r}(C, D) :- {r}_d(D, C){bayes};",
        ]
        self.relations.append(Relation(r, "uu", weights, 16, train.given | test.given))

    def add_similarity(self):
        """A join, summed and ranked, as in k-NN."""
        rng, (one, other) = self.rng, self.two_tables()
        r, weights = self.name(), replace(one.weights.times(other.weights), probability=False)
        norm = "" if weights.signed else rng.choice(["", " | EUCLIDEAN({})"])
        left, right = (f"{x.name}(T, {d}){norm.format(d)}" for x, d in ((one, "Q"), (other, "D")))
        self.lines += [
            f"{r}_s SUM(Q, D) :- {left} & {right};",
            f"{r}(Q, D) :- {r}_s(Q, D):{rng.choice(['$k', '1', '3(D)', '3()'])};",
        ]
        weights = replace(weights, bits=INEXACT if norm else 10)
        self.relations.append(Relation(r, "uu", weights, 8, one.given | other.given))

    def add_copy(self):
        original = self.relations[-1]
        old = self.rng.choice(sorted(original.given))
        new = self.add_given(*old[1:])
        name = self.name()
        self.lines.append(f"{name} = {original.name} with {old[0]} = {new.name};")
        self.relations.append(
            replace(original, name=name, given=original.given - {old} | new.given)
        )

    def finish(self):
        last, query = self.relations[-1], ""
        if self.rng.random() < 0.3:
            body = Body(self)
            body.kinds = {}
            query = f"?- {body.atom(last, body.new)[0]};"
        elif self.rng.random() < 0.5:
            query = f"?- {last.name};"
        text = "\n".join(line for line in (*self.lines, query) if line) + "\n"
        text += "".join(f"${x} = {value};\n" for x, value in PARAMETERS.items() if f"${x}" in text)
        mentioned = set(re.findall(r"\w+", text))
        return text, {name: rows for name, rows in self.data.items() if name in mentioned}
