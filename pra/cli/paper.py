"""Tables 1 and 2 of Martinez-Alvarez and Roelleke, "A Descriptive Approach to Classification"."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import click

import pra
from pra import datasets, evaluation
from pra.cli import _model_inputs as inputs
from pra.cli import _options as options
from pra.cli._markdown import table
from pra.cli._progress import Steps
from pra.relation import Relation
from pra.text import Tokeniser

TITLES = {"20news": "20 Newsgroups", "reuters": "Reuters"}
TOKENISER = Tokeniser(pattern="[a-z]{2,}", stop_words="english")

# Micro and macro break-even points in per cent: on 20 Newsgroups, and on Reuters.
TABLE_1 = {
    "chi_1000_bayes_log_laplace": ((62.63, 63.88), (70.28, 50.84)),
    "chi_1000_bayes_log_min": ((63.25, 64.76), (72.2, 53.15)),
    "chi_1000_knn_30_ltc_norm_cosine": ((68.18, 68.13), (79.33, 60.93)),
    "chi_1000_knn_30_tfc_norm_cosine": ((66.69, 66.08), (80.77, 62.77)),
    "chi_1000_knn_45_ltc_norm_cosine": ((68.1, 67.78), (78.99, 59.95)),
    "chi_1000_knn_45_tfc_norm_cosine": ((65.89, 65.85), (80.43, 64.51)),
    "chi_2000_bayes_log_laplace": ((63.44, 65.97), (71.48, 48.27)),
    "chi_2000_bayes_log_min": ((63.53, 65.55), (73.19, 49.57)),
    "chi_2000_knn_30_ltc_norm_cosine": ((70.03, 69.87), (81.36, 62.8)),
    "chi_2000_knn_30_tfc_norm_cosine": ((67.9, 67.76), (82.3, 64.85)),
    "chi_2000_knn_45_ltc_norm_cosine": ((69.57, 69.32), (80.59, 59.95)),
    "chi_2000_knn_45_tfc_norm_cosine": ((67.64, 67.78), (82.16, 64.95)),
}
# Minutes to train, and seconds to classify a document.
TABLE_2 = {"score_nb": ((37, 0.543), (11, 0.480)), "score_knn": ((27, 0.552), (9, 0.873))}

BAYES = {"laplace": "?- score_nb;", "min": "0.000001 minProb(); p_t_c = p_t_c_min; ?- score_nb;"}
NEAREST = "final_weight = {}; ?- top_similarity;"
KNN = "top_similarity(D1, D2) :- nearest(D1, D2):$k; ?- score_knn;"
TIMED = "score = {} with term = selected_term;"


@dataclass
class Experiment:
    data: datasets.Collection
    threads: int | None

    def __post_init__(self) -> None:
        self.training, self.testing = inputs.training_and_testing(self.data, TOKENISER)

    def quality(self) -> dict[str, evaluation.BreakEven]:
        classes, size = self.data.classes, len(self.data.test_texts)
        truth = evaluation.truth_matrix(self.data.test_labels, classes)
        return {
            name: evaluation.break_even(evaluation.score_matrix(scores, size, classes), truth)
            for name, scores in self._scores()
        }

    def _scores(self) -> Iterator[tuple[str, Relation]]:
        """Table 1's rows. Chi-square is computed once, and the 30 nearest are among the 45."""
        chi2 = self._run("?- chi2;", {})
        for terms in (1000, 2000):
            term = self._run("?- selected_term;", {"terms": terms}, chi2=chi2)
            for smoothing, rules in BAYES.items():
                yield f"chi_{terms}_bayes_log_{smoothing}", self._run(rules, {}, term=term)
            for weighting in ("ltc", "tfc"):
                nearest = self._run(NEAREST.format(weighting), {"k": 45}, term=term)
                for k in (30, 45):
                    scores = self._run(KNN, {"k": k}, nearest=nearest)
                    yield f"chi_{terms}_knn_{k}_{weighting}_norm_cosine", scores

    def _run(self, rules: str, params: dict[str, int], **more: Relation) -> Relation:
        program = pra.compile(rules, params=params, threads=self.threads)
        return program(**inputs.read_by(program, self.training | self.testing | more)[0])

    def seconds(self, model: str, singles: int) -> tuple[float, float, float]:
        """To train; to classify a document alone; and to classify one among all of them."""
        program = pra.compile(TIMED.format(model), threads=self.threads)
        training, testing = inputs.read_by(program, self.training, self.testing)
        every = -(-len(self.data.test_texts) // singles)
        documents = [
            Relation.from_texts([text], tokeniser=TOKENISER)
            for text in self.data.test_texts[::every]
        ]
        for _ in range(2):  # the first round compiles
            start = time.perf_counter()
            trained = program.bind(**training)
            bound = time.perf_counter()
            for document in documents:
                trained(test_term=document)
            alone = time.perf_counter()
            trained(**testing)
            end = time.perf_counter()
        together = (end - alone) / len(self.data.test_texts)
        return bound - start, (alone - bound) / len(documents), together


@click.command()
@click.option("--source", metavar="FOLDER", help="Where the two collections' archives are.")
@click.option("--table", "only", type=click.Choice(["1", "2"]), help="By default, both.")
@click.option(
    "--singles",
    type=click.IntRange(1),
    default=500,
    show_default=True,
    help="The most test documents to time one by one.",
)
@options.threads
def command(source: str | None, only: str | None, singles: int, threads: int | None) -> None:
    """Recompute the paper's Tables 1 and 2, and print them beside its figures, as Markdown."""
    step = Steps()
    with step("reading"):
        experiments = [Experiment(datasets.load(name, source), threads) for name in TITLES]
    if only != "2":
        with step("Table 1"):
            quality = _quality_table(experiments)
        click.echo(f"Table 1: break-even points in per cent, ours (the paper's)\n\n{quality}\n")
    if only != "1":
        with step("Table 2"):
            speed = _speed_table(experiments, singles)
        click.echo(f"Table 2: times with 2,000 terms, ours (the paper's)\n\n{speed}\n")
    click.echo(f"{sum(step.seconds.values()):.0f} s in all", err=True)


def _quality_table(experiments: list[Experiment]) -> str:
    found = [each.quality() for each in experiments]
    rows = []
    for name, published in TABLE_1.items():
        ours = (point for each in found for point in (each[name].micro, each[name].macro))
        pairs = zip(ours, sum(published, ()), strict=True)
        rows.append([name, *(f"{100 * point:.2f} ({theirs:.2f})" for point, theirs in pairs)])
    return table(["model", *map(" ".join, product(TITLES.values(), ("micro", "macro")))], rows)


def _speed_table(experiments: list[Experiment], singles: int) -> str:
    rows = []
    for model, published in TABLE_2.items():
        for title, each, theirs in zip(TITLES.values(), experiments, published, strict=True):
            train, alone, together = each.seconds(model, singles)
            rows.append(
                [
                    f"{model}, {title}",
                    f"{train:.2f} ({theirs[0] * 60:,})",
                    f"{alone * 1000:.3f} ({theirs[1] * 1000:.0f})",
                    f"{together * 1000:.4f}",
                ]
            )
    return table(["model", "training, s", "a document alone, ms", "in one batch, ms"], rows)
