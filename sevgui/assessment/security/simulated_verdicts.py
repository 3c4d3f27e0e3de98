"""Verdicts that rest on a simulated severity, and the summary of a study's verification record."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, nan

import numpy as np
import pandas as pd

from sevgui.assessment.security.criteria import SecurityCriterion
from sevgui.assessment.security.verdicts import SecurityResult, Verdict
from sevgui.data.inference.own_headers import ResultQuantity, parse_own_header
from sevgui.data.preprocessing.derived_severities import WORST_CASE
from sevgui.formatting import format_count
from sevgui.grid.verification.study_network import SimulatedSeverity, StudyNetwork
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.number_formatting import format_exact
from sevgui.study.document import StudyDocument
from sevgui.study.verification_record import VerifiedPair

_RECORD_COLUMNS = (
    "Verified",
    "Called secure",
    "False secure",
    "False insecure",
    "In interval [%]",
    "Mean error",
)


@dataclass(frozen=True, eq=False)
class RecordSummary:
    """How a study's present trees did on the verified pairs."""

    table: pd.DataFrame
    """A row for each severity that has a verified pair, indexed by its name."""
    text: str
    """Sentences on all trees together; "" if no pair is verified."""


def classify_simulated(criterion: SecurityCriterion, simulated: SimulatedSeverity) -> SecurityResult:
    """Return the verdict of a simulated result. It has no bound, so it is never uncertain."""
    if not simulated.applies:
        return SecurityResult(Verdict.DOES_NOT_APPLY)
    post_margin = float(criterion.compute_post_margin(simulated.pre_margin, simulated.value))
    reason = "Simulated"
    if isnan(simulated.value):
        verdict = Verdict.INSECURE
        reason += ": collapse"
    elif isnan(post_margin):
        verdict = Verdict.NOT_ASSESSED
        reason += f". {criterion.invalid_reason or 'The pre-contingency margin is unknown'}"
    else:
        verdict = Verdict.INSECURE if criterion.is_insufficient(post_margin) else Verdict.SECURE
        if simulated.limiting_element:
            reason += f", limited by {simulated.limiting_element}"
    if simulated.islanded_load > 0:
        is_excessive = simulated.islanded_load > criterion.allowed_load_loss
        reason += (
            f". Islands {simulated.islanded_load:.6g} MW of load, {'above' if is_excessive else 'within'} "
            f"the {format_exact(criterion.allowed_load_loss)} MW allowed"
        )
        if is_excessive:
            verdict = Verdict.INSECURE
    return SecurityResult(verdict, reason, post_margin, post_margin)


def list_simulated_sources(network: StudyNetwork, severity: str) -> list[str]:
    """Return the simulated columns that give `severity`: itself, or those it derives from; [] if none."""
    if severity in network.severities:
        return [severity]
    header = parse_own_header(severity)
    if header is None:
        return []
    quantity = ResultQuantity.SEVERITY if header.quantity is ResultQuantity.POST_MARGIN else header.quantity
    return [
        name
        for name in network.severities
        if (source := parse_own_header(name))
        and (source.quantity, source.unit) == (quantity, header.unit)
        and header.contingency in (source.contingency, WORST_CASE)
    ]


def combine_simulated(
    network: StudyNetwork, severity: str, results: Mapping[str, SimulatedSeverity]
) -> SimulatedSeverity:
    """Return the result of `severity`, given the `results` of its `list_simulated_sources`."""
    header = parse_own_header(severity)
    if severity in network.severities or header is None:
        return results[severity]
    sources = [results[name] for name in list_simulated_sources(network, severity)]
    sources = [source for source in sources if source.applies] or sources
    if header.quantity is ResultQuantity.POST_MARGIN:
        sources = [replace(source, value=source.pre_margin - source.value) for source in sources]
    sign = -1 if header.low_is_severe else 1
    worst = max(sources, key=lambda source: inf if isnan(source.value) else sign * source.value)
    return replace(worst, islanded_load=max(source.islanded_load for source in sources))


def combine_model_results(
    network: StudyNetwork, severities: Iterable[str], results: Mapping[str, SimulatedSeverity]
) -> dict[str, SimulatedSeverity]:
    """Return the result of each of `severities` that has sources, given the `results` of all columns."""
    return {
        severity: combine_simulated(network, severity, results)
        for severity in severities
        if list_simulated_sources(network, severity)
    }


def summarize_record(study: StudyDocument) -> RecordSummary:
    """Return the scores of the study's present trees. A tree that has changed since starts again."""
    pairs_by_tree: dict[tuple[str, str], list[VerifiedPair]] = {}
    for pair in study.verification_record.pairs:
        pairs_by_tree.setdefault((pair.severity, pair.model_fingerprint), []).append(pair)
    verified_severities = {severity for severity, _ in pairs_by_tree}
    pairs_by_severity = {
        severity: pairs
        for severity, model in study.models.items()
        if severity in verified_severities
        and (pairs := pairs_by_tree.get((severity, compute_fingerprint(model)), []))
    }
    table = pd.DataFrame(
        map(_score_pairs, pairs_by_severity.values()),
        index=pd.Index(list(pairs_by_severity), name="Severity"),
        columns=_RECORD_COLUMNS,
    )
    all_pairs = [pair for pairs in pairs_by_severity.values() for pair in pairs]
    return RecordSummary(table, _describe_pairs(all_pairs))


def _score_pairs(pairs: Sequence[VerifiedPair]) -> tuple[int, int, int, int, float, float]:
    """Return the values of `_RECORD_COLUMNS`."""
    verdicts = [(pair.tree_verdict, pair.simulated_verdict) for pair in pairs]
    in_interval = [pair.is_in_interval for pair in pairs if pair.is_in_interval is not None]
    errors = [
        abs(pair.estimate - pair.simulated)
        for pair in pairs
        if pair.estimate is not None and pair.simulated is not None
    ]
    return (
        len(pairs),
        sum(pair.tree_verdict == Verdict.SECURE for pair in pairs),
        verdicts.count((Verdict.SECURE, Verdict.INSECURE)),
        verdicts.count((Verdict.INSECURE, Verdict.SECURE)),
        100 * float(np.mean(in_interval)) if in_interval else nan,
        float(np.mean(errors)) if errors else nan,
    )


def _describe_pairs(pairs: Sequence[VerifiedPair]) -> str:
    if not pairs:
        return ""
    _, secure_count, false_secure_count, _, interval_percent, _ = _score_pairs(pairs)
    text = f"Record of {format_count(len(pairs), 'verified pair')}"
    if stored_count := sum(pair.is_stored_state for pair in pairs):
        text += f", {stored_count:,} of them from the study's own table"
    if secure_count:
        text += f'. False "secure": {false_secure_count:,} of {secure_count:,}.'
    else:
        text += ". The trees had called none of them secure."
    if not isnan(interval_percent):
        text += f" The prediction interval held {interval_percent:.0f} % of the simulated values."
    return text
