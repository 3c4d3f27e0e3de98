"""The tree diagram painter, shared by the window and all exports."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import ThemeColors, blend_colors, get_severity_color
from sevgui.plotting.text_rendering import draw_text
from sevgui.plotting.tree_diagram.color_scale import ColorScale, build_mean_color_scale
from sevgui.plotting.tree_diagram.layout import BOX_HEIGHT, BOX_WIDTH, ROW_PITCH, compute_layout
from sevgui.plotting.tree_diagram.node_box import MIN_TEXT_SIZE, NodeBox, paint_badge, paint_node_box

_MIN_FULL_DETAIL_SCALE = 0.62  # below this zoom, small text is illegible
_OVERVIEW_COLOR_STEPS = 12  # for boxes that are drawn as a color only


@dataclass(frozen=True)
class NodeHighlights:
    """The nodes to outline in a diagram."""

    selected_node: int | None = None
    path_nodes: Set[int] = frozenset()  # the nodes that the current state passes through
    highlighted_nodes: Set[int] = frozenset()


NO_HIGHLIGHTS = NodeHighlights()


class TreeDiagram:
    """A laid-out tree that can be painted and hit-tested.

    Coordinates are in points, with the origin at the top left. Only the subtree at `root` is drawn.
    """

    def __init__(
        self,
        model: SeverityModel,
        colors: ThemeColors,
        folded_nodes: Set[int] = frozenset(),
        color_scale: ColorScale | None = None,
        root: int = 0,
        statistics: RegionStatistics | None = None,
    ) -> None:
        self.model = model
        self.statistics = statistics
        self.colors = colors
        self.folded_nodes = frozenset(folded_nodes)
        self.color_scale = color_scale or build_mean_color_scale(model)
        self.layout = compute_layout(model.tree, model.alpha, folded_nodes, root)
        self._parent_box_indices = np.searchsorted(self.layout.nodes, model.tree.parent[self.layout.nodes])
        self._node_boxes: dict[int, NodeBox] = {}

    @property
    def rect(self) -> QRectF:
        return QRectF(0, 0, *self.layout.size)

    def get_node_rect(self, node: int) -> QRectF | None:
        """Return the rectangle of the box of `node`, or None if it is not visible."""
        box_index = self.layout.find_box_index(node)
        return None if box_index is None else self._get_box_rect(box_index)

    def get_badge_rect(self, node: int) -> QRectF | None:
        """Return the rectangle of the fold button below `node`, or None for a leaf or a hidden node."""
        node_rect = self.get_node_rect(node)
        if node_rect is None or self.model.get_region_number(node):
            return None
        width = 84.0 if node in self.folded_nodes else 20.0
        return QRectF(
            node_rect.center().x() - width / 2,
            node_rect.bottom() - 4,
            width,
            17 if node in self.folded_nodes else 13,
        )

    def count_regions_under(self, node: int) -> int:
        return int(np.diff(np.searchsorted(self.model.leaves, [node, self.model.tree.subtree_end[node]]))[0])

    def find_node_at(self, point: QPointF) -> int | None:
        """Return the node whose box or fold button contains `point`, or None."""
        x_offsets = point.x() - self.layout.x
        y_offsets = point.y() - self.layout.y
        is_hit = (
            (x_offsets >= 0) & (x_offsets <= BOX_WIDTH) & (y_offsets >= 0) & (y_offsets <= BOX_HEIGHT + 14)
        )
        return int(self.layout.nodes[is_hit][0]) if is_hit.any() else None

    def paint_diagram(
        self,
        painter: QPainter,
        exposed_rect: QRectF | None = None,
        scale: float = 1.0,
        highlights: NodeHighlights = NO_HIGHLIGHTS,
    ) -> None:
        """Paint the part of the diagram in `exposed_rect`, or all of it.

        `scale` is the zoom factor: when zoomed out, boxes omit detail instead of shrinking their text.
        """
        x = self.layout.x
        y = self.layout.y
        nodes = self.layout.nodes
        exposed_rect = (exposed_rect or self.rect).adjusted(-BOX_WIDTH - 8, -ROW_PITCH, 8, ROW_PITCH)
        is_row_exposed = (y >= exposed_rect.top()) & (y <= exposed_rect.bottom())
        box_indices = np.flatnonzero(
            is_row_exposed & (x >= exposed_rect.left()) & (x <= exposed_rect.right())
        ).tolist()
        parent_x = x[self._parent_box_indices]
        is_branch_exposed = (
            is_row_exposed
            & (np.maximum(x, parent_x) >= exposed_rect.left())
            & (np.minimum(x, parent_x) <= exposed_rect.right())
        )
        branch_indices = (1 + np.flatnonzero(is_branch_exposed[1:])).tolist()
        painter.save()
        if scale < MIN_TEXT_SIZE / 42:
            self._paint_overview(painter, box_indices, branch_indices)
            highlighted_indices = map(
                self.layout.find_box_index,
                {*highlights.path_nodes, *highlights.highlighted_nodes, highlights.selected_node or 0},
            )
            box_indices = [box_index for box_index in highlighted_indices if box_index is not None]
        else:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for box_index in branch_indices:
                self._paint_branch(painter, box_index, scale, int(nodes[box_index]) in highlights.path_nodes)
            for box_index in box_indices:
                self._paint_node_box(painter, box_index, scale)
        for box_index in box_indices:
            self._paint_decorations(painter, box_index, scale, highlights)
        painter.restore()

    def _get_box_rect(self, box_index: int) -> QRectF:
        return QRectF(self.layout.x[box_index], self.layout.y[box_index], BOX_WIDTH, BOX_HEIGHT)

    def get_node_box(self, node: int) -> NodeBox:
        if node not in self._node_boxes:
            self._node_boxes[node] = NodeBox.from_node(
                self.model, node, self._get_fill_color(self.color_scale.node_levels[node]), self.statistics
            )
        return self._node_boxes[node]

    def _get_fill_color(self, color_level: float) -> QColor:
        return self.colors.faint if np.isnan(color_level) else get_severity_color(color_level)

    def _get_branch_endpoints(self, box_index: int) -> tuple[QPointF, QPointF]:
        """Return the bottom center of the parent's box and the top center of the box at `box_index`."""
        x = self.layout.x
        y = self.layout.y
        parent = self._parent_box_indices[box_index]
        return QPointF(x[parent] + BOX_WIDTH / 2, y[parent] + BOX_HEIGHT), QPointF(
            x[box_index] + BOX_WIDTH / 2, y[box_index]
        )

    def _paint_node_box(self, painter: QPainter, box_index: int, scale: float) -> None:
        node_box = self.get_node_box(int(self.layout.nodes[box_index]))
        paint_node_box(
            painter,
            node_box,
            self._get_box_rect(box_index),
            self.colors,
            None if scale >= _MIN_FULL_DETAIL_SCALE else scale,
        )

    def _paint_branch(self, painter: QPainter, box_index: int, scale: float, is_on_path: bool) -> None:
        tree = self.model.tree
        node = int(self.layout.nodes[box_index])
        start, end = self._get_branch_endpoints(box_index)
        middle_y = (start.y() + end.y()) / 2
        curve = QPainterPath(start)
        curve.cubicTo(QPointF(start.x(), middle_y + 6), QPointF(end.x(), middle_y - 6), end)
        width = max(1.2 + 9 * tree["weight"][node] / tree["weight"][0], (3 if is_on_path else 1) / scale)
        color = self.colors.accent if is_on_path else self.colors.border
        painter.strokePath(curve, QPen(color, width, c=Qt.PenCapStyle.FlatCap))
        if scale >= _MIN_FULL_DETAIL_SCALE:
            is_left_child = node == tree.parent[node] + 1
            label_rect = QRectF(end.x() + (-48 if is_left_child else 8), end.y() - 18, 40, 16)
            alignment = Qt.AlignmentFlag.AlignRight if is_left_child else Qt.AlignmentFlag.AlignLeft
            draw_text(
                painter,
                label_rect,
                "yes" if is_left_child else "no",
                12,
                color if is_on_path else self.colors.muted,
                alignment=alignment,
            )

    def _paint_decorations(
        self, painter: QPainter, box_index: int, scale: float, highlights: NodeHighlights
    ) -> None:
        """Paint the highlight outlines and the fold button of one box."""
        node = int(self.layout.nodes[box_index])
        colors = self.colors
        tree = self.model.tree
        is_folded = node in self.folded_nodes
        is_highlighted = node in highlights.highlighted_nodes or (
            is_folded
            and any(
                node < highlighted_node < tree.subtree_end[node]
                for highlighted_node in highlights.highlighted_nodes
            )
        )
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for is_active, color, outset in (
            (is_highlighted, colors.success, 5.0),
            (node in highlights.path_nodes, colors.accent, 0.0),
            (node == highlights.selected_node, colors.foreground, 3.0),
        ):
            if is_active:
                painter.setPen(QPen(color, (1.5 if color is colors.foreground else 2.5) / min(scale, 1)))
                painter.drawRoundedRect(
                    self._get_box_rect(box_index).adjusted(-outset, -outset, outset, outset),
                    6 + outset,
                    6 + outset,
                )
        if (is_folded or scale >= _MIN_FULL_DETAIL_SCALE) and (badge_rect := self.get_badge_rect(node)):
            text = f"+ {self.count_regions_under(node):,} regions" if is_folded else "−"
            paint_badge(
                painter, badge_rect, text if scale >= _MIN_FULL_DETAIL_SCALE else "", colors, is_folded
            )

    @cached_property
    def _overview_shapes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each box's rectangle, line to its parent, and quantized color level (-1 for no color)."""
        box_indices = range(len(self.layout.nodes))
        rects = np.fromiter(map(self._get_box_rect, box_indices), object)
        lines = np.fromiter(
            (QLineF(*self._get_branch_endpoints(box_index)) for box_index in box_indices), object
        )
        return (
            rects,
            lines,
            np.nan_to_num(
                np.rint(self.color_scale.node_levels[self.layout.nodes] * _OVERVIEW_COLOR_STEPS), nan=-1
            ),
        )

    def _paint_overview(self, painter: QPainter, box_indices: list[int], branch_indices: list[int]) -> None:
        """Paint plain rectangles and lines, with one painter call per color regardless of the box count."""
        rects, lines, color_steps = self._overview_shapes
        painter.setPen(QPen(self.colors.border, 0))
        painter.drawLines(lines[branch_indices].tolist())
        for color_step in np.unique(color_steps[box_indices]):
            fill_color = self._get_fill_color(
                color_step / _OVERVIEW_COLOR_STEPS if color_step >= 0 else np.nan
            )
            painter.setPen(QPen(blend_colors(fill_color, self.colors.foreground, 0.15), 0))
            painter.setBrush(fill_color)
            painter.drawRects(rects[box_indices][color_steps[box_indices] == color_step].tolist())
