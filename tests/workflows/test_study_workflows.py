"""Tests of the import, training and table change workflows, without a window."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.data.preprocessing.column_matching import compare_columns
from sevgui.data.roles import Role
from sevgui.errors import InputError
from sevgui.study.training_proposal import build_training_tasks, propose_training
from sevgui.workflows.importing import create_imported_study, import_tables
from sevgui.workflows.prediction import predict_states
from sevgui.workflows.table_changes import (
    apply_table_change,
    build_pipeline_with_roles,
    prepare_data_update,
    prepare_pipeline_change,
)
from sevgui.workflows.training import propose_tasks, train_severities

LOAD = "Load [MW]"


def import_table(table, path):
    table.to_csv(path, index=False)
    return import_tables([path])


@pytest.fixture
def study(rng, tmp_path):
    table = make_grid_table(rng, 400).assign(**{"Unit 5 on": rng.integers(0, 2, 400)})
    new_study = create_imported_study(import_table(table, tmp_path / "states.csv"))
    return train_severities(new_study, propose_tasks(new_study, [GRID_SEVERITY])).add_to_study(new_study)


def test_window_command_and_python_defaults_train_the_same_tree(study):
    command_model = study.models[GRID_SEVERITY]
    new_study = study.without_model(GRID_SEVERITY)
    proposal = propose_training(new_study, GRID_SEVERITY)
    window_tasks = build_training_tasks(new_study, proposal, proposal.attributes, proposal.settings)
    (window_model,) = train_severities(new_study, window_tasks).models
    python_model = sevgui.train(study.table, GRID_SEVERITY)
    assert window_model.notes == command_model.notes == python_model.notes
    pd.testing.assert_frame_equal(window_model.get_rules_table(), command_model.get_rules_table())
    pd.testing.assert_frame_equal(python_model.rules(), command_model.get_rules_table())


def test_severities_are_not_attributes_of_each_other(study):
    outcome = train_severities(study, propose_tasks(study, [GRID_SEVERITY, LOAD, LOAD]))
    assert [model.severity for model in outcome.models] == [GRID_SEVERITY, LOAD]
    assert LOAD not in outcome.models[0].attributes


def test_training_raises_only_if_every_task_fails(study):
    outcome = train_severities(study, propose_tasks(study, ["State", GRID_SEVERITY]))
    assert list(outcome.failures) == ["State"]
    trained_study = outcome.add_to_study(study)
    assert list(trained_study.models) == [GRID_SEVERITY]
    assert trained_study.severities == ["State", GRID_SEVERITY]  # a failed one stays listed, as not trained
    with pytest.raises(InputError, match="not a number"):
        train_severities(study, propose_tasks(study, ["State"]))


def test_data_update_keeps_old_column_names_and_retrains(study, tmp_path):
    new_table = study.table.assign(**{GRID_SEVERITY: study.table[GRID_SEVERITY] * 2})
    imported = import_table(new_table.rename(columns={LOAD: "Demand [MW]"}), tmp_path / "new.csv")
    column_changes = compare_columns(study.imported_table, imported.table)
    change = prepare_data_update(study, imported, column_changes, {LOAD: "Demand [MW]"})
    updated_study, failures = apply_table_change(change)
    assert not failures
    assert change.outdated_severities == [GRID_SEVERITY]
    assert not change.discards_edits
    assert list(updated_study.table) == list(study.table)
    assert updated_study.baseline_models[GRID_SEVERITY] is study.models[GRID_SEVERITY]
    old_estimates = predict_states(study, study.table).table[f"{GRID_SEVERITY} estimate"]
    new_estimates = predict_states(updated_study, study.table).table[f"{GRID_SEVERITY} estimate"]
    np.testing.assert_allclose(new_estimates, 2 * old_estimates)


def test_role_change_retrains_without_the_ignored_column(study):
    roles = {**study.roles, LOAD: replace(study.roles[LOAD], role=Role.IGNORED)}
    pipeline = build_pipeline_with_roles(study, roles)
    updated_study, _ = apply_table_change(prepare_pipeline_change(study, pipeline))
    assert list(pipeline.roles) == [LOAD]
    assert LOAD not in updated_study.models[GRID_SEVERITY].attributes


def test_unchanged_pipeline_outdates_no_model(study):
    assert prepare_pipeline_change(study, study.pipeline).tasks == []


def test_library_logs_steps_but_adds_no_handler(study, caplog):
    with caplog.at_level(logging.INFO, "sevgui"):
        predict_states(study, study.table)
    assert caplog.messages == ["Predicted 400 states with 1 tree"]
    assert logging.getLogger("sevgui.workflows.prediction").handlers == []
