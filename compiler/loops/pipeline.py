"""The shape of one kernel: a loop over an outer key, and the stages that run for each key.

A stage holds the rows of one node for the current key only, so whatever is fused is never stored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pra.compiler.ir.expressions import Number
from pra.compiler.ir.nodes import Goal, Join, Node, Unary
from pra.compiler.ir.traits import traits


@dataclass(frozen=True, eq=False, repr=False)
class Pieces(Unary):
    """An aggregate's states for each slice of its input, one slice after another."""

    def _identity(self) -> object:
        return ()


@dataclass(frozen=True, eq=False)
class Loop:
    """How a nest reads one goal, given the columns `keys` that are bound by then."""

    goal: Goal
    keys: tuple[int, ...]
    # sorted: walk the rows with those keys. grid: read one cell of a dense array.
    # bits: only see whether there is a row. fused: walk or probe `stage`.
    # matrix: add a whole row to the aggregate's sums.
    access: Literal["sorted", "grid", "bits", "fused", "matrix"]
    stage: "Stage | None" = None

    @property
    def needs_key(self) -> bool:
        """Whether only the data can say that no two rows agree on `keys`."""
        return len(self.keys) < len(self.goal.columns) or not traits(self.goal.source).unique


@dataclass(frozen=True, eq=False)
class Nest:
    """The nested loops of one join."""

    join: Join
    outer: str | None
    loops: tuple[Loop, ...]
    steps: float
    cost: float

    @property
    def starts_with_scan(self) -> bool:
        """Whether the first loop walks a whole table, which threads can then share."""
        return any(x.goal.default is None and x.goal.columns and not x.keys for x in self.loops[:1])


@dataclass(frozen=True, eq=False)
class Stage:
    node: Node
    outer: int | None  # the column that holds the outer key
    cost: float
    rows: float  # expected for one key
    nests: tuple[Nest, ...] = ()
    ranked: "Stage | None" = None  # what a Rank stage ranks
    # How an aggregate finds a group. dense: its row's position is at its codes. hashed: the same
    # by hashing. swept: the state itself is at its codes, and all cells are looked at in the end.
    layout: Literal["dense", "hashed", "swept"] = "dense"
    limit: Number | None = None  # only so many of the heaviest rows are read

    @property
    def inner(self) -> list[int]:
        """The columns that vary within one outer key."""
        return [column for column in range(self.node.arity) if column != self.outer]

    @property
    def loops(self) -> list[Loop]:
        return [loop for nest in self.nests for loop in nest.loops]

    @property
    def adds_rows(self) -> bool:
        return any(loop.access == "matrix" for loop in self.loops)

    def walk(self, seen: set["Stage"] | None = None) -> Iterator["Stage"]:
        """This stage and those fused into it, each after those that it reads."""
        seen = set() if seen is None else seen
        if self not in seen:
            seen.add(self)
            for stage in (self.ranked, *(loop.stage for loop in self.loops)):
                if stage:
                    yield from stage.walk(seen)
            yield self

    def operands(self) -> list[Node]:
        """The stored relations that the kernel reads."""
        loops = (loop for stage in self.walk() for loop in stage.loops)
        return list(dict.fromkeys(loop.goal.source for loop in loops if not loop.stage))
