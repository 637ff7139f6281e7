"""Match misspelt names with a register, by the character n-grams that they share."""

import pra

REGISTER = ["Rio de Janeiro", "Reykjavik", "Kuala Lumpur", "Addis Ababa", "Buenos Aires"]
TYPED = ["Reikjavík", "ADIS ABEBA", "Lumpur, Kuala", "Rio de Janero", "Buenos Ayres", "Rimini"]


def ngrams(names: list[str]) -> pra.Relation:
    """Each name is a document, named by itself, whose terms are its runs of 2 or 3 characters."""
    return pra.Relation.from_texts(names, ids=names, unit="char", ngrams=(2, 3))


# `:1` keeps each typed name's best match, so the table of all pairs is never stored. Jaccard's
# measure counts n-grams that the register lacks against a match, which `cosine` would not.
program = pra.compile("""
    $least = 0.2;
    match(Typed, Name) :- jaccard(Typed, Name):1 = S & S >= $least & {S};
""")
matches = program(term=ngrams(REGISTER), test_term=ngrams(TYPED))

found = {typed: f"{name} ({score:.2f})" for (typed, name), score in matches}
for typed in TYPED:
    print(f"{typed} -> {found.get(typed, 'no match')}")
