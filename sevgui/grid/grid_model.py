"""Translation of an operating state into a lightsim2grid model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sevgui.array_types import BoolArray, ComplexArray, FloatArray, IntArray
from sevgui.grid.case import UNLIMITED_MVAR, NetworkCase
from sevgui.grid.operating_state import OperatingState

MAX_ITERATIONS = 12
MISMATCH_TOLERANCE = 1e-6  # pu
_MIN_VOLTAGE = 0.15  # pu; the library's 0.5 would end some curves before their nose
_SET_POINT_TOLERANCE = 1e-6  # pu
_Q_LIMIT_TOLERANCE = 1e-5  # pu


@dataclass(frozen=True)
class Plants:
    """The running units of a state, aggregated by bus, with one array element per plant."""

    buses: IntArray
    output: FloatArray
    q_min: FloatArray
    q_max: FloatArray
    is_regulating: BoolArray
    set_point: FloatArray
    q_tolerance: float
    """In Mvar."""

    def find_infeasible_buses(self, voltage: ComplexArray, q: FloatArray) -> IntArray:
        """Return the buses of the plants that are beyond a reactive limit at `voltage`, giving `q` Mvar.

        Convergence is not sufficient: a plant at Qmax with its voltage above the set-point is beyond the
        limit.
        """
        deviation = abs(voltage[self.buses]) - self.set_point
        upper_limit = np.where(deviation > _SET_POINT_TOLERANCE, self.q_min, self.q_max)
        lower_limit = np.where(deviation < -_SET_POINT_TOLERANCE, self.q_max, self.q_min)
        is_beyond_limit = (q > upper_limit + self.q_tolerance) | (q < lower_limit - self.q_tolerance)
        return self.buses[is_beyond_limit & self.is_regulating]


def aggregate_plants(case: NetworkCase, state: OperatingState) -> Plants:
    """Return the plants of `state`."""
    units = case.units
    is_running = state.in_service[case.unit_slice]
    buses = np.flatnonzero(case.sum_by_bus(units.bus, is_running))
    output, q_min, q_max, regulating_counts = (
        case.sum_by_bus(units.bus, values * is_running)[buses]
        for values in (state.output, units.q_min, units.q_max, ~np.isnan(units.set_point))
    )
    if state.slack == case.slack:  # a plant that replaces a lost slack keeps its limits
        q_min[buses == case.slack] = -UNLIMITED_MVAR
        q_max[buses == case.slack] = UNLIMITED_MVAR
    is_regulating = (regulating_counts > 0) & ((q_max > q_min) | (buses == state.slack))
    set_point = np.where(is_regulating, state.set_point[buses], 1.0)
    return Plants(buses, output, q_min, q_max, is_regulating, set_point, _Q_LIMIT_TOLERANCE * case.base_mva)


def list_shunt_admittances(case: NetworkCase, state: OperatingState) -> tuple[IntArray, ComplexArray]:
    """Return the bus and the admittance, in MVA at 1 pu, of each shunt, each from end and each to end.

    The ends are the branches' charging. The admittance of an element that is out of service is 0.
    """
    branches = case.branches
    mva_scale = state.in_service[case.branch_slice] * case.base_mva
    admittances = (
        state.shunt_admittance * state.in_service[case.shunt_slice],
        branches.from_shunt / abs(state.tap) ** 2 * mva_scale,
        branches.to_shunt * mva_scale,
    )
    return np.concatenate((case.shunts.bus, branches.from_bus, branches.to_bus)), np.concatenate(admittances)


def build_grid(
    case: NetworkCase,
    state: OperatingState,
    plants: Plants,
    shunt_buses: IntArray,
    shunt_admittance: ComplexArray,
) -> Any:
    """Return the lightsim2grid model of `state`.

    It has the case's bus indices, a load for each energised bus, a generator for each plant and a transformer
    for each closed branch. Charging is among the shunts, since it may differ at a branch's two ends.
    """
    from lightsim2grid.lightsim2grid_cpp import LSGrid, ReactiveLimits

    branches = case.branches
    is_closed = state.in_service[case.branch_slice]
    impedance = branches.impedance[is_closed]
    tap = state.tap[is_closed]
    load = (state.load + state.fixed_load)[state.is_energised]

    grid = LSGrid()
    grid.set_sn_mva(case.base_mva)
    grid.set_setpoint_change_tol(0.0)
    grid.init_bus(case.bus_count, 1, np.ones(case.bus_count), 0, len(tap))
    grid.init_trafo(
        impedance.real,
        impedance.imag,
        np.zeros_like(tap),
        abs(tap),
        np.angle(tap, deg=True),
        [True] * len(tap),
        branches.from_bus[is_closed].astype(np.int32),
        branches.to_bus[is_closed].astype(np.int32),
        False,
    )
    grid.init_shunt(shunt_admittance.real, -shunt_admittance.imag, shunt_buses.astype(np.int32))
    grid.init_loads(load.real, load.imag, np.flatnonzero(state.is_energised).astype(np.int32))
    grid.init_generators_full(
        plants.output,
        plants.set_point,
        np.where(plants.is_regulating, 0.0, plants.q_min),
        plants.is_regulating.tolist(),
        plants.q_min,
        plants.q_max,
        plants.buses.astype(np.int32),
    )
    grid.turnedoff_pv()  # a synchronous condenser regulates voltage at 0 MW
    grid.add_gen_slackbus(int(np.searchsorted(plants.buses, state.slack)), 1.0)
    grid.change_algorithm("NROuter_KLU")
    grid.clear_outer_loops()
    grid.add_outer_loop(
        ReactiveLimits(max_reactive_power_mismatch=_Q_LIMIT_TOLERANCE / 2, mismatch_base_mva=case.base_mva)
    )
    driver = grid.get_outer_loop_driver_params()
    driver.min_realistic_voltage = _MIN_VOLTAGE
    driver.voltage_remote_control_robust_mode = False
    grid.set_outer_loop_driver_params(driver)
    return grid
