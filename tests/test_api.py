"""Tests of the documented Python API, through public names only."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.cli.main import main

LOAD = "Load [MW]"
MARGIN = "Pre-contingency margin [MW]"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return make_grid_table(rng, 900).assign(**{MARGIN: rng.uniform(100, 600, 900).round()})


@pytest.fixture(scope="module")
def model(table):
    return sevgui.train(table, GRID_SEVERITY, [LOAD, "V bus 4 [pu]", "Line 2-3"])


@pytest.fixture(scope="module")
def study(table, model):
    return sevgui.Study(table, [model])


def cancel_work(fraction, message):
    raise sevgui.Cancelled


def test_model_describes_its_training(table, model):
    assert model.severity == GRID_SEVERITY
    assert model.attributes == [LOAD, "V bus 4 [pu]", "Line 2-3"]
    assert model.settings == sevgui.Settings(severity_kind="margin_loss", low_is_severe=False)
    assert any("Line 1-2" in note for note in model.notes)
    assert sorted([*model.learning_rows, *model.test_rows]) == list(table[GRID_SEVERITY].dropna().index)


def test_scores_are_those_of_the_predictions_on_the_test_rows(table, model):
    states = table.loc[model.test_rows]
    actual = states[GRID_SEVERITY]
    predictions = model.predict(states)
    errors = predictions.estimate - actual
    assert list(predictions) == ["estimate", "low", "high", "leaf", "warning"]
    assert model.scores.rmse == pytest.approx(np.sqrt((errors**2).mean()))
    assert model.scores.mae == pytest.approx(errors.abs().mean())
    assert model.scores.r2 == pytest.approx(1 - (errors**2).mean() / actual.var(ddof=0))
    assert model.scores.coverage == pytest.approx(actual.between(predictions.low, predictions.high).mean())


def test_nodes_and_rules_summarise_the_learning_states(table, model):
    states = table.loc[model.learning_rows]
    severities_by_leaf = states[GRID_SEVERITY].groupby(model.predict(states).leaf)
    nodes = model.nodes()
    rules = model.rules().set_index("leaf").sort_index()
    assert list(nodes) == [
        "node",
        "parent",
        "depth",
        "is_leaf",
        "attribute",
        "threshold",
        "count",
        "mean",
        "std",
    ]
    assert list(rules) == ["rule", "count", "mean", "low", "high"]
    assert nodes.attribute[0] == "Line 2-3"
    assert sorted(nodes.node[nodes.is_leaf]) == list(rules.index)
    assert list(rules["count"]) == list(severities_by_leaf.size())
    np.testing.assert_allclose(rules["mean"], severities_by_leaf.mean())


def test_pruned_selects_from_the_pruning_path(model):
    path = model.pruning_path()
    assert list(path) == ["alpha", "leaves", "learning_rmse", "validation_rmse", "validation_se"]
    assert path.leaves.is_monotonic_decreasing
    assert len(model.pruned(leaves=4).rules()) == path.leaves[path.leaves <= 4].max()


def test_importance_and_rivals_rank_the_attributes(model):
    importance = model.importance()
    rivals = model.rivals(0)
    assert list(importance.index[:2]) == ["Line 2-3", LOAD]
    assert importance.sum() == pytest.approx(1)
    assert list(rivals.attribute[:2]) == ["Line 2-3", LOAD]
    assert {"threshold", "gain", "test", "likeness", "stand_in"} <= set(rivals)


def test_edits_return_new_models(model):
    original_nodes = model.nodes()
    stump = model.prune_at(0)
    split_model = stump.split(0, LOAD, threshold=700)
    grown_model = split_model.grow_at(0)
    assert len(stump.rules()) == 1
    assert len(split_model.rules()) == 2
    assert len(grown_model.rules()) > 2
    assert grown_model.nodes().threshold[0] == 700
    assert stump.split(0, "Line 2-3", statuses=["out"]).nodes().attribute[0] == "Line 2-3"
    pd.testing.assert_frame_equal(model.nodes(), original_nodes)


def test_bands_partition_the_learning_states(model):
    bands = model.bands()
    assert {"low", "high", "mean", "count"} <= set(bands)
    assert bands["mean"].is_monotonic_increasing
    assert bands["count"].sum() == len(model.learning_rows)


def test_remedy_brings_the_state_within_the_limit(model):
    state = {LOAD: 880.0, "V bus 4 [pu]": 1.0, "Line 2-3": "in", "Line 1-2": "in"}
    remedies = model.remedies(state, limit=150, controls=[LOAD])
    assert list(remedies) == [
        "changes",
        "estimate",
        "low",
        "high",
        "leaf",
        "size",
        "warning",
        "margin_change",
    ]
    assert model.predict(pd.DataFrame([state])).high[0] > 150
    assert model.predict(pd.DataFrame([state | remedies.changes[0]])).high[0] <= 150


def test_refined_adds_an_estimate_and_unrefined_removes_it(table, model):
    small_model = model.pruned(3)
    refined_model = small_model.refined(tree_only=True)
    predictions = refined_model.predict(table)
    assert small_model.refined_scores is None
    assert refined_model.refined_scores.rmse < small_model.scores.rmse
    assert set(refined_model.refined_attributes) == {LOAD, "Line 2-3"}
    assert {"refined", "refined_low", "refined_high", "why_not_refined"} <= set(predictions)
    pd.testing.assert_frame_equal(refined_model.unrefined().predict(table), small_model.predict(table))


def test_progress_callback_cancels_training(table):
    with pytest.raises(sevgui.Cancelled):
        sevgui.train(table, GRID_SEVERITY, progress=cancel_work)


def test_study_rejects_other_objects_as_models(table):
    with pytest.raises(sevgui.InputError, match="not str"):
        sevgui.Study(table, [GRID_SEVERITY])


def test_saved_study_keeps_its_table_models_and_criteria(table, model, study, tmp_path):
    strict_study = study.with_criteria(required_margin=150, confidence=0.95)
    strict_study.save(tmp_path / "grid.sevgui")
    opened_study = sevgui.open_study(tmp_path / "grid.sevgui")
    assert study.models == {GRID_SEVERITY: model}
    pd.testing.assert_frame_equal(opened_study.table, table)
    pd.testing.assert_frame_equal(opened_study.models[GRID_SEVERITY].rules(), model.rules())
    pd.testing.assert_frame_equal(opened_study.predict(table), strict_study.predict(table))


def test_rank_agrees_with_predict(table, study):
    states = table.dropna()[:1]
    ranking = study.rank(states.iloc[0]).iloc[0]
    prediction = study.predict(states).iloc[0]
    assert ranking.severity == GRID_SEVERITY
    assert ranking.unit == "MW"
    assert ranking.margin_left == pytest.approx(states[MARGIN].iloc[0] - ranking.estimate)
    assert ranking.least_left < ranking.margin_left
    for name in ("estimate", "low", "high", "warning", "verdict", "reason"):
        assert ranking[name] == prediction[f"{GRID_SEVERITY} {name}"]


def test_study_predict_equals_the_table_of_the_command(table, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study.save("grid.sevgui")
    table.to_csv("states.csv", index=False)
    criteria_argv = ["--required-margin", "120", "--confidence", "0.9"]
    assert main(["predict", "grid.sevgui", "states.csv", *criteria_argv, "-o", "out.parquet"]) == 0
    expected = study.with_criteria(120, 0.9).predict(sevgui.read_table("states.csv"))
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)


def test_required_margin_decides_which_states_are_insecure(table, study):
    states = table.dropna()
    original_predictions = study.predict(states)
    predictions = study.with_criteria(required_margin=200).predict(states)
    is_short = states[MARGIN] - predictions[f"{GRID_SEVERITY} estimate"] < 200
    assert 0 < is_short.sum() < len(states)
    assert list(predictions["Worst verdict"] == "insecure") == list(is_short)
    pd.testing.assert_frame_equal(study.predict(states), original_predictions)


def test_with_criteria_keeps_the_criteria_that_are_not_given(table, study):
    def count_secure(assessed_study):
        return (assessed_study.predict(table)["Worst verdict"] == "secure").sum()

    strict_study = study.with_criteria(required_margin=200)
    lenient_count = count_secure(strict_study.with_criteria(confidence=0.6))
    assert lenient_count == count_secure(study.with_criteria(200, 0.6))
    assert count_secure(strict_study) < lenient_count < count_secure(study)


@pytest.mark.parametrize(
    ("criteria", "expected_message"),
    [
        ({"confidence": 99}, "confidence"),
        ({"required_margin": float("nan")}, "required margin"),
        ({"limits": {"Severity: line 1-2": 100}}, "Did you mean"),
    ],
)
def test_invalid_criteria_are_rejected(study, criteria, expected_message):
    with pytest.raises(sevgui.InputError, match=expected_message):
        study.with_criteria(**criteria)


def test_import_loads_no_large_library():
    script = "import sys, sevgui; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "sevgui" in module_names
    assert not {"numpy", "pandas", "numba", "PySide6"} & set(module_names)


def test_training_without_jit_gives_the_same_predictions(table, tmp_path):
    states = table[:150]
    states.to_parquet(tmp_path / "states.parquet")
    script = f"""
import pandas, sevgui
states = pandas.read_parquet("states.parquet")
model = sevgui.train(states, {GRID_SEVERITY!r}, settings=sevgui.Settings(folds=3))
model.predict(states).to_parquet("out.parquet")
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True, timeout=120)
    expected = sevgui.train(states, GRID_SEVERITY, settings=sevgui.Settings(folds=3)).predict(states)
    assert expected.leaf.nunique() > 1
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected)
