"""Dialogs that simulate states for the operating limits: to verify them, or to fill their regions."""

from PySide6.QtWidgets import QDialog, QWidget

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.operating_limits.wording import describe_verification, format_limit_value
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.live_number_edit import build_field_label
from sevgui.gui.widgets.number_edit import NumberEdit
from sevgui.gui.widgets.read_only_table import ReadOnlyTable, TableCell
from sevgui.study.document import StudyDocument
from sevgui.workflows.network.limit_filling import fill_regions
from sevgui.workflows.network.limit_verification import VerifiedLimits, verify_limits
from sevgui.workflows.network.study_extension import ExtendedStudy

_MAX_LISTED_VIOLATIONS = 1000
_HEIGHT_WITH_TABLE = 440  # pixels


class _LimitSimulationDialog(QDialog):
    """Base dialog that asks for a number of states, runs a job, and commits it as an undo step."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, verb: str, caption: str, default_count: int, hint: str
    ) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._job_runner = JobRunner(self)
        self.count_edit = NumberEdit(default_count)
        self.start_button = build_button(verb, self._on_start_clicked)
        self.start_button.setDefault(True)
        self._job_runner.busy_changed.connect(self.start_button.setDisabled)
        self.job_bar = JobProgressBar(self._job_runner)
        self.summary_label = TextLabel()
        self.error_label = MessageLabel()
        self._results_layout = build_vbox(self.summary_label)
        self.setLayout(
            build_vbox(
                HintLabel(hint),
                build_hbox(build_field_label(caption, self.count_edit), self.count_edit, None),
                self.error_label,
                self._results_layout,
                self.job_bar,
                build_hbox(None, self.start_button, build_button("Close", self.reject)),
                margin=12,
                spacing=8,
            )
        )
        self.setMinimumWidth(640)

    def _start_job(self, study: StudyDocument, state_count: int) -> None:
        raise NotImplementedError

    def _on_start_clicked(self) -> None:
        self.error_label.clear()
        try:
            state_count = self.count_edit.parse_value()
            if state_count is None or not state_count.is_integer():
                raise InputError("Give the number of states as a whole number.")
            self._start_job(self._workspace.study, int(state_count))
        except InputError as error:
            self._show_error(error)

    def _commit_study(self, original: StudyDocument, study: StudyDocument, summary: str) -> None:
        """Replace `original` by `study`, unless another job has replaced it."""
        if self._workspace.study is not original:
            self.error_label.show_error("The study changed meanwhile, so the result was not stored.")
        elif study is not original:
            self._workspace.commit_study(study, self.windowTitle())
        self.summary_label.setText(summary)

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))


class VerifyLimitsDialog(_LimitSimulationDialog):
    """Simulate new states just inside each limit, store the records, and list the violations."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        hint = (
            "New states are moved to just inside their limit, and simulated with every contingency. "
            "Each region keeps its record until you edit it."
        )
        super().__init__(parent, workspace, "Verify", "States for each region", 50, hint)
        self.setWindowTitle("Verify Limits")
        self.violations_table = ReadOnlyTable("Violations of the operating limits")
        self._results_layout.addWidget(self.violations_table, 1)
        self.violations_table.hide()

    def _start_job(self, study: StudyDocument, state_count: int) -> None:
        self._job_runner.start(
            lambda progress: verify_limits(study, state_count, progress),
            lambda verified: self._show_verified(study, verified),
            self._show_error,
        )

    def _show_verified(self, study: StudyDocument, verified: VerifiedLimits) -> None:
        limits = verified.limits
        summary = "\n".join([describe_verification(limits), *verified.notes])
        self._commit_study(study, study.with_operating_limits(limits), summary)
        rows: list[list[TableCell | str]] = [
            [
                TableCell(str(row["region"]), is_numeric=True),
                TableCell(str(row["state"]), is_numeric=True),
                TableCell(format_limit_value(row["value"], limits.unit), is_numeric=True),
                TableCell(format_limit_value(row["limit"], limits.unit), is_numeric=True),
                get_contingency_name(row["contingency"]),
                row["result"],
            ]
            for row in verified.violations.head(_MAX_LISTED_VIOLATIONS).to_dict("records")
        ]
        headers = ["Region", "State", limits.label, "Limit", "Contingency", "Margin left, or level"]
        self.violations_table.set_contents(headers, rows)
        self.violations_table.setVisible(bool(rows))
        if rows:
            self.resize(self.width(), max(self.height(), _HEIGHT_WITH_TABLE))


class FillRegionsDialog(_LimitSimulationDialog):
    """Simulate states in the regions that have too few, and derive the limits again."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        hint = (
            "Each region with fewer states is filled, and so is each prior outage that is too rare to have a "
            "limit. The new states only learn. The trees are then trained and the limits derived again, "
            "without your edits and verified records."
        )
        super().__init__(parent, workspace, "Fill", "Minimum states in a region", 100, hint)
        self.setWindowTitle("Fill Regions")

    def _start_job(self, study: StudyDocument, state_count: int) -> None:
        def commit_filled(filled: ExtendedStudy) -> None:
            self._commit_study(study, filled.study, filled.summary)

        self._job_runner.start(
            lambda progress: fill_regions(study, state_count, progress), commit_filled, self._show_error
        )
