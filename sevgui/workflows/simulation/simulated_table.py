"""Simulation of states into a table, with its column roles and a log of how it was produced."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.roles import ColumnRole, Role
from sevgui.formatting import format_count, format_list
from sevgui.grid.network import Network
from sevgui.grid.security.interfaces import Interface
from sevgui.grid.security.severity_indices import SEVERITY_INDICES
from sevgui.grid.simulation.checkpoint import Checkpoint
from sevgui.grid.simulation.run_notes import iter_run_notes
from sevgui.grid.simulation.runner import run_simulation
from sevgui.grid.simulation.simulator import Simulator
from sevgui.grid.simulation.table import (
    DAY_COLUMN,
    PROFILE_ROW_COLUMN,
    SNAPSHOT_COLUMN,
    STATE_COLUMN,
    VIOLATION_COUNT_COLUMN,
    build_table,
    is_result_column,
    list_severity_columns,
)
from sevgui.grid.states.profiles import Profiles
from sevgui.grid.verification.study_network import StudyNetwork, build_study_network
from sevgui.progress import ProgressCallback, ignore_progress

_MAX_DEFINING_BUSES = 500  # of a sink or a source, which a filed document must define in full
_BOOKKEEPING_ROLES = {
    STATE_COLUMN: (Role.NAME, "it names the rows"),
    PROFILE_ROW_COLUMN: (Role.IGNORED, "it numbers the rows of the profiles"),
    DAY_COLUMN: (Role.GROUP, "it keeps a day's states together"),
    SNAPSHOT_COLUMN: (Role.GROUP, "it keeps a snapshot's states together"),
    VIOLATION_COUNT_COLUMN: (Role.IGNORED, "it counts violations, which no instrument measures"),
}


@dataclass(frozen=True)
class SimulatedTable:
    """A simulated table of states, with its column roles and log."""

    name: str
    table: pd.DataFrame
    roles: dict[str, ColumnRole]
    change_log: tuple[str, ...]
    """Messages about the case, the sampling, and every special case that occurred."""
    run_notes: tuple[str, ...]
    """The messages of `change_log` that depend on the results of the run."""
    network: StudyNetwork


def simulate_states(
    simulator: Simulator,
    checkpoint: Checkpoint | None = None,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
    scheduler: str | None = None,
) -> SimulatedTable:
    """Run `simulator`, resuming from `checkpoint` if one is given.

    `worker_count` is None to use all cores, or 0 to run in this process.
    """
    rows, resumed_count = run_simulation(simulator, checkpoint, progress, worker_count, scheduler)
    table = build_table(simulator, rows)
    resume_notes = (
        [f"{format_count(resumed_count, 'state')} came from an earlier run with the same settings."]
        if resumed_count
        else []
    )
    run_notes = (*resume_notes, *iter_run_notes(simulator, rows))
    network = simulator.network
    case = network.case
    change_log = (
        *describe_case(network, simulator.region),
        f"Case {case.name} has the SHA-256 {case.file_digest}.",
        *describe_simulation(simulator),
        *run_notes,
    )
    roles = build_roles(simulator, table)
    study_network = build_study_network(simulator, rows)
    return SimulatedTable(Path(network.case.name).stem, table, roles, change_log, run_notes, study_network)


def describe_case(network: Network, region: BoolArray | None) -> list[str]:
    """Return log messages about the network's size, power flow, margin and simplifications."""
    size_text, *flow_and_margin_notes = network.format_summary(region)
    comparison = [network.stored_solution.summary] if network.stored_solution else []
    simplification_notes = [f"Simplified: {note}" for note in network.case.simplifications]
    return [f"{network.case.name}: {size_text}", *flow_and_margin_notes, *comparison, *simplification_notes]


def describe_simulation(simulator: Simulator) -> list[str]:
    """Return log messages about the states, the prior outages, the transfer and the chosen buses."""
    sampling = simulator.request.sampling
    network = simulator.network
    settings = simulator.index_settings
    sentences = [_describe_states(simulator), *simulator.sampler.notes]
    if simulator.prior_outages and sampling.outage_share:
        sentences.append(
            f"In {sampling.outage_share:g} % of the draws, up to {sampling.most_out} of these are out: "
            f"{format_list([outage.name for outage in simulator.prior_outages], 20)}."
        )
    if settings.sink is not None:
        sentences.append(f"The load grows at {_format_buses(network, settings.sink, is_complete=True)}.")
    elif not {"margin", "transfer"}.isdisjoint(simulator.index_names):
        sentences.append("The load grows at every bus.")
    if "margin" in simulator.index_names:
        units_text = "all units" if settings.sink is None else "the units outside the sink"
        sentences.append(f"For the margin, the power comes from {units_text}, in proportion to their output.")
    if settings.source is not None:
        source_text = _format_buses(network, settings.source, is_complete=True)
        sentences.append(f"The transfer comes from the units at {source_text}.")
    sentences += [_describe_interface(network, interface) for interface in simulator.interfaces]
    if simulator.request.monitored:
        branch_count = format_count(len(settings.monitored.branches), "branch")
        sentences.append(
            f"Monitored: {branch_count} and {format_count(len(settings.monitored.buses), 'bus')}."
        )
    if (simulator.recorded_buses != network.state.is_energised).any():
        sentences.append(f"Recorded: {_format_buses(network, simulator.recorded_buses)}.")
    return sentences


def _describe_states(simulator: Simulator) -> str:
    """Return a log message about where the states come from."""
    sampling = simulator.request.sampling
    source = simulator.request.state_source
    opening = f"{format_count(sampling.states, 'state')} with seed {sampling.seed}"
    if isinstance(source, Profiles):
        return f"{opening}, drawn from {format_count(source.row_count, 'profile row')}."
    if source is not None:
        return f"{opening}, drawn from {format_count(len(source.names), 'snapshot')}."
    sink_text = "" if simulator.region is None else f"the sink's ±{sampling.region_spread:g} %, "
    return (
        f"{opening}: load {sampling.lowest_load:g} to {sampling.highest_load:g} % of the case's, {sink_text}"
        f"each load ±{sampling.load_spread:g} %, Q to P ±{sampling.power_factor_spread:g} %, "
        f"dispatch ±{sampling.dispatch_spread:g} %, set-points ±{sampling.voltage_spread:g} pu."
    )


def _describe_interface(network: Network, interface: Interface) -> str:
    branches = network.case.branches
    flows = []
    for branch, is_reversed in zip(interface.branches, interface.is_reversed, strict=True):
        bus = branches.to_bus[branch] if is_reversed else branches.from_bus[branch]
        flows.append(f"{network.names.elements[branch]} at bus {network.case.buses.names[bus]}")
    return f"Interface {interface.name} is the sum of the MW into {format_list(flows, len(flows))}."


def _format_buses(network: Network, buses: BoolArray, is_complete: bool = False) -> str:
    names = [network.case.buses.names[bus] for bus in np.flatnonzero(buses)]
    names_text = format_list(names, _MAX_DEFINING_BUSES if is_complete else 20)
    return f"{format_count(len(names), 'bus')} ({names_text})"


def build_roles(simulator: Simulator, table: pd.DataFrame) -> dict[str, ColumnRole]:
    index_by_header = list_severity_columns(simulator)
    roles = {}
    for name, column in table.items():
        header = str(name)
        is_categorical = not pd.api.types.is_numeric_dtype(column)
        if header in index_by_header:
            low_is_severe = SEVERITY_INDICES[index_by_header[header]].low_is_severe
            roles[header] = ColumnRole(Role.SEVERITY, False, low_is_severe, is_user_defined=True)
        elif header in _BOOKKEEPING_ROLES:
            role, reason = _BOOKKEEPING_ROLES[header]
            roles[header] = ColumnRole(role, is_categorical, reason=reason)
        elif is_result_column(header):
            reason = "it is known only after the contingency"
            roles[header] = ColumnRole(Role.IGNORED, is_categorical, reason=reason)
        elif column.nunique(dropna=False) == 1:
            reason = "it has the same value in every row"
            roles[header] = ColumnRole(Role.IGNORED, is_categorical, reason=reason)
        else:
            # All of these are known before the contingency, so the leak detection must not exclude them.
            low_is_severe = not is_categorical and parse_header(header).low_is_severe
            roles[header] = ColumnRole(Role.ATTRIBUTE, is_categorical, low_is_severe, is_user_defined=True)
    return roles
