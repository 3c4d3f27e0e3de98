"""Facts about a table that do not depend on the severity, computed once for all of its severities."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, wraps
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.data.columns import encode_categories, is_temporal
from sevgui.data.inference.column_types import list_categorical_columns
from sevgui.data.table_sampling import extract_column_matrix, list_numeric_columns, to_float_array

_MAX_CACHED_CELL_COUNT = 4_000_000  # 32 MB as float64


class TableProfile:
    """A table with a cache of its facts. The table and the returned arrays must not be modified."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.names: list[str] = table.columns.tolist()
        self.numeric_names = frozenset(list_numeric_columns(table, self.names))
        self.temporal_names = frozenset(
            name for name, dtype in zip(self.names, table.dtypes.tolist(), strict=True) if is_temporal(dtype)
        )
        self.cache: dict[Hashable, Any] = {}
        self._index_by_name = {name: index for index, name in enumerate(self.names)}

    @cached_property
    def categorical_names(self) -> tuple[str, ...]:
        """The columns that are non-numeric or numerically coded categories, without dates and times."""
        names = list_categorical_columns(self.table, self.names)
        return tuple(name for name in names if name not in self.temporal_names)

    @cached_property
    def _matrix(self) -> FloatArray | None:
        """All values with shape (column_count, row_count), or None if the table is too large to copy."""
        if self.table.size > _MAX_CACHED_CELL_COUNT:
            return None
        return extract_column_matrix(self.table, self.names, np.arange(len(self.table)))

    def select_numeric(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.numeric_names]

    def get_values(self, name: str) -> FloatArray:
        """Return `to_float_array` of the column `name`."""
        if self._matrix is None:
            return to_float_array(self.table[name])
        return np.asarray(self._matrix[self._index_by_name[name]])

    def extract_matrix(self, names: Sequence[str], rows: IntArray) -> FloatArray:
        """Return the values of `names` at `rows`, with shape (len(names), len(rows))."""
        if self._matrix is None:
            return extract_column_matrix(self.table, names, rows)
        indices = np.array([self._index_by_name[name] for name in names], np.intp)
        return np.asarray(self._matrix[indices[:, np.newaxis], rows])


_shared_profiles: WeakValueDictionary[int, TableProfile] = WeakValueDictionary()


def get_shared_profile(table: pd.DataFrame) -> TableProfile:
    """Return the same profile to all callers that pass this `table` object, while any of them holds it."""
    return _shared_profiles.setdefault(id(table), TableProfile(table))


def cache_per_table[*Arguments, Result](
    function: Callable[[TableProfile, *Arguments], Result],
) -> Callable[[TableProfile, *Arguments], Result]:
    """Cache the results of `function` in its first argument. The other arguments must be hashable."""

    @wraps(function)
    def get_cached_result(profile: TableProfile, /, *arguments: *Arguments) -> Result:
        key = (function, arguments)
        if key not in profile.cache:
            profile.cache[key] = function(profile, *arguments)
        result: Result = profile.cache[key]
        return result

    return get_cached_result


@cache_per_table
def encode_column_categories(profile: TableProfile, name: str) -> tuple[IntArray, list[str]]:
    """Return `encode_categories` of the column `name`, with the codes in a compact integer type."""
    column = profile.table[name]
    try:
        codes, labels = encode_categories(column)
    except TypeError:  # unhashable cells, such as lists
        codes, labels = encode_categories(column.astype("str"))
    return codes.astype(np.min_scalar_type(-len(labels) - 2)), labels
