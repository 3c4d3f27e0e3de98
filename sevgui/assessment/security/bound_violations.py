"""Small groups of states that violate the security bound significantly more often than the allowed risk.

A rare outage, a pair of outages or the tail of an attribute can have too few states for the tree to isolate.
The bound is then valid on average but fails for all of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import bdtrc

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.security.outages import OutageCountChecker, ValueGetter
from sevgui.formatting import format_count
from sevgui.model.dataset import ModelDataset
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import append_unit

_SIGNIFICANCE_LEVEL = 0.02  # a false positive costs only an "uncertain" verdict
_MAX_TAIL_GROUPS = 5


@dataclass(frozen=True)
class BoundViolationGroup:
    """A group of states in which the bound fails: those not known to be within any of `safe_ranges`."""

    safe_ranges: tuple[tuple[AttributeDomain, float, float], ...]  # (domain, low, high), encoded
    excess: float  # largest violation of the bound; infinite for collapses
    text: str
    is_robust: bool  # still significant with one failure fewer

    def matches_states(self, get_values: ValueGetter) -> BoolArray:
        """Return a mask of the states in this group. `get_values` returns an attribute's encoded values."""
        ranges = ((get_values(domain), low, high) for domain, low, high in self.safe_ranges)
        is_safe = reduce(np.logical_or, ((low <= values) & (values <= high) for values, low, high in ranges))
        return np.asarray(np.logical_not(is_safe))


def find_violation_groups(
    dataset: ModelDataset, outage_checker: OutageCountChecker, rows: IntArray, excess: FloatArray, risk: float
) -> list[BoundViolationGroup]:
    """Return the significant groups, largest excess first.

    `rows` are states that the bound was not fitted to, and `excess` is how far each exceeded it (infinite for
    a collapse). `risk` is the allowed failure probability.
    """
    groups = [
        *_iter_outage_groups(outage_checker, rows, excess, risk),
        *_iter_tail_groups(dataset, rows, np.isinf(excess), risk),
    ]
    return sorted(groups, key=lambda group: (-group.excess, len(group.safe_ranges)))


def _compute_p_value(failure_count: IntArray | int, state_count: IntArray | int, risk: float) -> FloatArray:
    """Return the binomial probability of at least `failure_count` failures in `state_count` states."""
    return np.asarray(bdtrc(failure_count - 1, state_count, risk))


def _iter_outage_groups(
    outage_checker: OutageCountChecker, rows: IntArray, excess: FloatArray, risk: float
) -> Iterator[BoundViolationGroup]:
    """Yield a group for each outage or pair of outages with significantly many collapses or violations."""
    from scipy.sparse import csr_array, triu

    is_out = outage_checker.is_out[:, rows]
    outage_matrix = csr_array(is_out).astype(np.int64)
    pair_counts = outage_matrix @ outage_matrix.T  # the diagonal counts single elements
    for is_failure, outcome in ((np.isinf(excess), "collapsed"), (excess > 0, "passed the tree's bound")):
        pair_failures = triu(outage_matrix[:, is_failure] @ outage_matrix[:, is_failure].T).tocoo()
        if not pair_failures.nnz:
            continue
        state_counts = pair_counts[pair_failures.row, pair_failures.col]
        for pair_index in np.flatnonzero(
            _compute_p_value(pair_failures.data, state_counts, risk) < _SIGNIFICANCE_LEVEL
        ):
            element_indices = sorted({int(pair_failures.row[pair_index]), int(pair_failures.col[pair_index])})
            failure_excess = excess[is_out[element_indices].all(axis=0) & is_failure]
            if outcome != "collapsed":
                failure_excess = failure_excess[np.isfinite(failure_excess)]
            indicators = [outage_checker.indicators[element_index] for element_index in element_indices]
            names_text = " and ".join(f'"{indicator.domain.name}"' for indicator in indicators)
            states_text = format_count(state_counts[pair_index], "state")
            if len(failure_excess):
                yield BoundViolationGroup(
                    tuple(
                        (indicator.domain, indicator.in_service_code, indicator.in_service_code)
                        for indicator in indicators
                    ),
                    float(failure_excess.max()),
                    f"{len(failure_excess):,} of {states_text} with {names_text} out {outcome}",
                    bool(
                        _compute_p_value(
                            pair_failures.data[pair_index] - 1, state_counts[pair_index] - 1, risk
                        )
                        < _SIGNIFICANCE_LEVEL
                    ),
                )


def _iter_tail_groups(
    dataset: ModelDataset, rows: IntArray, is_collapsed: BoolArray, risk: float
) -> Iterator[BoundViolationGroup]:
    """Yield groups greedily, each for the attribute tail that best explains the remaining collapses.

    Greedy selection keeps the number of attributes that a state must give small.
    """
    numeric_domains = [domain for domain in dataset.domains.values() if not domain.is_categorical]
    for _ in range(_MAX_TAIL_GROUPS):
        if is_collapsed.sum() < 2 or not numeric_domains:
            return
        base_rate = max(risk / 2, is_collapsed.mean())
        significance_level = _SIGNIFICANCE_LEVEL / (2 * len(numeric_domains) * is_collapsed.sum())
        tails = (
            tail
            for domain in numeric_domains
            for tail in _iter_significant_tails(
                domain, dataset, rows, is_collapsed, base_rate, significance_level
            )
        )
        if not (best_tail := min(tails, key=lambda tail: tail[0], default=None)):
            return
        domain, direction, threshold, is_in_tail = best_tail[1:]
        collapse_count = int(is_collapsed[is_in_tail].sum())
        state_count = int(is_in_tail.sum())
        threshold_text = append_unit(f"{threshold:.6g}", domain.unit)
        condition_text = f'"{domain.name}" {"over" if direction > 0 else "under"} {threshold_text}'
        yield BoundViolationGroup(
            ((domain, -np.inf, threshold) if direction > 0 else (domain, threshold, np.inf),),
            np.inf,
            f"{collapse_count:,} of {format_count(state_count, 'state')} with {condition_text} collapsed",
            bool(_compute_p_value(collapse_count - 1, state_count - 1, base_rate) < significance_level),
        )
        rows = rows[~is_in_tail]
        is_collapsed = is_collapsed[~is_in_tail]


def _iter_significant_tails(
    domain: AttributeDomain,
    dataset: ModelDataset,
    rows: IntArray,
    is_collapsed: BoolArray,
    base_rate: float,
    significance_level: float,
) -> Iterator[tuple[float, AttributeDomain, int, float, BoolArray]]:
    """Yield (p-value, domain, direction, threshold, row mask) for the most significant tail on each side.

    Only tails below `significance_level` are yielded. The threshold is the value of a solved state.
    """
    encoded_values = domain.encode_column(dataset.table[domain.name])[rows]
    for direction in (1, -1):
        values = direction * encoded_values
        solved_values, collapsed_values = (
            np.sort(values[mask & ~np.isnan(values)]) for mask in (~is_collapsed, is_collapsed)
        )
        milder_counts = np.searchsorted(solved_values, collapsed_values)
        collapse_counts = len(collapsed_values) - np.searchsorted(collapsed_values, collapsed_values)
        p_values = np.where(
            milder_counts > 0,
            _compute_p_value(
                collapse_counts, collapse_counts + len(solved_values) - milder_counts, base_rate
            ),
            1.0,
        )
        if (p_values < significance_level).any():
            threshold = float(solved_values[milder_counts[p_values.argmin()] - 1])
            yield float(p_values.min()), domain, direction, direction * threshold, values > threshold
