"""Theme and severity colors for all charts and diagrams, for light and dark palettes."""

from dataclasses import dataclass

from PySide6.QtGui import QColor, QPalette

# Pale yellow to dark red. Lightness decreases monotonically, so the order is preserved under color blindness
# and in grayscale.
_SEVERITY_COLOR_STOPS = ("#fdf3c8", "#f9cf7c", "#f0974a", "#d5553a", "#8e1c3e")
# Accent, error, warning and success.
_DARK_THEME_COLORS = tuple(map(QColor, ("#62b0f5", "#ff8f87", "#f2bd57", "#74d0a4")))
_LIGHT_THEME_COLORS = tuple(map(QColor, ("#1565b8", "#b3261e", "#8f5200", "#156b47")))


def blend_colors(first: QColor, second: QColor, fraction: float) -> QColor:
    """Interpolate linearly in RGB from `first` (`fraction` 0) to `second` (`fraction` 1)."""
    return QColor.fromRgbF(
        first.redF() + fraction * (second.redF() - first.redF()),
        first.greenF() + fraction * (second.greenF() - first.greenF()),
        first.blueF() + fraction * (second.blueF() - first.blueF()),
    )


def get_severity_color(color_level: float) -> QColor:
    """Return the color for `color_level`, clamped to the range from 0 (mildest) to 1 (most severe)."""
    position = min(max(color_level, 0.0), 1.0) * (len(_SEVERITY_COLOR_STOPS) - 1)
    stop_index = min(int(position), len(_SEVERITY_COLOR_STOPS) - 2)
    return blend_colors(
        QColor(_SEVERITY_COLOR_STOPS[stop_index]),
        QColor(_SEVERITY_COLOR_STOPS[stop_index + 1]),
        position - stop_index,
    )


def get_contrasting_color(fill_color: QColor) -> QColor:
    """Return a text color that is legible on `fill_color`."""
    brightness = 0.299 * fill_color.redF() + 0.587 * fill_color.greenF() + 0.114 * fill_color.blueF()
    return QColor("#1c1c1c" if brightness > 0.53 else "#ffffff")


@dataclass(frozen=True)
class ThemeColors:
    """The semantic colors of a light or dark theme."""

    background: QColor
    foreground: QColor
    accent: QColor
    error: QColor
    warning: QColor
    success: QColor

    @classmethod
    def from_palette(cls, palette: QPalette) -> ThemeColors:
        return cls.from_base_colors(palette.base().color(), palette.text().color())

    @classmethod
    def from_base_colors(cls, background: QColor, foreground: QColor) -> ThemeColors:
        """Return the dark or light theme, according to the lightness of `background`."""
        return cls(
            background,
            foreground,
            *(_DARK_THEME_COLORS if background.lightnessF() < 0.5 else _LIGHT_THEME_COLORS),
        )

    @property
    def muted(self) -> QColor:
        return blend_colors(self.foreground, self.background, 0.36)

    @property
    def border(self) -> QColor:
        return blend_colors(self.foreground, self.background, 0.72)

    @property
    def faint(self) -> QColor:
        return blend_colors(self.foreground, self.background, 0.91)


PRINT_COLORS = ThemeColors.from_base_colors(QColor("#ffffff"), QColor("#1c1c1c"))
