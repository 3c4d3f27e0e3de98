"""Label, range and hit-testing helpers shared by the charts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevgui.array_types import FloatArray
from sevgui.model.number_formatting import NumberFormatter
from sevgui.plotting.colors import ThemeColors

_HOVER_RADIUS = 7  # screen points


def elide_middle(text: str, max_length: int) -> str:
    """Shorten `text` to `max_length` by removing its middle, since names often differ only at their ends."""
    return text if len(text) <= max_length else f"{text[: max_length // 2]}…{text[-(max_length // 2) + 1 :]}"


def format_axis_label(label: str, formatter: NumberFormatter) -> str:
    """Return `label` followed by the unit of `formatter` in brackets, if it has one."""
    return f"{label} [{formatter.unit}]" if formatter.unit else label


def draw_placeholder(figure: Figure, colors: ThemeColors, message: str) -> None:
    """Draw a centered `message` that explains why there is no chart."""
    figure.text(0.5, 0.5, message, ha="center", va="center", color=colors.muted.name(), wrap=True)


def pad_range(low: float, high: float, fraction: float = 0.03) -> tuple[float, float]:
    """Return (low, high) extended at each end by `fraction` of the width. The result never has zero width."""
    padding = fraction * (high - low) or 0.05 * abs(low) or 0.5
    return low - padding, high + padding


def find_nearest_point(
    axes: Axes, x_values: FloatArray, y_values: FloatArray, x: float, y: float
) -> int | None:
    """Return the index of the point nearest to (x, y) within the hover radius, or None."""
    if not len(x_values):
        return None
    screen_points = axes.transData.transform(np.column_stack([x_values, y_values]))
    offsets = screen_points - axes.transData.transform((x, y))
    distances = np.nan_to_num(np.hypot(*offsets.T), nan=np.inf)
    return int(distances.argmin()) if distances.min() <= _HOVER_RADIUS * axes.figure.dpi / 96 else None


def find_bin_index(edges: FloatArray, value: float) -> int:
    """Return the index of the bin that contains `value`, clamped to the first and last bin."""
    return int(np.searchsorted(edges[1:-1], value, "right"))
