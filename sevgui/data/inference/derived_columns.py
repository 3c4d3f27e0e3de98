"""Detection, from values alone, of columns that were computed from a severity.

With the rows sorted by severity, such a column changes rarely (a flag) or monotonically (a copy or a
function).
"""

from collections.abc import Sequence
from enum import Enum
from math import lgamma, log

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.inference.table_profile import TableProfile
from sevgui.data.table_sampling import (
    count_distinct_values,
    sample_row_indices,
    select_spaced_indices,
)

_MAX_BAND_COUNT = 20
_MIN_DISTINCT_SEVERITIES = 10  # With fewer distinct values, every causal column looks like a flag.
_LOG_SIGNIFICANCE_LEVEL = log(1e-5)


class DerivationKind(Enum):
    """How a column depends on the severity. Each value is a message template."""

    FLAG = "it only tells in which band {} lies"
    COPY = "it is {} in another unit"
    FUNCTION = "it is computed from {}"


def find_derived_columns(
    profile: TableProfile, severity: FloatArray, names: Sequence[str]
) -> dict[str, DerivationKind]:
    """Return the derivation kind of each column of `names` that is computed from `severity`."""
    finite_rows = np.flatnonzero(np.isfinite(severity))
    if not names or len(finite_rows) < _MIN_DISTINCT_SEVERITIES:
        return {}
    order = finite_rows[np.argsort(severity[finite_rows])]
    sorted_severity = severity[order]
    start_indices = np.flatnonzero(np.r_[True, sorted_severity[1:] > sorted_severity[:-1]])
    if len(start_indices) < _MIN_DISTINCT_SEVERITIES:
        return {}
    derivations = {}
    for name in _screen_candidates(profile, names, order[start_indices]):
        values = profile.get_values(name)[order]
        derivation = _classify_derivation(
            values, sorted_severity[start_indices], start_indices, name in profile.numeric_names
        )
        if derivation:
            derivations[name] = derivation
    return derivations


def has_associated_column(profile: TableProfile, severity: FloatArray, names: Sequence[str]) -> bool:
    """Return whether `severity` differs significantly between the values, or octiles, of any column."""
    finite_rows = np.flatnonzero(np.isfinite(severity))
    rows = finite_rows[sample_row_indices(len(finite_rows), 2000)]
    ranks = pd.Series(severity[rows]).rank().to_numpy()
    ranks = (ranks - ranks.mean()) / ranks.std()
    for values in profile.extract_matrix(names, rows):
        bin_codes = pd.factorize(values, use_na_sentinel=False)[0]
        if bin_codes.max() >= len(rows) / 10:
            bin_codes = pd.factorize(np.searchsorted(np.sort(values), values) * 8 // len(rows))[0]
        chi_squared = (np.bincount(bin_codes, ranks) ** 2 / np.bincount(bin_codes)).sum()
        if chi_squared > 11 + 2 * bin_codes.max() + 2.5 * log(len(names)):
            return True
    return False


def _screen_candidates(profile: TableProfile, names: Sequence[str], sorted_rows: IntArray) -> list[str]:
    """Return the columns whose sample justifies a full check.

    Both tails of `sorted_rows` are sampled, because the thresholds of flags lie there.
    """
    indices = np.arange(len(sorted_rows))
    sample = profile.extract_matrix(
        names,
        sorted_rows[
            np.unique(np.r_[indices[:30], select_spaced_indices(len(sorted_rows), 200), indices[-30:]])
        ],
    )
    level_counts = count_distinct_values(sample) + np.isnan(sample).any(axis=1)
    change_counts = _is_different(sample[:, 1:], sample[:, :-1]).sum(axis=1)
    is_rising = sample[:, 1:] > sample[:, :-1]
    is_falling = sample[:, 1:] < sample[:, :-1]
    reversal_counts = (is_rising[:, 1:] & is_falling[:, :-1]).sum(axis=1) + (
        is_falling[:, 1:] & is_rising[:, :-1]
    ).sum(axis=1)
    is_candidate = np.where(
        level_counts <= _MAX_BAND_COUNT, change_counts <= 2 * level_counts, reversal_counts <= 1
    )
    return [names[index] for index in np.flatnonzero(is_candidate).tolist()]


def _is_different(first: FloatArray, second: FloatArray) -> BoolArray:
    """Return element-wise inequality; two NaNs are equal."""
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))


def _classify_derivation(
    values: FloatArray, severities: FloatArray, start_indices: IntArray, is_numeric_column: bool
) -> DerivationKind | None:
    """Return how `values` derives from the severity, or None.

    `values` is sorted by severity; each of the distinct `severities` begins at its entry in `start_indices`.
    """
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    if len(levels) <= _MAX_BAND_COUNT:
        return DerivationKind.FLAG if _is_flag(codes, severities, start_indices) else None
    is_finite = np.isfinite(values[start_indices])
    values = values[start_indices][is_finite]
    severities = severities[is_finite]
    differences = np.diff(values)
    edge_indices = np.flatnonzero(differences) + 1
    # One change of direction is allowed, for an absolute value or a square.
    if (
        not is_numeric_column
        or len(edge_indices) < _MAX_BAND_COUNT
        or np.count_nonzero(np.diff(differences[edge_indices - 1] > 0)) > 1
    ):
        return None
    if np.median(np.diff(edge_indices)) > 7 and _has_gaps_at_edges(severities, edge_indices):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        is_linear = abs(np.corrcoef(values, severities)[0, 1]) > 0.999
    return DerivationKind.COPY if is_linear else DerivationKind.FUNCTION


def _is_flag(codes: IntArray, severities: FloatArray, start_indices: IntArray) -> bool:
    """Return whether `codes`, sorted by severity, only encode bands of the severity."""
    # A rounded severity that equals a threshold occurs with the codes of both adjacent bands.
    is_pure = np.minimum.reduceat(codes, start_indices) == np.maximum.reduceat(codes, start_indices)
    band_codes = codes[start_indices][is_pure]
    edge_indices = np.flatnonzero(np.diff(band_codes)) + 1
    if not 0 < len(edge_indices) <= 2 * codes.max() or np.count_nonzero(~is_pure) > len(edge_indices):
        return False
    counts = np.bincount(codes[np.repeat(is_pure, np.diff(np.r_[start_indices, len(codes)]))])
    log_permutation_count = lgamma(counts.sum() + 1) - sum(lgamma(count + 1) for count in counts)
    is_insignificant = (len(edge_indices) - 1) * log(len(band_codes)) + log(
        2
    ) - log_permutation_count > _LOG_SIGNIFICANCE_LEVEL
    return not is_insignificant and not _has_gaps_at_edges(severities[is_pure], edge_indices)


def _has_gaps_at_edges(severities: FloatArray, edge_indices: IntArray) -> bool:
    """Return whether the severities have a gap at most of `edge_indices`.

    A causal category leaves gaps between its severities; a threshold applied to the severity does not.
    """
    bands = np.split(severities, edge_indices)
    gap_count = 0
    for index in select_spaced_indices(len(edge_indices), _MAX_BAND_COUNT):
        lower_band = bands[index]
        upper_band = bands[index + 1]
        if _is_cap_edge(lower_band, upper_band) or _is_cap_edge(-upper_band[::-1], -lower_band[::-1]):
            continue
        typical_spacing = max(_compute_mean_spacing(lower_band), _compute_mean_spacing(upper_band))
        lower_offset = min(5, len(lower_band) // 4)
        upper_offset = min(5, len(upper_band) // 4)
        edge_spacing = (upper_band[upper_offset] - lower_band[-1 - lower_offset]) / (
            upper_offset + lower_offset + 1
        )
        gap_count += bool(
            edge_spacing > 2.2 * typical_spacing or upper_band[0] - lower_band[-1] > 7 * typical_spacing
        )
    return gap_count > min(len(edge_indices), _MAX_BAND_COUNT) / 2


def _is_cap_edge(wide_band: FloatArray, capped_band: FloatArray) -> bool:
    """Return whether `wide_band` runs up to a cap, at which the severities of `capped_band` are crowded.

    Both are sorted, and `capped_band` is the higher. Severities can thin out towards a cap, so the gap is
    compared with the spacing next to it.
    """
    is_exact_cap = len(capped_band) == 1 and capped_band[0] != 0  # 0 is the result of a harmless outage
    if len(wide_band) < 40 or not (is_exact_cap or len(capped_band) > 10):
        return False
    gap = capped_band[0] - wide_band[-1]
    wide_span = wide_band[-1] - wide_band[-11]
    is_crowded = np.ptp(capped_band) < 0.05 * np.ptp(wide_band) and np.ptp(capped_band[:11]) < wide_span / 20
    return bool(is_crowded and gap < min(2 * wide_span, 0.1 * np.ptp(wide_band)))


def _compute_mean_spacing(band: FloatArray) -> float:
    """Return the mean distance between adjacent values in the middle half of `band`."""
    middle_half = band[len(band) // 4 : len(band) - len(band) // 4]
    return float(middle_half[-1] - middle_half[0]) / max(len(middle_half) - 1, 1)
