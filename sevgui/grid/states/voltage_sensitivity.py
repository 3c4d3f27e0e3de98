"""The sensitivity of bus voltages to shunts and taps, from the Jacobian of a solved power flow."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csc_array
from scipy.sparse.linalg import splu

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.grid.grid_model import aggregate_plants, list_shunt_admittances
from sevgui.grid.power_flow import SolvedState, compute_end_flows

_SET_POINT_TOLERANCE = 1e-5  # pu
_TAP_INCREMENT = 1e-6


def compute_voltage_sensitivities(
    solved: SolvedState, shunts: IntArray, branches: IntArray, buses: IntArray
) -> FloatArray:
    """Return the pu change at each of `buses` (row) for a unit change of each shunt, then tap (column).

    A plant that is at a reactive limit stays there. The result is 0 if the Jacobian is singular.
    """
    case = solved.case
    state = solved.state
    magnitude = abs(solved.solution.voltage)
    plants = aggregate_plants(case, state)
    holds_voltage = plants.is_regulating & (
        abs(magnitude[plants.buses] - plants.set_point) < _SET_POINT_TOLERANCE
    )
    # The unknowns are all angles, then all magnitudes; the equations are all P, then all Q.
    is_free = np.tile(state.is_energised, 2)
    is_free[state.slack] = False
    is_free[case.bus_count + plants.buses[holds_voltage]] = False
    sensitivities = np.zeros((len(buses), len(shunts) + len(branches)))
    try:
        factors = splu(build_jacobian(solved, is_free))
    except RuntimeError:
        return sensitivities

    # The power that each control draws from one or two buses, for a unit change of its setting.
    shifted_state = replace(state, tap=state.tap * (1 + _TAP_INCREMENT / abs(state.tap)))
    flow_change = np.subtract(
        compute_end_flows(case, shifted_state, solved.solution.voltage),
        compute_end_flows(case, state, solved.solution.voltage),
    )
    shunt_buses = case.shunts.bus[shunts]
    power = np.concatenate(
        (-1j * magnitude[shunt_buses] ** 2, flow_change[:, branches].ravel() / _TAP_INCREMENT)
    )
    rows = np.concatenate((shunt_buses, case.branches.from_bus[branches], case.branches.to_bus[branches]))
    columns = np.concatenate((np.arange(len(shunts)), np.tile(len(shunts) + np.arange(len(branches)), 2)))
    rows = np.concatenate((rows, rows + case.bus_count))
    injections = coo_array(
        (
            -np.concatenate((power.real, power.imag)) / case.base_mva * is_free[rows],
            (rows, np.tile(columns, 2)),
        ),
        shape=(len(is_free), sensitivities.shape[1]),
    ).tocsc()
    # Solving for many columns at once starts BLAS threads, which compete with the other workers.
    for column in range(sensitivities.shape[1]):
        span = slice(*injections.indptr[column : column + 2])
        injection = np.bincount(injections.indices[span], injections.data[span], len(is_free))
        sensitivities[:, column] = factors.solve(injection)[case.bus_count + buses]
    return sensitivities


def build_jacobian(solved: SolvedState, is_free: BoolArray) -> csc_array:
    """Return the derivatives of the bus powers in pu; an unknown that is not free has an identity row."""
    case = solved.case
    state = solved.state
    voltage = solved.solution.voltage
    from_bus = case.branches.from_bus
    to_bus = case.branches.to_bus
    series = state.in_service[case.branch_slice] / case.branches.impedance
    shunt_buses, shunt_admittance = list_shunt_admittances(case, state)
    rows = np.concatenate((from_bus, from_bus, to_bus, to_bus, shunt_buses))
    columns = np.concatenate((from_bus, to_bus, from_bus, to_bus, shunt_buses))
    admittance = np.concatenate(
        (
            series / abs(state.tap) ** 2,
            -series / state.tap.conj(),
            -series / state.tap,
            series,
            shunt_admittance / case.base_mva,
        )
    )
    # Each term V[row] conj(Y V[column]) of a bus's power depends on the voltages at its row and its column.
    terms = voltage[rows] * (admittance * voltage[columns]).conj()
    magnitude = np.where(state.is_energised, abs(voltage), 1)
    derivatives = np.concatenate(
        (1j * terms, -1j * terms, terms / magnitude[rows], terms / magnitude[columns])
    )
    unknowns = np.tile(np.concatenate((rows, columns, rows + case.bus_count, columns + case.bus_count)), 2)
    equations = np.concatenate((np.tile(rows, 4), np.tile(rows, 4) + case.bus_count))
    is_kept = is_free[equations] & is_free[unknowns]
    fixed = np.flatnonzero(~is_free)
    values = np.concatenate(
        (np.concatenate((derivatives.real, derivatives.imag))[is_kept], np.ones(len(fixed)))
    )
    indices = (np.concatenate((equations[is_kept], fixed)), np.concatenate((unknowns[is_kept], fixed)))
    return csc_array((values, indices), shape=(len(is_free), len(is_free)))
