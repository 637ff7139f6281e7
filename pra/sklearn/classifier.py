"""Any program over `term`, `part_of` and `test_term` as a scikit-learn classifier."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from pra.compiler.bag import Array, Bag, Column
from pra.compiler.errors import Error
from pra.compiler.frontend import lower
from pra.program import Program
from pra.relation import Relation
from pra.sklearn.base import InputError, ProgramEstimator, refusing
from pra.text import Tokeniser
from pra.weights import RANKED_BITS
from pra.why import Explanation

_TRAINING = ("term", "part_of", "doc")


class Classifier(ClassifierMixin, ProgramEstimator):
    """Classifies texts, or the rows of a matrix of counts, by a program's scores.

    `program` is a dictionary predicate, a path or a program's text; other keywords set its
    `$parameters`. `tokeniser` cuts texts. Where `y` is a matrix of 0 and 1, a document gets each
    label that scores at least `threshold` times its best.
    """

    def __init__(
        self,
        program: Any = "score_nb",
        *,
        tokeniser: Tokeniser | None = None,
        threshold: float = 0.5,
        threads: int | None = None,
        **params: Any,
    ) -> None:
        self.program, self.tokeniser = program, tokeniser
        self.threshold, self.threads, self._params = threshold, threads, params

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        # As for MultinomialNB: scikit-learn's trial data are not counts.
        tags.classifier_tags.multi_label = tags.classifier_tags.poor_score = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fit(self, X: Any, y: Any) -> Self:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learns more documents. `classes` is optional, since a class may first appear late."""
        is_first = not hasattr(self, "model_")
        start = 0 if is_first else self.n_documents_
        terms, count = self._terms(X, is_first, start)
        with refusing():
            docs, codes, found, indicator = _memberships(y, count)
            earlier = () if is_first else (self.classes_,)
            known = unique_labels(found, *earlier, *(() if classes is None else (classes,)))
        if not is_first and (indicator, len(known) * indicator) != self._label_shape:
            raise InputError("y must keep its form: one label each, or a matrix of one width")
        rows = {
            "term": terms,
            "part_of": _relation(Column(docs + start), Column(codes, _constants(found))),
            "doc": _relation(Column(np.arange(start, start + count))),
        }
        sizes = np.zeros(len(known))
        sizes[known.searchsorted(found)] = np.bincount(codes, minlength=len(found))
        if is_first:
            program = self._compile(self._params)
            self._reads, self._class_at = _layout(program)
            self.model_ = program.bind(**{name: rows[name] for name in self._reads})
        else:
            self.model_.update(**{name: rows[name] for name in self._reads})
            sizes[known.searchsorted(self.classes_)] += self.class_count_
        self.classes_: Array = known
        self.class_count_: Array = sizes
        self.n_documents_: int = start + count
        self._label_shape: tuple[bool, int] = indicator, len(known) * indicator
        return self

    def predict(self, X: Any) -> Array:
        """The best class, and the first of those that tie. With no score, the most frequent."""
        scores, are_logs = self._scores(X)
        best = scores.max(axis=1, keepdims=True)
        if self._label_shape[0]:
            if not 0 < self.threshold <= 1:
                raise InputError(f"threshold is above 0 and at most 1, not {self.threshold!r}")
            slack = -np.log(self.threshold) if are_logs else abs(best) * (1 - self.threshold)
            return (scores >= best - slack).astype(np.int64)
        noise = 2.0**-RANKED_BITS * (1 if are_logs else abs(best))
        return self.classes_[(scores >= best - noise).argmax(axis=1)]

    def predict_log_proba(self, X: Any) -> Array:
        scores, are_logs = self._scores(X)
        if not are_logs:
            raise Error("a score is negative, so none is a probability", fix="Use `predict`.")
        return special.log_softmax(scores, axis=1)

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of a document's scores. With no score, the priors."""
        return np.exp(self.predict_log_proba(X))

    def why(self, x: Any, label: Any = None, top: int | None = 10) -> Explanation:
        """What is behind one text's or one row's score for `label`, by default its best class."""
        X = [x] if isinstance(x, str) or np.ndim(x) == 1 else x
        scores, _ = self._scores(X)
        if len(scores) != 1:
            raise InputError(f"why explains one document, not {len(scores):,}")
        label = self.classes_[scores.argmax()] if label is None else label
        row = (0, _constants(np.array([label])).item())
        data, _ = self._test_data(X)
        return self.model_.why(row if self._class_at else row[::-1], top, **data)

    def _terms(self, X: Any, is_first: bool, start: int = 0) -> tuple[Relation, int]:
        """The occurrences (term, doc), with documents numbered from `start`, and how many."""
        are_texts = _are_texts(X)
        if not is_first and are_texts == hasattr(self, "n_features_in_"):
            raise InputError(f"this was fitted on {'a matrix' if are_texts else 'texts'}, unlike X")
        if are_texts:
            terms = Relation.from_texts(X, tokeniser=self.tokeniser)
        else:
            with refusing():
                X = validate_data(
                    self, X, reset=is_first, accept_sparse="csr", ensure_non_negative=True
                )
            terms = Relation.from_counts(sparse.csr_array(X).T, fractional=True)
        words, docs = terms.bag.columns
        assert docs.runs is not None
        count = len(docs.runs) - 1
        if start:
            docs = Column(None, np.arange(start, start + count), docs.runs)
            terms.bag = Bag((words, docs), terms.bag.size, counts=terms.bag.counts)
        return terms, count

    def _test_data(self, X: Any) -> tuple[dict[str, Relation], int]:
        check_is_fitted(self)
        terms, count = self._terms(X, is_first=False)
        data, runs = {"test_term": terms}, terms.bag.columns[1].runs
        assert runs is not None
        if (runs[1:] == runs[:-1]).any():
            data["test_doc"] = _relation(Column(np.arange(count)))
        return data, count

    def _scores(self, X: Any) -> tuple[Array, bool]:
        """A score for each document and class, and whether they are logarithms.

        Logarithms tell the tiniest scores apart, so they are used unless a score is negative.
        """
        data, count = self._test_data(X)
        result = self.model_(**data).expanded()
        are_logs = result.exact_weights.real.min(initial=0) >= 0
        scores = np.full((count, len(self.classes_)), -np.inf)
        if result.bag.size:
            classes, docs = (result.bag.columns[at] for at in (self._class_at, 1 - self._class_at))
            cells = docs.constants().astype(np.int64) * scores.shape[1] + self._places(classes)
            if np.bincount(cells).max() > 1:
                fix = "Merge them with an aggregator, such as SUM, on the rule's head."
                raise Error("a class has several scores for one document", fix=fix)
            scores.ravel()[cells] = result.log_weights if are_logs else result.weights
        with np.errstate(divide="ignore"):
            priors = np.log(self.class_count_) if are_logs else self.class_count_
        scores[scores.max(axis=1) == -np.inf] = priors
        return scores, are_logs

    def _places(self, classes: Column) -> Array:
        """Where each row's class is in `classes_`."""
        known = {label: at for at, label in enumerate(_constants(self.classes_).tolist())}
        positions, labels = classes.positions(), classes.labels
        labels = np.arange(positions.max() + 1) if labels is None else labels
        places: Array = np.array([known.get(label, -1) for label in labels.tolist()])[positions]
        if places.min() < 0:
            stranger = labels.item(positions[places.argmin()])
            raise Error(f"the program scores the class {stranger!r}, which y does not have")
        return places


@lru_cache(maxsize=32)
def _layout(program: Program) -> tuple[tuple[str, ...], int]:
    """The training inputs that a program reads, and which column of its result is the class."""
    plan = lower(program.syntax, params=program.params, given=_TRAINING, strict=False)
    if {"part_of", "test_term"} <= plan.inputs.keys():
        kinds = tuple(plan.inputs[name].node.types[-1] for name in ("part_of", "test_term"))
        if plan.root.types in (kinds, kinds[::-1]):
            reads = tuple(name for name in _TRAINING if name in plan.inputs)
            return reads, plan.root.types.index(kinds[0])
    raise Error(
        f"{plan.name}({', '.join(plan.columns)}) is not a classifier's result",
        fix="That has two columns: a class of `part_of`, and a document of `test_term`.",
    )


def _memberships(y: Any, count: int) -> tuple[Array, Array, Array, bool]:
    """Each label's document and its place in the classes; the classes; whether y is a matrix."""
    if y is None:
        raise ValueError("Classifier requires y to be passed, but the target y is None")
    y = y if sparse.issparse(y) else check_array(y, ensure_2d=False, dtype=None, input_name="y")
    if y.shape[0] != count:
        raise ValueError(f"X has {count:,} documents, but y has {y.shape[0]:,} labels")
    if y.ndim == 2 and type_of_target(y) == "multilabel-indicator":
        docs, codes = (each.astype(np.int64) for each in (y > 0).nonzero())
        return docs, codes, np.arange(y.shape[1]), True
    y = column_or_1d(y, warn=True)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    return np.arange(count), codes, classes, False


def _constants(classes: Array) -> Array:
    """Labels as a program sees them: text, or whole numbers."""
    if classes.dtype.kind in "biuf":
        return classes.astype(np.int64)
    return np.array(list(map(str, classes)), object)


def _relation(*columns: Column) -> Relation:
    return Relation(Bag(columns, len(columns[0].positions())))


def _are_texts(X: Any) -> bool:
    is_flat = isinstance(X, str | list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_flat and not sparse.issparse(X) and isinstance(next(iter(X), None), str)
