"""Recommend items that are often bought by the same people. This needs no dictionary."""

import pra

BASKETS = {
    "u1": ["tent", "stove", "lamp"],
    "u2": ["tent", "stove", "map"],
    "u3": ["tent", "lamp"],
    "u4": ["flour", "yeast", "tin"],
    "u5": ["flour", "yeast"],
    "u6": ["stove", "tin"],
}

program = pra.compile("""
    # An item is a vector of its buyers. Keep its 20 nearest others, by cosine.
    unit(User, Item) :- bought(User, Item) | EUCLIDEAN(Item);
    alike SUM(A, B)  :- unit(User, A) & unit(User, B) & A != B;
    nearest(A, B)    :- alike(A, B):20;

    # What is near the items in a basket, and not in it yet.
    appeal SUM(Who, Item) :- basket(Who, Has) & nearest(Has, Item) & !basket(Who, Item);
    ?- appeal(Who, Item):2;
""")

# `bind` finds every item's neighbours once. A call does only the last rule.
model = program.bind(bought=[(user, item) for user, items in BASKETS.items() for item in items])

baskets = [("camper", "tent"), ("camper", "stove"), ("baker", "flour")]
for (who, item), score in model(basket=baskets).ranked():
    print(f"{who}: {item} {score:.2f}")
