"""Widget for a matplotlib chart that is rendered in the background, with tooltips, Copy and Save."""

from functools import partial
from pathlib import Path

from matplotlib.axes import Axes
from PySide6.QtCore import QEvent, QPointF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeySequence, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QSizePolicy, QToolTip, QWidget

from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.plotting import chart_rendering
from sevgui.plotting.colors import PRINT_COLORS, ThemeColors


class ChartWidget(QWidget):
    """Show a rendered chart; `clicked` and `dragged` emit the axes and x and y in data coordinates."""

    clicked = Signal(object, float, float)
    dragged = Signal(object, float, float)
    rendered = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.rendered_chart: chart_rendering.RenderedChart | None = None
        self._draw_function: chart_rendering.DrawCallback | None = None
        self._placeholder_text = ""
        self._is_stale = False
        self._render_runner = JobRunner(self)
        self._save_runner = JobRunner(self)
        self._render_timer = QTimer(self, singleShot=True, interval=0)
        self._render_timer.timeout.connect(self._render_if_stale)
        self.setMouseTracking(True)
        self.setMinimumSize(180, 120)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        copy_action = QAction("Copy Chart", self)
        save_action = QAction("Save Chart As…", self)
        copy_action.setShortcut(QKeySequence.StandardKey.Copy)
        copy_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        copy_action.triggered.connect(self.copy_image)
        save_action.triggered.connect(self._open_save_dialog)
        self.addActions([copy_action, save_action])

    def sizeHint(self) -> QSize:
        return QSize(380, 260)

    @property
    def is_up_to_date(self) -> bool:
        """Whether no rendering is pending or running."""
        return not self._is_stale and not self._render_runner.is_busy

    def show_chart(self, draw_function: chart_rendering.DrawCallback) -> None:
        """Schedule rendering with `draw_function`; a hidden widget renders when it is next shown."""
        self._draw_function = draw_function
        if not self.isVisible():
            self.rendered_chart = None
        self._schedule_render()

    def show_placeholder(self, text: str) -> None:
        """Remove the chart and show `text` instead."""
        self._render_runner.cancel()
        self._draw_function = None
        self.rendered_chart = None
        self._placeholder_text = text
        self._is_stale = False
        self.update()

    def copy_image(self) -> None:
        if self.rendered_chart:
            QApplication.clipboard().setImage(self.rendered_chart.image)

    def _open_save_dialog(self) -> None:
        if self._draw_function:
            file_types = {".png": "PNG picture", ".svg": "SVG drawing"}
            prompt_save_path(self, "Save Chart", "chart.png", file_types, self._save_chart)

    def _save_chart(self, path: Path) -> None:
        if draw_function := self._draw_function:
            size = self.width(), self.height()
            self._save_runner.start(
                lambda _: chart_rendering.save_chart(draw_function, PRINT_COLORS, *size, path), lambda _: None
            )

    def _schedule_render(self) -> None:
        self._is_stale = self._draw_function is not None
        self._render_timer.start()

    def _render_if_stale(self) -> None:
        # Let a running render finish instead of cancelling it, so that a drag shows intermediate frames.
        if self._draw_function and self._is_stale and self.isVisible() and not self._render_runner.is_busy:
            self._is_stale = False
            render_arguments = (
                ThemeColors.from_palette(self.palette()),
                self.width(),
                self.height(),
                self.devicePixelRatioF(),
            )
            self._render_runner.start(
                partial(chart_rendering.render_chart, self._draw_function, *render_arguments),
                self._on_rendered,
                self._on_render_failed,
            )

    def _on_rendered(self, rendered_chart: chart_rendering.RenderedChart) -> None:
        self.rendered_chart = rendered_chart
        self._placeholder_text = ""
        self.update()
        self.rendered.emit()
        self._render_if_stale()

    def _on_render_failed(self, error: Exception) -> None:
        self.show_placeholder(str(error))

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.PaletteChange):
            self._schedule_render()
        elif event.type() == QEvent.Type.Show:
            self._render_timer.start()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = ThemeColors.from_palette(self.palette())
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colors.background)
            if self.rendered_chart:
                painter.drawImage(0, 0, self.rendered_chart.image)
            else:
                painter.setPen(colors.muted)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(16, 8, -16, -8), flags, self._placeholder_text)

    def map_from_data(self, axes: Axes, x: float, y: float) -> QPointF:
        """Return the widget position of the point (`x`, `y`) in the data coordinates of `axes`."""
        pixel_x, pixel_y = axes.transData.transform((x, y))
        return QPointF(pixel_x, axes.figure.bbox.height - pixel_y) / self.devicePixelRatioF()

    def _map_to_data(self, point: QPointF) -> tuple[Axes, float, float] | None:
        """Return the axes at the widget position `point` with x and y in data coordinates, or None."""
        if self.rendered_chart:
            pixel_ratio = self.rendered_chart.image.devicePixelRatio()
            figure = self.rendered_chart.figure
            pixel = point.x() * pixel_ratio, figure.bbox.height - point.y() * pixel_ratio
            for axes in figure.axes:
                if axes.bbox.contains(*pixel):
                    x, y = axes.transData.inverted().transform(pixel)
                    return axes, float(x), float(y)
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (
            data_point := self._map_to_data(event.position())
        ):
            self.clicked.emit(*data_point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        data_point = self._map_to_data(event.position())
        if data_point and event.buttons() & Qt.MouseButton.LeftButton:
            self.dragged.emit(*data_point)
        text = (
            self.rendered_chart.get_tooltip(*data_point)
            if data_point and self.rendered_chart and self.rendered_chart.get_tooltip
            else ""
        )
        QToolTip.showText(event.globalPosition().toPoint(), escape_tooltip(text), self)
