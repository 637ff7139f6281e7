"""A program with its training data: call it with the rest, or go on teaching it."""

import os
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from pra.compiler.bag import Bag
from pra.compiler.errors import Error
from pra.compiler.ir.plan import Port
from pra.compiler.runtime.executable import Bound
from pra.convert import to_bag, to_bags
from pra.learning import Learning
from pra.pieces import is_in_pieces
from pra.relation import Relation

if TYPE_CHECKING:
    from pra.pieces.model import Spread
    from pra.program import Program

T = TypeVar("T")


class Model:
    """Made by `Program.bind` and `pra.load`. It serves many threads, during updates too."""

    def __init__(self, program: "Program", data: Mapping[str, Relation]) -> None:
        """The relations become the model's own: nothing else may change their arrays."""
        self._describe(program, data)
        bags = {name: rows.bag for name, rows in data.items()}
        self._learning = Learning(program.executable(data), bags, program.origin)
        # For calls on data in pieces, and the state of learning that it was made from.
        self._for_pieces: tuple[Bound, Spread] | None = None

    def _describe(self, program: "Program", data: Mapping[str, Any]) -> None:
        self.program, self.plan = program, program.plan(data)
        self.tokenisers = {name: getattr(rows, "tokeniser", None) for name, rows in data.items()}
        self.inputs = tuple(name for name in self.plan.inputs if name not in data)

    @property
    def data(self) -> dict[str, Relation]:
        """All the rows that the model has learnt."""
        bags = self._learning.snapshot()
        return {name: Relation(bag, tokeniser=self.tokenisers[name]) for name, bag in bags.items()}

    @property
    def bound(self) -> Bound:
        return self._learning.bound()

    def __repr__(self) -> str:
        given = ", ".join(f"{name}: {len(rows):,} rows" for name, rows in self.data.items())
        return f"<pra.Model {self.plan.name}({', '.join(self.inputs)}) of {given or 'no data'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.program, self.data)

    def __call__(self, /, **data: Any) -> Relation:
        if any(map(is_in_pieces, data.values())):
            return self._call_in_pieces(data)
        bags = self.call_bags(data)
        return Relation(self.bound.call(bags), self.plan.columns)

    def _call_in_pieces(self, data: Mapping[str, Any]) -> Relation:
        from pra.pieces.model import Spread
        from pra.pieces.planning import opened

        bound, known = self.bound, self._for_pieces
        if known is None or known[0] is not bound:
            executable = self.program.executable(self.tokenisers)
            known = self._for_pieces = bound, Spread(executable, self.data)
        return known[1].call(self._converted(data, opened))

    def call_bags(self, data: Mapping[str, Any]) -> dict[str, Bag]:
        """A call's data, checked and converted."""
        return self._converted(data, to_bag)

    def _converted(
        self, data: Mapping[str, Any], convert: Callable[[Any, Port], T]
    ) -> dict[str, T]:
        plan, bags = self.plan, {}
        for name, rows in data.items():
            port = plan.inputs[name] if name in self.inputs else plan.optional.get(name)
            if port:
                bags[name] = convert(rows, port)
            elif name != "test_doc" or name in self.tokenisers:
                takes = ", ".join((*self.inputs, *plan.optional)) or "nothing"
                raise Error(
                    f"`{name}` is not an input of this model's calls, which take {takes}",
                    fix="bind() settled all other names. Give it there, or add rows with update().",
                )
        self.program.require(plan, bags.keys() | self.tokenisers.keys())
        return bags

    def query(self, predicate: str, /, **data: Any) -> Relation:
        """Any predicate or query, of the program or the dictionary. `data` adds a call's inputs."""
        if settled := data.keys() & self.tokenisers.keys():
            raise Error(f"`{min(settled)}` was given to bind(), so a query cannot give it again")
        return run(self.program, {**self._bound_data(), **data}, predicate)

    def _bound_data(self) -> Mapping[str, Any]:
        return self.data

    def update(self, /, **rows: Any) -> "Model":
        """Adds rows to bound relations, as if they had been there from the start."""
        self._learning.add(self._changes(rows))
        return self

    def retract(self, /, **rows: Any) -> "Model":
        """Takes learnt rows back. It is an error, and changes nothing, if one is not there."""
        self._learning.remove(self._changes(rows))
        return self

    def _changes(self, rows: Mapping[str, Any]) -> dict[str, Bag]:
        bound = self.tokenisers
        if unknown := rows.keys() - bound.keys():
            name = min(unknown)
            raise Error(
                f"`{name}` was not given to bind(), which got {', '.join(bound) or 'nothing'}",
                fix=f"To start with no rows, bind({name}=[]).",
            )
        return {name: to_bag(rows[name], port_of(self.program, bound, name)) for name in rows}

    def why(self, row: tuple[Any, ...], /, top: int | None = 10, **data: Any) -> Any:
        """The rows that contributed most to one row of the result. See `pra.why.why`."""
        from pra.why import why

        return why(self, row, top, data)

    def save(self, path: "str | os.PathLike[str]") -> None:
        """Writes one file, whole or not at all, for `pra.load`."""
        from pra.saving import save

        save(self, path)


def bind(program: "Program", data: Mapping[str, Any]) -> Model:
    if any(map(is_in_pieces, data.values())):
        from pra.pieces.model import SpreadModel

        return SpreadModel(program, data)
    relations = {}
    for name, rows in data.items():
        bag = to_bag(rows, port_of(program, data, name))
        relations[name] = Relation(bag.copy(), tokeniser=getattr(rows, "tokeniser", None))
    model = Model(program, relations)
    _warn_of_strangers(model.bound, data)
    return model


def run(program: "Program", data: Mapping[str, Any], query: str | None = None) -> Relation:
    """Computes a result in one go, which needs no copy of the data."""
    executable = program.executable(data, query)
    plan = executable.plan
    program.require(plan, data)
    if any(map(is_in_pieces, data.values())):
        from pra.pieces.model import Spread

        return Spread(executable, data).call({})
    bound = executable.bind(to_bags(data, plan.inputs, program.threads))
    documented = (name for name, port in plan.inputs.items() if port.columns and not query)
    _warn_of_strangers(bound, [name for name in documented if not name.startswith("test_")])
    return Relation(bound.call({}), plan.columns)


def port_of(program: "Program", given: Collection[str], name: str) -> Port:
    """Data that the result does not read is kept too, since a query may read it."""
    return program.plan(given).inputs.get(name) or program.executable(given, name).plan.inputs[name]


def _warn_of_strangers(bound: Bound, training: Collection[str]) -> None:
    for (a, at), (b, bt) in bound.strangers(training):
        warnings.warn(
            f"column {at + 1} of {a} is joined with column {bt + 1} of {b}, but they share no"
            " value: are the columns swapped?",
            stacklevel=4,
        )
