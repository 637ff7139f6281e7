"""Wording that several errors share."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(name: str, known: Iterable[str], prefix: str = "") -> str | None:
    spellings = {each.lower(): each for each in sorted(known) if each != name}
    close = get_close_matches(name.lower(), spellings, n=1)
    return f"Did you mean `{prefix}{spellings[close[0]]}`?" if close else None


def choose_from(name: str, known: Iterable[str], prefix: str = "") -> str:
    """The nearest of a few choices, or else all of them."""
    choices = sorted(known)
    listing = ", ".join(prefix + each for each in choices) or "none"
    return did_you_mean(name, choices, prefix) or f"The choices are: {listing}."


def arguments(count: int) -> str:
    return f"{count} argument{'s' * (count != 1)}"
