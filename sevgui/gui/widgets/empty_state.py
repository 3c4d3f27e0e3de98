"""Placeholder for a tab that has no model to show."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QWidget

from sevgui.gui.widgets.labels import TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox


class EmptyStateWidget(QWidget):
    """A centered message with a button that calls `on_train`."""

    def __init__(self, on_train: Callable[[], object], button_text: str = "Train a Tree…") -> None:
        super().__init__()
        self.message_label = TextLabel(scale=1.15)
        self.message_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.train_button = build_button(button_text, on_train)
        self.setLayout(
            build_vbox(
                None,
                self.message_label,
                build_hbox(None, self.train_button, None),
                None,
                margin=30,
                spacing=12,
            )
        )
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
