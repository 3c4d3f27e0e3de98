"""Dialog that assigns a role to each column of the table."""

from collections import Counter
from dataclasses import replace

import pandas as pd
from PySide6.QtCore import QEvent, QModelIndex, QObject, Qt, Slot
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QTableView,
    QWidget,
)

from sevgui.data.inference.role_inference import AttributeSelection, select_attributes
from sevgui.data.role_editing import RoleEditResult, set_column_role, set_column_type, set_severity_direction
from sevgui.data.roles import ColumnRole, ColumnRoles, Role
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.preprocessing.roles_table_model import RolesTableField, RolesTableModel
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox
from sevgui.gui.widgets.table_model import configure_table_view

_LEAKAGE_REMINDER = (
    "An attribute must be known before the contingency. "
    "A result of the simulation makes a tree look better than it is."
)
_ROLE_HINTS = {
    Role.ATTRIBUTE: "An attribute is known before the contingency, and the tree may test it.",
    Role.SEVERITY: "A severity is a column to estimate. It is never tested.",
    Role.NAME: "A name identifies a row. It is never tested.",
    Role.GROUP: "Rows of one group stay together, in the learning set or in the test set.",
    Role.WEIGHT: "The weight says how much each state counts. A weight of zero leaves it out.",
    Role.IGNORED: "An ignored column stays in the table and is not used.",
}
_NO_SELECTION_HINT = (
    "Select columns to change them: Shift or Ctrl for several, Ctrl+A for all that are shown."
)
_NO_SEVERITY_HINT = "Give a column the role Severity, and the columns derived from it are set aside too."
_FILTER_LABELS = ("All columns", "Attributes", "Severities", "Set aside")
# in digit widths
_COLUMN_WIDTHS = {
    RolesTableField.NAME: 31,
    RolesTableField.ROLE: 23,
    RolesTableField.TYPE: 12,
    RolesTableField.VALUES: 27,
    RolesTableField.OVERRIDE: 12,
}


class ColumnRolesDialog(QDialog):
    """Edits column roles. After it is accepted, `roles` holds the result.

    Columns derived from `severity`, or else from the first severity in `roles`, are shown as excluded.
    """

    def __init__(
        self, parent: QWidget | None, table: pd.DataFrame, roles: ColumnRoles, severity: str | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Column Roles")
        self.roles: dict[str, ColumnRole] = dict(roles)
        self._table = table
        self._severity = severity
        self._exclusion_reasons: dict[str, str] = {}
        self._table_model = RolesTableModel(self, table, self.roles)
        self.job_runner = JobRunner(self)

        self.search_edit = QLineEdit(placeholderText="Search columns", clearButtonEnabled=True)
        self.search_edit.setAccessibleName("Search columns")
        self.filter_combo = build_combo_box(_FILTER_LABELS)
        self.filter_combo.setAccessibleName("Show")
        self.view = self._create_view()
        self.role_combo = build_combo_box(role.capitalize() for role in Role)
        self.type_combo = build_combo_box(["Numeric", "Categorical"])
        self.direction_combo = build_combo_box(["High is severe", "Low is severe"])
        self._selected_label = build_heading("")
        self._hint_label = HintLabel()
        self.message_label = MessageLabel()
        self.summary_label = TextLabel()
        self.button_box = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self._build_layout()
        self._connect_signals()
        self._show_selection()
        self._show_roles()
        self._start_leak_detection()

    def _create_view(self) -> QTableView:
        view = QTableView(showGrid=False)
        configure_table_view(view, self._table_model, "Columns")
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.verticalHeader().hide()
        header = view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        header.setSectionResizeMode(RolesTableField.REASON, QHeaderView.ResizeMode.Stretch)
        for field, digit_count in _COLUMN_WIDTHS.items():
            header.resizeSection(field, self.fontMetrics().horizontalAdvance("0" * digit_count))
        return view

    def _build_layout(self) -> None:
        editor_row = build_hbox()
        for title, combo in (
            ("&Role", self.role_combo),
            ("&Type", self.type_combo),
            ("&Direction", self.direction_combo),
        ):
            label = QLabel(title)
            label.setBuddy(combo)
            editor_row.addLayout(build_hbox(label, combo))
            editor_row.addSpacing(12)
        layout_items = (
            TextLabel(_LEAKAGE_REMINDER),
            build_hbox(self.search_edit, self.filter_combo, stretch=self.search_edit),
            self.view,
            build_hbox(editor_row, None, self._selected_label),
            self.message_label,
            self._hint_label,
            build_hbox(self.summary_label, self.button_box, stretch=self.summary_label),
        )
        self.setLayout(build_vbox(*layout_items, stretch=self.view, margin=10))
        available_size = self.screen().availableSize()
        self.resize(min(1200, available_size.width() - 40), min(640, available_size.height() - 80))

    def _connect_signals(self) -> None:
        self.search_edit.textChanged.connect(self._apply_filter)
        self.search_edit.installEventFilter(self)
        self.filter_combo.currentIndexChanged.connect(self._apply_filter)
        self.view.selectionModel().selectionChanged.connect(self._on_selection_changed)
        self.view.clicked.connect(self._on_cell_clicked)
        self.role_combo.activated.connect(self._change_role)
        self.type_combo.activated.connect(self._change_type)
        self.direction_combo.activated.connect(self._change_direction)
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search_edit.setFocus)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Make Enter in the search field select the matches instead of closing the dialog."""
        pressed_key = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key()
        if pressed_key and pressed_key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.view.setFocus()
            self.view.selectAll()
            return True
        return super().eventFilter(watched, event)

    def done(self, result: int) -> None:
        self.job_runner.cancel()
        super().done(result)

    def _get_selected_columns(self) -> list[str]:
        # Use the selection's ranges: selectedRows() visits every cell.
        selection = self.view.selectionModel().selection()
        selection_ranges = (selection.at(index) for index in range(selection.count()))
        row_indices = {
            row_index
            for selection_range in selection_ranges
            for row_index in range(selection_range.top(), selection_range.bottom() + 1)
        }
        return [self._table_model.visible_columns[row_index] for row_index in sorted(row_indices)]

    @Slot()
    def _apply_filter(self) -> None:
        search_terms = self.search_edit.text().casefold().split()
        names = [
            name
            for name in self._table.columns.tolist()
            if all(term in str(name).casefold() for term in search_terms)
        ]
        if (filter_label := self.filter_combo.currentText()) != _FILTER_LABELS[0]:
            names = [name for name in names if self._get_filter_label(name) == filter_label]
        self._table_model.set_visible_columns(names)
        self._on_selection_changed()

    def _get_filter_label(self, name: str) -> str:
        """Return the entry of `_FILTER_LABELS` that column `name` belongs to."""
        if self.roles[name].role is Role.SEVERITY or name == self._severity:
            return "Severities"
        return "Attributes" if self._table_model.is_attribute(name) else "Set aside"

    @Slot()
    def _on_selection_changed(self) -> None:
        self.message_label.clear()
        self._show_selection()

    @Slot(QModelIndex)
    def _on_cell_clicked(self, index: QModelIndex) -> None:
        if index.column() == RolesTableField.OVERRIDE and index.data():
            self._apply_edit(
                set_column_role(
                    self._table, self.roles, [self._table_model.visible_columns[index.row()]], Role.ATTRIBUTE
                )
            )

    @Slot(int)
    def _change_role(self, index: int) -> None:
        self._apply_edit(
            set_column_role(self._table, self.roles, self._get_selected_columns(), list(Role)[index])
        )

    @Slot(int)
    def _change_type(self, index: int) -> None:
        names = self._get_selected_columns()
        roles = dict(self.roles)
        # A user-edited attribute is always used, so set leaks to IGNORED first: changing the type must not
        # re-include them.
        for name in filter(self._table_model.is_leak, names):
            if roles[name].is_categorical != bool(index):
                roles[name] = replace(
                    roles[name], role=Role.IGNORED, reason=self._table_model.get_exclusion_reason(name)
                )
        self._apply_edit(set_column_type(self._table, roles, names, is_categorical=bool(index)))

    @Slot(int)
    def _change_direction(self, index: int) -> None:
        self._apply_edit(
            set_severity_direction(self.roles, self._get_selected_columns(), low_is_severe=bool(index))
        )

    def _apply_edit(self, edit: RoleEditResult) -> None:
        self.roles = edit.roles
        self.message_label.clear()
        if edit.error_messages:
            other_count = len(edit.error_messages) - 1
            others_text = (
                f" {format_count(other_count, 'more column')} stayed unchanged too." if other_count else ""
            )
            self.message_label.show_error(edit.error_messages[0] + others_text)
        self._show_roles()
        self._start_leak_detection()

    def _get_leak_target(self) -> str | None:
        """Return the severity that attributes are checked against for leakage, or None."""
        severities = (name for name, column_role in self.roles.items() if column_role.role is Role.SEVERITY)
        return self._severity if self._severity is not None else next(severities, None)

    def _start_leak_detection(self) -> None:
        table = self._table
        roles = self.roles
        severity = self._get_leak_target()
        if severity is None:
            self.job_runner.cancel()
            self._exclusion_reasons = {}
            self._show_roles()
        else:
            self.job_runner.start(
                lambda progress: select_attributes(table, severity, roles),
                self._on_leaks_detected,
                self._on_leak_detection_failed,
            )

    def _on_leaks_detected(self, attribute_selection: AttributeSelection) -> None:
        self._exclusion_reasons = attribute_selection.exclusion_reasons
        self._show_roles()

    def _on_leak_detection_failed(self, error: InputError) -> None:
        self._exclusion_reasons = {}
        self._show_roles()
        self.message_label.show_warning(str(error))

    def _show_roles(self) -> None:
        self._table_model.set_roles(self.roles, self._exclusion_reasons)
        counts = Counter(self._get_filter_label(name) for name in self._table.columns.tolist())
        severity = self._get_leak_target()
        leak_check_text = (
            _NO_SEVERITY_HINT if severity is None else f'Checked for columns derived from "{severity}".'
        )
        self.summary_label.setText(
            f"{format_count(counts['Attributes'], 'attribute')}, "
            f"{format_count(counts['Severities'], 'severity')}, "
            f"{counts['Set aside']:,} set aside. {leak_check_text}"
        )
        self._show_selection()

    def _show_selection(self) -> None:
        names = self._get_selected_columns()
        column_roles = [self.roles[name] for name in names]
        index_by_role = {role: index for index, role in enumerate(Role)}
        # Show no role for a leak, so that selecting Attribute is a change.
        is_leak = any(map(self._table_model.is_leak, names))
        _show_common_index(
            self.role_combo,
            {-1} if is_leak else {index_by_role[column_role.role] for column_role in column_roles},
        )
        _show_common_index(self.type_combo, {int(column_role.is_categorical) for column_role in column_roles})
        _show_common_index(
            self.direction_combo,
            {
                int(column_role.low_is_severe)
                for column_role in column_roles
                if column_role.role is Role.SEVERITY
            },
        )
        visible_count = len(self._table_model.visible_columns)
        self._selected_label.setText(
            f"{len(names)} of {visible_count} selected" if visible_count else "No column matches"
        )
        if len(names) == 1 and (reason := self._table_model.get_exclusion_reason(names[0])):
            self._hint_label.setText(f"Set aside because {reason}.")
        elif (index := self.role_combo.currentIndex()) >= 0:
            self._hint_label.setText(_ROLE_HINTS[list(Role)[index]])
        else:
            self._hint_label.setText(
                "A change applies to every selected column." if names else _NO_SELECTION_HINT
            )


def _show_common_index(combo: QComboBox, indices: set[int]) -> None:
    """Select the only index in `indices`; show "Several" for more than one, and disable `combo` for none."""
    combo.setEnabled(bool(indices))
    combo.setPlaceholderText("Several" if len(indices) > 1 else "")
    combo.setCurrentIndex(next(iter(indices)) if len(indices) == 1 else -1)
