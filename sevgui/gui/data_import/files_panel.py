"""The import dialog's file list and options for combining files."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QListWidget, QListWidgetItem, QPushButton, QStyle, QWidget

from sevgui.errors import InputError
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import MessageLabel, escape_tooltip
from sevgui.workflows.import_draft import ImportDraft


class ImportFilesPanel(QWidget):
    """Lists the files of an import and selects whether they are stacked or joined."""

    selection_changed = Signal()
    combine_options_changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.file_list = QListWidget(self)
        self.file_list.setAccessibleName("Files")
        self.file_list.setFixedHeight(self.fontMetrics().height() * 5)
        self.file_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.file_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.remove_button = QPushButton("&Remove File", self, autoDefault=False)
        self.combine_mode_combo = build_combo_box()
        self.combine_mode_combo.addItem("Stack: more states", "stack")
        self.combine_mode_combo.addItem("Join: more columns", "join")
        self.join_key_combo = build_combo_box()
        self.join_key_combo.setToolTip("The key column that matches the rows of the files.")
        self.results_file_combo = build_combo_box()
        self.results_file_combo.setToolTip(
            "Its columns are known only after the contingency, so no tree tests them."
        )
        self.message_label = MessageLabel(self)
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow(self.file_list)
        self._form.addRow(self.remove_button)
        self._form.addRow("&Combine", self.combine_mode_combo)
        self._form.addRow("&Match by", self.join_key_combo)
        self._form.addRow("Res&ults in", self.results_file_combo)
        self._form.addRow(self.message_label)
        self.file_list.currentRowChanged.connect(self.selection_changed)
        for combo in (self.combine_mode_combo, self.join_key_combo, self.results_file_combo):
            combo.currentIndexChanged.connect(self.combine_options_changed)

    @property
    def current_index(self) -> int:
        return max(self.file_list.currentRow(), 0)

    def show_draft(self, draft: ImportDraft, current_index: int) -> None:
        """Fill the widgets from `draft` and select file `current_index`, without emitting signals."""
        self.blockSignals(True)
        self.file_list.clear()
        for file in draft.files:
            item = QListWidgetItem(file.name, self.file_list)
            item.setToolTip(escape_tooltip(file.name if isinstance(file.content, str) else str(file.content)))
            if isinstance(file.outcome, InputError):
                item.setIcon(self.style().standardIcon(QStyle.StandardPixmap.SP_MessageBoxWarning))
        self.file_list.setCurrentRow(min(current_index, len(draft.files) - 1))
        self.combine_mode_combo.setCurrentIndex(
            self.combine_mode_combo.findData(draft.combine_mode or "stack")
        )
        self.join_key_combo.clear()
        self.join_key_combo.addItem("Row by row", None)
        for name in dict.fromkeys([*draft.key_candidates, *filter(None, [draft.join_key])]):
            self.join_key_combo.addItem(name, name)
        self.join_key_combo.setCurrentIndex(
            self.join_key_combo.findData(draft.join_key) if draft.join_key else 0
        )
        self.results_file_combo.clear()
        self.results_file_combo.addItem("No separate results file", None)
        for file_index, file in enumerate(draft.files):
            self.results_file_combo.addItem(file.name, file_index)
        self.results_file_combo.setCurrentIndex(
            max(self.results_file_combo.findData(draft.results_file_index), 0)
        )
        self.blockSignals(False)
        self._form.setRowVisible(self.combine_mode_combo, len(draft.files) > 1)
        for combo in (self.join_key_combo, self.results_file_combo):
            self._form.setRowVisible(combo, len(draft.files) > 1 and draft.combine_mode == "join")
        self.message_label.show_error(str(draft.outcome) if isinstance(draft.outcome, InputError) else "")

    def apply_to_draft(self, draft: ImportDraft) -> ImportDraft:
        """Return `draft` with the selected combine mode, join key and results file."""
        return replace(
            draft,
            combine_mode=self.combine_mode_combo.currentData(),
            join_key=self.join_key_combo.currentData(),
            results_file_index=self.results_file_combo.currentData(),
        )
