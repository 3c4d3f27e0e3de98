"""Form that describes the layout of a long table."""

from collections.abc import Iterable, Sequence

import pandas as pd
from PySide6.QtCore import Signal, Slot
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGridLayout, QLineEdit, QWidget

from sevgui.data.columns import is_numeric
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.expression_parser import FormulaError, normalize_formula
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.number_edit import NumberEdit

_MAX_KEY_COLUMNS = 4


def _create_name_combo(placeholder: str = "", names: Iterable[str] = ()) -> QComboBox:
    """Return a combo box of `names`. Each item's data is its name, or None for `placeholder`."""
    combo = build_combo_box()
    if placeholder:
        _populate_combo(combo, placeholder, names)
    return combo


def _create_hint_label(text: str) -> HintLabel:
    label = HintLabel(text)
    label.setWordWrap(False)  # otherwise the form reserves height for a second line
    return label


def _populate_combo(combo: QComboBox, placeholder: str, names: Iterable[str]) -> None:
    combo.clear()
    combo.addItem(placeholder)
    for name in names:
        combo.addItem(name, name)


def _select_name(combo: QComboBox, name: str | None) -> None:
    """Select the item whose data is `name`, or the first item if there is none."""
    combo.setCurrentIndex(max(0, combo.findData(name)))


class KeyColumnSelector(QWidget):
    """Selects up to `_MAX_KEY_COLUMNS` columns, showing one more combo box than is in use."""

    changed = Signal()

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.combos = [
            _create_name_combo("(and…)" if index else "(choose)", names) for index in range(_MAX_KEY_COLUMNS)
        ]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, combo in enumerate(self.combos):
            grid.addWidget(combo, *divmod(index, 2))
            grid.setColumnStretch(index % 2, 1)
            combo.activated.connect(self._on_column_selected)
        self.setFocusProxy(self.combos[0])
        self.set_column_names(())

    def get_column_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(combo.currentData() for combo in self.combos if combo.currentIndex()))

    def set_column_names(self, names: Sequence[str]) -> None:
        for index, combo in enumerate(self.combos):
            _select_name(combo, names[index] if index < len(names) else None)
            combo.setVisible(index <= len(names))

    @Slot()
    def _on_column_selected(self) -> None:
        self.set_column_names(self.get_column_names())
        self.changed.emit()


class ReshapeForm(QWidget):
    """Edits a reshape step. `changed` is emitted only for the user's edits."""

    changed = Signal()

    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__()
        self._column_names = list(table.columns)
        self._is_pv_study = False
        self.state_selector = KeyColumnSelector(self._column_names)
        self.contingency_selector = KeyColumnSelector(self._column_names)
        self.result_combo = _create_name_combo(
            "(choose)", [name for name in self._column_names if is_numeric(table[name])]
        )
        self.low_is_severe_checkbox = QCheckBox("A &low result is severe")
        self.solved_combo = _create_name_combo()
        self.solved_combo.setEditable(True)
        self.solved_combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.solved_combo.setLineEdit(solved_edit := QLineEdit(placeholderText="every row that has a result"))
        self.cap_edit = NumberEdit()
        self.cap_edit.setPlaceholderText("detected from the table")
        self.base_case_combo = _create_name_combo("(none)")
        self.from_base_checkbox = QCheckBox("Severity is the &worsening from the base case")
        self.keep_base_values_checkbox = QCheckBox("&Keep the base case's results as attributes")

        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("&State:", self.state_selector)
        form.addRow("Con&tingency:", self.contingency_selector)
        form.addRow("", _create_hint_label("One column, or several such as a type and a number."))
        form.addRow("&Result:", self.result_combo)
        form.addRow("", self.low_is_severe_checkbox)
        form.addRow("Transfer c&ap:", self.cap_edit)
        form.addRow("Sol&ved where:", self.solved_combo)
        form.addRow("", _create_hint_label("Select or type a condition. Other rows have no result."))
        form.addRow("&Base case:", self.base_case_combo)
        form.addRow("", self.from_base_checkbox)
        form.addRow("", self.keep_base_values_checkbox)

        self.result_combo.activated.connect(self._on_result_selected)
        self.base_case_combo.activated.connect(self._on_base_case_selected)
        for signal in (
            self.low_is_severe_checkbox.clicked,
            self.from_base_checkbox.clicked,
            self.keep_base_values_checkbox.clicked,
            self.state_selector.changed,
            self.solved_combo.activated,
            solved_edit.textEdited,
            self.cap_edit.textEdited,
        ):
            signal.connect(self.changed)

    def show_reshape(
        self, reshape: PivotSettings, base_case_labels: Sequence[str], solved_conditions: Sequence[str]
    ) -> None:
        self._is_pv_study = reshape.is_pv_study
        self.state_selector.set_column_names(reshape.state_columns)
        self.contingency_selector.set_column_names(reshape.contingency_columns)
        _select_name(self.result_combo, reshape.result_column)
        label = self._form.labelForField(self.result_combo)
        label.setProperty("text", "T&ransfer:" if reshape.is_pv_study else "&Result:")
        self._form.setRowVisible(self.low_is_severe_checkbox, not reshape.is_pv_study)
        self._form.setRowVisible(self.cap_edit, reshape.is_pv_study)
        self.low_is_severe_checkbox.setChecked(reshape.low_is_severe)
        self.solved_combo.clear()
        self.solved_combo.addItems(["", *solved_conditions])
        self.solved_combo.setEditText(reshape.solved_condition)
        self.cap_edit.set_value(reshape.transfer_cap)
        self.from_base_checkbox.setChecked(reshape.is_relative_to_base)
        self.keep_base_values_checkbox.setChecked(reshape.keep_base_values)
        self.set_base_cases(base_case_labels, reshape.base_case)

    def set_base_cases(self, base_case_labels: Sequence[str], base_case: str | None) -> None:
        _populate_combo(self.base_case_combo, "(none)", base_case_labels)
        _select_name(self.base_case_combo, base_case)
        self._update_base_case_options()

    def build_reshape(self) -> PivotSettings:
        base_case = self.base_case_combo.currentData()
        try:
            solved_condition = normalize_formula(self.solved_combo.currentText(), self._column_names)
        except FormulaError:
            solved_condition = self.solved_combo.currentText()  # reshaping reports the syntax error
        return PivotSettings(
            self.state_selector.get_column_names(),
            self.contingency_selector.get_column_names(),
            self.result_combo.currentData() or "",
            self._is_pv_study,
            self.low_is_severe_checkbox.isChecked(),
            solved_condition,
            base_case,
            is_relative_to_base=base_case is not None and self.from_base_checkbox.isChecked(),
            keep_base_values=base_case is not None and self.keep_base_values_checkbox.isChecked(),
            transfer_cap=self.cap_edit.parse_value() if self._is_pv_study else None,
        )

    def _update_base_case_options(self) -> None:
        for checkbox in (self.from_base_checkbox, self.keep_base_values_checkbox):
            checkbox.setEnabled(self.base_case_combo.currentIndex() > 0)

    @Slot()
    def _on_result_selected(self) -> None:
        self.low_is_severe_checkbox.setChecked(parse_header(self.result_combo.currentText()).low_is_severe)
        self.changed.emit()

    @Slot()
    def _on_base_case_selected(self) -> None:
        """Check `from_base_checkbox` when a PV study first gets a base case."""
        if self._is_pv_study and not self.from_base_checkbox.isEnabled():
            self.from_base_checkbox.setChecked(True)
        self._update_base_case_options()
        self.changed.emit()
