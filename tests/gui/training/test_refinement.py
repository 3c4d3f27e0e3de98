"""Tests of refined estimates in the GUI."""

import pytest
from PySide6.QtCore import Qt
from support.refinement_tables import make_refinement_table

import sevgui
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.training.refine_dialog import RefineDialog
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.model.prediction import find_disagreements, predict_table
from sevgui.study.document import StudyDocument
from sevgui.training import perceptron_fitting
from sevgui.training.trainer import train_model


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(perceptron_fitting, "_MAX_STEPS", 200)


def open_trained_study(driver, **settings):
    table = make_refinement_table(400)
    table["z"] = -table.y
    settings = sevgui.Settings(max_leaves=3, **settings)
    models = [train_model(table, name, ["a", "b", "noise", "line"], settings) for name in "yz"]
    driver.open_study(StudyDocument(table, models))
    return driver.workspace


def test_training_dialog_check_box_enables_refinement(driver):
    workspace = open_trained_study(driver)
    driver.trigger_action(ActionId.TRAIN)
    dialog = driver.get_dialog(TrainingDialog)
    driver.click(dialog.refine_checkbox)
    driver.click(dialog.train_button)
    assert len(workspace.model.refined_attributes) == 4


def test_tree_only_refinement_shows_its_error_and_can_be_removed(driver):
    workspace = open_trained_study(driver)
    tree = workspace.model.tree
    driver.trigger_action(ActionId.REFINE)
    dialog = driver.get_dialog(RefineDialog)
    assert not dialog.remove_button.isVisible()
    driver.click(dialog.tree_attributes_radio)
    assert "makes the error" in dialog.cost_label.text()
    assert dialog.rmse_labels[True].text() != dialog.rmse_labels[False].text()
    driver.click(dialog.all_models_checkbox)
    driver.click(dialog.refine_button)
    assert workspace.model.tree is tree
    assert "noise" not in workspace.model.refined_attributes
    assert workspace.study.models["z"].refinement
    driver.trigger_action(ActionId.REFINE)
    driver.click(driver.get_dialog(RefineDialog).remove_button)
    assert not workspace.model.refinement
    assert workspace.study.models["z"].refinement
    driver.trigger_action(ActionId.UNDO)
    assert workspace.model.refinement


def test_cancel_leaves_the_study_unchanged(driver, monkeypatch):
    workspace = open_trained_study(driver)
    monkeypatch.setattr(perceptron_fitting, "_MIN_STEPS", 10**9)
    monkeypatch.setattr(perceptron_fitting, "_MAX_STEPS", 10**9)
    driver.trigger_action(ActionId.REFINE)
    dialog = driver.get_dialog(RefineDialog)
    driver.qtbot.mouseClick(dialog.refine_button, Qt.MouseButton.LeftButton)
    driver.click(dialog.job_bar.cancel_button)
    assert dialog.refine_button.isVisible()
    assert not workspace.is_modified
    driver.press_key(dialog, Qt.Key.Key_Escape)


def test_refining_a_tree_without_folds_asks_for_retraining(driver):
    open_trained_study(driver, pruning="none", coverage=None)
    driver.trigger_action(ActionId.REFINE)
    dialog = driver.get_dialog(RefineDialog)
    assert "Train it again" in dialog.error_label.text()
    assert not dialog.refine_button.isEnabled()
    driver.press_key(dialog, Qt.Key.Key_Escape)


def test_state_panel_shows_the_refined_estimate_or_why_it_is_missing(driver):
    workspace = open_trained_study(driver, refine=True)
    model = workspace.model
    panel = driver.page.state_panel
    estimate_box = panel.prediction_box
    predictions = predict_table(model, workspace.study.table)
    for row_index in (find_disagreements(predictions).argmin(), find_disagreements(predictions).argmax()):
        driver.type_text(panel.row_edit, str(row_index + 1))
        driver.press_key(panel.row_edit, Qt.Key.Key_Return)
        assert estimate_box.tree_label.text() == model.formatter(predictions.estimate[row_index])
        assert estimate_box.refined_label.text() == model.formatter(predictions.refined[row_index])
        assert estimate_box.disagreement_label.isVisible() == find_disagreements(predictions)[row_index]
    assert estimate_box.disagreement_label.isVisible()
    driver.click(panel.refined_button)
    driver.type_text(panel.fields["noise"].editor, "")
    assert estimate_box.refined_label.text() == "–"
    assert estimate_box.tree_label.text() == model.formatter(predictions.estimate[row_index])
    assert 'lacks "noise"' in estimate_box.no_refinement_label.text()
    assert not estimate_box.disagreement_label.isVisible()


def test_warnings_are_not_clipped(driver):
    workspace = open_trained_study(driver, refine=True)
    panel = driver.page.state_panel
    panel.splitter.setSizes([1000, 1])
    workspace.set_state({"a": 9.0, "b": 9.0, "noise": 9.0, "line": "tripped"}, "")
    driver.wait_until_idle()
    for label in (panel.prediction_box.warnings_label, panel.prediction_box.no_refinement_label):
        assert label.visibleRegion().boundingRect().height() >= label.heightForWidth(label.width()) > 20
