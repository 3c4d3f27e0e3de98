"""Selection of the worst contingencies: by margin loss in the base case, or by screening several states."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.formatting import format_count
from sevgui.grid.contingency import Contingency
from sevgui.grid.network import Network
from sevgui.grid.simulation.outage_ranking import ContingencyResult, rank_contingencies, select_worst_outages
from sevgui.grid.simulation.screening import screen_contingencies
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.progress import ProgressCallback
from sevgui.workflows.simulation.result_formatting import format_result_lines
from sevgui.workflows.simulation.simulation_setup import ComputingSettings

SEVERITY_COLUMN = "Severity [MW]"
NOTES_COLUMN = "Notes"
_SCREENING_HEADERS = {
    "margin": "Margin after [MW]",
    "loading": "Loading [%]",
    "voltage": "Voltage [pu]",
    "transfer": "Transfer limit [MW]",
}


@dataclass(frozen=True)
class BaseCaseRanking:
    """The worst of the contingencies of `request`."""

    request: SimulationRequest
    selected: tuple[Contingency, ...]
    table: pd.DataFrame
    """A row for each candidate, worst first and indexed by name. An infinite number is a collapse."""
    notes: tuple[str, ...] = ()
    """The report of a screening: what it left out, and how close that came to a limit."""
    base_results: tuple[ContingencyResult, ...] = ()
    """Worst first; empty after a screening."""


def uses_screening(request: SimulationRequest) -> bool:
    """Return whether the worst contingencies of `request` come from screening, not from the base margins."""
    return request.indices != ("margin",) or request.state_source is not None


def rank_candidates(
    network: Network,
    request: SimulationRequest,
    count: int,
    computing: ComputingSettings,
    previous: BaseCaseRanking | None,
    progress: ProgressCallback,
) -> BaseCaseRanking:
    """Rank the contingencies of `request` and select the `count` worst.

    The base-case margins of `previous`, a ranking on the same network, are reused if they apply.
    """
    if uses_screening(request):
        screening = screen_contingencies(
            network, request, count, progress, computing.worker_count, computing.scheduler_address
        )
        return BaseCaseRanking(
            request,
            screening.selected,
            _convert_screening_table(screening.table, request.indices),
            tuple(screening.notes),
        )
    if (
        previous
        and previous.base_results
        and previous.request.region == request.region
        and set(previous.request.contingencies) == set(request.contingencies)
    ):
        return replace(previous, selected=_select_worst(list(previous.base_results), count))
    results = rank_contingencies(
        network,
        [network.parse_contingency(contingency) for contingency in request.contingencies],
        network.parse_region(request.region),
        progress,
        computing.worker_count,
        computing.scheduler_address,
    )
    table = pd.DataFrame(
        {
            SEVERITY_COLUMN: [
                np.inf if result.outcome.is_unsolvable else result.severity for result in results
            ],
            NOTES_COLUMN: [result.format_notes(network) for result in results],
        },
        [result.contingency.name for result in results],
    )
    return BaseCaseRanking(request, _select_worst(results, count), table, base_results=tuple(results))


def format_ranking(ranking: BaseCaseRanking, contingencies: Iterable[Contingency]) -> list[str]:
    """Return the rows of `contingencies` as aligned text lines, worst first."""
    names = [contingency.name for contingency in contingencies]
    return format_result_lines(
        ranking.table[ranking.table.index.isin(names)].reset_index(names="Contingency")
    )


def _convert_screening_table(screened: pd.DataFrame, indices: tuple[str, ...]) -> pd.DataFrame:
    """Return each index's worst value over the screened states, and notes on where and when it occurs."""
    index_names = [name for name in _SCREENING_HEADERS if name in indices]
    table = pd.DataFrame(index=screened.index)
    for name in index_names:
        # The value of the states that solve would understate a contingency that collapses in another.
        collapse_value = np.inf if name == "loading" else -np.inf
        table[_SCREENING_HEADERS[name]] = screened[name].mask(screened["collapse_count"] > 0, collapse_value)
    notes = []
    for row in screened.to_dict("records"):
        clauses = []
        if row["collapse_count"]:
            clauses.append(f"collapses in {format_count(row['collapse_count'], 'state')}")
        if row["load_lost"] > 0:
            clauses.append(f"islands {row['load_lost']:,.1f} MW of load")
        for name in index_names:
            element, state_name = row[f"{name}_element"], row[f"{name}_state"]
            if state_name:
                clauses.append(f"{element or 'none'} ({state_name})")
        if not clauses and row.get("estimated_loading", np.nan) >= 0:
            clauses.append(f"not solved; LODF estimate {row['estimated_loading']:.0f} %")
        notes.append("; ".join(clauses))
    return table.assign(**{"Limiting element (state)": notes})


def _select_worst(results: list[ContingencyResult], count: int) -> tuple[Contingency, ...]:
    return tuple(result.contingency for result in select_worst_outages(results, count))
