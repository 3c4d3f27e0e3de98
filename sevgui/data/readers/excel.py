"""Read a table from one sheet of an xlsx, xls or ods workbook."""

from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sevgui.data.readers.cell_patterns import is_number_or_date, normalize_text
from sevgui.data.readers.header_detection import HEADER_SEARCH_ROWS, build_column_names, find_header
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.row_cleanup import drop_non_data_rows
from sevgui.data.readers.sheet_extent import DistantCellError, check_sheet_extent
from sevgui.data.readers.type_inference import RawTable
from sevgui.data.size_limits import check_table_shape
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback

_HEADER_SEARCH_CELLS = 50_000


def read_workbook(path: Path, context: ReadContext, progress: ProgressCallback) -> RawTable:
    context.format_name = "Workbook"
    try:
        # Given a path, calamine would infer the format from the extension instead of the content.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _select_sheet(path, workbook, context, progress)
    except PasswordError as error:
        raise InputError("it is locked with a password. Save a copy without one.") from error
    check_table_shape(sheet.height, sheet.width)
    rows = []
    for row in sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.height else ():
        rows.append(row)
        if len(rows) % 256 == 0:
            progress(0.3 + 0.2 * len(rows) / (sheet.total_height + 1), "Reading the rows")
    leading_row_count = (context.options.skip_rows or 0) + min(
        HEADER_SEARCH_ROWS, 30 + _HEADER_SEARCH_CELLS // max(sheet.width, 1)
    )
    header = find_header([[_format_cell(cell) for cell in row] for row in rows[:leading_row_count]], context)
    cells = np.array(rows, dtype=object)[header.data_start_index :]
    columns = {}
    for column_index in range(cells.shape[1]):
        progress(0.5 + 0.1 * column_index / cells.shape[1], "Reading the rows")
        columns[column_index] = _convert_to_series(cells[:, column_index])
    body = drop_non_data_rows(pd.DataFrame(columns, copy=False), header, context)
    return RawTable(body, build_column_names(header.rows, body.shape[1], context))


def _select_sheet(
    path: Path, workbook: CalamineWorkbook, context: ReadContext, progress: ProgressCallback
) -> CalamineSheet:
    """Return the requested sheet, or the first with many numbers, trying visible sheets first.

    A cover sheet or a sheet of notes may precede the data.
    """
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    worksheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    best_sheet = None
    best_score = -1.0
    extent_errors = []
    for name in context.select_candidate_sheets(sheet.name for sheet in worksheets):
        progress(0.1, f"Opening {name}")
        try:
            check_sheet_extent(path, name, progress)
        except DistantCellError as error:
            extent_errors.append(error)
            context.log_change(f"Skipped a sheet: {error}")
            continue
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(nrows=50)
        score = sum(is_number_or_date(_format_cell(cell)) for row in rows for cell in row[:50]) + 0.5 * bool(
            rows
        )
        if score > 2 * best_score:
            best_sheet = sheet
            best_score = score
        if best_score >= 20:
            break
    if extent_errors and best_score < 1:  # no other sheet has a number
        raise extent_errors[0]
    if best_sheet is None:
        raise InputError("it has no sheet of cells.")
    context.record_selected_sheet(best_sheet.name)
    return best_sheet


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else normalize_text(cell.value if isinstance(cell, CellError) else str(cell))


def _convert_to_series(cells: np.ndarray[Any, Any]) -> pd.Series:
    """Return `cells` as a float, datetime or text series, or as objects if their types are mixed."""
    cell_types = set(map(type, cells)) - {type(None)}
    if cell_types <= {float, int}:
        return pd.Series(cells.astype(np.float64))
    if all(issubclass(cell_type, date) for cell_type in cell_types):
        return pd.Series(pd.to_datetime(cells).as_unit("us"))
    if cell_types == {str}:
        return pd.Series(cells, dtype="str").replace("", None)
    mixed_values = [
        float(cell) if type(cell) in (float, int) else _format_cell(cell) or None for cell in cells
    ]
    return pd.Series(mixed_values, dtype=object)
