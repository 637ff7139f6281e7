"""Learning as data arrives, beside River."""

import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from pra.bench.agreement import require
from pra.bench.job import Contest, Job, Run, Setting
from pra.bench.jobs._tables import ELECTRICITY, LABEL, TWEETS
from pra.streams import Stream
from pra.tables import Classifier

_BATCH = 5000  # lines, for River


def jobs(setting: Setting) -> Iterator[Job]:
    yield TWEETS.job(setting, "streams/json-lines", _json_lines, 20)
    yield ELECTRICITY.job(setting, "streams/test-then-train", _numbers_one_by_one, 2)
    yield TWEETS.job(setting, "streams/test-then-train", _texts_one_by_one, 2)
    # At a ratio of 1, an update costs the same whatever has been learnt.
    yield ELECTRICITY.job(setting, "streams/late-update", partial(_late_updates, None), 0.8)
    yield ELECTRICITY.job(setting, "streams/late-window", partial(_late_updates, 1000), 0.8)


def _of_texts(setting: Setting) -> Classifier:
    """As River does, `smoothed` gives a word that no class knows a probability too."""
    return Classifier(LABEL, {"text": "smoothed"}, text="text", threads=setting.threads)


def _river_of_texts() -> tuple[Any, Any]:
    """Words cut as ours are, and a model. A pipeline of the two would be slower."""
    from river import feature_extraction, naive_bayes

    words = feature_extraction.BagOfWords(strip_accents=False, tokenizer_pattern=r"\w\w+")
    return words, naive_bayes.MultinomialNB()


def _nearly_all(ours: list[Any], theirs: list[Any], share: float) -> None:
    same = np.mean([a == b for a, b in zip(ours, theirs, strict=True)])
    require(same >= share, f"only {same:.1%} of the predictions are the same")


def _json_lines(rows: pl.DataFrame, setting: Setting) -> Contest:
    content, some = rows.write_ndjson().encode(), rows["text"].gather_every(10).to_list()

    def ours() -> Classifier:
        classifier = Stream(_of_texts(setting), io.BytesIO(content)).learn()
        classifier.classify_one({"text": some[0]})  # updates wait for the first call
        return classifier

    def river(in_batches: bool) -> Run:
        import pandas as pd

        _river_of_texts()

        def learn() -> Callable[[str], Any]:
            (words, model), lines = _river_of_texts(), map(json.loads, io.BytesIO(content))
            while in_batches and (batch := list(islice(lines, _BATCH))):
                frame = pd.DataFrame(batch)
                model.learn_many(words.transform_many(frame["text"]), frame[LABEL])
            for line in lines:
                model.learn_one(words.transform_one(line["text"]), line[LABEL])
            return lambda text: model.predict_one(words.transform_one(text))

        return learn

    def agree(ours: Classifier, predict: Callable[[str], Any]) -> None:
        # Python and Polars differ on whether a few characters are part of a word.
        _nearly_all(ours.classify({"text": some})["class"].to_list(), [*map(predict, some)], 0.995)

    peers = {"River": partial(river, False), "River, learn_many": partial(river, True)}
    return Contest(f"{len(rows):,} lines, each a text and a label", ours, peers, agree=agree)


def _test_then_train(classifier: Classifier, items: list[dict[str, Any]]) -> list[Any]:
    found = []
    for item in items:
        found.append(classifier.classify_one(item).label if classifier.seen else None)
        classifier.learn_one(item)
    return found


def _river_test_then_train(model: Any, features: Any, pairs: list[tuple[Any, str]]) -> list[Any]:
    found = []
    for item, label in pairs:
        x = features(item) if features else item
        found.append(model.predict_one(x))
        model.learn_one(x, label)
    return found


def _numbers_one_by_one(rows: pl.DataFrame, setting: Setting) -> Contest:
    items = rows.to_dicts()

    def river() -> Run:
        from river.naive_bayes import GaussianNB

        pairs = list(zip(rows.drop(LABEL).to_dicts(), rows[LABEL], strict=True))
        return lambda: _river_test_then_train(GaussianNB(), None, pairs)

    return Contest(
        f"{len(rows):,} dicts of {rows.width - 1} numbers; two calls for each",
        lambda: _test_then_train(Classifier(LABEL, threads=setting.threads), items),
        {"River": river},
        # River adds 1e-9 to each density and divides variances by n, so a few answers differ.
        agree=partial(_nearly_all, share=0.98),
        calls=len(items),
    )


def _texts_one_by_one(rows: pl.DataFrame, setting: Setting) -> Contest:
    items = rows.to_dicts()

    def river() -> Run:
        words, pairs = _river_of_texts()[0].transform_one, rows.select("text", LABEL).rows()
        return lambda: _river_test_then_train(_river_of_texts()[1], words, pairs)

    return Contest(
        f"{len(rows):,} texts; two calls for each",
        lambda: _test_then_train(_of_texts(setting), items),
        {"River": river},
        agree=partial(_nearly_all, share=0.98),  # ties may go either way
        calls=len(items),
    )


def _late_updates(window: int | None, rows: pl.DataFrame, setting: Setting) -> Contest:
    batch = rows.tail(100)

    def after(copies: int) -> Run:
        classifier = Classifier(LABEL, window=window, threads=setting.threads)
        classifier.learn(pl.concat([rows] * copies))
        return lambda: classifier.learn(batch).log_probabilities(batch)[1]

    def agree(late: Any, _: Any) -> None:
        """The two have learnt different rows, so ours is checked against learning in one go."""
        afresh = Classifier(LABEL, window=window).learn(pl.concat([*[rows] * 20, batch]))
        assert_allclose(late, afresh.log_probabilities(batch)[1], rtol=1e-6, atol=1e-9)

    about = f"learn and classify 100 rows, after {20 * len(rows):,}"
    return Contest(about, after(20), {f"after {len(rows):,} rows": partial(after, 1)}, agree=agree)
