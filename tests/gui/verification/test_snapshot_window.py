"""Tests of assessing and verifying a batch of snapshots in the window."""

import threading

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from support.assessment_tables import get_assessment_study
from support.forecast_day import MILD_SEVERITY, SEVERE_SEVERITY, SINK, get_forecast_study

import sevgui
from sevgui.assessment.security.verdicts import Verdict
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.gui.assessment.batch_prediction_dialog import BatchPredictionDialog
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.shell.study_page import TabId
from sevgui.gui.simulation.network_dialog import NetworkDialog
from sevgui.gui.simulation.notes_view import NotesView
from sevgui.gui.verification.details_dialog import SimulationDetailsDialog
from sevgui.gui.verification.record_bar import VerificationRecordDialog
from sevgui.gui.verification.verdict_painting import get_verdict_colors
from sevgui.plotting.colors import ThemeColors


def drop_snapshots(driver, *paths):
    driver.drop_paths(*paths)
    return driver.get_dialog(BatchPredictionDialog)


def get_results(dialog):
    return dialog.results_view.table.table_model.table


def get_grid_index(dialog, severity, column):
    grid = dialog.results_view.grid
    return grid.model().index(grid.matrix.severities.index(severity) + 1, column)


def click_cell(driver, dialog, severity, column):
    grid = dialog.results_view.grid
    driver.click(grid.viewport(), grid.visualRect(get_grid_index(dialog, severity, column)).center())


def get_cell_lightness(dialog, severity, column):
    """Return the lightness of a grid cell's painted fill, beside its symbol."""
    grid = dialog.results_view.grid
    rect = grid.visualRect(get_grid_index(dialog, severity, column))
    return grid.viewport().grab().toImage().pixelColor(rect.left() + 7, rect.center().y()).lightnessF()


def test_dropped_directory_names_differences_and_bad_files(network_driver, day_directory):
    study = network_driver.workspace.study
    dialog = drop_snapshots(network_driver, day_directory)
    assert network_driver.workspace.study is study
    assert list(get_results(dialog)["Worst verdict"]) == ["secure"] * 2 + ["not assessed"] * 2
    bad_file_note, difference_note = dialog.state_notes_view.label.text().splitlines()
    assert "day_03.m" in bad_file_note
    assert "day_02.m" in difference_note
    assert "line 3-4" in difference_note
    grid_model = dialog.results_view.grid.model()
    labels = [grid_model.headerData(column, Qt.Orientation.Horizontal) for column in range(4)]
    assert labels == ["00", "01", "02", "03"]
    assert [grid_model.index(0, column).data() for column in range(4)] == ["✓", "✓", "–", "–"]
    network_driver.click_row(dialog.results_view.table, 3)
    assert "day_03.m" in dialog.pair_label.text()
    assert not dialog.use_button.isEnabled()
    assert not dialog.verify_row_button.isEnabled()


def test_unsettled_results_are_simulated_marked_and_recorded(network_driver, day_directory):
    dialog = drop_snapshots(network_driver, day_directory)
    assert dialog.verify_unsettled_button.text() == "&Verify Unsettled (2)"
    assert not dialog.record_bar.isVisible()
    network_driver.click(dialog.verify_unsettled_button)
    network = sevgui.read_network(day_directory / "day_02.m")
    margin_after = network.load_margin("3-6", SINK)
    results = get_results(dialog)
    assert list(results[f"{SEVERE_SEVERITY} basis"]) == ["tree", "tree", "simulation", "tree"]
    assert results[f"{SEVERE_SEVERITY} margin left"][2] == pytest.approx(margin_after, abs=1)
    assert not dialog.verify_unsettled_button.isEnabled()
    assert get_cell_lightness(dialog, SEVERE_SEVERITY, 0) > 0.8
    assert get_cell_lightness(dialog, SEVERE_SEVERITY, 2) < 0.5

    click_cell(network_driver, dialog, SEVERE_SEVERITY, 0)
    assert "Simulated" not in dialog.pair_label.text()
    assert not dialog.details_button.isEnabled()
    click_cell(network_driver, dialog, SEVERE_SEVERITY, 2)
    assert "Simulated" in dialog.pair_label.text()
    assert dialog.results_view.table.currentIndex().row() == 2
    network_driver.click(dialog.details_button)
    details = network_driver.get_dialog(SimulationDetailsDialog)
    assert details.curves_page.curves.result.outcome.margin == pytest.approx(margin_after, abs=1)
    assert details.curves_page.chart.rendered_chart
    analysis = network.run_contingency_analysis(["3-6"]).iloc[0]
    assert analysis.max_loading > 100
    listed_violations = [(row[2], row[3]) for row in details.violations_table.get_cell_texts()]
    assert (analysis.max_loading_branch, f"{analysis.max_loading:.1f}") in listed_violations
    network_driver.click_button(details, "Close")

    assert "2 verified pairs" in dialog.record_bar.label.text()
    assert network_driver.workspace.is_modified
    network_driver.click(dialog.record_bar.table_button)
    record_rows = network_driver.get_dialog(VerificationRecordDialog).table.get_cell_texts()
    assert [row[:2] for row in record_rows] == [[MILD_SEVERITY, "1"], [SEVERE_SEVERITY, "1"]]


def test_row_is_verified_under_a_filter(network_driver, day_directory):
    dialog = drop_snapshots(network_driver, day_directory)
    network_driver.select_combo_item(dialog.filter_combo, "With a warning (2)")
    network_driver.click_row(dialog.results_view.table, 0)
    network_driver.click(dialog.verify_row_button)
    assert dialog.filter_combo.currentText() == "With a warning (2)"
    assert dialog.pair_label.text().startswith("day_02.m")
    assert {pair.state_name for pair in network_driver.workspace.study.verification_record.pairs} == {
        "day_02.m"
    }


def test_cancelled_verification_changes_nothing(network_driver, day_directory, monkeypatch):
    dialog = drop_snapshots(network_driver, day_directory)
    results = get_results(dialog)
    simulate_severities = StudyNetwork.simulate_severities
    cancelled_event = threading.Event()

    def simulate_after_cancel(*arguments):
        cancelled_event.wait(20)
        return simulate_severities(*arguments)

    monkeypatch.setattr(StudyNetwork, "simulate_severities", simulate_after_cancel)
    network_driver.qtbot.mouseClick(dialog.verify_unsettled_button, Qt.MouseButton.LeftButton)
    network_driver.qtbot.waitUntil(dialog.job_bar.isVisible)
    assert not dialog.save_button.isEnabled()
    network_driver.click(dialog.job_bar.cancel_button)
    cancelled_event.set()
    assert dialog.isVisible()
    assert get_results(dialog) is results
    assert dialog.verify_unsettled_button.isEnabled()
    assert not network_driver.workspace.is_modified


def test_workbook_and_window_lead_with_verdicts_and_csv_does_not(network_driver, day_directory, tmp_path):
    network_driver.trigger_action(ActionId.ASSESS_SNAPSHOT_DIRECTORY)
    network_driver.select_file(day_directory)
    dialog = network_driver.get_dialog(BatchPredictionDialog)
    for name in ("day.xlsx", "day.csv"):
        network_driver.click(dialog.save_button)
        network_driver.select_file(tmp_path / name)
    expected_columns = ["State", "Worst verdict", f"{MILD_SEVERITY} verdict", f"{MILD_SEVERITY} margin left"]
    assert list(get_results(dialog))[:4] == expected_columns
    assert list(sevgui.read_table(tmp_path / "day.xlsx")) == list(get_results(dialog))
    csv_columns = list(pd.read_csv(tmp_path / "day.csv"))
    assert csv_columns.index("Pre-contingency margin [MW]") < csv_columns.index("Worst verdict")


def test_snapshot_with_an_unknown_outage_stays_unassessed_in_the_panel(network_driver, day_directory):
    network_driver.trigger_action(ActionId.ASSESS_SNAPSHOTS)
    network_driver.select_file(day_directory / "day_02.m")
    dialog = network_driver.get_dialog(BatchPredictionDialog)
    network_driver.click_row(dialog.results_view.table, 0)
    network_driver.click(dialog.use_button)
    network_driver.click_button(dialog, "Close")
    assert network_driver.workspace.state_source == "From day_02.m"
    tab = network_driver.open_tab(TabId.RANKING)
    assert tab.ranking.count_verdicts() == {Verdict.NOT_ASSESSED: 2}
    network_driver.trigger_action(ActionId.VERIFY_STATE)
    margins = {entry.model.severity: entry.security_result.post_margin for entry in tab.ranking.entries}
    expected_margin = sevgui.read_network(day_directory / "day_02.m").load_margin("3-6", SINK)
    assert margins[SEVERE_SEVERITY] == pytest.approx(expected_margin, abs=1)


def test_simulated_verdicts_follow_a_snapshot_into_the_panel(network_driver, day_directory):
    dialog = drop_snapshots(network_driver, day_directory / "day_02.m")
    network_driver.click(dialog.verify_unsettled_button)
    click_cell(network_driver, dialog, SEVERE_SEVERITY, 0)
    assert "Margin loss by power flow" in dialog.pair_label.text()
    network_driver.click(dialog.use_button)
    network_driver.click_button(dialog, "Close")
    tab = network_driver.open_tab(TabId.RANKING)
    assert Verdict.NOT_ASSESSED not in tab.ranking.count_verdicts()
    margins = {entry.model.severity: entry.security_result.post_margin for entry in tab.ranking.entries}
    expected_margin = sevgui.read_network(day_directory / "day_02.m").load_margin("3-6", SINK)
    assert margins[SEVERE_SEVERITY] == pytest.approx(expected_margin, abs=1)


def test_partly_verified_snapshot_can_be_verified_in_the_panel(network_driver, day_directory):
    network = sevgui.read_network(day_directory / "day_00.m")
    dialog = drop_snapshots(network_driver, day_directory / "day_00.m")
    estimated_margin = get_results(dialog)[f"{SEVERE_SEVERITY} margin left"][0]
    network_driver.click_button(dialog, "Close")
    network_driver.open_study(get_forecast_study().with_criteria(estimated_margin - 0.01))
    network_driver.workspace.select_severity(SEVERE_SEVERITY)
    dialog = drop_snapshots(network_driver, day_directory / "day_00.m")
    assert dialog.verify_unsettled_button.text() == "&Verify Unsettled (1)"
    network_driver.click(dialog.verify_unsettled_button)
    network_driver.click_row(dialog.results_view.table, 0)
    network_driver.click(dialog.use_button)
    network_driver.click_button(dialog, "Close")
    tab = network_driver.open_tab(TabId.RANKING)
    (entry,) = [entry for entry in tab.ranking.entries if entry.simulated]
    assert entry.security_result.post_margin == pytest.approx(network.load_margin("3-6", SINK), abs=1)
    box = network_driver.page.state_panel.prediction_box.verification_box
    assert box.badge.isVisible()
    network_driver.click(box.verify_button)
    assert all(entry.simulated for entry in tab.ranking.entries)
    assert not box.verify_button.isVisible()


def test_empty_notes_set_no_negative_height(qtbot, qtlog):
    view = NotesView(max_line_count=3)
    qtbot.addWidget(view)
    view.show_notes([])
    assert [record.message for record in qtlog.records] == []


def test_named_snapshot_is_not_verified_without_its_outage(network_driver, day_directory):
    dialog = drop_snapshots(network_driver, day_directory / "day_02.m")
    network_driver.click_row(dialog.results_view.table, 0)
    network_driver.click(dialog.use_button)
    network_driver.click_button(dialog, "Close")
    page = network_driver.open_tab(TabId.WHAT_IF, "Named States").named_states_page
    network_driver.type_text(page.name_edit, "Outage")
    network_driver.click(page.save_button)
    network_driver.load_table_row(1)
    network_driver.click_row(page.list_widget, 0)
    network_driver.click(page.use_button)
    network_driver.trigger_action(ActionId.VERIFY_STATE)
    assert network_driver.workspace.verification is None
    assert "line 3-4" in network_driver.page.state_panel.prediction_box.verification_box.error_label.text()


def test_case_that_cannot_be_read_is_reported(network_driver, day_directory):
    dialog = drop_snapshots(network_driver, day_directory / "day_03.m")
    assert "day_03.m" in dialog.error_label.text()
    assert not dialog.verify_unsettled_button.isEnabled()


def test_other_drops_keep_their_meaning(driver, day_directory, tmp_path):
    study = get_forecast_study()
    driver.open_study(study)
    study.table.to_csv(tmp_path / "table.csv")
    driver.drop_paths(tmp_path / "table.csv")
    driver.get_dialog(ImportDialog).reject()
    driver.open_study(study.without_model(MILD_SEVERITY).without_model(SEVERE_SEVERITY))
    driver.drop_paths(day_directory)
    assert "no tree yet" in driver.answer_message_box("OK")
    driver.open_study(get_assessment_study())
    driver.drop_paths(day_directory / "day_00.m")
    driver.get_dialog(NetworkDialog).reject()


@pytest.mark.parametrize(("background", "foreground"), [("#ffffff", "#000000"), ("#202020", "#f0f0f0")])
@pytest.mark.parametrize(
    "verdict", [Verdict.SECURE, Verdict.UNCERTAIN, Verdict.INSECURE, Verdict.NOT_ASSESSED]
)
def test_simulated_and_estimated_cells_differ_in_lightness(background, foreground, verdict):
    colors = ThemeColors.from_base_colors(QColor(background), QColor(foreground))
    estimated_fill, estimated_text = get_verdict_colors(verdict, False, colors)
    simulated_fill, simulated_text = get_verdict_colors(verdict, True, colors)
    assert abs(estimated_fill.lightnessF() - simulated_fill.lightnessF()) > 0.3
    assert abs(estimated_fill.lightnessF() - estimated_text.lightnessF()) > 0.3
    assert abs(simulated_fill.lightnessF() - simulated_text.lightnessF()) > 0.3
