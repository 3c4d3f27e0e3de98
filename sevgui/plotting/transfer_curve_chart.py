"""PV curves of a transfer from a source to a sink, with the transfer limit and its cause marked."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevgui.grid.network import Network
from sevgui.grid.pv_curves import TransferCurves
from sevgui.grid.security.monitoring import SecurityCriteria
from sevgui.grid.transfer_formatting import format_transfer_limit
from sevgui.plotting.chart_rendering import TooltipCallback
from sevgui.plotting.colors import ThemeColors


def draw_transfer_curves(
    network: Network,
    curves: TransferCurves,
    criteria: SecurityCriteria,
    bus_index: int,
    figure: Figure,
    colors: ThemeColors,
) -> TooltipCallback:
    """Draw the voltage of the bus at `bus_index` against the extra transfer; return the tooltip callback."""
    axes = figure.add_subplot()
    limit = curves.limit
    series = [("Intact", curves.before, colors.accent.name(), "-")]
    if limit.contingency:
        series.append((f"After {limit.contingency}", curves.after, colors.error.name(), "--"))
    for label, curve, color, line_style in series:
        axes.plot(
            curve.load - curves.load,
            curve.voltage[:, bus_index],
            line_style,
            color=color,
            linewidth=1.8,
            label=label,
        )
    axes.axvline(0, color=colors.muted.name(), linewidth=0.9, linestyle=":", label="The case")
    if np.isfinite(limit.transfer):
        axes.axvline(
            limit.transfer, color=colors.warning.name(), linewidth=1.6, label=f"Limit ({limit.cause})"
        )
    if criteria.min_voltage is not None:
        axes.axhline(
            criteria.min_voltage,
            color=colors.muted.name(),
            linewidth=0.9,
            linestyle="-.",
            label="Minimum voltage",
        )
    axes.set_title(format_transfer_limit(network, limit), wrap=True)
    axes.set_xlabel("Extra transfer from the source to the sink [MW]")
    axes.set_ylabel(f"V bus {network.case.buses.names[bus_index]} [pu]")
    axes.grid(visible=True)
    figure.legend(loc="outside lower center", ncols=5)

    def get_tooltip(_: Axes, transfer: float, __: float) -> str:
        lines = [network.format_power(transfer)]
        for label, curve, *_style in series:
            if len(curve.load):
                voltage = np.interp(
                    curves.load + transfer, curve.load, curve.voltage[:, bus_index], np.nan, np.nan
                )
                lines += [f"{label}: {voltage:.3f} pu"] if np.isfinite(voltage) else []
        return "\n".join(lines)

    return get_tooltip
