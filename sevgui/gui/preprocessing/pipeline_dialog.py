"""Base class of the dialogs that edit the preprocessing pipeline."""

from collections.abc import Iterable
from functools import partial

import pandas as pd
from PySide6.QtCore import QTimer, Slot
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QWidget

from sevgui.data.preprocessing.computed_columns import PipelineEntryError
from sevgui.data.preprocessing.pipeline import PreprocessedTable, PreprocessingPipeline, run_pipeline
from sevgui.errors import InputError
from sevgui.formatting import format_table_size
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox
from sevgui.gui.widgets.table_preview import TablePreview
from sevgui.progress import ProgressCallback

PreviewResult = tuple[PreprocessingPipeline, PreprocessedTable, list[PipelineEntryError]]
_PREVIEW_DELAY_MS = 200  # debounce interval while typing


class PipelineDialog(QDialog):
    """Shows a live preview of the preprocessed table and its change log.

    After it is accepted, `preprocessed` is the result of applying `pipeline` to the imported table.
    """

    preprocessed: PreprocessedTable

    def __init__(
        self,
        parent: QWidget | None,
        imported_table: pd.DataFrame,
        pipeline: PreprocessingPipeline,
        change_log_line_count: int,
    ) -> None:
        super().__init__(parent)
        self.pipeline = self._original_pipeline = pipeline
        self._imported_table = imported_table
        self.is_preview_current = False
        """Whether the preview reflects the current field values."""
        self._is_accept_pending = False
        self._job_runner = JobRunner(self)
        self._preview_timer = QTimer(self, singleShot=True, interval=_PREVIEW_DELAY_MS)
        self._preview_timer.timeout.connect(self._start_preview)

        self.message_label = MessageLabel(self)
        self.summary_label = TextLabel(bold=True)
        self.preview = TablePreview(change_log_line_count)
        self._job_bar = JobProgressBar(self._job_runner)
        self._job_bar.cancel_button.hide()  # the dialog has its own Cancel button
        standard_button = QDialogButtonBox.StandardButton
        self.button_box = QDialogButtonBox(standard_button.Ok | standard_button.Cancel)
        self.ok_button = self.button_box.button(standard_button.Ok)
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)

    def _build_pipeline(self) -> PreprocessingPipeline:
        """Return the pipeline that the fields describe; raise InputError if they are invalid."""
        raise NotImplementedError

    def _get_leading_columns(self) -> Iterable[str]:
        """Return the names of the columns that the preview shows first."""
        raise NotImplementedError

    @staticmethod
    def _run_pipeline(
        imported_table: pd.DataFrame, pipeline: PreprocessingPipeline, progress: ProgressCallback
    ) -> PreviewResult:
        """Return the applied pipeline, the preprocessed table and the errors of any dropped steps."""
        return pipeline, run_pipeline(imported_table, pipeline, progress), []

    def _update_pending_question(self) -> str:
        """Return the question that the user must still answer about the previewed table, or ""."""
        return ""

    def _build_button_row(self) -> QHBoxLayout:
        return build_hbox(None, self._job_bar, self.button_box)

    @Slot()
    def _schedule_preview(self) -> None:
        """Mark the preview stale and restart the debounce timer."""
        self.is_preview_current = self._is_accept_pending = False
        self.ok_button.setEnabled(True)
        self._job_runner.cancel()
        self._preview_timer.start()

    @Slot()
    def _start_preview(self) -> None:
        try:
            self._job_runner.start(
                partial(self._run_pipeline, self._imported_table, self._build_pipeline()),
                self._show_preview,
                self._show_error,
            )
        except InputError as error:
            self._show_error(error)

    def _show_preview(self, preview_result: PreviewResult) -> None:
        self.pipeline, self.preprocessed, step_errors = preview_result
        self.is_preview_current = True
        table = self.preprocessed.table
        column_order = dict.fromkeys([*self._get_leading_columns(), *table.columns])
        log_entries = self.preprocessed.change_log[len(self.pipeline.import_log) :]
        self.preview.show_table(table[[name for name in column_order if name in table.columns]], log_entries)
        self.summary_label.setText(format_table_size(table.shape))
        self.message_label.clear()
        if question := self._update_pending_question():
            self._is_accept_pending = False
            self.ok_button.setEnabled(False)
            self.message_label.show_warning(question)
        elif step_errors:
            more_text = f" So will {len(step_errors) - 1} more." if len(step_errors) > 1 else ""
            self.message_label.show_warning(f"{step_errors[0]} It will be removed.{more_text}")
        elif self._is_accept_pending:
            self.accept()

    def _show_error(self, error: InputError) -> None:
        self._is_accept_pending = False
        self.ok_button.setEnabled(False)
        self.message_label.show_error(str(error))
        self.preview.show_table(pd.DataFrame())
        self.summary_label.setText("No preview")

    def accept(self) -> None:
        """Accept now, or as soon as the preview is current."""
        if self.is_preview_current:
            super().accept()
        else:
            self._is_accept_pending = True

    def done(self, result: int) -> None:
        self._preview_timer.stop()
        self._job_runner.cancel()
        if result != QDialog.DialogCode.Accepted:
            self.pipeline = self._original_pipeline
        super().done(result)
