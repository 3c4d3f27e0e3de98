"""Operating states, and the effect of contingencies on their topology and dispatch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from sevgui.array_types import BoolArray, ComplexArray, FloatArray
from sevgui.grid.case import NetworkCase
from sevgui.grid.contingency import Contingency, PowerChange


@dataclass(frozen=True)
class OperatingState:
    """The loads, dispatch, set-points and topology of a network at one operating point."""

    load: ComplexArray
    output: FloatArray
    """Each unit's MW; the slack adds the change in losses to its own."""
    set_point: FloatArray
    """By bus."""
    in_service: BoolArray
    """By element."""
    is_energised: BoolArray
    """By bus."""
    slack: int
    shunt_admittance: ComplexArray
    """By shunt: the MW consumed and the Mvar injected at 1 pu."""
    tap: ComplexArray
    """By branch."""
    fixed_load: ComplexArray
    """By bus: the load that a margin search does not scale."""


def build_initial_state(case: NetworkCase, set_point: FloatArray) -> OperatingState:
    """Return the state that `case` describes, with every bus energised."""
    return OperatingState(
        load=case.buses.load,
        output=case.units.p * case.units.in_service,
        set_point=set_point,
        in_service=np.concatenate((case.branches.in_service, case.units.in_service, case.shunts.in_service)),
        is_energised=np.ones(case.bus_count, bool),
        slack=case.slack,
        shunt_admittance=case.shunts.admittance,
        tap=case.branches.tap,
        fixed_load=case.buses.fixed_load,
    )


def apply_outages(
    case: NetworkCase, state: OperatingState, elements: Sequence[int], region: BoolArray | None = None
) -> OperatingState:
    """Return `state` with `elements` out of service; see `apply_contingency`."""
    return apply_contingency(case, state, Contingency("", tuple(elements)), region)


def apply_contingency(
    case: NetworkCase, state: OperatingState, contingency: Contingency, region: BoolArray | None = None
) -> OperatingState:
    """Return `state` after `contingency`, without solving a power flow.

    If the network splits, the voltage-controlled island with the most load stays energised and the rest is
    disconnected. The remaining units outside `region` restore the power balance.
    """
    units = case.units
    from_bus, to_bus = case.terminal_buses
    is_connected = state.is_energised.copy()
    is_connected[list(contingency.buses)] = False
    in_service = state.in_service.copy()
    in_service[list(contingency.closed_elements)] = True
    in_service[list(contingency.elements)] = False
    in_service &= is_connected[from_bus] & is_connected[to_bus]
    is_regulating = in_service[case.unit_slice] & ~np.isnan(units.set_point)
    is_energised = _find_surviving_island(case, state, in_service, is_regulating)
    in_service &= is_energised[from_bus]

    is_running = in_service[case.unit_slice]
    load = state.load * is_energised
    fixed_load = state.fixed_load * is_energised
    output = state.output * is_running
    is_changed_unit = np.zeros_like(is_running)
    for change in contingency.changes:
        if change.quantity in ("generation", "unit_output"):
            is_changed_unit |= _change_output(case, output, is_running, change)
        elif is_energised[change.index]:
            load[change.index] = _change_load(load[change.index], change)
    lost_load = (state.load - load).real.sum() + (state.fixed_load - fixed_load).real.sum()
    shortfall = (state.output - output).sum() - lost_load
    output += shortfall * compute_participation_factors(case, output * ~is_changed_unit, region)

    slack = state.slack
    plant_buses = units.bus[is_regulating & is_running]
    if len(plant_buses) and slack not in plant_buses:
        plant_buses = np.unique(plant_buses)
        slack = int(plant_buses[case.sum_by_bus(units.bus, output)[plant_buses].argmax()])
    return replace(
        state,
        load=load,
        output=output,
        in_service=in_service,
        is_energised=is_energised,
        slack=slack,
        fixed_load=fixed_load,
    )


def is_applicable(state: OperatingState, contingency: Contingency) -> bool:
    """Return whether all the elements and buses that `contingency` trips are in service in `state`."""
    has_elements = state.in_service[list(contingency.elements)].all()
    return bool(has_elements and state.is_energised[list(contingency.buses)].all())


def compute_participation_factors(
    case: NetworkCase, output: FloatArray, region: BoolArray | None
) -> FloatArray:
    """Return each unit's fraction of additional generation, proportional to `output`.

    Only units outside `region` participate, unless none of them is generating.
    """
    weights = output.clip(0)
    if region is not None and weights[~region[case.units.bus]].any():
        weights = weights * ~region[case.units.bus]
    return weights / weights.sum() if weights.any() else weights


def compute_islanded_power(
    case: NetworkCase, before: OperatingState, after: OperatingState
) -> tuple[float, float]:
    """Return the (load, generation) in MW at the buses that are energised in `before` but not in `after`."""
    is_islanded = before.is_energised & ~after.is_energised
    # A negative load is embedded generation, which must not offset the load that is lost.
    load = before.load.real[is_islanded].clip(0).sum()
    return float(load), float(before.output[is_islanded[case.units.bus]].sum())


def find_step_up_transformers(case: NetworkCase, state: OperatingState) -> dict[int, int]:
    """Return, by element index, the unit behind each transformer that connects nothing but that unit."""
    is_closed = state.in_service[case.branch_slice]
    ends = (case.branches.from_bus, case.branches.to_bus)
    branch_counts = case.sum_by_bus(ends[0], is_closed) + case.sum_by_bus(ends[1], is_closed)
    is_running = state.in_service[case.unit_slice]
    is_unit_terminal = (
        (branch_counts == 1)
        & (case.sum_by_bus(case.units.bus, is_running) == 1)
        & (state.load + state.fixed_load == 0)
    )
    unit_by_bus = np.zeros(case.bus_count, np.int64)
    unit_by_bus[case.units.bus[is_running]] = case.unit_slice.start + np.flatnonzero(is_running)
    return {
        int(branch): int(unit_by_bus[buses[branch]])
        for buses in ends
        for branch in np.flatnonzero(is_closed & case.branches.is_transformer & is_unit_terminal[buses])
    }


def list_event_buses(case: NetworkCase, contingency: Contingency) -> list[int]:
    """Return the buses at which `contingency` switches or changes anything."""
    elements = [*contingency.elements, *contingency.closed_elements]
    buses = [int(bus) for terminals in case.terminal_buses for bus in terminals[elements]]
    for change in contingency.changes:
        buses.append(int(case.units.bus[change.index]) if change.quantity == "unit_output" else change.index)
    return [*buses, *contingency.buses]


def compute_hop_counts(case: NetworkCase, state: OperatingState, buses: Sequence[int]) -> FloatArray:
    """Return for each bus the number of branches to the nearest of `buses`."""
    graph = _build_graph(case, state.in_service)
    return np.asarray(dijkstra(graph, directed=False, indices=buses, unweighted=True, min_only=True))


def _change_load(load: complex, change: PowerChange) -> complex:
    """Return one bus's `load` after `change`."""
    if change.quantity == "reactive_load":
        return complex(load.real, change.scale * load.imag + change.offset)
    active_load = change.scale * load.real + change.offset
    if change.quantity == "active_load":
        return complex(active_load, load.imag)
    factor = active_load / load.real if load.real else change.scale
    return complex(active_load, load.imag * factor)


def _change_output(
    case: NetworkCase, output: FloatArray, is_running: BoolArray, change: PowerChange
) -> BoolArray:
    """Apply `change` to `output` in place, and return the mask of the units that it sets."""
    unit_keys = case.units.bus if change.quantity == "generation" else np.arange(len(output))
    is_changed: BoolArray = is_running & (unit_keys == change.index)
    weights = abs(output[is_changed])
    if not weights.any():
        weights = np.ones_like(weights)
    output[is_changed] = change.scale * output[is_changed] + change.offset * weights / weights.sum()
    return is_changed


def _build_graph(case: NetworkCase, in_service: BoolArray) -> csr_array:
    """Return the bus adjacency matrix of the in-service branches."""
    is_closed = in_service[case.branch_slice]
    from_bus = case.branches.from_bus[is_closed]
    columns = case.branches.to_bus[is_closed][np.argsort(from_bus, kind="stable")].astype(np.int32)
    row_starts = np.zeros(case.bus_count + 1, np.int32)
    row_starts[1:] = np.bincount(from_bus, minlength=case.bus_count).cumsum()
    return csr_array((np.ones(len(columns)), columns, row_starts), shape=(case.bus_count, case.bus_count))


def _find_surviving_island(
    case: NetworkCase, state: OperatingState, in_service: BoolArray, is_regulating: BoolArray
) -> BoolArray:
    """Return the bus mask of the voltage-controlled island with the most load; the slack's wins a tie."""
    if not is_regulating.any():
        return np.zeros_like(state.is_energised)
    island_count, island_labels = connected_components(_build_graph(case, in_service), directed=False)
    if island_count == 1:
        return np.ones_like(state.is_energised)
    island_load = np.bincount(island_labels, state.load.real)
    surviving_island = max(
        np.unique(island_labels[case.units.bus[is_regulating]]),
        key=lambda island: (island_load[island], island == island_labels[state.slack]),
    )
    return np.asarray(island_labels == surviving_island)
