"""Groups of rows that must not be separated by the partition into learning set, test set and folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.data.columns import encode_categories, require_column
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import CALENDAR_WORDS
from sevgui.data.inference.scenario_detection import (
    find_shared_attributes,
    find_shared_subset,
    is_scenario_id,
)
from sevgui.data.inference.table_profile import TableProfile, cache_per_table
from sevgui.data.inference.time_columns import compute_day_ids
from sevgui.formatting import capitalize_first_letter
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress

_MIN_GROUP_COUNT = 5  # fewer cannot form both a test set and folds
_LOW_GROUP_COUNT = 20
_PROGRESS_MESSAGE = "Looking for states that belong together"
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class RowGrouping:
    """The group of each row, with a note for the user."""

    group_ids: IntArray | None
    """The zero-based group of each row; None if the rows are not grouped."""
    note: str = ""


@dataclass(frozen=True)
class _GroupConstraint:
    """One grouping to enforce, unless fewer than `min_group_count` groups would remain."""

    group_ids: IntArray
    description: str
    min_group_count: int = _MIN_GROUP_COUNT


def find_row_groups(
    table: pd.DataFrame,
    severity: str,
    attributes: Sequence[str],
    group: str | None,
    progress: ProgressCallback = ignore_progress,
    rows: IntArray | None = None,
    profile: TableProfile | None = None,
) -> RowGrouping:
    """Return the groups of `rows`, or of all rows. `group` is "auto", a column name, or None for none."""
    if group is None:
        return RowGrouping(None)
    profile = profile or TableProfile(table)
    rows = np.arange(len(table)) if rows is None else rows
    if group == "auto":
        constraints = _iter_constraints(profile, rows, severity, tuple(attributes), progress)
    else:
        constraints = iter(
            [
                _build_column_constraint(table, rows, group),
                *_iter_duplicate_constraints(profile, rows, severity, tuple(attributes)),
            ]
        )
    group_ids = np.arange(len(rows))
    applied_descriptions: list[str] = []
    notes = []
    for constraint in constraints:
        merged_ids = (
            _merge_groupings(group_ids, constraint.group_ids)
            if applied_descriptions
            else constraint.group_ids
        )
        if _count_groups(merged_ids) == _count_groups(group_ids):
            continue
        # Rows that recur every day, such as zeros at night, would merge all days into one group.
        is_chained = _get_max_group_size(merged_ids) > max(
            len(rows) / 2,
            1.5 * _get_max_group_size(group_ids),
            1.5 * _get_max_group_size(constraint.group_ids),
        )
        if is_chained or _count_groups(merged_ids) < constraint.min_group_count:
            notes.append(
                f"{capitalize_first_letter(constraint.description)} could "
                "not be kept together: too few groups would "
                "be left for a test set and folds. The scores may be too good for states of a new kind."
            )
        else:
            group_ids = merged_ids
            applied_descriptions.append(constraint.description)
    if not applied_descriptions:
        return RowGrouping(None, " ".join(notes))
    low_count_suffix = (
        ", so few that the scores are rough" if _count_groups(group_ids) < _LOW_GROUP_COUNT else ""
    )
    summary = (
        "Kept on one side of every division: "
        f"{'; '.join(applied_descriptions)} ({_count_groups(group_ids)} groups{low_count_suffix})."
    )
    return RowGrouping(group_ids, " ".join([summary, *notes]))


def _build_column_constraint(table: pd.DataFrame, rows: IntArray, name: str) -> _GroupConstraint:
    codes = encode_categories(require_column(table, name))[0][rows]
    return _GroupConstraint(
        _assign_group_ids(np.where(codes < 0, np.nan, codes)), f'rows with the same "{name}"', 2
    )


def _iter_constraints(
    profile: TableProfile,
    rows: IntArray,
    severity: str,
    attributes: tuple[str, ...],
    progress: ProgressCallback,
) -> Iterator[_GroupConstraint]:
    """Yield constraints for scenario IDs, days, duplicate rows and shared measurements, in that order."""
    # A scenario column selected as an attribute must occur in every partition to be learned.
    constraints = [
        _GroupConstraint(_assign_group_ids(profile.get_values(name)[rows]), f'rows with the same "{name}"')
        for name in _list_scenario_columns(profile)
        if name != severity and name not in attributes
    ]
    yield from sorted(constraints, key=lambda constraint: -_count_groups(constraint.group_ids))[:1]
    yield from _iter_day_constraints(profile, rows, severity, scale_progress(progress, 0, 0.5))
    yield from _iter_duplicate_constraints(profile, rows, severity, attributes)
    progress(0.7, _PROGRESS_MESSAGE)
    if shared_columns := _find_shared_measurements(profile, attributes):
        yield _GroupConstraint(
            _assign_group_ids(_encode_equal_rows(profile, shared_columns)[rows]),
            "rows that share their pre-contingency measurements",
        )


@cache_per_table
def _list_scenario_columns(profile: TableProfile) -> list[str]:
    return [name for name in profile.names if is_scenario_id(profile.table, name)]


@cache_per_table
def _find_shared_measurements(profile: TableProfile, attributes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the `attributes` that are equal within each scenario, or none if there are no scenarios."""
    shared_columns = tuple(find_shared_attributes(profile.table, attributes))
    if not shared_columns or _is_equipment_data(profile, attributes, shared_columns):
        return tuple(find_shared_subset(profile.table, attributes))
    return shared_columns


def _is_equipment_data(profile: TableProfile, attributes: Sequence[str], names: tuple[str, ...]) -> bool:
    """Return whether the outage determines the columns `names`, as it does a line's rating and length."""
    group_count = _count_groups(_assign_group_ids(_encode_equal_rows(profile, names)))
    return any(
        _count_groups(_assign_group_ids(_encode_equal_rows(profile, (*names, name)))) <= group_count
        for name in profile.categorical_names
        if name in attributes
        and parse_header(name).is_equipment
        and profile.table[name].nunique() >= group_count / 2
    )


def _iter_day_constraints(
    profile: TableProfile, rows: IntArray, severity: str, progress: ProgressCallback
) -> Iterator[_GroupConstraint]:
    """Yield at most one constraint, which groups the snapshots of each day."""
    names = [name for name in profile.names if name != severity]
    calendar_columns = {
        parse_header(name).words[0]: name
        for name in names
        if " ".join(parse_header(name).words) in CALENDAR_WORDS
    }
    if {"month", "day"} <= calendar_columns.keys():
        codes = _encode_equal_rows(profile, tuple(calendar_columns.values()))
        yield _GroupConstraint(_assign_group_ids(codes[rows]), "snapshots of one day")
        return
    for index, name in enumerate(names):
        if name in profile.numeric_names and not parse_header(name).is_time:
            continue
        progress(index / len(names), _PROGRESS_MESSAGE)
        if (days := _get_day_ids(profile, name)) is None:
            continue
        # A single date for the whole table is only the date on which the study was run.
        if _count_groups(group_ids := _assign_group_ids(days[rows])) > 1:
            yield _GroupConstraint(group_ids, f'snapshots of one day in "{name}"')
            return


@cache_per_table
def _get_day_ids(profile: TableProfile, name: str) -> FloatArray | None:
    if str(name).casefold() == "day" and "Profile row" in profile.names:
        return profile.get_values(name)
    return compute_day_ids(profile.table[name])


def _iter_duplicate_constraints(
    profile: TableProfile, rows: IntArray, severity: str, attributes: tuple[str, ...]
) -> Iterator[_GroupConstraint]:
    """Yield a constraint that groups duplicate rows, if there are any."""
    codes = _encode_equal_rows(profile, attributes)[rows]
    if np.isnan(codes).all():
        return
    severity_codes = pd.factorize(profile.get_values(severity)[rows], use_na_sentinel=False)[0]
    pair_codes = codes * len(rows) + severity_codes
    is_duplicate = pd.Series(pair_codes).duplicated(keep=False).to_numpy()
    group_ids = _assign_group_ids(np.where(is_duplicate, pair_codes, np.nan))
    if _count_groups(group_ids) < len(rows):
        # With few distinct rows, a category could be held out entirely and never be learned.
        min_group_count = 2 * _MIN_GROUP_COUNT
        if 2 * _count_groups(group_ids) < len(rows):
            min_group_count = max(min_group_count, 3 * _count_max_categories(profile, attributes))
        yield _GroupConstraint(group_ids, "repeated rows", min_group_count)


@cache_per_table
def _count_max_categories(profile: TableProfile, attributes: tuple[str, ...]) -> int:
    names = set(attributes).intersection(profile.categorical_names)
    return max((profile.table[name].nunique() for name in names), default=0)


@cache_per_table
def _encode_equal_rows(profile: TableProfile, names: tuple[str, ...]) -> FloatArray:
    """Return codes that are equal for rows that are equal in all columns `names`; NaN is a unique row.

    Rows are hashed column by column, and unique rows are dropped early.
    """
    row_count = len(profile.table)
    rows = np.arange(row_count)
    hashes = np.zeros(row_count, np.uint64)
    for column_count, name in enumerate(names, 1):
        is_complete = len(rows) == row_count
        values = profile.get_values(name) if is_complete else profile.extract_matrix([name], rows)[0]
        values = values + 0.0  # normalises -0.0 to 0.0
        hashes = (hashes ^ np.where(np.isnan(values), np.nan, values).view(np.uint64)) * _HASH_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        if column_count.bit_count() == 1:
            is_duplicate = pd.Series(hashes).duplicated(keep=False).to_numpy()
            rows = rows[is_duplicate]
            hashes = hashes[is_duplicate]
            if not len(rows):
                break
    codes = np.full(row_count, np.nan)
    codes[rows] = pd.factorize(hashes)[0]
    return codes


def _assign_group_ids(values: FloatArray) -> IntArray:
    """Return one ID per distinct value, and a separate ID for each NaN."""
    group_ids, unique_values = pd.factorize(values)
    group_ids[group_ids < 0] = len(unique_values) + np.arange(np.count_nonzero(group_ids < 0))
    return group_ids


def _merge_groupings(first: IntArray, second: IntArray) -> IntArray:
    """Return the finest grouping that splits no group of `first` or `second`."""
    # Union-find: each group of `first` points to a lower one that a group of `second` links it to.
    parents = np.arange(_count_groups(first))
    while True:
        min_parents = np.full(_count_groups(second), len(parents))
        np.minimum.at(min_parents, second, parents[first])
        if (min_parents[second] == parents[first]).all():
            return pd.factorize(parents[first])[0]
        np.minimum.at(parents, parents[first], min_parents[second])
        while (parents != parents[parents]).any():
            parents = parents[parents]


def _count_groups(group_ids: IntArray) -> int:
    return int(group_ids.max(initial=-1)) + 1


def _get_max_group_size(group_ids: IntArray) -> int:
    return int(np.bincount(group_ids).max())
