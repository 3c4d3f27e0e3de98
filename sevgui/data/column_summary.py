"""Short summaries of each column's type, values and missing count."""

from dataclasses import dataclass

import pandas as pd

from sevgui.data.columns import encode_categories, is_numeric, is_temporal, split_unit
from sevgui.data.roles import ColumnRoles, Role
from sevgui.formatting import format_compact_number
from sevgui.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class ColumnSummary:
    """The display texts that summarise one column."""

    type_text: str  # includes the unit, and the role unless it is ATTRIBUTE
    values_text: str
    missing_text: str


def summarize_columns(
    table: pd.DataFrame, roles: ColumnRoles, progress: ProgressCallback = ignore_progress
) -> list[ColumnSummary]:
    summaries = []
    for index, name in enumerate(table.columns):
        progress(index / table.shape[1], "Looking at the columns")
        column = table[name]
        column_role = roles[name]
        missing_count = int(column.isna().sum())
        if missing_count == len(column):
            type_text = "empty"
            values_text = ""
        elif is_temporal(column):
            type_text = "time"
            values_text = f"{str(column.min())[:10]} to {str(column.max())[:10]}"
        elif is_numeric(column) and not column_role.is_categorical:
            type_text = ", ".join(filter(None, ["number", split_unit(name)[1]]))
            values_text = " to ".join(dict.fromkeys(map(format_compact_number, (column.min(), column.max()))))
        else:
            unique_values = pd.Series(column.dropna().unique())
            categories = encode_categories(unique_values)[1] if len(unique_values) < 1000 else unique_values
            type_text = "text" if column_role.role is Role.NAME else "categorical"
            values_text = ", ".join(categories) if len(categories) <= 3 else f"{len(categories):,} values"
        if column_role.role is not Role.ATTRIBUTE:
            type_text = f"{column_role.role.value} · {type_text}"
        summaries.append(
            ColumnSummary(
                type_text,
                values_text[:40],
                f"{missing_count:,} missing" if missing_count else "none missing",
            )
        )
    return summaries
