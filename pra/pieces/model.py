"""Binding and calling, where some of the data is in pieces."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from pra.compiler.errors import Error
from pra.compiler.runtime.executable import Executable
from pra.convert import to_bag
from pra.model import Model, port_of
from pra.pieces.machine import Machine
from pra.pieces.planning import Data, check, opened
from pra.pieces.result import Pieces
from pra.pieces.rounds import Rounds, Site
from pra.pieces.sources import Source, is_in_pieces, is_on_dask
from pra.relation import Relation

if TYPE_CHECKING:
    from pra.program import Program


class Spread:
    """Bound data, taken to whichever site a call needs."""

    def __init__(self, executable: Executable, data: Mapping[str, Any]) -> None:
        ports = executable.plan.inputs
        self._executable = executable
        self._data = {name: opened(data[name], ports[name]) for name in ports if name in data}
        self._rounds: Rounds | None = None

    def rounds(self, given: Data) -> Rounds:
        data = {**self._data, **given}
        check(self._executable, data)
        site: Site = Machine(self._executable.threads)
        if any(isinstance(rows, Source) and is_on_dask(rows.data) for rows in data.values()):
            from pra.pieces.cluster import Cluster

            site = Cluster.current()
        rounds = self._rounds
        if rounds is None or rounds.site != site:
            rounds = self._rounds = Rounds(self._executable.plan, self._data, site)
        return rounds

    def call(self, given: Data) -> Pieces:
        rounds = self.rounds(given)
        return Pieces(rounds.site, rounds.call(given), rounds.plan.columns)


class SpreadModel(Model):
    """A model that was bound to data in pieces. It holds what it has learnt, but not the rows."""

    def __init__(self, program: "Program", data: Mapping[str, Any]) -> None:
        self._describe(program, data)
        self._given = {
            name: rows
            if is_in_pieces(rows)
            else Relation(to_bag(rows, port_of(program, data, name)).copy())
            for name, rows in data.items()
        }
        self._spread = Spread(program.executable(data), self._given)
        self._spread.rounds({})

    def __repr__(self) -> str:
        given = ", ".join(self._given)
        return f"<pra.Model {self.plan.name}({', '.join(self.inputs)}) of {given}, in pieces>"

    def __call__(self, /, **data: Any) -> Relation:
        return self._spread.call(self._converted(data, opened))

    def _bound_data(self) -> Mapping[str, Any]:
        return self._given

    @property
    def _learning(self) -> NoReturn:  # type: ignore[override]
        raise Error(
            "a model that was bound to data in pieces does not hold its rows, which this needs",
            fix="Take what it has learnt with query(), and bind an ordinary model to that.",
        )
