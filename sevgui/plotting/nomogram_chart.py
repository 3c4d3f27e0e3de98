"""Chart of a region's secure area over the limited attribute and another, with the states' true verdicts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevgui.assessment.operating_limits.nomogram import Nomogram
from sevgui.data.columns import split_unit
from sevgui.formatting import format_compact_number
from sevgui.model.number_formatting import append_unit
from sevgui.plotting.chart_helpers import elide_middle, find_nearest_point
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors
from sevgui.study.operating_limits import OperatingLimits

_MAX_POINT_COUNT = 3000  # of each kind of state, except the insecure ones that the limits allow


def describe_held_values(nomogram: Nomogram) -> str:
    """Return the sentences that give the values of the other terms, or "" if the limit has none."""
    if not nomogram.held_values:
        return ""
    values_text = ", ".join(_format_named_value(name, value) for name, value in nomogram.held_values.items())
    return f"The line holds for {values_text}. Each state is allowed or refused at its own values."


def build_nomogram_chart(limits: OperatingLimits, nomogram: Nomogram) -> DrawCallback:
    """Return the chart of `nomogram`, with the limited attribute on the vertical axis."""

    def get_tooltip(axes: Axes, x: float, y: float) -> str:
        index = find_nearest_point(axes, nomogram.state_other_values, nomogram.state_values, x, y)
        if index is None:
            return ""
        return "\n".join(
            [
                _format_state_kind(nomogram.state_is_secure[index], nomogram.state_is_within[index]),
                _format_named_value(limits.attribute, nomogram.state_values[index]),
                _format_named_value(nomogram.other_attribute, nomogram.state_other_values[index]),
            ]
        )

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        axes = figure.subplots()
        _draw_secure_area(axes, limits, nomogram, colors)
        _draw_states(axes, nomogram, colors)
        if nomogram.present_point:
            axes.plot(
                *nomogram.present_point,
                "*",
                color=colors.foreground.name(),
                mec=colors.background.name(),
                ms=17,
                zorder=5,
                label="this state",
            )
        axes.set_xlabel(elide_middle(nomogram.other_attribute, 80))
        axes.set_ylabel(elide_middle(limits.attribute, 40))
        axes.grid()
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right upper", handlelength=1.4, handletextpad=0.5)
        return get_tooltip

    return draw_chart


def _draw_secure_area(axes: Axes, limits: OperatingLimits, nomogram: Nomogram, colors: ThemeColors) -> None:
    """Draw the limit, and shade from it to the safe end of the valid range."""
    valid_range = nomogram.attribute_range
    if valid_range is None or not len(nomogram.limit_values):
        return
    safe_end = valid_range.low if limits.is_upper else valid_range.high
    color = colors.accent.name()
    is_valid = limits.sign * (nomogram.limit_values - safe_end) >= 0
    limit_values = np.where(is_valid, nomogram.limit_values, np.nan)
    axes.plot(nomogram.other_values, limit_values, color=color, lw=2, zorder=3, label="limit")
    axes.fill_between(
        nomogram.other_values,
        safe_end,
        nomogram.limit_values,
        where=is_valid.tolist(),
        interpolate=True,
        color=color,
        alpha=0.16,
        lw=0,
        label="secure area",
    )


def _draw_states(axes: Axes, nomogram: Nomogram, colors: ThemeColors) -> None:
    """Draw the states. The marker's shape and color give the true verdict, so that grayscale keeps it."""
    for is_secure, is_within, marker, size, color, alpha in (
        (True, True, "o", 2.6, colors.success, 0.55),
        (True, False, "s", 2.6, colors.muted, 0.7),
        (False, False, "x", 3.6, colors.error, 0.7),
        (False, True, "X", 8.0, colors.error, 1.0),
    ):
        is_selected = (nomogram.state_is_secure == is_secure) & (nomogram.state_is_within == is_within)
        indices = np.flatnonzero(is_selected)
        if not len(indices):
            continue
        label = f"{_format_state_kind(is_secure, is_within)} ({len(indices):,})"
        if is_secure or not is_within:
            indices = indices[:: 1 + len(indices) // _MAX_POINT_COUNT]
        axes.plot(
            nomogram.state_other_values[indices],
            nomogram.state_values[indices],
            marker,
            ms=size,
            mew=0.8 if marker == "x" else 0,
            color=color.name(),
            alpha=alpha,
            label=label,
        )


def _format_state_kind(is_secure: bool, is_within: bool) -> str:
    return f"{'secure' if is_secure else 'insecure'}, {'allowed' if is_within else 'refused'}"


def _format_named_value(name: str, value: float | str) -> str:
    if isinstance(value, str):
        return f"{name} {value}"
    label, unit = split_unit(name)
    return f"{label} {append_unit(format_compact_number(value), unit)}"
