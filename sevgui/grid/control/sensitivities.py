"""Gradients of loadings, voltages and load limits with respect to all injections and set-points.

Each gradient takes one solve with the transposed Jacobian (the adjoint method), however many controls exist.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import splu

from sevgui.array_types import ComplexArray, FloatArray
from sevgui.grid.grid_model import aggregate_plants
from sevgui.grid.power_flow import PowerFlowSolver, SolvedState, compute_end_flows
from sevgui.grid.states.voltage_sensitivity import build_jacobian

_SET_POINT_TOLERANCE = 1e-5  # pu
_INCREMENT = 1e-6  # rad or pu


@dataclass(frozen=True)
class Gradient:
    """The change of one quantity of the power flow `solved` for a unit change at each bus."""

    solved: SolvedState
    injection: ComplexArray
    """For each MW (real part) and each Mvar (imaginary part) injected; the slack balances it."""
    set_point: FloatArray
    """For each pu; 0 where no plant holds the voltage."""

    def scale_by(self, factor: float) -> Gradient:
        return Gradient(self.solved, self.injection * factor, self.set_point * factor)

    def compute_effect(self, buses: np.ndarray, power: np.ndarray) -> FloatArray:
        """Return the change that each of the complex injections `power` at `buses` makes."""
        return np.asarray((self.injection[buses].conj() * power).real)


class LinearisedFlow:
    """A power flow with its factorised Jacobian. A plant at a reactive limit stays there.

    The constructor raises RuntimeError if the Jacobian is singular.
    """

    def __init__(self, solved: SolvedState) -> None:
        self._solved = solved
        case = solved.case
        plants = aggregate_plants(case, solved.state)
        deviation = abs(abs(solved.solution.voltage[plants.buses]) - plants.set_point)
        self._holds_voltage = np.zeros(case.bus_count, bool)
        self._holds_voltage[plants.buses] = plants.is_regulating & (deviation < _SET_POINT_TOLERANCE)
        # The unknowns are all angles, then all magnitudes; the equations are all P, then all Q.
        is_energised = np.tile(solved.state.is_energised, 2)
        self._is_free = is_energised.copy()
        self._is_free[solved.state.slack] = False
        self._is_free[case.bus_count :] &= ~self._holds_voltage
        self._jacobian = build_jacobian(solved, is_energised).tocsr()
        self._factors = splu(build_jacobian(solved, self._is_free))

    def differentiate_voltage(self, bus: int) -> Gradient:
        """Return the gradient of the voltage magnitude at `bus`, in pu."""
        partials = np.zeros(len(self._is_free))
        partials[self._solved.case.bus_count + bus] = 1
        return self._solve_adjoint(partials)

    def differentiate_reactive_output(self, bus: int) -> Gradient:
        """Return the gradient of the Mvar of the plant that holds the voltage at `bus`."""
        case = self._solved.case
        gradient = self._solve_adjoint(self._jacobian[[case.bus_count + bus]].toarray()[0] * case.base_mva)
        gradient.injection[bus] -= 1j
        return gradient

    def differentiate_loading(self, branch: int, loading: float) -> Gradient:
        """Return the gradient of the loading of `branch`, which is now `loading` %."""
        case = self._solved.case
        voltage = self._solved.solution.voltage
        terminals = [case.branches.from_bus[branch], case.branches.to_bus[branch]]

        def compute_flow(voltage: ComplexArray) -> float:
            flows = abs(np.array(compute_end_flows(case, self._solved.state, voltage))[:, branch])
            if not case.branches.is_transformer[branch]:
                flows /= abs(voltage[terminals])
            return float(flows.max())

        flow = compute_flow(voltage)
        partials = np.zeros(len(self._is_free))
        for bus in terminals:
            for offset, direction in ((0, 1j), (case.bus_count, 1 / abs(voltage[bus]))):
                shifted = voltage.copy()
                shifted[bus] *= 1 + _INCREMENT * direction
                partials[offset + bus] = (compute_flow(shifted) / flow - 1) * loading / _INCREMENT
        return self._solve_adjoint(partials)

    def differentiate_nose(self, limiting_bus: int | None) -> Gradient:
        """Return the gradient of a quantity that is fixed at the end of a PV curve, where this flow is.

        That is the Mvar of the plant at `limiting_bus`, or else the voltage that falls fastest with the load.
        """
        if limiting_bus is not None and self._holds_voltage[limiting_bus]:
            return self.differentiate_reactive_output(limiting_bus)
        load = self._solved.state.load
        response = self._factors.solve(np.concatenate((load.real, load.imag)) * self._is_free)
        return self.differentiate_voltage(int(abs(response[len(load) :]).argmax()))

    def _solve_adjoint(self, partials: FloatArray) -> Gradient:
        """Return the gradient of the quantity whose derivatives by angle and magnitude are `partials`."""
        case = self._solved.case
        multipliers = self._factors.solve(partials * self._is_free, trans="T") * self._is_free
        active, reactive = np.split(multipliers / case.base_mva, 2)
        set_point = (partials - self._jacobian.T @ multipliers)[case.bus_count :] * self._holds_voltage
        return Gradient(self._solved, active + 1j * reactive, set_point)


def linearise_flow(solved: SolvedState) -> LinearisedFlow | None:
    """Return `solved` linearised, or None if its Jacobian is singular."""
    try:
        return LinearisedFlow(solved)
    except RuntimeError:
        return None


def convert_to_load_limit(gradient: Gradient, solver: PowerFlowSolver) -> Gradient | None:
    """Return the gradient of the extra load of `solver` at which the quantity of `gradient` keeps its value.

    Return None if the quantity does not depend on the extra load.
    """
    case = solver.case
    load = solver.state.load if solver.region is None else solver.state.load * solver.region
    direction = case.sum_by_bus(case.units.bus, solver.participation) - load / solver.scalable_load
    slope = float(gradient.compute_effect(np.arange(case.bus_count), direction).sum())
    return gradient.scale_by(-1 / slope) if slope else None
