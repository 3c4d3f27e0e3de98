"""Find where the table starts in the leading rows of a file, and build its column names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sevgui.data.readers.cell_patterns import (
    COMMENT_PREFIX_PATTERN,
    count_nonempty_cells,
    get_used_width,
    is_horizontal_rule,
    is_label,
    is_number_or_date,
    is_unit,
    matches_ignoring_digits,
    unescape_formula,
)
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.read_options import MAX_HEADER_ROWS
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list

TextRow = list[str]
HEADER_SEARCH_ROWS = 500
"""The number of leading rows that are searched for the header."""
_MAX_SAMPLED_COLUMNS = 200
_MAX_SAMPLED_ROWS = 30


@dataclass(frozen=True)
class TableHeader:
    """The header rows of a table and the position of its first data row."""

    rows: list[TextRow]
    data_start_index: int
    """The number of file rows above the first data row."""


def find_header(leading_rows: list[TextRow], context: ReadContext) -> TableHeader:
    """Return the header in `leading_rows`, the file's first rows as normalised text.

    Detect `skip_rows` and `header_rows` where `context.options` leaves them None. Raise InputError if no rows
    remain.
    """
    start_index = context.options.skip_rows
    header_row_count = context.options.header_rows
    if not any(map(any, leading_rows[start_index or 0 :])):
        raise InputError(
            f"it has nothing below line {start_index}. Skip fewer lines." if start_index else "it is empty."
        )
    rows = [row for row in leading_rows[start_index or 0 :] if any(row)]
    body = rows[len(rows) // 2 :]
    value_column_indices = _find_value_columns(body)
    if start_index is None:
        start_index = _find_table_start(leading_rows, body, value_column_indices)
    row_indices = [
        row_index for row_index in range(start_index, len(leading_rows)) if any(leading_rows[row_index])
    ]
    if header_row_count is None:
        header_row_count = _count_header_rows(
            [leading_rows[row_index] for row_index in row_indices], value_column_indices
        )
        if header_row_count and all(
            map(is_number_or_date, first_row_cells := list(filter(None, leading_rows[row_indices[0]])))
        ):
            context.log_change(
                f"Took the numbers in the first row for names: {format_quoted_list(first_row_cells)}."
            )
    row_indices = row_indices[:header_row_count]
    if titles := [" ".join(filter(None, row)) for row in leading_rows[:start_index] if any(row)]:
        context.log_change(
            f"Left out {format_count(len(titles), 'line')} above the table: {format_quoted_list(titles, 2)}."
        )
    context.update_options(skip_rows=start_index, header_rows=header_row_count)
    return TableHeader(
        [leading_rows[row_index] for row_index in row_indices],
        row_indices[-1] + 1 if row_indices else start_index,
    )


def _find_value_columns(rows: list[TextRow]) -> list[int]:
    """Return the indices of the columns that mostly contain numbers or dates in the last of `rows`."""
    rows = [row[:_MAX_SAMPLED_COLUMNS] for row in rows[-_MAX_SAMPLED_ROWS:]]
    rows = [row for row in rows if any(map(is_number_or_date, row))]
    value_counts = Counter(
        column_index for row in rows for column_index, cell in enumerate(row) if is_number_or_date(cell)
    )
    label_counts = Counter(
        column_index for row in rows for column_index, cell in enumerate(row) if is_label(cell)
    )
    return sorted(
        column_index
        for column_index in value_counts
        if value_counts[column_index] >= label_counts[column_index]
    )


def _select_nonempty_cells(row: TextRow, column_indices: list[int]) -> TextRow:
    return [
        row[column_index] for column_index in column_indices if column_index < len(row) and row[column_index]
    ]


def _is_text_row(row: TextRow) -> bool:
    """Return whether `row` is non-empty and contains no number or date."""
    return any(row) and not any(map(is_number_or_date, row))


def _find_table_start(
    leading_rows: list[TextRow], body: list[TextRow], value_column_indices: list[int]
) -> int:
    """Return the index of the first row as wide as the table, or of the row of group names just above it."""
    data_rows = [row for row in body[-_MAX_SAMPLED_ROWS:] if not _is_text_row(row)] or body
    width = sorted(map(count_nonempty_cells, data_rows))[len(data_rows) * 3 // 4]
    preamble_end = _find_preamble_end(leading_rows)
    row_indices = [
        row_index for row_index in range(preamble_end, len(leading_rows)) if any(leading_rows[row_index])
    ]
    indices_with_next_row = zip(
        row_indices, [*(leading_rows[row_index] for row_index in row_indices[1:]), []], strict=True
    )
    non_title_indices = (
        row_index
        for row_index, next_row in indices_with_next_row
        if not _is_title_row(leading_rows[row_index], next_row, width, bool(value_column_indices))
    )
    start_index = next(non_title_indices, row_indices[0])
    if _is_column_name_row(leading_rows[start_index], leading_rows[start_index + 1 :], value_column_indices):
        return start_index - (
            start_index > preamble_end
            and _is_group_header_row(leading_rows[start_index - 1], leading_rows[start_index])
        )
    # This row has no column names, so the narrow rows above are data with missing values or an incomplete
    # header.
    while (
        start_index > preamble_end
        and any(leading_rows[start_index - 1])
        and not any(map(is_label, leading_rows[start_index - 1]))
    ):
        start_index -= 1
    row_above = leading_rows[start_index - 1] if start_index > preamble_end else []
    return start_index - (
        count_nonempty_cells(row_above) > 1
        and _is_text_row(row_above)
        and not COMMENT_PREFIX_PATTERN.match(row_above[0])
    )


def _is_group_header_row(row: TextRow, name_row: TextRow) -> bool:
    """Return whether `row` has a few text cells spread over `name_row`, as merged cells are."""
    is_sparse = count_nonempty_cells(row) < get_used_width(row) and (
        count_nonempty_cells(row) > 1 or _has_duplicates(name_row)
    )
    return is_sparse and _is_text_row(row) and not _is_annotation_row(row)


def _is_annotation_row(row: TextRow) -> bool:
    """Return whether `row` starts with a comment prefix, a "label:" or a "sep=" declaration."""
    return (
        bool(COMMENT_PREFIX_PATTERN.match(row[0]))
        or row[0].endswith(":")
        or row[0].lower().startswith("sep=")
    )


def _is_title_row(row: TextRow, next_row: TextRow, width: int, has_values: bool) -> bool:
    """Return whether `row` is a title above a table of `width` columns rather than a part of it."""
    if is_horizontal_rule(row) or row[0].startswith("```"):
        return True
    is_above_values = _is_text_row(row) and count_nonempty_cells(row) > 2 and not _is_text_row(next_row)
    if count_nonempty_cells(row) * 2 <= width and not is_above_values:
        return True
    if not _is_text_row(next_row) or is_horizontal_rule(next_row) or _has_only_units(next_row):
        return False
    # Above a row of column names, only another full row of names belongs to the table.
    is_narrower = count_nonempty_cells(row) == get_used_width(row) < get_used_width(next_row) and sum(
        map(is_label, next_row)
    ) > count_nonempty_cells(row)
    is_above_single_name = width == 1 and has_values and is_label(next_row[0]) and " " in row[0]
    return is_narrower or is_above_single_name or (_is_annotation_row(row) and len(row[0]) > 1)


def _has_only_units(row: TextRow) -> bool:
    return all(map(is_unit, filter(None, row)))


def _find_preamble_end(leading_rows: list[TextRow]) -> int:
    """Return the index of the first row after any titles or "name, value" lines; 0 if there are none."""
    preamble_end = 0
    row_indices = [row_index for row_index, row in enumerate(leading_rows) if any(row)]
    is_text = [_is_text_row(leading_rows[row_index]) for row_index in row_indices]
    for position, row_index in enumerate(row_indices):
        row_cells = leading_rows[row_index]
        if all(is_text[position:]):
            break
        if (
            not position
            or not is_text[position]
            or not any(map(is_label, row_cells))
            or _has_only_units(row_cells)
        ):
            continue
        block = [row for row in leading_rows[preamble_end:row_index] if any(row)]
        max_width = max(map(get_used_width, block))
        follows_gap = not any(leading_rows[row_index - 1])
        if all(map(_is_text_row, block)):
            preamble_end = row_index if follows_gap else preamble_end
            continue
        is_wider = max_width < get_used_width(row_cells) and (
            follows_gap or max_width < get_used_width(leading_rows[row_indices[position + 1]])
        )
        is_key_value_block = follows_gap and max_width <= 2 and len(block) < len(row_indices) - position
        if (
            row_cells in block
            or any(is_number_or_date(row[0]) for row in block)
            or (max_width > 2 and not is_wider)
        ):
            break
        if is_wider or is_key_value_block:
            preamble_end = row_index
    return preamble_end


def _has_duplicates(row: TextRow) -> bool:
    return len(set(filter(None, row))) < count_nonempty_cells(row)


def _is_column_name_row(row: TextRow, rows_below: list[TextRow], value_column_indices: list[int]) -> bool:
    """Return whether `row` contains column names rather than data."""
    cells = _select_nonempty_cells(row, value_column_indices)
    values = [cell for cell in cells if is_number_or_date(cell)]
    if not values:
        return _is_text_row(row) or any(map(is_label, cells))
    label_count = sum(map(is_label, cells))
    if label_count >= len(values) or (0 in value_column_indices and is_label(row[0])):
        return True
    # Bus numbers, years or positions can be column names: distinct integers that differ in form from the data
    # below.
    if not all(cell.isdecimal() for cell in values) or _has_duplicates(values):
        return False
    numbers = list(map(int, values))
    rows_below = [later_row for later_row in rows_below[:_MAX_SAMPLED_ROWS] if any(later_row)]
    if label_count or (rows_below and not row[0] and all(later_row[0] for later_row in rows_below)):
        return True
    if rows_below and len(numbers) > 2 and numbers == list(range(len(numbers))):
        return True
    cells_below = [
        cell
        for later_row in rows_below
        for cell in _select_nonempty_cells(later_row, value_column_indices[1:])
    ]
    differs_from_data = sum(not cell.lstrip("-").isdecimal() for cell in cells_below) > 0.8 * len(cells_below)
    return differs_from_data and len(numbers) > 1 and (numbers == sorted(numbers) or len(numbers) > 3)


def _count_header_rows(rows: list[TextRow], value_column_indices: list[int]) -> int:
    if not _is_column_name_row(rows[0], rows[1:], value_column_indices):
        return 0
    header_row_count = 1
    while header_row_count < min(MAX_HEADER_ROWS, len(rows) - 1) and _is_header_continuation(
        rows, header_row_count, value_column_indices
    ):
        header_row_count += 1
    return header_row_count


def _is_header_continuation(rows: list[TextRow], row_index: int, value_column_indices: list[int]) -> bool:
    """Return whether `rows[row_index]` is another header row: a horizontal rule, units or more names."""
    row = rows[row_index]
    cells = _select_nonempty_cells(rows[row_index], value_column_indices)
    if is_horizontal_rule(row) or (cells and set(row) <= {"", "-"}):
        return True
    if (
        row_index > 1
        and count_nonempty_cells(row) == 1
        and is_label(row[0])
        and not any(row_above[0] for row_above in rows[:row_index])
    ):
        return True  # pandas writes the index name in a separate row
    units = [cell for cell in cells if is_unit(cell) and is_label(cell)]
    if any(is_number_or_date(cell) and cell != "1" for cell in cells) or ("1" in cells and len(units) < 2):
        return False
    labels = [cell for cell in cells if is_label(cell)]
    if units and sum(map(is_unit, cells)) * 2 >= len(cells):
        return True
    # A first data row with error text in place of every number is not a header row.
    rows_below = rows[row_index + 1 : row_index + _MAX_SAMPLED_ROWS]
    for column_index, cell in enumerate(row[:_MAX_SAMPLED_COLUMNS]):
        if column_index not in value_column_indices and matches_ignoring_digits(
            cell, (later_row[column_index] for later_row in rows_below if later_row[column_index:])
        ):
            return False
    is_previous_incomplete = _has_duplicates(rows[row_index - 1]) or count_nonempty_cells(
        rows[row_index - 1]
    ) < count_nonempty_cells(row)
    has_distinct_labels = len(set(labels)) > 1 or (is_previous_incomplete and len(labels) > 0)
    return has_distinct_labels and len(labels) * 2 > len(cells)


def build_column_names(rows: list[TextRow], width: int, context: ReadContext) -> list[str]:
    """Join the header `rows` into `width` column names with units. An unnamed column gets ""."""
    rows = [[*row[:width], *[""] * (width - len(row))] for row in rows if not is_horizontal_rule(row)]
    if (
        rows
        and (comment_match := COMMENT_PREFIX_PATTERN.match(rows[0][0]))
        and comment_match.end() < len(rows[0][0])
    ):
        rows[0][0] = rows[0][0][comment_match.end() :]  # numpy and MATLAB write the header as a comment
    units = [""] * width
    if len(rows) > 1 and _is_unit_row(rows[-1], rows[-2]):
        units = [re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", cell).strip() for cell in rows.pop()]
        context.log_change("Joined the row of units to the names.")
    if len(rows) > 1:
        context.log_change(f"Joined {len(rows)} header rows into one name a column.")
    for group_row, next_row in pairwise(rows):
        for column_index in range(1, width):  # a merged cell's text is in its first column
            if not group_row[column_index] and next_row[column_index]:
                group_row[column_index] = group_row[column_index - 1]
    names = [
        " ".join(dict.fromkeys(map(unescape_formula, filter(None, parts))))
        for parts in zip(*rows, strict=True)
    ]
    if not names:
        names = [""] * width
    return [
        f"{name} [{unit}]" if name and unit.strip("-–/") and not name.endswith(f"[{unit}]") else name
        for name, unit in zip(names, units, strict=True)
    ]


def _is_unit_row(row: TextRow, row_above: TextRow) -> bool:
    """Return whether `row` contains the units of the names in `row_above`."""
    cells = list(filter(None, row))
    units = [cell for cell in cells if is_unit(cell)]
    # Below a group name, "V" and "A" are column names rather than units.
    is_below_groups = _has_duplicates(row_above) or count_nonempty_cells(row_above[1:]) < get_used_width(
        row_above[1:]
    )
    if is_below_groups and all(len(unit) == 1 and unit.isalpha() for unit in units):
        return False
    return len(units) * 2 > len(cells) or (bool(units) and not is_below_groups and _has_duplicates(row))


def make_names_unique(names: Sequence[str], context: ReadContext) -> list[str]:
    """Return `names` with "Column N" for empty ones, and " (2)", " (3)" and so on after duplicates."""
    if generated_names := [
        f"Column {column_number}" for column_number, name in enumerate(names, 1) if not name
    ]:
        context.log_change(
            f"Named {format_count(len(generated_names), 'column')} that had no name: "
            f"{format_quoted_list(generated_names)}."
        )
    names = [name or f"Column {column_number}" for column_number, name in enumerate(names, 1)]
    used_names = set(names)
    name_counts = Counter[str]()
    unique_names = []
    suffixed_names = []
    for name in names:
        name_counts[name] += 1
        if name_counts[name] > 1:
            while f"{name} ({name_counts[name]})" in used_names:
                name_counts[name] += 1
            name = f"{name} ({name_counts[name]})"
            used_names.add(name)
            suffixed_names.append(name)
        unique_names.append(name)
    if suffixed_names:
        context.log_change(
            f"Numbered {format_count(len(suffixed_names), 'repeated name')}: "
            f"{format_quoted_list(suffixed_names)}."
        )
    return unique_names
