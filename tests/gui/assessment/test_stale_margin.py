"""Tests, through the window, that a changed state gets no "secure" from its old pre-contingency margin."""

import shutil
import subprocess

import pytest
from PySide6.QtWidgets import QApplication
from support.assessment_tables import (
    LOAD,
    MARGIN,
    RESERVE,
    SECURE_STATE,
    SEVERITY_1_2,
    get_assessment_study,
    replace_assessment_settings,
)
from support.margin_tables import CAPACITOR, LINE, LOSS, get_masked_risk_study

from sevgui.gui.shell.study_page import TabId
from sevgui.storage.study_file import load_study, save_study
from sevgui.workflows.export import build_export_request, export_models


def load_state(driver, state, study):
    driver.open_study(study)
    QApplication.clipboard().setText("\n".join(f"{name}\t{value}" for name, value in state.items()))
    driver.click(driver.page.state_panel.paste_button)


def get_verdicts(driver):
    entries = driver.open_tab(TabId.RANKING).ranking_list.entries
    return {str(entry.security_result.verdict) for entry in entries}


def type_reserve(driver):
    driver.type_text(driver.page.state_panel.fields[RESERVE].editor, "140")


def switch_line(driver):
    driver.select_combo_item(driver.page.state_panel.fields["Line 5-6"].editor, "out")


def cross_threshold(driver):
    driver.click(driver.open_tab(TabId.WHAT_IF).curve_page.cross_threshold_button)


@pytest.mark.parametrize("change_state", [type_reserve, switch_line, cross_threshold])
def test_changed_state_is_not_secure_until_the_margin_is_entered_again(driver, change_state):
    load_state(driver, SECURE_STATE, get_assessment_study())
    stale_label = driver.page.state_panel.stale_margin_label
    assert get_verdicts(driver) == {"secure"}
    assert not stale_label.isVisible()
    change_state(driver)
    assert get_verdicts(driver) == {"not assessed"}
    assert stale_label.isVisible()
    tab = driver.open_tab(TabId.RANKING)
    assert "stale" in tab.warnings_label.text()
    assert "stale" in tab.criteria_bar.margin_edit_caption.text()
    driver.type_text(tab.criteria_bar.margin_edit, "500")
    assert get_verdicts(driver) == {"secure"}
    assert not stale_label.isVisible()


def test_typing_a_new_state_after_its_margin_keeps_the_margin_until_a_value_changes(driver):
    driver.open_study(get_assessment_study())
    tab = driver.open_tab(TabId.RANKING)
    fields = driver.page.state_panel.fields
    driver.type_text(tab.criteria_bar.margin_edit, "500")
    driver.type_text(fields[LOAD].editor, "600")
    driver.type_text(fields[RESERVE].editor, "150")
    driver.click(tab.in_service_button)
    assert get_verdicts(driver) == {"secure"}
    type_reserve(driver)
    assert get_verdicts(driver) == {"not assessed"}


def test_remedial_action_keeps_the_margin_and_makes_it_stale_until_reverted(driver):
    study = replace_assessment_settings(
        get_masked_risk_study(), controls=(LINE, CAPACITOR), limits={LOSS: 250}
    )
    load_state(driver, {LINE: "in", CAPACITOR: "out", MARGIN: 700}, study)
    assert get_verdicts(driver) == {"secure"}
    page = driver.open_tab(TabId.WHAT_IF, "Remedial Actions").remedial_actions_page
    assert [row[0] for row in page.actions_table.get_cell_texts()] == [f"{CAPACITOR}: out → in"]
    assert "1 action that may lower the post-contingency margin" in page.error_label.text()
    post_margin_change = float(page.effects_table.get_cell_texts()[0][-1].split()[0])
    assert post_margin_change == pytest.approx(200, abs=10)
    driver.click(page.apply_button)
    assert get_verdicts(driver) == {"not assessed"}
    driver.open_tab(TabId.WHAT_IF, "Remedial Actions")
    driver.click(page.revert_button)
    assert get_verdicts(driver) == {"secure"}


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
def test_named_state_stays_stale_in_the_saved_study_and_the_report(driver, tmp_path):
    load_state(driver, SECURE_STATE, get_assessment_study())
    type_reserve(driver)
    page = driver.open_tab(TabId.WHAT_IF, "Named States").named_states_page
    driver.type_text(page.name_edit, "Evening")
    driver.click(page.save_button)
    save_study(driver.workspace.study, tmp_path / "s.sevgui")
    study = load_study(tmp_path / "s.sevgui")
    driver.open_study(study)
    page = driver.open_tab(TabId.WHAT_IF, "Named States").named_states_page
    driver.click_row(page.list_widget, 0)
    driver.click(page.use_button)
    assert get_verdicts(driver) == {"not assessed"}
    assert driver.page.state_panel.stale_margin_label.isVisible()
    export_models(build_export_request(study, "north", [SEVERITY_1_2], "A4"), tmp_path / "r.pdf")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "r.pdf", "-"], encoding="utf-8")
    ranking_text = text.split("Evening (its pre-contingency margin is stale)")[1]
    ranking_text = ranking_text.split("Basis of the study")[0]
    assert "not assessed" in ranking_text
    assert "secure" not in ranking_text
    assert "last entered" not in ranking_text
