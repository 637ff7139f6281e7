"""A kernel's text while it is being written, and the arguments that it will need.

No constant, parameter value or data size goes into the text: they are all arguments, so one
compiled kernel serves any data, and nothing that a user wrote is ever run.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from pra.compiler.ir.nodes import Node, Rule
from pra.kernels import hashing, indexes, ranking, rows, scalar, sketches, wide  # noqa: F401
from pra.kernels.jit import HELPERS

CODE, REAL, WIDE, POSITION = "uint32", "float64", "complex128", "int64"
# A kernel returns its number of rows, or one of these less the stage's or the fault's number.
NO_ROOM, FAULT = -1, -1_000_000
OVERFLOW = FAULT + 1


@dataclass(frozen=True)
class Buffer:
    """An array that the kernel writes."""

    name: str
    dtype: str
    # rows: `times` entries for each row that `stage` has room for. slots: a hash table for them.
    # cells: as many for each combination of the codes of `types`. fixed: `times` entries.
    extent: Literal["rows", "slots", "cells", "fixed"]
    stage: int = 0
    times: int = 1
    types: tuple[int, ...] = ()
    fill: float | None = None  # the value that it starts with, and that the kernel restores


@dataclass(frozen=True)
class Fault:
    """A place where an expression can fail. The kernel reports the values of these variables."""

    rule: Rule | None
    variables: tuple[tuple[str, int | None], ...]  # the author's name, and its type if it is a code
    operations: tuple[str, ...]


@dataclass
class Source:
    # By argument name: a request to an operand's table, (type, attribute of its domain), a number.
    parts: dict[Node, dict[str, tuple[Any, ...]]] = field(default_factory=dict)
    domains: dict[str, tuple[int, str]] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    buffers: list[Buffer] = field(default_factory=list)
    results: list[Buffer] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    _lines: list[str] = field(default_factory=list)
    _depth: int = 1
    _names: dict[object, str] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)

    def line(self, *lines: str) -> None:
        self._lines += ("    " * self._depth + line for line in lines)

    def open(self, header: str) -> None:
        """Starts a block, which the enclosing `scope` ends."""
        self.line(header)
        self._depth += 1

    @contextmanager
    def scope(self, header: str | None = None) -> Iterator[None]:
        depth = self._depth
        if header:
            self.open(header)
        yield
        self._depth = depth

    def name(self, hint: str, meaning: object = None) -> str:
        """A new identifier like `hint`; or, for a `meaning` seen before, the same one again."""
        if meaning is None or meaning not in self._names:
            stem = re.sub("[^a-z0-9_]", "", hint.lower()).strip("_0123456789")[:24] or "v"
            number = 1
            while f"{stem}{number}" in self._taken:
                number += 1
            self._taken.add(f"{stem}{number}")
            self._names[meaning] = f"{stem}{number}"
        return self._names[meaning]

    def part(self, operand: Node, label: str, *request: Any) -> str:
        table = self.name("table", operand)
        name = f"{table}_{self.name(label, (operand, request))}"
        self.parts.setdefault(operand, {})[name] = request
        return name

    def domain(self, column_type: int, attribute: str) -> str:
        name = self.name(attribute, (column_type, attribute))
        self.domains[name] = column_type, attribute
        return name

    def number(self, value: float, label: str) -> str:
        name = self.name("parameter", (label, value))
        self.numbers[name] = float(value)
        return name

    def buffer(self, buffer: Buffer, is_result: bool = False) -> str:
        (self.results if is_result else self.buffers).append(buffer)
        return buffer.name

    @property
    def writes(self) -> list[str]:
        return ["runs", *(buffer.name for buffer in (*self.buffers, *self.results))]

    def text(self) -> str:
        body = "\n".join(self._lines)
        modules: dict[str, list[str]] = {}
        for name in sorted(set(re.findall(r"(\w+)\(", body)) & HELPERS.keys()):
            modules.setdefault(HELPERS[name].__module__, []).append(name)
        imports = [f"from {m} import {', '.join(names)}\n" for m, names in sorted(modules.items())]
        groups = (["lo", "hi"], *self.parts.values(), self.domains, self.numbers, self.writes)
        arguments = "".join(f"    {', '.join(group)},\n" for group in groups if group)
        return (
            f"from math import inf, nan\n{''.join(imports)}\n\ndef kernel(\n{arguments}):\n{body}\n"
        )
