"""Fixtures of the tests that create widgets."""

import gc
import threading

import pytest
from PySide6.QtCore import QEvent, QSettings, Qt
from PySide6.QtWidgets import QApplication
from support.gui_driver import GuiDriver

from sevgui.gui.shell.main_window import MainWindow


@pytest.fixture(autouse=True)
def job_leak_guard(request):
    """Fail a Qt test that leaks a job thread.

    Automatic garbage collection is disabled so that, as in the application, only the GUI thread collects
    while widgets exist.
    """
    if "qtbot" not in request.fixturenames:
        yield
        return
    gc.disable()
    yield
    job_threads = [thread for thread in threading.enumerate() if thread.name == "sevgui job"]
    for thread in job_threads:
        thread.join(5)
    gc.collect(0)
    gc.enable()
    assert not [thread for thread in job_threads if thread.is_alive()]


@pytest.fixture(autouse=True)
def isolated_preferences(tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "preferences"))


@pytest.fixture
def launch_driver(qtbot):
    """A function that launches a main window, sized for a small laptop screen, and returns its GuiDriver."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    windows = []

    def launch_window():
        window = MainWindow()
        windows.append(window)
        window.resize(1366, 740)
        window.show()
        driver = GuiDriver(qtbot, window)
        driver.wait_until_idle()
        return driver

    yield launch_window
    windows += [additional_window for window in windows for additional_window in window.additional_windows]
    for window in windows:
        window.close_without_confirmation()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def driver(launch_driver):
    """A GuiDriver for a newly launched main window."""
    return launch_driver()
