"""Validation of a network read from a study file, before any index in it reaches the solver."""

from collections.abc import Sequence
from dataclasses import fields
from math import isfinite
from typing import Any

import numpy as np

from sevgui.grid.case import NetworkCase, VoltageControls
from sevgui.grid.case_validation import prepare_case
from sevgui.grid.contingency import Contingency
from sevgui.grid.element_names import ElementNames
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.security.interfaces import Interface
from sevgui.grid.security.monitoring import MonitoredSubsystem
from sevgui.grid.states.profiles import Profiles
from sevgui.grid.states.snapshots import Snapshots
from sevgui.grid.states.stored_states import StoredStates, flatten_state, pack_flags
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.storage.archive import require_valid


def validate_network(network: StudyNetwork) -> None:
    """Raise ValueError unless every shape, index and number of `network` is consistent with its case."""
    case = network.case
    request = network.request
    settings = network.index_settings
    _validate_case(case)
    _validate_stored_states(case, network.states)
    _validate_source(case, request.state_source)
    for mask in (settings.sink, settings.source, network.recorded_buses):
        require_valid(mask is None or mask.shape == (case.bus_count,), "a selection of buses")
    require_valid(settings.source is not None or "transfer" not in request.indices, "the transfer's source")
    require_valid(network.can_run.shape == case.units.bus.shape, "the selection of units")
    require_valid(len(network.status_headers) == len(network.status_contingencies), "the list of statuses")
    for subsystem in (settings.monitored, request.monitored):
        if isinstance(subsystem, MonitoredSubsystem):
            _require_indices(subsystem.branches, case.branch_slice.stop, "a monitored branch")
            _require_indices(subsystem.buses, case.bus_count, "a monitored bus")
    for interface in request.interfaces:
        if not isinstance(interface, Interface) or len(interface.branches) != len(interface.is_reversed):
            raise ValueError("an interface is malformed")
        _require_indices(interface.branches, case.branch_slice.stop, "an interface")
    for contingency in (*request.contingencies, *(request.may_be_out or ()), *network.status_contingencies):
        if not isinstance(contingency, Contingency):
            raise ValueError("a contingency is malformed")
        _validate_contingency(case, contingency)


def _require_indices(indices: Sequence[int] | np.ndarray, count: int, description: str) -> None:
    array = np.asarray(indices)
    require_valid(array.ndim == 1 and ((array >= 0) & (array < count)).all(), description)


def _require_equal_lengths(table: Any, description: str, exempt_field: str = "") -> None:
    """Require that the fields of the dataclass `table` are one-dimensional and equally long."""
    shapes = {np.shape(getattr(table, field.name)) for field in fields(table) if field.name != exempt_field}
    require_valid(len(shapes) == 1 and len(shapes.pop()) == 1, description)


def _validate_case(case: NetworkCase) -> None:
    for name in ("buses", "loads", "branches", "units", "shunts"):
        _require_equal_lengths(getattr(case, name), f"the table of {name}")
    require_valid(len(set(case.buses.names)) == case.bus_count, "a bus name")
    require_valid(isfinite(case.base_mva) and case.base_mva > 0, "the base power")
    for buses in (*case.terminal_buses, case.loads.bus, case.reference_buses, [case.slack]):
        _require_indices(buses, case.bus_count, "a bus index")
    _validate_controls(case, case.shunt_controls, len(case.shunts.bus))
    _validate_controls(case, case.tap_controls, case.branch_slice.stop)
    prepared_case, state = prepare_case(case)
    require_valid(prepared_case.slack == case.slack, "the slack")
    ElementNames(case, state.in_service, state.is_energised)


def _validate_controls(case: NetworkCase, controls: VoltageControls, device_count: int) -> None:
    _require_equal_lengths(controls, "a table of voltage controls", exempt_field="steps")
    _require_indices(controls.device, device_count, "a controlled device")
    _require_indices(controls.regulated_bus, case.bus_count, "a regulated bus")
    _require_indices(controls.step_counts, controls.steps.size + 1, "a control's number of steps")
    require_valid(controls.steps.shape == (controls.step_counts.sum(),), "the list of control steps")


def _validate_contingency(case: NetworkCase, contingency: Contingency) -> None:
    description = f'the contingency "{contingency.name}"'
    _require_indices(
        (*contingency.elements, *contingency.closed_elements), case.shunt_slice.stop, description
    )
    _require_indices(contingency.buses, case.bus_count, description)
    for change in contingency.changes:
        count = len(case.units.bus) if change.quantity == "unit_output" else case.bus_count
        _require_indices([change.index], count, description)
        require_valid(isfinite(change.scale + change.offset), description)


def _validate_state(case: NetworkCase, state: OperatingState) -> None:
    sized_arrays = (
        *((array, case.bus_count) for array in (state.load, state.fixed_load)),
        *((array, case.bus_count) for array in (state.set_point, state.is_energised)),
        (state.output, len(case.units.bus)),
        (state.in_service, case.shunt_slice.stop),
        (state.shunt_admittance, len(case.shunts.bus)),
        (state.tap, case.branch_slice.stop),
    )
    for array, size in sized_arrays:
        require_valid(array.shape == (size,) and np.isfinite(array).all(), "a state")
    require_valid(state.tap.all(), "a state's tap")
    require_valid(state.slack in case.units.bus[state.in_service[case.unit_slice]], "a state's slack")
    for buses in case.terminal_buses:
        require_valid(state.is_energised[buses[state.in_service]].all(), "a state's topology")


def _validate_stored_states(case: NetworkCase, states: StoredStates) -> None:
    _validate_state(case, states.reference)
    require_valid(0 < len(states.index_by_name) == len(states), "the list of state names")
    _require_indices(states.columns, len(flatten_state(states.reference)), "a column of the states")
    require_valid(states.values.shape == (len(states), len(states.columns)), "the array of states")
    require_valid(np.isfinite(states.values).all(), "a state's value")
    require_valid(
        states.flags.shape == (len(states), len(pack_flags(states.reference))), "the array of flags"
    )
    for index in np.unique(states.flags, axis=0, return_index=True)[1].tolist():
        _validate_state(case, states.get_state(index))


def _validate_source(case: NetworkCase, source: Profiles | Snapshots | None) -> None:
    if source is None:
        return
    require_valid(source.row_count and source.days.shape == (source.row_count,), "the list of days")
    if isinstance(source, Snapshots):
        require_valid(len(source.states) == source.row_count, "the list of snapshots")
        for state in source.states:
            _validate_state(case, state)
        return
    require_valid(source.values.shape == (source.row_count, len(source.targets)), "the array of profiles")
    require_valid(np.isfinite(source.values).all(), "a profile's value")
    for match in source.targets:
        count = len(case.units.bus) if match.kind == "unit" else case.bus_count
        _require_indices(match.indices, count, "a profile's target")
