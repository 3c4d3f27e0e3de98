"""Short read-only table of text cells with optional colors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QTableWidget, QTableWidgetItem

from sevgui.data.file_writing import escape_spreadsheet_formulas
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.plotting.colors import ThemeColors

_MAX_COLUMN_WIDTH = 330
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class TableCell:
    """The text and style of one cell of a `ReadOnlyTable`."""

    text: str
    tooltip: str = ""
    # a function, so that the color follows palette changes
    get_color: Callable[[ThemeColors], QColor] | None = None
    is_bold: bool = False
    is_numeric: bool = False


class ReadOnlyTable(QTableWidget):
    """Table of `TableCell` rows; Copy copies the whole table with its headers."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self._headers: Sequence[str] = ()
        self._cells: list[list[TableCell]] = []
        self.setAccessibleName(accessible_name)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        )

    def get_cell_texts(self) -> list[list[str]]:
        return [[cell.text for cell in row_cells] for row_cells in self._cells]

    def set_contents(
        self, headers: Sequence[str], rows: Sequence[Sequence[TableCell | str]], current_row: int = -1
    ) -> None:
        """Replace the contents and select `current_row` (-1 for none) without emitting signals."""
        self._headers = headers
        self._cells = [
            [TableCell(cell) if isinstance(cell, str) else cell for cell in row_cells] for row_cells in rows
        ]
        self.blockSignals(True)
        self.clear()
        self.setColumnCount(len(headers))
        self.setRowCount(len(rows))
        self.setHorizontalHeaderLabels(list(headers))
        self._create_items()
        for column_index in range(len(headers)):
            if (header_item := self.horizontalHeaderItem(column_index)) and any(
                row_cells[column_index].is_numeric for row_cells in self._cells
            ):
                header_item.setTextAlignment(_ALIGN_RIGHT)
            preferred_width = max(
                self.sizeHintForColumn(column_index), self.horizontalHeader().sectionSizeHint(column_index)
            )
            self.setColumnWidth(
                column_index,
                90 if column_index == len(headers) - 1 else min(preferred_width + 10, _MAX_COLUMN_WIDTH),
            )
        if len(headers) > 1 and self.horizontalHeader().length() > self.viewport().width():
            self.setColumnWidth(len(headers) - 1, min(preferred_width + 10, _MAX_COLUMN_WIDTH))
        for row_index, row_cells in enumerate(self._cells):
            extra_height = max(cell.text.count("\n") for cell in row_cells) * self.fontMetrics().lineSpacing()
            self.setRowHeight(row_index, self.verticalHeader().defaultSectionSize() + extra_height)
        self.setCurrentCell(current_row, 0)
        self.blockSignals(False)

    def _create_items(self) -> None:
        colors = ThemeColors.from_palette(self.palette())
        bold_font = self.font()
        bold_font.setBold(True)
        for row_index, row_cells in enumerate(self._cells):
            for column_index, cell in enumerate(row_cells):
                item = QTableWidgetItem(cell.text)
                item.setToolTip(escape_tooltip(cell.tooltip or cell.text))
                if cell.get_color:
                    item.setForeground(cell.get_color(colors))
                if cell.is_bold:
                    item.setFont(bold_font)
                if cell.is_numeric:
                    item.setTextAlignment(_ALIGN_RIGHT)
                self.setItem(row_index, column_index, item)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._create_items()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            texts = [
                [text.replace("\n", "; ") for text in row_texts]
                for row_texts in (self._headers, *self.get_cell_texts())
            ]
            table = escape_spreadsheet_formulas(pd.DataFrame(texts))
            QApplication.clipboard().setText(table.to_csv(sep="\t", index=False, header=False))
        else:
            super().keyPressEvent(event)
