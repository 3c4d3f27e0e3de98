"""Loading of hourly profiles and snapshot cases as the source of a simulation's states."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sevgui.data.readers.table_reader import read_file
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.network import Network, get_example_case_path
from sevgui.grid.states.profiles import Profiles, ProfileTable, match_profiles, read_scenario_table
from sevgui.grid.states.snapshots import Snapshots, read_snapshots
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.workflows.simulation.simulation_setup import StateSourceSettings

StateSource = Profiles | Snapshots | None


@dataclass(frozen=True)
class StateSourcePreview:
    """A loaded source of states, with what a user needs to check it."""

    source: Profiles | Snapshots
    summary: str
    notes: tuple[str, ...]
    table: pd.DataFrame
    """A row for each profile column with what it sets, or for each snapshot."""
    totals: pd.DataFrame | None
    """The profiles' total MW in each row; None for snapshots."""


def get_example_profile_path() -> Path:
    return get_example_case_path().with_name("two_valleys_profile.csv")


def load_state_source(
    network: Network, settings: StateSourceSettings, progress: ProgressCallback
) -> StateSource:
    """Return the profiles or snapshots that `settings` name, matched to `network`; None for sampling."""
    if settings.profile_paths and settings.snapshot_directory:
        raise InputError("States come from profiles or from snapshots, not from both. Choose one.")
    if settings.snapshot_directory:
        return read_snapshots(network, Path(settings.snapshot_directory), progress)
    tables = []
    path_count = len(settings.profile_paths)
    for index, path in enumerate(map(Path, settings.profile_paths)):
        file_progress = scale_progress(progress, index / path_count, (index + 1) / path_count)
        file_progress(0.0, f"Reading {path.name}")
        if path.suffix.lower() == ".m":
            tables.append(read_scenario_table(path))
        else:
            tables.append(ProfileTable(path.name, read_file(path, progress=file_progress).table))
    return match_profiles(network, tables) if tables else None


def preview_state_source(
    network: Network, settings: StateSourceSettings, progress: ProgressCallback
) -> StateSourcePreview:
    """Load the files that `settings` name, and describe how they match `network`."""
    source = load_state_source(network, settings, progress)
    if source is None:
        raise InputError("Choose profiles or a directory of snapshots.")
    if isinstance(source, Snapshots):
        summary = f"{format_count(len(source.names), 'snapshot')} in {settings.snapshot_directory}."
        return StateSourcePreview(
            source, summary, tuple(source.notes), pd.DataFrame({"Snapshot": source.names}), None
        )
    matches = sorted(source.matches, key=lambda match: (match.kind != "unmatched", match.kind == "time"))
    fallback_targets = {"time": "(the time)", "unmatched": "(matches nothing)"}
    table = pd.DataFrame(
        [(match.column, fallback_targets.get(match.kind, match.target), match.table) for match in matches],
        columns=["Column", "Sets", "File"],
    )
    file_names = format_list(Path(path).name for path in settings.profile_paths)
    summary = f"{format_count(source.row_count, 'row')} in {file_names}."
    return StateSourcePreview(source, summary, tuple(source.notes), table, source.compute_totals(network))


def list_unused_parameters(source: StateSource) -> tuple[str, ...]:
    """Return the names of the sampling parameters that `source` replaces."""
    if isinstance(source, Snapshots):
        return "lowest_load", "highest_load"
    if isinstance(source, Profiles) and source.has_load:
        return "lowest_load", "highest_load", "region_spread"
    return ()
