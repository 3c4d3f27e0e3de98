"""Detection of the results file in a join of states and results. Its columns are post-contingency."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from sevgui.data.columns import NamedTable
from sevgui.data.inference.header_keywords import parse_header, split_words
from sevgui.data.inference.keywords import RESULTS_FILE_PATTERN
from sevgui.data.roles import ColumnRole, ColumnRoles, Role

RESULTS_FILE_REASON = "it comes from the file of results"  # compared with the reasons in saved studies


def infer_results_file(tables: Sequence[NamedTable], previous_results: Collection[str] = ()) -> int | None:
    """Return the index of the results file, or None if one file has both states and results.

    `previous_results` are the result columns of the previous import.
    """
    file_indices = range(len(tables))
    overlap_fractions = [table.columns.isin(previous_results).mean() for _, table in tables]
    if max(overlap_fractions) > 0:
        return max(file_indices, key=overlap_fractions.__getitem__)
    name_matches = [
        file_index
        for file_index in file_indices
        if RESULTS_FILE_PATTERN.search(" ".join(split_words(tables[file_index][0])))
    ]
    headers = ([parse_header(name) for name in table.columns] for _, table in tables)
    result_fractions = [
        sum(header.is_severity or header.is_result for header in file_headers) / len(file_headers)
        for file_headers in headers
    ]
    narrowest_index = min(reversed(file_indices), key=lambda file_index: tables[file_index][1].shape[1])
    if len(name_matches) == 1:
        return name_matches[0]
    if max(result_fractions) == 0:
        return narrowest_index
    best_index = max(file_indices, key=result_fractions.__getitem__)
    return best_index if result_fractions[best_index] > 1 / 3 or best_index == narrowest_index else None


def list_result_columns(
    joined_table: pd.DataFrame, tables: Sequence[NamedTable], file_index: int
) -> tuple[str, ...]:
    """Return the columns that only the file at `file_index` contributed, as named in `joined_table`."""
    file_columns = set(tables[file_index][1].columns)
    other_columns = {
        name
        for other_index, (_, table) in enumerate(tables)
        if other_index != file_index
        for name in table.columns
    }
    earlier_columns = {name for _, table in tables[:file_index] for name in table.columns}
    # Of two columns with the same name and different values, the later one has a numeric suffix.
    base_names = {
        name: name.rpartition(" (")[0]
        for name in joined_table.columns
        if name not in file_columns | other_columns
    }
    results = file_columns - other_columns
    results |= {
        name if base_name in earlier_columns else base_name
        for name, base_name in base_names.items()
        if base_name in file_columns
    }
    return tuple(name for name in joined_table.columns if name in results)


def infer_result_roles(results: Collection[str], roles: ColumnRoles) -> dict[str, ColumnRole]:
    """Return new roles for `results`: SEVERITY if numeric, IGNORED if categorical.

    Columns that name the contingency or are marked as pre-contingency are omitted.
    """
    updated_roles = {}
    for name in results:
        column_role = roles.get(name)
        header = parse_header(name)
        if column_role is None or column_role.role is not Role.ATTRIBUTE or header.is_pre_contingency:
            continue
        if not (column_role.is_categorical and header.is_equipment and not header.is_extreme):
            new_role = Role.IGNORED if column_role.is_categorical else Role.SEVERITY
            updated_roles[name] = replace(column_role, role=new_role, reason=RESULTS_FILE_REASON)
    return updated_roles
