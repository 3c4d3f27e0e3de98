"""Chart of the tree's regions projected onto two attributes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from sevgui.analysis.attribute_profile import MAX_SCATTER_POINTS
from sevgui.analysis.region_map import MapAxis, RegionMap
from sevgui.array_types import FloatArray
from sevgui.formatting import format_count, format_row_label
from sevgui.model.number_formatting import append_unit, format_exact
from sevgui.model.rules import format_rule
from sevgui.model.severity_model import get_severity_sign
from sevgui.plotting.chart_helpers import elide_middle, find_nearest_point, pad_range
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors, get_severity_color

_BIN_COUNTS = 44, 28  # along x and y, when states are binned
_MIN_LABELED_TILE_SIZE = 0.085, 0.085  # fractions of the map's width and height
_EDGE_COLOR = "#2a1a10"  # dark in both themes: it is drawn over severity colors
_MAX_LABELED_TILES = 2000


def describe_region_map(region_map: RegionMap) -> str:
    """Return the caption that explains the chart of `region_map`."""
    states_text = format_count(len(region_map.rows), "learning state")
    if len(region_map.rows) > MAX_SCATTER_POINTS:
        states_text += ", binned"
    sentences = [f"Tiles show the estimate, dots the true severity of {states_text}."]
    if region_map.missing_count:
        sentences.append(f"Not shown, because of a missing value: {region_map.missing_count:,} more.")
    if region_map.region_counts.max() > 1:
        sentences.append(
            "Where other attributes tell regions apart, a tile has its states' mean estimate (grey: none)."
        )
    return " ".join(sentences)


def build_region_map_chart(region_map: RegionMap) -> DrawCallback:
    """Return a chart with tiles colored by estimate and learning states colored by true severity."""
    model = region_map.model
    x_axis = region_map.x_axis
    y_axis = region_map.y_axis
    severity = model.dataset.target.severity[region_map.rows]
    is_binned = len(region_map.rows) > MAX_SCATTER_POINTS

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        axes = figure.add_subplot(facecolor=colors.border.name())  # visible where a tile has no state
        color_stops = [get_severity_color(color_level).name() for color_level in np.linspace(0, 1, 33)]
        colormap = LinearSegmentedColormap.from_list(
            "", color_stops[:: -1 if model.settings.low_is_severe else 1]
        )
        means = model.tree["mean"][model.leaves]
        color_range = (means.min(), means.max()) if np.ptp(means) else model.dataset.severity_range
        color_mapping: dict[str, Any] = {
            "cmap": colormap,
            "norm": Normalize(*pad_range(color_range[0], color_range[1], 0.05)),
        }
        estimates = np.ma.masked_invalid(region_map.estimate[region_map.tile_by_cell].T)
        axes.pcolormesh(x_axis.edges, y_axis.edges, estimates, rasterized=True, **color_mapping)
        x = _jitter_values(x_axis, 1)
        y = _jitter_values(y_axis, 2)
        if is_binned:
            scatter_arguments = _bin_points(region_map, x, y, severity)
        else:
            order = np.argsort(get_severity_sign(model) * severity)  # draw the most severe last
            scatter_arguments = (
                x[order],
                y[order],
                np.full(len(x), 14.0 if len(x) > 600 else 26.0),
                severity[order],
            )
        scatter = axes.scatter(
            *scatter_arguments, edgecolors=f"{_EDGE_COLOR}70", linewidths=0.35, **color_mapping
        )
        border_alpha = 0.8 if len(region_map.estimate) < 150 else 0.25
        axes.add_collection(
            LineCollection(
                _compute_border_segments(region_map), colors=_EDGE_COLOR, linewidths=0.7, alpha=border_alpha
            )
        )
        _label_tiles(axes, region_map, colors)
        axes.set(xlim=x_axis.edges[[0, -1]], ylim=y_axis.edges[[0, -1]])
        _label_axis(axes.xaxis, x_axis)
        _label_axis(axes.yaxis, y_axis)
        colorbar = figure.colorbar(
            scatter, ax=axes, label=elide_middle(model.severity, 60), aspect=35, pad=0.015, extend="both"
        )
        colorbar.ax.spines["outline"].set_visible(False)

        def get_tooltip(hovered_axes: Axes, pointer_x: float, pointer_y: float) -> str:
            if hovered_axes is not axes:
                return ""
            lines = [_describe_tile(region_map, region_map.find_tile_index(pointer_x, pointer_y))]
            if (
                not is_binned
                and (point_index := find_nearest_point(axes, x, y, pointer_x, pointer_y)) is not None
            ):
                row_label = format_row_label(model.dataset.table.index[region_map.rows[point_index]])
                position_text = ", ".join(
                    _format_value(map_axis, map_axis.values[point_index]) for map_axis in (x_axis, y_axis)
                )
                lines.append(f"{row_label}: {model.formatter(severity[point_index])} at {position_text}")
            return "\n".join(lines)

        return get_tooltip

    return draw_chart


def _jitter_values(map_axis: MapAxis, seed: int) -> FloatArray:
    """Return the values of `map_axis`, jittered if it is categorical so that points do not overlap."""
    if not map_axis.domain.is_categorical:
        return map_axis.values
    return map_axis.values + np.random.default_rng(seed).uniform(-0.42, 0.42, len(map_axis.values))


def _bin_points(
    region_map: RegionMap, x: FloatArray, y: FloatArray, severity: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return the x and y center, marker size and weighted mean severity of each non-empty bin."""
    axis_ranges = [region_map.x_axis.edges[[0, -1]], region_map.y_axis.edges[[0, -1]]]
    weight = region_map.model.dataset.target.weight[region_map.rows]
    counts, x_edges, y_edges = np.histogram2d(x, y, _BIN_COUNTS, axis_ranges, weights=weight)
    severity_sums = np.histogram2d(x, y, _BIN_COUNTS, axis_ranges, weights=weight * severity)[0]
    i, j = np.nonzero(counts)
    sizes = 5 + 45 * np.sqrt(counts[i, j] / counts.max())
    return (
        (x_edges[i] + x_edges[i + 1]) / 2,
        (y_edges[j] + y_edges[j + 1]) / 2,
        sizes,
        severity_sums[i, j] / counts[i, j],
    )


def _compute_border_segments(region_map: RegionMap) -> list[FloatArray]:
    """Return the line segments between adjacent cells of different tiles, each with shape (2, 2)."""
    x = region_map.x_axis.edges
    y = region_map.y_axis.edges
    i, j = np.nonzero(np.diff(region_map.tile_by_cell, axis=0))
    vertical_segments = np.column_stack([x[i + 1], y[j], x[i + 1], y[j + 1]])
    i, j = np.nonzero(np.diff(region_map.tile_by_cell, axis=1))
    horizontal_segments = np.column_stack([x[i], y[j + 1], x[i + 1], y[j + 1]])
    return list(np.vstack([vertical_segments, horizontal_segments]).reshape(-1, 2, 2))


def _label_tiles(axes: Axes, region_map: RegionMap, colors: ThemeColors) -> None:
    """Write the estimate and region on each tile that is large enough."""
    if len(region_map.estimate) > _MAX_LABELED_TILES:
        return
    model = region_map.model
    label_box = {"boxstyle": "round,pad=0.25", "color": colors.background.name(), "alpha": 0.88}
    for tile_index in np.flatnonzero(~np.isnan(region_map.estimate)):
        spans = []
        for map_axis, other_dimension in ((region_map.x_axis, 1), (region_map.y_axis, 0)):
            cell_indices = np.flatnonzero((region_map.tile_by_cell == tile_index).any(axis=other_dimension))
            # A tile's categories may be non-adjacent.
            first_run = np.split(cell_indices, 1 + np.flatnonzero(np.diff(cell_indices) > 1))[0]
            spans.append(
                (map_axis.edges[[first_run[0], first_run[-1] + 1]] - map_axis.edges[0])
                / np.ptp(map_axis.edges)
            )
        if (np.ptp(spans, axis=1) >= _MIN_LABELED_TILE_SIZE).all():
            region_count = region_map.region_counts[tile_index]
            name = (
                f"region {model.get_region_number(region_map.node[tile_index])}"
                if region_count == 1
                else format_count(region_count, "region")
            )
            label = f"{model.formatter(region_map.estimate[tile_index])}\n{name}"
            x, y = np.mean(spans, axis=1)
            axes.text(
                x,
                y,
                label,
                ha="center",
                va="center",
                size=7.5,
                bbox=label_box,
                transform=axes.transAxes,
                in_layout=False,
            )


def _label_axis(axis: Axis, map_axis: MapAxis) -> None:
    axis.set_label_text(elide_middle(map_axis.domain.name, 60))
    if categories := map_axis.domain.categories:
        rotation = 90 if isinstance(axis, XAxis) and len(categories) > 6 else 0
        axis.set_ticks(
            map_axis.cell_centers, [elide_middle(category, 16) for category in categories], rotation=rotation
        )


def _format_value(map_axis: MapAxis, value: float) -> str:
    categories = map_axis.domain.categories
    return categories[int(value)] if categories else append_unit(format_exact(value), map_axis.domain.unit)


def _describe_tile(region_map: RegionMap, tile_index: int) -> str:
    model = region_map.model
    node = int(region_map.node[tile_index])
    estimate = region_map.estimate[tile_index]
    if region_map.region_counts[tile_index] == 1:
        rule = format_rule(model.get_node_conditions(node))
        return f"Region {model.get_region_number(node)}: {model.formatter(estimate)} if {rule}"
    average_text = "no state lies here" if np.isnan(estimate) else f"{model.formatter(estimate)} on average"
    return (
        f"{format_count(region_map.region_counts[tile_index], 'region')}, told apart by other attributes: "
        f"{average_text}"
    )
