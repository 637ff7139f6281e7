"""What the mood classifier and the keyword filter share: messages, balancing and scores."""

import argparse
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pra.tables import Classifier
from pra.text import Tokeniser

Example = dict[str, Any]  # text, label and times
SAMPLE = Path(__file__).with_name("messages.jsonl")
_BUFFER, _BATCH = 10_000, 1000


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("train", nargs="?", default=SAMPLE, help="JSON Lines; by default a model-written sample")
    add("--test", help="JSON Lines to classify; by default the same")
    add("--text", default="text", help="the key of a message's text, such as tweet.body")
    add("--truth", help="the key of a true label: print scores instead of messages")
    add("--words", default="zipf", choices=["zipf", "text"], help="the words' distribution")
    return parser


def messages(path: str | Path) -> Iterator[dict[str, Any]]:
    with open(path, encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            try:
                yield from [json.loads(line)] if line.strip() else []
            except ValueError as error:
                raise SystemExit(f"{path}, line {number}: {error}") from None


def field(message: Any, key: str) -> Any:
    try:
        for part in key.split("."):
            message = message[part]
    except (KeyError, TypeError):
        raise SystemExit(f"a message has no key {key}: {message!r:.80}") from None
    return message


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def balanced(examples: Iterable[Example], classes: Sequence[str]) -> Iterator[Example]:
    """Passes a token round the classes, so that each is learnt equally often, repeats included.

    An example waits in its class's buffer for the token. A full buffer loses its oldest.
    """
    waiting: dict[str, deque[Example]] = {label: deque(maxlen=_BUFFER) for label in classes}
    for example in examples:
        waiting[example["label"]].append(dict(example))
        while all(waiting.values()):
            turns = min(queue[0]["times"] for queue in waiting.values())
            for queue in waiting.values():
                yield queue[0] | {"times": turns}
                queue[0]["times"] -= turns
                if not queue[0]["times"]:
                    queue.popleft()


def trained(examples: Iterator[Example], distribution: str, tokeniser: Tokeniser) -> Classifier:
    classifier = Classifier(
        "label", {"text": distribution}, text={"text": tokeniser}, count="times"
    )
    while batch := list(islice(examples, _BATCH)):
        classifier.learn(batch)
    if not classifier.seen:
        raise SystemExit("some class has no example among these messages: give more of them")
    return classifier


def classified(classifier: Classifier, texts: list[str]) -> list[str]:
    return classifier.classify({"text": texts})["class"].to_list()


def scores(truth: Sequence[str], found: Sequence[str]) -> str:
    """Cohen's kappa, and each class's precision and recall."""
    count, classes = len(truth), sorted({*truth, *found})
    right = [a for a, b in zip(truth, found, strict=True) if a == b]
    accuracy = len(right) / count
    chance = sum(truth.count(c) * found.count(c) for c in classes) / count**2
    kappa = (accuracy - chance) / (1 - chance) if chance < 1 else 0
    lines = [f"{count:,} messages: accuracy {accuracy:.3f}, kappa {kappa:.3f}"]
    for c in classes:
        precision, recall = (right.count(c) / max(1, each.count(c)) for each in (found, truth))
        lines.append(f"{c}: precision {precision:.3f}, recall {recall:.3f}")
    return "\n".join(lines)
