"""The suite's results as lines for a terminal, and as a Markdown page."""

from collections.abc import Callable

from pra.bench.measure import OURS, Result, Side, family_means
from pra.bench.meters import show_bytes, show_time

_HEADINGS = "job", OURS, "fastest peer", "its time", "ratio", "target", "first run", "memory"
_LEGEND = """\
Times are medians of warm runs, ± half their range, with conversion in and out counted. The ratio \
is the fastest peer's time over ours, so below 1 we are slower. The first run includes loading or \
compiling code, and memory is how far the process grew during it; both are ours / the peer's."""


def line(result: Result) -> str:
    name, ours, peer, theirs, ratio, target, first, memory = _cells(result)
    if result.failure:
        return f"{name:<34} FAILED: {result.failure}"
    against = f"{ratio} {peer} ({theirs}); " if peer else ""
    skipped = f"; skipped {', '.join(result.skipped)}" if result.skipped else ""
    return (
        f"{name:<34} {ours:<14} {against}target {target or 'none'};"
        f" first run {first}; memory {memory}{skipped}"
    )


def means(results: list[Result]) -> list[str]:
    return [
        f"Geometric mean of {count} {family} jobs: {show_ratio(mean)} (target {target:g}×"
        f"{'' if mean >= target else ', missed'})."
        for family, (mean, target, count) in family_means(results).items()
    ]


def markdown(results: list[Result]) -> str:
    rows = [_HEADINGS, ("---",) * len(_HEADINGS), *map(_cells, results)]
    parts = ["\n".join(_row(*row) for row in rows), *means(results), _LEGEND]
    if skipped := sorted({name for each in results for name in each.skipped}):
        parts.append(f"Not installed, so skipped: {'; '.join(skipped)}.")
    groups: dict[str, list[str]] = {}
    for each in results:
        groups.setdefault(_conditions(each), []).append(each.name)
    for conditions, names in groups.items():
        parts.append(conditions if len(groups) == 1 else f"{', '.join(names)}: {conditions}")
    data = (_row(each.name, each.about) for each in results if each.about)
    parts.append("\n".join([_row("job", "data"), _row("---", "---"), *data]))
    return "\n\n".join(parts) + "\n"


def show_ratio(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 2 else 2}f}×"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _conditions(result: Result) -> str:
    given = result.conditions
    versions = ", ".join(f"{name} {version}" for name, version in given["versions"].items())
    return f"Measured by `{given['command']}` on {given['machine']}, with {versions}."


def _cells(result: Result) -> tuple[str, ...]:
    if result.failure:
        return result.name, "failed", *[""] * (len(_HEADINGS) - 2)
    peer, ratio = result.fastest_peer, result.ratio
    sides = [result.sides[name] for name in (OURS, peer) if name]

    def both(show: Callable[[Side], str]) -> str:
        return " / ".join(map(show, sides))

    return (
        result.name,
        _time(sides[0]),
        peer or "",
        _time(sides[1]) if peer else "",
        show_ratio(ratio) if ratio else "",
        _target(result),
        both(lambda side: show_time(side.first_seconds)),
        f"{show_bytes(sides[0].peak_bytes)} in all"
        if result.most_bytes
        else both(lambda side: show_bytes(side.first_bytes)),
    )


def _time(side: Side) -> str:
    return show_time(side.median) + (f" ±{side.spread:.0%}" if len(side.seconds) > 1 else "")


def _target(result: Result) -> str:
    targets = [
        f"{result.target:g}×" if result.target else "",
        f"under {show_time(result.most_seconds)}" if result.most_seconds else "",
        f"under {show_bytes(result.most_bytes)}" if result.most_bytes else "",
        "missed" if result.is_met is False else "",
    ]
    return ", ".join(filter(None, targets))
