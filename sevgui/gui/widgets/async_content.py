"""Container for content that a background job computes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QStackedWidget

from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox, wrap_layout
from sevgui.progress import ProgressCallback


class AsyncContentWidget(QStackedWidget):
    """Show progress, a notice or an error until a job succeeds, then show `content`.

    `on_retry` is called by the retry button, which appears after the user cancels the job.
    """

    def __init__(self, content: QLayout, on_retry: Callable[[], object]) -> None:
        super().__init__()
        self.job_runner = JobRunner(self)
        self.notice_label = TextLabel()
        self.error_label = MessageLabel()
        self.job_bar = JobProgressBar(self.job_runner)
        for label in (self.notice_label, self.error_label):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.retry_button = build_button("Try Again", on_retry)
        self.job_bar.cancel_button.clicked.connect(self._on_job_cancelled)
        retry_layout = build_hbox(None, self.retry_button, None)
        self.addWidget(
            wrap_layout(
                build_vbox(
                    None, self.notice_label, self.error_label, retry_layout, None, self.job_bar, margin=12
                ),
                True,
            )
        )
        self.addWidget(wrap_layout(content, True))
        self.show_notice("")

    def start_job[Result](
        self, job: Callable[[ProgressCallback], Result], on_done: Callable[[Result], object]
    ) -> None:
        """Run `job` in the background, pass its result to `on_done` and then show the content."""
        self.show_notice("")
        self.job_runner.start(job, partial(self._on_job_finished, on_done), self._on_job_failed)

    def show_notice(self, text: str) -> None:
        """Cancel the running job and show `text` instead of the content."""
        self.job_runner.cancel()
        self.notice_label.setText(text)
        self.error_label.clear()
        self.retry_button.hide()
        self.setCurrentIndex(0)

    def _on_job_finished[Result](self, on_done: Callable[[Result], object], result: Result) -> None:
        on_done(result)
        self.setCurrentIndex(1)

    def _on_job_failed(self, error: InputError) -> None:
        self.error_label.show_error(str(error))

    def _on_job_cancelled(self) -> None:
        self.show_notice("Cancelled.")
        self.retry_button.show()
