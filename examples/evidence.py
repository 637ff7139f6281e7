"""A probability given evidence: P(cause | evidence) = P(cause and evidence) / P(evidence)."""

import pra

program = pra.compile("""
    0.2 weather(rain);  0.3 weather(cloud);  0.5 weather(sun);
    _disjoint(weather(_));

    0.6 sprinkler :- weather(sun);
    0.1 sprinkler :- weather(cloud);
    0.9 wet :- weather(rain);
    0.8 wet :- sprinkler;

    cause(W) :- weather(W);
    cause(sprinkler) :- sprinkler;

    evidence PROB :- wet;
    both PROB(C) :- cause(C) & evidence;
    given(C) :- both(C) & evidence() = P & {1 / P};
""")

for (cause,), probability in program().ranked():
    print(f"P({cause} | wet grass) = {probability:.3f}")
