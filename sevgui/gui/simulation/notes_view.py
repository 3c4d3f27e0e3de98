"""A list of notes that takes a few lines at most, and scrolls beyond them."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea

from sevgui.gui.widgets.labels import MessageLabel


class NotesView(QScrollArea):
    """Shows notes in the warning color, one to a line; hidden while there are none."""

    def __init__(self, max_line_count: int) -> None:
        super().__init__(widgetResizable=True)
        self._max_line_count = max_line_count
        self.label = MessageLabel()
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setAccessibleName("Notes")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(self.label)
        self.label.setAutoFillBackground(False)
        self.viewport().setAutoFillBackground(False)
        self.hide()

    def show_notes(self, notes: Sequence[str]) -> None:
        self.label.show_warning("\n".join(notes))
        self.setVisible(bool(notes))
        self._fit_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_height()

    def _fit_height(self) -> None:
        text_width = self.width() - self.verticalScrollBar().sizeHint().width()
        max_height = self._max_line_count * self.fontMetrics().lineSpacing()
        text_height = max(self.label.heightForWidth(text_width), 0)  # -1 for an empty label
        self.setFixedHeight(min(text_height, max_height))
