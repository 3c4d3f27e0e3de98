"""The Qt table model of the Column Roles dialog."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from sevgui.data.columns import is_temporal
from sevgui.data.roles import ColumnRoles, Role
from sevgui.data.table_sampling import select_spaced_indices
from sevgui.formatting import format_compact_number
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.gui.widgets.table_model import format_cell_value
from sevgui.plotting.colors import ThemeColors

_ModelIndex = QModelIndex | QPersistentModelIndex
_ROOT_INDEX = QModelIndex()
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
_FOREGROUND_ROLE = Qt.ItemDataRole.ForegroundRole
_FONT_ROLE = Qt.ItemDataRole.FontRole


class RolesTableField(IntEnum):
    """The column indices of `RolesTableModel`."""

    NAME = 0
    ROLE = 1
    TYPE = 2
    VALUES = 3
    REASON = 4
    OVERRIDE = 5


_HEADER_LABELS = ("Column", "Role", "Type", "Sample values", "Set aside because", "")


class RolesTableModel(QAbstractTableModel):
    """One row for each visible table column. Sample values are read only for the rows that are painted."""

    def __init__(self, parent: QObject, table: pd.DataFrame, roles: ColumnRoles) -> None:
        super().__init__(parent)
        self._table = table
        self._roles = roles
        self._exclusion_reasons: Mapping[str, str] = {}
        self._sample_text_cache: dict[str, str] = {}
        self.visible_columns: list[str] = table.columns.tolist()

    def set_visible_columns(self, names: list[str]) -> None:
        self.beginResetModel()
        self.visible_columns = names
        self.endResetModel()

    def set_roles(self, roles: ColumnRoles, exclusion_reasons: Mapping[str, str]) -> None:
        """Replace the roles, and the `exclusion_reasons` (by column name) that depend on the severity."""
        self._roles = roles
        self._exclusion_reasons = exclusion_reasons
        if self.visible_columns:
            self.dataChanged.emit(
                self.index(0, 0), self.index(len(self.visible_columns) - 1, len(RolesTableField) - 1)
            )

    def get_exclusion_reason(self, name: str) -> str:
        """Return why column `name` was excluded automatically, or "" if it was not."""
        column_role = self._roles[name]
        if column_role.role is not Role.ATTRIBUTE:
            return "" if column_role.role is Role.SEVERITY else column_role.reason
        return "" if column_role.is_user_defined else self._exclusion_reasons.get(name, "")

    def is_leak(self, name: str) -> bool:
        """Return whether `name` is an attribute that is excluded for the current severity."""
        return self._roles[name].role is Role.ATTRIBUTE and bool(self.get_exclusion_reason(name))

    def is_attribute(self, name: str) -> bool:
        """Return whether `name` is an attribute that is not excluded."""
        return self._roles[name].role is Role.ATTRIBUTE and not self.get_exclusion_reason(name)

    def rowCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.visible_columns)

    def columnCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(RolesTableField)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE) -> Any:
        return (
            _HEADER_LABELS[section]
            if role == _DISPLAY_ROLE and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: _ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if role not in (_DISPLAY_ROLE, _TOOLTIP_ROLE, _FOREGROUND_ROLE, _FONT_ROLE) or not index.isValid():
            return None
        name = self.visible_columns[index.row()]
        field = RolesTableField(index.column())
        if role == _DISPLAY_ROLE:
            return self._format_cell(name, field)
        if role == _TOOLTIP_ROLE:
            return escape_tooltip(self._format_cell(name, field))
        if role == _FOREGROUND_ROLE:
            colors = ThemeColors.from_palette(QApplication.palette())
            is_muted = field is RolesTableField.VALUES or (
                field is not RolesTableField.REASON and self.get_exclusion_reason(name)
            )
            return colors.accent if field is RolesTableField.OVERRIDE else colors.muted if is_muted else None
        font = QFont()
        font.setUnderline(field is RolesTableField.OVERRIDE)
        font.setBold(field <= RolesTableField.ROLE and self._roles[name].role is Role.SEVERITY)
        return font

    def _format_cell(self, name: str, field: RolesTableField) -> str:
        column_role = self._roles[name]
        match field:
            case RolesTableField.NAME:
                return str(name)
            case RolesTableField.ROLE if column_role.role is Role.SEVERITY:
                return f"Severity, {'low' if column_role.low_is_severe else 'high'} is severe"
            case RolesTableField.ROLE:
                return "Set aside" if self.is_leak(name) else column_role.role.capitalize()
            case RolesTableField.TYPE:
                if is_temporal(self._table[name]):
                    return "Time"
                return "Categorical" if column_role.is_categorical else "Numeric"
            case RolesTableField.VALUES:
                return self._format_sample_values(name)
            case RolesTableField.REASON:
                return self.get_exclusion_reason(name)
            case RolesTableField.OVERRIDE:
                can_override = self.get_exclusion_reason(name) and not is_temporal(self._table[name])
                return "Use anyway" if can_override else ""

    def _format_sample_values(self, name: str) -> str:
        """Return up to three distinct values of column `name` as text, cached."""
        if name not in self._sample_text_cache:
            cells = self._table[name].array[select_spaced_indices(len(self._table), 200)]
            texts = (
                format_compact_number(float(cell)) if _is_finite_float(cell) else format_cell_value(cell)
                for cell in cells
            )
            distinct_texts = [" ".join(text.split()) for text in dict.fromkeys(texts) if text]
            if len(distinct_texts) > 3:
                distinct_texts[3:] = ["…"]
            self._sample_text_cache[name] = ", ".join(distinct_texts)
        return self._sample_text_cache[name]


def _is_finite_float(cell: object) -> bool:
    return isinstance(cell, float | np.floating) and bool(np.isfinite(cell))
