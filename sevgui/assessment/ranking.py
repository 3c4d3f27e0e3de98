"""The ranking of all contingencies for one state, worst first."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

import pandas as pd

from sevgui.assessment.operating_state import StateEstimate, estimate_state
from sevgui.assessment.security.verdicts import (
    VERDICTS,
    SecurityClassifier,
    SecurityResult,
    Verdict,
)
from sevgui.data.columns import split_unit
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.model.ensemble.stacking import REFINED_COLUMNS
from sevgui.model.prediction_warnings import PredictionWarning
from sevgui.model.severity_kinds import SeverityKind, get_severity_kind
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import WARNING_SEPARATOR, WarningKind
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument

if TYPE_CHECKING:
    from sevgui.grid.verification.study_network import SimulatedSeverity


def format_with_interval(model: SeverityModel, estimate: float, low: float, high: float) -> str:
    """Format `estimate`, followed by its interval if `low` is finite."""
    formatter = model.formatter
    if not math.isfinite(low):
        return formatter(estimate)
    interval_text = f"{formatter.format_without_unit(low)} to {formatter.format_without_unit(high)}"
    return f"{formatter(estimate)} ({interval_text})"


def get_quantity_label(model: SeverityModel) -> str:
    """Return the name of the value that `model` estimates, to distinguish it from the margin left."""
    is_margin_loss = get_severity_kind(model) is SeverityKind.MARGIN_LOSS and not model.settings.low_is_severe
    return "Margin loss" if is_margin_loss else "Value"


def format_simulated_value(model: SeverityModel, value: float) -> str:
    """Format the simulated severity of a contingency that applies; NaN is a collapse."""
    return "collapse" if math.isnan(value) else model.formatter(value)


def format_verdict(model: SeverityModel, result: SecurityResult) -> str:
    """Format the verdict of `result`, followed by its post-contingency margin if that is finite."""
    if not math.isfinite(result.post_margin):
        return str(result.verdict)
    if get_severity_kind(model) is SeverityKind.LEVEL:
        side = "within" if result.post_margin >= 0 else "beyond"
        return f"{result.verdict}, {model.formatter(abs(result.post_margin))} {side} the limit"
    return f"{result.verdict}, {model.formatter(result.post_margin)} left"


@dataclass(frozen=True)
class SeverityScale:
    """A unit and a direction. Only severities on the same scale are ranked against each other."""

    unit: str
    low_is_severe: bool

    @classmethod
    def from_model(cls, model: SeverityModel) -> SeverityScale:
        return cls(split_unit(model.severity)[1], bool(model.settings.low_is_severe))

    def __str__(self) -> str:
        unit_text = self.unit or "no unit"
        return f"{unit_text}, low is severe" if self.low_is_severe else unit_text


@dataclass(frozen=True)
class RankingEntry:
    """The result of one contingency for one state."""

    model: SeverityModel
    estimate: float  # NaN where the contingency does not apply
    low: float
    high: float
    warnings: list[PredictionWarning]
    absent_attributes: list[str]  # needed by a split but not given by the state
    security_result: SecurityResult | None  # None if the ranking was made without verdicts
    refined: StateEstimate | None = None
    simulated: SimulatedSeverity | None = None  # if given, the verdict and the order rest on it

    @property
    def scale(self) -> SeverityScale:
        return SeverityScale.from_model(self.model)

    @property
    def is_applicable(self) -> bool:
        if self.simulated:
            return self.simulated.applies
        return not self.warnings or self.warnings[0].kind is not WarningKind.DOES_NOT_APPLY

    @property
    def may_collapse(self) -> bool:
        if self.simulated:
            return self.simulated.applies and math.isnan(self.simulated.value)
        return bool(self.warnings) and self.warnings[0].kind is WarningKind.COLLAPSE

    @property
    def refined_values(self) -> tuple[float, float, float]:
        """The refined estimate and its low and high bounds; NaN if there is none."""
        if self.refined is None:
            return math.nan, math.nan, math.nan
        return self.refined.refined, self.refined.refined_low, self.refined.refined_high

    @property
    def disagrees(self) -> bool:
        return self.refined is not None and self.refined.disagrees

    @property
    def refined_text(self) -> str:
        if math.isnan(self.refined_values[0]):
            return ""
        text = f"refined {format_with_interval(self.model, *self.refined_values)}"
        return f"{text}, disagrees" if self.disagrees else text

    @property
    def verdict_text(self) -> str:
        if self.security_result is None:
            return ""
        text = format_verdict(self.model, self.security_result)
        if self.simulated:
            return f"simulated {format_simulated_value(self.model, self.simulated.value)}: {text}"
        return text

    @property
    def description_lines(self) -> list[str]:
        """The severity name, estimates, verdict and notes, as lines of text."""
        estimate_text = format_with_interval(self.model, self.estimate, self.low, self.high)
        value_texts = (
            filter(None, [estimate_text, self.refined_text, self.verdict_text]) if self.is_applicable else ()
        )
        return [self.model.severity, *value_texts, *self.notes]

    @property
    def severity_key(self) -> tuple[bool, bool, float]:
        """A sort key that increases with severity; comparable only within one scale."""
        severity = self.estimate
        if self.simulated:
            severity = 0.0 if self.may_collapse else self.simulated.value
        signed_severity = -severity if self.model.settings.low_is_severe else severity
        return self.is_applicable, self.may_collapse, signed_severity if self.is_applicable else 0.0

    def describe_change_from(self, before: RankingEntry) -> str:
        """Describe how this entry differs from `before`, the same contingency's entry for another state."""
        if before.is_applicable != self.is_applicable:
            return "now applies" if self.is_applicable else "no longer applies"
        if self.severity_key == before.severity_key:
            return "none"
        increase = self.estimate - before.estimate
        direction = "worse" if self.severity_key > before.severity_key else "better"
        sign_text = "+" if increase > 0 else ""
        return f"{sign_text}{self.model.formatter(increase)}, {direction}"

    @property
    def notes(self) -> list[str]:
        """The warnings and reasons to display beside the values, most serious first."""
        if not self.is_applicable:
            return [warning.text for warning in self.warnings[:1]]
        texts = [warning.text for warning in self.warnings if warning.attribute not in self.absent_attributes]
        if self.absent_attributes:
            texts.append(
                f"A mean over several regions: no value for {format_quoted_list(self.absent_attributes, 2)}"
            )
        if self.security_result and (reason := self.security_result.reason):
            for warning in self.warnings:
                reason = reason.removesuffix(warning.text).removesuffix(WARNING_SEPARATOR)
            if reason:
                texts.insert(0 if self.simulated else len(texts), reason)
        if self.disagrees:
            texts.append("The refined estimate and the tree's disagree")
        return texts


@dataclass(frozen=True)
class ContingencyRanking:
    """The entries of all contingencies for `state`, worst first."""

    state: OperatingState
    entries: list[RankingEntry]
    classifiers: Mapping[str, SecurityClassifier]

    @property
    def margin_title(self) -> str:
        """The heading of the post-contingency margins. For a level, these are distances to its limit."""
        has_levels = any(
            classifier.criterion.kind is SeverityKind.LEVEL for classifier in self.classifiers.values()
        )
        return "Margin to the limit" if has_levels else "Post-contingency margin"

    def group_into_sections(self) -> list[tuple[str, list[RankingEntry]]]:
        """Return (title, entries) for each run of comparable entries.

        With one scale, the only title is "".
        """
        if len({entry.scale for entry in self.entries if entry.is_applicable}) < 2:
            return [("", self.entries)]

        def get_section_title(entry: RankingEntry) -> str:
            kind = "Possible collapse" if entry.may_collapse else "Severities"
            return f"{kind} ({entry.scale})" if entry.is_applicable else "Does not apply"

        return [(name, list(entries)) for name, entries in groupby(self.entries, get_section_title)]

    def compute_axis_ranges(self) -> dict[SeverityScale, tuple[float, float]]:
        """Return each scale's (low, high) range, which includes zero and all its estimates and bounds."""
        axis_ranges: dict[SeverityScale, tuple[float, float]] = {}
        for entry in self.entries:
            values = (entry.estimate, entry.low, entry.high, *entry.refined_values)
            finite_values = [*filter(math.isfinite, values), *axis_ranges.get(entry.scale, (0.0,))]
            axis_ranges[entry.scale] = min(finite_values), max(finite_values)
        return axis_ranges

    def count_verdicts(self) -> dict[Verdict, int]:
        """Return the count of each verdict that occurs, worst first."""
        counts = Counter(entry.security_result.verdict for entry in self.entries if entry.security_result)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    def with_refined_estimates(self, progress: ProgressCallback = ignore_progress) -> ContingencyRanking:
        """Return a copy with the refined estimates and their effect on the verdicts.

        The order is unchanged.
        """
        entries = []
        for index, entry in enumerate(self.entries):
            progress(index / len(self.entries), "Refining")
            if entry.is_applicable and entry.model.refinement is not None:
                state_estimate = estimate_state(entry.model, self.state)
                security_result = entry.security_result
                if security_result and not entry.simulated:
                    security_result = self.classifiers[entry.model.severity].apply_refined_estimate(
                        security_result, entry.estimate, state_estimate.refined
                    )
                entry = replace(entry, refined=state_estimate, security_result=security_result)
            entries.append(entry)
        return replace(self, entries=entries)

    def to_frame(self) -> pd.DataFrame:
        entries = self.entries
        columns: dict[str, list[object]] = {
            "severity": [entry.model.severity for entry in entries],
            **{name: [getattr(entry, name) for entry in entries] for name in ("estimate", "low", "high")},
            "warning": [
                WARNING_SEPARATOR.join(warning.text for warning in entry.warnings) for entry in entries
            ],
            "unit": [entry.scale.unit for entry in entries],
        }
        if any(entry.model.refinement is not None for entry in entries):
            for index, name in enumerate(REFINED_COLUMNS):
                columns[name] = [entry.refined_values[index] for entry in entries]
            columns["disagrees"] = [entry.disagrees for entry in entries]
        if any(entry.security_result for entry in entries):
            columns["margin_left"] = [
                entry.security_result.post_margin if entry.security_result else math.nan for entry in entries
            ]
            columns["least_left"] = [
                entry.security_result.min_post_margin if entry.security_result else math.nan
                for entry in entries
            ]
            columns["verdict"] = [
                str(entry.security_result.verdict) if entry.security_result else "" for entry in entries
            ]
            columns["reason"] = [
                entry.security_result.reason if entry.security_result else "" for entry in entries
            ]
        return pd.DataFrame(columns)


def require_models(study: StudyDocument) -> None:
    """Raise InputError if `study` has no trained model."""
    if not study.models:
        raise InputError("The study has no tree yet. Train one first.")
