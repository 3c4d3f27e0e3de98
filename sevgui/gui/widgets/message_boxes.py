"""Non-blocking dialogs and message boxes. Answers are delivered to callbacks."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QMessageBox, QWidget

from sevgui.gui.core.jobs import cancel_child_jobs


def show_dialog[Dialog: QDialog](
    dialog: Dialog, on_accepted: Callable[[Dialog], object] | None = None
) -> Dialog:
    """Open `dialog` and return it. When it finishes, its jobs are cancelled and it is deleted."""
    if on_accepted:
        dialog.accepted.connect(lambda: on_accepted(dialog))
    dialog.finished.connect(lambda: cancel_child_jobs(dialog))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()
    return dialog


def _create_message_box(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    message_box = QMessageBox(icon, "sevgui", text, parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return message_box


def show_warning(parent: QWidget, text: str) -> None:
    show_dialog(_create_message_box(parent, QMessageBox.Icon.Warning, text))


def ask_question(
    parent: QWidget,
    question: str,
    callback_by_answer: Mapping[str, Callable[[], object]],
    on_cancelled: Callable[[], object] = lambda: None,
) -> None:
    """Show `question` with a button for each key of `callback_by_answer`, plus Cancel.

    The first answer is the default button.
    """
    message_box = _create_message_box(parent, QMessageBox.Icon.Question, question)
    buttons = [message_box.addButton(text, QMessageBox.ButtonRole.AcceptRole) for text in callback_by_answer]
    message_box.setEscapeButton(message_box.addButton(QMessageBox.StandardButton.Cancel))
    message_box.setDefaultButton(buttons[0])

    def on_finished() -> None:
        for button, callback in zip(buttons, callback_by_answer.values(), strict=True):
            if message_box.clickedButton() is button:
                callback()
                return
        on_cancelled()

    message_box.finished.connect(on_finished)
    show_dialog(message_box)
