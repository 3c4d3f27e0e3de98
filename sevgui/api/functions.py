"""The public functions, which create a `Model` or a `Study`."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from sevgui.api.model import Model
from sevgui.api.study import Study, validate_worker_count, wrap_study
from sevgui.data.study_detection import read_study_revision
from sevgui.errors import InputError, format_suggestion
from sevgui.grid.security.monitoring import DEFAULT_MAX_LOADING, DEFAULT_MIN_VOLTAGE
from sevgui.grid.states.settings import SAMPLING_PARAMETERS, SamplingSettings
from sevgui.model.settings import Settings
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.storage.study_file import load_study
from sevgui.workflows.training import train_on_table, train_whole_table


def train(
    table: pd.DataFrame,
    severity: str,
    attributes: Sequence[str] | None = None,
    settings: Settings | None = None,
    progress: ProgressCallback | None = None,
) -> Model:
    """Grow, prune, calibrate and score a regression tree.

    Args:
        table: A row for each state.
        severity: The column to predict.
        attributes: The columns to predict it from; None selects them automatically.
        settings: None uses the defaults.
        progress: Called with (fraction, message) on the calling thread; cancels by raising `Cancelled`.

    Returns:
        The model, at the size that pruning selected.

    Example:
        >>> sevgui.train(table, "Severity: line 14-15 [MW]", settings=sevgui.Settings(min_leaf=10))
    """
    return Model(train_on_table(table, severity, attributes, settings, progress))


def train_all(
    table: pd.DataFrame,
    severities: Sequence[str] | None = None,
    settings: Settings | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Study:
    """Train a tree for each contingency, as Train All does in the window.

    Args:
        table: A row for each state.
        severities: The columns to predict; None takes all that sevgui recognises as severities.
        settings: For every tree; None uses the defaults.
        progress: Called with (fraction, message) on the calling thread; cancels by raising `Cancelled`.

    Returns:
        A study with the trees. No severity is an attribute of another.

    Raises:
        InputError: If any of the severities can't be trained. The message names each.

    Example:
        >>> sevgui.train_all(table).with_criteria(required_margin=300).predict(states)
    """
    return wrap_study(train_whole_table(table, severities, settings, progress), {})


def simulate(
    case: str | PathLike[str],
    outages: str | Sequence[str] = (),
    *,
    contingencies: str | PathLike[str] = "",
    subsystems: str | PathLike[str] = "",
    worst: int | None = None,
    indices: str | Sequence[str] = "margin",
    sink: str = "",
    source: str = "",
    monitored: str | PathLike[str] = "",
    record: str = "",
    interfaces: str | Sequence[str] = (),
    max_loading: float | None = DEFAULT_MAX_LOADING,
    min_voltage: float | None = DEFAULT_MIN_VOLTAGE,
    profiles: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    snapshots: str | PathLike[str] = "",
    may_be_out: str | Sequence[str] | None = None,
    train: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback = ignore_progress,
    **sampling: Any,
) -> Study:
    """Simulate states of a network case and train a tree for each severity, as `sevgui simulate` does.

    A script must call this under `if __name__ == "__main__":`, unless `workers` is 0.

    Args:
        case: The case file.
        outages: The contingencies, such as ["3-4", "6-7 + G32"].
        contingencies: A contingency list file; all of it is simulated unless `worst` is given.
        subsystems: The PSS/E .sub file that defines subsystems.
        worst: Add this many of the worst of the list, or else of the single outages; by default 5 if no
            contingency is given.
        indices: Any of "margin", "loading", "voltage" and "transfer".
        sink: The buses whose load grows, such as "area 2"; empty for all.
        source: The buses whose units supply a transfer.
        monitored: The buses, or a .mon file, where loadings and voltages count; empty for all.
        record: The buses whose measurements become attributes; empty selects them.
        interfaces: Sums of flows to record, such as "North=2-3, 17-16".
        max_loading: In %, for violations, screening and transfer limits; None drops it.
        min_voltage: In pu, likewise.
        profiles: Tables of hourly load and generation to draw the states from.
        snapshots: A directory of cases to draw the states from.
        may_be_out: The possible prior outages; None selects them.
        train: False gives a study without trees, for its `table`.
        workers: The number of processes; 0 for this process, and None for all cores.
        scheduler: The address of a Dask cluster to run on.
        progress: Called with (fraction, message); cancels by raising `Cancelled`.
        **sampling: The command's options for the states, such as `states=2000` or `lowest_load=70`.

    Returns:
        A study with the table, the network and the trees. `untrained` lists any severity without a tree.

    Example:
        >>> sevgui.simulate("case39.m", ["21-22", "3-4"], states=1000).save("grid.sevgui")
    """
    from sevgui.grid.simulation.settings import DEFAULT_WORST_COUNT
    from sevgui.workflows.simulation.simulated_study import simulate_study
    from sevgui.workflows.simulation.simulation_setup import (
        ComputingSettings,
        ScopeSettings,
        SimulationSetup,
        StateSourceSettings,
    )

    validate_worker_count(workers)
    for name in sampling.keys() - SAMPLING_PARAMETERS.keys():
        raise InputError(f'simulate has no option "{name}".{format_suggestion(name, SAMPLING_PARAMETERS)}')
    if worst is None:
        worst = 0 if outages or contingencies else DEFAULT_WORST_COUNT
    elif worst < 1:
        raise InputError(f"worst must be 1 or more, not {worst}.")
    setup = SimulationSetup(
        scope=ScopeSettings(
            indices=_to_texts(indices),
            sink=sink,
            source=source,
            monitored=fspath(monitored),
            recorded=record,
            interfaces=_to_texts(interfaces),
            subsystems_path=fspath(subsystems),
            max_loading=max_loading,
            min_voltage=min_voltage,
        ),
        contingency_path=fspath(contingencies),
        contingency_names=_to_texts(outages),
        worst_count=worst,
        state_source=StateSourceSettings(
            profile_paths=_to_texts(profiles), snapshot_directory=fspath(snapshots)
        ),
        sampling=SamplingSettings(**sampling),
        prior_outages=None if may_be_out is None else _to_texts(may_be_out),
        computing=ComputingSettings(worker_count=workers, scheduler_address=scheduler),
    )
    return wrap_study(simulate_study(Path(case), setup, train, progress), {})


def open_study(path: str | PathLike[str], progress: ProgressCallback = ignore_progress) -> Study:
    """Read a study that this or any earlier release saved.

    Args:
        path: The .sevgui file.
        progress: Called with (fraction, message); cancels by raising `Cancelled`.

    Returns:
        The study, with its table, models and criteria.

    Example:
        >>> sevgui.open_study("grid.sevgui").predict(states)
    """
    file_revisions = {Path(path).resolve(): read_study_revision(Path(path))}
    return wrap_study(load_study(path, progress), file_revisions)


def _to_texts(items: str | PathLike[str] | Sequence[str | PathLike[str]]) -> tuple[str, ...]:
    """Return `items`, which is one text or path or a sequence of them, as a tuple of texts."""
    if isinstance(items, str | PathLike):
        return (fspath(items),)
    return tuple(fspath(item) for item in items)
