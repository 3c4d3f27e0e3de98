"""The shared matplotlib style, and rendering of a chart to an image or a file."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PySide6.QtGui import QImage

from sevgui.data.file_writing import write_atomically
from sevgui.plotting.colors import ThemeColors
from sevgui.progress import ProgressCallback, ignore_progress

TooltipCallback = Callable[[Axes, float, float], str]
"""Returns the tooltip text for data position (x, y) on the given axes."""
DrawCallback = Callable[[Figure, ThemeColors], TooltipCallback | None]
"""Draws a chart on an empty figure. It may run on any thread, so it must not access widgets."""

_DPI = 96
_STYLE_LOCK = threading.Lock()  # matplotlib's rcParams are global


@dataclass(frozen=True)
class RenderedChart:
    """A chart's image, with its figure and tooltip callback for hit testing."""

    image: QImage
    figure: Figure
    get_tooltip: TooltipCallback | None


def _build_rc_params(colors: ThemeColors) -> dict[Any, Any]:
    background, foreground, muted, border = (
        color.name() for color in (colors.background, colors.foreground, colors.muted, colors.border)
    )
    return {
        "text.parse_math": False,  # "$" in a name is text
        "svg.fonttype": "none",
        "font.size": 8.5,
        "text.color": foreground,
        "figure.facecolor": background,
        "axes.facecolor": background,
        "axes.edgecolor": border,
        "axes.labelcolor": foreground,
        "axes.titlesize": 9.5,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": colors.faint.name(),
        "legend.frameon": False,
        **{f"{axis}tick.color": border for axis in "xy"},
        **{f"{axis}tick.labelcolor": muted for axis in "xy"},
    }


@contextmanager
def open_styled_figure(
    draw_chart: DrawCallback,
    colors: ThemeColors,
    width: float,
    height: float,
    pixel_ratio: float,
    progress: ProgressCallback,
) -> Iterator[tuple[Figure, TooltipCallback | None]]:
    """Yield the figure drawn by `draw_chart` and its tooltip callback, holding the style lock."""
    with _STYLE_LOCK, matplotlib.rc_context(_build_rc_params(colors)):
        progress(0.0, "Drawing")
        figure = Figure((width / _DPI, height / _DPI), _DPI * pixel_ratio, layout="constrained")
        get_tooltip = draw_chart(figure, colors)
        progress(0.5, "Drawing")
        yield figure, get_tooltip


def render_chart(
    draw_chart: DrawCallback,
    colors: ThemeColors,
    width: float,
    height: float,
    pixel_ratio: float = 1.0,
    progress: ProgressCallback = ignore_progress,
) -> RenderedChart:
    """Render a chart to an image. `width` and `height` are in screen points of `pixel_ratio` pixels each."""
    with open_styled_figure(draw_chart, colors, width, height, pixel_ratio, progress) as (
        figure,
        get_tooltip,
    ):
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
        pixel_width, pixel_height = canvas.get_width_height()
        image = QImage(canvas.buffer_rgba(), pixel_width, pixel_height, QImage.Format.Format_RGBA8888).copy()
    image.setDevicePixelRatio(pixel_ratio)
    return RenderedChart(image, figure, get_tooltip)


def save_chart(
    draw_chart: DrawCallback, colors: ThemeColors, width: float, height: float, path: Path
) -> None:
    """Write a chart to `path` atomically: as SVG if the suffix is .svg, otherwise as PNG."""
    with (
        write_atomically(path) as temporary_path,
        open_styled_figure(draw_chart, colors, width, height, 2.0, ignore_progress) as (figure, _),
    ):
        figure.savefig(temporary_path, format="svg" if path.suffix.lower() == ".svg" else "png")
