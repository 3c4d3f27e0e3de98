"""The index of a long-format table: the state and contingency of each row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.columns import encode_categories, format_category, is_numeric, is_temporal, require_column
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count, format_quoted_list

NO_CONTINGENCY_LABEL = "(blank)"  # saved in study files, as a pivot's base case
MAX_CONTINGENCIES = 10_000
_MAX_CELLS_PER_ROW = 50  # Bounds the size of the wide table in proportion to the long one.


@dataclass(frozen=True, eq=False)
class RunIndex:
    """The state and contingency codes of each row. A run is one (state, contingency) pair."""

    state_codes: IntArray
    contingency_codes: IntArray
    first_row_indices: IntArray
    """The index of each state's first row."""
    contingency_labels: list[str]
    """In order of first appearance."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first_row_indices), len(self.contingency_labels)

    @property
    def cell_indices(self) -> IntArray:
        """Each row's index into the flattened (state, contingency) matrix."""
        return self.state_codes * len(self.contingency_labels) + self.contingency_codes

    def count_rows(self, row_mask: BoolArray | None = None) -> IntArray:
        """Return the (state, contingency) matrix of row counts, restricted to `row_mask` if given."""
        cell_indices = self.cell_indices if row_mask is None else self.cell_indices[row_mask]
        return np.bincount(cell_indices, minlength=self.shape[0] * self.shape[1]).reshape(self.shape)

    def compute_max(self, values: FloatArray, propagate_nan: bool = False) -> FloatArray:
        """Return the (state, contingency) matrix of each run's maximum; NaN if it has no value.

        With `propagate_nan`, one NaN in a run makes its maximum NaN.
        """
        maxima = np.full(self.shape[0] * self.shape[1], -np.inf)
        with np.errstate(invalid="ignore"):
            (np.maximum if propagate_nan else np.fmax).at(maxima, self.cell_indices, values)
        return np.where(np.isneginf(maxima), np.nan, maxima).reshape(self.shape)

    def get_base_case_index(self, label: str) -> int:
        """Return the index of the contingency `label`, ignoring case; raise InputError if it is absent."""
        keys = [other_label.casefold() for other_label in self.contingency_labels]
        if label.casefold() not in keys:
            raise InputError(
                f'No row has the base case "{label}".{format_suggestion(label, self.contingency_labels)}'
            )
        return keys.index(label.casefold())


def build_run_index(
    table: pd.DataFrame, state_columns: Sequence[str], contingency_columns: Sequence[str]
) -> RunIndex:
    """Return the run index; raise InputError if the (state, contingency) matrix would be too sparse."""
    state_codes = combine_codes(encode_key_column(table[name]) for name in state_columns)
    contingency_codes, labels = encode_contingencies(table, contingency_columns)
    runs = RunIndex(state_codes, contingency_codes, find_first_rows(state_codes), labels)
    if runs.shape[0] * runs.shape[1] > max(_MAX_CELLS_PER_ROW * len(table), 100_000):
        raise InputError(
            f"{format_count(runs.shape[0], 'state')} by "
            f"{format_count(runs.shape[1], 'contingency')} would be nearly "
            f"all missing values. Do {format_quoted_list(state_columns)} and "
            f"{format_quoted_list(contingency_columns)} really name them?"
        )
    return runs


def encode_contingencies(table: pd.DataFrame, names: Sequence[str]) -> tuple[IntArray, list[str]]:
    """Return each row's contingency code, and the labels, such as "line 4" from a type and a number."""
    columns = [require_column(table, name) for name in names]
    codes = combine_codes(map(encode_key_column, columns))
    first_row_indices = find_first_rows(codes)
    if len(first_row_indices) > MAX_CONTINGENCIES:
        raise InputError(
            f"{format_quoted_list(names)} would make {len(first_row_indices):,} contingencies, "
            "and the limit is "
            f"{MAX_CONTINGENCIES:,}. Choose the columns that name the outage."
        )
    is_all_numeric = all(map(is_numeric, columns))
    labels = []
    for parts in zip(*(column.iloc[first_row_indices] for column in columns), strict=True):
        present_labels = {
            name: format_category(part) for name, part in zip(names, parts, strict=True) if not pd.isna(part)
        }
        label = (
            ", ".join(map(" ".join, present_labels.items()))
            if is_all_numeric
            else " ".join(present_labels.values()).strip()
        )
        labels.append(label or NO_CONTINGENCY_LABEL)
    # ("a", missing) and (missing, "a") have the same label, so they are one contingency.
    merged_codes = pd.factorize(np.array([label.casefold() for label in labels], dtype=object))[0]
    return merged_codes[codes], [labels[index] for index in find_first_rows(merged_codes)]


def encode_key_column(column: pd.Series) -> IntArray:
    """Return codes that are equal for equal values, ignoring case; -1 for a missing value."""
    if is_numeric(column) or is_temporal(column):
        return pd.factorize(column)[0]
    return encode_categories(column)[0]


def combine_codes(code_arrays: Iterable[IntArray]) -> IntArray:
    """Return a zero-based code for each combination of codes, in order of first appearance."""
    combined_codes: Any = 0
    for codes in code_arrays:
        combined_codes = pd.factorize(combined_codes * (codes.max(initial=0) + 2) + codes + 1)[0]
    return np.asarray(combined_codes, dtype=np.intp)


def find_first_rows(codes: IntArray) -> IntArray:
    """Return the first index of each code. `codes` must be numbered in order of first appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def is_constant_per_state(column: pd.Series, state_codes: IntArray, representative_rows: IntArray) -> bool:
    """Return whether each row's value is missing or equals that of its state's representative row.

    A column filled in only on representative rows qualifies; a remark on failed runs does not.
    """
    if is_numeric(column):
        values: NDArray[Any] = column.to_numpy(np.float64, na_value=np.nan)
        is_missing = np.isnan(values)
    else:
        values = encode_key_column(column)
        is_missing = values < 0
    return bool((is_missing | (values == values[representative_rows][state_codes])).all())
