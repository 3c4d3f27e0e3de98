"""Detection of categorical columns, including numerically coded ones."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.table_sampling import (
    extract_column_matrix,
    is_integer_valued,
    list_numeric_columns,
    sample_row_indices,
    to_float_array,
)


def find_numeric_categoricals(table: pd.DataFrame, names: Iterable[str]) -> set[str]:
    """Return the numeric columns of `names` that are categorical: 0/1 flags, bus or outage numbers."""
    numeric_names = list_numeric_columns(table, names)
    sample = extract_column_matrix(table, numeric_names, sample_row_indices(len(table), 64))
    may_be_flag = ((sample == 0) | (sample == 1) | np.isnan(sample)).all(axis=1)
    categorical_names = set()
    for index in np.flatnonzero(is_integer_valued(sample)):
        name = numeric_names[index]
        header = parse_header(name)
        if not (may_be_flag[index] or header.is_code):
            continue
        values = to_float_array(table[name])
        present_count = len(values) - int(np.count_nonzero(np.isnan(values)))
        zero_count = int(np.count_nonzero(values == 0))
        one_count = int(np.count_nonzero(values == 1))
        if zero_count + one_count == present_count:
            is_categorical = 0 < one_count < len(values)
        else:
            # A code that is unique to each row is useless to a tree as a category.
            is_categorical = (
                header.is_code and bool(is_integer_valued(values)) and table[name].nunique() < present_count
            )
        if is_categorical:
            categorical_names.add(name)
    return categorical_names


def list_categorical_columns(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return the columns of `names` that are non-numeric or numerically coded categories."""
    quantity_names = set(list_numeric_columns(table, names)) - find_numeric_categoricals(table, names)
    return [name for name in names if name not in quantity_names]
