"""View for a short table of numbers: sorted by value, displayed as formatted text, and copyable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QKeySequence, QPixmap
from PySide6.QtWidgets import QApplication, QHeaderView, QSizePolicy, QTableView

from sevgui.data.file_writing import escape_spreadsheet_formulas
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.gui.widgets.table_model import DataFrameTableModel

_Role = Qt.ItemDataRole


@dataclass(frozen=True)
class TableColumnSpec:
    """A displayed column: its source column `name`, header `title`, value formatter and header tooltip."""

    name: str  # column name in the DataFrame
    title: str
    format_value: Callable[[Any], str] = str
    tooltip: str = ""

    def format_cell(self, value: Any) -> str:
        """Return `value` as text, or a dash if it is missing."""
        return "–" if pd.isna(value) else self.format_value(value)


class _NumericTableModel(DataFrameTableModel):
    """Table model that formats cells by `columns` and decorates the first column with `swatches`."""

    columns: Sequence[TableColumnSpec] = ()
    swatches: Sequence[QIcon] = ()

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = _Role.DisplayRole) -> Any:
        if role in (_Role.DisplayRole, _Role.ToolTipRole):
            text = self.columns[index.column()].format_cell(self.table.iloc[index.row(), index.column()])
            return text if role == _Role.DisplayRole else escape_tooltip(text * (len(text) > 24))
        if role == _Role.DecorationRole and self.swatches and not index.column():
            return self.swatches[self.table.index[index.row()]]
        return super().data(index, role)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= self.columnCount():
            return None
        if role == _Role.TextAlignmentRole:
            return super().data(self.index(0, section), role)
        column = self.columns[section]
        return (
            column.title
            if role == _Role.DisplayRole
            else column.tooltip
            if role == _Role.ToolTipRole
            else None
        )


class NumericTableView(QTableView):
    """Read-only view of a short DataFrame.

    The column at index `stretch_column` takes the spare width; if it is None, all columns stretch. With
    `fit_to_rows`, the view is as tall as its rows and cannot be sorted.
    """

    current_row_changed = Signal()
    row_activated = Signal()  # double click or Enter

    def __init__(
        self, accessible_name: str, stretch_column: int | None = None, fit_to_rows: bool = False
    ) -> None:
        super().__init__(wordWrap=False, showGrid=False)
        self._frame = pd.DataFrame()
        self._table_model = _NumericTableModel(self)
        self._stretch_column = stretch_column
        self._is_fitted_to_rows = fit_to_rows
        self.setModel(self._table_model)
        self.setAccessibleName(accessible_name)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setIconSize(QSize(12, 12))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(30)
        header.setSectionsClickable(not fit_to_rows)
        header.setSortIndicatorShown(not fit_to_rows)
        header.sortIndicatorChanged.connect(self._sort_by_column)
        if fit_to_rows:
            self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().currentRowChanged.connect(self.current_row_changed)
        self.activated.connect(self.row_activated)
        copy_action = QAction("Copy Table", self)
        copy_action.setShortcut(QKeySequence.StandardKey.Copy)
        copy_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        copy_action.triggered.connect(self._copy_table)
        self.addAction(copy_action)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def show_table(
        self, frame: pd.DataFrame, columns: Sequence[TableColumnSpec], swatches: Sequence[QColor] = ()
    ) -> None:
        """Show `columns` of `frame`, omitting those that are absent or entirely missing.

        `swatches` is empty or has one color per row.
        """
        self._frame = frame.reset_index(drop=True)
        available_columns = [column for column in columns if column.name in frame]
        self._table_model.columns = [
            column for column in available_columns if frame.empty or frame[column.name].notna().any()
        ]
        self._table_model.swatches = list(map(_build_swatch_icon, swatches))
        header = self.horizontalHeader()
        header.blockSignals(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.blockSignals(False)
        self._table_model.set_table(self._frame[[column.name for column in self._table_model.columns]])
        resize_modes = QHeaderView.ResizeMode
        header.setSectionResizeMode(
            resize_modes.Stretch if self._stretch_column is None else resize_modes.ResizeToContents
        )
        title_widths = [
            self.fontMetrics().horizontalAdvance(column.title) + 10 for column in self._table_model.columns
        ]
        if self._stretch_column is None:
            header.setMinimumSectionSize(0 if self._is_fitted_to_rows else max(title_widths))
        else:
            header.setMinimumSectionSize(
                self.fontMetrics().horizontalAdvance("0" * (14 if self._is_fitted_to_rows else 9))
            )
            header.setSectionResizeMode(self._stretch_column, resize_modes.Stretch)
        if self._is_fitted_to_rows:
            rows_height = len(frame) * self.verticalHeader().defaultSectionSize()
            self.setFixedHeight(header.sizeHint().height() + rows_height + 2 * self.frameWidth())

    def get_current_value(self, column_name: str) -> Any:
        """Return the current row's value in `column_name`, displayed or not, or None if no row is current."""
        index = self.currentIndex()
        return (
            self._frame[column_name].iloc[self._table_model.table.index[index.row()]]
            if index.isValid()
            else None
        )

    def get_formatted_table(self) -> pd.DataFrame:
        """Return the table as displayed: formatted cells under the column titles."""
        table = self._table_model.table
        return pd.DataFrame(
            {
                column.title: list(map(column.format_cell, table[column.name]))
                for column in self._table_model.columns
            }
        )

    def _sort_by_column(self, section: int, order: Qt.SortOrder) -> None:
        table = self._table_model.table
        is_ascending = order == Qt.SortOrder.AscendingOrder
        self._table_model.set_table(
            table.sort_values(table.columns[section], ascending=is_ascending, kind="stable")
        )
        self.selectRow(0)

    def _copy_table(self) -> None:
        QApplication.clipboard().setText(
            escape_spreadsheet_formulas(self.get_formatted_table()).to_csv(sep="\t", index=False)
        )


def _build_swatch_icon(color: QColor) -> QIcon:
    """Return a square icon that keeps `color` in a selected row."""
    pixmap = QPixmap(24, 24)
    pixmap.fill(color)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def format_fraction_cell(fraction: float) -> str:
    """Format `fraction` as a percentage with one decimal, never rounding to 0 or 100 %."""
    if 0 < fraction < 0.0005 or 0.9995 <= fraction < 1:
        return "< 0.1 %" if fraction < 0.5 else "> 99.9 %"
    return f"{100 * fraction:.1f} %"


def format_count_cell(count: int) -> str:
    return f"{count:,.0f}"
