"""Base class of the assessment pages, which need a trained model and an operating state."""

from functools import partial

from PySide6.QtWidgets import QLayout, QStackedLayout

from sevgui.assessment.ranker import ContingencyRanker
from sevgui.assessment.state_source import describe_edited_source
from sevgui.errors import InputError
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.empty_state import EmptyStateWidget
from sevgui.gui.widgets.layout_helpers import wrap_layout
from sevgui.model.severity_model import SeverityModel
from sevgui.study.assessment_settings import AssessmentSettings, OperatingState


def apply_state_edit(workspace: Workspace, state: OperatingState) -> None:
    """Set the workspace's operating state and mark its source as edited."""
    workspace.set_state(state, describe_edited_source(workspace.state_source), workspace.state_origin)


class AssessmentPanel(WorkspacePanel):
    """Panel that shows a notice instead of its content while a model or an operating state is missing."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.study_changed, workspace.state_changed)
        self.job_runner = JobRunner(self)
        self._ranker_runner = JobRunner(self)
        self._ranker: ContingencyRanker | None = None
        notice = EmptyStateWidget(partial(workspace.request_action, ActionId.TRAIN_ALL), "Train…")
        self.notice_label = notice.message_label
        self.train_button = notice.train_button
        self._stacked_layout = QStackedLayout(self)
        self._stacked_layout.addWidget(notice)

    def set_content(self, content: QLayout) -> None:
        self._stacked_layout.addWidget(wrap_layout(content))

    def show_notice(self, text: str, has_train_button: bool = False) -> None:
        """Show `text` instead of the content, or show the content again if `text` is empty."""
        self.notice_label.setText(text)
        self.train_button.setVisible(has_train_button)
        self._stacked_layout.setCurrentIndex(0 if text else 1)

    def show_error(self, error: InputError) -> None:
        self.show_notice(str(error))

    def check_has_models(self) -> bool:
        """Return whether the study has a model; show the content if so and a notice otherwise."""
        is_trained = bool(self.workspace.study.models)
        self.show_notice("" if is_trained else "There is no tree yet.", has_train_button=True)
        return is_trained

    def get_state_error(self) -> str:
        """Return why the operating state cannot be used, or "" if it can."""
        if self.workspace.state is None:
            return "A value in the state panel is not a number."
        if not self.workspace.state:
            return "Enter a state in the panel on the right, or double-click a row in the Data tab."
        return ""

    def require_model_and_state(self) -> tuple[SeverityModel, OperatingState] | None:
        """Return the selected model and the operating state, or show which is missing and return None."""
        model = self.workspace.model
        state = self.workspace.state
        if model is None:
            self.show_notice("There is no tree for this contingency yet.", has_train_button=True)
            return None
        self.show_notice(self.get_state_error())
        return (model, state) if state else None

    def request_ranker(self) -> ContingencyRanker | None:
        """Return the ranker for the current study, or start building it and return None.

        `refresh` is called again when the ranker is built.
        """
        study = self.workspace.study
        if self._ranker and (adapted_ranker := self._ranker.adapt_to_study(study)):
            self._ranker = adapted_ranker
            return adapted_ranker
        if not self._ranker_runner.is_busy:
            self._ranker_runner.start(
                partial(ContingencyRanker, study), self._on_ranker_built, self.show_error
            )
        return None

    def edit_assessment_settings(
        self, assessment_settings: AssessmentSettings, description: str, merge: bool = False
    ) -> None:
        """Apply `assessment_settings`, if changed, as an undoable edit named `description`.

        If `merge` is true, consecutive edits with that description are undone together.
        """
        if assessment_settings != self.workspace.study.assessment_settings:
            self.workspace.commit_study(
                self.workspace.study.with_assessment_settings(assessment_settings), description, merge=merge
            )

    def _on_ranker_built(self, ranker: ContingencyRanker) -> None:
        self._ranker = ranker
        self.invalidate()
