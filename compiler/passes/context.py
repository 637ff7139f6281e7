"""What a rewrite may know, and the assumptions that it may make."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import prod

from pra.compiler.ir.estimates import Estimates
from pra.compiler.ir.expressions import can_fail
from pra.compiler.ir.nodes import Input, Join, Node, walk

# A rewrite may store a relation that it cannot bound in any other way if it has so few cells.
STORED_CELLS = 1 << 24


@dataclass
class Context:
    estimates: Estimates
    extents: Mapping[int, int]  # about how many constants each type has that may be a key
    call_inputs: Collection[str]
    # A hopeful plan may rest on `assumptions`, and may compute rows that the program does not
    # need. If an assumption or an expression fails, a cautious plan gives the verdict instead.
    cautious: bool = False
    assumptions: list[Node] = field(default_factory=list)  # each must have no rows
    remarks: list[str] = field(default_factory=list)  # how recursion and PROB are computed
    _varies: dict[Node, bool] = field(default_factory=dict)

    def varies(self, node: Node) -> bool:
        """Whether the node depends on what each call gives."""
        for each in walk(node, stop=self._varies.__contains__):
            if each not in self._varies:
                given = isinstance(each, Input) and each.name in self.call_inputs
                self._varies[each] = given or any(self._varies[child] for child in each.children)
        return self._varies[node]

    def must_stay_whole(self, join: Join) -> bool:
        """Whether moving a part of the join could change which error it reports."""
        return self.cautious and any(map(can_fail, join.expressions))

    def combinations(self, join: Join, names: Collection[str]) -> float:
        """The most values that the variables can take together."""
        types = join.variable_types
        return prod(float(self.extents.get(types[name], "inf")) for name in names)
