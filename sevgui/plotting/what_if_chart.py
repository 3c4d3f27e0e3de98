"""Chart of the estimated severity against one attribute, with all others held constant."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevgui.assessment.ranking import format_with_interval
from sevgui.assessment.what_if import SimulatedCurve, WhatIfCurve
from sevgui.model.ensemble.stacking import REFINED_COLUMNS
from sevgui.model.number_formatting import format_percent
from sevgui.model.prediction import find_disagreements
from sevgui.plotting.chart_helpers import elide_middle, format_axis_label
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors


def build_what_if_chart(curve: WhatIfCurve, simulated: SimulatedCurve | None = None) -> DrawCallback:
    points = curve.points
    domain = curve.domain
    formatter = curve.model.formatter
    x = np.arange(len(points), dtype=float) if domain.is_categorical else points["value"].to_numpy()
    category_names = [domain.categories[int(code)] for code in points["value"]] if domain.categories else []

    def get_tooltip(axes: Axes, pointer_x: float, _: float) -> str:
        point_index = int(abs(x - pointer_x).argmin())
        point = points.iloc[point_index]
        value_text = category_names[point_index] if category_names else domain.formatter(x[point_index])
        lines = [f"{domain.label}: {value_text}"]
        for estimator_label, columns in (("tree", ("estimate", "low", "high")), ("refined", REFINED_COLUMNS)):
            estimate, low, high = (point.get(name, math.nan) for name in columns)
            if math.isfinite(estimate):
                lines.append(f"{estimator_label}: {format_with_interval(curve.model, estimate, low, high)}")
        if simulated and np.isfinite(simulated.values).any():
            lines.append(_describe_nearest_simulation(curve, simulated, pointer_x))
        return "\n".join(filter(None, [*lines, point["warning"]]))

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        axes = figure.subplots()
        (_draw_categorical_curve if category_names else _draw_numeric_curve)(axes, curve, x, colors)
        if category_names:
            rotation = 0 if len(category_names) <= 6 else 90
            axes.set_xticks(x, [elide_middle(name, 18) for name in category_names], rotation=rotation)
        if simulated:
            _draw_simulated_curve(axes, curve, simulated, colors)
        _draw_markers(axes, curve, x, colors)
        axes.set_xlabel(elide_middle(domain.name, 80))
        axes.set_ylabel(format_axis_label("Severity", formatter))
        axes.grid(axis="y")
        figure.legend(
            loc="outside upper left", ncols=4 if simulated else 6, columnspacing=1.4, handlelength=1.5
        )
        return get_tooltip

    return draw_chart


def _has_refined_estimate(curve: WhatIfCurve) -> bool:
    return "refined" in curve.points and bool(curve.points["refined"].notna().any())


def _draw_numeric_curve(axes: Axes, curve: WhatIfCurve, x: np.ndarray, colors: ThemeColors) -> None:
    points = curve.points
    tree_color = colors.accent.name()
    refined_color = colors.success.name()
    axes.plot(x, points["estimate"], color=tree_color, lw=1.8, label="tree")
    if coverage := curve.model.settings.coverage:
        label = f"its {format_percent(coverage)} interval"
        axes.fill_between(x, points["low"], points["high"], color=tree_color, alpha=0.16, lw=0, label=label)
    if _has_refined_estimate(curve):
        axes.plot(x, points["refined"], color=refined_color, lw=1.6, ls="--", label="refined")
        axes.fill_between(
            x, points["refined_low"], points["refined_high"], color=refined_color, alpha=0.16, lw=0
        )


def _draw_categorical_curve(axes: Axes, curve: WhatIfCurve, x: np.ndarray, colors: ThemeColors) -> None:
    points = curve.points
    tree_color = colors.accent.name()
    refined_color = colors.success.name()
    axes.plot(x, points["estimate"], "s", color=tree_color, label="tree")
    if coverage := curve.model.settings.coverage:
        label = f"its {format_percent(coverage)} interval"
        axes.vlines(x, points["low"], points["high"], color=tree_color, alpha=0.3, lw=8, label=label)
    if _has_refined_estimate(curve):
        axes.plot(x + 0.12, points["refined"], "D", color=refined_color, ms=5, label="refined")
        axes.vlines(
            x + 0.12, points["refined_low"], points["refined_high"], color=refined_color, alpha=0.3, lw=8
        )
    for x_position in x[points["estimate"].isna()]:
        label_transform = axes.get_xaxis_transform()
        muted = colors.muted.name()
        axes.text(x_position, 0.5, "does not apply", transform=label_transform, ha="center", color=muted)
    axes.set_xlim(-0.6, len(x) - 0.4)


def _describe_nearest_simulation(curve: WhatIfCurve, simulated: SimulatedCurve, pointer_x: float) -> str:
    index = int(np.nanargmin(abs(simulated.values - pointer_x)))
    severity = simulated.severities[index]
    result_text = "collapse" if math.isinf(severity) else curve.model.formatter(severity)
    if math.isnan(severity):
        result_text = "does not apply"
    if curve.domain.is_categorical:
        return f"simulated: {result_text}"
    return f"simulated at {curve.domain.formatter(simulated.values[index])}: {result_text}"


def _draw_simulated_curve(
    axes: Axes, curve: WhatIfCurve, simulated: SimulatedCurve, colors: ThemeColors
) -> None:
    """Draw the simulated points as crosses in the foreground colour, which no estimate uses."""
    is_collapse = np.isinf(simulated.severities)
    axes.plot(
        simulated.values,
        np.where(is_collapse, np.nan, simulated.severities),
        color=colors.foreground.name(),
        marker="x",
        ms=7,
        mew=1.6,
        lw=0.9,
        ls="none" if curve.domain.is_categorical else "-",
        label="simulated",
    )
    if is_collapse.any():
        axes.plot(
            simulated.values[is_collapse],
            np.full(is_collapse.sum(), 0.95),
            "X",
            ms=8,
            transform=axes.get_xaxis_transform(),
            color=colors.error.name(),
            label="simulated collapse",
        )


def _draw_markers(axes: Axes, curve: WhatIfCurve, x: np.ndarray, colors: ThemeColors) -> None:
    """Mark possible collapses, disagreement between the estimators, and the current state."""
    points = curve.points
    foreground = colors.foreground.name()
    marker_rows = [(points["may_collapse"].to_numpy(), 0.985, colors.error, "possible collapse")]
    if _has_refined_estimate(curve):
        marker_rows.append((np.asarray(find_disagreements(points)), 0.015, colors.warning, "they disagree"))
    for mask, height, color, label in marker_rows:
        if mask.any():
            marker_transform = axes.get_xaxis_transform()
            heights = np.full(mask.sum(), height)
            axes.plot(
                x[mask], heights, "s", ms=5, transform=marker_transform, color=color.name(), label=label
            )
    current_x = (
        x[points["value"] == curve.current_value]
        if curve.domain.is_categorical
        else np.array([curve.current_value])
    )
    if len(current_x) and math.isfinite(current_x[0]):
        axes.axvline(current_x[0], color=foreground, lw=0.8, ls=":")
        background = colors.background.name()
        axes.plot(
            current_x,
            [curve.current_estimate.estimate if curve.current_estimate.is_applicable else np.nan],
            "o",
            color=foreground,
            mec=background,
            ms=8,
            label="this state",
        )
