"""Tests of the log file and of the error dialog that points to it."""

import logging

import pytest

from sevgui.gui.core.log_file import start_file_logging
from sevgui.gui.shell.application import show_unhandled_error


@pytest.fixture
def log_path(tmp_path):
    logger = logging.getLogger("sevgui")
    original_level = logger.level
    yield start_file_logging(tmp_path / "data" / "sevgui")
    handler = logger.handlers[-1]
    logger.removeHandler(handler)
    handler.close()
    logger.setLevel(original_level)


def test_unhandled_errors_are_logged_and_one_dialog_names_the_log_file(driver, log_path):
    show_unhandled_error(driver.window, ZeroDivisionError("Zürich"), log_path)
    show_unhandled_error(driver.window, KeyError("second"), log_path)
    assert str(log_path) in driver.answer_message_box("Close")
    log_text = log_path.read_text(encoding="utf-8")
    assert "ZeroDivisionError: Zürich" in log_text
    assert "KeyError: 'second'" in log_text


def test_log_files_are_limited_in_size_and_number(log_path):
    for _ in range(50):
        logging.getLogger("sevgui.test").info("x" * 100_000)
    sizes = [path.stat().st_size for path in log_path.parent.iterdir()]
    assert len(sizes) == 3
    assert max(sizes) <= 1_000_000


def test_unwritable_directory_disables_the_log_file(tmp_path):
    (tmp_path / "file").touch()
    assert start_file_logging(tmp_path / "file" / "sevgui") is None
