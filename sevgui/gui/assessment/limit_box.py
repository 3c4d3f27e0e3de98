"""Widget that shows the operating limit of the operating state, and the headroom to it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.assessment.operating_limits.wording import format_state_limit
from sevgui.assessment.security.coverage import describe_limit_omissions
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_heading, build_vbox


class OperatingLimitBox(QWidget):
    """Show the state's limit and headroom; hidden while the study has no operating limits.

    Updates are synchronous, so that the headroom of an earlier state or study is never visible.
    """

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._predictor: LimitPredictor | None = None
        self._job_runner = JobRunner(self)
        self.limit_label = TextLabel()
        self.limit_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.warning_label = MessageLabel()
        self.omissions_label = MessageLabel()
        self.setLayout(
            build_vbox(
                build_heading("Operating limit"),
                self.limit_label,
                self.warning_label,
                self.omissions_label,
                spacing=2,
            )
        )
        workspace.study_changed.connect(self._load_predictor)
        workspace.state_changed.connect(self._update_limit)
        self._load_predictor()

    def _load_predictor(self) -> None:
        """Build the predictor as a job, because it hashes the table to detect outdated limits."""
        self._predictor = None
        self._job_runner.cancel()
        has_limits = self._workspace.is_open and self._workspace.study.operating_limits is not None
        self.setVisible(has_limits)
        if has_limits:
            study = self._workspace.study
            self.omissions_label.show_warning(describe_limit_omissions(study))
            self._job_runner.start(lambda _: LimitPredictor(study), self._set_predictor)
            self._update_limit()

    def _set_predictor(self, predictor: LimitPredictor) -> None:
        self._predictor = predictor
        self._update_limit()

    def _update_limit(self) -> None:
        state = self._workspace.state
        if self._predictor is None:
            self._show_text("–")
        elif state is None:
            self._show_text("No limit: a value is not a number.")
        elif not state:
            self._show_text("Enter a state above.")
        else:
            try:
                self._show_state_limit(self._predictor)
            except InputError as error:
                self._show_text(f"No limit: {error}")

    def _show_state_limit(self, predictor: LimitPredictor) -> None:
        state_limit = predictor.predict_state(self._workspace.state or {})
        text = format_state_limit(predictor.limits, state_limit).replace(". ", ".\n", 1)
        if state_limit.is_within:
            self._show_text(text)
            return
        self.limit_label.clear()
        self.limit_label.hide()
        if state_limit.headroom < 0:
            self.warning_label.show_error(f"⚠ {text}")
        else:
            self.warning_label.show_warning(f"⚠ {text}")

    def _show_text(self, text: str) -> None:
        self.limit_label.setText(text)
        self.limit_label.show()
        self.warning_label.clear()
