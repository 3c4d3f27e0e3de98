"""Inference of column roles, and selection of the attributes for a severity."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.data.columns import encode_categories, require_column
from sevgui.data.inference.column_types import find_numeric_categoricals
from sevgui.data.inference.derived_columns import has_associated_column
from sevgui.data.inference.header_keywords import has_verdict_label, parse_header
from sevgui.data.inference.keywords import SIMULATED_ROW_NAMES, TARGET_WORDS
from sevgui.data.inference.missing_targets import classify_missing_targets
from sevgui.data.inference.scenario_detection import (
    determines_state,
    identifies_shared_columns,
    is_scenario_id,
    select_continuous_columns,
)
from sevgui.data.inference.table_profile import TableProfile
from sevgui.data.inference.target_leakage import find_target_leaks
from sevgui.data.inference.time_columns import is_day_column, is_time_column
from sevgui.data.roles import ColumnRole, ColumnRoles, Role
from sevgui.data.table_sampling import (
    count_distinct_values,
    extract_column_matrix,
    is_integer_valued,
    list_numeric_columns,
    sample_row_indices,
    to_float_array,
)

__all__ = [
    "AttributeSelection",
    "find_numeric_categoricals",
    "propose_roles",
    "rank_severity_candidates",
    "select_attributes",
]

_CONSTANT_REASON = "it has the same value in every row"  # compared with the reasons in saved studies
_EMPTY_REASON = "it is blank in every row"  # compared with the reasons in saved studies
_SCENARIO_REASON = "it tells which scenario a row belongs to"
_DAY_REASON = "it tells which day a row belongs to"
_RESULT_REASON = "its name says that it is known only after the contingency"
_REASON_BY_ROLE = {
    Role.SEVERITY: "it is another severity",
    Role.NAME: "it names the rows",
    Role.GROUP: "it groups the rows",
    Role.WEIGHT: "it weights the rows",
    Role.IGNORED: "it is marked as ignored",
}
_SAMPLE_ROW_COUNT = 300
_MAX_EQUIPMENT_CATEGORIES = 20  # ordinary equipment has no more statuses than this


@dataclass(frozen=True)
class AttributeSelection:
    """The attributes selected for a severity, and the reason for excluding each other column."""

    attributes: tuple[str, ...]
    """In column order."""
    exclusion_reasons: dict[str, str]
    """The reason for each excluded column other than the severity."""
    constant_columns: tuple[str, ...]
    """The excluded columns that are constant or empty."""


def propose_roles(table: pd.DataFrame) -> dict[str, ColumnRole]:
    """Return a role for each column from its header and values, independently of any severity."""
    names = table.columns.tolist()
    numeric_names = set(list_numeric_columns(table, names))
    categorical_names = find_numeric_categoricals(table, numeric_names)
    sample = extract_column_matrix(table, names, sample_row_indices(len(table), _SAMPLE_ROW_COUNT))
    distinct_counts = count_distinct_values(sample)
    integer_mask = is_integer_valued(sample)
    roles = {}
    id_candidates = []
    for name, distinct_count, is_integer in zip(
        names, distinct_counts.tolist(), integer_mask.tolist(), strict=True
    ):
        header = parse_header(name)
        role, reason = _propose_column_role(table, name, name in numeric_names, distinct_count, is_integer)
        is_categorical = name not in numeric_names or (
            name in categorical_names and role is not Role.SEVERITY
        )
        roles[name] = ColumnRole(role, is_categorical, not is_categorical and header.low_is_severe, reason)
        is_label = (
            is_integer
            and distinct_count > _MAX_EQUIPMENT_CATEGORIES
            and not (header.is_quantity or header.is_equipment)
        )
        if is_label and role in (Role.ATTRIBUTE, Role.NAME):
            id_candidates.append(name)
    # Detect an ID with an unrecognised header by the measurements that are constant within each of its
    # values.
    continuous_names = select_continuous_columns(table, names) if id_candidates else []
    for name in id_candidates[:8]:
        is_label = name not in numeric_names or _is_dense_range(table[name])
        if not is_label or is_time_column(table[name]):
            continue
        if determines_state(table, name, continuous_names) or identifies_shared_columns(table, name):
            roles[name] = ColumnRole(Role.GROUP, True, reason=_SCENARIO_REASON)
    if any(str(name).casefold() == "profile row" for name in names):  # a short profile has few days
        for name in names:
            if str(name).casefold() == "day":
                roles[name] = replace(roles[name], role=Role.GROUP, reason=_DAY_REASON)
    # A study has at most one group column and one weight column: keep the one with the most distinct values.
    for role in (Role.GROUP, Role.WEIGHT):
        same_role_names = [name for name in names if roles[name].role is role]
        for name in sorted(same_role_names, key=lambda name: -table[name].nunique())[1:]:
            roles[name] = replace(roles[name], role=Role.IGNORED, reason=_REASON_BY_ROLE[role])
    return roles


def rank_severity_candidates(table: pd.DataFrame, roles: ColumnRoles) -> list[str]:
    """Return the columns that could be a severity, most likely first."""
    usable_roles = (Role.SEVERITY, Role.ATTRIBUTE)
    names = [
        name
        for name in list_numeric_columns(table, table.columns.tolist())
        if roles[name].role in usable_roles
    ]

    def get_sort_key(index: int) -> tuple[bool | int, ...]:
        column_role = roles[names[index]]
        header = parse_header(names[index])
        if column_role.role is Role.SEVERITY:
            return 2, column_role.is_user_defined, header.is_severity, -index
        has_keyword = not header.is_pre_contingency and bool(header.terms & TARGET_WORDS)
        if not column_role.is_categorical and (has_keyword or (header.is_extreme and header.low_is_severe)):
            return 1, has_keyword, -index
        # Results are usually written last.
        return 0, not column_role.is_categorical, not header.is_pre_contingency, index

    return [names[index] for index in sorted(range(len(names)), key=get_sort_key, reverse=True)]


def select_attributes(
    table: pd.DataFrame, severity: str, roles: ColumnRoles | None = None, profile: TableProfile | None = None
) -> AttributeSelection:
    """Return the attributes to train `severity` on. Columns absent from `roles` get their proposed role."""
    require_column(table, severity)
    profile = profile or TableProfile(table)
    names = [name for name in profile.names if name != severity]
    if roles is None or any(name not in roles for name in profile.names):
        roles = {**propose_roles(table), **(roles or {})}
    missing_targets = classify_missing_targets(
        table, severity, low_is_severe=roles[severity].low_is_severe, profile=profile
    )
    reasons = {
        name: roles[name].reason or _REASON_BY_ROLE[roles[name].role]
        for name in names
        if roles[name].role is not Role.ATTRIBUTE
    }
    leak_candidates = [name for name in names if name not in reasons and not roles[name].is_user_defined]
    severities = [name for name in names if roles[name].role is Role.SEVERITY]
    leaks = find_target_leaks(profile, severity, missing_targets, leak_candidates, severities)
    leaks = {name: leaks[name] for name in leak_candidates if name in leaks}
    reasons |= {name: leak.reason for name, leak in leaks.items() if leak.is_certain}
    # If no other column is associated with the severity, an uncertain leak is its cause and is kept.
    remaining_names = [name for name in names if name not in reasons and name not in leaks]
    if not leaks.keys() <= reasons.keys() and has_associated_column(
        profile, missing_targets.values, remaining_names
    ):
        reasons |= {name: leak.reason for name, leak in leaks.items()}
    return AttributeSelection(
        attributes=tuple(name for name in names if name not in reasons),
        exclusion_reasons={name: reasons[name] for name in names if name in reasons},
        constant_columns=tuple(
            name for name in names if reasons.get(name) in (_CONSTANT_REASON, _EMPTY_REASON)
        ),
    )


def _propose_column_role(
    table: pd.DataFrame, name: str, is_numeric_column: bool, distinct_count: int, is_integer: bool
) -> tuple[Role, str]:
    """Return the role of column `name` and the reason for it, which may be "".

    `distinct_count` and `is_integer` describe a sample, and only decide which checks read the whole column.
    """
    header = parse_header(name)
    if header.is_companion:
        return Role.IGNORED, _RESULT_REASON
    if is_numeric_column and header.is_severity:
        return Role.SEVERITY, ""
    if (distinct_count <= 1 or (not is_numeric_column and distinct_count <= 4)) and (
        reason := _get_constant_reason(table[name], is_numeric_column)
    ):
        return Role.IGNORED, reason
    if is_numeric_column and header.is_weight:
        return Role.WEIGHT, ""
    if header.is_result or header.is_severity:
        is_quantity = is_numeric_column and not header.is_code and not (is_integer and distinct_count <= 2)
        return (Role.SEVERITY if is_quantity else Role.IGNORED), _RESULT_REASON
    if str(name).casefold() in SIMULATED_ROW_NAMES:
        if is_scenario_id(table, name):
            return Role.GROUP, _SCENARIO_REASON
        return Role.NAME, _REASON_BY_ROLE[Role.NAME]
    if header.is_time and is_day_column(table[name]):
        return Role.GROUP, _DAY_REASON
    if (not is_numeric_column or header.is_time) and is_time_column(table[name]):
        return Role.NAME, "it is a date or a time"
    if is_scenario_id(table, name):
        return Role.GROUP, _SCENARIO_REASON
    has_many_values = distinct_count > min(len(table), _SAMPLE_ROW_COUNT) / 5
    if is_numeric_column:
        if (
            is_integer
            and has_many_values
            and (header.is_row_number or not header.is_quantity)
            and _is_row_counter(table[name])
        ):
            return Role.NAME, "it numbers the rows"
    elif has_many_values and _is_row_label(table[name]):
        return Role.NAME, _REASON_BY_ROLE[Role.NAME]
    elif (
        distinct_count <= 4
        and not header.is_pre_contingency
        and has_verdict_label(table[name].iloc[:_SAMPLE_ROW_COUNT].astype(str).unique())
    ):
        return Role.IGNORED, "its values are verdicts, known only after the contingency"
    return Role.ATTRIBUTE, ""


def _get_constant_reason(column: pd.Series, is_numeric_column: bool) -> str:
    """Return the exclusion reason if `column` is constant or empty, else ""."""
    values = to_float_array(column)
    present_values = values[~np.isnan(values)]
    if not present_values.size:
        return _EMPTY_REASON
    # One value in some rows and missing values in the rest form a categorical flag.
    is_sparse_flag = present_values.size < values.size and (not is_numeric_column or present_values[0] == 1)
    if present_values.min() == present_values.max():
        return "" if is_sparse_flag else _CONSTANT_REASON
    if is_numeric_column or is_sparse_flag:
        return ""
    spellings = column.take(
        np.unique(values, return_index=True)[1] if present_values.max() > 1 else [0, int(values.argmax())]
    )
    return "" if encode_categories(spellings.astype(str))[0].any() else _CONSTANT_REASON


def _is_row_counter(column: pd.Series) -> bool:
    """Return whether the numeric `column` numbers the rows."""
    values = to_float_array(column)
    values = values[np.isfinite(values)]
    if len(values) < 5 or not is_integer_valued(values):
        return False
    header = parse_header(column.name)
    distinct_count = len(pd.unique(values))
    if header.is_row_number or header.is_scenario or header.is_code:
        # A counter may restart where files were stacked; any other code, such as a bus number, must be
        # unique.
        return distinct_count == len(values) or (
            header.is_row_number and distinct_count > max(_MAX_EQUIPMENT_CATEGORIES, len(values) / 10)
        )
    differences = np.diff(values)
    if (
        distinct_count > max(_MAX_EQUIPMENT_CATEGORIES, len(values) / 5)
        and (abs(differences) == 1).mean() > 0.95
        and abs(np.sign(differences).mean()) > 0.9
    ):
        return True
    if distinct_count < len(values) or len(values) < 10:
        return False
    # Rows may have been shuffled or filtered after numbering, but constant larger steps indicate a sweep.
    is_filtered_counter = (differences > 0).all() and differences.min() == 1 and np.median(differences) <= 3
    return bool(
        is_filtered_counter or np.ptp(values) < (1.5 * len(values) if len(values) > 50 else len(values))
    )


def _is_row_label(column: pd.Series) -> bool:
    """Return whether the non-numeric `column` has a different value in most rows."""
    codes = to_float_array(column)
    distinct_count = np.nanmax(codes) + 1
    present_count = np.count_nonzero(~np.isnan(codes))
    if distinct_count == present_count:
        return bool(present_count >= 5)
    return bool(
        distinct_count > _MAX_EQUIPMENT_CATEGORIES
        and distinct_count > present_count * (0.9 if parse_header(column.name).is_code else 0.5)
    )


def _is_dense_range(column: pd.Series) -> bool:
    """Return whether nearly every integer between the minimum and the maximum of `column` occurs."""
    return bool(float(column.max()) - float(column.min()) < 1.1 * column.nunique())
