"""The look of a verdict: a faint cell if it is estimated, and a solid one if it is simulated."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from sevgui.assessment.security.verdicts import Verdict
from sevgui.plotting.colors import ThemeColors, blend_colors
from sevgui.plotting.ranking_chart import VERDICT_SYMBOLS, get_verdict_color
from sevgui.plotting.text_rendering import draw_text, measure_text_width

_TINT_FRACTIONS = {Verdict.SECURE: 0.1, Verdict.DOES_NOT_APPLY: 0.0}
_DEFAULT_TINT_FRACTION = 0.22
_BADGE_PADDING = 14


def get_verdict_colors(verdict: Verdict, is_simulated: bool, colors: ThemeColors) -> tuple[QColor, QColor]:
    """Return the fill and text colors. Their lightness alone tells a simulated verdict from an estimate."""
    color = get_verdict_color(verdict, colors)
    if is_simulated and verdict is not Verdict.DOES_NOT_APPLY:
        return color, colors.background
    return blend_colors(colors.background, color, _TINT_FRACTIONS.get(verdict, _DEFAULT_TINT_FRACTION)), color


def format_verdict_label(verdict: Verdict) -> str:
    return f"{VERDICT_SYMBOLS.get(verdict, '')} {verdict}".strip()


def paint_verdict(
    painter: QPainter,
    rect: QRectF,
    text: str,
    verdict: Verdict,
    is_simulated: bool,
    colors: ThemeColors,
    font_size: int,
) -> None:
    """Paint `text` centered on a rounded `rect`, in the colors of `verdict`."""
    fill_color, text_color = get_verdict_colors(verdict, is_simulated, colors)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill_color)
    painter.drawRoundedRect(rect, 3, 3)
    draw_text(painter, rect, text, font_size, text_color, True)
    painter.restore()


class VerdictBadge(QWidget):
    """A short text in the colors of a verdict."""

    def __init__(self, text: str = "", verdict: Verdict = Verdict.SECURE, is_simulated: bool = True) -> None:
        super().__init__()
        self.is_simulated = is_simulated
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.set_verdict(text, verdict)

    def set_verdict(self, text: str, verdict: Verdict) -> None:
        self.text = text
        self.verdict = verdict
        self.setAccessibleName(text)
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        text_width = measure_text_width(self.text, self.fontInfo().pixelSize(), is_bold=True)
        return QSize(round(text_width) + _BADGE_PADDING, self.fontMetrics().height() + 5)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = ThemeColors.from_palette(self.palette())
        font_size = self.fontInfo().pixelSize()
        with QPainter(self) as painter:
            paint_verdict(
                painter, QRectF(self.rect()), self.text, self.verdict, self.is_simulated, colors, font_size
            )
