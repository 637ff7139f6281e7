"""A compiler for Probabilistic Datalog."""

from pra.compiler.errors import Error

__all__ = ["Error"]
