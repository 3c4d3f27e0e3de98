"""The box that represents one node in the tree diagram."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from sevgui.array_types import IntArray
from sevgui.assessment.region_statistics import RegionStatistics, format_share
from sevgui.formatting import format_count
from sevgui.model.number_formatting import format_percent
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import ThemeColors, blend_colors, get_contrasting_color
from sevgui.plotting.text_rendering import Alignment, draw_text, measure_text_width, wrap_text
from sevgui.plotting.tree_diagram.layout import BOX_WIDTH

MIN_TEXT_SIZE = 8.5  # pixels on screen
_HEADER_HEIGHT = 24.0
_CORNER_RADIUS = 6.0
_PADDING = 7.0


@dataclass(frozen=True, eq=False)
class NodeBox:
    """The fill color, texts and histogram shown for one node."""

    fill_color: QColor
    mean_text: str
    spread_text: str
    count_text: str
    histogram: IntArray
    title: str  # the split's attribute, or the region number
    detail: str  # the split's condition, or the region's prediction interval
    annotation: str  # a leaf's collapse fraction, or the label of a user-defined split
    is_leaf: bool
    insecure_text: str = ""  # a leaf's share of insecure states, if there is a criterion
    has_insecure_states: bool = False
    limiting_text: str = ""  # a leaf's usual limiting element, with its share

    @classmethod
    def from_node(
        cls, model: SeverityModel, node: int, fill_color: QColor, statistics: RegionStatistics | None
    ) -> NodeBox:
        tree = model.tree
        formatter = model.formatter
        region = model.get_region_number(node)
        mean = tree["mean"][node]
        (low, high) = model.bounds[:, node]
        annotation = ""
        collapse_fraction = model.collapse_fraction[node] if region else 0.0
        if region:
            title = f"Region {region}"
            coverage = model.settings.coverage
            detail = f"{format_percent(coverage)}: {formatter.format_range(low, high)}" if coverage else ""
            if collapse_fraction >= 0.995:
                annotation = "⚠"
            elif collapse_fraction > 0:
                annotation = f"⚠ {100 * collapse_fraction:.2g} %"
        else:
            split = model.get_split_condition(node)
            title = split.domain.label
            detail = f"{split.predicate_text}?"
            annotation = "your test" if tree["by_user"][node] else ""
        spread_text = formatter.format_mean_and_std(mean, tree.std[node])
        count_text = format_count(tree["count"][node], "state")
        histogram = model.fitted_tree.compute_histogram(node)
        insecurity = statistics.insecurity if statistics and region else None
        insecure_fraction = insecurity.get_insecure_fraction(node) if insecurity else np.nan
        return cls(
            fill_color,
            formatter.format_without_unit(mean),
            spread_text,
            count_text,
            histogram,
            title,
            detail,
            annotation,
            bool(region),
            "" if np.isnan(insecure_fraction) else f"{format_share(insecure_fraction)} insecure",
            bool(insecure_fraction > 0),
            statistics.format_limiting_element(node) if statistics and region else "",
        )

    @cached_property
    def wrapped_text(self) -> tuple[int, list[str]]:
        """The font size and the wrapped lines of `title` and `detail`; (0, []) if each fits on one line."""
        available_width = BOX_WIDTH - 2 * _PADDING
        if (
            max(measure_text_width(self.title, 11, True), measure_text_width(self.detail, 11))
            <= available_width
        ):
            return 0, []
        for font_size, max_lines in ((12, 2), (11, 3), (10, 3)):
            lines = wrap_text([*self.title.split(), self.detail], font_size, available_width)
            if len(lines) <= max_lines:
                break
        return font_size, lines

    @property
    def is_text_complete(self) -> bool:
        """Whether `title` and `detail` fit without being elided."""
        return len(self.wrapped_text[1]) <= 3


def paint_histogram(painter: QPainter, rect: QRectF, counts: IntArray, colors: ThemeColors) -> None:
    width = rect.width() / len(counts)
    heights = counts / counts.max() * rect.height()
    painter.fillRect(QRectF(rect.left(), rect.bottom(), rect.width(), 1), colors.border)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colors.muted)
    # Bars have a minimum height, so that a single rare severe state is visible.
    bars = [
        (rect.left() + bin_index * width, max(heights[bin_index], 1.2))
        for bin_index in np.flatnonzero(counts)
    ]
    painter.drawRects(
        [QRectF(left, rect.bottom() - bar_height, width * 0.85, bar_height) for left, bar_height in bars]
    )


def paint_badge(painter: QPainter, rect: QRectF, text: str, colors: ThemeColors, is_folded: bool) -> None:
    """Paint the pill-shaped fold button below a node box."""
    painter.setPen(QPen(colors.accent if is_folded else colors.border, 1))
    painter.setBrush(blend_colors(colors.background, colors.accent, 0.12 if is_folded else 0))
    painter.drawRoundedRect(rect, rect.height() / 2, rect.height() / 2)
    if text:
        draw_text(painter, rect, text, 11.5, colors.accent if is_folded else colors.muted, min_scale=0.7)


def _paint_region_lines(painter: QPainter, node_box: NodeBox, rect: QRectF, colors: ThemeColors) -> None:
    """Paint a region's number and share of insecure states on one line, then its interval and element."""
    other_lines = [line for line in (node_box.detail, node_box.limiting_text) if line]
    font_size = 11 if len(other_lines) > 1 else 12.5
    line_rect = QRectF(rect.left(), rect.top(), rect.width(), rect.height() / (1 + len(other_lines)))
    if node_box.insecure_text:
        title_rect = line_rect.adjusted(0, 0, -0.57 * rect.width(), 0)
        share_rect = line_rect.adjusted(0.45 * rect.width(), 0, 0, 0)
        share_color = colors.error if node_box.has_insecure_states else colors.muted
        for text_rect, text, color, is_bold, alignment in (
            (title_rect, node_box.title, colors.foreground, True, Alignment.AlignLeft),
            (
                share_rect,
                node_box.insecure_text,
                share_color,
                node_box.has_insecure_states,
                Alignment.AlignRight,
            ),
        ):
            draw_text(painter, text_rect, text, 11, color, is_bold, alignment, min_scale=0.7)
    else:
        draw_text(painter, line_rect, node_box.title, font_size, colors.foreground, is_bold=True)
    for line in other_lines:
        line_rect = line_rect.translated(0, line_rect.height())
        color = colors.muted if line == node_box.detail else colors.foreground
        draw_text(painter, line_rect, line, font_size, color, min_scale=0.7)


def paint_node_box(
    painter: QPainter, node_box: NodeBox, rect: QRectF, colors: ThemeColors, reduced_scale: float | None
) -> None:
    """Paint `node_box` in `rect`.

    `reduced_scale` is None for full detail. Otherwise it is the zoom factor, and only text that is legible at
    that zoom is painted.
    """
    foreground = get_contrasting_color(node_box.fill_color)
    painter.setPen(QPen(blend_colors(node_box.fill_color, colors.foreground, 0.3), 1))
    painter.setBrush(node_box.fill_color if reduced_scale else colors.background)
    painter.drawRoundedRect(rect, _CORNER_RADIUS, _CORNER_RADIUS)
    content_rect = rect.adjusted(_PADDING, 0, -_PADDING, 0)

    def get_line_rect(top: float, height: float) -> QRectF:
        return QRectF(content_rect.left(), rect.top() + top, content_rect.width(), height)

    if reduced_scale:
        font_size = MIN_TEXT_SIZE / reduced_scale
        if font_size <= 24:
            draw_text(
                painter, get_line_rect(4, 32), node_box.mean_text, font_size + 6, foreground, is_bold=True
            )
            draw_text(painter, get_line_rect(38, 24), node_box.title, font_size, foreground, min_scale=0.9)
            last_line = node_box.insecure_text if node_box.is_leaf else node_box.detail
            draw_text(painter, get_line_rect(62, 24), last_line, font_size, foreground, min_scale=0.9)
        else:
            draw_text(painter, content_rect, node_box.mean_text, max(font_size, 36), foreground, is_bold=True)
        return
    header_path = QPainterPath()
    header_path.setFillRule(Qt.FillRule.WindingFill)
    header_path.addRoundedRect(
        QRectF(rect.left() + 0.5, rect.top() + 0.5, rect.width() - 1, _HEADER_HEIGHT),
        _CORNER_RADIUS - 0.5,
        _CORNER_RADIUS - 0.5,
    )
    header_path.addRect(
        QRectF(rect.left() + 0.5, rect.top() + _HEADER_HEIGHT / 2, rect.width() - 1, _HEADER_HEIGHT / 2 + 0.5)
    )
    painter.fillPath(header_path, node_box.fill_color)
    draw_text(
        painter,
        get_line_rect(0, _HEADER_HEIGHT + 1),
        node_box.spread_text,
        14,
        foreground,
        is_bold=True,
        min_scale=0.5,
    )
    paint_histogram(
        painter,
        QRectF(content_rect.left(), rect.top() + _HEADER_HEIGHT + 5, 72, 20),
        node_box.histogram,
        colors,
    )
    count_rect = get_line_rect(_HEADER_HEIGHT + (1 if node_box.annotation else 8), 15).adjusted(76, 0, 0, 0)
    draw_text(
        painter,
        count_rect,
        node_box.count_text,
        12,
        colors.muted,
        alignment=Alignment.AlignRight,
        min_scale=0.7,
    )
    if node_box.annotation:
        annotation_color = colors.error if node_box.is_leaf else colors.accent
        draw_text(
            painter,
            count_rect.translated(0, 13),
            node_box.annotation,
            12,
            annotation_color,
            True,
            Alignment.AlignRight,
        )
    if node_box.insecure_text or node_box.limiting_text:
        _paint_region_lines(painter, node_box, get_line_rect(51, 39), colors)
        return
    wrapped_font_size, lines = node_box.wrapped_text
    if lines and node_box.is_text_complete:
        line_height = min(36 / len(lines), 16)
        for line_index, line_text in enumerate(lines):
            draw_text(
                painter,
                get_line_rect(70 + line_height * (line_index - len(lines) / 2), line_height),
                line_text,
                wrapped_font_size,
                colors.foreground,
            )
        return
    draw_text(painter, get_line_rect(54, 17), node_box.title, 13, colors.foreground, is_bold=True)
    draw_text(
        painter,
        get_line_rect(70, 17),
        node_box.detail,
        13,
        colors.muted if node_box.is_leaf else colors.foreground,
    )
