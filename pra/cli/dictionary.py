import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

import click

from pra import files
from pra.catalogue import Description, is_plug_point, signature
from pra.cli import _options as options
from pra.compiler.errors import Error
from pra.compiler.frontend import Entry, entries
from pra.compiler.frontend.hints import did_you_mean

INTRODUCTION = """\
# The predicate dictionary

Generated from `programs/` by `pra dictionary --format markdown -o docs/dictionary.md`.
`pra dictionary NAME` prints one entry, or those of one file.

A program can read any of these with no import, and replace any of them with its own rules or data.
A plug point is one that is meant to be replaced. `with` replaces it for one model only:

```prolog
final_weight = bm25_weight;                      # another weighting, for test documents too
top_similarity(D1, D2) :- jaccard(D1, D2):$k;    # another similarity
p_t_c = p_t_c_fallback;                          # another smoothing
mine = score_bernoulli with term = term_by_gain; # feature selection in front of a classifier
```

Each formula is derived from the rules, in terms of the nearest other entries."""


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
    return groupby(chosen, lambda entry: f"{entry.module}.pd")


def _list(chosen: list[Entry]) -> Iterator[str]:
    for file, group in _by_file(chosen):
        yield "\n".join([file, *(f"  {_heading(x)}\n{_wrapped(x.doc, 6)}" for x in group)])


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
    rows = (
        f"| `{file}` | {', '.join(f'[`{x.name}`](#{x.name.lower()})' for x in group)} |"
        for file, group in _by_file(chosen)
    )
    yield "\n".join(["| file | predicates |", "|---|---|", *rows])
    for file, group in _by_file(chosen):
        yield f"## {file}"
        for entry in group:
            about = Description(entry)
            yield f"### {entry.name}"
            yield _wrapped(f"`{signature(entry)}`{_role(entry)}: {entry.doc}", 0)
            if facts := about.facts:
                yield "\n".join(f"- {what}: `{'`, `'.join(facts[what])}`" for what in facts)
            if formula := about.formula:
                yield f"```text\n{formula}\n```"


def _heading(entry: Entry) -> str:
    return signature(entry) + _role(entry)


def _role(entry: Entry) -> str:
    return " (input)" if entry.is_input else " (plug point)" if is_plug_point(entry) else ""


def _wrapped(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(text, 100 - indent), " " * indent)
