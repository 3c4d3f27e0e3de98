"""Input fields for the security criteria: pre-contingency margin, required margin and confidence."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from sevgui.assessment.ranker import ContingencyRanker
from sevgui.assessment.security.criteria import find_required_margin_unit
from sevgui.assessment.stale_margin import is_margin_stale, mark_entered
from sevgui.errors import InputError
from sevgui.gui.assessment.assessment_panel import apply_state_edit
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import MessageLabel
from sevgui.gui.widgets.layout_helpers import build_vbox
from sevgui.gui.widgets.live_number_edit import LiveNumberEdit, build_field_label
from sevgui.study.assessment_settings import AssessmentSettings


class SecurityCriteriaBar(QWidget):
    """Edit the margin column, the operating state's margin, the required margin and the confidence."""

    # Arguments: the assessment settings, the edit's description, and whether consecutive edits merge into one
    # undo step.
    settings_edited = Signal(object, str, bool)
    criteria_validated = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._ranker: ContingencyRanker | None = None
        self._margin_columns = [""]
        self.column_combo = build_combo_box()
        self.column_combo.setToolTip("The pre-contingency margin, from which each severity is subtracted")
        self.column_combo.activated.connect(self._on_column_selected)
        self.margin_edit = LiveNumberEdit()
        self.required_margin_edit = LiveNumberEdit()
        self.confidence_edit = LiveNumberEdit()
        self.margin_edit.textEdited.connect(self._on_margin_edited)
        self.error_label = MessageLabel()
        self.refusal_label = MessageLabel()
        self._required_caption = build_field_label("Required", self.required_margin_edit)
        self.margin_edit_caption = build_field_label("In this state", self.margin_edit)
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setHorizontalSpacing(10)
        grid.setColumnStretch(0, 1)
        for column_index, (caption, field) in enumerate(
            (
                (build_field_label("Margin before the contingency", self.column_combo), self.column_combo),
                (self.margin_edit_caption, self.margin_edit),
                (self._required_caption, self.required_margin_edit),
                (build_field_label("Confidence [%]", self.confidence_edit), self.confidence_edit),
            )
        ):
            grid.addWidget(caption, 0, column_index)
            grid.addWidget(field, 1, column_index)
        for edit in (self.required_margin_edit, self.confidence_edit):
            edit.textEdited.connect(self._on_criteria_edited)
        self.setLayout(build_vbox(grid, self.error_label, self.refusal_label, spacing=3))

    @property
    def is_valid(self) -> bool:
        """Whether the fields are valid, so that the study's assessment settings match what they show."""
        return not self.error_label.text()

    def sync_with_ranker(self, ranker: ContingencyRanker) -> None:
        """Update the fields from `ranker` and the workspace, preserving text that is being typed."""
        assessment_settings = self._workspace.study.assessment_settings
        state = self._workspace.state
        if ranker is not self._ranker:
            self._ranker = ranker
            self._margin_columns = ["", *ranker.margin_columns]
            self.column_combo.clear()
            self.column_combo.addItems(["None", *ranker.margin_columns])
            self.column_combo.setCurrentIndex(self._margin_columns.index(ranker.margin_column or ""))
            criteria = [classifier.criterion for classifier in ranker.classifiers.values()]
            unit = find_required_margin_unit(criteria)
            self._required_caption.setText(f"Required [{unit}]".replace("&", "&&") if unit else "Required")
            self.margin_edit.setPlaceholderText(unit)
            for edit, value in (
                (self.required_margin_edit, assessment_settings.required_margin),
                (self.confidence_edit, 100 * assessment_settings.confidence),
            ):
                edit.setEnabled(ranker.has_criteria)
                if not (edit.hasFocus() and edit.error_message):
                    edit.sync_value(value)
            refusal_reason = next(
                (
                    classifier.no_bound_reason
                    for classifier in ranker.classifiers.values()
                    if classifier.no_bound_reason
                ),
                "",
            )
            self.refusal_label.show_warning(refusal_reason and f"{refusal_reason}.")
        self._parse_criteria()
        self.margin_edit.setEnabled(ranker.margin_column is not None and state is not None)
        is_stale = is_margin_stale(state or {}, ranker.margin_column)
        self.margin_edit_caption.setText("⚠ In this state (stale)" if is_stale else "In this state")
        margin_value = (state or {}).get(ranker.margin_column or "")
        if margin_value is not None or not self.margin_edit.error_message:
            self.margin_edit.sync_value(None if isinstance(margin_value, str) else margin_value)

    def _on_column_selected(self, column_index: int) -> None:
        self.settings_edited.emit(
            replace(
                self._workspace.study.assessment_settings, margin_column=self._margin_columns[column_index]
            ),
            "Margin",
            False,
        )

    def _on_margin_edited(self) -> None:
        """Store the typed margin in the operating state, or remove it if the text is empty or invalid."""
        margin_column = self._margin_columns[self.column_combo.currentIndex()]
        workspace = self._workspace
        state = {
            attribute: value
            for attribute, value in (workspace.state or {}).items()
            if attribute != margin_column
        }
        if (value := self.margin_edit.valid_value) is not None:
            state[margin_column] = value
        apply_state_edit(workspace, mark_entered(state, margin_column))

    def _on_criteria_edited(self) -> None:
        if assessment_settings := self._parse_criteria():
            self.settings_edited.emit(assessment_settings, "Verdict Settings", True)
        self.criteria_validated.emit()

    def _parse_criteria(self) -> AssessmentSettings | None:
        """Return the assessment settings with the typed criteria, or show the error and return None."""
        assessment_settings = self._workspace.study.assessment_settings
        edit = self.required_margin_edit
        try:
            assessment_settings = replace(
                assessment_settings,
                required_margin=edit.parse_required_value("the required post-contingency margin"),
            )
            edit = self.confidence_edit
            assessment_settings = replace(
                assessment_settings, confidence=round(edit.parse_required_value("the confidence") / 100, 12)
            )
        except InputError as error:
            edit.set_error(str(error))
            self.error_label.show_error(str(error))
            return None
        self.error_label.clear()
        return assessment_settings
