"""Post-contingency power flows of one state, solved together by lightsim2grid's batch analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from sevgui.array_types import ComplexArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.grid_model import (
    MAX_ITERATIONS,
    MISMATCH_TOLERANCE,
    Plants,
    aggregate_plants,
    build_grid,
    list_shunt_admittances,
)
from sevgui.grid.load_margin import solve_post_contingency
from sevgui.grid.operating_state import OperatingState, apply_contingency
from sevgui.grid.power_flow import PowerFlowSolver, SolvedState, has_voltage_jump

BATCH_SIZE = 200
"""The contingencies solved with one symbolic factorisation; it bounds the memory."""
_REFACTOR_INTERVAL = 4  # Newton iterations; an outage changes the Jacobian little


@dataclass(frozen=True)
class OutageFlow:
    """A post-contingency state and its bus voltages."""

    state: OperatingState
    voltage: ComplexArray | None
    """None for a collapse: the state has no solution at its own load."""


def iter_outage_flows(solved: SolvedState, contingencies: Sequence[Contingency]) -> Iterator[OutageFlow]:
    """Yield the power flow after each of `contingencies` in `solved`, in order.

    A contingency that the batch cannot represent or does not solve is solved alone, with every fallback.
    """
    for group in batched(contingencies, BATCH_SIZE, strict=False):
        states = [apply_contingency(solved.case, solved.state, contingency) for contingency in group]
        voltages = _solve_batch(solved, states)
        for index, state in enumerate(states):
            yield OutageFlow(state, voltages[index] if index in voltages else _solve_alone(solved, state))


def _solve_alone(solved: SolvedState, state: OperatingState) -> ComplexArray | None:
    """Return the bus voltages of the post-contingency `state`, or None if it has no solution."""
    if state.is_energised.sum() < 2:
        return None
    solution = solve_post_contingency(solved, PowerFlowSolver(solved.case, state, None))
    return solution.voltage if solution else None


def _solve_batch(solved: SolvedState, states: list[OperatingState]) -> dict[int, ComplexArray]:
    """Return the bus voltages, by index in `states`, of those that the batch solves feasibly."""
    from lightsim2grid.lightsim2grid_cpp import RefactorPolicyType, ScenarioSweepCPP

    case = solved.case
    intact = solved.state
    plants = aggregate_plants(case, intact)
    plants_by_index = {index: aggregate_plants(case, state) for index, state in enumerate(states)}
    indices = [
        index
        for index, state in enumerate(states)
        if _is_batchable(intact, plants, state, plants_by_index[index])
    ]
    if not indices:
        return {}
    rows = [states[index] for index in indices]
    is_out = ~np.array([state.in_service for state in rows])
    is_branch_out = is_out[:, case.branch_slice]
    is_shunt_out = np.hstack((is_out[:, case.shunt_slice], is_branch_out, is_branch_out))
    shunt_buses, shunt_admittance = list_shunt_admittances(case, intact)
    has_admittance = shunt_admittance != 0
    is_plant_out = np.array(
        [~np.isin(plants.buses, plants_by_index[index].buses, kind="table") for index in indices]
    )
    load = np.array([(state.load + state.fixed_load)[intact.is_energised] for state in rows])
    output = np.array([case.sum_by_bus(case.units.bus, state.output)[plants.buses] for state in rows])

    grid = build_grid(case, intact, plants, shunt_buses[has_admittance], shunt_admittance[has_admittance])
    sweep = ScenarioSweepCPP(grid)
    sweep.change_algorithm("NROuter_KLU")
    config = sweep.get_algo_config()
    scaling_policy, _, line_search_count, _, *other_parameters = config.int_params
    refactor_policy = int(RefactorPolicyType.EveryN)
    config.int_params = [
        scaling_policy,
        refactor_policy,
        line_search_count,
        _REFACTOR_INTERVAL,
        *other_parameters,
    ]
    sweep.set_algo_config(config)
    sweep.init_from_n_powerflow = True
    sweep.handle_disconnected_grid = True
    sweep.compute_gen_results = True
    sweep.set_contingency_trafos(np.ascontiguousarray(is_branch_out[:, intact.in_service[case.branch_slice]]))
    sweep.set_contingency_shunts(np.ascontiguousarray(is_shunt_out[:, has_admittance]))
    sweep.set_contingency_gens(is_plant_out)
    sweep.modify_load_p(np.ascontiguousarray(load.real))
    sweep.modify_load_q(np.ascontiguousarray(load.imag))
    sweep.modify_gen_p(output)
    sweep.compute(solved.solution.voltage, MAX_ITERATIONS, MISMATCH_TOLERANCE * case.base_mva)

    voltages = {}
    all_voltages = sweep.get_voltages()
    generation = sweep.get_gen_results()
    for row in np.flatnonzero(sweep.converged_mask()):
        index = indices[row]
        voltage = all_voltages[row].copy()
        q = generation[row, ~is_plant_out[row], 1]
        # The library keeps the island with the most buses, which need not be the one with the most load.
        is_same_island = np.array_equal(voltage != 0, states[index].is_energised)
        is_feasible = not len(plants_by_index[index].find_infeasible_buses(voltage, q))
        if is_same_island and is_feasible and not has_voltage_jump(solved.solution.voltage, voltage):
            voltages[index] = voltage
    return voltages


def _is_batchable(
    intact: OperatingState, intact_plants: Plants, state: OperatingState, plants: Plants
) -> bool:
    """Return whether `state` keeps the slack of `intact`, closes nothing, and loses only whole plants."""
    if state.slack != intact.slack or state.is_energised.sum() < 2:
        return False
    if (state.in_service & ~intact.in_service).any():
        return False
    kept = np.searchsorted(intact_plants.buses, plants.buses)
    return (
        np.array_equal(plants.q_min, intact_plants.q_min[kept])
        and np.array_equal(plants.q_max, intact_plants.q_max[kept])
        and np.array_equal(plants.is_regulating, intact_plants.is_regulating[kept])
    )
