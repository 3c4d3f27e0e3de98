"""AC power flow of one state at increasing load, solved by lightsim2grid with reactive limits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sevgui.array_types import BoolArray, ComplexArray, FloatArray
from sevgui.grid.case import NetworkCase
from sevgui.grid.grid_model import (
    MAX_ITERATIONS,
    MISMATCH_TOLERANCE,
    aggregate_plants,
    build_grid,
    list_shunt_admittances,
)
from sevgui.grid.operating_state import OperatingState, compute_participation_factors

_HIGH_VOLTAGE = 1.1  # pu
_MAX_VOLTAGE_RISE = 0.1  # pu in one step


@dataclass(frozen=True)
class PowerFlowSolution:
    """A converged power flow that respects the reactive limits."""

    extra_load: float
    """The load in addition to the state's, in MW."""
    voltage: ComplexArray
    """By bus, in pu; 0 at de-energised buses."""
    generation: ComplexArray
    """By bus, in MW + j Mvar."""
    resume_point: Any = None
    """The solver's record of the plants at a limit, used to warm-start the next power flow."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Leave out `resume_point`, which cannot be pickled."""
        return PowerFlowSolution, (self.extra_load, self.voltage, self.generation)


@dataclass(frozen=True)
class SolvedState:
    """An operating state of a case, with its power flow solution."""

    case: NetworkCase
    state: OperatingState
    solution: PowerFlowSolution


class PowerFlowSolver:
    """Solves the power flow of one state as the load of `region` (None: all buses) is scaled.

    `participation` is each unit's MW for each MW of extra load; by default, that of the load margin. Each
    instance builds its own lightsim2grid model: reusing one would make the last digits depend on its history.
    """

    def __init__(
        self,
        case: NetworkCase,
        state: OperatingState,
        region: BoolArray | None,
        participation: FloatArray | None = None,
    ) -> None:
        self.case = case
        self.state = state
        self.region = region
        scalable_bus_load = state.load if region is None else state.load * region
        self.scalable_load = float(scalable_bus_load.real.sum())
        inverse_load = 1 / self.scalable_load if self.scalable_load > 0 else 0.0
        if participation is None and region is None:
            participation = state.output * inverse_load
        elif participation is None:
            participation = compute_participation_factors(case, state.output, region)
        self.participation: FloatArray = participation * state.in_service[case.unit_slice]
        self.plants = aggregate_plants(case, state)
        self.limiting_bus: int | None = None
        """The bus of the last plant whose reactive limit made a converged power flow infeasible."""
        self._plant_participation = case.sum_by_bus(case.units.bus, self.participation)[self.plants.buses]
        self._load = (state.load + state.fixed_load)[state.is_energised]
        self._load_direction = scalable_bus_load[state.is_energised] * inverse_load
        self._all_loads = np.ones(len(self._load), bool)
        self._all_plants = np.ones(len(self.plants.buses), bool)

        bus_admittance = np.zeros(case.bus_count, np.complex128)
        np.add.at(bus_admittance, *list_shunt_admittances(case, state))
        shunt_buses = np.flatnonzero(bus_admittance)
        self._grid = build_grid(case, state, self.plants, shunt_buses, bus_admittance[shunt_buses])

    def solve_from(
        self, extra_load: float, start: PowerFlowSolution, max_iterations: int = MAX_ITERATIONS
    ) -> PowerFlowSolution | None:
        """Return the solution at `extra_load` MW, warm-started from `start`, or None if it is infeasible.

        `start` may belong to another state of the same case. A solution that `has_voltage_jump` is rejected,
        unless the load is being lowered.
        """
        self._set_load(extra_load)
        self._grid.set_outer_resume_point(start.resume_point)
        solution = self._run_ac(extra_load, start.voltage, max_iterations)
        if solution and extra_load >= start.extra_load and has_voltage_jump(start.voltage, solution.voltage):
            return None
        return solution

    def solve_cold(
        self, extra_load: float, initial_voltage: ComplexArray | None = None
    ) -> PowerFlowSolution | None:
        """Return the solution at `extra_load` MW, or None; no plant is initially at a limit.

        The iteration starts from `initial_voltage`, or from the angles of a DC power flow if that is None.
        """
        self._set_load(extra_load)
        if initial_voltage is None:
            dc_voltage = self._grid.dc_pf(np.ones(self.case.bus_count, np.complex128), 1, MISMATCH_TOLERANCE)
            if not len(dc_voltage):
                return None
            initial_voltage = np.exp(1j * np.angle(dc_voltage))
        return self._run_ac(extra_load, initial_voltage, MAX_ITERATIONS)

    def _set_load(self, extra_load: float) -> None:
        """Set the loads and the generator outputs for `extra_load` MW of additional load."""
        load = self._load + extra_load * self._load_direction
        output = self.plants.output + extra_load * self._plant_participation
        self._grid.update_loads_p(self._all_loads, load.real.astype(np.float32))
        self._grid.update_loads_q(self._all_loads, load.imag.astype(np.float32))
        self._grid.update_gens_p(self._all_plants, output.astype(np.float32))

    def _run_ac(
        self, extra_load: float, initial_voltage: ComplexArray, max_iterations: int
    ) -> PowerFlowSolution | None:
        """Run the AC power flow and return its solution, or None if it diverges or is infeasible."""
        voltage = self._grid.ac_pf(initial_voltage, max_iterations, MISMATCH_TOLERANCE * self.case.base_mva)
        if not len(voltage):
            return None
        p, q, _ = self._grid.get_gen_res()
        if len(infeasible_buses := self.plants.find_infeasible_buses(voltage, q)):
            self.limiting_bus = int(infeasible_buses[0])
            return None
        generation = np.zeros(self.case.bus_count, np.complex128)
        generation[self.plants.buses] = p + 1j * q
        voltage = voltage * self.state.is_energised
        return PowerFlowSolution(extra_load, voltage, generation, self._grid.get_outer_resume_point())


def has_voltage_jump(before: ComplexArray, after: ComplexArray) -> bool:
    """Return whether any bus rises steeply to a high voltage from `before` to `after`.

    A step past the nose can converge to another branch of solutions, on which plants are held at Qmin at far
    too high a voltage. It would overstate the margin. A real rise is reached by shorter steps.
    """
    magnitude = abs(after)
    return bool(((magnitude > _HIGH_VOLTAGE) & (magnitude - abs(before) > _MAX_VOLTAGE_RISE)).any())


def compute_end_flows(
    case: NetworkCase, state: OperatingState, voltage: ComplexArray
) -> tuple[ComplexArray, ComplexArray]:
    """Return the MVA entering each branch at its from bus and at its to bus; 0 if it is out of service."""
    branches = case.branches
    from_voltage = voltage[branches.from_bus] / state.tap
    to_voltage = voltage[branches.to_bus]
    series_current = (from_voltage - to_voltage) / branches.impedance
    mva_scale = state.in_service[case.branch_slice] * case.base_mva
    from_flow = from_voltage * (series_current + from_voltage * branches.from_shunt).conj()
    to_flow = to_voltage * (to_voltage * branches.to_shunt - series_current).conj()
    return from_flow * mva_scale, to_flow * mva_scale


def compute_branch_flows(
    case: NetworkCase, state: OperatingState, solution: PowerFlowSolution
) -> ComplexArray:
    """Return the complex power entering each branch at its from bus, in MVA; 0 if it is out of service."""
    return compute_end_flows(case, state, solution.voltage)[0]


def assign_slack_mismatch(
    case: NetworkCase, state: OperatingState, solution: PowerFlowSolution
) -> OperatingState:
    """Return `state` with the slack bus's units at their MW in `solution`."""
    is_slack_unit = state.in_service[case.unit_slice] & (case.units.bus == state.slack)
    weights = is_slack_unit * (state.output.clip(0) if state.output[is_slack_unit].max() > 0 else 1)
    mismatch = solution.generation[state.slack].real - state.output[is_slack_unit].sum()
    return replace(state, output=state.output + mismatch * weights / weights.sum())


def compute_losses(state: OperatingState, solution: PowerFlowSolution) -> float:
    """Return the total active power losses in MW."""
    return float((solution.generation - state.load - state.fixed_load).real.sum())
