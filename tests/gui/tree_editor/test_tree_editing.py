"""Tests of manual tree editing in the GUI."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from support.tree_editing_tables import (
    CORRELATED_MARGIN,
    LINE,
    LOAD,
    PATTERN,
    RESERVE,
    SEVERITY,
    filter_by_conditions,
    make_editing_table,
    train_editing_model,
)

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.tree_editor.comparison_dialog import ModelComparisonDialog
from sevgui.gui.tree_editor.split_dialog import SplitDialog
from sevgui.model.prediction import predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.competitor_splits import find_competitor_splits


@pytest.fixture(scope="module")
def study():
    table = make_editing_table(has_missing=False)
    return StudyDocument(table, [train_editing_model(table)])


@pytest.fixture
def study_driver(driver, study):
    driver.open_study(study)
    return driver


def select_competitor(driver, competitor_table, attribute):
    driver.click_row(competitor_table, competitor_table.attributes.index(attribute))


def click_node(driver, node):
    view = driver.page.tree.view
    driver.click(view, view.get_node_rect(node).center().toPoint())


def test_node_panel_shows_the_selected_node(study_driver):
    panel = study_driver.page.node_panel
    model = study_driver.workspace.model
    assert panel.competitor_table.attributes[:2] == [LOAD, CORRELATED_MARGIN]
    assert panel.competitor_table.model().index(1, 0).data().startswith("≈ Margin")
    click_node(study_driver, 1)
    assert panel.rule_label.text() == str(model.get_split_condition(0))
    assert f"{model.tree['count'][1]} states" in panel.statistics_label.text()
    assert panel.competitor_table.attributes == list(
        find_competitor_splits(model, 1).to_frame().attribute[:5]
    )


def test_prune_grow_undo_and_redo_from_the_panel(study_driver):
    panel = study_driver.page.node_panel
    workspace = study_driver.workspace
    original_model = workspace.model
    click_node(study_driver, 1)
    study_driver.click_button(panel, "Prune")
    pruned_model = workspace.model
    assert pruned_model.get_region_number(1) == 1
    assert "your edit" in panel.growth_label.text()
    assert not panel.edit_buttons.buttons[ActionId.PRUNE_NODE].isEnabled()
    message = study_driver.window.statusBar().currentMessage()
    assert message.startswith(
        f"Pruning: from {len(original_model.leaves)} to {len(pruned_model.leaves)} leaves; RMSE from "
    )
    study_driver.click_button(panel, "Grow")
    assert list(workspace.model.get_rules_table().rule) == list(original_model.get_rules_table().rule)
    for action, expected in (("undo", pruned_model), ("undo", original_model), ("redo", pruned_model)):
        study_driver.trigger_action(action)
        assert workspace.model is expected


def test_typed_threshold_is_previewed_applied_and_preserved_by_pruning(study_driver):
    workspace = study_driver.workspace
    original_model = workspace.model
    study_driver.trigger_action(ActionId.SPLIT_NODE)
    split_editor = study_driver.get_dialog(SplitDialog).split_editor
    select_competitor(study_driver, split_editor.competitor_table, RESERVE)
    for text, reason in (("9000", "the same way"), ("many", "many")):
        study_driver.type_text(split_editor.threshold_edit, text)
        study_driver.press_key(split_editor.threshold_edit, Qt.Key.Key_Return)
        assert reason in split_editor.error_label.text()
        assert not split_editor.split_button.isEnabled()
        assert workspace.model is original_model
        assert split_editor.isVisible()
    study_driver.type_text(split_editor.threshold_edit, "102,5")
    left_count = (original_model.dataset.table[RESERVE][original_model.learning_rows] < 102.5).sum()
    assert f"Yes: {left_count} states" in split_editor.result_label.text()
    study_driver.press_key(split_editor.threshold_edit, Qt.Key.Key_Return)
    assert not study_driver.find_dialogs()
    assert str(workspace.model.get_split_condition(0)) == "Reserve < 102.5 Mvar"
    assert study_driver.page.node_panel.growth_label.text().startswith("Your test")
    study_driver.trigger_action(ActionId.GROW_NODE)
    assert len(workspace.model.leaves) > 4
    study_driver.press_key(study_driver.page.tree.size_slider, Qt.Key.Key_Home)
    assert list(workspace.model.get_rules_table().rule) == ["Reserve < 102.5 Mvar", "Reserve ≥ 102.5 Mvar"]


def test_activating_a_competitor_opens_the_split_dialog_with_it(study_driver):
    competitor_table = study_driver.page.node_panel.competitor_table
    expected = find_competitor_splits(study_driver.workspace.model, 0).to_frame().test[1]
    select_competitor(study_driver, competitor_table, CORRELATED_MARGIN)
    study_driver.press_key(competitor_table, Qt.Key.Key_Return)
    study_driver.click_button(study_driver.get_dialog(SplitDialog), "Split")
    assert str(study_driver.workspace.model.get_split_condition(0)) == expected


def test_inspector_navigates_the_tree_and_shows_learning_and_test_counts(study_driver):
    tab = study_driver.page.inspector
    workspace = study_driver.workspace
    model = workspace.model
    study_driver.select_tab(tab)
    assert not tab.parent_button.isEnabled()
    study_driver.click(tab.no_button)
    node = workspace.node
    assert node == model.tree.right[0]
    assert "Load ≥" in tab.rule_label.text()
    test_states = filter_by_conditions(
        model.dataset.table.loc[model.test_rows], model.get_node_conditions(node)
    )
    assert [cell.text() for cell in tab.statistic_labels[1]] == [
        "States",
        str(model.tree["count"][node]),
        str(len(test_states)),
    ]
    assert tab.histogram.rendered_chart
    assert tab.split_editor.attribute == model.get_split_condition(node).domain.name
    while tab.yes_button.isEnabled():
        study_driver.click(tab.yes_button)
    leaf = workspace.node
    assert tab.title_label.text() == f"Region {model.get_region_number(leaf)}"
    assert "Growth stopped" in tab.growth_label.text()
    study_driver.click(tab.parent_button)
    assert workspace.node == model.tree.parent[leaf]
    assert tab.minimumSizeHint().width() <= 640
    assert tab.minimumSizeHint().height() <= 480


def test_split_by_chart_click_and_by_checked_categories(study_driver):
    tab = study_driver.page.inspector
    workspace = study_driver.workspace
    split_editor = tab.split_editor
    study_driver.select_tab(tab)
    chart = split_editor.chart
    study_driver.click(chart, chart.map_from_data(chart.rendered_chart.figure.axes[0], 300, 100).toPoint())
    assert split_editor.threshold_edit.text() == "300"
    study_driver.click(split_editor.split_button)
    assert str(workspace.model.get_split_condition(0)) == "Load < 300 MW"
    assert split_editor.threshold_edit.text() == "300"
    study_driver.click(split_editor.best_button)
    assert split_editor.threshold_edit.parse_value() == pytest.approx(600, abs=10)
    study_driver.click(tab.no_button)
    study_driver.type_text(split_editor.search_edit, "patt")
    assert split_editor.competitor_table.attributes == [PATTERN]
    assert not split_editor.threshold_edit.isVisible()
    study_driver.click(split_editor.category_list.none_button)
    category_view = split_editor.category_list.view
    study_driver.click_row(
        category_view,
        [category_view.model().index(row_index, 0).data() for row_index in range(4)].index("C"),
    )
    study_driver.press_key(category_view, Qt.Key.Key_Space)
    study_driver.click(split_editor.split_button)
    assert str(workspace.model.get_split_condition(2)) == "Pattern is C"
    study_driver.type_text(split_editor.search_edit, "<b>")
    assert split_editor.result_label.text().startswith(f"{LINE} is out?")


def test_node_links_to_its_rows_and_row_links_to_its_path(study_driver):
    page = study_driver.page
    model = study_driver.workspace.model
    click_node(study_driver, 1)
    study_driver.click_button(page.node_panel, "States")
    expected = filter_by_conditions(model.dataset.table, model.get_node_conditions(1))
    assert page.tabs.currentWidget() is page.data
    assert page.data.table_model.table.equals(expected)
    study_driver.click_row(page.data.table_view, 7)
    page.data.path_action.trigger()
    study_driver.wait_until_idle()
    leaf = predict_table(model, expected).leaf.iloc[7]
    assert page.tabs.currentWidget() is page.tree
    assert study_driver.workspace.node == leaf
    assert page.tree.view.highlights.path_nodes == set(model.tree.get_path(leaf))


def test_retraining_stores_a_baseline_to_compare_and_swap(study_driver):
    workspace = study_driver.workspace
    original_model = workspace.model
    assert not study_driver.window.actions_by_id[ActionId.COMPARE_TREES].isEnabled()
    study_driver.trigger_action(ActionId.RETRAIN_WITHOUT)
    retrained_model = workspace.model
    assert LOAD not in retrained_model.attributes
    assert workspace.study.baseline_models[SEVERITY] is original_model
    study_driver.trigger_action(ActionId.COMPARE_TREES)
    dialog = study_driver.get_dialog(ModelComparisonDialog)
    assert "not offered" in dialog.text_browser.toPlainText()
    assert LINE in dialog.text_browser.toPlainText()
    study_driver.click(dialog.swap_button)
    assert workspace.model is original_model
    assert workspace.study.baseline_models[SEVERITY] is retrained_model


def test_retraining_confirms_discarding_edits_and_preserves_the_baseline(study_driver):
    workspace = study_driver.workspace
    original_model = workspace.model
    study_driver.trigger_action(ActionId.SET_BASELINE)
    click_node(study_driver, 1)
    study_driver.trigger_action(ActionId.PRUNE_NODE)
    click_node(study_driver, 0)
    for button_text, is_edited in (("Cancel", True), ("Retrain", False)):
        study_driver.trigger_action(ActionId.RETRAIN_WITHOUT)
        assert "drops your edits" in study_driver.answer_message_box(button_text)
        assert workspace.model.fitted_tree.is_edited == is_edited
        assert workspace.study.baseline_models[SEVERITY] is original_model


def test_edit_of_a_stale_tree_is_discarded(study_driver):
    workspace = study_driver.workspace
    pruned_model = workspace.model.prune_to_size(3)
    study_driver.window.actions_by_id[ActionId.PRUNE_NODE].trigger()
    workspace.commit_model(pruned_model, "Size")
    study_driver.wait_until_idle()
    assert workspace.model is pruned_model


def test_editing_is_unavailable_without_a_tree_or_at_maximum_depth(driver):
    table = make_editing_table(60).assign(Noise=np.nan)
    driver.open_study(StudyDocument(table))
    tab = driver.page.inspector
    driver.select_tab(tab)
    assert not tab.split_editor.isVisible()
    assert not driver.page.node_panel.edit_buttons.buttons[ActionId.SPLIT_NODE].isEnabled()
    model = train_editing_model(table, pruning="none", test_share=0, coverage=None, max_depth=0)
    driver.workspace.commit_model(model, "Training")
    driver.wait_until_idle()
    select_competitor(driver, tab.split_editor.competitor_table, "Noise")
    assert "No test on" in tab.split_editor.error_label.text()
    assert len(tab.split_editor.competitor_table.attributes) == 6
    driver.click_button(tab, "Grow")
    assert "maximum depth" in driver.answer_message_box("OK")
    assert driver.workspace.model is model
