"""The state panel's Verify button, and the simulated result for the selected contingency."""

from collections import Counter
from functools import partial

from PySide6.QtWidgets import QWidget

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.ranking import format_simulated_value, format_verdict, get_quantity_label
from sevgui.assessment.security.criteria import build_criteria
from sevgui.assessment.security.simulated_verdicts import classify_simulated, list_simulated_sources
from sevgui.assessment.security.verdicts import VERDICTS, SecurityResult, Verdict
from sevgui.errors import InputError
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.action_specs import ACTION_SPECS
from sevgui.gui.core.workspace import StateVerification, Workspace
from sevgui.gui.verification.details_dialog import SimulationDetailsDialog
from sevgui.gui.verification.verdict_painting import VerdictBadge, format_verdict_label
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_tool_button, build_vbox
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument
from sevgui.workflows.network.state_editing import resolve_solved_state
from sevgui.workflows.network.verification import VerifiedState, verify_state

VERIFY_UNDO_LABEL = "Verify"
_HINT = "Simulate every contingency in this state."


class VerificationBox(QWidget):
    """Verifies the operating state by power flows; hidden unless the study has a network and a tree.

    Updates are synchronous, so that the result of another state is never visible.
    """

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._failed_state: OperatingState | None = None
        self._classified: tuple[StudyDocument, StateVerification] | None = None
        self._results: dict[str, SecurityResult] = {}
        self.verify_button = build_tool_button(
            "Verify", self.verify_state, ACTION_SPECS[ActionId.VERIFY_STATE].status_tip
        )
        self.details_button = build_tool_button(
            "PV Curve…", self._show_details, "The PV curve and the violations of this contingency"
        )
        self.hint_label = HintLabel(_HINT)
        self.badge = VerdictBadge()
        self.result_label = TextLabel()
        self.error_label = MessageLabel()
        self.setLayout(
            build_vbox(
                build_hbox(self.verify_button, self.hint_label, stretch=self.hint_label),
                build_hbox(self.badge, None, self.details_button),
                self.result_label,
                self.error_label,
                spacing=3,
            )
        )
        workspace.state_changed.connect(self._update_result)
        workspace.study_changed.connect(self._update_result)
        workspace.job_runner.busy_changed.connect(self._update_button)
        self._update_result()

    def verify_state(self) -> None:
        """Simulate every contingency in the operating state, with progress and Cancel in the status bar."""
        workspace = self._workspace
        study = workspace.study
        state = workspace.state
        origin = workspace.state_origin
        if not state:
            workspace.status_message_posted.emit("There is no valid state in the panel to verify.")
            return

        def simulate_state(progress: ProgressCallback) -> VerifiedState:
            resolved = resolve_solved_state(study, state, origin, scale_progress(progress, 0, 0.1))
            return verify_state(study, state, scale_progress(progress, 0.1, 1), resolved=resolved)

        self.error_label.clear()
        workspace.run_job(
            simulate_state, partial(self._on_verified, study, state), partial(self._on_failed, state)
        )

    def _on_verified(self, study: StudyDocument, state: OperatingState, verified: VerifiedState) -> None:
        workspace = self._workspace
        assert study.network
        workspace.last_verification = StateVerification(
            study.network, state, verified.resolved, verified.simulated
        )
        workspace.commit_study(
            workspace.study.with_verification_record(verified.record), VERIFY_UNDO_LABEL, merge=True
        )

    def _on_failed(self, state: OperatingState, error: InputError) -> None:
        if state == self._workspace.state:
            self._failed_state = state
            self.error_label.show_error(str(error))
        self._workspace.status_message_posted.emit(f"Not verified. {error}")

    def _update_button(self) -> None:
        workspace = self._workspace
        self.verify_button.setEnabled(bool(workspace.state) and not workspace.job_runner.is_busy)

    def _update_result(self) -> None:
        workspace = self._workspace
        self.setVisible(workspace.has_network and workspace.model is not None)
        self._update_button()
        if workspace.state != self._failed_state:
            self.error_label.clear()
        model = workspace.model
        verification = workspace.verification
        is_simulated = bool(model and verification and model.severity in verification.simulated)
        for widget in (self.badge, self.details_button, self.result_label):
            widget.setVisible(is_simulated)
        for widget in (self.verify_button, self.hint_label):
            widget.setVisible(not is_simulated or self._has_unverified_severities())
        if model and verification and is_simulated:
            self._classify_severities(verification)
            verdict = self._results[model.severity].verdict
            self.badge.set_verdict(f"{format_verdict_label(verdict)}, simulated", verdict)
            self.details_button.setEnabled(verdict is not Verdict.DOES_NOT_APPLY)
            self.result_label.setText(" ".join([self._describe_selected(), self._describe_counts()]).strip())

    def _has_unverified_severities(self) -> bool:
        """Return whether the state's verification lacks a severity that a simulation can give."""
        verification = self._workspace.verification
        assert verification
        return any(
            list_simulated_sources(verification.network, severity)
            for severity in self._workspace.study.models
            if severity not in verification.simulated
        )

    def _classify_severities(self, verification: StateVerification) -> None:
        """Update the results under the study's present criteria, unless they are up to date."""
        study = self._workspace.study
        if self._classified != (study, verification):
            self._classified = study, verification
            self._results = {
                severity: classify_simulated(criterion, verification.simulated[severity])
                for severity, criterion in build_criteria(study).items()
                if severity in verification.simulated
            }

    def _describe_selected(self) -> str:
        """Return sentences with the simulated severity, verdict and margin of the selected contingency."""
        model = self._workspace.model
        verification = self._workspace.verification
        assert model
        assert verification
        simulated = verification.simulated[model.severity]
        if not simulated.applies:
            return ""
        result = self._results[model.severity]
        value_text = format_simulated_value(model, simulated.value)
        text = f"{get_quantity_label(model)} by power flow: {value_text}; {format_verdict(model, result)}."
        return f"{text} {result.reason.rstrip('.')}." if result.reason else text

    def _describe_counts(self) -> str:
        if len(self._results) < 2:
            return ""
        counts = Counter(result.verdict for result in self._results.values())
        counts_text = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])
        return f"Of {len(self._results):,} simulated: {counts_text}."

    def _show_details(self) -> None:
        verification = self._workspace.verification
        severity = self._workspace.severity
        assert verification
        assert severity
        resolved = verification.resolved
        show_dialog(
            SimulationDetailsDialog(
                self.window(),
                verification.network,
                lambda: resolved,
                severity,
                self._results[severity].verdict,
                f"The state in the panel, {get_contingency_name(severity)}. {self._describe_selected()}",
            )
        )
