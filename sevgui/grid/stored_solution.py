"""Comparison of the base power flow with the solution that the case file carries."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray
from sevgui.formatting import format_list
from sevgui.grid.case import NetworkCase
from sevgui.grid.power_flow import SolvedState, compute_end_flows

MATCH_TOLERANCE = 0.002
"""The largest voltage gap, in pu, that is reported as a match."""
MISMATCH_THRESHOLD = 0.005
"""A voltage gap above this, in pu, belongs in the study's log and report."""
_MAX_ANGLE_GAP = 2.0  # degrees across a branch
_STORED_PRECISION = 1e-4  # pu; the rounding of a stored voltage and angle
_POWER_TOLERANCE = 0.02  # pu
_LISTED_BUS_COUNT = 3


@dataclass(frozen=True)
class StoredSolutionComparison:
    """How closely the base power flow reproduces the file's solution."""

    max_gap: float
    """The largest difference of voltage magnitude, in pu."""
    is_mismatch: bool
    """Whether the voltages differ by more than `MISMATCH_THRESHOLD`, or the angles show other flows."""
    summary: str
    """The result as text: the gap and, unless it is a match, the worst buses and the likely cause."""


def compare_with_stored_solution(solved: SolvedState) -> StoredSolutionComparison | None:
    """Return the comparison of `solved` with its case's stored voltages, or None if it has none."""
    case = solved.case
    stored = case.buses.stored_voltage
    is_compared = solved.state.is_energised & ~np.isnan(stored) & ~case.buses.is_star_point
    if not is_compared.any():
        return None
    gap = np.where(is_compared, abs(abs(solved.solution.voltage) - abs(stored)), 0)
    max_gap = float(gap.max())
    rotation = solved.solution.voltage * case.buses.voltage.conj()
    from_bus = case.branches.from_bus
    to_bus = case.branches.to_bus
    angle_gap = abs(np.angle(rotation[from_bus] * rotation[to_bus].conj(), deg=True))
    angle_gap *= solved.state.in_service[case.branch_slice] & is_compared[from_bus] & is_compared[to_bus]
    has_other_flows = bool(angle_gap.max() > _MAX_ANGLE_GAP)
    if max_gap > MATCH_TOLERANCE:
        worst_buses = [
            f"bus {case.buses.names[bus]} ({abs(solved.solution.voltage[bus]):.4f}; stored "
            f"{abs(stored[bus]):.4f})"
            for bus in _list_largest(gap, gap > MATCH_TOLERANCE)
        ]
        summary = (
            f"The base flow differs from the stored solution by up to {max_gap:.4f} pu, most at "
            f"{format_list(worst_buses)}. {_format_likely_cause(solved)}"
        )
    else:
        summary = (
            f"The base flow matches the stored solution within {max(ceil(max_gap * 1e4), 1) / 1e4:.4f} pu."
        )
        if has_other_flows:
            branch = angle_gap.argmax()
            summary = (
                f"The base flow has the stored voltages but other flows: the angle across "
                f"{case.buses.names[from_bus[branch]]}-{case.buses.names[to_bus[branch]]} differs by "
                f"{angle_gap[branch]:.1f}°. {_format_likely_cause(solved)}"
            )
    return StoredSolutionComparison(max_gap, max_gap > MISMATCH_THRESHOLD or has_other_flows, summary)


def build_bus_table(solved: SolvedState) -> pd.DataFrame:
    """Return a row for each of the file's buses, indexed by its number, or its name where it has none."""
    buses = solved.case.buses
    table = pd.DataFrame(
        {
            "name": buses.labels,
            "base_kv": buses.base_kv,
            "area": _convert_identifiers(buses.areas),
            "area_name": buses.area_labels,
            "zone": _convert_identifiers(buses.zones),
            "zone_name": buses.zone_labels,
            "voltage": np.where(solved.state.is_energised, abs(solved.solution.voltage), np.nan),
            "stored_voltage": abs(buses.stored_voltage),
        }
    )[~buses.is_star_point]
    numbers = tuple(buses.names[bus] for bus in table.index)
    return table.set_axis(pd.Index(_convert_identifiers(numbers), name="bus"))


def _convert_identifiers(identifiers: tuple[str, ...]) -> list[int] | list[str]:
    """Return `identifiers` as integers if all are numbers."""
    return [int(text) for text in identifiers] if all(map(str.isdecimal, identifiers)) else list(identifiers)


def _format_likely_cause(solved: SolvedState) -> str:
    """Return a sentence on what the stored voltages violate: the power balance, a limit or a set-point."""
    case = solved.case
    state = solved.state
    units = case.units
    voltage = np.where(np.isnan(case.buses.stored_voltage), solved.solution.voltage, case.buses.voltage)
    generation = state.load + state.fixed_load
    shunt_power = state.shunt_admittance.conj() * abs(voltage[case.shunts.bus]) ** 2
    np.add.at(generation, case.shunts.bus, shunt_power * state.in_service[case.shunt_slice])
    # Rounding of the stored voltages causes an imbalance in proportion to the admittance at a bus.
    tolerance = np.full(case.bus_count, _POWER_TOLERANCE * min(case.base_mva, state.load.real.sum()))
    rounding = _STORED_PRECISION * case.base_mva / abs(case.branches.impedance)
    terminals = (case.branches.from_bus, case.branches.to_bus)
    for buses, flow in zip(terminals, compute_end_flows(case, state, voltage), strict=True):
        np.add.at(generation, buses, flow)
        np.add.at(tolerance, buses, rounding * state.in_service[case.branch_slice])

    is_running = state.in_service[case.unit_slice]
    is_regulated = case.sum_by_bus(units.bus, is_running & ~np.isnan(units.set_point)) > 0
    is_limited = state.is_energised & (np.arange(case.bus_count) != state.slack)
    q_min = case.sum_by_bus(units.bus, units.q_min * is_running)
    q_max = case.sum_by_bus(units.bus, units.q_max * is_running)
    q_excess = abs(generation.imag - generation.imag.clip(q_min, q_max)) * is_limited
    p_excess = abs(generation.real - case.sum_by_bus(units.bus, state.output)) * is_limited
    imbalance = np.hypot(p_excess, q_excess * ~is_regulated)
    if (imbalance > tolerance).any():
        return (
            "Likely cause: the stored voltages do not balance the power at "
            f"{_format_buses(case, imbalance, imbalance > tolerance, 'MVA')}. The case was changed after "
            "it was solved, or it has equipment there that is simplified or left out."
        )
    if (q_excess > tolerance).any():
        return (
            "Likely cause: the case was solved without reactive limits, which its units exceed at "
            f"{_format_buses(case, q_excess, q_excess > tolerance, 'Mvar')}."
        )
    deviation = abs(voltage) - state.set_point
    reserve = np.where(deviation < 0, q_max - generation.imag, generation.imag - q_min)
    is_off_set_point = is_regulated & (abs(deviation) > MATCH_TOLERANCE / 2) & ((reserve > 0) | ~is_limited)
    if is_off_set_point.any():
        return (
            "Likely cause: units with reactive reserve are off their voltage set-points in the stored "
            f"solution, at {_format_buses(case, abs(deviation), is_off_set_point, 'pu')}. "
            "The base flow holds the set-points."
        )
    return "Likely cause: the stored voltages are rounded, or were solved to a loose tolerance."


def _list_largest(values: FloatArray, is_selected: BoolArray) -> list[int]:
    buses = np.flatnonzero(is_selected)
    return list(buses[np.argsort(-values[buses], kind="stable")[:_LISTED_BUS_COUNT]])


def _format_buses(case: NetworkCase, values: FloatArray, is_selected: BoolArray, unit: str) -> str:
    """Return the selected buses with the largest `values`, as "bus 4 (12.5 MVA) and 3 more"."""
    decimals = 3 if unit == "pu" else 1
    buses = _list_largest(values, is_selected)
    items = [f"bus {case.buses.names[bus]} ({values[bus]:,.{decimals}f} {unit})" for bus in buses]
    if other_count := int(is_selected.sum()) - len(buses):
        items.append(f"{other_count:,} more")
    return format_list(items)
