"""Resolution of a simulation's set-up against a network: what is computed, and where."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.lists.list_text import UnmatchedEntry
from sevgui.grid.lists.psse_monitored import read_monitored_file
from sevgui.grid.lists.psse_subsystems import SubsystemFile, read_subsystem_file
from sevgui.grid.network import Network, read_network
from sevgui.grid.security.monitoring import MonitoredSubsystem, SecurityCriteria
from sevgui.grid.simulation.executor import run_in_process
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.progress import ProgressCallback
from sevgui.workflows.simulation.simulation_setup import ScopeSettings

_SMALL_CASE_MAX_BYTES = 100_000  # applies to MATPOWER files
_MAX_LOGGED_ENTRIES = 500
_SUBSYSTEM_PATTERN = re.compile(r"\s*subsystem\s+['\"]?(.*?)['\"]?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class SimulationScope:
    """`settings` matched to a network."""

    network: Network
    """It caches its margin for the sink."""
    settings: ScopeSettings
    request: SimulationRequest
    """Has no contingencies, and the default states."""
    summary: tuple[str, ...]
    """Sentences on the case's size, its base flow and its margin for the sink."""
    subsystem_names: tuple[str, ...]
    notes: tuple[str, ...]
    """Sentences on the monitored element file."""
    unmatched: tuple[UnmatchedEntry, ...]


def make_solver_task[Result](
    solve: Callable[[], Result], is_small: bool, progress_message: str
) -> Callable[[ProgressCallback], Result]:
    """Return a job's task that calls `solve`, in a subprocess unless `is_small`.

    The solver holds the GIL, so on a large case a thread would stall the window and could not be cancelled.
    """
    return (lambda _: solve()) if is_small else partial(run_in_process, solve, progress_message)


def make_reading_task(path: Path) -> Callable[[ProgressCallback], Network]:
    """Return a job's task that reads and solves the case at `path`."""
    is_small = not path.is_file() or (
        path.suffix.lower() == ".m" and path.stat().st_size < _SMALL_CASE_MAX_BYTES
    )
    return make_solver_task(partial(_read_network_with_margin, path), is_small, f"Reading {path.name}")


def is_monitored_file(monitored: str) -> bool:
    """Return whether the text `monitored` names a file rather than buses."""
    return monitored.lower().endswith(".mon")


def resolve_scope(network: Network, settings: ScopeSettings) -> SimulationScope:
    """Read the files that `settings` name, check its selections, and compute the margin for its sink."""
    subsystems_path = Path(settings.subsystems_path) if settings.subsystems_path else None
    subsystems = read_subsystem_file(subsystems_path, network.equipment)
    expand = partial(_expand_subsystems, network, subsystems)
    interfaces = [network.parse_interface(text) for text in settings.interfaces]
    notes: tuple[str, ...] = ()
    unmatched = subsystems.unmatched
    monitored: str | MonitoredSubsystem
    if is_monitored_file(settings.monitored):
        monitored_file = read_monitored_file(Path(settings.monitored), network.equipment, subsystems_path)
        interfaces = [*monitored_file.interfaces, *interfaces]
        notes = monitored_file.notes
        unmatched = monitored_file.unmatched
        monitored = monitored_file.subsystem
    else:
        monitored = expand(settings.monitored)
    request = SimulationRequest(
        contingencies=(),
        indices=settings.indices,
        region=expand(settings.sink),
        source=expand(settings.source),
        monitored=monitored,
        record=expand(settings.recorded),
        interfaces=tuple(interfaces),
        criteria=SecurityCriteria(settings.max_loading, settings.min_voltage),
    )
    network.parse_monitored(request.monitored)
    network.names.parse_buses(request.source)
    network.names.parse_buses(request.record)
    summary = network.format_summary(network.parse_region(request.region))
    if "transfer" in request.indices and not (request.source and request.region):
        raise InputError("A transfer limit needs a source and a sink. Choose the buses of both.")
    return SimulationScope(
        network, settings, request, tuple(summary), tuple(subsystems.buses_by_name), notes, unmatched
    )


def list_bus_groups(network: Network) -> list[str]:
    """Return selection texts for the areas, zones and voltage levels of `network`."""
    buses = network.case.buses
    is_listed = network.state.is_energised & ~buses.is_star_point
    groups = []
    for kind, numbers, labels in (
        ("area", buses.areas, buses.area_labels),
        ("zone", buses.zones, buses.zone_labels),
    ):
        label_by_number = {numbers[bus]: labels[bus] for bus in np.flatnonzero(is_listed) if numbers[bus]}
        label_counts = Counter(label.casefold() for label in label_by_number.values())
        for number in sorted(label_by_number, key=lambda number: number.zfill(12)):
            label = label_by_number[number]
            is_selectable = label_counts[label.casefold()] == 1 and re.fullmatch(r"[^\W\d][^,;]*", label)
            if len(label_by_number) > 1:
                groups.append(f"{kind} {label if is_selectable else number}")
    levels = np.unique(buses.base_kv[is_listed & (buses.base_kv > 0)])
    return [*groups, *(f">= {level:g} kV" for level in levels[:0:-1])]


def format_unmatched_entries(entries: Sequence[UnmatchedEntry]) -> list[str]:
    """Return a log message for each distinct entry, up to a limit, and then the count of the rest."""
    messages = [f"Not used: {entry}" for entry in dict.fromkeys(entries)]
    if (excess_count := len(messages) - _MAX_LOGGED_ENTRIES) > 0:
        messages[_MAX_LOGGED_ENTRIES:] = [f"Not used: {format_count(excess_count, 'further line')}."]
    return messages


def _read_network_with_margin(path: Path) -> Network:
    network = read_network(path)
    network.compute_base_margin(None)
    return network


def _expand_subsystems(network: Network, subsystems: SubsystemFile, selection: str) -> str:
    """Return `selection` with each item "subsystem NAME" replaced by the names of its buses."""
    items = re.split("[,;]", selection)
    if not any(map(_SUBSYSTEM_PATTERN.fullmatch, items)):
        return selection
    for index, item in enumerate(items):
        if subsystem := _SUBSYSTEM_PATTERN.fullmatch(item):
            buses = np.flatnonzero(subsystems.get_buses(subsystem[1]))
            items[index] = ", ".join(network.case.buses.names[bus] for bus in buses)
    return ", ".join(items)
