"""The tree diagram for files and pages."""

from collections.abc import Callable, Set
from dataclasses import replace

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.formatting import format_count
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.tree_diagram.color_scale import ColorScale
from sevgui.plotting.tree_diagram.diagram import NodeHighlights, TreeDiagram
from sevgui.plotting.tree_diagram.layout import BOX_WIDTH
from sevgui.plotting.tree_diagram.node_box import paint_badge
from sevgui.progress import ProgressCallback, ignore_progress


class PrintedTreeDiagram(TreeDiagram):
    """A tree diagram without fold buttons, with a footnote for each split too long for its box.

    `get_badge_text(node)` returns the label below a folded node; the default is its region count.
    """

    def __init__(
        self,
        model: SeverityModel,
        folded_nodes: Set[int],
        color_scale: ColorScale,
        statistics: RegionStatistics,
        root: int = 0,
        get_badge_text: Callable[[int], str] | None = None,
        progress: ProgressCallback = ignore_progress,
        first_note_number: int = 1,
    ) -> None:
        super().__init__(model, PRINT_COLORS, folded_nodes, color_scale, root, statistics)
        self._get_badge_text = get_badge_text
        self._progress = progress
        self.footnotes: list[str] = []
        for box_index, node in enumerate(self.layout.nodes.tolist()):
            progress(0.2 * box_index / len(self.layout.nodes), "Laying out the tree")
            if not (node_box := self.get_node_box(node)).is_text_complete:
                note_number = first_note_number + len(self.footnotes)
                self.footnotes.append(f"Note {note_number}: {node_box.title} {node_box.detail}")
                title = node_box.title if len(node_box.title) <= 20 else f"{node_box.title[:19]}…"
                self._node_boxes[node] = replace(node_box, title=title, detail=f"see note {note_number}")

    def _paint_node_box(self, painter: QPainter, box_index: int, scale: float) -> None:
        self._progress(0.2 + 0.8 * box_index / len(self.layout.nodes), "Drawing the tree")
        super()._paint_node_box(painter, box_index, scale)

    def _paint_decorations(
        self, painter: QPainter, box_index: int, scale: float, highlights: NodeHighlights
    ) -> None:
        node = int(self.layout.nodes[box_index])
        if node in self.folded_nodes and (badge_rect := self.get_badge_rect(node)):
            text = (
                self._get_badge_text(node)
                if self._get_badge_text
                else f"+ {format_count(self.count_regions_under(node), 'region')}"
            )
            width = BOX_WIDTH - 12 if self._get_badge_text else 100
            badge_rect = QRectF(
                badge_rect.center().x() - width / 2, badge_rect.top() + 1, width, badge_rect.height()
            )
            paint_badge(painter, badge_rect, text, self.colors, is_folded=True)
