"""The table of a batch's states and results, with its verdicts in color."""

import math
from typing import Any

import pandas as pd
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QTableView

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.operating_limits.wording import format_limit_value
from sevgui.assessment.result_columns import WORST_VERDICT_COLUMN
from sevgui.assessment.security.verdicts import Verdict
from sevgui.assessment.verdict_matrix import VerdictMatrix
from sevgui.data.columns import split_unit
from sevgui.gui.verification.verdict_painting import format_verdict_label, get_verdict_colors
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.gui.widgets.table_model import DataFrameTableModel, configure_table_view
from sevgui.plotting.colors import ThemeColors

_ModelIndex = QModelIndex | QPersistentModelIndex
# Cached, because a view queries every role of every painted cell and Qt enum lookups are slow.
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
_COLOR_ROLES = (Qt.ItemDataRole.BackgroundRole, Qt.ItemDataRole.ForegroundRole)
_FONT_ROLE = Qt.ItemDataRole.FontRole
_HORIZONTAL = Qt.Orientation.Horizontal
_MAX_COLUMN_WIDTH = 340
_CELL_PADDING = 28
_SENTENCE_SUFFIXES = (" reason",)
_MEASURED_ROW_COUNT = 3
_MEASURED_COLUMN_COUNT = 50
_STYLED_SUFFIXES = ("verdict", "margin left", "simulated")
_RESULT_SUFFIXES = (*_STYLED_SUFFIXES, "basis", "estimate", "low", "high", "warning", "reason")


class _PredictionTableModel(DataFrameTableModel):
    """Rounds the result columns for display only; the saved file has full precision."""

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self._view = view
        self._result_names: list[str] = []
        self._matrix: VerdictMatrix | None = None
        self._titles: dict[str, str] = {}
        self._matrix_rows: dict[str, int] = {}  # by the name of a column whose style follows a verdict
        self.safe_signs: dict[str, int] = {}  # by column: 1 if it may only be rounded down, -1 if only up

    def set_results(self, table: pd.DataFrame, result_column_count: int, matrix: VerdictMatrix) -> None:
        """Show `table`, which starts with its result columns and has a row for each column of `matrix`."""
        self._result_names = table.columns[:result_column_count].tolist()
        self._matrix = matrix
        self._matrix_rows = {WORST_VERDICT_COLUMN: 0}
        self._titles = {}
        for row, severity in enumerate(matrix.severities, 1):
            name = get_contingency_name(severity)
            self._matrix_rows |= {f"{severity} {suffix}": row for suffix in _STYLED_SUFFIXES}
            self._titles |= {f"{severity} {suffix}": f"{name}\n{suffix}" for suffix in _RESULT_SUFFIXES}
            if unit := split_unit(severity)[1]:
                self._titles[f"{severity} margin left"] += f" [{unit}]"
        self.set_table(table)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE) -> Any:
        if orientation != _HORIZONTAL or role not in (_DISPLAY_ROLE, _TOOLTIP_ROLE):
            return super().headerData(section, orientation, role)
        name = super().headerData(section, orientation) or ""
        return escape_tooltip(name) if role == _TOOLTIP_ROLE else self._titles.get(name, name)

    def data(self, index: _ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if not index.isValid() or index.column() >= len(self._result_names):
            return super().data(index, role)
        if role == _DISPLAY_ROLE:
            return self._format_result(index)
        if role == _TOOLTIP_ROLE:
            return escape_tooltip(self._format_result(index))
        if role == _FONT_ROLE or role in _COLOR_ROLES:
            return self._get_style(index, role)
        return super().data(index, role)

    def _format_result(self, index: _ModelIndex) -> str:
        value = self._get_column(index.column())[0][index.row()]
        safe_sign = self.safe_signs.get(self.table.columns[index.column()])
        if safe_sign and isinstance(value, float) and math.isfinite(value):
            return format_limit_value(value, safe_sign=safe_sign)
        if isinstance(value, float) and math.isfinite(value) and not value.is_integer():
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
        if isinstance(value, str) and self._result_names[index.column()] in self._matrix_rows:
            return format_verdict_label(Verdict(value))
        return str(super().data(index))

    def _get_style(self, index: _ModelIndex, role: int) -> QFont | QColor | None:
        """Return a bold font for a simulated result and the colors of a verdict; None for the default."""
        name = self._result_names[index.column()]
        matrix_row = self._matrix_rows.get(name)
        if matrix_row is None or self._matrix is None:
            return None
        is_simulated = bool(self._matrix.is_simulated[matrix_row, index.row()])
        if role == _FONT_ROLE:
            font = self._view.font()
            font.setBold(is_simulated)
            return font
        if not name.endswith(" verdict"):
            return None
        verdict = self._matrix.get_verdict(matrix_row, index.row())
        colors = ThemeColors.from_palette(self._view.palette())
        return get_verdict_colors(verdict, is_simulated, colors)[_COLOR_ROLES.index(role)]


class PredictionTable(QTableView):
    """A row for each state of a batch."""

    def __init__(self) -> None:
        super().__init__()
        self.table_model = _PredictionTableModel(self)
        configure_table_view(self, self.table_model, "Scored states")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)

    def show_results(self, table: pd.DataFrame, result_column_count: int, matrix: VerdictMatrix) -> None:
        """Show `table`, sizing its first columns to their first rows."""
        model = self.table_model
        model.set_results(table, result_column_count, matrix)
        measure_text = self.fontMetrics().horizontalAdvance
        self.horizontalHeader().setDefaultSectionSize(measure_text("0") * 20)
        for column in range(min(table.shape[1], _MEASURED_COLUMN_COUNT)):
            texts = model.headerData(column, _HORIZONTAL).split("\n")
            texts += [model.index(row, column).data() for row in range(min(len(table), _MEASURED_ROW_COUNT))]
            name = str(table.columns[column])
            if name.endswith(" verdict"):
                texts.append(format_verdict_label(Verdict.NOT_ASSESSED))
            width = min(max(map(measure_text, texts)) + _CELL_PADDING, _MAX_COLUMN_WIDTH)
            self.setColumnWidth(column, _MAX_COLUMN_WIDTH if name.endswith(_SENTENCE_SUFFIXES) else width)
