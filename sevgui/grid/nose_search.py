"""The search for the last feasible load: warm-started steps, placed by extrapolating the PV curve."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from sevgui.grid.power_flow import PowerFlowSolution, PowerFlowSolver

UNBOUNDED_LOAD_FACTOR = 1e6  # multiple of the scalable load
STEP_ITERATIONS = 7  # a warm start that needs more is treated as a failure, and tried again from nearer
_INITIAL_STEP = 0.25  # fraction of the scalable load
_RELATIVE_RESOLUTION = 5e-5  # fraction of the scalable load at the nose
_ABSOLUTE_RESOLUTION = 0.8  # MW
_MARGIN_RESOLUTION = 1.6e-4  # fraction of the margin
_STEP_GROWTH = 3.0
_MAX_STEP = 0.4  # fraction of the load that is reached
_ESTIMATE_FRACTION = 0.95  # of the estimated distance to the limit that one step covers
_SHORT_BRACKET = 3.5  # resolutions; crossed in short steps, since a success is cheaper than a failure
_NEAR_MISS_RATIO = 1.3  # of the estimated distance to that of a failed step
_NEAR_MISS_FRACTION = 0.8  # of a failed step that nearly agrees with the estimate
_LOOK_AHEAD = 0.002  # fraction of the scalable load
_EXPECTED_LIMIT_BAND = 0.005  # fraction of the scalable load


@dataclass(frozen=True)
class LoadCurve:
    """Feasible solutions of one state in order of increasing load; the last is at its limit."""

    points: tuple[PowerFlowSolution, ...]
    margin: float
    """The extra load of the last point, in MW; infinite if nothing limits the load."""
    limiting_bus: int | None
    """The bus of the plant whose reactive limit ends the curve; None at a saddle-node nose."""

    @property
    def weakest_bus(self) -> int:
        """The energised bus with the lowest voltage at the last point."""
        voltage = abs(self.points[-1].voltage)
        return int(np.where(voltage > 0, voltage, inf).argmin())


def get_resolution(solver: PowerFlowSolver, extra_load: float) -> float:
    """Return the MW to within which a limit near `extra_load` is located."""
    return min(
        _RELATIVE_RESOLUTION * (solver.scalable_load + max(extra_load, 0)),
        max(_ABSOLUTE_RESOLUTION, _MARGIN_RESOLUTION * extra_load),
    )


def trace_curve(
    solver: PowerFlowSolver,
    start: PowerFlowSolution,
    max_extra_load: float = inf,
    reference: LoadCurve | None = None,
    failed_load: float = inf,
    should_stop: Callable[[PowerFlowSolution], bool] | None = None,
) -> LoadCurve:
    """Return the curve from `start` to the last feasible load, or to `max_extra_load` MW if that is lower.

    `reference` is the curve of a similar state, and `failed_load` a load that did not solve. Both only place
    the steps: a long step can diverge where a solution exists, so only the failure of a step as short as the
    resolution ends the search. It also ends at the first solution for which `should_stop` is true.
    """
    points = [start]
    unbounded_load = UNBOUNDED_LOAD_FACTOR * solver.scalable_load
    blind_step = _INITIAL_STEP * solver.scalable_load
    if reference and reference.margin < inf:
        solver.limiting_bus = reference.limiting_bus
        blind_step = abs(reference.margin - start.extra_load)
    if failed_load <= start.extra_load:
        failed_load = inf
    min_step = 0.0
    while (best := points[-1]).extra_load < min(max_extra_load, unbounded_load):
        if should_stop and should_stop(best):
            break
        resolution = get_resolution(solver, best.extra_load)
        bracket = failed_load - best.extra_load
        distance = _estimate_distance(solver, points, reference)
        step = max(min(_ESTIMATE_FRACTION * distance, distance - resolution / 2), min_step)
        if bracket == inf and (distance == inf or step > _STEP_GROWTH * blind_step):
            step = blind_step
        elif bracket < _SHORT_BRACKET * resolution:
            step = resolution
        elif step > bracket - resolution / 2:
            is_near_miss = distance < _NEAR_MISS_RATIO * bracket
            step = bracket * (_NEAR_MISS_FRACTION if is_near_miss else 0.5)
        max_step = _MAX_STEP * (solver.scalable_load + max(best.extra_load, 0))
        step = max(min(step, max_step), resolution)
        extra_load = min(best.extra_load + step, max_extra_load)
        solution = solver.solve_from(extra_load, best, STEP_ITERATIONS)
        if not solution and step == resolution:
            reference_distance = abs(reference.margin - extra_load) if reference else inf
            is_expected = min(distance, reference_distance) < _EXPECTED_LIMIT_BAND * solver.scalable_load
            if best.extra_load < 0 or not is_expected:
                solution = _retry_with_limits_released(solver, best, extra_load, max_extra_load)
            if not solution:
                break
        if not solution:
            failed_load = extra_load
            min_step = 0.0
            continue
        points.append(solution)
        # Steps grow while they pass the estimate, so that a wrong estimate cannot stall the search.
        min_step = 2 * step if step > distance + resolution else 0.0
        blind_step = _STEP_GROWTH * step
        if solution.extra_load >= failed_load:
            failed_load = inf
    margin = inf if 0 < unbounded_load <= best.extra_load else best.extra_load
    q_limit_distance = _estimate_distance_to_q_limit(solver, points, reference)
    is_limit_induced = q_limit_distance < _SHORT_BRACKET * get_resolution(solver, best.extra_load)
    return LoadCurve(tuple(points), margin, solver.limiting_bus if is_limit_induced else None)


def _estimate_distance(
    solver: PowerFlowSolver, points: list[PowerFlowSolution], reference: LoadCurve | None
) -> float:
    """Return the estimated MW from the last of `points` to the limit; infinite if there is no estimate."""
    return min(_estimate_distance_to_q_limit(solver, points, reference), _estimate_distance_to_nose(points))


def _estimate_distance_to_q_limit(
    solver: PowerFlowSolver, points: list[PowerFlowSolution], reference: LoadCurve | None
) -> float:
    """Return the MW after which the plant at `solver.limiting_bus` reaches Qmax, by linear extrapolation."""
    bus = solver.limiting_bus
    slope_points = points if len(points) > 1 or not reference else reference.points
    if bus is None or len(slope_points) < 2:
        return inf
    q_max = solver.plants.q_max[solver.plants.buses == bus].sum()
    reserve = q_max - points[-1].generation[bus].imag
    first, second = slope_points[-2:]
    q_increase = (second.generation[bus] - first.generation[bus]).imag
    if reserve < solver.plants.q_tolerance or q_increase <= 0:
        return inf
    return float(reserve * (second.extra_load - first.extra_load) / q_increase)


def _estimate_distance_to_nose(points: list[PowerFlowSolution]) -> float:
    """Return the MW to the vertex of a parabola through the last three `points`, at the weakest bus."""
    if len(points) < 3:
        return inf
    bus = np.argmax(abs(abs(points[-1].voltage) - abs(points[-2].voltage)))
    v0, v1, v2 = (abs(complex(point.voltage[bus])) for point in points[-3:])
    load0, load1, load2 = (point.extra_load for point in points[-3:])
    if (v1 - v0) * (v2 - v1) <= 0:
        return inf
    last_slope = (load2 - load1) / (v2 - v1)
    curvature = (last_slope - (load1 - load0) / (v1 - v0)) / (v2 - v0)
    if curvature >= 0:
        return inf
    end_slope = last_slope + curvature * (v2 - v1)
    return end_slope**2 / (-4 * curvature)


def _retry_with_limits_released(
    solver: PowerFlowSolver, best: PowerFlowSolution, failed_load: float, max_extra_load: float
) -> PowerFlowSolution | None:
    """Return a solution at or just above `failed_load` with all plants released from their limits, or None.

    Plants held at a reactive limit can prevent convergence where releasing some of them would not.
    """
    look_ahead_load = min(failed_load + _LOOK_AHEAD * solver.scalable_load, max_extra_load)
    return solver.solve_cold(look_ahead_load, best.voltage) or solver.solve_cold(failed_load, best.voltage)
