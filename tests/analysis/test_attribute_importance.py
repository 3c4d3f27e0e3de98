"""Tests of attribute importance from splits, surrogates and folds."""

import pandas as pd
import pytest

import sevgui
from sevgui.analysis.attribute_importance import compute_attribute_importance, count_folds_by_attribute
from sevgui.training.trainer import train_model


@pytest.fixture
def correlated_table(rng):
    table = pd.DataFrame(rng.random((1000, 3)), columns=["load", "other", "noise"])
    table["twin"] = -3 * table.load
    return table.assign(y=100 * (table.load > 0.5) + 40 * (table.other > 0.3) + rng.normal(0, 3, 1000))


def test_surrogate_importance_is_reported_separately(correlated_table):
    importance = compute_attribute_importance(
        train_model(correlated_table, "y", list(correlated_table)[:4]).prune_to_size(4)
    )
    load, twin, other = (importance.table.loc[name] for name in ("load", "twin", "other"))
    assert list(importance.table.index) == ["load", "twin", "other"]
    assert twin.own == other.stand_in == load.stand_in == 0
    assert twin.stand_in == pytest.approx(load.own)
    assert list(importance.get_surrogate_nodes("twin")) == list(importance.get_split_nodes("load")) == [0]
    assert "in place of load ≥" in importance.build_splits_table("twin").test[0]
    assert importance.build_splits_table("other").share.sum() == pytest.approx(other.own)


def test_fold_counts_follow_pruned_size(correlated_table):
    model = train_model(correlated_table, "y", ["load", "other", "noise"], sevgui.Settings(folds=5))
    assert list(count_folds_by_attribute(model.prune_to_size(4))) == [5, 5, 0]
    assert list(count_folds_by_attribute(model.prune_to_size(2))) == [5, 0, 0]
