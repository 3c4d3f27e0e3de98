"""Completion of a load pattern into an operable state: committed, dispatched, regulated and solved."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from sevgui.array_types import BoolArray, ComplexArray, FloatArray
from sevgui.grid.load_margin import solve_state
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import PowerFlowSolution, PowerFlowSolver, SolvedState, compute_losses
from sevgui.grid.states.dispatch import Schedule, commit_units, dispatch_units, get_unit_limits, share_power
from sevgui.grid.states.regulation import VoltageRegulator

_MAX_REGULATION_ROUNDS = 8
_MAX_BALANCING_ROUNDS = 4
_LIMIT_TOLERANCE = 1e-5
"""The fraction of the case's load by which the total output may miss the demand, or the slack a limit."""
_RETRY_OUTPUT_FACTORS = (1.0, 1.0, 0.7, 0.4)
"""The fraction of their profiles that units produce, in each attempt with another commitment."""


class StateFailure(StrEnum):
    """Why a draw gave no state. A value completes the sentence "In 12 draws, ..."."""

    CAPACITY = "the load exceeds the total Pmax of the units in service"
    MINIMUM_OUTPUT = "the load is below the Pmin of the units that must run"
    NO_SOLUTION = "the power flow has no solution within the reactive limits"
    NO_LOAD = "no load is left that a unit supplies"
    REJECTED = "nothing limits the load of the sink"


class OperableStateBuilder:
    """Builds states of `network` in which units keep to their limits and shunts and taps are regulated."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._case = network.case
        self.limits = get_unit_limits(network.case, network.state)
        self._regulator = VoltageRegulator(network.case, network.state)
        self._tolerance = _LIMIT_TOLERANCE * network.total_load

    def build_state(
        self, draft: OperatingState, is_profiled: BoolArray, rng: np.random.Generator, keeps_capacitors: bool
    ) -> SolvedState | StateFailure:
        """Return the operable state with the loads, set-points and topology of `draft`.

        Args:
            draft: Its outputs are MW for the units that `is_profiled`, and weights for the others.
            is_profiled: The units that follow a profile. They are curtailed only if nothing else solves.
            rng: Chooses the units that go off line at light load.
            keeps_capacitors: Whether the capacitors of `draft` already suit its load, as a snapshot's do.
        """
        case = self._case
        is_slack = case.units.bus == draft.slack
        is_available = draft.in_service[case.unit_slice]
        is_fixed = is_profiled | (draft.output < 0)
        if not (is_slack & is_available & ~is_fixed).any():
            is_fixed = is_fixed & ~is_slack
        switched_draft = draft if keeps_capacitors else self._regulator.switch_capacitors_with_load(draft)
        demand = self._estimate_demand(draft)
        result: SolvedState | StateFailure = StateFailure.NO_SOLUTION
        tried: set[bytes] = set()
        for factor in _RETRY_OUTPUT_FACTORS:
            output = np.where(is_profiled, factor * draft.output, draft.output)
            output = np.where(is_fixed, output.clip(self.limits.p_min, self.limits.p_max), output)
            schedule = Schedule(is_available, output, is_fixed, is_slack)
            is_running = commit_units(case, self.limits, schedule, demand, rng)
            if (key := is_running.tobytes() + output.tobytes()) in tried:
                continue
            tried.add(key)
            result = self._solve_commitment(switched_draft, schedule, is_running, is_thorough=False)
            if isinstance(result, SolvedState) or result is StateFailure.CAPACITY:
                return result
        if result is not StateFailure.NO_SOLUTION:
            return result
        # The capacitors may be needed whatever the load. A state near the nose needs a gradual approach,
        # which on a large network would cost seconds for each draw that has no solution.
        return self._solve_commitment(draft, schedule, is_running, is_thorough=self._network.is_small)

    def _estimate_demand(self, state: OperatingState) -> float:
        """Return the MW of load, plus losses in the case's proportion."""
        level = state.load.real.sum() / self._network.total_load
        return float((state.load + state.fixed_load).real.sum() + self._network.losses * level)

    def _solve_commitment(
        self, draft: OperatingState, schedule: Schedule, is_running: BoolArray, is_thorough: bool
    ) -> SolvedState | StateFailure:
        """Dispatch the running units, regulate, and redispatch until the slack is within its limits."""
        case = self._case
        in_service = draft.in_service.copy()
        in_service[case.unit_slice] = is_running
        state = replace(draft, in_service=in_service)
        demand = self._estimate_demand(state)
        solution = None
        imbalance = 0.0
        for _ in range(_MAX_BALANCING_ROUNDS):
            output = dispatch_units(self.limits, schedule, is_running, demand)
            imbalance = demand - output.sum()
            # The first demand has estimated losses, so only a shortfall beyond them is conclusive.
            if abs(imbalance) > self._tolerance + (0 if solution else abs(self._network.losses)):
                break
            state = replace(state, output=output)
            solution = self._solve_power_flow(state, solution.voltage if solution else None, is_thorough)
            if solution is None:
                return StateFailure.NO_SOLUTION
            state, solution = self._regulate_voltages(state, solution)
            output = self._assign_slack_output(
                state, solution, schedule.is_slack & is_running & ~schedule.is_fixed
            )
            demand = float((state.load + state.fixed_load).real.sum()) + compute_losses(state, solution)
            imbalance = float(solution.generation.real[state.slack] - output[schedule.is_slack].sum())
            if abs(imbalance) <= self._tolerance:
                return SolvedState(case, replace(state, output=output), solution)
        return StateFailure.CAPACITY if imbalance > 0 else StateFailure.MINIMUM_OUTPUT

    def _solve_power_flow(
        self, state: OperatingState, voltage: ComplexArray | None, is_thorough: bool = False
    ) -> PowerFlowSolution | None:
        solver = PowerFlowSolver(self._case, state, None)
        initial_voltage = self._network.voltage if voltage is None else voltage
        if is_thorough:
            return solve_state(solver, initial_voltage)
        return solver.solve_cold(0.0, initial_voltage) or solver.solve_cold(0.0)

    def _regulate_voltages(
        self, state: OperatingState, solution: PowerFlowSolution
    ) -> tuple[OperatingState, PowerFlowSolution]:
        """Return the last state that solves as the shunts and taps move into their bands."""
        step_fraction = 1.0
        for _ in range(_MAX_REGULATION_ROUNDS):
            adjusted_state = self._regulator.adjust_controls(
                SolvedState(self._case, state, solution), step_fraction
            )
            if adjusted_state is None:
                break
            if adjusted_solution := self._solve_power_flow(adjusted_state, solution.voltage):
                state = adjusted_state
                solution = adjusted_solution
            else:
                step_fraction /= 2
        return state, solution

    def _assign_slack_output(
        self, state: OperatingState, solution: PowerFlowSolution, is_balancing: BoolArray
    ) -> FloatArray:
        """Return the outputs with the slack's solved MW shared among its balancing units, within limits."""
        output = state.output.copy()
        is_other = (self._case.units.bus == state.slack) & ~is_balancing
        total = solution.generation.real[state.slack] - output[is_other].sum()
        low = np.maximum(self.limits.p_min[is_balancing], -abs(total))
        output[is_balancing] = share_power(total, output[is_balancing], low, self.limits.p_max[is_balancing])
        return output
