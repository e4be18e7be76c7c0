"""Estimators for scikit-learn's pipelines and searches. Each chooses its own model in `fit`.

A parameter that is None keeps the command's default, and `options` holds any other keywords of the
command. After `fit`, `result_` is the whole `ockham.Result`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import validation
from sklearn.utils.multiclass import check_classification_targets

import ockham

__all__ = ["LassoClassifier", "LassoRegressor", "SubsetClassifier", "SubsetRegressor"]

Self = TypeVar("Self", bound="_Estimator")


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _command: str

    def _validate(self, *arrays: Any, **settings: Any) -> Any:
        settings["accept_sparse"] = ["csc", "csr"]
        if hasattr(validation, "validate_data"):  # from scikit-learn 1.6
            return validation.validate_data(self, *arrays, **settings)
        return self._validate_data(*arrays, **settings)

    def _names(self) -> list[str]:
        numbered = [f"x{j + 1}" for j in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _table(self, X: Any) -> Any:
        """Results speak of the user's columns by name, where they have names."""
        if hasattr(self, "feature_names_in_") and isinstance(X, np.ndarray):
            return pd.DataFrame(X, columns=self._names(), copy=False)
        return X

    def _solve(self, X: Any, y: Any, **defaults: Any) -> None:
        if "(Intercept)" in self._names():
            raise ockham.OckhamError(
                'the model has its own "(Intercept)"; drop or rename the feature of that name'
            )
        settings = self.get_params(deep=False) | {"quiet": True}
        options = settings.pop("options") or {}
        if hasattr(self, "feature_names_in_"):  # or one such as "id" would only label the rows
            roles = [value for value in options.values() if isinstance(value, str)]
            defaults["use"] = [name for name in self._names() if name not in roles]
        solve = getattr(ockham, self._command)
        self.result_: ockham.Result = solve(self._table(X), y, **defaults | settings | options)

    def _split(self, estimates: pd.Series) -> tuple[float, NDArray[np.float64]]:
        """The intercept, and a coefficient for every feature."""
        slopes = estimates.reindex(self.result_._predictors).fillna(0.0)
        return float(estimates.get("(Intercept)", 0.0)), slopes.to_numpy(float)

    def _predictions(self, X: Any) -> dict[str, NDArray[Any]]:
        validation.check_is_fitted(self)
        predicted = self.result_._predict(self._validate(X, reset=False), {})
        return predicted.tables.columns("predictions")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def fit(self: Self, X: Any, y: Any) -> Self:
        X, y = self._validate(X, y, y_numeric=True, ensure_min_samples=2)
        self._solve(X, y.astype(float), family="gaussian")
        self.intercept_, self.coef_ = self._split(self.result_.coef)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._predictions(X)["prediction"]


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def fit(self: Self, X: Any, y: Any) -> Self:
        X, y = self._validate(X, y, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class")
        self._solve(X, pd.Categorical.from_codes(codes, self._levels()))
        estimates = self.result_.coef
        if len(self.classes_) == 2:
            rows = [self._split(estimates)]
        else:
            classes = estimates.index.get_level_values("class")
            rows = [self._split(estimates[classes == k].droplevel(0)) for k in self._levels()]
        self.intercept_, self.coef_ = map(np.array, zip(*rows))
        return self

    def _levels(self) -> list[str]:
        return [str(level) for level in self.classes_]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        table = self._predictions(X)
        if len(self.classes_) == 2:
            return np.column_stack([1 - table["prediction"], table["prediction"]])
        return np.column_stack([table[f"probability_{level}"] for level in self._levels()])

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class _Subset(_Estimator):
    _command = "subset"

    def __init__(
        self,
        *,
        max_size: int | None = None,
        criterion: str | None = None,
        cv: int | str | None = None,
        time_limit: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.max_size = max_size
        self.criterion = criterion
        self.cv = cv
        self.time_limit = time_limit
        self.seed = seed
        self.threads = threads
        self.options = options


class _Lasso(_Estimator):
    _command = "lasso"

    def __init__(
        self,
        *,
        alpha: float | None = None,
        lambda_: Any = None,
        rule: str | None = None,
        cv: int | str | None = None,
        seed: int | None = None,
        threads: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.alpha = alpha
        self.lambda_ = lambda_
        self.rule = rule
        self.cv = cv
        self.seed = seed
        self.threads = threads
        self.options = options


class SubsetRegressor(_Regressor, _Subset):
    """Least squares on the best subset of the features, by `ockham.subset`."""


class SubsetClassifier(_Classifier, _Subset):
    """A logistic or multinomial model of the best subset of the features, by `ockham.subset`."""


class LassoRegressor(_Regressor, _Lasso):
    """The cross-validated lasso, by `ockham.lasso`.

    As in glmnet, `lambda_` is the penalty and `alpha` is the elastic net's mix.
    """


class LassoClassifier(_Classifier, _Lasso):
    """The cross-validated logistic or multinomial lasso, by `ockham.lasso`.

    As in glmnet, `lambda_` is the penalty and `alpha` is the elastic net's mix.
    """
