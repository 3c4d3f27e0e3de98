"""Unit commitment and dispatch within each unit's Pmin and Pmax."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from sevgui.array_types import BoolArray, FloatArray
from sevgui.grid.case import UNLIMITED_MW, NetworkCase
from sevgui.grid.operating_state import OperatingState

_MAX_MINIMUM_GENERATION = 0.9
"""Units go off line until their total Pmin is at most this fraction of the demand that they share."""
_MIN_CAPACITY = 1.15
"""A unit stays on line if the others' total Pmax would be less than this multiple of that demand."""
_SLACK_RESERVE = 0.03
"""The fraction of its range that a slack unit is scheduled away from each limit, to absorb the losses."""


@dataclass(frozen=True)
class UnitLimits:
    """The active power limits of each unit, in MW."""

    p_min: FloatArray
    p_max: FloatArray
    is_slack_unlimited: bool
    """Whether the slack's Pmax is disregarded, because the case itself exceeds the total Pmax."""


@dataclass(frozen=True)
class Schedule:
    """What a dispatch starts from, with one array element per unit."""

    is_available: BoolArray
    output: FloatArray
    """The MW of a unit that `is_fixed`; for any other, its weight in sharing the remaining demand."""
    is_fixed: BoolArray
    is_slack: BoolArray


def get_unit_limits(case: NetworkCase, base_state: OperatingState) -> UnitLimits:
    """Return the limits that operable states keep to."""
    units = case.units
    is_running = base_state.in_service[case.unit_slice]
    if base_state.output.sum() <= units.p_max[is_running].sum():
        return UnitLimits(units.p_min, units.p_max, False)
    return UnitLimits(units.p_min, np.where(units.bus == base_state.slack, UNLIMITED_MW, units.p_max), True)


def commit_units(
    case: NetworkCase, limits: UnitLimits, schedule: Schedule, demand: float, rng: np.random.Generator
) -> BoolArray:
    """Return the units that run at `demand` MW: all available ones, unless their total Pmin is too high.

    One unit of each plant, that with the most Mvar for its Pmin, goes off line last. That keeps voltage
    control spread over the network.
    """
    is_running = schedule.is_available.copy()
    is_flexible = is_running & ~schedule.is_fixed
    demand -= schedule.output[is_running & schedule.is_fixed].sum()
    p_min = limits.p_min.clip(0)
    excess = p_min[is_flexible].sum() - _MAX_MINIMUM_GENERATION * demand
    if excess <= 0:
        return is_running
    spare_capacity = limits.p_max[is_flexible].sum() - _MIN_CAPACITY * demand
    reactive_range = np.where(np.isnan(case.units.set_point), 0, case.units.q_max - case.units.q_min)
    by_support = np.argsort(-reactive_range / p_min.clip(1e-3), kind="stable")
    by_support = by_support[is_flexible[by_support]]
    is_kept = np.zeros_like(is_running)
    is_kept[by_support[np.unique(case.units.bus[by_support], return_index=True)[1]]] = True
    candidates = rng.permutation(np.flatnonzero(is_flexible & (p_min > 0) & ~(is_kept & schedule.is_slack)))
    for unit in candidates[np.argsort(is_kept[candidates], kind="stable")]:
        if excess > 0 and limits.p_max[unit] <= spare_capacity:
            is_running[unit] = False
            excess -= p_min[unit]
            spare_capacity -= limits.p_max[unit]
    return is_running


def dispatch_units(
    limits: UnitLimits, schedule: Schedule, is_running: BoolArray, demand: float
) -> FloatArray:
    """Return each unit's MW. They sum to `demand`, unless the limits make that impossible.

    Fixed units are curtailed if the others cannot go low enough.
    """
    is_flexible = is_running & ~schedule.is_fixed
    output = np.where(is_running & schedule.is_fixed, schedule.output, 0.0)
    # A negative Pmin is used only by a unit that the case has consuming, and such a unit is fixed.
    low = np.minimum(limits.p_min.clip(0), limits.p_max)[is_flexible]
    high = limits.p_max[is_flexible]
    flexible_demand = demand - output.sum()
    reserve = _SLACK_RESERVE * np.minimum(high - low, abs(demand)) * schedule.is_slack[is_flexible]
    if flexible_demand <= (high - reserve).sum():
        high = high - reserve
    if flexible_demand >= (low + reserve).sum() or (output > 0).any():
        low = low + reserve
    output[is_flexible] = share_power(flexible_demand, schedule.output[is_flexible], low, high)
    curtailable = (output - limits.p_min.clip(0)).clip(0) * schedule.is_fixed
    if (surplus := output.sum() - demand) > 1e-6 and curtailable.any():
        output -= curtailable * min(surplus / curtailable.sum(), 1)
    return output


def share_power(total: float, weights: FloatArray, low: FloatArray, high: FloatArray) -> FloatArray:
    """Return values from `low` to `high`, proportional to `weights` where no limit binds, with sum `total`.

    Items of weight 0 rise only when all others are at `high`. If `total` is out of reach, all are at a limit.
    """
    if total <= low.sum():
        return low
    is_weighted = weights > 1e-9
    ceiling = np.minimum(high, np.maximum(low, 0) + total - low.clip(max=0).sum())
    saturated = np.where(is_weighted, ceiling, low)
    if total >= saturated.sum():
        headroom = ceiling - saturated
        fraction = float(min((total - saturated.sum()) / max(headroom.sum(), 1e-9), 1))
        return np.asarray(saturated + headroom * fraction)

    def compute_values(factor: float) -> FloatArray:
        return np.where(is_weighted, factor * weights, low).clip(low, ceiling)

    min_factor = (low[is_weighted] / weights[is_weighted]).min()
    max_factor = (ceiling[is_weighted] / weights[is_weighted]).max()
    factor = brentq(
        lambda factor: compute_values(factor).sum() - total, min_factor - 1, max_factor + 1, maxiter=500
    )
    return compute_values(factor)
