"""Charts of estimated against true severity on held-out states, and of the errors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PySide6.QtGui import QColor

from sevgui.analysis.attribute_profile import MAX_SCATTER_POINTS
from sevgui.analysis.validation import REFINED_ESTIMATOR, TREE_ESTIMATOR, ValidationResult
from sevgui.formatting import format_count, format_row_label
from sevgui.model.prediction import find_disagreements
from sevgui.model.severity_model import get_severity_sign
from sevgui.plotting.chart_helpers import find_bin_index, find_nearest_point, format_axis_label, pad_range
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors, blend_colors

_AxesTooltipCallback = Callable[[float, float], str]
_DENSITY_BIN_COUNT = 70
_ERROR_BIN_COUNT = 41


def get_estimator_color(estimator_name: str, colors: ThemeColors) -> QColor:
    """Return the color of the refined estimator or of the tree."""
    return colors.success if estimator_name == REFINED_ESTIMATOR else colors.accent


def build_errors_chart(validation: ValidationResult) -> DrawCallback:
    """Return an estimated-against-true plot for each estimator, and a histogram of the errors."""

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        estimators = validation.predictions_by_estimator
        *scatter_axes, histogram_axes = figure.subplots(1, len(estimators) + 1)
        values = [
            predictions[column] for predictions in estimators.values() for column in ("severity", "estimate")
        ]
        axis_range = pad_range(
            min(column_values.min() for column_values in values),
            max(column_values.max() for column_values in values),
        )
        tooltip_by_axes = {
            axes: _draw_estimated_vs_true(axes, validation, estimator_name, axis_range, colors)
            for axes, estimator_name in zip(scatter_axes, estimators, strict=True)
        }
        tooltip_by_axes[histogram_axes] = _draw_error_histogram(histogram_axes, validation, colors)
        for axes in tooltip_by_axes:
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return lambda axes, x, y: tooltip_by_axes[axes](x, y)

    return draw_chart


def _draw_estimated_vs_true(
    axes: Axes,
    validation: ValidationResult,
    estimator_name: str,
    axis_range: tuple[float, float],
    colors: ThemeColors,
) -> _AxesTooltipCallback:
    """Draw a scatter plot, or a density plot if there are many states, and return its tooltip callback."""
    predictions = validation.predictions_by_estimator[estimator_name]
    formatter = validation.model.formatter
    true_severity = predictions["severity"].to_numpy()
    estimate = predictions["estimate"].to_numpy()
    color = get_estimator_color(estimator_name, colors)
    (low, high) = axis_range
    is_low_severe = validation.model.settings.low_is_severe
    axes.fill(
        [low, high, low if is_low_severe else high],
        [low, high, high if is_low_severe else low],
        color=blend_colors(colors.error, colors.background, 0.94).name(),
        linewidth=0,
        zorder=0,
    )
    x, y, horizontal_alignment, vertical_alignment = (
        (0.03, 0.97, "left", "top") if is_low_severe else (0.97, 0.03, "right", "bottom")
    )
    axes.text(
        x,
        y,
        "worse than estimated",
        ha=horizontal_alignment,
        va=vertical_alignment,
        size=8,
        color=colors.error.name(),
        transform=axes.transAxes,
    )
    axes.plot(axis_range, axis_range, color=colors.muted.name(), linewidth=0.8)
    axes.set(
        xlim=axis_range,
        ylim=axis_range,
        xlabel=format_axis_label("True severity", formatter),
        ylabel=format_axis_label("Estimate", formatter),
    )
    axes.set_title(f"{estimator_name} against true")
    if len(true_severity) > MAX_SCATTER_POINTS:
        counts, edges, _ = np.histogram2d(
            true_severity, estimate, _DENSITY_BIN_COUNT, [axis_range, axis_range]
        )
        colormap = LinearSegmentedColormap.from_list(
            "", [blend_colors(color, colors.background, 0.65).name(), color.name()]
        )
        axes.pcolormesh(
            edges, edges, np.ma.masked_equal(counts.T, 0), cmap=colormap, norm=LogNorm(), rasterized=True
        )

        def get_bin_tooltip(x: float, y: float) -> str:
            i, j = (find_bin_index(edges, coordinate) for coordinate in (x, y))
            ranges_text = (
                f"true {formatter.format_range(*edges[i : i + 2])}, "
                f"estimated {formatter.format_range(*edges[j : j + 2])}"
            )
            return f"{format_count(counts[i, j], 'state')}: {ranges_text}" if counts[i, j] else ""

        return get_bin_tooltip
    axes.scatter(
        true_severity,
        estimate,
        11,
        color.name(),
        alpha=0.4 if len(true_severity) > 200 else 0.8,
        linewidths=0,
    )
    if (
        estimator_name == REFINED_ESTIMATOR
        and (is_disagreeing := find_disagreements(validation.predictions.loc[predictions.index])).any()
    ):
        marker_style: dict[str, Any] = {
            "edgecolors": colors.warning.name(),
            "linewidths": 0.6,
            "label": "disagrees with the tree",
        }
        axes.scatter(true_severity[is_disagreeing], estimate[is_disagreeing], 20, "none", **marker_style)
        axes.legend(
            loc="lower right" if is_low_severe else "upper left", fontsize=8, handletextpad=0, borderpad=0
        )

    def get_point_tooltip(x: float, y: float) -> str:
        point_index = find_nearest_point(axes, true_severity, estimate, x, y)
        return "" if point_index is None else _describe_state(validation, predictions.iloc[point_index])

    return get_point_tooltip


def _describe_state(validation: ValidationResult, state: pd.Series) -> str:
    formatter = validation.model.formatter
    row_label = format_row_label(validation.table.index[int(state["row"])])
    interval = "" if np.isnan(state["low"]) else f" ({formatter.format_range(state['low'], state['high'])})"
    return (
        f"{row_label}: true {formatter(state['severity'])}, "
        f"estimated {formatter(state['estimate'])}{interval}"
    )


def _draw_error_histogram(
    axes: Axes, validation: ValidationResult, colors: ThemeColors
) -> _AxesTooltipCallback:
    """Draw each estimator's error histogram, and return its tooltip callback."""
    formatter = validation.model.formatter
    errors = {
        estimator_name: predictions["estimate"] - predictions["severity"]
        for estimator_name, predictions in validation.predictions_by_estimator.items()
    }
    absolute_errors = pd.concat(errors.values()).abs()
    # Clip outliers, which would otherwise compress all other errors into one bin.
    typical_limit = 1.5 * absolute_errors.quantile(0.98)
    error_limit = typical_limit if 0 < 2 * typical_limit < absolute_errors.max() else absolute_errors.max()
    edges = np.linspace(*pad_range(-error_limit, error_limit), _ERROR_BIN_COUNT + 1)
    counts = {
        estimator_name: np.histogram(estimator_errors.clip(edges[0], edges[-1]), edges)[0]
        for estimator_name, estimator_errors in errors.items()
    }
    for estimator_name, heights in counts.items():
        color = get_estimator_color(estimator_name, colors).name()
        axes.stairs(
            heights,
            edges,
            fill=estimator_name != REFINED_ESTIMATOR,
            color=color,
            linewidth=1.4 if estimator_name == REFINED_ESTIMATOR else 0,
            label=estimator_name.lower(),
        )
    for sign, edge_index, alignment in ((-1, 0, "left"), (1, -1, "right")):
        if clipped_count := np.count_nonzero(sign * errors[TREE_ESTIMATOR] > edges[-1]):
            label_position = (edges[edge_index], counts[TREE_ESTIMATOR][edge_index])
            muted = colors.muted.name()
            axes.annotate(
                f"{clipped_count:,} beyond",
                label_position,
                (-2 * sign, 8),
                textcoords="offset points",
                ha=alignment,
                size=7.5,
                color=muted,
            )
    axes.axvline(0, color=colors.muted.name(), linewidth=0.8)
    underestimate_edge = edges[0] if get_severity_sign(validation.model) > 0 else edges[-1]
    axes.axvspan(
        0,
        underestimate_edge,
        color=blend_colors(colors.error, colors.background, 0.94).name(),
        linewidth=0,
        zorder=0,
    )
    axes.set(
        xlim=(edges[0], edges[-1]),
        xlabel=format_axis_label("Estimate − true", formatter),
        ylabel="States",
        title="Errors",
    )
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    if len(counts) > 1:
        axes.legend(loc="upper right", handlelength=0.8, handletextpad=0.4, borderaxespad=0, borderpad=0)

    def get_tooltip(x: float, y: float) -> str:
        bin_index = find_bin_index(edges, x)
        overflow_note = ", or beyond" if bin_index in (0, _ERROR_BIN_COUNT - 1) else ""
        count_lines = [
            f"{estimator_name}: {format_count(heights[bin_index], 'state')}"
            for estimator_name, heights in counts.items()
        ]
        return "\n".join(
            [
                f"Error {formatter.format_range(*edges[bin_index : bin_index + 2])}{overflow_note}",
                *count_lines,
            ]
        )

    return get_tooltip
