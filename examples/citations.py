"""Classify papers from a few labelled ones, by letting labels spread along citations."""

import pra

program = pra.compile("""
    near(P, Q) :- cites(P, Q);
    near(P, Q) :- cites(Q, P);

    # A paper has its own label, and a damped average of its neighbours' scores.
    score SUM(P, C) :- labelled(P, C);
    0.8 score(P, C) :- near(P, Q) | (P) & score(Q, C);

    share(P, C) :- score(P, C) | (P) & !labelled(P, _);
    ?- share(P, C):1(P);
""")

cites = [
    ("joins", "algebra"), ("indexes", "joins"), ("optimisers", "joins"), ("optimisers", "indexes"),
    ("boosting", "trees"), ("forests", "trees"), ("forests", "boosting"), ("ranking", "boosting"),
    ("ranking", "forests"), ("ranking", "indexes"),
]  # fmt: skip
labelled = [("algebra", "databases"), ("trees", "learning")]

for (paper, subject), share in program(cites=cites, labelled=labelled).ranked():
    print(f"{paper}: {subject} {share:.2f}")
