"""A compiler for Probabilistic Datalog."""

from pra.compiler.errors import Error
from pra.model import Model
from pra.program import Program, compile
from pra.relation import Relation

__all__ = ["Error", "Model", "Program", "Relation", "compile"]
