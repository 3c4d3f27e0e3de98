"""The operating guide: the limits and their basis as a PDF of one or two pages."""

import re
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from sevgui.assessment.operating_limits.nomogram import build_nomogram, list_nomogram_attributes
from sevgui.assessment.operating_limits.wording import (
    describe_limits,
    format_conditions,
    format_equation,
    format_limiting_contingency,
    format_record,
    format_valid_ranges,
    format_verified_record,
)
from sevgui.export.definitions import list_limit_definitions
from sevgui.export.limits.request import LimitExportRequest
from sevgui.export.pdf.chart_painting import paint_chart
from sevgui.export.pdf.document import (
    BODY_FONT_SIZE,
    SMALL_FONT_SIZE,
    PdfCell,
    PdfColumn,
    PdfDocument,
    paint_line,
)
from sevgui.export.pdf.filing_blocks import add_signature_block, add_title_block, format_footer
from sevgui.export.study_basis import list_detail_entries
from sevgui.formatting import format_count
from sevgui.model.number_formatting import append_unit, format_exact
from sevgui.plotting.chart_rendering import DrawCallback
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.nomogram_chart import build_nomogram_chart, describe_held_values
from sevgui.plotting.text_rendering import wrap_text
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.study.operating_limits import LimitRegion, OperatingLimits

_MAX_PAGE_COUNT = 2
_CHART_HEIGHTS = (380, 300, 250, 210)  # tried in turn
_DETAIL_FONT_SIZE = 10
_INDENT = 5


@dataclass(frozen=True)
class _GuideChart:
    """A nomogram with its heading, and the caption that says where it holds."""

    heading: str
    caption: str
    draw_chart: DrawCallback


def build_operating_guide(request: LimitExportRequest, progress: ProgressCallback) -> bytes:
    """Return the content of the PDF file. It has a nomogram only if it then has at most two pages.

    Nothing else is ever omitted, so many regions or long notes give more pages.
    """
    document = _lay_out_guide(request, None, 0)
    progress(0.2, "Drawing the nomogram")
    if document.page_count <= _MAX_PAGE_COUNT and (chart := _build_chart(request)):
        candidates = (_lay_out_guide(request, chart, height) for height in _CHART_HEIGHTS)
        document = next((item for item in candidates if item.page_count <= _MAX_PAGE_COUNT), document)
    return document.render_pdf(request.title, scale_progress(progress, 0.5, 1))


def _build_chart(request: LimitExportRequest) -> _GuideChart | None:
    """Return the nomogram of the limited region with the most states, or None if it has none."""
    limits = request.limits
    indices = [index for index, region in enumerate(limits.regions) if region.constant is not None]
    if not indices:
        return None
    region_index = max(indices, key=lambda index: limits.regions[index].state_count)
    attributes = list_nomogram_attributes(limits, region_index)
    if not attributes:
        return None
    nomogram = build_nomogram(request.study, attributes[0], region_index)
    caption = "The points are the region's states in the study."
    if nomogram.held_values:
        caption = f"{describe_held_values(nomogram)} For other values, use the equation."
    heading = f"Nomogram of region {region_index + 1} only"
    return _GuideChart(heading, caption, build_nomogram_chart(limits, nomogram))


def _lay_out_guide(
    request: LimitExportRequest, chart: _GuideChart | None, chart_height: float
) -> PdfDocument:
    limits = request.limits
    details = request.study.document_details
    document = PdfDocument(request.paper_size)
    document.footer = format_footer(request.study_name, details, f"operating guide {request.fingerprint}")
    document_type = f"Operating guide: {request.study_name}" if request.study_name else "Operating guide"
    add_title_block(document, document_type, request.title, request.fingerprint)
    document.add_text(describe_limits(limits), is_bold=True)
    document.add_bullets(limits.notes, PRINT_COLORS.error)
    document.add_entries(list_detail_entries(details), _DETAIL_FONT_SIZE)
    document.add_heading("Limits")
    document.add_text(_describe_use(limits), SMALL_FONT_SIZE)
    if any(region.terms for region in limits.regions):
        for region_number, region in enumerate(limits.regions, 1):
            _add_equation(document, limits, region_number, region)
    else:
        _add_limit_table(document, limits)
    if chart:
        document.add_heading(chart.heading, chart_height + 50)
        document.add_text(chart.caption, SMALL_FONT_SIZE)
        document.add_drawing(chart_height, partial(paint_chart, chart.draw_chart))
    document.add_heading("Basis of the study", 30)
    document.add_entries(request.list_basis_entries(), _DETAIL_FONT_SIZE)
    document.add_heading("Definitions", 30)
    document.add_entries(list_limit_definitions(request.study, limits), _DETAIL_FONT_SIZE)
    add_signature_block(document, details)
    return document


def _describe_use(limits: OperatingLimits) -> str:
    side = "below" if limits.is_upper else "above"
    text = f"Find the region whose conditions hold, and keep {limits.label} at or {side} its limit."
    if any(term.category is not None for region in limits.regions for term in region.terms):
        text += " A status in brackets counts 1 if it holds, and else 0."
    return (
        f"{text} A state is not within limits outside a valid range, with a topology that is not covered, "
        "or with any other measurement outside the range that the study had."
    )


def _describe_evidence(region: LimitRegion) -> str:
    text = f"{format_count(region.state_count, 'state')}. Record: {format_record(region.record)}."
    if region.limiting_severity:
        text = f"Limited by {format_limiting_contingency(region)}. {text}"
    if verified := region.verified_record:
        text += f" Verified by simulation: {format_verified_record(verified)}."
    if region.is_edited:
        text += " Edited by hand."
    return text


def _add_limit_table(document: PdfDocument, limits: OperatingLimits) -> None:
    columns = [
        PdfColumn("No."),
        PdfColumn("Region", 2.5),
        PdfColumn("Limit", 1),
        PdfColumn("Evidence", 1.9),
    ]
    rows: list[list[PdfCell]] = []
    for region_number, region in enumerate(limits.regions, 1):
        limit_text = format_equation(limits, region).removeprefix(f"{limits.label} ")
        if region.constant is not None and (valid_range := region.attribute_range):
            # The other end of the range lies beyond the limit, and could be mistaken for it.
            side, end = ("from", valid_range.low) if limits.is_upper else ("up to", valid_range.high)
            limit_text += f"\nvalid {side} {append_unit(format_exact(end), limits.unit)}"
        conditions = _split_phrases(format_conditions(region))
        rows.append([str(region_number), conditions, limit_text, _describe_evidence(region)])
    document.add_table(columns, rows)


def _split_phrases(text: str) -> list[str]:
    """Split `text` into its conditions, ranges or terms, so that a line does not break inside one."""
    return re.split(r"(?<=[,;]) | (?=[+−] )", text)


def _add_equation(
    document: PdfDocument, limits: OperatingLimits, region_number: int, region: LimitRegion
) -> None:
    """Add the conditions, equation, valid ranges and evidence of `region`, together on one page."""
    width = document.width - 2 * _INDENT
    title = f"Region {region_number}: {format_conditions(region)}"
    title_lines = wrap_text(_split_phrases(title), SMALL_FONT_SIZE, width, is_bold=True)
    equation_lines = wrap_text(_split_phrases(format_equation(limits, region)), BODY_FONT_SIZE, width)
    detail_lines = wrap_text(_describe_evidence(region), _DETAIL_FONT_SIZE, width)
    if ranges_text := format_valid_ranges(region):
        detail_lines[:0] = wrap_text(_split_phrases(f"Valid for {ranges_text}."), _DETAIL_FONT_SIZE, width)

    def paint_text(line: str, font_size: int, is_title: bool, painter: QPainter, rect: QRectF) -> None:
        if is_title:
            painter.fillRect(rect, PRINT_COLORS.faint)
        text_rect = rect.adjusted(_INDENT, 0, 0, 0)
        paint_line(line, font_size, PRINT_COLORS.foreground, is_title, painter, text_rect)

    drawings = [(17, partial(paint_text, line, SMALL_FONT_SIZE, True)) for line in title_lines]
    drawings += [(17, partial(paint_text, line, BODY_FONT_SIZE, False)) for line in equation_lines]
    drawings += [(13, partial(paint_text, line, _DETAIL_FONT_SIZE, False)) for line in detail_lines]
    document.ensure_space(sum(height for height, _ in drawings))
    for height, paint in drawings:
        document.add_drawing(height, paint)
    document.add_spacing(5)
