"""Heatmap of attribute importance (fraction of variance reduction) by attribute and contingency."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from PySide6.QtGui import QColor

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.data.columns import split_unit
from sevgui.model.number_formatting import format_percent
from sevgui.plotting.chart_helpers import draw_placeholder, elide_middle
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors, get_contrasting_color

# column widths, in screen points
_MIN_WIDTH_FOR_NAME = 105
_MIN_WIDTH_FOR_VALUE = 17


def get_column_at(importances: pd.DataFrame, x: float) -> str:
    """Return the name of the severity column nearest to data coordinate `x`."""
    return str(importances.columns[min(max(round(x), 0), importances.shape[1] - 1)])


def build_importance_heatmap(importances: pd.DataFrame) -> DrawCallback:
    """Return a heatmap of `importances`, which has a row per attribute and a column per severity."""

    def get_tooltip(axes: Axes, x: float, y: float) -> str:
        attribute = importances.index[min(max(round(y), 0), len(importances) - 1)]
        severity = get_column_at(importances, x)
        return (
            f"{severity}\n{attribute}: "
            f"{format_percent(importances[severity][attribute])} of the variance reduction"
        )

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback | None:
        if importances.empty:
            draw_placeholder(figure, colors, "No tree has a test, so no attribute has any importance.")
            return None
        axes = figure.subplots()
        values = importances.to_numpy()
        colormap = LinearSegmentedColormap.from_list("", [colors.background.name(), colors.accent.name()])
        norm = PowerNorm(0.5, 0, values.max())  # keeps minor attributes visible beside a dominant one
        x_edges, y_edges = ([index - 0.5 for index in range(count + 1)] for count in values.shape[::-1])
        axes.pcolormesh(x_edges, y_edges, values, cmap=colormap, norm=norm, ec=colors.faint.name(), lw=0.5)
        column_width = (figure.get_figwidth() * 96 - 200) / values.shape[1]
        names = [elide_middle(get_contingency_name(name), 20) for name in importances.columns]
        axes.set_xticks(range(len(names)), names, rotation=0 if column_width >= _MIN_WIDTH_FOR_NAME else 90)
        axes.set_yticks(
            range(len(importances)), [elide_middle(split_unit(name)[0], 30) for name in importances.index]
        )
        axes.invert_yaxis()
        axes.tick_params(length=0, labeltop=True, labelbottom=False, labelcolor=colors.foreground.name())
        axes.spines[:].set_visible(False)
        for row_index, column_index in (
            zip(*(values >= 0.005).nonzero(), strict=True) if column_width >= _MIN_WIDTH_FOR_VALUE else ()
        ):
            text_color = get_contrasting_color(
                QColor.fromRgbF(*map(float, colormap(norm(values[row_index, column_index]))))
            ).name()
            text = f"{100 * values[row_index, column_index]:.0f}"
            axes.text(
                column_index,
                row_index,
                text,
                ha="center",
                va="center_baseline",
                color=text_color,
                in_layout=False,
            )
        return get_tooltip

    return draw_chart
