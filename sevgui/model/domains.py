"""The learned range or categories of each attribute, and the encoding of values for the engine."""

from collections.abc import Hashable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, groupby
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from sevgui.array_types import FloatArray, IntArray
from sevgui.data.columns import is_numeric, normalize_category, split_unit
from sevgui.data.inference.table_profile import TableProfile, encode_column_categories
from sevgui.data.readers.cell_patterns import normalize_texts
from sevgui.data.readers.number_parser import ParsedNumbers, parse_column_value
from sevgui.data.table_sampling import extract_numeric_matrix, get_column_indices
from sevgui.engine.prediction_kernels import recode_values
from sevgui.errors import InputError
from sevgui.formatting import format_row_label
from sevgui.model.number_formatting import NumberFormatter, append_unit
from sevgui.progress import ProgressCallback

UNKNOWN_CATEGORY = -2.0  # the code of a category that no learning state had
MAX_CATEGORIES = 100_000
_MAX_CATEGORIES_FOR_RECODING = 8
_CELLS_PER_BATCH = 100_000


@dataclass(frozen=True)
class AttributeDomain:
    """The values that one attribute had in the learning set: its categories, or its range `low` to `high`."""

    name: str
    categories: tuple[str, ...] | None = None  # None for a numeric attribute
    low: float = np.nan
    high: float = np.nan

    @property
    def is_categorical(self) -> bool:
        return self.categories is not None

    @cached_property
    def label(self) -> str:
        """The name without its unit."""
        return self.name if self.is_categorical else split_unit(self.name)[0]

    @cached_property
    def unit(self) -> str:
        return "" if self.is_categorical else split_unit(self.name)[1]

    @property
    def formatter(self) -> NumberFormatter:
        return NumberFormatter((self.high / 10 - self.low / 10), self.unit)

    @cached_property
    def range_text(self) -> str:
        if np.isnan(self.low):
            return "always missing"
        if self.low == self.high:
            return append_unit(f"always {self.low:.6g}", self.unit)
        return self.formatter.format_range(self.low, self.high)

    def encode_column(self, column: pd.Series) -> FloatArray:
        """Return `column` as floats: numbers unchanged, categories as codes, missing values as NaN."""
        if self.categories is None:
            return parse_numeric_column(column)
        if is_numeric(column) and len(self.categories) <= _MAX_CATEGORIES_FOR_RECODING:
            codes = {
                number: code for number, code in self._category_codes.items() if isinstance(number, float)
            }
            return recode_values(parse_numeric_column(column), codes, UNKNOWN_CATEGORY)
        # much faster than pd.factorize for one state
        value_indices, distinct_values = column.array.factorize()
        return np.array([*map(self.encode_category, distinct_values), np.nan])[np.asarray(value_indices)]

    def encode_leniently(self, column: pd.Series) -> tuple[FloatArray, IntArray]:
        """Return the encoded `column`, with NaN for text that is not a number, and that text's indices."""
        try:
            return self.encode_column(column), np.zeros(0, np.int64)
        except InputError:
            cell_indices, cells = pd.factorize(column)
        texts = pd.Series([str(cell) for cell in cells], dtype="str")
        # Text is rejected in bulk, because parse_number is slow to reject it.
        is_parsable = ParsedNumbers.from_texts(normalize_texts(texts)).is_number
        numbers = np.full(len(cells) + 1, np.nan)  # the last item is for missing values
        is_invalid = np.append(texts.str.strip() != "", False)
        for index, cell in enumerate(cells):
            if is_parsable[index] or isinstance(cell, Real):
                with suppress(InputError):
                    numbers[index] = self.encode_value(cell)
                    is_invalid[index] = False
        return numbers[cell_indices], np.flatnonzero(is_invalid[cell_indices])

    def encode_value(self, value: Any) -> float:
        """Encode one value as `encode_column` encodes a column. None is a missing value."""
        if value is None:
            return np.nan
        if self.categories is not None:
            return self.encode_category(value)
        if isinstance(value, float | Real):
            return float(value)
        try:
            return parse_column_value(str(value), self.name) if str(value).strip() else np.nan
        except InputError:
            raise InputError(f'"{self.name}" is "{value}", not a number.') from None

    def encode_from_table(self, states: pd.DataFrame) -> FloatArray:
        """Return this attribute's encoded column of `states`; NaN where it is absent or not a number."""
        if self.name not in states.columns:
            return np.full(len(states), np.nan)
        return self.encode_leniently(states[self.name])[0]

    def encode_category(self, category: Hashable) -> float:
        """Return the code of `category`: NaN if it is missing, UNKNOWN_CATEGORY if it was not learned."""
        if isinstance(category, str) and category in self._category_codes:
            return self._category_codes[category]
        key = normalize_category(category)
        if not key:
            return np.nan
        if key not in self._category_codes:
            with suppress(ValueError):
                return self._category_codes.get(float(key), UNKNOWN_CATEGORY)
        return self._category_codes.get(key, UNKNOWN_CATEGORY)

    @cached_property
    def _category_codes(self) -> dict[str | float, float]:
        """Codes by normalized text, and by value for numeric categories, so that 1, 1.0 and True match."""
        codes: dict[str | float, float] = {}
        for code, category in enumerate(self.categories or ()):
            key = normalize_category(category)
            codes[key] = code
            with suppress(ValueError):
                codes.setdefault(float({"true": "1", "false": "0"}.get(key, key)), code)
        if codes.keys() <= {"0", "1", 0.0, 1.0}:
            codes |= {
                boolean_text: codes[digit]
                for boolean_text, digit in (("false", "0"), ("true", "1"))
                if digit in codes
            }
        return codes


def fit_domains(
    profile: TableProfile,
    names: Sequence[str],
    numeric_names: Set[str],
    learning_rows: IntArray,
    progress: ProgressCallback,
) -> tuple[tuple[AttributeDomain, ...], FloatArray]:
    """Return the domains of the columns `names`, and their encoded values with a row for each column.

    Columns not in `numeric_names` are categorical. Raise InputError for an infinite value.
    """
    table = profile.table
    values = np.empty((len(names), len(table)))
    domains: list[AttributeDomain] = []
    row_selection = slice(None) if len(learning_rows) == len(table) else learning_rows
    numeric_dtype_names = numeric_names & profile.numeric_names
    column_indices = get_column_indices(table, names)
    # Fetching a short column from pandas costs more than reading it, so adjacent columns are read in batches.
    for has_numeric_dtype, adjacent_names in groupby(names, numeric_dtype_names.__contains__):
        for batch_names in batched(
            adjacent_names, 1 + _CELLS_PER_BATCH // len(table) if has_numeric_dtype else 1, strict=False
        ):
            progress(len(domains) / len(names), "Reading the attributes")
            batch_slice = slice(len(domains), len(domains) + len(batch_names))
            batch_values = values[batch_slice]
            if batch_names[1:]:
                batch_values[:] = extract_numeric_matrix(table, column_indices[batch_slice])
                domains += _build_numeric_domains(batch_names, batch_values[:, row_selection])
            else:
                domain, batch_values[0] = fit_domain(
                    profile, batch_names[0], batch_names[0] not in numeric_names, row_selection
                )
                domains.append(domain)
            if (is_infinite := np.isinf(batch_values)).any():
                attribute_index, row_index = np.argwhere(is_infinite)[0]
                row_label = format_row_label(table.index[row_index])
                raise InputError(
                    f'"{batch_names[attribute_index]}" is infinite in {row_label}. '
                    "Give a number there, or leave the cell empty."
                )
    return tuple(domains), values


def fit_domain(
    profile: TableProfile, name: str, is_categorical: bool, learning_rows: IntArray | slice
) -> tuple[AttributeDomain, FloatArray]:
    """Return the domain of column `name` over `learning_rows`, and the encoded values of all rows."""
    if name in profile.temporal_names:
        raise InputError(f'"{name}" holds dates or times, which a tree cannot test. Leave it out.')
    if is_categorical:
        codes, labels = encode_column_categories(profile, name)
        learned_codes = np.flatnonzero(np.bincount(codes[learning_rows] + 1, minlength=len(labels) + 1)[1:])
        if len(learned_codes) > MAX_CATEGORIES:
            raise InputError(
                f'"{name}" has {len(learned_codes):,} statuses; the limit is {MAX_CATEGORIES:,}. '
                "Leave it out."
            )
        code_mapping = np.append(np.full(len(labels), UNKNOWN_CATEGORY), np.nan)
        code_mapping[learned_codes] = np.arange(len(learned_codes))
        return AttributeDomain(name, tuple(labels[code] for code in learned_codes)), code_mapping[codes]
    values = parse_numeric_column(profile.table[name])
    return _build_numeric_domains([name], values[np.newaxis, learning_rows])[0], values


def _build_numeric_domains(names: Sequence[str], learning_values: FloatArray) -> list[AttributeDomain]:
    """Return a domain for each row of `learning_values`, from its minimum and maximum, ignoring NaN."""
    lows = np.fmin.reduce(learning_values, axis=1).tolist()
    highs = np.fmax.reduce(learning_values, axis=1).tolist()
    return [
        AttributeDomain(name, None, low, high) for name, low, high in zip(names, lows, highs, strict=True)
    ]


def parse_numeric_column(column: pd.Series) -> FloatArray:
    """Return `column` as floats, with NaN for missing values.

    Raise InputError for text that is not a number.
    """
    if column.dtype == np.float64:
        return column.to_numpy()
    if is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    cell_indices, distinct_cells = pd.factorize(column)
    numbers = np.full(len(distinct_cells) + 1, np.nan)
    for cell_index, cell in enumerate(distinct_cells):
        try:
            if str(cell).strip():
                numbers[cell_index] = parse_column_value(str(cell), str(column.name))
        except InputError:
            row_label = format_row_label(column.index[int(np.argmax(cell_indices == cell_index))])
            raise InputError(f'"{column.name}" is "{cell}" in {row_label}, not a number.') from None
    return numbers[cell_indices]
