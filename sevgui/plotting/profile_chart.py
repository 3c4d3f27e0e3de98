"""The totals of hourly profiles over all their rows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevgui.plotting.chart_rendering import TooltipCallback
from sevgui.plotting.colors import ThemeColors


def draw_profile_totals(totals: pd.DataFrame, figure: Figure, colors: ThemeColors) -> TooltipCallback:
    """Draw each column of `totals`, in MW, against the profile row; return the tooltip callback."""
    axes = figure.add_subplot()
    rows = np.arange(1, len(totals) + 1)
    palette = (colors.accent, colors.success, colors.warning, colors.error, colors.muted)
    for (header, values), color in zip(totals.items(), palette, strict=False):
        axes.plot(
            rows, values, color=color.name(), linewidth=0.5 if len(rows) > 1000 else 1.2, label=str(header)
        )
    axes.set_xlabel("Profile row")
    axes.set_ylabel("MW")
    axes.set_ylim(bottom=min(0.0, totals.to_numpy().min()))
    axes.margins(x=0)
    axes.grid(visible=True)
    for line in figure.legend(loc="outside upper center", ncols=len(palette)).get_lines():
        line.set_linewidth(2)

    def get_tooltip(_: Axes, row: float, __: float) -> str:
        index = min(max(round(row), 1), len(totals)) - 1
        return "\n".join(
            [
                f"Row {index + 1:,}",
                *(f"{header}: {value:,.1f}" for header, value in totals.iloc[index].items()),
            ]
        )

    return get_tooltip
