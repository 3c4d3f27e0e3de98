"""The load power margin of a state, before and after a contingency."""

from dataclasses import dataclass, replace
from math import inf, isnan, nan

from sevgui.array_types import BoolArray, ComplexArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.nose_search import STEP_ITERATIONS, LoadCurve, trace_curve
from sevgui.grid.operating_state import OperatingState, apply_contingency, compute_islanded_power
from sevgui.grid.outage_walk import walk_to_outage
from sevgui.grid.power_flow import PowerFlowSolution, PowerFlowSolver, SolvedState

# At light load the plants are at Qmin and only narrow load ranges have a solution, hence the fine steps.
_LOWER_LOAD_LEVELS = tuple(percent / 100 for percent in (*range(95, 70, -5), *range(70, -1, -1)))
# Light load has no solution if the plants cannot absorb the line charging.
_HIGHER_LOAD_LEVELS = (1.1, 1.2, 1.35, 1.5, 2.0)
_GAP_ALLOWANCE = 1.15  # multiple of the nose's shift in a similar state
_START_GAPS = (0.0, 0.001, 0.01, 0.05, 0.2)  # below the pre-contingency nose, as fractions of its load


@dataclass(frozen=True)
class SimilarOutage:
    """The end of a contingency's curve in one state, and the fraction of the nose's load that it costs."""

    curve: LoadCurve
    nose_reduction: float


@dataclass(frozen=True)
class ContingencyOutcome:
    """The post-contingency margin and the islanded load and generation, in MW."""

    margin: float
    """That of the part which stays energised; NaN for a collapse."""
    islanded_load: float
    islanded_generation: float
    has_new_slack: bool
    weakest_bus: int
    """The bus with the lowest voltage at the nose; -1 if there is no nose."""

    @property
    def is_unsolvable(self) -> bool:
        """Whether there is no solution at any load, or no load is left."""
        return isnan(self.margin)


def solve_state(solver: PowerFlowSolver, initial_voltage: ComplexArray | None) -> PowerFlowSolution | None:
    """Return the solution at the state's own load, or None if there is none."""
    return _move_to_own_load(solver, find_initial_solution(solver, initial_voltage))


def solve_post_contingency(solved: SolvedState, solver: PowerFlowSolver) -> PowerFlowSolution | None:
    """Return the solution of `solver`'s state, a contingency of `solved`, at its own load, or None."""
    start = (
        solver.solve_from(0.0, solved.solution)
        or walk_to_outage(solved, solver, allow_higher_load=False)
        or solver.solve_cold(0.0, solved.solution.voltage)
    )
    return _move_to_own_load(solver, start)


def find_initial_solution(
    solver: PowerFlowSolver, initial_voltage: ComplexArray | None
) -> PowerFlowSolution | None:
    """Return a converged solution at the state's own load, trying other load levels if needed, or None."""
    if initial_voltage is not None and (solution := solver.solve_cold(0.0, initial_voltage)):
        return solution
    for level in (1.0, *_LOWER_LOAD_LEVELS, *_HIGHER_LOAD_LEVELS):
        if solution := solver.solve_cold((level - 1) * solver.scalable_load):
            return solution
    return None


def find_post_contingency_solution(solved: SolvedState, solver: PowerFlowSolver) -> PowerFlowSolution | None:
    """Return a solution of `solver`'s state, a contingency of `solved`, at any load, or None."""
    return (
        solver.solve_from(0.0, solved.solution)
        or walk_to_outage(solved, solver, allow_higher_load=True)
        or find_initial_solution(solver, solved.solution.voltage)
    )


def find_max_loading(
    solver: PowerFlowSolver, start: PowerFlowSolution, max_extra_load: float = inf
) -> PowerFlowSolution:
    """Return the last feasible solution between `start` and `max_extra_load` MW of additional load."""
    return trace_curve(solver, start, max_extra_load).points[-1]


def trace_intact_curve(solved: SolvedState, region: BoolArray | None) -> LoadCurve:
    """Return the curve of `solved` as the load of `region` (None: all buses) increases."""
    solver = PowerFlowSolver(solved.case, solved.state, region)
    start = solved.solution
    if start.resume_point is None:
        start = solver.solve_cold(0.0, start.voltage) or start
    return trace_curve(solver, start)


def compute_outcome(
    solved: SolvedState,
    contingency: Contingency,
    region: BoolArray | None,
    intact_curve: LoadCurve,
    similar_outage: SimilarOutage | None = None,
) -> ContingencyOutcome:
    """Return the outcome of `contingency` in `solved`, whose curve for `region` is `intact_curve`.

    `similar_outage`, from the same contingency in another state, only shortens the search.
    """
    case = solved.case
    solved = SolvedState(case, solved.state, intact_curve.points[0])
    state = apply_contingency(case, solved.state, contingency, region)
    margin = nan
    weakest_bus = -1
    has_load = compute_scalable_load(state, region) > 0
    if has_load and state.is_energised.sum() == 1:
        margin = inf
    elif has_load and (
        curve := _trace_outage_curve(
            solved, PowerFlowSolver(case, state, region), intact_curve, similar_outage
        )
    ):
        margin = curve.margin
        weakest_bus = curve.weakest_bus
    if margin == inf:  # the remaining load is all at the slack bus
        margin = intact_curve.margin
        weakest_bus = -1
    islanded_load, islanded_generation = compute_islanded_power(case, solved.state, state)
    has_new_slack = state.slack != solved.state.slack
    return ContingencyOutcome(margin, islanded_load, islanded_generation, has_new_slack, weakest_bus)


def compute_scalable_load(state: OperatingState, region: BoolArray | None) -> float:
    """Return the active load of `region` (None: all buses) in MW: the load that a margin search scales."""
    return float(state.load.real.sum() if region is None else state.load.real[region].sum())


def has_load_curve(state: OperatingState, region: BoolArray | None) -> bool:
    """Return whether `state` has load in `region`, and a network on which to solve a power flow."""
    return bool(state.is_energised.sum() > 1) and compute_scalable_load(state, region) > 0


def trace_similar_outage(
    solved: SolvedState, contingency: Contingency, region: BoolArray | None, intact_curve: LoadCurve
) -> SimilarOutage | None:
    """Return the `similar_outage` that `solved` gives `compute_outcome`, or None if there is no nose."""
    state = apply_contingency(solved.case, solved.state, contingency, region)
    if not has_load_curve(state, region):
        return None
    solver = PowerFlowSolver(solved.case, state, region)
    curve = _trace_outage_curve(solved, solver, intact_curve, None)
    if not curve or curve.margin == inf:
        return None
    reduction = (intact_curve.margin - curve.margin) / (solver.scalable_load + intact_curve.margin)
    return SimilarOutage(replace(curve, points=curve.points[-2:]), reduction)


def _trace_outage_curve(
    solved: SolvedState,
    solver: PowerFlowSolver,
    intact_curve: LoadCurve,
    similar_outage: SimilarOutage | None,
) -> LoadCurve | None:
    """Return the end of the curve of `solver`'s state, or None if it has no solution at any load.

    Most contingencies move the nose little, so the search starts just below the pre-contingency nose, or as
    far below it as `similar_outage` suggests.
    """
    nose = intact_curve.points[-1].extra_load
    gaps: tuple[float, ...] = _START_GAPS if intact_curve.margin < inf else ()
    reference = intact_curve
    if similar_outage and gaps and (shift := similar_outage.nose_reduction) > _START_GAPS[1]:
        gaps = (_GAP_ALLOWANCE * shift, 2 * shift)
        reference = replace(similar_outage.curve, margin=nose - shift * (solver.scalable_load + nose))
    failed_load = inf
    for gap in gaps:
        extra_load = nose - gap * (solver.scalable_load + nose)
        if extra_load <= 0:
            break
        nearest = next(point for point in reversed(intact_curve.points) if point.extra_load <= extra_load)
        if start := solver.solve_from(extra_load, nearest, STEP_ITERATIONS):
            return trace_curve(solver, start, inf, reference, failed_load)
        failed_load = extra_load
    start = find_post_contingency_solution(solved, solver)
    if not start:
        return None
    if start.extra_load < 0:
        failed_load = 0.0
    return trace_curve(solver, start, inf, reference, failed_load)


def _move_to_own_load(solver: PowerFlowSolver, start: PowerFlowSolution | None) -> PowerFlowSolution | None:
    """Return the solution with no extra load that is reached from `start`, or None."""
    if not start or start.extra_load == 0:
        return start
    if start.extra_load > 0:
        return solver.solve_from(0.0, start)
    solution = find_max_loading(solver, start, max_extra_load=0.0)
    return solution if solution.extra_load == 0 else None
