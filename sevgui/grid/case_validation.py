"""Validation of a case, and repair of the data that the power flow cannot accept."""

from dataclasses import fields, replace

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.case import UNLIMITED_MVAR, UNLIMITED_MW, NetworkCase
from sevgui.grid.element_names import ElementNames
from sevgui.grid.operating_state import (
    OperatingState,
    apply_outages,
    build_initial_state,
    compute_islanded_power,
)
from sevgui.grid.power_formatting import format_megawatts

_MIN_REACTANCE = 1e-6  # pu
_SET_POINT_RANGE = (0.5, 1.5)
_DEFAULT_VOLTAGE_LIMITS = (0.9, 1.1)


def prepare_case(case: NetworkCase) -> tuple[NetworkCase, OperatingState]:
    """Return the repaired case, with a note for each repair, and its base state.

    Preparing a case that is already prepared changes nothing.
    """
    case = _normalise_limits(case)
    units = case.units
    is_regulating = units.in_service & ~np.isnan(units.set_point)
    _validate_numbers(case)
    _validate_units(case, is_regulating)

    set_point = np.ones(case.bus_count)
    # A unit that is off gives the set-point of a bus with no running unit: a profile may start it.
    for is_selected in (_is_plausible_set_point(case), is_regulating):
        set_point[units.bus[is_selected]] = units.set_point[is_selected]
    reference_buses = case.reference_buses[np.isin(case.reference_buses, units.bus[is_regulating])].tolist()
    initial_state = build_initial_state(replace(case, slack=next(iter(reference_buses), -1)), set_point)
    state = apply_outages(case, initial_state, [])
    reference_buses = [bus for bus in reference_buses if state.is_energised[bus]]
    # An existing island has its own power balance, so the units keep their output.
    state = replace(
        state,
        output=initial_state.output * state.in_service[case.unit_slice],
        slack=next(iter(reference_buses), state.slack),
    )
    if state.load.real.sum() <= 0 or state.is_energised.sum() < 2:
        raise InputError(
            f"{case.name} has no load that a generator supplies through a branch, so it has no margin. "
            "Check its loads and which branches are in service."
        )

    notes = [*case.simplifications, *_list_topology_notes(case, initial_state, state, reference_buses)]
    has_conflict = is_regulating & (abs(units.set_point - set_point[units.bus]) > 1e-6)
    if conflicting_buses := [case.buses.names[bus] for bus in np.unique(units.bus[has_conflict])]:
        notes.append(
            f"Units with different set-points on one bus ({format_list(conflicting_buses)}): "
            "the last unit's holds."
        )
    branches = case.branches
    has_zero_impedance = abs(branches.impedance) < _MIN_REACTANCE
    if branch_count := (has_zero_impedance & branches.in_service).sum():
        notes.append(f"{format_count(branch_count, 'branch')} of no impedance: given {_MIN_REACTANCE:f} pu.")
    impedance = np.where(has_zero_impedance, 1j * _MIN_REACTANCE, branches.impedance)
    case = replace(
        case,
        branches=replace(branches, impedance=impedance),
        slack=state.slack,
        simplifications=tuple(dict.fromkeys(notes)),
    )
    return case, state


def _normalise_limits(case: NetworkCase) -> NetworkCase:
    """Return `case` with each format's notation for "no limit" and "no solution" replaced by the model's."""
    buses = case.buses
    units = case.units
    branches = case.branches
    # A Pmax of 0 on a unit that generates is a placeholder.
    p_max = np.where((units.p_max == 0) & (units.p > 0), np.inf, units.p_max).clip(
        -UNLIMITED_MW, UNLIMITED_MW
    )
    has_voltage_limits = (buses.min_voltage < buses.max_voltage) & np.isfinite(buses.max_voltage)
    has_voltage = abs(buses.stored_voltage) > 0.1
    # Equal angles everywhere are a flat start, not a solution.
    angles = np.angle(buses.stored_voltage[has_voltage & ~buses.is_star_point])
    has_voltage &= len(np.unique(angles.round(9))) > 1
    return replace(
        case,
        buses=replace(
            buses,
            min_voltage=np.where(has_voltage_limits, buses.min_voltage, _DEFAULT_VOLTAGE_LIMITS[0]),
            max_voltage=np.where(has_voltage_limits, buses.max_voltage, _DEFAULT_VOLTAGE_LIMITS[1]),
            stored_voltage=np.where(has_voltage, buses.stored_voltage, np.nan),
        ),
        branches=replace(
            branches,
            normal_rating=np.nan_to_num(branches.normal_rating, posinf=0).clip(0),
            emergency_rating=np.nan_to_num(branches.emergency_rating, posinf=0).clip(0),
        ),
        units=replace(
            units,
            p_min=np.minimum(units.p_min.clip(-UNLIMITED_MW), p_max),
            p_max=p_max,
            q_min=units.q_min.clip(-UNLIMITED_MVAR, UNLIMITED_MVAR),
            q_max=units.q_max.clip(-UNLIMITED_MVAR, UNLIMITED_MVAR),
        ),
    )


def _list_topology_notes(
    case: NetworkCase, initial_state: OperatingState, state: OperatingState, reference_buses: list[int]
) -> list[str]:
    """Return notes on the buses that `state` leaves out, and on the choice among `reference_buses`."""
    names = case.buses.names
    notes = []
    if islanded_buses := [
        names[bus] for bus in np.flatnonzero(~state.is_energised & ~case.buses.is_star_point)
    ]:
        lost_load, lost_generation = (
            format_megawatts(power, state.load.real.sum())
            for power in compute_islanded_power(case, initial_state, state)
        )
        notes.append(
            f"{format_count(len(islanded_buses), 'bus')} apart from the main network "
            f"({format_list(islanded_buses)}): left out, with {lost_load} of load and "
            f"{lost_generation} of generation."
        )
    if not reference_buses:
        notes.append(
            f"The main network has no slack bus with a running generator: bus {names[state.slack]}, "
            "the largest plant, is taken."
        )
    elif len(reference_buses) > 1:
        notes.append(
            f"{len(reference_buses)} reference buses ({format_list(names[bus] for bus in reference_buses)}): "
            "only the first is the slack, and the others keep to their reactive limits."
        )
    return notes


def _validate_numbers(case: NetworkCase) -> None:
    """Raise InputError if a quantity that the power flow uses is not finite, or a ratio is 0."""
    for bus in np.flatnonzero(~np.isfinite(case.buses.load + case.buses.fixed_load)):
        raise InputError(f"{case.name}: the load at bus {case.buses.names[bus]} is not a number. Correct it.")
    for table, offset in (
        (case.branches, 0),
        (case.units, case.unit_slice.start),
        (case.shunts, case.shunt_slice.start),
    ):
        for field in fields(table):
            if field.name in ("ids", "labels", "set_point"):
                continue
            values = getattr(table, field.name)
            for row in np.flatnonzero(~np.isfinite(values) | ((values == 0) & (field.name == "tap"))):
                name = _get_element_name(case, offset + row)
                raise InputError(
                    f"{case.name}: the {field.name.replace('_', ' ')} of {name} "
                    f"is {values[row].real:g}. Correct it."
                )


def _validate_units(case: NetworkCase, is_regulating: BoolArray) -> None:
    """Raise InputError if no unit regulates voltage, or one has a bad set-point or reactive range."""
    units = case.units
    if not is_regulating.any():
        raise InputError(f"{case.name} has no generator in service that holds a voltage. Put one in service.")
    for unit in np.flatnonzero(is_regulating & ~_is_plausible_set_point(case)):
        raise InputError(
            f"{case.name}: {_get_element_name(case, case.unit_slice.start + unit)} has a voltage "
            f"set-point of {units.set_point[unit]:g} pu. "
            f"Give one between {_SET_POINT_RANGE[0]} and {_SET_POINT_RANGE[1]}."
        )
    for unit in np.flatnonzero(is_regulating & (units.q_min > units.q_max)):
        raise InputError(
            f"{case.name}: {_get_element_name(case, case.unit_slice.start + unit)} has Qmin "
            f"({units.q_min[unit]:g} Mvar) above Qmax ({units.q_max[unit]:g} Mvar). Correct its limits."
        )


def _is_plausible_set_point(case: NetworkCase) -> BoolArray:
    return (case.units.set_point >= _SET_POINT_RANGE[0]) & (case.units.set_point <= _SET_POINT_RANGE[1])


def _get_element_name(case: NetworkCase, element: int | np.integer) -> str:
    names = ElementNames(case, np.ones(case.shunt_slice.stop, bool), np.ones(case.bus_count, bool))
    return names.elements[element]
