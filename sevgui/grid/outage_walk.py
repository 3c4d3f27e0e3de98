"""A continuation from a solved state to a post-contingency state that no single step reaches."""

from dataclasses import replace

import numpy as np

from sevgui.grid.case import UNLIMITED_MVAR
from sevgui.grid.nose_search import STEP_ITERATIONS, trace_curve
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import PowerFlowSolution, PowerFlowSolver, SolvedState

_INITIAL_STEP = 0.5  # fraction of the contingency
_MIN_STEP = 1 / 8
_LOAD_STEP = 0.05  # fraction of the scalable load
_MIN_LOAD_STEP = 0.002
# Fractions of the load at the nose. A plant held at Qmin supports the voltage, so the nose may be higher.
_NOSE_GAPS = (0.0, -0.002, 0.002, -0.005, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_MAX_ATTEMPTS = 150
_MIN_ADMITTANCE_SCALE = 1e-6


def walk_to_outage(
    solved: SolvedState, solver: PowerFlowSolver, *, allow_higher_load: bool
) -> PowerFlowSolution | None:
    """Return a solution of `solver`'s state, reached gradually from `solved`, or None.

    The contingency is applied by fractions. Where the next fraction has no solution, the load is lowered, so
    the result's `extra_load` may be negative. On the way the plants have no Qmin, since at light load that
    limit leaves only narrow ranges of load with a solution; the result respects every limit. If Qmin
    rules out the state's own load, a higher one is sought only if `allow_higher_load`.
    """
    units = solved.case.units
    is_regulating = ~np.isnan(units.set_point) & (units.q_max > units.q_min)
    relaxed_units = replace(units, q_min=np.where(is_regulating, -UNLIMITED_MVAR, units.q_min))
    relaxed_case = replace(solved.case, units=relaxed_units)
    relaxed_solver = PowerFlowSolver(relaxed_case, solver.state, solver.region, solver.participation)
    relaxed_solution = _apply_by_fractions(replace(solved, case=relaxed_case), relaxed_solver)
    if not relaxed_solution:
        return None
    if solution := solver.solve_from(relaxed_solution.extra_load, relaxed_solution):
        return solution
    if relaxed_solution.extra_load == 0 and not allow_higher_load:
        return None
    # The fewest plants are at Qmin near the nose, so any range of load with a solution is likely to be there.
    points = trace_curve(relaxed_solver, relaxed_solution).points
    nose = points[-1].extra_load
    for gap in _NOSE_GAPS:
        extra_load = nose - gap * (solver.scalable_load + nose)
        nearest = next((point for point in reversed(points) if point.extra_load <= extra_load), points[0])
        guess = relaxed_solver.solve_from(extra_load, nearest) if gap > 0 else nearest
        if guess and (solution := solver.solve_from(extra_load, guess)):
            return solution
    return None


def _apply_by_fractions(solved: SolvedState, solver: PowerFlowSolver) -> PowerFlowSolution | None:
    """Return a solution of `solver`'s state, at its own load or a lower one, or None."""
    current_solver = _build_partial_solver(solved, solver, 0.0)
    solution = current_solver.solve_cold(0.0, solved.solution.voltage)
    if not solution:
        return None
    fraction = 0.0
    step = _INITIAL_STEP
    load_step = _LOAD_STEP
    for _ in range(_MAX_ATTEMPTS):
        next_fraction = min(fraction + step, 1.0)
        next_solver = solver if next_fraction == 1 else _build_partial_solver(solved, solver, next_fraction)
        if next_solution := next_solver.solve_from(solution.extra_load, solution, STEP_ITERATIONS):
            if next_solver is solver:
                return next_solution
            solution = next_solution
            current_solver = next_solver
            fraction = next_fraction
            step *= 1.5
        elif next_fraction - fraction > _MIN_STEP:
            step = (next_fraction - fraction) / 2
        else:
            extra_load = solution.extra_load - load_step * solver.scalable_load
            if extra_load < -solver.scalable_load or load_step < _MIN_LOAD_STEP:
                return None
            if lower_solution := current_solver.solve_from(extra_load, solution):
                solution = lower_solution
            else:
                load_step /= 2
    return None


def _build_partial_solver(solved: SolvedState, solver: PowerFlowSolver, fraction: float) -> PowerFlowSolver:
    """Return the solver of the state that is `fraction` of the way from `solved` to `solver`'s state."""
    case = solved.case
    before = solved.state
    after = solver.state
    scale = (1 - fraction) * before.in_service + fraction * after.in_service
    branch_scale = scale[case.branch_slice].clip(_MIN_ADMITTANCE_SCALE)
    branches = replace(
        case.branches,
        impedance=case.branches.impedance / branch_scale,
        from_shunt=case.branches.from_shunt * branch_scale,
        to_shunt=case.branches.to_shunt * branch_scale,
    )
    # A tripped unit's reactive range shrinks from its solved output, since its limits may be infinite.
    units = case.units
    is_tripped = ~after.in_service[case.unit_slice]
    unit_counts = case.sum_by_bus(units.bus, before.in_service[case.unit_slice]).clip(1)
    is_plant_tripped = ~np.isin(units.bus, solver.plants.buses)
    solved_q = (solved.solution.generation.imag / unit_counts)[units.bus]
    q_bound = abs(solved_q) * unit_counts[units.bus]
    q_min, q_max = (
        np.where(is_plant_tripped, solved_q, np.where(is_tripped, limit.clip(-q_bound, q_bound), limit))
        * scale[case.unit_slice]
        for limit in (units.q_min, units.q_max)
    )
    partial_case = replace(case, branches=branches, units=replace(units, q_min=q_min, q_max=q_max))
    partial_state = OperatingState(
        load=before.load + fraction * (after.load - before.load),
        output=before.output + fraction * (after.output - before.output),
        set_point=before.set_point,
        in_service=before.in_service | after.in_service,
        is_energised=before.is_energised,
        slack=after.slack,
        shunt_admittance=before.shunt_admittance * scale[case.shunt_slice],
        tap=before.tap,
        fixed_load=before.fixed_load + fraction * (after.fixed_load - before.fixed_load),
    )
    region = after.is_energised if solver.region is None else after.is_energised & solver.region
    return PowerFlowSolver(partial_case, partial_state, region, solver.participation)
