"""Branch loadings and bus voltages of the monitored subsystem, and their violations."""

from dataclasses import dataclass
from math import inf, nan

import numpy as np

from sevgui.array_types import BoolArray, ComplexArray, FloatArray
from sevgui.grid.case import NetworkCase
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import compute_end_flows
from sevgui.grid.security.monitoring import MonitoredSubsystem, SecurityCriteria

# A smaller change is not attributed to a contingency, unless it crosses the limit.
MIN_LOADING_CHANGE = 2.0  # percentage points
MIN_VOLTAGE_CHANGE = 0.005  # pu
_VOLTAGE_TOLERANCE = 1e-5  # pu; a set-point at a limit is no violation


@dataclass(frozen=True)
class MonitoredValues:
    """The monitored quantities of one power flow; NaN where an element is unmonitored, unrated or out."""

    loading: FloatArray
    """By branch, in %."""
    voltage: FloatArray
    """By bus, in pu."""

    def find_max_loading(self) -> tuple[float, int]:
        """Return the highest loading and its branch, or (NaN, -1) if there is none."""
        if np.isnan(self.loading).all():
            return nan, -1
        branch = int(np.nanargmax(self.loading))
        return float(self.loading[branch]), branch

    def find_min_voltage(self) -> tuple[float, int]:
        """Return the lowest voltage and its bus, or (NaN, -1) if there is none."""
        if np.isnan(self.voltage).all():
            return nan, -1
        bus = int(np.nanargmin(self.voltage))
        return float(self.voltage[bus]), bus


@dataclass(frozen=True)
class ViolationMasks:
    """The branches and buses that are beyond a limit."""

    is_overloaded: BoolArray
    is_low: BoolArray
    is_high: BoolArray


class LimitMonitor:
    """Measures the monitored subsystem of a case against its ratings and voltage limits."""

    def __init__(self, case: NetworkCase, subsystem: MonitoredSubsystem, criteria: SecurityCriteria) -> None:
        self.case = case
        self.max_loading = inf if criteria.max_loading is None else criteria.max_loading
        self.min_voltage = -inf if criteria.min_voltage is None else criteria.min_voltage
        self.normal_min_voltage: FloatArray = np.fmax(case.buses.min_voltage, self.min_voltage)
        """By bus: the limit before a contingency, which is the stricter of the case's and the criterion."""
        branches = case.branches
        is_monitored = np.zeros(len(branches.from_bus), bool)
        is_monitored[list(subsystem.branches)] = True
        emergency_rating = np.where(
            branches.emergency_rating > 0, branches.emergency_rating, branches.normal_rating
        )
        self.normal_rating = np.where(
            is_monitored & (branches.normal_rating > 0), branches.normal_rating, nan
        )
        self.emergency_rating = np.where(is_monitored & (emergency_rating > 0), emergency_rating, nan)
        self.is_monitored_bus = np.zeros(case.bus_count, bool)
        self.is_monitored_bus[list(subsystem.buses)] = True

    def measure_flow(
        self, state: OperatingState, voltage: ComplexArray, *, is_post_contingency: bool
    ) -> MonitoredValues:
        """Return the loadings and voltages of `state` at the bus voltages `voltage`.

        A branch's loading is that of its more loaded end: by current for a line, by MVA for a transformer. It
        is relative to the emergency rating if `is_post_contingency`.
        """
        branches = self.case.branches
        magnitude = np.where(state.is_energised, abs(voltage), nan)
        from_flow, to_flow = compute_end_flows(self.case, state, voltage)
        from_mva = abs(from_flow) / np.where(branches.is_transformer, 1, magnitude[branches.from_bus])
        to_mva = abs(to_flow) / np.where(branches.is_transformer, 1, magnitude[branches.to_bus])
        rating = self.emergency_rating if is_post_contingency else self.normal_rating
        loading = 100 * np.maximum(from_mva, to_mva) / rating
        return MonitoredValues(
            np.where(state.in_service[self.case.branch_slice], loading, nan),
            np.where(self.is_monitored_bus, magnitude, nan),
        )

    def find_violations(self, values: MonitoredValues, *, is_post_contingency: bool) -> ViolationMasks:
        """Return the violations among `values`. The upper voltage limit is the case's."""
        min_voltage = self.min_voltage if is_post_contingency else self.normal_min_voltage
        return ViolationMasks(
            values.loading > self.max_loading,
            values.voltage < min_voltage - _VOLTAGE_TOLERANCE,
            values.voltage > self.case.buses.max_voltage + _VOLTAGE_TOLERANCE,
        )

    def select_attributable(self, before: MonitoredValues, after: MonitoredValues) -> MonitoredValues:
        """Return the values of `after` that the contingency changed or took past a limit; the rest are NaN.

        Both arguments must be relative to the emergency ratings.
        """
        old = self.find_violations(before, is_post_contingency=True)
        new = self.find_violations(after, is_post_contingency=True)
        is_unchanged_branch = after.loading - before.loading < MIN_LOADING_CHANGE
        is_unchanged_branch &= old.is_overloaded | ~new.is_overloaded
        worsening = np.where(new.is_high, after.voltage - before.voltage, before.voltage - after.voltage)
        is_unchanged_bus = worsening < MIN_VOLTAGE_CHANGE
        is_unchanged_bus &= (old.is_low | ~new.is_low) & (old.is_high | ~new.is_high)
        return MonitoredValues(
            np.where(is_unchanged_branch, nan, after.loading), np.where(is_unchanged_bus, nan, after.voltage)
        )
