"""The preprocessing pipeline: the saved, repeatable steps that produce a study's table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray
from sevgui.data.columns import is_numeric, normalize_category
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.result_files import infer_result_roles
from sevgui.data.inference.role_inference import propose_roles
from sevgui.data.inference.table_profile import TableProfile
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.data.preprocessing.computed_columns import (
    PipelineEntryError,
    add_computed_columns,
    apply_filters,
    infer_outcome_roles,
    list_entry_inputs,
)
from sevgui.data.preprocessing.derived_severities import DerivedSeverityPlan, add_derived_severities
from sevgui.data.preprocessing.expression_evaluator import Formula, evaluate_condition, evaluate_formula
from sevgui.data.preprocessing.import_plan import ImportPlan
from sevgui.data.preprocessing.pivot import pivot_table
from sevgui.data.readers.format_defaults import FormatDefaults
from sevgui.data.roles import ColumnRole, ColumnRoles, Role
from sevgui.data.table_sampling import list_numeric_columns
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress


@dataclass(frozen=True)
class PreprocessingPipeline:
    """The import plan, pivot, formulas, filters and user-assigned roles of a study."""

    import_plan: ImportPlan | None = None
    pivot: PivotSettings | None = None
    formulas: tuple[Formula, ...] = ()
    filters: tuple[str, ...] = ()
    roles: Mapping[str, ColumnRole] = field(default_factory=dict)
    """User-assigned roles only; the others are inferred again for each table."""
    import_log: tuple[str, ...] = ()
    derived_severities: DerivedSeverityPlan | None = None

    @property
    def entries(self) -> tuple[Formula | str, ...]:
        """The computed columns, then the filters."""
        return (*self.formulas, *self.filters)

    @property
    def result_columns(self) -> tuple[str, ...]:
        """The columns from a joined results file; empty with a pivot, which detects outcomes by value."""
        return self.import_plan.result_columns if self.import_plan and not self.pivot else ()

    def build_format_defaults(self, imported_table: pd.DataFrame) -> FormatDefaults:
        """Return reader defaults that parse new states in the same way as the study's own file."""
        import_plan = self.import_plan or ImportPlan()
        names = imported_table.columns.tolist()
        numeric_names = set(list_numeric_columns(imported_table, names))
        return FormatDefaults(
            import_plan.detected_options,
            import_plan.thousands_marks,
            {normalize_category(name): name in numeric_names for name in names},
        )

    def with_entries(self, entries: Collection[Formula | str]) -> Self:
        """Return a copy with its formulas and filters replaced by `entries`."""
        formulas = tuple(entry for entry in entries if isinstance(entry, Formula))
        return replace(
            self, formulas=formulas, filters=tuple(text for text in entries if isinstance(text, str))
        )


@dataclass(frozen=True, eq=False)
class PreprocessedTable:
    """The output of a pipeline."""

    table: pd.DataFrame
    roles: dict[str, ColumnRole]
    change_log: tuple[str, ...]
    """The import's messages, then those of each step."""
    missing_pair_count: int = 0
    """The number of (state, contingency) pairs without a row in the pivot's input."""

    @cached_property
    def profile(self) -> TableProfile:
        return TableProfile(self.table)


def run_pipeline(
    imported_table: pd.DataFrame,
    pipeline: PreprocessingPipeline,
    progress: ProgressCallback = ignore_progress,
) -> PreprocessedTable:
    """Apply the pivot, formulas, filters and derived severities to `imported_table`, then assign roles."""
    table = imported_table
    change_log = list(pipeline.import_log)
    derived_roles: dict[str, ColumnRole] = {}
    missing_pair_count = 0
    if pipeline.pivot:
        pivoted = pivot_table(table, pipeline.pivot, scale_progress(progress, 0, 0.5))
        table = pivoted.table
        derived_roles = dict(pivoted.roles)
        missing_pair_count = pivoted.missing_pair_count
        change_log += pivoted.change_log
    severities = _list_computed_severities(pipeline)
    table = add_computed_columns(
        table, pipeline.formulas, severities, change_log, scale_progress(progress, 0.5, 0.7)
    )
    table = apply_filters(table, pipeline.filters, change_log)
    if pipeline.derived_severities:
        table, severity_roles = add_derived_severities(table, pipeline.derived_severities, change_log)
        derived_roles |= severity_roles
    progress(0.7, "Proposing the columns' roles")
    roles = propose_roles(table)
    roles |= infer_result_roles(pipeline.result_columns, roles)
    for name in severities:
        if is_numeric(table[name]):
            derived_roles[name] = ColumnRole(Role.SEVERITY, False, parse_header(name).low_is_severe)
    user_roles = {name: role for name, role in pipeline.roles.items() if name in roles}
    roles |= derived_roles | {name: replace(role, is_user_defined=True) for name, role in user_roles.items()}
    return PreprocessedTable(
        table,
        roles | infer_outcome_roles(pipeline.formulas, roles) | user_roles,
        tuple(change_log),
        missing_pair_count,
    )


def run_applicable_steps(
    imported_table: pd.DataFrame,
    pipeline: PreprocessingPipeline,
    progress: ProgressCallback = ignore_progress,
) -> tuple[PreprocessingPipeline, PreprocessedTable, list[PipelineEntryError]]:
    """Run `pipeline`, dropping each formula or filter that fails.

    Return the reduced pipeline, its output and the errors of the dropped entries.
    """
    errors: list[PipelineEntryError] = []
    while True:
        try:
            return pipeline, run_pipeline(imported_table, pipeline, progress), errors
        except PipelineEntryError as error:
            errors.append(error.with_traceback(None))
            pipeline = pipeline.with_entries([entry for entry in pipeline.entries if entry != error.entry])


def get_training_roles(severity: str, pipeline: PreprocessingPipeline, roles: ColumnRoles) -> ColumnRoles:
    """Return the roles for training on `severity`, which need not have the SEVERITY role in `roles`."""
    if severity not in roles or not pipeline.formulas:
        return roles
    updated_roles = {**roles, severity: replace(roles[severity], role=Role.SEVERITY)}
    return updated_roles | infer_outcome_roles(pipeline.formulas, updated_roles)


def add_computed_attributes(
    states: pd.DataFrame, pipeline: PreprocessingPipeline, required_columns: Collection[str]
) -> pd.DataFrame:
    """Return `states` with each computed column whose inputs are present. Provided values take precedence.

    Raise InputError if one of `required_columns` is a computed column that cannot be computed.
    """
    missing_inputs: dict[str, list[str]] = {}
    states = match_columns(
        states, [formula.name for formula in pipeline.formulas if formula.name in required_columns]
    )
    dependencies = set(required_columns)
    for formula in reversed(pipeline.formulas):
        if formula.name in dependencies and formula.name not in states.columns:
            dependencies.update(list_entry_inputs(formula))
    for formula in pipeline.formulas:
        inputs = list_entry_inputs(formula)
        is_required = formula.name in dependencies and formula.name not in states.columns
        try:
            matched_states = match_columns(states, inputs)
            absent_inputs = [name for name in inputs if name not in matched_states.columns]
            if absent_inputs:
                missing_inputs[formula.name] = [
                    source for name in absent_inputs for source in missing_inputs.get(name, [name])
                ]
                continue
            column = evaluate_formula(formula.text, matched_states).to_series(states.index)
        except InputError as error:
            if is_required:
                raise PipelineEntryError(formula, str(error)) from None
            continue
        if formula.name in states.columns:
            provided_values = states[formula.name]
            if not provided_values.hasnans:
                continue
            column = pd.Series(np.where(provided_values.isna(), column, provided_values)).infer_objects()
        states = states.copy(deep=False)
        states[formula.name] = column.array
    for name in required_columns:
        if name in missing_inputs and name not in states.columns:
            raise InputError(
                f"The states lack {format_quoted_list(dict.fromkeys(missing_inputs[name]))}, "
                f'which "{name}" is computed from.'
            )
    return states


def find_filter_violations(
    states: pd.DataFrame, pipeline: PreprocessingPipeline
) -> list[tuple[str, BoolArray]]:
    """Return (filter text, mask of failing rows) for each filter that can be evaluated on `states`."""
    if not pipeline.filters:
        return []
    states = add_computed_attributes(states, pipeline, ())
    violations = []
    for text in pipeline.filters:
        try:
            violations.append(
                (text, evaluate_condition(text, match_columns(states, list_entry_inputs(text))).values == 0)
            )
        except InputError:
            continue  # the states lack an input, such as an outcome
    return violations


def _list_computed_severities(pipeline: PreprocessingPipeline) -> list[str]:
    is_severity_by_name = {
        name: column_role.role is Role.SEVERITY for name, column_role in pipeline.roles.items()
    }
    return [
        formula.name
        for formula in pipeline.formulas
        if is_severity_by_name.get(
            formula.name, formula.is_severity or parse_header(formula.name).is_severity
        )
    ]
