"""Extension of a simulated study by more states or contingencies, without simulating again what it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isnan

import numpy as np
import pandas as pd

from sevgui.data.inference.own_headers import LEARNING_ONLY_COLUMN, LOAD_LOST_PREFIX
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline, add_computed_attributes
from sevgui.data.roles import ColumnRole, Role
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.contingency import Contingency
from sevgui.grid.control.extension import ExtensionSimulator, StateTarget, list_reserved_groups
from sevgui.grid.operating_state import is_applicable
from sevgui.grid.simulation.simulator import SimulatedRows
from sevgui.grid.simulation.table import (
    DAY_COLUMN,
    SNAPSHOT_COLUMN,
    STATE_COLUMN,
    build_table,
    list_status_headers,
)
from sevgui.grid.states.snapshots import Snapshots
from sevgui.grid.states.stored_states import concatenate_states
from sevgui.grid.verification.study_network import StudyNetwork, build_study_network
from sevgui.model.rules import SplitCondition, format_rule, merge_path_conditions
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.document import StudyDocument
from sevgui.workflows.network.state_editing import require_network
from sevgui.workflows.simulation.simulated_study import add_simulated_limits
from sevgui.workflows.simulation.simulated_table import build_roles
from sevgui.workflows.table_changes import apply_table_change, prepare_table_change
from sevgui.workflows.training import propose_tasks

MAX_ADDED_STATES = 10**7
_LEARNING_ONLY_ROLE = ColumnRole(Role.IGNORED, True, reason="it marks the states that are never held out")


@dataclass(frozen=True, eq=False)
class ExtendedStudy:
    """A study after an extension, with its trees retrained."""

    study: StudyDocument
    summary: str
    failures: dict[str, str]
    """The error message of each severity that could not be trained."""


def add_states(
    study: StudyDocument,
    state_count: int,
    prior_outage: str | None = None,
    region: tuple[SeverityModel, int] | None = None,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
) -> ExtendedStudy:
    """Return `study` with `state_count` more states: with `prior_outage`, in `region`, or like the others.

    `region` is a model and one of its nodes. States with a given outage or region are not a fair sample, so
    they only learn: they are never held out for scores or calibration.
    """
    study_network = require_own_table(study)
    if prior_outage is not None and region:
        raise InputError("Give a prior outage or a region, not both.")
    target = None
    description = "drawn like the others"
    if prior_outage is not None:
        if not prior_outage.strip():
            raise InputError('Name the prior outage, such as "3-4" or "G32".')
        outage = study_network.network.parse_contingency(prior_outage)
        target = StateTarget(prior_outage=outage)
        description = f"with {outage.name} out, for learning only"
    elif region:
        model, node = region
        conditions = merge_path_conditions(model.tree, model.dataset.attributes, node)
        fraction = float(model.tree["count"][node] / model.tree["count"][0])
        target = StateTarget(None, partial(_meets_conditions, conditions, study.pipeline), fraction)
        description = f"in the region {format_rule(conditions)}, for learning only"
    return add_drawn_states(study, state_count, target, description, progress, worker_count)


def add_drawn_states(
    study: StudyDocument,
    state_count: int,
    target: StateTarget | None,
    description: str,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
) -> ExtendedStudy:
    """Return `study` with `state_count` more states that fit `target`, logged with `description`."""
    study_network = require_own_table(study)
    if not 1 <= state_count <= MAX_ADDED_STATES:
        raise InputError(f"The number of states must be from 1 to {MAX_ADDED_STATES:,}, not {state_count}.")
    contingencies = study_network.network.parse_contingencies(study_network.request.contingencies)
    simulator = ExtensionSimulator(study_network, contingencies, target)
    stored_count = len(study_network.states)
    state_indices = range(stored_count, stored_count + state_count)
    rows = simulator.simulate_rows(state_indices, scale_progress(progress, 0, 0.85), worker_count)
    added_states = build_study_network(simulator, rows).states
    new_network = _add_statuses(study_network, simulator, rows)
    table = _append_rows(_add_status_columns(study.imported_table, new_network), build_table(simulator, rows))
    if target or LEARNING_ONLY_COLUMN in table:
        is_marked = _find_reserved_rows(study_network, table)
        if target:
            is_marked[stored_count:] = True
        if LEARNING_ONLY_COLUMN in table:
            is_marked |= (table[LEARNING_ONLY_COLUMN] == "yes").to_numpy()
        marks = pd.Series(np.where(is_marked, "yes", "no"), table.index, "str", LEARNING_ONLY_COLUMN)
        table = pd.concat([table.drop(columns=LEARNING_ONLY_COLUMN, errors="ignore"), marks], axis="columns")
    new_network = replace(new_network, states=concatenate_states(study_network.states, added_states))
    summary = f"Added {format_count(state_count, 'state')} {description}."
    return _retrain_study(study, new_network, simulator, table, summary, scale_progress(progress, 0.85, 1))


def add_contingencies(
    study: StudyDocument,
    contingencies: str | Sequence[str | Contingency],
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
) -> ExtendedStudy:
    """Return `study` with `contingencies`, such as "3-4, 6-7 + G32", simulated in all of its states."""
    study_network = require_own_table(study)
    network = study_network.network
    existing = network.parse_contingencies(study_network.request.contingencies)
    added = list(dict.fromkeys(network.parse_contingencies(contingencies)))
    if not added:
        raise InputError('Name the contingency, such as "3-4" or "6-7 + G32".')
    for contingency in added:
        for other in existing:
            if other.name == contingency.name or replace(other, name=contingency.name) == contingency:
                raise InputError(f"The study already has the contingency {other.name}.")
    simulator = ExtensionSimulator(study_network, added)
    state_indices = range(len(study_network.states))
    rows = simulator.simulate_rows(state_indices, scale_progress(progress, 0, 0.85), worker_count)
    old_table = study.imported_table
    new_columns = build_table(simulator, rows).drop(columns=old_table.columns, errors="ignore")
    table = pd.concat([old_table, new_columns.set_axis(old_table.index)], axis="columns")
    request = replace(study_network.request, contingencies=(*existing, *added))
    new_network = replace(_add_statuses(study_network, simulator, rows), request=request)
    summary = f"Added {format_list(event.name for event in added)}, in {format_count(len(table), 'state')}."
    return _retrain_study(study, new_network, simulator, table, summary, scale_progress(progress, 0.85, 1))


def require_own_table(study: StudyDocument) -> StudyNetwork:
    """Return the study's network; raise InputError unless the table's rows are its stored states."""
    study_network = require_network(study)
    table = study.imported_table
    if STATE_COLUMN not in table or tuple(table[STATE_COLUMN]) != study_network.states.names:
        raise InputError("The study's table is no longer the simulated one, so it can't be extended.")
    return study_network


def _meets_conditions(
    conditions: Sequence[SplitCondition], pipeline: PreprocessingPipeline, values: Mapping[str, float | str]
) -> bool:
    """Return whether `values` meet each of `conditions` whose attribute they give."""
    if pipeline.formulas:
        values = dict(add_computed_attributes(pd.DataFrame([values]), pipeline, ()).iloc[0])
    for condition in conditions:
        domain = condition.domain
        if domain.name not in values:
            continue
        code = domain.encode_value(values[domain.name])
        if isnan(code):
            is_met = condition.includes_missing
        elif domain.categories is None:
            is_met = condition.low <= code < condition.high
        else:
            is_met = code >= 0 and domain.categories[int(code)] in condition.categories
        if not is_met:
            return False
    return True


def _add_statuses(
    study_network: StudyNetwork, simulator: ExtensionSimulator, rows: SimulatedRows
) -> StudyNetwork:
    headers = tuple(list_status_headers(simulator, rows))
    return replace(study_network, status_contingencies=simulator.status_contingencies, status_headers=headers)


def _add_status_columns(table: pd.DataFrame, study_network: StudyNetwork) -> pd.DataFrame:
    """Return `table`, of the stored states, with each status column of `study_network` that it lacks."""
    states = study_network.states
    columns = {
        header: [
            "in" if is_applicable(states.get_state(index), status) else "out" for index in range(len(states))
        ]
        for header, status in zip(
            study_network.status_headers, study_network.status_contingencies, strict=True
        )
        if header not in table
    }
    return pd.concat([table, pd.DataFrame(columns, table.index, dtype="str")], axis="columns")


def _append_rows(table: pd.DataFrame, new_rows: pd.DataFrame) -> pd.DataFrame:
    """Return both tables' rows. A table that lacks a column of lost load loses 0 MW."""
    combined = pd.concat([table, new_rows], ignore_index=True)
    return combined.fillna({name: 0.0 for name in combined.columns if name.startswith(LOAD_LOST_PREFIX)})


def _find_reserved_rows(study_network: StudyNetwork, table: pd.DataFrame) -> np.ndarray:
    """Return the mask of the rows whose day or snapshot is one that targeted states are drawn from."""
    source = study_network.request.state_source
    groups = list_reserved_groups(study_network)
    if source is None:
        return np.zeros(len(table), bool)
    if isinstance(source, Snapshots):
        return np.isin(table[SNAPSHOT_COLUMN].tolist(), np.array(source.names)[np.isin(source.days, groups)])
    return np.isin(table[DAY_COLUMN], groups)


def _retrain_study(
    study: StudyDocument,
    study_network: StudyNetwork,
    simulator: ExtensionSimulator,
    table: pd.DataFrame,
    summary: str,
    progress: ProgressCallback,
) -> ExtendedStudy:
    """Return `study` with `table`. Retrain the trees whose data changed, and train the new severities."""
    old_table = study.imported_table
    # A column that was constant gets its role again, since it may vary now.
    names = [
        name
        for name in table.columns
        if name not in old_table
        or (old_table[name].nunique(dropna=False) == 1 and len(table) > len(old_table))
    ]
    roles = {**study.pipeline.roles, **build_roles(simulator, table[names])}
    if LEARNING_ONLY_COLUMN in table:
        roles[LEARNING_ONLY_COLUMN] = _LEARNING_ONLY_ROLE
    pipeline = replace(study.pipeline, roles=roles, import_log=(*study.pipeline.import_log, summary))
    change = prepare_table_change(study, table, pipeline, scale_progress(progress, 0, 0.1))
    extended, failures = apply_table_change(change, scale_progress(progress, 0.1, 0.7))
    extended = add_simulated_limits(extended.with_network(study_network))
    new_severities = [header for header in study_network.severities if header not in old_table]
    if study.models and new_severities:
        tasks = propose_tasks(extended, new_severities)
        models, new_failures = extended.train_models(tasks, scale_progress(progress, 0.7, 1))
        for model in models:
            model.precompute_statistics()
        extended = extended.with_models(models)
        failures |= new_failures
    return ExtendedStudy(extended, summary, failures)
