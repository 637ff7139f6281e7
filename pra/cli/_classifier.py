"""The options that `table` and `stream` share: those of a table classifier."""

import functools
import json
from typing import TYPE_CHECKING, Any

import click

from pra import files
from pra.cli import _options as options
from pra.compiler.errors import Error
from pra.text import Tokeniser

if TYPE_CHECKING:
    from pra.tables import Classifier


def _columns(flag: str, name: str, help: str) -> options.Decorator:
    return click.option(flag, name, metavar="COLUMN", multiple=True, help=help)


_OPTIONS = {
    "label": click.option("--label", metavar="COLUMN", help="The column of classes."),
    "distributions": click.option(
        "-d",
        "--distribution",
        "distributions",
        metavar="COLUMN=NAME[:SETTING=X,...]",
        multiple=True,
        callback=options._pairs,
        help="histogram, smoothed, uniform_bins, deviation_bins, fixed_bins, normal, poisson, "
        "zipf, text, or one that --rules defines.",
    ),
    "text": _columns("--text", "text", "A column to cut into words."),
    "id": click.option("--id", metavar="COLUMN", help="The column that names items in results."),
    "count": click.option("--count", metavar="COLUMN", help="How often a training row occurs."),
    "attributes": _columns("--attribute", "attributes", "Read only the columns named so."),
    "ignore": _columns("--ignore", "ignore", "A column to leave out."),
    "rules": click.option("--rules", metavar="FILE", help="Rules to add to the program."),
    "window": click.option("--window", type=int, help="Only so many of the latest items count."),
    "half_life": click.option("--half-life", type=float, help="Items fade by half in so many."),
    "vocabulary": click.option("--vocabulary", type=int, help="Keep at most so many words."),
}


def choices(command: options.Function) -> options.Function:
    """Those given reach the command as `choices`, the keywords of a `Classifier`."""

    @functools.wraps(command)
    def gather(tokenising: dict[str, Any], **arguments: Any) -> Any:
        values = {name: arguments.pop(name) for name in _OPTIONS}
        given = {name: value for name, value in values.items() if value not in (None, (), {})}
        if "rules" in given:
            given["rules"] = files.read_text(given["rules"])
        if tokenising:
            if "text" not in given:
                raise Error("no column is a text to cut", fix="Name one with --text.")
            given["text"] = dict.fromkeys(given["text"], Tokeniser(**tokenising))
        return command(**arguments, choices=given)

    decorated = options.tokenising(gather)
    for option in reversed(_OPTIONS.values()):
        decorated = option(decorated)
    return decorated


def classifier(choices: dict[str, Any], saved: str | None, threads: int | None) -> "Classifier":
    """A new classifier, or a saved one that the choices do not contradict."""
    from pra.tables import Classifier

    if saved is None:
        if "label" not in choices:
            raise Error("nothing says which column holds the classes", fix="Name it with --label.")
        return Classifier(**choices, threads=threads)
    loaded = Classifier.load(saved, threads)
    asked = Classifier(**(loaded.options | choices)).options
    for name in choices:
        if json.dumps(asked[name], sort_keys=True) != json.dumps(
            loaded.options[name], sort_keys=True
        ):
            fix = "Leave that option out, or start a new model."
            raise Error(f"{saved} was made with another choice of `{name}`", fix=fix)
    return loaded
