"""Tests of validation on held-out states and on an external table."""

import numpy as np
import pandas as pd
import pytest
from support.tables import GRID_SEVERITY, make_grid_table, make_smooth_table, train_full_tree

import sevgui
from sevgui.analysis.external_validation import validate_on_table
from sevgui.analysis.validation import MEAN_ESTIMATOR, TREE_ESTIMATOR, validate_model
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.model.prediction import predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask, train_model


def compute_rmse(errors, weights=None):
    return np.sqrt(np.average(errors**2, weights=weights))


def test_overall_and_region_scores_are_weighted_and_include_mean_baseline(rng):
    table = make_smooth_table(rng).assign(w=rng.uniform(0.1, 3, 800))
    model = train_model(table, "y", list("abcd"), sevgui.Settings(weight="w")).prune_to_size(5)
    validation = validate_model(model)
    test_states = table.loc[model.test_rows]
    learning_states = table.loc[model.learning_rows]
    scores = validation.scores.set_index("name")
    mean = np.average(learning_states.y, weights=learning_states.w)
    assert scores.rmse[TREE_ESTIMATOR] == model.scores.rmse
    assert scores.rmse[MEAN_ESTIMATOR] == pytest.approx(compute_rmse(test_states.y - mean, test_states.w))
    regions = validation.region_scores.set_index("node")
    for leaf, leaf_states in test_states.join(predict_table(model, test_states)).groupby("leaf"):
        error = leaf_states.estimate - leaf_states.y
        region = regions.loc[leaf]
        assert region["count"] == len(leaf_states)
        assert region.region == model.get_region_number(leaf)
        assert region.rmse == pytest.approx(compute_rmse(error, leaf_states.w))
        assert region.mae == pytest.approx(np.average(error.abs(), weights=leaf_states.w))
        assert region.r2 == pytest.approx(
            1 - (region.rmse / compute_rmse(leaf_states.y - mean, leaf_states.w)) ** 2
        )
        assert region.coverage == pytest.approx(
            np.average(leaf_states.y.between(leaf_states.low, leaf_states.high), weights=leaf_states.w)
        )


@pytest.mark.parametrize("sign", [1, -1])
def test_underestimates_and_exceedance_rates_match_reference(rng, sign):
    table = make_smooth_table(rng, 1000)
    model = train_model(table, "y", list("abcd"), sevgui.Settings(low_is_severe=sign < 0))
    test_states = table.loc[model.test_rows]
    predictions = predict_table(model, test_states)
    validation = validate_model(model)
    shortfall = (sign * (test_states.y - predictions.estimate)).sort_values(ascending=False)
    assert list(validation.underestimates.row) == list(shortfall[shortfall > 0].index)
    exceeds_bound = test_states.y > predictions.high if sign > 0 else test_states.y < predictions.low
    worst_labels = (sign * test_states.y).nlargest(10).index
    rates = validation.exceedance_rates[TREE_ESTIMATOR]
    assert (rates.worst_count, rates.worst_exceeded_count) == (10, exceeds_bound[worst_labels].sum())
    assert rates.overall == pytest.approx(exceeds_bound.mean())
    assert rates.worst_threshold == test_states.y[worst_labels[-1]]


def test_unscored_model_can_only_be_validated_on_external_table(rng):
    model = train_full_tree(make_smooth_table(rng), min_leaf=20)
    new_states = make_smooth_table(rng, 300)
    with pytest.raises(sevgui.InputError, match="nothing unseen"):
        validate_model(model)
    new_states.loc[:4, "a"] = np.nan
    validation = validate_on_table(model, new_states, "later.csv").precompute_statistics()
    assert validation.scores.rmse[0] == pytest.approx(
        compute_rmse(predict_table(model, new_states).estimate - new_states.y)
    )
    assert validation.region_scores.iloc[-1][["region", "count"]].tolist() == [0, 5]
    assert "no intervals" in validation.describe_exceedance_rates()
    assert "with a warning" in validation.notes[0]


def test_external_validation_excludes_and_reports_learning_states_and_collapses(rng):
    table = make_grid_table(rng)
    new_states = make_grid_table(rng, 200).dropna()
    model = train_model(table, GRID_SEVERITY)
    new_states.iloc[:3, -1] = 9999.0
    combined_states = pd.concat([table.loc[model.learning_rows], new_states], ignore_index=True).rename(
        columns=str.upper
    )
    validation = validate_on_table(model, combined_states, "all.csv")
    assert len(validation.predictions) == len(new_states) - 3
    assert "3 states with no result" in validation.notes[0]
    assert "learned from" in validation.notes[1]
    with pytest.raises(sevgui.InputError, match=r"No state of old\.csv.*learned from"):
        validate_on_table(model, table.loc[model.learning_rows], "old.csv")


def test_external_validation_applies_preprocessing(rng):
    pipeline = PreprocessingPipeline(
        formulas=(Formula("twice", "2 * y", is_severity=True),), filters=("a > 0.2",)
    )
    (model,), _ = StudyDocument(make_smooth_table(rng), pipeline=pipeline).train_models(
        [TrainingTask("twice", ["a", "b"], sevgui.Settings())]
    )
    new_states = make_smooth_table(rng, 100)
    validation = validate_on_table(model, new_states, "later.csv")
    np.testing.assert_allclose(validation.get_column("severity"), 2 * new_states.y[new_states.a > 0.2])
    assert "outside the study's filter" in validation.notes[0]


def test_identical_states_are_counted_when_duplicates_are_common(rng):
    table = pd.DataFrame({"line": rng.choice(["in", "out"], 200)})
    table["y"] = 5.0 * (table.line == "out")
    assert len(validate_on_table(train_full_tree(table), table[:50], "later.csv").predictions) == 50


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda table: table.drop(columns="y"), "needs the true severity"),
        (lambda table: table.drop(columns="a"), "tests it"),
        (lambda table: table.assign(y=np.nan), "fewer than two"),
    ],
)
def test_unusable_external_table_is_rejected(rng, corrupt, message):
    with pytest.raises(sevgui.InputError, match=message):
        validate_on_table(
            train_full_tree(make_smooth_table(rng), max_depth=2),
            corrupt(make_smooth_table(rng, 50)),
            "later.csv",
        )
