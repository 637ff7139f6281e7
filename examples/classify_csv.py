"""Classify texts, given a CSV file with the columns `label` and `text`.

    python classify_csv.py [FILE.csv [TEXT]...]

With no Python at all: pra classify old.csv --test new.csv
"""

import sys
from pathlib import Path

import polars as pl

import pra

table = pl.read_csv(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("tickets.csv"))
new = sys.argv[2:] or ["Refund this invoice", "Where is my parcel?", "Password reset, please"]

# `best_nb` is in the dictionary: each document's most probable class by Naive Bayes.
# `bind` trains it, on a row for each word of a document and a row for each label.
model = pra.compile("?- best_nb(Class, Doc);").bind(
    term=pra.Relation.from_texts(table["text"], stop_words="english"),
    part_of=list(enumerate(table["label"])),
)

# `test_doc` names all the documents, so that one with no words still gets a class.
best = model(test_term=pra.Relation.from_texts(new, stop_words="english"), test_doc=range(len(new)))
for (label, doc), probability in best:
    print(f"{probability:.2f} {label}: {new[doc]}")
