"""Tests of setting a severity's kind, its limit and the allowed load loss in the window."""

from support.assessment_tables import (
    LOAD,
    MARGIN,
    SECURE_STATE,
    SEVERITY_1_2,
    SEVERITY_2_3,
    make_assessment_table,
    train_study,
)

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.shell.study_page import TabId
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.study.document import StudyDocument

TTC_NAMES = ["TTC line 1-2 [MW]", "TTC line 2-3 [MW]"]


def get_verdict(tab):
    return tab.ranking_list.entries[0].security_result.verdict


def make_ttc_study():
    table = make_assessment_table(400)
    for name, severity in zip(TTC_NAMES, (SEVERITY_1_2, SEVERITY_2_3), strict=True):
        table[name] = table[MARGIN] - table.pop(severity)
    return StudyDocument(table).with_severities(TTC_NAMES)


def test_training_dialog_proposes_a_kind_but_only_the_user_confirms_it(driver):
    driver.open_study(make_ttc_study())
    driver.trigger_action(ActionId.TRAIN_ALL)
    dialog = driver.get_dialog(TrainingDialog)
    assert "the margin goes from" in dialog.kind_form.example_label.text()
    driver.click(dialog.train_button)
    assert {model.settings.severity_kind for model in driver.workspace.study.models.values()} == {"auto"}

    driver.trigger_action(ActionId.TRAIN_ALL)
    dialog = driver.get_dialog(TrainingDialog)
    driver.select_combo_item(dialog.kind_form.kind_combo, "The margin left after the contingency (proposed)")
    driver.click(dialog.train_button)
    models = driver.workspace.study.models.values()
    answers = [(model.settings.severity_kind, model.settings.low_is_severe) for model in models]
    assert answers == [("margin", True)] * 2


def test_kind_limit_and_load_loss_are_set_without_training_again(driver):
    name = "Auslastung: line 5-6 [%]"
    table = make_assessment_table()
    table[name] = table[LOAD] / 7
    table["Load lost: line 5-6 [MW]"] = 20.0
    driver.open_study(train_study(table, [name]))
    fitted_tree = driver.workspace.model.fitted_tree
    driver.workspace.set_state(SECURE_STATE, "")
    tab = driver.open_tab(TabId.RANKING)
    assert SEVERITY_1_2 in tab.untrained_label.text()
    assert get_verdict(tab) == "insecure"
    assert "Islands up to 20 MW" in tab.warnings_label.text()
    driver.type_text(tab.severity_bar.load_loss_edit, "25")
    assert get_verdict(tab) == "not assessed"
    driver.select_combo_item(tab.severity_bar.kind_combo, "A level with an upper limit, such as a loading")
    assert "no limit" in tab.warnings_label.text()
    driver.type_text(tab.severity_bar.limit_edit, "100")
    assert get_verdict(tab) == "secure"
    driver.type_text(tab.severity_bar.limit_edit, "80")
    assert get_verdict(tab) == "insecure"
    assert driver.workspace.model.fitted_tree is fitted_tree
    driver.type_text(tab.severity_bar.limit_edit, "8x")
    assert tab.ranking_list.entries[0].security_result is None
