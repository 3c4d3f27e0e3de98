"""The part of a verdict that depends only on the model and the confidence, computed once for each."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.security.bound_violations import BoundViolationGroup, find_violation_groups
from sevgui.assessment.security.outages import OutageCountChecker
from sevgui.assessment.security.security_bounds import (
    compute_cross_validated_bounds,
    compute_severity_bounds,
    find_imputed_collapse_rows,
    find_no_bound_reason,
)
from sevgui.model.prediction import predict_batch
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.model.warning_rules import WarningKind


@dataclass(frozen=True, eq=False)
class BoundAnalysis:
    """A model's one-sided bounds at `confidence`, and where they can't be trusted."""

    confidence: float
    outage_checker: OutageCountChecker
    collapsed_rows: IntArray  # excluded or imputed
    no_bound_reason: str
    severity_bounds: FloatArray  # by node; NaN if there is a `no_bound_reason`
    has_excess_collapses: BoolArray  # by node
    violation_groups: list[BoundViolationGroup]


# An analysis must not refer to its model, or the entry would never be released.
_latest_analyses = WeakKeyDictionary[SeverityModel, BoundAnalysis]()


def get_bound_analysis(model: SeverityModel, confidence: float) -> BoundAnalysis:
    """Return the analysis of `model` at `confidence`. The latest one of each model is cached."""
    analysis = _latest_analyses.get(model)
    if analysis is None or analysis.confidence != confidence:
        outage_checker = analysis.outage_checker if analysis else OutageCountChecker(model.dataset)
        analysis = _analyze_bounds(model, confidence, outage_checker)
        _latest_analyses[model] = analysis
    return analysis


def _analyze_bounds(
    model: SeverityModel, confidence: float, outage_checker: OutageCountChecker
) -> BoundAnalysis:
    collapsed_rows = np.concatenate([model.dataset.collapsed_rows, find_imputed_collapse_rows(model)])
    no_bound_reason = find_no_bound_reason(model, confidence)
    if no_bound_reason:
        severity_bounds = np.full(len(model.tree), np.nan)
        has_excess_collapses = np.zeros(len(model.tree), np.bool_)
        violation_groups: list[BoundViolationGroup] = []
    else:
        severity_bounds = compute_severity_bounds(model, confidence)
        unwarned_rows, has_excess_collapses = _find_unwarned_collapses(model, collapsed_rows, 1 - confidence)
        violation_groups = _find_groups(model, confidence, outage_checker, unwarned_rows)
    return BoundAnalysis(
        confidence,
        outage_checker,
        collapsed_rows,
        no_bound_reason,
        severity_bounds,
        has_excess_collapses,
        violation_groups,
    )


def _find_unwarned_collapses(
    model: SeverityModel, collapsed_rows: IntArray, risk: float
) -> tuple[IntArray, BoolArray]:
    """Return the `collapsed_rows` that get no warning, and a mask of the nodes with too many for `risk`."""
    if not len(collapsed_rows):
        return collapsed_rows, np.zeros(len(model.tree), np.bool_)
    dataset = model.dataset
    unrefined_model = model.without_refinement() if model.refinement else model
    batch = predict_batch(unrefined_model, dataset.table.iloc[collapsed_rows])
    has_no_warning = ~batch.get_warning_mask(WarningKind.COLLAPSE)
    leaves = batch.outputs["leaf"][has_no_warning]
    state_counts = model.tree["count"] * (1 + len(dataset.test_rows) / len(dataset.learning_rows))
    collapse_counts = np.bincount(leaves[leaves >= 0], minlength=len(model.tree))
    return collapsed_rows[has_no_warning], collapse_counts > state_counts * risk / 2


def _find_groups(
    model: SeverityModel, confidence: float, outage_checker: OutageCountChecker, collapsed_rows: IntArray
) -> list[BoundViolationGroup]:
    """Return the groups in which bound violations or `collapsed_rows` exceed the allowed risk."""
    dataset = model.dataset
    rows, severity_bounds = compute_cross_validated_bounds(model, confidence)
    excess = np.full(len(dataset.partition), np.nan)
    excess[rows] = get_severity_sign(model) * (dataset.target.severity[rows] - severity_bounds)
    excess[np.setdiff1d(collapsed_rows, dataset.test_rows)] = np.inf
    rows = np.flatnonzero(~np.isnan(excess))
    return find_violation_groups(dataset, outage_checker, rows, excess[rows], 1 - confidence)
