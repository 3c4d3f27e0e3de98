"""Page that saves operating states in the study by name and compares them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QListWidget

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.state_comparison import StateComparison, compare_states
from sevgui.assessment.what_if import format_attribute_value
from sevgui.errors import InputError
from sevgui.gui.assessment.assessment_panel import AssessmentPanel
from sevgui.gui.assessment.prediction_cells import build_entry_cell, build_verdict_cell
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.message_boxes import ask_question
from sevgui.gui.widgets.read_only_table import ReadOnlyTable, TableCell
from sevgui.study.assessment_settings import AssessmentSettings

_MAX_DIFFERENCE_COUNT = 200


class NamedStatesPage(AssessmentPanel):
    """Manage the study's named states and compare their predictions and attribute values."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._state_names: list[str] = []
        self.name_edit = QLineEdit(placeholderText="A name for the state in the panel")
        self.name_edit.setAccessibleName("Name of the state")
        self.name_edit.returnPressed.connect(self._save_state)
        self.save_button = build_button("Save State", self._save_state, "Keep the panel's state in the study")
        self.error_label = MessageLabel()
        self.hint_label = HintLabel()
        self.list_widget = QListWidget()
        self.list_widget.setAccessibleName("Named states")
        self.list_widget.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list_widget.setMaximumHeight(4 * self.fontMetrics().height() + 22)
        self.list_widget.itemSelectionChanged.connect(self.invalidate)
        self.list_widget.activated.connect(self._load_selected_state)
        self.use_button = build_button("Use", self._load_selected_state, "Fill the state panel from it")
        self.rename_button = build_button(
            "Rename", self._rename_selected_state, "Give it the name typed above"
        )
        self.delete_button = build_button("Delete", self._delete_selected_states)
        self.comparison_table = ReadOnlyTable("Comparison of the states")
        name_layout = build_hbox(self.name_edit, self.save_button, stretch=self.name_edit)
        buttons_layout = build_vbox(self.use_button, self.rename_button, self.delete_button, spacing=2)
        list_layout = build_hbox(self.list_widget, buttons_layout, stretch=self.list_widget)
        self.set_content(
            build_vbox(
                name_layout,
                self.error_label,
                list_layout,
                self.hint_label,
                self.comparison_table,
                stretch=self.comparison_table,
                margin=6,
            )
        )

    def refresh(self) -> None:
        self.job_runner.cancel()
        self.comparison_table.set_contents([], [])
        if not self.check_has_models():
            return
        saved_states = self.workspace.study.assessment_settings.named_states
        state = self.workspace.state
        if self._state_names != list(saved_states):
            self._state_names = list(saved_states)
            self.list_widget.clear()
            self.list_widget.addItems(self._state_names)
        selected_names = self._get_selected_names()
        self.use_button.setEnabled(len(selected_names) == 1)
        self.rename_button.setEnabled(len(selected_names) == 1)
        self.delete_button.setEnabled(bool(selected_names))
        self.save_button.setEnabled(bool(state))
        self.hint_label.setText(
            "All are compared, unless you select two or more (Ctrl+click)."
            if saved_states
            else "Save a state here, change it in the panel, and see the two side by side."
        )
        named_states = [
            (name, saved_states[name])
            for name in (selected_names if len(selected_names) > 1 else saved_states)
        ]
        if state and all(state != named_state for _, named_state in named_states):
            named_states.insert(0, ("In the panel", state))
        if named_states and (ranker := self.request_ranker()):
            job = partial(compare_states, ranker, [named_state for _, named_state in named_states])
            self.job_runner.start(
                job, partial(self._show_comparison, [name for name, _ in named_states]), self._on_error
            )

    def _show_comparison(self, names: list[str], comparison: StateComparison) -> None:
        rows: list[list[TableCell | str]] = []
        for severity, entries in comparison.entries.items():
            rows.append([get_contingency_name(severity), *map(build_entry_cell, entries)])
            if any(entry.security_result for entry in entries):
                rows.append(
                    [
                        TableCell("    verdict", get_color=lambda colors: colors.muted),
                        *map(build_verdict_cell, entries),
                    ]
                )
        if differences := comparison.differences:
            title = "Differences"
            if len(differences) > _MAX_DIFFERENCE_COUNT:
                title += f" (the first {_MAX_DIFFERENCE_COUNT})"
            rows.append([TableCell(title, is_bold=True), *[""] * len(names)])
        for domain, values in differences[:_MAX_DIFFERENCE_COUNT]:
            rows.append([domain.label, *(format_attribute_value(domain, value) for value in values)])
        self.comparison_table.set_contents(["Contingency", *names], rows)

    def _on_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))

    def _get_selected_names(self) -> list[str]:
        return [
            name
            for row_index, name in enumerate(self._state_names)
            if self.list_widget.item(row_index).isSelected()
        ]

    def _apply_edit(
        self, description: str, transform: Callable[[AssessmentSettings], AssessmentSettings]
    ) -> None:
        """Apply `transform` to the assessment settings as an undoable edit, or show its InputError."""
        try:
            self.edit_assessment_settings(transform(self.workspace.study.assessment_settings), description)
        except InputError as error:
            self._on_error(error)
        else:
            self.error_label.clear()
            self.name_edit.clear()

    def _save_state(self) -> None:
        """Save the operating state under the typed name, asking before replacing an existing state."""
        name = self.name_edit.text().strip()
        state = self.workspace.state or {}
        save_state = partial(
            self._apply_edit,
            "Named State",
            lambda assessment_settings: assessment_settings.with_state(name, state),
        )
        if name in self._state_names:
            ask_question(self, f'There is a state named "{name}". Replace it?', {"&Replace": save_state})
        else:
            save_state()

    def _load_selected_state(self) -> None:
        for name in self._get_selected_names()[:1]:
            self.workspace.set_state(
                dict(self.workspace.study.assessment_settings.named_states[name]), f'The named state "{name}"'
            )

    def _rename_selected_state(self) -> None:
        self._apply_edit(
            "Renaming",
            lambda assessment_settings: assessment_settings.with_state_renamed(
                self._get_selected_names()[0], self.name_edit.text()
            ),
        )

    def _delete_selected_states(self) -> None:
        self._apply_edit(
            "Deletion",
            lambda assessment_settings: assessment_settings.without_states(self._get_selected_names()),
        )
