"""Input field for one attribute of the operating state."""

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from sevgui.data.columns import format_category, normalize_category
from sevgui.errors import InputError
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel, escape_tooltip
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.gui.widgets.number_edit import NumberEdit
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import format_exact
from sevgui.plotting.colors import ThemeColors

_EDITOR_WIDTH = 104
_MAX_LISTED_CATEGORIES = 2000  # any other category can be typed


def _format_field_value(value: float) -> str:
    """Format `value` to 10 significant digits, as the Data tab does; integers are written in full.

    The operating state keeps full precision until the field is edited.
    """
    return format_exact(value if value.is_integer() else float(f"{value:.10g}"))


class _RangeIndicator(QWidget):
    """Show a value's position in the learning set's range: `fraction` is 0 to 1 inside it, or None."""

    def __init__(self) -> None:
        super().__init__()
        self.fraction: float | None = None
        self.setFixedSize(_EDITOR_WIDTH, 9)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = ThemeColors.from_palette(self.palette())
        left = 9
        length = self.width() - 18
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colors.border, 2, c=Qt.PenCapStyle.RoundCap))
            painter.drawLine(QPointF(left, 5), QPointF(left + length, 5))
            if self.fraction is not None:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colors.accent if 0 <= self.fraction <= 1 else colors.warning)
                painter.drawEllipse(
                    QPointF(left + length * min(max(self.fraction, -0.06), 1.06), 5), 3.5, 3.5
                )


class _CategoryComboBox(QComboBox):
    """Combo box that ignores the mouse wheel."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the panel must not change a category, such as a line's status


class AttributeField(QWidget):
    """Labeled editor for one attribute: a number edit, or a combo box if it is categorical."""

    edited = Signal()
    editing_finished = Signal()

    def __init__(self, domain: AttributeDomain, parent: QWidget) -> None:
        super().__init__(parent)
        self.domain = domain
        self.error_label = MessageLabel()
        name_label = TextLabel(domain.label)
        name_label.setToolTip(escape_tooltip(domain.name))
        name_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.editor: NumberEdit | QComboBox
        if domain.categories is None:
            self.editor = NumberEdit()
            self._range_indicator = _RangeIndicator()
            self.editor.setPlaceholderText(domain.unit)
            self.editor.setAlignment(Qt.AlignmentFlag.AlignRight)
            self.editor.textEdited.connect(self.edited)
            self.editor.editingFinished.connect(self.editing_finished)
            self.editor.textChanged.connect(self._validate_number)
            range_label = HintLabel(domain.range_text)
            range_label.setToolTip("The range of the learning states")
            labels_layout = build_vbox(name_label, range_label, spacing=0)
            editor_layout = build_vbox(self.editor, self._range_indicator, spacing=0)
        else:
            self.editor = _CategoryComboBox()
            self.editor.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            self.editor.addItems(["", *domain.categories[:_MAX_LISTED_CATEGORIES]])
            self.editor.setEditable(not 1 < len(domain.categories) <= _MAX_LISTED_CATEGORIES)
            self.editor.currentTextChanged.connect(self.edited)
            self.editor.activated.connect(self.editing_finished)
            labels_layout = build_vbox(name_label)
            editor_layout = build_vbox(self.editor)
        self.editor.setFixedWidth(_EDITOR_WIDTH)
        self.editor.setAccessibleName(domain.name)
        self.setLayout(
            build_vbox(
                build_hbox(labels_layout, editor_layout, stretch=labels_layout), self.error_label, spacing=0
            )
        )
        self.setFocusProxy(self.editor)

    @property
    def text(self) -> str:
        return self.editor.text() if isinstance(self.editor, NumberEdit) else self.editor.currentText()

    def show_value(self, value: float | str | None) -> None:
        """Show `value` without emitting `edited`; an unknown category is added to the combo box."""
        self.blockSignals(True)
        if isinstance(self.editor, NumberEdit):
            self.editor.setText(_format_field_value(value) if isinstance(value, float) else value or "")
            self.editor.setCursorPosition(0)
        else:
            category = "" if value is None else format_category(value)
            category_keys = [
                normalize_category(self.editor.itemText(item_index))
                for item_index in range(self.editor.count())
            ]
            if normalize_category(category) not in category_keys:
                self.editor.addItem(category)
                category_keys.append(normalize_category(category))
            self.editor.setCurrentIndex(category_keys.index(normalize_category(category)))
        self.blockSignals(False)

    def _validate_number(self) -> None:
        """Show or clear the parse error of the typed number and update the range indicator."""
        assert isinstance(self.editor, NumberEdit)
        try:
            value = self.editor.parse_value()
            self.error_label.clear()
        except InputError as error:
            value = None
            self.error_label.show_error(str(error))
        range_width = self.domain.high - self.domain.low
        self._range_indicator.fraction = (
            None if value is None or not range_width > 0 else (value - self.domain.low) / range_width
        )
        self._range_indicator.update()
