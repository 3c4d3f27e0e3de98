"""Each state's distance to the criteria, converted to the unit of the limited attribute.

Every array here is oriented so that a greater value of the attribute is less secure: a lower limit is derived
as an upper limit on the negated attribute.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.operating_limits.learning_data import LimitData
from sevgui.progress import ProgressCallback

MIN_T_VALUE = 3.0  # of a slope that counts as an effect
_IMPUTATION_ITERATION_COUNT = 40
_COLLAPSE_QUANTILE = 0.002  # a collapse is taken to be worse than this quantile of the finite distances
_MIN_SHARED_COUNT = 5
_MIN_SHARED_FRACTION = 0.01
_MAX_HEADROOM_SPANS = 3.0  # in ranges of the attribute


@dataclass(frozen=True)
class SlopeEstimate:
    """The decrease of a distance for each unit of the limited attribute, at fixed statuses."""

    slope: float
    t_value: float
    residual_std: float


@dataclass(frozen=True, eq=False)
class HeadroomTarget:
    """The arrays have an item for each of `rows`, the learning rows that limits are fitted to."""

    rows: IntArray
    values: FloatArray  # of the limited attribute
    headroom: FloatArray  # the least over the contingencies; negative exactly if the state is insecure
    is_censored: BoolArray  # a collapse: the headroom is known only to be negative, and is imputed
    is_capped: BoolArray  # the result is at the tool's cap: the headroom is at least that, and is imputed
    limiting_indices: IntArray  # into `LimitData.criteria`
    status_matrix: FloatArray
    unrelieved_severities: list[str]  # insecure in some states, and not improved by the attribute


class SlopeEstimator:
    """Least squares of any target on `values` and the columns of `status_matrix`."""

    def __init__(self, values: FloatArray, status_matrix: FloatArray) -> None:
        self._design = np.column_stack([np.ones(len(values)), status_matrix])
        self._inverse_gram = np.linalg.pinv(self._design.T @ self._design, rtol=1e-10, hermitian=True)
        self._free_values = self.remove_status_effects(values - values.mean())
        self._free_sum_of_squares = float(self._free_values @ self._free_values)
        self._is_identified = self._free_sum_of_squares > 1e-9 * len(values) * values.var()
        self._degrees_of_freedom = len(values) - int(self._design.any(axis=0).sum()) - 1

    def remove_status_effects(self, target: FloatArray) -> FloatArray:
        return np.asarray(target - self._design @ (self._inverse_gram @ (self._design.T @ target)))

    def fit_slope(self, target: FloatArray) -> tuple[SlopeEstimate, FloatArray]:
        """Return the estimate and the residuals. The slope is 0 if the statuses fix the attribute."""
        residuals = self.remove_status_effects(target - target.mean())
        if not self._is_identified or self._degrees_of_freedom < 1:
            return SlopeEstimate(0.0, 0.0, float(target.std())), residuals
        slope = -float(self._free_values @ residuals) / self._free_sum_of_squares
        residuals = residuals + slope * self._free_values
        std = max(
            float(np.sqrt(residuals @ residuals / self._degrees_of_freedom)), 1e-9 * float(target.std())
        )
        t_value = slope * self._free_sum_of_squares**0.5 / std if std else 0.0
        return SlopeEstimate(slope, t_value, std), residuals


def build_headroom_target(
    data: LimitData, attribute: str, sign: int, is_included: BoolArray, progress: ProgressCallback
) -> HeadroomTarget:
    """Return the target for the rows in the mask `is_included`, which must give `attribute` a value.

    Dividing each distance by its own slope makes margins, loadings and voltages comparable.
    """
    rows = np.flatnonzero(is_included)
    values = sign * data.columns.get_values(attribute)[rows]
    status_matrix = data.build_term_matrix(data.status_terms, rows)
    max_headroom = _MAX_HEADROOM_SPANS * float(np.ptp(values))
    headroom = np.full(len(rows), np.inf)
    limiting_indices = np.zeros(len(rows), np.int64)
    is_censored = np.zeros(len(rows), np.bool_)
    is_capped = np.zeros(len(rows), np.bool_)
    unrelieved_severities = []
    for index, (name, criterion) in enumerate(data.criteria.items()):
        progress(index / len(data.criteria), "Reading the contingencies")
        distances = data.distances[index, rows]
        applies = distances < np.inf
        if not applies.any():
            continue
        distances = distances[applies]
        is_collapse = _find_collapses(distances, criterion.required_margin)
        estimator = SlopeEstimator(values[applies], status_matrix[applies])
        is_at_cap = np.zeros(len(rows), np.bool_)
        is_at_cap[applies] = _find_shared_minimum(-distances)
        distances = _impute_censored(distances, is_collapse, estimator)
        distances = -_impute_censored(-distances, is_at_cap[applies], estimator)
        estimate = estimator.fit_slope(distances)[0]
        scale = estimate.slope
        if estimate.t_value < MIN_T_VALUE:
            scale = max(abs(scale), estimate.residual_std / float(values.std())) or 1.0
            if (distances < 0).any():
                unrelieved_severities.append(name)
        severity_headroom = np.full(len(rows), np.inf)
        severity_headroom[applies] = distances / scale
        is_limiting = severity_headroom < headroom
        limiting_indices[is_limiting] = index
        is_capped[is_limiting] = is_at_cap[is_limiting]
        headroom = np.minimum(headroom, severity_headroom)
        is_censored[applies] |= is_collapse
    headroom = np.clip(headroom, -max_headroom, max_headroom)
    return HeadroomTarget(
        rows, values, headroom, is_censored, is_capped, limiting_indices, status_matrix, unrelieved_severities
    )


def _find_collapses(distances: FloatArray, required_margin: float) -> BoolArray:
    """Return where a distance is no measurement: no result, a margin of exactly 0, or a shared worst value.

    Tools write a collapse in all three ways. A level requires no margin, so it never matches the second.
    """
    zero_margin_distance = -max(required_margin, np.finfo(np.float64).tiny)
    is_collapse = np.isneginf(distances) | (distances == zero_margin_distance)
    return np.asarray(is_collapse | _find_shared_minimum(np.where(is_collapse, 0.0, distances)))


def _find_shared_minimum(distances: FloatArray) -> BoolArray:
    """Return where `distances` has its least value, if that is negative and too common to be measured."""
    is_least = (distances == distances.min()) & (distances < 0)
    min_count = max(_MIN_SHARED_COUNT, _MIN_SHARED_FRACTION * len(distances))
    return np.asarray(is_least & (is_least.sum() >= min_count))


def _impute_censored(distances: FloatArray, is_hidden: BoolArray, estimator: SlopeEstimator) -> FloatArray:
    """Return `distances` with each hidden one, which is below all others, at its Tobit expectation.

    Leaving them out would flatten the slope, and so overstate the headroom.
    """
    if not is_hidden.any():
        return distances
    finite_distances = distances[~is_hidden]
    if not len(finite_distances):
        return np.full(len(distances), -1.0)
    gap = 1e-3 * (float(finite_distances.std()) or float(np.abs(finite_distances).max()) or 1.0)
    bound = min(float(np.quantile(finite_distances, _COLLAPSE_QUANTILE)), 0.0) - gap
    imputed = np.where(is_hidden, bound, distances)
    hidden_variance = 0.0  # of the hidden distances about their imputed values, for each state
    for _ in range(_IMPUTATION_ITERATION_COUNT):
        estimate, residuals = estimator.fit_slope(imputed)
        std = max((estimate.residual_std**2 + hidden_variance) ** 0.5, gap)
        means = (imputed - residuals)[is_hidden]
        z_scores = (bound - means) / std
        mills_ratios = np.exp(-0.5 * z_scores**2 - 0.5 * np.log(2 * np.pi) - log_ndtr(z_scores))
        imputed[is_hidden] = np.minimum(means - std * mills_ratios, bound)
        variance_ratios = np.clip(1 - mills_ratios * (z_scores + mills_ratios), 0, 1)
        hidden_variance = std**2 * float(variance_ratios.sum()) / len(distances)
    return imputed
