"""A lowered program: what the front end hands to every back end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pra.compiler.errors import Site
from pra.compiler.ir.nodes import Input, Node


@dataclass(frozen=True)
class ColumnType:
    """What the program says about a set of linked columns. Where it is silent, data decides."""

    kind: Literal["text", "number"] | None = None
    reason: str = ""  # for errors, such as "column 2 of size, which is computed with"
    site: Site | None = None


@dataclass(frozen=True)
class Port:
    """A relation that data is given for."""

    node: Input
    # The documented names for a dictionary input, such as ("term", "doc"); otherwise empty.
    columns: tuple[str, ...] = ()
    site: Site | None = None  # where it is first read


@dataclass(frozen=True)
class Plan:
    root: Node
    name: str  # the predicate asked for
    columns: tuple[str, ...]  # a distinct name for each column of the result
    types: tuple[ColumnType, ...]
    inputs: Mapping[str, Port]  # every Input below the root
    # Predicates that a call may give in place of their `Named` default, such as `test_doc`.
    optional: Mapping[str, Port] = field(default_factory=dict)
    parameters: Mapping[str, str | int | float] = field(default_factory=dict)  # those in use
