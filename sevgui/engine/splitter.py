"""Exact search for the split with the largest variance reduction, for all nodes of a level at once.

A node is a range of state numbers, and the same range of indices in each attribute's order. Severities are
centred on their node's mean, so a split with weight `w` of `W` and sum `s` on the left gains `s² W / (w (W -
w))`.
"""

from typing import NamedTuple

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray, OrderArray
from sevgui.engine.jit import as_index, jit_kernel
from sevgui.engine.presort import MISSING_BIT, NEW_VALUE_BIT
from sevgui.engine.tree import LEAF, LEFT, RIGHT, UNKNOWN_SIDE

GAIN_TIE_TOLERANCE = 1e-10  # relative; smaller differences are rounding errors
_MAX_ENUMERATED_CATEGORIES = 12


class SplitBuffers(NamedTuple):
    """The arrays that the split search accumulates, indexed by state number."""

    centred: FloatArray  # weight × (severity - the node's mean)
    weight: FloatArray
    gain_factor: FloatArray  # W / (w (W - w)) for an unweighted split before this index; 0 if not allowed
    total_weight: FloatArray  # W, stored at each node's first state
    is_weighted: bool
    min_leaf: int

    @classmethod
    def allocate(cls, count: int, is_weighted: bool, min_leaf: int) -> SplitBuffers:
        return cls(np.empty(count), np.empty(count), np.empty(count), np.empty(count), is_weighted, min_leaf)


@jit_kernel
def compute_node_statistics(
    starts: IntArray,
    ends: IntArray,
    rows: IntArray,
    severity: FloatArray,
    weight: FloatArray,
    buffers: SplitBuffers,
    nodes: np.ndarray,
) -> None:
    """Write each node's statistics into `nodes` and its states' deviations into `buffers`."""
    centred = buffers.centred
    for node_index in range(len(starts)):
        start = starts[node_index]
        end = ends[node_index]
        node = nodes[node_index]
        # Subtracting one of the node's own values avoids precision loss from an offset and keeps a constant
        # exact.
        origin = severity[rows[start]]
        total_weight = moment = squares = squares_above = 0.0
        for state in range(start, end):
            row = as_index(rows[as_index(state)])
            centred[as_index(state)] = severity[row] - origin
            buffers.weight[as_index(state)] = weight[row]
            total_weight += weight[row]
            moment += weight[row] * centred[as_index(state)]
        shift, buffers.total_weight[start] = moment / total_weight, total_weight
        for state in range(start, end):
            deviation = centred[as_index(state)] - shift
            centred[as_index(state)] = buffers.weight[as_index(state)] * deviation
            square = centred[as_index(state)] * deviation
            squares += square
            squares_above += square * (deviation > 0)
            left_count, right_count = state - start, end - state
            is_allowed = min(left_count, right_count) >= buffers.min_leaf
            buffers.gain_factor[as_index(state)] = (
                (end - start) / (left_count * right_count) if is_allowed else 0.0
            )
        node["count"], node["weight"], node["mean"] = end - start, total_weight, origin + shift
        node["squares"], node["squares_above"] = squares, squares_above


@jit_kernel
def compute_best_gains(
    orders: OrderArray,
    has_subsets: BoolArray,
    starts: IntArray,
    ends: IntArray,
    blocks: IntArray,
    buffers: SplitBuffers,
    gains: FloatArray,
) -> None:
    """Write each attribute's best gain in each node into `gains`. The winner's threshold is found later."""
    threshold_attributes = np.flatnonzero(~has_subsets)
    no_sides = np.empty(0, np.bool_)
    for block in range(len(blocks) - 1):
        first_node, stop_node = blocks[block], blocks[block + 1]
        if not buffers.is_weighted:
            _compute_unweighted_gains(
                orders, threshold_attributes, starts, ends, first_node, stop_node, buffers, gains
            )
        for attribute in range(len(orders)):
            order = orders[attribute]
            for node in range(first_node, stop_node):
                start, end = starts[node], ends[node]
                if has_subsets[attribute]:
                    gains[attribute, node] = _find_best_subset(order[start:end], buffers, no_sides)
                elif buffers.is_weighted or order[as_index(end - 1)] & MISSING_BIT:
                    gains[attribute, node] = _find_best_threshold(
                        order[start:end], buffers, buffers.total_weight[start], np.inf
                    )[0]


@jit_kernel
def _compute_unweighted_gains(
    orders: OrderArray,
    threshold_attributes: IntArray,
    starts: IntArray,
    ends: IntArray,
    first_node: int,
    stop_node: int,
    buffers: SplitBuffers,
    gains: FloatArray,
) -> None:
    """Write the best gains on the fast path, for no weights and no missing values.

    Two attributes are scanned at once, to hide the latency of each running sum.
    """
    centred, gain_factor = buffers.centred, buffers.gain_factor
    for pair_index in range(0, len(threshold_attributes), 2):
        attribute = threshold_attributes[pair_index]
        other_attribute = threshold_attributes[min(pair_index + 1, len(threshold_attributes) - 1)]
        order = orders[attribute]
        other_order = orders[other_attribute]
        for node in range(first_node, stop_node):
            left_sum = best_gain = other_left_sum = other_best_gain = 0.0
            # Where the value is unchanged, use the factor of index 0, where no split is allowed.
            for index in range(starts[node], ends[node]):
                entry = np.int64(order[as_index(index)])
                gain = left_sum * left_sum * gain_factor[as_index(index * (entry & NEW_VALUE_BIT))]
                best_gain = best_gain if best_gain > gain else gain
                left_sum += centred[as_index(entry >> 2)]
                entry = np.int64(other_order[as_index(index)])
                gain = (
                    other_left_sum * other_left_sum * gain_factor[as_index(index * (entry & NEW_VALUE_BIT))]
                )
                other_best_gain = other_best_gain if other_best_gain > gain else gain
                other_left_sum += centred[as_index(entry >> 2)]
            gains[attribute, node], gains[other_attribute, node] = best_gain, other_best_gain


@jit_kernel
def _compute_gain(left_sum: float, weight: float, total_weight: float) -> float:
    """Return the gain of a split.

    The denominator's floor suppresses rounding errors on a side of near-zero weight.
    """
    return (
        left_sum
        * left_sum
        * total_weight
        / max(weight * (total_weight - weight), 1e-15 * total_weight * total_weight)
    )


@jit_kernel
def _find_best_threshold(
    order: OrderArray, buffers: SplitBuffers, total_weight: float, sufficient_gain: float
) -> tuple[float, int, int]:
    """Return the first split with `sufficient_gain`.

    The result is (gain, count of states below the threshold, missing side).
    If no split reaches it, return (best gain, 0, UNKNOWN_SIDE).
    """
    centred = buffers.centred
    weights = buffers.weight
    count = len(order)
    is_weighted = buffers.is_weighted
    total_weight = total_weight if is_weighted else count
    known_count = count
    missing_sum = missing_weight = 0.0
    while known_count and order[as_index(known_count - 1)] & MISSING_BIT:
        known_count -= 1
        missing_sum += centred[as_index(order[as_index(known_count)] >> 2)]
        missing_weight += weights[as_index(order[as_index(known_count)] >> 2)] if is_weighted else 1.0
    best_gain = 0.0
    for missing_go_left in range(1 + (known_count < count)):
        left_sum = missing_sum * missing_go_left
        weight = missing_weight * missing_go_left
        left_missing_count = (count - known_count) * missing_go_left
        first = max(1, buffers.min_leaf - left_missing_count)
        # With missing values on the right, the threshold before the first of them is the split "is known".
        for index in range(
            min(known_count + 1 - missing_go_left, count - buffers.min_leaf - left_missing_count + 1)
        ):
            entry = np.int64(order[as_index(index)])
            # Multiply by the condition: a branch on NEW_VALUE_BIT would often be mispredicted.
            gain = _compute_gain(left_sum * (entry & NEW_VALUE_BIT & (index >= first)), weight, total_weight)
            if gain >= sufficient_gain:
                return (
                    gain,
                    index,
                    UNKNOWN_SIDE if known_count == count else LEFT if missing_go_left else RIGHT,
                )
            best_gain = gain if gain > best_gain else best_gain
            left_sum += centred[as_index(entry >> 2)]
            weight += weights[as_index(entry >> 2)] if is_weighted else 1.0
    return best_gain, 0, UNKNOWN_SIDE


@jit_kernel
def _find_best_subset(order: OrderArray, buffers: SplitBuffers, goes_right: BoolArray) -> float:
    """Return the gain of the best two-way partition of the categories; missing counts as one.

    Write each state's side to `goes_right` unless that array is empty.
    """
    category_count = 1
    for index in range(1, len(order)):
        # int(): without the JIT, the count would become a uint32 and wrap when it is negated.
        category_count += int(order[as_index(index)] & NEW_VALUE_BIT)
    if category_count == 1:
        return 0.0
    centred = buffers.centred
    weights = buffers.weight
    is_weighted = buffers.is_weighted
    totals = np.zeros((category_count, 3))  # sum, weight, count
    category, first = 0, 0
    left_sum = weight = total_weight = 0.0
    for index in range(len(order)):
        left_sum += centred[as_index(order[as_index(index)] >> 2)]
        weight += weights[as_index(order[as_index(index)] >> 2)] if is_weighted else 1.0
        if index + 1 == len(order) or order[as_index(index + 1)] & NEW_VALUE_BIT:
            totals[category, 0] = left_sum
            totals[category, 1] = weight
            totals[category, 2] = index + 1 - first
            total_weight += weight
            category = category + 1
            first = index + 1
            left_sum = 0.0
            weight = 0.0
    means = np.empty(category_count)
    for category in range(category_count):
        means[category] = totals[category, 0] / totals[category, 1]
    mean_order = np.argsort(means)
    max_count = len(order) - buffers.min_leaf
    best_gain = unconstrained_gain = left_sum = weight = count = 0.0
    prefix_length = best_bitmask = 0
    for rank in range(category_count - 1):
        category = mean_order[rank]
        left_sum = left_sum + totals[category, 0]
        weight = weight + totals[category, 1]
        count = count + totals[category, 2]
        gain = _compute_gain(left_sum, weight, total_weight)
        unconstrained_gain = max(unconstrained_gain, gain)
        if buffers.min_leaf <= count <= max_count and gain > best_gain * (1 + GAIN_TIE_TOLERANCE):
            best_gain, prefix_length = gain, rank + 1
    # Ordering by mean finds the best subsets only if min_leaf does not rule them out.
    if (
        unconstrained_gain > best_gain * (1 + GAIN_TIE_TOLERANCE)
        and category_count <= _MAX_ENUMERATED_CATEGORIES
    ):
        for bitmask in range(1, 1 << (category_count - 1)):
            left_sum = weight = count = 0.0
            for rank in range(category_count - 1):
                if bitmask >> rank & 1:
                    left_sum += totals[mean_order[rank], 0]
                    weight += totals[mean_order[rank], 1]
                    count += totals[mean_order[rank], 2]
            gain = _compute_gain(left_sum, weight, total_weight)
            if buffers.min_leaf <= count <= max_count and gain > best_gain * (1 + GAIN_TIE_TOLERANCE):
                best_gain, best_bitmask = gain, bitmask
    if len(goes_right):
        in_subset = np.zeros(category_count, np.bool_)
        surplus, count = -category_count, 0.0
        for rank in range(category_count):
            if (best_bitmask >> rank & 1) == 1 if best_bitmask else rank < prefix_length:
                in_subset[mean_order[rank]] = True
                surplus = surplus + 2
                count = count + totals[mean_order[rank], 2]
        # The left ("yes") subset has fewer categories, or else fewer states: "is out" rather than "is in".
        subset_goes_left = surplus < 0 or (surplus == 0 and 2 * count <= len(order))
        category = 0
        for index in range(len(order)):
            category += order[index] & NEW_VALUE_BIT if index else 0
            goes_right[order[index] >> 2] = in_subset[category] != subset_goes_left
    return best_gain


@jit_kernel
def choose_splits(
    orders: OrderArray,
    values: FloatArray,
    is_categorical: BoolArray,
    starts: IntArray,
    ends: IntArray,
    rows: IntArray,
    buffers: SplitBuffers,
    gains: FloatArray,
    nodes: np.ndarray,
    goes_right: BoolArray,
) -> None:
    """Write each node's best split to `nodes`, and the side of each of its states to `goes_right`."""
    for node_index in range(len(starts)):
        node = nodes[node_index]
        best_gain = 0.0
        for attribute in range(len(orders)):
            best_gain = max(best_gain, gains[as_index(attribute), as_index(node_index)])
        if best_gain <= 1e-20 * node["squares"]:
            continue
        best_attribute = LEAF
        for attribute in range(len(orders)):
            is_tied = gains[as_index(attribute), as_index(node_index)] >= best_gain * (1 - GAIN_TIE_TOLERANCE)
            if is_tied and (
                best_attribute == LEAF or is_categorical[attribute] > is_categorical[best_attribute]
            ):
                best_attribute = attribute
        node["attribute"], node["gain"] = best_attribute, gains[best_attribute, node_index]
        order = orders[best_attribute, starts[node_index] : ends[node_index]]
        if is_categorical[best_attribute]:
            _find_best_subset(order, buffers, goes_right)
            if order[-1] & MISSING_BIT:
                node["blank_side"] = RIGHT if goes_right[order[-1] >> 2] else LEFT
            continue
        _, below_count, missing_side = _find_best_threshold(
            order, buffers, node["weight"], node["gain"] * (1 - GAIN_TIE_TOLERANCE)
        )
        for index in range(len(order)):
            is_missing = order[index] & MISSING_BIT
            goes_right[as_index(order[index] >> 2)] = (
                missing_side == RIGHT if is_missing else index >= below_count
            )
        low = values[best_attribute, rows[order[below_count - 1] >> 2]]
        high = values[best_attribute, rows[order[below_count] >> 2]]
        node["threshold"] = np.inf if np.isnan(high) else choose_readable_threshold(low, high)
        node["blank_side"] = missing_side


@jit_kernel
def choose_readable_threshold(low: float, high: float) -> float:
    """Return the shortest decimal in the middle half of the gap from `low` to `high`.

    Of equally short ones it is the nearest to the midpoint, and `low < result <= high`.
    """
    midpoint, max_offset = low / 2 + high / 2, high / 4 - low / 4
    if abs(midpoint) <= max_offset and low < 0.0 <= high:
        return 0.0
    if max_offset > 1e-290:
        max_exponent = int(np.floor(np.log10(max_offset))) + 2
        for exponent in range(max_exponent, max_exponent - 3, -1):
            # An integer multiplied or divided by an exact power of ten rounds to the float that prints as
            # that decimal.
            power = 10.0 ** float(abs(exponent))
            rounded = np.rint(midpoint * power) / power if exponent < 0 else np.rint(midpoint / power) * power
            if abs(rounded - midpoint) <= max_offset * (1 + 1e-9) and low < rounded <= high:
                return float(rounded)
    return midpoint if low < midpoint else high


@jit_kernel
def write_categories(
    order: OrderArray,
    column: FloatArray,
    rows: IntArray,
    goes_right: BoolArray,
    node: int,
    categories: np.ndarray,
) -> int:
    """Write the categories in a node's `order`, with their sides, to `categories`; return their count."""
    category_count = 0
    for index in range(len(order)):
        if (index == 0 or order[index] & NEW_VALUE_BIT) and not order[index] & MISSING_BIT:
            state = order[index] >> 2
            category = categories[category_count]
            category["node"], category["code"] = node, column[rows[state]]
            category["side"] = RIGHT if goes_right[state] else LEFT
            category_count += 1
    return category_count
