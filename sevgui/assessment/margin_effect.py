"""The effect of a change of controls on the pre-contingency margin, estimated from the study's table.

Two least-squares fits give the effect. The first holds only the other statuses constant, so it includes what
the control does through flows and reserves. The second also holds constant the numeric attributes that best
explain the margin, so it does not credit a control with the margin of the light load at which it is used.
The table cannot show which of the two is right, so the less favourable one is used.
"""

import math
from functools import cached_property

import numpy as np

from sevgui.array_types import FloatArray
from sevgui.data.table_sampling import sample_row_indices
from sevgui.model.dataset import ModelDataset
from sevgui.model.domains import AttributeDomain
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState

_MAX_ROW_COUNT = 10_000
_MAX_CELL_COUNT = 5_000_000  # of the covariate matrix
_MAX_COVARIATE_COUNT = 12  # of each type, categorical and numeric
_ROWS_PER_COVARIATE = 20
_MAX_INDICATOR_COUNT = 8  # for each categorical attribute: its most frequent categories
_MAX_PROXY_R2 = 0.9  # a covariate that the controls explain better than this only restates them
_STANDARD_ERROR_COUNT = 2  # subtracted from the effect, so that a poorly known one counts against the action
_KNOT_QUANTILES = (1 / 3, 2 / 3)
_TOLERANCE = 1e-9


class MarginEffectEstimator:
    """Estimates how changes of attributes move `margin_column`, whether or not it is an attribute itself."""

    def __init__(
        self, dataset: ModelDataset, margin_column: str, progress: ProgressCallback = ignore_progress
    ) -> None:
        self._dataset = dataset
        self._margin_column = margin_column
        self._progress = progress
        margins, _ = AttributeDomain(margin_column).encode_leniently(dataset.table[margin_column])
        rows = np.flatnonzero(np.isfinite(margins))
        max_row_count = min(_MAX_ROW_COUNT, _MAX_CELL_COUNT // len(dataset.domains))
        self._rows = rows[sample_row_indices(len(rows), max_row_count)]
        self._margins = margins[self._rows]

    @property
    def typical_margin(self) -> float:
        """The median pre-contingency margin of the table, or NaN if it has none."""
        return float(np.median(self._margins)) if len(self._margins) else math.nan

    def estimate_change(self, values: OperatingState, changes: OperatingState) -> float:
        """Return a cautious estimate of the margin's change when `changes` are applied to `values`.

        Return NaN if the table has no states from which to estimate it.
        """
        control_columns = []
        contrast = []
        is_complete = np.ones(len(self._rows), np.bool_)
        for name, new_value in changes.items():
            domain = self._dataset.domains[name]
            columns, differences = self._build_control_terms(domain, values[name], new_value)
            control_columns += columns
            contrast += differences
            is_complete &= np.isfinite(columns).all(axis=0)
        if is_complete.sum() < len(contrast) + 3:
            return math.nan
        design = np.column_stack([np.ones(len(self._rows)), *control_columns])[is_complete]
        margins = self._margins[is_complete]
        effects = []
        for is_categorical in (True, False):
            covariates = [
                column[is_complete]
                for domain, column in self._covariates
                if domain.is_categorical == is_categorical and domain.name not in changes
            ]
            design = _add_covariates(design, len(contrast) + 1, covariates, margins)
            effect, standard_error = _fit_contrast(design, margins, np.array([0.0, *contrast]))
            effects.append(effect - _STANDARD_ERROR_COUNT * standard_error if is_categorical else effect)
        return float(np.min(effects))

    def _build_control_terms(
        self, domain: AttributeDomain, old_value: float | str, new_value: float | str
    ) -> tuple[list[FloatArray], list[float]]:
        """Return the regressors of one control, and how much each changes from `old_value` to `new_value`."""
        if domain.is_categorical:
            column = self._dataset.table[domain.name].iloc[self._rows]
            # Not `domain` itself: a category in which every state collapsed is not among its categories.
            is_old, is_new = (
                AttributeDomain(domain.name, (str(value),)).encode_column(column) == 0
                for value in (old_value, new_value)
            )
            return [is_old.astype(np.float64), is_new.astype(np.float64)], [-1.0, 1.0]
        encoded = self._encode_column(domain)
        end_points = np.array([domain.encode_value(old_value), domain.encode_value(new_value)])
        width = domain.high - domain.low or 1.0
        columns = [(encoded - domain.low) / width]
        differences = [float(np.diff(end_points)[0] / width)]
        finite_values = encoded[np.isfinite(encoded)]
        knots = np.quantile(finite_values, _KNOT_QUANTILES) if len(finite_values) else np.empty(0)
        for knot in np.unique(knots[(knots > domain.low) & (knots < domain.high)]):
            columns.append(np.maximum(encoded - knot, 0) / width)
            differences.append(float(np.diff(np.maximum(end_points - knot, 0))[0] / width))
        return columns, differences

    def _encode_column(self, domain: AttributeDomain) -> FloatArray:
        return domain.encode_leniently(self._dataset.table[domain.name].iloc[self._rows])[0]

    @cached_property
    def _covariates(self) -> list[tuple[AttributeDomain, FloatArray]]:
        """Standardized regressors of the attributes: one if numeric, else one for each frequent category."""
        covariates = []
        for domain in self._dataset.attributes:
            self._progress(1.0, "Estimating the effect on the margin")
            if domain.name == self._margin_column:
                continue
            encoded = self._encode_column(domain)
            is_finite = np.isfinite(encoded)
            if not is_finite.any():
                continue
            if domain.is_categorical:
                codes, counts = np.unique(encoded[is_finite], return_counts=True)
                frequent_codes = codes[np.argsort(-counts)[1 : 1 + _MAX_INDICATOR_COUNT]]
                columns = [(encoded == code).astype(np.float64) for code in frequent_codes]
            else:
                columns = [np.where(is_finite, encoded, encoded[is_finite].mean())]
            covariates += [
                (domain, (column - column.mean()) / column.std()) for column in columns if column.std() > 0
            ]
        return covariates


def _add_covariates(
    design: FloatArray, control_term_count: int, covariates: list[FloatArray], margins: FloatArray
) -> FloatArray:
    """Return `design` with those `covariates` that best explain `margins`, by forward selection.

    The first `control_term_count` columns of `design` are the intercept and the controls.
    """
    if not covariates:
        return design
    candidates = np.column_stack(covariates)
    unexplained_variances = _compute_residuals(design[:, :control_term_count], candidates).var(axis=0)
    candidates = candidates[:, unexplained_variances > 1 - _MAX_PROXY_R2]
    residuals = _compute_residuals(design, candidates)
    selected_indices = []
    for _ in range(min(_MAX_COVARIATE_COUNT, len(margins) // _ROWS_PER_COVARIATE, candidates.shape[1])):
        squared_norms = np.einsum("ij,ij->j", residuals, residuals)
        is_independent = squared_norms > _TOLERANCE * len(margins)
        if not is_independent.any():
            break
        gains = (margins @ residuals) ** 2 / np.where(is_independent, squared_norms, np.inf)
        index = int(np.argmax(np.where(is_independent, gains, -1)))
        selected_indices.append(index)
        direction = residuals[:, index] / math.sqrt(squared_norms[index])
        residuals -= np.outer(direction, direction @ residuals)
    return np.column_stack([design, candidates[:, selected_indices]])


def _compute_residuals(design: FloatArray, targets: FloatArray) -> FloatArray:
    return np.asarray(targets - design @ np.linalg.lstsq(design, targets, rcond=_TOLERANCE)[0])


def _fit_contrast(design: FloatArray, margins: FloatArray, contrast: FloatArray) -> tuple[float, float]:
    """Return `contrast` times the leading coefficients, and its heteroscedasticity-robust standard error.

    Both are NaN if `design` does not determine that combination of coefficients.
    """
    contrast = np.pad(contrast, (0, design.shape[1] - len(contrast)))
    pseudo_inverse = np.linalg.pinv(design, _TOLERANCE)
    row_weights = contrast @ pseudo_inverse
    if not np.allclose(row_weights @ design, contrast, atol=1e-6):
        return math.nan, math.nan
    squared_errors = (margins - design @ (pseudo_inverse @ margins)) ** 2
    # A category with one state has no residual, so no state counts as more precise than the average.
    variances = np.maximum(squared_errors, squared_errors.mean())
    return float(row_weights @ margins), math.sqrt(row_weights**2 @ variances)
