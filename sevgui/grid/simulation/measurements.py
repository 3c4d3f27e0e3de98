"""The measurements that form the attribute columns of a simulated table."""

from collections.abc import Iterator, Sequence

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.grid.case import UNLIMITED_MVAR, NetworkCase
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import PowerFlowSolution, SolvedState, compute_end_flows, compute_losses
from sevgui.grid.security.interfaces import Interface
from sevgui.grid.security.limits import LimitMonitor

_OUTPUT_TOLERANCE = 0.1  # MW

_Measurement = tuple[str, Sequence[str], FloatArray]
"""A header template, the labels that fill it, and a value for each label."""


class MeasurementRecorder:
    """Extracts the voltages, flows, generation and loads of the recorded buses from a solution.

    `can_run` marks the units that run in any state, including those that the case has off.
    """

    def __init__(
        self,
        network: Network,
        recorded_buses: BoolArray,
        region: BoolArray | None,
        can_run: BoolArray,
        interfaces: Sequence[Interface] = (),
    ) -> None:
        case = network.case
        branches = case.branches
        self._network = network
        self._region = region
        self._interfaces = interfaces
        self._is_plant = case.sum_by_bus(case.units.bus, can_run) > 0
        has_regulating_unit = case.sum_by_bus(case.units.bus, can_run & ~np.isnan(case.units.set_point)) > 0
        is_limited = case.sum_by_bus(case.units.bus, case.units.q_max * can_run) < UNLIMITED_MVAR / 2
        self._has_reserve = has_regulating_unit & is_limited
        self._has_reserve[case.slack] = False

        recorded_buses = recorded_buses & ~case.buses.is_star_point
        is_recorded_branch = recorded_buses[branches.from_bus] | recorded_buses[branches.to_bus]
        self._branches = np.flatnonzero(network.state.in_service[case.branch_slice] & is_recorded_branch)
        self._buses = np.flatnonzero(recorded_buses)
        self._plant_buses = np.flatnonzero(recorded_buses & self._is_plant)
        self._reserve_buses = np.flatnonzero(recorded_buses & self._has_reserve)
        self._load_buses = np.flatnonzero(recorded_buses & (network.state.load.real != 0))
        self._branch_labels = [network.names.elements[branch] for branch in self._branches]
        self._bus_names = np.array(case.buses.names)
        self._plant_labels = np.array([network.names.get_plant_name(bus) for bus in range(case.bus_count)])

        self._area_names, self._bus_areas = np.unique(case.buses.areas, return_inverse=True)
        self._ties = np.flatnonzero(self._bus_areas[branches.from_bus] != self._bus_areas[branches.to_bus])
        tied_areas = self._bus_areas[np.union1d(branches.from_bus[self._ties], branches.to_bus[self._ties])]
        areas = np.intersect1d(tied_areas, self._bus_areas[recorded_buses])
        self._areas = areas[self._area_names[areas] != ""]

        self.headers = [
            template.format(label)
            for template, labels, _ in self._iter_measurements(network.state, network.solution, case)
            for label in labels
        ]

    def measure_state(
        self, state: OperatingState, solution: PowerFlowSolution, case: NetworkCase | None = None
    ) -> FloatArray:
        """Return the measurements of `state`, in the order of `headers`.

        `case` is that of `state` if it is not the network's. It may have more rows at the end of each table.
        """
        measurements = self._iter_measurements(state, solution, case or self._network.case)
        return np.concatenate([values for _, _, values in measurements])

    def _iter_measurements(
        self, state: OperatingState, solution: PowerFlowSolution, case: NetworkCase
    ) -> Iterator[_Measurement]:
        is_new_bus = np.ones(case.bus_count - len(self._has_reserve), bool)
        from_flow, to_flow = compute_end_flows(case, state, solution.voltage)
        voltage = np.where(state.is_energised, abs(solution.voltage), np.nan)
        generation = solution.generation
        q_max = case.sum_by_bus(case.units.bus, case.units.q_max * state.in_service[case.unit_slice])
        reserve = (q_max - generation.imag).clip(0) * np.append(self._has_reserve, ~is_new_bus)
        plant_labels = self._plant_labels[self._plant_buses]
        yield "V bus {} [pu]", self._bus_names[self._buses].tolist(), voltage[self._buses]
        yield "P {} [MW]", self._branch_labels, from_flow.real[self._branches]
        yield "Q {} [Mvar]", self._branch_labels, from_flow.imag[self._branches]
        yield "P {} [MW]", plant_labels.tolist(), generation.real[self._plant_buses]
        yield "Q {} [Mvar]", plant_labels.tolist(), generation.imag[self._plant_buses]
        reserve_labels = self._plant_labels[self._reserve_buses].tolist()
        yield "Q reserve {} [Mvar]", reserve_labels, reserve[self._reserve_buses]
        load_labels = self._bus_names[self._load_buses].tolist()
        yield "Load bus {} [MW]", load_labels, state.load.real[self._load_buses]
        yield from self._iter_transfers(from_flow.real, to_flow.real)

        totals: dict[str, float] = {}
        for scope, buses in (("Regional", self._region), ("System", self._network.state.is_energised)):
            if buses is not None:
                is_counted = np.append(buses, is_new_bus & (scope == "System"))
                totals[f"{scope} load [MW]"] = state.load.real[is_counted].sum()
                totals[f"{scope} reactive load [Mvar]"] = state.load.imag[is_counted].sum()
                if self._is_plant[buses].any():
                    totals[f"{scope} generation [MW]"] = generation.real[is_counted].sum()
                if self._has_reserve[buses].any():
                    totals[f"{scope} Q reserve [Mvar]"] = reserve[is_counted].sum()
        totals["System losses [MW]"] = compute_losses(state, solution)
        yield "{}", list(totals), np.array(list(totals.values()))

    def _iter_transfers(self, from_flow: FloatArray, to_flow: FloatArray) -> Iterator[_Measurement]:
        """Yield the interface flows, and each area's net export, metered at its own end of each tie."""
        for interface in self._interfaces:
            members = list(interface.branches)
            flows = np.where(interface.is_reversed, to_flow[members], from_flow[members])
            yield "Interface {} [MW]", [interface.name], flows.sum(keepdims=True)
        branches = self._network.case.branches
        exports = np.zeros(len(self._area_names))
        np.add.at(exports, self._bus_areas[branches.from_bus[self._ties]], from_flow[self._ties])
        np.add.at(exports, self._bus_areas[branches.to_bus[self._ties]], to_flow[self._ties])
        yield "Interchange area {} [MW]", self._area_names[self._areas].tolist(), exports[self._areas]


def count_violations(solved: SolvedState, monitor: LimitMonitor) -> list[int]:
    """Return the numbers of overloads, of voltages out of range, and of plants out of their active range."""
    case = solved.case
    values = monitor.measure_flow(solved.state, solved.solution.voltage, is_post_contingency=False)
    violations = monitor.find_violations(values, is_post_contingency=False)
    p_min, p_max = (
        case.sum_by_bus(case.units.bus, limit * solved.state.in_service[case.unit_slice])
        for limit in (case.units.p_min, case.units.p_max)
    )
    output = solved.solution.generation.real
    is_out_of_range = (output < p_min - _OUTPUT_TOLERANCE) | (output > p_max + _OUTPUT_TOLERANCE)
    masks = (violations.is_overloaded, violations.is_low | violations.is_high, is_out_of_range)
    return [int(mask.sum()) for mask in masks]
