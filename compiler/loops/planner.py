"""Chooses a kernel's outer key, what it fuses, and the order of its loops, by estimated cost."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from math import log2, prod

from pra.compiler.ir.aggregators import FIRST, PROD, SUM
from pra.compiler.ir.estimates import Estimates
from pra.compiler.ir.expressions import Var, factors, variables
from pra.compiler.ir.nodes import Aggregate, Goal, Join, Node, Rank, Union, copy_of, walk
from pra.compiler.ir.traits import traits
from pra.compiler.loops.bindings import computable, computed_columns, equated, is_ready
from pra.compiler.loops.pipeline import Loop, Nest, Stage
from pra.kernels.ranking import LANES
from pra.kernels.threads import WORTH_THREADS

# Costs for one row, where one step of an inner loop costs 1.
_SEEK, _SORT, _STORE, _HASH, _FAR_CELL, _ADD_ROW = 3.0, 6.0, 4.0, 8.0, 3.0, 0.4
_LAUNCH = 10_000.0  # of one more kernel
# Arrays with a cell for each combination of codes: up to here in cache, and up to here at all.
_NEAR_CELLS, MOST_CELLS = 1 << 18, 1 << 26
_FEW_CELLS = 4096  # so few cost no more than a call
# Python, and so Numba, compiles only so many nested loops; deep fusion is slow to compile too.
_DEEPEST_FUSION = 12
_SHORT_ROW = 1.1  # a matrix with rows this short gains nothing from adding them whole
_WIDE_ROW = 128  # rows this wide repay a sketch


@dataclass(frozen=True)
class Situation:
    """What the planner may know about the data."""

    estimates: Estimates
    extents: Mapping[int, int]  # the number of codes of each coded type
    is_stored: Callable[[Node], bool]
    must_store: Collection[Node]
    is_indexed: Callable[[Node, tuple[int, ...]], bool]  # whether an index would cost nothing
    is_key: Callable[[Node, tuple[int, ...]], bool]  # whether stored rows differ in these columns
    is_nonnegative: Callable[[Node], bool]
    threads: int


class Planner:
    def __init__(self, situation: Situation) -> None:
        self.facts = situation
        self.sizes = situation.estimates
        self._stages: dict[tuple[Node, int | None], Stage | None] = {}
        self._best: dict[Node, Stage] = {}
        self._depth: dict[Stage, int] = {}

    def plan(self, root: Node) -> Stage:
        """The last stage of the cheapest kernel that computes `root`."""
        for node in walk(root, stop=self.facts.is_stored):  # children first, so nothing recurses
            if not self.facts.is_stored(node) and isinstance(node, Join | Union | Aggregate | Rank):
                stages = [self._stage(node, outer) for outer in (*range(node.arity), None)]
                self._best[node] = min(filter(None, stages), key=self._elapsed)
        return self._best[root]

    def in_pieces(self, stage: Stage) -> bool:
        """Whether threads should each aggregate a slice of the input, and merge their states."""
        node = stage.node
        return (
            isinstance(node, Aggregate)
            and stage.outer is None
            and not node.takes_states
            and len(stage.nests) == 1
            and stage.nests[0].starts_with_scan
            and stage.nests[0].steps > max(WORTH_THREADS, 8 * self.facts.threads * stage.rows)
        )

    def _elapsed(self, stage: Stage) -> float:
        if stage.outer is not None:
            ways = self.sizes[stage.node].distinct[stage.outer] / 2
        else:
            ways = stage.cost if isinstance(stage.node, Join) or self.in_pieces(stage) else 1
        threads = self.facts.threads if stage.cost > WORTH_THREADS else 1
        # On a near tie the kernel with an outer key wins: it needs less memory.
        return stage.cost / max(1.0, min(threads, ways)) * (1.2 if stage.outer is None else 1.0)

    def _stage(self, node: Node, outer: int | None) -> Stage | None:
        if (node, outer) not in self._stages:
            stage = None
            if outer is None or node.types[outer] in self.facts.extents:
                stage = (
                    self._rank(node, outer) if isinstance(node, Rank) else self._rows(node, outer)
                )
            if stage:
                below = (stage.ranked, *(loop.stage for loop in stage.loops))
                self._depth[stage] = 1 + max((self._depth[s] for s in below if s), default=0)
            self._stages[node, outer] = stage
        return self._stages[node, outer]

    def _fused(self, node: Node, outer: int) -> Stage | None:
        stage = self._stage(node, outer) if self._may_fuse(node) else None
        return stage if stage and self._depth[stage] < _DEEPEST_FUSION else None

    def _may_fuse(self, node: Node) -> bool:
        if isinstance(node, Join) and computed_columns(node, self.facts.extents):
            return False  # new constants get their codes between kernels
        return (
            isinstance(node, Join | Union | Aggregate | Rank)
            and not self.facts.is_stored(node)
            and node not in self.facts.must_store
        )

    def _rows_a_key(self, node: Node, outer: int | None) -> float:
        size = self.sizes[node]
        return size.rows if outer is None else size.rows / size.distinct[outer]

    def _rank(self, node: Rank, outer: int | None) -> Stage | None:
        if outer not in (node.keys or (None,)):
            return None
        ranked = None if outer is None else self._fused(node.input, outer)
        ranked = ranked or self._stage(copy_of(node.input), outer)
        assert ranked
        if node.limit and len(node.keys) <= 1 and self._is_mostly_dropped(ranked, node.limit.value):
            rows = min(ranked.rows, _FEW_CELLS) if not ranked.adds_rows else ranked.rows
            depth, ranked = self._depth[ranked], replace(ranked, limit=node.limit, rows=rows)
            self._depth[ranked] = depth
        cost = ranked.cost + self.sizes[node.input].rows + _SORT * self.sizes[node].rows
        return Stage(node, outer, cost, self._rows_a_key(node, outer), ranked=ranked)

    def _is_mostly_dropped(self, stage: Stage, limit: float) -> bool:
        """Whether the stage gives many rows, and can leave out most that a top-k would drop."""
        node, facts = stage.node, traits(stage.node)
        if limit > LANES / 4 or facts.unit or facts.wide:
            return False
        if isinstance(node, Join | Union):
            return stage.rows > 4 * _FEW_CELLS and not facts.counted
        if not (stage.adds_rows and isinstance(node, Aggregate) and node.aggregator == SUM):
            return False
        return self.facts.extents[node.types[stage.inner[0]]] >= max(_WIDE_ROW, 16 * limit)

    def _branches(self, node: Node) -> list[Join]:
        """The joins whose rows together are the node's."""
        if isinstance(node, Union) and self._may_fuse(node):
            return [join for child in node.inputs for join in self._branches(child)]
        return [node if isinstance(node, Join) and self._may_fuse(node) else copy_of(node)]

    def _rows(self, node: Node, outer: int | None) -> Stage | None:
        if isinstance(node, Join):
            joins = [node]
        else:
            joins = [join for child in node.children for join in self._branches(child)]
        if outer is not None and any(j.head[outer] in {x.name for x in j.lets} for j in joins):
            return None
        summed = node if isinstance(node, Aggregate) and len(joins) == 1 else None
        nests = tuple(self._nest(join, outer, summed) for join in joins)
        stage = Stage(node, outer, sum(n.cost for n in nests), self._rows_a_key(node, outer), nests)
        if not isinstance(node, Aggregate) or stage.adds_rows:
            return stage
        keys = [column for column in stage.inner if column < node.key_count]
        cells = prod(self.facts.extents[node.types[column]] for column in keys)
        rows = self.sizes[node.input].rows
        if cells > min(MOST_CELLS, max(_NEAR_CELLS, 16 * rows)):
            return replace(stage, cost=stage.cost + _HASH * rows, layout="hashed")
        cost = stage.cost + (_FAR_CELL if cells > _NEAR_CELLS else 1.0) * rows
        is_swept = outer is None and len(keys) <= 4 and cells <= max(_FEW_CELLS, 2 * rows)
        return replace(stage, cost=cost, layout="swept" if is_swept else "dense")

    def _nest(self, join: Join, outer: int | None, summed: Aggregate | None) -> Nest:
        """Tries each goal as the first loop that walks rows, and goes on greedily."""
        name = None if outer is None else join.head[outer]
        plain = [goal for goal in join.goals if goal.default is None and goal.columns]
        firsts: list[Goal | None] = [goal for goal in plain if name is None or name in goal.columns]
        nests = (self._nest_from(join, name, first, summed) for first in firsts[:8] or [None])
        return min(nests, key=lambda nest: nest.cost)

    def _nest_from(
        self, join: Join, outer: str | None, first: Goal | None, summed: Aggregate | None
    ) -> Nest:
        bound = {outer: float(self.facts.extents[join.variable_types[outer]])} if outer else {}
        matches = steps = cost = max(bound.values(), default=1.0)
        waiting, loops, known = list(join.goals), list[Loop](), set(bound)
        while waiting:
            known |= computable(join, known)
            fixed = dict.fromkeys(equated(join, known, self.facts.extents), 1.0) | bound
            ready = [goal for goal in waiting if is_ready(goal, known)]
            goal = min(ready, key=lambda g: self._urgency(g, first, fixed, outer))
            waiting.remove(goal)
            computed = sorted({*known, *fixed}.intersection(goal.columns) - bound.keys())
            loop, setup = self._loop(
                goal, None if computed else outer, [*bound, *computed], matches
            )
            fanout = self.sizes.fanout(goal, fixed)
            found = max(matches * fanout, 1e-3)
            is_last = not waiting and fanout > _SHORT_ROW
            if is_last and summed and self._adds_rows(summed, join, loop, outer):
                loop = replace(loop, access="matrix")
            searches = len(loop.keys) - 1 if loop.access == "sorted" else -1
            seek = 1.0 if searches < 0 else _SEEK + searches * 2 * log2(2 + self._run_of(loop))
            cost += setup + matches * seek + found * (_ADD_ROW if loop.access == "matrix" else 1)
            matches, steps = found, steps + found
            bound = self.sizes.bind(goal, bound)
            known |= goal.names
            loops.append(loop)
        return Nest(join, outer, tuple(loops), steps, cost)

    def _run_of(self, loop: Loop) -> float:
        """How many rows agree on the loop's first key."""
        return self._rows_a_key(loop.goal.source, loop.keys[0])

    def _urgency(
        self, goal: Goal, first: Goal | None, bound: Mapping[str, float], outer: str | None
    ) -> tuple[int, float]:
        """Probes come as early as they can; but with no outer key, threads share the first loop."""
        is_probe = goal.default is not None or all(name in bound for name in goal.columns)
        if goal is first:
            return (1 if outer else -1), 0.0
        return (0 if is_probe else 2), self.sizes.fanout(goal, bound)

    def _loop(
        self, goal: Goal, outer: str | None, known: list[str], probes: float
    ) -> tuple[Loop, float]:
        """How to read a goal, and what it costs to have its rows ready."""
        source = goal.source
        keys = tuple(goal.columns.index(name) for name in known if name in goal.columns)
        is_probe = len(keys) == source.arity
        if outer in goal.columns and (len(keys) == 1 or (is_probe and traits(source).unique)):
            assert outer
            # Only an aggregate's rows can be probed. One that merges nothing serves for others.
            as_is = len(keys) == 1 or isinstance(source, Aggregate)
            fused = source if as_is else Aggregate(source, FIRST)
            if self._may_fuse(source) and (stage := self._fused(fused, goal.columns.index(outer))):
                return Loop(goal, keys, "fused", stage), stage.cost
        rows, setup = self.sizes[source].rows, 0.0
        if best := self._best.get(source):
            setup = best.cost + _STORE * rows + _LAUNCH
        grid = Loop(goal, tuple(sorted(keys)), "grid")
        cells = prod(self.facts.extents[source.types[key]] for key in keys)
        if keys and (len(keys) == 1 or cells <= min(MOST_CELLS, 16 * rows + _FEW_CELLS)):
            if is_probe and self._only_merges_repeats(source):
                given = replace(goal, source=source.children[0])
                return Loop(given, grid.keys, "bits"), self.sizes[given.source].rows
            is_free = self.facts.is_indexed(source, keys)
            may_look = is_free or probes > _FEW_CELLS  # few probes do not repay a look for a key
            if not grid.needs_key or (may_look and self.facts.is_key(source, grid.keys)):
                return grid, setup + (0.0 if is_free else rows)
        is_probed_by_key = outer in goal.columns and is_probe and len(keys) > 1
        if is_probed_by_key and traits(source).unique and probes > 2 * rows:
            assert outer  # the outer key's rows are laid out for probing, as if they were fused
            if stage := self._fused(Aggregate(source, FIRST), goal.columns.index(outer)):
                return Loop(goal, keys, "fused", stage), stage.cost
        comes_sorted = best is not None and keys == (best.outer,)
        if keys and not comes_sorted and not self.facts.is_indexed(source, keys):
            setup += _SORT * rows * len(keys) * (1 + source.arity / 2)
            setup += self.facts.extents[source.types[keys[0]]]
        return Loop(goal, keys, "sorted"), setup

    def _only_merges_repeats(self, node: Node) -> bool:
        """Whether the node is still to be made, and says only which stored rows there are."""
        return (
            isinstance(node, Aggregate)
            and not node.gives_states
            and traits(node).unit
            and self.facts.is_stored(node.input)
            and not self.facts.is_stored(node)
        )

    def _adds_rows(self, node: Aggregate, join: Join, loop: Loop, outer: str | None) -> bool:
        """Whether the last loop only adds a multiple of a matrix's row to the groups' sums."""
        goal = loop.goal
        if node.takes_states or node.gives_states or outer is None or goal.default is not None:
            return False
        if loop.access != "sorted" or len(goal.columns) != 2 or len(loop.keys) != 1:
            return False
        key, free = goal.columns[loop.keys[0]], goal.columns[1 - loop.keys[0]]
        if key == outer:  # one row for each sum
            return False
        others = factors(join.weight)
        if Var(goal.weight) in others:
            others.remove(Var(goal.weight))
        elif not traits(goal.source).unit:
            return False
        rest = (*others, *join.conditions, *(let.value for let in join.lets))
        if sorted(join.head) != sorted((outer, free)) or variables(*rest) & {free, goal.weight}:
            return False
        if node.aggregator == PROD:
            return not others and self.facts.is_nonnegative(goal.source)
        return node.aggregator == SUM and not traits(join).wide and not traits(goal.source).wide
