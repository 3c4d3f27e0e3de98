"""Security classification: each prediction compared with its severity's criterion."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.security.bound_analysis import get_bound_analysis
from sevgui.assessment.security.bound_violations import BoundViolationGroup
from sevgui.assessment.security.criteria import (
    SecurityCriterion,
    build_criteria,
    compute_true_distances,
    describe_criteria,
)
from sevgui.assessment.security.islanding import fit_islanding_estimator, iter_islanding_reasons
from sevgui.assessment.security.outages import ValueGetter
from sevgui.assessment.security.reasons import assign_first_reasons, iter_missing_value_reasons
from sevgui.assessment.security.security_bounds import (
    compute_cross_validated_bounds,
)
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.model.domains import AttributeDomain
from sevgui.model.prediction import BatchPrediction, predict_batch
from sevgui.model.prediction_warnings import PredictionWarning, StateReason, build_text_column
from sevgui.model.single_state import StatePrediction
from sevgui.model.warning_rules import WARNING_SEPARATOR, WarningKind
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import AssessmentSettings
from sevgui.study.document import StudyDocument


class Verdict(StrEnum):
    """The security class of a state for one contingency."""

    INSECURE = "insecure"
    NOT_ASSESSED = "not assessed"
    UNCERTAIN = "uncertain"
    SECURE = "secure"
    DOES_NOT_APPLY = "does not apply"


VERDICTS = list(Verdict)  # worst first; a verdict's code is its index here
_INSECURE, _NOT_ASSESSED, _UNCERTAIN, _SECURE, _DOES_NOT_APPLY = range(len(VERDICTS))
_NO_BOUND_REASON = "The tree gives no bound for this state"
_COLLAPSE_REGION_REASON = "Too many states of this region collapsed"
_REFINED_SHORTFALL_REASON = "The refined estimate does not meet the criterion"


@dataclass(frozen=True)
class SecurityResult:
    """The verdict for one state and one contingency, with its reason and margins."""

    verdict: Verdict
    reason: str = ""
    post_margin: float = math.nan  # at the tree's estimate
    min_post_margin: float = math.nan  # at the one-sided bound


@dataclass(frozen=True, eq=False)
class BatchSecurityResult:
    """The verdicts for one contingency, with one array element for each state of a table."""

    verdict_codes: IntArray
    post_margin: FloatArray
    min_post_margin: FloatArray  # NaN if the state is not assessed
    reasons: list[StateReason]  # a state may have several

    def build_reason_column(self) -> pd.Categorical[str]:
        """Return the reason for each state; "" if it is plainly secure or the contingency does not apply."""
        return build_text_column(self.reasons, len(self.verdict_codes))


class _VerdictInputs(NamedTuple):
    """The values that verdicts depend on. Each array has one element for each state."""

    get_values: ValueGetter
    pre_margin: FloatArray
    estimate: FloatArray
    leaf: IntArray  # negative if the state reaches several leaves
    severity_bound: FloatArray
    warnings: Sequence[PredictionWarning]  # most serious first
    violation_groups: Sequence[BoundViolationGroup]
    absent_names: Sequence[str] = ()  # attributes on the decision path that the states omit


@dataclass(frozen=True)
class BacktestCounts:
    """Counts of "secure" verdicts on held-out states, and of those that were wrong."""

    secure_count: int = 0
    false_secure_count: int = 0
    collapsed_count: int = 0  # included in `false_secure_count`

    def __add__(self, other: BacktestCounts) -> BacktestCounts:
        return BacktestCounts(
            self.secure_count + other.secure_count,
            self.false_secure_count + other.false_secure_count,
            self.collapsed_count + other.collapsed_count,
        )

    def __str__(self) -> str:
        if not self.secure_count:
            return "No unseen state would be called secure."
        collapsed_text = f", {self.collapsed_count:,} of them a collapse" if self.collapsed_count else ""
        counts_text = f"{self.false_secure_count:,} of {self.secure_count:,}"
        return f'False "secure" on unseen states: {counts_text}{collapsed_text}.'


def build_classifiers(
    study: StudyDocument, progress: ProgressCallback = ignore_progress
) -> dict[str, SecurityClassifier]:
    """Return a classifier for every model, by severity."""
    classifiers = {}
    for index, (name, criterion) in enumerate(build_criteria(study).items()):
        progress(index / len(study.models), "Setting the bounds")
        classifiers[name] = SecurityClassifier(study, name, criterion)
    return classifiers


def describe_criterion(
    classifiers: Mapping[str, SecurityClassifier], assessment_settings: AssessmentSettings
) -> str:
    """Return the sentence that defines "secure"; "" if none of `classifiers` has a valid criterion."""
    criteria = (classifier.criterion for classifier in classifiers.values())
    return describe_criteria(criteria, assessment_settings.confidence)


class SecurityClassifier:
    """Assigns security verdicts from the predictions of one model."""

    def __init__(self, study: StudyDocument, severity: str, criterion: SecurityCriterion) -> None:
        model = study.models[severity]
        confidence = study.assessment_settings.confidence
        self.model = model
        self.criterion = criterion
        self.margin_column = criterion.margin_column
        self._study = study
        self._analysis = get_bound_analysis(model, confidence)
        self.outage_checker = self._analysis.outage_checker
        self.no_bound_reason = self._analysis.no_bound_reason
        self.severity_bounds = self._analysis.severity_bounds
        self.islanding = fit_islanding_estimator(
            model, study.table, self.outage_checker.indicators, confidence
        )
        self._required_domains = [
            AttributeDomain(name, ()) for name in dict(model.dataset.warning_categories)
        ]

    def with_criterion(self, criterion: SecurityCriterion) -> SecurityClassifier:
        """Return a copy that uses `criterion`, which has the same margin column, and shares the bounds."""
        classifier = copy(self)
        classifier.criterion = criterion
        return classifier

    def classify_state(self, values: Mapping[str, Any], prediction: StatePrediction) -> SecurityResult:
        """Return the verdict for one state, given its attribute `values` and the tree's `prediction`."""

        def get_value(domain: AttributeDomain) -> float:
            return domain.encode_value(values.get(domain.name))

        leaf = prediction.leaf
        margin_domain = self.criterion.margin_domain
        inputs = _VerdictInputs(
            get_value,
            np.array([get_value(margin_domain) if margin_domain else 0.0]),
            np.array([prediction.estimate]),
            leaf,
            self.severity_bounds[leaf],
            prediction.prediction_warnings,
            self._analysis.violation_groups,
            prediction.assumed_missing,
        )
        result = self._classify_states(inputs)
        return SecurityResult(
            VERDICTS[result.verdict_codes.item()],
            WARNING_SEPARATOR.join(reason.text for reason in result.reasons),
            result.post_margin.item(),
            result.min_post_margin.item(),
        )

    def apply_refined_estimate(
        self, result: SecurityResult, estimate: float, refined: float
    ) -> SecurityResult:
        """Downgrade a secure `result` to uncertain if `refined` leaves too little margin.

        Never upgrade it.
        """
        if result.verdict is Verdict.SECURE and self._has_refined_shortfall(
            result.post_margin, refined - estimate
        ):
            reason = WARNING_SEPARATOR.join(filter(None, [result.reason, _REFINED_SHORTFALL_REASON]))
            return replace(result, verdict=Verdict.UNCERTAIN, reason=reason)
        return result

    def classify_batch(
        self,
        batch: BatchPrediction,
        severity_bounds: FloatArray | None = None,
        violation_groups: list[BoundViolationGroup] | None = None,
    ) -> BatchSecurityResult:
        """Return the verdicts for all states in `batch`.

        `severity_bounds` (one for each state) and `violation_groups` override the classifier's own.
        """

        @cache
        def get_values(domain: AttributeDomain) -> FloatArray:
            values = domain.encode_from_table(batch.states)
            return values.astype(np.float32) if domain.is_categorical else values  # halves the cache

        outputs = batch.outputs
        inputs = _VerdictInputs(
            get_values,
            self._read_pre_margins(batch.states),
            outputs["estimate"],
            outputs["leaf"],
            self.severity_bounds[outputs["leaf"]] if severity_bounds is None else severity_bounds,
            batch.prediction_warnings,
            self._analysis.violation_groups if violation_groups is None else violation_groups,
        )
        result = self._classify_states(inputs)
        if "refined" in outputs:
            has_shortfall = self._has_refined_shortfall(
                result.post_margin, outputs["refined"] - outputs["estimate"]
            )
            downgraded_states = np.flatnonzero(has_shortfall & (result.verdict_codes == _SECURE))
            result.verdict_codes[downgraded_states] = _UNCERTAIN
            result.reasons.append(StateReason(_REFINED_SHORTFALL_REASON, downgraded_states))
        return result

    def run_backtest(self) -> BacktestCounts:
        """Count "secure" verdicts on the held-out states and on all excluded collapses.

        The held-out states are the test set, or else the cross-validated states. No state is classified using
        a violation group that depends on that state.
        """
        if self.no_bound_reason or self.criterion.invalid_reason:
            return BacktestCounts()
        dataset = self.model.dataset
        robust_groups = [group for group in self._analysis.violation_groups if group.is_robust]
        if len(dataset.test_rows):
            secure_rows = self._find_secure_rows(dataset.test_rows, None, self._analysis.violation_groups)
        else:
            secure_rows = self._find_secure_rows(
                *compute_cross_validated_bounds(self.model, self._analysis.confidence), []
            )
        secure_collapsed_rows = self._find_secure_rows(dataset.collapsed_rows, None, robust_groups)
        distances = compute_true_distances(self._study, self.model.severity, self.criterion, dataset.table)
        is_collapsed = np.isin(secure_rows, self._analysis.collapsed_rows)
        is_false_secure = distances.filled(np.nan)[secure_rows] < 0
        missed_count = len(secure_collapsed_rows)
        return BacktestCounts(
            secure_count=len(secure_rows) + missed_count,
            false_secure_count=int(is_false_secure.sum()) + missed_count,
            collapsed_count=int(is_collapsed.sum()) + missed_count,
        )

    def _find_secure_rows(
        self, rows: IntArray, severity_bounds: FloatArray | None, violation_groups: list[BoundViolationGroup]
    ) -> IntArray:
        """Return those of the table's `rows` that the unrefined model classifies as secure."""
        if not len(rows):
            return rows
        model = self.model.without_refinement() if self.model.refinement else self.model
        batch = predict_batch(model, model.dataset.table.iloc[rows])
        return np.compress(
            self.classify_batch(batch, severity_bounds, violation_groups).verdict_codes == _SECURE, rows
        )

    def _classify_states(self, inputs: _VerdictInputs) -> BatchSecurityResult:
        """Return the verdicts. Every verdict, for one state or for a table, is decided here."""
        result = self._compare_with_criterion(inputs)
        if self.islanding:
            codes = result.verdict_codes
            losses = self.islanding.estimate_load_loss(inputs.get_values, inputs.leaf, codes != _NOT_ASSESSED)
            losses[codes == _DOES_NOT_APPLY] = 0.0
            codes[losses > self.criterion.allowed_load_loss] = _INSECURE
            result.reasons[:0] = iter_islanding_reasons(losses, self.criterion.allowed_load_loss)
        return result

    def _compare_with_criterion(self, inputs: _VerdictInputs) -> BatchSecurityResult:
        """Return the verdicts that follow from the tree's estimates and bounds."""
        state_count = len(inputs.estimate)
        post_margin = self.criterion.compute_post_margin(inputs.pre_margin, inputs.estimate)
        is_implausible = inputs.pre_margin > self.criterion.valid_margin_range[1]
        post_margin[np.isinf(post_margin) | is_implausible] = np.nan
        verdict_codes = np.full(state_count, _NOT_ASSESSED)
        is_assessed = np.ones(state_count, np.bool_)
        for warning in inputs.warnings:
            if warning.kind is WarningKind.DOES_NOT_APPLY:
                verdict_codes[warning.state_indices] = _DOES_NOT_APPLY
                post_margin[warning.state_indices] = np.nan
                is_assessed[warning.state_indices] = False
        reasons = assign_first_reasons(self._iter_not_assessed_reasons(inputs, is_assessed), is_assessed)
        if not np.count_nonzero(is_assessed):
            return BatchSecurityResult(verdict_codes, post_margin, np.full(state_count, np.nan), reasons)

        min_post_margin = self.criterion.compute_post_margin(inputs.pre_margin, inputs.severity_bound)
        min_post_margin[~is_assessed] = np.nan
        is_unadjusted = is_assessed.copy()
        for mask, excess, text in self._iter_bound_adjustments(inputs):
            state_indices = (mask & is_unadjusted).nonzero()[0]
            if len(state_indices):
                is_unadjusted[state_indices] = False
                min_post_margin[state_indices] -= excess
                is_not_secure = self.criterion.is_insufficient(
                    np.minimum(post_margin[state_indices], min_post_margin[state_indices])
                )
                if is_not_secure.any():
                    reasons.append(StateReason(text, state_indices[is_not_secure]))
        verdict_codes[is_assessed] = _SECURE
        verdict_codes[self.criterion.is_insufficient(min_post_margin)] = _UNCERTAIN
        verdict_codes[self.criterion.is_insufficient(post_margin) & is_assessed] = _INSECURE
        return BatchSecurityResult(verdict_codes, post_margin, min_post_margin, reasons)

    def _iter_not_assessed_reasons(
        self, inputs: _VerdictInputs, is_candidate: BoolArray
    ) -> Iterator[PredictionWarning | StateReason]:
        """Yield the reasons why states cannot be assessed, in order of precedence.

        The caller clears the mask `is_candidate` as it goes, which spares the later checks those states.
        """
        if self.criterion.invalid_reason:
            yield StateReason(self.criterion.invalid_reason, is_candidate.nonzero()[0])
        margin_domain = self.criterion.margin_domain
        if margin_domain:
            text = f'The pre-contingency margin is not given: no value for "{margin_domain.name}"'
            yield StateReason(text, (~np.isfinite(inputs.pre_margin)).nonzero()[0])
        yield from inputs.warnings
        if margin_domain:
            low, high = self.criterion.valid_margin_range
            # A margin that is too low for the criterion is insecure, however unusual it is.
            is_sufficient = ~self.criterion.is_insufficient(
                self.criterion.compute_post_margin(inputs.pre_margin, inputs.estimate)
            )
            is_outside = (inputs.pre_margin > high) | ((inputs.pre_margin < low) & is_sufficient)
            text = f'"{margin_domain.name}" is far outside the learned range ({margin_domain.range_text})'
            yield StateReason(text, is_outside.nonzero()[0])
        if self.no_bound_reason:
            yield StateReason(self.no_bound_reason, is_candidate.nonzero()[0])
        is_missing_by_name = {
            domain.name: np.isnan(inputs.get_values(domain)) for domain in self._required_domains
        }
        is_missing_by_name |= dict.fromkeys(inputs.absent_names, is_candidate)
        if any(map(np.count_nonzero, is_missing_by_name.values())):
            is_missing = np.array([mask & is_candidate for mask in is_missing_by_name.values()])
            state_indices = is_missing.any(axis=0).nonzero()[0]
            yield from iter_missing_value_reasons(
                "The state does not give",
                list(is_missing_by_name),
                is_missing[:, state_indices],
                state_indices,
            )
        yield from self.outage_checker.iter_excess_reasons(inputs.get_values, is_candidate)
        has_no_bound = (inputs.leaf < 0) | ~np.isfinite(inputs.severity_bound)
        yield StateReason(_NO_BOUND_REASON, has_no_bound.nonzero()[0])

    def _iter_bound_adjustments(self, inputs: _VerdictInputs) -> Iterator[tuple[BoolArray, float, str]]:
        """Yield (state mask, amount by which to widen the bound, reason), in order of precedence."""
        yield self._analysis.has_excess_collapses[inputs.leaf], math.inf, _COLLAPSE_REGION_REASON
        for group in inputs.violation_groups:
            yield group.matches_states(inputs.get_values), group.excess, group.text

    def _has_refined_shortfall(
        self, post_margin: FloatArray | float, correction: FloatArray | float
    ) -> BoolArray:
        """Return where `post_margin` is insufficient once `correction` is added to the severity."""
        return self.criterion.is_insufficient(post_margin + self.criterion.sign * correction)

    def _read_pre_margins(self, states: pd.DataFrame) -> FloatArray:
        """Return each state's pre-contingency margin: NaN if missing, and 0 if the criterion needs none."""
        margin_domain = self.criterion.margin_domain
        if margin_domain is None:
            return np.zeros(len(states))
        return margin_domain.encode_from_table(match_columns(states, [margin_domain.name]))
