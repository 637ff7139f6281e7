"""A program with its training data: call it with the rest."""

import warnings
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from pra.compiler.bag import Bag
from pra.compiler.errors import Error
from pra.compiler.ir.plan import Plan
from pra.compiler.runtime.executable import Bound
from pra.convert import to_bag
from pra.relation import Relation

if TYPE_CHECKING:
    from pra.program import Program


class Model:
    """Made by `Program.bind`. It keeps its own copy of the data, and serves many threads."""

    def __init__(self, program: "Program", data: Mapping[str, Relation]) -> None:
        self.program, self.data = program, dict(data)
        executable = program.executable(data)
        self.plan = executable.plan
        self.bound = executable.bind(_bags(self.data, self.plan))
        self.inputs = tuple(name for name in self.plan.inputs if name not in data)

    @staticmethod
    def of(program: "Program", data: Mapping[str, Any]) -> "Model":
        relations = {}
        for name, bag in _converted(program, data).items():
            tokeniser = getattr(data[name], "tokeniser", None)
            relations[name] = Relation(bag.copy(), tokeniser=tokeniser)
        model = Model(program, relations)
        _warn_of_strangers(model.bound, data)
        return model

    @staticmethod
    def run_once(program: "Program", data: Mapping[str, Any]) -> Relation:
        executable = program.executable(data)
        plan = executable.plan
        program.require(plan, data)
        bound = executable.bind({n: to_bag(data[n], port) for n, port in plan.inputs.items()})
        documented = (name for name, port in plan.inputs.items() if port.columns)
        _warn_of_strangers(bound, [name for name in documented if not name.startswith("test_")])
        return Relation(bound.call({}), plan.columns)

    def __repr__(self) -> str:
        given = ", ".join(f"{name}: {len(rows):,} rows" for name, rows in self.data.items())
        return f"<pra.Model {self.plan.name}({', '.join(self.inputs)}), bound to {given or 'nothing'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.program, self.data)

    def __call__(self, /, **data: Any) -> Relation:
        return Relation(self.bound.call(self.call_bags(data)), self.plan.columns)

    def call_bags(self, data: Mapping[str, Any]) -> dict[str, Bag]:
        """A call's data, checked and converted."""
        plan, bags = self.plan, {}
        for name, rows in data.items():
            port = plan.inputs[name] if name in self.inputs else plan.optional.get(name)
            if port:
                bags[name] = to_bag(rows, port)
            elif name != "test_doc" or name in self.data:
                takes = ", ".join((*self.inputs, *plan.optional)) or "nothing"
                raise Error(
                    f"`{name}` is not an input of this model's calls, which take {takes}",
                    fix="bind() settled all other names. Give it there instead.",
                )
        self.program.require(plan, bags.keys() | self.data.keys())
        return bags

    def query(self, predicate: str, /, **data: Any) -> Relation:
        """Any predicate or query, of the program or the dictionary. Give `data` if it needs more."""
        if settled := data.keys() & self.data.keys():
            raise Error(f"`{min(settled)}` was given to bind(), so a query cannot give it again")
        given = {**self.data, **data}
        executable = self.program.executable(given, predicate)
        plan = executable.plan
        self.program.require(plan, given)
        bound = executable.bind({n: to_bag(given[n], port) for n, port in plan.inputs.items()})
        return Relation(bound.call({}), plan.columns)


def _bags(data: Mapping[str, Relation], plan: Plan) -> dict[str, Bag]:
    return {name: rows.bag for name, rows in data.items() if name in plan.inputs}


def _converted(program: "Program", data: Mapping[str, Any]) -> dict[str, Bag]:
    """Data that the result does not read is kept too, since a query may."""
    ports = program.plan(data).inputs
    return {
        name: to_bag(rows, ports.get(name) or program.executable(data, name).plan.inputs[name])
        for name, rows in data.items()
    }


def _warn_of_strangers(bound: Bound, training: Collection[str]) -> None:
    for (a, at), (b, bt) in bound.strangers(training):
        warnings.warn(
            f"column {at + 1} of {a} is joined with column {bt + 1} of {b}, but they share no"
            " value: are the columns swapped?",
            stacklevel=4,
        )
