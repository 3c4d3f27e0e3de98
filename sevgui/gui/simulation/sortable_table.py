"""A sortable, filterable table view of a DataFrame, with optional check boxes in its first column."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QTableView

from sevgui.array_types import BoolArray
from sevgui.data.file_writing import escape_spreadsheet_formulas
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.gui.widgets.table_model import configure_table_view
from sevgui.workflows.simulation.result_formatting import format_result

_ModelIndex = QModelIndex | QPersistentModelIndex
_ROOT_INDEX = QModelIndex()
# Cached, because a view queries every role of every painted cell and Qt enum lookups are slow.
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
_ALIGNMENT_ROLE = Qt.ItemDataRole.TextAlignmentRole
_CHECK_STATE_ROLE = Qt.ItemDataRole.CheckStateRole
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_CELL_PADDING = 16
_CHECK_BOX_WIDTH = 24
_MIN_TEXT_WIDTH = 90


class _SortableTableModel(QAbstractTableModel):
    """Shows the rows `row_order` of `table`. The first column's text identifies a row."""

    check_requested = Signal(int)

    def __init__(self, parent: QTableView, is_checkable: bool) -> None:
        super().__init__(parent)
        self.is_checkable = is_checkable
        self.checked_names: set[str] = set()
        self.headers: list[str] = []
        self.columns: list[list[Any]] = []
        self.is_numeric: list[bool] = []
        self.row_order: list[int] = []

    def rowCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.row_order)

    def columnCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.headers)

    def flags(self, index: _ModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def format_cell(self, row: int, column: int) -> str:
        return format_result(self.columns[column][row], self.headers[column])

    def data(self, index: _ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if role == _DISPLAY_ROLE:
            return self.format_cell(self.row_order[index.row()], index.column())
        if role == _TOOLTIP_ROLE:
            return escape_tooltip(self.data(index))
        if role == _ALIGNMENT_ROLE:
            return _ALIGN_RIGHT if self.is_numeric[index.column()] else _ALIGN_LEFT
        if role == _CHECK_STATE_ROLE and self.is_checkable and not index.column():
            return (
                Qt.CheckState.Checked if self.data(index) in self.checked_names else Qt.CheckState.Unchecked
            )
        return None

    def setData(self, index: _ModelIndex, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        self.check_requested.emit(index.row())
        return True

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.headers):
            return None
        if role == _ALIGNMENT_ROLE:
            return _ALIGN_RIGHT if self.is_numeric[section] else _ALIGN_LEFT
        return self.headers[section] if role == _DISPLAY_ROLE else None


class SortableTable(QTableView):
    """A read-only table that a click on a header sorts. Copy copies the listed rows with their headers.

    Toggling the check box of one of several selected rows toggles all of them.
    """

    checked_changed = Signal()

    def __init__(self, accessible_name: str, is_checkable: bool = False) -> None:
        super().__init__()
        self._model = _SortableTableModel(self, is_checkable)
        self._model.check_requested.connect(self._toggle_row)
        self._is_listed: BoolArray = np.zeros(0, bool)
        self._content_widths: list[int] = []
        configure_table_view(self, self._model, accessible_name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._order_rows)

    def set_table(self, table: pd.DataFrame) -> None:
        """List all rows of `table` in its own order."""
        model = self._model
        model.beginResetModel()
        model.headers = list(table.columns)
        model.columns = [table[header].tolist() for header in model.headers]
        model.is_numeric = [is_numeric_dtype(table[header]) for header in model.headers]
        model.row_order = list(range(len(table)))
        self._is_listed = np.ones(len(table), bool)
        model.endResetModel()
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._content_widths = [self._measure_column(column) for column in range(len(model.headers))]
        self._fit_columns()

    def filter_rows(self, is_listed: BoolArray) -> None:
        """List only the table's rows for which `is_listed` is true."""
        self._is_listed = is_listed
        self._order_rows()

    def get_listed_names(self) -> list[str]:
        """Return the first column of the listed rows, in the displayed order."""
        return [self._model.format_cell(row, 0) for row in self._model.row_order]

    def get_selected_names(self) -> list[str]:
        return [self._model.format_cell(self._model.row_order[row], 0) for row in self._get_selected_rows()]

    def get_checked_names(self) -> list[str]:
        """Return the checked names in the table's own order, including those that the filter hides."""
        return [
            name for column in self._model.columns[:1] for name in column if name in self._model.checked_names
        ]

    def set_checked_names(self, names: Iterable[str]) -> None:
        self._model.checked_names = set(names)
        self.viewport().update()

    def check_names(self, names: Iterable[str], is_checked: bool) -> None:
        """Check or uncheck `names` as the user does, and emit `checked_changed`."""
        checked_names = self._model.checked_names
        self.set_checked_names(checked_names.union(names) if is_checked else checked_names.difference(names))
        self.checked_changed.emit()

    def get_cell_texts(self) -> list[list[str]]:
        columns = range(len(self._model.headers))
        return [[self._model.format_cell(row, column) for column in columns] for row in self._model.row_order]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            texts = escape_spreadsheet_formulas(pd.DataFrame([self._model.headers, *self.get_cell_texts()]))
            QApplication.clipboard().setText(texts.to_csv(sep="\t", index=False, header=False))
        elif event.key() == Qt.Key.Key_Space and self._model.is_checkable and self.currentIndex().isValid():
            self._toggle_row(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _get_selected_rows(self) -> list[int]:
        selection = self.selectionModel().selection()
        ranges = [selection.at(index) for index in range(selection.count())]
        return sorted({row for rows in ranges for row in range(rows.top(), rows.bottom() + 1)})

    def _toggle_row(self, row: int) -> None:
        name = self._model.format_cell(self._model.row_order[row], 0)
        names = self.get_selected_names() if row in self._get_selected_rows() else [name]
        self.check_names(names, name not in self._model.checked_names)

    def _order_rows(self) -> None:
        """Apply the filter and the header's sort order. Missing values stay last."""
        model, header = self._model, self.horizontalHeader()
        rows = np.flatnonzero(self._is_listed).tolist()
        if 0 <= (column := header.sortIndicatorSection()) < len(model.headers):
            values = model.columns[column]
            missing_rows = [row for row in rows if pd.isna(values[row]) or values[row] == ""]
            rows = sorted(
                sorted(set(rows).difference(missing_rows)),
                key=lambda row: values[row] if model.is_numeric[column] else _make_natural_key(values[row]),
                reverse=header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
            )
            rows += missing_rows
        model.beginResetModel()
        model.row_order = rows
        model.endResetModel()

    def _measure_column(self, column: int) -> int:
        """Return the width in pixels of the header and the longest text of `column`."""
        model = self._model
        texts = ["collapse"] if model.is_numeric[column] else map(str, model.columns[column])
        width = self.fontMetrics().horizontalAdvance(max(texts, key=len, default="")) + _CELL_PADDING
        if model.is_checkable and not column:
            width += _CHECK_BOX_WIDTH
        return max(width, self.horizontalHeader().sectionSizeHint(column))

    def _fit_columns(self) -> None:
        """Give each column its content's width, narrowing the widest text columns until all are visible."""
        widths = np.array(self._content_widths, int)
        is_text = ~np.array(self._model.is_numeric, bool)
        max_text_width = int(widths.max(initial=0))
        while widths.sum() > self.viewport().width() and max_text_width > _MIN_TEXT_WIDTH:
            max_text_width = int(0.97 * max_text_width)
            widths[is_text] = widths[is_text].clip(max=max_text_width)
        for column, width in enumerate(widths.tolist()):
            self.setColumnWidth(column, width)


def _make_natural_key(text: str) -> str:
    """Return a sort key under which "line 9-10" precedes "line 10-11"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), text.casefold())
