"""Searches of one graph from many starts. Row i of `offsets` and `targets` has node i's edges.

Start s has the seeds `seed_offsets[s]:seed_offsets[s + 1]`. A search stops between two starts, once
it is short of room or has run for a while, and returns the next start and the rows that it wrote.
"""

from pra.kernels.indexes import rows_of
from pra.kernels.jit import Array, helper, kernel

_STEPS = 30_000_000  # in one call, so that Ctrl-C does not wait


@kernel("counts", "marks", "found")
def reach(
    lo: int, hi: int, seed_offsets: Array, seeds: Array, offsets: Array, targets: Array,
    counts: Array, marks: Array, found: Array,
) -> tuple[int, int]:  # fmt: skip
    """Breadth first, with the result as its own queue. Distinct seeds come first, in order."""
    size = steps = 0
    for start in range(lo, hi):
        if size + len(marks) >= len(found) or steps > _STEPS:
            return start, size
        first = at = size
        for node in seeds[seed_offsets[start] : seed_offsets[start + 1]]:
            found[size] = node
            size += marks[node] != start + 1
            marks[node] = start + 1
        while at < size:
            begin, end = rows_of(offsets, found[at] + 0)
            at += 1
            steps += end - begin + 1
            for node in targets[begin:end]:
                found[size] = node
                size += marks[node] != start + 1
                marks[node] = start + 1
        counts[start] = size - first
    return hi, size


@helper
def _push(keys: Array, nodes: Array, size: int, key: float, node: int) -> None:
    while size and keys[(size - 1) >> 1] < key:
        keys[size], nodes[size] = keys[(size - 1) >> 1], nodes[(size - 1) >> 1]
        size = (size - 1) >> 1
    keys[size], nodes[size] = key, node


@helper
def _pop(keys: Array, nodes: Array, size: int) -> None:
    """Removes the largest, which leaves `size` entries."""
    key, node, at = keys[size], nodes[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += keys[child + 1] > keys[child]
        if keys[child] <= key:
            break
        keys[at], nodes[at] = keys[child], nodes[child]
        at = child
    keys[at], nodes[at] = key, node


@kernel("counts", "marks", "best", "keys", "nodes", "found", "results")
def best_paths(
    lo: int, hi: int, seed_offsets: Array, seeds: Array, offsets: Array, targets: Array,
    seed_weights: Array, weights: Array, best: Array, keys: Array, nodes: Array,
    counts: Array, marks: Array, found: Array, results: Array,
) -> tuple[int, int]:  # fmt: skip
    """Dijkstra's search for the largest products. Seeds are distinct, and no edge raises one."""
    size = steps = 0
    for start in range(lo, hi):
        if size + len(marks) >= len(found) or steps > _STEPS:
            return start, size
        first, waiting = size, 0
        for at in range(seed_offsets[start], seed_offsets[start + 1]):
            marks[seeds[at]], best[seeds[at]] = start + 1, seed_weights[at]
            _push(keys, nodes, waiting, seed_weights[at], seeds[at])
            waiting += 1
        while waiting:
            key, node = keys[0], nodes[0]
            waiting -= 1
            _pop(keys, nodes, waiting)
            if key < best[node]:
                continue
            found[size], results[size] = node, key
            size += 1
            begin, end = rows_of(offsets, node + 0)
            steps += end - begin + 20
            for edge in range(begin, end):
                target, weight = targets[edge], key * weights[edge]
                if marks[target] != start + 1 or weight > best[target]:
                    marks[target], best[target] = start + 1, weight
                    _push(keys, nodes, waiting, weight, target)
                    waiting += 1
        counts[start] = size - first
    return hi, size


@kernel("waiting", "residues", "totals", "peaks")
def spread(
    lo: int, hi: int, sweeps: int, runs: Array, found: Array, offsets: Array, targets: Array,
    weights: Array, waiting: Array, residues: Array, totals: Array, peaks: Array,
) -> None:  # fmt: skip
    """Sums over paths: each row that a start reaches takes in its residue, and passes it on.

    What is passed forwards goes on in the same sweep (Gauss-Seidel), which halves the sweeps.
    """
    for start in range(lo, hi):
        first, last = runs[start], runs[start + 1]
        for at in range(first, last):
            waiting[found[at]] = residues[at]
        for _ in range(sweeps):
            for at in range(first, last):
                node = found[at]
                change = waiting[node]
                if change != 0.0:
                    waiting[node] = 0.0
                    totals[at] += change
                    peaks[at] = max(peaks[at], abs(change))
                    for edge in range(offsets[node], offsets[node + 1]):
                        waiting[targets[edge]] += change * weights[edge]
        for at in range(first, last):
            residues[at] = waiting[found[at]]
