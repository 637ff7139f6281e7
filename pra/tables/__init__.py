"""Naive Bayes over wide tables of mixed attributes. The model itself is programs/table*.pd."""

from pra.tables.classifier import Classifier, Verdict
from pra.tables.distributions import Distribution
from pra.tables.relations import from_table
from pra.tables.sources import sql

__all__ = ["Classifier", "Distribution", "Verdict", "from_table", "sql"]
