"""The mapping from tree nodes to severity colors, and its legend."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from sevgui.array_types import FloatArray
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import ThemeColors, get_severity_color
from sevgui.plotting.text_rendering import draw_text, measure_text_width

LEGEND_HEIGHT = 20.0


@dataclass(frozen=True, eq=False)
class ColorScale:
    """The color level of each node, and the legend entries that explain the levels."""

    node_levels: FloatArray  # 0 is mildest, 1 most severe, NaN no color
    legend_entries: list[tuple[float, str]]  # (color level, label)
    is_continuous: bool  # if so, `legend_entries` are the two ends of a gradient


def build_mean_color_scale(model: SeverityModel) -> ColorScale:
    """Return a continuous scale of node means, from the mildest leaf to the most severe."""
    means = model.tree["mean"]
    mildest_mean = means[model.leaves].min()
    most_severe_mean = means[model.leaves].max()
    if model.settings.low_is_severe:
        mildest_mean, most_severe_mean = most_severe_mean, mildest_mean
    node_levels = (
        np.clip((means - mildest_mean) / (most_severe_mean - mildest_mean), 0, 1)
        if most_severe_mean != mildest_mean
        else np.full(len(means), 0.25)
    )
    return ColorScale(
        node_levels,
        [
            (0.0, f"mild {model.formatter(mildest_mean)}"),
            (1.0, f"{model.formatter(most_severe_mean)} severe"),
        ],
        True,
    )


def compute_legend_width(color_scale: ColorScale) -> float:
    """Return the legend width at which no label is elided."""
    max_label_width = max(measure_text_width(label, 11) for _, label in color_scale.legend_entries)
    return (
        2 * max_label_width + 136
        if color_scale.is_continuous
        else len(color_scale.legend_entries) * (max_label_width + 36)
    )


def paint_legend(painter: QPainter, rect: QRectF, color_scale: ColorScale, colors: ThemeColors) -> None:
    """Paint the legend on one line, centered in `rect`."""
    top = rect.center().y() - 5
    align_left = Qt.AlignmentFlag.AlignLeft
    align_right = Qt.AlignmentFlag.AlignRight
    if color_scale.is_continuous:
        step_count = 30
        label_width = (rect.width() - 120) / 2 - 6
        for step in range(step_count):
            painter.fillRect(
                QRectF(rect.center().x() - 60 + 4 * step, top, 4.5, 10),
                get_severity_color(step / (step_count - 1)),
            )
        for (_, label), left, alignment in zip(
            color_scale.legend_entries,
            (rect.left(), rect.right() - label_width),
            (align_right, align_left),
            strict=True,
        ):
            draw_text(
                painter,
                QRectF(left, rect.top(), label_width, rect.height()),
                label,
                11,
                colors.muted,
                alignment=alignment,
            )
        return
    entry_width = min(rect.width(), compute_legend_width(color_scale)) / len(color_scale.legend_entries)
    for entry_index, (color_level, label) in enumerate(color_scale.legend_entries):
        left = rect.center().x() + (entry_index - len(color_scale.legend_entries) / 2) * entry_width
        painter.fillRect(QRectF(left, top, 12, 10), get_severity_color(color_level))
        draw_text(
            painter,
            QRectF(left + 16, rect.top(), entry_width - 20, rect.height()),
            label,
            11,
            colors.muted,
            alignment=align_left,
        )
