"""Extraction of row samples as float matrices, for fast inference on wide and long tables."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.columns import is_numeric


def sample_row_indices(row_count: int, max_count: int) -> IntArray:
    """Return up to `max_count` sorted random row indices, the same on every call.

    A constant stride is avoided because it could select only one contingency.
    """
    if row_count <= max_count:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(0).choice(row_count, max_count, replace=False))


def select_spaced_indices(count: int, max_count: int) -> IntArray:
    """Return up to `max_count` evenly spaced indices in `range(count)`."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.intp)


def list_numeric_columns(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    dtypes = dict(zip(table.columns.tolist(), table.dtypes.tolist(), strict=True))
    is_numeric_by_dtype = {dtype: is_numeric(dtype) for dtype in set(dtypes.values())}
    return [name for name in names if is_numeric_by_dtype[dtypes[name]]]


def to_float_array(column: pd.Series) -> FloatArray:
    """Return numeric values as floats and any other values as category codes; NaN if missing."""
    if is_numeric(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    try:
        codes = pd.factorize(column)[0]
    except TypeError:  # unhashable cells, such as lists
        codes = pd.factorize(column.astype(str))[0]
    return np.where(codes < 0, np.nan, codes)


def extract_column_matrix(table: pd.DataFrame, names: Sequence[str], row_indices: IntArray) -> FloatArray:
    """Return `to_float_array` of each column at `row_indices`, with shape (len(names), len(row_indices))."""
    column_indices = get_column_indices(table, names)
    numeric_names = set(list_numeric_columns(table, names))
    numeric_mask = np.array([name in numeric_names for name in names], dtype=bool)
    if 2 * len(names) < table.shape[1]:
        table = table.take(column_indices, axis=1)
        column_indices = np.arange(len(names))
    sampled_table = table.take(row_indices)
    values = np.empty((len(names), len(row_indices)))
    values[numeric_mask] = extract_numeric_matrix(sampled_table, column_indices[numeric_mask])
    for row_index in np.flatnonzero(~numeric_mask).tolist():
        values[row_index] = to_float_array(sampled_table[names[row_index]])
    return values


def get_column_indices(table: pd.DataFrame, names: Iterable[str]) -> IntArray:
    """Return the position of each of `names`. This avoids the millisecond that a pandas list lookup takes."""
    index_by_name = {name: index for index, name in enumerate(table.columns.tolist())}
    return np.array([index_by_name[name] for name in names], np.intp)


def extract_numeric_matrix(table: pd.DataFrame, column_indices: IntArray) -> FloatArray:
    """Return the numeric columns at `column_indices`, with shape (len(column_indices), len(table))."""
    return table.take(column_indices, axis=1).to_numpy(np.float64, na_value=np.nan).T


def count_distinct_values(values: FloatArray) -> IntArray:
    """Return the number of distinct non-NaN values in each row of `values`."""
    sorted_values = np.sort(values, axis=1)
    increase_counts = (sorted_values[:, 1:] > sorted_values[:, :-1]).sum(axis=1)
    return np.asarray(increase_counts + (~np.isnan(sorted_values[:, :1])).sum(axis=1))


def is_integer_valued(values: FloatArray) -> BoolArray:
    """Return whether `values` contains only integers and NaN along its last axis."""
    return np.asarray(((values == np.floor(values)) | np.isnan(values)).all(axis=-1))
