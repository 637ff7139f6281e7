"""Times one program on its data: stage by stage, and kernel by kernel."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter
from typing import Any

from pra.bench.meters import show_bytes, show_time, watching
from pra.compiler.frontend import lower, parse
from pra.compiler.runtime.evaluator import Event
from pra.compiler.runtime.explain import summary, title
from pra.convert import to_bags
from pra.program import Program

_RUNNING = "bind", "first call"  # the stages in which plans are optimised and kernels compiled


@dataclass
class Timing:
    """A stage or a kernel. Its first time is the cold one."""

    name: str
    seconds: list[float] = field(default_factory=list)
    rows: int | None = None
    bytes: int = 0
    does: str = ""

    @property
    def warm(self) -> float | None:
        return median(self.seconds[1:]) if self.seconds[1:] else None

    def cells(self) -> list[str]:
        warm = "" if self.warm is None else show_time(self.warm)
        rows = "" if self.rows is None else f"{self.rows:,}"
        return [self.name, show_time(self.seconds[0]), warm, rows, show_bytes(self.bytes)]


@dataclass
class Profile:
    stages: dict[str, Timing] = field(default_factory=dict)
    kernels: dict[tuple[str, str], Timing] = field(default_factory=dict)

    @property
    def compiling(self) -> float:
        """What the cold pass spent on optimising and compiling: its excess over a warm one."""
        stages = (self.stages[name] for name in _RUNNING)
        return max(0, sum(each.seconds[0] - (each.warm or 0) for each in stages))

    @contextmanager
    def stage(self, name: str) -> Iterator[Timing]:
        timing = self.stages.setdefault(name, Timing(name))
        if timing.seconds:  # warm times go without the memory sampler
            start = perf_counter()
            yield timing
            timing.seconds.append(perf_counter() - start)
        else:
            with watching() as usage:
                yield timing
            timing.seconds, timing.bytes = [usage.seconds], usage.added

    def note(self, phase: str, events: list[Event]) -> None:
        for event in events:
            fresh = Timing(f"{phase}: {title(event.step)}", does=summary(event.step))
            timing = self.kernels.setdefault((phase, event.step.node.digest), fresh)
            timing.seconds.append(event.seconds)
            timing.rows, timing.bytes = event.rows, event.bytes


def profile(program: Program, read: Callable[[], Mapping[str, Any]], runs: int) -> Profile:
    """One cold pass and `runs` warm ones. Inputs named test_... go to calls, the rest to bind."""
    found = Profile()
    with found.stage("read"):
        data = read()
    executable = program.executable(data)
    ports = executable.plan.inputs
    program.require(executable.plan, data)
    for _ in range(1 + runs):
        with found.stage("parse"):
            syntax = parse(program.text, program.origin)
        with found.stage("lower"):
            lower(syntax, output=program.output, params=program.params, given=data, strict=True)
        with found.stage("convert") as timing:
            bags = to_bags(data, ports, program.threads)
        timing.rows = sum(bag.size for bag in bags.values())
        later = {name: bags.pop(name) for name in ports if name.startswith("test_")}
        at_bind, at_call = list[Event](), list[Event]()
        with found.stage("bind") as timing:
            bound = executable.bind(bags, at_bind)
        timing.rows = sum(event.rows for event in at_bind)
        # The first call also builds the indexes on bound data.
        for name, log in (("first call", at_call), ("call", list[Event]())):
            with found.stage(name) as timing:
                timing.rows = bound.call(later, log).size
        found.note("bind", at_bind)
        found.note("call", at_call if len(timing.seconds) == 1 else log)
    return found
