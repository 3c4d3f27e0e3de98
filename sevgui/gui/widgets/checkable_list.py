"""Searchable list of names with check boxes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QTableView, QVBoxLayout, QWidget

from sevgui.gui.widgets.labels import HintLabel, escape_tooltip
from sevgui.gui.widgets.name_search import matches_search
from sevgui.plotting.colors import ThemeColors

_ModelIndex = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ROOT_INDEX = QModelIndex()
_MAX_NAME_WIDTH = 260


class _CheckableListModel(QAbstractTableModel):
    """Model with a checkable name and a description per row; `toggled` requests a row's new check state."""

    toggled = Signal(int, bool)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.visible_names: list[str] = []
        self.checked_names: set[str] = set()
        self.descriptions: Mapping[str, str] = {}
        self._muted_color = ThemeColors.from_palette(parent.palette()).muted

    def rowCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.visible_names)

    def columnCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 2

    def flags(self, index: _ModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: _ModelIndex, role: int = _Role.DisplayRole) -> Any:
        name = self.visible_names[index.row()]
        if role == _Role.DisplayRole:
            return self.descriptions.get(name, "") if index.column() else name
        if role == _Role.ToolTipRole:
            return escape_tooltip("\n".join(filter(None, [name, self.descriptions.get(name)])))
        if role == _Role.CheckStateRole and not index.column():
            return Qt.CheckState.Checked if name in self.checked_names else Qt.CheckState.Unchecked
        return self._muted_color if role == _Role.ForegroundRole and index.column() else None

    def setData(self, index: _ModelIndex, value: Any, role: int = _Role.EditRole) -> bool:
        self.toggled.emit(index.row(), self.visible_names[index.row()] not in self.checked_names)
        return True


class CheckableList(QWidget):
    """Checkable list in which toggling one of several selected rows toggles all of them.

    The All and None buttons act on the names that match the search.
    """

    changed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._names: list[str] = []
        self._list_model = _CheckableListModel(self)
        self._list_model.toggled.connect(self._on_toggled)
        self.search_edit = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search_edit.textChanged.connect(self._apply_filter)
        self.all_button = QPushButton("All", autoDefault=False)
        self.none_button = QPushButton("None", autoDefault=False)
        self.all_button.setToolTip("Check all that are listed")
        self.none_button.setToolTip("Uncheck all that are listed")
        self.all_button.clicked.connect(self._check_visible)
        self.none_button.clicked.connect(self._uncheck_visible)
        self.view = QTableView(showGrid=False, wordWrap=False)
        self.view.setTabKeyNavigation(False)
        self.view.setModel(self._list_model)
        self.view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.view.verticalHeader().hide()
        self.view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.view.horizontalHeader().hide()
        self.view.horizontalHeader().setStretchLastSection(True)
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.installEventFilter(self)
        self.count_label = HintLabel()
        search_layout = QHBoxLayout()
        search_layout.addWidget(self.search_edit, 1)
        search_layout.addWidget(self.all_button)
        search_layout.addWidget(self.none_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(search_layout)
        layout.addWidget(self.view, 1)
        layout.addWidget(self.count_label)

    def set_names(
        self,
        names: Sequence[str],
        checked_names: Collection[str],
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        """Replace the list with `names`, check `checked_names` and show any `descriptions` beside them."""
        self._names = list(names)
        self._list_model.checked_names = set(checked_names) & set(names)
        self._list_model.descriptions = descriptions or {}
        self.view.setColumnHidden(1, not descriptions)
        max_name_width = self.fontMetrics().horizontalAdvance(max(self._names, key=len, default=""))
        # the descriptions take the remaining width
        self.view.setColumnWidth(0, min(max_name_width + 45, _MAX_NAME_WIDTH))
        self._apply_filter()

    def get_checked_names(self) -> list[str]:
        """Return the checked names in list order, including those that the search hides."""
        return [name for name in self._names if name in self._list_model.checked_names]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent):
            row_index = self.view.currentIndex().row()
            if event.key() == Qt.Key.Key_Space and row_index >= 0:
                return self._list_model.setData(self._list_model.index(row_index, 0), None)
        return False

    def _apply_filter(self) -> None:
        search_text = self.search_edit.text().strip()
        self._list_model.beginResetModel()
        self._list_model.visible_names = [name for name in self._names if matches_search(name, search_text)]
        self._list_model.endResetModel()
        self._update_count_label()

    def _on_toggled(self, row_index: int, is_checked: bool) -> None:
        selection = self.view.selectionModel().selection()
        selection_ranges = [selection.at(range_index) for range_index in range(selection.count())]
        selected_rows = {
            selected_row
            for selection_range in selection_ranges
            for selected_row in range(selection_range.top(), selection_range.bottom() + 1)
        }
        self._set_checked(
            [
                self._list_model.visible_names[selected_row]
                for selected_row in (selected_rows if row_index in selected_rows else [row_index])
            ],
            is_checked,
        )

    def _check_visible(self) -> None:
        self._set_checked(self._list_model.visible_names, True)

    def _uncheck_visible(self) -> None:
        self._set_checked(self._list_model.visible_names, False)

    def _set_checked(self, names: list[str], is_checked: bool) -> None:
        self._list_model.checked_names = (
            self._list_model.checked_names | set(names)
            if is_checked
            else self._list_model.checked_names - set(names)
        )
        self.view.viewport().update()
        self._update_count_label()
        self.changed.emit()

    def _update_count_label(self) -> None:
        filter_suffix = (
            f"; the search lists {len(self._list_model.visible_names):,}" if self.search_edit.text() else ""
        )
        self.count_label.setText(
            f"{len(self._list_model.checked_names):,} of {len(self._names):,} checked{filter_suffix}"
        )
