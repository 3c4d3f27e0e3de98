"""End-to-end tests of the main window."""

import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QApplication, QMessageBox
from support.tables import EXAMPLE_SEVERITY, GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.action_specs import ACTION_SPECS
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.shell.action_handlers import ACTION_HANDLERS
from sevgui.gui.shell.application import show_unhandled_error
from sevgui.gui.shell.main_window import MainWindow
from sevgui.gui.shell.manual_dialog import EXAMPLE_PAGE, PAGE_TITLES, ManualDialog
from sevgui.gui.shell.menus import MENUS
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.model.prediction import predict_table
from sevgui.storage.study_file import load_study
from sevgui.study.document import StudyDocument
from sevgui.training import trainer
from sevgui.training.trainer import train_model

Key = Qt.Key
SHOW_WINDOW_SCRIPT = """
import sys
from sevgui.gui.shell import preloading
from sevgui.gui.shell.application import MainWindow, create_application
preloading.load_libraries = lambda progress: None
application = create_application()
window = MainWindow()
window.show()
window.grab()
print(*sys.modules)
"""


@pytest.fixture
def state_table(rng, tmp_path):
    table = make_grid_table(rng)
    table.to_csv(tmp_path / "winter.csv", index=False)
    return table


@pytest.fixture
def trained_driver(driver, state_table):
    driver.open_study(StudyDocument(state_table, [train_model(state_table, GRID_SEVERITY)]))
    return driver


def test_import_train_predict_save_and_reopen(driver, state_table, tmp_path):
    driver.click(driver.window.welcome_page.buttons[ActionId.IMPORT_TABLE])
    driver.select_file(tmp_path / "winter.csv")
    driver.click_button(driver.get_dialog(ImportDialog), "Import")
    data_tab = driver.page.data
    assert data_tab.isVisible()
    assert data_tab.table_model.rowCount() == 1500
    assert data_tab.header.profiles[1].type_text == "number, MW"
    assert "missing" in data_tab.header.profiles[-1].missing_text

    driver.click(data_tab.train_button)
    dialog = driver.get_dialog(TrainingDialog)
    assert dialog.severity == GRID_SEVERITY
    assert "State" not in dialog.attribute_list.get_checked_names()
    driver.type_text(dialog.settings_form.editors["min_leaf"], "8")
    driver.click(dialog.train_button)
    expected = train_model(state_table, GRID_SEVERITY, settings=sevgui.Settings(min_leaf=8))
    assert driver.page.tree.isVisible()
    assert driver.workspace.model.get_rules_table().equals(expected.get_rules_table())

    driver.press_key(driver.page.tree.size_slider, Key.Key_Home)
    for _ in range(3):
        driver.press_key(driver.page.tree.size_slider, Key.Key_Right)
    pruned_model = expected.prune_to_size(4)
    assert len(driver.workspace.model.leaves) == 4
    assert driver.page.tree.size_label.text() == "4 leaves"
    assert pruned_model.formatter(pruned_model.scores.rmse) in driver.page.tree.scores_label.text()

    panel = driver.page.state_panel
    assert list(panel.fields) == ["Line 2-3", "Load [MW]", "Line 1-2"]
    assert panel.prediction_box.tree_label.text() == "–"
    driver.press_key(panel.fields["Line 2-3"].editor, Key.Key_O)
    driver.type_text(panel.fields["Load [MW]"].editor, "812,5")
    prediction = predict_table(
        pruned_model, state_table[:1].assign(**{"Line 2-3": "out", "Load [MW]": 812.5})
    ).iloc[0]
    assert panel.prediction_box.tree_label.text() == pruned_model.formatter(prediction.estimate)
    assert (
        pruned_model.formatter.format_range(prediction.low, prediction.high)
        in panel.prediction_box.interval_label.text()
    )
    assert driver.page.tree.view.highlights.path_nodes == set(pruned_model.tree.get_path(prediction.leaf))

    assert driver.window.isWindowModified()
    driver.trigger_action(ActionId.SAVE)
    driver.select_file(tmp_path / "winter study")
    assert not driver.window.isWindowModified()
    driver.trigger_action(ActionId.CLOSE_STUDY)
    recent_list = driver.window.welcome_page.recent_list
    assert recent_list.item(0).text() == "winter study.sevgui"
    driver.click(recent_list.viewport(), recent_list.visualItemRect(recent_list.item(0)).center())
    assert driver.workspace.model.get_rules_table().equals(pruned_model.get_rules_table())
    assert driver.page.tree.size_label.text() == "4 leaves"


def test_example_is_trained_with_two_clicks(driver):
    driver.click(driver.window.welcome_page.buttons[ActionId.OPEN_EXAMPLE])
    driver.click(driver.get_dialog(TrainingDialog).train_button)
    assert driver.workspace.model.severity == EXAMPLE_SEVERITY
    assert driver.page.tree.view.scale > 0.75
    assert driver.page.contingency_panel.list_widget.count() == 4
    assert driver.window.minimumSizeHint().width() <= 1366
    assert driver.window.minimumSizeHint().height() <= 700


def test_attribute_search_results_are_checked_together(driver):
    driver.click(driver.window.welcome_page.buttons[ActionId.OPEN_EXAMPLE])
    dialog = driver.get_dialog(TrainingDialog)
    driver.click(dialog.attribute_list.none_button)
    driver.click(dialog.train_button)
    assert "at least one attribute" in dialog.error_label.text()
    driver.type_text(dialog.attribute_list.search_edit, "q reserve")
    driver.click(dialog.attribute_list.all_button)
    driver.click(dialog.train_button)
    assert len(driver.workspace.model.attributes) == 6
    assert all("Q reserve" in name for name in driver.workspace.model.attributes)


def test_invalid_setting_shows_an_error_at_its_field(trained_driver):
    original_study = trained_driver.workspace.study
    trained_driver.trigger_action(ActionId.TRAIN)
    dialog = trained_driver.get_dialog(TrainingDialog)
    trained_driver.type_text(dialog.settings_form.editors["test_share"], "20")
    trained_driver.click(dialog.train_button)
    problem = dialog.settings_form.error_labels["test_share"]
    assert problem.isVisible()
    assert "below 1" in problem.text()
    assert trained_driver.workspace.study is original_study


def test_cancel_stops_the_training_and_changes_nothing(trained_driver, qtbot, monkeypatch):
    started_event = threading.Event()
    stopped_event = threading.Event()

    def grow_until_cancelled(states, target, partitions, stopping_criteria, progress):
        started_event.set()
        try:
            while not stopped_event.wait(0.005):
                progress(0.5, "Growing")
        finally:
            stopped_event.set()

    monkeypatch.setattr(trainer, "grow_fold_trees", grow_until_cancelled)
    original_study = trained_driver.workspace.study
    trained_driver.trigger_action(ActionId.TRAIN)
    dialog = trained_driver.get_dialog(TrainingDialog)
    qtbot.mouseClick(dialog.train_button, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(
        lambda: started_event.is_set() and "Growing" in dialog.job_bar.message_label.text(), timeout=20_000
    )
    trained_driver.click(dialog.job_bar.cancel_button)
    assert stopped_event.wait(20)
    assert dialog.train_button.isVisible()
    assert trained_driver.workspace.study is original_study


@pytest.mark.parametrize("button_text", ["Cancel", "Don't Save", "Save"])
def test_closing_with_unsaved_changes_asks_for_confirmation(trained_driver, tmp_path, button_text):
    trained_driver.press_key(trained_driver.page.tree.size_slider, Key.Key_Home)
    trained_driver.window.close()
    assert "not saved" in trained_driver.answer_message_box(button_text)
    if button_text == "Save":
        trained_driver.select_file(tmp_path / "kept.sevgui")
        assert len(load_study(tmp_path / "kept.sevgui").models[GRID_SEVERITY].leaves) == 1
    assert trained_driver.window.isVisible() == (button_text == "Cancel")


def test_dropped_table_is_imported_and_a_corrupt_study_is_reported(trained_driver, tmp_path):
    original_study = trained_driver.workspace.study
    (tmp_path / "cut.sevgui").write_bytes(b"PK\x03\x04")
    trained_driver.drop_paths(tmp_path / "cut.sevgui")
    assert '"cut.sevgui" is damaged' in trained_driver.answer_message_box("OK")
    assert trained_driver.workspace.study is original_study
    trained_driver.drop_paths(tmp_path / "winter.csv")
    trained_driver.click_button(trained_driver.get_dialog(ImportDialog), "Import")
    assert trained_driver.workspace.name == "winter"
    assert not trained_driver.workspace.study.models


def test_saving_to_a_missing_directory_is_reported(trained_driver, tmp_path):
    trained_driver.workspace.path = tmp_path / "unplugged" / "s.sevgui"
    trained_driver.press_key(trained_driver.page.tree.size_slider, Key.Key_Home)
    trained_driver.trigger_action(ActionId.SAVE)
    assert "unplugged" in trained_driver.answer_message_box("OK")
    assert trained_driver.window.isWindowModified()


def test_unexpected_error_offers_details_and_preserves_the_study(trained_driver):
    original_study = trained_driver.workspace.study
    show_unhandled_error(trained_driver.window, ZeroDivisionError("<b>odd</b>"), None)
    assert trained_driver.get_dialog(QMessageBox).textFormat() == Qt.TextFormat.PlainText
    assert "<b>odd</b>" in trained_driver.answer_message_box("Copy Details and Close")
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    assert trained_driver.workspace.study is original_study


def test_layout_is_restored_in_a_new_window(trained_driver, qtbot):
    study = trained_driver.workspace.study
    trained_driver.trigger_action(ActionId.TOGGLE_LEFT_PANEL)
    trained_driver.page.state_panel.splitter.setSizes([200, 400])
    sizes = trained_driver.page.state_panel.splitter.sizes()
    trained_driver.window.close()
    second_window = MainWindow()
    qtbot.addWidget(second_window)
    second_window.resize(trained_driver.window.size())
    second_window.show()
    second_window.workspace.open_study(study, "again", is_saved=True)
    qtbot.wait(20)
    assert not second_window.study_page.left_splitter.isVisible()
    assert second_window.study_page.state_panel.splitter.sizes() == pytest.approx(sizes, abs=30)


def test_manual_and_readme_list_every_page():
    root = Path(__file__).parents[3]
    file_names = {path.name for path in (root / "docs").glob("*.md")}
    readme_table = (root / "README.md").read_text("utf-8").partition("## Manual")[2]
    assert set(PAGE_TITLES) == file_names | {EXAMPLE_PAGE}
    assert set(re.findall(r"\]\(docs/(\w+\.md)\)", readme_table)) == file_names


@pytest.mark.parametrize("link", ["scripting.md#security-criteria", "#security-criteria"])
def test_manual_link_scrolls_to_its_heading(driver, link):
    driver.trigger_action(ActionId.SHOW_MANUAL)
    manual = driver.get_dialog(ManualDialog)
    if link.startswith("#"):
        manual.show_page("scripting.md")
    manual.browser.anchorClicked.emit(QUrl(link))
    driver.wait_until_idle()
    assert manual.browser.textCursor().block().text() == "Security criteria"
    assert 0 <= manual.browser.cursorRect().top() < 50


def test_manual_has_every_page_offline(driver):
    driver.trigger_action(ActionId.SHOW_MANUAL)
    manual = driver.get_dialog(ManualDialog)
    for _ in PAGE_TITLES:
        assert len(manual.browser.toPlainText()) > 500
        driver.press_key(manual.contents_list, Key.Key_Down)
    assert "IEEE 39-bus" in manual.browser.toPlainText()


@pytest.mark.parametrize("has_tree", [False, True])
def test_every_enabled_action_runs(driver, state_table, has_tree):
    study = StudyDocument(state_table, [train_model(state_table, GRID_SEVERITY)] * has_tree)
    for action_id in ActionId:
        if action_id is ActionId.QUIT:
            continue
        driver.open_study(study)
        if driver.window.actions_by_id[action_id].isEnabled():
            driver.trigger_action(action_id)
        for dialog in driver.find_dialogs():
            dialog.reject()
        assert driver.window.isVisible()


def test_shortcuts_are_unique():
    keys = [key for spec in ACTION_SPECS.values() for key in spec.shortcuts]
    assert len(keys) == len(set(keys))


def test_every_action_has_a_spec_a_handler_and_one_menu_item():
    menu_actions = [item for items in MENUS.values() for item in items if isinstance(item, ActionId)]
    assert sorted(menu_actions) == sorted(ActionId)
    assert set(ACTION_SPECS) == set(ActionId)
    assert set(ACTION_HANDLERS) == set(ActionId)


def test_every_toolbar_action_has_an_icon(driver):
    actions = [action for action in driver.window.toolbar.actions() if not action.isSeparator()]
    assert actions
    assert not [action.text() for action in actions if action.icon().isNull()]


def test_window_shows_before_the_slow_libraries_are_imported():
    output = subprocess.check_output([sys.executable, "-c", SHOW_WINDOW_SCRIPT], text=True, timeout=60)
    assert not {"numpy", "pandas", "numba", "matplotlib"} & set(output.split())
    assert "sevgui.gui.shell.main_window" in output.split()


def test_action_triggered_during_startup_runs_once_afterwards(qtbot):
    window = MainWindow()
    qtbot.addWidget(window)
    window.show()
    for _ in range(2):
        window.actions_by_id[ActionId.ABOUT].trigger()
    assert not window.findChildren(QMessageBox)
    qtbot.waitUntil(lambda: bool(window.findChildren(QMessageBox)), timeout=60_000)
    assert len(window.findChildren(QMessageBox)) == 1
