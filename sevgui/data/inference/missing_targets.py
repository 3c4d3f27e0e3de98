"""Classification of missing severities: contingency not applicable, or possible collapse."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.columns import (
    encode_categories,
    is_temporal,
    normalize_category,
    require_column,
)
from sevgui.data.inference.element_names import is_element_named_in
from sevgui.data.inference.failed_runs import FailedRuns, find_failed_runs
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import ELEMENT_WORDS, FALSE_LABELS, IN_SERVICE_LABELS, TRUE_LABELS
from sevgui.data.inference.own_headers import LEARNING_ONLY_COLUMN
from sevgui.data.inference.table_profile import TableProfile, cache_per_table, encode_column_categories
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count, format_row_label

_MAX_CATEGORY_COUNT = 5000
_MIN_FLAGGED_FRACTION = 0.02


@dataclass(frozen=True)
class MissingTargets:
    """A severity column with each of its missing values classified by cause."""

    values: FloatArray
    """The severity, with NaN for missing values and failed runs."""
    is_not_applicable: BoolArray
    """Missing because the contingency's element is a prior outage."""
    is_collapsed: BoolArray
    """Missing for any other reason: a possible collapse."""
    prior_outage: tuple[str, str] | None
    """The (column, category) for which the contingency does not apply."""
    collapse_categories: tuple[tuple[str, str, float], ...]
    """(column, category, fraction of its states that may have collapsed), highest fraction first."""
    notes: tuple[str, ...]
    failed_run_count: int
    """The number of states that have a number, but were taken for failed runs."""
    flag_columns: tuple[str, ...]
    """The columns that say which runs failed."""


@dataclass(frozen=True)
class _EncodedColumn:
    """A categorical column as integer `codes` into `labels`; -1 is a missing value."""

    name: str
    codes: IntArray
    labels: list[str]

    @cached_property
    def total_counts(self) -> IntArray:
        return self.count_by_category(np.ones(len(self.codes), bool))

    def count_by_category(self, row_mask: BoolArray) -> IntArray:
        """Return the number of rows in `row_mask` that have each category."""
        return np.bincount(self.codes[row_mask] + 1, minlength=len(self.labels) + 1)[1:]


def classify_missing_targets(
    table: pd.DataFrame,
    severity: str,
    prior_outage: tuple[str, str] | None = None,
    outcome_columns: Collection[str] = (),
    *,
    low_is_severe: bool = False,
    is_level: bool = False,
    detect_failures: bool = True,
    profile: TableProfile | None = None,
) -> MissingTargets:
    """Validate the `severity` column and classify its missing values.

    `prior_outage` is a user-specified (column, category); None infers it. `outcome_columns` are never used as
    explanations, because a new state does not provide them. Without `detect_failures`, all numbers count.
    """
    profile = profile or TableProfile(table)
    raw_values = _read_severity_values(table, severity)
    failed_runs = FailedRuns(np.zeros(len(table), bool))
    if detect_failures:
        failed_runs = find_failed_runs(profile, severity, raw_values, low_is_severe, is_level)
    values = np.where(failed_runs.is_failed, np.nan, raw_values)
    is_missing = np.isnan(values)
    encoded_columns = []
    if is_missing.any():
        excluded_names = {severity, LEARNING_ONLY_COLUMN, *outcome_columns, *failed_runs.flag_columns}
        encoded_columns = [
            column for column in _encode_state_columns(profile) if column.name not in excluded_names
        ]
    prior_outage_match = (
        _resolve_prior_outage(table, *prior_outage)
        if prior_outage
        else _infer_prior_outage(encoded_columns, severity, is_missing)
    )
    is_not_applicable = (
        is_missing & (prior_outage_match[0].codes == prior_outage_match[1])
        if prior_outage_match
        else np.zeros_like(is_missing)
    )
    prior_outage = (
        (prior_outage_match[0].name, prior_outage_match[0].labels[prior_outage_match[1]])
        if prior_outage_match
        else None
    )
    is_collapsed = is_missing & ~is_not_applicable
    encoded_columns = [
        column for column in encoded_columns if not _is_outcome_flag(column, is_collapsed, ~is_not_applicable)
    ]
    collapse_categories = (
        _find_collapse_categories(encoded_columns, is_collapsed, ~is_not_applicable)
        if is_collapsed.any()
        else ()
    )

    notes = list(failed_runs.notes)
    if prior_outage and is_not_applicable.any():
        notes.append(
            f"The contingency does not apply to {format_count(is_not_applicable.sum(), 'state')} where "
            f'"{prior_outage[0]}" is already {prior_outage[1]}.'
        )
    if is_collapsed.any():
        notes.append(
            f'"{severity}" has no value in {format_count(is_collapsed.sum(), "state")} where the contingency '
            "applies: a possible collapse."
        )
    if collapse_categories:
        categories_text = "; ".join(
            f'"{name}" is {label} ({fraction * 100:.0f} %)'
            for name, label, fraction in collapse_categories[:5]
        )
        notes.append(f"Possible collapses are most frequent where {categories_text}.")
    return MissingTargets(
        values,
        is_not_applicable,
        is_collapsed,
        prior_outage,
        collapse_categories,
        tuple(notes),
        int(failed_runs.is_failed.sum()),
        failed_runs.flag_columns,
    )


def parse_prior_outage(table: pd.DataFrame, text: str | None) -> tuple[str, str] | None:
    """Return the (column, category) of a `text` such as "Line 3-4=out", or None if there is no text."""
    if not text:
        return None
    name, _, category = text.rpartition("=")
    return (name if name in table.columns else name.strip()), category.strip()


def _read_severity_values(table: pd.DataFrame, severity: str) -> FloatArray:
    """Return the `severity` column as floats; raise InputError if it is non-numeric, infinite or empty."""
    column = require_column(table, severity)
    if is_temporal(column):
        raise InputError(f'"{severity}" holds dates or times. Choose a column of numbers as the severity.')
    if is_numeric_dtype(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        text = column.astype("str").str.strip().fillna("")
        values = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if (invalid_rows := np.flatnonzero(np.isnan(values) & (text != "").to_numpy())).size:
            suffix = f" (and so in {len(invalid_rows) - 1} more)" if len(invalid_rows) > 1 else ""
            raise InputError(
                f'"{severity}" is "{text.iloc[invalid_rows[0]]}" in '
                f"{format_row_label(table.index[invalid_rows[0]])}, "
                f"not a number{suffix}. A severity must be a number or a missing value."
            )
    if (infinite_rows := np.flatnonzero(np.isinf(values))).size:
        raise InputError(
            f'"{severity}" is infinite in {format_row_label(table.index[infinite_rows[0]])}. '
            "Give a number there, or leave it empty for a collapse."
        )
    if np.isnan(values).all():
        cause = "is missing in every row" if len(table) else "has no values: the table has no rows"
        raise InputError(f'"{severity}" {cause}, so there is nothing to learn from.')
    return values


@cache_per_table
def _encode_state_columns(profile: TableProfile) -> list[_EncodedColumn]:
    """Return the categorical columns that a new state could provide."""
    max_category_count = min(_MAX_CATEGORY_COUNT, max(2, len(profile.table) / 2))
    encoded_columns = []
    for name in profile.categorical_names:
        header = parse_header(name)
        if header.is_result or header.is_severity or (header.is_scenario and header.is_identifier):
            continue
        if header.words == ("snapshot",) or len(pd.unique(profile.get_values(name))) > max_category_count:
            continue
        encoded_columns.append(_EncodedColumn(name, *encode_column_categories(profile, name)))
    return encoded_columns


def _resolve_prior_outage(table: pd.DataFrame, name: str, label: str) -> tuple[_EncodedColumn, int]:
    """Return the encoded column `name` and the code of `label`; raise InputError if either is absent."""
    encoded_column = _EncodedColumn(name, *encode_categories(require_column(table, name)))
    keys = [normalize_category(known_label) for known_label in encoded_column.labels]
    if normalize_category(label) not in keys:
        raise InputError(
            f'"{name}" is never "{label}".{format_suggestion(str(label), encoded_column.labels)}'
        )
    return encoded_column, keys.index(normalize_category(label))


def _infer_prior_outage(
    columns: list[_EncodedColumn], severity: str, is_missing: BoolArray
) -> tuple[_EncodedColumn, int] | None:
    """Return the (column, category code) that explains the most missing severities, or None.

    The column name or the category must occur in the name `severity`.
    """
    best_match = None
    max_missing_count = 0
    for encoded_column in columns:
        missing_counts = encoded_column.count_by_category(is_missing)
        solved_counts = encoded_column.total_counts - missing_counts
        for code in np.flatnonzero(
            (missing_counts > max_missing_count) & (missing_counts >= 9 * solved_counts)
        ).tolist():
            label = encoded_column.labels[code]
            names = (encoded_column.name, label, f"{encoded_column.name} {label}")
            is_named = any(is_element_named_in(name, severity) for name in names)
            if (
                is_named
                and missing_counts[code] > max_missing_count
                and normalize_category(label) not in IN_SERVICE_LABELS
            ):
                best_match = (encoded_column, code)
                max_missing_count = missing_counts[code]
    return best_match


def _is_outcome_flag(column: _EncodedColumn, is_collapsed: BoolArray, is_applicable: BoolArray) -> bool:
    """Return whether `column` is a boolean that names no element and marks exactly the collapses.

    That is a convergence flag in any language. As a collapse category it would be required of new states, and
    would suppress the regions' collapse warnings. Rare collapses keep their category, since those warnings
    might miss them.
    """
    if len(column.labels) != 2 or is_collapsed.sum() < _MIN_FLAGGED_FRACTION * is_applicable.sum():
        return False
    if not set(map(normalize_category, column.labels)) <= {*TRUE_LABELS, *FALSE_LABELS}:
        return False
    if any(map(str.isdigit, column.name)) or parse_header(column.name).terms & ELEMENT_WORDS:
        return False
    is_marked = column.codes == column.codes[np.argmax(is_collapsed)]
    return np.array_equal(is_marked & is_applicable, is_collapsed)


def _find_collapse_categories(
    columns: list[_EncodedColumn], is_collapsed: BoolArray, is_applicable: BoolArray
) -> tuple[tuple[str, str, float], ...]:
    """Return (column, category, collapse fraction) where collapses are significantly more frequent."""
    categories = []
    total_state_count = is_applicable.sum()
    total_collapse_count = is_collapsed.sum()
    overall_fraction = total_collapse_count / total_state_count
    # Multiple-comparison correction: among many categories, some collect a few collapses by chance.
    evidence_threshold = np.log(100 * max(1, sum(len(encoded_column.labels) for encoded_column in columns)))
    for encoded_column in columns:
        state_counts = encoded_column.count_by_category(is_applicable)
        collapse_counts = encoded_column.count_by_category(is_collapsed)
        fraction = collapse_counts / np.maximum(state_counts, 1)
        other_fraction = (total_collapse_count - collapse_counts) / np.maximum(
            total_state_count - state_counts, 1
        )
        is_elevated = (fraction >= 0.1) & (fraction >= np.minimum(3 * other_fraction, other_fraction + 0.4))
        is_majority_category = (2 * state_counts > total_state_count) & (fraction < 0.5)
        evidence = state_counts * _compute_kl_divergence(fraction, overall_fraction) + (
            total_state_count - state_counts
        ) * _compute_kl_divergence(other_fraction, overall_fraction)
        for code in np.flatnonzero(is_elevated & ~is_majority_category & (evidence > evidence_threshold)):
            categories.append((encoded_column.name, encoded_column.labels[code], float(fraction[code])))
    return tuple(sorted(categories, key=lambda entry: -entry[2]))


def _compute_kl_divergence(fraction: FloatArray, overall_fraction: float) -> FloatArray:
    """Return the per-state log-likelihood ratio of each `fraction` against `overall_fraction`."""
    fraction = fraction.clip(1e-12, 1 - 1e-12)
    return fraction * np.log(fraction / overall_fraction) + (1 - fraction) * np.log(
        (1 - fraction) / (1 - overall_fraction)
    )
