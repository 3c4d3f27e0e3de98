"""Read-only Qt table model for a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from sevgui.data.columns import is_numeric

_ModelIndex = QModelIndex | QPersistentModelIndex
_ROOT_INDEX = QModelIndex()
# Cached, because a view queries every role of every painted cell and Qt enum lookups are slow.
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_ALIGNMENT_ROLE = Qt.ItemDataRole.TextAlignmentRole
_HORIZONTAL = Qt.Orientation.Horizontal
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_MAX_CELL_LENGTH = 300  # characters; laying out longer text slows the view


def format_cell_value(value: Any) -> str:
    """Return the display text of `value`: "" if missing, and 10 significant digits (7 for float32)."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        is_integer = float(value).is_integer() and abs(float(value)) < 1e15
        return str(int(value)) if is_integer else f"{value:.{7 if isinstance(value, np.float32) else 10}g}"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value)[:_MAX_CELL_LENGTH]


def configure_table_view(view: QTableView, model: QAbstractTableModel, accessible_name: str) -> None:
    """Attach `model` to `view` and configure the view for a read-only table of any size."""
    view.setModel(model)
    view.setAccessibleName(accessible_name)
    view.setWordWrap(False)
    view.setTabKeyNavigation(False)
    view.setAlternatingRowColors(True)
    view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 7)
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    for header in (view.horizontalHeader(), view.verticalHeader()):
        # Use a separate selection model: a header that shares the view's visits every selected cell on each
        # paint.
        header.setSelectionModel(QItemSelectionModel(model, header))


class DataFrameTableModel(QAbstractTableModel):
    """Table model that reads only the displayed cells, so its cost does not depend on the table size."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._table = pd.DataFrame()
        self._shape = (0, 0)
        self._column_cache: dict[int, tuple[Any, bool]] = {}

    @property
    def table(self) -> pd.DataFrame:
        return self._table

    def set_table(self, table: pd.DataFrame) -> None:
        self.beginResetModel()
        self._table = table
        self._shape = table.shape
        self._column_cache = {}
        self.endResetModel()

    def rowCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else self._shape[0]

    def columnCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else self._shape[1]

    def data(self, index: _ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if role == _DISPLAY_ROLE and index.isValid():
            return format_cell_value(self._get_column(index.column())[0][index.row()])
        if role == _ALIGNMENT_ROLE and index.isValid():
            return _ALIGN_RIGHT if self._get_column(index.column())[1] else _ALIGN_LEFT
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE) -> Any:
        is_horizontal = orientation == _HORIZONTAL
        if role != _DISPLAY_ROLE or not 0 <= section < self._shape[is_horizontal]:
            return None
        if is_horizontal:
            return str(self._table.columns[section])
        label = self._table.index[section]
        return str(label + 1 if isinstance(label, int | np.integer) else label)

    def _get_column(self, column_index: int) -> tuple[Any, bool]:
        """Return the values of the column at `column_index` and whether they are numeric."""
        if column_index not in self._column_cache:
            column = self._table.iloc[:, column_index]
            self._column_cache[column_index] = column.array, is_numeric(column)
        return self._column_cache[column_index]
