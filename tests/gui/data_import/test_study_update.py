"""End-to-end tests of Update With New Data."""

import pandas as pd
import pytest
from support.gui_steps import (
    LOAD,
    SEVERITY,
    import_file,
    make_step_table,
    save_and_reopen,
    wait_for_preview,
    write_csv,
)

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import.renamed_columns_dialog import RenamedColumnsDialog
from sevgui.gui.preprocessing.formula_dialog import FormulaDialog
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.model.prediction import predict_table

HIGH_LOAD_STATE = pd.DataFrame({LOAD: [800], "Wind [MW]": [100]})


@pytest.fixture
def original_study(driver, rng, tmp_path):
    import_file(driver, write_csv(make_step_table(rng), tmp_path / "winter.csv"))
    driver.trigger_action(ActionId.EDIT_FORMULAS)
    dialog = driver.get_dialog(FormulaDialog)
    driver.type_text(dialog.name_edit, "Net load [MW]")
    driver.type_text(dialog.formula_edit, f"{LOAD} - Wind [MW]")
    driver.click(wait_for_preview(driver, FormulaDialog).ok_button)
    driver.trigger_action(ActionId.TRAIN)
    dialog = driver.get_dialog(TrainingDialog)
    driver.click(dialog.kind_form.low_is_severe_checkbox)
    driver.click(dialog.train_button)
    return save_and_reopen(driver, tmp_path)


def test_renamed_column_is_matched_and_trees_are_retrained(driver, rng, tmp_path, original_study):
    new_table = make_step_table(rng, step=300).rename(
        columns={LOAD: "Total load [MW]", "Wind [MW]": "WIND (MW)"}
    )
    import_file(driver, write_csv(new_table, tmp_path / "summer.csv"), ActionId.UPDATE_STUDY)
    dialog = driver.get_dialog(RenamedColumnsDialog)
    assert dialog.combo_by_column[LOAD].currentText() == "Total load [MW]"
    driver.click(dialog.ok_button)
    driver.answer_message_box("Train Again")
    driver.trigger_action(ActionId.UNDO)
    assert driver.workspace.study is original_study
    driver.trigger_action(ActionId.REDO)
    study = save_and_reopen(driver, tmp_path)
    assert study.table["Net load [MW]"].equals(new_table["Total load [MW]"] - new_table["WIND (MW)"])
    assert f'"Total load [MW]" was taken for "{LOAD}".' in study.change_log
    assert study.models[SEVERITY].settings.low_is_severe
    assert predict_table(study.models[SEVERITY], HIGH_LOAD_STATE).estimate[0] == pytest.approx(320, abs=3)
    assert predict_table(study.baseline_models[SEVERITY], HIGH_LOAD_STATE).estimate[0] == pytest.approx(
        120, abs=3
    )


def test_different_unit_is_rejected(driver, rng, tmp_path, original_study):
    import_file(
        driver,
        write_csv(make_step_table(rng).rename(columns={LOAD: "Load [kW]"}), tmp_path / "b.csv"),
        ActionId.UPDATE_STUDY,
    )
    assert "is in kW" in driver.answer_message_box("OK")
    assert driver.workspace.study is original_study


def test_rescaled_values_ask_for_confirmation(driver, rng, tmp_path, original_study):
    new_table = make_step_table(rng)
    new_table[LOAD] *= 1000
    import_file(driver, write_csv(new_table, tmp_path / "b.csv"), ActionId.UPDATE_STUDY)
    assert "Has its unit changed?" in driver.answer_message_box("Cancel")
    assert driver.workspace.study is original_study


def test_update_without_a_formula_input_column_is_rejected(driver, rng, tmp_path, original_study):
    import_file(
        driver,
        write_csv(make_step_table(rng).drop(columns="Wind [MW]"), tmp_path / "b.csv"),
        ActionId.UPDATE_STUDY,
    )
    driver.click(driver.get_dialog(RenamedColumnsDialog).ok_button)
    assert "Net load [MW]" in driver.answer_message_box("OK")
    assert driver.workspace.study is original_study
