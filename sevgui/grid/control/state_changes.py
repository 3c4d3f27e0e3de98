"""Changes of loads, dispatch, set-points, shunts and topology, applied to an operating state."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError
from sevgui.grid.case import NetworkCase
from sevgui.grid.contingency import Contingency
from sevgui.grid.operating_state import OperatingState, apply_contingency


class SettingKind(Enum):
    """A quantity of an operating state that can be set."""

    UNIT_OUTPUT = auto()
    """MW, by index into `case.units`."""
    SET_POINT = auto()
    """pu, by bus."""
    SHUNT = auto()
    """Mvar at 1 pu, by index into `case.shunts`; 0 is out of service."""
    BRANCH_STATUS = auto()
    """1 if in service and 0 if out, by branch."""
    LOAD = auto()
    """MW at constant power factor, by bus."""


@dataclass(frozen=True)
class SettingChange:
    """The old and the new value of one setting."""

    kind: SettingKind
    index: int
    before: float
    after: float


def apply_setting_changes(
    case: NetworkCase, state: OperatingState, changes: Iterable[SettingChange]
) -> OperatingState:
    """Return `state` with `changes`. The running units share the change of load."""
    output = state.output.copy()
    set_point = state.set_point.copy()
    admittance = state.shunt_admittance.copy()
    load = state.load.copy()
    in_service = state.in_service.copy()
    for change in changes:
        index = change.index
        match change.kind:
            case SettingKind.UNIT_OUTPUT:
                output[index] = change.after
            case SettingKind.SET_POINT:
                set_point[index] = change.after
            case SettingKind.SHUNT:
                in_service[case.shunt_slice.start + index] = change.after != 0
                if change.after:
                    admittance[index] = complex(admittance[index].real, change.after)
            case SettingKind.BRANCH_STATUS:
                in_service[index] = change.after != 0
            case SettingKind.LOAD:
                load[index] *= change.after / change.before
    changed_state = replace(
        state,
        output=output,
        set_point=set_point,
        shunt_admittance=admittance,
        load=load,
        in_service=in_service,
    )
    load_change = float((load - state.load).real.sum())
    return rebalance_generation(case, changed_state, load_change) if load_change else changed_state


def rebalance_generation(
    case: NetworkCase, state: OperatingState, shortfall: float, is_held: BoolArray | None = None
) -> OperatingState:
    """Return `state` with `shortfall` MW more generation from the running units that are not `is_held`.

    They share it in proportion to their output, each up to its limit. The slack takes what is left.
    """
    units = case.units
    output = state.output.copy()
    is_free = state.in_service[case.unit_slice] & (output > 0)
    if is_held is not None:
        is_free &= ~is_held
    low = np.minimum(units.p_min.clip(0), output)
    high = np.maximum(units.p_max, output)
    total = output.sum() + shortfall
    while is_free.any():
        shared = output + (total - output.sum()) * output * is_free / output[is_free].sum()
        output = shared.clip(low, high)
        if (output == shared).all():
            break
        is_free &= output == shared
    return replace(state, output=output)


def switch_elements_out(case: NetworkCase, state: OperatingState, elements: Iterable[int]) -> OperatingState:
    """Return `state` with `elements` out of service, and the other units making up for any power lost."""
    after = apply_contingency(case, state, Contingency("", tuple(elements)))
    lost_load = (state.load + state.fixed_load - after.load - after.fixed_load).real.sum()
    output = state.output * after.in_service[case.unit_slice]
    shortfall = float(state.output.sum() - output.sum() - lost_load)
    return rebalance_generation(case, replace(after, output=output), shortfall)


def switch_elements_in(case: NetworkCase, state: OperatingState, elements: Iterable[int]) -> OperatingState:
    """Return `state` with `elements` in service. A unit starts at the case's MW, within its limits.

    Raises:
        InputError: If an element ends at a de-energised bus, whose load and dispatch `state` does not have.
    """
    indices = [element for element in elements if not state.in_service[element]]
    terminals = np.array(case.terminal_buses)[:, indices].ravel()
    for bus in terminals[~state.is_energised[terminals] & ~case.buses.is_star_point[terminals]]:
        raise InputError(
            f"Bus {case.buses.names[bus]} is de-energised in this state, so its load and generation are "
            "unknown. Start from a state in which it is connected."
        )
    in_service = state.in_service.copy()
    in_service[indices] = True
    is_energised = state.is_energised.copy()
    is_energised[terminals] = True
    is_started = (in_service & ~state.in_service)[case.unit_slice]
    added_output = case.units.p.clip(case.units.p_min, case.units.p_max) * is_started
    state = replace(
        state, in_service=in_service, is_energised=is_energised, output=state.output + added_output
    )
    return rebalance_generation(case, state, -float(added_output.sum()), is_started)
