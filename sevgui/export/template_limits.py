"""Template code of an exported module of operating limits. The code below the line of dashes is copied.

It duplicates sevgui.assessment.operating_limits.evaluation for one state, with the standard library only.
"""

import math
from collections.abc import Callable
from typing import Any

from sevgui.export.template_state import _UNKNOWN_CATEGORY, _normalize_state, _parse_values

# Placeholders: the exported module defines these.
LIMITED_ATTRIBUTE = ""
IS_UPPER = True
LIMIT_DECIMAL_COUNT = 0
REGIONS: list[dict[str, Any]] = []
OUTAGE_COUNT_LIMITS: list[dict[str, Any]] = []
OTHER_RANGES: list[tuple[str, float, float]] = []
PIPELINE_STEPS: list[Callable[[dict[str, Any]], list[str]]] = []


# ----------------------------------------------------------------------------------------------------
def evaluate_limit(state: dict[str, Any]) -> dict[str, Any]:
    """Return is_within, limit, headroom, warning and region for `state`, a dict keyed by attribute name."""
    normalized_state = _normalize_state(state)
    failed_filters = [text for step in PIPELINE_STEPS for text in step(normalized_state)]
    values = _parse_values(normalized_state)
    region_number = _find_region_number(values)
    warnings = [f"The study covers only states where {text}" for text in failed_filters]
    warnings += _list_coverage_warnings(values, region_number)
    limit = math.nan
    headroom = math.nan
    if region_number and not warnings:
        region = REGIONS[region_number - 1]
        limit = _compute_limit(values, region)
        value = values.get(LIMITED_ATTRIBUTE, math.nan)
        headroom = limit - value if IS_UPPER else value - limit
        warnings = _list_missing_warnings(values, [LIMITED_ATTRIBUTE])
        if headroom >= 0:
            warnings += _list_range_warnings(values, [region["attribute_range"]])
    return {
        "is_within": not warnings and headroom >= 0,
        "limit": limit,
        "headroom": math.nan if warnings else headroom,
        "warning": warnings[0] if warnings else "",
        "region": region_number,
    }


def _find_region_number(values: dict[str, Any]) -> int | None:
    for region_number, region in enumerate(REGIONS, 1):
        if any(_count_failures(values, conditions) == 0 for conditions in region["alternatives"]):
            return region_number
    return None


def _count_failures(values: dict[str, Any], conditions: list[tuple[str, tuple[str, ...]]]) -> int:
    """Return how many of `conditions` do not hold. A missing status fails its condition."""
    return sum(values.get(name) not in categories for name, categories in conditions)


def _compute_limit(values: dict[str, Any], region: dict[str, Any]) -> float:
    limit = float(region["constant"])
    for name, category, coefficient in region["terms"]:
        limit += coefficient * (values[name] if category is None else values[name] == category)
    _, low, high = region["attribute_range"]
    return round(float(min(limit, high) if IS_UPPER else max(limit, low)), LIMIT_DECIMAL_COUNT)


def _list_coverage_warnings(values: dict[str, Any], region_number: int | None) -> list[str]:
    """Return the reasons for which a state has no limit."""
    warnings = [
        f'"{name}" has a status that the limits don\'t cover'
        for name, value in values.items()
        if value is _UNKNOWN_CATEGORY
    ]
    if region_number:
        region = REGIONS[region_number - 1]
        if region["constant"] is None:
            warnings.append(f"Region {region_number} has no limit: {region['no_limit_reason']}")
        warnings += _list_missing_warnings(values, [name for name, _, _ in region["terms"]])
        warnings += _list_range_warnings(values, region["term_ranges"])
    else:
        for region in REGIONS:
            for conditions in region["alternatives"]:
                warnings += _list_missing_warnings(values, [name for name, _ in conditions])
        warnings.append("No region of the limits covers this topology")
    for group in OUTAGE_COUNT_LIMITS:
        if _count_failures(values, group["in_service"]) > group["max_count"]:
            warnings += _list_missing_warnings(values, [name for name, _ in group["in_service"]])
            warnings.append(
                f"More than {group['max_count']} of the {group['name']} are out, which no learning state had"
            )
    return warnings + _list_range_warnings(values, OTHER_RANGES)


def _list_missing_warnings(values: dict[str, Any], names: list[str]) -> list[str]:
    return [f'"{name}" is needed' for name in names if name not in values]


def _list_range_warnings(values: dict[str, Any], ranges: list[tuple[str, float, float]]) -> list[str]:
    return [
        f'"{name}" is outside its valid range, {low:.15g} to {high:.15g}'
        for name, low, high in ranges
        if isinstance(values.get(name), float) and not low <= values[name] <= high
    ]
