"""Page that finds the smallest remedial actions for a limit and shows their effect on all contingencies."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QSplitter, QTabWidget, QWidget

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.remedial_actions import (
    REMEDIAL_ACTION_CAVEAT,
    RemedialAction,
    RemedialActionSearch,
    find_remedial_actions,
    list_control_candidates,
)
from sevgui.assessment.state_comparison import StateComparison, compare_states
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.gui.assessment.assessment_panel import AssessmentPanel
from sevgui.gui.assessment.prediction_cells import build_prediction_cell
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.checkable_list import CheckableList
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.live_number_edit import LiveNumberEdit, build_field_label
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.gui.widgets.read_only_table import ReadOnlyTable, TableCell
from sevgui.progress import ProgressCallback
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument

_HEADERS = ["Change", "Region", "Estimate after (tree)", "Effect on the pre-\ncontingency margin"]
_MARGIN_CHANGE_TOOLTIP = "A cautious estimate, from the table, of the change in the pre-contingency margin"


class ControlSelectionDialog(QDialog):
    """Dialog for selecting the attributes that an operator can control."""

    def __init__(self, parent: QWidget, study: StudyDocument) -> None:
        super().__init__(parent)
        self.setWindowTitle("Controls")
        self.control_list = CheckableList()
        available_controls = list_control_candidates(study)
        self.control_list.set_names(
            list(available_controls), study.assessment_settings.controls, available_controls
        )
        button_box = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        hint_label = TextLabel("Check what an operator can set: a bank, a unit's output, a set-point.")
        self.setLayout(
            build_vbox(
                hint_label, self.control_list, button_box, stretch=self.control_list, margin=12, spacing=8
            )
        )
        self.resize(540, 520)


class RemedialActionsPage(AssessmentPanel):
    """Search for remedial actions that bring the operating state within a limit, and apply or revert one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.search_result: RemedialActionSearch | None = None
        self._severity = ""
        # saved when a remedial action is applied
        self._previous_state_and_source: tuple[OperatingState, str] = ({}, "")
        self._applied_state: OperatingState | None = None
        self._details_runner = JobRunner(self)
        self.limit_edit = LiveNumberEdit()
        self.limit_edit.textEdited.connect(self._on_limit_edited)
        self._limit_caption = build_field_label("", self.limit_edit)
        self._unit_label = TextLabel()
        self.controls_button = build_button(
            "Controls…", self._open_controls_dialog, "Mark what can be changed"
        )
        self.context_label = HintLabel()
        self.error_label = MessageLabel()
        self.actions_table = ReadOnlyTable("Remedial actions, smallest change first")
        self.actions_table.currentCellChanged.connect(self._update_details)
        self.effects_table = ReadOnlyTable("Effect on each contingency")
        self.nearest_table = ReadOnlyTable("Nearest learning states")
        self.details_tabs = QTabWidget(documentMode=True)
        self.details_tabs.addTab(self.effects_table, "Effect on Each Contingency")
        self.details_tabs.addTab(self.nearest_table, "Nearest Learning States")
        self.apply_button = build_button(
            "Apply to the State", self._apply_selected_action, "Make this change in the state panel"
        )
        self.revert_button = build_button("Revert", self._revert_action)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.actions_table)
        splitter.addWidget(self.details_tabs)
        splitter.setSizes([200, 220])
        limit_layout = build_hbox(
            self._limit_caption, self.limit_edit, self._unit_label, None, self.controls_button
        )
        caveat_label = TextLabel(REMEDIAL_ACTION_CAVEAT, scale=0.92)
        buttons_layout = build_hbox(caveat_label, self.revert_button, self.apply_button, stretch=caveat_label)
        self.set_content(
            build_vbox(
                limit_layout,
                self.context_label,
                self.error_label,
                splitter,
                buttons_layout,
                stretch=splitter,
                margin=6,
            )
        )

    def refresh(self) -> None:
        self.job_runner.cancel()
        self._show_remedial_actions(None)
        if not (model_and_state := self.require_model_and_state()):
            return
        (model, state), assessment_settings = model_and_state, self.workspace.study.assessment_settings
        limit = assessment_settings.limits.get(model.severity)
        if model.severity != self._severity:
            self.limit_edit.clear()
        if limit is not None or not self.limit_edit.error_message:
            self.limit_edit.sync_value(limit)
        self._severity = model.severity
        self._limit_caption.setText(
            f"Keep the whole interval {'over' if model.settings.low_is_severe else 'under'}"
        )
        self._unit_label.setText(model.formatter.unit)
        controls_text = format_quoted_list(assessment_settings.controls, 3) or "none"
        self.context_label.setText(f"For {get_contingency_name(model.severity)}. Controls: {controls_text}.")
        self.revert_button.setVisible(state == self._applied_state)
        if self.limit_edit.error_message:
            self.error_label.show_error(self.limit_edit.error_message)
        elif limit is None:
            self.error_label.show_warning(
                "Enter the limit."
                if assessment_settings.controls
                else "Enter the limit, and mark the controls."
            )
        else:
            controls = [name for name in assessment_settings.controls if name in model.dataset.domains]
            self.job_runner.start(
                partial(find_remedial_actions, model, state, limit, controls, study=self.workspace.study),
                self._show_remedial_actions,
                self._on_error,
            )

    def _show_remedial_actions(self, search_result: RemedialActionSearch | None) -> None:
        self.search_result = search_result
        self.error_label.show_warning(
            (search_result.no_action_reason or search_result.margin_note) if search_result else ""
        )
        rows = (
            [_build_action_row(search_result, remedial_action) for remedial_action in search_result.actions]
            if search_result
            else []
        )
        self.actions_table.set_contents(_HEADERS, rows, 0 if rows else -1)
        self._update_details()

    def _on_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))

    def _get_selected_action(self) -> RemedialAction | None:
        row_index = self.actions_table.currentRow()
        return self.search_result.actions[row_index] if self.search_result and row_index >= 0 else None

    def _update_details(self) -> None:
        """Start computing the selected action's side effects and nearest learning states."""
        self._details_runner.cancel()
        self.effects_table.set_contents([], [])
        self.nearest_table.set_contents([], [])
        search_result = self.search_result
        remedial_action = self._get_selected_action()
        state = self.workspace.state
        self.apply_button.setEnabled(bool(remedial_action and remedial_action.changes))
        if search_result and remedial_action and state and (ranker := self.request_ranker()):

            def compute_details(progress: ProgressCallback) -> tuple[StateComparison, list[list[str]]]:
                return compare_states(
                    ranker, [state, remedial_action.state], progress
                ), search_result.format_nearest_states(remedial_action)

            self._details_runner.start(
                compute_details, partial(self._show_details, remedial_action), self._on_error
            )

    def _show_details(self, action: RemedialAction, result: tuple[StateComparison, list[list[str]]]) -> None:
        """Fill the effects table, worsened contingencies first, and the table of nearest learning states."""
        comparison, (headers, *nearest_rows) = result
        rows = []
        for severity, (before, after) in comparison.entries.items():
            is_worse = after.severity_key > before.severity_key
            change_cell = TableCell(
                after.describe_change_from(before),
                get_color=(lambda colors: colors.error) if is_worse else None,
            )
            cells = (build_prediction_cell(entry.model, entry) for entry in (before, after))
            margin_change = action.estimate_post_margin_change(before, after)
            # A fall within the tree's typical error is not marked, since the estimate is a cautious one.
            loses_margin = margin_change < -(after.model.scores.rmse if after.model.scores else 0.0)
            sign_text = "+" if margin_change > 0 else ""
            margin_cell = TableCell(
                sign_text + after.model.formatter(margin_change),
                get_color=(lambda colors: colors.error) if loses_margin else None,
            )
            row = [TableCell(get_contingency_name(severity)), *cells, change_cell, margin_cell]
            rows.append((not (is_worse or loses_margin), row))
        rows.sort(key=lambda keyed_row: keyed_row[0])
        self.effects_table.set_contents(
            ["Contingency", "Now (tree)", "After", "Change", "Effect on the post-\ncontingency margin"],
            [cells for _, cells in rows],
        )
        self.nearest_table.set_contents(headers, nearest_rows)

    def _on_limit_edited(self) -> None:
        """Store the typed limit for the current severity, or remove it if the text is empty or invalid."""
        assessment_settings = self.workspace.study.assessment_settings
        limits = {
            severity: limit
            for severity, limit in assessment_settings.limits.items()
            if severity != self._severity
        }
        if (limit := self.limit_edit.valid_value) is not None:
            limits[self._severity] = limit
        self.edit_assessment_settings(replace(assessment_settings, limits=limits), "Limit", merge=True)
        self.invalidate()

    def _open_controls_dialog(self) -> None:
        show_dialog(ControlSelectionDialog(self, self.workspace.study), self._on_controls_selected)

    def _on_controls_selected(self, dialog: ControlSelectionDialog) -> None:
        self.edit_assessment_settings(
            replace(
                self.workspace.study.assessment_settings,
                controls=tuple(dialog.control_list.get_checked_names()),
            ),
            "Controls",
        )

    def _apply_selected_action(self) -> None:
        workspace = self.workspace
        if remedial_action := self._get_selected_action():
            self._previous_state_and_source = (workspace.state or {}, workspace.state_source)
            self._applied_state = remedial_action.state
            workspace.set_state(remedial_action.state, f"{workspace.state_source}, with a remedial action")

    def _revert_action(self) -> None:
        self.workspace.set_state(*self._previous_state_and_source)


def _build_action_row(
    search_result: RemedialActionSearch, remedial_action: RemedialAction
) -> list[TableCell | str]:
    """Return the table cells of `remedial_action`: its changes, region, prediction and change of margin."""
    model = search_result.model
    node = remedial_action.new_estimate.node
    region_text = f"{model.get_region_number(node)} ({format_count(model.tree['count'][node], 'state')})"
    return [
        "\n".join(search_result.format_changes(remedial_action)),
        region_text,
        build_prediction_cell(model, remedial_action.new_estimate),
        TableCell(search_result.format_margin_change(remedial_action), _MARGIN_CHANGE_TOOLTIP),
    ]
