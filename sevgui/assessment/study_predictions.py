"""Predictions and verdicts of every model in a study for a table of states."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray
from sevgui.assessment.operating_limits.prediction import WITHIN_LIMITS_COLUMN, build_limit_columns
from sevgui.assessment.ranking import SeverityScale, require_models
from sevgui.assessment.result_columns import order_verdicts_first
from sevgui.assessment.security.coverage import (
    describe_untrained,
    list_unsolved_severities,
    list_untrained_severities,
)
from sevgui.assessment.security.verdicts import (
    VERDICTS,
    BacktestCounts,
    BatchSecurityResult,
    Verdict,
    build_classifiers,
    describe_criterion,
)
from sevgui.assessment.worst_contingency import WorstContingencyTracker
from sevgui.data.roles import Role
from sevgui.formatting import format_count, format_quoted_list
from sevgui.model.prediction import find_disagreements, predict_batch
from sevgui.model.warning_rules import WarningKind
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.document import StudyDocument

if TYPE_CHECKING:
    from sevgui.grid.verification.resolved_state import ResolvedState

_MAX_NAMES_IN_CELL = 10
_MAX_LISTED_REFUSALS = 4


class RowFilter(Enum):
    """The row filters of a prediction table. Each value is a display label."""

    ALL = "All states"
    WARNED = "With a warning"
    DOUBTFUL = 'With a warning other than "does not apply"'
    COLLAPSE = "With a possible collapse"
    CLEAR = "With no warning"
    NOT_SECURE = "Not found secure"
    OUTSIDE_LIMITS = "Not within the operating limits"
    DISAGREE = "Where the tree and the refined estimate disagree"


@dataclass(frozen=True, eq=False)
class StudyPredictions:
    """A table of states with the results of every model, and the masks of its row filters."""

    table: pd.DataFrame  # the states in input order, followed by the result columns
    leading_columns: list[str]  # identifier and result columns, in display order
    row_masks: Mapping[RowFilter, BoolArray]  # only the filters that apply to the study
    criterion_summary: str  # the criterion, its backtest, and the contingencies that were not assessed
    resolved_states: Mapping[int, ResolvedState] = field(default_factory=dict)  # by row position
    unsolved_reasons: Mapping[int, str] = field(default_factory=dict)  # of the snapshots without a state
    notes: tuple[str, ...] = ()  # on the snapshots and rows that could not be assessed or verified

    def count_rows(self, row_filter: RowFilter) -> int:
        return int(self.row_masks[row_filter].sum())

    def filter_rows(self, row_filter: RowFilter) -> pd.DataFrame:
        return self.table if row_filter is RowFilter.ALL else self.table[self.row_masks[row_filter]]

    def get_results_first_table(self, row_filter: RowFilter) -> pd.DataFrame:
        """Return the rows that match `row_filter`: identifiers, verdicts, other results, then the inputs."""
        return self.filter_rows(row_filter)[
            [*order_verdicts_first(self.leading_columns), *self.table.columns.drop(self.leading_columns)]
        ]

    @property
    def warnings_text(self) -> str:
        text = f"{self.count_rows(RowFilter.WARNED):,} of them with a warning"
        if not_applicable_count := self.count_rows(RowFilter.WARNED) - self.count_rows(RowFilter.DOUBTFUL):
            text += f" (in {not_applicable_count:,}, only that a contingency does not apply)"
        return text

    @property
    def summary_sentences(self) -> list[str]:
        """One sentence for each filter of adverse results that any state matches."""
        templates = {
            RowFilter.COLLAPSE: "A collapse is possible in {}.",
            RowFilter.NOT_SECURE: "{} could not be found secure for every contingency.",
            RowFilter.OUTSIDE_LIMITS: "Not within the operating limits: {}.",
            RowFilter.DISAGREE: "The tree and the refined estimate disagree in {}.",
        }
        matching_filters = (
            row_filter
            for row_filter in templates
            if row_filter in self.row_masks and self.count_rows(row_filter)
        )
        return [
            templates[row_filter].format(format_count(self.count_rows(row_filter), "state"))
            for row_filter in matching_filters
        ]


def predict_study(
    study: StudyDocument, states: pd.DataFrame, progress: ProgressCallback = ignore_progress
) -> StudyPredictions:
    """Predict `states` with every model in `study`, adding verdicts and each state's worst contingency."""
    require_models(study)
    classifiers = build_classifiers(study, scale_progress(progress, 0, 0.1))
    state_count = len(states)
    scales = dict.fromkeys(map(SeverityScale.from_model, study.models.values()))
    trackers = {scale: WorstContingencyTracker(state_count) for scale in scales}
    row_masks = {
        row_filter: np.zeros(state_count, np.bool_)
        for row_filter in (RowFilter.WARNED, RowFilter.DOUBTFUL, RowFilter.COLLAPSE)
    }
    model_columns: dict[str, object] = {}
    warning_counts = np.zeros(state_count, np.int64)
    initial_verdict = Verdict.NOT_ASSESSED if list_unsolved_severities(study) else Verdict.DOES_NOT_APPLY
    worst_verdict_codes = np.full(state_count, VERDICTS.index(initial_verdict))
    unassessed_by_reason: dict[str, list[str]] = {}
    backtest = BacktestCounts()
    for index, (severity, model) in enumerate(study.models.items()):
        start, end = (0.1 + 0.9 * step / len(study.models) for step in (index, index + 1))
        batch = predict_batch(model, states, scale_progress(progress, start, end))
        frame = batch.to_frame().drop(columns="leaf")
        model_columns |= {f"{severity} {name}": frame[name].array for name in frame}
        if model.refinement is not None:
            model_columns[f"{severity} disagrees"] = disagrees = np.asarray(find_disagreements(frame))
            row_masks[RowFilter.DISAGREE] = row_masks.get(RowFilter.DISAGREE, False) | disagrees
        classifier = classifiers[severity]
        security_results = classifier.classify_batch(batch)
        model_columns[f"{severity} margin left"] = security_results.post_margin
        model_columns[f"{severity} verdict"] = _to_verdict_column(security_results.verdict_codes)
        model_columns[f"{severity} reason"] = security_results.build_reason_column()
        worst_verdict_codes = np.minimum(worst_verdict_codes, security_results.verdict_codes)
        backtest += classifier.run_backtest()
        if reason := _find_common_refusal(security_results):
            unassessed_by_reason.setdefault(reason, []).append(severity)
        trackers[SeverityScale.from_model(model)].add_predictions(model, batch)
        warning_counts += batch.get_warning_mask(*WarningKind)
        is_applicable = ~batch.get_warning_mask(WarningKind.DOES_NOT_APPLY)
        row_masks[RowFilter.COLLAPSE] |= is_applicable & batch.get_warning_mask(WarningKind.COLLAPSE)
        row_masks[RowFilter.DOUBTFUL] |= is_applicable & batch.get_warning_mask(*WarningKind)
    summary_columns: dict[str, object] = {}
    for scale, tracker in trackers.items():
        suffix = f" ({scale})" if len(trackers) > 1 else ""
        summary_columns |= {
            f"Worst contingency{suffix}": tracker.severity,
            f"Worst estimate{suffix}": tracker.estimate,
        }
    summary_columns["Worst verdict"] = _to_verdict_column(worst_verdict_codes)
    row_masks[RowFilter.NOT_SECURE] = worst_verdict_codes < VERDICTS.index(Verdict.SECURE)
    if limit_columns := build_limit_columns(study, states):
        summary_columns |= limit_columns
        row_masks[RowFilter.OUTSIDE_LIMITS] = ~np.asarray(limit_columns[WITHIN_LIMITS_COLUMN], np.bool_)
    if untrained_names := list_untrained_severities(study):
        names_text = format_quoted_list(untrained_names, _MAX_NAMES_IN_CELL)
        summary_columns["Not trained"] = pd.Categorical.from_codes(
            np.zeros(state_count, np.int8), pd.Index([names_text])
        )
    summary_columns["Contingencies with a warning"] = warning_counts
    row_masks |= {
        RowFilter.ALL: np.ones(state_count, np.bool_),
        RowFilter.WARNED: warning_counts > 0,
        RowFilter.CLEAR: warning_counts == 0,
    }
    results = pd.DataFrame(summary_columns | model_columns, index=states.index)
    # The marks of an earlier verification do not describe these verdicts.
    stale_names = [f"{severity} {name}" for severity in study.models for name in ("simulated", "basis")]
    is_replaced = states.columns.isin([*results.columns, *stale_names])
    table = pd.concat([states.loc[:, ~is_replaced], results], axis="columns")
    identifier_columns = [
        name for name, role in study.roles.items() if role.role is Role.NAME and name in states.columns
    ]
    sentences = [
        f"No verdict for {format_quoted_list(names)}: {reason[0].lower()}{reason[1:]}."
        for reason, names in list(unassessed_by_reason.items())[:_MAX_LISTED_REFUSALS]
    ]
    if criterion_text := describe_criterion(classifiers, study.assessment_settings):
        sentences.insert(0, f"{criterion_text} {backtest}")
    criterion_summary = " ".join(filter(None, [*sentences, describe_untrained(study)]))
    return StudyPredictions(
        table,
        [*identifier_columns, *results.columns],
        {row_filter: row_masks[row_filter] for row_filter in RowFilter if row_filter in row_masks},
        criterion_summary,
    )


def _find_common_refusal(results: BatchSecurityResult) -> str:
    """Return the most common reason if the contingency was assessed in no state, else ""."""
    applicable_codes = results.verdict_codes[results.verdict_codes != VERDICTS.index(Verdict.DOES_NOT_APPLY)]
    if not results.reasons or (applicable_codes != VERDICTS.index(Verdict.NOT_ASSESSED)).any():
        return ""
    return max(results.reasons, key=lambda reason: len(reason.state_indices)).text


def _to_verdict_column(codes: np.ndarray) -> object:
    return pd.Categorical.from_codes(codes, pd.Index(list(map(str, VERDICTS))))
