"""Pivot of a long-format table to one row per state, with a severity column per contingency."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.columns import is_numeric, require_column, split_unit
from sevgui.data.inference.failed_runs import mask_failure_codes
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.expression_evaluator import evaluate_condition
from sevgui.data.preprocessing.expression_parser import FormulaError, list_formula_inputs
from sevgui.data.preprocessing.pv_margins import compute_pv_margins
from sevgui.data.roles import ColumnRole, Role
from sevgui.data.run_index import (
    RunIndex,
    build_run_index,
    encode_key_column,
    find_first_rows,
    is_constant_per_state,
)
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress


@dataclass(frozen=True, eq=False)
class PivotResult:
    """The wide table produced by a pivot, with its change log."""

    table: pd.DataFrame
    roles: dict[str, ColumnRole]
    """The column roles that the pivot determines."""
    change_log: tuple[str, ...]
    missing_pair_count: int


def pivot_table(
    table: pd.DataFrame, pivot: PivotSettings, progress: ProgressCallback = ignore_progress
) -> PivotResult:
    """Return `table` pivoted to one row per state; raise InputError if `pivot` does not fit it."""
    _validate_pivot(table, pivot)
    progress(0, "Finding the states and contingencies")
    change_log: list[str] = []
    table = _drop_rows_without_state(table, pivot, change_log)
    runs = build_run_index(table, pivot.state_columns, pivot.contingency_columns)
    base_index = None if pivot.base_case is None else runs.get_base_case_index(pivot.base_case)
    contingency_indices = [index for index in range(runs.shape[1]) if index != base_index]
    if not contingency_indices:
        raise InputError(
            f"{format_quoted_list(pivot.contingency_columns)} holds the base case only, and no contingency."
        )
    result, is_solved = _read_results(table, pivot, change_log)
    name, unit = split_unit(pivot.result_column)
    is_capped = np.zeros(runs.shape, dtype=bool)
    if pivot.is_pv_study:
        margins = compute_pv_margins(runs, result, is_solved, pivot.transfer_cap, unit)
        result_matrix = margins.values
        is_capped = margins.is_capped
        name = "margin"
        change_log += margins.change_log
    else:
        result_matrix = _aggregate_worst_results(
            runs, np.where(is_solved, result, np.nan), pivot.low_is_severe, change_log
        )

    low_is_severe = pivot.low_is_severe or pivot.is_pv_study
    is_absent = runs.count_rows() == 0
    missing_pair_count = int(is_absent[:, contingency_indices].sum())
    if pivot.missing_is_harmless and is_absent.any():
        result_matrix = _fill_harmless_results(
            result_matrix, is_absent, pivot.harmless_result, low_is_severe, change_log
        )
        is_absent = np.zeros_like(is_absent)
    severities = result_matrix[:, contingency_indices]
    is_kept = np.ones(len(result_matrix), dtype=bool)
    severity_description = f'"{name}"'
    if base_index is not None and pivot.is_relative_to_base:
        is_kept = _select_states_with_base(result_matrix[:, base_index], is_capped[:, base_index], change_log)
        # avoids -0.0
        severities = (severities - result_matrix[:, [base_index]]) * (-1 if low_is_severe else 1) + 0.0
        severity_description = f'the {"fall" if low_is_severe else "rise"} of "{name}" from the base case'
        low_is_severe = False
    if capped_count := is_capped[is_kept][:, contingency_indices].sum():
        change_log.append(
            f"The cap stands in for the margin in {format_count(capped_count, 'run')} of the table."
        )
    _log_missing_results(
        np.isnan(result_matrix[is_kept][:, contingency_indices]),
        is_absent[is_kept][:, contingency_indices],
        change_log,
    )

    representative_rows = _find_representative_rows(runs, base_index, result if pivot.is_pv_study else None)
    wide_table = _build_state_table(
        table, pivot, runs, representative_rows, base_index, change_log, scale_progress(progress, 0.3, 1)
    )
    suffix = f" [{unit}]" if unit else ""
    if base_index is not None:
        wide_table = _add_base_result(
            wide_table, f"Base case: {name}{suffix}", result_matrix[:, base_index], change_log
        )
    names = [f"Severity: {runs.contingency_labels[index]}{suffix}" for index in contingency_indices]
    if conflicting_names := wide_table.columns.intersection(names).tolist():
        raise InputError(
            f"The table already has {format_quoted_list(conflicting_names)}, which the reshape would make."
        )
    severity_table = pd.DataFrame(severities[is_kept], columns=names)
    roles = _assign_severity_roles(severity_table, low_is_severe, change_log)
    if len(pivot.state_columns) == 1 and not split_unit(pivot.state_columns[0])[1]:
        roles[pivot.state_columns[0]] = ColumnRole(Role.NAME, True, reason="it names the states")
    summary = (
        f"{format_count(len(table), 'row')} became {format_count(len(severity_table), 'state')}, "
        "with a severity for each of "
        f"{format_count(len(names), 'contingency')}: {severity_description}. "
        f"{'Low' if low_is_severe else 'High'} is severe."
    )
    wide_table = pd.concat([wide_table[is_kept].reset_index(drop=True), severity_table], axis=1)
    return PivotResult(wide_table, roles, (summary, *change_log), missing_pair_count)


def _validate_pivot(table: pd.DataFrame, pivot: PivotSettings) -> None:
    result_label = "transfer" if pivot.is_pv_study else "result"
    if not pivot.state_columns:
        raise InputError("Choose the column that names the state.")
    if not pivot.contingency_columns:
        raise InputError("Choose the column that names the contingency.")
    if not pivot.result_column:
        raise InputError(f"Choose the column that holds the {result_label}.")
    names = [*pivot.state_columns, *pivot.contingency_columns, pivot.result_column]
    for name in names:
        require_column(table, name)
        if names.count(name) > 1:
            raise InputError(
                f'"{name}" can be only one of the state, the contingency and the {result_label}.'
            )
    if not is_numeric(table[pivot.result_column]):
        raise InputError(f'The {result_label} must be a number, and "{pivot.result_column}" is not.')
    if pivot.base_case is None and (pivot.is_relative_to_base or pivot.keep_base_values):
        raise InputError("Choose the contingency that is the base case.")


def _drop_rows_without_state(
    table: pd.DataFrame, pivot: PivotSettings, change_log: list[str]
) -> pd.DataFrame:
    has_no_state = np.logical_and.reduce([encode_key_column(table[name]) < 0 for name in pivot.state_columns])
    if has_no_state.all():
        raise InputError(
            f"No row has a value for {format_quoted_list(pivot.state_columns)}, which should name the state."
        )
    if not has_no_state.any():
        return table
    change_log.append(
        f"Left out for a missing {format_quoted_list(pivot.state_columns)}: "
        f"{format_count(has_no_state.sum(), 'row')}, the first being "
        f"row {has_no_state.argmax() + 1}."
    )
    return table.iloc[np.flatnonzero(~has_no_state)]


def _read_results(
    table: pd.DataFrame, pivot: PivotSettings, change_log: list[str]
) -> tuple[FloatArray, BoolArray]:
    """Return each row's result, with failure codes masked, and whether its power flow was solved."""
    result = mask_and_log_failure_codes(table[pivot.result_column], change_log)
    is_solved = ~np.isnan(result)
    if pivot.solved_condition:
        try:
            condition = evaluate_condition(pivot.solved_condition, table)
        except FormulaError as error:
            raise InputError(f"The test for a solved flow: {error}") from None
        change_log += condition.notes
        if not pivot.is_pv_study and (unsolved_count := (is_solved & (condition.values != 1)).sum()):
            change_log.append(
                f"Set to missing, because the flow was not solved: {format_count(unsolved_count, 'result')}."
            )
        is_solved &= condition.values == 1
    if not is_solved.any():
        raise InputError(f'No row has both a solved flow and a value for "{pivot.result_column}".')
    return result, is_solved


def mask_and_log_failure_codes(column: pd.Series, change_log: list[str]) -> FloatArray:
    """Return the values of `column` with NaN for failure codes, and report them in `change_log`.

    Call this before any arithmetic, after which a code such as 9999 is undetectable.
    """
    values = mask_failure_codes(column.to_numpy(np.float64, na_value=np.nan))
    if len(codes := column[np.isnan(values) & column.notna()]):
        change_log.append(
            f'"{column.name}" has the failure code {codes.iloc[0]:g} in {format_count(len(codes), "row")}, '
            "taken as missing."
        )
    return values


def _aggregate_worst_results(
    runs: RunIndex, result: FloatArray, low_is_severe: bool, change_log: list[str]
) -> FloatArray:
    """Return the most severe result of each (state, contingency); NaN if any of its rows is NaN."""
    sign = -1 if low_is_severe else 1
    worst = sign * runs.compute_max(sign * result, propagate_nan=True)
    is_repeated = runs.count_rows() > 1
    if is_repeated.any():
        best = -sign * runs.compute_max(-sign * result)
        is_conflicting = is_repeated & (worst != best) & ~np.isnan(best)
        state_index, contingency_index = np.argwhere(is_conflicting if is_conflicting.any() else is_repeated)[
            0
        ]
        row = np.argmax((runs.state_codes == state_index) & (runs.contingency_codes == contingency_index)) + 1
        conflict_text = (
            f"In {is_conflicting.sum():,} the results differ, and the worst is kept"
            if is_conflicting.any()
            else ""
        )
        change_log.append(
            f"More than one row for a state and contingency: {format_count(is_repeated.sum(), 'pair')}. "
            f"{conflict_text or 'Their results agree'} (see row {row}, "
            f'"{runs.contingency_labels[contingency_index]}").'
        )
    return worst


def _fill_harmless_results(
    result_matrix: FloatArray,
    is_absent: BoolArray,
    harmless_result: float | None,
    low_is_severe: bool,
    change_log: list[str],
) -> FloatArray:
    """Return `result_matrix` with `harmless_result` (default: the least severe) where `is_absent`."""
    mildest = np.nanmax(result_matrix) if low_is_severe else np.nanmin(result_matrix)
    result_text = (
        f"{mildest:.6g}, the mildest result in the table"
        if harmless_result is None
        else f"{harmless_result:.15g}"
    )
    change_log.append(
        "Harmless, as the table has no row: "
        f"{format_count(is_absent.sum(), 'pair')} of state and contingency, "
        "counted as "
        f"{result_text}. A state with no row at all is unknown to the study, so add a base case row for each."
    )
    return np.where(is_absent, mildest if harmless_result is None else harmless_result, result_matrix)


def _select_states_with_base(
    base_results: FloatArray, is_capped: BoolArray, change_log: list[str]
) -> BoolArray:
    """Return a mask of the states whose base case is solved and below the transfer cap.

    The severities of the others are unknown, and a missing value would count as a collapse.
    """
    is_kept = ~np.isnan(base_results) & ~is_capped
    if not is_kept.any():
        raise InputError(
            "In every state the base case is missing, unsolved or ended at the transfer cap, so no change "
            "from it is known. Take the result itself as the severity."
        )
    if np.isnan(base_results).any():
        change_log.append(
            f"Left out for want of a solved base case: {format_count(np.isnan(base_results).sum(), 'state')}."
        )
    if is_capped.any():
        change_log.append(
            f"Left out because the base case ended at the cap: {format_count(is_capped.sum(), 'state')}. "
            "Their "
            "severities are unknown, not zero. To keep them, take the margin itself as the severity."
        )
    return is_kept


def _log_missing_results(is_missing: BoolArray, is_absent: BoolArray, change_log: list[str]) -> None:
    if unsolved_count := (is_missing & ~is_absent).sum():
        change_log.append(
            f"Missing, as a possible collapse: {format_count(unsolved_count, 'run')} without a solution."
        )
    if is_absent.any():
        change_log.append(
            "Missing, as the table has no row: "
            f"{format_count(is_absent.sum(), 'pair')} of state and contingency. "
            "Unless the "
            "contingency's own element is out, such a missing value counts as a possible collapse."
        )


def _find_representative_rows(
    runs: RunIndex, base_index: int | None, transfer: FloatArray | None
) -> IntArray:
    """Return one row index per state: its base case at the lowest transfer, or else its first row."""
    rows = runs.first_row_indices.copy()
    candidates = np.flatnonzero(runs.contingency_codes == base_index)
    if transfer is not None:
        candidates = candidates[np.argsort(transfer[candidates], kind="stable")]
    base_rows = candidates[find_first_rows(pd.factorize(runs.state_codes[candidates])[0])]
    rows[runs.state_codes[base_rows]] = base_rows
    return rows


def _build_state_table(
    table: pd.DataFrame,
    pivot: PivotSettings,
    runs: RunIndex,
    representative_rows: IntArray,
    base_index: int | None,
    change_log: list[str],
    progress: ProgressCallback,
) -> pd.DataFrame:
    """Return one row per state, with the columns that are constant in a state or from the base case."""
    used_columns = {*pivot.contingency_columns, pivot.result_column}
    varying_columns = []
    for index, name in enumerate(table.columns):
        progress(index / table.shape[1], "Finding the columns that describe a state")
        if name not in used_columns and not is_constant_per_state(
            table[name], runs.state_codes, representative_rows
        ):
            varying_columns.append(name)
    condition_inputs = list_formula_inputs(pivot.solved_condition) if pivot.solved_condition else []
    base_value_columns = [
        name
        for name in varying_columns
        if pivot.keep_base_values and (name not in condition_inputs or table[name].dtype.kind == "f")
    ]
    outcome_columns = [name for name in varying_columns if name not in base_value_columns]
    wide_table = (
        table.drop(columns=[*used_columns, *outcome_columns]).iloc[representative_rows].reset_index(drop=True)
    )
    if base_value_columns:
        has_base = pd.Series(runs.contingency_codes[representative_rows] == base_index)
        wide_table[base_value_columns] = wide_table[base_value_columns].where(has_base, axis=0)
        change_log.append(
            "Taken from the base case, as they vary within a state: "
            f"{format_quoted_list(base_value_columns)}."
        )
    if outcome_columns:
        change_log.append(
            "Left out as outcomes, since they vary within a state: "
            f"{format_quoted_list(outcome_columns, 30)}."
        )
    return wide_table


def _add_base_result(
    wide_table: pd.DataFrame, name: str, base_results: FloatArray, change_log: list[str]
) -> pd.DataFrame:
    """Return `wide_table` with the base case result as the attribute `name`, unless it is already present."""
    for other_name in wide_table.columns:
        if other_name == name or (
            is_numeric(wide_table[other_name])
            and np.array_equal(
                wide_table[other_name].to_numpy(np.float64, na_value=np.nan), base_results, equal_nan=True
            )
        ):
            change_log.append(f'The base case is no contingency; the table has its result as "{other_name}".')
            return wide_table
    change_log.append(f'The base case is no contingency; its result is the attribute "{name}".')
    return pd.concat([wide_table, pd.Series(base_results, name=name)], axis=1)


def _assign_severity_roles(
    severity_table: pd.DataFrame, low_is_severe: bool, change_log: list[str]
) -> dict[str, ColumnRole]:
    """Return SEVERITY for each column of `severity_table`, or IGNORED if it is constant or empty."""
    roles = {name: ColumnRole(Role.SEVERITY, False, low_is_severe) for name in severity_table.columns}
    constant_names = [
        name
        for name in severity_table.columns
        if len(severity_table) > 1 and severity_table[name].nunique(dropna=False) == 1
    ]
    unsolved_names = [name for name in constant_names if severity_table[name].isna().all()]
    reasons = {
        "no state has a solution, so it may be the worst of all": unsolved_names,
        "it is the same in every state": [name for name in constant_names if name not in unsolved_names],
    }
    for reason, names in reasons.items():
        roles |= dict.fromkeys(names, ColumnRole(Role.IGNORED, False, low_is_severe, reason))
        if names:
            change_log.append(f"Set aside, because {reason}: {format_quoted_list(names)}.")
    return roles
