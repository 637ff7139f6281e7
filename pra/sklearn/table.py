"""The table classifier as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from pra import tables
from pra.compiler.bag import Array
from pra.compiler.errors import Error
from pra.sklearn.base import InputError, refusing
from pra.tables.cells import as_text
from pra.tables.classifier import best_places
from pra.tables.sources import frame_of

_LABEL = "(class)"


class TableClassifier(ClassifierMixin, BaseEstimator):
    """Naive Bayes over mixed columns, with no encoding. See `pra.tables.Classifier`.

    An array's columns are called 0, 1 and so on. `classifier_` is the open model.
    """

    def __init__(
        self,
        distributions: Any = None,
        *,
        text: Any = None,
        missing: Any = None,
        rules: str = "",
        window: int | None = None,
        half_life: float | None = None,
        vocabulary: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.distributions, self.text, self.missing = distributions, text, missing
        self.rules, self.threads = rules, threads
        self.window, self.half_life, self.vocabulary = window, half_life, vocabulary

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classifier_")

    def fit(self, X: Any, y: Any) -> Self:
        self.__dict__.pop("classifier_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learns more rows. `classes` is optional, since a class may first appear late."""
        import polars as pl

        is_first = not hasattr(self, "classifier_")
        frame = self._frame(X, is_first)
        with refusing():
            if y is None:
                raise ValueError("this estimator requires y to be passed, but the target y is None")
            y = column_or_1d(y, warn=True)
            check_consistent_length(frame, y)
            found, codes = _distinct(y)
            assert_all_finite(found, input_name="y")
            check_classification_targets(found.repeat(2))
            earlier = [] if is_first else [self.classes_]
            known = unique_labels(found, *earlier, *([] if classes is None else [classes]))
        labels = pl.Series(_LABEL, _spelt(found), pl.String).gather(codes)
        classifier = (
            tables.Classifier(_LABEL, **self.get_params()) if is_first else self.classifier_
        )
        try:
            self.classifier_: tables.Classifier = classifier.learn(frame.with_columns(labels))
        except Error as error:
            raise InputError(error.message, error.site, error.fix) from None
        self.classes_: Array = known
        return self

    def predict(self, X: Any) -> Array:
        best = best_places(self.predict_log_proba(X))
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        classes, logs = self.classifier_.log_probabilities(self._frame(X, False))
        places = {text: place for place, text in enumerate(_spelt(self.classes_))}
        every = np.full((len(logs), len(places)), -np.inf)
        every[:, [places[str(each)] for each in classes]] = logs
        return every

    def _frame(self, X: Any, reset: bool) -> Any:
        with refusing():
            if hasattr(X, "columns"):
                frame = frame_of(X)
            else:
                kind = object if isinstance(X, list | tuple) else None  # NumPy would make all text
                X = check_array(X, dtype=kind, ensure_all_finite=False)
                frame = frame_of(dict(enumerate(X.T)))
            validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            self._names: list[str] = frame.columns
        if frame.is_empty():
            raise InputError(f"X has the shape {frame.shape}, but needs a row and a column")
        return frame.rename(dict(zip(frame.columns, self._names, strict=True)))


def _spelt(classes: Array) -> list[str]:
    return list(map(as_text, classes))


def _distinct(y: Array) -> tuple[Array, Array]:
    if y.dtype != object:
        return np.unique(y, return_inverse=True)
    values = y.tolist()  # hashing is far quicker than sorting objects
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return np.array(list(codes), object), np.fromiter(map(codes.__getitem__, values), np.int64)
