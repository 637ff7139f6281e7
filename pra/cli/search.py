from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import pra
from pra import datasets, evaluation
from pra.cli import _model_inputs as inputs
from pra.cli import _options as options
from pra.cli._progress import Steps
from pra.compiler.errors import Error
from pra.compiler.frontend import report
from pra.relation import Relation


@click.command()
@click.argument("documents")
@click.argument("query", nargs=-1)
@click.option(
    "--model",
    default="bm25",
    show_default=True,
    metavar="PROGRAM",
    help="A dictionary predicate such as lm_dirichlet, or a program file.",
)
@options.params
@click.option("--queries", metavar="PATH", help="A table or folder of queries.")
@click.option("--judgements", metavar="FILE", help="A TREC qrels file, to measure the hits by.")
@click.option(
    "--hits",
    type=click.IntRange(1, 2**31),
    help="For each query: by default 10 for a QUERY, else 1000.",
)
@click.option("--source", metavar="PATH", help="A named collection's archive or folder.")
@click.option("--text", metavar="COLUMN", help="The column of texts, by name or number.")
@click.option("--id", metavar="COLUMN", help="The column that names them.")
@options.output
@options.threads
@options.tokenising
@options.reading
def command(
    documents: str,
    query: tuple[str, ...],
    model: str,
    params: dict[str, Any],
    hits: int | None,
    output: str | None,
    threads: int | None,
    tokenising: dict[str, Any],
    **loading: Any,
) -> None:
    """Rank documents for queries, and write a TREC run or print MAP and nDCG.

    DOCUMENTS is cranfield, a table of texts, or a folder of text files. Each QUERY is one query.
    With judgements, the run is written only if -o asks for it.
    """
    program = _best(model, params, hits or (10 if query else 1000), threads)
    tokeniser = inputs.tokeniser(tokenising)
    step = Steps()
    with step("reading"):
        corpus = _load(documents, query, **loading)
    with step("tokenising"):
        term, test_term = (
            Relation.from_texts(each.values(), list(each), tokeniser=tokeniser)
            for each in (corpus.documents, corpus.queries)
        )
    indexed, asked = inputs.read_by(
        program,
        {"term": term, "doc": list(corpus.documents)},
        {"test_term": test_term, "test_doc": list(corpus.queries)},
    )
    with step("indexing"):
        index = program.bind(**indexed)
    with step("searching"):
        found = index(**asked)

    run = evaluation.to_run(found)
    lines = [
        f"{documents}: documents {len(corpus.documents):,}, queries {len(corpus.queries):,}; "
        f"model {model}"
    ]
    if corpus.judgements:
        mean = evaluation.retrieval(run, corpus.judgements)
        measures = f"MAP {mean.map:.4f}, nDCG@{mean.depth} {mean.ndcg:.4f}"
        lines.append(f"{measures}; judged queries {mean.queries:,}")
    if unanswered := len(corpus.queries) - run["query"].n_unique():
        lines.append(f"queries with no hit: {unanswered:,}")
    lines.append(", ".join(f"{name} {seconds:.2f} s" for name, seconds in step.seconds.items()))
    writes = output is not None or not corpus.judgements
    if writes:
        evaluation.write_run(run, output, "_".join(Path(model).stem.split()))
    click.echo("\n".join(lines), err=writes and output in (None, "-"))


def _best(model: str, params: dict[str, Any], hits: int, threads: int | None) -> pra.Program:
    """The model with the cut as its query, so that the other scores are never stored."""
    source = options.program_source(model)
    whole = pra.compile(source, params=params, threads=threads)
    result = report(whole.syntax, None, params)
    if len(result.columns) != 2:
        fix = "A search model's result has two: a query, then a document."
        raise Error(f"{model} has the columns ({', '.join(result.columns)})", fix=fix)
    if whole.syntax.queries and whole.syntax.queries[-1].args:
        asked = whole.syntax.queries[-1]
        if asked.top or asked.assumption or asked.aggregator or len(asked.args) != 2:
            raise Error(
                "search cuts the ranking itself, so its model's query is a plain atom",
                asked.site,
                "Move the modifiers into a rule, or use --hits.",
            )
    return pra.compile(source, params, f"{result.output}(Q, D):{hits}", threads)


def _load(
    documents: str,
    typed: tuple[str, ...],
    queries: str | None,
    judgements: str | None,
    source: str | None,
    reading: dict[str, Any],
    **columns: Any,
) -> datasets.Corpus:
    if typed and queries:
        raise Error("give each QUERY or --queries, not both")
    if documents in datasets.CORPORA:
        corpus = datasets.load_corpus(documents, source)
    elif source:
        raise Error(f"the option source is not for {documents}")
    elif not typed and not queries:
        raise Error(f"there is no query for {documents}", fix="Add one, or name --queries.")
    else:
        corpus = datasets.Corpus(datasets.named_texts(documents, **columns, **reading), {}, {})
    if typed:
        numbered = {str(number): text for number, text in enumerate(typed, 1)}
        corpus = replace(corpus, queries=numbered, judgements={})
    if queries:
        named = datasets.named_texts(queries, **columns, **reading)
        corpus = replace(corpus, queries=named, judgements={})
    if judgements:
        corpus = replace(corpus, judgements=evaluation.read_judgements(judgements))
        if not corpus.judgements.keys() & corpus.queries.keys():
            raise Error(f"{judgements} judges none of the queries", fix="Give them the same names.")
    return corpus
