"""Charts of attribute importance and of the nodes at which an attribute is used."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sevgui.analysis.attribute_importance import AttributeImportance
from sevgui.model.number_formatting import format_percent
from sevgui.plotting.chart_helpers import draw_placeholder, elide_middle, find_nearest_point
from sevgui.plotting.chart_rendering import DrawCallback, TooltipCallback
from sevgui.plotting.colors import ThemeColors, blend_colors

NO_SPLITS_MESSAGE = "This tree has no test, so no attribute has any importance."
_MAX_FOLD_MARKERS = 20  # one per fold, up to this count


def describe_importance(importance: AttributeImportance, name: str) -> str:
    """Return the primary importance, surrogate importance and fold count of attribute `name` as text."""
    primary_fraction, surrogate_fraction, selection_count = (
        float(importance.table[column][name]) for column in ("own", "stand_in", "folds")
    )
    phrases = [
        f"{format_percent(primary_fraction)} by its own tests"
        if primary_fraction
        else "not tested in this tree"
    ]
    if surrogate_fraction:
        phrases.append(f"{format_percent(surrogate_fraction)} as a surrogate")
    if importance.fold_count:
        phrases.append(f"chosen in {selection_count:.0f} of {importance.fold_count} folds")
    return f"{name}: {', '.join(phrases)}"


def build_importance_chart(
    importance: AttributeImportance, max_bars: int, selected_attribute: str = ""
) -> DrawCallback:
    """Return a bar chart of the `max_bars` most important attributes. Bar n is at y = n."""
    table = importance.table.iloc[:max_bars]
    primary_fractions = table["own"].to_numpy()
    surrogate_fractions = table["stand_in"].to_numpy()
    row_indices = np.arange(len(table))

    def get_tooltip(axes: Axes, x: float, y: float) -> str:
        return describe_importance(importance, table.index[round(y)]) if 0 <= round(y) < len(table) else ""

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback | None:
        if not primary_fractions.any():
            draw_placeholder(figure, colors, NO_SPLITS_MESSAGE)
            return None
        width_ratios = [4, 1] if importance.fold_count else [1]
        grid = figure.subplots(1, len(width_ratios), sharey=True, width_ratios=width_ratios, squeeze=False)
        panels = grid[0]
        bar_axes = panels[0]
        accent = colors.accent.name()
        surrogate_color = blend_colors(colors.accent, colors.background, 0.68).name()
        bar_axes.barh(row_indices, primary_fractions, 0.66, color=accent)
        bar_axes.barh(row_indices, surrogate_fractions, 0.66, primary_fractions, color=surrogate_color)
        for row_index, primary_fraction, surrogate_fraction in zip(
            row_indices, primary_fractions, surrogate_fractions, strict=True
        ):
            labels = []
            if primary_fraction:
                labels.append(_format_fraction(primary_fraction))
            if surrogate_fraction:
                labels.append(f"({_format_fraction(surrogate_fraction)})")
            label_position = primary_fraction + surrogate_fraction, row_index
            bar_axes.annotate(
                " ".join(labels), label_position, (4, 0), textcoords="offset points", va="center", size=8
            )
        bar_axes.set(
            xlim=(0, 1.3 * (primary_fractions + surrogate_fractions).max()),
            ylim=(len(table) - 0.5, -0.5),
            xticks=[],
        )
        bar_axes.set_yticks(
            row_indices, [elide_middle(name, 34) for name in table.index], color=colors.foreground.name()
        )
        bar_axes.set_title("Share of the variance that the tree removes", pad=18)
        legend_handles = [
            Patch(color=accent, label="by its own tests"),
            Patch(color=surrogate_color, label="(as a surrogate)"),
        ]
        bar_axes.legend(
            handles=legend_handles,
            ncols=2,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            borderaxespad=0,
            borderpad=0.2,
        )
        if importance.fold_count:
            _draw_fold_counts(
                panels[1], table["folds"].to_numpy(), primary_fractions > 0, importance.fold_count, colors
            )
        for axes in panels:
            axes.spines["bottom"].set_visible(False)
            axes.tick_params(length=0)
            for row_index in np.flatnonzero(table.index == selected_attribute):
                axes.axhspan(row_index - 0.5, row_index + 0.5, color=colors.faint.name(), zorder=0)
                bar_axes.get_yticklabels()[row_index].set_fontweight("bold")
        return get_tooltip

    return draw_chart


def _format_fraction(fraction: float) -> str:
    return f"{100 * fraction:.{int(fraction < 0.0995)}f} %" if fraction >= 0.0005 else "< 0.1 %"


def _draw_fold_counts(
    axes: Axes, selection_counts: np.ndarray, is_tested: np.ndarray, fold_count: int, colors: ThemeColors
) -> None:
    """Draw the number of folds that selected each attribute as a row of markers.

    An attribute that the tree splits on but fewer than half of the folds select is unstable, and gets the
    warning color.
    """
    marker_count = min(fold_count, _MAX_FOLD_MARKERS)
    row_indices = np.arange(len(selection_counts))
    marker_columns, marker_rows = (grid.ravel() for grid in np.meshgrid(np.arange(marker_count), row_indices))
    row_colors = np.where(
        is_tested & (2 * selection_counts < fold_count), colors.warning.name(), colors.muted.name()
    )
    marker_colors = np.where(
        marker_columns < np.ceil(selection_counts * marker_count / fold_count)[marker_rows],
        row_colors[marker_rows],
        colors.faint.name(),
    )
    axes.scatter(
        (marker_columns + 0.5) / marker_count,
        marker_rows,
        min(320 / marker_count, 32),
        marker_colors.tolist(),
        linewidths=0,
    )
    for row_index in row_indices.tolist():
        axes.text(
            1.06,
            row_index,
            str(selection_counts[row_index]),
            va="center",
            size=8,
            color=row_colors[row_index],
        )
    axes.set(xlim=(0, 1.25), xticks=[])
    axes.set_title("Chosen in", pad=18)
    axes.annotate(
        f"of {fold_count} folds" if fold_count > 1 else "the one fold",
        (0, 1),
        (0, 4),
        "axes fraction",
        "offset points",
    )
    axes.spines["left"].set_visible(False)


def build_tree_outline_chart(importance: AttributeImportance, attribute: str) -> DrawCallback:
    """Return a tree outline that marks the primary (filled) and surrogate (open) splits on `attribute`."""
    model = importance.model
    tree = importance.model.tree
    primary_nodes = importance.get_split_nodes(attribute)
    surrogate_nodes = importance.get_surrogate_nodes(attribute)
    highlighted_nodes = np.append(primary_nodes, surrogate_nodes)
    x_positions = np.searchsorted(model.leaves, np.arange(len(tree))) + np.searchsorted(
        model.leaves, tree.subtree_end
    )
    node_positions = np.column_stack([x_positions, -tree.depth])

    def get_tooltip(axes: Axes, x: float, y: float) -> str:
        point_index = find_nearest_point(
            axes, node_positions[highlighted_nodes, 0], node_positions[highlighted_nodes, 1], x, y
        )
        return (
            "" if point_index is None else str(model.get_split_condition(int(highlighted_nodes[point_index])))
        )

    def draw_chart(figure: Figure, colors: ThemeColors) -> TooltipCallback:
        axes = figure.subplots()
        children = np.flatnonzero(tree.is_visible(model.alpha))[1:]
        branches = np.stack([node_positions[tree.parent[children]], node_positions[children]], axis=1)
        widths = 0.7 + 4 * tree["weight"][children] / tree["weight"][0]
        axes.add_collection(LineCollection(list(branches), colors=colors.border.name(), linewidths=widths))
        marker_size = 46 if len(highlighted_nodes) < 30 else 12
        accent = colors.accent.name()
        for nodes, fill_color in ((primary_nodes, accent), (surrogate_nodes, colors.background.name())):
            axes.scatter(
                node_positions[nodes, 0],
                node_positions[nodes, 1],
                marker_size,
                fill_color,
                edgecolors=accent,
                zorder=3,
            )
        axes.margins(0.04, 0.08)
        axes.set_axis_off()
        return get_tooltip

    return draw_chart
