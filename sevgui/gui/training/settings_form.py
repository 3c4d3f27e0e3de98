"""Form for the training settings, generated from their parameter specifications."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QTabWidget

from sevgui.errors import InputError
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_scroll_area, build_vbox, wrap_layout
from sevgui.gui.widgets.number_edit import NumberEdit
from sevgui.model.settings import PRUNING_METHODS, SETTING_SPECS, Settings, parse_setting

_SECTIONS = ("Growth", "Pruning", "Scores", "States")


class TrainingSettingsForm(QTabWidget):
    """One tab for each section of the settings, with an editor for each setting."""

    changed = Signal()

    def __init__(self, numeric_columns: Sequence[str], all_columns: Sequence[str]) -> None:
        """Offer `numeric_columns` for the `weight` setting and `all_columns` for `group`."""
        super().__init__()
        self._choices: dict[str, dict[str | None, str]] = {
            "pruning": dict(PRUNING_METHODS.items()),
            "weight": {None: "All equal", **{name: name for name in numeric_columns}},
            "group": {
                "auto": "Detect automatically",
                None: "No groups",
                **{name: name for name in all_columns},
            },
        }
        self.editors: dict[str, NumberEdit | QComboBox | QCheckBox] = {}
        self.error_labels: dict[str, MessageLabel] = {}
        for section in _SECTIONS:
            grid = QGridLayout()
            grid.setVerticalSpacing(1)
            grid.setColumnStretch(0, 1)
            for name in (name for name, spec in SETTING_SPECS.items() if spec.section == section):
                self._add_editor(grid, name)
            self.addTab(build_scroll_area(wrap_layout(build_vbox(grid, None, margin=12))), section)

    def show_settings(self, settings: Settings) -> None:
        for name, editor in self.editors.items():
            value = getattr(settings, name)
            if isinstance(editor, NumberEdit):
                editor.set_value(value)
            elif isinstance(editor, QCheckBox):
                editor.setChecked(value)
            else:
                choices = list(self._choices[name])
                editor.setCurrentIndex(choices.index(value) if value in choices else 0)

    def get_setting_values(self) -> dict[str, Any] | None:
        """Return the values by setting name, or None after focusing the first invalid editor."""
        values, invalid_names = self._read_editors()
        if invalid_names:
            self.setCurrentIndex(_SECTIONS.index(SETTING_SPECS[invalid_names[0]].section))
            self.editors[invalid_names[0]].setFocus()
        return None if invalid_names else values

    def _add_editor(self, grid: QGridLayout, name: str) -> None:
        spec = SETTING_SPECS[name]
        first_row = grid.rowCount()
        editor: NumberEdit | QComboBox | QCheckBox
        if name in self._choices:
            editor = QComboBox()
            editor.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            editor.addItems(list(self._choices[name].values()))
            editor.currentIndexChanged.connect(self._read_editors)
        elif spec.value_type is bool:
            editor = QCheckBox()
            editor.toggled.connect(self._read_editors)
        else:
            editor = NumberEdit()
            editor.setPlaceholderText(spec.if_none)
            editor.textChanged.connect(self._read_editors)
        editor.setFixedWidth(170)
        editor.setAccessibleName(spec.label)
        self.editors[name] = editor
        self.error_labels[name] = MessageLabel()
        grid.addWidget(TextLabel(spec.label, bold=True), first_row, 0)
        grid.addWidget(editor, first_row, 1)
        grid.addWidget(HintLabel(spec.help), first_row + 1, 0, 1, 2)
        grid.addWidget(self.error_labels[name], first_row + 2, 0, 1, 2)
        grid.setRowMinimumHeight(first_row + 3, 16)

    def _read_editors(self) -> tuple[dict[str, Any], list[str]]:
        """Return the valid values by name and the names of the invalid settings.

        Also update the error labels and emit `changed`.
        """
        values: dict[str, Any] = {}
        for name, editor in self.editors.items():
            if isinstance(editor, NumberEdit):
                error_message = ""
                try:
                    values[name] = parse_setting(
                        SETTING_SPECS[name], editor.text().strip(), SETTING_SPECS[name].label
                    )
                except InputError as error:
                    error_message = str(error)
                editor.set_error(error_message)
                self.error_labels[name].show_error(error_message)
            elif isinstance(editor, QCheckBox):
                values[name] = editor.isChecked()
            else:
                values[name] = list(self._choices[name])[editor.currentIndex()]
        self.changed.emit()
        return values, [name for name in self.editors if name not in values]
