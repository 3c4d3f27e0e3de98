"""Line edit for a number; a spin box would round and clamp the typed value."""

from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QLineEdit, QWidget

from sevgui.data.readers.number_parser import parse_number
from sevgui.errors import InputError
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.model.number_formatting import format_exact
from sevgui.plotting.colors import ThemeColors


class NumberEdit(QLineEdit):
    """Accept numbers such as 0.95, 0,95 and 1e-4, or empty text; outline anything else as an error."""

    def __init__(self, value: float | None = None, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.error_message = ""
        self.textChanged.connect(self._validate_text)
        self.set_value(value)

    def parse_value(self) -> float | None:
        """Return the number, or None if the text is empty; raise InputError if it is not a number."""
        return parse_number(self.text()) if self.text().strip() else None

    def parse_required_value(self, description: str) -> float:
        """Return the number; raise InputError if it is invalid, or naming `description` if it is empty."""
        value = self.parse_value()
        if value is None:
            raise InputError(f"Give {description}.")
        return value

    def set_value(self, value: float | None) -> None:
        self.setText("" if value is None else format_exact(value))
        self.setCursorPosition(0)

    def set_error(self, error_message: str) -> None:
        """Outline the field and show `error_message` as its tooltip; "" clears the error."""
        self.error_message = error_message
        self.setToolTip(escape_tooltip(error_message))
        self.update()

    def _validate_text(self) -> None:
        try:
            self.parse_value()
        except InputError as error:
            self.set_error(str(error))
        else:
            self.set_error("")

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.error_message:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(ThemeColors.from_palette(self.palette()).error, 2))
                painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 2, 2)
