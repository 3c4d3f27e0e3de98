"""Prediction intervals, calibrated on out-of-fold errors scaled by the spread of their leaf."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.jit import jit_kernel
from sevgui.engine.leaf_sample import LeafSample
from sevgui.engine.pruning import HeldOutSet
from sevgui.engine.tree import LEAF, Tree

# The prior weight, in states, with which a node's spread is shrunk towards its parent's. Growth selects
# low-variance nodes, so a small spread is often due to chance; a large one seldom is.
_PRIOR_WEIGHT_IF_NARROWER, _PRIOR_WEIGHT_IF_WIDER = 12.0, 2.0
_MEAN_VARIANCE_FACTOR = 7.0  # 1 for a plain mean; higher because a leaf is selected for its extreme mean
_MIN_SPREAD_RATIO = 1e-3  # as a fraction of the parent's spread
_MIN_ERROR_COUNT = 40  # for a leaf kind to get its own quantiles

# A stratum is a set of states, such as those of one outage order, whose coverage is calibrated separately.
_MIN_STRATUM_SIZE = 100  # held-out states
_STRATUM_PRIOR_COUNT = 10.0  # states: shrinks a node's mix of strata towards the whole tree's
_FACTOR_TAIL = 0.05  # a stratum's relative error is measured at this tail, whatever the requested one
_MAX_STRATUM_FACTOR = 2.0
_STRATUM_MISS_RATIO = 1.2  # times the nominal miss rate: each stratum of a 90 % interval aims at 88 %
_MAX_WIDENING = 1.11  # of the mean interval, to reach that aim
_MIN_OVERALL_MISS_RATIO = 0.8  # the widening stops where a 90 % interval covers 92 % of all states


def compute_spreads(tree: Tree) -> FloatArray:
    """Return each node's shrunk spread below and above its mean, with shape (2, node_count).

    Separate spreads give a skewed leaf an asymmetric interval.
    """
    upper_variance = tree["squares_above"] / tree["weight"]
    lower_variance = np.maximum(tree["squares"] / tree["weight"] - upper_variance, 0)
    shrunk_spreads = np.array(
        [
            _shrink_spreads(np.sqrt(variance), tree["count"].copy(), tree.parent)
            for variance in (lower_variance, upper_variance)
        ]
    )
    return np.asarray(shrunk_spreads * np.sqrt(1 + _MEAN_VARIANCE_FACTOR / np.maximum(tree["count"], 1)))


@jit_kernel
def _shrink_spreads(spread: FloatArray, count: IntArray, parent: IntArray) -> FloatArray:
    """Shrink each node's `spread` towards its parent's, in place.

    The shrinkage is on a log scale, so that a high-variance parent does not dominate a low-variance leaf.
    """
    spread[0] = max(spread[0], 1e-150)
    for node in range(1, len(spread)):
        prior = spread[parent[node]]
        prior_weight = _PRIOR_WEIGHT_IF_WIDER if spread[node] > prior else _PRIOR_WEIGHT_IF_NARROWER
        sample_weight = max(count[node] - 1, 0) / (count[node] - 1 + prior_weight)
        spread[node] = max(
            prior * math.pow(max(spread[node] / prior, _MIN_SPREAD_RATIO), sample_weight), 1e-150
        )
    return spread


def _is_constant(tree: Tree) -> BoolArray:
    """Return a mask of the nodes whose states all have the same severity."""
    return np.asarray(tree["squares"] == 0)


class ScaledErrors(NamedTuple):
    """The errors of the held-out states that reach a single leaf, in units of that leaf's spread."""

    errors: FloatArray
    weights: FloatArray
    rows: IntArray
    is_constant: BoolArray  # whether the leaf's states all have the same severity
    spreads: FloatArray  # with shape (state_count, 2): the leaf's spread below and above its mean

    def select_states(self, mask: BoolArray) -> ScaledErrors:
        return ScaledErrors(
            self.errors[mask], self.weights[mask], self.rows[mask], self.is_constant[mask], self.spreads[mask]
        )

    def select_pool(self, is_constant: bool) -> ScaledErrors:
        """Return the errors in constant leaves or in the others, or all errors if those are too few.

        Constant leaves are almost always exact, so pooling them would leave the others below their nominal
        coverage.
        """
        in_pool = self.is_constant == is_constant
        return self.select_states(in_pool) if np.count_nonzero(in_pool) >= _MIN_ERROR_COUNT else self

    def compute_quantiles(self, tail: float) -> FloatArray:
        """Return the errors (low, high) that a fraction `tail` exceed on each side; low <= 0 <= high."""
        if not len(self.errors):
            return np.zeros(2)
        low, high = compute_tail_quantiles(self.errors, self.weights, tail)
        return np.array([min(low, 0.0), max(high, 0.0)])

    def compute_mean_width(self, quantiles: FloatArray) -> float:
        """Return the mean width of the intervals that `quantiles` give these states."""
        return float(np.average(self.spreads @ np.abs(quantiles), weights=self.weights))

    def compute_stratum_factors(self, row_strata: IntArray, tail: float, miss_rate: float) -> FloatArray:
        """Return, by stratum, the factor on the pooled interval at `tail` that leaves `miss_rate` outside.

        The factor is 1 for a stratum without errors.
        """
        bound = self.compute_quantiles(tail)[(self.errors > 0).astype(np.int64)]
        ratios = np.divide(self.errors, bound, out=np.zeros(len(bound)), where=bound != 0)
        strata = row_strata[self.rows]
        factors = np.ones(row_strata.max() + 1)
        for stratum in np.unique(strata):
            in_stratum = strata == stratum
            factors[stratum] = compute_tail_quantiles(
                ratios[in_stratum], self.weights[in_stratum], miss_rate
            )[1]
        return factors


class IntervalScale(NamedTuple):
    """The result of a calibration, which turns the spreads of any tree into interval bounds."""

    quantiles: FloatArray  # shape (2, 2): (low, high) for ordinary leaves, then for constant leaves
    row_factors: FloatArray | None = None  # the relative error of each row's stratum; None without strata

    def compute_bounds(self, sample: LeafSample, spread: FloatArray) -> FloatArray:
        """Return the bounds of each node of `sample.tree`, with shape (2, node_count)."""
        if self.row_factors is not None:
            spread = spread * sample.compute_node_means(self.row_factors, _STRATUM_PRIOR_COUNT)
        node_quantiles = self.quantiles[_is_constant(sample.tree).astype(np.int64)].T
        return np.asarray(sample.tree["mean"] + node_quantiles * spread)


class IntervalCalibration:
    """The distribution of held-out errors around their leaf means, at any pruning level.

    `row_strata` gives each row's stratum, from `build_strata`. `build_samples` returns the training states of
    each fold; it is called once, and only for several strata or for the bounds of the fold trees.
    """

    def __init__(
        self, folds: Sequence[HeldOutSet], row_strata: IntArray, build_samples: Callable[[], list[LeafSample]]
    ) -> None:
        self._folds = folds
        self._row_strata = row_strata
        self._build_samples = build_samples
        self._spreads = [compute_spreads(fold.tree) for fold in folds]

    def fit_scale(self, fold_alpha: float, tail: float, leaf_mask: BoolArray | None = None) -> IntervalScale:
        """Return the scale at which a fraction `tail` of held-out states exceed each bound.

        With several strata, a leaf's spread is also multiplied by the mean relative error of its states'
        strata, and the intervals are widened until the worst stratum is near its nominal coverage.
        `leaf_mask` restricts the leaves used, and requires all fold trees to have the same nodes.
        """
        errors = self._compute_errors(self._spreads, fold_alpha, leaf_mask)
        pool = errors.select_pool(is_constant=False)
        quantiles = pool.compute_quantiles(tail)
        row_factors = None
        if self._row_strata.any() and quantiles.any():
            max_width = _MAX_WIDENING * pool.compute_mean_width(quantiles)
            factors = pool.compute_stratum_factors(self._row_strata, _FACTOR_TAIL, 2 * _FACTOR_TAIL)
            row_factors = np.clip(factors, 1 / _MAX_STRATUM_FACTOR, _MAX_STRATUM_FACTOR)[self._row_strata]
            spreads = [
                spread * sample.compute_node_means(row_factors, _STRATUM_PRIOR_COUNT)
                for sample, spread in zip(self._samples, self._spreads, strict=True)
            ]
            errors = self._compute_errors(spreads, fold_alpha, leaf_mask)
            pool = errors.select_pool(is_constant=False)
            quantiles = pool.compute_quantiles(tail)
            miss_rate = min(_STRATUM_MISS_RATIO * 2 * tail, 0.5)
            widening = pool.compute_stratum_factors(self._row_strata, tail, miss_rate).max()
            overall_miss_rate = min(_MIN_OVERALL_MISS_RATIO * 2 * tail, 0.5)
            one_stratum = np.zeros_like(self._row_strata)
            widening = min(widening, pool.compute_stratum_factors(one_stratum, tail, overall_miss_rate)[0])
            if widening > 1:
                quantiles *= np.clip(max_width / pool.compute_mean_width(quantiles), 1, widening)
        constant_quantiles = errors.select_pool(is_constant=True).compute_quantiles(tail)
        return IntervalScale(np.array([quantiles, constant_quantiles]), row_factors)

    def iter_fold_bounds(self, scale: IntervalScale) -> Iterator[tuple[LeafSample, FloatArray]]:
        """Yield the training states and the node bounds of each fold tree."""
        for sample, spread in zip(self._samples, self._spreads, strict=True):
            yield sample, scale.compute_bounds(sample, spread)

    @cached_property
    def _samples(self) -> list[LeafSample]:
        return self._build_samples()

    def _compute_errors(
        self, spreads: Sequence[FloatArray], fold_alpha: float, leaf_mask: BoolArray | None
    ) -> ScaledErrors:
        fold_errors = [
            _compute_scaled_errors(fold, spread, fold_alpha, leaf_mask)
            for fold, spread in zip(self._folds, spreads, strict=True)
        ]
        return ScaledErrors(*map(np.concatenate, zip(*fold_errors, strict=True)))


def build_strata(row_levels: IntArray, held_out_rows: IntArray) -> IntArray:
    """Return each row's stratum, from 0: consecutive `row_levels`, merged until each has enough errors."""
    level_counts = np.bincount(row_levels[held_out_rows], minlength=row_levels.max() + 1)
    level_strata = np.zeros(len(level_counts), np.int64)
    stratum_size = 0
    for level, count in enumerate(level_counts.tolist()):
        if stratum_size >= _MIN_STRATUM_SIZE and level_counts[level:].sum() >= _MIN_STRATUM_SIZE:
            level_strata[level:] += 1
            stratum_size = 0
        stratum_size += count
    return level_strata[row_levels]


def _compute_scaled_errors(
    fold: HeldOutSet, spread: FloatArray, fold_alpha: float, leaf_mask: BoolArray | None
) -> ScaledErrors:
    leaf = fold.leaf_assignments.map_to_pruned(fold.tree.map_to_pruned_leaves(fold_alpha)).get_unique_leaves()
    is_included = (leaf != LEAF) & (True if leaf_mask is None else leaf_mask[leaf])
    leaf = leaf[is_included]
    error = fold.severity[is_included] - fold.tree["mean"][leaf]
    return ScaledErrors(
        error / spread[(error > 0).astype(np.int64), leaf],
        fold.weight[is_included],
        fold.rows[is_included],
        _is_constant(fold.tree)[leaf],
        spread.T[leaf],
    )


def compute_tail_quantiles(errors: FloatArray, weights: FloatArray, tail: float) -> FloatArray:
    """Return the weighted quantiles of `errors` at `tail` and `1 - tail`."""
    # Conformal correction: a new state is one more sample, so the quantile is taken among n + 1.
    level = min((1 - tail) * (len(errors) + 1) / len(errors), 1.0)
    if (weights == weights[0]).all():
        rank = max(math.ceil(level * len(errors) - 1e-9), 1)
        indices = [len(errors) - rank, rank - 1]
        return np.partition(errors, indices)[indices]
    high, low = (
        np.quantile(signed_errors, level, method="inverted_cdf", weights=weights)
        for signed_errors in (errors, -errors)
    )
    return np.array([-low, high])
