"""Interactive tree diagram with zooming, panning, folding, selection and keyboard navigation."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.model.rules import format_rule
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import ThemeColors
from sevgui.plotting.tree_diagram.color_scale import LEGEND_HEIGHT, ColorScale, paint_legend
from sevgui.plotting.tree_diagram.diagram import NodeHighlights, TreeDiagram
from sevgui.plotting.tree_diagram.layout import find_nodes_to_fold

_MIN_READABLE_SCALE = 0.76  # minimum scale at which a tree is first shown
_MAX_FIT_SCALE = 1.15
_MAX_SCALE = 3.0
_MARGIN = 12
_Key = Qt.Key


class TreeDiagramView(QWidget):
    """Display a model's tree; `node_selected` emits the node that the user selects."""

    node_selected = Signal(int)
    context_menu_requested = Signal(object)  # global screen position

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.diagram: TreeDiagram | None = None
        self._statistics: RegionStatistics | None = None
        self.highlights = NodeHighlights()
        self.scale = 1.0
        self._origin = QPointF()  # position of the diagram's top left corner in the view
        # None until the user folds a node: show as many nodes as fit
        self._folded_nodes: set[int] | None = None
        self._is_fitted = True
        self._drag_position: QPointF | None = None
        self._has_dragged = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(300, 180)
        self.setAccessibleName("Tree")

    def show_model(
        self,
        model: SeverityModel,
        color_scale: ColorScale | None = None,
        statistics: RegionStatistics | None = None,
    ) -> None:
        """Show `model`, keeping zoom and folding if it has the previous model's dataset, else fitted."""
        self._statistics = statistics
        previous_model = self.diagram and self.diagram.model
        if not previous_model or previous_model.dataset is not model.dataset:
            self._folded_nodes = None
            self._is_fitted = True
        elif self._folded_nodes and previous_model.tree is not model.tree:
            node_mapping = {
                node: previous_model.tree.find_matching_node(node, model.tree) for node in self._folded_nodes
            }
            self._folded_nodes = {
                new_node
                for old_node, new_node in node_mapping.items()
                if model.tree.depth[new_node] == previous_model.tree.depth[old_node]
            }
        self._rebuild_diagram(model, color_scale)

    def set_highlights(self, highlights: NodeHighlights) -> None:
        self.highlights = highlights
        self.update()

    def fit_to_view(self) -> None:
        self._is_fitted = True
        if self.diagram:
            viewport_rect = self._get_viewport_rect()
            diagram_rect = self.diagram.rect
            self.scale = min(self._compute_fit_scale(), _MAX_FIT_SCALE)
            self._origin = viewport_rect.center() - diagram_rect.center() * self.scale
            self.update()

    def zoom_by(self, factor: float, center: QPointF | None = None) -> None:
        """Multiply the scale by `factor` within its limits, about `center` (default: the view's center)."""
        center = self._get_viewport_rect().center() if center is None else center
        scale = min(max(self.scale * factor, min(self._compute_fit_scale(), 0.2)), _MAX_SCALE)
        self._origin = center - (center - self._origin) * (scale / self.scale)
        self.scale = scale
        self._pan_by(QPointF())

    def unfold_all(self) -> None:
        self._set_folded_nodes(set())
        self.fit_to_view()

    def reset_folding(self) -> None:
        """Return to automatic folding, which shows as many top nodes as fit, and fit the view."""
        self._set_folded_nodes(None)
        self.fit_to_view()

    def toggle_fold(self, node: int) -> None:
        """Fold `node`, or unfold it by one level; do nothing for a leaf."""
        if self.diagram and not self.diagram.model.get_region_number(node):
            folded_nodes = set(self.diagram.folded_nodes)
            self._set_folded_nodes(
                self._unfold_one_level(folded_nodes, node) if node in folded_nodes else folded_nodes | {node},
                node,
            )
            if self.highlights.selected_node is not None and not self.diagram.get_node_rect(
                self.highlights.selected_node
            ):
                self.node_selected.emit(node)
            if node in folded_nodes:
                self._ensure_nodes_visible(node + 1, int(self.diagram.model.tree.right[node]))

    def reveal_node(self, node: int, with_children: bool = False) -> None:
        """Unfold the ancestors of `node`, then zoom and pan until it is readable."""
        if self.diagram:
            model = self.diagram.model
            folded_nodes = set(self.diagram.folded_nodes)
            with_children = with_children and not model.get_region_number(node)
            for ancestor in model.tree.get_path(node)[: None if with_children else -1]:
                folded_nodes = (
                    self._unfold_one_level(folded_nodes, ancestor)
                    if ancestor in folded_nodes
                    else folded_nodes
                )
            if folded_nodes != self.diagram.folded_nodes:
                self._set_folded_nodes(folded_nodes, self.highlights.selected_node or 0)
            if self.scale < 0.45:
                self.zoom_by(_MIN_READABLE_SCALE / self.scale)
            self._ensure_nodes_visible(
                *([node + 1, int(model.tree.right[node])] if with_children else []), node
            )

    def get_node_rect(self, node: int) -> QRectF | None:
        """Return the rectangle of `node` in widget coordinates, or None if it is not in the diagram."""
        node_rect = self.diagram.get_node_rect(node) if self.diagram else None
        return node_rect and QRectF(
            self._origin + node_rect.topLeft() * self.scale, node_rect.size() * self.scale
        )

    def _unfold_one_level(self, folded_nodes: set[int], node: int) -> set[int]:
        """Return `folded_nodes` with `node` replaced by its two children."""
        assert self.diagram
        return folded_nodes - {node} | {node + 1, int(self.diagram.model.tree.right[node])}

    def _get_viewport_rect(self) -> QRectF:
        """Return the area available to the diagram, excluding the margins and the legend."""
        return QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -LEGEND_HEIGHT - 2)

    def _compute_fit_scale(self) -> float:
        viewport_rect = self._get_viewport_rect()
        diagram_rect = self.diagram.rect if self.diagram else self._get_viewport_rect()
        return min(
            viewport_rect.width() / diagram_rect.width(), viewport_rect.height() / diagram_rect.height()
        )

    def _set_folded_nodes(self, folded_nodes: set[int] | None, anchor_node: int = 0) -> None:
        if self.diagram:
            self._folded_nodes = folded_nodes
            self._rebuild_diagram(
                self.diagram.model, self.diagram.color_scale, anchor_node, keep_readable=True
            )

    def _rebuild_diagram(
        self,
        model: SeverityModel,
        color_scale: ColorScale | None,
        anchor_node: int = 0,
        keep_readable: bool = False,
    ) -> None:
        """Lay out the diagram again; `anchor_node` keeps its position unless the view is fitted.

        With `keep_readable`, fitting stops if it would make the diagram too small to read.
        """
        old_rect = self.get_node_rect(anchor_node)
        viewport_rect = self._get_viewport_rect()
        has_split = model.tree.has_split(model.alpha)
        if self._folded_nodes is None:
            folded_nodes = find_nodes_to_fold(
                model.tree,
                model.alpha,
                viewport_rect.width() / _MIN_READABLE_SCALE,
                viewport_rect.height() / _MIN_READABLE_SCALE,
            )
        else:
            folded_nodes = {node for node in self._folded_nodes if has_split[node]}
        self.diagram = TreeDiagram(
            model,
            ThemeColors.from_palette(self.palette()),
            folded_nodes,
            color_scale,
            statistics=self._statistics,
        )
        if keep_readable and self._compute_fit_scale() < min(0.85 * _MIN_READABLE_SCALE, self.scale):
            self._is_fitted = False
        if self._is_fitted:
            self.fit_to_view()
        else:
            new_rect = self.get_node_rect(anchor_node)
            self._pan_by(old_rect.topLeft() - new_rect.topLeft() if old_rect and new_rect else QPointF())

    def _ensure_nodes_visible(self, *nodes: int) -> None:
        viewport_rect = self._get_viewport_rect().adjusted(-1, -1, 1, 1)
        for node_rect in filter(None, map(self.get_node_rect, nodes)):
            node_rect.adjust(0, 0, 0, 13 * self.scale)
            if not viewport_rect.contains(node_rect):
                x_offset = max(viewport_rect.left() - node_rect.left(), 0) + min(
                    viewport_rect.right() - node_rect.right(), 0
                )
                self._pan_by(
                    QPointF(
                        x_offset,
                        max(viewport_rect.top() - node_rect.top(), 0)
                        + min(viewport_rect.bottom() - node_rect.bottom(), 0),
                    )
                )

    def _pan_by(self, offset: QPointF) -> None:
        """Pan by `offset`, clamped so that part of the tree stays visible."""
        if self.diagram:
            size = self.diagram.rect.size() * self.scale
            origin = self._origin + offset
            x = min(max(origin.x(), 60 - size.width()), self.width() - 60)
            self._origin = QPointF(x, min(max(origin.y(), 80 - size.height()), self.height() - 80))
            self._is_fitted = False
            self.update()

    def _find_node_at(self, point: QPointF) -> tuple[int | None, bool]:
        """Return the node at the widget position `point`, or None, and whether its fold badge is hit."""
        diagram_point = (point - self._origin) / self.scale
        node = self.diagram.find_node_at(diagram_point) if self.diagram else None
        badge_rect = self.diagram.get_badge_rect(node) if self.diagram and node is not None else None
        return node, bool(badge_rect and badge_rect.adjusted(-4, -2, 4, 2).contains(diagram_point))

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = ThemeColors.from_palette(self.palette())
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colors.background)
            if self.diagram:
                painter.translate(self._origin)
                painter.scale(self.scale, self.scale)
                exposed_rect = painter.transform().inverted()[0].mapRect(QRectF(self.rect()))
                self.diagram.paint_diagram(painter, exposed_rect, self.scale, self.highlights)
                painter.resetTransform()
                legend_rect = QRectF(0, self.height() - LEGEND_HEIGHT, self.width(), LEGEND_HEIGHT)
                painter.fillRect(legend_rect, colors.background)
                paint_legend(painter, legend_rect, self.diagram.color_scale, colors)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.PaletteChange) and self.diagram:
            self._rebuild_diagram(self.diagram.model, self.diagram.color_scale)
        elif event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent) and self.diagram:
            node = self._find_node_at(QPointF(event.pos()))[0]
            model = self.diagram.model
            lines = [] if node is None else [f"Here: {format_rule(model.get_node_conditions(node))}"]
            if node is not None and not model.get_region_number(node):
                lines.append(f"Test: {model.get_split_condition(node)}?")
            if node is not None and self._statistics:
                lines += self._statistics.describe_node(node)
            QToolTip.showText(event.globalPos(), escape_tooltip("\n".join(lines)), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_position = event.position()
        self._has_dragged = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_position is not None:
            offset = event.position() - self._drag_position
            if self._has_dragged or offset.manhattanLength() > 4:
                self._drag_position = event.position()
                self._has_dragged = True
                self.setCursor(Qt.CursorShape.ClosedHandCursor)
                self._pan_by(offset)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        node, is_on_badge = self._find_node_at(event.position())
        is_click = self._drag_position is not None and not self._has_dragged
        self._drag_position = None
        self.unsetCursor()
        if is_click and node is not None and event.button() == Qt.MouseButton.LeftButton:
            self.node_selected.emit(node)
            if is_on_badge:
                self.toggle_fold(node)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        node, is_on_badge = self._find_node_at(event.position())
        if node is None:
            self.fit_to_view()
        elif not is_on_badge:
            self.toggle_fold(node)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom with a mouse wheel; pan with a two-finger touchpad scroll."""
        if event.phase() != Qt.ScrollPhase.NoScrollPhase and not event.modifiers():
            self._pan_by(QPointF(event.pixelDelta()))
        else:
            self.zoom_by(1.2 ** (event.angleDelta().y() / 120), event.position())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self._drag_position = None
            node = self._find_node_at(QPointF(event.pos()))[0]
            if node is not None:
                self.node_selected.emit(node)
        self.context_menu_requested.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        node = self.highlights.selected_node or 0
        key = event.key()
        target_node = self._find_neighbor(node, key)
        if target_node is not None:
            self.node_selected.emit(target_node)
            self.reveal_node(target_node)
        elif key in (_Key.Key_Space, _Key.Key_Return, _Key.Key_Enter):
            self.toggle_fold(node)
        elif key in (_Key.Key_Plus, _Key.Key_Equal, _Key.Key_Minus):
            self.zoom_by(0.8 if key == _Key.Key_Minus else 1.25)
        else:
            super().keyPressEvent(event)

    def _find_neighbor(self, node: int, key: int) -> int | None:
        """Return the node to which `key` moves the selection from `node`, or None for any other key."""
        if not self.diagram:
            return None
        model = self.diagram.model
        nodes = self.diagram.layout.nodes
        same_depth_nodes = nodes[model.tree.depth[nodes] == model.tree.depth[node]]
        nodes_by_key: dict[int, int] = {
            _Key.Key_Home: 0,
            _Key.Key_Up: max(int(model.tree.parent[node]), 0),
            _Key.Key_Down: node if model.get_region_number(node) else node + 1,
            _Key.Key_Left: int(np.append(node, same_depth_nodes[same_depth_nodes < node])[-1]),
            _Key.Key_Right: int(np.append(same_depth_nodes[same_depth_nodes > node], node)[0]),
        }
        return nodes_by_key.get(key)
