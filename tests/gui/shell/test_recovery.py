"""Tests of autosave, crash recovery and saving over a file that changed on disk."""

import json
import os
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from support.gui_driver import GuiDriver
from support.tables import GRID_SEVERITY, make_grid_table

from sevgui.data.study_detection import read_study_revision
from sevgui.gui.core import preferences
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.autosave import find_stale_autosaves
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

EDIT_UNTIL_KILLED_SCRIPT = """
import sys
from pathlib import Path
from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication
from sevgui.storage.study_file import load_study
from sevgui.gui.core import preferences
from sevgui.gui.shell.main_window import MainWindow
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, sys.argv[1])
application, window, study = QApplication([]), MainWindow(), load_study(sys.argv[2])
window.workspace.open_study(study, "winter", Path(sys.argv[2]), is_saved=True)
window.workspace.file_revision = sys.argv[3]
window.workspace.commit_model(window.workspace.model.prune_to_size(3), "Size")
def report_autosave():
    if any(preferences.get_autosave_directory().glob("*/unsaved.sevgui")):
        print(flush=True)
poll_timer = QTimer(interval=50)
poll_timer.timeout.connect(report_autosave)
poll_timer.start()
QTimer.singleShot(120_000, application.quit)
application.exec()
"""


@pytest.fixture
def study(rng):
    table = make_grid_table(rng, 400)
    return StudyDocument(table, [train_model(table, GRID_SEVERITY)])


def list_autosaves():
    return list(preferences.get_autosave_directory().glob("*/*.sevgui"))


def test_unsaved_changes_are_recovered_after_a_kill(driver, study, tmp_path):
    path = tmp_path / "winter.sevgui"
    save_study(study, path)
    argv = [
        sys.executable,
        "-c",
        EDIT_UNTIL_KILLED_SCRIPT,
        tmp_path / "preferences",
        path,
        read_study_revision(path),
    ]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        stale_autosaves_before_kill = find_stale_autosaves()
        process.kill()
    assert stale_autosaves_before_kill == []
    driver.window.run_startup(None)
    assert '"winter"' in driver.answer_message_box("Recover")
    assert len(driver.workspace.model.leaves) == 3
    assert driver.window.isWindowModified()
    assert list_autosaves()
    driver.trigger_action(ActionId.SAVE)
    assert len(load_study(path).models[GRID_SEVERITY].leaves) == 3
    assert not list_autosaves()


def test_discarding_changes_deletes_the_autosave(driver, study, qtbot):
    driver.open_study(study)
    driver.press_key(driver.page.tree.size_slider, Qt.Key.Key_Home)
    qtbot.waitUntil(
        lambda: any(autosave.name == "unsaved.sevgui" for autosave in list_autosaves()), timeout=30_000
    )
    driver.trigger_action(ActionId.CLOSE_STUDY)
    driver.answer_message_box("Don't Save")
    assert not list_autosaves()


def resize_tree(study, leaf_count):
    return study.with_models([study.models[GRID_SEVERITY].prune_to_size(leaf_count)])


def count_saved_leaves(path):
    return len(load_study(path).models[GRID_SEVERITY].leaves)


def edit_study(driver, leaf_count):
    driver.workspace.commit_study(resize_tree(driver.workspace.study, leaf_count), "Size")
    driver.wait_until_idle()


def write_stale_autosave(study, name, timestamp, path=None):
    """Write what a killed window leaves of `study`, which it had opened from `path`."""
    directory = preferences.get_autosave_directory() / name
    directory.mkdir(parents=True)
    save_study(study, directory / "unsaved.sevgui")
    os.utime(directory / "unsaved.sevgui", (timestamp, timestamp))
    metadata = {"name": name, "path": path and str(path.resolve())}
    if path:
        metadata["revision"] = read_study_revision(path)
    (directory / "about.json").write_text(json.dumps(metadata))


@pytest.fixture
def study_path(study, tmp_path):
    save_study(study, tmp_path / "winter.sevgui")
    return tmp_path / "winter.sevgui"


def test_second_window_does_not_silently_replace_the_first_save(launch_driver, study_path):
    drivers = [launch_driver(), launch_driver()]
    for driver, leaf_count in zip(drivers, (3, 2), strict=True):
        driver.window.open_recent_file(study_path)
        driver.wait_until_idle()
        edit_study(driver, leaf_count)
    first_driver, second_driver = drivers
    first_driver.trigger_action(ActionId.SAVE)
    second_driver.trigger_action(ActionId.SAVE)
    assert "changed by another window" in second_driver.answer_message_box("Cancel")
    assert second_driver.window.isWindowModified()
    assert count_saved_leaves(study_path) == 3
    second_driver.trigger_action(ActionId.SAVE)
    second_driver.answer_message_box("Replace It")
    assert count_saved_leaves(study_path) == 2
    edit_study(first_driver, 1)
    first_driver.trigger_action(ActionId.CLOSE_STUDY)
    first_driver.answer_message_box("Save")
    first_driver.answer_message_box("Save As…")
    first_driver.select_file(study_path.with_name("mine.sevgui"))
    first_driver.wait_until_idle()
    assert not first_driver.workspace.is_open
    assert count_saved_leaves(study_path) == 2
    assert count_saved_leaves(study_path.with_name("mine.sevgui")) == 1


def test_own_saves_and_a_new_modification_time_are_no_conflict(driver, study_path):
    driver.window.open_recent_file(study_path)
    driver.wait_until_idle()
    for leaf_count in (3, 2):
        os.utime(study_path, (1e9, 1e9))
        edit_study(driver, leaf_count)
        driver.trigger_action(ActionId.SAVE)
        assert count_saved_leaves(study_path) == leaf_count


def test_save_does_not_replace_a_table(driver, study_path):
    driver.window.open_recent_file(study_path)
    driver.wait_until_idle()
    edit_study(driver, 2)
    study_path.write_text("a,b\n1,2\n")
    driver.trigger_action(ActionId.SAVE)
    assert "is not a sevgui study" in driver.answer_message_box("OK")
    assert study_path.read_text() == "a,b\n1,2\n"


def test_every_autosave_is_offered_and_the_named_file_opens(driver, study, study_path, qtbot):
    answers = {"spring": "Recover", "summer": "Cancel", "autumn": "Discard It", "peak": "Recover"}
    for index, name in enumerate(answers):
        write_stale_autosave(resize_tree(study, index + 1), name, 1e9 - index)
    driver.window.run_startup(study_path)
    for name, answer in answers.items():
        assert f'"{name}"' in driver.answer_message_box(answer)
    assert driver.workspace.path == study_path
    recovered_drivers = [GuiDriver(qtbot, window) for window in driver.window.additional_windows]
    for recovered_driver, name in zip(recovered_drivers, ("spring", "peak"), strict=True):
        recovered_driver.wait_until_idle()
        assert recovered_driver.workspace.name == name
        assert recovered_driver.window.isWindowModified()
    assert len(recovered_drivers[0].workspace.model.leaves) == 1
    assert {path.parent.name for path in list_autosaves()} == {"spring", "summer", "peak"}
    assert [autosave.name for autosave in find_stale_autosaves()] == ["summer"]


def test_autosave_of_the_named_file_opens_in_its_place(driver, study, study_path):
    write_stale_autosave(resize_tree(study, 2), "winter", 1e9, study_path)
    driver.window.run_startup(study_path)
    driver.answer_message_box("Recover")
    assert not driver.window.additional_windows
    assert len(driver.workspace.model.leaves) == 2


def test_recovered_study_does_not_silently_replace_a_later_save(driver, study, study_path):
    write_stale_autosave(resize_tree(study, 2), "winter", 1e9, study_path)
    save_study(resize_tree(study, 3), study_path)
    driver.window.run_startup(None)
    driver.answer_message_box("Recover")
    driver.trigger_action(ActionId.SAVE)
    assert "changed by another window" in driver.answer_message_box("Cancel")
    assert count_saved_leaves(study_path) == 3


def test_closing_one_window_does_not_cancel_the_job_of_another(launch_driver, study_path):
    closing_driver = launch_driver()
    working_driver = launch_driver()
    working_driver.window.open_recent_file(study_path)
    closing_driver.window.close()
    working_driver.wait_until_idle()
    assert working_driver.workspace.is_open
