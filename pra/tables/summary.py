"""A classifier's parameters as text, with a column for each class."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from pra.compiler.frontend.dictionary import entries
from pra.relation import spell

if TYPE_CHECKING:
    from pra.tables.classifier import Classifier

_SHOWN_VALUES = 10


def parameters(classifier: "Classifier", distribution: str) -> list[str]:
    """By convention, the predicates whose names start with the distribution's."""
    names = dict.fromkeys([*classifier.model.program.syntax.definitions, *entries()])
    prefix = distribution + "_"
    return [name for name in names if name.startswith(prefix) and name != prefix + "value"]


def summary(classifier: "Classifier") -> str:
    schema = classifier.schema
    prior = {row[0]: weight for row, weight in classifier.query("table_prior")}
    classes = sorted(prior)
    # For each attribute and parameter: a weight by value and class, where it has those.
    found: dict[Any, dict[str, dict[Any, dict[Any, float]]]] = defaultdict(dict)
    for distribution in schema.groups:
        for name in parameters(classifier, distribution):
            for row, weight in classifier.query(name):
                if row:
                    values = found[row[0]].setdefault(name.removeprefix(distribution + "_"), {})
                    values.setdefault(row[1:-1], {})[row[-1] if row[1:] else None] = weight

    def line(heading: str, weights: dict[Any, float]) -> list[str]:
        return [heading, *(f"{weights[c]:.6g}" if c in weights else "-" for c in classes)]

    rows = [["", *map(spell, classes)], line("prior", prior)]
    for attribute in schema.kinds:
        overall = {n: v[()][None] for n, v in found[attribute].items() if None in v.get((), ())}
        notes = [schema.distribution(attribute).name, *(f"{n} {w:.6g}" for n, w in overall.items())]
        rows.append([f"{spell(attribute)}: {', '.join(notes)}"])
        for name, values in found[attribute].items():
            if name not in overall:
                best = _most_notable(name, values)
                rows += (line(" ".join([" ", name, *map(spell, v)]), values[v]) for v in best)
                if len(values) > len(best):
                    rows.append([f"  ... {len(values) - len(best):,} more"])
    title = f"Naive Bayes for {spell(schema.choices.label)}, from {classifier.seen:,} items"
    return "\n".join([title, *_aligned(rows)])


def _most_notable(name: str, values: dict[Any, dict[Any, float]]) -> list[Any]:
    if len(values) <= _SHOWN_VALUES:
        return sorted(values)
    sign = 1 if name == "rank" else -1
    ranked = sorted(values, key=lambda v: (min(sign * w for w in values[v].values()), v))
    return ranked[:_SHOWN_VALUES]


def _aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, c)) for c in zip(*(r for r in rows if r[1:]), strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows
    ]
