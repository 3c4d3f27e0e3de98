"""Detection of integer columns whose order means nothing for a severity, such as an event's number."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.table_profile import TableProfile, cache_per_table
from sevgui.data.table_sampling import count_distinct_values, is_integer_valued, sample_row_indices

_MIN_CODE_COUNT = 8  # A few thresholds separate fewer codes.
_MAX_CODE_COUNT = 2000
_MAX_SAMPLE_ROW_COUNT = 20_000
_MIN_Z_SCORE = 3.5
_MIN_ROUGHNESS = 0.6  # about 1 for codes in random order, and near 0 for a quantity


def find_integer_codes(
    profile: TableProfile, names: Collection[str], severity: FloatArray, rows: IntArray, folds: IntArray
) -> list[str]:
    """Return the columns of `names` for which adjacent integers have unrelated severities.

    `rows` are the learning rows, and `folds` their fold indices. An effect must appear in both the even and
    the odd folds, so that neither noise nor the rows of one scenario can produce it.
    """
    candidates = [name for name in _list_candidates(profile) if name in names]
    if not candidates:
        return []
    indices = sample_row_indices(len(rows), _MAX_SAMPLE_ROW_COUNT)
    is_odd = folds[indices] % 2 == 1
    if is_odd.all() or not is_odd.any():
        is_odd = np.random.default_rng(0).random(len(indices)) < 0.5
    ranks = pd.Series(severity[rows[indices]]).rank().to_numpy(np.float64)
    return [
        name for name in candidates if _is_unordered(profile.get_values(name)[rows[indices]], ranks, is_odd)
    ]


@cache_per_table
def _list_candidates(profile: TableProfile) -> list[str]:
    """Return the integer columns whose header has no unit and names no quantity."""
    names = [name for name in profile.select_numeric(profile.names) if not parse_header(name).is_quantity]
    sample = profile.extract_matrix(names, sample_row_indices(len(profile.table), 300))
    is_candidate = is_integer_valued(sample) & (count_distinct_values(sample) >= _MIN_CODE_COUNT)
    return [names[index] for index in np.flatnonzero(is_candidate).tolist()]


def _is_unordered(values: FloatArray, ranks: FloatArray, is_odd: BoolArray) -> bool:
    """Return whether the mean of `ranks` jumps between adjacent `values`, alike in both halves."""
    is_present = np.isfinite(values)
    levels, codes = np.unique(values[is_present], return_inverse=True)
    if len(levels) > _MAX_CODE_COUNT or not is_integer_valued(levels):
        return False
    cells = 2 * codes + is_odd[is_present]
    counts = np.bincount(cells, minlength=2 * len(levels)).reshape(-1, 2)
    sums = np.bincount(cells, ranks[is_present], 2 * len(levels)).reshape(-1, 2)
    is_shared = counts.min(axis=1) > 0
    if np.count_nonzero(is_shared) < _MIN_CODE_COUNT:
        return False
    means = (sums[is_shared] / counts[is_shared]).T
    steps = np.diff(means)
    # The halves have independent noise, so their covariances measure only the effect of the column.
    effect_variance = np.cov(means)[0, 1]
    step_products = steps @ steps.T / steps.shape[1]
    if effect_variance <= 0 or step_products[0, 1] / 2 < _MIN_ROUGHNESS * effect_variance:
        return False
    correlation = step_products[0, 1] / np.sqrt(step_products[0, 0] * step_products[1, 1])
    # Adjacent steps share a mean, which inflates the variance of the correlation by 1.5.
    z_score = np.arctanh(min(correlation, 0.9999)) * np.sqrt((steps.shape[1] - 3) / 1.5)
    return bool(z_score > _MIN_Z_SCORE)
