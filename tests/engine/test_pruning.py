"""Tests of cost-complexity pruning and cross-validation."""

import numpy as np
import pandas as pd
import pytest
from support.tables import make_smooth_table, train_full_tree

import sevgui
from sevgui.engine.traversal import TreeTraverser
from sevgui.training.trainer import train_model


def test_validation_error_matches_naive_pruning_of_each_fold(rng):
    table = make_smooth_table(rng, 400).assign(
        w=rng.uniform(0.5, 2, 400), pattern=rng.choice(list("abcdefgh"), 400)
    )
    table.loc[::45, "a"] = np.nan  # few enough that some held-out states follow both branches
    settings = sevgui.Settings(significance=1.0, folds=4, test_share=0, weight="w")
    model = train_model(table, "y", [*"abcd", "pattern"], settings)
    fitted_tree = model.fitted_tree
    values = model.dataset.encode_attributes(range(5))
    assert any(len(fold.leaf_assignments.fork_state) for fold in fitted_tree.folds)
    for step, alpha in enumerate(fitted_tree.path.fold_alpha):
        errors = np.empty(400)
        for fold in fitted_tree.folds:
            estimate = (
                TreeTraverser(fold.tree, alpha)
                .assign_leaves(values, fold.rows)
                .average_by_state(fold.tree["mean"])
            )
            errors[fold.rows] = (estimate - table.y[fold.rows]) ** 2
        mean = np.average(errors, weights=table.w)
        variance = np.average((errors - mean) ** 2, weights=table.w)
        assert fitted_tree.path.validation_mse[step] == pytest.approx(mean)
        assert fitted_tree.path.validation_se[step] ** 2 == pytest.approx(
            variance * (table.w**2).sum() / table.w.sum() ** 2
        )


def test_se_rule_and_max_leaves_select_the_tree_size(rng):
    table = make_smooth_table(rng, 1500)

    def count_leaves(**overrides):
        return len(train_model(table, "y", settings=sevgui.Settings(significance=1.0, **overrides)).leaves)

    path = train_model(table, "y", settings=sevgui.Settings(significance=1.0)).get_pruning_table()
    best_step = path.loc[path.validation_rmse.idxmin()]
    steps_within_one_se = path[path.validation_rmse <= best_step.validation_rmse + best_step.validation_se]
    assert count_leaves(se_rule=0) == best_step.leaves > count_leaves() == steps_within_one_se.leaves.min()
    assert count_leaves(max_leaves=6) <= 6
    assert count_leaves(max_leaves=6, pruning="none") <= 6


@pytest.mark.parametrize("pruning", ["cv", "holdout"])
def test_noise_around_a_step_is_pruned_away(rng, pruning):
    table = pd.DataFrame({"x": rng.uniform(size=1200), "z": rng.uniform(size=1200)})
    table["y"] = 20 * (table.x > 0.3) + rng.normal(size=1200)
    model = train_model(table, "y", settings=sevgui.Settings(significance=1.0, pruning=pruning))
    assert len(model.leaves) == 2
    assert model.get_pruning_table().leaves[0] > 50
    assert model.get_nodes_table()["count"][0] == len(model.learning_rows) == 960


def test_splits_with_equal_alpha_are_pruned_together():
    table = pd.DataFrame({"x": np.arange(8) + 0.5, "y": [0.1, 1.1, 10.1, 11.1, 100.1, 101.1, 110.1, 111.1]})
    assert list(train_full_tree(table).get_pruning_table().leaves) == [8, 4, 2, 1]


def test_tree_is_independent_of_the_test_set(rng):
    table = make_smooth_table(rng)
    model = train_model(table, "y")
    corrupted_table = table.copy()
    corrupted_table.loc[model.test_rows, "y"] = rng.normal(0, 500, len(model.test_rows))
    retrained_model = train_model(corrupted_table, "y")
    pd.testing.assert_frame_equal(retrained_model.get_rules_table(), model.get_rules_table())
    assert retrained_model.scores.rmse > 10 * model.scores.rmse
