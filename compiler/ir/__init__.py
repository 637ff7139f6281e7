"""The immutable relational algebra that every back end starts from."""
