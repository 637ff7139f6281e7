"""Search that follows links: a page is also about what the pages that it links to are about."""

import pra

program = pra.compile("""
    0.9 indexed(sourdough, bread);  0.8 indexed(sourdough, yeast);
    0.7 indexed(brewing, yeast);    0.6 indexed(mills, bread);
    0.7 link(bakery, sourdough);    0.5 link(bakery, mills);
    0.6 link(town, bakery);         0.6 link(town, brewing);   0.4 link(brewing, town);

    about(D, T) :- indexed(D, T);
    about(D, T) :- link(D, E) & about(E, T);

    # PROB knows that both words may arrive over one link, and counts that link once.
    hit PROB(D) :- about(D, bread) & about(D, yeast);
    multiplied(D) :- about(D, bread) & about(D, yeast);
    ?- hit;
""")

model = program.bind()
multiplied = dict(model.query("multiplied"))
for row, probability in model().ranked():
    print(f"{row[0]}: {probability:.3f} (multiplying would give {multiplied[row]:.3f})")
