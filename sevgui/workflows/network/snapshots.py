"""Assessment of snapshots: network cases that are solved as given and measured like the learning states."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pandas as pd

from sevgui.assessment.prediction_updates import withhold_verdicts
from sevgui.assessment.study_predictions import StudyPredictions
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.readers.case_files import CASE_SUFFIXES
from sevgui.grid.simulation.executor import map_in_workers
from sevgui.grid.simulation.table import STATE_COLUMN
from sevgui.grid.states.snapshots import list_case_files
from sevgui.grid.verification.resolved_state import ResolvedState, resolve_snapshot
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.document import StudyDocument
from sevgui.workflows.prediction import predict_states

_MAX_INLINE_BUS_COUNT = 500  # one power flow of a larger network would stall the window
_MAX_INLINE_WORK = 10_000  # buses × severities; less work takes no longer than starting the workers
_SNAPSHOT_COST = 4  # in severities
_MAX_NAMED_DIFFERENCES = 50
_MAX_NOTES = 10


def is_snapshot_path(path: Path) -> bool:
    """Return whether `path` is a directory or a network case. A .zip file is one if it holds CGMES files."""
    if path.suffix.lower() == ".zip" and not path.is_dir():
        try:
            with ZipFile(path) as zip_file:
                return any(name.lower().endswith((".xml", ".zip")) for name in zip_file.namelist())
        except OSError, BadZipFile:
            return False
    return path.is_dir() or path.suffix.lower() in CASE_SUFFIXES


def require_network(study: StudyDocument, purpose: str) -> StudyNetwork:
    """Return the network of `study`, or raise InputError that says it is needed to `purpose`."""
    if study.network is None:
        raise InputError(
            f"The study has no network, so it can't {purpose}. Only a study that sevgui simulated has one: "
            "use Simulate in the window, or `sevgui simulate CASE -o STUDY.sevgui`."
        )
    return study.network


def choose_worker_count(network: StudyNetwork, severity_count: int, worker_count: int | None) -> int | None:
    """Return `worker_count` if it is given; else 0 (this process) for little work, and None (all cores)."""
    bus_count = network.case.bus_count
    if worker_count is None and bus_count <= _MAX_INLINE_BUS_COUNT:
        return 0 if bus_count * severity_count <= _MAX_INLINE_WORK else None
    return worker_count


def describe_differences(differences: Sequence[str]) -> str:
    """Return the reason why a state with `differences` is not assessed."""
    return f"Unlike in any learning state, {format_list(differences, _MAX_NAMED_DIFFERENCES)}"


def limit_notes(notes: Sequence[str]) -> tuple[str, ...]:
    """Return the first of `notes`, with a count of the rest."""
    if len(notes) <= _MAX_NOTES:
        return tuple(notes)
    return (*notes[:_MAX_NOTES], f"And {format_count(len(notes) - _MAX_NOTES, 'more state')}.")


def predict_snapshots(
    study: StudyDocument,
    paths: Sequence[Path],
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
) -> StudyPredictions:
    """Return a row of predictions for each case in `paths`, which are files or directories.

    A file that is unreadable or has no solution gives a "not assessed" row.

    Raises:
        InputError: If the study has no network, or no file gives a state.
    """
    network = require_network(study, "assess a network case")
    files = [file for path in paths for file in (list_case_files(path) if path.is_dir() else [path])]
    files = list(dict.fromkeys(files))
    name_counts = Counter(file.name for file in files)
    names = [file.name if name_counts[file.name] == 1 else str(file) for file in files]
    outcomes = map_in_workers(
        partial(_try_resolve_snapshot, network),
        files,
        "snapshots",
        scale_progress(progress, 0, 0.8),
        choose_worker_count(network, _SNAPSHOT_COST * len(files), worker_count),
    )
    errors = {row: outcome for row, outcome in enumerate(outcomes) if isinstance(outcome, str)}
    resolved = {row: outcome for row, outcome in enumerate(outcomes) if isinstance(outcome, ResolvedState)}
    if not resolved:
        raise InputError("\n".join(limit_notes(list(errors.values()))) or "No network case is given.")
    states = pd.DataFrame([state.values for state in resolved.values()], index=list(resolved))
    states = states.reindex(pd.RangeIndex(len(files)))
    states = pd.concat([pd.DataFrame({STATE_COLUMN: names}), states], axis="columns")
    predictions = predict_states(study, states, scale_progress(progress, 0.8, 1))

    reasons = {
        row: describe_differences(state.differences) for row, state in resolved.items() if state.differences
    }
    notes = [
        *limit_notes([f"Not assessed. {error}" for error in errors.values()]),
        *limit_notes([f"{names[row]}: {reason}." for row, reason in reasons.items()]),
    ]
    predictions = withhold_verdicts(study, predictions, reasons | errors, list(errors))
    return replace(predictions, resolved_states=resolved, unsolved_reasons=errors, notes=tuple(notes))


def _try_resolve_snapshot(network: StudyNetwork, path: Path) -> ResolvedState | str:
    """Return the snapshot in `path`, or the message of its error."""
    try:
        return resolve_snapshot(network, path)
    except InputError as error:
        return str(error) if path.name in str(error) else f"{path.name}: {error}"
