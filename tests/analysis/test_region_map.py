"""Tests of the two-attribute region map."""

import numpy as np
import pandas as pd
import pytest
from support.tables import GRID_SEVERITY, make_grid_table, make_smooth_table, train_full_tree

import sevgui
from sevgui.analysis.region_map import compute_region_map
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model


def make_cell_center_states(computed_map):
    x, y = np.meshgrid(computed_map.x_axis.cell_centers, computed_map.y_axis.cell_centers, indexing="ij")
    return pd.DataFrame(
        {computed_map.x_axis.domain.name: x.ravel(), computed_map.y_axis.domain.name: y.ravel()}
    )


def test_slice_through_state_matches_predictions(rng):
    table = make_smooth_table(rng)
    model = train_full_tree(table, min_leaf=15)
    computed_map = compute_region_map(model, "b", "a", {"a": 9.0, "c": 0.7, "d": 0.2})
    expected = predict_table(model, make_cell_center_states(computed_map).assign(c=0.7, d=0.2))
    np.testing.assert_array_equal(computed_map.node[computed_map.tile_by_cell].ravel(), expected.leaf)
    np.testing.assert_array_equal(computed_map.estimate[computed_map.tile_by_cell].ravel(), expected.estimate)
    np.testing.assert_array_equal(
        computed_map.rows, np.flatnonzero(predict_table(model, table).leaf.isin(expected.leaf))
    )


def test_multi_region_tile_has_mean_estimate_of_its_states(rng):
    table = make_smooth_table(rng)
    model = train_full_tree(table, min_leaf=60)
    computed_map = compute_region_map(model, "a", "b")
    predictions = predict_table(model, table)
    tiles = np.array([computed_map.find_tile_index(a, b) for a, b in zip(table.a, table.b, strict=True)])
    means = predictions.estimate.groupby(tiles).mean()
    assert computed_map.region_counts.max() > 1
    np.testing.assert_allclose(computed_map.estimate[means.index], means)
    assert all(
        node in model.tree.get_path(leaf)
        for node, leaf in zip(computed_map.node[tiles], predictions.leaf, strict=True)
    )


def test_map_supports_categories_and_counts_missing_values(rng):
    table = make_grid_table(rng).dropna()
    table.iloc[:7, 1] = np.nan
    model = train_model(table, GRID_SEVERITY, ["Load [MW]", "Line 2-3"], sevgui.Settings(test_share=0))
    computed_map = compute_region_map(model, "Load [MW]", "Line 2-3")
    out_code = computed_map.y_axis.domain.categories.index("out")
    assert computed_map.missing_count == 7
    assert len(computed_map.rows) == len(table) - 7
    assert computed_map.estimate[computed_map.find_tile_index(700, out_code)] == pytest.approx(290, abs=12)
    assert computed_map.estimate[computed_map.find_tile_index(700, 1 - out_code)] == pytest.approx(
        140, abs=12
    )


@pytest.mark.parametrize(
    ("y_attribute", "message"), [("a", "different"), ("blank", "missing in every"), ("bus", "50 categories")]
)
def test_invalid_axis_attribute_is_rejected(rng, y_attribute, message):
    table = make_smooth_table(rng, 100).assign(blank=np.nan, bus=[f"B{index % 50}" for index in range(100)])
    with pytest.raises(sevgui.InputError, match=message):
        compute_region_map(train_full_tree(table, max_depth=1), "a", y_attribute)
