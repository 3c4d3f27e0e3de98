"""Partitioning of a table's rows into the learning set, folds, test set and excluded rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.columns import require_column
from sevgui.data.inference.missing_targets import MissingTargets, classify_missing_targets, parse_prior_outage
from sevgui.data.inference.own_headers import LEARNING_ONLY_COLUMN
from sevgui.data.inference.row_groups import find_row_groups
from sevgui.data.inference.table_profile import TableProfile
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.cross_validation import EXCLUDED, NEVER_HELD_OUT, TEST_SET, assign_folds
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_row_label
from sevgui.model.domains import parse_numeric_column
from sevgui.model.number_formatting import format_exact
from sevgui.model.settings import Settings
from sevgui.model.severity_kinds import SeverityKind
from sevgui.progress import ProgressCallback, ignore_progress

_MAX_SEVERITY = 1e100  # its square times any state count does not overflow


@dataclass(frozen=True)
class DataPartition:
    """The target and partition of one model's rows, with notes on the excluded rows."""

    target: WeightedTarget
    partition: IntArray
    missing_targets: MissingTargets
    collapsed_rows: IntArray
    notes: list[str]


def classify_missing_severities(
    table: pd.DataFrame,
    severity: str,
    settings: Settings,
    result_columns: Collection[str] = (),
    profile: TableProfile | None = None,
) -> MissingTargets:
    """Classify the missing values of `severity` as not applicable or collapsed."""
    return classify_missing_targets(
        table,
        severity,
        parse_prior_outage(table, settings.already_out),
        result_columns,
        low_is_severe=bool(settings.low_is_severe),
        is_level=settings.severity_kind == SeverityKind.LEVEL,
        detect_failures=settings.detect_failures,
        profile=profile,
    )


def partition_rows(
    table: pd.DataFrame,
    severity: str,
    attributes: Sequence[str],
    settings: Settings,
    result_columns: Collection[str] = (),
    progress: ProgressCallback = ignore_progress,
    profile: TableProfile | None = None,
) -> DataPartition:
    """Assign each row of `table` to a fold or the test set, keeping groups together.

    Rows with a missing severity or zero weight are excluded. Raise InputError if too few remain.
    """
    profile = profile or TableProfile(table)
    weight = _read_weights(table, settings.weight)
    has_weight = weight > 0
    missing_targets = classify_missing_severities(
        table, severity, settings, set(result_columns) - set(attributes), profile
    )
    values = missing_targets.values
    is_collapsed = missing_targets.is_collapsed & has_weight
    notes = list(missing_targets.notes)
    if missing_targets.failed_run_count:
        notes.append("If those numbers are true results, turn off the setting detect_failures.")
    if len(oversized_rows := np.flatnonzero(np.abs(values) > _MAX_SEVERITY)):
        row_label = format_row_label(table.index[oversized_rows[0]])
        raise InputError(
            f'"{severity}" is {values[oversized_rows[0]]:g} in {row_label}: too large for a severity.'
        )
    if settings.blank_severity is not None and is_collapsed.any():
        values = np.where(is_collapsed, settings.blank_severity, values)
        severity_text = format_exact(settings.blank_severity)
        states_text = format_count(is_collapsed.sum(), "state")
        notes.append(f"Counted as a collapse of {severity_text}: {states_text} with no result.")
        is_collapsed = np.zeros_like(is_collapsed)
    if missing_count := np.count_nonzero(np.isnan(values)):
        notes.append(
            f"Left out for a missing severity: {missing_count:,} of {format_count(len(table), 'state')}."
        )
    if not has_weight.all():
        notes.append(f"Left out for a weight of 0: {format_count(np.count_nonzero(~has_weight), 'state')}.")
    usable_rows = np.flatnonzero(~np.isnan(values) & has_weight)
    partition = np.full(len(table), EXCLUDED)
    partition[usable_rows] = NEVER_HELD_OUT
    is_fair_sample = find_fair_sample(table)
    if learning_only_count := np.count_nonzero(~is_fair_sample[usable_rows]):
        notes.append(f"Learned from, but never held out: {format_count(learning_only_count, 'state')}.")
    usable_rows = usable_rows[is_fair_sample[usable_rows]]
    _require_enough_rows(severity, len(usable_rows), settings)
    if settings.fold_count or settings.test_share:
        grouping = find_row_groups(
            table, severity, attributes, settings.group, progress, usable_rows, profile
        )
        group_ids = np.arange(len(usable_rows)) if grouping.group_ids is None else grouping.group_ids
        # A row of weight 0 must act as if it were deleted.
        is_usable = ~np.isnan(values[has_weight & is_fair_sample])
        partition[usable_rows] = _assign_partition(group_ids, is_usable, settings, notes)
        notes += filter(None, [grouping.note])
    return DataPartition(
        WeightedTarget(values, weight), partition, missing_targets, np.flatnonzero(is_collapsed), notes
    )


def find_fair_sample(table: pd.DataFrame) -> BoolArray:
    """Return the mask of the rows that are not marked as learning only."""
    if LEARNING_ONLY_COLUMN not in table.columns:
        return np.ones(len(table), np.bool_)
    return np.asarray(~table[LEARNING_ONLY_COLUMN].isin(["yes"]))


def _read_weights(table: pd.DataFrame, column_name: str | None) -> FloatArray:
    """Return the validated and rescaled weights in `column_name`, or ones if it is None."""
    if column_name is None:
        return np.ones(len(table))
    weight = parse_numeric_column(require_column(table, column_name))
    if len(invalid_rows := np.flatnonzero(~np.isfinite(weight) | (weight < 0))):
        value_text = "missing" if np.isnan(weight[invalid_rows[0]]) else f"{weight[invalid_rows[0]]:g}"
        row_label = format_row_label(table.index[invalid_rows[0]])
        raise InputError(f'The weight "{column_name}" is {value_text} in {row_label}. It must be 0 or more.')
    if len(weight) and not weight.any():
        raise InputError(
            f'The weight "{column_name}" is 0 in every row, which leaves no state to learn from.'
        )
    # Only the ratios of the weights matter, and scaling by a power of two is exact.
    return np.asarray(np.ldexp(weight, 1 - np.frexp(weight.max(initial=1e-300))[1]))


def _require_enough_rows(severity: str, usable_count: int, settings: Settings) -> None:
    """Raise InputError if the learning set would be too small for two leaves or for the folds."""
    learning_count = usable_count - round(usable_count * settings.test_share)
    required_count = max(2 * settings.min_leaf, settings.fold_count)
    if learning_count < required_count:
        cause = (
            f"two regions of {settings.min_leaf}"
            if required_count > settings.fold_count
            else f"{required_count} folds"
        )
        raise InputError(
            f'Too few rows: "{severity}" has a value in {format_count(usable_count, "state")}, which leaves '
            f"{learning_count} to learn from, and {cause} need {required_count}. Add states, or allow "
            "smaller regions, fewer folds or a smaller test set."
        )


def _assign_partition(
    group_ids: IntArray, is_usable: BoolArray, settings: Settings, notes: list[str]
) -> IntArray:
    """Return the partition code of each usable row.

    Append to `notes` if there are fewer folds than requested.
    """
    partition = assign_folds(group_ids, settings.test_share, settings.fold_count, settings.seed, is_usable)
    fold_count = int(partition.max()) + 1
    if (partition == TEST_SET).all() or fold_count == 1:
        raise InputError(
            f"The states form only {format_count(len(np.unique(group_ids)), 'group')}: too few for a test "
            "set and folds. Choose another group, or none."
        )
    if settings.pruning == "holdout":
        partition[partition > 0] = NEVER_HELD_OUT
    elif fold_count < settings.fold_count:
        notes.append(f"There are {fold_count} folds, as the learning states form no more groups than that.")
    return partition
