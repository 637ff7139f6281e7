"""The suite's ratios as a bar chart."""

from pathlib import Path

from pra.bench.measure import Result
from pra.bench.report import show_ratio
from pra.compiler.errors import Error
from pra.files.atomic import replacing

_FASTER, _SLOWER, _TEXT = "#2a78b5", "#d1603d", "#444444"
_AGAINST_OURSELVES = "scaling/", "pieces/", "streams/late-"  # which is not what the axis says


def check(path: str) -> None:
    """Refuses now what `draw` would refuse after minutes of timing."""
    if Path(path).suffix not in (".png", ".svg"):
        raise Error(f"cannot draw {path}", fix="Name a .png or .svg file.")
    try:
        import matplotlib  # noqa: F401
    except ModuleNotFoundError:
        raise Error("a chart needs Matplotlib", fix="Install pdatalog[bench].") from None


def draw(results: list[Result], path: str) -> None:
    from matplotlib.figure import Figure

    bars = [(x, x.ratio) for x in results if x.ratio and not x.name.startswith(_AGAINST_OURSELVES)]
    if not bars:
        raise Error("there is nothing to draw: no job was timed beside a peer")
    ratios, places = [ratio for _, ratio in bars], range(len(bars))
    figure = Figure(figsize=(9, 1.3 + 0.24 * len(bars)), layout="constrained")
    axes = figure.subplots()
    colours = [_FASTER if ratio >= 1 else _SLOWER for ratio in ratios]
    axes.barh(places, [ratio - 1 for ratio in ratios], 0.7, left=1, color=colours)
    for place, (each, ratio) in enumerate(bars):
        label = f" {show_ratio(ratio)}  {each.fastest_peer}"
        axes.text(max(ratio, 1), place, label, va="center", size=8, color=_TEXT, parse_math=False)
    low, high = min(*ratios, 1) / 1.2, max(*ratios, 2)
    high *= (high / low) ** 0.4  # room for the labels
    ticks = [step * 10.0**power for power in range(-4, 5) for step in (1, 2, 5)]
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set(xscale="log", xlim=(low, high), ylim=(len(bars) - 0.4, -0.6), axisbelow=True)
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks], size=9)
    axes.set_yticks(places, [each.name for each, _ in bars], size=9, parse_math=False)
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.grid(axis="x", color="#e8e8e8")
    axes.axvline(1, color=_TEXT, linewidth=0.8)
    axes.spines[:].set_visible(False)
    axes.set_title(
        "The fastest peer's time over pdatalog's (above 1×, pdatalog is faster)", size=11
    )
    machines = dict.fromkeys(each.conditions["machine"] for each, _ in bars)
    axes.set_xlabel("; ".join(machines), size=8, color=_TEXT, parse_math=False)
    with replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:], dpi=130, metadata={"Date": None})
