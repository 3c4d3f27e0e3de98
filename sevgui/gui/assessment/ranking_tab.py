"""The Ranking tab: all contingencies for the operating state, worst first, with their verdicts."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QTimer

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.ranker import ContingencyRanker
from sevgui.assessment.ranking import ContingencyRanking, RankingEntry
from sevgui.assessment.security.verdicts import BacktestCounts, Verdict, describe_criterion
from sevgui.assessment.simulated_ranking import apply_simulated_severities
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.gui.assessment.assessment_panel import AssessmentPanel, apply_state_edit
from sevgui.gui.assessment.criteria_bar import SecurityCriteriaBar
from sevgui.gui.assessment.ranking_list import RankingList
from sevgui.gui.assessment.severity_criterion_bar import SeverityCriterionBar
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import StateVerification, Workspace
from sevgui.gui.verification.record_bar import VerificationRecordBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.list_filter_bar import ListFilterBar
from sevgui.gui.widgets.name_search import matches_search
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState

# Idle time after a keystroke before the slower refined predictions are computed.
_REFINEMENT_DEBOUNCE_MS = 120
_MAX_INLINE_MODEL_COUNT = 100  # more models are ranked in a job
# The verdicts that each filter lists; None for every entry, with or without a verdict.
_VERDICT_FILTERS = {
    "All": None,
    "Not found secure": {Verdict.INSECURE, Verdict.NOT_ASSESSED, Verdict.UNCERTAIN},
    "Insecure": {Verdict.INSECURE},
    "Unsettled": {Verdict.NOT_ASSESSED, Verdict.UNCERTAIN},
    "Secure": {Verdict.SECURE},
}


@dataclass(frozen=True)
class _RankingRequest:
    """Everything that a ranking depends on."""

    ranker: ContingencyRanker
    state: OperatingState
    with_verdicts: bool
    verification: StateVerification | None

    def compute_ranking(self, progress: ProgressCallback = ignore_progress) -> ContingencyRanking:
        ranking = self.ranker.rank_contingencies(self.state, self.with_verdicts, progress)
        if self.verification:
            return apply_simulated_severities(self.ranker, ranking, self.verification.simulated)
        return ranking


class RankingTab(AssessmentPanel):
    """Tab that ranks the contingencies for the operating state and shows the backtest of the verdicts."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.ranking: ContingencyRanking | None = None
        self._shown_request: _RankingRequest | None = None
        self._backtested_ranker: ContingencyRanker | None = None
        self._backtest_counts: dict[str, BacktestCounts] = {}
        self._backtest_runner = JobRunner(self)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_REFINEMENT_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._start_refined_predictions)
        self.criteria_bar = SecurityCriteriaBar(workspace)
        self.criteria_bar.settings_edited.connect(self.edit_assessment_settings)
        self.criteria_bar.criteria_validated.connect(self.invalidate)
        self.severity_bar = SeverityCriterionBar(workspace)
        self.severity_bar.settings_edited.connect(self.edit_assessment_settings)
        self.severity_bar.criteria_validated.connect(self.invalidate)
        self.untrained_label = MessageLabel()
        self.summary_label = TextLabel(bold=True)
        self.in_service_button = build_button(
            "The Rest Are In Service",
            self._set_remaining_in_service,
            "Fill in each element's status that is not given",
        )
        self.filter_bar = ListFilterBar(self, list(_VERDICT_FILTERS), has_order=False)
        self.filter_bar.changed.connect(self.invalidate)
        self.ranking_list = RankingList()
        self.ranking_list.severity_selected.connect(workspace.select_severity)
        self.ranking_list.activated.connect(self._show_path)
        self.warnings_label = MessageLabel()
        self.backtest_label = HintLabel()
        self.record_bar = VerificationRecordBar(self)
        summary_layout = build_hbox(self.summary_label, self.in_service_button, stretch=self.summary_label)
        self.set_content(
            build_vbox(
                self.criteria_bar,
                self.severity_bar,
                summary_layout,
                self.untrained_label,
                self.filter_bar,
                self.ranking_list,
                self.warnings_label,
                self.backtest_label,
                self.record_bar,
                stretch=self.ranking_list,
                margin=6,
            )
        )

    def refresh(self) -> None:
        self.job_runner.cancel()
        self._debounce_timer.stop()
        if not self.check_has_models():
            return
        ranker = self.request_ranker()
        state = self.workspace.state
        self.filter_bar.set_item_count(len(self.workspace.study.models))
        self.record_bar.show_record(self.workspace.study)
        if ranker:
            self.criteria_bar.sync_with_ranker(ranker)
            self.severity_bar.sync_with_ranker(ranker)
            self.untrained_label.show_warning(ranker.untrained_text)
            self._start_backtest(ranker)
        if not (ranker and state):
            self._clear_ranking(self.get_state_error() if ranker else "Computing the security bounds…")
            return
        request = _RankingRequest(ranker, state, self._has_valid_criteria(), self.workspace.verification)
        if request == self._shown_request:
            self._on_ranked(request, self.ranking)
        elif len(ranker.study.models) > _MAX_INLINE_MODEL_COUNT:
            self.summary_label.setText("Ranking…")
            self.ranking_list.mark_outdated()
            self.job_runner.start(request.compute_ranking, partial(self._on_ranked, request), self._on_failed)
        else:
            try:
                self._on_ranked(request, request.compute_ranking())
            except InputError as error:
                self._on_failed(error)

    def _on_ranked(self, request: _RankingRequest, ranking: ContingencyRanking | None) -> None:
        if request != self._shown_request:
            self._shown_request = request
            self.in_service_button.setVisible(bool(request.ranker.get_in_service_defaults(request.state)))
        self._show_ranking(ranking)
        if self.ranking_list.has_refined:
            self._debounce_timer.start()

    def _on_failed(self, error: InputError) -> None:
        self._clear_ranking(str(error))

    def _clear_ranking(self, message: str) -> None:
        self._shown_request = None
        self.in_service_button.hide()
        self.summary_label.setText(message)
        self._show_ranking(None)

    def _is_listed(self, entry: RankingEntry) -> bool:
        verdicts = _VERDICT_FILTERS[self.filter_bar.filter_label]
        if verdicts and not (entry.security_result and entry.security_result.verdict in verdicts):
            return False
        return matches_search(entry.model.severity, self.filter_bar.search_text)

    def _has_valid_criteria(self) -> bool:
        return self.criteria_bar.is_valid and self.severity_bar.is_valid

    def _format_summary(self, ranking: ContingencyRanking) -> str:
        """Return the counts of ranked contingencies, verdicts and untrained contingencies as text."""
        study = self.workspace.study
        verdict_counts_text = ", ".join(
            f"{count:,} {verdict}" for verdict, count in ranking.count_verdicts().items()
        )
        untrained_count = len(study.severities) - len(study.models)
        ranked_text = format_count(len(study.models), "contingency")
        if verdict_counts_text:
            summary = f"{ranked_text}: {verdict_counts_text}."
        else:
            summary = f"{ranked_text}, worst first."
        if simulated_count := sum(entry.simulated is not None for entry in ranking.entries):
            summary += f" Simulated: {simulated_count:,}."
        if (listed_count := len(self.ranking_list.entries)) < len(ranking.entries):
            summary += f" Listed: {listed_count:,}."
        if untrained_count:
            summary += f" Not trained: {untrained_count:,}."
        return summary

    def _show_ranking(self, ranking: ContingencyRanking | None) -> None:
        self.ranking = ranking
        severity = self.workspace.severity
        self.ranking_list.show_ranking(ranking, severity, self._is_listed)
        if ranking:
            self.summary_label.setText(self._format_summary(ranking))
        entry = next(
            (candidate for candidate in self.ranking_list.entries if candidate.model.severity == severity),
            None,
        )
        messages = entry.notes[:3] if entry else []
        if entry and entry.refined and entry.refined.why_not_refined:
            messages.append(entry.refined.why_not_refined.rstrip("."))
        self.warnings_label.show_warning(
            f"{get_contingency_name(severity or '')}: {'. '.join(messages)}." if messages else ""
        )
        self._show_backtest()

    def _start_refined_predictions(self) -> None:
        if self.ranking:
            self.job_runner.start(self.ranking.with_refined_estimates, self._show_ranking, self.show_error)

    def _start_backtest(self, ranker: ContingencyRanker) -> None:
        """Start backtesting the verdicts of `ranker`, unless that was already started."""
        if ranker is not self._backtested_ranker:
            self._backtested_ranker = ranker
            self._backtest_counts = {}
            self._backtest_runner.start(ranker.run_backtests, self._on_backtest_finished)

    def _on_backtest_finished(self, backtest_counts: dict[str, BacktestCounts]) -> None:
        self._backtest_counts = backtest_counts
        self._show_backtest()

    def _show_backtest(self) -> None:
        """Show the security criterion and its backtest counts, or nothing if they are stale or invalid."""
        ranker = self._backtested_ranker
        severity = self.workspace.severity or ""
        if not (
            ranker and ranker.adapt_to_study(self.workspace.study) is ranker and self._has_valid_criteria()
        ):
            self.backtest_label.clear()
        elif not ranker.has_criteria:
            self.backtest_label.setText(
                "For verdicts, say what the severity is, and give its margin column or its limit."
            )
        else:
            lines = [describe_criterion(ranker.classifiers, ranker.study.assessment_settings)]
            lines.append(
                str(sum(self._backtest_counts.values(), BacktestCounts()))
                if self._backtest_counts
                else "Counting…"
            )
            if (
                len(self._backtest_counts) > 1
                and (selected_counts := self._backtest_counts.get(severity))
                and selected_counts.secure_count
            ):
                lines[-1] += (
                    f" For {get_contingency_name(severity)}: "
                    f"{selected_counts.false_secure_count:,} of {selected_counts.secure_count:,}."
                )
            self.backtest_label.setText("\n".join(lines))

    def _set_remaining_in_service(self) -> None:
        """Set every element whose status is missing from the operating state to in service."""
        ranker = self.request_ranker()
        state = self.workspace.state
        if ranker and state:
            apply_state_edit(self.workspace, {**state, **ranker.get_in_service_defaults(state)})

    def _show_path(self) -> None:
        self.workspace.request_action(ActionId.SHOW_STATE_PATH)
