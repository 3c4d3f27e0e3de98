"""Charts of one node: its severity histogram, and severity and split gain against one attribute."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sevgui.analysis.attribute_profile import CategoricalProfile, NumericProfile, SplitPreview
from sevgui.analysis.node_inspection import NodeInspection
from sevgui.formatting import format_count
from sevgui.model.number_formatting import format_percent
from sevgui.model.rules import SplitCondition
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.chart_helpers import elide_middle, format_axis_label
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors, blend_colors

_MAX_CATEGORIES = 12  # only the most frequent are drawn


def build_node_histogram_chart(inspection: NodeInspection) -> DrawCallback:
    """Return the severity histogram of a node's learning and test states, with its prediction interval."""
    model = inspection.model
    edges = inspection.bin_edges
    state_sets = inspection.state_sets

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        axes = figure.add_subplot()
        fill_color = blend_colors(colors.accent, colors.background, 0.45).name()
        axes.stairs(
            100 * state_sets[0].histogram, edges, fill=True, color=fill_color, label=state_sets[0].name
        )
        for test_set in state_sets[1:]:
            axes.stairs(
                100 * test_set.histogram,
                edges,
                color=colors.foreground.name(),
                linewidth=1.1,
                label=test_set.name,
            )
        if coverage := model.settings.coverage:
            low, high = inspection.interval
            axes.axvspan(
                low, high, color=colors.faint.name(), zorder=0, label=f"{format_percent(coverage)} interval"
            )
        axes.set(xlabel=format_axis_label("Severity", model.formatter), ylabel="States [%]")
        axes.locator_params(nbins=5)
        figure.legend(loc="outside upper right", ncols=3, handlelength=1.2, columnspacing=1, borderpad=0)

        def get_tooltip(axes: Axes, x: float, y: float) -> str:
            bin_index = int(np.searchsorted(edges, x)) - 1
            if not 0 <= bin_index < len(edges) - 1:
                return ""
            fraction_lines = (
                f"{state_set.name} states: {format_percent(state_set.histogram[bin_index])}"
                for state_set in state_sets
            )
            return "\n".join(
                [model.formatter.format_range(edges[bin_index], edges[bin_index + 1]), *fraction_lines]
            )

        return get_tooltip

    return draw_chart


def build_node_attribute_chart(
    model: SeverityModel, profile: NumericProfile | CategoricalProfile, candidate_split: SplitPreview | None
) -> DrawCallback:
    """Return a chart of severity and split gain against one attribute, marking any `candidate_split`."""

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        severity_axes, gain_axes = figure.subplots(2, sharex=True, height_ratios=[5, 2])
        severity_axes.set_ylabel(format_axis_label("Severity", model.formatter))
        missing_note = f" ({profile.missing_count:,} missing, not drawn)" if profile.missing_count else ""
        gain_axes.set(xlabel=elide_middle(profile.domain.name, 44) + missing_note, ylabel="Gain [%]")
        severity_axes.yaxis.set_major_locator(MaxNLocator(4))
        gain_axes.yaxis.set_major_locator(MaxNLocator(2))
        if isinstance(profile, CategoricalProfile):
            get_tooltip = _draw_categorical_attribute(
                severity_axes, gain_axes, model, profile, candidate_split, colors
            )
        else:
            get_tooltip = _draw_numeric_attribute(
                severity_axes, gain_axes, model, profile, candidate_split, colors
            )
        gain_axes.set_ylim(bottom=0)
        return get_tooltip

    return draw_chart


def _draw_numeric_attribute(
    severity_axes: Axes,
    gain_axes: Axes,
    model: SeverityModel,
    profile: NumericProfile,
    candidate_split: SplitPreview | None,
    colors: ThemeColors,
) -> TooltipCallback:
    """Draw a scatter or density plot of severity, and the gain of each threshold."""
    accent = colors.accent.name()
    foreground = colors.foreground.name()
    if profile.density:
        counts, x_edges, y_edges = profile.density
        light_color = blend_colors(colors.accent, colors.background, 0.7).name()
        colormap = LinearSegmentedColormap.from_list("states", [light_color, accent])
        severity_axes.pcolormesh(
            x_edges, y_edges, np.ma.masked_equal(counts.T, 0), cmap=colormap, norm=LogNorm(), rasterized=True
        )
    else:
        marker_size, alpha = (2.5, 0.35) if len(profile.values) > 400 else (4, 0.7)
        severity_axes.plot(
            profile.values, profile.severity, "o", color=accent, ms=marker_size, mew=0, alpha=alpha
        )
    if len(profile.cut_values):
        step_edges = np.append(profile.values[0], profile.cut_values[profile.plotted_indices])
        gain_axes.stairs(
            100 * np.nan_to_num(profile.gains[profile.plotted_indices]), step_edges, color=accent
        )
    gain_axes.locator_params("x", nbins=5)
    if candidate_split and np.isfinite(threshold := candidate_split.condition.high):
        for axes in (severity_axes, gain_axes):
            axes.axvline(threshold, color=foreground, linestyle="--", linewidth=1)
        segment_bounds = [profile.values[0], threshold], [threshold, profile.values[-1]]
        severity_axes.hlines(
            candidate_split.stump["mean"][1:], *segment_bounds, color=foreground, linewidth=1.8, zorder=3
        )

    def get_tooltip(axes: Axes, x: float, y: float) -> str:
        threshold = profile.round_threshold(x)
        gain = profile.get_gain_at(threshold)
        text = "too few states on one side" if np.isnan(gain) else f"gain {format_percent(gain)}"
        lines = [f"{SplitCondition(profile.domain, high=threshold)}: {text}"]
        if axes is severity_axes:
            lines.append(f"Severity {model.formatter(y)}")
        return "\n".join(lines)

    return get_tooltip


def _draw_categorical_attribute(
    severity_axes: Axes,
    gain_axes: Axes,
    model: SeverityModel,
    profile: CategoricalProfile,
    candidate_split: SplitPreview | None,
    colors: ThemeColors,
) -> TooltipCallback:
    """Draw a box plot of severity for each category, and the gain of splitting off that category."""
    category_indices = np.sort(np.argsort(-profile.counts, kind="stable")[:_MAX_CATEGORIES])
    x_positions = np.arange(len(category_indices))
    names = [profile.categories[category_index] for category_index in category_indices]
    left_categories = set(candidate_split.condition.categories if candidate_split else ())
    fill_colors = [(colors.accent if name in left_categories else colors.border).name() for name in names]
    minimum, lower_quartile, _, upper_quartile, maximum = profile.quantiles[:, category_indices]
    severity_axes.vlines(x_positions, minimum, maximum, color=colors.muted.name(), linewidth=1, zorder=1)
    severity_axes.bar(x_positions, upper_quartile - lower_quartile, 0.5, lower_quartile, color=fill_colors)
    severity_axes.hlines(
        profile.means[category_indices],
        x_positions - 0.32,
        x_positions + 0.32,
        color=colors.foreground.name(),
        linewidth=1.8,
    )
    severity_axes.use_sticky_edges = False
    gain_axes.bar(x_positions, 100 * np.nan_to_num(profile.gains[category_indices]), 0.5, color=fill_colors)
    is_crowded = len(names) > 4
    labels = [elide_middle(name, 10 if is_crowded else 14) for name in names]
    gain_axes.set_xticks(
        x_positions, labels, rotation=35 if is_crowded else 0, ha="right" if is_crowded else "center"
    )
    caption = 'Extremes, middle half and mean; blue answers "yes"'
    if len(category_indices) < len(profile.categories):
        caption += f"\nThe {len(category_indices)} most frequent of {len(profile.categories):,} categories"
    severity_axes.set_title(caption, fontweight="normal", size=8, color=colors.muted.name())

    def get_tooltip(axes: Axes, x: float, y: float) -> str:
        if not 0 <= round(x) < len(category_indices):
            return ""
        category_index = category_indices[round(x)]
        formatter = model.formatter
        states_text = format_count(profile.counts[category_index], "state")
        mean_text = formatter(profile.means[category_index])
        lines = [
            f"{profile.categories[category_index]}: {states_text}, mean {mean_text}",
            f"Middle half {formatter.format_range(*profile.quantiles[[1, 3], category_index])}",
            f"Extremes {formatter.format_range(*profile.quantiles[[0, 4], category_index])}",
        ]
        if not np.isnan(profile.gains[category_index]):
            lines.append(f"Gain of this category alone: {format_percent(profile.gains[category_index])}")
        return "\n".join(lines)

    return get_tooltip
