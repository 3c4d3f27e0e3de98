"""Input fields that several pages of the network dialog use."""

from collections.abc import Iterable, Sequence

import pandas as pd
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.lists.list_text import UnmatchedEntry
from sevgui.grid.states.settings import SAMPLING_PARAMETERS, SamplingSettings
from sevgui.gui.simulation.sortable_table import SortableTable
from sevgui.gui.widgets.labels import HintLabel, escape_tooltip
from sevgui.gui.widgets.layout_helpers import build_vbox, wrap_layout
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.gui.widgets.number_edit import NumberEdit

_BUSES_TOOLTIP = 'Pick from the list, or type buses: "4, 7, 10-14", "area 2", "zone 5 & >= 230 kV".'


class BusSelectionCombo(QComboBox):
    """An editable combo box that selects buses: the default set, a listed group, or typed buses."""

    committed = Signal()

    def __init__(self) -> None:
        super().__init__(editable=True, maxVisibleItems=20)
        self.setToolTip(escape_tooltip(_BUSES_TOOLTIP))
        self.line_edit = QLineEdit()
        self.setLineEdit(self.line_edit)
        self.setCompleter(None)  # type: ignore[arg-type]  # it would turn "area 1" into "area 10"
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.line_edit.editingFinished.connect(self.committed)
        self.activated.connect(self.committed)

    def set_options(self, default_label: str, selections: list[str]) -> None:
        """List `default_label` and `selections`, and keep the current selection."""
        selection = self.get_bus_selection()
        self.clear()
        self.addItems([default_label, *selections])
        self.line_edit.setPlaceholderText(default_label)
        self.set_bus_selection(selection)

    def get_bus_selection(self) -> str:
        """Return the bus selection text, or "" for the default."""
        return "" if self.currentText() == self.itemText(0) else self.currentText().strip()

    def set_bus_selection(self, text: str) -> None:
        self.setEditText(text or self.itemText(0))


class FormGrid(QGridLayout):
    """Rows of a label, a field and a hint."""

    def __init__(self) -> None:
        super().__init__()
        self.setContentsMargins(0, 0, 0, 0)
        self.setColumnStretch(1, 1)
        self.setColumnStretch(2, 1)
        self.setHorizontalSpacing(12)

    def add_row(self, text: str, field: QWidget, hint: str, layout: QLayout | None = None) -> None:
        """Add a row for `field`; if `layout` is given, it contains `field` and is shown in its place."""
        label = QLabel(text)
        label.setBuddy(field)
        row = self.rowCount()
        for column, widget in enumerate((label, wrap_layout(layout) if layout else field, HintLabel(hint))):
            self.addWidget(widget, row, column)


class SamplingForm(QWidget):
    """One field for each of the sampling parameters `names`."""

    changed = Signal()

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__()
        self.fields: dict[str, NumberEdit] = {}
        self._widgets_by_name: dict[str, tuple[QWidget, ...]] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(3, 1)
        for row, name in enumerate(names):
            spec = SAMPLING_PARAMETERS[name]
            field = self.fields[name] = build_number_field(getattr(SamplingSettings(), name), spec.label)
            field.textEdited.connect(self.changed)
            self._widgets_by_name[name] = (QLabel(spec.label), field, QLabel(spec.unit), HintLabel(spec.help))
            self._widgets_by_name[name][0].setToolTip(spec.help)
            for column, widget in enumerate(self._widgets_by_name[name]):
                grid.addWidget(widget, row, column)

    def parse_values(self) -> dict[str, float]:
        """Return the values of the applicable fields. Mark the first invalid one and raise InputError."""
        values = {}
        for name, field in self.fields.items():
            if field.isHidden():
                continue
            spec = SAMPLING_PARAMETERS[name]
            try:
                values[name] = spec.validate_value(_get_raw_value(field), spec.label)
            except InputError as error:
                field.set_error(str(error))
                raise
        return values

    def set_values(self, sampling: SamplingSettings) -> None:
        for name, field in self.fields.items():
            field.set_value(getattr(sampling, name))

    def hide_parameters(self, names: Sequence[str], shows_hints: bool) -> None:
        """Hide the rows of `names`, which then keep their defaults, and show all others."""
        for name, (*widgets, hint) in self._widgets_by_name.items():
            for widget in widgets:
                widget.setHidden(name in names)
            hint.setHidden(name in names or not shows_hints)


class UnmatchedEntriesButton(QPushButton):
    """Opens a table of the entries of list files that are not used; hidden while there are none."""

    def __init__(self) -> None:
        super().__init__(autoDefault=False)
        self._entries: Sequence[UnmatchedEntry] = ()
        self.clicked.connect(self._show_entries)
        self.hide()

    def set_entries(self, entries: Sequence[UnmatchedEntry]) -> None:
        self._entries = entries
        self.setText(f"Show {format_count(len(entries), 'Unused Line')}…")
        self.setVisible(bool(entries))

    def _show_entries(self) -> None:
        dialog = QDialog(self)
        dialog.setWindowTitle("Lines That Are Not Used")
        table = SortableTable("Lines that are not used")
        rows = [(entry.file_name, entry.line_number, entry.label, entry.reason) for entry in self._entries]
        table.set_table(pd.DataFrame(rows, columns=["File", "Line", "Label", "Reason"]))
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        button_box.rejected.connect(dialog.reject)
        hint = HintLabel(
            "A contingency or an interface with such a line is omitted whole. The study log keeps this list."
        )
        dialog.setLayout(build_vbox(hint, table, button_box, stretch=table, margin=10))
        dialog.resize(1000, 460)
        show_dialog(dialog)


def build_number_field(value: float | None, accessible_name: str) -> NumberEdit:
    field = NumberEdit(value)
    field.setAccessibleName(accessible_name)
    field.setAlignment(Qt.AlignmentFlag.AlignRight)
    field.setFixedWidth(field.fontMetrics().horizontalAdvance("0" * 10))
    return field


def format_file_filter(description: str, suffixes: Iterable[str]) -> str:
    """Return a file dialog's filter for `suffixes` in lower and upper case."""
    return f"{description} ({' '.join(f'*{suffix} *{suffix.upper()}' for suffix in suffixes)})"


def _get_raw_value(field: NumberEdit) -> object:
    """Return the value of `field`, or its text if it is not a number, for the validation message."""
    try:
        return field.parse_value()
    except InputError:
        return field.text()
