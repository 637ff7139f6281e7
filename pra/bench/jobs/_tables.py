"""Tables for the jobs: published ones, or generated stand-ins of their shape."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pra.bench.corpus import zipf
from pra.bench.job import Contest, Job, Setting

LABEL = "label"
_LEAST_ROWS = 200


@dataclass(frozen=True)
class Source:
    published: str
    file: str
    read: Callable[[Path], pl.DataFrame]
    stand_in: str
    rows: int
    generate: Callable[[np.random.Generator, int], pl.DataFrame]

    def job(
        self,
        setting: Setting,
        name: str,
        set_up: Callable[[pl.DataFrame, Setting], Contest],
        target: float,
    ) -> Job:
        path = min(Path(setting.data).rglob(self.file), default=None) if setting.data else None

        def set_up_on_rows(setting: Setting) -> Contest:
            size = setting.size(self.rows, _LEAST_ROWS)
            rows = self.read(path) if path else self.generate(np.random.default_rng(0), size)
            return set_up(rows.head(size), setting)

        return Job(f"{name}/{self.published if path else self.stand_in}", set_up_on_rows, target)


def _labelled(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.rename({rows.columns[-1]: LABEL})


def _adult(path: Path) -> pl.DataFrame:
    text = path.read_bytes().replace(b", ", b",").strip()
    return _labelled(pl.read_csv(text, has_header=False))


def _electricity(path: Path) -> pl.DataFrame:
    with zipfile.ZipFile(path) as archive:
        text = archive.read(archive.namelist()[0]).partition(b"@data")[2].strip()
    rows = _labelled(pl.read_csv(text, has_header=False, infer_schema=False))
    return rows.with_columns(pl.exclude(LABEL).cast(pl.Float64))


def _tweets(path: Path) -> pl.DataFrame:
    return _labelled(pl.read_csv(path).select("text", "airline_sentiment"))


def _numbers(random: np.random.Generator, size: int, width: int = 8) -> pl.DataFrame:
    classes = random.integers(2, size=size)
    columns = {f"x{at}": random.normal(classes * 0.3) for at in range(width)}
    return pl.DataFrame(columns | {LABEL: np.array(["down", "up"])[classes]})


def _mixed(random: np.random.Generator, size: int) -> pl.DataFrame:
    values = {f"v{at}": zipf(random, 12, size) for at in range(8)}
    categories = pl.DataFrame(values).select(pl.format("value {}", v).alias(v) for v in values)
    return categories.hstack(_numbers(random, size, 6))


def _messages(random: np.random.Generator, size: int) -> pl.DataFrame:
    classes = random.integers(3, size=size)
    words = zipf(random, 20_000, 17 * size, 1.1).reshape(size, 17)
    words[:, :3] += 101 * classes[:, None]
    texts = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
    return pl.DataFrame({"text": texts, LABEL: np.array(["bad", "fair", "good"])[classes]})


ADULT = Source("adult", "adult.data", _adult, "mixed", 32_561, _mixed)
ELECTRICITY = Source("electricity", "elecNormNew*.zip", _electricity, "normal", 45_312, _numbers)
TWEETS = Source("tweets", "Tweets.csv", _tweets, "zipf-messages", 14_640, _messages)
