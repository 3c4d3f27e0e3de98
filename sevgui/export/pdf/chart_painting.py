"""Painting of a chart on a PDF page: graphics as a high-resolution image, labels as searchable text."""

from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.font_manager import FontProperties
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from sevgui.plotting.chart_rendering import DrawCallback, open_styled_figure
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.text_rendering import get_font_and_metrics, measure_text_width, normalize_whitespace
from sevgui.progress import ignore_progress

_OVERSAMPLING = 3.0  # image pixels per page pixel


class _TextCapturingRenderer(RendererAgg):
    """An Agg renderer that measures text in the page's font and records it instead of drawing it."""

    def __init__(self, width: int, height: int, dpi: float) -> None:
        super().__init__(width, height, dpi)  # type: ignore[no-untyped-call]
        self.text_items: list[tuple[str, QPointF, float, tuple[int, bool], QColor]] = []

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, float, float]:
        measure: Any = super().get_text_width_height_descent
        _, height, descent = measure("lp", prop, False)
        return measure_text_width(s, *self._get_font_key(prop)), height, descent

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        self.text_items.append(
            (
                normalize_whitespace(s),
                QPointF(x, y),
                angle,
                self._get_font_key(prop),
                QColor.fromRgbF(*gc.get_rgb()),
            )
        )

    def _get_font_key(self, prop: FontProperties) -> tuple[int, bool]:
        """Return the pixel size of `prop` and whether it is bold."""
        return round(prop.get_size_in_points() * self.dpi / 72), prop.get_weight() in ("bold", 700)


def paint_chart(draw_chart: DrawCallback, painter: QPainter, rect: QRectF) -> None:
    with open_styled_figure(
        draw_chart, PRINT_COLORS, rect.width(), rect.height(), _OVERSAMPLING, ignore_progress
    ) as (figure, _):
        canvas: Any = FigureCanvasAgg(figure)
        pixel_width, pixel_height = canvas.get_width_height()
        renderer: Any = _TextCapturingRenderer(pixel_width, pixel_height, figure.dpi)
        canvas.get_renderer = lambda: renderer
        canvas.draw()
    image = QImage(renderer.buffer_rgba(), pixel_width, pixel_height, QImage.Format.Format_RGBA8888)
    painter.translate(rect.topLeft())
    painter.scale(1 / _OVERSAMPLING, 1 / _OVERSAMPLING)
    painter.drawImage(0, 0, image.convertToFormat(QImage.Format.Format_RGB32))
    for text, origin, angle, font_key, color in renderer.text_items:
        painter.save()
        painter.translate(origin)
        painter.rotate(-angle)
        painter.setFont(get_font_and_metrics(*font_key)[0])
        painter.setPen(color)
        painter.drawText(QPointF(), text)
        painter.restore()
