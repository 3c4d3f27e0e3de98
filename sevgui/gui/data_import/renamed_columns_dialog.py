"""Dialog that maps the study's columns that a new table lacks to their new names."""

from PySide6.QtCore import QStringListModel, Slot
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QGridLayout, QWidget

from sevgui.data.preprocessing.column_matching import ColumnChanges, validate_renames
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_heading, build_scroll_area, build_vbox

_MAX_WARNINGS = 3


class RenamedColumnsDialog(QDialog):
    """Asks for the new name of each column that the new table lacks.

    After it is accepted, `renames` maps old names to new names, including the matched spelling variants.
    """

    def __init__(self, parent: QWidget | None, changes: ColumnChanges) -> None:
        super().__init__(parent)
        self.setWindowTitle("Renamed Columns")
        self._changes = changes
        self.renames: dict[str, str] = {}
        self.combo_by_column: dict[str, QComboBox] = {}
        self.message_label = MessageLabel(self)
        standard_button = QDialogButtonBox.StandardButton
        self.button_box = QDialogButtonBox(standard_button.Ok | standard_button.Cancel)
        self.ok_button = self.button_box.button(standard_button.Ok)
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)

        title = build_heading(
            f"The new table lacks {format_count(len(changes.missing), 'column')} of the study."
        )
        hint_label = HintLabel("Select the new name of each renamed column. The study keeps the old name.")
        scroll_area = build_scroll_area(self._build_mapping_grid())
        self.setLayout(
            build_vbox(
                title,
                hint_label,
                scroll_area,
                self.message_label,
                self.button_box,
                stretch=scroll_area,
                margin=10,
            )
        )
        self.resize(720, min(600, 230 + 32 * len(changes.missing)))
        self._update_renames()

    def _build_mapping_grid(self) -> QWidget:
        grid_widget = QWidget()
        grid = QGridLayout(grid_widget)
        options_model = QStringListModel(["(removed)", *self._changes.added], self)
        for column_index, title in enumerate(("In the study", "In the new table")):
            grid.addWidget(build_heading(title), 0, column_index)
            grid.setColumnStretch(column_index, 1)
        for row_index, name in enumerate(self._changes.missing, start=1):
            combo = self.combo_by_column[name] = build_combo_box(min_character_count=20)
            combo.setAccessibleName(name)
            combo.setModel(options_model)
            if name in self._changes.proposed_renames:
                combo.setCurrentIndex(self._changes.added.index(self._changes.proposed_renames[name]) + 1)
            combo.currentIndexChanged.connect(self._update_renames)
            grid.addWidget(TextLabel(name), row_index, 0)
            grid.addWidget(combo, row_index, 1)
        grid.setRowStretch(len(self._changes.missing) + 1, 1)
        return grid_widget

    @Slot()
    def _update_renames(self) -> None:
        selected_renames = {
            name: combo.currentText() for name, combo in self.combo_by_column.items() if combo.currentIndex()
        }
        self.renames = self._changes.spelling_variants | selected_renames
        try:
            validate_renames(self.renames)
        except InputError as error:
            self.message_label.show_error(str(error))
            self.ok_button.setEnabled(False)
        else:
            warnings = list(self._changes.warnings)
            if len(warnings) > _MAX_WARNINGS:
                warnings[_MAX_WARNINGS:] = [f"And {len(warnings) - _MAX_WARNINGS:,} more like these."]
            self.message_label.show_warning("\n".join(warnings))
            self.ok_button.setEnabled(True)
