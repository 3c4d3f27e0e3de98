"""The differences between a state's network and a study's that none of the learning states had."""

from collections.abc import Collection, Iterator

import numpy as np

from sevgui.array_types import BoolArray, ComplexArray
from sevgui.grid.case import NetworkCase
from sevgui.grid.network import Network
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.states.snapshots import find_differing_values
from sevgui.grid.states.stored_states import StoredStates
from sevgui.grid.verification.case_alignment import get_aligned_elements, get_element_names

_RANGE_ALLOWANCE = 0.25  # the fraction of a setting's learned range by which it may lie outside
_TAP_TOLERANCE = 0.005  # pu, or rad of phase shift
_POWER_TOLERANCE = 0.0005  # fraction of the case's load


def list_differences(
    network: Network, states: StoredStates, solved: SolvedState, missing_elements: Collection[int]
) -> tuple[str, ...]:
    """Return a clause, such as "line 3-4 is out", for each difference of `solved` from all of `states`.

    The case of `solved` is aligned with that of `network`. `missing_elements` are those that its file lacks.
    """
    case = network.case
    state = solved.state
    low, high = states.bounds
    elements = get_aligned_elements(case, solved.case)
    in_service = state.in_service[elements]
    is_missing = np.isin(np.arange(len(elements)), list(missing_elements))
    power_tolerance = _POWER_TOLERANCE * network.total_load

    shunt_admittance = state.shunt_admittance[: len(case.shunts.bus)] * in_service[case.shunt_slice]
    has_other_admittance = _is_outside(
        shunt_admittance,
        low.shunt_admittance,
        high.shunt_admittance,
        0.01 * abs(high.shunt_admittance) + 0.01,
    )
    is_out = ~in_service & low.in_service
    # A switched shunt that is off equals one at its setting of 0 Mvar.
    is_out[case.shunt_slice] &= has_other_admittance
    has_other_tap = _is_outside(state.tap[case.branch_slice], low.tap, high.tap, _TAP_TOLERANCE)
    parameter_changes = [
        *_iter_parameter_changes(case, solved.case),
        (case.branch_slice, has_other_tap, "has another ratio or phase shift"),
        (case.shunt_slice, has_other_admittance, "has another admittance"),
    ]
    changes = [
        (np.flatnonzero(is_out & ~is_missing), "is out"),
        (np.flatnonzero(is_out & is_missing), "is missing"),
        (np.flatnonzero(in_service & ~high.in_service), "is in service"),
        *(
            (part.start + np.flatnonzero(mask & in_service[part]), text)
            for part, mask, text in parameter_changes
        ),
    ]
    differences = [
        f"{network.names.elements[index]} {text}" for indices, text in changes for index in indices
    ]
    if len(new_elements := np.setdiff1d(np.flatnonzero(state.in_service), elements)):
        names = get_element_names(network, solved)
        differences += [f"{names.elements[element]} is new" for element in new_elements]

    buses = slice(case.bus_count)
    has_new_load = (abs(state.load[buses]) > power_tolerance) & (low.load == 0) & (high.load == 0)
    has_other_injection = state.is_energised[buses] & _is_outside(
        state.fixed_load[buses], low.fixed_load, high.fixed_load, power_tolerance
    )
    for mask, text in (
        (has_new_load, "has a new load"),
        (has_other_injection, "has another fixed injection"),
    ):
        differences += [f"bus {case.buses.names[bus]} {text}" for bus in np.flatnonzero(mask)]
    if state.slack not in states.flags[:, 0]:
        differences.append(f"bus {solved.case.buses.names[state.slack]} is the slack")
    return tuple(differences)


def _iter_parameter_changes(
    case: NetworkCase, aligned: NetworkCase
) -> Iterator[tuple[slice, BoolArray, str]]:
    """Yield (the elements of a table, the mask of those that differ in `aligned`, a clause)."""

    def compare_field(table_name: str, field_name: str, tolerance: float = 1e-7) -> BoolArray:
        values = getattr(getattr(case, table_name), field_name)
        other_values = getattr(getattr(aligned, table_name), field_name)[: len(values)]
        return find_differing_values(values, other_values, tolerance)

    has_other_charging = compare_field("branches", "from_shunt", 1e-4) | compare_field(
        "branches", "to_shunt", 1e-4
    )
    yield (
        case.branch_slice,
        compare_field("branches", "impedance") | has_other_charging,
        "has another impedance",
    )
    has_other_rating = compare_field("branches", "normal_rating") | compare_field(
        "branches", "emergency_rating"
    )
    yield case.branch_slice, has_other_rating, "has another rating"
    is_fixed_q = np.isnan(case.units.set_point)
    has_other_control = is_fixed_q != np.isnan(aligned.units.set_point[: len(is_fixed_q)])
    yield case.unit_slice, has_other_control, "has another voltage control mode"
    has_other_limits = compare_field("units", "q_min", 0.01) | compare_field("units", "q_max", 0.01)
    has_limits = ~is_fixed_q & ~has_other_control & (case.units.bus != case.slack)
    yield case.unit_slice, has_other_limits & has_limits, "has other reactive limits"


def _is_outside(values: ComplexArray, low: ComplexArray, high: ComplexArray, tolerance: object) -> BoolArray:
    """Return where the real or the imaginary part of `values` is clearly outside `low` to `high`."""
    is_outside = np.zeros(len(values), np.bool_)
    for get_part in (np.real, np.imag):
        allowance = _RANGE_ALLOWANCE * get_part(high - low) + np.asarray(tolerance)
        is_outside |= (get_part(low - values) > allowance) | (get_part(values - high) > allowance)
    return is_outside
