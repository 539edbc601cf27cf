"""The mixture as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, require_extra
from aixi.core.explanation import Explanation
from aixi.models.supervised.mixture import ExampleMixture
from aixi.problems.classification.frame_columns import (
    TimeType,
    convert_to_frame,
    extract_columns,
    infer_time_types,
)

with require_extra("learn"):
    import pandas as pd
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import (
        assert_all_finite,
        check_array,
        check_consistent_length,
        check_random_state,
        column_or_1d,
    )
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Bayes mixture over rules, trees, counts, parities, additive models and forests.

    Text, yes/no values, numbers, dates and missing values are taken as they are.

    None, NaN, "" and "?" are missing, and a rule can test for that. A category not seen in training
    matches no condition. Strings of digits are categories if there are at most 12 distinct ones, or
    if they recur and two are equal as numbers. A date counts as a fractional year in UTC, and a
    duration or time of day as seconds.

    Parameters
    ----------
    effort : float, default=1.0
        Scales the work that each search may do.
    random_state : int, RandomState or None, default=0
        Seeds the searches.

    Attributes
    ----------
    classes_ : ndarray
    rule_ : str
        The best rule, in words.
    rule_weight_ : float
        The posterior weight of that rule's family. Near 0, the rule is only a rough summary.
    """

    time_types_: list[TimeType | None] | None

    def __init__(self, effort: float = 1.0, random_state: Any = 0) -> None:
        self.effort = effort
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the classes ``y`` from the rows of ``X``.

        Integer weights repeat rows, and 0 removes one. Other weights are relative.
        """
        frame = convert_to_frame(X)
        if y is None:
            raise InputError("Classifier requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        check_consistent_length(frame, y)
        weights = None
        if sample_weight is not None:
            weights = _validate_weights(sample_weight, len(y))
            frame, y, weights = frame[weights > 0], y[weights > 0], weights[weights > 0]
        time_types = infer_time_types(frame)
        raw = extract_columns(frame, time_types)
        if pd.isna(y).any():
            raise InputError("y contains NaN or None: leave out the rows whose class is unknown")
        y = np.array(y.tolist()) if y.dtype == object and not isinstance(y[0], str) else y
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        names = [str(name) for name in getattr(X, "columns", (f"x{i}" for i in range(len(raw))))]
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        mixture = ExampleMixture(
            names, raw, labels, list(map(str, classes)), self.effort, seed, weights
        )
        validate_data(self, X, skip_check_array=True)
        self.classes_, self.mixture_, self.time_types_ = classes, mixture, time_types
        self.rule_, self.rule_weight_, _ = mixture.get_best_rule()
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The posterior probability of each of ``classes_``, for each row."""
        check_is_fitted(self)
        frame = convert_to_frame(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        time_types = self.time_types_
        if time_types is None:  # A format 1 file does not record which columns held times.
            columns = zip(infer_time_types(frame), self.mixture_.columns.is_text, strict=True)
            time_types = [None if is_text else time_type for time_type, is_text in columns]
        return self.mixture_.predict_probabilities(extract_columns(frame, time_types))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def explain(self) -> Explanation:
        """Each family's weight, code length and best hypothesis."""
        check_is_fitted(self)
        return self.mixture_.explain()


def _validate_weights(sample_weight: Any, row_count: int) -> Floats:
    if np.isscalar(sample_weight):
        sample_weight = np.full(row_count, sample_weight)
    weights = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (row_count,):
        raise InputError(f"sample_weight has shape {weights.shape}, expected ({row_count},)")
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, got {weights.min():g}")
    if not weights.any():
        raise InputError("every sample_weight is zero")
    return np.asarray(weights)
