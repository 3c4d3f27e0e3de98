"""Edits of operating limits. Each returns new limits whose records describe them as edited.

No edit can move a limit past its confidence bound: a constant moves only to the safe side of the derived one,
and a dropped term or a merge refits the region.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from numbers import Integral

from sevgui.assessment.operating_limits.learning_data import LimitData, load_limit_data
from sevgui.assessment.operating_limits.records import update_records
from sevgui.assessment.operating_limits.region_building import (
    Alternatives,
    build_region,
)
from sevgui.assessment.operating_limits.region_fitting import build_limit_problem
from sevgui.assessment.operating_limits.region_narrowing import fit_narrowed_region
from sevgui.assessment.operating_limits.staleness import require_current_limits
from sevgui.errors import InputError
from sevgui.model.number_formatting import format_exact, round_down
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitRegion, LimitTerm, OperatingLimits, StatusCondition


def set_limit(
    study: StudyDocument, limits: OperatingLimits, region_index: int, constant: float
) -> OperatingLimits:
    """Return `limits` with the fixed limit of a region, or the constant of its equation, at `constant`."""
    region = get_region(limits, region_index)
    if region.constant is None:
        raise InputError(f"Region {region_index + 1} has no limit to change: {region.no_limit_reason}.")
    bound = region.constant if region.derived_constant is None else region.derived_constant
    if limits.sign * (constant - bound) > 0:
        raise InputError(
            f"{format_exact(constant)} is {'above' if limits.is_upper else 'below'} {format_exact(bound)}, "
            f"the derived value for region {region_index + 1}, and would not hold at the stated confidence."
        )
    edited_region = _replace_constant(region, float(constant))
    return _replace_regions(_load_current_data(study, limits), limits, {region_index: edited_region})


def round_limit(
    study: StudyDocument, limits: OperatingLimits, region_index: int | None, step: float
) -> OperatingLimits:
    """Return `limits` with a region's constant, or all if None, at a multiple of `step` on the safe side."""
    if not 0 < step < math.inf:
        raise InputError(f"The step to round to must be a positive number, not {step}.")
    regions = {}
    for index in range(len(limits.regions)) if region_index is None else [region_index]:
        region = get_region(limits, index)
        if region.constant is not None:
            constant = limits.sign * round_down(limits.sign * region.constant, step) + 0.0
            regions[index] = _replace_constant(region, constant)
    return _replace_regions(_load_current_data(study, limits), limits, regions)


def drop_term(
    study: StudyDocument, limits: OperatingLimits, region_index: int, term_index: int
) -> OperatingLimits:
    """Return `limits` with the equation of a region refitted to its other terms."""
    region = get_region(limits, region_index)
    if not 0 <= term_index < len(region.terms):
        raise InputError(f"Region {region_index + 1} has no term {term_index + 1}.")
    terms = [term for index, term in enumerate(region.terms) if index != term_index]
    data = _load_current_data(study, limits)
    refitted_region = _refit_region(data, limits, region.alternatives, terms)
    return _replace_regions(data, limits, {region_index: refitted_region})


def merge_regions(
    study: StudyDocument, limits: OperatingLimits, region_indices: Iterable[int]
) -> OperatingLimits:
    """Return `limits` with one refitted region, at the first of `region_indices`, in place of them all."""
    indices = sorted(set(region_indices))
    if len(indices) < 2:
        raise InputError("Choose two or more regions to merge.")
    alternatives = [conditions for index in indices for conditions in get_region(limits, index).alternatives]
    data = _load_current_data(study, limits)
    merged_region = _refit_region(data, limits, _simplify_alternatives(alternatives, limits), None)
    return _replace_regions(data, limits, {**dict.fromkeys(indices), indices[0]: merged_region})


def get_region(limits: OperatingLimits, region_index: int) -> LimitRegion:
    """Return the region at `region_index`, or raise InputError."""
    if not isinstance(region_index, Integral) or not 0 <= region_index < len(limits.regions):
        raise InputError(f"There is no region {region_index + 1}: they are 1 to {len(limits.regions)}.")
    return limits.regions[region_index]


def _load_current_data(study: StudyDocument, limits: OperatingLimits) -> LimitData:
    require_current_limits(study.with_operating_limits(limits))
    return load_limit_data(study)


def _replace_constant(region: LimitRegion, constant: float) -> LimitRegion:
    if constant == region.constant:
        return region
    return replace(region, constant=constant, is_edited=True, verified_record=None)


def _refit_region(
    data: LimitData, limits: OperatingLimits, alternatives: Alternatives, terms: list[LimitTerm] | None
) -> LimitRegion:
    """Return the region fitted to `terms`, or to any of the allowed terms if that is None."""
    if data.statuses != limits.statuses:
        raise InputError("The trees' attributes changed after the limits were derived. Derive them again.")
    problem = build_limit_problem(data, limits.settings)
    alternatives, fit = fit_narrowed_region(
        problem, alternatives, limits.outage_count_limits, limits.settings.max_terms, terms
    )
    region = build_region(problem, alternatives, fit, limits.confidence, limits.bound_factor)
    return replace(region, is_edited=True)


def _replace_regions(
    data: LimitData, limits: OperatingLimits, replacements: Mapping[int, LimitRegion | None]
) -> OperatingLimits:
    """Return `limits` with `replacements` by index, where None removes a region, and with new records."""
    regions = (replacements.get(index, region) for index, region in enumerate(limits.regions))
    return update_records(data, replace(limits, regions=tuple(filter(None, regions))))


def _simplify_alternatives(
    alternatives: list[tuple[StatusCondition, ...]], limits: OperatingLimits
) -> Alternatives:
    """Return `alternatives` with each pair that differs in one status only joined into one."""
    all_categories = {status.attribute: status.categories for status in limits.statuses}
    for first, second in combinations(alternatives, 2):
        differences = set(first) ^ set(second)
        names = {condition.attribute for condition in differences}
        if len(differences) != 2 or len(names) != 1:
            continue
        name = names.pop()
        joined_categories = {category for condition in differences for category in condition.categories}
        categories = tuple(category for category in all_categories[name] if category in joined_categories)
        joined = tuple(condition for condition in first if condition.attribute != name)
        if categories != all_categories[name]:
            joined += (StatusCondition(name, categories),)
        others = [conditions for conditions in alternatives if conditions not in (first, second)]
        return _simplify_alternatives([joined, *others], limits)
    return tuple(alternatives)
