"""Shows a program at each stage of the compiler."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pra.compiler.bag import Bag
from pra.compiler.errors import Error
from pra.compiler.ir.printing import show
from pra.compiler.runtime.evaluator import Event
from pra.compiler.runtime.executable import Executable
from pra.compiler.runtime.explain import methods, sources, updates
from pra.convert import to_bag
from pra.pieces.planning import describe, sampled

if TYPE_CHECKING:
    from pra.program import Program

STAGES = ("algebra", "methods", "optimised", "source", "updates", "pieces")


def explain(program: "Program", stage: str | None, data: Mapping[str, Any]) -> str:
    if stage not in (None, *STAGES):
        raise Error(f"there is no stage {stage!r}", fix=f"Choose from {', '.join(STAGES)}.")
    plan = program.plan(data)
    texts = {"algebra": show(plan.root)}
    if stage in (None, "pieces"):
        texts["pieces"] = describe(plan, data)
    data = sampled(plan, data)
    # Inputs without data are what each call gives. With no data at all, the dictionary's
    # convention says which those are.
    later = [n for n in plan.inputs if n not in data and (data or n.startswith("test_"))]
    bags = {
        name: to_bag(data[name], port) if name in data else Bag.empty(port.node.arity)
        for name, port in plan.inputs.items()
    }
    executable = Executable(plan, program.threads)
    if stage in (None, "methods"):
        texts["methods"] = methods(executable, bags, plan.inputs.keys() - data.keys())
    calls = {name: bags.pop(name) for name in later}
    if stage in (None, "updates"):
        texts["updates"] = updates(executable, bags)
    if stage in (None, "optimised", "source"):
        at_bind, at_call = list[Event](), list[Event]()
        bound = executable.bind(bags, at_bind)
        bound.call(calls, at_call)
        texts["optimised"] = show(bound.first_strategy.root)
        texts["source"] = f"{sources('bind', at_bind)}\n{sources('each call', at_call)}".strip()
    return texts[stage] if stage else "\n\n".join(f"== {name} ==\n{texts[name]}" for name in STAGES)
