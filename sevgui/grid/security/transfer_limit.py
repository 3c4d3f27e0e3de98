"""The limit of a power transfer from a source to a sink, and its cause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, nan

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.element_names import ElementNames
from sevgui.grid.load_margin import find_max_loading, find_post_contingency_solution, has_load_curve
from sevgui.grid.nose_search import LoadCurve, get_resolution, trace_curve
from sevgui.grid.operating_state import OperatingState, apply_contingency, compute_islanded_power
from sevgui.grid.power_flow import PowerFlowSolution, PowerFlowSolver, SolvedState
from sevgui.grid.security.causes import Cause, format_element
from sevgui.grid.security.limits import LimitMonitor

_REDUCTIONS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)  # fractions of the sink's load
_POINTS_PER_PU = 1000  # puts a voltage's distance to its limit on the scale of a loading's


@dataclass(frozen=True)
class TransferLimit:
    """The transfer limit from a source to a sink.

    Attributes:
        transfer: The extra MW at which a limit is first reached; negative if the transfer must be reduced,
            and NaN if no transfer has a power flow solution.
        cause: "loading", "voltage", "collapse", or "source" if the source's units are all at Pmax.
        contingency: The name of the limiting contingency; empty if the intact network limits.
        element: The overloaded branch or the bus with the lowest voltage; empty for "source".
        is_attainable: False if no reduction removes the violation. `transfer` is then minus the sink's load.
        load_lost: The most load, in MW, that any of the contingencies islands.
    """

    transfer: float
    cause: str
    contingency: str
    element: str
    is_attainable: bool
    load_lost: float


@dataclass(frozen=True)
class TransferBound:
    """The transfer limit of one topology; the fields are those of `TransferLimit`."""

    transfer: float
    cause: Cause
    element: int = -1
    """A branch index for `Cause.LOADING`, else a bus index; -1 if there is none."""
    is_attainable: bool = True

    @property
    def sort_key(self) -> float:
        """The lower, the more limiting."""
        return -inf if isnan(self.transfer) else self.transfer


@dataclass(frozen=True)
class Transfer:
    """The bus masks of a source, whose units raise their output, and of a sink (None: all buses)."""

    source: BoolArray
    sink: BoolArray | None

    def build_solver(self, solved: SolvedState, state: OperatingState) -> tuple[PowerFlowSolver, float]:
        """Return the solver of `state` for this transfer, and the MW that the source has in reserve."""
        case = solved.case
        is_source_unit = state.in_service[case.unit_slice] & self.source[case.units.bus]
        reserve = (case.units.p_max - state.output).clip(0) * is_source_unit
        # A source without reserve can still reduce its output.
        weights = reserve if reserve.any() else state.output.clip(0) * is_source_unit
        participation = weights / weights.sum() if weights.any() else weights
        return PowerFlowSolver(case, state, self.sink, participation), float(reserve.sum())


def compute_transfer_limit(
    solved: SolvedState,
    transfer: Transfer,
    contingencies: Sequence[Contingency],
    monitor: LimitMonitor,
    names: ElementNames,
) -> TransferLimit:
    """Return the lowest limit of `transfer` in `solved`, intact or after any of `contingencies`."""
    lowest = find_transfer_bound(solved, solved.state, transfer, monitor)
    limiting_name = ""
    load_lost = 0.0
    for contingency in contingencies:
        state = apply_contingency(solved.case, solved.state, contingency)
        load_lost = max(load_lost, compute_islanded_power(solved.case, solved.state, state)[0])
        bound = find_transfer_bound(solved, state, transfer, monitor, lowest)
        if bound is not lowest:
            lowest = bound
            limiting_name = contingency.name
    element = format_element(solved.case, names, lowest.cause, lowest.element)
    return TransferLimit(
        lowest.transfer, lowest.cause.label, limiting_name, element, lowest.is_attainable, load_lost
    )


def find_transfer_bound(
    solved: SolvedState,
    state: OperatingState,
    transfer: Transfer,
    monitor: LimitMonitor,
    ceiling: TransferBound | None = None,
) -> TransferBound:
    """Return the limit of `transfer` in `state`, or `ceiling` if that is no higher.

    `state` is `solved.state`, which has the normal ratings, or a contingency of it.
    """
    bound = TransferBound(nan, Cause.COLLAPSE)
    if has_load_curve(state, transfer.sink):
        solver, reserve = transfer.build_solver(solved, state)
        if start := find_post_contingency_solution(solved, solver):
            search = _BoundSearch(solver, monitor, is_post_contingency=state is not solved.state)
            bound = search.find_bound(start, min(reserve, max(ceiling.sort_key, 0)) if ceiling else reserve)
    return ceiling if ceiling and ceiling.sort_key <= bound.sort_key else bound


class _BoundSearch:
    """The search along one state's transfer for the first violation."""

    def __init__(self, solver: PowerFlowSolver, monitor: LimitMonitor, *, is_post_contingency: bool) -> None:
        self._solver = solver
        self._monitor = monitor
        self._is_post_contingency = is_post_contingency

    def find_bound(self, start: PowerFlowSolution, max_transfer: float) -> TransferBound:
        """Return the bound that is reached from `start`; its cause is the source at `max_transfer` MW."""
        start = find_max_loading(self._solver, start, max_extra_load=0.0)
        if start.extra_load > 0:  # only a higher load has a solution
            return TransferBound(nan, Cause.COLLAPSE)
        if self._is_violated(start):
            return self._reduce_transfer(start)
        curve = LoadCurve((start,), start.extra_load, None)
        if start.extra_load == 0:
            curve = trace_curve(self._solver, start, max_transfer, should_stop=self._is_violated)
        last = curve.points[-1]
        if self._is_violated(last):
            return self._find_crossing(curve.points[-2], last)
        if last.extra_load >= max_transfer:
            return TransferBound(max_transfer, Cause.SOURCE)
        return TransferBound(last.extra_load, Cause.COLLAPSE, curve.weakest_bus)

    def _reduce_transfer(self, start: PowerFlowSolution) -> TransferBound:
        """Return the bound below `start`, which has a violation."""
        sink_load = self._solver.scalable_load
        violated = start
        for fraction in _REDUCTIONS:
            extra_load = start.extra_load - fraction * (sink_load + start.extra_load)
            if solution := self._solver.solve_from(extra_load, violated):
                if not self._is_violated(solution):
                    return self._find_crossing(solution, violated)
                violated = solution
        return replace(self._measure_excess(start)[1], transfer=-sink_load, is_attainable=False)

    def _find_crossing(self, secure: PowerFlowSolution, violated: PowerFlowSolution) -> TransferBound:
        """Return the bound between `secure` and the higher transfer `violated`."""
        from scipy.optimize import brentq

        solutions = {secure.extra_load: secure, violated.extra_load: violated}
        bounds = []

        def compute_excess(extra_load: float) -> float:
            solution = solutions.get(extra_load) or self._solver.solve_from(extra_load, secure)
            excess, bound = self._measure_excess(solution or violated)
            if excess > 0:
                bounds.append(bound)
            return excess

        resolution = get_resolution(self._solver, secure.extra_load)
        crossing = brentq(compute_excess, secure.extra_load, violated.extra_load, xtol=resolution)
        return replace(min(bounds, key=lambda bound: bound.transfer), transfer=float(crossing))

    def _is_violated(self, solution: PowerFlowSolution) -> bool:
        return self._measure_excess(solution)[0] > 0

    def _measure_excess(self, solution: PowerFlowSolution) -> tuple[float, TransferBound]:
        """Return how far the worst element of `solution` is past its limit, and the bound that it sets."""
        monitor = self._monitor
        values = monitor.measure_flow(
            self._solver.state, solution.voltage, is_post_contingency=self._is_post_contingency
        )
        loading, branch = values.find_max_loading()
        voltage, bus = values.find_min_voltage()
        loading_excess = np.fmax(loading - monitor.max_loading, -inf)
        voltage_excess = np.fmax(_POINTS_PER_PU * (monitor.min_voltage - voltage), -inf)
        if loading_excess >= voltage_excess:
            return float(loading_excess), TransferBound(solution.extra_load, Cause.LOADING, branch)
        return float(voltage_excess), TransferBound(solution.extra_load, Cause.VOLTAGE, bus)
