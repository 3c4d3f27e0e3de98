"""The columns of a simulated table that are inputs of the power flow, and how to set each in a state."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError
from sevgui.formatting import capitalize_first_letter
from sevgui.grid.case import NetworkCase
from sevgui.grid.control.state_changes import rebalance_generation, switch_elements_in, switch_elements_out
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.states.dispatch import share_power
from sevgui.grid.verification.case_alignment import align_contingency, align_settings
from sevgui.grid.verification.study_network import StudyNetwork, solve_operating_state

_Setter = Callable[[NetworkCase, OperatingState, float], OperatingState]

_SET_POINT_RANGE = (0.8, 1.2)  # pu
_OUTPUT_TOLERANCE = 0.5  # MW; table values are rounded


class NoSolutionError(InputError):
    """An edited state has no power flow solution."""


class ColumnEditor:
    """Applies new values of input columns to the states of a study's network.

    The inputs are the loads and their totals, the plants' MW and voltage set-points, and the statuses. Every
    element has a status, under its capitalised name, whether or not the table records it. `state_case` is the
    case of the states to edit, which a snapshot may have extended.
    """

    def __init__(self, study_network: StudyNetwork, state_case: NetworkCase) -> None:
        network = study_network.network
        case = network.case
        names = network.names
        self._setters: dict[str, _Setter] = {}
        for bus in np.unique(case.units.bus).tolist():
            self._setters[f"P {names.get_plant_name(bus)} [MW]"] = partial(_set_plant_output, bus)
        for bus in np.unique(case.units.bus[~np.isnan(case.units.set_point)]).tolist():
            self._setters[f"V bus {case.buses.names[bus]} [pu]"] = partial(_set_voltage, bus)
        for bus in np.flatnonzero(network.state.load.real).tolist():
            self._setters[f"Load bus {case.buses.names[bus]} [MW]"] = partial(_set_bus_load, bus)
        sink = align_settings(study_network.index_settings, case, state_case).sink
        for scope, buses in (("Regional", sink), ("System", np.ones(state_case.bus_count, bool))):
            if buses is not None:
                self._setters[f"{scope} load [MW]"] = partial(_set_total_load, buses)
                self._setters[f"{scope} reactive load [Mvar]"] = partial(_set_reactive_load, buses)
        equipment = [names.build_contingency(group) for group in dict.fromkeys(names.groups)]
        self.equipment_elements = {
            capitalize_first_letter(outage.name): align_contingency(outage, case, state_case).elements
            for outage in equipment
        }
        """The elements of each piece of equipment, by the header of its status."""
        self._status_elements = self.equipment_elements | {
            header: align_contingency(status, case, state_case).elements
            for header, status in zip(
                study_network.status_headers, study_network.status_contingencies, strict=True
            )
            if status.elements and not status.buses
        }

    def is_input(self, header: str) -> bool:
        return header in self._setters or header in self._status_elements

    def apply_edits(self, solved: SolvedState, edits: Mapping[str, float | str]) -> SolvedState:
        """Return the solved state after `edits`, new values by header, which are applied in order.

        Raises:
            NoSolutionError: If the edited state has no power flow solution.
            InputError: If a value cannot be set; the message names its header.
        """
        case = solved.case
        state = solved.state
        for header, value in edits.items():
            try:
                state = self._apply_edit(case, state, header, value)
            except InputError as error:
                raise InputError(f'"{header}" can\'t be set. {error}') from None
        is_solvable = state.is_energised.sum() > 1 and state.load.real.sum() > 0
        initial_voltage = np.where(solved.state.is_energised, solved.solution.voltage, 1)
        edited = solve_operating_state(case, state, initial_voltage) if is_solvable else None
        if edited is None:
            raise NoSolutionError(
                "The power flow has no solution with this change: the state can't be operated, even before "
                "any contingency."
            )
        return edited

    def _apply_edit(
        self, case: NetworkCase, state: OperatingState, header: str, value: float | str
    ) -> OperatingState:
        if header in self._status_elements:
            if value not in ("in", "out"):
                raise InputError(f'Its status is "in" or "out", not "{value}".')
            switch_elements = switch_elements_in if value == "in" else switch_elements_out
            return switch_elements(case, state, self._status_elements[header])
        if isinstance(value, str):
            raise InputError(f'"{value}" is not a number.')
        return self._setters[header](case, state, value)


def _set_plant_output(bus: int, case: NetworkCase, state: OperatingState, output: float) -> OperatingState:
    """Return `state` with `output` MW at the plant at `bus`; the other units keep the balance."""
    is_member = state.in_service[case.unit_slice] & (case.units.bus == bus)
    if not is_member.any():
        raise InputError("No unit of the plant is running. Switch one in first.")
    low = case.units.p_min[is_member]
    high = case.units.p_max[is_member]
    current = state.output[is_member]
    low = np.minimum(low, current)
    high = np.maximum(high, current)
    if not low.sum() - _OUTPUT_TOLERANCE <= output <= high.sum() + _OUTPUT_TOLERANCE:
        raise InputError(f"The plant's running units give {low.sum():g} to {high.sum():g} MW.")
    outputs = state.output.copy()
    outputs[is_member] = share_power(output, current, low, high)
    shortfall = float(state.output.sum() - outputs.sum())
    return rebalance_generation(case, replace(state, output=outputs), shortfall, is_member)


def _set_voltage(bus: int, case: NetworkCase, state: OperatingState, voltage: float) -> OperatingState:
    is_regulating = state.in_service[case.unit_slice] & ~np.isnan(case.units.set_point)
    if not is_regulating[case.units.bus == bus].any():
        raise InputError("No running unit holds this voltage.")
    if not _SET_POINT_RANGE[0] <= voltage <= _SET_POINT_RANGE[1]:
        raise InputError(f"A set-point is from {_SET_POINT_RANGE[0]} to {_SET_POINT_RANGE[1]} pu.")
    set_point = state.set_point.copy()
    set_point[bus] = voltage
    return replace(state, set_point=set_point)


def _set_bus_load(bus: int, case: NetworkCase, state: OperatingState, total: float) -> OperatingState:
    """Return `state` with `total` MW at `bus`, at its present power factor or else at the case's."""
    if not state.is_energised[bus]:
        raise InputError("The bus is de-energised.")
    pattern = state.load[bus] if state.load[bus].real else case.buses.load[bus]
    load = state.load.copy()
    load[bus] = total * pattern / pattern.real if pattern.real else total
    return rebalance_generation(case, replace(state, load=load), float((load - state.load).real.sum()))


def _set_total_load(
    buses: BoolArray, case: NetworkCase, state: OperatingState, total: float
) -> OperatingState:
    """Return `state` with the loads of `buses` scaled to `total` MW, at constant power factor."""
    current = state.load.real[buses].sum()
    if total <= 0 or current <= 0:
        raise InputError("A total load must be above 0 MW.")
    load = state.load * np.where(buses, total / current, 1)
    return rebalance_generation(case, replace(state, load=load), float(total - current))


def _set_reactive_load(
    buses: BoolArray, case: NetworkCase, state: OperatingState, total: float
) -> OperatingState:
    """Return `state` with the reactive loads of `buses` scaled to `total` Mvar."""
    current = state.load.imag[buses].sum()
    if not current:
        raise InputError("These loads take no Mvar, so there is nothing to scale.")
    load = state.load.copy()
    load.imag[buses] *= total / current
    return replace(state, load=load)
