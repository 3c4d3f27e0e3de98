"""The tree behind scikit-learn's regressor interface."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from sevgui.api import Model
from sevgui.array_types import FloatArray
from sevgui.data.roles import ColumnRole, Role
from sevgui.errors import InputError
from sevgui.model.settings import Settings
from sevgui.training.trainer import ModelTrainer, TrainingTask


class TreeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn has no type stubs
    """A pruned regression tree with prediction intervals, for scikit-learn's pipelines and searches.

    Every column of `X` is an attribute, and every row is a learning state. In a DataFrame, the columns that
    are not numeric are categorical. Missing values are allowed in `X`. The parameters are those of
    `Settings`.

    Attributes:
        model_: The fitted `Model`, with its rules, scores and warnings.
        feature_importances_: Each column's fraction of the removed variance.

    Example:
        >>> regressor = sevgui.TreeRegressor(min_leaf=10).fit(X, y)
        >>> low, high = regressor.predict_interval(X).T
    """

    def __init__(
        self,
        min_leaf: int = Settings.min_leaf,
        max_depth: int | None = Settings.max_depth,
        stop_std: float = Settings.stop_std,
        significance: float = Settings.significance,
        pruning: str = Settings.pruning,
        folds: int = Settings.folds,
        se_rule: float = Settings.se_rule,
        max_leaves: int | None = Settings.max_leaves,
        coverage: float | None = Settings.coverage,
        seed: int = Settings.seed,
    ) -> None:
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.stop_std = stop_std
        self.significance = significance
        self.pruning = pruning
        self.folds = folds
        self.se_rule = se_rule
        self.max_leaves = max_leaves
        self.coverage = coverage
        self.seed = seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow, prune and calibrate the tree.

        Args:
            X: The attributes, with shape (n_samples, n_features).
            y: The severities, with shape (n_samples,).
            sample_weight: How much each state counts; 0 excludes it.

        Returns:
            This regressor.
        """
        if y is None:
            raise InputError("TreeRegressor requires y to be passed, but the target y is None.")
        table = self._build_table(X, reset=True)
        attributes = list(table.columns)
        roles = {
            name: ColumnRole(
                Role.ATTRIBUTE, is_categorical=not _is_quantity(table[name]), is_user_defined=True
            )
            for name in attributes
        }
        severity = _make_unique_name("y", attributes)
        weight = _make_unique_name("weight", attributes)
        columns = {severity: y, weight: np.ones(len(table)) if sample_weight is None else sample_weight}
        for name, role in ((severity, Role.SEVERITY), (weight, Role.WEIGHT)):
            values = check_array(columns[name], ensure_2d=False, dtype=np.float64, input_name=name)
            check_consistent_length(table, values)
            table[name] = column_or_1d(values, warn=True)
            roles[name] = ColumnRole(role, is_categorical=False, is_user_defined=True)
        settings = self._build_settings(int(np.count_nonzero(table[weight])), weight)
        model = ModelTrainer(table, roles).train_model(TrainingTask(severity, attributes, settings))
        self.model_ = Model(model)
        self.feature_importances_ = self.model_.importance()[attributes].to_numpy()
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """Return the mean of each state's leaf, with shape (n_samples,)."""
        return self._predict_columns(X, ["estimate"])[:, 0]

    def predict_interval(self, X: ArrayLike) -> FloatArray:
        """Return each state's prediction interval as (low, high), with shape (n_samples, 2)."""
        return self._predict_columns(X, ["low", "high"])

    def _predict_columns(self, X: ArrayLike, names: list[str]) -> FloatArray:
        check_is_fitted(self)
        return self.model_.predict(self._build_table(X, reset=False))[names].to_numpy(np.float64, copy=True)

    def _build_table(self, X: Any, reset: bool) -> pd.DataFrame:
        """Validate `X`, and return it under the fitted feature names, or else x0, x1 and so on."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = X.reset_index(drop=True)
        else:
            table = pd.DataFrame(
                validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
            )
        default_names = [f"x{index}" for index in range(table.shape[1])]
        return table.set_axis(list(getattr(self, "feature_names_in_", default_names)), axis="columns")

    def _build_settings(self, state_count: int, weight: str) -> Settings:
        """Return the settings for `state_count` states. Too few for a split give a single leaf."""
        if state_count == 0:
            raise InputError("sample_weight must contain at least one weight that is not zero.")
        if state_count == 1:
            raise InputError("TreeRegressor needs at least 2 states, but n_samples = 1.")
        settings = Settings(
            **self.get_params(), test_share=0, weight=weight, group=None, detect_failures=False
        )
        settings = replace(settings, folds=min(settings.folds, state_count))
        if state_count < 2 * settings.min_leaf:
            return replace(settings, min_leaf=1, max_depth=0)
        return settings


def _is_quantity(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _make_unique_name(name: str, used_names: list[str]) -> str:
    while name in used_names:
        name += "_"
    return name
