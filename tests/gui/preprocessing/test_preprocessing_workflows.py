"""End-to-end tests of preprocessing, from import to training, saving and reopening."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from support.gui_steps import (
    LOAD,
    SEVERITY,
    import_file,
    make_step_table,
    save_and_reopen,
    train_with_defaults,
    wait_for_preview,
    write_csv,
)
from support.long_format_tables import make_screening_table

from sevgui.data.roles import Role
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.preprocessing.formula_dialog import FormulaDialog
from sevgui.gui.preprocessing.reshape_dialog import ReshapeDialog
from sevgui.gui.preprocessing.roles_dialog import ColumnRolesDialog
from sevgui.gui.shell.study_log_dialog import StudyLogDialog
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.model.prediction import predict_table


def test_role_change_retrains_the_tree_and_is_undone_in_one_step(driver, rng, tmp_path):
    import_file(driver, write_csv(make_step_table(rng), tmp_path / "a.csv"))
    original_model = train_with_defaults(driver)
    driver.trigger_action(ActionId.EDIT_ROLES)
    dialog = driver.get_dialog(ColumnRolesDialog)
    driver.type_text(dialog.search_edit, "wind")
    driver.press_key(dialog.search_edit, Qt.Key.Key_Return)
    driver.select_combo_item(dialog.role_combo, "Ignored")
    driver.click_button(dialog, "OK")
    assert SEVERITY in driver.answer_message_box("Train Again")
    assert driver.workspace.model.attributes == [LOAD]
    assert any("Wind" in note for note in driver.workspace.model.notes)
    driver.trigger_action(ActionId.UNDO)
    assert driver.workspace.model is original_model
    assert driver.workspace.study.roles["Wind [MW]"].role is Role.ATTRIBUTE
    driver.trigger_action(ActionId.REDO)
    study = save_and_reopen(driver, tmp_path)
    assert study.roles["Wind [MW]"].role is Role.IGNORED
    assert study.models[SEVERITY].attributes == [LOAD]


def test_formulas_and_filters_apply_to_training_and_prediction(driver, rng, tmp_path):
    table = pd.DataFrame(rng.uniform(0, 100, (300, 2)), columns=["Q1", "Q2"])
    table[SEVERITY] = np.where(table.Q1 + table.Q2 < 100, 80, 10) + rng.normal(size=300)
    import_file(driver, write_csv(table, tmp_path / "a.csv"))
    train_with_defaults(driver)
    driver.trigger_action(ActionId.EDIT_FORMULAS)
    dialog = driver.get_dialog(FormulaDialog)
    driver.type_text(dialog.name_edit, "Reserve")
    driver.type_text(dialog.formula_edit, "Q1 + Q2")
    driver.click(dialog.add_column_button)
    driver.type_text(dialog.name_edit, "Leak")
    driver.type_text(dialog.formula_edit, f"2 * {SEVERITY}")
    driver.click(dialog.add_filter_button)
    driver.type_text(dialog.formula_edit, "Q1 > 10")
    driver.click(wait_for_preview(driver, FormulaDialog).ok_button)
    driver.answer_message_box("Train Again")
    study = save_and_reopen(driver, tmp_path)
    model = study.models[SEVERITY]
    assert len(study.table) == (table.Q1 > 10).sum()
    assert model.attributes == ["Q1", "Q2", "Reserve"]
    assert model.get_nodes_table().attribute.iloc[0] == "Reserve"
    predictions = predict_table(model, pd.DataFrame({"Q1": [40, 60, 5], "Q2": [40, 60, 50]}))
    assert predictions.estimate.tolist() == pytest.approx([80, 10, 80], abs=2)
    assert ["Q1" in warning for warning in predictions.warning] == [False, False, True]


def test_importing_a_long_table_opens_the_reshape_dialog(driver, tmp_path):
    import_file(driver, write_csv(make_screening_table(97), tmp_path / "a.csv"))
    dialog = wait_for_preview(driver, ReshapeDialog)
    assert not dialog.missing_rows_form.isVisible()
    driver.click(dialog.ok_button)
    assert train_with_defaults(driver).settings.low_is_severe
    study = save_and_reopen(driver, tmp_path)
    assert len(study.table) == 97
    assert len(study.severities) == 3
    assert study.models["Severity: line 0 [pu]"].scores.r2 > 0.9


@pytest.mark.parametrize(
    ("button_name", "input_text", "expected"),
    [("missing_radio", "", np.nan), ("harmless_radio", "0,95", 0.95)],
)
def test_missing_rows_require_a_fill_choice(driver, tmp_path, button_name, input_text, expected):
    import_file(driver, write_csv(make_screening_table().drop(index=[1, 5]), tmp_path / "a.csv"))
    dialog = wait_for_preview(driver, ReshapeDialog)
    assert "2 pairs" in dialog.missing_rows_form.question_label.text()
    assert not dialog.ok_button.isEnabled()
    driver.click(getattr(dialog.missing_rows_form, button_name))
    driver.type_text(dialog.missing_rows_form.harmless_result_edit, input_text)
    driver.click(wait_for_preview(driver, ReshapeDialog).ok_button)
    table = save_and_reopen(driver, tmp_path).table
    np.testing.assert_array_equal(table["Severity: line 0 [pu]"][:2], [expected, expected])
    assert table["Severity: trafo 0 [pu]"].isna().sum() == 1  # the diverged power flow remains a collapse
    driver.trigger_action(ActionId.RESHAPE_TABLE)
    assert wait_for_preview(driver, ReshapeDialog).ok_button.isEnabled()


def test_missing_severities_are_prompted_for_and_logged(driver, rng, tmp_path):
    table = make_step_table(rng).astype(object)
    table.loc[table[LOAD] > 900, SEVERITY] = 9999
    table.loc[7, "Wind [MW]"] = "<b>Bad</b> Input"
    import_file(driver, write_csv(table, tmp_path / "a.csv"))
    state = pd.DataFrame({LOAD: [950]})
    assert "collapse" in predict_table(train_with_defaults(driver), state).warning[0]
    driver.trigger_action(ActionId.TRAIN)
    dialog = driver.get_dialog(TrainingDialog)
    assert f"{(table[LOAD] > 900).sum()} states" in dialog.missing_severity_form.warning_label.text()
    driver.click(dialog.missing_severity_form.impute_radio)
    driver.click(dialog.train_button)
    assert "severity of a collapse" in dialog.error_label.text()
    driver.type_text(dialog.missing_severity_form.collapse_severity_edit, "400")
    driver.click(dialog.train_button)
    assert predict_table(save_and_reopen(driver, tmp_path).models[SEVERITY], state).estimate[
        0
    ] == pytest.approx(400)
    driver.trigger_action(ActionId.SHOW_STUDY_LOG)
    log_text = driver.get_dialog(StudyLogDialog).text_browser.toPlainText()
    assert all(text in log_text for text in ("<b>Bad</b> Input", "failure code", "collapse of 400"))


@pytest.mark.parametrize("has_results_file", [True, False])
def test_columns_of_a_results_file_are_not_proposed_as_attributes(driver, rng, tmp_path, has_results_file):
    table = make_step_table(rng)
    gain = table[SEVERITY] + rng.normal(0, 30, 200)
    driver.trigger_action(ActionId.IMPORT_TABLE)
    driver.select_file(
        write_csv(pd.DataFrame({"gain": gain, "H2": table.pop(SEVERITY)}), tmp_path / "results.csv")
    )
    dialog = driver.get_dialog(ImportDialog)
    driver.click(dialog.add_button)
    driver.select_file(write_csv(table, tmp_path / "states.csv"))
    assert dialog.files_panel.results_file_combo.currentText() == "results.csv"
    if not has_results_file:
        driver.select_combo_item(dialog.files_panel.results_file_combo, "No separate results file")
    driver.click(dialog.import_button)
    study = save_and_reopen(driver, tmp_path)
    assert ("gain" in study.propose_attributes("H2").attributes) != has_results_file
