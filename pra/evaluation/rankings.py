"""A search model's rankings: their quality, and TREC's files for runs and judgements."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pra import files
from pra.compiler.errors import Error
from pra.relation import Relation

if TYPE_CHECKING:
    import polars as pl

Judgements = Mapping[str, Mapping[str, int]]  # each query's documents, with their gains


@dataclass(frozen=True)
class Retrieval:
    """Means over the queries that have a relevant document. One that found nothing scores 0."""

    map: float
    ndcg: float  # of the first `depth` hits
    depth: int
    queries: int


def to_run(hits: Relation) -> "pl.DataFrame":
    """The columns query, doc, rank and score for rows (query, doc), with the names as text.

    The scores of a product, such as a language model's, are logarithms.
    """
    import polars as pl

    if hits.arity != 2:
        fix = "A search model's result has two: a query, then a document."
        raise Error(f"the hits have the columns ({', '.join(hits.names)})", fix=fix)
    weights = hits.exact_weights
    frame = hits.ranked().to_polars(log=np.iscomplexobj(weights) and bool((weights.real > 0).all()))
    frame.columns = ["query", "doc", "score"]
    if frame.select("query", "doc").is_duplicated().any():
        fix = "Merge them with an aggregator, such as SUM, on the rule's head."
        raise Error("a document has several scores for one query", fix=fix)
    return frame.sort("query", maintain_order=True).select(
        pl.col("query", "doc").cast(str),
        rank=pl.int_range(1, pl.len() + 1).over("query"),
        score="score",
    )


def retrieval(run: "pl.DataFrame", judgements: Judgements, depth: int = 10) -> Retrieval:
    """Mean average precision and nDCG, as trec_eval defines them, for the result of `to_run`."""
    import polars as pl

    rows = [(str(q), str(d), g) for q in judgements for d, g in judgements[q].items() if g > 0]
    if not rows or depth < 1:
        raise Error("the measures need a relevant document, and a depth of 1 or more")
    relevant = pl.DataFrame(rows, ["query", "doc", "gain"], orient="row")
    rank, gain = pl.col("rank"), pl.col("gain")

    def dcg(place: "pl.Expr") -> "pl.Expr":
        return (gain / (place + 1).log(2)).filter(place <= depth).sum()

    by_query = (
        relevant.join(run, ["query", "doc"], how="left")
        .group_by("query")
        .agg(
            precision=(rank.rank() / rank).sum() / pl.len(),
            ndcg=dcg(rank) / dcg(gain.rank("ordinal", descending=True)),
        )
    )
    precision, ndcg = by_query.select("precision", "ndcg").mean().row(0)
    return Retrieval(precision, ndcg, depth, len(by_query))


def write_run(run: "pl.DataFrame", path: str | Path | None = None, tag: str = "pra") -> None:
    """Writes lines `query Q0 doc rank score tag` to `path`, or else to standard output."""
    import polars as pl

    names = pl.concat([run["query"], run["doc"], pl.Series([tag])])
    if len(unfit := names.filter(names.str.contains(r"^$|\s"))):
        fix = "Its names are single words."
        raise Error(f"a TREC run file cannot hold the name {unfit[0]!r}", fix=fix)
    lines = run.select("query", pl.lit("Q0"), "doc", "rank", "score", tag=pl.lit(tag))
    text = lines.write_csv(include_header=False, separator=" ", quote_style="never")
    if path is None or path == "-":
        sys.stdout.write(text)
        return
    with files.replacing(path) as file:
        file.write(text.encode())


def read_judgements(path: str | Path) -> dict[str, dict[str, int]]:
    """A TREC qrels file, with lines `query 0 doc gain`."""
    judgements: dict[str, dict[str, int]] = {}
    for number, line in enumerate(files.read_text(path).split("\n"), 1):
        if found := re.fullmatch(r"\s*(\S+)\s+\S+\s+(\S+)\s+(-?[0-9]{1,9})\s*", line):
            query, doc, gain = found.groups()
            if judgements.setdefault(query, {}).setdefault(doc, int(gain)) != int(gain):
                raise Error(f"{path}, line {number}: {doc} has another gain for {query} above")
        elif line.strip():
            fix = "Write a query, 0, a document and a whole number, with spaces between."
            raise Error(f"{path}, line {number}: this is not a judgement", fix=fix)
    return judgements
