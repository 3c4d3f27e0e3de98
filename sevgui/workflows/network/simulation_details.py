"""The evidence for a simulated verdict: the state as a network of its own, and its violations."""

from dataclasses import dataclass, replace
from functools import partial
from math import inf, isnan

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.assessment.security.simulated_verdicts import list_simulated_sources
from sevgui.formatting import format_count
from sevgui.grid.contingency import Contingency
from sevgui.grid.network import Network
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.security.severity_indices import SEVERITY_INDICES
from sevgui.grid.verification.case_alignment import get_element_names
from sevgui.grid.verification.resolved_state import ResolvedState
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.workflows.network.state_editing import run_network_task
from sevgui.workflows.simulation.base_case_checks import INTACT_LABEL, ViolationReport, report_violations
from sevgui.workflows.simulation.simulation_inputs import SimulationScope
from sevgui.workflows.simulation.simulation_setup import ComputingSettings, ScopeSettings


@dataclass(frozen=True)
class SimulationDetails:
    """One contingency in one state. `compute_curves(scope, [contingency])` gives its PV curves."""

    scope: SimulationScope
    """Its network's base state is the verified state."""
    contingency: Contingency
    violations: ViolationReport

    @property
    def violation_summary(self) -> str:
        """Sentences that count the violations before the contingency and those that it adds."""
        table = self.violations.table
        is_intact = table["Contingency"] == INTACT_LABEL
        added_count = int((~is_intact & ~self.violations.is_repeated).sum())
        text = f"The state has {format_count(is_intact.sum(), 'violation')} before the contingency, "
        text += f"which adds {added_count:,}." if added_count else "which adds none."
        return f"{text} {self.violations.rating_note}".strip()


def build_simulation_details(
    study_network: StudyNetwork,
    resolved: ResolvedState,
    severity: str,
    progress: ProgressCallback = ignore_progress,
) -> SimulationDetails:
    """Return the details of the column `severity` in `resolved`, with the study's sink, source and limits.

    For a derived severity, they are those of the contingency that determines it.
    """
    solved = resolved.solved
    headers = list_simulated_sources(study_network, severity)
    header = headers[0]
    if len(headers) > 1:
        task = partial(_find_worst_header, study_network, solved, headers)
        header = run_network_task(study_network, task, "Finding the worst contingency", progress)
    network = study_network.network.with_solved_state(
        solved, get_element_names(study_network.network, solved)
    )
    settings = study_network.build_evaluator(solved).settings
    _, index_name = study_network.severities[header]
    request = replace(
        study_network.request,
        indices=(index_name,),
        region=_format_bus_selection(network, settings.sink),
        source=_format_bus_selection(network, settings.source),
        monitored=settings.monitored,
        state_source=None,
    )
    scope = SimulationScope(network, ScopeSettings(), request, (), (), (), ())
    contingency = study_network.get_contingency(header, solved.case)
    violations = report_violations(scope, [contingency], ComputingSettings(worker_count=1), progress)
    return SimulationDetails(scope, contingency, violations)


def _find_worst_header(
    study_network: StudyNetwork, solved: SolvedState, headers: list[str], progress: ProgressCallback
) -> str:
    """Return the most severe in `solved` of `headers`, which have one index. A collapse is the worst."""
    results = study_network.simulate_severities(solved, headers)
    _, index_name = study_network.severities[headers[0]]
    sign = -1 if SEVERITY_INDICES[index_name].low_is_severe else 1

    def get_sort_key(header: str) -> tuple[bool, float]:
        result = results[header]
        return result.applies, inf if isnan(result.value) else sign * result.value

    return max(headers, key=get_sort_key)


def _format_bus_selection(network: Network, buses: BoolArray | None) -> str:
    """Return the selection text of the mask `buses`; empty for None."""
    if buses is None:
        return ""
    return ", ".join(network.case.buses.names[bus] for bus in np.flatnonzero(buses))
