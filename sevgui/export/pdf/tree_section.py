"""The tree section of the PDF report. A large tree is split into numbered branches that can share pages."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.export.pdf.document import MIN_FILL_FRACTION, SMALL_FONT_SIZE, PdfDocument
from sevgui.export.printed_tree import PrintedTreeDiagram
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.text_rendering import draw_text
from sevgui.plotting.tree_diagram.color_scale import (
    LEGEND_HEIGHT,
    ColorScale,
    compute_legend_width,
    paint_legend,
)
from sevgui.plotting.tree_diagram.layout import BOX_WIDTH, compute_layout, find_nodes_to_fold
from sevgui.progress import ProgressCallback

PRINT_SCALE = 0.7  # a split's text is then printed at 7 points
_LABEL_HEIGHT = 18
_GAP = 16
_ROOT_FRACTIONS = (1.0, 0.8, 0.65, 0.5)  # tried in turn, until the tree's last page is not nearly empty
_MIN_FIRST_PAGE_FRACTION = 0.6  # of a page's height, for a tree to start on it and continue on the next
_READING_GUIDE = (
    "Each card gives the mean ± standard deviation, histogram and count of its learning states, then its "
    "test, or a region's interval."
)


@dataclass(eq=False)
class _PrintedBranch:
    """A subtree that fits on one page."""

    number: int  # 0 for the branch that contains the root
    parent: _PrintedBranch | None
    diagram: PrintedTreeDiagram
    page_number: int = 0

    @property
    def width(self) -> float:
        return max(self.diagram.rect.width() * PRINT_SCALE, 200)

    @property
    def height(self) -> float:
        return self.diagram.rect.height() * PRINT_SCALE + (_LABEL_HEIGHT if self.parent else 0)


def needs_landscape(document: PdfDocument, model: SeverityModel, color_scale: ColorScale) -> bool:
    """Return whether the tree diagram of `model` is too large for one portrait page."""
    tree_width, tree_height = compute_layout(model.tree, model.alpha).size
    page_width, page_height = document.get_content_size(False)
    return (
        max(tree_width * PRINT_SCALE, compute_legend_width(color_scale)) > page_width
        or tree_height * PRINT_SCALE > page_height - 160
    )


def add_tree_section(
    document: PdfDocument,
    title: str,
    model: SeverityModel,
    color_scale: ColorScale,
    statistics: RegionStatistics,
    progress: ProgressCallback,
) -> None:
    """Add the tree diagram, in the orientation of the current page."""
    is_landscape = document.width == document.get_content_size(True)[0]
    tree_height = compute_layout(model.tree, model.alpha).size[1] * PRINT_SCALE
    page_height = document.get_content_size(is_landscape)[1]
    document.add_section(title, min(tree_height + 100, _MIN_FIRST_PAGE_FRACTION * page_height))
    with document.pin_content():  # branches refer to each other's page numbers
        _add_tree_content(document, model, color_scale, statistics, is_landscape, progress)


def _add_tree_content(
    document: PdfDocument,
    model: SeverityModel,
    color_scale: ColorScale,
    statistics: RegionStatistics,
    is_landscape: bool,
    progress: ProgressCallback,
) -> None:
    notes = [_READING_GUIDE]
    if len(model.dataset.collapsed_rows):
        notes.append("⚠ marks a share of possible collapses.")
    if statistics.insecurity:
        notes.append(statistics.insecurity.describe_criterion())
    if statistics.has_limiting_elements:
        notes.append("A region's last line is the element that most often limits there.")
    document.add_text(" ".join(notes), SMALL_FONT_SIZE, PRINT_COLORS.muted)
    document.add_drawing(
        LEGEND_HEIGHT, lambda painter, rect: paint_legend(painter, rect, color_scale, PRINT_COLORS)
    )
    document.add_spacing(8)
    page_height = document.get_content_size(is_landscape)[1]
    layouts: list[tuple[float, list[list[_PrintedBranch]]]] = []
    for root_fraction in _ROOT_FRACTIONS:
        branches = _split_into_branches(
            document, model, color_scale, statistics, root_fraction, is_landscape, progress
        )
        branch_rows = _group_into_rows(branches, document.width)
        last_page_height = _compute_last_page_height(branch_rows, document.available_height, page_height)
        layouts.append((last_page_height, branch_rows))
        if last_page_height >= MIN_FILL_FRACTION * page_height:
            break
    for branch_row in max(layouts, key=itemgetter(0))[1]:
        _add_branch_row(document, branch_row)


def _group_into_rows(branches: list[_PrintedBranch], width: float) -> list[list[_PrintedBranch]]:
    """Return `branches` in rows of at most `width`. The root's, and one with footnotes, stand alone."""
    branch_rows = [[branches[0]]]
    for branch in branches[1:]:
        branch_row = branch_rows[-1]
        is_full = sum(row_branch.width + _GAP for row_branch in branch_row) + branch.width > width
        if (
            is_full
            or not branch_row[0].parent
            or branch_row[-1].diagram.footnotes
            or branch.diagram.footnotes
        ):
            branch_rows.append([branch])
        else:
            branch_row.append(branch)
    return branch_rows


def _compute_last_page_height(
    branch_rows: list[list[_PrintedBranch]], available_height: float, page_height: float
) -> float:
    """Return the height that is filled on the page where `branch_rows` end, footnotes not counted."""
    for branch_row in branch_rows:
        height = max(branch.height for branch in branch_row)
        if height > available_height:
            available_height = page_height
        available_height -= height + _GAP
    return page_height - available_height


def _split_into_branches(
    document: PdfDocument,
    model: SeverityModel,
    color_scale: ColorScale,
    statistics: RegionStatistics,
    root_fraction: float,
    is_landscape: bool,
    progress: ProgressCallback,
) -> list[_PrintedBranch]:
    """Return page-sized subtrees in breadth-first order. Each folded node is the root of a later one.

    The first takes at most `root_fraction` of the available width and height.
    """
    branch_by_root: dict[int, _PrintedBranch] = {}

    def format_continuation(node: int) -> str:
        return f"{branch_by_root[node].number}: continued on page {branch_by_root[node].page_number}"

    pending_roots: deque[tuple[int, _PrintedBranch | None]] = deque([(0, None)])
    footnote_count = 0
    while pending_roots:
        root, parent = pending_roots.popleft()
        progress(len(branch_by_root) / (len(branch_by_root) + len(pending_roots) + 1), "Laying out the tree")
        width = document.width
        height = document.get_content_size(is_landscape)[1] - _LABEL_HEIGHT
        if not parent:
            width *= root_fraction
            height = root_fraction * document.available_height
        folded_nodes = find_nodes_to_fold(
            model.tree, model.alpha, width / PRINT_SCALE, height / PRINT_SCALE, root
        )
        diagram = PrintedTreeDiagram(
            model,
            folded_nodes,
            color_scale,
            statistics,
            root,
            format_continuation,
            first_note_number=footnote_count + 1,
        )
        branch_by_root[root] = _PrintedBranch(len(branch_by_root), parent, diagram)
        footnote_count = footnote_count + len(diagram.footnotes)
        pending_roots.extend((node, branch_by_root[root]) for node in sorted(folded_nodes))
    return list(branch_by_root.values())


def _add_branch_row(document: PdfDocument, branch_row: list[_PrintedBranch]) -> None:
    """Add branches side by side with their footnotes, and record their page number."""
    document.add_drawing(max(branch.height for branch in branch_row), partial(_paint_branch_row, branch_row))
    for branch in branch_row:
        branch.page_number = document.page_count
    for footnote in branch_row[0].diagram.footnotes:
        document.add_text(footnote, SMALL_FONT_SIZE)
    document.add_spacing(_GAP)


def _paint_branch_row(branch_row: list[_PrintedBranch], painter: QPainter, rect: QRectF) -> None:
    gap = (rect.width() - sum(branch.width for branch in branch_row)) / len(branch_row)
    left = rect.left() + gap / 2
    for branch in branch_row:
        diagram = branch.diagram
        top = rect.top() + (_LABEL_HEIGHT if branch.parent else 0)
        painter.save()
        painter.translate(left + (branch.width - diagram.rect.width() * PRINT_SCALE) / 2, top)
        if branch.parent:
            root_center_x = (diagram.layout.x[0] + BOX_WIDTH / 2) * PRINT_SCALE
            label = f"Branch {branch.number}, from page {branch.parent.page_number}"
            draw_text(
                painter,
                QRectF(root_center_x - 100, -_LABEL_HEIGHT, 200, 16),
                label,
                SMALL_FONT_SIZE,
                PRINT_COLORS.accent,
                is_bold=True,
            )
        painter.scale(PRINT_SCALE, PRINT_SCALE)
        diagram.paint_diagram(painter)
        painter.restore()
        left += branch.width + gap
