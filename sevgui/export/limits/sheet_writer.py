"""Row-by-row writing of a protected worksheet, in which only a `CellFormula` is ever a formula."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sevgui.export.workbook import sanitize_cell_text

_LINE_HEIGHT = 15  # in points
_MAX_ROW_HEIGHT = 409


@dataclass(frozen=True)
class CellFormula:
    """A formula without its "=". It must hold no user text: it refers to the cells that do."""

    text: str


SheetCell = CellFormula | str | float | None


class SheetWriter:
    """Appends rows to a new sheet of the XlsxWriter `workbook`. Rows are numbered from 1, as in formulas."""

    def __init__(self, workbook: Any, name: str, column_widths: Sequence[float]) -> None:
        self.sheet = workbook.add_worksheet(name)
        self.next_row_number = 1
        self._workbook = workbook
        self._column_widths = column_widths
        self._line_counts: dict[int, int] = {}  # by row number, for rows of several lines
        self._cell_format = workbook.add_format({"text_wrap": True, "valign": "top", "align": "left"})
        self._header_format = self.create_format({"bold": True, "bg_color": "#ebebeb", "bottom": 1})
        for column_index, width in enumerate(column_widths):
            self.sheet.set_column(column_index, column_index, width)
        self.sheet.protect("", {"format_columns": True, "format_rows": True})
        self.sheet.fit_to_pages(1, 0)

    def create_format(self, properties: Mapping[str, object]) -> Any:
        return self._workbook.add_format({"text_wrap": True, "valign": "top", "align": "left", **properties})

    def add_header(self, *titles: str) -> None:
        for column_index, title in enumerate(titles):
            self.write_cell(self.next_row_number, column_index, title, self._header_format)
        self.next_row_number += 1

    def add_row(self, *cells: SheetCell) -> int:
        """Append `cells` as a row, and return its number."""
        for column_index, cell in enumerate(cells):
            self.write_cell(self.next_row_number, column_index, cell)
        self.next_row_number += 1
        return self.next_row_number - 1

    def write_cell(
        self, row_number: int, column_index: int, cell: SheetCell, cell_format: Any = None
    ) -> None:
        position = (row_number - 1, column_index)
        cell_format = cell_format or self._cell_format
        if isinstance(cell, CellFormula):
            # No result is stored, so a program that does not calculate shows no verdict.
            self.sheet.write_formula(*position, f"={cell.text}", cell_format, "")
        elif cell is None or cell == "":
            self.sheet.write_blank(*position, None, cell_format)
        elif isinstance(cell, str):
            self.sheet.write_string(*position, sanitize_cell_text(cell), cell_format)
            if cell_format.text_wrap:
                self._fit_row_height(row_number, column_index, cell)
        else:
            self.sheet.write_number(*position, cell, cell_format)

    def _fit_row_height(self, row_number: int, column_index: int, text: str) -> None:
        """Make the row tall enough for the wrapped `text`, which LibreOffice does not do on loading."""
        width = int(self._column_widths[column_index])
        line_count = sum(len(textwrap.wrap(line, width)) or 1 for line in text.splitlines())
        if line_count > self._line_counts.get(row_number, 1):
            self._line_counts[row_number] = line_count
            self.sheet.set_row(row_number - 1, min(_LINE_HEIGHT * line_count, _MAX_ROW_HEIGHT))
