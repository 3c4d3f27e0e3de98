"""The one-sided confidence bound of the equations, from their errors on held-out folds.

A score is an equation's overestimate of a state's limit, in spreads of the state's region. An equation that
is lowered by a factor times the spread overstates the headroom of the states whose score exceeds the factor.
States that only learn are not a fair sample, so their scores can raise a region's factor but lower none.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import bdtr, ndtri

from sevgui.array_types import BoolArray, FloatArray
from sevgui.assessment.operating_limits.region_fitting import LimitProblem, RegionFit
from sevgui.errors import InputError

_REGION_SIGNIFICANCE = 0.9  # at which a region's own errors overrule the pooled factor
_BINDING_SPREADS = 3.0


def compute_bound_factor(problem: LimitProblem, fits: Sequence[RegionFit], confidence: float) -> float:
    """Return the least factor that keeps each risk of `_collect_scores` within 1 - `confidence`.

    Raise InputError if there are too few states to show so small a risk.
    """
    risk = 1 - confidence
    required_count = math.ceil(round(1 / risk, 6)) - 1
    is_fair = problem.data.is_fair_sample[problem.target.rows]
    state_count = sum(int(is_fair[fit.indices].sum()) for fit in fits)
    if state_count < required_count:
        raise InputError(
            f"A confidence of {confidence:g} needs {required_count:,} learning states in regions that can "
            f"have a limit, and there are {state_count:,}. Add states, or lower the confidence."
        )
    factor = _find_factor(problem, fits, is_fair, lambda count: math.floor(risk * (count + 1)) - 1)
    binding_count = sum(
        int((_find_binding_states(problem, fit) & is_fair[fit.indices]).sum()) for fit in fits
    )
    # Too few errors near a limit can't show so small a risk, so the normal quantile is the minimum.
    return max(factor, float(ndtri(confidence))) if binding_count < required_count else factor


def compute_region_factor(problem: LimitProblem, fit: RegionFit, confidence: float, factor: float) -> float:
    """Return `factor`, raised if the region's own errors pass it significantly more often than allowed."""

    def get_allowed_count(count: int) -> int:
        probabilities = bdtr(np.arange(count + 1), count, 1 - confidence)
        return int(np.searchsorted(probabilities, _REGION_SIGNIFICANCE))

    is_fair = problem.data.is_fair_sample[problem.target.rows]
    return max(
        factor, *(_find_factor(problem, [fit], mask, get_allowed_count) for mask in (is_fair, ~is_fair))
    )


def _find_factor(
    problem: LimitProblem,
    fits: Sequence[RegionFit],
    is_counted: BoolArray,
    get_allowed_count: Callable[[int], int],
) -> float:
    """Return the least factor that, of each set of scores, only the allowed count exceeds."""
    factor = 0.0
    for score_sets in zip(
        *(_collect_scores(problem, fit, is_counted[fit.indices]) for fit in fits), strict=True
    ):
        scores = np.sort(np.concatenate([scores for scores, _ in score_sets]))[::-1]
        allowed_count = max(get_allowed_count(sum(count for _, count in score_sets)), 0)
        if allowed_count < len(scores):
            factor = max(factor, float(scores[allowed_count]))
    return factor * (1 + 1e-9)  # a state exactly at its limit is within it


def _find_binding_states(problem: LimitProblem, fit: RegionFit) -> BoolArray:
    """Return where the equation may set the limit, and not the end of the valid range."""
    highest_value = problem.target.values[fit.indices].max()
    return np.asarray(fit.held_out_limits - _BINDING_SPREADS * fit.spread < highest_value)


def _collect_scores(
    problem: LimitProblem, fit: RegionFit, is_counted: BoolArray
) -> list[tuple[FloatArray, int]]:
    """Return (scores, count of states that they represent) for each of three risks, where `is_counted`.

    These are an overstated headroom in any state, the same in a binding state, and an insecure state within
    limits. A collapse shows only that its true limit is below its value, so it can fail the first two but
    doesn't count as passing them. Nor does a capped result.
    """
    values = problem.target.values[fit.indices]
    is_censored = problem.target.is_censored[fit.indices]
    is_measured = is_counted & ~is_censored & ~problem.target.is_capped[fit.indices]
    true_limits = np.where(is_censored, values, fit.true_limits)
    scores = (fit.held_out_limits - true_limits) / fit.spread
    is_binding = _find_binding_states(problem, fit)
    can_fail = is_counted & (true_limits <= values.max())
    is_insecure = is_counted & (problem.target.headroom[fit.indices] < 0)
    return [
        (scores[can_fail], int(is_measured.sum())),
        (scores[can_fail & is_binding], int((is_binding & is_measured).sum())),
        (((fit.held_out_limits - values) / fit.spread)[is_insecure], int(is_insecure.sum())),
    ]
