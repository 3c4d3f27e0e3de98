"""Inference of whether several tables are stacked or joined, and on which key."""

from collections.abc import Sequence

import pandas as pd

from sevgui.data.columns import normalize_category


def propose_merge(tables: Sequence[pd.DataFrame]) -> tuple[bool, str | None]:
    """Return whether to join the tables rather than stack them, and the proposed key or None."""
    if all(shares_most_columns(tables[0], table) for table in tables[1:]):
        return False, None
    keys = (
        name for name in find_common_columns(tables) if any(is_unique_key(table[name]) for table in tables)
    )
    return True, next(keys, None)


def find_common_columns(tables: Sequence[pd.DataFrame]) -> list[str]:
    return [column for column in tables[0].columns if all(column in table.columns for table in tables[1:])]


def shares_most_columns(left: pd.DataFrame, right: pd.DataFrame) -> bool:
    """Return whether more than half of the wider table's column names occur in both tables."""
    common_columns = set(map(normalize_category, left.columns)) & set(map(normalize_category, right.columns))
    return len(common_columns) * 2 > max(left.shape[1], right.shape[1])


def is_unique_key(column: pd.Series) -> bool:
    return column.dtype.kind != "f" and len(column) > 1 and column.is_unique and not column.hasnans
