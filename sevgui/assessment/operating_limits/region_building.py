"""A fitted equation as a stored region: its rounded limit, valid ranges and limiting contingency."""

import math
from dataclasses import replace

import numpy as np

from sevgui.array_types import FloatArray, IntArray
from sevgui.assessment.operating_limits.calibration import compute_region_factor
from sevgui.assessment.operating_limits.region_fitting import MIN_REGION_SIZE, LimitProblem, RegionFit
from sevgui.data.inference.own_headers import (
    LIMITING_ELEMENT_PREFIX,
    LOAD_LOST_PREFIX,
    ResultQuantity,
    get_load_lost_column,
    parse_own_header,
)
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import round_down
from sevgui.model.severity_kinds import SeverityKind
from sevgui.model.warning_rules import RANGE_TOLERANCE
from sevgui.study.operating_limits import LimitRegion, StatusCondition, ValidRange

type Alternatives = tuple[tuple[StatusCondition, ...], ...]

_NEAR_LIMIT_FRACTION = 0.25  # of a region's states: those that name its limiting contingency


def find_region_indices(problem: LimitProblem, alternatives: Alternatives) -> IntArray:
    """Return the indices of the states of `problem` that are in the region."""
    return np.flatnonzero(problem.data.columns.match_alternatives(alternatives)[problem.target.rows])


def build_region(
    problem: LimitProblem, alternatives: Alternatives, fit: RegionFit | None, confidence: float, factor: float
) -> LimitRegion:
    """Return the region whose limit is `fit`, lowered by at least `factor` spreads. It has no record yet."""
    target = problem.target
    indices = find_region_indices(problem, alternatives)
    region = LimitRegion(alternatives, state_count=len(indices))
    if len(indices):
        severity, cause = _find_limiting_contingency(problem, indices)
        region = replace(region, limiting_severity=severity, limiting_cause=cause)
    if fit is None:
        reason = f"too few independent states ({len(indices)}; a limit needs {MIN_REGION_SIZE})"
        return replace(region, no_limit_reason=reason)
    values = target.values[indices]
    is_insecure = target.headroom[indices] < 0
    if is_insecure.all():
        return replace(region, no_limit_reason="no learning state is secure")
    if fit.has_safe_sign and is_insecure.any():
        return replace(region, no_limit_reason="the limited attribute has the opposite effect here")
    step = _get_resolution(target.values)
    offset = compute_region_factor(problem, fit, confidence, factor) * fit.spread
    highest_value = round_down(float(values.max()), step)
    constant = round_down(fit.intercept - offset, step)
    if not fit.terms:
        constant = min(constant, highest_value)
    sign = problem.sign
    attribute_range = build_valid_range(problem.settings.attribute, sign * values)
    if sign > 0:
        attribute_range = replace(attribute_range, high=max(highest_value, attribute_range.low))
    else:
        attribute_range = replace(attribute_range, low=min(0.0 - highest_value, attribute_range.high))
    if min(highest_value, float(fit.held_out_limits.max()) - offset) < values.min():
        return replace(region, no_limit_reason="no value in the learned range is secure at this confidence")
    rows = target.rows[indices]
    return replace(
        region,
        constant=sign * constant + 0.0,
        derived_constant=sign * constant + 0.0,
        terms=tuple(replace(term, coefficient=sign * term.coefficient) for term in fit.terms),
        attribute_range=attribute_range,
        term_ranges=tuple(
            build_valid_range(term.attribute, problem.data.columns.get_values(term.attribute)[rows])
            for term in fit.terms
            if term.category is None
        ),
    )


def build_valid_range(name: str, values: FloatArray) -> ValidRange:
    """Return the range of the finite `values`, widened by RANGE_TOLERANCE but not across zero."""
    values = values[np.isfinite(values)]
    low = float(values.min())
    high = float(values.max())
    if low == high:
        return ValidRange(name, low, high)
    step = _get_resolution(values)
    tolerance = RANGE_TOLERANCE * (high - low)
    wide_low = round_down(low - tolerance, step)
    wide_high = 0.0 - round_down(-high - tolerance, step)
    return ValidRange(
        name, max(wide_low, 0.0) if low >= 0 else wide_low, min(wide_high, 0.0) if high <= 0 else wide_high
    )


def _get_resolution(values: FloatArray) -> float:
    """Return the power of ten that divides the range of `values` into 200 to 2,000 steps."""
    return float(f"1e{math.floor(math.log10(np.ptp(values) / 200))}")


def _find_limiting_contingency(problem: LimitProblem, indices: IntArray) -> tuple[str, str]:
    """Return the severity that is most often the worst in the states nearest their limit, and its cause."""
    target = problem.target
    data = problem.data
    order = np.argsort(np.abs(target.headroom[indices]), kind="stable")
    near_indices = indices[order[: math.ceil(_NEAR_LIMIT_FRACTION * len(indices))]]
    severity_index = int(np.bincount(target.limiting_indices[near_indices]).argmax())
    severity = list(data.criteria)[severity_index]
    rows = target.rows[near_indices[target.limiting_indices[near_indices] == severity_index]]
    states = data.table.iloc[rows]
    load_lost_column = get_load_lost_column(severity)
    criterion = data.criteria[severity]
    load_lost = AttributeDomain(load_lost_column).encode_from_table(states)
    if (load_lost > criterion.allowed_load_loss).mean() > 0.5:
        return severity, "islanded load"
    if np.isneginf(data.distances[severity_index, rows]).mean() > 0.5:
        return severity, "collapse"
    header = parse_own_header(severity)
    cause = "level" if criterion.kind is SeverityKind.LEVEL else "margin"
    if header and header.quantity not in (ResultQuantity.SEVERITY, ResultQuantity.POST_MARGIN):
        cause = header.quantity.removesuffix(":").lower()
    contingency = load_lost_column.removeprefix(LOAD_LOST_PREFIX).removesuffix(" [MW]")
    element_column = f"{LIMITING_ELEMENT_PREFIX}{contingency}"
    if element_column in states.columns and states[element_column].notna().any():
        cause += f": {states[element_column].mode().iloc[0]}"
    return severity, cause
