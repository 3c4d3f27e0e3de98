"""Edits of an operating state, solved on the study's network; and the simulated curve along an attribute."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import nan

import numpy as np
import pandas as pd

from sevgui.assessment.operating_state import get_state_from_row
from sevgui.assessment.stale_margin import WITHHELD_REASON_KEY, get_column_values, withhold_verdicts
from sevgui.assessment.what_if import SimulatedCurve, WhatIfCurve
from sevgui.errors import InputError
from sevgui.formatting import format_list, format_quoted_list
from sevgui.grid.control.column_edits import ColumnEditor, NoSolutionError
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.simulation.executor import raise_if_cancelled, run_in_process
from sevgui.grid.simulation.table import MARGIN_COLUMN
from sevgui.grid.verification.resolved_state import ResolvedState, resolve_row, resolve_state
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument
from sevgui.study.state_origin import StateOrigin

_CURVE_POINT_COUNT = 11


def require_network(study: StudyDocument) -> StudyNetwork:
    """Return the network of `study`; raise InputError if it has none."""
    if study.network is None:
        raise InputError("This study has no network. Only a study that sevgui simulated keeps one.")
    return study.network


def run_network_task[Result](
    study_network: StudyNetwork,
    task: Callable[[ProgressCallback], Result],
    message: str,
    progress: ProgressCallback,
) -> Result:
    """Run `task` here on a small network, and in a worker process if a power flow would stall the window."""
    progress(0.0, message)
    if study_network.network.is_small:
        return task(progress)
    return run_in_process(partial(task, _check_cancelled), message, progress)


def build_origin(study: StudyDocument, resolved: ResolvedState) -> StateOrigin:
    """Return the origin of `resolved`, with the values that the study's trees read."""
    values = get_state_from_row(study, pd.DataFrame([resolved.values]), 0)
    if resolved.differences:
        reason = f"No learning state was like this: {format_list(resolved.differences)}"
        values = withhold_verdicts(values, reason)
    return StateOrigin(values=values, base=resolved, resolved=resolved)


def list_edited_columns(values: OperatingState, origin: StateOrigin) -> list[str]:
    """Return the columns that differ between `values` and `origin`, besides the margin."""
    new_values = get_column_values(values)
    old_values = get_column_values(origin.values)
    return [
        name
        for name in old_values | new_values
        if name != MARGIN_COLUMN and new_values.get(name) != old_values.get(name)
    ]


def resolve_panel_state(
    study: StudyDocument,
    values: OperatingState,
    origin: StateOrigin | None,
    progress: ProgressCallback = ignore_progress,
    switching: Mapping[str, str] | None = None,
) -> StateOrigin:
    """Return the origin whose `resolved` is the power flow of `values`, with all that differ from `origin`.

    `switching` gives further statuses, "in" or "out", by a name from `list_equipment_statuses`.

    Raises:
        NoSolutionError: If the edited state has no solution.
        InputError: If an edited column is a result of the flow, or `values` do not fix a flow.
    """
    study_network = require_network(study)
    if origin is None:
        if WITHHELD_REASON_KEY in values:
            raise InputError(
                f"These values don't fix the power flow. {values[WITHHELD_REASON_KEY]}. "
                "Load the state again from its row or its snapshot."
            )
        origin = StateOrigin(values=values, row=get_column_values(values))
    edited_names = list_edited_columns(values, origin)
    if origin.resolved and not edited_names and not switching:
        return origin
    if missing_names := [name for name in edited_names if name not in values]:
        raise InputError(
            f"The power flow is not solved: {format_quoted_list(missing_names, 3)} has no value."
        )
    edits = {name: values[name] for name in edited_names} | dict(switching or {})
    task = partial(_solve_edits, study_network, origin, edits)
    base, all_edits, resolved = run_network_task(study_network, task, "Solving the power flow", progress)
    return replace(build_origin(study, resolved), base=base, edits=all_edits)


def resolve_solved_state(
    study: StudyDocument, values: OperatingState, origin: StateOrigin | None, progress: ProgressCallback
) -> ResolvedState:
    """Return the `resolved` of `resolve_panel_state`."""
    resolved = resolve_panel_state(study, values, origin, progress).resolved
    assert resolved
    return resolved


def list_equipment_statuses(study: StudyDocument, resolved: ResolvedState) -> dict[str, bool]:
    """Return whether each branch, unit and shunt of the study's network is in service in `resolved`."""
    editor = ColumnEditor(require_network(study), resolved.solved.case)
    in_service = resolved.solved.state.in_service
    return {
        name: bool(in_service[list(elements)].any()) for name, elements in editor.equipment_elements.items()
    }


def simulate_what_if_curve(
    study: StudyDocument,
    curve: WhatIfCurve,
    values: OperatingState,
    origin: StateOrigin | None,
    progress: ProgressCallback = ignore_progress,
) -> SimulatedCurve:
    """Return the simulated severity of the state along the attribute of `curve`.

    An attribute that is a result of the power flow can't be set, so the sink's load is varied instead.
    """
    study_network = require_network(study)
    severity = curve.model.severity
    domain = curve.domain
    if severity not in study_network.severities:
        raise InputError(f'"{severity}" is not one of the simulated severities.')
    resolved = resolve_solved_state(study, values, origin, progress)
    if domain.name not in resolved.values:
        raise InputError(f'"{domain.name}" is not a measurement of the network, so it is not simulated.')
    driver = domain.name
    settings: Sequence[float | str]
    if not ColumnEditor(study_network, resolved.solved.case).is_input(driver):
        if domain.is_categorical:
            raise InputError(f'"{domain.name}" can\'t be set in the network.')
        driver = "System load [MW]" if study_network.index_settings.sink is None else "Regional load [MW]"
        loads = study.imported_table[driver]
        settings = np.linspace(loads.min(), loads.max(), _CURVE_POINT_COUNT).tolist()
    elif domain.categories:
        settings = list(domain.categories)
    else:
        settings = np.linspace(domain.low, domain.high, _CURVE_POINT_COUNT).tolist()
    task = partial(_simulate_points, study_network, resolved.solved, severity, domain.name, driver, settings)
    points = run_network_task(study_network, task, "Simulating the curve", progress)
    encoded_values = np.array([domain.encode_value(value) for value, _ in points])
    severities = np.array([simulated for _, simulated in points])
    return SimulatedCurve(driver, encoded_values, severities, len(settings) - len(points))


def _check_cancelled(fraction: float, message: str) -> None:
    raise_if_cancelled()


def _solve_edits(
    study_network: StudyNetwork,
    origin: StateOrigin,
    new_edits: Mapping[str, float | str],
    progress: ProgressCallback,
) -> tuple[ResolvedState, dict[str, float | str], ResolvedState]:
    """Return the base state of `origin`, all edits with `new_edits` last, and the state after them."""
    base = origin.base or resolve_row(study_network, origin.row)
    editor = ColumnEditor(study_network, base.solved.case)
    if result_names := [name for name in new_edits if not editor.is_input(name)]:
        raise InputError(
            "The power flow is not solved, and the other values are held: "
            f"{format_quoted_list(result_names, 3)} can't be set. "
            "Change a load, a plant's MW or voltage, or a status."
        )
    edits = {name: value for name, value in origin.edits.items() if name not in new_edits} | dict(new_edits)
    if not edits:
        return base, edits, base
    progress(0.5, "Solving the power flow")
    solved = editor.apply_edits(base.solved, edits)
    return base, edits, resolve_state(study_network, base.name, solved)


def _simulate_points(
    study_network: StudyNetwork,
    solved: SolvedState,
    severity: str,
    attribute: str,
    driver: str,
    settings: Sequence[float | str],
    progress: ProgressCallback,
) -> list[tuple[float | str, float]]:
    """Return (`attribute`, `severity`) at each of the `settings` of the column `driver` that can be solved.

    The severity is infinite for a collapse, and NaN where the contingency does not apply.
    """
    editor = ColumnEditor(study_network, solved.case)
    points: list[tuple[float | str, float]] = []
    last_error: InputError = NoSolutionError()
    for index, setting in enumerate(settings):
        progress(index / len(settings), f"Simulating point {index + 1} of {len(settings)}")
        try:
            edited = editor.apply_edits(solved, {driver: setting})
            evaluator = study_network.build_evaluator(edited)
            result = study_network.simulate_severities(edited, [severity], evaluator)[severity]
        except InputError as error:
            last_error = error
            continue
        value = np.inf if np.isnan(result.value) else result.value
        attribute_value = study_network.measure_state(edited, evaluator)[attribute]
        points.append((attribute_value, value if result.applies else nan))
    if not points:
        raise last_error
    return points
