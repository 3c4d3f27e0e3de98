"""Plot of error against tree size, painted with QPainter so that it keeps up with the slider."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSlider, QStyle, QToolTip, QWidget

from sevgui.analysis.model_summary import format_leaf_count
from sevgui.array_types import FloatArray, IntArray
from sevgui.gui.tree_editor.tree_size_slider import compute_log_fraction
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import ThemeColors, blend_colors
from sevgui.plotting.text_rendering import draw_text

_MAX_POINT_COUNT = 400
_LEFT_MARGIN = 68
_RIGHT_MARGIN = 18
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight


class PruningCurveWidget(QWidget):
    """Plot the learning and held-out RMSE along the pruning path; a click or drag selects a leaf count."""

    leaf_count_selected = Signal(int)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._model: SeverityModel | None = None
        self.setFixedHeight(108)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Error against size")

    def show_model(self, model: SeverityModel) -> None:
        if not self._model or self._model.fitted_tree is not model.fitted_tree:
            pruning_path = model.get_pruning_table()
            self._leaf_counts = pruning_path["leaves"].to_numpy()
            self._learning_errors, self._held_out_errors, self._standard_errors = (
                pruning_path.iloc[:, 2:].to_numpy().T
            )
            errors = np.concatenate([self._learning_errors, self._held_out_errors + self._standard_errors])
            self._error_range = float(np.nanmin(errors)), float(np.nanmax(errors))
        self._model = model
        self.update()

    @property
    def plot_rect(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_LEFT_MARGIN, 10, -_RIGHT_MARGIN, -19)

    def compute_slider_margins(self, slider: QSlider) -> tuple[int, int, int, int]:
        """Return the (left, top, right, bottom) margins that align the handle of `slider` with the x axis."""
        half_handle_width = slider.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength) // 2
        return _LEFT_MARGIN - half_handle_width, 0, _RIGHT_MARGIN - half_handle_width, 2

    def map_to_x(self, leaf_count: IntArray | int) -> FloatArray:
        """Return the x pixel coordinate of each `leaf_count`, on a logarithmic scale."""
        return np.asarray(
            self.plot_rect.left()
            + compute_log_fraction(leaf_count, self._leaf_counts) * self.plot_rect.width()
        )

    def _map_to_y(self, error: np.ndarray | float) -> FloatArray:
        """Return the y pixel coordinate of each `error`."""
        low, high = self._error_range
        return np.asarray(
            self.plot_rect.bottom() - 4 - (error - low) / (high - low or 1.0) * (self.plot_rect.height() - 4)
        )

    def _compute_points(self, errors: FloatArray) -> list[QPointF]:
        """Return the polyline of `errors`, decimated to about `_MAX_POINT_COUNT` points at most."""
        x = self.map_to_x(self._leaf_counts)
        point_indices = np.unique(np.rint(x * _MAX_POINT_COUNT / self.width()), return_index=True)[1]
        return list(
            map(
                QPointF,
                x[point_indices].tolist(),
                self._map_to_y(errors[point_indices]).tolist(),
                strict=True,
            )
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = ThemeColors.from_palette(self.palette())
        model = self._model
        plot_rect = self.plot_rect
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colors.background)
            if not model:
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_axes(painter, model, colors)
            series = [("learning states", colors.muted, Qt.PenStyle.DashLine, self._learning_errors)]
            if not np.isnan(self._held_out_errors[0]):
                error_band = (
                    self._compute_points(self._held_out_errors + self._standard_errors)
                    + self._compute_points(self._held_out_errors - self._standard_errors)[::-1]
                )
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(blend_colors(colors.background, colors.accent, 0.18))
                painter.drawPolygon(QPolygonF(error_band))
                series_name = "hold-out" if model.settings.pruning == "holdout" else "cross-validated"
                series_name = "cross-fitted, optimistic" if model.fitted_tree.is_edited else series_name
                series.append(
                    (f"{series_name} ± 1 SE", colors.accent, Qt.PenStyle.SolidLine, self._held_out_errors)
                )
            for series_index, (series_name, color, pen_style, errors) in enumerate(reversed(series)):
                painter.setPen(QPen(color, 1.6, pen_style))
                painter.drawPolyline(self._compute_points(errors))
                legend_rect = QRectF(
                    plot_rect.right() - 190, plot_rect.top() - 6 + 14 * series_index, 190, 14
                )
                painter.drawLine(
                    QPointF(legend_rect.left(), legend_rect.center().y()),
                    QPointF(legend_rect.left() + 18, legend_rect.center().y()),
                )
                draw_text(
                    painter,
                    legend_rect.adjusted(24, 0, 0, 0),
                    series_name,
                    11,
                    colors.muted,
                    alignment=_ALIGN_LEFT,
                )
            errors = series[-1][3]
            self._paint_dot(
                painter,
                model.fitted_tree.path.find_step_by_alpha(model.chosen_alpha),
                errors,
                colors.accent,
                colors.background,
            )
            x = float(self.map_to_x(self._leaf_counts[model.pruning_step]))
            painter.setPen(QPen(colors.foreground, 1))
            painter.drawLine(
                QPointF(x, float(self._map_to_y(errors[model.pruning_step])) - 14),
                QPointF(x, plot_rect.bottom()),
            )
            self._paint_dot(painter, model.pruning_step, errors, colors.foreground, colors.foreground)

    def _paint_dot(
        self, painter: QPainter, step: int, errors: FloatArray, edge_color: QColor, fill_color: QColor
    ) -> None:
        painter.setPen(QPen(edge_color, 1.5))
        painter.setBrush(fill_color)
        painter.drawEllipse(
            QPointF(float(self.map_to_x(self._leaf_counts[step])), float(self._map_to_y(errors[step]))),
            3.5,
            3.5,
        )

    def _paint_axes(self, painter: QPainter, model: SeverityModel, colors: ThemeColors) -> None:
        plot_rect = self.plot_rect
        painter.setPen(QPen(colors.border, 1))
        painter.drawPolyline([plot_rect.topLeft(), plot_rect.bottomLeft(), plot_rect.bottomRight()])
        axis_labels = [(model.formatter(error), float(self._map_to_y(error))) for error in self._error_range]
        for text, y in [*axis_labels, ("RMSE", plot_rect.center().y()), ("leaves", plot_rect.bottom() + 10)]:
            draw_text(
                painter,
                QRectF(2, y - 7, plot_rect.left() - 10, 14),
                text,
                11,
                colors.muted,
                alignment=_ALIGN_RIGHT,
            )
        ticks = [mantissa * 10**exponent for exponent in range(7) for mantissa in (1, 2, 5)]
        for leaf_count in ticks[:: 3 if self._leaf_counts[0] > 5000 else 1]:
            if self._leaf_counts[-1] <= leaf_count <= self._leaf_counts[0]:
                label_rect = QRectF(float(self.map_to_x(leaf_count)) - 25, plot_rect.bottom() + 3, 50, 14)
                draw_text(painter, label_rect, f"{leaf_count:,}", 11, colors.muted)

    def _find_nearest_step(self, event: QMouseEvent) -> int:
        """Return the index of the pruning step horizontally nearest to the pointer."""
        return int(np.argmin(np.abs(self.map_to_x(self._leaf_counts) - event.position().x())))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._model and event.buttons() & Qt.MouseButton.LeftButton:
            self.leaf_count_selected.emit(int(self._leaf_counts[self._find_nearest_step(event)]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if self._model:
            step = self._find_nearest_step(event)
            formatter = self._model.formatter
            held_out_text = formatter(self._held_out_errors[step])
            errors_text = f"RMSE {held_out_text} unseen, {formatter(self._learning_errors[step])} learning"
            QToolTip.showText(
                event.globalPosition().toPoint(),
                f"{format_leaf_count(self._leaf_counts[step])}: {errors_text}",
                self,
            )
