"""Progress bar and Cancel button for a background job."""

from PySide6.QtCore import Qt, QTimer, Slot
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QSizePolicy, QWidget

from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.widgets.labels import HintLabel

_SHOW_DELAY_MS = 120  # avoids flicker for short jobs


class JobProgressBar(QWidget):
    """Show the progress of the job in `runner`; hidden while no job runs."""

    def __init__(self, runner: JobRunner, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.message_label = HintLabel()
        self.message_label.setWordWrap(False)
        self.message_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.message_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setFixedSize(180, 10)
        self.cancel_button = QPushButton("Cancel", autoDefault=False)
        self.cancel_button.clicked.connect(runner.cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message_label, 1)
        layout.addWidget(self.progress_bar)
        layout.addWidget(self.cancel_button)
        self._show_timer = QTimer(self, singleShot=True, interval=_SHOW_DELAY_MS)
        self._show_timer.timeout.connect(self.show)
        runner.busy_changed.connect(self._on_busy_changed)
        runner.progress_changed.connect(self._show_progress)
        self.hide()

    @Slot(bool)
    def _on_busy_changed(self, is_busy: bool) -> None:
        self.progress_bar.setRange(0, 0)
        self.message_label.setText("")
        if is_busy:
            self._show_timer.start()
        else:
            self._show_timer.stop()
            self.hide()

    @Slot(float, str)
    def _show_progress(self, fraction: float, message: str) -> None:
        self.progress_bar.setRange(0, 1000)
        self.progress_bar.setValue(round(1000 * fraction))
        self.message_label.setText(message)
