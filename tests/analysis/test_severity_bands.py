"""Tests of merging regions into severity bands."""

import numpy as np
import pandas as pd
import pytest
from support.tables import make_smooth_table, train_full_tree

from sevgui.analysis.severity_bands import MAX_BAND_COUNT, MIXED_BAND, compute_severity_bands
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model


def make_three_level_table(rng, step=100.0, row_count=2000):
    table = pd.DataFrame(rng.random((row_count, 2)), columns=["a", "b"])
    return table.assign(y=step * ((table > 0.5).sum(axis=1) + rng.normal(0, 0.05, row_count)))


@pytest.mark.parametrize("step", [100, 1e-7, 1e9])
def test_levels_are_found_at_any_scale_in_unpruned_tree(rng, step):
    bands = compute_severity_bands(train_full_tree(make_three_level_table(rng, step), min_leaf=5)).to_frame()
    np.testing.assert_allclose(bands["mean"] / step, [0, 1, 2], atol=0.03)
    assert list(bands.high[:-1]) == list(bands.low[1:])
    assert bands["count"].sum() == 2000


def test_mildest_band_is_first_when_low_is_severe(rng):
    bands = compute_severity_bands(
        train_full_tree(make_three_level_table(rng), min_leaf=20, low_is_severe=True)
    )
    assert [round(band.mean, -1) for band in bands.bands] == [200, 100, 0]
    assert list(bands.find_band_indices(np.array([500, 100, -500]))) == [0, 1, 2]


def test_rare_severe_region_gets_separate_band(rng):
    table = make_three_level_table(rng).assign(line=["out"] * 6 + ["in"] * 1994)
    table.loc[:5, "y"] = 330 + rng.normal(0, 5, 6)
    worst_band = compute_severity_bands(train_full_tree(table)).to_frame().iloc[-1]
    assert worst_band["count"] == 6
    assert worst_band["mean"] == pytest.approx(330, abs=10)


def test_eight_distinct_levels_are_not_merged(rng):
    table = pd.DataFrame({"a": rng.integers(0, 8, 1600) + 0.5})
    assert (
        len(
            compute_severity_bands(
                train_full_tree(table.assign(y=table.a + rng.normal(0, 0.03, 1600)))
            ).to_frame()
        )
        == 8
    )


def test_thousands_of_regions_merge_into_few_bands_with_covering_rules(rng):
    model = train_full_tree(make_smooth_table(rng, 3000))
    bands = compute_severity_bands(model)
    assert 3 <= len(bands.bands) <= MAX_BAND_COUNT
    for band_index, band in enumerate(bands.bands):
        rules = bands.build_rules_table(band_index, 3000)
        means = model.tree["mean"][model.leaves[bands.band_by_node[model.leaves] == band_index]]
        assert band.low <= means.min()
        assert means.max() <= band.high
        assert len(means) == band.region_count
        assert rules["count"].sum() == band.count
        assert len(rules) < band.region_count
    assert bands.band_by_node[0] == MIXED_BAND


def test_single_leaf_gives_single_band(rng):
    bands = compute_severity_bands(train_full_tree(make_three_level_table(rng), max_depth=0))
    assert list(bands.build_rules_table(0, 9).rule) == ["all states"]
    assert np.isnan(bands.compute_hit_rates()).all()


def test_hit_rates_use_held_out_states(rng):
    table = make_three_level_table(rng)
    model = train_model(table, "y", ["a"]).prune_to_size(2)
    bands = compute_severity_bands(model)
    test_states = table.loc[model.test_rows]
    (boundary,) = bands.boundaries
    is_predicted_mild = predict_table(model, test_states).estimate < boundary
    assert bands.compute_hit_rates()[0] == pytest.approx((test_states.y[is_predicted_mild] < boundary).mean())
