"""How likely is the pump to reach the town, when each pipe may fail? Exactly, and by sampling."""

import pra

program = pra.compile("""
    0.9 pipe(pump, north);  0.9 pipe(north, town);  0.9 pipe(north, south);
    0.9 pipe(pump, south);  0.9 pipe(south, town);

    # Both directions rest on the same fact, so a pipe works both ways or not at all.
    joined(A, B) :- pipe(A, B);
    joined(A, B) :- pipe(B, A);

    supplied(pump);
    supplied(B) :- supplied(A) & joined(A, B);
    ?- supplied(town);
""")

((_, exact),) = program()
print(f"exactly {exact:.5f}")
print(program.explain("methods"))

# For a network that is too large for that:
print(program.estimate(samples=20_000, seed=1))
