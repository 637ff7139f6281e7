"""The predicate dictionary, as `.pd` files."""
