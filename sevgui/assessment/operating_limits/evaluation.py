"""The limit and headroom of encoded states. The records, the batch results and the state panel all use it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.model.domains import UNKNOWN_CATEGORY, AttributeDomain
from sevgui.model.number_formatting import format_exact
from sevgui.study.operating_limits import LimitRegion, LimitTerm, OperatingLimits, StatusCondition, ValidRange

NO_REGION = -1
LIMIT_DECIMAL_COUNT = 9  # removes floating-point noise, so that a value typed as the limit is within it


@dataclass(frozen=True)
class StateLimit:
    """One state's operating limit. `limit` and `headroom` are NaN where `warning` says why there is none."""

    region_index: int | None
    limit: float
    headroom: float
    is_within: bool
    warning: str


@dataclass(frozen=True, eq=False)
class LimitEvaluation:
    """The fields of `StateLimit` for each state, with NO_REGION in place of None."""

    region_indices: IntArray
    limit: FloatArray
    headroom: FloatArray
    warnings: np.ndarray  # of str: the first reason that applies, or ""

    @property
    def is_within(self) -> BoolArray:
        return self.headroom >= 0


class StateColumns:
    """The encoded attributes of `state_count` states. Each is read once, by `encode_attribute`."""

    def __init__(
        self,
        encode_attribute: Callable[[AttributeDomain], FloatArray],
        state_count: int,
        statuses: Iterable[StatusCondition],
    ) -> None:
        self.state_count = state_count
        self._encode_attribute = encode_attribute
        self._categories = {status.attribute: status.categories for status in statuses}
        self._values: dict[str, FloatArray] = {}

    @classmethod
    def from_table(cls, states: pd.DataFrame, statuses: Iterable[StatusCondition]) -> StateColumns:
        return cls(lambda domain: domain.encode_from_table(states), len(states), statuses)

    def get_values(self, name: str) -> FloatArray:
        """Return the numbers, or the indices into a status's categories; NaN where missing."""
        if name not in self._values:
            self._values[name] = self._encode_attribute(AttributeDomain(name, self._categories.get(name)))
        return self._values[name]

    def match_condition(self, condition: StatusCondition) -> BoolArray:
        """Return where `condition` holds. A missing status fails it."""
        codes = self.get_values(condition.attribute)
        categories = self._categories[condition.attribute]
        is_match = np.zeros(self.state_count, np.bool_)
        for category in condition.categories:
            is_match |= codes == categories.index(category)
        return is_match

    def match_alternatives(self, alternatives: Iterable[Iterable[StatusCondition]]) -> BoolArray:
        """Return where every condition of any of `alternatives` holds."""
        match_cached = cache(self.match_condition)
        is_match = np.zeros(self.state_count, np.bool_)
        for conditions in alternatives:
            meets_all = np.ones(self.state_count, np.bool_)
            for condition in conditions:
                meets_all &= match_cached(condition)
            is_match |= meets_all
        return is_match

    def count_failures(self, conditions: Iterable[StatusCondition]) -> IntArray:
        failure_counts = np.zeros(self.state_count, np.int64)
        for condition in conditions:
            failure_counts += ~self.match_condition(condition)
        return failure_counts

    def get_term_values(self, term: LimitTerm) -> FloatArray:
        """Return what the coefficient of `term` multiplies; NaN where its attribute is missing."""
        values = self.get_values(term.attribute)
        if term.category is None:
            return values
        return np.where(
            np.isnan(values), np.nan, values == self._categories[term.attribute].index(term.category)
        )


def compute_region_limit(limits: OperatingLimits, region: LimitRegion, columns: StateColumns) -> FloatArray:
    """Return the capped equation of `region` for every state, whether or not the state is covered."""
    if region.constant is None or region.attribute_range is None:
        return np.full(columns.state_count, np.nan)
    limit = np.full(columns.state_count, float(region.constant))
    with np.errstate(over="ignore", invalid="ignore"):  # such values are outside the valid range
        for term in region.terms:
            limit += term.coefficient * columns.get_term_values(term)
        if limits.is_upper:
            limit = np.minimum(limit, region.attribute_range.high)
        else:
            limit = np.maximum(limit, region.attribute_range.low)
        return np.asarray(np.round(limit, LIMIT_DECIMAL_COUNT))


def evaluate_limits(
    limits: OperatingLimits, columns: StateColumns, refusals: Iterable[tuple[str, BoolArray]] = ()
) -> LimitEvaluation:
    """Return each state's limit and headroom.

    `refusals` holds (warning, mask) for states that get no limit for a reason outside `limits`.
    """
    collector = _WarningCollector(columns.state_count)
    for warning, is_refused in refusals:
        collector.add_warning(warning, is_refused)
    for status in limits.statuses:
        is_unknown = columns.get_values(status.attribute) == UNKNOWN_CATEGORY
        collector.add_warning(f'"{status.attribute}" has a status that the limits don\'t cover', is_unknown)
    region_indices = np.full(columns.state_count, NO_REGION)
    limit = np.full(columns.state_count, np.nan)
    for index, region in enumerate(limits.regions):
        is_member = columns.match_alternatives(region.alternatives) & (region_indices == NO_REGION)
        if not is_member.any():
            continue
        region_indices[is_member] = index
        limit[is_member] = compute_region_limit(limits, region, columns)[is_member]
        if region.constant is None:
            collector.add_warning(f"Region {index + 1} has no limit: {region.no_limit_reason}", is_member)
        for term in region.terms:
            collector.add_missing_warning(term.attribute, columns, is_member)
        for valid_range in region.term_ranges:
            collector.add_range_warning(valid_range, columns, is_member)
    _warn_unmatched_states(limits, columns, region_indices == NO_REGION, collector)
    for group in limits.outage_count_limits:
        is_excess = columns.count_failures(group.in_service) > group.max_count
        if is_excess.any():
            for condition in group.in_service:
                collector.add_missing_warning(condition.attribute, columns, is_excess)
            warning = f"More than {group.max_count} of the {group.name} are out, which no learning state had"
            collector.add_warning(warning, is_excess)
    for valid_range in limits.other_ranges:
        collector.add_range_warning(valid_range, columns, collector.is_clear)
    limit[~collector.is_clear] = np.nan
    # From here on a state keeps its limit, and loses only its headroom.
    collector.add_missing_warning(limits.attribute, columns, collector.is_clear)
    headroom = limits.sign * (limit - columns.get_values(limits.attribute))
    for index, region in enumerate(limits.regions):
        if region.attribute_range:
            is_candidate = (region_indices == index) & (headroom >= 0)
            collector.add_range_warning(region.attribute_range, columns, is_candidate)
    headroom[~collector.is_clear] = np.nan
    return LimitEvaluation(region_indices, limit, headroom, collector.warnings)


def _warn_unmatched_states(
    limits: OperatingLimits, columns: StateColumns, is_unmatched: BoolArray, collector: _WarningCollector
) -> None:
    if not is_unmatched.any():
        return
    for region in limits.regions:
        for conditions in region.alternatives:
            for condition in conditions:
                collector.add_missing_warning(condition.attribute, columns, is_unmatched)
    collector.add_warning("No region of the limits covers this topology", is_unmatched)


class _WarningCollector:
    """Keeps the first warning of each state."""

    def __init__(self, state_count: int) -> None:
        self.warnings = np.full(state_count, "", object)
        self.is_clear = np.ones(state_count, np.bool_)

    def add_warning(self, warning: str, is_affected: BoolArray) -> None:
        is_new = is_affected & self.is_clear
        self.warnings[is_new] = warning
        self.is_clear = self.is_clear & ~is_new

    def add_missing_warning(self, name: str, columns: StateColumns, is_candidate: BoolArray) -> None:
        self.add_warning(f'"{name}" is needed', is_candidate & np.isnan(columns.get_values(name)))

    def add_range_warning(
        self, valid_range: ValidRange, columns: StateColumns, is_candidate: BoolArray
    ) -> None:
        values = columns.get_values(valid_range.attribute)
        is_outside = is_candidate & ((values < valid_range.low) | (values > valid_range.high))
        if is_outside.any():
            range_text = f"{format_exact(valid_range.low)} to {format_exact(valid_range.high)}"
            self.add_warning(
                f'"{valid_range.attribute}" is outside its valid range, {range_text}', is_outside
            )
