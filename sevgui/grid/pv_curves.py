"""PV curves: voltage against load up to the nose, before and after a contingency."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.load_margin import (
    compute_scalable_load,
    find_max_loading,
    find_post_contingency_solution,
    has_load_curve,
)
from sevgui.grid.network import BusSelection, ContingencySelection, Network
from sevgui.grid.operating_state import OperatingState, apply_contingency
from sevgui.grid.power_flow import PowerFlowSolver
from sevgui.grid.security.monitoring import MonitoredSubsystem, SecurityCriteria
from sevgui.grid.security.transfer_limit import Transfer, TransferLimit
from sevgui.grid.simulation.outage_ranking import ContingencyResult, assess_contingency

_POINT_COUNT = 30
_START_FRACTION = 0.85


@dataclass(frozen=True)
class PvCurve:
    """The bus voltages of one state at a series of load levels."""

    load: FloatArray
    """The scalable load in MW, ascending; empty if no load has a solution."""
    voltage: FloatArray
    """In pu, with shape (load, bus); NaN at de-energised buses."""


@dataclass(frozen=True)
class ContingencyPvCurves:
    """The PV curves before and after one contingency."""

    result: ContingencyResult
    load: float
    """The scalable load of the base case, in MW."""
    is_regional: bool
    before: PvCurve
    after: PvCurve
    buses: tuple[int, ...]
    """The energised buses, largest voltage drop first."""


@dataclass(frozen=True)
class TransferCurves:
    """The PV curves of a transfer, intact and after its limiting contingency."""

    limit: TransferLimit
    load: float
    """The sink's load in the base case, in MW; the limit is at `load + limit.transfer`."""
    before: PvCurve
    after: PvCurve
    """Empty if the intact network limits."""
    buses: tuple[int, ...]
    """The energised buses: the limiting bus if there is one, then by decreasing voltage drop."""


def compute_pv_curves(
    network: Network, contingency: Contingency, region: BoolArray | None
) -> ContingencyPvCurves:
    """Return the PV curves for `contingency` as the load of `region` (None: all buses) increases."""
    result = assess_contingency(network, contingency, region)
    load = compute_scalable_load(network.state, region)
    min_load = _get_min_load(load, result.outcome.margin)
    before, after = (
        _trace_curve(network, PowerFlowSolver(network.case, state, region), min_load)
        if has_load_curve(state, region)
        else _build_empty_curve(network)
        for state in (network.state, apply_contingency(network.case, network.state, contingency, region))
    )
    buses = _sort_by_voltage_drop(network, before, after)
    return ContingencyPvCurves(result, load, region is not None, before, after, tuple(buses))


def compute_transfer_curves(
    network: Network,
    source: BusSelection,
    sink: BusSelection,
    contingencies: ContingencySelection = (),
    criteria: SecurityCriteria | None = None,
    monitored: BusSelection | MonitoredSubsystem = "",
) -> TransferCurves:
    """Return the transfer limit and its PV curves, which end at the nose or where the source is at Pmax."""
    criteria = criteria or SecurityCriteria()
    events = network.parse_contingencies(contingencies)
    limit = network.compute_transfer_limit(
        source, sink, events, criteria.max_loading, criteria.min_voltage, monitored
    )
    transfer = Transfer(network.parse_source(source), network.parse_region(sink))
    load = compute_scalable_load(network.state, transfer.sink)
    min_load = _get_min_load(load, limit.transfer)

    def trace_transfer(state: OperatingState) -> PvCurve:
        if not has_load_curve(state, transfer.sink):
            return _build_empty_curve(network)
        solver, reserve = transfer.build_solver(network.solved, state)
        curve = _trace_curve(network, solver, min_load, reserve)
        # Islanded load is added back, so that a transfer has one position on both curves.
        return replace(curve, load=curve.load + load - solver.scalable_load)

    before = trace_transfer(network.state)
    after = _build_empty_curve(network)
    if limiting_event := next((event for event in events if event.name == limit.contingency), None):
        after = trace_transfer(apply_contingency(network.case, network.state, limiting_event))
    buses = _sort_by_voltage_drop(network, before, after)
    buses.sort(key=lambda bus: f"bus {network.case.buses.names[bus]}" != limit.element)
    return TransferCurves(limit, load, before, after, tuple(buses))


def _get_min_load(load: float, margin: float) -> float:
    """Return the MW at which the curves start: below both `load` and the limit, if `margin` is not NaN."""
    return _START_FRACTION * max(0.0, load + float(np.fmin(margin, 0.0)))


def _build_empty_curve(network: Network) -> PvCurve:
    return PvCurve(np.empty(0), np.empty((0, network.case.bus_count)))


def _sort_by_voltage_drop(network: Network, before: PvCurve, after: PvCurve) -> list[int]:
    """Return the energised buses by decreasing voltage drop along `after`, or `before` if that is empty."""
    voltage = (after if len(after.load) else before).voltage
    voltage_drop = np.nan_to_num(voltage[0] - voltage[-1], nan=-np.inf)
    is_listed = network.state.is_energised & ~network.case.buses.is_star_point
    return [int(bus) for bus in np.argsort(-voltage_drop, kind="stable") if is_listed[bus]]


def _trace_curve(
    network: Network, solver: PowerFlowSolver, min_load: float, max_extra_load: float = inf
) -> PvCurve:
    """Return the PV curve of `solver`'s state from `min_load` MW to the nose; empty if nothing converges."""
    state = solver.state
    load = solver.scalable_load
    initial_solution = find_post_contingency_solution(network.solved, solver)
    if not initial_solution:
        return _build_empty_curve(network)
    points = [find_max_loading(solver, initial_solution, max_extra_load)]
    nose_extra_load = points[0].extra_load
    # Points are denser near the nose, where the voltage falls as a square root. They are traced downwards and
    # upwards from the initial solution, because a step from the nose itself can converge to the lower branch.
    load_range = max(nose_extra_load - (min_load - load), 0.0)
    levels = nose_extra_load - load_range * np.linspace(0, 1, _POINT_COUNT)[1:] ** 2
    is_below_start = levels < initial_solution.extra_load
    for sweep in (levels[is_below_start], levels[~is_below_start][::-1]):
        previous_solution = initial_solution
        for extra_load in sweep.tolist():
            if solution := solver.solve_from(extra_load, previous_solution):
                points.append(solution)
                previous_solution = solution
    points.sort(key=lambda point: point.extra_load)
    voltage = np.where(state.is_energised, abs(np.array([point.voltage for point in points])), np.nan)
    return PvCurve(load + np.array([point.extra_load for point in points]), voltage)
