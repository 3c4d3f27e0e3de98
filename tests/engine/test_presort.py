"""Tests of presorting and of partitioning the sorted orders."""

import numpy as np
import pytest

from sevgui.engine.presort import (
    MISSING_BIT,
    NEW_VALUE_BIT,
    compute_cache_blocks,
    partition_orders,
    renumber_states,
    sort_states,
)


@pytest.mark.parametrize(
    "choices",
    [
        [-1e300, -2.5, -5e-324, -0.0, 0.0, 5e-324, 3.0, 1e300, np.nan, -np.nan],
        1 + np.arange(200) * np.finfo(float).eps,  # they differ in the last bits alone
        -1.7e9 - np.arange(200) * 1e-6,
    ],
)
def test_order_flags_each_new_value_and_puts_missing_values_last(rng, choices):
    column = rng.choice(choices, 3000)
    order = sort_states(column[np.newaxis], np.array([False])).order[0]
    assert sorted(order >> 2) == list(range(3000))
    np.testing.assert_array_equal(column[order >> 2], np.sort(column))
    np.testing.assert_array_equal(order & MISSING_BIT > 0, np.isnan(np.sort(column)))
    np.testing.assert_array_equal(np.flatnonzero(order & NEW_VALUE_BIT), np.unique(np.sort(column), True)[1])


@pytest.mark.parametrize("state_count", [50, 70_000])
def test_partitioned_orders_equal_sorting_each_child(rng, state_count):
    values = rng.normal(size=(2, state_count)).round(2)
    is_categorical = np.zeros(2, bool)
    values[1, ::7] = np.nan
    order = sort_states(values, is_categorical).order
    goes_right = rng.uniform(size=state_count) < 0.3
    starts = np.array([0])
    ends = np.array([state_count])
    moves = np.empty(state_count, np.uint32)
    left_count = renumber_states(starts, ends, goes_right, np.arange(state_count), moves)[1]
    partition_orders(order, order, starts, ends, starts, compute_cache_blocks(starts, ends), moves)
    assert np.array_equal(order[:, :left_count], sort_states(values[:, ~goes_right], is_categorical).order)
    assert np.array_equal(
        order[:, left_count:] - 4 * left_count, sort_states(values[:, goes_right], is_categorical).order
    )
