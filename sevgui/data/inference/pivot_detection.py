"""Inference of the state, contingency and result columns of a long-format table."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from sevgui.array_types import IntArray
from sevgui.data.columns import encode_categories, is_numeric, quote_name, split_unit
from sevgui.data.inference.header_keywords import parse_header, split_words
from sevgui.data.inference.keywords import (
    BASE_CASE_PATTERN,
    CONTINGENCY_PATTERN,
    FAILED_PATTERN,
    FALSE_LABELS,
    MONITORED_PATTERN,
    RESULT_PATTERNS,
    SOLVED_PATTERN,
    STATE_PATTERN,
    STEP_PATTERN,
    TRANSFER_PATTERN,
    TRUE_LABELS,
)
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.roles import ColumnRoles, Role
from sevgui.data.run_index import (
    NO_CONTINGENCY_LABEL,
    combine_codes,
    encode_contingencies,
    encode_key_column,
    find_first_rows,
    is_constant_per_state,
)
from sevgui.data.table_sampling import select_spaced_indices
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback, ignore_progress

_SAMPLE_ROW_COUNT = 20_000
_WIDE_COLUMN_COUNT = 200
_MAX_SOLVED_CATEGORIES = 5  # for a column that indicates power flow convergence


def infer_pivot(
    table: pd.DataFrame,
    is_pv_study: bool | None = None,
    progress: ProgressCallback = ignore_progress,
    user_roles: ColumnRoles | None = None,
) -> PivotSettings | None:
    """Return the inferred pivot, or None if `table` does not appear to be in long format.

    If `is_pv_study` is not None, return a partial pivot instead of None. A severity in `user_roles` is
    preferred as the result column.
    """
    if (
        is_pv_study is None
        and table.shape[1] > _WIDE_COLUMN_COUNT
        and not infer_pivot(table[_select_informative_columns(table)])
    ):
        return None
    codes_by_column = _find_key_candidates(table, progress)
    state_column = _infer_state_column(table, codes_by_column, progress)
    fallback = (
        None
        if is_pv_study is None
        else PivotSettings((state_column,) if state_column else (), (), "", is_pv_study)
    )
    if state_column is None:
        return fallback
    rows = _sample_complete_states(codes_by_column[state_column], _SAMPLE_ROW_COUNT)
    sample = table.iloc[rows]
    state_codes = combine_codes([codes_by_column[state_column][rows]])
    varying_columns = _list_varying_columns(sample, state_codes)
    key_columns = _select_contingency_keys(
        state_codes,
        {name: codes_by_column[name][rows] for name in varying_columns if name in codes_by_column},
    )
    if is_pv_study and len(key_columns) > 1:  # integer transfers resemble keys
        key_columns = [
            name
            for name in key_columns
            if not _increases_within_runs(sample, name, [state_column, *key_columns])
        ] or key_columns
    # A state may be identified by two columns, such as a day and an hour.
    extra_state_columns = [
        name
        for name in key_columns
        if _matches_name(STATE_PATTERN, name) and not _matches_name(CONTINGENCY_PATTERN, name)
    ]
    extra_state_columns = extra_state_columns if len(extra_state_columns) < len(key_columns) else []
    contingency_columns = tuple(
        name for name in table.columns if name in key_columns and name not in extra_state_columns
    )
    run_codes = combine_codes([state_codes, *(codes_by_column[name][rows] for name in key_columns)])
    numeric_names = [name for name in varying_columns if name not in key_columns and is_numeric(sample[name])]
    if not contingency_columns or not numeric_names:
        return fallback
    transfer_column = _infer_transfer_column(sample[numeric_names], run_codes)
    if is_pv_study is None:
        is_pv_study = transfer_column is not None
        has_one_row_per_run = run_codes.max() + 1 > len(run_codes) / 2
        explains_rows = (
            has_one_row_per_run
            or is_pv_study
            or any(_matches_name(MONITORED_PATTERN, name) for name in varying_columns)
        )
        if not (
            explains_rows
            and _is_long_format(sample, state_codes, run_codes, contingency_columns, varying_columns)
        ):
            return None
    user_severities = {name: role for name, role in (user_roles or {}).items() if role.role is Role.SEVERITY}
    result_candidates = [name for name in numeric_names if name in user_severities] or numeric_names
    result_column = (transfer_column if is_pv_study else None) or _infer_result_column(
        sample[result_candidates]
    )
    low_is_severe = user_severities.get(result_column, parse_header(result_column)).low_is_severe
    pivot = PivotSettings(
        (state_column, *extra_state_columns), contingency_columns, result_column, is_pv_study, low_is_severe
    )
    pivot = replace(
        pivot, solved_condition=next(iter(_iter_solved_conditions(sample, varying_columns, is_pv_study)), "")
    )
    base_case = infer_base_case(list_base_case_options(table, contingency_columns))
    varying_columns = _list_varying_columns(
        sample, combine_codes(codes_by_column[name][rows] for name in pivot.state_columns)
    )
    has_state_attributes = any(
        sample[name].nunique() > 1
        for name in sample.columns.difference([*varying_columns, *pivot.state_columns])
    )
    return replace(
        pivot,
        base_case=base_case,
        is_relative_to_base=is_pv_study and base_case is not None,
        keep_base_values=base_case is not None and not has_state_attributes,
    )


def list_base_case_options(table: pd.DataFrame, contingency_columns: Iterable[str]) -> list[str]:
    """Return the contingency labels, or [] if `contingency_columns` is empty or invalid."""
    try:
        return encode_contingencies(table, list(contingency_columns))[1] if contingency_columns else []
    except InputError:
        return []  # the pivot itself reports this error


def infer_base_case(labels: list[str]) -> str | None:
    """Return the label that most likely denotes the base case, or None."""
    name_matches = [label for label in labels if BASE_CASE_PATTERN.fullmatch(_normalize_name(label))]
    code_matches = [
        label for label in labels if label in (NO_CONTINGENCY_LABEL, "-") or label.endswith(" -1")
    ]
    return next(iter(name_matches + code_matches), None)


def list_solved_conditions(table: pd.DataFrame) -> list[str]:
    """Return candidate formulas that could indicate a solved power flow."""
    sample = table.iloc[:_SAMPLE_ROW_COUNT]
    conditions = []
    for name in sorted(sample.columns, key=lambda name: not _matches_name(SOLVED_PATTERN, name)):
        column = sample[name]
        if column.hasnans and is_numeric(column):
            conditions.append(f"{quote_name(name)} is not blank")
        elif 1 < column.nunique() <= _MAX_SOLVED_CATEGORIES:
            conditions += [
                _format_category_condition(name, category) for category in encode_categories(column)[1]
            ]
    return conditions


def _normalize_name(name: str) -> str:
    return " ".join(split_words(name))


def _matches_name(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.search(_normalize_name(name)))


def _format_category_condition(name: str, category: str) -> str:
    """Return the formula `"name" is category`, with `category` quoted if necessary."""
    if not re.fullmatch(r"\w+", category) or category.lower() in ("and", "or", "not", "is", "blank"):
        category = quote_name(category, quote_character="'")
    return f"{quote_name(name)} is {category}"


def _select_informative_columns(table: pd.DataFrame) -> list[str]:
    """Return enough columns of a wide table to detect long format.

    These are the first and last columns, those with a keyword, and evenly spaced others.
    """
    names = table.columns.tolist()
    quota = _WIDE_COLUMN_COUNT // 5
    name_matches = [
        name
        for name in names
        if _matches_name(STATE_PATTERN, name) or _matches_name(CONTINGENCY_PATTERN, name)
    ]
    name_matches.sort(key=lambda name: bool(split_unit(name)[1]))
    spaced_names = [names[index] for index in select_spaced_indices(len(names), 2 * quota)]
    return list(dict.fromkeys([*names[:quota], *name_matches[:quota], *spaced_names, *names[-quota:]]))


def _find_key_candidates(table: pd.DataFrame, progress: ProgressCallback) -> dict[str, IntArray]:
    """Return the codes of each possible key column: one with repeated values that are not measurements."""
    codes_by_column = {}
    for index, name in enumerate(table.columns):
        progress(0.5 * index / table.shape[1], "Looking for the state and the contingency")
        column = table[name]
        is_measurement = (
            column.dtype.kind == "f" and (column.iloc[:_SAMPLE_ROW_COUNT].dropna() % 1 != 0).any()
        )
        if (is_measurement or split_unit(name)[1]) and not _matches_name(STATE_PATTERN, name):
            continue
        if 1 < column.nunique(dropna=False) <= len(table) / 2 and not _matches_name(SOLVED_PATTERN, name):
            codes_by_column[name] = encode_key_column(column)
    return codes_by_column


def _sample_complete_states(codes: IntArray, target_row_count: int) -> IntArray:
    """Return the row indices of the first states, about `target_row_count` rows, adjacent or not."""
    state_codes = combine_codes([codes])
    state_count = max(3, int(np.searchsorted(np.cumsum(np.bincount(state_codes)), target_row_count)))
    return np.flatnonzero(state_codes < state_count)[: 10 * target_row_count]


def _list_varying_columns(sample: pd.DataFrame, state_codes: IntArray) -> list[str]:
    """Return the columns that vary within a state."""
    first_row_indices = find_first_rows(state_codes)
    return [
        name
        for name in sample.columns
        if not is_constant_per_state(sample[name], state_codes, first_row_indices)
    ]


def _infer_state_column(
    table: pd.DataFrame, codes_by_column: dict[str, IntArray], progress: ProgressCallback
) -> str | None:
    """Return the key within which the most other columns are constant, or None."""
    candidates = [
        name
        for name in codes_by_column
        if not any(
            _matches_name(pattern, name) for pattern in (CONTINGENCY_PATTERN, STEP_PATTERN, TRANSFER_PATTERN)
        )
    ]
    candidates = sorted(
        candidates, key=lambda name: (not _matches_name(STATE_PATTERN, name), -codes_by_column[name].max())
    )[:12]
    scores = {}
    for index, name in enumerate(candidates):
        progress(0.5 + 0.4 * index / len(candidates), "Looking for the state and the contingency")
        rows = _sample_complete_states(codes_by_column[name], _SAMPLE_ROW_COUNT // 10)
        varying_columns = _list_varying_columns(
            table.iloc[rows], combine_codes([codes_by_column[name][rows]])
        )
        scores[name] = (
            -len(varying_columns),
            _matches_name(STATE_PATTERN, name),
            codes_by_column[name].max(),
        )
    return max(scores, key=scores.__getitem__, default=None)


def _select_contingency_keys(state_codes: IntArray, codes_by_column: dict[str, IntArray]) -> list[str]:
    """Return the keys that, with the state, come closest to a full grid with one row per cell."""

    def compute_grid_score(names: list[str]) -> float:
        contingency_codes = combine_codes(codes_by_column[name] for name in names)
        cell_count = combine_codes([state_codes, contingency_codes]).max() + 1
        return float(
            cell_count
            / len(state_codes)
            * (cell_count / ((state_codes.max() + 1) * (contingency_codes.max() + 1))) ** 2
        )

    def get_weighted_score(name: str) -> tuple[float, bool]:
        return compute_grid_score([*selected_names, name]) * (
            4 if _matches_name(CONTINGENCY_PATTERN, name) else 1
        ), _matches_name(STATE_PATTERN, name)

    remaining_names = [
        name
        for name in codes_by_column
        if not any(
            _matches_name(pattern, name) for pattern in (STEP_PATTERN, TRANSFER_PATTERN, MONITORED_PATTERN)
        )
    ]
    selected_names: list[str] = []
    while remaining_names and len(selected_names) < 4:
        improving_names = [
            name
            for name in remaining_names
            if not selected_names
            or compute_grid_score([*selected_names, name]) > 1.02 * compute_grid_score(selected_names)
        ]
        if not improving_names:
            break
        selected_names.append(max(improving_names, key=get_weighted_score))
        remaining_names.remove(selected_names[-1])
    return selected_names


def _is_long_format(
    sample: pd.DataFrame,
    state_codes: IntArray,
    run_codes: IntArray,
    contingency_columns: tuple[str, ...],
    varying_columns: list[str],
) -> bool:
    """Return whether the table has a row per state and contingency.

    Days by hours also form a grid, but there no measurement is constant within a state.
    """
    is_named = any(_matches_name(CONTINGENCY_PATTERN, name) for name in contingency_columns)
    contingency_count = (
        combine_codes(encode_key_column(sample[name]) for name in contingency_columns).max() + 1
    )
    fill_fraction = (run_codes.max() + 1) / ((state_codes.max() + 1) * contingency_count)
    state_attribute_count = sum(
        sample[name].nunique() > 1 for name in sample.columns.difference(varying_columns)
    )
    return bool(is_named or (state_attribute_count > 1 and fill_fraction > 0.3))


def _increases_within_runs(sample: pd.DataFrame, name: str, key_columns: list[str]) -> bool:
    """Return whether `name` behaves like a transfer: increasing in each run, to different final values."""
    if not is_numeric(sample[name]):
        return False
    values_by_run = sample[name].groupby(
        combine_codes(encode_key_column(sample[key]) for key in key_columns if key != name)
    )
    return bool((values_by_run.diff().dropna() > 0).all() and values_by_run.max().nunique() > 2)


def _infer_transfer_column(numeric_table: pd.DataFrame, run_codes: IntArray) -> str | None:
    """Return the column that increases from row to row within a run, or None."""
    if len(run_codes) < 2 * (run_codes.max() + 1):
        return None
    differences = numeric_table.astype("float64").groupby(run_codes).diff()
    rising_fractions = (differences > 0).sum() / differences.count().clip(lower=1)
    names = [
        name
        for name in numeric_table.columns
        if rising_fractions[name] > 0.9 or _matches_name(TRANSFER_PATTERN, name)
    ]
    return max(
        names,
        key=lambda name: (
            _matches_name(TRANSFER_PATTERN, name),
            bool(split_unit(name)[1]),
            not _matches_name(STEP_PATTERN, name),
        ),
        default=None,
    )


def _infer_result_column(numeric_table: pd.DataFrame) -> str:
    def get_sort_key(name: str) -> tuple[bool, ...]:
        is_quantity = (
            numeric_table[name].dtype.kind == "f" or numeric_table[name].nunique() > _MAX_SOLVED_CATEGORIES
        )
        name_matches = (bool(re.search(pattern, _normalize_name(name))) for pattern in RESULT_PATTERNS)
        return is_quantity, *name_matches, numeric_table[name].dtype.kind == "f"

    return max(numeric_table.columns, key=get_sort_key)


def _iter_solved_conditions(
    sample: pd.DataFrame, varying_columns: list[str], is_pv_study: bool
) -> Iterable[str]:
    for name in varying_columns:
        if _matches_name(SOLVED_PATTERN, name) and sample[name].nunique() <= _MAX_SOLVED_CATEGORIES:
            solved_labels = FALSE_LABELS if _matches_name(FAILED_PATTERN, name) else TRUE_LABELS
            categories = encode_categories(sample[name])[1]
            yield from (
                _format_category_condition(name, category)
                for category in categories
                if category.lower() in solved_labels
            )
    if is_pv_study:  # a failed step has a transfer but no voltages
        missing_fractions = {
            name: sample[name].isna().mean() for name in varying_columns if is_numeric(sample[name])
        }
        yield from (
            f"{quote_name(name)} is not blank"
            for name, fraction in missing_fractions.items()
            if 0 < fraction < 0.5
        )
