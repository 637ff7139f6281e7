"""The options that `formula` and `verify` share."""

import click


def _traits(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    traits: dict[str, list[str]] = {}
    for each in given:
        name, equals, kinds = each.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"write NAME=KIND, as in term=unit, not {each!r}")
        traits.setdefault(name, []).extend(kinds.split(","))
    return traits


given = click.option(
    "--given",
    metavar="PREDICATE",
    multiple=True,
    help="Take this predicate of the dictionary as an input.",
)
assume = click.option(
    "--assume",
    metavar="NAME=KIND",
    multiple=True,
    callback=_traits,
    help="An input's rows are: unit, unique, positive or nonnegative.",
)
