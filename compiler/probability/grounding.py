"""From the tables of a `ModelCount` to independent problems, with only what the output needs."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.graphs import components
from pra.compiler.ir.nodes import Node
from pra.compiler.ir.systems import ModelCount
from pra.compiler.probability.circuits import Problem
from pra.compiler.runtime.table import Table
from pra.kernels.sets import NumberedRows

# The atoms that must hold, those that must not, and the probability that it fires.
Rule = tuple[list[int], list[int], float]


class Ground:
    """The ground rules. An atom is a member's row: its number × `stride` + the member's place."""

    def __init__(self, node: ModelCount, tables: Mapping[str, Table]) -> None:
        self.stride = len(node.members) + 1  # the last place is for atoms of the encoding
        self._place = {rows: at for at, rows in enumerate(node.by_rows)}
        self._rows = {rows: NumberedRows(rows.arity) for rows in node.by_rows}
        # For each member: a table of heads in order, of atoms in their bodies, and of chances.
        self._blocks: list[list[tuple[Array, Array, Array, Array]]] = [
            [] for _ in range(self.stride)
        ]
        self._encoded: dict[int, list[Rule]] = {}
        for member in node.members:
            if member.base:
                table = tables[member.base.digest]
                columns = _columns(table)
                heads = self._atoms(member.rows, table.size, columns)
                if member.exclusive is None:
                    self._add(member.rows, heads, [], [], _chances(table))
                else:
                    keys = [columns[at] for at in member.exclusive]
                    groups = NumberedRows(len(keys)).number(table.size, keys)
                    self._add_exclusive(heads, groups, _chances(table))
            for rule in member.rules:
                matches, *literals = rule.goals
                table = tables[matches.source.digest]
                values = dict(zip(matches.columns, _columns(table), strict=True))
                heads = self._atoms(member.rows, table.size, [values[x] for x in rule.head])
                body: tuple[list[Array], list[Array]] = [], []
                for goal in literals:
                    atoms = self._atoms(goal.source, table.size, [values[x] for x in goal.columns])
                    body[goal.default is not None].append(atoms)
                self._add(member.rows, heads, *body, _chances(table))
        output = self._rows[node.output]
        self.columns = output.columns()
        self.asked = list(range(self._place[node.output], output.size * self.stride, self.stride))

    def _atoms(self, rows: Node, count: int, columns: list[Array]) -> Array:
        return self._rows[rows].number(count, columns) * self.stride + self._place[rows]

    def _add(
        self, rows: Node, heads: Array, positive: list[Array], negative: list[Array], chances: Array
    ) -> None:
        order = np.flatnonzero(chances)
        order = order[np.argsort(heads[order], kind="stable")]
        a, b = (np.reshape(x, (len(x), len(heads))).T[order] for x in (positive, negative))
        self._blocks[self._place[rows]].append((heads[order], a, b, chances[order]))

    def _add_exclusive(self, heads: Array, groups: Array, chances: Array) -> None:
        """A row holds if no earlier one of its group does, and its coin says so."""
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            left = np.cumsum(chances[rows][::-1])[::-1]
            spare = 1 - left[:1].sum()
            left += spare if spare > 1e-12 else 0
            none_yet: list[int] = []
            for head, chance in zip(heads[rows].tolist(), chances[rows] / left, strict=True):
                still_none = len(self._encoded) * self.stride + self.stride - 1
                self._encoded[head] = [(none_yet, [], float(chance))]
                self._encoded[still_none] = [(none_yet, [head], 1.0)]
                none_yet = [still_none]

    def rules_of(self, atom: int) -> list[Rule]:
        rules = list(self._encoded.get(atom, ()))
        for heads, *parts in self._blocks[atom % self.stride]:
            lo, hi = heads.searchsorted((atom, atom + 1)).tolist()
            rules += zip(*(part[lo:hi].tolist() for part in parts), strict=True)
        return rules


def problems(ground: Ground, tick: Callable[[], None]) -> list[Problem]:
    """Groups of the atoms that are asked for, which share no atom. `tick` may stop the work."""
    rules_of = cache(ground.rules_of)

    def reads(atom: int) -> list[int]:
        tick()
        return [read for positive, negative, _ in rules_of(atom) for read in (*positive, *negative)]

    strata = _with_short_frontiers(components(ground.asked, reads), reads)
    links: dict[int, list[int]] = {atom: [] for stratum in strata for atom in stratum}
    for atom in links:
        for read in reads(atom):
            links[atom].append(read)
            links[read].append(atom)
    groups = components(links, links.__getitem__)
    group_of = {atom: at for at, group in enumerate(groups) for atom in group}
    found: list[Problem] = [([], [], []) for _ in groups]
    for stratum in strata:
        own, chances, _ = found[group_of[stratum[0]]]
        own.append({atom: [] for atom in reversed(stratum)})
        for atom in stratum:
            for positive, negative, chance in rules_of(atom):
                chances += [chance] * (chance < 1)
                own[-1][atom].append((positive, negative, len(chances) * (chance < 1)))
    for atom in ground.asked:
        found[group_of[atom]][2].append(atom)
    return found


def _with_short_frontiers(
    strata: list[list[int]], reads: Callable[[int], list[int]]
) -> list[list[int]]:
    """Puts each cycle's atoms in breadth-first order, and the facts that they read just before
    them, farthest first. A circuit grows exponentially with what its order leaves open."""
    cycles = {stratum[0]: _breadth_first(stratum, reads) for stratum in strata if len(stratum) > 1}
    facts = {
        first: [read for atom in cycle[::-1] for read in reads(atom) if not reads(read)]
        for first, cycle in cycles.items()
    }
    moved = {fact for some in facts.values() for fact in some}
    ordered: dict[int, list[int]] = {}
    for first, *others in strata:
        needed = (read for read in reads(first) if read in moved)  # by a stratum that is no cycle
        for fact in facts.get(first, needed):
            ordered.setdefault(fact, [fact])
        if first not in moved:
            ordered[first] = cycles[first] if others else [first]
    return list(ordered.values())


def _breadth_first(cycle: list[int], reads: Callable[[int], list[int]]) -> list[int]:
    found, rest = cycle[:1], set(cycle[1:])
    for atom in found:
        new = [read for read in dict.fromkeys(reads(atom)) if read in rest]
        rest.difference_update(new)
        found += new
    return found


def _columns(table: Table) -> list[Array]:
    return [table.part("column", (), at) for at in range(len(table.columns))]


def _chances(table: Table) -> Array:
    weights: Array = table.part("weights", ())
    return weights.real * np.exp2(weights.imag) if table.is_wide else weights
