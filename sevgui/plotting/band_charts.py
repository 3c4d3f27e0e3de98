"""Charts of the severity bands and of the alarm error rates."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from sevgui.analysis.alarms import SEVERE_BOUND_ALARM, TWO_CLASS_ALARM, AlarmAnalysis, AlarmErrorCounts
from sevgui.analysis.severity_bands import SeverityBands
from sevgui.formatting import format_count
from sevgui.model.number_formatting import append_unit, format_exact, format_percent
from sevgui.plotting.chart_helpers import find_bin_index, format_axis_label, pad_range
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors, get_contrasting_color, get_severity_color
from sevgui.plotting.tree_diagram.band_color_scale import compute_band_color_levels
from sevgui.plotting.validation_charts import get_estimator_color

_BIN_COUNT = 70
_LIMIT_SAMPLE_COUNT = 300


def build_bands_chart(bands: SeverityBands) -> DrawCallback:
    """Return a severity histogram of the learning states, stacked by the band of each state's region."""
    model = bands.model
    color_levels = compute_band_color_levels(bands)
    formatter = model.formatter
    edges = np.linspace(*pad_range(*model.dataset.severity_range, 0.01), _BIN_COUNT + 1)

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        counts = bands.compute_histograms(edges)
        strip_axes, axes = figure.subplots(2, sharex=True, height_ratios=[1, 8])
        for band_index, (band, color_level) in enumerate(zip(bands.bands, color_levels, strict=True)):
            color = get_severity_color(color_level)
            baseline = counts[:band_index].sum(axis=0)
            patch_style = {"facecolor": color.name(), "edgecolor": colors.muted.name(), "linewidth": 0.4}
            axes.stairs(baseline + counts[band_index], edges, baseline=baseline, fill=True, **patch_style)
            strip_axes.axvspan(band.low, band.high, **patch_style)
            is_wide = band.high - band.low > 0.09 * np.ptp(edges)
            band_label = f"Band {band_index + 1}" if is_wide else str(band_index + 1)
            center = (band.low + band.high) / 2
            strip_axes.text(
                center,
                0.45,
                band_label,
                ha="center",
                va="center",
                color=get_contrasting_color(color).name(),
                in_layout=False,
            )
        for boundary in bands.boundaries:
            axes.axvline(boundary, color=colors.muted.name(), linewidth=0.8, linestyle="--")
        strip_axes.set_axis_off()
        axes.set(
            xlim=edges[[0, -1]],
            ylim=(0, None),
            xlabel=format_axis_label("True severity", formatter),
            ylabel="Learning states",
        )

        def get_tooltip(hovered_axes: Axes, x: float, y: float) -> str:
            bin_index = find_bin_index(edges, x)
            count_lines = [
                f"Band {band_number}: {format_count(count, 'state')}"
                for band_number, count in enumerate(counts[:, bin_index], 1)
                if count
            ]
            return "\n".join([formatter.format_range(*edges[bin_index : bin_index + 2]), *count_lines])

        return get_tooltip

    return draw_chart


def build_alarms_chart(
    alarms: AlarmAnalysis, limit: float | None, two_class_errors: Mapping[float, AlarmErrorCounts]
) -> DrawCallback:
    """Return a chart of the missed and false alarm rates against the limit.

    `limit` is marked unless it is None. `two_class_errors` gives one marker for each limit at which a
    two-class tree has been trained.
    """
    formatter = alarms.model.formatter
    visible_values = alarms.severity_range if limit is None else (*alarms.severity_range, limit)
    x_range = pad_range(min(visible_values), max(visible_values), 0.01)
    limits = np.linspace(*x_range, _LIMIT_SAMPLE_COUNT)
    errors_by_limit = dict(two_class_errors)

    def get_tooltip(axes: Axes, x: float, y: float) -> str:
        hovered_limit = alarms.round_limit(x)
        lines = [
            f"{name}: {error_counts.missed_count:,} missed, {error_counts.false_count:,} false"
            for name, error_counts in alarms.count_errors(hovered_limit).items()
        ]
        return "\n".join([f"Limit {formatter(hovered_limit)}", *lines])

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        curves = alarms.compute_error_curves(limits)
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        two_class_rates = [
            [error_counts.missed_fraction for error_counts in errors_by_limit.values()],
            [error_counts.false_fraction for error_counts in errors_by_limit.values()],
        ]
        titles = "Missed alarms", "False alarms"
        y_labels = "Of the states past the limit", "Of the states within it"
        for panel_index, (axes, title, y_label) in enumerate(zip(panels, titles, y_labels, strict=True)):
            for name, rates in curves.items():
                color = colors.muted if name == SEVERE_BOUND_ALARM else get_estimator_color(name, colors)
                line_style = "--" if name == SEVERE_BOUND_ALARM else "-"
                axes.plot(
                    limits, rates[panel_index], line_style, color=color.name(), linewidth=1.3, label=name
                )
            axes.plot(
                list(errors_by_limit),
                two_class_rates[panel_index],
                "D",
                color=colors.warning.name(),
                markersize=5,
                label=TWO_CLASS_ALARM,
                zorder=4,
            )
            if limit is not None:
                axes.axvline(limit, color=colors.foreground.name(), linewidth=1.4)
                limit_label = f"◂ {append_unit(format_exact(limit), formatter.unit)} ▸"
                label_box = {"boxstyle": "round", "color": colors.foreground.name()}
                axes.text(
                    limit,
                    1.09,
                    limit_label,
                    ha="center",
                    va="center",
                    size=8,
                    color=colors.background.name(),
                    bbox=label_box,
                    in_layout=False,
                )
            axes.set(
                xlim=x_range,
                ylim=(-0.03, 1.15),
                yticks=np.linspace(0, 1, 5),
                title=title,
                ylabel=y_label,
                xlabel=format_axis_label("Limit", formatter),
            )
            axes.yaxis.set_major_formatter(FuncFormatter(lambda fraction, _: format_percent(fraction)))
            axes.locator_params("x", nbins=5)
            axes.grid(axis="y")
        figure.legend(
            handles=panels[0].get_legend_handles_labels()[0],
            loc="outside lower center",
            ncols=4,
            borderaxespad=0.1,
        )
        return get_tooltip

    return draw_chart
