"""Validated user edits of column roles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from sevgui.data.columns import is_numeric, is_temporal
from sevgui.data.roles import ColumnRole, ColumnRoles, Role
from sevgui.data.table_sampling import sample_row_indices

_MAX_CATEGORY_COUNT = 2000


@dataclass(frozen=True)
class RoleEditResult:
    """The roles after an edit, with the errors for the columns where it was rejected."""

    roles: dict[str, ColumnRole]
    error_messages: tuple[str, ...]
    """One message for each column whose edit was rejected."""


def set_column_role(
    table: pd.DataFrame, roles: ColumnRoles, names: Sequence[str], role: Role
) -> RoleEditResult:
    """Assign `role` to the columns `names`. Only one column can be the GROUP or the WEIGHT."""
    updated_roles = dict(roles)
    error_messages = []
    dtypes = dict(zip(table.columns.tolist(), table.dtypes.tolist(), strict=True))
    is_exclusive = role in (Role.GROUP, Role.WEIGHT)
    if is_exclusive and len(names) > 1:
        return RoleEditResult(updated_roles, (f"Only one column can be the {role}. Select just one.",))
    for name in names:
        current_column = (
            next(
                (other_name for other_name in roles if other_name != name and roles[other_name].role is role),
                None,
            )
            if is_exclusive
            else None
        )
        if current_column is not None:
            error_messages.append(f'"{current_column}" is already the {role}. Give it another role first.')
        elif (role is Role.WEIGHT or dtypes[name].kind not in "iuf") and (
            error_message := _get_role_error(table[name], role)
        ):
            error_messages.append(error_message)
        else:
            is_categorical = roles[name].is_categorical and role not in (Role.SEVERITY, Role.WEIGHT)
            updated_roles[name] = replace(
                roles[name], role=role, is_categorical=is_categorical, reason="", is_user_defined=True
            )
    return RoleEditResult(updated_roles, tuple(error_messages))


def set_column_type(
    table: pd.DataFrame, roles: ColumnRoles, names: Sequence[str], is_categorical: bool
) -> RoleEditResult:
    """Mark the columns `names` as categorical or numeric."""
    updated_roles = dict(roles)
    error_messages = []
    rows = sample_row_indices(len(table), 2 * _MAX_CATEGORY_COUNT)  # sampled: this runs on the GUI thread
    for name in names:
        column_role = roles[name]
        if column_role.is_categorical == is_categorical:
            continue
        if not is_categorical and not is_numeric(table[name]):
            error_messages.append(_format_non_numeric_error(table[name], "a number"))
        elif is_categorical and column_role.role in (Role.SEVERITY, Role.WEIGHT):
            error_messages.append(f'"{name}" is a {column_role.role}, so it has to be a number.')
        elif (
            is_categorical
            and len(rows) > _MAX_CATEGORY_COUNT
            and table[name].take(rows).nunique() > _MAX_CATEGORY_COUNT
        ):
            error_messages.append(
                f'"{name}" has over {_MAX_CATEGORY_COUNT:,} different values, too many to be categorical.'
            )
        else:
            updated_roles[name] = replace(column_role, is_categorical=is_categorical, is_user_defined=True)
    return RoleEditResult(updated_roles, tuple(error_messages))


def set_severity_direction(roles: ColumnRoles, names: Sequence[str], low_is_severe: bool) -> RoleEditResult:
    """Set `low_is_severe` on the severity columns `names`."""
    updated_roles = dict(roles)
    error_messages = []
    for name in names:
        if roles[name].role is Role.SEVERITY:
            updated_roles[name] = replace(roles[name], low_is_severe=low_is_severe, is_user_defined=True)
        else:
            error_messages.append(f'"{name}" is not a severity, so neither end of it is severe.')
    return RoleEditResult(updated_roles, tuple(error_messages))


def _get_role_error(column: pd.Series, role: Role) -> str:
    """Return why `column` cannot have `role`, or "" if it can."""
    if role is Role.ATTRIBUTE and is_temporal(column):
        return f'"{column.name}" holds dates or times, which a tree can\'t test.'
    if role in (Role.SEVERITY, Role.WEIGHT) and not is_numeric(column):
        return _format_non_numeric_error(column, f"a {role}")
    if role is Role.WEIGHT and (column < 0).any():
        return f'"{column.name}" has negative values, so it can\'t be a weight.'
    return ""


def _format_non_numeric_error(column: pd.Series, expected: str) -> str:
    present_values = column.dropna()
    non_numeric_values = present_values[pd.to_numeric(present_values.astype("str"), errors="coerce").isna()]
    example = f' such as "{non_numeric_values.iloc[0]}"' if len(non_numeric_values) else ""
    content_text = "dates or times" if is_temporal(column) else f"text{example}"
    return f'"{column.name}" holds {content_text}, so it can\'t be {expected}.'
