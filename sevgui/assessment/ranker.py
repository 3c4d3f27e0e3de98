"""Computation of the contingency ranking of one state, with predictors that are reused between states."""

import math
from copy import copy
from dataclasses import replace

import pandas as pd

from sevgui.assessment.ranking import ContingencyRanking, RankingEntry, SeverityScale, require_models
from sevgui.assessment.security.coverage import describe_untrained
from sevgui.assessment.security.criteria import build_criteria
from sevgui.assessment.security.margins import find_margin_column, list_margin_columns
from sevgui.assessment.security.verdicts import (
    BacktestCounts,
    SecurityResult,
    Verdict,
    build_classifiers,
)
from sevgui.assessment.stale_margin import (
    STALE_MARGIN_REASON,
    WITHHELD_REASON_KEY,
    get_column_values,
    is_margin_stale,
)
from sevgui.errors import InputError
from sevgui.model.single_state import NormalizedState, SingleStatePredictor, normalize_state
from sevgui.model.warning_rules import WARNING_SEPARATOR
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument

_MAX_SUMMARY_NAMES = 3


class ContingencyRanker:
    """Ranks the contingencies of a study.

    Construction is slow for a large study; each ranking is then fast.
    """

    def __init__(self, study: StudyDocument, progress: ProgressCallback = ignore_progress) -> None:
        require_models(study)
        self.study = study
        self._predictors = {name: SingleStatePredictor(model) for name, model in study.models.items()}
        self.margin_columns = list_margin_columns(study)
        self.margin_column = find_margin_column(study)
        self.classifiers = build_classifiers(study, progress)
        self.has_islanding = any(classifier.islanding for classifier in self.classifiers.values())
        self.untrained_text = describe_untrained(study, _MAX_SUMMARY_NAMES)
        attribute_names = (name for model in study.models.values() for name in model.dataset.domains)
        self._column_names = list(dict.fromkeys([*study.roles, *attribute_names]))
        scales = [SeverityScale.from_model(model) for model in study.models.values()]
        self._scale_order = dict(zip(study.models, map(scales.index, scales), strict=True))

    @property
    def has_criteria(self) -> bool:
        """Whether any severity has a valid criterion."""
        return any(not classifier.criterion.invalid_reason for classifier in self.classifiers.values())

    def adapt_to_study(self, study: StudyDocument) -> ContingencyRanker | None:
        """Return a ranker for `study`, another version of the same study, or None if new bounds are needed.

        Return self if nothing relevant has changed.
        """
        current_study = self.study
        assessment_settings = study.assessment_settings
        has_same_bounds = (assessment_settings.margin_column, assessment_settings.confidence) == (
            current_study.assessment_settings.margin_column,
            current_study.assessment_settings.confidence,
        )
        if not (
            has_same_bounds
            and study.models is current_study.models
            and study.preprocessed is current_study.preprocessed
        ):
            return None
        if _get_thresholds(study) == _get_thresholds(current_study):
            return self
        ranker = copy(self)
        ranker.study = study
        ranker.classifiers = {
            name: self.classifiers[name].with_criterion(criterion)
            for name, criterion in build_criteria(study).items()
        }
        return ranker

    def rank_contingencies(
        self, state: OperatingState, with_verdicts: bool = True, progress: ProgressCallback = ignore_progress
    ) -> ContingencyRanking:
        """Rank the contingencies for `state` by the trees alone, without refined estimates."""
        if not hasattr(state, "keys") or isinstance(state, pd.DataFrame):
            raise InputError("A state is a mapping from column names to values, such as table.iloc[0].")
        state = dict(state)
        column_values = get_column_values(state)
        is_stale = is_margin_stale(state, self.margin_column)
        entries: list[RankingEntry] = []
        parsed_by_pipeline: dict[object, NormalizedState] = {}
        for name, model in self.study.models.items():
            progress(len(entries) / len(self.study.models), "Ranking")
            pipeline = model.dataset.pipeline
            if (pipeline_key := (*pipeline.formulas, *pipeline.filters)) not in parsed_by_pipeline:
                parsed_by_pipeline[pipeline_key] = normalize_state(
                    column_values, self._column_names, pipeline
                )
            values = parsed_by_pipeline[pipeline_key].values
            prediction = self._predictors[name].predict(parsed_by_pipeline[pipeline_key])
            security_result = (
                self.classifiers[name].classify_state(values, prediction) if with_verdicts else None
            )
            if security_result and is_stale and self._uses_margin(name):
                security_result = _withhold_verdict(security_result, STALE_MARGIN_REASON)
            if security_result and WITHHELD_REASON_KEY in state:
                security_result = _withhold_verdict(security_result, str(state[WITHHELD_REASON_KEY]))
            absent_attributes = [
                warning.attribute
                for warning in prediction.prediction_warnings
                if warning.attribute and values.get(warning.attribute) is None
            ]
            entry = RankingEntry(
                model,
                prediction.estimate,
                prediction.low,
                prediction.high,
                prediction.prediction_warnings,
                absent_attributes,
                security_result,
            )
            if not entry.is_applicable:
                entry = replace(entry, estimate=math.nan, low=math.nan, high=math.nan)
            entries.append(entry)
        return ContingencyRanking(state, sorted(entries, key=self.get_sort_key), self.classifiers)

    def run_backtests(self, progress: ProgressCallback = ignore_progress) -> dict[str, BacktestCounts]:
        """Return the backtest counts of each classifier, by severity."""
        backtests = {}
        for index, (name, classifier) in enumerate(self.classifiers.items()):
            progress(index / len(self.classifiers), "Judging the unseen states")
            backtests[name] = classifier.run_backtest()
        return backtests

    def get_in_service_defaults(self, state: OperatingState) -> dict[str, float | str]:
        """Return the in-service category of each grid element that `state` does not give."""
        indicators = (
            indicator
            for classifier in self.classifiers.values()
            for indicator in classifier.outage_checker.indicators
        )
        return {
            indicator.domain.name: indicator.in_service_category
            for indicator in indicators
            if indicator.domain.name not in state
        }

    def _uses_margin(self, severity: str) -> bool:
        """Return whether the pre-contingency margin enters the criterion or the tree of `severity`."""
        split_names = [domain.name for domain in self.study.models[severity].split_domains]
        return self.margin_column in (self.classifiers[severity].margin_column, *split_names)

    def get_sort_key(self, entry: RankingEntry) -> tuple[bool, bool, int, float]:
        """Return the key that sorts the entries of a ranking worst first."""
        is_applicable, may_collapse, signed_severity = entry.severity_key
        return not is_applicable, not may_collapse, self._scale_order[entry.model.severity], -signed_severity


def _withhold_verdict(result: SecurityResult, cause: str) -> SecurityResult:
    """Return `result` for a state that `cause` puts in doubt. Only "insecure" still stands."""
    if result.verdict is Verdict.DOES_NOT_APPLY:
        return result
    reason = WARNING_SEPARATOR.join(filter(None, [cause, result.reason]))
    if result.verdict is Verdict.INSECURE:
        return replace(result, reason=reason)
    return SecurityResult(Verdict.NOT_ASSESSED, reason)


def _get_thresholds(study: StudyDocument) -> tuple[object, ...]:
    """Return the criteria of `study` that change verdicts without changing the bounds."""
    settings = study.assessment_settings
    return settings.required_margin, settings.limits, settings.allowed_load_loss


def compute_ranking(study: StudyDocument, state: OperatingState) -> ContingencyRanking:
    """Rank the contingencies for a single `state`, including refined estimates."""
    return ContingencyRanker(study).rank_contingencies(state).with_refined_estimates()
