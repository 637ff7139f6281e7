"""The paper's two classifiers (Figures 4 and 5), and ways to get a program slightly wrong."""

import re

SMOOTHINGS = """
is_term FIRST(T) :- term(T, D);
is_class FIRST(C) :- part_of(D, C);
in_class(T, C) :- term(T, D) & part_of(D, C);
grid(T, C) :- is_term(T) & is_class(C);
plus_one(T, C) :- in_class(T, C);
plus_one(T, C) :- grid(T, C);
laplace SUM(T, C) :- plus_one(T, C) | (C);
floored(T, C) :- in_class(T, C) | (C);
floored(T, C) :- minProb() & grid(T, C);
minimum SUM(T, C) :- floored(T, C);
"""
BAYES = """
p_c SUM(C) :- part_of(D, C) | ();
p_d_c PROD(D, C) :- test_term(T, D) & p_t_c(T, C);
p_c_d(C, D) :- p_c(C) & p_d_c(D, C);
score_nb(C, D) :- p_c_d SUM(C, D) | (D);
?- score_nb(C, D);
"""
LAPLACE = SMOOTHINGS + "p_t_c(T, C) :- laplace(T, C);" + BAYES
MINIMUM = SMOOTHINGS + "p_t_c(T, C) :- minimum(T, C);" + BAYES
KNN = """
query(T, D) :- final_test_weight(T, D) | EUCLIDEAN(D);
stored(T, D) :- final_weight(T, D) | EUCLIDEAN(D);
cosine SUM(D1, D2) :- query(T, D1) & stored(T, D2);
top_similarity(D1, D2) :- cosine(D1, D2):2;
score_knn SUM(C, D1) :- top_similarity(D1, D2) & part_of(D2, C);
?- score_knn(C, D);
"""
KNN_ON_COUNTS = (
    "final_weight SUM(T, D) :- term(T, D);\nfinal_test_weight SUM(T, D) :- test_term(T, D);" + KNN
)

_ATOM = r"\w+\([^()]*\)"
_SLIPS = [
    (r"(\| \w*)\([CD]\)", [r"\1(T)", r"\1()"]),  # a wrong key
    (r"\| EUCLIDEAN", ["| DISJOINT", "| MAX"]),
    (r" \| \w*\(\w*\)", [""]),
    (r"\bPROD\b", ["SUM", "MIN"]),
    (r"\bSUM\b", ["PROD", "MAX", "COUNT", ""]),
    (r"\b(FIRST|MAX|MIN|MEAN|COUNT)(?=\()", ["SUM", "MIN"]),
    (rf" & {_ATOM}(?=;| &)", [""]),  # a dropped goal
    (rf"(?<=:- ){_ATOM} & ", [""]),
    (r"\(([A-Z]\w*), ([A-Z]\w*)\)", [r"(\2, \1)"]),  # swapped arguments
    (r":2\b", [":1", ":3", ""]),  # another k
    (r" else \S+?(?=;| )", [" else 0", " else 1", ""]),
    (r" = _", [""]),
    (r" <= ", [" < "]),
    (r" > ", [" >= "]),
]


def mutants(text):
    """Each text that differs from this one by one slip. Some are no programs at all."""
    for pattern, replacements in _SLIPS:
        for match in re.finditer(pattern, text):
            for replacement in replacements:
                mutant = text[: match.start()] + match.expand(replacement) + text[match.end() :]
                if mutant != text:
                    yield mutant
