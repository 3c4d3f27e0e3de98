"""Tests of Verify and Fill on the Limits tab, and of a snapshot's limit in the state panel."""

import threading
from dataclasses import replace

from PySide6.QtWidgets import QAbstractButton
from support.control_studies import get_limited_study
from support.snapshot_cases import set_cell, write_snapshot

from sevgui.grid.verification.resolved_state import resolve_snapshot
from sevgui.gui.assessment.limit_box import OperatingLimitBox
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.limits import simulation_dialogs
from sevgui.gui.limits.simulation_dialogs import FillRegionsDialog, VerifyLimitsDialog
from sevgui.gui.network_control.state_loading import show_resolved_state
from sevgui.gui.shell.study_page import TabId


def open_results(driver, study):
    driver.open_study(study)
    return driver.open_tab(TabId.LIMITS).results


def test_verify_stores_the_record_and_lists_violations(driver):
    study = get_limited_study()
    limits = study.operating_limits
    region = replace(limits.regions[0], constant=limits.regions[0].attribute_range.high - 60)
    study = study.with_operating_limits(replace(limits, regions=(region, *limits.regions[1:])))
    results = open_results(driver, study)
    driver.click(results.verify_button)
    dialog = driver.get_dialog(VerifyLimitsDialog)
    driver.type_text(dialog.count_edit, "2.5")
    driver.click(dialog.start_button)
    assert "whole number" in dialog.error_label.text()
    driver.type_text(dialog.count_edit, "4")
    driver.click(dialog.start_button)
    records = [region.verified_record for region in driver.workspace.study.operating_limits.regions]
    assert records[0].state_count == 4
    assert records[0].violation_count > 0
    assert dialog.violations_table.rowCount() == sum(record.violation_count for record in records if record)
    driver.click_button(dialog, "Close")
    assert results.regions_page.table.get_cell_texts()[0][-1] == f"{records[0].violation_count} of 4"
    assert "Simulated just inside the limits" in results.conclusion_label.text()
    driver.trigger_action(ActionId.UNDO)
    assert driver.workspace.study is study


def test_cancel_stores_nothing(driver, monkeypatch):
    study = get_limited_study()
    is_cancelled = threading.Event()
    verify_limits = simulation_dialogs.verify_limits

    def verify_after_cancel(*arguments):
        is_cancelled.wait(20)
        return verify_limits(*arguments)

    monkeypatch.setattr(simulation_dialogs, "verify_limits", verify_after_cancel)
    driver.click(open_results(driver, study).verify_button)
    dialog = driver.get_dialog(VerifyLimitsDialog)
    dialog.start_button.click()
    assert not dialog.start_button.isEnabled()
    dialog.job_bar.findChild(QAbstractButton).click()
    is_cancelled.set()
    driver.wait_until_idle()
    assert dialog.start_button.isEnabled()
    assert driver.workspace.study is study


def test_fill_extends_the_study(driver):
    study = get_limited_study()
    min_state_count = min(region.state_count for region in study.operating_limits.regions) + 2
    results = open_results(driver, study)
    driver.click(results.fill_button)
    dialog = driver.get_dialog(FillRegionsDialog)
    driver.type_text(dialog.count_edit, str(min_state_count))
    driver.click(dialog.start_button)
    assert "Added 2 states in the region" in dialog.summary_label.text()
    driver.click_button(dialog, "Close")
    assert len(driver.workspace.study.table) == len(study.table) + 2
    assert results.verify_button.isEnabled()
    driver.trigger_action(ActionId.UNDO)
    assert driver.workspace.study is study


def test_buttons_need_a_network(driver):
    results = open_results(driver, get_limited_study().with_network(None))
    assert results.export_button.isVisible()
    assert not results.verify_button.isVisible()
    assert not results.fill_button.isVisible()


def test_panel_gives_no_headroom_to_a_snapshot_with_a_difference(driver, tmp_path):
    study = get_limited_study()
    open_results(driver, study)
    box = driver.window.findChild(OperatingLimitBox)
    plain = resolve_snapshot(study.network, write_snapshot(tmp_path / "plain.m", 0.8))
    show_resolved_state(driver.workspace, plain, "plain.m", {})
    driver.wait_until_idle()
    assert "Headroom" in box.limit_label.text()
    path = write_snapshot(tmp_path / "derated.m", 0.8, branch=set_cell(0, 5, 400))
    show_resolved_state(driver.workspace, resolve_snapshot(study.network, path), "derated.m", {})
    driver.wait_until_idle()
    assert not box.limit_label.text()
    assert "No operating limit" in box.warning_label.text()
    assert "has another rating" in box.warning_label.text()
