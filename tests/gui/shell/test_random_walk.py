"""A seeded random walk over all interactive widgets.

Each step waits until the window is stable and chooses from ordered lists, so a seed replays exactly.
WALK_SEED sets the first seed.
"""

import os
import random
import shutil
import threading
import traceback

import pytest
from PySide6.QtCore import QEvent, QPoint, QSettings, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPushButton,
    QSlider,
    QTabBar,
    QToolButton,
    QWidget,
)
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.tree_editor.pruning_curve import PruningCurveWidget
from sevgui.gui.tree_editor.tree_view import TreeDiagramView
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.storage.study_file import save_study
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

FIRST_SEED = int(os.environ.get("WALK_SEED", "0"))
STEP_COUNT = 200
REPLAY_STEP_COUNT = 30
INPUT_TEXTS = [
    "",
    "0",
    "1",
    "3",
    "-1",
    "0,5",
    "700",
    "1e30",
    "12",
    "x",
    "out",
    "<b>$x$",
    "=1+1",
    '"Load [MW]" > 600',
]
KEYS = [
    Qt.Key.Key_Down,
    Qt.Key.Key_Up,
    Qt.Key.Key_Left,
    Qt.Key.Key_Right,
    Qt.Key.Key_Space,
    Qt.Key.Key_Return,
]
CLICKABLE_TYPES = (
    QAbstractButton,
    QAbstractItemView,
    QSlider,
    QTabBar,
    TreeDiagramView,
    PruningCurveWidget,
    ChartWidget,
)
FILE_NAMES = ["states.csv", "states.csv", "study.sevgui", "damaged.sevgui"]
# Simulation is excluded: it starts subprocesses and has separate tests.
EXCLUDED_ACTIONS = {ActionId.QUIT, ActionId.SIMULATE_NETWORK, ActionId.SHOW_MANUAL, ActionId.ABOUT_EXAMPLE}
ACTION_IDS = [action_id for action_id in ActionId if action_id not in EXCLUDED_ACTIONS]


def perform_random_step(driver, generator, directory, study):
    """Send one random input to the window and return its description."""
    window = driver.window
    for menu in window.findChildren(QMenu):
        menu.close()
    dialog = QApplication.activeModalWidget()
    if isinstance(dialog, QFileDialog):
        return answer_file_dialog(dialog, generator, directory)
    if dialog and not isinstance(dialog, QMessageBox) and generator.random() < 0.15:
        key = generator.choice([Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Return])
        driver.qtbot.keyClick(dialog, key)
        return f"{key.name} in a dialog"
    if not dialog and (not driver.workspace.is_open or generator.random() < 0.01):
        window.show_study(study, "walk")
        return "open the study"
    if not dialog and generator.random() < 0.2:
        action_id = generator.choice(ACTION_IDS)
        window.actions_by_id[action_id].trigger()
        return f"trigger {action_id}"
    widgets = list_input_widgets(dialog or driver.page)
    if not widgets:
        return "no enabled widget"
    widget = generator.choice(widgets)
    widget_text = f"{type(widget).__name__} {widgets.index(widget)} of {len(widgets)}"
    return f"{widget_text}: {send_random_input(driver.qtbot, generator, widget)}"


def list_input_widgets(parent):
    """Return the visible and enabled input widgets in `parent`, ordered by position."""

    def get_sort_key(widget):
        position = widget.mapTo(parent, QPoint(0, 0))
        return position.y(), position.x(), type(widget).__name__

    widgets = [
        widget
        for widget in parent.findChildren(QWidget)
        if isinstance(widget, (*CLICKABLE_TYPES, QLineEdit, QComboBox))
        and widget.isVisible()
        and widget.isEnabled()
    ]
    return sorted(widgets, key=get_sort_key)


def answer_file_dialog(dialog, generator, directory):
    """Enter a file name in `directory`, or cancel. Random clicks here could modify any file."""
    if generator.random() < 0.2:
        dialog.reject()
        return "cancel the file dialog"
    for view in dialog.findChildren(QAbstractItemView):
        view.clearSelection()  # a selection would override the typed name
    if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
        file_name = f"out{generator.getrandbits(32)}"
    else:
        file_name = generator.choice(FILE_NAMES)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(directory / file_name))
    dialog.accept()
    return f"select {file_name}"


def send_random_input(qtbot, generator, widget):
    """Type in, click or press a key on `widget`, and return a description of the input."""
    if isinstance(widget, QLineEdit):
        text = generator.choice(INPUT_TEXTS)
        widget.selectAll()
        qtbot.keyClick(widget, Qt.Key.Key_Delete)
        qtbot.keyClicks(widget, text)
        if generator.random() < 0.3:
            qtbot.keyClick(widget, Qt.Key.Key_Return)
            return f"type {text!r} and Return"
        return f"type {text!r}"
    if isinstance(widget, QAbstractButton):
        if isinstance(widget, QPushButton | QToolButton) and widget.menu():
            return "skip"  # a button's menu blocks until an item is chosen
        description = f"click {widget.text()!r}"
        widget.click()
        return description
    if isinstance(widget, QComboBox) or generator.random() < 0.4:
        key = generator.choice(KEYS[:2] if isinstance(widget, QComboBox) else KEYS)
        qtbot.keyClick(widget, key)
        return key.name
    target = widget.viewport() if isinstance(widget, QAbstractItemView) else widget
    position = QPoint(generator.randint(0, target.width()), generator.randint(0, target.height()))
    qtbot.mouseClick(target, Qt.MouseButton.LeftButton, pos=position)
    return f"click at {position.toTuple()}"


@pytest.fixture
def study(rng, tmp_path, monkeypatch):
    """A study of two contingencies, with the files of FILE_NAMES in the working directory."""
    monkeypatch.chdir(tmp_path)
    table = make_grid_table(rng, 400)
    table["Pre-contingency margin [MW]"] = rng.uniform(200, 600, 400).round()
    table["Severity: unit G1 [MW]"] = (900 * table["V bus 4 [pu]"]).round().mask(table["Load [MW]"] > 880)
    table.to_csv("states.csv", index=False)
    study = StudyDocument(table, [train_model(table, name) for name in (GRID_SEVERITY, table.columns[-1])])
    save_study(study, "study.sevgui")
    (tmp_path / "damaged.sevgui").write_bytes(b"PK")
    return study


def run_walk(driver, study, directory, seed, step_count):
    """Perform `step_count` steps, close the window and return the steps' descriptions."""
    generator = random.Random(seed)
    QApplication.clipboard().clear()
    action_log = []
    with driver.qtbot.capture_exceptions() as exceptions:
        for step_index in range(step_count):
            action_log.append(perform_random_step(driver, generator, directory, study))
            print(step_index, action_log[-1])  # pytest shows it if the test fails
            driver.wait_until_stable()
        driver.window.close_without_confirmation()
        driver.qtbot.waitUntil(lambda: not driver.workspace.scheduler.is_busy)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    # The window shows an InputError as an ordinary message, so it is not a failure.
    tracebacks = [
        "".join(traceback.format_exception(error))
        for _, error, _ in exceptions
        if not isinstance(error, sevgui.InputError)
    ]
    assert not tracebacks, tracebacks[0]
    return action_log


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 3))
def test_random_input_raises_no_error_and_leaks_nothing(driver, study, tmp_path, seed):
    run_walk(driver, study, tmp_path, seed, STEP_COUNT)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("sevgui")]
    assert not driver.window.findChildren(QDialog)
    assert not driver.window.findChildren(TreeDiagramView)


def test_seed_replays_the_same_steps(launch_driver, study, tmp_path, tmp_path_factory):
    action_logs = []
    for run_name in ("first", "second"):
        # Each run gets its own files, so that the second is not asked to replace what the first wrote.
        directory = shutil.copytree(tmp_path, tmp_path_factory.mktemp(run_name), dirs_exist_ok=True)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(directory / "settings"))
        action_logs.append(run_walk(launch_driver(), study, directory, FIRST_SEED, REPLAY_STEP_COUNT))
    assert action_logs[0] == action_logs[1]
    assert len(set(action_logs[0])) > REPLAY_STEP_COUNT / 3
