"""Export of the tree diagram as SVG or PNG, with title, legend and footnotes."""

import math
import re
from collections.abc import Set
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QFile, QRectF, QSize
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgGenerator

from sevgui.analysis.model_summary import format_size_and_scores
from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.export.printed_tree import PrintedTreeDiagram
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.text_rendering import Alignment, draw_text, normalize_whitespace, wrap_text
from sevgui.plotting.tree_diagram.color_scale import (
    LEGEND_HEIGHT,
    ColorScale,
    compute_legend_width,
    paint_legend,
)
from sevgui.plotting.tree_diagram.layout import compute_layout, find_nodes_to_fold
from sevgui.progress import ProgressCallback

# About 200 MB while drawing; image viewers reject larger files.
MAX_PIXELS = 48e6
MAX_SIDE_LENGTH = 32_000
_MARGIN = 24
_LINE_HEIGHT = 18
_MIN_CONTENT_WIDTH = 620
_MAX_TEXT_WIDTH = 1400
_EMPTY_GROUP_PATTERN = re.compile(rb"<g [^<>]*>\s*</g>\s*")
_FONT_FAMILY_PATTERN = re.compile(rb'(<text [^<>]*font-family="[^"]*)"')


class _TreeImageLayout:
    """The vertical arrangement of title, subtitle, diagram, legend and footnotes."""

    def __init__(self, diagram: PrintedTreeDiagram) -> None:
        self._diagram = diagram
        model = diagram.model
        self._content_width = max(
            diagram.rect.width(), compute_legend_width(diagram.color_scale), _MIN_CONTENT_WIDTH
        )
        width = min(self._content_width, _MAX_TEXT_WIDTH)
        self._title_lines = wrap_text(model.severity, 16, width, is_bold=True)
        self._subtitle_lines = wrap_text(
            f"{format_size_and_scores(model)}. Fingerprint {compute_fingerprint(model)}", 12, width
        )
        if diagram.statistics and diagram.statistics.insecurity:
            self._subtitle_lines += wrap_text(diagram.statistics.insecurity.describe_criterion(), 12, width)
        self._footnote_lines = [line for note in diagram.footnotes for line in wrap_text(note, 12, width)]
        line_count = len(self._title_lines) + len(self._subtitle_lines) + len(self._footnote_lines)
        self.width = math.ceil(self._content_width + 2 * _MARGIN)
        self.height = math.ceil(
            diagram.rect.height() + line_count * _LINE_HEIGHT + LEGEND_HEIGHT + 2 * _MARGIN + 20
        )

    def paint_image(self, painter: QPainter) -> None:
        painter.fillRect(QRectF(0, 0, self.width, self.height), PRINT_COLORS.background)
        painter.translate(_MARGIN, _MARGIN)
        self._paint_lines(painter, self._title_lines, 16, is_title=True)
        self._paint_lines(painter, self._subtitle_lines, 12)
        painter.translate(0, 16)
        painter.save()
        painter.translate((self._content_width - self._diagram.rect.width()) / 2, 0)
        self._diagram.paint_diagram(painter)
        painter.restore()
        painter.translate(0, self._diagram.rect.height() + 4)
        paint_legend(
            painter, QRectF(0, 0, self._content_width, LEGEND_HEIGHT), self._diagram.color_scale, PRINT_COLORS
        )
        painter.translate(0, LEGEND_HEIGHT)
        self._paint_lines(painter, self._footnote_lines, 12)

    def _paint_lines(
        self, painter: QPainter, lines: list[str], font_size: int, is_title: bool = False
    ) -> None:
        for line in lines:
            rect = QRectF(0, 0, self._content_width + 2, _LINE_HEIGHT)
            draw_text(painter, rect, line, font_size, PRINT_COLORS.foreground, is_title, Alignment.AlignLeft)
            painter.translate(0, _LINE_HEIGHT + (2 if is_title else 0))


def write_svg(
    model: SeverityModel,
    folded_nodes: Set[int],
    color_scale: ColorScale,
    statistics: RegionStatistics,
    path: Path,
    progress: ProgressCallback,
) -> None:
    image_layout = _TreeImageLayout(
        PrintedTreeDiagram(model, folded_nodes, color_scale, statistics, progress=progress)
    )
    with TemporaryDirectory() as temporary_directory:
        raw_file = QFile(str(Path(temporary_directory) / "drawn.svg"))
        svg_generator = QSvgGenerator()
        svg_generator.setOutputDevice(raw_file)
        svg_generator.setResolution(96)
        svg_generator.setSize(QSize(image_layout.width, image_layout.height))
        svg_generator.setViewBox(QRectF(0, 0, image_layout.width, image_layout.height))
        svg_generator.setTitle(normalize_whitespace(model.severity))
        svg_generator.setDescription("A regression tree, drawn by sevgui")
        try:
            with QPainter(svg_generator) as painter:
                image_layout.paint_image(painter)
            if not raw_file.flush() or raw_file.error() != QFile.FileError.NoError:
                raise OSError(raw_file.errorString())
        finally:
            raw_file.close()
        _postprocess_svg(Path(raw_file.fileName()), path)


def _postprocess_svg(raw_path: Path, output_path: Path) -> None:
    """Copy an SVG file, removing the empty groups that Qt writes and adding fallback font families."""
    with raw_path.open("rb") as source, output_path.open("wb") as target:
        while lines := source.readlines(1 << 20):
            text = _EMPTY_GROUP_PATTERN.sub(b"", b"".join(lines))
            target.write(_FONT_FAMILY_PATTERN.sub(rb'\1, Helvetica, Arial, sans-serif"', text))


def write_png(
    model: SeverityModel,
    folded_nodes: Set[int],
    color_scale: ColorScale,
    statistics: RegionStatistics,
    path: Path,
    progress: ProgressCallback,
) -> bool:
    """Write the tree as a PNG file. Return False if more nodes were folded to fit the size limits."""
    tree_width, tree_height = compute_layout(model.tree, model.alpha, folded_nodes).size
    is_complete = tree_width * tree_height <= MAX_PIXELS and max(tree_width, tree_height) <= MAX_SIDE_LENGTH
    if not is_complete:
        progress(0.0, "Folding the tree")
        folded_nodes = {
            *folded_nodes,
            *find_nodes_to_fold(model.tree, model.alpha, MAX_SIDE_LENGTH / 4, MAX_PIXELS / MAX_SIDE_LENGTH),
        }
    image_layout = _TreeImageLayout(
        PrintedTreeDiagram(model, folded_nodes, color_scale, statistics, progress=progress)
    )
    area = image_layout.width * image_layout.height
    longest_side = max(image_layout.width, image_layout.height)
    scale = min(2.0, math.sqrt(MAX_PIXELS / area), MAX_SIDE_LENGTH / longest_side)
    image = QImage(
        int(image_layout.width * scale), int(image_layout.height * scale), QImage.Format.Format_RGB32
    )
    if image.isNull():
        raise MemoryError
    image.fill(PRINT_COLORS.background)
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        image_layout.paint_image(painter)
    progress(1.0, "Saving the picture")
    image.setDotsPerMeterX(round(96 * scale / 0.0254))
    image.setDotsPerMeterY(image.dotsPerMeterX())
    writer = QImageWriter(str(path), b"png")
    if not writer.write(image):
        raise OSError(writer.errorString())
    return is_complete
