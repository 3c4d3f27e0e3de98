"""Derivation of operating limits from a study, in one form or in steps from the simplest."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from sevgui.assessment.operating_limits.calibration import compute_bound_factor
from sevgui.assessment.operating_limits.evaluation import evaluate_limits
from sevgui.assessment.operating_limits.learning_data import (
    MIN_CATEGORY_COUNT,
    PROXY_CORRELATION,
    list_candidate_terms,
    load_limit_data,
)
from sevgui.assessment.operating_limits.records import update_records
from sevgui.assessment.operating_limits.region_building import (
    build_region,
    build_valid_range,
)
from sevgui.assessment.operating_limits.region_fitting import LimitProblem, build_limit_problem
from sevgui.assessment.operating_limits.region_narrowing import fit_narrowed_region
from sevgui.assessment.operating_limits.region_tree import grow_regions
from sevgui.assessment.operating_limits.staleness import compute_criteria_digest, compute_table_digest
from sevgui.assessment.operating_limits.wording import describe_secure_state
from sevgui.assessment.security.coverage import describe_untrained
from sevgui.assessment.security.outages import build_element_groups
from sevgui.formatting import format_count, format_list, format_quoted_list
from sevgui.model.domains import AttributeDomain
from sevgui.model.service_indicators import list_service_indicators
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitSettings, OperatingLimits, OutageCountLimit, StatusCondition

# (max_terms, max_regions), simplest first; None is the default number of regions
_STEP_FORMS = ((0, 1), (0, 4), (0, None), (2, None), (4, None), (6, None), (10, 12))
DEFAULT_STEP_INDEX = _STEP_FORMS.index((6, None))


@dataclass(frozen=True)
class LimitStep:
    """One form of the limits. `gain` is how much further the mean limit reaches than the previous step's."""

    limits: OperatingLimits
    label: str
    mean_limit: float  # over the table's states; one without a limit counts as the safe end of the range
    gain: float


def derive_limits(
    study: StudyDocument, settings: LimitSettings, progress: ProgressCallback = ignore_progress
) -> OperatingLimits:
    """Return limits that hold for every criterion of `study`. Raise InputError if there can be none."""
    progress(0.0, "Reading the states")
    problem = build_limit_problem(load_limit_data(study), settings, scale_progress(progress, 0, 0.2))
    return _fit_limits(study, problem, settings, scale_progress(progress, 0.2, 1))


def derive_steps(
    study: StudyDocument, settings: LimitSettings, progress: ProgressCallback = ignore_progress
) -> list[LimitStep]:
    """Return the limits in each form from one fixed limit to a dozen equations, whatever form is set."""
    progress(0.0, "Reading the states")
    problem = build_limit_problem(load_limit_data(study), settings, scale_progress(progress, 0, 0.2))
    safe_end = problem.sign * float(problem.target.values.min())
    steps: list[LimitStep] = []
    progress = scale_progress(progress, 0.2, 1)
    for index, (max_terms, max_regions) in enumerate(_STEP_FORMS):
        step_progress = scale_progress(progress, index / len(_STEP_FORMS), (index + 1) / len(_STEP_FORMS))
        step_settings = replace(settings, max_terms=max_terms, max_regions=max_regions)
        limits = _fit_limits(study, problem, step_settings, step_progress)
        state_limits = np.nan_to_num(evaluate_limits(limits, problem.data.columns).limit, nan=safe_end)
        mean_limit = float(state_limits.mean())
        gain = limits.sign * (mean_limit - steps[-1].mean_limit) if steps else 0.0
        steps.append(LimitStep(limits, _describe_form(limits), mean_limit, gain))
    return steps


def _fit_limits(
    study: StudyDocument, problem: LimitProblem, settings: LimitSettings, progress: ProgressCallback
) -> OperatingLimits:
    data = problem.data
    confidence = float(settings.confidence or study.assessment_settings.confidence)
    region_conditions = grow_regions(
        problem, settings.max_terms, settings.max_region_count, scale_progress(progress, 0, 0.7)
    )
    count_limits = _build_outage_count_limits(study, problem)
    region_fits = []
    for index, conditions in enumerate(region_conditions):
        progress(0.7 + 0.3 * index / len(region_conditions), "Fitting the equations")
        region_fits.append(fit_narrowed_region(problem, (conditions,), count_limits, settings.max_terms))
    # A region where the attribute has the opposite effect would distort the errors of the others.
    fits = [fit for _, fit in region_fits if fit and not fit.has_safe_sign]
    factor = compute_bound_factor(problem, fits, confidence)
    learning_values = (
        (name, data.columns.get_values(name)[data.is_learning])
        for name in data.numeric_names
        if name != settings.attribute
    )
    limits = OperatingLimits(
        settings=settings,
        confidence=confidence,
        regions=tuple(
            build_region(problem, alternatives, fit, confidence, factor) for alternatives, fit in region_fits
        ),
        statuses=data.statuses,
        outage_count_limits=count_limits,
        other_ranges=tuple(
            build_valid_range(name, values) for name, values in learning_values if np.isfinite(values).any()
        ),
        severities=tuple(data.criteria),
        criteria_text=describe_secure_state(data.criteria),
        table_digest=compute_table_digest(study),
        criteria_digest=compute_criteria_digest(study),
        notes=_list_notes(study, problem),
        bound_factor=factor,
    )
    return update_records(data, limits)


def _build_outage_count_limits(study: StudyDocument, problem: LimitProblem) -> tuple[OutageCountLimit, ...]:
    """Return the most outages that any learning state has, for each distinct group of elements."""
    in_service_categories = {
        indicator.domain.name: indicator.in_service_category
        for model in study.models.values()
        for indicator in list_service_indicators(model.dataset)
    }
    conditions = []
    for status in problem.data.statuses:
        domain = AttributeDomain(status.attribute, status.categories)
        code = domain.encode_value(in_service_categories.get(status.attribute))
        if code >= 0:
            conditions.append(StatusCondition(status.attribute, (status.categories[int(code)],)))
    count_limits: dict[tuple[StatusCondition, ...], OutageCountLimit] = {}
    for name, membership in build_element_groups([condition.attribute for condition in conditions]).items():
        members = tuple(compress(conditions, membership))
        if members and members not in count_limits:
            outage_counts = problem.data.columns.count_failures(members)[problem.target.rows]
            count_limits[members] = OutageCountLimit(name, members, int(outage_counts.max()))
    return tuple(count_limits.values())


def _list_notes(study: StudyDocument, problem: LimitProblem) -> tuple[str, ...]:
    data = problem.data
    attribute = problem.settings.attribute
    notes = [describe_untrained(study)]
    if names := [name for name in study.models if name not in data.criteria]:
        notes.append(f"Not covered, because they have no criterion: {format_quoted_list(names)}.")
    if data.is_secure[problem.target.rows].all():
        notes.append("No learning state is insecure, so the limits mark mainly where the study ends.")
    if names := problem.target.unrelieved_severities:
        notes.append(f'Limiting "{attribute}" does not relieve {format_quoted_list(names)}.')
    secure_categories = {condition.attribute: condition.categories for condition in problem.root_conditions}
    insecure_texts = [
        f"{status.attribute} = {category}"
        for status in data.statuses
        for category in status.categories
        if category not in secure_categories.get(status.attribute, status.categories)
    ]
    if insecure_texts:
        notes.append(
            f"No limit, because no learning state is secure, with {format_list(insecure_texts, 20)}."
        )
    if rare_texts := [f"{name} = {category}" for name, category in data.rare_categories]:
        notes.append(
            f"No limit, because fewer than {MIN_CATEGORY_COUNT} learning states have it, with "
            f"{format_list(rare_texts, 20)}."
        )
    if requested_names := problem.settings.term_attributes:
        candidate_names = {term.attribute for term in list_candidate_terms(data, attribute)}
        if names := [name for name in requested_names if name not in candidate_names]:
            notes.append(
                f"Not used as terms: {format_quoted_list(names)}. A term must vary, be known before the "
                f'contingency, and correlate with "{attribute}" by less than {PROXY_CORRELATION}.'
            )
    return tuple(filter(None, notes))


def _describe_form(limits: OperatingLimits) -> str:
    """Return the form of `limits`, such as "16 fixed limits" or "8 equations of 6 terms"."""
    term_count = max(len(region.terms) for region in limits.regions)
    if not term_count:
        return format_count(len(limits.regions), "fixed limit")
    return f"{format_count(len(limits.regions), 'equation')} of {format_count(term_count, 'term')}"
