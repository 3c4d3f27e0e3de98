"""Device-independent measuring, wrapping and drawing of plain text. Sizes are in pixels."""

import threading
from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

Alignment = Qt.AlignmentFlag
# Per thread: exports draw concurrently with the window, and a QFont is not thread-safe.
_FONT_CACHE = threading.local()


def get_font_and_metrics(font_size: int, is_bold: bool = False) -> tuple[QFont, QFontMetricsF]:
    """Return the default font at `font_size` and its metrics, cached per thread."""
    fonts: dict[tuple[int, bool], tuple[QFont, QFontMetricsF]] = vars(_FONT_CACHE).setdefault("fonts", {})
    if (font_size, is_bold) not in fonts:
        font = QFont()
        font.setPixelSize(max(font_size, 1))
        font.setBold(is_bold)
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # so that text scales evenly
        font.setFeature(QFont.Tag("liga"), 0)  # ligatures break text search, as in "flow"
        fonts[font_size, is_bold] = font, QFontMetricsF(font)
    return fonts[font_size, is_bold]


def normalize_whitespace(text: str) -> str:
    """Replace non-printable characters with spaces and collapse runs of whitespace."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())


def measure_text_width(text: str, font_size: int, is_bold: bool = False) -> float:
    return get_font_and_metrics(font_size, is_bold)[1].horizontalAdvance(normalize_whitespace(text))


def wrap_text(phrases: Sequence[str], font_size: int, width: float, is_bold: bool = False) -> list[str]:
    """Wrap `phrases` into lines no wider than `width`.

    A phrase is broken only if it is wider than a line. A plain string is broken at any space.
    """
    measure_width = get_font_and_metrics(font_size, is_bold)[1].horizontalAdvance
    pending_phrases = [
        normalize_whitespace(phrase) for phrase in (phrases.split() if isinstance(phrases, str) else phrases)
    ][::-1]
    lines: list[str] = []
    while pending_phrases:
        phrase = pending_phrases.pop()
        if lines and measure_width(f"{lines[-1]} {phrase}") <= width:
            lines[-1] = f"{lines[-1]} {phrase}".strip()
        elif len(phrase) < 2 or measure_width(phrase) <= width:
            lines.append(phrase)
        elif " " in phrase:
            pending_phrases += phrase.split()[::-1]
        else:
            break_index = 1
            while measure_width(phrase[: break_index + 1]) <= width:
                break_index += 1
            lines.append(phrase[:break_index])
            pending_phrases.append(phrase[break_index:])
    return lines


def draw_text(
    painter: QPainter,
    rect: QRectF,
    text: str,
    font_size: float,
    color: QColor,
    is_bold: bool = False,
    alignment: Alignment = Alignment.AlignHCenter,
    min_scale: float = 0.8,
) -> None:
    """Draw one line in `rect`, shrinking it down to `min_scale` of `font_size`, then eliding it."""
    text = normalize_whitespace(text)
    font, metrics = get_font_and_metrics(int(font_size), is_bold)
    if (width := metrics.horizontalAdvance(text)) > rect.width():
        font, metrics = get_font_and_metrics(int(font_size * max(rect.width() / width, min_scale)), is_bold)
        text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, rect.width() + 1)
    painter.setFont(font)
    painter.setPen(color)
    painter.drawText(rect, alignment | Alignment.AlignVCenter | Qt.TextFlag.TextDontClip, text)
