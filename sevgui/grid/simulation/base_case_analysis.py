"""Contingency analysis of the base case, on worker processes."""

from itertools import batched

from sevgui.grid.network import BusSelection, ContingencySelection, Network
from sevgui.grid.security.contingency_analysis import ContingencyAnalyser, ContingencyAnalysis
from sevgui.grid.security.monitoring import MonitoredSubsystem, SecurityCriteria
from sevgui.grid.simulation.executor import map_in_workers
from sevgui.progress import ProgressCallback, ignore_progress

GROUP_SIZE = 50
"""Contingencies in one task. It is fixed, so that the results do not depend on the number of workers."""
_MIN_PARALLEL_WORK = 5000  # buses × contingencies; less takes under 0.1 s and needs no pool


def analyse_base_case(
    network: Network,
    contingencies: ContingencySelection | None = None,
    monitored: BusSelection | MonitoredSubsystem = "",
    criteria: SecurityCriteria | None = None,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
) -> ContingencyAnalysis:
    """Return the extremes and violations of `contingencies` (None: all single outages) in the base case."""
    analyser = ContingencyAnalyser(network.solved, network.build_monitor(monitored, criteria), network.names)
    events = network.parse_contingencies(contingencies)
    if len(events) * network.case.bus_count < _MIN_PARALLEL_WORK:
        worker_count = 0
    groups = list(batched(events, GROUP_SIZE, strict=False))
    label = f"groups of {GROUP_SIZE} contingencies"
    results = map_in_workers(analyser.analyse_contingencies, groups, label, progress, worker_count)
    return analyser.build_tables([row for rows in results for row in rows])
