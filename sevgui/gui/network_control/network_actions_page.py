"""Page that finds remedial actions on the study's network, and shows their simulated effect."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSplitter

from sevgui.assessment.security.simulated_verdicts import combine_model_results
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.control.controls import CONTROL_LABELS, NetworkControl
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.network_control.state_loading import show_resolved_state
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.checklist_dialog import ChecklistDialog
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.gui.widgets.read_only_table import ReadOnlyTable, TableCell
from sevgui.progress import ProgressCallback
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.state_origin import StateOrigin
from sevgui.workflows.network.network_actions import (
    ControlSelection,
    NetworkAction,
    NetworkActionReport,
    find_network_actions,
    list_effect_rows,
    list_network_controls,
    save_action_case,
)
from sevgui.workflows.network.state_editing import require_network, resolve_solved_state

_READY_TEXT = "Choose the controls and press Find. The criteria are those of the Ranking tab."
_NO_STATE_TEXT = "Enter a state in the panel on the right, or double-click a row in the Data tab."


class NetworkActionsPage(WorkspacePanel):
    """Search for verified remedial actions with the chosen controls; apply one, or save it as a case."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.study_changed, workspace.state_changed)
        self.report: NetworkActionReport | None = None
        self._inputs: tuple[object, ...] = ()
        self._selection = ControlSelection()
        self._previous_state: tuple[OperatingState | None, str, StateOrigin | None] = ({}, "", None)
        self._applied_origin: StateOrigin | None = None
        self._job_runner = JobRunner(self)
        self._job_runner.busy_changed.connect(self._update_buttons)
        self.kind_boxes = {kind: QCheckBox(label) for kind, label in CONTROL_LABELS.items()}
        for check_box in self.kind_boxes.values():
            check_box.setChecked(True)
            check_box.toggled.connect(self._on_kinds_toggled)
        self.equipment_button = build_button(
            "Equipment…", self._list_controls, "Choose which equipment may move"
        )
        self.find_button = build_button("Find", self._find_actions, "Find actions, and simulate each one")
        self.summary_label = TextLabel()
        self.error_label = MessageLabel()
        self.actions_table = ReadOnlyTable("Verified remedial actions")
        self.actions_table.currentCellChanged.connect(self._show_selected_action)
        self.changes_table = ReadOnlyTable("Changes of the selected action")
        self.effects_table = ReadOnlyTable("Simulated effect on each contingency")
        self.revert_button = build_button("Revert", self._revert_action)
        self.save_button = build_button(
            "Save as Case…", self._prompt_save_case, "Write the result as a MATPOWER case"
        )
        self.apply_button = build_button(
            "Apply to the State", self._apply_action, "Show the result in the state panel"
        )
        action_splitter = QSplitter(childrenCollapsible=False)
        action_splitter.addWidget(self.actions_table)
        action_splitter.addWidget(self.changes_table)
        action_splitter.setSizes([260, 400])
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(action_splitter)
        splitter.addWidget(self.effects_table)
        splitter.setSizes([200, 240])
        self.selection_label = HintLabel()
        self.setLayout(
            build_vbox(
                build_hbox(*self.kind_boxes.values(), None, spacing=10),
                build_hbox(
                    self.selection_label,
                    self.equipment_button,
                    self.find_button,
                    stretch=self.selection_label,
                ),
                self.summary_label,
                self.error_label,
                JobProgressBar(self._job_runner),
                splitter,
                build_hbox(None, self.revert_button, self.save_button, self.apply_button),
                stretch=splitter,
                margin=6,
            )
        )

    def refresh(self) -> None:
        """Discard the results if anything that they depend on has changed."""
        workspace = self.workspace
        study = workspace.study
        inputs = (study.network, study.assessment_settings, workspace.state, self._selection)
        if inputs != self._inputs:
            self._inputs = inputs
            self._job_runner.cancel()
            self._show_report(None)
        text = "Load is shed only if nothing else suffices."
        if excluded_names := self._selection.excluded_names:
            text += f" Excluded: {format_count(len(excluded_names), 'control')}."
        self.selection_label.setText(text)
        self._update_buttons()

    def _get_selected_action(self) -> NetworkAction | None:
        row_index = self.actions_table.currentRow()
        return self.report.actions[row_index] if self.report and row_index >= 0 else None

    def _update_buttons(self) -> None:
        can_search = bool(self.workspace.state) and not self._job_runner.is_busy
        self.find_button.setEnabled(can_search)
        self.equipment_button.setEnabled(can_search)
        for button in (self.save_button, self.apply_button):
            button.setEnabled(self._get_selected_action() is not None)
        origin = self.workspace.state_origin
        self.revert_button.setVisible(origin is not None and origin is self._applied_origin)

    def _on_kinds_toggled(self) -> None:
        kinds = frozenset(kind for kind, check_box in self.kind_boxes.items() if check_box.isChecked())
        self._selection = replace(self._selection, kinds=kinds)
        self.invalidate()

    def _list_controls(self) -> None:
        study = self.workspace.study
        resolve = partial(
            resolve_solved_state, study, self.workspace.state or {}, self.workspace.state_origin
        )
        self._job_runner.start(
            lambda progress: list_network_controls(require_network(study), resolve(progress).solved),
            self._show_equipment_dialog,
            self._show_error,
        )

    def _show_equipment_dialog(self, controls: list[NetworkControl]) -> None:
        labels = {
            control.name: CONTROL_LABELS[control.kind]
            for control in controls
            if control.kind in self._selection.kinds
        }

        def store_exclusions(dialog: ChecklistDialog) -> None:
            excluded_names = (self._selection.excluded_names | set(labels)) - set(
                dialog.name_list.get_checked_names()
            )
            self._selection = replace(self._selection, excluded_names=excluded_names)
            self.invalidate()

        checked_names = set(labels) - self._selection.excluded_names
        hint = "Check what a remedial action may change."
        show_dialog(
            ChecklistDialog(self, "Equipment", hint, list(labels), checked_names, labels), store_exclusions
        )

    def _find_actions(self) -> None:
        study = self.workspace.study
        state = self.workspace.state or {}
        origin = self.workspace.state_origin
        selection = self._selection

        def find_actions(progress: ProgressCallback) -> NetworkActionReport:
            return find_network_actions(
                study, resolve_solved_state(study, state, origin, progress), selection, progress
            )

        self._show_report(None)
        self._job_runner.start(find_actions, self._show_report, self._show_error)

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))

    def _show_report(self, report: NetworkActionReport | None) -> None:
        self.report = report
        self.error_label.clear()
        idle_text = _READY_TEXT if self.workspace.state else _NO_STATE_TEXT
        self.summary_label.setText(report.summary if report else idle_text)
        rows = [[action.title.replace("; ", "\n")] for action in report.actions] if report else []
        self.actions_table.set_contents(["Action"], rows, 0 if rows else -1)
        self._show_selected_action()

    def _show_selected_action(self) -> None:
        action = self._get_selected_action()
        self.changes_table.set_contents(["Control", "Before", "After"], action.change_rows if action else [])
        headers = ["Contingency", "Quantity", "Required", "Before (simulated)"]
        if action:
            headers.append("After (simulated)")
        rows: list[list[TableCell | str]] = []
        effect_rows = (
            list_effect_rows(require_network(self.workspace.study), self.report, action)
            if self.report
            else []
        )
        for texts, is_secure in effect_rows:
            cells: list[TableCell | str] = [*texts]
            if not is_secure:
                cells[3] = TableCell(
                    f"{texts[3]}: insecure", get_color=lambda colors: colors.error, is_bold=True
                )
            rows.append(cells)
        self.effects_table.set_contents(headers, rows)
        self._update_buttons()

    def _apply_action(self) -> None:
        workspace = self.workspace
        if action := self._get_selected_action():
            self._previous_state = (workspace.state, workspace.state_source, workspace.state_origin)
            source = f"{action.resolved.name or 'The state'}, with a remedial action ({action.title})"
            study = workspace.study
            simulated = combine_model_results(require_network(study), study.models, action.results)
            show_resolved_state(workspace, action.resolved, source, simulated)
            self._applied_origin = workspace.state_origin

    def _revert_action(self) -> None:
        self.workspace.set_state(*self._previous_state)

    def _prompt_save_case(self) -> None:
        if action := self._get_selected_action():
            name = f"{Path(action.resolved.name).stem or self.workspace.name}_secured.m"
            prompt_save_path(
                self, "Save as Case", name, {".m": "MATPOWER case"}, partial(self._save_case, action)
            )

    def _save_case(self, action: NetworkAction, path: Path) -> None:
        self.workspace.run_job(
            lambda _: save_action_case(action, path),
            lambda _: self.workspace.status_message_posted.emit(f'Saved "{path.name}".'),
            self._show_error,
        )
