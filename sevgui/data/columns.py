"""Column helpers shared by all layers: names, units, data types and categories."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from sevgui.array_types import IntArray
from sevgui.errors import InputError, format_suggestion

NamedTable = tuple[str, pd.DataFrame]
"""(file name, table)."""
_Dtype = np.dtype | ExtensionDtype
_KNOWN_UNIT_PATTERN = (
    r"(?:[kMGm]?(?:Wh?|VAr?h?|var|V|A|Hz)|p\.?u\.?|%|m?s|min|h|deg|rad|°C?|K|Ohm|Ω|m/s|km|m?bar)"
)
UNIT_PATTERNS = [
    re.compile(r"\s*\[([^\[\]]*[^\[\]\d][^\[\]]*)\]\s*$"),
    # Outside trailing square brackets, accept known units only: "(north)" and "Tag[Pgn]" are part of the
    # name.
    re.compile(rf"\s+in\s+({_KNOWN_UNIT_PATTERN})\s*$", re.IGNORECASE),
    re.compile(rf"\s*[\[(]({_KNOWN_UNIT_PATTERN})[\])]", re.IGNORECASE),
]


def split_unit(column_name: str) -> tuple[str, str]:
    """Return (name, unit); the unit is "" if `column_name` has none.

    "Q reserve [Mvar]", "Q reserve (Mvar)" and "Q reserve in Mvar" all give ("Q reserve", "Mvar").
    """
    for pattern in UNIT_PATTERNS:
        if (match := pattern.search(column_name)) and match.start():
            return (column_name[: match.start()] + column_name[match.end() :]).strip(), match[1].strip()
    return column_name, ""


def quote_name(name: str, quote_character: str = '"') -> str:
    """Return `name` quoted for a formula: with double quotes a column, with single quotes a category."""
    return quote_character + name.replace(quote_character, quote_character * 2) + quote_character


def is_temporal(column: pd.Series | _Dtype) -> bool:
    """Return whether a column or dtype is datetime or timedelta."""
    return (column.dtype if isinstance(column, pd.Series) else column).kind in "mM"


def is_numeric(column: pd.Series | _Dtype) -> bool:
    """Return whether a column or dtype is numeric and not boolean."""
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def format_category(value: Hashable) -> str:
    """Return the display label of a category: stripped of whitespace, and "3" for 3.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def normalize_category(value: Hashable) -> str:
    """Return a case-insensitive key that is equal for all spellings of a category."""
    return format_category(value).casefold()


def encode_categories(column: pd.Series) -> tuple[IntArray, list[str]]:
    """Return each row's index into the sorted category labels (-1 if missing), and those labels."""
    codes, unique_values = pd.factorize(column)
    keys = [normalize_category(value) for value in unique_values]
    labels: dict[str, str] = {}
    for key, value in zip(keys, unique_values, strict=True):
        if key:
            labels.setdefault(key, format_category(value))
    index_by_key = {key: index for index, key in enumerate(sorted(labels, key=_get_natural_sort_key))}
    sorted_codes = np.array([*(index_by_key.get(key, -1) for key in keys), -1], dtype=np.intp)
    return sorted_codes[codes], [labels[key] for key in index_by_key]


def _get_natural_sort_key(text: str) -> tuple[str, str]:
    """Return a key that sorts "bus 9" before "bus 10"."""
    return re.sub(r"\d+", lambda match: match[0].zfill(20), text), text


def require_column(table: pd.DataFrame, name: str, table_name: str = "the table") -> pd.Series:
    """Return the column `name`; raise InputError with a spelling hint if `table` lacks it."""
    if name not in table.columns:
        hint = format_suggestion(str(name), map(str, table.columns))
        raise InputError(f'"{name}" is not a column of {table_name}.{hint}')
    return table[name]


def validate_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return a shallow copy of `table`, which shares its memory but not the caller's later changes.

    Raise InputError unless it is a DataFrame with unique string column names.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError("The table must be a pandas DataFrame. Read a file with sevgui.read_table.")
    for name in table.columns.tolist():
        if not isinstance(name, str):
            raise InputError(f"The column {name!r} has no text for a name. Use table.rename(columns=str).")
    if table.columns.has_duplicates:
        duplicate_name = table.columns[table.columns.duplicated()][0]
        raise InputError(f'The table has two columns named "{duplicate_name}". Remove or rename one.')
    return table.copy(deep=False)
