"""Exclusion from a region of the rare statuses that its equation doesn't describe.

The confidence bound is an average over states. Without this step, a rare prior outage could be insecure every
time that it is allowed, and still fit within the risk.
"""

from collections.abc import Sequence

from scipy.special import bdtrc, ndtri

from sevgui.assessment.operating_limits.region_building import Alternatives, find_region_indices
from sevgui.assessment.operating_limits.region_fitting import LimitProblem, RegionFit, fit_region
from sevgui.study.operating_limits import LimitTerm, OutageCountLimit, StatusCondition

_TAIL_PROBABILITY = 0.01  # of a large error, if the errors are normal
_SIGNIFICANCE = 1e-3
_MIN_LARGE_ERROR_FRACTION = 0.25
_MIN_EVIDENCE_COUNT = 3  # with fewer states in the region, a status is judged by its effect in all regions


def fit_narrowed_region(
    problem: LimitProblem,
    alternatives: Alternatives,
    count_limits: Sequence[OutageCountLimit],
    max_terms: int,
    allowed_terms: list[LimitTerm] | None = None,
) -> tuple[Alternatives, RegionFit | None]:
    """Return `alternatives` without the statuses that their equation doesn't describe, and their fit."""
    fit = fit_region(problem, find_region_indices(problem, alternatives), max_terms, allowed_terms)
    if fit is None:
        return alternatives, None
    narrowed = alternatives
    for term in _list_undescribed_statuses(problem, fit):
        candidates = (_exclude_status(problem, conditions, term, count_limits) for conditions in narrowed)
        narrowed = tuple(conditions for conditions in candidates if conditions is not None) or narrowed
    if narrowed != alternatives:
        fit = fit_region(problem, find_region_indices(problem, narrowed), max_terms, allowed_terms)
    return narrowed, fit


def _list_undescribed_statuses(problem: LimitProblem, fit: RegionFit) -> list[LimitTerm]:
    """Return the statuses with which the equation is far too high, or may be and has too few states."""
    large_error = -ndtri(_TAIL_PROBABILITY) * fit.spread
    highest_value = problem.target.values[fit.indices].max()
    has_large_error = (fit.held_out_limits - fit.true_limits > large_error) & (
        fit.true_limits < highest_value
    )
    terms = []
    for index, term in enumerate(problem.data.status_terms):
        has_status = problem.target.status_matrix[fit.indices, index] == 1
        state_count = int(has_status.sum())
        error_count = int((has_status & has_large_error).sum())
        if state_count < _MIN_EVIDENCE_COUNT:
            is_undescribed = error_count > 0 or -problem.status_effects[index] > large_error
        else:
            is_undescribed = (
                error_count >= _MIN_LARGE_ERROR_FRACTION * state_count
                and bdtrc(error_count - 1, state_count, _TAIL_PROBABILITY) < _SIGNIFICANCE
            )
        if is_undescribed:
            terms.append(term)
    return terms


def _exclude_status(
    problem: LimitProblem,
    conditions: tuple[StatusCondition, ...],
    term: LimitTerm,
    count_limits: Sequence[OutageCountLimit],
) -> tuple[StatusCondition, ...] | None:
    """Return `conditions` without the category of `term`, or None if they allow no other category."""
    allowed = {status.attribute: status.categories for status in (*problem.data.statuses, *conditions)}
    if term.category not in allowed[term.attribute]:
        return conditions
    categories = tuple(category for category in allowed[term.attribute] if category != term.category)
    if not categories:
        return None
    with_status = allowed | {term.attribute: (term.category,)}
    for group in count_limits:
        outage_count = sum(
            set(condition.categories).isdisjoint(with_status[condition.attribute])
            for condition in group.in_service
        )
        if outage_count > group.max_count:  # such a state is refused already
            return conditions
    other_conditions = (condition for condition in conditions if condition.attribute != term.attribute)
    return (*other_conditions, StatusCondition(term.attribute, categories))
