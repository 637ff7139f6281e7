import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

import click

from pra import files
from pra.catalogue import Description, is_plug_point, signature, summary
from pra.cli import _options as options
from pra.compiler.errors import Error
from pra.compiler.frontend import Entry, entries
from pra.compiler.frontend.hints import did_you_mean

INTRODUCTION = """\
# The predicate dictionary

Generated from `programs/` by `pra dictionary --format markdown -o docs/dictionary.md`.

A program can read any of these with no import, and replace any of them with its own rules or data.
A plug point is one that is meant to be replaced. `with` replaces it for one model only:

```prolog
final_weight = bm25_weight;                      # another weighting, for test documents too
top_similarity(D1, D2) :- jaccard(D1, D2):$k;    # another similarity
p_t_c = p_t_c_fallback;                          # another smoothing
mine = score_bernoulli with term = term_by_gain; # feature selection in front of a classifier
```

Each section is one file. "Depends on" lists the inputs that a predicate needs, the plug points
below it, and its parameters with their defaults. The formulas are derived from the rules, in
[this notation](proofs.md#formulas). Only those that fit on a line are here: `pra dictionary NAME`
prints any entry whole, with its optional inputs and its formula."""
LONGEST_FORMULA = 125


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--format",
    type=click.Choice(["list", "text", "markdown"]),
    help="By default a list of meanings, or with NAMES whole entries as text.",
)
@options.output
def command(names: tuple[str, ...], format: str | None, output: str | None) -> None:
    """List the dictionary's predicates, or show their inputs, plug points, parameters and formulas.

    NAMES are predicates such as score_knn, or the dictionary's files such as weighting.
    """
    chosen = [entry for name in names for entry in _find(name)] or list(entries().values())
    write = {"list": _list, "text": _text, "markdown": _markdown}
    text = "\n\n".join(write[format or ("text" if names else "list")](chosen)) + "\n"
    if output in (None, "-"):
        click.echo(text, nl=False)
        return
    with files.replacing(str(output)) as file:
        file.write(text.encode())


def _find(name: str) -> list[Entry]:
    every = entries().values()
    found = [entry for entry in every if name in (entry.name, *entry.aliases)]
    found = found or [entry for entry in every if entry.module == name.removesuffix(".pd")]
    if not found:
        known = {word for entry in every for word in (entry.name, entry.module)}
        raise Error(f"the dictionary has no `{name}`", fix=did_you_mean(name, known))
    return found


def _by_file(chosen: list[Entry]) -> Iterable[tuple[str, Iterable[Entry]]]:
    return groupby(chosen, lambda entry: entry.module)


def _list(chosen: list[Entry]) -> Iterator[str]:
    for name, group in _by_file(chosen):
        lines = (f"  {_heading(x)}\n{_wrapped(x.doc, 6)}" for x in group)
        yield "\n".join([f"{name}.pd", *lines])


def _text(chosen: list[Entry]) -> Iterator[str]:
    for entry in chosen:
        about = Description(entry)
        facts = (_wrapped(f"{what}: {', '.join(names)}", 2) for what, names in about.facts.items())
        yield "\n".join(
            [f"{_heading(entry)}, in {entry.module}.pd", _wrapped(entry.doc, 2), *facts]
        )
        if formula := about.formula:
            yield textwrap.indent(formula, "  ")


def _markdown(chosen: list[Entry]) -> Iterator[str]:
    yield INTRODUCTION
    yield _wrapped(", ".join(f"[{name}](#{name})" for name, _ in _by_file(chosen)), 0)
    for name, group in _by_file(chosen):
        described = list(map(Description, group))
        yield f"## {name}"
        yield _wrapped(summary(name), 0)
        yield "\n".join(
            ["| predicate | meaning | depends on |", "|---|---|---|", *map(_row, described)]
        )
        formulas = (about.formula for about in described)
        if short := [x for x in formulas if 0 < len(x) <= LONGEST_FORMULA and "\n" not in x]:
            yield "\n".join(["```text", *short, "```"])


def _row(about: Description) -> str:
    entry, facts = about.entry, about.facts

    def listed(heading: str, label: str = "") -> str:
        names = [f"`{name.partition('(')[0]}`" for name in facts.get(heading, ())]
        return label + ", ".join(names) if names else ""

    meaning = " ".join(filter(None, [entry.doc, listed("also called", "Also called ")]))
    needs = listed("inputs"), listed("plug points", "plug points "), listed("parameters")
    cells = f"`{signature(entry)}`{_role(entry)}", meaning, "; ".join(filter(None, needs))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _heading(entry: Entry) -> str:
    return signature(entry) + _role(entry)


def _role(entry: Entry) -> str:
    return " (input)" if entry.is_input else " (plug point)" if is_plug_point(entry) else ""


def _wrapped(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(text, 100 - indent), " " * indent)
