"""The Limits tab."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget

from sevgui.assessment.operating_limits.derivation import DEFAULT_STEP_INDEX, LimitStep, derive_steps
from sevgui.assessment.operating_limits.proposals import (
    describe_unavailable,
    list_limitable_attributes,
    propose_limits,
)
from sevgui.assessment.operating_limits.staleness import describe_staleness
from sevgui.assessment.operating_limits.wording import describe_secure_state
from sevgui.assessment.security.criteria import build_criteria
from sevgui.errors import InputError
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.limits.results_view import LimitResultsView
from sevgui.gui.limits.settings_form import LimitSettingsForm
from sevgui.gui.limits.step_slider import have_same_form
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.empty_state import EmptyStateWidget
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import MessageLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox, wrap_layout
from sevgui.gui.widgets.message_boxes import ask_question
from sevgui.progress import ProgressCallback
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitSettings, OperatingLimits

_INTRODUCTION = (
    "An operating limit keeps a state secure for every contingency, with a stated risk.\n"
    "Choose an attribute that the operator controls, and click Derive Limits.\n\n"
    "{criteria_text}\nSet these criteria on the Ranking tab."
)


@dataclass(frozen=True)
class _LimitStatus:
    """Whether limits can be derived from `study`, and whether its stored limits still hold."""

    study: StudyDocument
    unavailable_reason: str
    stale_reason: str
    attributes: list[str]
    criteria_text: str


def _compute_status(study: StudyDocument, progress: ProgressCallback) -> _LimitStatus:
    stale_reason = describe_staleness(study)
    if unavailable_reason := describe_unavailable(study):
        return _LimitStatus(study, unavailable_reason, stale_reason, [], "")
    criteria = {name: item for name, item in build_criteria(study).items() if not item.invalid_reason}
    return _LimitStatus(
        study, "", stale_reason, list_limitable_attributes(study), describe_secure_state(criteria)
    )


def _have_same_inputs(study: StudyDocument, other_study: StudyDocument) -> bool:
    """Return whether both studies have the same table, models and criteria, and so the same proposals."""
    return (
        study.preprocessed is other_study.preprocessed
        and study.models is other_study.models
        and study.assessment_settings is other_study.assessment_settings
    )


class LimitsTab(WorkspacePanel):
    """Derive the study's operating limits and show them, or say what the study lacks."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.study_changed)
        self._status_runner = JobRunner(self)
        self._proposal_runner = JobRunner(self)
        self._proposed_study: StudyDocument | None = None
        self._displayed_limits: OperatingLimits | None = None
        self.form = LimitSettingsForm(workspace)
        self.form.derive_requested.connect(self._derive_from_form)
        self.form.hide()
        self.error_label = MessageLabel()
        self.stale_label = MessageLabel()
        self.derive_again_button = build_button(
            "Derive Again", self._derive_again, "With the same settings, from the present table and criteria"
        )
        self._stale_row = wrap_layout(
            build_hbox(self.stale_label, self.derive_again_button, stretch=self.stale_label)
        )
        self._stale_row.hide()
        self.notice = EmptyStateWidget(partial(workspace.request_action, ActionId.TRAIN_ALL), "Train…")
        self.notice.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.notice.train_button.hide()
        self.results = LimitResultsView(workspace)
        self.results.step_control.limits_selected.connect(self._select_step)
        self._content_stack = QStackedWidget()
        self._content_stack.addWidget(self.notice)
        self._content_stack.addWidget(self.results)
        self.setLayout(
            build_vbox(
                self.form,
                JobProgressBar(self._proposal_runner),
                self.error_label,
                self._stale_row,
                self._content_stack,
                stretch=self._content_stack,
                margin=6,
            )
        )

    def refresh(self) -> None:
        self._status_runner.start(
            partial(_compute_status, self.workspace.study), self._show_status, self._show_error
        )

    def _show_status(self, status: _LimitStatus) -> None:
        study = status.study
        if study is not self.workspace.study:
            return  # another refresh is pending
        limits = study.operating_limits
        is_available = not status.unavailable_reason
        self.error_label.show_error(status.unavailable_reason if limits else "")
        self.stale_label.show_warning(f"⚠ {status.stale_reason}" if status.stale_reason else "")
        self._stale_row.setVisible(bool(status.stale_reason))
        self.derive_again_button.setEnabled(is_available)
        self.form.setVisible(is_available)
        self.form.show_default_confidence(study.assessment_settings.confidence)
        if is_available:
            self._start_proposals(study, status.attributes)
        if limits is None:
            introduction = _INTRODUCTION.format(criteria_text=status.criteria_text)
            self.notice.message_label.setText(status.unavailable_reason or introduction)
            self.notice.train_button.setVisible(not study.models)
            self._content_stack.setCurrentWidget(self.notice)
        else:
            if self._displayed_limits is None or limits.settings != self._displayed_limits.settings:
                self.form.show_settings(limits.settings)
            self.results.show_limits(study, limits, is_out_of_date=bool(status.stale_reason))
            self._content_stack.setCurrentWidget(self.results)
        self._displayed_limits = limits

    def _start_proposals(self, study: StudyDocument, attributes: list[str]) -> None:
        """List `attributes` now, and add the proposals once their job ends."""
        if self._proposed_study and _have_same_inputs(study, self._proposed_study):
            return
        self._proposed_study = study
        self.form.set_choices(attributes, [])
        self._proposal_runner.start(
            lambda _: propose_limits(study), partial(self.form.set_choices, attributes), self._show_error
        )

    def _derive_from_form(self) -> None:
        try:
            settings = self.form.parse_settings()
        except InputError as error:
            self._show_error(error)
        else:
            self._confirm_replacement(partial(self._start_derivation, settings))

    def _derive_again(self) -> None:
        if limits := self.workspace.study.operating_limits:
            self._confirm_replacement(partial(self._start_derivation, limits.settings))

    def _start_derivation(self, settings: LimitSettings) -> None:
        self.error_label.clear()
        self.workspace.run_job(
            partial(derive_steps, self.workspace.study, settings), self._commit_steps, self._show_error
        )

    def _commit_steps(self, steps: list[LimitStep]) -> None:
        """Store the step that has the form of the previous limits, or else the default step."""
        study = self.workspace.study
        limits = steps[DEFAULT_STEP_INDEX].limits
        if previous_limits := study.operating_limits:
            limits = next(
                (step.limits for step in steps if have_same_form(step.limits, previous_limits)), limits
            )
        self.results.step_control.set_steps(steps)
        self.workspace.commit_study(study.with_operating_limits(limits), "Derive Limits")

    def _select_step(self, limits: OperatingLimits) -> None:
        def commit_limits() -> None:
            study = self.workspace.study.with_operating_limits(limits)
            self.workspace.commit_study(study, "Form of the Limits", merge=True)

        self._confirm_replacement(commit_limits)

    def _confirm_replacement(self, on_confirmed: Callable[[], object]) -> None:
        """Call `on_confirmed`, after a question if the stored limits were edited or verified."""
        limits = self.workspace.study.operating_limits
        if limits and any(region.is_edited or region.verified_record for region in limits.regions):
            ask_question(
                self,
                "The present limits were edited or verified. New limits keep none of that. Replace them?",
                {"Replace": on_confirmed},
                self.results.step_control.restore_position,
            )
        else:
            on_confirmed()

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))
