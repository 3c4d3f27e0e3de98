"""The controls that a state offers, with their ranges, their costs and their first-order effects."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.grid.case import NetworkCase
from sevgui.grid.control.sensitivities import Gradient
from sevgui.grid.control.state_changes import SettingKind
from sevgui.grid.element_names import ElementNames
from sevgui.grid.grid_model import aggregate_plants
from sevgui.grid.power_flow import SolvedState, compute_end_flows

MAX_SET_POINT_CHANGE = 0.05  # pu
CONTROL_LABELS = {
    SettingKind.UNIT_OUTPUT: "Redispatch",
    SettingKind.SET_POINT: "Set-points",
    SettingKind.SHUNT: "Shunts",
    SettingKind.BRANCH_STATUS: "Switching",
    SettingKind.LOAD: "Load shedding",
}
"""In the order in which they are tried."""
_SHUNT_STEP_COUNT = 5  # settings tried on a continuous control


@dataclass(frozen=True)
class NetworkControl:
    """One setting that an operator can change."""

    kind: SettingKind
    index: int
    name: str
    """Unique among the controls of a network."""
    value: float
    low: float = 0.0
    high: float = 0.0
    """With `low`, the range of a continuous control."""
    steps: tuple[float, ...] = ()
    """The other settings of a discrete control."""


def list_controls(
    solved: SolvedState, names: ElementNames, fixed_elements: Collection[int], is_profiled: BoolArray
) -> list[NetworkControl]:
    """Return the controls of `solved` among the equipment that `names` knows.

    No branch or shunt of `fixed_elements` is switched. A unit that `is_profiled` can only be curtailed.
    """
    case = solved.case
    state = solved.state
    bus_names = case.buses.names
    controls = list(_iter_shunt_controls(solved, names, fixed_elements))
    plants = aggregate_plants(case, state)
    for bus in plants.buses[plants.is_regulating].tolist():
        value = float(state.set_point[bus])
        low = max(value - MAX_SET_POINT_CHANGE, min(case.buses.min_voltage[bus], value))
        high = min(value + MAX_SET_POINT_CHANGE, max(case.buses.max_voltage[bus], value))
        name = f"Set-point of {names.get_plant_name(bus)}"
        controls.append(NetworkControl(SettingKind.SET_POINT, bus, name, value, float(low), float(high)))
    for unit in np.flatnonzero(state.in_service[case.unit_slice]).tolist():
        value = float(state.output[unit])
        low = min(max(case.units.p_min[unit], 0), value)
        high = value if is_profiled[unit] else max(case.units.p_max[unit], value)
        name = f"Output of {names.elements[case.unit_slice.start + unit]}"
        if low < high:
            controls.append(
                NetworkControl(SettingKind.UNIT_OUTPUT, unit, name, value, float(low), float(high))
            )
    is_connected = state.is_energised[case.branches.from_bus] & state.is_energised[case.branches.to_bus]
    for branch in np.flatnonzero(is_connected).tolist():
        if branch not in fixed_elements and len(names.groups[branch]) == 1:
            value = float(state.in_service[branch])
            name = f"Status of {names.elements[branch]}"
            controls.append(
                NetworkControl(SettingKind.BRANCH_STATUS, branch, name, value, steps=(1 - value,))
            )
    for bus in np.flatnonzero(state.load.real > 0).tolist():
        value = float(state.load.real[bus])
        controls.append(
            NetworkControl(SettingKind.LOAD, bus, f"Load at bus {bus_names[bus]}", value, 0.0, value)
        )
    return controls


def compute_control_effects(
    controls: Sequence[NetworkControl], gradient: Gradient, intact: SolvedState
) -> FloatArray:
    """Return the change of the quantity of `gradient` for a unit change of each of `controls`.

    `intact` is the state before the contingency. The effect of switching a branch only ranks the candidates.
    """
    solved = gradient.solved
    case = solved.case
    state = solved.state
    voltage = solved.solution.voltage
    load = intact.state.load
    load_direction = -load / np.where(load.real > 0, load.real, np.inf)
    effects_by_kind = {
        SettingKind.UNIT_OUTPUT: _compute_unit_effects(gradient),
        SettingKind.SET_POINT: gradient.set_point,
        SettingKind.SHUNT: (gradient.injection.imag * abs(voltage) ** 2)[case.shunts.bus],
        SettingKind.BRANCH_STATUS: _compute_branch_effects(gradient),
        SettingKind.LOAD: _compute_shared_generation_effect(gradient)
        + gradient.compute_effect(np.arange(case.bus_count), load_direction * state.is_energised),
    }
    return np.array([effects_by_kind[control.kind][control.index] for control in controls])


def _compute_unit_effects(gradient: Gradient) -> FloatArray:
    """Return the effect of a MW from each unit; the units that replace a tripped one carry its MW."""
    case = gradient.solved.case
    state = gradient.solved.state
    effects = gradient.injection.real[case.units.bus]
    return np.where(state.in_service[case.unit_slice], effects, _compute_shared_generation_effect(gradient))


def _compute_shared_generation_effect(gradient: Gradient) -> float:
    """Return the effect of a MW that the running units share in proportion to their output."""
    effects = gradient.injection.real[gradient.solved.case.units.bus]
    weights = gradient.solved.state.output.clip(0)
    return float(np.average(effects, weights=weights)) if weights.any() else 0.0


def _compute_branch_effects(gradient: Gradient) -> FloatArray:
    """Return the effect of each branch's admittance, as the power that it takes from its two buses."""
    solved = gradient.solved
    branches = solved.case.branches
    all_closed = replace(solved.state, in_service=np.ones_like(solved.state.in_service))
    from_flow, to_flow = compute_end_flows(solved.case, all_closed, solved.solution.voltage)
    return -gradient.compute_effect(branches.from_bus, from_flow) - gradient.compute_effect(
        branches.to_bus, to_flow
    )


def _iter_shunt_controls(
    solved: SolvedState, names: ElementNames, fixed_elements: Collection[int]
) -> Iterator[NetworkControl]:
    case = solved.case
    state = solved.state
    steps_by_shunt = _list_shunt_steps(case)
    for shunt, bus in enumerate(case.shunts.bus.tolist()):
        element = case.shunt_slice.start + shunt
        value = float(state.shunt_admittance[shunt].imag * state.in_service[element])
        settings = steps_by_shunt.get(shunt, [float(case.shunts.admittance[shunt].imag)])
        if element not in fixed_elements:
            settings = [0.0, *settings]
        elif state.in_service[element]:
            settings = [setting for setting in settings if setting]
        else:
            continue
        steps = tuple(sorted({setting for setting in settings if abs(setting - value) > 1e-3}))
        if steps and state.is_energised[bus]:
            name = f"Mvar of {names.elements[element]}"
            yield NetworkControl(SettingKind.SHUNT, shunt, name, value, steps=steps)


def _list_shunt_steps(case: NetworkCase) -> dict[int, list[float]]:
    """Return the settings of each shunt that has a control, in Mvar at 1 pu."""
    controls = case.shunt_controls
    all_steps = np.split(controls.steps, np.cumsum(controls.step_counts))
    return {
        int(shunt): (steps if len(steps) else np.linspace(low, high, _SHUNT_STEP_COUNT)).tolist()
        for shunt, steps, low, high in zip(
            controls.device, all_steps, controls.min_setting, controls.max_setting, strict=False
        )
    }
