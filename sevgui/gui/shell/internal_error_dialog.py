"""The message box for an unexpected exception."""

import traceback
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

_MAX_SUMMARY_LENGTH = 300


class InternalErrorDialog(QMessageBox):
    """Shows the exception and the log file's path, with a button that copies the traceback."""

    def __init__(self, parent: QWidget, error: BaseException, log_path: Path | None) -> None:
        details = "".join(traceback.format_exception(error))
        paragraphs = [
            "sevgui had an internal error. Your study is unchanged, and you can save it.",
            details.strip().splitlines()[-1][:_MAX_SUMMARY_LENGTH],
        ]
        if log_path:
            paragraphs.append(f"The details are in the log file:\n{log_path}")
        super().__init__(QMessageBox.Icon.Critical, "sevgui", "\n\n".join(paragraphs), parent=parent)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setDetailedText(details)
        copy_button = self.addButton("Copy Details and Close", QMessageBox.ButtonRole.ActionRole)
        copy_button.clicked.connect(lambda: QApplication.clipboard().setText(details))
        self.setEscapeButton(self.addButton(QMessageBox.StandardButton.Close))
