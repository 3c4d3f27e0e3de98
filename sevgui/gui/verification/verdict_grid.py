"""The grid of a batch's verdicts: a row for each contingency and a column for each state."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPixmap, QPixmapCache, QResizeEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.security.verdicts import Verdict
from sevgui.assessment.verdict_matrix import VerdictMatrix
from sevgui.gui.verification.verdict_painting import VerdictBadge, format_verdict_label, paint_verdict
from sevgui.gui.widgets.labels import HintLabel, escape_tooltip
from sevgui.gui.widgets.layout_helpers import build_hbox
from sevgui.gui.widgets.table_model import configure_table_view
from sevgui.plotting.colors import ThemeColors
from sevgui.plotting.ranking_chart import VERDICT_SYMBOLS

_ModelIndex = QModelIndex | QPersistentModelIndex
_ROOT_INDEX = QModelIndex()
# Cached, because a view queries every role of every painted cell and Qt enum lookups are slow.
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
_ACCESSIBLE_ROLE = Qt.ItemDataRole.AccessibleTextRole
_HORIZONTAL = Qt.Orientation.Horizontal
_SELECTED_STATE = QStyle.StateFlag.State_Selected
_MIN_COLUMN_WIDTH = 26
_MAX_STRETCHED_WIDTH = 90
_MAX_NAME_WIDTH = 260
_MEASURED_LABEL_COUNT = 100
_WORST_ROW_TITLE = "Worst verdict"


class _VerdictGridModel(QAbstractTableModel):
    """Shows a `VerdictMatrix`. `describe_cell` returns the tooltip of a row and a column."""

    def __init__(self, parent: QTableView, describe_cell: Callable[[int, int], str]) -> None:
        super().__init__(parent)
        self.matrix: VerdictMatrix | None = None
        self._describe_cell = describe_cell

    def rowCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return len(self.matrix.verdict_codes) if self.matrix and not parent.isValid() else 0

    def columnCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return len(self.matrix.row_indices) if self.matrix and not parent.isValid() else 0

    def data(self, index: _ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if not (self.matrix and index.isValid()):
            return None
        if role == _DISPLAY_ROLE:
            return VERDICT_SYMBOLS.get(self.matrix.get_verdict(index.row(), index.column()), "")
        if role == _ACCESSIBLE_ROLE:
            return self._describe_cell(index.row(), index.column())
        if role == _TOOLTIP_ROLE:
            return escape_tooltip(self._describe_cell(index.row(), index.column()))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE) -> Any:
        if not self.matrix or role != _DISPLAY_ROLE:
            return None
        if orientation == _HORIZONTAL:
            return str(self.matrix.state_labels[section]) if 0 <= section < self.columnCount() else None
        return get_contingency_name(self.matrix.severities[section - 1]) if section else _WORST_ROW_TITLE


class _VerdictCellDelegate(QStyledItemDelegate):
    """Paint a verdict's symbol on its color, with a frame if the cell is selected.

    The few kinds of cell are cached as pixmaps, because hundreds of cells are visible.
    """

    def __init__(self, model: _VerdictGridModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _ModelIndex) -> None:
        matrix = self._model.matrix
        assert matrix
        cell = index.row(), index.column()
        look = (
            matrix.get_verdict(*cell),
            bool(matrix.is_simulated[cell]),
            bool(option.state & _SELECTED_STATE),
        )
        rect = option.rect
        pixel_ratio = painter.device().devicePixelRatioF()
        key = repr(
            ("verdict", look, rect.width(), rect.height(), pixel_ratio, option.palette.base().color().rgb())
        )
        pixmap = QPixmap()
        if not QPixmapCache.find(key, pixmap):
            pixmap = _render_cell(option, pixel_ratio, *look)
            QPixmapCache.insert(key, pixmap)
        painter.drawPixmap(rect.topLeft(), pixmap)


def _render_cell(
    option: QStyleOptionViewItem, pixel_ratio: float, verdict: Verdict, is_simulated: bool, is_selected: bool
) -> QPixmap:
    colors = ThemeColors.from_palette(option.palette)
    pixmap = QPixmap(option.rect.size() * pixel_ratio)
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(colors.background)
    rect = QRectF(1, 1, option.rect.width() - 2, option.rect.height() - 2)
    symbol = VERDICT_SYMBOLS.get(verdict, "")
    with QPainter(pixmap) as painter:
        if is_selected:
            painter.setPen(QPen(colors.foreground, 2))
            painter.drawRect(rect)
            rect.adjust(2, 2, -2, -2)
        paint_verdict(painter, rect, symbol, verdict, is_simulated, colors, option.fontMetrics.height() + 2)
    return pixmap


class VerdictGrid(QTableView):
    """Contingencies against states, worst contingency first, below a row with each state's worst verdict."""

    def __init__(self, describe_cell: Callable[[int, int], str]) -> None:
        super().__init__()
        self._model = _VerdictGridModel(self, describe_cell)
        self._label_width = 0
        configure_table_view(self, self._model, "Verdicts, contingencies against states")
        self.setItemDelegate(_VerdictCellDelegate(self._model))
        self.setAlternatingRowColors(False)
        self.setShowGrid(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMaximumWidth(_MAX_NAME_WIDTH)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionsClickable(False)
        self.verticalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)

    @property
    def matrix(self) -> VerdictMatrix | None:
        return self._model.matrix

    @property
    def content_height(self) -> int:
        """The height in pixels that shows every row, and a horizontal scroll bar."""
        bar_heights = (
            self.horizontalHeader().sizeHint().height() + self.horizontalScrollBar().sizeHint().height()
        )
        return self.verticalHeader().length() + bar_heights + 2 * self.frameWidth()

    def show_matrix(self, matrix: VerdictMatrix) -> None:
        self._model.beginResetModel()
        self._model.matrix = matrix
        self._model.endResetModel()
        labels = matrix.state_labels
        measured_labels = [*labels[:_MEASURED_LABEL_COUNT], *labels[-_MEASURED_LABEL_COUNT:]]
        widths = [self.fontMetrics().horizontalAdvance(str(label)) + 10 for label in measured_labels]
        self._label_width = max([_MIN_COLUMN_WIDTH, *widths])
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Widen the columns to fill the view, and never narrow them below their labels."""
        filling_width = min(
            self.viewport().width() // max(self._model.columnCount(), 1), _MAX_STRETCHED_WIDTH
        )
        self.horizontalHeader().setDefaultSectionSize(max(self._label_width, filling_width))


def build_verdict_legend(has_network: bool) -> QHBoxLayout:
    """Return the legend of the grid. Only a study with a network has simulated verdicts."""
    legend = build_hbox(None, spacing=4)
    for verdict in (Verdict.SECURE, Verdict.UNCERTAIN, Verdict.INSECURE, Verdict.NOT_ASSESSED):
        legend.addWidget(VerdictBadge(format_verdict_label(verdict), verdict, is_simulated=False))
    hint_label = HintLabel(
        "Empty: does not apply. Faint: estimated." if has_network else "Empty: does not apply."
    )
    hint_label.setWordWrap(False)
    legend.addWidget(hint_label)
    if has_network:
        legend.addWidget(VerdictBadge("Solid: simulated", Verdict.NOT_ASSESSED))
    return legend
