"""Selection of the terms of a linear equation, from a matrix of cross products."""

from dataclasses import dataclass

import numpy as np

from sevgui.array_types import FloatArray

_STATES_PER_TERM = 12
_MIN_F_VALUE = 5.0  # of a term that is added
_MIN_FREE_VARIANCE = 0.02  # the fraction of a term's variance that the other terms must leave unexplained
_EPSILON = 1e-9  # the features are standardised


@dataclass(frozen=True, eq=False)
class TermSelection:
    """The chosen feature indices, their coefficients, and the mean of the squared residuals."""

    indices: list[int]
    coefficients: FloatArray
    residual_variance: float


def compute_gram(design: FloatArray) -> FloatArray:
    """Return the cross products of `design`, whose columns are a constant, the features and the target."""
    return design.T @ design


def select_terms(gram: FloatArray, max_terms: int, is_thorough: bool = False) -> TermSelection:
    """Return at most `max_terms` features by forward selection, strongest first.

    If `is_thorough`, go on to twice as many and drop the weakest again, then exchange single terms while that
    reduces the residuals. Forward selection alone misses features that help only together.
    """
    state_count = round(gram[0, 0])
    covariance = (gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / state_count) / state_count
    term_count = min(max_terms, state_count // _STATES_PER_TERM)
    regression = _SweptRegression(covariance, state_count)
    regression.add_terms(term_count)
    if is_thorough and 0 < term_count == len(regression.indices):
        backward_regression = _SweptRegression(covariance, state_count)
        backward_regression.add_terms(2 * term_count)
        backward_regression.remove_terms(term_count)
        regression.exchange_terms()
        backward_regression.exchange_terms()
        regression = min(regression, backward_regression, key=lambda item: item.residual_variance)
    indices = regression.indices
    coefficients = np.linalg.solve(covariance[np.ix_(indices, indices)], covariance[indices, -1])
    order = np.argsort(-np.abs(coefficients) * np.sqrt(covariance.diagonal()[indices]), kind="stable")
    return TermSelection(
        [indices[index] for index in order], coefficients[order], regression.residual_variance
    )


class _SweptRegression:
    """A covariance matrix, with the target last, that is swept on the features at `indices`."""

    def __init__(self, covariance: FloatArray, state_count: int) -> None:
        self.indices: list[int] = []
        self._matrix = covariance.copy()
        self._state_count = state_count
        self._min_variances = np.maximum(_MIN_FREE_VARIANCE * covariance.diagonal()[:-1], _EPSILON)
        self._min_gain = _EPSILON * covariance[-1, -1]

    @property
    def residual_variance(self) -> float:
        return max(float(self._matrix[-1, -1]), 0.0)

    def add_terms(self, term_count: int) -> None:
        """Add the best feature until there are `term_count`, or none is significant."""
        while len(self.indices) < min(term_count, len(self._min_variances)):
            index, gain = self._find_best_feature()
            if gain <= self._min_gain or gain * self._state_count < _MIN_F_VALUE * self.residual_variance:
                return
            self._sweep_feature(index)

    def remove_terms(self, term_count: int) -> None:
        """Remove the weakest term until there are `term_count`."""
        while len(self.indices) > term_count:
            losses = self._matrix[-1, self.indices] ** 2 / -self._matrix.diagonal()[self.indices]
            self._sweep_feature(self.indices[int(losses.argmin())])

    def exchange_terms(self) -> None:
        """Replace each term in turn by the best feature, until a pass changes nothing."""
        for _ in range(len(self.indices)):
            previous_indices = list(self.indices)
            for index in previous_indices:
                variance = self.residual_variance
                self._sweep_feature(index)
                best_index, gain = self._find_best_feature()
                self._sweep_feature(
                    best_index if self.residual_variance - gain < variance and gain else index
                )
            if self.indices == previous_indices:
                return

    def _find_best_feature(self) -> tuple[int, float]:
        """Return the unused feature that removes the most variance, and that variance."""
        free_variances = self._matrix.diagonal()[:-1]  # negative for a term
        gains = self._matrix[-1, :-1] ** 2 / np.maximum(free_variances, _EPSILON)
        gains[free_variances <= self._min_variances] = 0
        index = int(gains.argmax())
        return index, float(gains[index])

    def _sweep_feature(self, index: int) -> None:
        """Add the feature at `index`, or remove it if it is a term."""
        matrix = self._matrix
        pivot = matrix[index, index]
        column = matrix[index].copy()
        matrix -= column[:, np.newaxis] * (column / pivot)
        matrix[index] = column / abs(pivot)
        matrix[:, index] = matrix[index]
        matrix[index, index] = -1 / pivot
        if index in self.indices:
            self.indices.remove(index)
        else:
            self.indices.append(index)
