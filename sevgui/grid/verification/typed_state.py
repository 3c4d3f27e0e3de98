"""The power flow that the values of a typed state fix, or the reason why they fix none."""

from collections.abc import Mapping
from dataclasses import replace
from math import isnan

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, ComplexArray
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list, format_quoted_list
from sevgui.grid.contingency import Contingency, combine_contingencies
from sevgui.grid.operating_state import OperatingState, apply_contingency
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.simulation.table import MARGIN_COLUMN
from sevgui.grid.states.voltage_sensitivity import compute_voltage_sensitivities
from sevgui.grid.verification.study_network import StudyNetwork, solve_operating_state

type GivenValues = Mapping[str, float | str]

_REACTIVE_LOAD_COLUMN = "System reactive load [Mvar]"
_ROUNDING_TOLERANCE = 0.7  # units of a column's last decimal: the rounding, and the solver's tolerance
_VOLTAGE_TOLERANCE = 0.002  # pu
_POWER_TOLERANCE = 0.001  # fraction of the case's load
_FITTING_ROUNDS = 3
_FITTING_CUTOFF = 0.01  # relative to the largest; a smaller effect on the voltages is lost in their rounding
_SNAPSHOT_ADVICE = "Give the state as a snapshot, or start from a stored state and solve it again."


def read_given_values(study_network: StudyNetwork, row: Mapping[str, object]) -> GivenValues:
    """Return the measurements and the statuses that `row` gives. Raise InputError for an invalid one."""
    given: dict[str, float | str] = {}
    statuses = set(study_network.status_headers)
    for header in (*study_network.recorder.headers, MARGIN_COLUMN, *study_network.status_headers):
        value = row.get(header)
        text = "" if pd.isna([value])[0] else str(value).strip().casefold()
        if not text:
            continue
        if header in statuses:
            if text not in ("in", "out"):
                raise InputError(f'"{header}" is "{value}", which is neither "in" nor "out".')
            given[header] = text
        elif np.isfinite(number := pd.to_numeric(text, errors="coerce")):
            given[header] = float(number)
        else:
            raise InputError(f'"{header}" is "{value}", not a finite number.')
    return given


def find_mismatch(
    study_network: StudyNetwork, given: GivenValues, solved: SolvedState, values: GivenValues, is_exact: bool
) -> str | None:
    """Return the header of the first of `given` that contradicts `solved`, or None.

    `values` has the statuses and the margin of `solved`. If `is_exact`, measurements may differ by their
    rounding only, and otherwise by what the rounding of a typed state's inputs can cause.
    """
    recorder = study_network.recorder
    measurements = recorder.measure_state(solved.state, solved.solution).tolist()
    expected_values = {**values, **dict(zip(recorder.headers, measurements, strict=True))}
    power_tolerance = _POWER_TOLERANCE * study_network.network.total_load
    for header, value in given.items():
        expected = expected_values.get(header, value)
        if isinstance(value, str) or isinstance(expected, str):
            if value != expected:
                return header
            continue
        tolerance = _VOLTAGE_TOLERANCE if header.endswith("[pu]") else power_tolerance
        if is_exact and header != MARGIN_COLUMN:  # a search finds the margin, less precisely
            tolerance = _ROUNDING_TOLERANCE * 10.0 ** -study_network.get_decimals(header)
        if isnan(expected) or abs(value - expected) > tolerance:
            return header
    return None


def solve_typed_state(study_network: StudyNetwork, given: GivenValues) -> SolvedState:
    """Return the power flow of the loads, outputs, plant voltages and statuses in `given`.

    The other measurements in `given` must agree with it. The shunts and taps that vary among the
    stored states get the settings that best fit the bus voltages.

    Raises:
        InputError: If a value is missing, there is no solution, or the values contradict each other.
    """
    state = _apply_statuses(study_network, given)
    _require_recorded(study_network, state)
    numbers = {header: value for header, value in given.items() if not isinstance(value, str)}
    required_headers = _list_required_headers(study_network, state)
    if missing_headers := [header for header in required_headers if header not in given]:
        raise InputError(
            f"The state does not fix a power flow: it lacks {format_count(len(missing_headers), 'value')}, "
            f"{format_quoted_list(missing_headers, 8)}."
        )
    state = _apply_plants(study_network, state, numbers)
    state = replace(state, load=_compute_loads(study_network, state, numbers))
    solved = _solve_or_raise(study_network, state)
    for _ in range(_FITTING_ROUNDS):
        solved = _solve_or_raise(study_network, _fit_controls(study_network, solved, numbers))
    values = study_network.measure_state(solved)
    if header := find_mismatch(study_network, given, solved, values, is_exact=False):
        raise InputError(
            f'Its values do not belong to one power flow: "{header}" is {given[header]}, but its loads, '
            f"outputs and voltages give {values[header]}. {_SNAPSHOT_ADVICE}"
        )
    return solved


def _solve_or_raise(study_network: StudyNetwork, state: OperatingState) -> SolvedState:
    solved = solve_operating_state(study_network.network.case, state, study_network.network.voltage)
    if solved is None:
        raise InputError("The state's loads, outputs and voltages have no power flow solution.")
    return solved


def _fit_controls(
    study_network: StudyNetwork, solved: SolvedState, numbers: Mapping[str, float]
) -> OperatingState:
    """Return the state after one least-squares step of its shunts and taps toward the typed voltages."""
    case = solved.case
    state = solved.state
    low, high = study_network.states.bounds
    shunts = np.flatnonzero(
        (low.shunt_admittance != high.shunt_admittance) & state.in_service[case.shunt_slice]
    )
    branches = np.flatnonzero((low.tap != high.tap) & state.in_service[case.branch_slice])
    if not len(shunts) + len(branches):
        return state
    voltage = np.array([numbers.get(f"V bus {name} [pu]", np.nan) for name in case.buses.names])
    buses = np.flatnonzero(~np.isnan(voltage) & state.is_energised)
    min_settings, settings, max_settings = (
        np.concatenate((bound.shunt_admittance.imag[shunts], abs(bound.tap[branches])))
        for bound in (low, state, high)
    )
    spans = max_settings - min_settings
    sensitivity = compute_voltage_sensitivities(solved, shunts, branches, buses) * spans
    errors = voltage[buses] - abs(solved.solution.voltage[buses])
    steps = np.linalg.lstsq(sensitivity, errors, rcond=_FITTING_CUTOFF)[0]
    settings = (settings + steps * spans).clip(min_settings, max_settings)
    admittance = state.shunt_admittance.copy()
    admittance.imag[shunts] = settings[: len(shunts)]
    tap = state.tap.copy()
    tap[branches] *= settings[len(shunts) :] / abs(tap[branches])
    return replace(state, shunt_admittance=admittance, tap=tap)


def _apply_statuses(study_network: StudyNetwork, given: GivenValues) -> OperatingState:
    """Return the base state with every recorded unit available, and what `given` has out removed."""
    case = study_network.network.case
    base = study_network.network.state
    in_service = base.in_service.copy()
    in_service[case.unit_slice] |= study_network.can_run
    events = [Contingency("")]
    seen_elements: set[int] = set()
    for header, status in zip(study_network.status_headers, study_network.status_contingencies, strict=True):
        # A contingency's own column follows those of its elements, and is out if any of them is.
        is_own_column = not status.buses and seen_elements.isdisjoint(status.elements)
        seen_elements.update(status.elements)
        if is_own_column and given.get(header) == "out":
            events.append(Contingency(header, status.elements))
        elif is_own_column:
            in_service[list(status.elements)] = True
    return apply_contingency(case, replace(base, in_service=in_service), combine_contingencies(events))


def _get_plant_buses(study_network: StudyNetwork, state: OperatingState) -> BoolArray:
    case = study_network.case
    return case.sum_by_bus(case.units.bus, state.in_service[case.unit_slice]) > 0


def _require_recorded(study_network: StudyNetwork, state: OperatingState) -> None:
    """Raise InputError if the table has no columns for some load or plant."""
    is_unrecorded = ((state.load.real != 0) | _get_plant_buses(study_network, state)) & ~(
        study_network.recorded_buses
    )
    if names := [study_network.case.buses.names[bus] for bus in np.flatnonzero(is_unrecorded)]:
        raise InputError(
            "The state does not fix a power flow: the study's columns lack the load or generation of "
            f"{format_count(len(names), 'bus')} ({format_list(names)}). {_SNAPSHOT_ADVICE}"
        )


def _list_required_headers(study_network: StudyNetwork, state: OperatingState) -> list[str]:
    case = study_network.case
    names = case.buses.names
    get_plant_name = study_network.network.names.get_plant_name
    plant_buses = np.flatnonzero(_get_plant_buses(study_network, state)).tolist()
    headers = [f"Load bus {names[bus]} [MW]" for bus in np.flatnonzero(state.load.real)]
    headers += [f"P {get_plant_name(bus)} [MW]" for bus in plant_buses if bus != state.slack]
    headers += [f"V bus {names[bus]} [pu]" for bus in plant_buses]
    headers.append(_REACTIVE_LOAD_COLUMN)
    # No column gives a shunt's or a tap's setting, or which units run. The voltages and reserves show them.
    low, high = study_network.states.bounds
    if any(
        (getattr(low, name) != getattr(high, name)).any()
        for name in ("shunt_admittance", "tap", "fixed_load")
    ):
        is_measured = state.is_energised & study_network.recorded_buses & ~case.buses.is_star_point
        headers += [f"V bus {names[bus]} [pu]" for bus in np.flatnonzero(is_measured)]
    is_committed = (low.in_service != high.in_service)[case.unit_slice] & state.in_service[case.unit_slice]
    reserve_headers = (f"Q reserve {get_plant_name(bus)} [Mvar]" for bus in case.units.bus[is_committed])
    headers += [header for header in reserve_headers if header in study_network.recorder.headers]
    return [*dict.fromkeys(headers), *study_network.status_headers]


def _apply_plants(
    study_network: StudyNetwork, state: OperatingState, numbers: Mapping[str, float]
) -> OperatingState:
    """Return `state` with each plant's MW and voltage. A plant with no MW, Mvar or reserve is off line."""
    case = study_network.case
    output = state.output.copy()
    set_point = state.set_point.copy()
    in_service = state.in_service.copy()
    for bus in np.flatnonzero(_get_plant_buses(study_network, state)).tolist():
        name = study_network.network.names.get_plant_name(bus)
        is_unit = (case.units.bus == bus) & state.in_service[case.unit_slice]
        weights = output[is_unit].clip(1e-9)
        power = numbers.get(f"P {name} [MW]", output[is_unit].sum())
        output[is_unit] = power * weights / weights.sum()
        set_point[bus] = numbers[f"V bus {case.buses.names[bus]} [pu]"]
        is_idle = not (power or numbers.get(f"Q {name} [Mvar]") or numbers.get(f"Q reserve {name} [Mvar]", 1))
        if is_idle and bus != state.slack:
            in_service[case.unit_slice][is_unit] = False
    return replace(state, output=output, set_point=set_point, in_service=in_service)


def _compute_loads(
    study_network: StudyNetwork, state: OperatingState, numbers: Mapping[str, float]
) -> ComplexArray:
    """Return the typed loads, with the typed total of Mvar shared by the case's power factors."""
    load = state.load.copy()
    for bus in np.flatnonzero(load.real):
        load[bus] *= numbers[f"Load bus {study_network.case.buses.names[bus]} [MW]"] / load[bus].real
    if reactive_load := load.imag.sum():
        load.imag *= numbers[_REACTIVE_LOAD_COLUMN] / reactive_load
    return load
