"""Merging of several tables: stacked for more states, or joined for more columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from sevgui.data.columns import (
    NamedTable,
    format_category,
    is_numeric,
    is_temporal,
    normalize_category,
    require_column,
    split_unit,
)
from sevgui.data.inference.merge_detection import is_unique_key, shares_most_columns
from sevgui.data.readers.column_parser import TextColumnParser
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.read_options import AUTO_DETECT_OPTIONS
from sevgui.data.size_limits import check_table_shape
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count, format_quoted_list


def stack_tables(tables: Sequence[NamedTable]) -> tuple[pd.DataFrame, list[str]]:
    """Return the tables concatenated by rows, and a change log. Columns are matched by name."""
    context = ReadContext(AUTO_DETECT_OPTIONS)
    sizes_text = ", ".join(f"{name} ({format_count(len(table), 'row')})" for name, table in tables)
    context.log_change(f"Stacked {sizes_text}.")
    spelling_by_key: dict[str, str] = {}
    first_occurrences: dict[str, tuple[str, str]] = {}
    tables = [
        (name, _unify_column_spellings(name, table, spelling_by_key, first_occurrences))
        for name, table in tables
    ]
    first_name, first_table = tables[0]
    columns = list(dict.fromkeys(column for _, table in tables for column in table.columns))
    for name, table in tables[1:]:
        if not shares_most_columns(first_table, table):
            missing_columns = first_table.columns.difference(table.columns, sort=False)
            incomplete_file, differing_columns = (
                (name, missing_columns)
                if len(missing_columns)
                else (first_name, table.columns.difference(first_table.columns))
            )
            raise InputError(
                f"{name} cannot be stacked under {first_name}: "
                f"{incomplete_file} lacks {format_quoted_list(differing_columns)}. "
                "If they hold different columns of the same states, join them."
            )
    for name, table in tables:
        if absent_columns := [column for column in columns if column not in table.columns]:
            hint = format_suggestion(absent_columns[0], table.columns.difference(first_table.columns))
            context.log_change(
                f"{name} lacks {format_quoted_list(absent_columns)}, "
                f"which its rows have as missing values.{hint}"
            )
    _validate_table_size(sum(len(table) for _, table in tables), len(columns))
    stacked = {column: _stack_column(column, tables, context) for column in columns}
    return pd.DataFrame(stacked, copy=False), list(context.full_change_log)


def _validate_table_size(row_count: int, column_count: int) -> None:
    try:
        check_table_shape(row_count, column_count)
    except InputError as error:
        raise InputError(f"The combined table is too large: {error}") from None


def _unify_column_spellings(
    name: str,
    table: pd.DataFrame,
    spelling_by_key: dict[str, str],
    first_occurrences: dict[str, tuple[str, str]],
) -> pd.DataFrame:
    """Return `table` with its column names in the letter case of earlier files.

    Update `spelling_by_key` and `first_occurrences`. Raise InputError if a column's unit has changed.
    """
    renames = {}
    for column in table.columns:
        base_name, unit = split_unit(column)
        # Only the first letter of a unit is case-sensitive: mW and MW differ, Mvar and MVAr do not.
        key = f"{base_name.casefold()}|{unit[:1]}{unit[1:].casefold()}"
        canonical_name = spelling_by_key.setdefault(key, column)
        if canonical_name not in table.columns:
            renames[column] = canonical_name
        earlier_file, earlier_column = (
            first_occurrences.setdefault(base_name.casefold(), (name, column)) if unit else (name, column)
        )
        if (
            earlier_column not in table.columns
            and canonical_name != earlier_column
            and canonical_name == column
        ):
            raise InputError(
                f'The units differ: {earlier_file} has "{earlier_column}", and {name} has "{column}".'
            )
    return table.rename(columns=renames) if len(set(renames.values())) == len(renames) else table


def _describe_column_type(column: pd.Series) -> str:
    return "numbers" if is_numeric_dtype(column) else "dates" if is_temporal(column) else "text"


def _stack_column(column: str, tables: Sequence[NamedTable], context: ReadContext) -> pd.Series:
    """Return `column` concatenated over `tables`; raise InputError if its types are incompatible."""
    parts = []
    example_by_type = {}
    for name, table in tables:
        if column in table.columns and table[column].notna().any():
            parts.append(table[column])
            example_by_type[_describe_column_type(table[column])] = name, table[column]
        else:
            parts.append(pd.Series(np.full(len(table), np.nan)))
    if len(example_by_type) > 1 and (
        "dates" in example_by_type or (example_by_type["numbers"][1].dropna().astype(float) % 1).any()
    ):
        types_text = " but ".join(
            f"{column_type} in {name} (such as {format_quoted_list(values.dropna().head(1))})"
            for column_type, (name, values) in example_by_type.items()
        )
        raise InputError(f'"{column}" holds {types_text}, so the files cannot be stacked.')
    # Integers mixed with text are categories, such as circuits 1 and 2 in one file and "1A" in another.
    if "text" in example_by_type:
        text_parts = [
            part if part.dtype == "str" else part.map(format_category, na_action="ignore") for part in parts
        ]
        stacked = pd.concat([part.astype("str") for part in text_parts], ignore_index=True)
        return TextColumnParser(column, stacked).to_categories(context)
    if "dates" in example_by_type:
        parts = [
            part if is_temporal(part) else part.astype(example_by_type["dates"][1].dtype) for part in parts
        ]
    elif not all(map(is_bool_dtype, parts)):
        parts = [part.astype(np.int64) if is_bool_dtype(part) else part for part in parts]
    return pd.concat(parts, ignore_index=True)


def join_tables(tables: Sequence[NamedTable], key: str | None = None) -> tuple[pd.DataFrame, list[str]]:
    """Return the tables joined on `key`, or by position if `key` is None, and a change log."""
    _validate_table_size(len(tables[0][1]), sum(table.shape[1] for _, table in tables))
    change_log: list[str] = []
    left_name, left = tables[0]
    for name, right in tables[1:]:
        if key is None:
            _validate_positional_join((left_name, left), (name, right))
            change_log.append(f"Joined {name} to {left_name} row by row.")
        else:
            change_log.append(f'Joined {name} to {left_name} by "{key}".')
            left, right = _align_rows_by_key((left_name, left), (name, right), key, change_log)
        left = _concat_columns(left, (name, right), key, change_log)
    return left, change_log


def _normalize_keys(column: pd.Series) -> pd.Series:
    """Return string keys that are equal for 7, 7.0 and "7", and for all spellings of a name."""
    codes, unique_values = pd.factorize(column)
    keys = pd.array([normalize_category(value) for value in unique_values.tolist()], dtype="str")
    return pd.Series(keys.take(codes, allow_fill=True))


def _compare_values(left: pd.Series, right: pd.Series) -> pd.Series:
    """Return element-wise equality; two missing values are equal."""
    if not (is_numeric(left) and is_numeric(right)):
        left = _normalize_keys(left)
        right = _normalize_keys(right)
    return (left == right) | (left.isna() & right.isna())


def _validate_positional_join(left: NamedTable, right: NamedTable) -> None:
    """Raise InputError if the tables differ in row count or have a common key in a different order."""
    (left_name, left_table) = left
    (right_name, right_table) = right
    if len(left_table) != len(right_table):
        raise InputError(
            f"{left_name} has {format_count(len(left_table), 'row')} and "
            f"{right_name} has {len(right_table):,}, "
            "so they cannot be joined row by row. Join them by a key."
        )
    for column in left_table.columns.intersection(right_table.columns):
        if (
            not is_unique_key(left_table[column])
            or (is_equal := _compare_values(left_table[column], right_table[column])).all()
        ):
            continue
        if _normalize_keys(left_table[column]).isin(_normalize_keys(right_table[column])).mean() > 0.9:
            raise InputError(
                f'{left_name} and {right_name} are in different orders: "{column}" differs in row '
                f"{int(is_equal.argmin()) + 1}. Join them by that key."
            )


def _align_rows_by_key(
    left: NamedTable, right: NamedTable, key: str, change_log: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return both tables restricted to their common `key` values, with aligned rows.

    At most one table may repeat a key, such as one with a result per outage.
    """
    sides = left, right
    keys = [_normalize_keys(require_column(table, key, name)) for name, table in sides]
    duplicate_keys = [side_keys[side_keys.duplicated() & side_keys.notna()] for side_keys in keys]
    if all(len(side_duplicates) for side_duplicates in duplicate_keys):
        raise InputError(
            f'"{key}" repeats in both {left[0]} (as '
            f"{format_quoted_list(duplicate_keys[0].head(1))}) and {right[0]}, "
            "so it does not say which rows belong together. Choose another key."
        )
    indexed_keys = [side_keys.dropna().rename("key").reset_index() for side_keys in keys]
    pairs = indexed_keys[0].merge(indexed_keys[1], on="key")
    if pairs.empty:
        raise InputError(
            f'No value of "{key}" is in both files: '
            f"{left[0]} has {format_quoted_list(left[1][key].head(2))}, "
            f"and {right[0]} has {format_quoted_list(right[1][key].head(2))}."
        )
    row_indices = pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()
    for (name, table), matched_rows, (other_name, _) in zip(sides, row_indices, sides[::-1], strict=True):
        # Drop unmatched rows: a state kept with a missing result would count as a collapse.
        if len(unmatched_keys := table[key][~table.index.isin(matched_rows)]):
            change_log.append(
                f"Left out {format_count(len(unmatched_keys), 'row')} of "
                f"{name} with no match in {other_name}: "
                f"{format_quoted_list(map(format_category, unmatched_keys))}."
            )
    left_table, right_table = (
        table.take(rows).reset_index(drop=True) for (_, table), rows in zip(sides, row_indices, strict=True)
    )
    return left_table, right_table


def _concat_columns(
    left: pd.DataFrame, right: NamedTable, key: str | None, change_log: list[str]
) -> pd.DataFrame:
    """Concatenate aligned tables by columns, dropping identical columns and numbering conflicting names."""
    name, table = right
    common_columns = [column for column in table.columns if column in left.columns]
    duplicate_columns = [
        column
        for column in common_columns
        if column == key or _compare_values(left[column], table[column]).all()
    ]
    if non_key_duplicates := [column for column in duplicate_columns if column != key]:
        change_log.append(
            f"Kept {format_quoted_list(non_key_duplicates)} once: {name} holds the same values."
        )
    # Use a numeric suffix rather than the file name, which changes when the study is updated.
    used_names = {*left.columns, *table.columns}
    renames = {}
    for column in common_columns:
        if column not in duplicate_columns:
            renames[column] = next(
                new_name
                for suffix_number in range(2, len(used_names) + 3)
                if (new_name := f"{column} ({suffix_number})") not in used_names
            )
    if renames:
        change_log.append(
            f"Numbered the columns of {name} whose names were taken: {format_quoted_list(renames.values())}."
        )
    return pd.concat([left, table.drop(columns=duplicate_columns).rename(columns=renames)], axis=1)
