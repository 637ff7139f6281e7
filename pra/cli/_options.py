"""The arguments and options that commands share."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pra import files
from pra.compiler.errors import Error
from pra.compiler.frontend.dictionary import public_names
from pra.compiler.frontend.hints import did_you_mean
from pra.text import Tokeniser

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


def program_source(name: str) -> str | Path:
    """What to compile for a PROGRAM argument: a file, or a query for a dictionary predicate."""
    if Path(name).is_file() or not name.isidentifier():
        return Path(name)
    if name not in public_names():
        fix = did_you_mean(name, public_names())
        raise Error(f"there is no file or dictionary predicate called {name}", fix=fix)
    return f"?- {name};"


def read_inputs(inputs: dict[str, str], reading: dict[str, Any]) -> dict[str, Any]:
    if list(inputs.values()).count("-") > 1:
        raise Error("only one input can come from standard input")
    return {name: files.read(path, name, **reading) for name, path in inputs.items()}


def _pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for each in given:
        name, equals, value = each.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"write {option.metavar}, not {each!r}")
        if name in pairs:
            raise click.BadParameter(f"{name} is given twice")
        pairs[name] = value
    return pairs


def _parameters(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    pairs = _pairs(ctx, option, given).items()
    return {name.removeprefix("$"): _constant(value) for name, value in pairs}


def _constant(text: str) -> str | int | float:
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,17})", text):
        return int(text)
    if re.fullmatch(files.NUMBER, text) and not re.match(r"0\d", text):
        if not math.isfinite(float(text)):
            raise click.BadParameter(f"{text} is too large")
        return float(text)
    return text[1:-1] if re.fullmatch(r'".*"', text) else text


def _gathered(name: str, kind: Any, *options: Decorator) -> Decorator:
    """Options for the fields of the dataclass `kind`. Those given reach the command as one dict."""

    def decorate(command: Function) -> Function:
        @functools.wraps(command)
        def gather(**arguments: Any) -> Any:
            values = {field.name: arguments.pop(f"{name}_{field.name}") for field in fields(kind)}
            given = {key: value for key, value in values.items() if value not in (None, ())}
            return command(**arguments, **{name: given})

        decorated: Function = gather
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def _lengths(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (lengths := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text)):
        raise click.BadParameter("write a length or a range, as in 2 or 1-3")
    return int(lengths[1]), int(lengths[2] or lengths[1])


def _stop_words(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None or text == "english":
        return text
    return [] if text == "none" else files.read_text(text).split()


def _option(flags: str, name: str, help: str, **settings: Any) -> Decorator:
    return click.option(flags, name, help=help, **{"default": None, **settings})


program = click.argument("program")
query = click.option("-q", "--query", metavar="PREDICATE", help="The predicate to ask for.")
params = click.option(
    "--set",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parameters,
    help="A value for the parameter $NAME.",
)
inputs = click.option(
    "-i",
    "--input",
    "inputs",
    metavar="NAME=FILE",
    multiple=True,
    callback=_pairs,
    help="Rows for a predicate; - is standard input.",
)
samples = click.option(
    "--samples",
    type=click.IntRange(1),
    help="Estimate a PROB result from so many worlds. Each row ends in its 95% interval.",
)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="For --samples.")
threads = click.option("--threads", type=click.IntRange(1), help="By default, one for each core.")
output = click.option("-o", "--output", metavar="FILE", help="Write here, whole or not at all.")
output_format = click.option(
    "--format", type=click.Choice(files.FORMATS), help="By default as -o's name suggests, or text."
)

reading = _gathered(
    "reading",
    files.ReadOptions,
    _option(
        "--input-format",
        "reading_format",
        "By default as the file's name suggests, or csv.",
        type=click.Choice(sorted(set(files.SUFFIXES.values()))),
    ),
    _option("--encoding", "reading_encoding", "Of text files; by default UTF-8."),
    _option("--separator", "reading_separator", "Between cells: a character, tab or space."),
    _option("--header/--no-header", "reading_header", "Whether the first row names the columns."),
    _option("--skip-lines", "reading_skip_lines", "Lines above the table.", type=click.IntRange(0)),
    _option("--comment", "reading_comment", "Leave out lines that start with this."),
    _option("--quotes/--no-quotes", "reading_quotes", "Whether quotation marks enclose cells."),
    _option("--decimal-comma/--no-decimal-comma", "reading_decimal_comma", "Whether 0,5 is 0.5."),
    _option("--missing", "reading_missing", "A cell that stands for no value."),
    _option("--sheet", "reading_sheet", "Of a workbook; by default the first."),
)

tokenising = _gathered(
    "tokenising",
    Tokeniser,
    _option("--pattern", "tokenising_pattern", "What a word is.", metavar="REGEX"),
    _option("--lowercase/--keep-case", "tokenising_lowercase", "By default texts are lower-cased."),
    _option(
        "--stop-words",
        "tokenising_stop_words",
        "Words to leave out.",
        metavar="english|none|FILE",
        callback=_stop_words,
    ),
    _option("--unit", "tokenising_unit", "Of n-grams.", type=click.Choice(["word", "char"])),
    _option("--ngrams", "tokenising_ngrams", "Their lengths.", metavar="N[-M]", callback=_lengths),
    _option("--skip", "tokenising_skip", "Text to ignore.", metavar="REGEX", multiple=True),
    _option("--keep", "tokenising_keep", "Text to keep whole.", metavar="REGEX", multiple=True),
    _option("--word-separators", "tokenising_separators", "Cut words at these characters."),
)
