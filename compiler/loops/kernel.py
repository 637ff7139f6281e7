"""Writes a whole kernel: the loop over the outer key, and in it each stage in turn."""

from collections.abc import Collection
from dataclasses import dataclass

from pra.compiler.ir.nodes import Aggregate, Rank
from pra.compiler.loops.groups import Cells, Groups, OneGroup
from pra.compiler.loops.lists import RowList
from pra.compiler.loops.nests import FAULT_WIDTH, NestWriter
from pra.compiler.loops.pipeline import Stage
from pra.compiler.loops.ranks import Contenders, write_rank
from pra.compiler.loops.source import REAL, Buffer, Source
from pra.compiler.loops.sums import BestSums, RowSums


@dataclass(frozen=True)
class Written:
    source: Source
    stages: list[Stage]
    result: RowList


def write_kernel(last: Stage, coded: Collection[int], sliced: bool) -> Written:
    """The kernel covers outer keys `lo` to `hi`; or, if `sliced`, those rows of its first loop."""
    source, stages = Source(), list(last.walk())
    lists = {
        stage: _list_class(stage)(source, stage, number, stage is last, coded)
        for number, stage in enumerate(stages)
    }
    _give_probed_sums_slots(lists)
    result = lists[last]
    source.line(f"{result.size} = 0")
    with source.scope(None if last.outer is None else "for key in range(lo, hi):"):
        for stage, rows in lists.items():
            source.line(f"# {rows.name}: {describe(stage)}")
            rows.begin_key()
            if stage.ranked:
                write_rank(rows, lists[stage.ranked], coded)
            for nest in stage.nests:
                NestWriter(source, nest, lists, coded).write(rows, sliced)
            rows.finish()
        for rows in lists.values():
            rows.end_key()
        if last.outer is not None:
            source.line(f"runs[key + 1] = {result.size}")
    source.line(f"return {result.size}")
    if source.faults:
        source.buffers.insert(0, Buffer("fault", REAL, "fixed", times=FAULT_WIDTH))
    return Written(source, stages, result)


def describe(stage: Stage) -> str:
    node = stage.node
    if isinstance(node, Rank):
        return "top-k" if node.limit else "ranking"
    goals = " + ".join(str(len(nest.loops)) for nest in stage.nests)
    if not isinstance(node, Aggregate):
        return f"join of {goals}" + (", pruned" if stage.limit else "")
    how = "hashed" if stage.layout == "hashed" else _list_class(stage).how
    return f"{node.aggregator.name} over a join of {goals}, {how}"


def _list_class(stage: Stage) -> type[RowList]:
    if not isinstance(stage.node, Aggregate):
        return Contenders if stage.limit else RowList
    if stage.adds_rows:
        return BestSums if stage.limit else RowSums
    if not any(column < stage.node.key_count for column in stage.inner):
        return OneGroup
    return Cells if stage.layout == "swept" else Groups


def _give_probed_sums_slots(lists: dict[Stage, RowList]) -> None:
    for loop in (loop for stage in lists for loop in stage.loops):
        if loop.stage and len(loop.keys) > 1 and isinstance(rows := lists[loop.stage], RowSums):
            rows.is_probed = True
