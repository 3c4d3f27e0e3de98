"""Tests of the split search, against brute force and scikit-learn, and of threshold rounding."""

from decimal import Decimal
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor
from support.tables import make_smooth_table, train_full_tree

from sevgui.engine.splitter import choose_readable_threshold
from sevgui.model.prediction import predict_table


def sum_squared_deviations(y, w):
    return (w * (y - np.average(y, weights=w)) ** 2).sum()


def list_candidate_splits(column):
    """Return the left-side row mask of every possible split on `column`."""
    is_missing = column.isna().to_numpy()
    distinct_values = sorted(column.dropna().unique())
    if column.dtype == float:
        left_masks = [(column <= value).to_numpy() for value in distinct_values]
    else:
        subsets = (
            subset
            for size in range(1, len(distinct_values) + 1)
            for subset in combinations(distinct_values, size)
        )
        left_masks = [column.isin(subset).to_numpy() for subset in subsets]
    return left_masks + [left_mask | is_missing for left_mask in left_masks]


def compute_brute_force_gain(table, min_leaf):
    y, w = table.y.to_numpy(), table.w.to_numpy()
    gains = [
        sum_squared_deviations(y, w)
        - sum_squared_deviations(y[left_mask], w[left_mask])
        - sum_squared_deviations(y[~left_mask], w[~left_mask])
        for name in ("number", "rounded", "status")
        for left_mask in list_candidate_splits(table[name])
        if min_leaf <= left_mask.sum() <= len(y) - min_leaf
    ]
    return max(gains, default=0.0)


@settings(max_examples=80)
@given(
    seed=st.integers(0, 10**6),
    count=st.integers(8, 45),
    min_leaf=st.integers(1, 4),
    missing_fraction=st.sampled_from([0, 0.2]),
    weighted=st.booleans(),
)
def test_every_split_matches_brute_force_search(seed, count, min_leaf, missing_fraction, weighted):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "number": rng.normal(size=count),
            "rounded": rng.integers(0, 5, count) + 0.5,
            "status": pd.array(rng.choice(list("abcde"), count, p=[0.5, 0.3, 0.1, 0.05, 0.05]), "str"),
        }
    ).mask(rng.uniform(size=(count, 3)) < missing_fraction)
    table["y"] = rng.lognormal(size=count).round(1)
    table["w"] = rng.uniform(0.2, 1.9, count) if weighted else 1.0
    model = train_full_tree(table, min_leaf=min_leaf, weight="w")
    tree = model.tree
    for node in range(len(tree)):
        rows = table.iloc[model.fitted_tree.get_node_rows(node)]
        assert len(rows) == tree["count"][node] >= min_leaf
        assert tree["mean"][node] == pytest.approx(np.average(rows.y, weights=rows.w))
        actual_gain = 0.0
        if tree.right[node]:
            child_tables = (
                table.iloc[model.fitted_tree.get_node_rows(child)] for child in (node + 1, tree.right[node])
            )
            actual_gain = sum_squared_deviations(rows.y, rows.w) - sum(
                sum_squared_deviations(child_table.y, child_table.w) for child_table in child_tables
            )
        assert actual_gain == pytest.approx(compute_brute_force_gain(rows, min_leaf), abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_same_tree_and_pruning_path_as_scikit_learn(rng, weighted):
    table = make_smooth_table(rng).assign(w=rng.uniform(0.5, 2, 800) if weighted else 1.0)
    x = table[list("abcd")]
    sklearn_tree = DecisionTreeRegressor(min_samples_leaf=12).fit(x, table.y, table.w)
    model = train_full_tree(table, min_leaf=12, weight="w")
    np.testing.assert_allclose(predict_table(model, x).estimate, sklearn_tree.predict(x))
    path = sklearn_tree.cost_complexity_pruning_path(x, table.y, table.w)
    np.testing.assert_allclose(model.get_pruning_table().alpha, path.ccp_alphas, atol=1e-8)
    np.testing.assert_allclose(model.get_pruning_table().learning_rmse ** 2, path.impurities)


def test_partition_is_invariant_to_scale_and_offset(rng):
    table = make_smooth_table(rng, 300)
    transformed_table = (table * 1e-9).assign(y=table.y + 1e8)
    leaves = [
        predict_table(train_full_tree(variant, min_leaf=4), variant).leaf
        for variant in (table, transformed_table)
    ]
    assert leaves[0].equals(leaves[1])


def test_tie_prefers_categorical_then_earlier_column():
    flow = np.tile([0.5, 90.5, 95.5], 10)
    table = pd.DataFrame(
        {"p": flow, "q": -flow, "line": np.where(flow < 1, "out", "in"), "y": 7.0 * (flow < 1)}
    )
    assert str(train_full_tree(table).get_split_condition(0)) == "line is out"
    assert train_full_tree(table.drop(columns="line")).get_split_condition(0).domain.name == "p"


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0.951, 0.953, 0.952), (1, 2, 1.5), (187.3, 196.1, 190), (-3, 4, 0), (90, 115, 100), (1e-9, 3e-9, 2e-9)],
)
def test_threshold_is_the_shortest_in_the_middle_of_the_gap(low, high, expected):
    assert choose_readable_threshold(float(low), float(high)) == expected


@settings(max_examples=400)
@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(allow_nan=False, allow_infinity=False))
def test_threshold_separates_any_two_values(first, second):
    low, high = sorted((first, second))
    if low < high:
        assert low < choose_readable_threshold(low, high) <= high


@given(st.integers(-(10**6), 10**6), st.integers(1, 500), st.integers(0, 5))
def test_threshold_has_at_most_one_digit_more_than_the_values(low, gap, decimals):
    threshold = choose_readable_threshold(low / 10**decimals, (low + gap) / 10**decimals)
    assert -Decimal(repr(threshold)).normalize().as_tuple().exponent <= decimals + 1
