"""Detection of date and time columns, and of the day of each row."""

import datetime
import re

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray
from sevgui.data.columns import is_numeric, is_temporal
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import DAY_WORDS
from sevgui.data.table_sampling import is_integer_valued, sample_row_indices, to_float_array

_MONTH_PATTERN = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_PATTERN = (
    r"(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?"
    r"|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d"
    r"|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    r"|(?:19|20)\d\d[年년] ?\d\d?[月월] ?\d\d?[日일]"
    r"|(?:19|20)\d\d[01]\d[0-3]\d"
    rf"|\d\d?[-. ]*{_MONTH_PATTERN}[- ]*\d\d(?:\d\d)?"
    rf"|{_MONTH_PATTERN} \d\d?,? \d{{4}}"
)
# Requires a following time: 10-11-12 alone is a three-winding transformer.
_SHORT_DATE_PATTERN = r"\d\d?-\d\d?-\d\d"
_DATE_PREFIX_PATTERN = re.compile(
    rf"(?i)^\s*(?:[a-z]{{2,10}}\.?,? )?(?:({_DATE_PATTERN})(?:$|[\sT_,])|({_SHORT_DATE_PATTERN})\s+\d\d?:)"
)
_TIME_OF_DAY_PATTERN = re.compile(r"(?i)\s*\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]m)?\s*$")
_SECONDS_PER_DAY = 86_400
_UNITS_PER_DAY = {"s": _SECONDS_PER_DAY, "min": 1440, "h": 24}


def is_time_column(column: pd.Series) -> bool:
    """Return whether `column` contains dates or times of day, as datetimes, text or numbers."""
    if is_temporal(column):
        return True
    if is_numeric(column):
        if not parse_header(column.name).is_time:
            return False
        return compute_day_ids(column) is not None or (column.is_monotonic_increasing and column.is_unique)
    return _is_mostly_matching(column, _DATE_PREFIX_PATTERN) or _is_mostly_matching(
        column, _TIME_OF_DAY_PATTERN
    )


def is_day_column(column: pd.Series) -> bool:
    """Return whether `column` is named "Day", and holds dates or day numbers rather than days of the week."""
    return parse_header(column.name).words == ("day",) and compute_day_ids(column) is not None


def compute_day_ids(column: pd.Series) -> FloatArray | None:
    """Return an ID per row that is equal within a day (NaN if unknown), or None if `column` has no dates."""
    if is_temporal(column):
        if column.dtype.kind == "m":
            return to_float_array(column.dt.days)
        return to_float_array(column.dt.tz_localize(None).dt.normalize())
    if is_numeric(column):
        return _compute_numeric_day_ids(column) if parse_header(column.name).is_time else None
    if not _is_mostly_matching(column, _DATE_PREFIX_PATTERN):
        return None
    # Dropping the minutes leaves far fewer distinct strings for the slow pattern.
    codes, truncated_texts = pd.factorize(column.astype("str").str.replace(r":\d.*", ":", regex=True))
    # Equal date strings are the same day, so the order of day and month is irrelevant.
    day_ids = to_float_array(
        pd.Series(truncated_texts).str.replace(_DATE_PREFIX_PATTERN.pattern + ".*", r"\1\2", regex=True)
    )
    return np.append(day_ids, np.nan)[codes]


def _compute_numeric_day_ids(column: pd.Series) -> FloatArray | None:
    """Return day IDs for numeric timestamps, with the scale inferred from range and header, or None."""
    values = to_float_array(column)
    present_values = values[np.isfinite(values)]
    if not present_values.size:
        return None
    scales = [  # (min_value, max_value, units_per_day)
        (2e4, 8e4, 1),  # spreadsheet serial dates
        (7e5, 8e5, 1),  # MATLAB serial dates
        (19e6, 21e6, 1),  # 20240131
        (3e8, 4e9, _SECONDS_PER_DAY),
        (3e11, 4e12, 1000 * _SECONDS_PER_DAY),
    ]
    for min_value, max_value, units_per_day in scales:
        if min_value <= present_values.min() and present_values.max() <= max_value:
            return np.floor(values / units_per_day)
    header = parse_header(column.name)
    if "hour" in header.terms:
        return np.floor((values - present_values.min()) / 24) if np.ptp(present_values) > 48 else None
    if header.unit in _UNITS_PER_DAY and column.is_monotonic_increasing:
        return np.floor(values / _UNITS_PER_DAY[header.unit])
    # Up to seven distinct values from 0 to 7 are days of the week, which are attributes.
    day_numbers = np.unique(present_values)
    is_weekday = len(day_numbers) <= 7 and day_numbers.max() <= 7
    is_day_counter = header.terms & DAY_WORDS and "time" not in header.terms
    return values if is_day_counter and is_integer_valued(present_values) and not is_weekday else None


def _is_mostly_matching(column: pd.Series, pattern: re.Pattern[str]) -> bool:
    """Return whether more than 80 % of a sample of the non-missing cells match `pattern`."""

    def match_cells(cells: pd.Series) -> list[bool]:
        present_values = cells.dropna().tolist()
        return [
            isinstance(cell, str | datetime.date | datetime.time) and bool(pattern.match(str(cell)))
            for cell in present_values
        ]

    first_matches = match_cells(column.iloc[:5])
    if first_matches and not any(first_matches):
        return False
    sample_matches = match_cells(column.take(sample_row_indices(len(column), 100)))
    return sum(sample_matches) > 0.8 * len(sample_matches)
