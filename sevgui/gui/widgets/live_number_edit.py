"""Number field whose edits apply on every keystroke, so that updates must preserve the typed text."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from sevgui.errors import InputError
from sevgui.gui.widgets.number_edit import NumberEdit


class LiveNumberEdit(NumberEdit):
    """Fixed-width number edit that can be updated while the user is typing in it."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 14)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)

    @property
    def valid_value(self) -> float | None:
        """The parsed number, or None if the text is empty or invalid."""
        try:
            return self.parse_value()
        except InputError:
            return None

    def sync_value(self, value: float | None) -> None:
        """Show `value` unless the text already parses to it, so that "1," or "1.0" stays as typed."""
        rounded_value = None if value is None else float(f"{value:.13g}")
        if self.valid_value not in (value, rounded_value):
            self.set_value(rounded_value)


def build_field_label(text: str, field: QWidget) -> QLabel:
    """Return a plain-text label whose buddy is `field`."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setBuddy(field)
    return label
