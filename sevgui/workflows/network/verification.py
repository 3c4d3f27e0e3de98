"""Verification: simulation of chosen state-contingency pairs, whose verdicts then rest on the result."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from math import ceil, isfinite, isnan
from typing import Any

import numpy as np
import pandas as pd

from sevgui.assessment.prediction_updates import Pair, apply_simulated_results, withhold_limits
from sevgui.assessment.security.criteria import build_criteria
from sevgui.assessment.security.simulated_verdicts import (
    classify_simulated,
    combine_simulated,
    list_simulated_sources,
)
from sevgui.assessment.security.verdicts import VERDICTS, SecurityResult, Verdict
from sevgui.assessment.study_predictions import StudyPredictions
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.grid.simulation.executor import get_core_count, map_in_workers
from sevgui.grid.simulation.table import MARGIN_COLUMN, STATE_COLUMN
from sevgui.grid.verification.resolved_state import ResolvedState, resolve_row
from sevgui.grid.verification.study_network import SimulatedSeverity, StudyNetwork
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.study.verification_record import VERIFY_SCOPES, VerificationRecord, VerifiedPair
from sevgui.workflows.network.snapshots import (
    choose_worker_count,
    describe_differences,
    limit_notes,
    require_network,
)
from sevgui.workflows.prediction import predict_states

_UNSETTLED_VERDICTS = (Verdict.UNCERTAIN, Verdict.NOT_ASSESSED)
_PURPOSE = "verify a result by a power flow"

type _StateInput = ResolvedState | Mapping[str, object]
type _TaskResult = tuple[ResolvedState, dict[str, SimulatedSeverity]] | str


@dataclass(frozen=True, eq=False)
class VerifiedPredictions:
    """A table of predictions after verification."""

    predictions: StudyPredictions
    record: VerificationRecord
    """The study's record, with these pairs added."""
    summary: str
    simulated: Mapping[Pair, SimulatedSeverity]
    results: Mapping[Pair, SecurityResult]
    failures: Mapping[int, str]
    """Why a row could not be simulated, by its position."""


@dataclass(frozen=True, eq=False)
class VerifiedState:
    """The simulated results of one state, by severity."""

    resolved: ResolvedState
    results: dict[str, SecurityResult]
    simulated: dict[str, SimulatedSeverity]
    record: VerificationRecord


def verify_predictions(
    study: StudyDocument,
    predictions: StudyPredictions,
    scope: str,
    progress: ProgressCallback = ignore_progress,
    row_indices: Iterable[int] | None = None,
    severities: Iterable[str] | None = None,
    worker_count: int | None = None,
) -> VerifiedPredictions:
    """Simulate the pairs in `scope` that are not yet simulated, and replace their verdicts.

    `row_indices` (positions) and `severities` narrow the pairs. A row that fixes no power flow keeps its
    verdicts, and the summary says why.
    """
    if scope not in VERIFY_SCOPES:
        raise InputError(f'verify must be "unsettled" or "all", not {scope!r}.')
    network = require_network(study, _PURPOSE)
    names = list(study.models if severities is None else severities)
    sources = {name: list_simulated_sources(network, study.get_model(name).severity) for name in names}
    names_by_row = _select_pairs(predictions, scope, row_indices, [name for name in names if sources[name]])
    headers_by_row = {
        row: list(dict.fromkeys(header for name in row_names for header in sources[name]))
        for row, row_names in names_by_row.items()
    }
    inputs = _list_state_inputs(study, network, predictions, list(names_by_row))
    outcomes = _simulate_rows(network, inputs, headers_by_row, progress, worker_count)
    failures = {row: outcome for row, outcome in outcomes.items() if isinstance(outcome, str)}

    criteria = build_criteria(study)
    resolved_states = dict(predictions.resolved_states)
    simulated: dict[Pair, SimulatedSeverity] = {}
    for row, outcome in outcomes.items():
        if not isinstance(outcome, str):
            resolved_states[row], source_results = outcome
            for name in names_by_row[row]:
                simulated[row, name] = combine_simulated(network, name, source_results)
    results = {pair: classify_simulated(criteria[pair[1]], result) for pair, result in simulated.items()}
    predictions = replace(predictions, resolved_states=resolved_states)
    record = study.verification_record.with_pairs(_score_trees(study, predictions, simulated, results))
    predictions = apply_simulated_results(
        study, predictions, {pair: (simulated[pair].value, result) for pair, result in results.items()}
    )
    # Solving a typed row may reveal a difference that none of its columns shows.
    reasons = {
        row: describe_differences(state.differences)
        for row, state in resolved_states.items()
        if state.differences
    }
    predictions = withhold_limits(study, predictions, reasons)
    notes = list(
        limit_notes(
            [f"{_format_row(predictions, row)} is not verified. {text}" for row, text in failures.items()]
        )
    )
    if unknown_names := [name for name in names if not sources[name]]:
        notes.append(f"Not verified, since no simulation gives them: {format_quoted_list(unknown_names)}.")
    predictions = replace(predictions, notes=tuple(dict.fromkeys((*predictions.notes, *notes))))
    summary = "\n".join([_describe_results(results, len(predictions.table) * len(study.models)), *notes])
    return VerifiedPredictions(predictions, record, summary, simulated, results, failures)


def verify_state(
    study: StudyDocument,
    values: Mapping[str, Any],
    progress: ProgressCallback = ignore_progress,
    resolved: ResolvedState | None = None,
    severities: Iterable[str] | None = None,
) -> VerifiedState:
    """Simulate `severities` (None: all) in one state: `resolved` if it is given, else the one of `values`.

    Raises:
        InputError: If the study has no network, or `values` fix no power flow.
    """
    network = require_network(study, _PURPOSE)
    resolved = resolved or _resolve_input(network, _add_stored_name(study, network, values), progress)
    predictions = predict_states(study, pd.DataFrame([resolved.values]))
    predictions = replace(predictions, resolved_states={0: resolved})
    verified = verify_predictions(study, predictions, "all", progress, severities=severities)
    if not verified.results:
        raise InputError(verified.failures.get(0, verified.summary))
    return VerifiedState(
        resolved,
        {name: result for (_, name), result in verified.results.items()},
        {name: result for (_, name), result in verified.simulated.items()},
        verified.record,
    )


def resolve_prediction_row(
    study: StudyDocument,
    predictions: StudyPredictions,
    row_index: int,
    progress: ProgressCallback = ignore_progress,
) -> ResolvedState:
    """Return the solved state of the row at position `row_index`, or raise InputError that says why not."""
    network = require_network(study, _PURPOSE)
    if row_index in predictions.unsolved_reasons:
        raise InputError(predictions.unsolved_reasons[row_index])
    state = _list_state_inputs(study, network, predictions, [row_index])[row_index]
    return _resolve_input(network, state, progress)


def _resolve_input(network: StudyNetwork, state: _StateInput, progress: ProgressCallback) -> ResolvedState:
    if isinstance(state, ResolvedState):
        return state
    worker_count = choose_worker_count(network, 1, None)
    return map_in_workers(partial(resolve_row, network), [state], "states", progress, worker_count)[0]


def _select_pairs(
    predictions: StudyPredictions, scope: str, row_indices: Iterable[int] | None, severities: Sequence[str]
) -> dict[int, list[str]]:
    """Return the severities to simulate, by row position."""
    table = predictions.table
    is_candidate = np.ones(len(table), np.bool_)
    if row_indices is not None:
        is_candidate = np.isin(np.arange(len(table)), list(row_indices))
    is_candidate[list(predictions.unsolved_reasons)] = False
    names_by_row: dict[int, list[str]] = {}
    for severity in severities:
        is_selected = is_candidate.copy()
        if scope == "unsettled":
            is_selected &= table[f"{severity} verdict"].isin(_UNSETTLED_VERDICTS).to_numpy()
        if f"{severity} basis" in table:
            is_selected &= (table[f"{severity} basis"] == "tree").to_numpy()
        for row in np.flatnonzero(is_selected).tolist():
            names_by_row.setdefault(row, []).append(severity)
    return dict(sorted(names_by_row.items()))


def _list_state_inputs(
    study: StudyDocument, network: StudyNetwork, predictions: StudyPredictions, rows: Sequence[int]
) -> dict[int, _StateInput]:
    """Return the resolved state of each of `rows` if it has one, and else its values."""
    inputs: dict[int, _StateInput] = dict(predictions.resolved_states)
    if unresolved_rows := [row for row in rows if row not in inputs]:
        names = [STATE_COLUMN, *network.measurement_headers, *network.status_headers, MARGIN_COLUMN]
        states = match_columns(predictions.table.iloc[unresolved_rows], names)
        records = states.loc[:, states.columns.isin(names)].to_dict("records")
        for row, values in zip(unresolved_rows, records, strict=True):
            inputs[row] = _add_stored_name(study, network, {str(name): values[name] for name in values})
    return inputs


def _add_stored_name(
    study: StudyDocument, network: StudyNetwork, values: Mapping[str, Any]
) -> Mapping[str, object]:
    """Return `values` with the name of the table's one row that has the same measurements, if it lacks one.

    `resolve_row` checks the values against that state again.
    """
    table = study.imported_table
    if STATE_COLUMN not in table or str(values.get(STATE_COLUMN)) in network.states.index_by_name:
        return values
    headers = [
        name for name in network.measurement_headers if name in table and not pd.isna(values.get(name))
    ]
    if 2 * len(headers) < len(network.measurement_headers):
        return values
    rows = np.arange(len(table))
    for name in headers:
        rows = rows[table[name].to_numpy()[rows] == values[name]]
        if not len(rows):
            return values
    return {**values, STATE_COLUMN: table[STATE_COLUMN].iloc[rows[0]]} if len(rows) == 1 else values


def _simulate_rows(
    network: StudyNetwork,
    inputs: Mapping[int, _StateInput],
    headers_by_row: Mapping[int, Sequence[str]],
    progress: ProgressCallback,
    worker_count: int | None,
) -> dict[int, _TaskResult]:
    """Return each row's state and results, or its error message. Few rows are divided among the workers."""
    pair_count = sum(map(len, headers_by_row.values()))
    worker_count = choose_worker_count(network, pair_count, worker_count)
    process_count = get_core_count() if worker_count is None else max(worker_count, 1)
    chunk_size = max(1, ceil(pair_count / process_count))
    chunks = [
        (row, chunk)
        for row, headers in headers_by_row.items()
        for chunk in batched(headers, chunk_size, strict=False)
    ]
    tasks = [(inputs[row], headers) for row, headers in chunks]
    results = map_in_workers(partial(_simulate_state, network), tasks, "states", progress, worker_count)
    outcomes: dict[int, _TaskResult] = {}
    for (row, _), result in zip(chunks, results, strict=True):
        previous = outcomes.setdefault(row, result)
        if isinstance(result, str):
            outcomes[row] = result
        elif not isinstance(previous, str):
            outcomes[row] = (result[0], previous[1] | result[1])
    return outcomes


def _simulate_state(network: StudyNetwork, task: tuple[_StateInput, Sequence[str]]) -> _TaskResult:
    state, headers = task
    try:
        resolved = state if isinstance(state, ResolvedState) else resolve_row(network, state)
        results = network.simulate_severities(resolved.solved, headers)
    except InputError as error:
        return str(error)
    return resolved, results


def _score_trees(
    study: StudyDocument,
    predictions: StudyPredictions,
    simulated: Mapping[Pair, SimulatedSeverity],
    results: Mapping[Pair, SecurityResult],
) -> Iterable[VerifiedPair]:
    """Yield the record's entry for each simulated pair that applies. `predictions` are the trees' own."""
    severities = {severity for _, severity in simulated}
    fingerprints = {severity: compute_fingerprint(study.models[severity]) for severity in severities}
    state_keys = {row: predictions.resolved_states[row].key for row in {row for row, _ in simulated}}
    columns = {
        severity: [
            predictions.table[f"{severity} {name}"].to_numpy()
            for name in ("estimate", "low", "high", "verdict")
        ]
        for severity in severities
    }
    for (row, severity), result in simulated.items():
        if not result.applies:
            continue
        state = predictions.resolved_states[row]
        estimate, low, high, verdict = (column[row] for column in columns[severity])
        has_interval = not (isnan(low) or isnan(high) or isnan(result.value))
        yield VerifiedPair(
            severity=severity,
            model_fingerprint=fingerprints[severity],
            state_name=state.name,
            state_key=state_keys[row],
            is_stored_state=state.is_stored,
            tree_verdict=str(Verdict.NOT_ASSESSED if state.differences else verdict),
            simulated_verdict=str(results[row, severity].verdict),
            estimate=float(estimate) if isfinite(estimate) else None,
            simulated=float(result.value) if isfinite(result.value) else None,
            is_in_interval=bool(low <= result.value <= high) if has_interval else None,
        )


def _format_row(predictions: StudyPredictions, row: int) -> str:
    table = predictions.table
    name = table[STATE_COLUMN].iloc[row] if STATE_COLUMN in table else None
    return f"State {row + 1:,} ({name})" if isinstance(name, str) else f"State {row + 1:,}"


def _describe_results(results: Mapping[Pair, SecurityResult], pair_count: int) -> str:
    counts = Counter(result.verdict for result in results.values())
    text = f"Simulated {len(results):,} of {format_count(pair_count, 'state-contingency pair')}"
    details = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])
    return f"{text}: {details}." if details else f"{text}."
