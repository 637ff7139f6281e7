"""The order in which things that depend on one another can be computed."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


def components(roots: Iterable[Key], reads: Callable[[Key], Iterable[Key]]) -> list[list[Key]]:
    """The strongly connected components, each after those that it reads (Tarjan's algorithm)."""
    found: list[list[Key]] = []
    seen: set[Key] = set()
    unfinished: list[Key] = []
    lowest: dict[Key, int] = {}  # the earliest place in `unfinished` that each of them reaches
    path: list[tuple[Key, int, Iterator[Key]]] = []

    def enter(key: Key) -> None:
        seen.add(key)
        lowest[key] = len(unfinished)
        path.append((key, len(unfinished), iter(reads(key))))
        unfinished.append(key)

    for root in roots:
        if root not in seen:
            enter(root)
        while path:
            key, place, rest = path[-1]
            if (other := next(rest, None)) is None:
                path.pop()
                if lowest[key] < place:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[key])
                    continue
                found.append(unfinished[place:])
                del unfinished[place:]
                for member in found[-1]:
                    del lowest[member]
            elif other not in seen:
                enter(other)
            elif other in lowest:
                lowest[key] = min(lowest[key], lowest[other])
    return found
