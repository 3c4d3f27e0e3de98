"""The text of operating limits, shared by the window, the commands and every export."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from sevgui.assessment.operating_limits.evaluation import StateLimit
from sevgui.assessment.security.criteria import SecurityCriterion
from sevgui.assessment.security.security_bounds import format_confidence
from sevgui.data.columns import split_unit
from sevgui.data.inference.own_headers import parse_own_header
from sevgui.formatting import format_count, format_list
from sevgui.model.number_formatting import append_unit, format_percent, round_down
from sevgui.study.operating_limits import (
    LimitRecord,
    LimitRegion,
    LimitTerm,
    OperatingLimits,
    StatusCondition,
    ValidRange,
    VerifiedRecord,
)

_MAX_LISTED_STATUSES = 60
_VIOLATION_SIGNIFICANCE = 0.01  # the chance that a region with the stated risk is reported as exceeding it


def format_limit_value(value: float, unit: str = "", safe_sign: int = 0) -> str:
    """Return `value` to about four significant digits with its unit, or a dash if it is not finite.

    A `safe_sign` of 1 rounds down, -1 rounds up, and 0 rounds to the nearest.
    """
    if not math.isfinite(value):
        return "–"
    decimal_count = max(0, 3 - math.floor(math.log10(abs(value)))) if value else 0
    if safe_sign:
        value = safe_sign * round_down(safe_sign * value, float(f"1e-{decimal_count}"))
    return append_unit(_format_exact(round(value, decimal_count)), unit)


def format_conditions(region: LimitRegion) -> str:
    """Return the conditions of `region`, such as "Line 5-8 in, Line 6-7 out"."""
    texts = (", ".join(map(_format_condition, conditions)) for conditions in region.alternatives)
    return "; or ".join(text or "All states" for text in texts)


def format_term(term: LimitTerm) -> str:
    """Return what the coefficient of `term` multiplies: "Regional compensation" or "(Line 14-15 out)"."""
    if term.category is None:
        return split_unit(term.attribute)[0]
    return f"({_format_condition(StatusCondition(term.attribute, (term.category,)))})"


def format_equation(limits: OperatingLimits, region: LimitRegion) -> str:
    """Return the limit of `region` with its exact coefficients, or "No limit: " and the reason."""
    if region.constant is None:
        return f"No limit: {region.no_limit_reason}"
    text = f"{limits.label} {'≤' if limits.is_upper else '≥'} {_format_exact(region.constant)}"
    for term in region.terms:
        operator = "−" if term.coefficient < 0 else "+"
        text += f" {operator} {_format_exact(abs(term.coefficient))} × {format_term(term)}"
    return append_unit(text, limits.unit)


def format_valid_ranges(region: LimitRegion) -> str:
    """Return the ranges of the limited attribute and the numeric terms in which the limit is valid."""
    if region.attribute_range is None:
        return ""
    return "; ".join(map(_format_range, [region.attribute_range, *region.term_ranges]))


def format_limiting_contingency(region: LimitRegion) -> str:
    """Return the limiting contingency with its cause, such as "line 3-4 (loading of Line 2-3)"."""
    header = parse_own_header(region.limiting_severity)
    name = split_unit(region.limiting_severity)[0]
    if header and header.contingency:
        name = header.contingency
    return f"{name} ({region.limiting_cause})" if region.limiting_cause else name


def format_record(record: LimitRecord) -> str:
    if not record.state_count:
        return "No unseen state"
    return (
        f"{record.insecure_allowed_count:,} of {record.insecure_count:,} insecure allowed, "
        f"{record.secure_refused_count:,} of {record.secure_count:,} secure refused"
    )


def format_verified_record(record: VerifiedRecord) -> str:
    return (
        f"{format_count(record.violation_count, 'violation')} in {format_count(record.state_count, 'state')}"
    )


def describe_verification(limits: OperatingLimits) -> str:
    """Return the sentences on the verified records of all regions, or "" if no region has one."""
    records = {
        number: region.verified_record
        for number, region in enumerate(limits.regions, 1)
        if region.verified_record
    }
    if not records:
        return ""
    total = VerifiedRecord(
        sum(record.state_count for record in records.values()),
        sum(record.violation_count for record in records.values()),
    )
    sentences = [f"Simulated just inside the limits: {format_verified_record(total)}."]

    def exceeds_risk(record: VerifiedRecord) -> bool:
        probability = bdtrc(record.violation_count - 1, record.state_count, 1 - limits.confidence)
        return bool(probability < _VIOLATION_SIGNIFICANCE)

    if numbers := [number for number, record in records.items() if exceeds_risk(record)]:
        sentences.append(f"That is more than the stated risk in {_format_region_numbers(numbers)}.")
    elif exceeds_risk(total):
        sentences.append("That is more than the stated risk.")
    if numbers := [
        number
        for number, region in enumerate(limits.regions, 1)
        if region.constant is not None and number not in records
    ]:
        sentences.append(f"Not verified: {_format_region_numbers(numbers)}.")
    return " ".join(sentences)


def describe_secure_state(criteria: Mapping[str, SecurityCriterion]) -> str:
    """Return the sentence that defines a secure state, with the value of each of `criteria`."""
    conditions = []
    for name, criterion in criteria.items():
        if criterion.limit is not None:
            header = parse_own_header(name)
            subject = f"the {header.quantity.removesuffix(':').lower()}" if header else f'"{name}"'
            value_text = append_unit(_format_exact(criterion.limit), criterion.unit)
            conditions.append(f"{subject} is {'at least' if criterion.sign > 0 else 'at most'} {value_text}")
        elif criterion.required_margin > 0:
            value_text = append_unit(_format_exact(criterion.required_margin), criterion.unit)
            conditions.append(f"at least {value_text} of margin is left")
        else:
            conditions.append("some margin is left")
    allowed_loss = max(criterion.allowed_load_loss for criterion in criteria.values())
    loss_text = f"at most {_format_exact(allowed_loss)} MW of" if allowed_loss else "no"
    conditions.append(f"{loss_text} load is islanded")
    conditions_text = format_list(dict.fromkeys(conditions), _MAX_LISTED_STATUSES)
    return f"A state is secure if, after each contingency that applies, {conditions_text}."


def describe_limits(limits: OperatingLimits) -> str:
    """Return the conclusion: the form and extent of `limits`, and their record."""
    means = [region.mean_limit for region in limits.regions if region.mean_limit is not None]
    direction = "Upper" if limits.is_upper else "Lower"
    text = (
        f"{direction} limits on {limits.label} in {format_count(len(limits.regions), 'region')}, "
        f"at {format_confidence(limits.confidence)} confidence"
    )
    if means:
        extent = format_limit_value(max(means), limits.unit, limits.sign)
        if min(means) < max(means):
            extent = f"from {format_limit_value(min(means), '', limits.sign)} to {extent}"
        has_terms = any(region.terms for region in limits.regions)
        text += f": {extent} on average" if has_terms else f": {extent}"
    sentences = [f"{text}."]
    if unlimited_count := sum(region.constant is None for region in limits.regions):
        sentences.append(f"No state is within limits in {format_count(unlimited_count, 'region')}.")
    record = limits.record
    allowed_text = f"{record.secure_count - record.secure_refused_count:,} of {record.secure_count:,} secure"
    if record.secure_count:
        allowed_text += f" ({format_percent(record.secure_allowed_fraction)})"
    sentences.append(
        f"Of {format_count(record.state_count, 'unseen state')}, they allow "
        f"{record.insecure_allowed_count:,} of {record.insecure_count:,} insecure and {allowed_text}."
    )
    return " ".join(filter(None, [*sentences, describe_verification(limits)]))


def describe_coverage(limits: OperatingLimits) -> list[str]:
    """Return sentences on the prior outages and other statuses that `limits` cover."""
    in_service = {
        condition.attribute: condition.categories
        for group in limits.outage_count_limits
        for condition in group.in_service
    }
    outage_texts = []
    sentences = []
    for status in limits.statuses:
        normal_categories = in_service.get(status.attribute, ())
        categories = tuple(
            category
            for category in _list_limited_categories(limits, status)
            if category not in normal_categories
        )
        if not categories:
            continue
        if not normal_categories:
            sentences.append(f"{status.attribute} may be {' or '.join(categories)}.")
        else:
            outage_texts.append(_format_condition(StatusCondition(status.attribute, categories)))
    if not outage_texts:
        return ["No prior outage is covered.", *sentences]
    count_texts = [f"{group.max_count} of the {group.name}" for group in limits.outage_count_limits]
    return [
        f"Prior outages covered: {format_list(outage_texts, _MAX_LISTED_STATUSES)}.",
        f"Out at once, at most: {format_list(count_texts, _MAX_LISTED_STATUSES)}.",
        *sentences,
    ]


def format_state_limit(limits: OperatingLimits, state_limit: StateLimit) -> str:
    """Return one line with a state's limit and headroom, or with the reason that it has none."""
    if math.isnan(state_limit.limit):
        return f"No operating limit. {state_limit.warning}."
    operator = "≤" if limits.is_upper else "≥"
    text = (
        f"Limit: {limits.label} {operator} {format_limit_value(state_limit.limit, limits.unit, limits.sign)}."
    )
    if math.isnan(state_limit.headroom):
        return f"{text} {state_limit.warning}."
    if state_limit.is_within:
        return f"{text} Headroom {format_limit_value(state_limit.headroom, limits.unit, 1)}."
    return f"{text} Exceeded by {format_limit_value(-state_limit.headroom, limits.unit, -1)}."


def build_rules_table(limits: OperatingLimits) -> pd.DataFrame:
    """Return a row for each region of `limits`; the column `region` numbers them from 1."""
    return pd.DataFrame(
        {
            "region": index + 1,
            "conditions": format_conditions(region),
            "equation": format_equation(limits, region),
            "mean_limit": math.nan if region.mean_limit is None else region.mean_limit,
            "count": region.state_count,
            "limiting_contingency": region.limiting_severity,
            "cause": region.limiting_cause,
            "valid_range": format_valid_ranges(region),
            "insecure": region.record.insecure_count,
            "insecure_allowed": region.record.insecure_allowed_count,
            "secure": region.record.secure_count,
            "secure_refused": region.record.secure_refused_count,
            "verified": region.verified_record.state_count if region.verified_record else 0,
            "violations": region.verified_record.violation_count if region.verified_record else math.nan,
        }
        for index, region in enumerate(limits.regions)
    )


def _format_region_numbers(numbers: list[int]) -> str:
    return f"{'region' if len(numbers) == 1 else 'regions'} {format_list(map(str, numbers), len(numbers))}"


def _list_limited_categories(limits: OperatingLimits, status: StatusCondition) -> list[str]:
    """Return the categories of `status` that any region with a limit allows."""
    allowed_categories: set[str] = set()
    for region in limits.regions:
        for conditions in region.alternatives if region.constant is not None else ():
            matches = (condition for condition in conditions if condition.attribute == status.attribute)
            allowed_categories.update(next(matches, status).categories)
    return [category for category in status.categories if category in allowed_categories]


def _format_condition(condition: StatusCondition) -> str:
    # "Line 5-8 1" would be ambiguous, so only "in" and "out" follow the name directly.
    is_plain = all(category.casefold() in ("in", "out") for category in condition.categories)
    return f"{condition.attribute}{' ' if is_plain else ' = '}{' or '.join(condition.categories)}"


def _format_range(valid_range: ValidRange) -> str:
    label, unit = split_unit(valid_range.attribute)
    return append_unit(f"{label} {_format_exact(valid_range.low)} to {_format_exact(valid_range.high)}", unit)


def _format_exact(value: float) -> str:
    """Return the shortest decimal text that equals `value`, with thousands separators and a minus sign."""
    whole, point, fraction = np.format_float_positional(abs(value), trim="-").partition(".")
    return f"{'−' if value < 0 else ''}{int(whole):,}{point}{fraction}"
