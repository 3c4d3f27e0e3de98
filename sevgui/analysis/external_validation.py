"""Validation on states from another file, such as next season's."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from sevgui.analysis.validation import ValidationResult, format_collapse_notes
from sevgui.array_types import BoolArray, FloatArray
from sevgui.data.columns import require_column
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.data.preprocessing.derived_severities import add_derived_severities
from sevgui.data.preprocessing.pipeline import add_computed_attributes, find_filter_violations
from sevgui.data.preprocessing.pivot import pivot_table
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.model.domains import AttributeDomain
from sevgui.model.prediction import predict_table
from sevgui.model.settings import Settings
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.training.partitioning import partition_rows

_MAX_COMPARED_ATTRIBUTES = 60  # used to recognize a learning state
# Above this fraction of duplicates among the learning states, an identical state may well be new.
_MAX_DUPLICATE_FRACTION = 0.01


def validate_on_table(
    model: SeverityModel, states: pd.DataFrame, file_name: str, progress: ProgressCallback = ignore_progress
) -> ValidationResult:
    """Validate `model` on `states`, as imported from `file_name`, after applying the preprocessing pipeline.

    Learning states, possible collapses and states outside the filters are excluded and reported in the notes.
    """
    progress(0.0, "Matching the columns")
    table = _preprocess_states(model, states, file_name, scale_progress(progress, 0, 0.2))
    settings = _build_validation_settings(model, table)
    notes = []
    if settings.weight != model.settings.weight:
        notes.append(f'There is no "{model.settings.weight}", so all states count equally.')
    if table[model.severity].count() < 2:
        raise InputError(
            f'{file_name} has "{model.severity}" for fewer than two states: too few to judge by.'
        )
    partition = partition_rows(table, model.severity, (), settings)
    true_severity = partition.target.severity
    weight = partition.target.weight
    is_counted = ~np.isnan(true_severity) & (weight > 0)
    notes += format_collapse_notes(len(partition.collapsed_rows))
    exclusions = {
        f"outside the study's filter {text}": fails_filter
        for text, fails_filter in find_filter_violations(table, model.dataset.pipeline)
    }
    progress(0.3, "Looking for learning states")
    if prior_outage := model.dataset.already_out_category:
        name, category = prior_outage
        is_inapplicable = AttributeDomain(name, (category,)).encode_from_table(table) == 0
        exclusions["to which the contingency does not apply"] = is_inapplicable
    exclusions["that the tree learned from"] = _find_learning_states(model, table, true_severity)
    for reason, is_excluded in exclusions.items():
        if excluded_count := np.count_nonzero(is_counted & is_excluded):
            notes.append(f"Not counted: {format_count(excluded_count, 'state')} {reason}.")
        is_counted &= ~is_excluded
    rows = np.flatnonzero(is_counted)
    if not len(rows):
        raise InputError(" ".join([f"No state of {file_name} is left to judge the tree on.", *notes]))
    predictions = predict_table(model, table.iloc[rows], scale_progress(progress, 0.4, 1))
    predictions = predictions.reset_index(drop=True)
    if len(warning_texts := predictions.pop("warning").loc[lambda warning: warning != ""]):
        most_common_warning = warning_texts.value_counts().index[0]
        notes.append(
            f"Counted, but with a warning: {format_count(len(warning_texts), 'state')}. Most often: "
            f"{most_common_warning}."
        )
    results = predictions.select_dtypes("number").assign(
        row=rows, severity=true_severity[rows], weight=weight[rows]
    )
    return ValidationResult(model, results, table, f"states of {file_name}", tuple(notes))


def _preprocess_states(
    model: SeverityModel, states: pd.DataFrame, file_name: str, progress: ProgressCallback
) -> pd.DataFrame:
    """Match the columns of `states` to the model's and apply its pipeline.

    Raise InputError if the severity column is missing.
    """
    pipeline = model.dataset.pipeline
    columns = model.dataset.table.columns
    table = match_columns(states, columns)
    if pipeline.pivot and model.severity not in table.columns:
        table = match_columns(pivot_table(states, pipeline.pivot, progress).table, columns)
    table = add_computed_attributes(table, pipeline, [model.severity])
    if pipeline.derived_severities and model.severity not in table.columns:
        table = add_derived_severities(table, pipeline.derived_severities, [])[0]
    require_column(table, model.severity, f"{file_name}, and validation needs the true severity")
    return table


def _build_validation_settings(model: SeverityModel, table: pd.DataFrame) -> Settings:
    """Return settings that treat missing severities and weights as the model does, but hold out no states."""
    weight = model.settings.weight if model.settings.weight in table.columns else None
    return replace(model.settings, weight=weight, min_leaf=1, test_share=0.0, pruning="none", coverage=None)


def _find_learning_states(model: SeverityModel, table: pd.DataFrame, severity: FloatArray) -> BoolArray:
    """Return a mask of the rows of `table` that are learning states of `model`.

    A file that has grown since training still contains them, and they would make the scores optimistic.
    """
    dataset = model.dataset
    rows = model.dataset.learning_rows
    learning_columns = [dataset.target.severity[rows]]
    new_columns = [severity]
    shared_domains = [domain for domain in dataset.attributes if domain.name in table.columns]
    for domain in shared_domains[:_MAX_COMPARED_ATTRIBUTES]:
        with suppress(InputError):  # prediction reports the error if the attribute is needed
            new_columns.append(domain.encode_column(table[domain.name]))
            learning_columns.append(domain.encode_column(dataset.table[domain.name])[rows])
    learning_hashes, new_hashes = (
        pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns)), copy=False), index=False)
        for columns in (learning_columns, new_columns)
    )
    return new_hashes.isin(learning_hashes).to_numpy() & (
        learning_hashes.duplicated().mean() <= _MAX_DUPLICATE_FRACTION
    )
