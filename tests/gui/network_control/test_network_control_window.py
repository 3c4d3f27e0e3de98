"""Editing a state, remedial actions and extension, in the real window of a study with a network."""

import pytest
from PySide6.QtCore import Qt
from support.control_studies import CONTINGENCIES, MARGIN, SEVERITY, SINK, find_intact_row, get_control_study

from sevgui.assessment.ranker import compute_ranking
from sevgui.assessment.security.verdicts import Verdict
from sevgui.grid.control.state_changes import SettingKind
from sevgui.grid.network import read_network
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.network_control.extension_dialog import ExtensionDialog
from sevgui.gui.shell.study_page import TabId
from sevgui.gui.widgets.checklist_dialog import ChecklistDialog

LOAD = "Regional load [MW]"


def open_with_row(driver, study):
    driver.open_study(study)
    driver.load_table_row(find_intact_row(study) + 1)
    return driver.page.state_panel


def type_value(driver, name, text):
    panel = driver.page.state_panel
    panel.search_edit.setText(name.partition(" [")[0])
    driver.wait_until_idle()
    driver.type_text(panel.fields[name].editor, text)
    driver.wait_until_stable()


def untick_name(driver, name):
    dialog = driver.get_dialog(ChecklistDialog)
    driver.type_text(dialog.name_list.search_edit, name)
    driver.click(dialog.name_list.none_button)
    driver.click_button(dialog, "OK")


def test_an_edited_load_is_solved_and_no_solution_is_said(driver):
    panel = open_with_row(driver, get_control_study())
    before = driver.workspace.state
    type_value(driver, LOAD, "900")
    assert driver.workspace.state[LOAD] == 900
    assert driver.workspace.state["V bus 8 [pu]"] > before["V bus 8 [pu]"]
    assert driver.workspace.state[MARGIN] > before[MARGIN] + 50
    assert not panel.stale_margin_label.isVisible()
    assert panel.power_flow_bar.status_label.text() == "Power flow solved."

    type_value(driver, LOAD, "9000")
    assert "no solution" in panel.power_flow_bar.error_label.text()
    for entry in compute_ranking(driver.workspace.study, driver.workspace.state).entries:
        assert entry.security_result.verdict is not Verdict.SECURE
        assert "no power flow solution" in entry.security_result.reason

    type_value(driver, LOAD, str(before[LOAD]))
    assert not panel.power_flow_bar.error_label.isVisible()
    assert driver.workspace.state == pytest.approx(before, abs=0.3)


def test_an_edited_voltage_is_held_and_leaves_the_margin_stale(driver):
    panel = open_with_row(driver, get_control_study())
    type_value(driver, "V bus 8 [pu]", "0.95")
    assert "can't be set" in panel.power_flow_bar.error_label.text()
    assert panel.stale_margin_label.isVisible()
    assert driver.workspace.state["V bus 8 [pu]"] == 0.95


def test_a_shunt_without_a_column_can_be_switched(driver):
    panel = open_with_row(driver, get_control_study())
    before = driver.workspace.state
    driver.click(panel.power_flow_bar.switch_button)
    untick_name(driver, "Capacitor bus 9")
    assert driver.workspace.state[MARGIN] < before[MARGIN] - 10


def test_what_if_draws_the_simulated_curve_on_request(driver):
    open_with_row(driver, get_control_study())
    page = driver.open_tab(TabId.WHAT_IF).curve_page
    driver.select_combo_item(page.attribute_combo, LOAD)
    assert page.simulated_curve is None
    driver.click(page.simulate_button)
    assert len(page.simulated_curve.values) > 5
    assert "in the simulation they follow" in page.hint_label.text()
    type_value(driver, LOAD, "900")
    assert page.simulated_curve is None


def test_a_remedial_action_is_found_saved_and_applied(driver, tmp_path):
    study = get_control_study()
    row = study.table.iloc[find_intact_row(study)]
    required_margin = round(row[MARGIN] - max(row[name] for name in study.models)) + 15
    open_with_row(driver, study.with_criteria(required_margin))
    before = driver.workspace.state
    page = driver.open_tab(TabId.WHAT_IF, "Remedial Actions").network_actions_page
    driver.click(page.kind_boxes[SettingKind.SET_POINT])
    driver.click(page.equipment_button)
    untick_name(driver, "Output of unit G14-1")
    driver.click(page.find_button)

    changed_names = [row[0] for row in page.changes_table.get_cell_texts()]
    assert "Output of unit G14-2" in changed_names
    assert "Output of unit G14-1" not in changed_names
    effects = page.effects_table.get_cell_texts()
    assert len(effects) == len(CONTINGENCIES)
    assert effects[0][3].endswith("insecure")
    driver.click(page.save_button)
    driver.select_file(tmp_path / "secured.m")
    network = read_network(tmp_path / "secured.m")
    assert min(network.load_margin(name, SINK) for name in CONTINGENCIES) > required_margin - 0.5

    driver.click(page.apply_button)
    assert driver.workspace.state[MARGIN] == pytest.approx(network.load_margin(region=SINK), abs=0.5)
    assert page.report is None
    ranking = driver.open_tab(TabId.RANKING).ranking
    assert ranking.count_verdicts() == {Verdict.SECURE: len(study.models)}
    assert all(entry.simulated for entry in ranking.entries)
    driver.open_tab(TabId.WHAT_IF)
    driver.click(page.revert_button)
    assert driver.workspace.state == before
    assert driver.workspace.verification is None


def test_a_study_is_extended_in_one_undo_step(driver):
    study = get_control_study()
    driver.open_study(study)
    driver.trigger_action(ActionId.EXTEND_STUDY)
    dialog = driver.get_dialog(ExtensionDialog)
    assert not dialog.region_radio.isEnabled()
    driver.click(dialog.outage_radio)
    driver.type_text(dialog.outage_edit, "8-99")
    driver.type_text(dialog.count_edit, "2")
    driver.press_key(dialog.count_edit, Qt.Key.Key_Return)
    assert "not an element" in dialog.error_label.text()
    driver.type_text(dialog.outage_edit, "8-11")
    driver.click(dialog.extend_button)
    assert list(driver.workspace.study.table["Line 8-11"][-3:]) == ["in", "out", "out"]
    assert len(driver.workspace.study.models[SEVERITY].dataset.table) == len(study.table) + 2
    driver.trigger_action(ActionId.UNDO)
    assert driver.workspace.study is study


def test_a_study_without_a_network_offers_none_of_this(driver):
    panel = open_with_row(driver, study := get_control_study())
    driver.workspace.commit_study(study.with_network(None), "Remove")
    tab = driver.open_tab(TabId.WHAT_IF)
    assert not panel.power_flow_bar.isVisible()
    assert not tab.curve_page.simulate_button.isVisible()
    driver.click_button(tab, "Remedial Actions")
    assert tab.remedial_actions_page.isVisible()
