"""Significance test of a node's best split against the best of as many splits on pure noise.

The severities are replaced by the normal scores of their ranks in the node, so the significance level does
not depend on their distribution. docs/method.md gives the formulas.
"""

import math

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray, OrderArray
from sevgui.engine.jit import as_index, jit_kernel
from sevgui.engine.presort import MISSING_BIT, NEW_VALUE_BIT


def compute_rank_powers(state_count: int) -> FloatArray:
    """Return the lookup table from which `compute_rank_scores` computes normal scores.

    `p^0.14 - (1 - p)^0.14` is almost proportional to the normal quantile of p, so a score takes two lookups.
    """
    return (np.arange(state_count) + 0.5) ** 0.14


@jit_kernel
def compute_rank_scores(
    severity_order: OrderArray, starts: IntArray, ends: IntArray, powers: FloatArray, scores: FloatArray
) -> FloatArray:
    """Write each state's normal score into `scores` and return each node's sum of squared scores."""
    squares = np.zeros(len(starts))
    for node in range(len(starts)):
        total = 0.0
        for index in range(starts[node], ends[node]):
            score = powers[as_index(index - starts[node])] - powers[as_index(ends[node] - 1 - index)]
            scores[as_index(severity_order[as_index(index)] >> 2)] = score
            total += score * score
        squares[node] = total
    return squares


@jit_kernel
def _compute_threshold_p_value(
    explained_fraction: float, state_count: int, threshold_count: int, log_odds_span: float
) -> float:
    """Return the probability that a threshold explains `explained_fraction` of the variance by chance.

    It is corrected for the choice of the best of `threshold_count` thresholds.
    `log_odds_span` is the range of the thresholds, in log odds of the fraction of states on the left.
    """
    z = math.sqrt(-max(state_count - 2.5, 0.0) * math.log(max(1 - explained_fraction, 1e-9)))
    p_value = math.erfc(z / math.sqrt(2))
    if threshold_count > 1:
        # Adjacent thresholds are correlated: add the expected number of upcrossings of z.
        z = max(z, 1.0)
        half_step = z * math.sqrt(log_odds_span / (threshold_count - 1)) / 2
        normal_cdf = 1 - math.erfc(half_step / math.sqrt(2)) / 2
        overshoot = (
            (normal_cdf - 0.5)
            / half_step
            / (half_step * normal_cdf + math.exp(-half_step * half_step / 2) / math.sqrt(2 * math.pi))
        )
        p_value += z * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * log_odds_span * overshoot
    return p_value


@jit_kernel
def _compute_categorical_p_value(explained_fraction: float, state_count: int, category_count: int) -> float:
    """Return the p-value of the F test on the categories' mean scores, by Paulson's approximation."""
    if category_count == 2:
        return _compute_threshold_p_value(explained_fraction, state_count, 1, 0.0)
    if category_count == state_count:
        return 1.0
    f_cube_root = (
        explained_fraction
        / (category_count - 1)
        / (max(1 - explained_fraction, 1e-9) / (state_count - category_count))
    ) ** (1 / 3)
    between = 2 / (9 * (category_count - 1))
    within = 2 / (9 * (state_count - category_count))
    z = ((1 - within) * f_cube_root - (1 - between)) / math.sqrt(between + within * f_cube_root * f_cube_root)
    return math.erfc(z / math.sqrt(2)) / 2


@jit_kernel
def _compute_attribute_p_value(
    order: OrderArray, is_categorical: bool, scores: FloatArray, squares: float, gain: float, min_leaf: int
) -> float:
    """Return the p-value of an attribute whose best split has `gain` on the scores; NaN for no split."""
    state_count = len(order)
    if is_categorical:
        category_count, first, category_sum, between = 0, 0, 0.0, 0.0
        for index in range(state_count):
            category_sum += scores[as_index(order[index] >> 2)]
            if index + 1 == state_count or order[index + 1] & NEW_VALUE_BIT:
                between += category_sum * category_sum / (index + 1 - first)
                category_count = category_count + 1
                first = index + 1
                category_sum = 0.0
        return (
            _compute_categorical_p_value(between / squares, state_count, category_count)
            if gain > 0
            else np.nan
        )
    side_count = 2 if order[-1] & MISSING_BIT else 1
    first, last = (1, state_count - 1) if side_count == 2 else (min_leaf, state_count - min_leaf)
    while first <= last and not order[first] & NEW_VALUE_BIT:
        first += 1
    while first <= last and not order[last] & NEW_VALUE_BIT:
        last -= 1
    if first > last:
        return np.nan
    threshold_count = 0
    for index in range(first, last + 1):
        threshold_count += order[as_index(index)] & NEW_VALUE_BIT
    log_odds_span = math.log(last / (state_count - last) * (state_count - first) / first)
    return side_count * _compute_threshold_p_value(
        gain / squares, state_count, threshold_count, log_odds_span
    )


@jit_kernel
def compute_p_value_bounds(
    orders: OrderArray,
    is_categorical: BoolArray,
    starts: IntArray,
    ends: IntArray,
    scores: FloatArray,
    squares: FloatArray,
    split_attributes: IntArray,
    goes_right: BoolArray,
    min_leaf: int,
) -> FloatArray:
    """Return an upper bound on each node's p-value from its chosen split.

    This spares most nodes a second scan.
    """
    p_values = np.empty(len(starts))
    for node in range(len(starts)):
        start = starts[node]
        end = ends[node]
        attribute = split_attributes[node]
        total, right_count = 0.0, 0
        for state in range(start, end):
            total += scores[as_index(state)] * goes_right[as_index(state)]
            right_count += goes_right[as_index(state)]
        gain = total * total * (end - start) / (right_count * (end - start - right_count))
        order = orders[attribute, start:end]
        p_value = _compute_attribute_p_value(
            order, is_categorical[attribute], scores, squares[node], gain, min_leaf
        )
        p_values[node] = p_value * len(is_categorical)
    return p_values


@jit_kernel
def convert_gains_to_p_values(
    orders: OrderArray,
    is_categorical: BoolArray,
    starts: IntArray,
    ends: IntArray,
    scores: FloatArray,
    squares: FloatArray,
    min_leaf: int,
    gains: FloatArray,
) -> None:
    """Replace each entry of `gains` (attribute by node, computed on the scores) with its p-value."""
    for attribute in range(len(orders)):
        for node in range(len(starts)):
            order = orders[attribute, starts[node] : ends[node]]
            gain = gains[attribute, node]
            gains[attribute, node] = _compute_attribute_p_value(
                order, is_categorical[attribute], scores, squares[node], gain, min_leaf
            )


def combine_p_values(p_values: FloatArray) -> FloatArray:
    """Return each node's smallest p-value times the number of attributes with a split there (Bonferroni)."""
    attribute_count = np.count_nonzero(~np.isnan(p_values), axis=0)
    return np.asarray(np.fmin(np.fmin.reduce(p_values, axis=0) * attribute_count, 1.0))
