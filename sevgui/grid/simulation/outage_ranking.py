"""Ranking of contingencies by the margin that they cost in the base case."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import inf, isclose

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.load_margin import ContingencyOutcome
from sevgui.grid.network import Network
from sevgui.grid.operating_state import find_step_up_transformers
from sevgui.grid.simulation.executor import map_in_workers
from sevgui.progress import ProgressCallback, ignore_progress

_DUPLICATE_TOLERANCE = 1e-3
MIN_PARALLEL_WORK = 1000  # buses × outages; less takes under 0.1 s and needs no pool
Location = frozenset[object]


@dataclass(frozen=True)
class ContingencyResult:
    """A contingency's base-case severity (the margin lost, in MW; NaN for a collapse) and outcome."""

    contingency: Contingency
    severity: float
    outcome: ContingencyOutcome
    location: Location

    def format_notes(self, network: Network) -> str:
        """Return notes on islanding, a new slack or a missing solution; empty for most contingencies."""
        outcome = self.outcome
        islanded_powers = {"load": outcome.islanded_load, "generation": outcome.islanded_generation}
        islanded_texts = [
            f"{network.format_power(power)} of {quantity}"
            for quantity, power in islanded_powers.items()
            if power
        ]
        notes = {
            f"islands {' and '.join(islanded_texts)}": islanded_texts,
            "another plant becomes the slack": outcome.has_new_slack,
            "no solution at any load": outcome.is_unsolvable,
            "no solution at the case's load": outcome.margin < 0,
        }
        return "; ".join(note for note, applies in notes.items() if applies)


def assess_contingency(
    network: Network, contingency: Contingency, region: BoolArray | None
) -> ContingencyResult:
    """Return the severity and outcome of `contingency` in the base case."""
    outcome = network.compute_outcome(contingency, region)
    severity = network.compute_base_margin(region) - outcome.margin
    return ContingencyResult(contingency, severity, outcome, get_location(network, contingency))


def get_location(network: Network, contingency: Contingency) -> Location:
    """Return the buses of each part of `contingency`, which are equal for parallel circuits."""
    from_bus, to_bus = network.case.terminal_buses
    terminals = [{int(from_bus[element]), int(to_bus[element])} for element in contingency.elements]
    other_parts = (*contingency.buses, *contingency.changes, *contingency.closed_elements)
    return frozenset((*map(frozenset, terminals), *other_parts))


def list_single_outages(network: Network, buses: BoolArray | None = None) -> list[Contingency]:
    """Return the outage of each in-service element that touches `buses` (None: all).

    A unit takes the place of its step-up transformer, whose outage is the same event.
    """
    from_bus, to_bus = network.case.terminal_buses
    is_candidate = network.state.in_service.copy()
    if buses is not None:
        is_candidate &= buses[from_bus] | buses[to_bus]
    unit_by_transformer = find_step_up_transformers(network.case, network.state)
    elements = {
        unit_by_transformer.get(element, element) for element in np.flatnonzero(is_candidate).tolist()
    }
    return [outage for outage in network.parse_contingencies(None) if elements.intersection(outage.elements)]


def rank_outages(
    network: Network,
    region: BoolArray | None = None,
    monitored_buses: BoolArray | None = None,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
    scheduler_address: str | None = None,
) -> list[ContingencyResult]:
    """Return the result of each single outage that touches `monitored_buses` (None: all), worst first."""
    outages = list_single_outages(network, monitored_buses)
    return rank_contingencies(network, outages, region, progress, worker_count, scheduler_address)


def rank_contingencies(
    network: Network,
    contingencies: Sequence[Contingency],
    region: BoolArray | None = None,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
    scheduler_address: str | None = None,
) -> list[ContingencyResult]:
    """Return the result of each of `contingencies`: the collapses first, then by decreasing severity."""
    network.compute_base_margin(region)
    if len(contingencies) * network.case.bus_count < MIN_PARALLEL_WORK:
        worker_count = 0
        scheduler_address = None
    assess = partial(assess_contingency, network, region=region)
    results = map_in_workers(
        assess, contingencies, "contingencies ranked", progress, worker_count, scheduler_address
    )
    return sorted(results, key=lambda result: -inf if result.outcome.is_unsolvable else -result.severity)


def select_worst_outages(ranked: list[ContingencyResult], count: int) -> list[ContingencyResult]:
    """Return the first `count` of `ranked` as a default selection.

    Skip collapses, which leave no severity to learn, and a twin of a selected outage: a parallel circuit or
    another unit of the same plant, with the same severity.
    """
    selected: list[ContingencyResult] = []
    for result in ranked:
        is_duplicate = any(
            result.location == other.location
            and isclose(result.severity, other.severity, rel_tol=_DUPLICATE_TOLERANCE)
            for other in selected
        )
        if not result.outcome.is_unsolvable and not is_duplicate:
            selected.append(result)
        if len(selected) == count:
            break
    return selected or ranked[:count]
