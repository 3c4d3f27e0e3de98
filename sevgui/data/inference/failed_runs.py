"""Detection of failed runs that were written as numbers: failure codes, and results that a flag disowns."""

from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.data.columns import format_category, normalize_category
from sevgui.data.inference.element_names import is_element_named_in
from sevgui.data.inference.header_keywords import are_switching_labels, parse_header, split_words
from sevgui.data.inference.keywords import (
    CONVERGED_WORD_PATTERN,
    DIVERGED_LABEL_PATTERN,
    ELEMENT_WORDS,
    FAILED_PATTERN,
    FALSE_LABELS,
    FLAG_QUALIFIER_WORDS,
    RUN_OUTCOME_WORDS,
    TRUE_LABELS,
)
from sevgui.data.inference.table_profile import TableProfile, cache_per_table, encode_column_categories
from sevgui.data.table_sampling import is_integer_valued, sample_row_indices
from sevgui.formatting import format_count

_ALL_NINES_CODES = [10.0**digit_count - offset for digit_count in range(3, 13) for offset in (1, 0.1, 0.01)]
_INTEGER_LIMITS = [2.0**bit_count - offset for bit_count in (15, 16, 31, 32, 63) for offset in (0, 1)]
_CODE_MAGNITUDES = np.array(
    [*_ALL_NINES_CODES, *_INTEGER_LIMITS, *(float(f"1e{power}") for power in range(6, 30))]
)
_FAILURE_CODES = np.unique(np.r_[_CODE_MAGNITUDES, _CODE_MAGNITUDES.astype(np.float32)])
_NEGATIVE_CODES = -np.r_[1, 9, 99, _FAILURE_CODES]
_CERTAIN_CODE_MAGNITUDE = 1e30
_OUTLIER_RANGE_FACTOR = 10
_MIN_DISTINCT_COUNT = 15  # With fewer distinct values, a severity is not continuous.
_NEIGHBOR_COUNT = 10
_MAX_CODE_COUNT = 3
_MAX_FLAG_LABEL_COUNT = 12


@dataclass(frozen=True)
class FailedRuns:
    """The rows whose severity is a number, but not a result."""

    is_failed: BoolArray
    notes: tuple[str, ...] = ()
    flag_columns: tuple[str, ...] = ()
    """The columns that say which runs failed."""


def find_failed_runs(
    profile: TableProfile, severity: str, values: FloatArray, low_is_severe: bool, is_level: bool
) -> FailedRuns:
    """Return the failed runs among `values`, which are those of the column `severity`.

    `is_level` says that it is a quantity such as a loading, for which 0 does not mean a harmless outage.
    """
    is_present = ~np.isnan(values)
    is_failed = np.zeros_like(is_present)
    notes = []
    flags = {
        name: is_flagged
        for name, is_flagged in _find_convergence_flags(profile).items()
        if name != severity and _is_flag_of(name, severity) and (is_present & ~is_flagged).any()
    }
    if low_is_severe and not flags:
        flags = _find_zero_flags(profile, severity, values)
    for name, is_flagged in flags.items():
        if disowned_count := np.count_nonzero(is_flagged & is_present & ~is_failed):
            is_failed |= is_flagged & is_present
            notes.append(
                f'"{severity}" has a number in {format_count(disowned_count, "state")} where "{name}" says '
                "that the run failed: that is taken for a missing value."
            )
    remaining_values = np.where(is_failed, np.nan, values)
    masked_values = mask_failure_codes(remaining_values)
    sign = -1 if low_is_severe else 1
    is_code = np.isnan(masked_values) & ~np.isnan(remaining_values)
    is_code |= _find_isolated_minimum(sign * masked_values)
    if is_level and not low_is_severe:
        is_code |= _find_isolated_zeros(masked_values)
    if is_code.any():
        notes.append(_format_code_note(severity, values[is_code]))
    return FailedRuns(is_failed | is_code, tuple(notes), tuple(flags))


def mask_failure_codes(values: FloatArray) -> FloatArray:
    """Return a copy of `values` with NaN for each value that is a failure code in either direction.

    That is a sentinel such as 9999 that lies more than ten times the range of the other values away from
    them, or one such as -1 in a continuous column that is otherwise never negative.
    """
    masked_values = _mask_distant_codes(values)
    is_negative = masked_values < 0
    if not is_negative.any() or not np.isin(masked_values[is_negative], _NEGATIVE_CODES).all():
        return masked_values
    other_values = np.unique(masked_values[masked_values >= 0])
    if len(other_values) < _MIN_DISTINCT_COUNT:
        return masked_values
    # Among small integers, such as tap positions, -1 is the next value. So is a single -1 after rounding.
    is_plausible = is_integer_valued(other_values) or np.count_nonzero(is_negative) == 1
    gap = other_values[0] - masked_values[is_negative].max()
    if is_plausible and gap <= other_values[_NEIGHBOR_COUNT] - other_values[0]:
        return masked_values
    return np.where(is_negative, np.nan, masked_values)


def _mask_distant_codes(values: FloatArray) -> FloatArray:
    magnitudes = abs(values)
    is_suspect = magnitudes >= _FAILURE_CODES[0]
    is_suspect[is_suspect] = np.isin(magnitudes[is_suspect], _FAILURE_CODES) | (
        magnitudes[is_suspect] >= _CERTAIN_CODE_MAGNITUDE
    )
    is_suspect |= values == -99
    regular_values = values[~is_suspect & ~np.isnan(values)]
    if not is_suspect.any() or not regular_values.size:
        return values.copy()
    low = regular_values.min()
    high = regular_values.max()
    for value in sorted(np.unique(values[is_suspect]), key=abs):
        if max(low - value, value - high) <= _OUTLIER_RANGE_FACTOR * (high - low):
            low = min(low, value)
            high = max(high, value)
    return np.where((values < low) | (values > high), np.nan, values)


def _find_isolated_minimum(values: FloatArray) -> BoolArray:
    """Return the mask of the lowest `values` if they repeat, are not 0, and lie apart from a continuum."""
    is_code = np.zeros(len(values), bool)
    minimum = np.fmin.reduce(values)
    if minimum == 0 or np.count_nonzero(values == minimum) < 2:
        return is_code
    levels, counts = np.unique(values[~np.isnan(values) & (values != 0)], return_counts=True)
    if len(levels) < _MIN_DISTINCT_COUNT + _MAX_CODE_COUNT:
        return is_code
    neighbor_count = min(_NEIGHBOR_COUNT, len(levels) // 4)
    for code_count in range(_MAX_CODE_COUNT, 0, -1):
        codes = levels[:code_count]
        neighbors = slice(code_count, code_count + neighbor_count + 1)
        # Several repeated values of the same sign as the rest are a cluster of rounded results.
        is_cluster = code_count > 1 and not codes[-1] < 0 <= levels[code_count]
        is_repeated = counts[:code_count].min() >= 2 * np.median(counts[neighbors])
        min_gap = max(np.ptp(levels[neighbors]), 0.02 * np.ptp(levels[code_count:]))
        if not is_cluster and is_repeated and levels[code_count] - codes[-1] > min_gap:
            return np.asarray(values <= codes[-1])
    return is_code


def _find_isolated_zeros(values: FloatArray) -> BoolArray:
    """Return the mask of the zeros, if the other `values` start more than half their range above 0."""
    other_values = np.unique(values[(values != 0) & ~np.isnan(values)])
    is_isolated = len(other_values) >= _MIN_DISTINCT_COUNT and other_values[0] > np.ptp(other_values) / 2
    return np.asarray((values == 0) & is_isolated)


@cache_per_table
def _find_convergence_flags(profile: TableProfile) -> dict[str, BoolArray]:
    """Return, for each column that reports the convergence of a run, the mask of the failed rows."""
    flags = {}
    sample_rows = sample_row_indices(len(profile.table), 200)
    for name in profile.names:
        header = parse_header(name)
        has_flag_header = any(map(CONVERGED_WORD_PATTERN.fullmatch, header.terms)) or (
            bool(header.terms & RUN_OUTCOME_WORDS)
            and header.terms <= RUN_OUTCOME_WORDS | FLAG_QUALIFIER_WORDS
        )
        if name not in profile.categorical_names or not (
            has_flag_header or name not in profile.numeric_names
        ):
            continue
        # Checked on a sample first, because a column of names is slow to encode.
        if len(np.unique(profile.extract_matrix([name], sample_rows))) > _MAX_FLAG_LABEL_COUNT:
            continue
        codes, labels = encode_column_categories(profile, name)
        keys = [normalize_category(label) for label in labels]
        is_failure_header = bool(FAILED_PATTERN.search(" ".join(header.words)))
        is_boolean = has_flag_header and set(keys) <= {*TRUE_LABELS, *FALSE_LABELS}
        if is_boolean:
            is_failure = [key in (TRUE_LABELS if is_failure_header else FALSE_LABELS) for key in keys]
        else:
            is_status = has_flag_header or header.terms <= FLAG_QUALIFIER_WORDS
            pattern = FAILED_PATTERN if is_status else DIVERGED_LABEL_PATTERN
            is_failure = [bool(pattern.search(" ".join(split_words(label)))) for label in labels]
        if any(is_failure):
            flags[name] = np.array([*is_failure, False])[codes]
    return flags


def _is_flag_of(flag: str, severity: str) -> bool:
    """Return whether the column `flag` names no contingency, or the one that `severity` names."""
    header = parse_header(flag)
    element_words = [
        word
        for word in header.words
        if not CONVERGED_WORD_PATTERN.fullmatch(word) and word not in RUN_OUTCOME_WORDS | FLAG_QUALIFIER_WORDS
    ]
    names_element = ":" in flag or any(word.isdigit() or word in ELEMENT_WORDS for word in element_words)
    if header.is_pre_contingency or not names_element or element_words == ["n", "1"]:
        return True
    return is_element_named_in(flag.partition(":")[2] or " ".join(element_words), severity)


def _find_zero_flags(profile: TableProfile, severity: str, values: FloatArray) -> dict[str, BoolArray]:
    """Return the two-valued columns, under any header, that mark exactly the zeros of `values`.

    The zeros must lie further from the other values than those range, as 0 pu does from a voltage.
    """
    is_zero = values == 0
    if np.count_nonzero(is_zero) < 3:
        return {}
    other_values = np.unique(values[~is_zero & ~np.isnan(values)])
    if len(other_values) < _MIN_DISTINCT_COUNT or other_values[0] <= np.ptp(other_values):
        return {}
    names = [
        name for name in profile.categorical_names if name != severity and not parse_header(name).is_cause
    ]
    rows = np.flatnonzero(is_zero)
    sample = profile.extract_matrix(names, rows[sample_row_indices(len(rows), 50)])
    flags = {}
    for index in np.flatnonzero((sample == sample[:, :1]).all(axis=1)).tolist():
        codes, labels = encode_column_categories(profile, names[index])
        is_marked = (codes == codes[rows[0]]) & ~np.isnan(values)
        if len(labels) == 2 and not are_switching_labels(labels) and np.array_equal(is_marked, is_zero):
            flags[names[index]] = is_zero
    return flags


def _format_code_note(severity: str, code_values: FloatArray) -> str:
    codes = [format_category(code) if abs(code) < 1e12 else f"{code:.7g}" for code in np.unique(code_values)]
    codes_text = " or ".join(codes[:3])
    if len(codes) > 3:
        codes_text += " or the like"
    return (
        f'"{severity}" is {codes_text} in {format_count(code_values.size, "state")}, apart from its other '
        "values: that is taken for a failure code, and so for a missing value."
    )
