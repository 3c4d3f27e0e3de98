"""The running record of the trees against the power flows that verified them."""

from PySide6.QtWidgets import QDialog, QWidget

from sevgui.assessment.security.simulated_verdicts import RecordSummary, summarize_record
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.simulation.sortable_table import SortableTable
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_tool_button, build_vbox
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.study.document import StudyDocument


class VerificationRecordDialog(QDialog):
    """Shows the record with a row for each contingency."""

    def __init__(self, parent: QWidget, summary: RecordSummary) -> None:
        super().__init__(parent)
        self.setWindowTitle("Verification Record")
        self.table = SortableTable("Verification record")
        self.table.set_table(summary.table.round(3).reset_index())
        button_row = build_hbox(None, build_button("Close", self.reject))
        self.setLayout(
            build_vbox(
                TextLabel(summary.text), self.table, button_row, stretch=self.table, margin=12, spacing=8
            )
        )
        self.resize(980, 420)


class VerificationRecordBar(QWidget):
    """Shows the record in one sentence, with a button for its table; hidden while the record is empty."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._study: StudyDocument | None = None
        self._summary: RecordSummary | None = None
        self._job_runner = JobRunner(self)
        self.label = HintLabel()
        self.table_button = build_tool_button("Record…", self._show_table, "The record of each contingency")
        self.setLayout(build_hbox(self.label, self.table_button, stretch=self.label))
        self.hide()

    def show_record(self, study: StudyDocument) -> None:
        """Summarize the record of `study` in the background, unless it is the one that is shown."""
        previous_study = self._study
        self._study = study
        if (
            previous_study
            and previous_study.verification_record is study.verification_record
            and previous_study.models is study.models
        ):
            return
        if study.verification_record.pairs:
            self._job_runner.start(lambda _: summarize_record(study), self._show_summary)
        else:
            self._job_runner.cancel()
            self.hide()

    def _show_summary(self, summary: RecordSummary) -> None:
        self._summary = summary
        self.label.setText(summary.text)
        self.setVisible(not summary.table.empty)

    def _show_table(self) -> None:
        if self._summary:
            show_dialog(VerificationRecordDialog(self.window(), self._summary))
