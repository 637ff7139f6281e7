"""Invent a classifier, and compare it with the dictionary's.

    python variant.py [example|reuters|20news]

The two published collections are downloaded on first use.
"""

import sys

import pra
from pra import datasets, evaluation

MODELS = {
    "Naive Bayes": "?- score_nb;",
    "k-NN": "$k = 5; ?- score_knn;",
    # Replacing a plug point takes one line. The test documents' weights follow.
    "k-NN, BM25 weights": "$k = 5; final_weight = bm25_weight; ?- score_knn;",
    # A new model: a neighbour's vote is 1 over its rank, however similar it is.
    "k-NN, votes by rank": """
        $k = 5;
        vote(D, Neighbour) :- top_similarity(D, Neighbour) | RANK(D) = Rank & {1 / Rank};
        score SUM(C, D)    :- vote(D, Neighbour) & part_of(Neighbour, C);
    """,
}

data = datasets.load(sys.argv[1] if sys.argv[1:] else "example")
inputs = {
    "term": pra.Relation.from_texts(data.train_texts, stop_words="english"),
    "part_of": [(doc, c) for doc, labels in enumerate(data.train_labels) for c in labels],
    "test_term": pra.Relation.from_texts(data.test_texts, stop_words="english"),
}
truth = evaluation.truth_matrix(data.test_labels, data.classes)

for name, rules in MODELS.items():
    scores = evaluation.score_matrix(pra.compile(rules)(**inputs), len(truth), data.classes)
    accuracy, point = evaluation.accuracy(scores, truth), evaluation.break_even(scores, truth)
    print(f"{name:<20} accuracy {accuracy:.1%}, micro break-even point {point.micro:.1%}")

# The compiler writes out the new model's mathematics.
print(pra.compile(MODELS["k-NN, votes by rank"]).formula(given=["top_similarity"]))
