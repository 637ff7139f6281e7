"""Index some texts once, and search them with several models.

    python search.py [QUERY]

With no Python at all: pra search FOLDER "a query"
"""

import sys

import pra

PAGES = {
    "bread": "Knead the dough, let the yeast work, and bake the bread in a hot oven",
    "pizza": "Stretch the dough thin, add tomato and cheese, and use a very hot oven",
    "beer": "Yeast turns the sugar of malted barley into alcohol",
    "salad": "Slice tomato and cucumber, then add cheese and olives",
    "kiln": "Clay is fired for a day and then glazed",
}
query = sys.argv[1] if sys.argv[1:] else "bake bread"

# Documents are `term` and queries are `test_term`, both cut into words in the same way.
term = pra.Relation.from_texts(PAGES.values(), ids=list(PAGES), stop_words="english")
test_term = pra.Relation.from_texts([query], stop_words="english")

# BM25 finds only pages with a word of the query. Feedback adds the best pages' other words, and a
# language model gives every page a probability.
for model in ("bm25", "bm25_feedback", "lm_jelinek_mercer"):
    index = pra.compile(f"?- {model}(Query, Page):3;").bind(term=term)
    hits = index(test_term=test_term).ranked()
    print(f"{model}:", ", ".join(f"{page} {score:.3g}" for (_, page), score in hits))
