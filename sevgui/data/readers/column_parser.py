"""Infer whether a text column is numeric, date or categorical, and convert its values."""

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray
from sevgui.data.inference.header_normalization import have_different_units
from sevgui.data.readers.cell_patterns import (
    MISSING_MARKER_PATTERN,
    SPREADSHEET_ERROR_PATTERN,
    STRICT_MISSING_PATTERN,
    match_texts,
    normalize_texts,
    unescape_formulas,
)
from sevgui.data.readers.date_parser import DATE_PATTERN, ParsedDates
from sevgui.data.readers.identifiers import LONG_INTEGER_PATTERN, is_list_column
from sevgui.data.readers.number_parser import ParsedNumbers
from sevgui.data.readers.read_context import ReadContext
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list

# Among integers these are identifiers, not errors: circuits 1, 2 and "1A"; outages 1, 2 and "base".
_IDENTIFIER_PATTERN = r"(?i:[a-z0-9&@]{1,2}|[a-z_]*[0-9][-a-z0-9_/+&]*|base.*|intact|n-0)"
_BINARY_CATEGORY_PATTERN = "(?i:in|out|on|off|open|closed|yes|no|true|false)"
# PSS/E's quoted names, and the spreadsheet form that preserves leading zeros
_QUOTED_PATTERN = r"""'(.*)'|="(.*)\""""
_TEXT_SAMPLE_SIZE = 100


class TextColumnParser:
    """Infers the type of one text column and converts it, parsing each distinct text once.

    At most one of `numbers` and `dates` is set. Both are None for a categorical column.
    """

    def __init__(self, name: str, column: pd.Series, is_categorical: bool = False) -> None:
        self.name = name
        self._codes, unique_values = pd.factorize(column)
        self._counts = np.bincount(self._codes + 1, minlength=len(unique_values) + 1)[1:]
        # Numeric workbook cells in a mixed column are already parsed and say nothing about the decimal mark.
        self._native_numbers = np.full(len(unique_values), np.nan)
        if column.dtype == "object":
            self._native_numbers[:] = [cell if isinstance(cell, float) else np.nan for cell in unique_values]
            unique_values = pd.Index(
                [
                    str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
                    for cell in unique_values
                ]
            )
        self.texts = normalize_texts(pd.Series(unique_values, dtype="str"))
        self.numbers: ParsedNumbers | None = None
        self.dates: ParsedDates | None = None
        self._units: list[str] = []
        is_sampled = np.arange(len(unique_values)) % (len(unique_values) // _TEXT_SAMPLE_SIZE + 1) == 0
        if self._match_texts(_QUOTED_PATTERN, is_sampled).any():
            is_quoted = self._match_texts(_QUOTED_PATTERN)
            self.texts = self.texts.mask(is_quoted, self.texts.str.removeprefix("=").str[1:-1].str.strip())
        self.texts = unescape_formulas(self.texts)
        self._is_nonempty = np.asarray(self.texts.array != "")
        if is_categorical:
            return
        if self._match_texts(f"(?i:{DATE_PATTERN})", is_sampled).any():
            is_date = self._match_texts(f"(?i:{DATE_PATTERN})")
            if self._counts[is_date].sum() > self._counts[self._find_labels(is_date)].sum():
                self.dates = ParsedDates.from_texts(self.texts)
                return
        if self._match_texts(r"[-+−–(.,]?[€$£¥₹]? ?(?:[0-9∞]|(?i:inf)).*", is_sampled).any():
            is_native = ~np.isnan(self._native_numbers)
            numbers = ParsedNumbers.from_texts(
                self.texts.mask(is_native, "0") if is_native.any() else self.texts
            )
            self.numbers = numbers if self._is_numeric_column(numbers) else None

    def _match_texts(self, pattern: str, mask: BoolArray | None = None) -> BoolArray:
        return match_texts(self.texts, pattern, mask)

    def _find_labels(self, is_value: BoolArray) -> BoolArray:
        """Return a mask of the non-empty texts that are neither in `is_value` nor missing-value markers."""
        label_mask: BoolArray = ~is_value & self._is_nonempty
        return label_mask & ~self._match_texts(MISSING_MARKER_PATTERN, label_mask)

    def _is_numeric_column(self, numbers: ParsedNumbers) -> bool:
        """Return whether the column is numeric, and store the units of its cells in `_units`."""
        is_number = numbers.is_number
        label_mask = self._find_labels(is_number)
        if not is_number.any() or is_list_column(self.texts, self.texts[label_mask]):
            return False
        are_all_integers = (
            bool(numbers.is_unmarked[is_number].all()) and not (self._native_numbers % 1 > 0).any()
        )
        if self._match_texts(
            f"{_IDENTIFIER_PATTERN}|{_BINARY_CATEGORY_PATTERN}"
            if are_all_integers
            else _BINARY_CATEGORY_PATTERN,
            label_mask,
        ).any():
            # A rare typo among many distinct numbers does not make the column categorical.
            are_labels_rare = self._counts[label_mask].sum() * 20 < self._counts.sum()
            if not (are_labels_rare and is_number.sum() * 2 > self._counts.sum()):
                return False
        # float64 would merge such long identifiers
        if are_all_integers and self._match_texts(LONG_INTEGER_PATTERN).any():
            return False
        if self._counts[is_number].sum() < self._counts[label_mask].sum() and (
            are_all_integers or label_mask.sum() > 3
        ):
            return False
        self._units = sorted(set(numbers.units[is_number]) - {""})
        return len(self._units) < 2

    def _log_unparsed_cells(self, is_unparsed: BoolArray, expected_type: str, context: ReadContext) -> None:
        """Log the non-empty cells that became missing values.

        `is_unparsed` has one item per distinct text.
        """
        is_unparsed = is_unparsed & self._is_nonempty
        if cell_count := int(self._counts[is_unparsed].sum()):
            first_row_index = int(np.argmax(self._codes == np.argmax(is_unparsed)))
            context.log_unparsed_cells(
                self.name, cell_count, expected_type, self.texts.array[is_unparsed], first_row_index
            )

    def _require_header_unit(self, cell_unit: str) -> None:
        """Raise InputError if the header has a unit other than `cell_unit`, which some cells have."""
        assert self.numbers
        if cell_unit != "*" and have_different_units(self.name, f"value [{cell_unit}]"):
            text_index = int(np.argmax(self.numbers.units == cell_unit))
            row_number = int(np.argmax(self._codes == text_index)) + 1
            raise InputError(
                f'"{self.name}" is "{self.texts.array[text_index]}" in data row {row_number:,}, which is not '
                "in the header's unit. Convert the value, or correct the header."
            )

    def to_numbers(self, decimal_marks: str, context: ReadContext) -> pd.Series:
        """Return the column as floats, with NaN for non-numeric cells.

        Ambiguous marks in `decimal_marks` are decimal.
        """
        assert self.numbers
        values = np.where(
            np.isnan(self._native_numbers), self.numbers.to_floats(decimal_marks), self._native_numbers
        )
        self._log_unparsed_cells(np.isnan(values), "number", context)
        for unit in self._units:
            self._require_header_unit(unit)
            cell_count = int(self._counts[self.numbers.units == unit].sum())
            unitless_count = int(self._counts[~np.isnan(values)].sum()) - cell_count
            context.log_change(
                f'"{self.name}": dropped the {unit} from {format_count(cell_count, "cell")}; '
                f"85 {unit} is read as 85."
                + (
                    f" Check the {format_count(unitless_count, 'number')} without it."
                    if unitless_count
                    else ""
                )
            )
        return pd.Series(np.append(values, np.nan)[self._codes])

    def to_dates(self, day_first: bool, context: ReadContext) -> pd.Series:
        """Return the column as timestamps, with NaT for invalid dates."""
        assert self.dates
        values = self.dates.to_datetimes(day_first)
        self._log_unparsed_cells(np.isnat(values), "valid date", context)
        if self.dates.has_utc_offset:
            context.log_change(f'"{self.name}": changed the times to UTC.')
        return pd.Series(np.append(values, np.array(["NaT"], values.dtype))[self._codes])

    def to_texts(self) -> pd.Series:
        """Return the column as written, except for outer spaces and quotes."""
        return pd.Series(self.texts.mask(~self._is_nonempty).array.take(self._codes, allow_fill=True))

    def to_names(self) -> pd.Series:
        """Return the column as integers if they are written in the same way, else as written."""
        if self._codes.min() >= 0 and self._match_texts("0|-?[1-9][0-9]{0,14}").all():
            return self.to_texts().astype(np.int64)
        return self.to_texts()

    def to_categories(self, context: ReadContext) -> pd.Series:
        """Return the column as categories, each in its most frequent spelling.

        A column of only "true" and "false" becomes boolean, and one of only missing-value markers becomes
        NaN.
        """
        missing_pattern = (
            MISSING_MARKER_PATTERN
            if context.format_defaults.is_numeric_column(self.name)
            else STRICT_MISSING_PATTERN
        )
        is_missing = self._match_texts(f"(?:{missing_pattern})?")
        if is_missing.all():
            self._log_unparsed_cells(is_missing, "value", context)
            return pd.Series(np.full(len(self._codes), np.nan))
        is_missing = self._match_texts(f"(?:{SPREADSHEET_ERROR_PATTERN})?")
        self._log_unparsed_cells(is_missing, "value", context)
        if self._units:
            context.log_change(
                f'"{self.name}": kept as text, because it mixes the units {format_quoted_list(self._units)}.'
            )
        keys = self.texts.str.lower().mask(is_missing)
        if set(keys.head(9)) <= {"true", "false"} and len(keys) < 9 and self._codes.min() >= 0:
            return pd.Series((keys == "true").to_numpy()[self._codes])
        labels = self.texts.mask(is_missing)
        if not keys.dropna().is_unique:
            spelling_counts = pd.Series(self._counts).groupby(labels, sort=False).transform("sum")
            order = spelling_counts.sort_values(ascending=False, kind="stable").index
            labels = labels[order].groupby(keys[order], sort=False).transform("first").sort_index()
            if (is_respelled := ((labels != self.texts) & ~is_missing).to_numpy()).any():
                context.log_change(
                    f'"{self.name}": merged other spellings of '
                    f"{format_quoted_list(labels[is_respelled].unique(), 3)}, "
                    f"in {format_count(int(self._counts[is_respelled].sum()), 'cell')}."
                )
        return pd.Series(labels.array.take(self._codes, allow_fill=True))
