"""Tests of the Limits tab, and of the limit in the state panel and the batch results, through the window."""

import re
import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox
from support.gui_steps import SEVERITY, import_file, make_step_table, save_and_reopen, write_csv

from sevgui.assessment.operating_limits.derivation import derive_limits
from sevgui.gui.assessment.batch_prediction_dialog import BatchPredictionDialog
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.limits import limits_tab
from sevgui.gui.limits.edit_dialogs import LimitEditDialog
from sevgui.gui.limits.terms_dialog import AllowedTermsDialog
from sevgui.gui.shell.study_page import TabId
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitRegion, LimitSettings, VerifiedRecord
from sevgui.training.trainer import train_model

LOAD = "Load [MW]"
PLANT = "Plant G1 [MW]"
COMPENSATION = "Compensation [Mvar]"
LINE = "Line 5-8"
OTHER_LINE = "Line 6-7"
MARGIN = "Post-contingency margin: line 1-2 [MW]"
REQUIRED_MARGIN = 900
STATE = {LOAD: 1000.0, PLANT: 200.0, COMPENSATION: 100.0, LINE: "out", OTHER_LINE: "in"}


def compute_true_margin(state):
    """Return the margin without noise, for one state or a table."""
    line_factor = 1.0 - 0.5 * (state[LINE] == "out")
    outage_loss = 200 * (state[LINE] == "out") + 100 * (state[OTHER_LINE] == "out")
    return 2100 - state[LOAD] + line_factor * state[PLANT] + 0.5 * state[COMPENSATION] - outage_loss


@cache
def get_study(row_count=2000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            LOAD: rng.uniform(700, 1700, row_count).round(),
            PLANT: rng.uniform(0, 400, row_count).round(),
            COMPENSATION: rng.uniform(0, 200, row_count).round(),
            LINE: rng.choice(["in", "out"], row_count, p=[0.6, 0.4]),
            OTHER_LINE: rng.choice(["in", "out"], row_count, p=[0.6, 0.4]),
        }
    )
    table[MARGIN] = compute_true_margin(table) + rng.normal(0, 5, row_count)
    model = train_model(table, MARGIN, list(STATE))
    return StudyDocument(table, [model]).with_criteria(required_margin=REQUIRED_MARGIN)


@cache
def get_limited_study(max_terms=6):
    study = get_study()
    return study.with_operating_limits(derive_limits(study, LimitSettings(LOAD, max_terms=max_terms)))


def open_limits_tab(driver, study):
    driver.open_study(study)
    return driver.open_tab(TabId.LIMITS)


def get_limits(driver):
    return driver.workspace.study.operating_limits


def paste_state(driver, state):
    QApplication.clipboard().setText("\n".join(f"{name}\t{value}" for name, value in state.items()))
    driver.click(driver.page.state_panel.paste_button)


def open_edit_dialog(driver, button_text):
    driver.click_button(driver.page.limits, button_text)
    return driver.get_dialog(LimitEditDialog)


def parse_megawatts(text):
    return [float(number.replace(",", "")) for number in re.findall(r"([\d,.]+) MW", text)]


def test_tab_says_what_the_study_lacks(driver, rng):
    table = make_step_table(rng).rename(columns={SEVERITY: "Index"})
    tab = open_limits_tab(driver, StudyDocument(table))
    assert "Train one first" in tab.notice.message_label.text()
    assert tab.notice.train_button.isVisible()
    driver.workspace.commit_model(train_model(table, "Index"), "Train")
    driver.wait_until_idle()
    assert "security criterion" in tab.notice.message_label.text()
    assert not tab.notice.train_button.isVisible()
    assert not tab.form.isVisible()
    assert not driver.page.state_panel.limit_box.isVisible()


def test_shortcuts_reach_the_ninth_and_tenth_tabs(driver):
    driver.open_study(get_study())
    driver.window.activateWindow()
    driver.qtbot.waitUntil(driver.window.isActiveWindow)
    tabs = driver.page.tabs
    for keys, title in (("Ctrl+Shift+L", "Limits"), ("Ctrl+9", "What If")):
        driver.qtbot.keySequence(driver.window, QKeySequence(keys))
        driver.wait_until_idle()
        assert tabs.tabText(tabs.currentIndex()) == title


def test_proposed_limit_is_derived_listed_and_undone(driver):
    tab = open_limits_tab(driver, get_study())
    assert tab.form.attribute_combo.currentText() == f"{LOAD} (proposed)"
    assert "at least 900 MW" in tab.notice.message_label.text()
    driver.click(tab.form.derive_button)
    limits = get_limits(driver)
    assert limits == get_limited_study().operating_limits
    page = tab.results.regions_page
    assert page.table.rowCount() == len(limits.regions)
    driver.click_row(page.table, 1)
    region = limits.regions[1]
    details = {caption: label.text() for caption, label in page.detail_labels.items()}
    assert region.alternatives[0][0].attribute in details["Conditions"]
    assert details["Limit"].startswith("Load ≤ ")
    assert details["Limited by"].startswith("line 1-2")
    assert "Plant G1" in details["Valid for"]
    assert details["Based on"] == f"{region.state_count:,} learning states"
    assert f"of {region.record.insecure_count} insecure allowed" in details["Unseen states"]
    assert "at least 900 MW" in tab.results.conclusion_label.text()
    assert not tab.results.omissions_label.isVisible()
    driver.click_button(tab, "Coverage")
    assert f"{LINE} out" in tab.results.coverage_page.text_label.text()
    driver.trigger_action(ActionId.UNDO)
    assert get_limits(driver) is None
    assert not tab.results.isVisible()


def test_form_sets_direction_confidence_and_terms(driver):
    tab = open_limits_tab(driver, get_study())
    form = tab.form
    driver.select_combo_item(form.attribute_combo, f"{PLANT} (proposed)")
    assert form.direction_combo.currentText() == "Lower limit"
    driver.type_text(form.confidence_edit, "100")
    driver.click(form.derive_button)
    assert "below 100 %" in tab.error_label.text()
    assert get_limits(driver) is None
    driver.type_text(form.confidence_edit, "97,5")
    driver.click(form.terms_button)
    dialog = driver.get_dialog(AllowedTermsDialog)
    driver.type_text(dialog.term_list.search_edit, "Compensation")
    driver.click(dialog.term_list.none_button)
    driver.click(dialog.ok_button)
    driver.click(form.derive_button)
    limits = get_limits(driver)
    assert limits.settings == LimitSettings(PLANT, False, confidence=0.975, term_attributes=(LOAD,))
    assert limits.numeric_inputs == (LOAD,)
    assert tab.results.regions_page.tighten_button.text() == "Raise…"
    assert not tab.error_label.isVisible()


def test_cancelled_derivation_changes_nothing(driver, monkeypatch):
    def report_until_cancelled(study, settings, progress):
        while True:
            progress(0.5, "Fitting")
            threading.Event().wait(0.005)

    monkeypatch.setattr(limits_tab, "derive_steps", report_until_cancelled)
    tab = open_limits_tab(driver, get_study())
    driver.qtbot.mouseClick(tab.form.derive_button, Qt.MouseButton.LeftButton)
    job_bar = driver.window.job_bar
    driver.qtbot.waitUntil(lambda: job_bar.isVisible() and job_bar.message_label.text() == "Fitting")
    driver.click(job_bar.cancel_button)
    assert not driver.workspace.is_modified


def test_slider_moves_from_equations_to_fixed_limits_and_shows_the_gains(driver):
    tab = open_limits_tab(driver, get_limited_study())
    control = tab.results.step_control
    assert control.step_labels[control.slider.value()].font().bold()
    assert parse_megawatts(control.step_labels[1].text()) == [pytest.approx(control.steps[1].gain, abs=0.5)]
    assert control.step_labels[1].text().startswith("+")
    driver.press_key(control.slider, Qt.Key.Key_Home)
    assert len(get_limits(driver).regions) == 1
    driver.press_key(control.slider, Qt.Key.Key_Right)
    assert tab.results.regions_page.table.rowCount() == 4
    assert not any(region.terms for region in get_limits(driver).regions)
    driver.trigger_action(ActionId.UNDO)
    assert get_limits(driver) is get_limited_study().operating_limits
    assert control.steps[control.slider.value()].limits == get_limits(driver)


def test_limit_is_rounded_and_lowered_but_never_raised(driver, tmp_path):
    tab = open_limits_tab(driver, get_limited_study(0))
    derived_regions = get_limits(driver).regions
    dialog = open_edit_dialog(driver, "Round…")
    driver.type_text(dialog.step_edit, "50")
    driver.click(dialog.all_regions_check_box)
    driver.click(dialog.ok_button)
    constants = [region.constant for region in get_limits(driver).regions]
    assert constants == [region.constant // 50 * 50 for region in derived_regions]
    driver.click_row(tab.results.regions_page.table, 1)
    dialog = open_edit_dialog(driver, "Lower…")
    for text, message in (("", "Give the new value"), ("5000", "would not hold")):
        driver.type_text(dialog.constant_edit, text)
        driver.click(dialog.ok_button)
        assert message in dialog.error_label.text()
    driver.type_text(dialog.constant_edit, "750")
    driver.click(dialog.ok_button)
    limits = get_limits(driver)
    record = limits.regions[1].record
    assert record.secure_refused_count > derived_regions[1].record.secure_refused_count
    row_texts = tab.results.regions_page.table.get_cell_texts()[1]
    assert "750 MW" in row_texts
    assert f"{record.secure_refused_count} of {record.secure_count}" in row_texts
    assert driver.workspace.undo_text == "Lower Limit"
    assert save_and_reopen(driver, tmp_path).operating_limits == limits
    assert not driver.open_tab(TabId.LIMITS).stale_label.isVisible()


def test_term_is_dropped_and_regions_are_merged(driver):
    tab = open_limits_tab(driver, get_limited_study())
    limits = get_limits(driver)
    dialog = open_edit_dialog(driver, "Drop Term…")
    driver.select_combo_item(dialog.term_combo, "Compensation")
    driver.click(dialog.ok_button)
    assert "Compensation" not in tab.results.regions_page.detail_labels["Limit"].text()
    assert tab.results.regions_page.title_label.text() == "Region 1 (edited)"
    dialog = open_edit_dialog(driver, "Merge…")
    driver.click(dialog.ok_button)
    assert "at least one region" in dialog.error_label.text()
    driver.click(dialog.region_list.all_button)
    driver.click(dialog.ok_button)
    assert tab.results.regions_page.table.rowCount() == 1
    driver.trigger_action(ActionId.UNDO)
    driver.trigger_action(ActionId.UNDO)
    assert get_limits(driver) is limits
    assert tab.results.regions_page.table.rowCount() == len(limits.regions)


def test_verified_limits_are_replaced_only_after_a_question(driver):
    limits = get_limited_study().operating_limits
    region = replace(limits.regions[0], verified_record=VerifiedRecord(200, 1))
    limits = replace(limits, regions=(region, *limits.regions[1:]))
    tab = open_limits_tab(driver, get_study().with_operating_limits(limits))
    assert "1 violation in 200 states" in tab.results.regions_page.detail_labels["Verified"].text()
    slider = tab.results.step_control.slider
    position = slider.value()
    driver.press_key(slider, Qt.Key.Key_Home)
    driver.answer_message_box("Cancel")
    assert get_limits(driver) is limits
    assert slider.value() == position
    driver.press_key(slider, Qt.Key.Key_Home)
    driver.answer_message_box("Replace")
    assert len(get_limits(driver).regions) == 1


def test_changed_criteria_mark_the_limits_until_they_are_derived_again(driver):
    tab = open_limits_tab(driver, get_limited_study(0))
    previous_regions = get_limits(driver).regions
    paste_state(driver, STATE)
    limit_box = driver.page.state_panel.limit_box
    assert "Headroom" in limit_box.limit_label.text()
    driver.type_text(driver.open_tab(TabId.RANKING).criteria_bar.required_margin_edit, "1000")
    assert "out of date" in limit_box.warning_label.text()
    assert not limit_box.limit_label.isVisible()
    driver.open_tab(TabId.LIMITS, "Nomogram")
    assert "out of date" in tab.stale_label.text()
    assert tab.results.nomogram_page.nomogram is None
    assert not tab.results.export_button.isEnabled()
    assert not tab.results.regions_page.round_button.isEnabled()
    driver.click(tab.derive_again_button)
    assert not tab.stale_label.isVisible()
    assert tab.results.nomogram_page.nomogram is not None
    limits = get_limits(driver)
    assert limits.settings.max_terms == 0
    assert max(region.constant for region in limits.regions) == pytest.approx(
        max(region.constant for region in previous_regions) - 100, abs=20
    )


def test_state_panel_shows_no_more_headroom_than_there_is(driver):
    driver.open_study(get_limited_study())
    panel = driver.page.state_panel
    assert set(STATE) <= set(panel.fields)
    paste_state(driver, STATE)
    true_headroom = compute_true_margin(STATE) - REQUIRED_MARGIN
    limit, headroom = parse_megawatts(panel.limit_box.limit_label.text())
    assert true_headroom - 40 < headroom < true_headroom
    assert limit - headroom == pytest.approx(STATE[LOAD], abs=1)
    driver.type_text(panel.fields[LOAD].editor, "1400")
    assert "Exceeded by" in panel.limit_box.warning_label.text()
    driver.type_text(panel.fields[PLANT].editor, "")
    assert f'"{PLANT}" is needed' in panel.limit_box.warning_label.text()
    driver.type_text(panel.fields[PLANT].editor, "many")
    assert "not a number" in panel.limit_box.limit_label.text()


def test_contingency_without_a_tree_is_named_beside_the_limits(driver):
    untrained = "Post-contingency margin: line 2-3 [MW]"
    table = get_study().table
    study = StudyDocument(table.assign(**{untrained: table[MARGIN] + 10}), get_study().models.values())
    study = study.with_operating_limits(derive_limits(study, LimitSettings(LOAD)))
    tab = open_limits_tab(driver, study)
    assert untrained in tab.results.omissions_label.text()
    assert untrained in driver.page.state_panel.limit_box.omissions_label.text()


def test_nomogram_shows_the_topology_its_states_and_the_present_state(driver):
    tab = open_limits_tab(driver, get_limited_study())
    paste_state(driver, STATE)
    driver.click_button(tab, "Nomogram")
    page = tab.results.nomogram_page
    driver.select_combo_item(page.attribute_combo, COMPENSATION)
    driver.click(page.present_region_button)
    assert f"{LINE} out" in page.region_combo.currentText()
    assert tab.results.regions_page.table.currentRow() == page.region_combo.currentIndex()
    axes = page.chart.rendered_chart.figure.axes[0]
    lines = {line.get_label(): line for line in axes.lines}
    assert lines["this state"].get_xydata().tolist() == [[100, 1000]]
    compensations, limits = lines["limit"].get_data()
    true_limits = STATE[LOAD] + compute_true_margin(STATE | {COMPENSATION: compensations}) - REQUIRED_MARGIN
    assert (limits < true_limits).all()
    assert (limits > true_limits - 40).all()
    table = get_study().table
    is_member = np.ones(len(table), bool)
    for condition in get_limits(driver).regions[page.region_combo.currentIndex()].alternatives[0]:
        is_member &= table[condition.attribute].isin(condition.categories)
    insecure_count = sum(len(line.get_xdata()) for label, line in lines.items() if "insecure" in label)
    assert insecure_count == (table[MARGIN][is_member] < REQUIRED_MARGIN).sum()
    assert "Plant G1 200 MW" in page.hint_label.text()
    assert not page.warning_label.isVisible()
    driver.type_text(driver.page.state_panel.fields[PLANT].editor, "9000")
    assert "outside its valid range" in page.warning_label.text()
    driver.select_combo_item(page.region_combo, page.region_combo.itemText(0))
    assert page.nomogram.present_point is None


def test_secure_area_of_a_lower_limit_is_above_the_line(driver):
    limits = derive_limits(get_study(), LimitSettings(PLANT, is_upper=False))
    tab = open_limits_tab(driver, get_study().with_operating_limits(limits))
    driver.click_button(tab, "Nomogram")
    page = tab.results.nomogram_page
    driver.select_combo_item(page.attribute_combo, LOAD)
    (area,) = page.chart.rendered_chart.figure.axes[0].collections[0].get_paths()
    assert area.contains_point((1200, 380))
    assert not area.contains_point((1500, 20))


def test_region_without_a_limit_has_no_secure_area_and_nothing_to_round(driver):
    limits = get_limited_study().operating_limits
    region = LimitRegion(limits.regions[0].alternatives, no_limit_reason="too few states")
    limits = replace(limits, regions=(region, *limits.regions[1:]))
    tab = open_limits_tab(driver, get_study().with_operating_limits(limits))
    assert tab.results.regions_page.detail_labels["Limit"].text() == "No limit: too few states"
    assert not tab.results.regions_page.round_button.isEnabled()
    driver.click_button(tab, "Nomogram")
    page = tab.results.nomogram_page
    assert not page.chart.rendered_chart.figure.axes[0].collections
    assert "no secure area" in page.hint_label.text()


def test_batch_results_show_the_limit_and_headroom_of_the_state_panel(driver, tmp_path):
    driver.open_study(get_limited_study())
    state = STATE | {LOAD: 1000.01}
    paste_state(driver, state)
    expected = parse_megawatts(driver.page.state_panel.limit_box.limit_label.text())
    states = pd.DataFrame([state, state | {LOAD: 1400.0}])
    import_file(driver, write_csv(states, tmp_path / "states.csv"), ActionId.PREDICT_FILE)
    model = driver.get_dialog(BatchPredictionDialog).results_view.table.table_model
    columns = list(model.table.columns)
    texts = [model.index(0, columns.index(name)).data() for name in ("Operating limit [MW]", "Headroom [MW]")]
    assert parse_megawatts(" MW ".join([*texts, ""])) == expected
    assert expected[1] <= model.table["Headroom [MW]"][0]
    assert model.table["Within limits"].tolist() == [True, False]


@pytest.mark.parametrize("suffix", [".pdf", ".xlsx", ".csv", ".py"])
def test_export_menu_writes_each_format(driver, tmp_path, suffix):
    menu = open_limits_tab(driver, get_limited_study()).results.export_button.menu()
    next(action for action in menu.actions() if suffix in action.text()).trigger()
    driver.select_file(tmp_path / "guide")
    content = (tmp_path / f"guide{suffix}").read_bytes()
    assert {".pdf": b"%PDF", ".xlsx": b"xl/workbook.xml"}.get(suffix, LOAD.encode()) in content
    assert not driver.find_dialogs(QMessageBox)


def test_details_button_opens_the_document_details_and_remove_is_undoable(driver):
    tab = open_limits_tab(driver, get_limited_study())
    driver.click(tab.results.details_button)
    dialog = driver.get_dialog(QDialog)
    assert dialog.windowTitle() == "Document Details"
    driver.press_key(dialog, Qt.Key.Key_Escape)
    driver.click(tab.results.remove_button)
    assert not driver.page.state_panel.limit_box.isVisible()
    driver.trigger_action(ActionId.UNDO)
    assert driver.page.state_panel.limit_box.isVisible()
