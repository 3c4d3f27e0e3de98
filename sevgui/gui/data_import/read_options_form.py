"""Form that overrides the read options that the reader detected."""

from dataclasses import fields, replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QSpinBox, QWidget

from sevgui.data.readers.read_options import (
    AUTO_DETECT_OPTIONS,
    MAX_HEADER_ROWS,
    SEPARATOR_NAMES,
    ReadOptions,
)

_OPTION_CHOICES: dict[str, dict[str | bool, str]] = {
    "encoding": {
        "utf-8": "UTF-8",
        "utf-16": "UTF-16",
        "utf-16-le": "UTF-16, unmarked",
        "cp1252": "Western (1252)",
        "cp1250": "Central European (1250)",
        "cp1251": "Cyrillic (1251)",
        "cp1253": "Greek (1253)",
        "cp1254": "Turkish (1254)",
        "cp1255": "Hebrew (1255)",
        "cp1256": "Arabic (1256)",
        "cp1257": "Baltic (1257)",
        "cp1258": "Vietnamese (1258)",
        "cp874": "Thai (874)",
        "cp850": "DOS (850)",
        "mac-roman": "Mac Roman",
        "gb18030": "Chinese (GB)",
        "cp950": "Chinese (Big5)",
        "cp932": "Japanese (Shift JIS)",
        "cp949": "Korean (949)",
    },
    "separator": {
        **{separator: name.capitalize() for separator, name in SEPARATOR_NAMES.items()},
        ":": "Colons",
    },
    "decimal": {".": "Point: 1,234.5", ",": "Comma: 1.234,5"},
    "day_first": {True: "Yes: 31/12/2024", False: "No: 12/31/2024"},
}
_OPTION_MAXIMUMS = {"skip_rows": 1_000_000, "header_rows": MAX_HEADER_ROWS, "footer_rows": 1_000_000}


class ReadOptionsForm(QWidget):
    """One field for each read option except `sheet`. A field set to Auto shows the detected value."""

    changed = Signal(ReadOptions)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._user_options = AUTO_DETECT_OPTIONS
        self.fields: dict[str, QComboBox | QSpinBox] = {}
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        for option in fields(ReadOptions):
            field: QComboBox | QSpinBox
            if option.name in _OPTION_CHOICES:
                field = QComboBox(self)
                field.addItem("Auto", None)
                for value, label in _OPTION_CHOICES[option.name].items():
                    field.addItem(label, value)
                field.currentIndexChanged.connect(self._on_field_edited)
            elif option.name in _OPTION_MAXIMUMS:
                field = QSpinBox(self, minimum=-1, maximum=_OPTION_MAXIMUMS[option.name], value=-1)
                field.setKeyboardTracking(False)
                field.valueChanged.connect(self._on_field_edited)
            else:
                continue
            field.setToolTip(option.metadata["help"])
            form.addRow(option.metadata["label"], field)
            self.fields[option.name] = field

    def show_options(self, user_options: ReadOptions, detected_options: ReadOptions | None) -> None:
        """Fill the fields without emitting `changed`.

        `detected_options` is None if the file is unread or unreadable.
        """
        self._user_options = user_options
        for name, field in self.fields.items():
            value = getattr(user_options, name)
            detected_value = getattr(detected_options or AUTO_DETECT_OPTIONS, name)
            label = _OPTION_CHOICES.get(name, {}).get(detected_value, str(detected_value))
            label = label.split(":")[0].split(" (")[0]  # without its example or code page number
            auto_label = "Auto" if detected_value is None or value is not None else f"Auto ({label})"
            field.blockSignals(True)
            if isinstance(field, QSpinBox):
                field.setSpecialValueText(auto_label)
                field.setValue(-1 if value is None else value)
            else:
                field.setItemText(0, auto_label)
                # a custom value from a plan made in Python
                if value is not None and field.findData(value) < 0:
                    field.addItem(str(value), value)
                field.setCurrentIndex(0 if value is None else field.findData(value))
            field.blockSignals(False)
            if detected_options is not None:
                # Disable options that do not apply: Parquet and MATLAB files have no header rows, and
                # workbooks have no separator.
                detected_indicator = (
                    detected_options.separator
                    if name in ("encoding", "separator")
                    else detected_options.header_rows
                )
                field.setEnabled(
                    detected_indicator is not None or value is not None or name in ("decimal", "day_first")
                )
            else:
                field.setEnabled(True)

    def _on_field_edited(self) -> None:
        values: dict[str, Any] = {
            name: field.currentData()
            if isinstance(field, QComboBox)
            else (None if field.value() < 0 else field.value())
            for name, field in self.fields.items()
        }
        self.changed.emit(replace(self._user_options, **values))
