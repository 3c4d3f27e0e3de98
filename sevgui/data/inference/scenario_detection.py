"""Detection of the rows of one scenario, by an ID column or by shared attribute values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.inference.column_types import find_numeric_categoricals, list_categorical_columns
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.table_sampling import (
    count_distinct_values,
    extract_column_matrix,
    is_integer_valued,
    list_numeric_columns,
    sample_row_indices,
    select_spaced_indices,
    to_float_array,
)

_MAX_PATTERN_COUNT = 60
_MAX_COLUMN_COUNT = 32
_PROBE_COUNT = 24


def is_scenario_id(table: pd.DataFrame, name: str) -> bool:
    """Return whether the header of column `name` denotes a scenario and its values repeat."""
    header = parse_header(name)
    if not header.is_scenario:
        return False
    values = to_float_array(table[name])
    if not is_integer_valued(values):
        return False
    present_values = values[~np.isnan(values)]
    distinct_count = len(pd.unique(present_values))
    if not 5 <= distinct_count < len(present_values):
        return False
    # Under a plain "Case" or "Scenario" header, a few distinct values may be seasons, dispatch patterns or
    # outages.
    if header.is_identifier or distinct_count > _MAX_PATTERN_COUNT:
        return True
    return determines_state(table, name, select_continuous_columns(table, table.columns.tolist()))


def select_continuous_columns(
    table: pd.DataFrame, names: Sequence[str], max_count: int = _MAX_COLUMN_COUNT
) -> list[str]:
    """Return a sample of the numeric columns in which two rows are rarely equal by chance."""
    numeric_names = list_numeric_columns(table, names)
    numeric_names = [
        numeric_names[index] for index in select_spaced_indices(len(numeric_names), 8 * _MAX_COLUMN_COUNT)
    ]
    sample = extract_column_matrix(table, numeric_names, sample_row_indices(len(table), 200))
    match_fractions = (
        sum((sample == np.roll(sample, shift, axis=1)).mean(axis=1) for shift in (37, 71, 101)) / 3
    )
    is_continuous = (match_fractions < 0.15) & (count_distinct_values(sample) >= 10)
    continuous_names = [name for name, is_kept in zip(numeric_names, is_continuous, strict=True) if is_kept]
    continuous_names = [
        continuous_names[index] for index in select_spaced_indices(len(continuous_names), max_count)
    ]
    categorical_names = find_numeric_categoricals(table, continuous_names)
    return [name for name in continuous_names if name not in categorical_names]


def determines_state(table: pd.DataFrame, name: str, continuous_names: Sequence[str]) -> bool:
    """Return whether rows that are equal in column `name` are also equal in most of `continuous_names`."""
    other_names = [other_name for other_name in continuous_names if other_name != name]
    rows, matching_rows = _find_matching_row_pairs(to_float_array(table[name]))
    if len(other_names) < 2 or len(rows) < _PROBE_COUNT:
        return False
    is_equal = _compare_row_pairs(table, other_names, rows, matching_rows).all(axis=1)
    return bool(is_equal.sum() >= max(2, len(other_names) / 2))


def find_shared_attributes(table: pd.DataFrame, attributes: Sequence[str]) -> list[str]:
    """Return the attributes whose values repeat together more than by chance, as within a scenario."""
    continuous_names = select_continuous_columns(table, attributes)
    min_match_count = max(min(2, len(continuous_names)), len(continuous_names) / 2)
    candidate_lists = []
    for index in select_spaced_indices(len(continuous_names), 4):
        anchor_values = to_float_array(table[continuous_names[index]])
        rows, matching_rows = _find_matching_row_pairs(anchor_values)
        if not len(rows):
            continue
        is_equal = _compare_row_pairs(table, continuous_names, rows, matching_rows)
        is_similar_pair = is_equal.sum(axis=0) >= min_match_count
        if len(np.unique(anchor_values[rows[is_similar_pair]])) < min(_PROBE_COUNT, len(table)) / 3:
            continue
        shared_names = [
            continuous_names[index]
            for index in np.flatnonzero(is_equal[:, is_similar_pair].mean(axis=1) > 0.9)
        ]
        if len(shared_names) >= min_match_count:
            candidate_lists.append(shared_names)
    # Take the shortest list: an anchor that varies within a scenario matches only some of its rows and adds
    # itself.
    shared_names = min(candidate_lists, key=len, default=[])
    return shared_names if shared_names and _is_repetition_significant(table, shared_names) else []


def find_shared_subset(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return the largest set of two or more continuous `names` that repeat together, or an empty list.

    Unlike `find_shared_attributes`, this finds the measurements of an operating point among any number of
    columns that vary by outage. Sets that an equipment column determines, such as a line's data, don't count.
    """
    continuous_names = select_continuous_columns(table, names, 8 * _MAX_COLUMN_COUNT)
    if len(continuous_names) < 2:
        return []
    # The rows of a scenario are adjacent in a sorted table; in a shuffled one, some meet in any sample.
    rows = np.union1d(np.arange(min(len(table), 1500)), sample_row_indices(len(table), 2500))
    sample = extract_column_matrix(table, continuous_names, rows)
    subsets: list[list[str]] = []
    for anchor_index in np.argsort(count_distinct_values(sample), kind="stable")[:_MAX_COLUMN_COUNT]:
        if any(continuous_names[anchor_index] in subset for subset in subsets):
            continue
        order = np.argsort(sample[anchor_index], kind="stable")
        sorted_values = sample[anchor_index, order]
        pair_indices = np.flatnonzero(sorted_values[1:] == sorted_values[:-1])
        if len(pair_indices) < _PROBE_COUNT:
            continue
        pair_indices = pair_indices[select_spaced_indices(len(pair_indices), 300)]
        is_equal = sample[:, order[pair_indices]] == sample[:, order[pair_indices + 1]]
        match_fractions = is_equal.mean(axis=1)
        match_fractions[anchor_index] = 0
        is_true_pair = is_equal[match_fractions.argmax()]  # A rounded anchor also matches by chance.
        value_count = len(np.unique(sorted_values[pair_indices[is_true_pair]]))
        if match_fractions.max() > 0.5 and value_count >= _PROBE_COUNT / 3:
            shared_indices = np.flatnonzero(is_equal[:, is_true_pair].mean(axis=1) > 0.9)
            subsets.append([continuous_names[index] for index in shared_indices])
    for subset in sorted(subsets, key=len, reverse=True):
        # An integer column may be the code of the other, as an event's number is of its rating.
        measured_names = [
            name
            for name in subset
            if parse_header(name).is_quantity or not is_integer_valued(sample[continuous_names.index(name)])
        ]
        measurements = sample[[continuous_names.index(name) for name in measured_names]]
        if len(measured_names) < 2 or _are_functionally_related(measurements):
            continue
        if not _is_repetition_significant(table, subset):
            continue
        equipment_names = [name for name in table.columns.tolist() if parse_header(name).is_equipment]
        if not any(
            _determines_columns(table, name, subset)
            for name in list_categorical_columns(table, equipment_names)
        ):
            return subset
    return []


def _are_functionally_related(values: FloatArray) -> bool:
    """Return whether one row of `values` determines the others smoothly, as a unit's Q does its reserve.

    Such columns repeat together whenever one of them repeats by rounding.
    """
    combinations = np.unique(values[:, np.isfinite(values).all(axis=0)], axis=1)
    if combinations.shape[1] < _PROBE_COUNT / 3:
        return True
    shuffled = np.random.default_rng(0).permutation(combinations, axis=1)
    random_steps = np.median(abs(np.diff(shuffled)), axis=1)
    return any(
        (np.median(abs(np.diff(combinations[:, np.argsort(anchor)])), axis=1) <= 0.2 * random_steps).all()
        for anchor in combinations[:_MAX_COLUMN_COUNT]
    )


def identifies_shared_columns(table: pd.DataFrame, name: str) -> bool:
    """Return whether column `name` is an ID of the rows that share the columns of `find_shared_subset`."""
    if pd.Series(to_float_array(table[name])).is_unique:
        return False
    other_names = [other_name for other_name in table.columns.tolist() if other_name != name]
    subset = find_shared_subset(table, other_names)
    return bool(subset) and _determines_columns(table, name, subset)


def _determines_columns(table: pd.DataFrame, name: str, other_names: Sequence[str]) -> bool:
    """Return whether rows that are equal in column `name` are equal in all of `other_names`."""
    rows, matching_rows = _find_matching_row_pairs(to_float_array(table[name]))
    if len(rows) < _PROBE_COUNT:
        return False
    return bool(_compare_row_pairs(table, other_names, rows, matching_rows).all(axis=0).mean() > 0.9)


def _find_matching_row_pairs(values: FloatArray) -> tuple[IntArray, IntArray]:
    """Return two index arrays that pair each sampled row with the nearest other rows of equal value."""
    probe_rows = sample_row_indices(len(values), _PROBE_COUNT)
    candidates = np.flatnonzero(np.isin(values, values[probe_rows]))
    rows = [probe_rows[:0]]
    matching_rows = [probe_rows[:0]]
    for probe_row in probe_rows:
        equal_rows = candidates[(values[candidates] == values[probe_row]) & (candidates != probe_row)]
        matching_rows.append(equal_rows[np.argsort(abs(equal_rows - probe_row))[:400]])
        rows.append(np.full_like(matching_rows[-1], probe_row))
    return np.concatenate(rows), np.concatenate(matching_rows)


def _compare_row_pairs(
    table: pd.DataFrame, names: Sequence[str], rows: IntArray, matching_rows: IntArray
) -> BoolArray:
    """Return whether each row pair is equal in each column, with shape (len(names), len(rows))."""
    values = extract_column_matrix(table, names, np.concatenate([rows, matching_rows]))
    return np.asarray(values[:, : len(rows)] == values[:, len(rows) :])


def _is_repetition_significant(table: pd.DataFrame, shared_names: Sequence[str]) -> bool:
    """Return whether `shared_names` repeat although they have many possible value combinations.

    Rounded or swept values, in contrast, repeat because few combinations are possible.
    """
    sample = extract_column_matrix(table, shared_names, sample_row_indices(len(table), 5000))
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    log_combination_count = 0.0
    independent_columns: list[FloatArray] = []
    for values in sample:
        gaps = np.diff(np.unique(values))
        # A column correlated with an earlier one, such as Q with P at a fixed power factor, adds no
        # combinations.
        if len(gaps) and not any(
            abs(np.corrcoef(values, other_values)[0, 1]) > 0.99 for other_values in independent_columns
        ):
            relative_gaps = gaps / gaps.min()
            is_unrounded = (
                np.median(relative_gaps) > 3 and abs(relative_gaps - relative_gaps.round()).mean() > 0.15
            )
            log_combination_count += (
                np.inf if is_unrounded else np.log(len(relative_gaps) * np.median(relative_gaps))
            )
            independent_columns.append(values)
        if log_combination_count > np.log(20 * len(table)):
            return True
    return bool(independent_columns) and bool(
        log_combination_count > np.log(20 * np.unique(sample, axis=1).shape[1])
    )
