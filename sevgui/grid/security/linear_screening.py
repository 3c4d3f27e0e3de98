"""Estimates of post-contingency loadings from line outage distribution factors (LODF)."""

from collections.abc import Sequence

import numpy as np

from sevgui.array_types import FloatArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.grid_model import MISMATCH_TOLERANCE, aggregate_plants, build_grid
from sevgui.grid.power_flow import SolvedState, compute_end_flows
from sevgui.grid.security.limits import MIN_LOADING_CHANGE, LimitMonitor

_MAX_FACTOR = 100.0  # a larger or undefined factor means that the outage splits the network


def estimate_loadings(
    states: Sequence[SolvedState], contingencies: Sequence[Contingency], monitor: LimitMonitor
) -> FloatArray:
    """Return the highest loading in % that each contingency raises, with shape (state, contingency).

    It is 0 where the contingency raises none, and NaN where distribution factors do not apply: to anything
    but the outage of one branch that islands nothing. Reactive flows and voltages are held.
    """
    estimates = np.full((len(states), len(contingencies)), np.nan)
    factors_by_topology: dict[bytes, FloatArray] = {}
    for row, solved in enumerate(states):
        case = solved.case
        is_closed = solved.state.in_service[case.branch_slice]
        if is_closed.tobytes() not in factors_by_topology:
            factors_by_topology = {is_closed.tobytes(): _compute_lodf(solved)}
        factors = factors_by_topology[is_closed.tobytes()]
        voltage = solved.solution.voltage
        flow = compute_end_flows(case, solved.state, voltage)[0][is_closed]
        loading = monitor.measure_flow(solved.state, voltage, is_post_contingency=True).loading[is_closed]
        percent_per_mva = 100 / monitor.emergency_rating[is_closed]
        closed_indices = np.cumsum(is_closed) - 1
        for column, contingency in enumerate(contingencies):
            branch = _get_single_branch(contingency, len(is_closed))
            if branch is None or not is_closed[branch]:
                continue
            outaged = closed_indices[branch]
            if not abs(factors[:, outaged]).max() < _MAX_FACTOR:
                continue
            increase = (abs(flow + factors[:, outaged] * flow[outaged].real) - abs(flow)) * percent_per_mva
            new_loading = loading + increase
            is_raised = (increase >= MIN_LOADING_CHANGE) | (
                (new_loading > monitor.max_loading) & (loading <= monitor.max_loading)
            )
            estimates[row, column] = new_loading[is_raised].max(initial=0.0)
    return estimates


def _get_single_branch(contingency: Contingency, branch_count: int) -> int | None:
    """Return the branch of a contingency that opens one branch and does nothing else, or None."""
    if contingency.buses or contingency.changes or contingency.closed_elements:
        return None
    if len(contingency.elements) == 1 and contingency.elements[0] < branch_count:
        return contingency.elements[0]
    return None


def _compute_lodf(solved: SolvedState) -> FloatArray:
    """Return the factors of the closed branches, with shape (monitored, outaged)."""
    case = solved.case
    plants = aggregate_plants(case, solved.state)
    grid = build_grid(case, solved.state, plants, np.empty(0, np.int64), np.empty(0, np.complex128))
    grid.dc_pf(np.ones(case.bus_count, np.complex128), 1, MISMATCH_TOLERANCE)
    return np.asarray(grid.get_lodf())
