"""The equation of one region, and its errors on held-out folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.operating_limits.headroom_target import (
    MIN_T_VALUE,
    HeadroomTarget,
    SlopeEstimate,
    SlopeEstimator,
    build_headroom_target,
)
from sevgui.assessment.operating_limits.learning_data import LimitData, list_candidate_terms
from sevgui.assessment.operating_limits.term_selection import compute_gram, select_terms
from sevgui.errors import InputError, format_suggestion
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.operating_limits import LimitSettings, LimitTerm, StatusCondition

MIN_REGION_SIZE = 30
_MAX_FEATURE_COUNT = 150
_SIGNIFICANT_DIGIT_COUNT = 3
_SLOPE_STANDARD_ERRORS = 2.0


@dataclass(frozen=True, eq=False)
class LimitProblem:
    """The regression behind the limits on one attribute. Indices count the rows of `target`."""

    data: LimitData
    settings: LimitSettings
    target: HeadroomTarget
    root_conditions: tuple[StatusCondition, ...]  # exclude the categories with which no state is secure
    terms: list[LimitTerm]
    features: FloatArray  # a column for each of `terms`

    @property
    def sign(self) -> int:
        return 1 if self.settings.is_upper else -1

    @cached_property
    def feature_scales(self) -> FloatArray:
        scales = self.features.std(axis=0)
        return np.where(scales > 0, scales, 1.0)

    @cached_property
    def design(self) -> FloatArray:
        """The columns of a constant, the standardised features and the standardised true limit."""
        true_limits = self.target.values + self.target.headroom
        design = np.column_stack(
            [
                np.ones(len(true_limits)),
                (self.features - self.features.mean(axis=0)) / self.feature_scales,
                (true_limits - true_limits.mean()) / max(true_limits.std(), self.target.values.std()),
            ]
        )
        return np.ascontiguousarray(design)

    @cached_property
    def status_effects(self) -> FloatArray:
        """The mean change of the true limit with each of `data.status_terms`, over all regions."""
        status_matrix = self.target.status_matrix
        centered_matrix = status_matrix - status_matrix.mean(axis=0)
        return np.asarray(np.linalg.lstsq(centered_matrix, self.target.values + self.target.headroom)[0])

    @cached_property
    def status_codes(self) -> list[IntArray]:
        """The category indices of each of `data.varying_statuses`; one past the last where it is missing."""
        return [
            np.nan_to_num(
                self.data.columns.get_values(status.attribute)[self.target.rows], nan=len(status.categories)
            ).astype(np.int64)
            for status in self.data.varying_statuses
        ]


@dataclass(frozen=True, eq=False)
class RegionFit:
    """The least-squares equation of the states at `indices`, before it is moved to the confidence bound."""

    indices: IntArray
    terms: tuple[LimitTerm, ...]  # rounded, and oriented like the target
    intercept: float
    true_limits: FloatArray
    held_out_limits: FloatArray  # each state's estimate by an equation that was fitted without its fold
    spread: float
    has_safe_sign: bool  # moving towards the limit clearly improves security in this region


def build_limit_problem(
    data: LimitData, settings: LimitSettings, progress: ProgressCallback = ignore_progress
) -> LimitProblem:
    """Return the regression for `settings`. Raise InputError if the attribute can't carry such a limit."""
    attribute = settings.attribute
    _validate_names(data, settings)
    is_included = data.is_learning & np.isfinite(data.columns.get_values(attribute))
    if is_included.any() and not data.is_secure[is_included].any():
        raise InputError("No learning state is secure, so no limit exists. Check the criteria.")
    root_conditions = _exclude_insecure_categories(data)
    is_included &= data.columns.match_alternatives([root_conditions])
    if is_included.sum() < MIN_REGION_SIZE:
        raise InputError(
            f'Only {is_included.sum()} learning states have a value of "{attribute}" and common statuses, '
            f"and a limit needs {MIN_REGION_SIZE}. Add states."
        )
    if np.ptp(data.columns.get_values(attribute)[is_included]) == 0:
        raise InputError(f'"{attribute}" has the same value in every state, so it can\'t be limited.')
    target = build_headroom_target(data, attribute, 1 if settings.is_upper else -1, is_included, progress)
    _require_unsafe_sign(target, settings)
    terms = [
        term
        for term in list_candidate_terms(data, attribute)
        if term.category is not None
        or settings.term_attributes is None
        or term.attribute in settings.term_attributes
    ]
    terms = _screen_terms(data, terms, target)
    return LimitProblem(
        data, settings, target, root_conditions, terms, data.build_term_matrix(terms, target.rows)
    )


def fit_region(
    problem: LimitProblem, indices: IntArray, max_terms: int, allowed_terms: list[LimitTerm] | None = None
) -> RegionFit | None:
    """Return the equation of the states at `indices`, or None if they are too few to test one.

    The attribute's own coefficient is fitted first, with the statuses only, and then held. Fitted together,
    reserves and flows that follow the attribute would take over its effect and overstate the headroom.
    """
    target = problem.target
    folds = problem.data.partition[target.rows[indices]]
    if len(indices) < MIN_REGION_SIZE or np.ptp(folds) == 0:
        return None
    values = target.values[indices]
    estimate = SlopeEstimator(values, target.status_matrix[indices]).fit_slope(target.headroom[indices])[0]
    is_collapse = target.is_censored[indices]
    is_censored = is_collapse | target.is_capped[indices]
    true_limits = values + target.headroom[indices] / _choose_slope(estimate, bool(is_collapse.any()))
    allowed_keys = {(term.attribute, term.category) for term in allowed_terms or ()}
    feature_indices = np.flatnonzero(
        [allowed_terms is None or (term.attribute, term.category) in allowed_keys for term in problem.terms]
    )
    features = problem.features[np.ix_(indices, feature_indices)]
    design = problem.design[np.ix_(indices, [0, *(feature_indices + 1), -1])]
    design[:, -1] = true_limits - true_limits.mean()
    is_used = np.ones(len(indices), np.bool_)

    def fit_equation(is_held_out: BoolArray) -> tuple[list[int], FloatArray, float]:
        """Return the chosen columns of `features`, their rounded coefficients and the intercept."""
        selection = select_terms(
            gram - compute_gram(design[is_held_out & is_used]), max_terms, is_thorough=True
        )
        scales = problem.feature_scales[feature_indices[selection.indices]]
        coefficients = np.array([_round_coefficient(value) for value in selection.coefficients / scales])
        offsets = true_limits - features[:, selection.indices] @ coefficients
        return selection.indices, coefficients, float(offsets[is_used & ~is_held_out].mean())

    no_state = np.zeros(len(indices), np.bool_)
    solved_folds = folds[~is_censored]
    if is_censored.any() and len(solved_folds) >= MIN_REGION_SIZE and np.ptp(solved_folds) > 0:
        # A censored state that the others' equation judges rightly would add only its imputation's noise.
        is_used = ~is_censored
        gram = compute_gram(design[is_used])
        chosen_indices, coefficients, intercept = fit_equation(no_state)
        is_allowed = intercept + features[:, chosen_indices] @ coefficients >= values
        is_used = is_used | (is_allowed == is_collapse)
    gram = compute_gram(design[is_used])
    held_out_limits = np.empty(len(indices))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        chosen_indices, coefficients, intercept = fit_equation(is_held_out)
        held_out_limits[is_held_out] = intercept + features[is_held_out][:, chosen_indices] @ coefficients
    chosen_indices, coefficients, intercept = fit_equation(no_state)
    terms = tuple(
        replace(problem.terms[index], coefficient=float(coefficient))
        for index, coefficient in zip(feature_indices[chosen_indices], coefficients, strict=True)
    )
    spread = float(np.sqrt(np.mean((held_out_limits - true_limits)[is_used] ** 2)))
    return RegionFit(
        indices,
        terms,
        intercept,
        np.where(
            is_used, true_limits, np.where(is_collapse, np.minimum(held_out_limits, values), held_out_limits)
        ),
        held_out_limits,
        max(spread, 1e-9 * float(target.values.std())),
        estimate.t_value <= -MIN_T_VALUE,
    )


def _choose_slope(estimate: SlopeEstimate, has_collapses: bool) -> float:
    """Return a region's slope of the headroom: 1, as in the whole table, unless its own clearly differs.

    Too flat a slope overstates large headrooms. The insecure states then show equal errors, which widen the
    bound, but collapses hide them; so with collapses the slope is taken at its steep bound.
    """
    if estimate.t_value < MIN_T_VALUE:
        return 1.0
    tolerance = _SLOPE_STANDARD_ERRORS * estimate.slope / estimate.t_value
    if has_collapses:
        return estimate.slope + tolerance
    return estimate.slope if abs(estimate.slope - 1) > tolerance else 1.0


def _round_coefficient(value: float) -> float:
    return float(f"{value:.{_SIGNIFICANT_DIGIT_COUNT}g}")


def _validate_names(data: LimitData, settings: LimitSettings) -> None:
    if settings.attribute not in data.numeric_names:
        hint = format_suggestion(settings.attribute, data.numeric_names)
        raise InputError(
            f'"{settings.attribute}" can\'t be limited: it is not a numeric attribute of the trees, or it is '
            f"a result or the pre-contingency margin.{hint}"
        )
    for name in settings.term_attributes or ():
        if name not in data.table.columns:
            hint = format_suggestion(name, data.numeric_names)
            raise InputError(f'"{name}" is given as a term, but is not a column of the table.{hint}')


def _exclude_insecure_categories(data: LimitData) -> tuple[StatusCondition, ...]:
    """Return a condition for each status that has a category with which no learning state is secure."""
    conditions = []
    for status in data.varying_statuses:
        codes = data.columns.get_values(status.attribute)[data.is_learning & data.is_secure]
        categories = tuple(category for code, category in enumerate(status.categories) if code in codes)
        if categories and categories != status.categories:
            conditions.append(StatusCondition(status.attribute, categories))
    return tuple(conditions)


def _require_unsafe_sign(target: HeadroomTarget, settings: LimitSettings) -> None:
    """Raise InputError unless moving the attribute towards its limit makes states less secure."""
    estimate = SlopeEstimator(target.values, target.status_matrix).fit_slope(target.headroom)[0]
    if estimate.t_value >= MIN_T_VALUE or (target.headroom >= 0).all():
        return
    change = "Raising" if settings.is_upper else "Lowering"
    advice = "Choose another attribute"
    if estimate.t_value <= -MIN_T_VALUE:
        advice = f"Choose {'a lower' if settings.is_upper else 'an upper'} limit, or another attribute"
    raise InputError(
        f'{change} "{settings.attribute}" does not make the states less secure, so such a limit would '
        f"protect nothing. {advice}."
    )


def _screen_terms(data: LimitData, terms: list[LimitTerm], target: HeadroomTarget) -> list[LimitTerm]:
    """Return the _MAX_FEATURE_COUNT terms that correlate best with the true limit, in their given order.

    A numeric term is judged by the part of the limit that the statuses leave unexplained.
    """
    if len(terms) <= _MAX_FEATURE_COUNT:
        return terms
    true_limits = target.values + target.headroom
    free_limits = SlopeEstimator(target.values, target.status_matrix).remove_status_effects(true_limits)
    scores = []
    for term in terms:
        values = data.build_term_matrix([term], target.rows)[:, 0]
        values = values - values.mean()
        reference = free_limits if term.category is None else true_limits
        scores.append(abs(values @ reference) / (np.linalg.norm(values) or 1.0))
    return [terms[index] for index in np.sort(np.argsort(scores)[-_MAX_FEATURE_COUNT:])]
