"""Parse dates with the year, day or month first, with month numbers or names, and with an optional time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sevgui.array_types import BoolArray, FloatArray

_MONTH_PREFIXES = [
    "jan|ene|gen|jän",
    "feb|fév|fev",
    "mar|mär|mrz",
    "apr|avr|abr",
    "may|mai|mag",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|ott",
    "nov",
    "dec|dez|déc|dic",
]
_MONTH_PATTERN = rf"(?:{'|'.join(_MONTH_PREFIXES)})[a-zéû]{{0,6}}\.?"
_DIGITS = "[0-9]{1,2}"
_YEAR_PATTERN = "(?:19|20|21)[0-9]{2}"
_TIME_PATTERN = (
    rf"(?:(?:T|,? )(?P<hour>{_DIGITS}):(?P<minute>[0-9]{{2}})(?::(?P<second>[0-9]{{2}}(?:[.,][0-9]+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|(?P<zone>[-+][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?"
)
# A two-digit year requires slashes or zero padding, so that branch 4-5-12 and section 1.2.10 are not dates.
_DATE_FORMATS = [
    rf"{_YEAR_PATTERN}[-/.]{_DIGITS}[-/.]{_DIGITS}",
    rf"{_DIGITS}[-/.]{_DIGITS}[-/.]{_YEAR_PATTERN}",
    rf"{_DIGITS}/{_DIGITS}/[0-9]{{2}}|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}",
    rf"{_DIGITS}\.?[-/ ]?{_MONTH_PATTERN}[-/ ]?(?:{_YEAR_PATTERN}|[0-9]{{2}})",
    rf"{_MONTH_PATTERN} {_DIGITS},? {_YEAR_PATTERN}",
]
DATE_PATTERN = rf"(?P<day>{'|'.join(_DATE_FORMATS)}){_TIME_PATTERN}"
_DATE_PARTS_PATTERN = (
    r"(?P<first>[0-9]+|[^-0-9/., ]+)[-/., ]*(?P<second>[0-9]+|[^-0-9/., ]+)[-/., ]*(?P<third>[0-9]+)"
)


@dataclass(frozen=True, eq=False)
class ParsedDates:
    """The date and time components of a series of texts.

    Each array has one item per text. The date components are NaN where the text is not a date.
    """

    first_field: FloatArray
    second_field: FloatArray
    year: FloatArray
    time_seconds: FloatArray
    is_order_unknown: BoolArray  # where False, `first_field` is the day
    is_dot_separated: bool
    has_utc_offset: bool

    @classmethod
    def from_texts(cls, texts: pd.Series) -> ParsedDates:
        groups = _extract_groups(texts, f"(?i)^{DATE_PATTERN}$")
        parts = _extract_groups(groups["day"], _DATE_PARTS_PATTERN)
        first, second, third = (_parse_floats(parts[name]) for name in parts)
        is_year_first = first > 999
        is_month_name_first = np.isnan(first)
        is_month_name_second = np.isnan(second)
        year = np.where(is_year_first, first, third)
        year += np.where(year < 69, 2000, np.where(year < 100, 1900, 0))
        month = np.where(
            is_month_name_first,
            _parse_month_names(parts["first"]),
            np.where(is_month_name_second, _parse_month_names(parts["second"]), second),
        )
        day = np.where(is_year_first, third, np.where(is_month_name_first, second, first))
        hour, minute, second, offset_hours, offset_minutes = (
            np.nan_to_num(_parse_floats(groups[name]))
            for name in ("hour", "minute", "second", "zone", "zone_minute")
        )
        meridiem = groups["half"].str.lower()
        hour = np.where(meridiem.isin(["am", "pm"]), hour % 12 + 12 * (meridiem == "pm"), hour)
        time_seconds = (
            (hour - offset_hours) * 3600 + (minute - np.copysign(offset_minutes, offset_hours)) * 60 + second
        )
        time_seconds[(hour > 24) | (minute > 59)] = np.nan
        is_order_unknown = ~(is_year_first | is_month_name_first | is_month_name_second)
        is_dot_separated = bool(groups["day"][is_order_unknown].str.contains(".", regex=False).all())
        return cls(
            day, month, year, time_seconds, is_order_unknown, is_dot_separated, bool(offset_hours.any())
        )

    @property
    def day_first_evidence(self) -> set[bool]:
        """Contains True if some date must be day first, and False if some must be month first."""
        first_field = self.first_field[self.is_order_unknown]
        second_field = self.second_field[self.is_order_unknown]
        return {
            is_day_first
            for is_day_first, days in ((True, first_field), (False, second_field))
            if (days > 12).any()
        }

    @property
    def is_ambiguous(self) -> BoolArray:
        """A mask of the dates whose value depends on the order of day and month."""
        return np.asarray(self.is_order_unknown & (self.first_field != self.second_field))

    def to_datetimes(self, day_first: bool) -> NDArray[np.datetime64]:
        """Return the timestamps, with NaT for invalid dates.

        `day_first` applies where the order is unknown.
        """
        is_swapped = self.is_order_unknown & (not day_first)
        day = np.where(is_swapped, self.second_field, self.first_field)
        month = np.where(is_swapped, self.first_field, self.second_field)
        dates = pd.to_datetime(pd.DataFrame({"year": self.year, "month": month, "day": day}), errors="coerce")
        return np.asarray(
            dates.to_numpy("datetime64[us]") + np.round(self.time_seconds * 1e6).astype("timedelta64[us]")
        )


def _extract_groups(texts: pd.Series, pattern: str) -> dict[str, pd.Series]:
    """Return the text that each named group of `pattern` captures in `texts`."""
    matches = pc.extract_regex(pa.array(texts), pattern)
    return {
        group.name: pd.Series(pc.struct_field(matches, group.name), dtype="str") for group in matches.type
    }


def _parse_floats(texts: pd.Series) -> FloatArray:
    digits = texts.where(texts.str.contains("[0-9]")).str.replace(",", ".").str.removeprefix("+")
    return np.asarray(digits.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan), np.float64)


def _parse_month_names(texts: pd.Series) -> FloatArray:
    """Return the month number (1 to 12) of each text, or NaN if it is not a month name."""
    codes, month_names = pd.factorize(texts.str.lower())
    prefixes = [
        (prefix, month_number)
        for month_number, month in enumerate(_MONTH_PREFIXES, 1)
        for prefix in month.split("|")
    ]
    month_numbers = [
        next((month_number for prefix, month_number in prefixes if month_name.startswith(prefix)), np.nan)
        for month_name in month_names
    ]
    return np.array([*month_numbers, np.nan])[codes]
