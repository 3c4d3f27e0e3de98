"""A small tree on the statuses, whose leaves are the regions of the limits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.operating_limits.learning_data import MIN_CATEGORY_COUNT
from sevgui.assessment.operating_limits.region_fitting import MIN_REGION_SIZE, LimitProblem
from sevgui.assessment.operating_limits.term_selection import compute_gram, select_terms
from sevgui.progress import ProgressCallback
from sevgui.study.operating_limits import StatusCondition

type Conditions = tuple[StatusCondition, ...]
type _CandidateSplit = tuple[float, tuple[StatusCondition, StatusCondition], BoolArray, BoolArray]

_MAX_SPLITS_PER_STATUS = 2
_MAX_SPLITS_PER_NODE = 24
_SHORTLIST_SIZE = 4
_MIN_GAIN_FRACTION = 0.002  # of the root's cost
_NO_LIMIT_COST = 1.5  # of a state in a region that is too small, in standard deviations of the target


@dataclass(frozen=True, eq=False)
class _RegionSplit:
    gain: float
    conditions: tuple[StatusCondition, StatusCondition]
    indices: tuple[IntArray, IntArray]


def grow_regions(
    problem: LimitProblem, max_terms: int, max_regions: int, progress: ProgressCallback
) -> list[Conditions]:
    """Return the conditions of each region, from a tree that is grown best split first.

    A region's cost is its state count times the error of its own equation, which is proportional to the
    range that its limit gives up. A status that one term describes well therefore uses up no region.
    """
    all_indices = np.arange(len(problem.design))
    root_cost = _compute_cost(compute_gram(problem.design), max_terms)
    leaves = [(problem.root_conditions, _find_best_split(problem, all_indices, max_terms))]
    while len(leaves) < max_regions:
        progress(len(leaves) / max_regions, "Choosing the regions")
        gains = [split.gain if split else 0.0 for _, split in leaves]
        leaf_index = int(np.argmax(gains))
        conditions, split = leaves[leaf_index]
        if split is None or split.gain <= _MIN_GAIN_FRACTION * root_cost:
            break
        is_last_split = len(leaves) + 1 == max_regions
        leaves[leaf_index : leaf_index + 1] = [
            (
                (*(item for item in conditions if item.attribute != condition.attribute), condition),
                None if is_last_split else _find_best_split(problem, indices, max_terms),
            )
            for condition, indices in zip(split.conditions, split.indices, strict=True)
        ]
    return [conditions for conditions, _ in leaves]


def _compute_cost(gram: FloatArray, max_terms: int, is_thorough: bool = True) -> float:
    state_count = float(gram[0, 0])
    if state_count < MIN_REGION_SIZE:
        return state_count * _NO_LIMIT_COST
    selection = select_terms(gram, max_terms, is_thorough)
    # Choosing a term among many costs about three degrees of freedom.
    penalty = (3 * len(selection.indices) + 3) / state_count
    return float(state_count * np.sqrt(selection.residual_variance * (1 + penalty) / (1 - penalty)))


def _find_best_split(problem: LimitProblem, indices: IntArray, max_terms: int) -> _RegionSplit | None:
    design = problem.design[indices] if max_terms else problem.design[np.ix_(indices, [0, -1])]
    gram = compute_gram(design)
    candidates = sorted(_iter_candidate_splits(problem, indices), key=lambda candidate: -candidate[0])

    def score_split(candidate: _CandidateSplit, is_thorough: bool) -> float:
        _, _, is_major, is_minor = candidate
        minor_gram = compute_gram(design[is_minor])
        unmatched_gram = compute_gram(design[~(is_major | is_minor)])
        return (
            _compute_cost(minor_gram, max_terms, is_thorough)
            + _compute_cost(gram - minor_gram - unmatched_gram, max_terms, is_thorough)
            + _NO_LIMIT_COST * float(unmatched_gram[0, 0])
        )

    # Forward selection shortlists the splits, and the slower, thorough selection decides among them.
    shortlist = sorted(candidates[:_MAX_SPLITS_PER_NODE], key=lambda item: score_split(item, False))
    costs = [score_split(candidate, True) for candidate in shortlist[:_SHORTLIST_SIZE]]
    if not costs:
        return None
    _, conditions, is_major, is_minor = shortlist[int(np.argmin(costs))]
    gain = _compute_cost(gram, max_terms) - min(costs)
    return _RegionSplit(gain, conditions, (indices[is_major], indices[is_minor]))


def _iter_candidate_splits(problem: LimitProblem, indices: IntArray) -> Iterator[_CandidateSplit]:
    """Yield (removed variance, conditions, mask of the larger side, mask of the smaller side).

    A category that no state at `indices` has goes to neither side.
    """
    target = problem.design[indices, -1]
    target = target - target.mean()
    for status, all_codes in zip(problem.data.varying_statuses, problem.status_codes, strict=True):
        codes = all_codes[indices]
        bin_count = len(status.categories) + 1  # the last is for a missing status
        counts = np.bincount(codes, minlength=bin_count)[:-1]
        sums = np.bincount(codes, target, bin_count)[:-1]
        present_codes = np.flatnonzero(counts)
        order = present_codes[np.argsort(sums[present_codes] / counts[present_codes], kind="stable")]
        left_counts = np.cumsum(counts[order])[:-1]
        left_sums = np.cumsum(sums[order])[:-1]
        right_counts = counts.sum() - left_counts
        gains = left_sums**2 / left_counts + (sums.sum() - left_sums) ** 2 / right_counts
        gains[np.minimum(left_counts, right_counts) < MIN_CATEGORY_COUNT] = -1
        for cut in np.argsort(-gains, kind="stable")[:_MAX_SPLITS_PER_STATUS]:
            if gains[cut] < 0:
                break
            sides = sorted(np.split(order, [cut + 1]), key=lambda side: -counts[side].sum())
            major, minor = (
                StatusCondition(status.attribute, tuple(status.categories[code] for code in sorted(side)))
                for side in sides
            )
            side_by_code = np.full(bin_count, -1)
            side_by_code[sides[0]] = 0
            side_by_code[sides[1]] = 1
            yield float(gains[cut]), (major, minor), side_by_code[codes] == 0, side_by_code[codes] == 1
