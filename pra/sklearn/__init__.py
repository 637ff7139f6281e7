"""Programs as scikit-learn estimators."""

from pra.sklearn.classifier import Classifier
from pra.sklearn.table import TableClassifier

__all__ = ["Classifier", "TableClassifier"]
