"""Drop the non-data rows below the header: empty rows, comments, repeated headers, totals and footers."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from sevgui.array_types import BoolArray
from sevgui.data.readers.cell_patterns import (
    COMMENT_PREFIX_PATTERN,
    count_nonempty_cells,
    get_used_width,
    is_horizontal_rule,
    is_label,
    is_number_or_date,
    match_texts,
    matches_ignoring_digits,
    normalize_text,
)
from sevgui.data.readers.header_detection import TableHeader, TextRow
from sevgui.data.readers.read_context import ReadContext
from sevgui.formatting import format_count, format_quoted_list

_MAX_FOOTER_ROWS = 30
_COMMENT_LINE_PATTERN = "(?:#|%|//) .*"
_EMPTY_CELL_PATTERN = "[ \t\xa0\x00\x1a]*"  # old programs pad with NUL and SUB
_TOTAL_LABEL_PATTERN = re.compile(
    r"(?i)(?:grand |sub)?(?:total[es]?|totaal|sum|summe|gesamt|somme|suma|итого|合计) ?:?"
)
_STATISTIC_LABEL_PATTERN = re.compile(
    r"(?i)(?:mean|average|avg|mittelwert|moyenne|min(?:imum)?|max(?:imum)?|std|count) ?:?"
)


def drop_non_data_rows(body: pd.DataFrame, header: TableHeader, context: ReadContext) -> pd.DataFrame:
    """Return `body` without its non-data rows, and log what was dropped in `context`.

    `body` has one row per file row. Its index is preserved, because error messages derive line numbers from
    it.
    """
    is_rest_empty = np.ones(len(body), dtype=bool)  # all cells after the first are empty
    for column_index in range(1, body.shape[1]):
        if not is_rest_empty.any():
            break
        is_rest_empty = _find_empty_cells(body[column_index], is_rest_empty)
    is_empty = _find_empty_cells(body[0], is_rest_empty)
    is_comment = (
        match_texts(body[0], _COMMENT_LINE_PATTERN, is_rest_empty & ~is_empty)
        if body[0].dtype == "str"
        else is_empty & False
    )
    if is_comment.any():
        context.log_change(
            f"Left out {format_count(int(is_comment.sum()), 'comment line')}: "
            f"{format_quoted_list(body[0][is_comment], 2)}."
        )
    if (is_empty | is_comment).any():
        body = body[~(is_empty | is_comment)]
        if inner_empty_count := int(is_empty[: len(is_empty) - np.argmin(is_empty[::-1])].sum()):
            context.log_change(f"Left out {format_count(inner_empty_count, 'empty row')}.")
    body = _drop_repeated_headers(body, header, context)
    footer_row_count = context.options.footer_rows
    if footer_row_count is None:
        footer_row_count = _count_footer_rows(body)
    if footer_row_count := min(footer_row_count, len(body)):
        footer_lines = [
            " ".join(filter(None, row))
            for row in _convert_to_text_rows(body.iloc[-footer_row_count:].head(1))
        ]
        context.log_change(
            f"Left out {format_count(footer_row_count, 'row')} of totals or notes below the table: "
            f"{format_quoted_list(footer_lines)}."
        )
    context.update_options(footer_rows=footer_row_count)
    return body.iloc[: len(body) - footer_row_count]


def _find_empty_cells(column: pd.Series, row_mask: BoolArray) -> BoolArray:
    """Return a mask of the cells within `row_mask` that are missing or contain only padding."""
    is_missing = column.isna().to_numpy() & row_mask
    return (
        is_missing | match_texts(column, _EMPTY_CELL_PATTERN, row_mask & ~is_missing)
        if column.dtype == "str"
        else is_missing
    )


def _convert_to_text_rows(body: pd.DataFrame) -> list[TextRow]:
    cells = body.to_numpy(dtype=object, na_value="")
    return [[normalize_text(str(cell)) for cell in row] for row in cells]


def _drop_repeated_headers(body: pd.DataFrame, header: TableHeader, context: ReadContext) -> pd.DataFrame:
    """Drop the rows that repeat a header row, as in concatenated files and paginated reports."""
    is_repeated_header = np.zeros(len(body), dtype=bool)
    for row in header.rows:
        names = {
            column_index: cell
            for column_index, cell in enumerate(row[: body.shape[1]])
            if cell and not is_number_or_date(cell)
        }
        if len(names) > 1 and not any(is_numeric_dtype(body[column_index]) for column_index in names):
            is_match = np.ones(len(body), dtype=bool)
            for column_index, name in names.items():
                is_match[is_match] = body[column_index][is_match].astype("str").str.strip() == name
                if not is_match.any():
                    break
            is_repeated_header |= is_match
    if not is_repeated_header.any():
        return body
    context.log_change(
        f"Left out {format_count(int(is_repeated_header.sum()), 'row')} that repeated the header."
    )
    return body[~is_repeated_header]


def _count_footer_rows(body: pd.DataFrame) -> int:
    """Return the number of trailing rows of `body` that are totals, statistics or notes."""
    tail = body.iloc[-_MAX_FOOTER_ROWS * 2 :, :200]
    if tail.empty or is_number_or_date(next(filter(None, _convert_to_text_rows(tail.tail(1))[0]), "0")):
        return 0
    rows = _convert_to_text_rows(tail)
    line_indices = list(tail.index)
    footer_row_count = 0
    for row_index in range(len(rows) - 1, max(0, len(rows) - _MAX_FOOTER_ROWS), -1):
        row = rows[row_index]
        data_rows = rows[: (row_index + 1) // 2]
        if not any(row):
            break
        label = next(filter(None, row))
        cells_above = [data_row[row.index(label)] for data_row in data_rows]
        if matches_ignoring_digits(label, cells_above) or not (
            is_label(label) or is_horizontal_rule(row) or COMMENT_PREFIX_PATTERN.match(label)
        ):
            break
        is_label_misplaced = sum(map(is_number_or_date, cells_above)) * 2 > len(cells_above) or not any(
            cells_above
        )
        follows_gap = line_indices[row_index] - line_indices[row_index - 1] > 1
        is_narrow = count_nonempty_cells(row) * 2 <= max(
            map(count_nonempty_cells, data_rows)
        ) or get_used_width(row) < min(map(get_used_width, data_rows))
        is_sentence = label.count(" ") > 1 + max(cell.count(" ") for cell in cells_above)
        is_annotation = (
            is_sentence
            or ":" in label
            or label[0] in "©*("
            or bool(COMMENT_PREFIX_PATTERN.match(label))
            or is_horizontal_rule(row)
        )
        lacks_values = not any(map(is_number_or_date, row)) and any(
            is_number_or_date(cell) for cell in data_rows[-1]
        )
        if (
            _TOTAL_LABEL_PATTERN.fullmatch(label)
            or label.startswith("```")
            or (_STATISTIC_LABEL_PATTERN.fullmatch(label) and (is_label_misplaced or follows_gap))
            or (
                is_narrow
                and (is_label_misplaced or follows_gap or (is_annotation and ":" not in "".join(cells_above)))
            )
            or (
                lacks_values
                and (is_sentence or is_horizontal_rule(row) or (follows_gap and is_label_misplaced))
            )
        ):
            footer_row_count = len(rows) - row_index
        elif not (is_narrow or _STATISTIC_LABEL_PATTERN.fullmatch(label)):
            break  # otherwise the row counts only if a footer starts above it
    return footer_row_count
