"""Runs a split plan. One algebra serves both sites: batches on a machine, and a cluster."""

import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from pra.compiler.bag import Bag
from pra.compiler.ir.nodes import Node
from pra.compiler.ir.plan import Plan
from pra.compiler.partition import Part, plan_of
from pra.compiler.splitting import Keys, Splitting, inputs_of
from pra.pieces import tasks
from pra.pieces.planning import ORDERED, Data, content, split
from pra.pieces.sources import Source, piece_to_bag

Work = Any  # a site's handle on a value that it has computed, or will

_MERGED_AT_ONCE = 4


class Site(Protocol):
    @property
    def threads(self) -> int: ...

    def submit(self, function: Callable[..., Any], *arguments: Work) -> Work: ...

    def put(self, value: Any) -> Work: ...

    def keep(self, work: Work) -> Work:
        """Finishes the work, and holds its value at the site."""

    def fetch(self, work: Work) -> Any: ...

    def cut(self, source: Source, key: int | None, count: int) -> list[Work]:
        """The source's rows, as tables. With a key there are `count`, chosen by its value."""


class OnePlace(UserWarning):
    """Some rows cannot stay in pieces."""


@dataclass
class _Holdings:
    """The bags at a site, by the name of the input that reads them."""

    whole: dict[str, Work] = field(default_factory=dict)
    pieces: dict[str, list[Work]] = field(default_factory=dict)
    counts: dict[int, int] = field(default_factory=dict)  # of pieces, for each type of key

    def copy(self) -> "_Holdings":
        return _Holdings(self.whole.copy(), self.pieces.copy(), self.counts.copy())


class Rounds:
    """A plan and its bound data at a site. What no call changes is computed once."""

    def __init__(self, plan: Plan, data: Data, site: Site) -> None:
        self.plan, self.data, self.site = plan, data, site
        self._held = _Holdings()
        self._stages: dict[tuple[object, ...], Work] = {}
        self._lock = threading.Lock()
        splitting = split(plan, data, {})
        self._keys = splitting.keys
        self._load(data, splitting.keys, self._held)
        later = {*plan.inputs, *plan.optional}.difference(data)
        self._merge_all(splitting, self._held, later, is_call=False)

    def call(self, data: Data) -> list[Work]:
        """The result's bags, which are not yet fetched."""
        splitting = split(self.plan, {**self.data, **data}, self._keys)
        with self._lock:
            held, varying = self._held.copy(), set(data)
            self._load(data, splitting.keys, held)
            self._merge_all(splitting, held, varying, is_call=True)
            bags = self._each(splitting.last, held, varying)
            return bags if len(bags) > 1 else [self.site.keep(bags[0])]

    def _load(self, data: Data, keys: Keys, held: _Holdings) -> None:
        site = self.site
        sources = {name: rows for name, rows in data.items() if isinstance(rows, Source)}
        for name, source in sorted(sources.items(), key=lambda item: -item[1].count):
            key, count, node = keys.get(name), source.count, source.port.node
            if key is not None:
                count = held.counts.setdefault(node.types[key], count)
            convert = partial(piece_to_bag, source.port, source.origin)
            bags = [site.submit(convert, table) for table in site.cut(source, key, count)]
            if name in keys:
                held.pieces[name] = bags
            else:
                tasks.require_room(f"all of {name}", source.rows, node.arity)
                held.whole[name] = self._merged(bags, node, f"all of {name}", ORDERED)
        held.whole |= {name: site.put(rows) for name, rows in data.items() if name not in sources}

    def _merge_all(
        self, splitting: Splitting, held: _Holdings, varying: set[str], is_call: bool
    ) -> None:
        """Adds each part's rows to `held`, and its name to `varying` if a call may change them."""
        for part in (part for parts in splitting.rounds for part in parts):
            name = part.input.name
            if any(each.name in varying for each in inputs_of(part.node)):
                varying.add(name)
                if is_call:
                    held.whole[name] = self._computed(part, held, varying)
            elif name not in held.whole:  # a part's name stands for its content
                held.whole[name] = self._held.whole[name] = self._computed(part, held, varying)

    def _computed(self, part: Part, held: _Holdings, varying: set[str]) -> Work:
        bags = self._each(part.node, held, varying)
        notice = None if part.merge else "what reads them cannot be split on their key"
        return self._merged(bags, part.merge or part.input, content(part.node), notice)

    def _merged(self, bags: list[Work], node: Node, what: str, notice: str | None) -> Work:
        """Merges neighbours, as a tree: few bags are held at once, and their order is kept."""
        if notice and len(bags) > 1:
            warnings.warn(f"{what} will be held in one place: {notice}", OnePlace, stacklevel=2)
        merge, stage = partial(tasks.merge, what), self._stage(node, {}, {})
        while len(bags) > 1:
            starts = range(0, len(bags), _MERGED_AT_ONCE)
            bags = [self.site.submit(merge, stage, *bags[i : i + _MERGED_AT_ONCE]) for i in starts]
        return self.site.keep(bags[0])

    def _each(self, node: Node, held: _Holdings, varying: set[str]) -> list[Work]:
        """The node's rows for each piece. Whatever many tasks have in common is bound only once:
        a model for all batches, and a shard of an index for all calls."""
        site, arities = self.site, {each.name: each.arity for each in inputs_of(node)}
        cut = [name for name in arities if name in held.pieces]
        given = [name for name in arities if name in varying] or cut
        common = {name: held.whole[name] for name in arities if name not in (*cut, *given)}
        own = [name for name in cut if name not in given]

        def bag(name: str, number: int) -> Work:
            if name not in cut:
                return held.whole[name]
            pieces = held.pieces[name]
            return pieces[number] if number < len(pieces) else site.put(Bag.empty(arities[name]))

        results = []
        for number in range(max((len(held.pieces[name]) for name in cut), default=1)):
            stage = self._stage(node, common, {name: bag(name, number) for name in own}, number)
            bags = (bag(name, number) for name in given)
            results.append(site.submit(partial(tasks.call, given), stage, *bags))
        return results

    def _stage(
        self, node: Node, common: Mapping[str, Work], own: Mapping[str, Work], number: int = 0
    ) -> Work:
        site, stages, key = self.site, self._stages, (node, *common)
        if key not in stages:
            empty = site.submit(partial(tasks.Stage.of, plan_of(node, self.plan), site.threads, {}))
            stages[key] = site.keep(
                site.submit(partial(tasks.give, list(common)), empty, *common.values())
            )
        if not own:
            return stages[key]
        shard = (*key, number, *own)
        if shard not in stages:
            stages[shard] = site.submit(partial(tasks.give, list(own)), stages[key], *own.values())
        return stages[shard]
