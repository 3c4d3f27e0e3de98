"""Tests of the main workflow with no network, a German locale, display scaling and no mouse."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLineEdit
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.model.prediction import predict_table
from sevgui.storage.study_file import load_study
from sevgui.training.trainer import train_model

MAIN_WORKFLOW_SCRIPT = """
import sys
sockets = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
from pathlib import Path
import psutil
from benchmarks.common import launch_gui_driver
from support.gui_steps import import_file
from PySide6.QtCore import QLocale
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.training.training_dialog import TrainingDialog

directory = Path(sys.argv[1])
with launch_gui_driver() as driver:
    assert QLocale.system().decimalPoint() == ","
    assert driver.window.devicePixelRatio() == 1.5
    import_file(driver, directory / "Zustände März.csv")
    driver.trigger_action(ActionId.TRAIN)
    dialog = driver.get_dialog(TrainingDialog)
    driver.type_text(dialog.settings_form.editors["significance"], "0,001")
    driver.click(dialog.train_button)
    driver.load_table_row(1)
    print(driver.page.state_panel.prediction_box.tree_label.text())
    driver.trigger_action(ActionId.SAVE)
    driver.select_file(directory / "Étude d’hiver")
    assert not sockets and not psutil.Process().net_connections("inet")  # the second sees Qt's too
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the locale is not set by the environment")
def test_main_workflow_in_german_locale_at_150_percent_opens_no_connection(rng, tmp_path):
    directory = tmp_path / "Études réseau"
    table = make_grid_table(rng)
    directory.mkdir()
    table.to_csv(directory / "Zustände März.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    environment = {
        "LC_ALL": "de_DE.UTF-8",
        "QT_SCALE_FACTOR": "1.5",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    output = subprocess.check_output(
        [sys.executable, "-c", MAIN_WORKFLOW_SCRIPT, directory], env=os.environ | environment, text=True
    )
    expected = train_model(table, GRID_SEVERITY, settings=sevgui.Settings(significance=0.001))
    model = load_study(directory / "Étude d’hiver.sevgui").models[GRID_SEVERITY]
    assert model.settings == expected.settings
    assert model.get_rules_table().equals(expected.get_rules_table())
    assert output.strip() == expected.formatter(predict_table(expected, table).estimate[0])


def test_main_workflow_by_keyboard_only(driver, rng, tmp_path):
    table = make_grid_table(rng)
    window = driver.window
    qtbot = driver.qtbot
    table.to_csv(tmp_path / "winter.csv", index=False)

    def get_focus_widget(top_level_widget):
        top_level_widget.activateWindow()
        qtbot.waitUntil(top_level_widget.isActiveWindow)
        return QApplication.focusWidget() or top_level_widget

    def press_shortcut(action_id):
        qtbot.keySequence(get_focus_widget(window), window.actions_by_id[action_id].shortcut())
        driver.wait_until_idle()

    def tab_to_widget(widget):
        for _ in range(60):
            if widget.hasFocus():
                return
            qtbot.keyClick(get_focus_widget(window), Qt.Key.Key_Tab)
        pytest.fail(f"Tab never reaches {widget}")

    press_shortcut(ActionId.IMPORT_TABLE)
    driver.select_file(tmp_path / "winter.csv")
    driver.press_key(get_focus_widget(driver.get_dialog(ImportDialog)), Qt.Key.Key_Return)
    press_shortcut(ActionId.TRAIN)
    driver.press_key(get_focus_widget(driver.get_dialog(TrainingDialog)), Qt.Key.Key_Return)
    tab_to_widget(driver.page.tree.size_slider)
    for key in (Qt.Key.Key_Home, Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Right):
        driver.press_key(get_focus_widget(window), key)
    model = driver.workspace.model
    state = {"Line 2-3": "out", "Load [MW]": 812.5, "Line 1-2": "in"}
    for name, field in driver.page.state_panel.fields.items():
        tab_to_widget(field.editor)
        qtbot.keyClicks(
            get_focus_widget(window), str(state[name])[: None if isinstance(field.editor, QLineEdit) else 1]
        )
    driver.wait_until_idle()
    estimate = predict_table(model, table[:1].assign(**state)).estimate[0]
    assert driver.page.state_panel.prediction_box.tree_label.text() == model.formatter(estimate)
    press_shortcut(ActionId.SAVE)
    driver.select_file(tmp_path / "winter")
    assert len(load_study(tmp_path / "winter.sevgui").models[GRID_SEVERITY].leaves) == 4
