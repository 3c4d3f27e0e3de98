"""Tests of the Overview, Ranking and What If tabs, of training all contingencies and of scoring a file."""

import threading

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication
from support.assessment_tables import (
    LINES,
    LOAD,
    MARGIN,
    RESERVE,
    SECURE_STATE,
    SEVERITY_1_2,
    SEVERITY_2_3,
    get_assessment_study,
    get_refined_study,
    make_assessment_table,
    omit_attributes,
    replace_assessment_settings,
)

from sevgui.assessment.stale_margin import mark_entered
from sevgui.gui.assessment.batch_prediction_dialog import BatchPredictionDialog
from sevgui.gui.assessment.remedial_actions_page import ControlSelectionDialog
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.shell.study_page import TabId
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.training import trainer


def open_tab_with_state(driver, tab_id, state=SECURE_STATE, study=None, page_title=None):
    """Open `study`, paste `state`, then select and return the tab `tab_id`."""
    driver.open_study(study or get_assessment_study())
    QApplication.clipboard().setText("\n".join(f"{name}\t{value}" for name, value in state.items()))
    driver.click(driver.page.state_panel.paste_button)
    return driver.open_tab(tab_id, page_title)


def enter_state_value(driver, name, text):
    driver.type_text(driver.page.state_panel.fields[name].editor, text)


def get_verdicts(ranking_tab):
    return {
        entry.model.severity: entry.security_result and str(entry.security_result.verdict)
        for entry in ranking_tab.ranking_list.entries
    }


def test_train_all_continues_after_a_failure(driver):
    invalid_severity = "Severity: line 5-6 [MW]"
    driver.open_study(
        StudyDocument(
            make_assessment_table(400).assign(
                **{invalid_severity: lambda table: table[LOAD].mask(table.index == 3, np.inf)}
            )
        )
    )
    tab = driver.page.overview
    driver.select_tab(tab)
    driver.click(tab.train_button)
    driver.click(driver.get_dialog(TrainingDialog).train_button)
    assert invalid_severity in driver.answer_message_box("OK")
    driver.select_tab(tab)
    assert tab.title_label.text() == "2 of 3 contingencies trained"
    assert [row[-1].split(" (")[0] for row in tab.contingency_table.get_cell_texts()] == [
        "Q reserve",
        "Load",
        "not trained",
    ]


def test_train_all_can_be_cancelled(driver, monkeypatch):
    original_grow_trees = trainer.grow_fold_trees
    started_event = threading.Event()
    cancelled_event = threading.Event()

    def grow_trees_after_cancel(*arguments):
        started_event.set()
        cancelled_event.wait(20)
        return original_grow_trees(*arguments)

    monkeypatch.setattr(trainer, "grow_fold_trees", grow_trees_after_cancel)
    driver.open_study(StudyDocument(make_assessment_table(400)))
    driver.trigger_action(ActionId.TRAIN_ALL)
    dialog = driver.get_dialog(TrainingDialog)
    driver.qtbot.mouseClick(dialog.train_button, Qt.MouseButton.LeftButton)
    driver.qtbot.waitUntil(started_event.is_set, timeout=20_000)
    driver.click(dialog.job_bar.cancel_button)
    cancelled_event.set()
    assert dialog.isVisible()
    assert not driver.workspace.study.models
    driver.click(dialog.train_button)
    assert list(driver.workspace.study.models) == [SEVERITY_1_2, SEVERITY_2_3]


def test_overview_selects_from_its_table_and_heat_map(driver):
    tab = open_tab_with_state(driver, TabId.OVERVIEW)
    (axes,) = tab.chart.rendered_chart.figure.axes
    assert tab.chart.rendered_chart.get_tooltip(axes, 0, 0).startswith(f"{SEVERITY_1_2}\n{RESERVE}: ")
    driver.click(tab.chart, tab.chart.map_from_data(axes, 1, 0).toPoint())
    assert driver.workspace.severity == SEVERITY_2_3
    assert tab.contingency_table.currentRow() == 1
    driver.click_row(tab.contingency_table, 0)
    driver.press_key(tab.contingency_table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert driver.workspace.severity == SEVERITY_1_2
    assert "line 2-3\t" in QApplication.clipboard().text()


def test_ranking_updates_on_keyboard_input(driver):
    tab = open_tab_with_state(driver, TabId.RANKING)
    assert list(get_verdicts(tab)) == [SEVERITY_2_3, SEVERITY_1_2]
    enter_state_value(driver, RESERVE, "20")
    assert list(get_verdicts(tab)) == [SEVERITY_1_2, SEVERITY_2_3]
    driver.press_key(tab.ranking_list, Qt.Key.Key_Down)
    assert driver.workspace.severity == SEVERITY_2_3
    enter_state_value(driver, RESERVE, "2o")
    assert not tab.ranking_list.entries
    assert "not a number" in tab.summary_label.text()


def test_margin_edits_update_verdicts_and_can_be_undone(driver):
    tab = open_tab_with_state(driver, TabId.RANKING, omit_attributes(SECURE_STATE, MARGIN))
    assert set(get_verdicts(tab).values()) == {"not assessed"}
    driver.type_text(tab.criteria_bar.margin_edit, "500,0")
    assert tab.criteria_bar.margin_edit.text() == "500,0"
    assert tab.summary_label.text() == "2 contingencies: 2 secure."
    driver.type_text(tab.criteria_bar.required_margin_edit, "350")
    assert get_verdicts(tab) == {SEVERITY_2_3: "insecure", SEVERITY_1_2: "secure"}
    assert 'False "secure" on unseen states: ' in tab.backtest_label.text()
    driver.trigger_action(ActionId.UNDO)
    assert tab.criteria_bar.required_margin_edit.text() == "0"
    assert get_verdicts(tab)[SEVERITY_2_3] == "secure"


def test_invalid_or_unsupported_confidence_gives_no_secure_verdict(driver):
    tab = open_tab_with_state(driver, TabId.RANKING)
    driver.type_text(tab.criteria_bar.confidence_edit, "100")
    assert "below 100" in tab.criteria_bar.error_label.text()
    assert set(get_verdicts(tab).values()) == {None}
    driver.type_text(tab.criteria_bar.confidence_edit, "99.99")
    assert "30,000 unseen" in tab.criteria_bar.refusal_label.text()
    assert set(get_verdicts(tab).values()) == {"not assessed"}
    driver.type_text(tab.criteria_bar.confidence_edit, "95")
    assert driver.workspace.study.assessment_settings.confidence == 0.95
    assert set(get_verdicts(tab).values()) == {"secure"}
    driver.press_key(tab.criteria_bar.column_combo, Qt.Key.Key_Home)
    assert driver.workspace.study.assessment_settings.margin_column == ""
    assert set(get_verdicts(tab).values()) == {"not assessed"}
    assert "pre-contingency margin" in tab.warnings_label.text()


def test_missing_line_statuses_are_filled_only_on_request(driver):
    tab = open_tab_with_state(driver, TabId.RANKING, omit_attributes(SECURE_STATE, *LINES[:2]))
    assert set(get_verdicts(tab).values()) == {"not assessed"}
    assert '"Line 1-2"' in tab.warnings_label.text()
    driver.click(tab.in_service_button)
    assert set(get_verdicts(tab).values()) == {"secure"}
    assert driver.page.state_panel.fields["Line 1-2"].text == "in"


def test_ranking_shows_the_refined_estimate(driver):
    tab = open_tab_with_state(
        driver, TabId.RANKING, SECURE_STATE | {LOAD: 505, RESERVE: 10}, get_refined_study()
    )
    driver.qtbot.waitUntil(lambda: any(entry.refined for entry in tab.ranking_list.entries))
    assert any("disagrees" in tab.ranking_list.item(row_index).text() for row_index in range(2))


def test_what_if_varies_an_attribute_and_moves_past_a_threshold(driver):
    page = open_tab_with_state(driver, TabId.WHAT_IF).curve_page
    assert page.attribute_combo.currentText() == RESERVE
    assert page.curve.current_value == 150
    assert page.chart.rendered_chart
    driver.click(page.cross_threshold_button)
    assert driver.workspace.state[RESERVE] == pytest.approx(80, abs=1)
    assert page.curve.current_estimate.estimate == pytest.approx(200, abs=3)
    driver.click_row(
        page.thresholds_table,
        [row[0] for row in page.thresholds_table.get_cell_texts()].index("Line 5-6 is in"),
    )
    assert page.curve.domain.name == "Line 5-6"


def test_remedial_action_is_found_explained_applied_and_reverted(driver):
    page = open_tab_with_state(
        driver, TabId.WHAT_IF, SECURE_STATE | {RESERVE: 60}, page_title="Remedial Actions"
    ).remedial_actions_page
    driver.type_text(page.limit_edit, "130")
    assert "No attribute is marked" in page.error_label.text()
    assert not page.actions_table.get_cell_texts()
    driver.click(page.controls_button)
    dialog = driver.get_dialog(ControlSelectionDialog)
    driver.type_text(dialog.control_list.search_edit, "reserve")
    driver.click(dialog.control_list.all_button)
    driver.click_button(dialog, "OK")
    assert page.actions_table.get_cell_texts()[0][0].startswith("Q reserve: 60 Mvar → 8")
    changes = [(row[0], row[3].split(", ")[1]) for row in page.effects_table.get_cell_texts()]
    assert changes == [("line 2-3", "worse"), ("line 1-2", "better")]
    assert len(page.nearest_table.get_cell_texts()) == 5
    driver.click(page.apply_button)
    assert driver.workspace.state[RESERVE] >= 80
    assert page.actions_table.get_cell_texts()[0][0].startswith("No change")
    driver.click(page.revert_button)
    assert driver.workspace.state[RESERVE] == 60
    driver.type_text(page.limit_edit, "13o")
    assert page.error_label.text()
    assert not page.actions_table.get_cell_texts()


def test_states_are_named_compared_and_saved_with_the_study(driver, tmp_path):
    study = replace_assessment_settings(get_assessment_study(), limits={SEVERITY_1_2: 130.0})
    page = open_tab_with_state(
        driver, TabId.WHAT_IF, study=study, page_title="Named States"
    ).named_states_page
    driver.click(page.save_button)
    assert "name" in page.error_label.text()
    for name in ("<b>Calm", "Low"):
        driver.type_text(page.name_edit, name)
        driver.click(page.save_button)
        enter_state_value(driver, RESERVE, "20")
    assert page.comparison_table.get_cell_texts()[-2:] == [
        ["Q reserve", "150 Mvar", "20 Mvar"],
        ["Pre-contingency margin", "500 MW", "500 MW (stale)"],
    ]
    assert [
        float(text.split()[0]) for text in page.comparison_table.get_cell_texts()[0][1:]
    ] == pytest.approx([100, 200], abs=3)
    driver.click_row(page.list_widget, 0)
    driver.click(page.use_button)
    assert driver.page.state_panel.fields[RESERVE].text == "150"
    driver.type_text(page.name_edit, "Low")
    driver.click(page.rename_button)
    assert "already" in page.error_label.text()
    driver.click(page.save_button)
    driver.answer_message_box("Cancel")
    driver.click(page.delete_button)
    save_study(driver.workspace.study, tmp_path / "s.sevgui")
    assessment_settings = load_study(tmp_path / "s.sevgui").assessment_settings
    assert assessment_settings.named_states == {"Low": mark_entered(SECURE_STATE | {RESERVE: 20}, RESERVE)}
    assert assessment_settings.limits == {SEVERITY_1_2: 130}


def open_scoring_dialog(driver, table, path):
    table.to_csv(path, index=False)
    driver.open_study(get_assessment_study())
    driver.trigger_action(ActionId.PREDICT_FILE)
    driver.select_file(path)
    driver.click(driver.get_dialog(ImportDialog).import_button)
    return driver.get_dialog(BatchPredictionDialog)


def test_file_is_scored_filtered_and_saved(driver, tmp_path):
    table = pd.DataFrame([SECURE_STATE, SECURE_STATE | {LOAD: 5000.0}, SECURE_STATE | {RESERVE: 20.0}])
    dialog = open_scoring_dialog(driver, table, tmp_path / "today.csv")
    assert "3 states, 1 of them with a warning" in dialog.summary_label.text()
    assert dialog.results_view.table.table_model.table["Worst contingency"].tolist() == [
        SEVERITY_2_3,
        SEVERITY_2_3,
        SEVERITY_1_2,
    ]
    driver.click(dialog.save_button)
    driver.select_file(tmp_path / "all.csv")
    assert len(pd.read_csv(tmp_path / "all.csv")) == 3
    driver.press_key(dialog.filter_combo, Qt.Key.Key_Down)
    driver.click_row(dialog.results_view.table, 0)
    driver.click(dialog.use_button)
    assert driver.workspace.state[LOAD] == 5000
    assert "row 2 of today.csv" in driver.workspace.state_source


def test_error_names_the_attribute_missing_from_a_scored_file(driver, tmp_path):
    dialog = open_scoring_dialog(
        driver, pd.DataFrame([omit_attributes(SECURE_STATE, RESERVE)] * 3), tmp_path / "today.csv"
    )
    assert RESERVE in dialog.error_label.text()
    assert not dialog.save_button.isEnabled()
