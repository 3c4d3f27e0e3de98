"""Planning a simulation, and running it to a table with a checkpoint, a complete log and an optional file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sevgui.data.file_writing import get_table_suffix, require_writable, write_table
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.network import Network
from sevgui.grid.simulation.checkpoint import Checkpoint
from sevgui.grid.simulation.estimates import estimate_run
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.simulation.simulator import Simulator
from sevgui.progress import ProgressCallback
from sevgui.workflows.simulation.contingency_catalog import ContingencyCatalog
from sevgui.workflows.simulation.contingency_ranking import BaseCaseRanking
from sevgui.workflows.simulation.simulated_table import SimulatedTable, simulate_states
from sevgui.workflows.simulation.simulation_inputs import (
    SimulationScope,
    format_unmatched_entries,
    make_solver_task,
)
from sevgui.workflows.simulation.simulation_setup import ComputingSettings, SimulationSetup

_CHECKPOINT_STEM = "run"
_MAX_INLINE_WORK = 1000  # buses × contingencies; planning more takes too long to leave it uncancellable


@dataclass(frozen=True)
class RunPlan:
    """What a request will produce and cost."""

    summary: str
    prior_outage_names: tuple[str, ...]
    saved_count: int
    """The number of states that an interrupted run left in the checkpoint."""


def plan_run(
    network: Network,
    request: SimulationRequest,
    computing: ComputingSettings,
    checkpoint_directory: Path,
    progress: ProgressCallback,
) -> RunPlan:
    """Check `request` and estimate its time and memory, without stalling the calling process."""
    task = partial(_compute_plan, network, request, computing, checkpoint_directory)
    return make_solver_task(task, _is_small_run(network, request), "Estimating the run")(progress)


def describe_run_cost(simulator: Simulator, computing: ComputingSettings) -> str:
    """Return sentences on the size of the table, and on the time and memory that simulating it takes."""
    sizes = [
        format_count(simulator.request.sampling.states, "state"),
        format_count(len(simulator.contingencies), "contingency"),
        format_count(len(simulator.recorder.headers), "measurement"),
    ]
    text = f"{', '.join(sizes)}: {estimate_run(simulator, computing.worker_count).format_text()}."
    if computing.scheduler_address:
        return f"{text} That is for this computer; the run goes to {computing.scheduler_address}."
    return text


def describe_selection(
    scope: SimulationScope,
    catalog: ContingencyCatalog,
    ranking: BaseCaseRanking | None,
    request: SimulationRequest,
) -> list[str]:
    """Return log messages on the list files, their unmatched entries and the screening of `request`."""
    messages = list(scope.notes)
    unmatched = list(scope.unmatched)
    if catalog.source_list is not None:
        messages.append(catalog.source_list.format_summary())
        unmatched += catalog.source_list.unmatched
    messages += format_unmatched_entries(unmatched)
    if ranking and ranking.notes:
        messages += ranking.notes
        if not set(ranking.selected) <= set(request.contingencies):
            messages.append("Some contingencies that the screening chose were deselected before the run.")
    return messages


def validate_table_path(table_path: Path, case_path: Path, setup: SimulationSetup) -> None:
    """Raise InputError if the table can't be written to `table_path`, or if that is an input of the run."""
    get_table_suffix(table_path)
    require_writable(table_path)
    for path in (case_path, *map(Path, (setup.contingency_path, *setup.state_source.profile_paths))):
        if table_path.exists() and path.exists() and table_path.samefile(path):
            raise InputError(f'"{table_path}" is an input of this run, and would be lost. Give another name.')


def run_to_table(
    simulator: Simulator,
    checkpoint: Checkpoint,
    computing: ComputingSettings,
    table_path: Path | None,
    progress: ProgressCallback,
) -> SimulatedTable:
    """Simulate from `checkpoint` on, write the table to `table_path` if given, and delete the checkpoint."""
    result = simulate_states(
        simulator, checkpoint, progress, computing.worker_count, computing.scheduler_address
    )
    if table_path:
        write_table(result.table, table_path, progress)
    # Raises if cancelled, so that a run cancelled at the very end keeps its checkpoint.
    progress(1.0, "Finishing")
    checkpoint.delete_file(used_count=simulator.request.sampling.states)
    return result


def run_request(
    network: Network,
    request: SimulationRequest,
    computing: ComputingSettings,
    checkpoint_directory: Path,
    table_path: Path | None,
    log_messages: Sequence[str],
    progress: ProgressCallback,
) -> SimulatedTable:
    """Simulate `request` without stalling the calling process, and append `log_messages` to its log."""
    task = partial(Simulator, network, request)
    simulator = make_solver_task(task, _is_small_run(network, request), "Preparing the run")(progress)
    checkpoint = Checkpoint(simulator, checkpoint_directory, _CHECKPOINT_STEM)
    result = run_to_table(simulator, checkpoint, computing, table_path, progress)
    return replace(result, change_log=(*result.change_log, *log_messages))


def _is_small_run(network: Network, request: SimulationRequest) -> bool:
    return network.is_small and network.case.bus_count * len(request.contingencies) <= _MAX_INLINE_WORK


def _compute_plan(
    network: Network, request: SimulationRequest, computing: ComputingSettings, checkpoint_directory: Path
) -> RunPlan:
    simulator = Simulator(network, request)
    return RunPlan(
        describe_run_cost(simulator, computing),
        tuple(outage.name for outage in simulator.prior_outages),
        Checkpoint(simulator, checkpoint_directory, _CHECKPOINT_STEM).saved_count,
    )
