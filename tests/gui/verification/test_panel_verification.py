"""Tests of verifying the state in the panel, and of the copy without the network."""

import pytest
from PySide6.QtWidgets import QApplication
from support.assessment_tables import get_assessment_study
from support.forecast_day import MILD_SEVERITY, SEVERE_SEVERITY, get_forecast_study

from sevgui.assessment.security.verdicts import Verdict
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.action_specs import ACTION_SPECS
from sevgui.gui.shell.study_page import TabId
from sevgui.gui.verification.details_dialog import SimulationDetailsDialog
from sevgui.storage.study_file import load_study
from sevgui.training.trainer import train_model


def get_verification_box(driver):
    return driver.page.state_panel.prediction_box.verification_box


def test_verified_row_matches_the_table_until_the_state_changes(network_driver):
    box = get_verification_box(network_driver)
    assert not box.verify_button.isEnabled()
    network_driver.load_table_row(3)
    tab = network_driver.open_tab(TabId.RANKING)
    network_driver.click(box.verify_button)
    row = network_driver.workspace.study.table.iloc[2]
    simulated = {entry.model.severity: entry.simulated.value for entry in tab.ranking_list.entries}
    assert simulated == pytest.approx(dict(row[[MILD_SEVERITY, SEVERE_SEVERITY]]), abs=1)
    assert box.badge.text == "✓ secure, simulated"
    assert "simulated" in tab.ranking_list.item(0).text()
    assert "2 verified pairs" in tab.record_bar.label.text()
    network_driver.click(box.details_button)
    details = network_driver.get_dialog(SimulationDetailsDialog)
    assert details.curves_page.curves.result.severity == pytest.approx(row[MILD_SEVERITY], abs=1)
    network_driver.click_button(details, "Close")

    network_driver.load_table_row(4)
    assert not box.badge.isVisible()
    assert [entry.simulated for entry in tab.ranking_list.entries] == [None, None]


def test_simulated_verdicts_follow_the_required_margin(network_driver):
    network_driver.load_table_row(3)
    tab = network_driver.open_tab(TabId.RANKING)
    network_driver.trigger_action(ActionId.VERIFY_STATE)
    row = network_driver.workspace.study.table.iloc[2]
    margin_after = row["Pre-contingency margin [MW]"] - row[MILD_SEVERITY]
    for offset, expected_verdict in ((3, Verdict.INSECURE), (-3, Verdict.SECURE)):
        network_driver.type_text(tab.criteria_bar.required_margin_edit, f"{margin_after + offset:.0f}")
        results = {entry.model.severity: entry.security_result for entry in tab.ranking.entries}
        assert results[MILD_SEVERITY].verdict is expected_verdict
        assert get_verification_box(network_driver).badge.verdict is expected_verdict


def test_worst_case_shows_the_curve_of_its_contingency(driver):
    driver.open_study(get_forecast_study())
    driver.trigger_action(ActionId.ADD_DERIVED_SEVERITIES)
    study = driver.workspace.study
    worst_case = "Severity: worst case [MW]"
    driver.open_study(study.with_models([train_model(study.table, worst_case, ["Regional load [MW]"])]))
    driver.workspace.select_severity(worst_case)
    driver.load_table_row(3)
    driver.trigger_action(ActionId.VERIFY_STATE)
    driver.click(get_verification_box(driver).details_button)
    result = driver.get_dialog(SimulationDetailsDialog).curves_page.curves.result
    assert result.severity == pytest.approx(
        study.table[[MILD_SEVERITY, SEVERE_SEVERITY]].iloc[2].max(), abs=1
    )


def test_typed_state_says_what_it_lacks(network_driver):
    box = get_verification_box(network_driver)
    QApplication.clipboard().setText("Regional load [MW]\t1200\nSystem load [MW]\t1600")
    network_driver.click(network_driver.page.state_panel.paste_button)
    network_driver.click(box.verify_button)
    assert '"Load bus 2 [MW]"' in box.error_label.text()
    assert not box.badge.isVisible()
    assert not network_driver.workspace.is_modified
    network_driver.load_table_row(1)
    assert not box.error_label.isVisible()


def test_copy_has_no_network_and_the_open_study_keeps_it(network_driver, tmp_path):
    network_driver.trigger_action(ActionId.SAVE_AS)
    network_driver.select_file(tmp_path / "own.sevgui")
    network_driver.trigger_action(ActionId.SAVE_WITHOUT_NETWORK)
    network_driver.select_file(tmp_path / "shared.sevgui")
    shared_study = load_study(tmp_path / "shared.sevgui")
    assert shared_study.network is None
    assert list(shared_study.models) == [MILD_SEVERITY, SEVERE_SEVERITY]
    assert network_driver.workspace.has_network
    assert network_driver.workspace.path == tmp_path / "own.sevgui"

    network_driver.trigger_action(ActionId.SAVE_WITHOUT_NETWORK)
    network_driver.select_file(tmp_path / "own")
    network_driver.answer_message_box("Replace")
    assert "would lose its network" in network_driver.answer_message_box("OK")
    assert load_study(tmp_path / "own.sevgui").network is not None


def test_study_without_a_network_shows_none_of_it(network_driver):
    actions = [
        network_driver.window.actions_by_id[action_id]
        for action_id, spec in ACTION_SPECS.items()
        if spec.needs_network
    ]
    assert {action.isVisible() for action in actions} == {True}
    network_driver.open_study(get_assessment_study())
    network_driver.load_table_row(1)
    assert {action.isVisible() for action in actions} == {False}
    assert {action.isEnabled() for action in actions} == {False}
    assert not get_verification_box(network_driver).isVisible()
