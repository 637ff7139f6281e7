import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pra.cli import _classifier as shared
from pra.cli import _options as options
from pra.compiler.errors import Error

if TYPE_CHECKING:
    from pra.streams import Stream

_LARGEST = sys.float_info.max  # JSON has no infinity


@click.command()
@click.argument("action", type=click.Choice(["learn", "classify", "test-then-train"]))
@click.argument("source", default="-")
@click.option("--model", metavar="FILE", help="Loaded if it is there, and saved when learning.")
@click.option(
    "--checkpoint",
    "seconds",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=60,
    show_default=True,
    help="How often to save the model.",
)
@click.option("--resume", is_flag=True, help="Pass over the lines that the model has read.")
@click.option("--strict", is_flag=True, help="Stop at the first bad line.")
@click.option("--missing", metavar="VALUE", multiple=True, help="It stands for no value.")
@shared.choices
@options.threads
def command(
    action: str,
    source: str,
    model: str | None,
    strict: bool,
    missing: tuple[str, ...],
    choices: dict[str, Any],
    threads: int | None,
    **saving: Any,
) -> None:
    """Learn from JSON Lines, classify them, or test and then train on each.

    SOURCE is a file, or by default standard input. A nested key is the column outer.inner. Bad
    lines are reported by number, and make the exit status 2.
    """
    from pra.streams import Stream

    bad = 0

    def report(_: int, error: Error) -> None:
        nonlocal bad
        bad += 1
        click.echo(f"Bad line: {error.message if bad > 1 else error}", err=True)

    if not model and (action == "classify" or saving["resume"]):
        raise Error("there is no model to start from", fix="Name one with --model.")
    if action == "classify" and saving["resume"]:
        raise Error("--resume is for learning: classifying leaves no mark on the model")
    if model and not Path(model).parent.is_dir():
        raise Error(f"there is no folder for {model}")
    saved = model if model and (action == "classify" or Path(model).exists()) else None
    classifier = shared.classifier(
        choices | ({"missing": missing} if missing else {}), saved, threads
    )
    stream = Stream(
        classifier, source, on_bad=None if strict else report, checkpoint=model, **saving
    )
    if action == "classify":
        _classify(stream)
    elif action == "learn":
        stream.learn()
        click.echo(f"items learnt: {classifier.seen:,}" if model else classifier, err=bool(model))
    else:
        _test_then_train(stream)
    for name in dict.fromkeys(classifier.schema.choices.named):
        if name not in classifier.schema.kinds:
            click.echo(f"Warning: no line that was learnt has `{name}`", err=True)
    if bad:
        raise Error(f"bad lines left out: {bad:,}")


def _classify(stream: "Stream") -> None:
    import polars as pl

    for frame in stream.classify():
        finite = frame.with_columns(pl.col("^log_ratio$").clip(-_LARGEST, _LARGEST))
        click.echo(finite.write_ndjson().encode(), nl=False)


def _test_then_train(stream: "Stream") -> None:
    right = total = 0
    for answer in stream.test_then_train():
        if (ratio := answer.pop("log_ratio")) is not None:
            answer["log_ratio"] = math.copysign(min(abs(ratio), _LARGEST), ratio)
        print(json.dumps(answer, separators=(",", ":")), flush=True)
        right, total = right + (answer["class"] == answer["truth"]), total + 1
    if total:
        click.echo(
            f"errors: {total - right:,} of {total:,} (accuracy {right / total:.1%})", err=True
        )
