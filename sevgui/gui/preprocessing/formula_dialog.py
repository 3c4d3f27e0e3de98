"""Dialog that edits computed columns and row filters."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
from PySide6.QtCore import Qt, Slot
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from sevgui.data.columns import quote_name
from sevgui.data.preprocessing.computed_columns import PipelineEntryError, list_entry_inputs
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.expression_parser import FormulaError, normalize_formula, parse_formula
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.data.preprocessing.pivot import PivotResult, pivot_table
from sevgui.errors import InputError
from sevgui.gui.preprocessing.pipeline_dialog import PipelineDialog
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox, wrap_layout

_SYNTAX_HELP = (
    "+ − * / ^   abs  sqrt  min  max  sum  if   < <= = != >= >   and  or  not\n"
    "Categorical: Line 5-8 is out.  Missing value: Margin is not blank."
)


@dataclass(eq=False)
class _FormulaEntry:
    """A computed column or a row filter as entered, possibly with invalid syntax."""

    is_filter: bool
    text: str = ""
    name: str = ""
    is_severity: bool = False
    reference_name: str = ""
    """The name under which the other entries refer to it."""

    @property
    def title(self) -> str:
        if self.is_filter:
            return f"Keep: {self.text}" if self.text else "New filter"
        return f"{self.name} = {self.text}" if self.name or self.text else "New column"


class FormulaDialog(PipelineDialog):
    """Edits the pipeline's formulas and filters, with a live preview of the result."""

    def __init__(
        self, parent: QWidget | None, imported_table: pd.DataFrame, pipeline: PreprocessingPipeline
    ) -> None:
        super().__init__(parent, imported_table, pipeline, change_log_line_count=4)
        self.setWindowTitle("Computed Columns and Filters")
        self._entries = [
            *(
                _FormulaEntry(False, formula.text, formula.name, formula.is_severity, formula.name)
                for formula in pipeline.formulas
            ),
            *(_FormulaEntry(True, text) for text in pipeline.filters),
        ] or [_FormulaEntry(is_filter=False)]
        self._entry_by_step: dict[Formula | str, _FormulaEntry] = {}
        self._source_columns: list[str] = [] if pipeline.pivot else list(imported_table.columns)

        self.entry_list = QListWidget()
        self.entry_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.add_column_button = QPushButton("Add &Column", autoDefault=False)
        self.add_filter_button = QPushButton("Add F&ilter", autoDefault=False)
        self.remove_button = QPushButton("&Remove", autoDefault=False)
        self.name_edit = QLineEdit(placeholderText="With its unit: Total reserve [Mvar]")
        self.formula_edit = QLineEdit()
        self.severity_checkbox = QCheckBox("This column is a &severity")
        self.search_edit = QLineEdit(placeholderText="Search the columns", clearButtonEnabled=True)
        self.column_list = QListWidget()
        self._build_layout()

        self.entry_list.currentRowChanged.connect(self._show_current_entry)
        self.add_column_button.clicked.connect(self._add_column)
        self.add_filter_button.clicked.connect(self._add_filter)
        self.remove_button.clicked.connect(self._remove_current_entry)
        self.name_edit.textEdited.connect(self._on_entry_edited)
        self.formula_edit.textEdited.connect(self._on_entry_edited)
        self.severity_checkbox.clicked.connect(self._on_entry_edited)
        self.search_edit.textChanged.connect(self._populate_column_list)
        self.column_list.itemClicked.connect(self._insert_column)
        self._populate_entry_list(0)
        # The preview and message depend on the selected entry.
        self.entry_list.currentRowChanged.connect(self._schedule_preview)
        self.name_edit.setFocus()
        if pipeline.pivot:
            self._fields_widget.setEnabled(False)
            task = partial(pivot_table, imported_table, pipeline.pivot)
            self._job_runner.start(task, self._on_reshaped, self._show_error)
        else:
            self._start_preview()

    def _build_layout(self) -> None:
        button_row = build_hbox(self.add_column_button, self.add_filter_button, self.remove_button)
        entries_layout = build_vbox(build_heading("Columns and filters"), self.entry_list, button_row)
        self._form = QFormLayout()
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.addRow("&Name:", self.name_edit)
        self._form.addRow("&Formula:", self.formula_edit)
        self._heading_label = TextLabel(bold=True)
        editor_layout = build_vbox(
            self._heading_label,
            self._form,
            self.message_label,
            self.severity_checkbox,
            None,
            HintLabel(_SYNTAX_HELP),
        )
        columns_layout = build_vbox(
            build_heading("Click a column to insert it"), self.search_edit, self.column_list
        )
        top_row = build_hbox(entries_layout, editor_layout, columns_layout, spacing=10)
        for index, stretch in enumerate((1, 2, 1)):
            top_row.setStretch(index, stretch)
        self._fields_widget = wrap_layout(top_row)
        self._fields_widget.setFixedHeight(self.fontMetrics().height() * 14)
        layout_items = self._fields_widget, self.summary_label, self.preview, self._build_button_row()
        self.setLayout(build_vbox(*layout_items, stretch=self.preview, margin=10))
        self.resize(1120, 650)

    @property
    def _current_entry(self) -> _FormulaEntry | None:
        index = self.entry_list.currentRow()
        return self._entries[index] if 0 <= index < len(self._entries) else None

    def _get_available_columns(self, entry: _FormulaEntry | None) -> list[str]:
        """Return the column names that `entry` may reference, earlier computed columns first."""
        earlier_entries = self._entries[: self._entries.index(entry)] if entry else []
        return [
            *(other_entry.reference_name for other_entry in earlier_entries if other_entry.reference_name),
            *self._source_columns,
        ]

    def _on_reshaped(self, reshaped: PivotResult) -> None:
        self._source_columns = list(reshaped.table.columns)
        self._fields_widget.setEnabled(True)
        self.name_edit.setFocus()
        self._populate_column_list()
        self._start_preview()

    def _populate_entry_list(self, current_index: int) -> None:
        self.entry_list.clear()
        self.entry_list.addItems([entry.title for entry in self._entries])
        self.entry_list.setCurrentRow(current_index)
        self._show_current_entry()

    @Slot()
    def _show_current_entry(self) -> None:
        entry = self._current_entry or _FormulaEntry(is_filter=False)
        for widget in (self.name_edit, self.formula_edit, self.severity_checkbox, self.remove_button):
            widget.setEnabled(self._current_entry is not None)
        self._heading_label.setText(
            "Keep the rows where this is true" if entry.is_filter else "Computed column"
        )
        self._form.setRowVisible(self.name_edit, not entry.is_filter)
        self.severity_checkbox.setVisible(not entry.is_filter)
        self.name_edit.setText(entry.name)
        self.severity_checkbox.setChecked(entry.is_severity)
        self.formula_edit.setText(entry.text)
        self.formula_edit.setPlaceholderText(
            "Load [MW] > 900 and Line 5-8 is in"
            if entry.is_filter
            else "Margin before [MW] - Margin after [MW]"
        )
        self._populate_column_list()

    @Slot()
    def _populate_column_list(self) -> None:
        search_terms = self.search_edit.text().casefold().split()
        names = self._get_available_columns(self._current_entry)
        self.column_list.clear()
        self.column_list.addItems(
            [name for name in names if all(term in name.casefold() for term in search_terms)]
        )

    @Slot(QListWidgetItem)
    def _insert_column(self, item: QListWidgetItem) -> None:
        if self._current_entry:
            self.formula_edit.insert(quote_name(item.text()))
            self._on_entry_edited()
            self.formula_edit.setFocus(Qt.FocusReason.OtherFocusReason)

    @Slot()
    def _add_column(self) -> None:
        index = sum(not entry.is_filter for entry in self._entries)
        self._entries.insert(index, _FormulaEntry(is_filter=False))
        self._populate_entry_list(index)
        self.name_edit.setFocus()

    @Slot()
    def _add_filter(self) -> None:
        self._entries.append(_FormulaEntry(is_filter=True))
        self._populate_entry_list(len(self._entries) - 1)
        self.formula_edit.setFocus()

    @Slot()
    def _remove_current_entry(self) -> None:
        index = self.entry_list.currentRow()
        del self._entries[index]
        self._populate_entry_list(min(index, len(self._entries) - 1))
        self._schedule_preview()

    @Slot()
    def _on_entry_edited(self) -> None:
        """Copy the fields into the current entry and schedule a preview."""
        if entry := self._current_entry:
            entry.name = self.name_edit.text().strip()
            entry.text = self.formula_edit.text()
            entry.is_severity = self.severity_checkbox.isChecked()
            self._propagate_rename(entry)
            for index, listed_entry in enumerate(self._entries):
                self.entry_list.item(index).setText(listed_entry.title)
            self._schedule_preview()

    def _propagate_rename(self, entry: _FormulaEntry) -> None:
        """Update references to `entry` in later entries, unless its new name is empty or already in use."""
        if not entry.name or entry.name in [
            *self._source_columns,
            *(other_entry.reference_name for other_entry in self._entries),
        ]:
            return
        for later_entry in self._entries[self._entries.index(entry) + 1 :]:
            with suppress(FormulaError):  # the formula may be incomplete
                later_entry.text = normalize_formula(
                    later_entry.text,
                    self._get_available_columns(later_entry),
                    {entry.reference_name: entry.name},
                )
        entry.reference_name = entry.name

    def _build_pipeline(self) -> PreprocessingPipeline:
        """Return the pipeline with the non-empty entries; raise InputError for the first syntax error."""
        self._entry_by_step = {}
        steps: list[Formula | str] = []
        for entry in self._entries:
            if not (entry.name or entry.text.strip()):
                continue
            text = entry.text
            available_columns = self._get_available_columns(entry)
            error_message = None
            try:
                parse_formula(text, available_columns)
                text = normalize_formula(text, available_columns)
            except FormulaError as error:
                error_message = str(error)
            steps.append(text if entry.is_filter else Formula(entry.name, text, entry.is_severity))
            self._entry_by_step[steps[-1]] = entry
            if error_message:
                raise PipelineEntryError(steps[-1], error_message)
        # Drop the role overrides of removed or changed formulas: they would overrule the severity checkbox,
        # or apply to a later column with the same name.
        severity_flags = {
            (formula.name, formula.is_severity) for formula in steps if isinstance(formula, Formula)
        }
        changed_names = {
            formula.name
            for formula in self._original_pipeline.formulas
            if (formula.name, formula.is_severity) not in severity_flags
        }
        roles = {
            name: role for name, role in self._original_pipeline.roles.items() if name not in changed_names
        }
        return replace(self._original_pipeline.with_entries(steps), roles=roles)

    def _get_leading_columns(self) -> list[str]:
        """Return the outputs and inputs of all entries, those of the current entry first."""
        names: list[str] = []
        for step in sorted(
            self.pipeline.entries, key=lambda step: self._entry_by_step[step] is not self._current_entry
        ):
            names += [*([step.name] if isinstance(step, Formula) else []), *list_entry_inputs(step)]
        return names

    def _show_error(self, error: InputError) -> None:
        super()._show_error(error)
        if (
            isinstance(error, PipelineEntryError)
            and self._entry_by_step.get(error.entry) is self._current_entry
        ):
            self.message_label.show_error(error.cause)
