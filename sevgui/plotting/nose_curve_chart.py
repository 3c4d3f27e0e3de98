"""PV (nose) curves: one bus's voltage against load, before and after a contingency."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevgui.grid.network import Network
from sevgui.grid.pv_curves import ContingencyPvCurves
from sevgui.plotting.chart_rendering import TooltipCallback
from sevgui.plotting.colors import ThemeColors

_MIN_MARKED_LOAD_CHANGE = 0.01  # fraction of the load; two nearer marks would overlap


def draw_nose_curves(
    network: Network, curves: ContingencyPvCurves, bus_index: int, figure: Figure, colors: ThemeColors
) -> TooltipCallback:
    """Draw the pre- and post-contingency curves at `bus_index`, and return the tooltip callback."""
    axes = figure.add_subplot()
    assessment = curves.result
    muted = colors.muted.name()
    post_contingency_margin = assessment.outcome.margin
    series = (
        ("Before", curves.before, curves.before.load[-1] - curves.load, colors.accent.name(), "-"),
        ("After", curves.after, post_contingency_margin, colors.error.name(), "--"),
    )
    for series_name, curve, margin, color, line_style in series:
        voltage = curve.voltage[:, bus_index]
        no_curve_note = "" if np.isfinite(voltage).any() else ", no curve"
        margin_text = (
            "no solution at any load" if np.isnan(margin) else f"margin {network.format_power(margin)}"
        )
        label = f"{series_name}: {margin_text}{no_curve_note}"
        axes.plot(curve.load, voltage, line_style, color=color, linewidth=1.8, label=label)
        axes.plot(curve.load[-1:], voltage[-1:], "o", color=color, markersize=5)
    marked_loads = {"the case's load": curves.load}
    if len(curves.after.load):
        # The margin is measured from the load that remains, or that the contingency sets.
        load_after = curves.after.load[-1] - post_contingency_margin
        if abs(load_after - curves.load) > _MIN_MARKED_LOAD_CHANGE * curves.load:
            marked_loads["the load after"] = load_after
        nose = (curves.after.load[-1], curves.after.voltage[-1, bus_index])
        axes.annotate(
            "collapse",
            nose,
            xytext=(-8, -3),
            textcoords="offset points",
            ha="right",
            color=colors.error.name(),
        )
    for text, load in marked_loads.items():
        axes.axvline(load, color=muted, linewidth=0.9, linestyle=":")
        axes.annotate(
            text,
            (load, 1),  # at the top, because the curves end at the bottom
            xycoords=("data", "axes fraction"),
            xytext=(-3, -4),
            textcoords="offset points",
            rotation=90,
            ha="right",
            va="top",
            color=muted,
        )
    severity_text = (
        "collapse" if assessment.outcome.is_unsolvable else network.format_power(assessment.severity)
    )
    axes.set_title(f"Severity of {assessment.contingency.name}: {severity_text}", wrap=True)
    axes.set_xlabel(f"{'Regional' if curves.is_regional else 'System'} load [MW]")
    axes.set_ylabel(f"V bus {network.case.buses.names[bus_index]} [pu]")
    axes.grid(visible=True)
    figure.legend(loc="outside lower center", ncols=2)

    def get_tooltip(_: Axes, load: float, __: float) -> str:
        voltage_lines = [
            f"{series_name}: {voltage:.3f} pu"
            for series_name, curve, *_ in series
            if len(curve.load)
            and np.isfinite(
                voltage := np.interp(load, curve.load, curve.voltage[:, bus_index], np.nan, np.nan)
            )
        ]
        return "\n".join([network.format_power(load), *voltage_lines])

    return get_tooltip
