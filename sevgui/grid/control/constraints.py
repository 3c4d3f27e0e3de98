"""The linearised conditions that a remedial action must meet, from the failures of a solved state."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan

import numpy as np

from sevgui.array_types import FloatArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.control.sensitivities import Gradient, convert_to_load_limit, linearise_flow
from sevgui.grid.load_margin import (
    find_max_loading,
    find_post_contingency_solution,
    has_load_curve,
    solve_post_contingency,
    trace_similar_outage,
)
from sevgui.grid.operating_state import apply_contingency
from sevgui.grid.power_flow import PowerFlowSolver, SolvedState
from sevgui.grid.security.causes import Cause
from sevgui.grid.security.limits import MonitoredValues
from sevgui.grid.security.severity_indices import StateEvaluator
from sevgui.grid.security.transfer_limit import Transfer, find_transfer_bound

_MAX_ELEMENTS = 12  # of one flow that get a constraint at a time, worst first
# Each constraint aims this far inside its limit, so that rounding and curvature leave it met.
_LOADING_CUSHION = 0.3  # percentage points
_VOLTAGE_CUSHION = 0.001  # pu
_LOAD_CUSHION = 5e-4  # fraction of the sink's load
# An existing violation counts as worse only beyond these.
_LOADING_TOLERANCE = 0.5  # percentage points
_VOLTAGE_TOLERANCE = 0.002  # pu
_LIMIT_TOLERANCE = 1e-5  # pu


@dataclass(frozen=True)
class LinearConstraint:
    """The quantity of `gradient` must rise by `deficit`, which is positive."""

    gradient: Gradient
    deficit: float


@dataclass(frozen=True)
class FlowLimits:
    """The highest loading of each branch in %, and the lowest and highest voltage of each bus in pu."""

    max_loading: FloatArray | float = np.inf
    min_voltage: FloatArray | float = -np.inf
    max_voltage: FloatArray | float = np.inf

    def is_met_by(self, values: MonitoredValues) -> bool:
        is_outside = (values.voltage < self.min_voltage) | (values.voltage > self.max_voltage)
        return not (is_outside.any() or (values.loading > self.max_loading).any())


def measure_intact_flow(evaluator: StateEvaluator) -> MonitoredValues:
    solved = evaluator.solved
    return evaluator.monitor.measure_flow(solved.state, solved.solution.voltage, is_post_contingency=False)


def build_intact_limits(evaluator: StateEvaluator) -> FlowLimits:
    """Return the pre-contingency limits, each widened to any violation that the evaluator's state has."""
    monitor = evaluator.monitor
    values = measure_intact_flow(evaluator)
    violations = monitor.find_violations(values, is_post_contingency=False)
    return FlowLimits(
        np.where(violations.is_overloaded, values.loading + _LOADING_TOLERANCE, monitor.max_loading),
        np.where(
            violations.is_low,
            values.voltage - _VOLTAGE_TOLERANCE,
            monitor.normal_min_voltage - _LIMIT_TOLERANCE,
        ),
        np.where(
            violations.is_high,
            values.voltage + _VOLTAGE_TOLERANCE,
            monitor.case.buses.max_voltage + _LIMIT_TOLERANCE,
        ),
    )


def list_intact_constraints(evaluator: StateEvaluator, limits: FlowLimits) -> list[LinearConstraint]:
    """Return a constraint for each pre-contingency value that is beyond `limits`."""
    solved = evaluator.solved
    return list(_iter_flow_constraints(solved, measure_intact_flow(evaluator), limits))


def list_severity_constraints(
    evaluator: StateEvaluator, contingency: Contingency, index_name: str, bound: float
) -> list[LinearConstraint]:
    """Return the constraints that bring one severity to `bound`; none if it has no gradient.

    `bound` is the required post-contingency margin or transfer limit, or the limit of a loading or a voltage.
    """
    if index_name == "margin":
        return _list_margin_constraints(evaluator, contingency, bound)
    if index_name == "transfer":
        return _list_transfer_constraints(evaluator, contingency, bound)
    solved = evaluator.solved
    state = apply_contingency(solved.case, solved.state, contingency)
    if not has_load_curve(state, None):
        return []
    solution = solve_post_contingency(solved, PowerFlowSolver(solved.case, state, None))
    if solution is None:  # a collapse: the flow must first get a solution
        return _list_margin_constraints(evaluator, contingency, 0.0)
    values = evaluator.monitor.measure_flow(state, solution.voltage, is_post_contingency=True)
    limits = FlowLimits(max_loading=bound) if index_name == "loading" else FlowLimits(min_voltage=bound)
    return list(_iter_flow_constraints(SolvedState(solved.case, state, solution), values, limits))


def _iter_flow_constraints(
    solved: SolvedState, values: MonitoredValues, limits: FlowLimits
) -> Iterator[LinearConstraint]:
    if limits.is_met_by(values) or not (flow := linearise_flow(solved)):
        return
    overloads = values.loading - limits.max_loading
    for branch in _select_worst(overloads):
        gradient = flow.differentiate_loading(branch, values.loading[branch])
        yield LinearConstraint(gradient.scale_by(-1), overloads[branch] + _LOADING_CUSHION)
    for sign, limit in ((1, limits.min_voltage), (-1, limits.max_voltage)):
        deficits = sign * (limit - values.voltage)
        for bus in _select_worst(deficits):
            gradient = flow.differentiate_voltage(bus)
            yield LinearConstraint(gradient.scale_by(sign), deficits[bus] + _VOLTAGE_CUSHION)


def _select_worst(deficits: FloatArray) -> list[int]:
    """Return the indices of the largest positive `deficits`."""
    indices = np.flatnonzero(deficits > 0)
    return [int(index) for index in indices[np.argsort(-deficits[indices])[:_MAX_ELEMENTS]]]


def _list_margin_constraints(
    evaluator: StateEvaluator, contingency: Contingency, required_margin: float
) -> list[LinearConstraint]:
    sink = evaluator.settings.sink
    case = evaluator.solved.case
    solved = SolvedState(case, evaluator.solved.state, evaluator.intact_curve.points[0])
    outage = trace_similar_outage(solved, contingency, sink, evaluator.intact_curve)
    if outage is None:
        return []
    state = apply_contingency(case, solved.state, contingency, sink)
    flow = linearise_flow(SolvedState(case, state, outage.curve.points[-1]))
    if flow is None:
        return []
    gradient = flow.differentiate_nose(outage.curve.limiting_bus)
    deficit = required_margin - outage.curve.margin
    return _build_load_constraints(gradient, PowerFlowSolver(case, state, sink), deficit)


def _list_transfer_constraints(
    evaluator: StateEvaluator, contingency: Contingency, required_transfer: float
) -> list[LinearConstraint]:
    """Return the constraints on the intact and the post-contingency transfer limit, where each is too low."""
    solved = evaluator.solved
    settings = evaluator.settings
    assert settings.source is not None
    transfer = Transfer(settings.source, settings.sink)
    constraints: list[LinearConstraint] = []
    for state in (solved.state, apply_contingency(solved.case, solved.state, contingency)):
        bound = find_transfer_bound(solved, state, transfer, evaluator.monitor)
        if isnan(bound.transfer) or bound.transfer > required_transfer:
            continue
        solver, _ = transfer.build_solver(solved, state)
        start = find_post_contingency_solution(solved, solver)
        if start is None:
            continue
        deficit = required_transfer - bound.transfer
        # A violation that no reduction of the transfer removes is linearised at the state's own load.
        extra_load = bound.transfer if bound.is_attainable else 0.0
        point = find_max_loading(solver, start, extra_load)
        point = solver.solve_from(extra_load, point) or point
        at_limit = SolvedState(solved.case, state, point)
        monitor = evaluator.monitor
        is_post_contingency = state is not solved.state
        values = monitor.measure_flow(state, point.voltage, is_post_contingency=is_post_contingency)
        if not bound.is_attainable:
            limits = FlowLimits(monitor.max_loading, monitor.min_voltage)
            constraints += _iter_flow_constraints(at_limit, values, limits)
        elif bound.cause is Cause.SOURCE:  # each MW less from the source is a MW more of reserve
            reserve = Gradient(at_limit, -settings.source.astype(complex), np.zeros(len(settings.source)))
            constraints.append(LinearConstraint(reserve, deficit + _LOAD_CUSHION * solver.scalable_load))
        elif flow := linearise_flow(at_limit):
            if bound.cause is Cause.LOADING:
                gradient = flow.differentiate_loading(bound.element, values.loading[bound.element])
            elif bound.cause is Cause.VOLTAGE:
                gradient = flow.differentiate_voltage(bound.element)
            else:
                gradient = flow.differentiate_nose(solver.limiting_bus)
            constraints += _build_load_constraints(gradient, solver, deficit)
    return constraints


def _build_load_constraints(
    gradient: Gradient, solver: PowerFlowSolver, deficit: float
) -> list[LinearConstraint]:
    """Return the constraint that the load limit, set by the quantity of `gradient`, rises by `deficit` MW."""
    limit_gradient = convert_to_load_limit(gradient, solver)
    if limit_gradient is None:
        return []
    return [LinearConstraint(limit_gradient, max(deficit, 0) + _LOAD_CUSHION * solver.scalable_load)]
