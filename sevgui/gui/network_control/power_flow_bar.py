"""The part of the state panel that solves the power flow again after an edit."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from sevgui.assessment.security.margins import find_margin_column
from sevgui.assessment.stale_margin import withhold_verdicts
from sevgui.assessment.state_source import describe_edited_source
from sevgui.errors import InputError
from sevgui.grid.control.column_edits import NoSolutionError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.checklist_dialog import ChecklistDialog
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_tool_button, build_vbox
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.progress import ProgressCallback
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.state_origin import StateOrigin
from sevgui.workflows.network.state_editing import (
    list_edited_columns,
    list_equipment_statuses,
    resolve_panel_state,
    resolve_solved_state,
)

_SOLVE_DELAY_MS = 400  # after the last keystroke
_NO_SOLUTION_REASON = "The edited state has no power flow solution"


class PowerFlowBar(QWidget):
    """Solves each edit of a state that has an origin in the network. Hidden if the study has no network."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._handled_state: OperatingState | None = None
        self._handled_origin: StateOrigin | None = None
        self._job_runner = JobRunner(self)
        self._solve_timer = QTimer(self, singleShot=True, interval=_SOLVE_DELAY_MS)
        self._solve_timer.timeout.connect(self._solve_state)
        self.status_label = HintLabel()
        self.error_label = MessageLabel()
        self.solve_button = build_tool_button(
            "Solve", self._solve_state, "Solve the power flow that these values fix"
        )
        self.switch_button = build_tool_button(
            "Switch…", self._list_equipment, "Switch any line, transformer, unit or shunt in or out"
        )
        buttons_layout = build_hbox(
            self.status_label, self.solve_button, self.switch_button, stretch=self.status_label, spacing=4
        )
        self.setLayout(build_vbox(buttons_layout, self.error_label, spacing=2))
        self.hide()
        workspace.state_changed.connect(self._on_state_changed)
        workspace.study_changed.connect(self._on_state_changed)

    def _on_state_changed(self) -> None:
        """Schedule a power flow if the state now differs from its origin."""
        workspace = self._workspace
        state = workspace.state if workspace.has_network else None
        origin = workspace.state_origin
        if state == self._handled_state and origin is self._handled_origin:
            return
        self._handled_state = state
        self._handled_origin = origin
        self._job_runner.cancel()
        self._solve_timer.stop()
        self.error_label.clear()
        self.setVisible(workspace.has_network and state != {})
        self.solve_button.setVisible(origin is None)
        self.switch_button.setEnabled(bool(state))
        if not state or origin is None:
            self.status_label.setText("Not solved on the network.")
        elif list_edited_columns(state, origin):
            self.status_label.setText("Solving the power flow…")
            self._solve_timer.start()
        else:
            self.status_label.setText(
                "Power flow solved." if origin.edits else "Each edit is solved on the network."
            )
            margin_column = find_margin_column(workspace.study) or ""
            if state != origin.values and state.get(margin_column) == origin.values.get(margin_column):
                self._solve_timer.start()  # an edit was reversed, so the margin is no longer stale

    def _solve_state(self, switching: Mapping[str, str] | None = None) -> None:
        workspace = self._workspace
        if workspace.has_network and workspace.state:
            self.error_label.clear()
            self.status_label.setText("Solving the power flow…")
            task = partial(
                resolve_panel_state,
                workspace.study,
                workspace.state,
                workspace.state_origin,
                switching=switching,
            )
            self._job_runner.start(task, self._on_solved, partial(self._on_failed, bool(switching)))

    def _on_solved(self, origin: StateOrigin) -> None:
        source = self._workspace.state_source
        self._workspace.set_state(
            origin.values, describe_edited_source(source) if origin.edits else source, origin
        )

    def _on_failed(self, is_switching: bool, error: InputError) -> None:
        """Show `error`. A state without a solution loses its verdicts; failed switching is not made."""
        workspace = self._workspace
        self.status_label.setText("Nothing was switched." if is_switching else "Not solved.")
        self.error_label.show_error(str(error))
        if isinstance(error, NoSolutionError) and workspace.state and not is_switching:
            self._handled_state = withhold_verdicts(workspace.state, _NO_SOLUTION_REASON)
            workspace.set_state(self._handled_state, workspace.state_source, workspace.state_origin)

    def _list_equipment(self) -> None:
        study = self._workspace.study
        state = self._workspace.state or {}
        origin = self._workspace.state_origin

        def list_statuses(progress: ProgressCallback) -> dict[str, bool]:
            return list_equipment_statuses(study, resolve_solved_state(study, state, origin, progress))

        self._solve_timer.stop()
        self._job_runner.start(list_statuses, self._show_switching_dialog, partial(self._on_failed, False))

    def _show_switching_dialog(self, statuses: dict[str, bool]) -> None:
        def switch_equipment(dialog: ChecklistDialog) -> None:
            checked_names = set(dialog.name_list.get_checked_names())
            changed_names = [name for name, is_in in statuses.items() if is_in != (name in checked_names)]
            self._solve_state({name: "out" if statuses[name] else "in" for name in changed_names})

        in_service_names = [name for name, is_in in statuses.items() if is_in]
        hint = "Ticked equipment is in service. The power flow is solved with your changes."
        dialog = ChecklistDialog(self, "Switch Equipment", hint, list(statuses), in_service_names)
        show_dialog(dialog, switch_equipment)
