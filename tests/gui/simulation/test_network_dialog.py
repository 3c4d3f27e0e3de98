"""Tests of the dialog that simulates states from a network case."""

import multiprocessing
import shutil

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog
from support.gui_driver import JOB_TIMEOUT_MS
from support.matpower_cases import format_case, make_branch, make_bus, make_unit
from support.network_dialog_steps import (
    choose_item,
    click_header,
    click_row,
    enter_text,
    open_network_dialog,
    show_page,
    simulate_states,
    wait_until_planned,
)
from support.psse_lists import write_list_case

from sevgui.grid import network as network_module
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.simulation import estimates, executor
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import cancel_and_join_all_jobs
from sevgui.gui.simulation import network_dialog
from sevgui.gui.simulation.network_dialog import NetworkDialog
from sevgui.gui.simulation.sortable_table import SortableTable
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.workflows.simulation.simulation_setup import SimulationSetup, load_setup

CONTINGENCY_LIST = """CONTINGENCY <b>WEST
OPEN LINE FROM BUS 1 TO BUS 2 CKT 2
END
CONTINGENCY GROWTH
INCREASE BUS 3 LOAD BY 10 PERCENT
END
CONTINGENCY TYPO
OPEN LINE FROM BUS 1 TO BUS 9
END
SINGLE UNIT IN SUBSYSTEM EAST
END
"""


@pytest.fixture(autouse=True)
def checkpoint_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(network_dialog, "get_checkpoint_directory", lambda: tmp_path / "runs")
    monkeypatch.setattr(estimates, "_MAX_TRIAL_STATES", 1)  # each edit of a field estimates the run again
    monkeypatch.setattr(executor, "get_core_count", lambda: 0)  # no worker processes, which start slowly
    return tmp_path / "runs"


def get_study_log(driver):
    return "\n".join(driver.workspace.study.pipeline.import_log)


def get_chart_title(driver, chart):
    driver.qtbot.waitUntil(
        lambda: chart.is_up_to_date and chart.rendered_chart is not None, timeout=JOB_TIMEOUT_MS
    )
    return chart.rendered_chart.figure.axes[0].get_title("left")


def test_example_network_leads_to_trees(driver, checkpoint_directory):
    driver.trigger_action(ActionId.IMPORT_TABLE)
    driver.select_file(get_example_case_path())
    dialog = wait_until_planned(driver, driver.get_dialog(NetworkDialog))
    assert "15 buses" in dialog.case_panel.description_label.text()
    assert "2,000 states, 5 contingencies" in dialog.summary_label.text()
    assert " GB" in dialog.summary_label.text()
    assert dialog.simulate_button.isEnabled()
    assert dialog.minimumSizeHint().width() < 1300
    assert dialog.height() <= 700
    simulate_states(driver, dialog, 60)
    driver.click(driver.get_dialog(TrainingDialog).train_button)
    assert len(driver.workspace.study.models) == 5
    assert len(driver.workspace.study.table) == 60
    assert not list(checkpoint_directory.iterdir())


def test_contingency_table_sorts_filters_and_adds(driver, tmp_path):
    dialog = open_network_dialog(driver, write_list_case(tmp_path))
    page = dialog.contingencies_page
    table, view = page.table, page.table.view
    assert ["line 2-3", "MID – O'HARE", "230", "1, 2"] in [row[:4] for row in view.get_cell_texts()]
    click_header(driver, view, "Severity [MW]")
    severities = [float(row[4].replace("collapse", "inf")) for row in view.get_cell_texts()]
    assert severities == sorted(severities)

    driver.click(table.none_button)
    choose_item(driver, table.area_combo, "Area 1")
    driver.type_text(table.search_edit, "o'hare")
    assert sorted(view.get_listed_names()) == ["line 1-3", "line 2-3"]
    driver.click(table.all_button)
    enter_text(driver, page.contingency_edit, "3-4, 1-2#1 + G4-G1")
    click_row(driver, view, "line 1-3", on_check_box=True)
    click_row(driver, view, "line 2-3")
    click_row(driver, view, "unit G4-G2", modifier=Qt.KeyboardModifier.ControlModifier)
    driver.click(page.add_button)
    assert {contingency.name for contingency in wait_until_planned(driver, dialog).request.contingencies} == {
        "line 2-3",
        "line 3-4",
        "line 1-2 circuit 1 + unit G4-G1",
        "line 2-3 + unit G4-G2",
    }
    choose_item(driver, table.kv_combo, "115 kV")
    assert view.get_listed_names() == ["transformer 3-5-6"]


def test_list_files_are_matched_simulated_and_logged(driver, tmp_path):
    (tmp_path / "n1.con").write_text(CONTINGENCY_LIST)
    (tmp_path / "study.sub").write_text("SUBSYSTEM EAST\nAREA 2\nEND\nEND")
    (tmp_path / "study.mon").write_text(
        "MONITOR TIES FROM SUBSYSTEM EAST\nMONITOR INTERFACE IN\n2 3\n1 3 B\nEND\nEND"
    )
    dialog = open_network_dialog(driver, write_list_case(tmp_path))
    page = dialog.contingencies_page
    driver.click(page.open_button)
    driver.select_file(tmp_path / "n1.con")
    assert page.source_label.text() == "n1.con: 2 contingencies; 2 lines not used."
    assert page.get_selected_names() == ["<b>WEST", "GROWTH"]
    driver.click(page.subsystems_button)
    driver.select_file(tmp_path / "study.sub")
    assert len(page.catalog.contingencies) == 4
    driver.click(page.unmatched_button)
    unmatched_dialog = page.unmatched_button.findChild(QDialog)
    assert unmatched_dialog.findChild(SortableTable).get_cell_texts() == [
        ["n1.con", "8", "TYPO", 'The case has no bus "9".']
    ]
    driver.click_button(unmatched_dialog, "Close")

    show_page(driver, dialog, dialog.severity_page)
    driver.click(dialog.severity_page.monitored_button)
    driver.select_file(tmp_path / "study.mon")
    driver.click(dialog.severity_page.index_checkboxes["loading"])
    choose_item(driver, dialog.severity_page.sink_combo, "subsystem EAST")
    simulate_states(driver, dialog, 12)
    table = driver.workspace.study.table
    assert {"Severity: <b>WEST [MW]", "Loading: GROWTH [%]", "Interface IN [MW]"} <= set(table)
    assert 'n1.con, line 8 (TYPO): The case has no bus "9".' in get_study_log(driver)
    assert "study.mon monitors 3 branches" in get_study_log(driver)


def test_mismatch_with_the_stored_solution_is_shown_and_logged(driver, tmp_path):
    buses = [make_bus(1, bus_type=3), make_bus(2, 300), make_bus(3)]
    buses[1][7:9] = 0.9, -10.0  # the stored voltage and angle
    (tmp_path / "own.m").write_text(
        format_case(buses, [make_unit(1)], [make_branch(1, 2, 0.1), make_branch(1, 2, 0.15)])
    )
    stored_solution = read_network(tmp_path / "own.m").stored_solution
    assert stored_solution.is_mismatch
    dialog = open_network_dialog(driver, tmp_path / "own.m")
    notes_label = dialog.case_panel.notes_view.label
    assert notes_label.isVisible()
    assert stored_solution.summary in notes_label.text()
    assert "1 bus apart" in notes_label.text()
    simulate_states(driver, dialog, 4)
    assert stored_solution.summary in get_study_log(driver)
    assert "1 bus apart" in get_study_log(driver)


def test_violations_and_transfer_curves_of_the_base_case(driver, tmp_path):
    dialog = open_network_dialog(driver, write_list_case(tmp_path))
    network = dialog.severity_page.scope.network
    page = show_page(driver, dialog, dialog.violations_page)
    click_header(driver, page.table, "Loading [%]")
    click_header(driver, page.table, "Loading [%]")
    summary = network.run_contingency_analysis()
    worst_row = page.table.get_cell_texts()[0]
    assert worst_row[1] == "overload"
    assert float(worst_row[3]) == pytest.approx(summary.max_loading.max(), abs=0.06)

    show_page(driver, dialog, dialog.pv_curves_page)
    name = dialog.pv_curves_page.contingency_combo.currentText()
    assert get_chart_title(driver, dialog.pv_curves_page.chart).startswith(f"Severity of {name}")

    severity_page = show_page(driver, dialog, dialog.severity_page)
    driver.click(severity_page.index_checkboxes["transfer"])
    assert "needs a source and a sink" in severity_page.message_label.text()
    enter_text(driver, severity_page.source_combo.line_edit, "4")
    enter_text(driver, severity_page.sink_combo.line_edit, "2")
    limit = network.compute_transfer_limit("4", "2", wait_until_planned(driver, dialog).request.contingencies)
    show_page(driver, dialog, dialog.pv_curves_page)
    title = get_chart_title(driver, dialog.pv_curves_page.chart)
    assert f"overload of {limit.element}" in title
    assert limit.contingency in title


def test_profiles_are_matched_screened_and_saved_as_a_table(driver, tmp_path):
    dialog = open_network_dialog(driver)
    show_page(driver, dialog, dialog.severity_page)
    driver.click(dialog.severity_page.index_checkboxes["loading"])
    driver.click(dialog.severity_page.index_checkboxes["margin"])
    page = show_page(driver, dialog, dialog.states_page)
    driver.click(page.profiles_radio)
    assert not wait_until_planned(driver, dialog).simulate_button.isEnabled()
    profile_path = tmp_path / "year.csv"
    network = dialog.severity_page.scope.network
    base_load = network.state.load.real[network.names.parse_buses("area 2")].sum()
    area_load = [base_load * (0.7 + hour / 200) for hour in range(48)]
    pd.DataFrame({"Hour": range(48), "area 2": area_load, "area 7": area_load}).to_csv(
        profile_path, index=False
    )
    driver.click(page.add_button)
    driver.select_file(profile_path)
    assert page.table.get_cell_texts()[0] == ["area 7", "(matches nothing)", "year.csv"]
    assert "area 7" in page.notes_view.label.text()
    get_chart_title(driver, page.chart)
    assert len(page.chart.rendered_chart.figure.axes[0].lines[0].get_xdata()) == 48
    assert dialog.contingencies_page.message_label.text() == ""
    assert "Screened" in dialog.contingencies_page.report_view.label.text()

    show_page(driver, dialog, dialog.computing_page)
    driver.click(dialog.computing_page.save_button)
    driver.select_file(tmp_path / "states.parquet")
    simulate_states(driver, dialog, 10)
    table = driver.workspace.study.table
    assert table.columns.str.startswith("Loading: ").sum() == 5
    assert table["Profile row"].between(1, 48).all()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "states.parquet"), table)
    assert "left out" in get_study_log(driver)


def test_snapshots_are_listed_and_simulated(driver, tmp_path):
    (tmp_path / "day").mkdir()
    for hour in range(3):
        shutil.copy(get_example_case_path(), tmp_path / "day" / f"hour{hour}.m")
    dialog = open_network_dialog(driver)
    page = show_page(driver, dialog, dialog.states_page)
    driver.click(page.snapshots_radio)
    driver.click(page.directory_button)
    driver.select_file(tmp_path / "day")
    assert len(page.table.get_cell_texts()) == 3
    simulate_states(driver, dialog, 3)
    assert driver.workspace.study.table["Snapshot"].nunique() == 3


def test_input_errors_are_shown_at_their_fields(driver, tmp_path):
    dialog = open_network_dialog(driver)
    enter_text(driver, dialog.contingencies_page.contingency_edit, "3-15")
    assert '"3-15" is not an element' in dialog.contingencies_page.message_label.text()

    page = show_page(driver, dialog, dialog.severity_page)
    for line_edit, invalid_text, valid_text in (
        (page.sink_combo.line_edit, "<b>77", "area 2"),
        (page.monitored_combo.line_edit, "missing.mon", ""),
        (page.min_voltage_field, "95", "0,95"),
    ):
        enter_text(driver, line_edit, invalid_text)
        assert invalid_text in page.message_label.text()
        assert not wait_until_planned(driver, dialog).simulate_button.isEnabled()
        assert "Severity page" in dialog.summary_label.text()
        enter_text(driver, line_edit, valid_text)
    assert wait_until_planned(driver, dialog).request.criteria.min_voltage == 0.95

    field = show_page(driver, dialog, dialog.states_page).form.fields["load_spread"]
    enter_text(driver, field, "lots")
    assert not wait_until_planned(driver, dialog).simulate_button.isEnabled()
    assert "Spread between loads must be" in dialog.summary_label.text()
    assert field.error_message
    enter_text(driver, field, "2,5")
    assert wait_until_planned(driver, dialog).request.sampling.load_spread == 2.5

    (tmp_path / "bad.m").write_text("x = 1")
    driver.click(dialog.case_panel.open_button)
    driver.select_file(tmp_path / "bad.m")
    assert "bad.m" in dialog.case_panel.message_label.text()
    assert wait_until_planned(driver, dialog).case_panel.title_label.text() == "two_valleys.m"
    assert dialog.simulate_button.isEnabled()


def test_setup_is_remembered_until_defaults_are_restored(driver, tmp_path):
    case_path = write_list_case(tmp_path)
    (tmp_path / "list.txt").write_text("A = 2-3\nB = 3-4")
    dialog = open_network_dialog(driver, case_path)
    driver.click(dialog.contingencies_page.open_button)
    driver.select_file(tmp_path / "list.txt")
    enter_text(driver, dialog.contingencies_page.contingency_edit, "A + G4-G1")
    show_page(driver, dialog, dialog.severity_page)
    driver.click(dialog.severity_page.index_checkboxes["voltage"])
    enter_text(driver, dialog.severity_page.interfaces_edit, "In = 2-3, 1-3; Plant = 4-3")
    show_page(driver, wait_until_planned(driver, dialog), dialog.prior_outages_page)
    driver.click(dialog.prior_outages_page.table.none_button)
    click_row(driver, dialog.prior_outages_page.table.view, "line 1-3", on_check_box=True)
    dialog.computing_page.worker_spinbox.setValue(1)
    expected = wait_until_planned(driver, dialog).request
    assert expected.may_be_out == ("line 1-3",)
    assert len(expected.contingencies) == 3
    driver.click_button(dialog, "Close")

    dialog = open_network_dialog(driver, case_path)
    assert dialog.request == expected
    assert dialog.computing_page.get_settings().worker_count == 1
    driver.click(show_page(driver, dialog, dialog.computing_page).reset_button)
    assert wait_until_planned(driver, dialog).request.indices == ("margin",)
    driver.click_button(dialog, "Close")
    assert load_setup(case_path, network_dialog.get_setup_directory()) == SimulationSetup()


def test_cancelled_run_is_offered_for_resuming(driver):
    dialog = open_network_dialog(driver)
    show_page(driver, dialog, dialog.states_page)
    enter_text(driver, dialog.states_page.form.fields["states"], "50000")
    driver.qtbot.mouseClick(wait_until_planned(driver, dialog).simulate_button, Qt.MouseButton.LeftButton)
    job_bar = dialog.simulation_job_bar
    driver.qtbot.waitUntil(lambda: job_bar.message_label.text().endswith("left"), timeout=JOB_TIMEOUT_MS)
    driver.click(job_bar.cancel_button)
    assert wait_until_planned(driver, dialog).simulate_button.text() == "Re&sume"
    driver.click_button(dialog, "Close")
    cancel_and_join_all_jobs()

    dialog = open_network_dialog(driver)
    assert "An interrupted run kept" in dialog.summary_label.text()
    saved_count = dialog.plan.saved_count
    driver.click(dialog.use_checkpoint_button)
    assert len(driver.workspace.study.table) == saved_count


def test_work_on_a_large_case_shows_progress_and_ends_with_the_dialog(driver, monkeypatch):
    monkeypatch.setattr(network_module, "_MAX_SMALL_BUS_COUNT", 1)
    dialog = open_network_dialog(driver)
    assert dialog.contingencies_page.ranking is None
    assert "Select at least one" in dialog.summary_label.text()
    driver.qtbot.mouseClick(dialog.contingencies_page.table.all_button, Qt.MouseButton.LeftButton)
    driver.qtbot.waitUntil(
        lambda: "Estimating" in dialog.plan_job_bar.message_label.text(), timeout=JOB_TIMEOUT_MS
    )
    assert dialog.simulate_button.isEnabled()
    assert multiprocessing.active_children()
    driver.click_button(dialog, "Close")
    cancel_and_join_all_jobs()
    assert not multiprocessing.active_children()
