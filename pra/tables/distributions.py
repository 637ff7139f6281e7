"""Naming a distribution. What each computes is in programs/table_*.pd."""

import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pra.compiler.errors import Error
from pra.tables.cells import Kind

# What each of the dictionary's distributions reads, and its settings with their defaults.
BUILT_IN: dict[str, tuple[Kind, dict[str, float | None]]] = {
    "histogram": ("category", {}),
    "smoothed": ("category", {"alpha": 1}),
    "uniform_bins": ("number", {"count": 10}),
    "deviation_bins": ("number", {}),
    "fixed_bins": ("number", {"centre": 0, "width": None}),
    "normal": ("number", {}),
    "poisson": ("number", {}),
    "zipf": ("category", {"scale": 0.18539, "exponent": 1.02896}),
    "text": ("word", {"alpha": 1}),
}
DEFAULTS: dict[Kind, str] = {"number": "normal", "category": "smoothed", "word": "text"}


@dataclass(init=False)
class Distribution:
    """A predicate `p_NAME`, of the dictionary or of your own rules, and an attribute's settings.

    A setting `s` reaches the rules as the weight of `NAME_s(A)`. As text: `fixed_bins:width=5`.
    """

    name: str
    settings: dict[str, float]

    def __init__(self, name: str, /, **settings: Any) -> None:
        for word in (name, *settings):
            if not isinstance(word, str) or not re.fullmatch(r"[a-z][A-Za-z0-9_]*", word):
                fix = f"The built-in distributions are {', '.join(BUILT_IN)}."
                raise Error(f"{word!r} cannot name a distribution or a setting", fix=fix)
        if name == "smoothed" and settings == {"alpha": 0}:
            name, settings = "histogram", {}
        if name in BUILT_IN:
            defaults = BUILT_IN[name][1]
            if unknown := settings.keys() - defaults.keys():
                fix = f"Its settings: {', '.join(defaults) or 'none'}."
                raise Error(f"`{name}` has no setting `{min(unknown)}`", fix=fix)
            settings = defaults | settings
        for setting, value in settings.items():
            _check(name, setting, value)
        self.name, self.settings = name, {key: float(value) for key, value in settings.items()}

    @staticmethod
    def of(given: "str | Distribution") -> "Distribution":
        if isinstance(given, Distribution):
            return given
        name, _, settings = str(given).replace(" ", "").partition(":")
        try:
            pairs = (pair.split("=") for pair in settings.split(",") if pair)
            return Distribution(name, **{key: float(value) for key, value in pairs})
        except ValueError:
            fix = "Write its settings as in fixed_bins:centre=0,width=5."
            raise Error(f"cannot read the distribution {given!r}", fix=fix) from None

    def __str__(self) -> str:
        settings = (f"{key}={value!r}".removesuffix(".0") for key, value in self.settings.items())
        return f"{self.name}:{','.join(settings)}".removesuffix(":")


def _check(name: str, setting: str, value: Any) -> None:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise Error(f"`{name}` needs a number for `{setting}`", fix=f"Write {name}:{setting}=5.")
    if name in BUILT_IN and setting != "centre" and value <= 0:
        raise Error(f"`{setting}` of `{name}` must be above 0, not {value}")
    if name in BUILT_IN and setting == "count" and value % 1:
        raise Error(f"`count` of `{name}` must be a whole number, not {value}")
