"""The base case's violations and PV curves, which a user inspects before a long simulation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.formatting import format_count, format_list
from sevgui.grid.contingency import Contingency
from sevgui.grid.pv_curves import (
    ContingencyPvCurves,
    TransferCurves,
    compute_pv_curves,
    compute_transfer_curves,
)
from sevgui.grid.simulation.base_case_analysis import analyse_base_case
from sevgui.grid.transfer_formatting import format_transfer_limit
from sevgui.progress import ProgressCallback
from sevgui.workflows.simulation.result_formatting import format_result_lines
from sevgui.workflows.simulation.simulation_inputs import SimulationScope
from sevgui.workflows.simulation.simulation_setup import ComputingSettings

INTACT_LABEL = "(none)"
_VIOLATION_NAMES = {
    "loading": "overload",
    "voltage": "low voltage",
    "high voltage": "high voltage",
    "collapse": "collapse",
    "load lost": "load lost",
}


@dataclass(frozen=True)
class ViolationReport:
    """The violations of the base case, intact and after each analysed contingency."""

    summary: str
    table: pd.DataFrame
    """A row for each violation, with a column for each unit so that a column sorts by severity."""
    is_repeated: pd.Series[bool]
    """By row: the element already violates its limit before this contingency."""
    rating_note: str
    """The end of `summary` if overloads can't be checked, else empty."""


def report_violations(
    scope: SimulationScope,
    contingencies: Sequence[Contingency],
    computing: ComputingSettings,
    progress: ProgressCallback,
) -> ViolationReport:
    """Analyse `contingencies` in the base case against the monitored subsystem and the limits of `scope`."""
    network, request = scope.network, scope.request
    violations = analyse_base_case(
        network, contingencies, request.monitored, request.criteria, progress, computing.worker_count
    ).violations
    kind, value = violations["kind"], violations["value"].astype(float)
    violation = kind.mask((kind == "voltage") & (value > violations["limit"]), "high voltage")
    is_intact = violations["contingency"] == ""
    is_repeated = violations["is_pre_existing"].astype(bool) & ~is_intact
    table = pd.DataFrame(
        {
            "Contingency": violations["contingency"].mask(is_intact, INTACT_LABEL),
            "Violation": violation.map(_VIOLATION_NAMES),
            "Element": violations["element"],
            "Loading [%]": value.where(kind == "loading"),
            "Loading before [%]": violations["pre_contingency_value"].astype(float).where(kind == "loading"),
            "Voltage [pu]": value.where(kind == "voltage"),
            "Voltage before [pu]": violations["pre_contingency_value"].astype(float).where(kind == "voltage"),
            "Load lost [MW]": value.where(kind == "load lost"),
            "Notes": np.where(is_repeated, "violated before the contingency", ""),
        }
    )
    is_new = ~is_intact & ~is_repeated
    counts = [
        f"{name} in {violations['contingency'][is_new & (violation == key)].nunique():,}"
        for key, name in _VIOLATION_NAMES.items()
        if (is_new & (violation == key)).any()
    ]
    violating_count = violations["contingency"][is_new].nunique()
    summary = (
        f"The intact case has {format_count(is_intact.sum(), 'violation')}. "
        f"Contingencies that add one: {violating_count:,} of {len(contingencies):,}"
    )
    summary += f" ({format_list(counts)})." if counts else "."
    branches = network.case.branches
    monitored_branches = list(network.parse_monitored(request.monitored).branches)
    rating_note = ""
    if not (branches.normal_rating + branches.emergency_rating)[monitored_branches].any():
        rating_note = "No monitored branch has a rating, so overloads are not checked."
    return ViolationReport(f"{summary} {rating_note}".strip(), table, is_repeated, rating_note)


def describe_base_case(
    scope: SimulationScope,
    contingencies: Sequence[Contingency],
    computing: ComputingSettings,
    progress: ProgressCallback,
) -> list[str]:
    """Return text lines with the base case's violations and any transfer limit."""
    network, request = scope.network, scope.request
    report = report_violations(scope, contingencies, computing, progress)
    lines = [report.summary, *format_result_lines(report.table[~report.is_repeated])]
    if has_transfer(scope):
        criteria = request.criteria
        limit = network.compute_transfer_limit(
            request.source,
            request.region,
            contingencies,
            criteria.max_loading,
            criteria.min_voltage,
            request.monitored,
        )
        lines.append(format_transfer_limit(network, limit))
    return lines


def compute_curves(
    scope: SimulationScope, contingencies: Sequence[Contingency]
) -> ContingencyPvCurves | TransferCurves:
    """Return the PV curves of the transfer under `contingencies` if `scope` has a transfer.

    Otherwise return those up to the nose, before and after the first of `contingencies`.
    """
    network, request = scope.network, scope.request
    if has_transfer(scope):
        return compute_transfer_curves(
            network, request.source, request.region, contingencies, request.criteria, request.monitored
        )
    return compute_pv_curves(network, contingencies[0], network.parse_region(request.region))


def has_transfer(scope: SimulationScope) -> bool:
    return "transfer" in scope.request.indices
