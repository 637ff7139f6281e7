"""A compiler for Probabilistic Datalog."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pra.compiler.errors import Error
from pra.model import Model
from pra.pieces import scan
from pra.program import Program, compile
from pra.relation import Relation

if TYPE_CHECKING:
    from pra.saving import load
    from pra.tables import from_table

__all__ = ["Error", "Model", "Program", "Relation", "compile", "from_table", "load", "scan"]

# Imported on use, which keeps `import pra` quick.
_HOMES = {"from_table": "pra.tables", "load": "pra.saving"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pra' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
