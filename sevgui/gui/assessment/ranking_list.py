"""List of ranked contingencies, painted with QPainter because matplotlib is too slow to follow typing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QLineF, QModelIndex, QPersistentModelIndex, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.ranking import ContingencyRanking, RankingEntry, SeverityScale, format_simulated_value
from sevgui.gui.verification.verdict_painting import format_verdict_label, paint_verdict
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.model.number_formatting import format_percent
from sevgui.plotting.colors import ThemeColors, blend_colors
from sevgui.plotting.ranking_chart import get_bar_color, get_verdict_color
from sevgui.plotting.text_rendering import Alignment, draw_text

_ModelIndex = QModelIndex | QPersistentModelIndex
_ALIGN_LEFT = Alignment.AlignLeft
_ALIGN_RIGHT = Alignment.AlignRight
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
_OUTDATED_OPACITY = 0.25


@dataclass(frozen=True)
class _RankingColumnRects:
    """The rectangle of each column in one row."""

    name: QRectF
    bar: QRectF
    tree: QRectF
    refined: QRectF
    remaining_margin: QRectF
    verdict: QRectF


class _RankingItem(QListWidgetItem):
    """Formats its row on request, because formatting a thousand rows at once would stall the window."""

    def __init__(self, get_row_text: Callable[[int], str], row_index: int) -> None:
        super().__init__()
        self._get_row_text = get_row_text
        self._row_index = row_index

    def data(self, role: int) -> Any:
        if role == _DISPLAY_ROLE:
            return self._get_row_text(self._row_index)
        if role == _TOOLTIP_ROLE:
            return escape_tooltip(self._get_row_text(self._row_index))
        return None


class RankingList(QListWidget):
    """Show one row per contingency with its severity bar, predictions, margin and verdict."""

    severity_selected = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[RankingEntry | str] = []  # a str is a section title
        self.axis_ranges: dict[SeverityScale, tuple[float, float]] = {}
        self.has_refined = self.has_verdicts = False
        self.is_outdated = False
        self.setAccessibleName("Contingencies, worst first")
        self.setItemDelegate(_RankingRowDelegate(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.margin_title = ""
        self.setViewportMargins(0, self.font_size + 14, 0, 0)
        self._header = _RankingHeader(self)
        self.currentRowChanged.connect(self._on_current_row_changed)

    @property
    def font_size(self) -> int:
        """The font size in pixels, which is the unit of the row layout."""
        return self.fontInfo().pixelSize()

    @property
    def entries(self) -> list[RankingEntry]:
        return [entry for entry in self.rows if isinstance(entry, RankingEntry)]

    def show_ranking(
        self,
        ranking: ContingencyRanking | None,
        severity: str | None,
        is_listed: Callable[[RankingEntry], bool],
    ) -> None:
        """Show the entries of `ranking` that satisfy `is_listed`; None clears the list.

        The row of `severity` becomes current, without signals.
        """
        sections = ranking.group_into_sections() if ranking else []
        rows: list[RankingEntry | str] = []
        for title, entries in sections:
            listed_entries = list(filter(is_listed, entries))
            rows += [title, *listed_entries] if title and listed_entries else listed_entries
        self.is_outdated = False
        self.axis_ranges = ranking.compute_axis_ranges() if ranking else {}
        all_entries = ranking.entries if ranking else []
        self.has_refined = any(entry.model.refinement is not None for entry in all_entries)
        self.margin_title = ranking.margin_title if ranking else ""
        self.has_verdicts = any(entry.security_result for entry in all_entries)
        self.blockSignals(True)
        self.setAutoScroll(False)  # keep the scroll position while the order changes
        self.setCurrentRow(-1)
        for row_index in reversed(range(len(rows), self.count())):
            self.takeItem(row_index)
        self.rows = rows
        for row_index in range(self.count(), len(rows)):
            self.addItem(_RankingItem(self._get_row_text, row_index))
        for row_index, row in enumerate(rows):
            if isinstance(row, RankingEntry) and row.model.severity == severity:
                self.setCurrentRow(row_index)
        self.setAutoScroll(True)
        self.blockSignals(False)
        self.viewport().update()
        self._header.update()

    def mark_outdated(self) -> None:
        """Fade the rows until the next `show_ranking`."""
        self.is_outdated = True
        self.viewport().update()

    def compute_column_rects(self, row_rect: QRectF) -> _RankingColumnRects:
        """Return the column rectangles within `row_rect`; unused columns get no width."""
        font_size = self.font_size
        left_edge = row_rect.right() - 8
        right_rects = list[QRectF]()
        for width_in_em in (8.2 * self.has_verdicts, 12.6 * self.has_verdicts, 7.6 * self.has_refined, 7.6):
            left_edge -= width_in_em * font_size
            right_rects.insert(
                0, QRectF(left_edge + 6, row_rect.top(), width_in_em * font_size - 6, row_rect.height())
            )
        name = QRectF(
            row_rect.left() + 8, row_rect.top(), min(0.42 * left_edge, 20 * font_size), row_rect.height()
        )
        bar = QRectF(name.right() + 8, row_rect.top(), left_edge - name.right() - 8, row_rect.height())
        tree, refined, remaining_margin, verdict = right_rects
        return _RankingColumnRects(
            name, bar, tree, refined, remaining_margin, verdict.adjusted(font_size - 4, 0, 6, 0)
        )

    def updateGeometries(self) -> None:
        super().updateGeometries()
        viewport_rect = self.viewport().geometry()
        frame_width = self.frameWidth()
        self._header.setGeometry(
            viewport_rect.left(), frame_width, viewport_rect.width(), viewport_rect.top() - frame_width
        )

    def _get_row_text(self, row_index: int) -> str:
        row = self.rows[row_index]
        return row if isinstance(row, str) else "\n".join(row.description_lines)

    def _on_current_row_changed(self, row_index: int) -> None:
        if row_index >= 0 and isinstance(entry := self.rows[row_index], RankingEntry):
            self.severity_selected.emit(entry.model.severity)


class _RankingHeader(QWidget):
    """Column titles above the ranking list."""

    def __init__(self, view: RankingList) -> None:
        super().__init__(view)
        self._view = view

    def paintEvent(self, event: QPaintEvent) -> None:
        view = self._view
        colors = ThemeColors.from_palette(self.palette())
        column_rects = view.compute_column_rects(QRectF(self.rect()))
        coverages = {entry.model.settings.coverage for entry in view.entries}
        coverage = next(iter(coverages)) if len(coverages) == 1 else None
        bar_title = f"Severity, with {format_percent(coverage)} interval" if coverage else "Severity"
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colors.faint)
            for rect, text, text_color, alignment in (
                (column_rects.name, "Contingency", colors.foreground, _ALIGN_LEFT),
                (column_rects.bar, bar_title, colors.foreground, _ALIGN_LEFT),
                (column_rects.tree, "■ Tree", colors.accent, _ALIGN_RIGHT),
                (column_rects.refined, "◆ Refined", colors.success, _ALIGN_RIGHT),
                (column_rects.remaining_margin, self._view.margin_title, colors.foreground, _ALIGN_RIGHT),
                (
                    column_rects.verdict,
                    "Verdict" if view.has_verdicts else "",
                    colors.foreground,
                    _ALIGN_LEFT,
                ),
            ):
                if rect.width() > 0:
                    draw_text(painter, rect, text, view.font_size, text_color, alignment=alignment)


class _RankingRowDelegate(QStyledItemDelegate):
    """Paint a section title or a ranking entry."""

    def __init__(self, view: RankingList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: _ModelIndex) -> QSize:
        return QSize(100, round(2.4 * self._view.font_size) + 8)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _ModelIndex) -> None:
        view = self._view
        colors = ThemeColors.from_palette(option.palette)
        rect = QRectF(option.rect)
        entry = view.rows[index.row()]
        painter.save()
        if view.is_outdated:
            painter.setOpacity(_OUTDATED_OPACITY)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, blend_colors(colors.background, colors.accent, 0.1))
            painter.fillRect(QRectF(rect.left(), rect.top(), 3, rect.height()), colors.accent)
        painter.fillRect(QRectF(rect.left(), rect.bottom() - 1, rect.width(), 1), colors.faint)
        if isinstance(entry, str):
            draw_text(
                painter,
                rect.adjusted(8, 10, -8, 0),
                entry,
                view.font_size,
                colors.foreground,
                True,
                _ALIGN_LEFT,
            )
        else:
            self._paint_entry(painter, rect, entry, colors)
        painter.restore()

    def _paint_entry(self, painter: QPainter, rect: QRectF, entry: RankingEntry, colors: ThemeColors) -> None:
        font_size = self._view.font_size
        formatter = entry.model.formatter
        security_result = entry.security_result
        column_rects = self._view.compute_column_rects(
            QRectF(rect.left(), rect.top() + 3, rect.width(), 1.35 * font_size)
        )

        def draw_value_cell(cell_rect: QRectF, text: str, subtext: str, text_color: QColor) -> None:
            draw_text(painter, cell_rect, text, font_size, text_color, alignment=_ALIGN_RIGHT)
            draw_text(
                painter,
                cell_rect.translated(0, 1.2 * font_size),
                subtext,
                font_size - 2,
                colors.muted,
                alignment=_ALIGN_RIGHT,
            )

        def format_interval(low: float, high: float) -> str:
            return (
                f"{formatter.format_without_unit(low)} to {formatter.format_without_unit(high)}"
                if math.isfinite(low)
                else ""
            )

        text_color = colors.foreground if entry.is_applicable else colors.muted
        draw_text(
            painter,
            column_rects.name,
            get_contingency_name(entry.model.severity),
            font_size,
            text_color,
            alignment=_ALIGN_LEFT,
            min_scale=1,
        )
        if messages := entry.notes:
            is_warning = entry.is_applicable and not entry.simulated
            status_color = colors.warning if is_warning else colors.muted
            if entry.may_collapse:
                status_color = colors.error
            message_rect = column_rects.name.united(column_rects.bar).translated(0, 1.2 * font_size)
            draw_text(
                painter,
                message_rect,
                f"⚠ {messages[0]}" if is_warning else messages[0],
                font_size - 2,
                status_color,
                alignment=_ALIGN_LEFT,
                min_scale=1,
            )
        if not entry.is_applicable:
            draw_text(
                painter, column_rects.bar, "does not apply", font_size, colors.muted, alignment=_ALIGN_LEFT
            )
            return
        if math.isfinite(entry.estimate):
            self._paint_bar(painter, column_rects.bar, entry, colors)
        draw_value_cell(
            column_rects.tree,
            formatter(entry.estimate),
            format_interval(entry.low, entry.high),
            colors.foreground,
        )
        if entry.refined:
            refined, low, high = entry.refined_values
            status_color = colors.warning if entry.disagrees else colors.success
            draw_value_cell(
                column_rects.refined,
                f"≠ {formatter(refined)}" if entry.disagrees else formatter(refined),
                format_interval(low, high),
                status_color,
            )
        if entry.simulated:
            self._paint_simulated_result(painter, column_rects, entry, colors)
        elif security_result:
            lower_bound_text = ""
            if math.isfinite(security_result.min_post_margin):
                lower_bound_text = (
                    f"at least {formatter.format_without_unit(security_result.min_post_margin)}"
                )
            draw_value_cell(
                column_rects.remaining_margin,
                formatter(security_result.post_margin),
                lower_bound_text,
                colors.foreground,
            )
            text = format_verdict_label(security_result.verdict)
            status_color = get_verdict_color(security_result.verdict, colors)
            draw_text(painter, column_rects.verdict, text, font_size, status_color, True, _ALIGN_LEFT)

    def _paint_simulated_result(
        self, painter: QPainter, column_rects: _RankingColumnRects, entry: RankingEntry, colors: ThemeColors
    ) -> None:
        """Paint the margin in bold and the verdict as a solid badge, above the simulated severity."""
        font_size = self._view.font_size
        result = entry.security_result
        if not (result and entry.simulated):
            return
        margin_rect = column_rects.remaining_margin
        margin_text = entry.model.formatter(result.post_margin)
        draw_text(painter, margin_rect, margin_text, font_size, colors.foreground, True, _ALIGN_RIGHT)
        badge_rect = column_rects.verdict.adjusted(-2, -1, -4, 0)
        paint_verdict(
            painter, badge_rect, format_verdict_label(result.verdict), result.verdict, True, colors, font_size
        )
        draw_text(
            painter,
            margin_rect.united(badge_rect).translated(0, 1.3 * font_size),
            f"simulated: {format_simulated_value(entry.model, entry.simulated.value)}",
            font_size - 2,
            colors.foreground,
            alignment=_ALIGN_RIGHT,
        )

    def _paint_bar(self, painter: QPainter, rect: QRectF, entry: RankingEntry, colors: ThemeColors) -> None:
        """Paint the severity bar with its interval, and the refined prediction as a diamond with its own."""
        axis_min, axis_max = self._view.axis_ranges[entry.scale]
        refined, low, high = entry.refined_values

        def map_to_x(value: float) -> float:
            return rect.left() + (value - axis_min) / (axis_max - axis_min or 1.0) * (rect.width() - 4)

        top = rect.top() + 2
        bottom = rect.bottom() - 2
        bar_rect = QRectF(QPointF(map_to_x(0), top), QPointF(map_to_x(entry.estimate), bottom)).normalized()
        painter.fillRect(bar_rect.adjusted(0, 0, 1, 0), get_bar_color(entry, colors))
        y = rect.center().y() - 3 * math.isfinite(refined)
        if math.isfinite(entry.low):
            painter.setPen(QPen(colors.foreground, 1))
            painter.drawLine(QLineF(map_to_x(entry.low), y, map_to_x(entry.high), y))
            for end_x in (map_to_x(entry.low), map_to_x(entry.high)):
                painter.drawLine(QLineF(end_x, y - 3, end_x, y + 3))
        if math.isfinite(refined):
            y = y + 7
            marker_x = map_to_x(refined)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if math.isfinite(low):
                painter.setPen(QPen(colors.success, 2))
                painter.drawLine(QLineF(map_to_x(low), y, map_to_x(high), y))
            painter.setPen(QPen(colors.background, 1))
            painter.setBrush(colors.success)
            painter.drawPolygon(
                [
                    QPointF(marker_x - 5, y),
                    QPointF(marker_x, y - 5),
                    QPointF(marker_x + 5, y),
                    QPointF(marker_x, y + 5),
                ]
            )
