"""Matching of the columns of an updated table, or of states to predict, to those of the study."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from sevgui.data.columns import is_numeric, require_column, split_unit
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.header_normalization import have_different_units, normalize_header
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list

_SAMPLE_ROW_COUNT = 2_000
_MIN_SIMILARITY = 0.75
_MAX_SCALE_RATIO = 30  # A larger change in scale suggests another unit, such as kW for MW or kV for pu.


@dataclass(frozen=True)
class ColumnChanges:
    """The differences between the columns of the study's table and those of a new table."""

    spelling_variants: dict[str, str]
    """Old name -> new, where only letter case, spacing or the unit's spelling differs."""
    missing: tuple[str, ...]
    added: tuple[str, ...]
    proposed_renames: dict[str, str]
    """Missing name -> the added name that probably replaces it."""
    warnings: tuple[str, ...]
    """A message for each column whose type or scale has changed."""


def match_columns(states: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return `states` with each column that is a spelling variant of one of `names` renamed to it."""
    spelling_variants = _find_spelling_variants(list(names), states.columns)
    return (
        states.rename(columns={new_name: old_name for old_name, new_name in spelling_variants.items()})
        if spelling_variants
        else states
    )


def compare_columns(old_table: pd.DataFrame, new_table: pd.DataFrame) -> ColumnChanges:
    """Return the column differences; raise InputError if a column's unit has changed."""
    spelling_variants = _find_spelling_variants(list(old_table.columns), new_table.columns)
    matched_names = {
        name: name for name in old_table.columns if name in new_table.columns
    } | spelling_variants
    used_names = set(matched_names.values())
    missing = tuple(name for name in old_table.columns if name not in matched_names)
    added = tuple(name for name in new_table.columns if name not in used_names)
    warnings = (
        _describe_value_change(old_table[name], new_table[new_name])
        for name, new_name in matched_names.items()
    )
    proposed_renames = _propose_renames(old_table, new_table, missing, added)
    return ColumnChanges(spelling_variants, missing, added, proposed_renames, tuple(filter(None, warnings)))


def validate_renames(renames: Mapping[str, str]) -> None:
    """Raise InputError if `renames` (old name -> new name) changes a unit or uses a new name twice."""
    old_by_new_name: dict[str, str] = {}
    for old_name, new_name in renames.items():
        if have_different_units(old_name, new_name):
            raise _make_unit_error(old_name, new_name)
        if old_by_new_name.setdefault(new_name, old_name) != old_name:
            raise InputError(f'"{new_name}" can\'t be both "{old_by_new_name[new_name]}" and "{old_name}".')


def apply_renames(new_table: pd.DataFrame, renames: Mapping[str, str]) -> pd.DataFrame:
    """Return `new_table` with the study's column names, so that its pipeline and settings apply unchanged."""
    validate_renames(renames)
    for old_name, new_name in renames.items():
        require_column(new_table, new_name, "the new table")
        if old_name in new_table.columns and old_name not in renames.values():
            raise InputError(f'"{new_name}" can\'t become "{old_name}": the new table has that column too.')
    return new_table.rename(columns={new_name: old_name for old_name, new_name in renames.items()})


def describe_column_changes(changes: ColumnChanges, renames: Mapping[str, str]) -> tuple[str, ...]:
    """Return change log messages for the renamed, removed and added columns, and the warnings."""
    change_log = [f'"{new_name}" was taken for "{old_name}".' for old_name, new_name in renames.items()]
    if removed := [name for name in changes.missing if name not in renames]:
        change_log.append(f"No longer in the table: {format_quoted_list(removed, 30)}.")
    if added := [name for name in changes.added if name not in renames.values()]:
        change_log.append(f"New in the table: {format_quoted_list(added, 30)}.")
    return (*change_log, *changes.warnings)


def _make_unit_error(old_name: str, new_name: str) -> InputError:
    old_unit = split_unit(old_name)[1] or normalize_header(old_name)[1]
    new_unit = split_unit(new_name)[1] or normalize_header(new_name)[1]
    return InputError(
        f'"{new_name}" is in {new_unit}, but the study has "{old_name}", in {old_unit}. '
        f"Convert it to {old_unit} first."
    )


def _find_spelling_variants(names: list[str], columns: pd.Index) -> dict[str, str]:
    """Map each of `names` that is absent from `columns` to its spelling variant there.

    Raise InputError if there are several variants, or if the only match has another unit.
    """
    available_names = dict.fromkeys(columns.tolist())
    requested_names = set(names)
    absent = [name for name in names if name not in available_names]
    unknown = [column for column in available_names if column not in requested_names]
    if not (absent and unknown):
        return {}
    unmatched_by_name = defaultdict(list)
    for column in unknown:
        unmatched_by_name[normalize_header(column)[0]].append(column)
    spelling_variants: dict[str, str] = {}
    for name in absent:
        matches = [
            column
            for column in unmatched_by_name[normalize_header(name)[0]]
            if normalize_header(column) == normalize_header(name)
        ]
        if len(matches) > 1:
            raise InputError(
                f'{format_quoted_list(matches)} could each be "{name}". Give one of them exactly that name.'
            )
        if matches:
            spelling_variants[name] = matches[0]
            unmatched_by_name[normalize_header(name)[0]].remove(matches[0])
    for name in absent:
        for column in unmatched_by_name[normalize_header(name)[0]]:
            if name not in spelling_variants and have_different_units(name, column):
                raise _make_unit_error(name, column)
    return spelling_variants


def _sample_values(column: pd.Series) -> pd.Series:
    return column.iloc[:: max(1, len(column) // _SAMPLE_ROW_COUNT)].dropna()


def _describe_value_change(old_column: pd.Series, new_column: pd.Series) -> str:
    """Return a warning if the column became empty or changed type or scale, else ""."""
    old_sample = _sample_values(old_column)
    new_sample = _sample_values(new_column)
    if old_sample.empty or new_sample.empty:
        return (
            f'"{new_column.name}" is now missing in every row.'
            if len(old_sample) and new_column.isna().all()
            else ""
        )
    if is_numeric(old_column) != is_numeric(new_column):
        return f'"{new_column.name}" {"no longer holds" if is_numeric(old_column) else "now holds"} numbers.'
    if is_numeric(old_column) and not (old_column.dtype.kind in "iu" and old_sample.is_monotonic_increasing):
        old_scale, new_scale = (
            float(np.quantile(np.abs(sample.to_numpy(np.float64)), 0.75))
            for sample in (old_sample, new_sample)
        )
        if min(old_scale, new_scale) > 0 and max(old_scale, new_scale) > _MAX_SCALE_RATIO * min(
            old_scale, new_scale
        ):
            return (
                f'"{new_column.name}" is typically {new_scale:.3g}, and was {old_scale:.3g}. '
                "Has its unit changed?"
            )
    return ""


def _propose_renames(
    old_table: pd.DataFrame, new_table: pd.DataFrame, missing: tuple[str, ...], added: tuple[str, ...]
) -> dict[str, str]:
    """Map missing columns to added ones with a similar name, or similar values at the same position.

    The numbers in both names must be equal, so "G31" never matches "G32".
    """

    def extract_numbers(name: str) -> tuple[str, ...]:
        return tuple(digits.lstrip("0") for digits in re.findall(r"\d+", split_unit(name)[0]))

    def compute_similarity(name: str, other_name: str) -> float:
        words = parse_header(name).words
        other_words = parse_header(other_name).words
        ratio = max(
            SequenceMatcher(None, " ".join(order(words)), " ".join(order(other_words))).ratio()
            for order in (list, sorted)
        )
        has_same_position = old_table.columns.get_loc(name) == new_table.columns.get_loc(other_name)
        return ratio + (
            0.5
            if has_same_position and _have_overlapping_values(old_table[name], new_table[other_name])
            else 0
        )

    added_by_numbers = defaultdict(list)
    for other_name in added:
        added_by_numbers[extract_numbers(other_name)].append(other_name)
    pairs = [
        (compute_similarity(name, other_name), name, other_name)
        for name in missing
        for other_name in added_by_numbers[extract_numbers(name)][:200]
        if not have_different_units(name, other_name)
        and is_numeric(old_table[name]) == is_numeric(new_table[other_name])
    ]
    proposed_renames: dict[str, str] = {}
    for similarity, name, other_name in sorted(pairs, key=lambda pair: -pair[0]):
        if (
            similarity >= _MIN_SIMILARITY
            and name not in proposed_renames
            and other_name not in proposed_renames.values()
        ):
            proposed_renames[name] = other_name
    return proposed_renames


def _have_overlapping_values(old_column: pd.Series, new_column: pd.Series) -> bool:
    old_sample = _sample_values(old_column)
    new_sample = _sample_values(new_column)
    if old_sample.empty or new_sample.empty:
        return False
    if is_numeric(old_column):
        return bool(old_sample.min() <= new_sample.median() <= old_sample.max())
    return bool(new_sample.astype(str).isin(old_sample.astype(str)).mean() > 0.5)
