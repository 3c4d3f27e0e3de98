"""Tests of fitting, predicting with and saving the refined estimate."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numba
import numpy as np
import pandas as pd
import pytest
from scipy.special import huber
from support.refinement_tables import compute_rmse, make_refinement_table

import sevgui
from sevgui.assessment.operating_state import estimate_state
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.presort import sort_states
from sevgui.model.prediction import find_disagreements, predict_table
from sevgui.progress import Cancelled, ignore_progress
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.training import ensemble_fitting, perceptron_fitting, refinement
from sevgui.training.boosting import fit_boosted_trees
from sevgui.training.model_editing import split_node
from sevgui.training.refinement import refine_model
from sevgui.training.trainer import train_model

SAVED_STUDIES_DIRECTORY = Path(__file__).parents[1] / "support" / "saved"
REFINE_SETTINGS = sevgui.Settings(refine=True)
NEW_STATES = make_refinement_table(3000, seed=1)


@pytest.fixture(scope="module")
def table():
    return make_refinement_table(700)


@pytest.fixture(scope="module")
def model(table):
    return train_model(table, "y", settings=REFINE_SETTINGS)


@pytest.fixture
def recorded_fits(monkeypatch):
    """The training data and the folds of each set of perceptrons that is fitted."""
    fits = []
    fit_perceptrons = ensemble_fitting.fit_perceptrons

    def record_fit(data, folds, progress):
        fits.append((data, folds))
        return fit_perceptrons(data, folds, progress)

    monkeypatch.setattr(ensemble_fitting, "fit_perceptrons", record_fit)
    monkeypatch.setattr(perceptron_fitting, "_MAX_STEPS", 300)
    return fits


def compute_refined_coverage(predictions, true_severity):
    return true_severity.between(predictions.refined_low, predictions.refined_high)[
        predictions.refined.notna()
    ].mean()


def test_refinement_reduces_error_and_leaves_tree_unchanged(table, model):
    predictions = predict_table(model, NEW_STATES)
    unrefined_predictions = predict_table(train_model(table, "y"), NEW_STATES)
    pd.testing.assert_frame_equal(predictions[list(unrefined_predictions)], unrefined_predictions)
    assert predictions.refined.notna().mean() > 0.99
    assert compute_rmse(predictions.refined, NEW_STATES.y) < 0.4 * compute_rmse(
        predictions.estimate, NEW_STATES.y
    )


def test_interval_coverage_is_kept_after_pruning_and_editing(model):
    for changed_model in (
        model,
        model.prune_to_size(1),
        model.prune_to_size(4),
        split_node(model, 0, "noise", 0.5),
    ):
        assert changed_model.refinement is model.refinement
        predictions = predict_table(changed_model, NEW_STATES)
        assert 0.86 < compute_refined_coverage(predictions, NEW_STATES.y) < 0.95
        assert compute_rmse(predictions.refined, NEW_STATES.y) < 1.5


def test_refined_scores_use_test_states(table, model):
    predictions = predict_table(model, table.loc[model.test_rows])
    for name in ("refined", "refined_low", "refined_high"):
        np.testing.assert_allclose(model.held_out_predictions[name], predictions[name])
    assert model.refined_scores.rmse == pytest.approx(
        compute_rmse(predictions.refined, table.y[model.test_rows])
    )


def test_refinement_is_independent_of_test_set_and_thread_count(table, monkeypatch):
    original_model = train_model(table, "y", settings=REFINE_SETTINGS)
    corrupted_table = table.copy()
    corrupted_table.loc[original_model.test_rows, "y"] *= -3
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1 if numba.config.NUMBA_NUM_THREADS > 1 else 2)
    pd.testing.assert_frame_equal(
        predict_table(train_model(corrupted_table, "y", settings=REFINE_SETTINGS), NEW_STATES),
        predict_table(original_model, NEW_STATES),
        check_exact=True,
    )


def test_step_function_uses_tree_estimate_until_split_is_pruned(rng):
    table = pd.DataFrame({"a": rng.integers(0, 30, 400) * 0.37, "b": rng.uniform(size=400)})
    table["y"] = 100.0 * (table.a > 5) + rng.normal(0, 5, 400)
    model = train_model(table, "y", ["a", "b"], REFINE_SETTINGS)
    predictions = predict_table(model, table)
    np.testing.assert_allclose(predictions.refined, predictions.estimate)
    assert compute_rmse(predict_table(model.prune_to_size(1), table).refined, table.y) < 20


@pytest.mark.parametrize(
    ("transform", "reason"),
    [
        (lambda states: states.assign(noise=1.05), ""),
        (lambda states: states.assign(noise=1.5), '"noise" is far outside the learned range'),
        (lambda states: states.assign(noise=np.inf), '"noise" is far outside the learned range'),
        (lambda states: states.assign(noise=np.nan), 'The state lacks "noise"'),
        (lambda states: states.drop(columns="noise"), 'The state lacks "noise"'),
        (lambda states: states.assign(noise="Bad Input"), '"noise" is not a number'),
        (lambda states: states.assign(line="tripped"), '"line" has a status that no learning state had'),
    ],
)
def test_out_of_domain_state_gets_reason_and_tree_estimate(model, transform, reason):
    predictions = predict_table(model, transform(NEW_STATES[:1])).iloc[0]
    assert np.isfinite(predictions.estimate)
    assert predictions[["refined", "refined_low", "refined_high"]].isna().tolist() == [bool(reason)] * 3
    assert predictions.why_not_refined.startswith(reason)
    assert bool(predictions.why_not_refined) == bool(reason)


def test_unusual_combination_of_in_range_values_is_not_refined(rng):
    load = rng.uniform(size=500)
    table = pd.DataFrame({f"copy {index}": load + rng.normal(0, 0.002, 500) for index in range(12)})
    table["y"] = np.sin(6 * load)
    model = train_model(table, "y", list(table)[:12], REFINE_SETTINGS)
    inconsistent_states = pd.DataFrame(rng.integers(0, 2, (20, 12)) * 0.9 + 0.05, columns=list(table)[:12])
    assert (
        predict_table(model, inconsistent_states)
        .why_not_refined.str.contains("disagree among themselves")
        .mean()
        > 0.7
    )
    assert predict_table(model, table).refined.notna().all()


def test_empty_table_gives_same_columns(model):
    assert list(predict_table(model, NEW_STATES[:0])) == list(predict_table(model, NEW_STATES[:1]))


def test_tree_only_refinement_needs_only_split_attributes(model):
    small_model = model.prune_to_size(3)
    state = NEW_STATES.iloc[0][
        [small_model.attributes[attribute_index] for attribute_index in small_model.split_attributes]
    ].to_dict()
    assert "The state lacks" in estimate_state(small_model, state).why_not_refined
    tree_only_model = refine_model(small_model, tree_only=True)
    assert set(tree_only_model.refined_attributes) == set(state)
    assert np.isfinite(estimate_state(tree_only_model, state).refined)
    assert tree_only_model.stacking_weights.rmse > 2 * small_model.stacking_weights.rmse
    assert "refined" not in predict_table(tree_only_model.without_refinement(), NEW_STATES)


def test_learned_missing_values_are_informative(rng):
    table = make_refinement_table(600)
    is_missing = rng.uniform(size=600) < 0.3
    table = table.assign(noise=table.noise.mask(is_missing), y=table.y + 8 * is_missing)
    predictions = predict_table(
        train_model(table, "y", settings=REFINE_SETTINGS),
        pd.concat([NEW_STATES, NEW_STATES.assign(noise=np.nan)]),
    )
    assert np.nanmean(predictions.refined[3000:] - predictions.refined[:3000]) == pytest.approx(8, abs=1.5)


def test_refinement_uses_weights(rng):
    is_heavy = rng.uniform(size=800) < 0.5
    table = make_refinement_table(800).assign(w=np.where(is_heavy, 19.0, 1.0))
    table["y"] += 20 * is_heavy
    model = train_model(table, "y", ["a", "b", "line"], replace(REFINE_SETTINGS, weight="w"))
    assert (predict_table(model, NEW_STATES).refined - NEW_STATES.y).mean() == pytest.approx(19, abs=1.5)


def test_wide_table_is_reduced_to_relevant_attributes(rng):
    def make_wide_table(state_count):
        table = pd.DataFrame(rng.uniform(-1, 1, (state_count, 400))).add_prefix("x")
        return table.assign(y=5 * table.x7 + 6 * table.x300**2 + rng.normal(0, 0.3, state_count))

    model = train_model(make_wide_table(400), "y", settings=REFINE_SETTINGS)
    new_states = make_wide_table(1000)
    assert {"x7", "x300"} <= set(model.refined_attributes)
    assert len(model.refined_attributes) < 50
    predictions = predict_table(model, new_states)
    assert compute_rmse(predictions.refined, new_states.y) < 0.7 * compute_rmse(
        predictions.estimate, new_states.y
    )
    assert compute_refined_coverage(predictions, new_states.y) > 0.85


def test_large_table_is_fitted_on_sample_and_scored_on_all_rows(table, monkeypatch):
    monkeypatch.setattr(refinement, "_MAX_TRAINING_STATES", 300)
    model = train_model(table, "y", settings=replace(REFINE_SETTINGS, test_share=0))
    assert model.refined_scores.count == 700
    assert model.refined_scores.rmse < model.scores.rmse


def test_refinement_handles_degenerate_settings_and_tables():
    table = make_refinement_table(60)
    no_validation_settings = sevgui.Settings(pruning="none", test_share=0, coverage=None)
    predictions = predict_table(
        train_model(table, "y", settings=replace(no_validation_settings, refine=True)), table
    )
    assert predictions.refined.notna().all()
    assert predictions.refined_low.isna().all()
    assert not find_disagreements(predictions).any()
    with pytest.raises(sevgui.InputError, match="no folds"):
        refine_model(train_model(table, "y", settings=no_validation_settings))
    constant_table = table.assign(y=7.0)
    assert (
        predict_table(train_model(constant_table, "y", ["a"], REFINE_SETTINGS), constant_table).refined_high
        == 7
    ).all()
    single_leaf_model = train_model(
        constant_table, "y", ["a"], replace(REFINE_SETTINGS, refine_tree_only=True)
    )
    assert single_leaf_model.refinement is None
    assert "Not refined" in single_leaf_model.notes[-1]
    tiny_model = train_model(
        table[:4], "y", ["a"], replace(REFINE_SETTINGS, min_leaf=1, folds=2, test_share=0)
    )
    assert predict_table(tiny_model, table[:4]).refined.notna().all()


def test_refinement_can_be_cancelled(model):
    def cancel_during_fitting(fraction, message):
        if "perceptrons" in message:
            raise Cancelled

    with pytest.raises(Cancelled):
        refine_model(model, progress=cancel_during_fitting)


def test_disagreement_requires_refined_value_outside_tree_interval():
    columns = ["estimate", "low", "high", "refined", "refined_low", "refined_high"]
    rows = [
        [5, 3, 7, 6, 6, 6],
        [5, 3, 7, 8, 4, 9],
        [5, 3, 7, *[np.nan] * 3],
        [0, 0, 0, 1, 0, 2],
        [0, 0, 0, 3, 2, 4],
    ]
    frame = pd.DataFrame(rows, columns=columns)
    assert find_disagreements(frame).tolist() == [False, True, False, False, True]
    assert not find_disagreements(frame[columns[:3]]).any()


@pytest.mark.parametrize("setting_overrides", [{}, {"folds": 3}, {"pruning": "holdout"}])
def test_folds_do_not_split_groups(setting_overrides, recorded_fits):
    table = make_refinement_table(300).assign(day=np.arange(300) // 6)
    model = train_model(table, "y", ["a", "b"], replace(REFINE_SETTINGS, group="day", **setting_overrides))
    days = table.day[model.learning_rows].to_numpy()
    ((_, folds),) = recorded_fits
    assert len(folds) == 6
    assert not any(set(days[fold.training_rows]) & set(days[fold.held_out_rows]) for fold in folds)


def make_two_severity_table(state_count, seed=0):
    """Return a table in which "z" is missing where "line" is out, so that "line" is constant for it."""
    table = make_refinement_table(state_count, seed=seed)
    return table.assign(z=(3 * table.y + 5 * table.a).mask(table.line == "out"))


def train_both_severities(table, z_settings=None):
    z_model = train_model(table, "z", ["a", "b"], z_settings)
    return [train_model(table, "y", ["a", "b", "line"]), z_model]


def test_shared_network_serves_each_model_on_its_own_attributes(recorded_fits):
    models = refinement.refine_jointly(train_both_severities(make_two_severity_table(700)), False)
    ((data, _),) = recorded_fits
    assert data.targets.shape[1] == 2
    assert [model.refined_attributes for model in models] == [["a", "b", "line"], ["a", "b"]]
    states = make_two_severity_table(2000, seed=1).dropna()
    for model in models:
        predictions = predict_table(model, states)
        truth = states[model.severity]
        assert compute_rmse(predictions.refined, truth) < 0.6 * compute_rmse(predictions.estimate, truth)


@pytest.mark.parametrize(("z_test_share", "network_count"), [(0.2, 1), (0.25, 1), (0.5, 2)])
def test_no_test_state_reaches_a_shared_network(z_test_share, network_count, recorded_fits):
    table = make_two_severity_table(400)
    models = train_both_severities(table, sevgui.Settings(test_share=z_test_share))
    refinement.refine_jointly(models, False)
    assert len(recorded_fits) == network_count
    test_rows = models[0].test_rows
    if network_count == 1:
        test_rows = test_rows.union(models[1].test_rows)
    expected = (table.y.drop(test_rows) - models[0].tree["mean"][0]) / models[0].tree.std[0]
    np.testing.assert_allclose(recorded_fits[0][0].targets[:, 0], expected, atol=1e-5)


def test_gradient_matches_finite_differences(rng):
    network = perceptron_fitting._TrainableNetwork([3, 5, 4, 2], rng)
    matrix, targets, weights = (rng.uniform(-1, 1, (8, count)).astype(np.float32) for count in (3, 2, 2))

    def compute_loss():
        estimates = np.array([output(matrix) for output in network.extract_outputs(np.arange(3))]).T
        return (weights * huber(perceptron_fitting._HUBER_DELTA, estimates - targets)).sum()

    network.compute_gradient(matrix, targets, weights)
    for index, gradient in enumerate(network._gradient):
        losses = []
        for step in (1e-3, -2e-3, 1e-3):
            network._parameters[index] += step
            losses.append(compute_loss())
        assert gradient == pytest.approx((losses[0] - losses[1]) / 2e-3, abs=1e-3)


def test_weighted_boosting_finds_step_and_rare_category(rng):
    matrix = np.column_stack([rng.normal(size=6000), np.arange(6000) % 201 > 0]).astype(np.float32)
    target = WeightedTarget(3.0 * (matrix[:, 0] > 0.5) + 5.0 * matrix[:, 1], rng.uniform(0.5, 2, 6000))
    sorted_states = sort_states(matrix.T.astype(float), np.zeros(2, bool))
    model = fit_boosted_trees(matrix, sorted_states, target, np.arange(5000), 0, ignore_progress, 50)
    assert model(np.array([[0.45, 1], [0.55, 1], [-1, 0]], np.float32)) == pytest.approx([5, 8, 0], abs=1)


def test_refinement_survives_save_and_load(table, model, tmp_path):
    save_study(StudyDocument(table, [model]), tmp_path / "s.sevgui")
    loaded_model = load_study(tmp_path / "s.sevgui").models["y"]
    pd.testing.assert_frame_equal(
        predict_table(loaded_model, NEW_STATES), predict_table(model, NEW_STATES), check_exact=True
    )
    assert loaded_model.refined_scores == model.refined_scores


def test_saved_studies_load_and_predict_without_scikit_learn():
    script = f"""
import sys, pandas as pd, sevgui
from pathlib import Path
saved = Path({str(SAVED_STUDIES_DIRECTORY)!r})
models = sevgui.open_study(saved / "format-1.sevgui").models.values()
assert not any(model.refined_attributes for model in models)
model = sevgui.open_study(saved / "format-1-refined.sevgui").models["y"]
expected = pd.read_csv(saved / "format-1-refined.csv")
assert model._model.refinement.boosted_models
assert (model.predict(expected).refined - expected.refined).abs().max() < 1e-4
assert model.predict(expected).refined.notna().all()
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def _set_first_value(records, field, value):
    records[field][0] = value


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda refinement: _set_first_value(refinement.boosted_models[0].nodes, "left", 0),
        lambda refinement: _set_first_value(refinement.boosted_models[0].nodes, "right", 10**9),
        lambda refinement: _set_first_value(refinement.boosted_models[0].nodes, "input", 99),
        lambda refinement: refinement.boosted_models[0].roots.fill(-1),
        lambda refinement: refinement.perceptrons[0].feature_indices.fill(99),
        lambda refinement: refinement.perceptrons[0].layers[1].fill(np.nan),
        lambda refinement: _set_first_value(refinement.features, "attribute", 99),
        lambda refinement: _set_first_value(refinement.features, "scale", 0),
        lambda refinement: refinement.held_out_outputs["spread"].fill(np.nan),
    ],
)
def test_corrupt_refinement_arrays_are_rejected_on_load(corrupt, tmp_path):
    study = load_study(SAVED_STUDIES_DIRECTORY / "format-1-refined.sevgui")
    corrupt(study.models["y"].refinement)
    save_study(study, tmp_path / "s.sevgui")
    with pytest.raises(sevgui.InputError, match="damaged"):
        load_study(tmp_path / "s.sevgui")


def test_weights_that_mismatch_layer_sizes_are_rejected_on_load(tmp_path):
    with (
        ZipFile(SAVED_STUDIES_DIRECTORY / "format-1-refined.sevgui") as source_archive,
        ZipFile(tmp_path / "s.sevgui", "w") as corrupt_archive,
    ):
        for name in source_archive.namelist():
            content = source_archive.read(name)
            if name.endswith("refinement.json"):
                metadata = json.loads(content)
                metadata["perceptrons"][-1]["units"][0] += 1
                content = json.dumps(metadata)
            corrupt_archive.writestr(name, content)
    with pytest.raises(sevgui.InputError, match="damaged"):
        load_study(tmp_path / "s.sevgui")
