"""Runs a `Fixpoint`: by graph searches where its shape and weights allow, else round by round."""
