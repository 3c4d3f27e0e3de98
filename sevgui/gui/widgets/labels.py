"""Labels and tooltips that never interpret user text as HTML."""

from html import escape

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from sevgui.plotting.colors import ThemeColors


def escape_tooltip(text: str) -> str:
    """Return tooltip markup that shows `text` literally, or "" for no tooltip if `text` is empty."""
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>' if text else ""


class TextLabel(QLabel):
    """Word-wrapped plain-text label; `scale` multiplies the font size."""

    def __init__(
        self, text: str = "", parent: QWidget | None = None, *, scale: float = 1.0, bold: bool = False
    ) -> None:
        super().__init__(text, parent)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setBold(bold)
        self.setFont(font)


class _ColoredLabel(TextLabel):
    """Label whose text color is derived from the application palette and follows its changes."""

    _applied_color: QColor | None = None

    def __init__(self, text: str, parent: QWidget | None, scale: float = 1.0) -> None:
        super().__init__(text, parent, scale=scale)
        self._update_text_color()

    def _get_text_color(self, colors: ThemeColors) -> QColor:
        return colors.muted

    def _update_text_color(self) -> None:
        color = self._get_text_color(ThemeColors.from_palette(QApplication.palette()))
        palette = QPalette()
        if color != self._applied_color:
            self._applied_color = color
            for role in (QPalette.ColorRole.WindowText, QPalette.ColorRole.Text):
                palette.setColor(role, color)
            self.setPalette(palette)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._update_text_color()
        super().changeEvent(event)


class HintLabel(_ColoredLabel):
    """Label for help text, in a smaller font and a muted color."""

    def __init__(self, text: str = "", parent: QWidget | None = None) -> None:
        super().__init__(text, parent, scale=0.92)


class MessageLabel(_ColoredLabel):
    """Label for an inline error or warning; hidden while its text is empty."""

    _is_error = True

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__("", parent)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.hide()

    def _get_text_color(self, colors: ThemeColors) -> QColor:
        return colors.error if self._is_error else colors.warning

    def show_error(self, text: str) -> None:
        self._show_message(text, is_error=True)

    def show_warning(self, text: str) -> None:
        self._show_message(text, is_error=False)

    def clear(self) -> None:
        self._show_message("", is_error=True)

    def _show_message(self, text: str, is_error: bool) -> None:
        self._is_error = is_error
        self._update_text_color()
        self.setText(text)
        self.setVisible(bool(text))
