"""Flow layout of text, tables and drawings over PDF pages. Lengths are in pixels at 96 dpi.

All pages are laid out before any is painted, so that a page can refer to a later page number.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest

from PySide6.QtCore import QBuffer, QMarginsF, QRectF
from PySide6.QtGui import QColor, QPageLayout, QPageSize, QPainter, QPdfWriter

from sevgui.plotting.colors import PRINT_COLORS, blend_colors
from sevgui.plotting.text_rendering import (
    Alignment,
    draw_text,
    measure_text_width,
    normalize_whitespace,
    wrap_text,
)
from sevgui.progress import ProgressCallback

PAPER_SIZES = {"A4": QPageSize.PageSizeId.A4, "Letter": QPageSize.PageSizeId.Letter}
BODY_FONT_SIZE = 12
SMALL_FONT_SIZE = 11
_MARGIN = 56
_FOOTER_GAP = 16
_CELL_PADDING = 5
_LINE_HEIGHT = 15
_LABEL_WIDTH_EMS = 10.5
MIN_FILL_FRACTION = 0.3  # a page with less content takes some from the page before it

PaintCallback = Callable[[QPainter, QRectF], object]
PdfCell = Sequence[str]
"""A string, whose line breaks are kept, or a sequence of phrases that wrapping breaks only if it must."""


@dataclass(frozen=True)
class PdfColumn:
    """A table column. With `stretch` 0 it is numeric: right-aligned and sized to its content."""

    title: str
    stretch: float = 0.0  # relative part of the width that numeric columns leave


@dataclass(frozen=True)
class PdfRow:
    """A table row with its text wrapped."""

    cells: list[list[str]]  # the lines of each cell

    @property
    def height(self) -> float:
        return _LINE_HEIGHT * max(1, *map(len, self.cells)) + 6


@dataclass(frozen=True)
class _BreakPoint:
    """A position on a page from which the remaining content may move to the next page."""

    drawing_index: int
    section_title: str = ""  # of the section that starts here
    table: PdfTable | None = None  # the table that continues here, whose header must be repeated


@dataclass(eq=False)
class _PdfPage:
    """A page's content size, footer text and deferred paint calls."""

    width: float
    height: float
    footer: str
    drawings: list[tuple[PaintCallback, QRectF]] = field(default_factory=list)
    break_points: list[_BreakPoint] = field(default_factory=list)
    starts_with_repeated_header: bool = False

    @property
    def bottom(self) -> float:
        return self.drawings[-1][1].bottom() if self.drawings else 0.0


class PdfTable:
    """A table whose column widths and wrapped rows are computed for a given `width`."""

    def __init__(self, columns: Sequence[PdfColumn], rows: Sequence[Sequence[PdfCell]], width: float) -> None:
        self.columns = columns
        self.widths = [
            0.0
            if column.stretch
            else self._measure_numeric_column(column, [row[column_index] for row in rows], width)
            for column_index, column in enumerate(columns)
        ]
        remaining_width = width - sum(self.widths)
        total_stretch = sum(column.stretch for column in columns)
        self.widths = [
            fixed_width or remaining_width * column.stretch / total_stretch
            for fixed_width, column in zip(self.widths, columns, strict=True)
        ]
        self.header = self._wrap_row([column.title for column in columns], is_bold=True)
        self.rows = [self._wrap_row(row) for row in rows]

    def _measure_numeric_column(self, column: PdfColumn, cells: list[PdfCell], width: float) -> float:
        longest_cells = sorted(map(str, cells), key=len)[-20:]
        max_width = max(
            [
                measure_text_width(column.title, SMALL_FONT_SIZE, True),
                *(measure_text_width(cell, SMALL_FONT_SIZE) for cell in longest_cells),
            ]
        )
        return min(max_width + 2 * _CELL_PADDING + 4, 1.2 * width / len(self.columns), 0.25 * width)

    def _wrap_row(self, cells: Sequence[PdfCell], is_bold: bool = False) -> PdfRow:
        pairs = zip(cells, self.widths, strict=True)
        return PdfRow(
            [_wrap_cell(cell, SMALL_FONT_SIZE, width - 2 * _CELL_PADDING, is_bold) for cell, width in pairs]
        )

    def paint_row(self, row: PdfRow, painter: QPainter, rect: QRectF) -> None:
        is_header = row is self.header
        left = rect.left()
        if is_header:
            painter.fillRect(rect, PRINT_COLORS.faint)
        painter.fillRect(
            QRectF(left, rect.bottom() - 0.5, rect.width(), 0.5),
            blend_colors(PRINT_COLORS.border, PRINT_COLORS.background, 0.3),
        )
        for column, width, lines in zip(self.columns, self.widths, row.cells, strict=True):
            for line_index, line in enumerate(lines):
                line_rect = QRectF(
                    left + _CELL_PADDING,
                    rect.top() + 3 + line_index * _LINE_HEIGHT,
                    width - 2 * _CELL_PADDING + 0.1,
                    _LINE_HEIGHT,
                )
                alignment = Alignment.AlignLeft if column.stretch else Alignment.AlignRight
                draw_text(
                    painter, line_rect, line, SMALL_FONT_SIZE, PRINT_COLORS.foreground, is_header, alignment
                )
            left += width


class PdfDocument:
    """A PDF under construction. Content is appended at a cursor that moves down the last page."""

    def __init__(self, paper_size: str) -> None:
        self._page_size = QPageSize(PAPER_SIZES[paper_size])
        self._pages: list[_PdfPage] = []
        self._cursor_y = 0.0
        self.footer = ""  # for pages added from now on
        self.section_pages: dict[str, int] = {}  # page number by section title

    @property
    def page_count(self) -> int:
        return len(self._pages)

    @property
    def width(self) -> float:
        return self._pages[-1].width

    @property
    def available_height(self) -> float:
        """The height that remains on the current page."""
        return self._pages[-1].height - self._cursor_y

    @property
    def filled_fraction(self) -> float:
        """The fraction of the current page's height that is above the cursor."""
        return self._cursor_y / self._pages[-1].height

    def get_content_size(self, is_landscape: bool) -> tuple[float, float]:
        """Return the width and height of a page inside its margins."""
        pixel_size = self._page_size.sizePixels(96)
        width, height = (
            (pixel_size.height(), pixel_size.width())
            if is_landscape
            else (pixel_size.width(), pixel_size.height())
        )
        return width - 2 * _MARGIN, height - 2 * _MARGIN - _FOOTER_GAP

    def add_page(self, is_landscape: bool = False) -> None:
        self._balance_last_page()
        self._pages.append(_PdfPage(*self.get_content_size(is_landscape), self.footer))
        self._cursor_y = 0.0

    @contextmanager
    def pin_content(self) -> Iterator[None]:
        """Keep the content added in this context on the pages that it is first laid out on."""
        first_page_index = self.page_count - 1
        self._pages[-1].break_points.clear()
        yield
        for page in self._pages[first_page_index:]:
            page.break_points.clear()

    def ensure_space(self, height: float) -> None:
        """Start a new page of the same orientation, unless `height` fits or the page is empty."""
        if height > self.available_height and self._cursor_y:
            self.add_page(self.width > self._pages[-1].height)

    def add_spacing(self, height: float) -> None:
        """Move the cursor down by `height`, unless it is at the top of a page."""
        if self._cursor_y:
            self._cursor_y += height

    def add_drawing(self, height: float, paint: PaintCallback) -> None:
        """Reserve a full-width rectangle of `height`, which `paint` fills when the PDF is rendered."""
        self.ensure_space(height)
        self._pages[-1].drawings.append((paint, QRectF(0, self._cursor_y, self.width, height)))
        self._cursor_y += height

    def add_text(
        self,
        text: PdfCell,
        font_size: int = BODY_FONT_SIZE,
        color: QColor = PRINT_COLORS.foreground,
        is_bold: bool = False,
    ) -> None:
        for line in _wrap_cell(text, font_size, self.width, is_bold):
            self.add_drawing(round(1.4 * font_size), partial(paint_line, line, font_size, color, is_bold))
        self.add_spacing(4)

    def add_section(self, title: str, keep_with_next: float = 120) -> None:
        """Add a section title, kept with the next `keep_with_next` pixels, and record its page number."""
        self.ensure_space(50 + keep_with_next)
        self.add_spacing(16)
        self.section_pages[title] = self.page_count
        self._add_break_point(section_title=title)
        self.add_text(title, 17, PRINT_COLORS.accent, is_bold=True)

    def add_heading(self, title: str, keep_with_next: float = 70) -> None:
        """Add a subheading, on the same page as the next `keep_with_next` pixels."""
        self.ensure_space(36 + keep_with_next)
        self.add_spacing(10)
        self._add_break_point()
        self.add_text(title, 13, is_bold=True)

    def add_bullets(self, texts: Iterable[str], color: QColor = PRINT_COLORS.foreground) -> None:
        def paint_bullet_line(line: str, is_first: bool, painter: QPainter, rect: QRectF) -> None:
            if is_first:
                paint_line("•", BODY_FONT_SIZE, color, False, painter, rect)
            paint_line(line, BODY_FONT_SIZE, color, False, painter, rect.adjusted(12, 0, 0, 0))

        for text in texts:
            for line_index, line in enumerate(wrap_text(text, BODY_FONT_SIZE, self.width - 12)):
                self.add_drawing(17, partial(paint_bullet_line, line, not line_index))
        self.add_spacing(4)

    def add_entries(self, entries: Iterable[tuple[str, str]], font_size: int = SMALL_FONT_SIZE) -> None:
        """Add (label, text) pairs, with each label in bold to the left of its text."""
        label_width = _LABEL_WIDTH_EMS * font_size

        def paint_entry_line(label_line: str, text_line: str, painter: QPainter, rect: QRectF) -> None:
            color = PRINT_COLORS.foreground
            paint_line(label_line, font_size, color, True, painter, rect)
            paint_line(text_line, font_size, color, False, painter, rect.adjusted(label_width, 0, 0, 0))

        line_height = round(1.35 * font_size)
        for entry_index, (label, text) in enumerate(entries):
            label_lines = wrap_text(label, font_size, label_width - 8, is_bold=True)
            text_lines = _wrap_cell(text, font_size, self.width - label_width)
            self.ensure_space(line_height * min(len(text_lines), 3))
            if entry_index:
                self._add_break_point()
            for label_line, text_line in zip_longest(label_lines, text_lines, fillvalue=""):
                self.add_drawing(line_height, partial(paint_entry_line, label_line, text_line))
            self.add_spacing(3)
        self.add_spacing(4)

    def add_table(self, columns: Sequence[PdfColumn], rows: Sequence[Sequence[PdfCell]]) -> None:
        self.add_prebuilt_table(PdfTable(columns, rows, self.width))

    def add_prebuilt_table(self, table: PdfTable) -> None:
        """Add `table`, repeating its header on each page. Only a row taller than half a page is split."""
        max_lines = int(self._pages[-1].height / 2 / _LINE_HEIGHT)
        header_page_number = 0
        for row in table.rows:
            for first_line in range(0, max(1, *map(len, row.cells)), max_lines):
                row_fragment = PdfRow([lines[first_line : first_line + max_lines] for lines in row.cells])
                if header_page_number != self.page_count or row_fragment.height > self.available_height:
                    self.ensure_space(table.header.height + row_fragment.height)
                    self.add_drawing(table.header.height, partial(table.paint_row, table.header))
                    if header_page_number:
                        self._pages[-1].starts_with_repeated_header = True
                    header_page_number = self.page_count
                else:
                    self._add_break_point(table=table)
                self.add_drawing(row_fragment.height, partial(table.paint_row, row_fragment))
        self.add_spacing(8)

    def render_pdf(self, title: str, progress: ProgressCallback) -> bytes:
        """Paint all pages with their footers, and return the content of the PDF file."""
        self._balance_last_page()
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(buffer)
        writer.setResolution(96)
        writer.setTitle(normalize_whitespace(title))
        writer.setCreator("sevgui")
        writer.setPageLayout(self._build_page_layout(self._pages[0]))
        with QPainter(writer) as painter:
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            for page_number, page in enumerate(self._pages, 1):
                progress(page_number / self.page_count, f"Drawing page {page_number} of {self.page_count}")
                if page_number > 1:
                    writer.setPageLayout(self._build_page_layout(page))
                    writer.newPage()
                for paint, rect in page.drawings:
                    painter.save()
                    paint(painter, rect.translated(_MARGIN, _MARGIN))
                    painter.restore()
                footer_rect = QRectF(_MARGIN, _MARGIN + page.height + _FOOTER_GAP, page.width, 14)
                page_label = f"Page {page_number} of {self.page_count}"
                draw_text(
                    painter,
                    footer_rect.adjusted(0, 0, -110, 0),
                    page.footer,
                    10,
                    PRINT_COLORS.muted,
                    alignment=Alignment.AlignLeft,
                )
                draw_text(
                    painter, footer_rect, page_label, 10, PRINT_COLORS.muted, alignment=Alignment.AlignRight
                )
        return bytes(buffer.data().data())

    def _add_break_point(self, section_title: str = "", table: PdfTable | None = None) -> None:
        page = self._pages[-1]
        page.break_points.append(_BreakPoint(len(page.drawings), section_title, table))

    def _balance_last_page(self) -> None:
        """Move the end of the previous page to the last page, if that is nearly empty."""
        if self.page_count < 2:
            return
        previous_page, page = self._pages[-2:]
        min_height = MIN_FILL_FRACTION * page.height
        if page.bottom >= min_height or page.width != previous_page.width:
            return
        break_point = None
        for candidate in reversed(previous_page.break_points):
            top = previous_page.drawings[candidate.drawing_index][1].top()
            combined_height = previous_page.bottom - top + page.bottom
            if top < min_height or combined_height > page.height - 100:
                break
            break_point = candidate
            if combined_height >= min_height:
                break
        if break_point is None:
            return
        moved_drawings = previous_page.drawings[break_point.drawing_index :]
        del previous_page.drawings[break_point.drawing_index :]
        for candidate in previous_page.break_points:
            if candidate.section_title and candidate.drawing_index >= break_point.drawing_index:
                self.section_pages[candidate.section_title] = self.page_count
        own_drawings = page.drawings[1:] if page.starts_with_repeated_header else page.drawings
        page.drawings = []
        page.break_points.clear()
        if table := break_point.table:
            header_rect = QRectF(0, 0, page.width, table.header.height)
            page.drawings.append((partial(table.paint_row, table.header), header_rect))
        _append_drawings(page, moved_drawings, 0)
        _append_drawings(page, own_drawings, 0 if page.starts_with_repeated_header else 12)
        self._cursor_y = page.bottom

    def _build_page_layout(self, page: _PdfPage) -> QPageLayout:
        orientations = QPageLayout.Orientation
        orientation = orientations.Landscape if page.width > page.height else orientations.Portrait
        return QPageLayout(self._page_size, orientation, QMarginsF())


def _append_drawings(page: _PdfPage, drawings: list[tuple[PaintCallback, QRectF]], gap: float) -> None:
    """Append `drawings` `gap` pixels below the content of `page`, keeping their relative positions."""
    if drawings:
        offset = page.bottom + gap - drawings[0][1].top()
        page.drawings += [(paint, rect.translated(0, offset)) for paint, rect in drawings]


def _wrap_cell(cell: PdfCell, font_size: int, width: float, is_bold: bool = False) -> list[str]:
    if not isinstance(cell, str):
        return wrap_text(cell, font_size, width, is_bold)
    return [line for text in cell.splitlines() for line in wrap_text(text, font_size, width, is_bold) or [""]]


def paint_line(
    line: str, font_size: int, color: QColor, is_bold: bool, painter: QPainter, rect: QRectF
) -> None:
    draw_text(painter, rect.adjusted(0, 0, 1, 0), line, font_size, color, is_bold, Alignment.AlignLeft)
