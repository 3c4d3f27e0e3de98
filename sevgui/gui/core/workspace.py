"""The state that the window and its panels share: the study, its undo history and the selection."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from sevgui.errors import InputError
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.scheduler import RefreshScheduler
from sevgui.progress import ProgressCallback

if TYPE_CHECKING:  # not imported at run time, so that the window appears sooner
    from sevgui.grid.verification.resolved_state import ResolvedState
    from sevgui.grid.verification.study_network import SimulatedSeverity, StudyNetwork
    from sevgui.model.severity_model import SeverityModel
    from sevgui.study.assessment_settings import OperatingState
    from sevgui.study.document import StudyDocument
    from sevgui.study.state_origin import StateOrigin

_MAX_UNDO_STEPS = 100


@dataclass(frozen=True)
class _HistoryEntry:
    """One step of the undo history."""

    study: StudyDocument
    severity: str | None
    undo_label: str  # names the edit that produced it


@dataclass(frozen=True, eq=False)
class StateVerification:
    """The simulated severities of an operating state."""

    network: StudyNetwork
    state: OperatingState
    resolved: ResolvedState
    simulated: Mapping[str, SimulatedSeverity]


class Workspace(QObject):
    """The shared GUI state.

    Panels read it, call its methods and connect to its signals; they never call each other.
    """

    study_changed = Signal()  # after any edit, undo or save
    table_changed = Signal()  # the table or its roles
    model_changed = Signal()  # the selected severity, its model or its pruned size
    node_changed = Signal()
    state_changed = Signal()
    highlights_changed = Signal()
    show_rows_requested = Signal(object, str)  # (row indices, title) for the Data tab
    show_node_requested = Signal(int)  # node for the Tree tab
    load_row_requested = Signal(int)  # row index for the state panel
    action_requested = Signal(object)  # ActionId; emitted by request_action
    status_message_posted = Signal(str)  # text for the status bar

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.job_runner = JobRunner(self)
        self.scheduler = RefreshScheduler(self)
        self.name = ""
        self.path: Path | None = None
        self.file_revision = ""  # of the file at `path`, when it was opened or last saved
        self.severity: str | None = None
        self.node = 0
        self.state: OperatingState | None = {}  # None while a field's text is not a valid number
        self.state_source = ""
        self.state_origin: StateOrigin | None = None
        self.last_verification: StateVerification | None = None
        self.highlighted_nodes: frozenset[int] = frozenset()
        self._history: list[_HistoryEntry] = []
        self._history_index = -1
        self._saved_study: StudyDocument | None = None

    @property
    def is_open(self) -> bool:
        return bool(self._history)

    @property
    def study(self) -> StudyDocument:
        return self._history[self._history_index].study

    @property
    def model(self) -> SeverityModel | None:
        """The model of the selected severity, or None."""
        return self.study.models.get(self.severity or "") if self.is_open else None

    @property
    def has_network(self) -> bool:
        return self.is_open and self.study.network is not None

    @property
    def verification(self) -> StateVerification | None:
        """`last_verification` if it is for the present state and network, else None."""
        verification = self.last_verification
        if verification and self.is_open and verification.network is self.study.network:
            return verification if verification.state == self.state else None
        return None

    @property
    def is_modified(self) -> bool:
        return self.is_open and self.study is not self._saved_study

    @property
    def undo_text(self) -> str:
        """The label of the edit that undo reverts, or ""."""
        return self._history[self._history_index].undo_label if self._history_index > 0 else ""

    @property
    def redo_text(self) -> str:
        """The label of the edit that redo reapplies, or ""."""
        return (
            self._history[self._history_index + 1].undo_label
            if self._history_index + 1 < len(self._history)
            else ""
        )

    def open_study(
        self, study: StudyDocument, name: str, path: Path | None = None, is_saved: bool = False
    ) -> None:
        """Open `study` with a new undo history. `is_saved` means that closing it unedited loses nothing."""
        self.scheduler.begin_time_slice()  # building the page counts against the time slice
        self.name = name
        self.path = path
        self.file_revision = ""
        self._saved_study = study if is_saved else None
        self.state = {}
        self.state_source = ""
        self.state_origin = None
        self._activate_entry(
            [_HistoryEntry(study, next(iter([*study.models, *study.severities]), None), "")], 0, True
        )
        self.state_changed.emit()

    def close_study(self) -> None:
        self.job_runner.cancel()
        self._history = []
        self._history_index = -1
        self._saved_study = None
        self.path = None
        self.severity = None
        self.last_verification = None
        self.study_changed.emit()

    def mark_saved(self, study: StudyDocument, path: Path, file_revision: str) -> None:
        self.file_revision = file_revision
        self.name = path.stem
        self.path = path
        self._saved_study = study
        self.study_changed.emit()

    def commit_study(
        self, study: StudyDocument, undo_label: str, severity: str | None = None, merge: bool = False
    ) -> None:
        """Make `study` current as a new undo step, and select `severity` if given.

        With `merge`, consecutive edits with the same `undo_label` and severity form one step.
        """
        entry = _HistoryEntry(study, severity or self.severity, undo_label)
        current_entry = self._history[self._history_index]
        should_merge = (
            merge
            and (current_entry.undo_label, current_entry.severity) == (undo_label, entry.severity)
            and self.is_modified
        )
        kept_count = self._history_index if should_merge else self._history_index + 1
        earlier_entries = self._history[:kept_count][-_MAX_UNDO_STEPS:]
        self._activate_entry([*earlier_entries, entry], len(earlier_entries), severity=entry.severity)

    def commit_model(self, model: SeverityModel, undo_label: str, merge: bool = False) -> None:
        """Commit the study with `model` replacing the model of its severity."""
        self.commit_study(self.study.with_models([model]), undo_label, model.severity, merge)

    def undo(self) -> None:
        if self.undo_text:
            self._activate_entry(
                self._history, self._history_index - 1, severity=self._history[self._history_index].severity
            )

    def redo(self) -> None:
        if self.redo_text:
            self._activate_entry(self._history, self._history_index + 1)

    def run_job[Result](
        self,
        task: Callable[[ProgressCallback], Result],
        on_done: Callable[[Result], object],
        on_error: Callable[[InputError], object] | None = None,
    ) -> None:
        """Run `task` with progress and Cancel in the status bar.

        If a job is running, post a status message instead, so that a save is never cancelled.
        """
        if self.job_runner.is_busy:
            self.status_message_posted.emit("Another task is running. Wait for it, or cancel it.")
        else:
            self.job_runner.start(task, on_done, on_error)

    def request_action(self, action_id: ActionId) -> None:
        """Trigger a menu action, unless it is disabled."""
        self.action_requested.emit(action_id)

    def select_severity(self, severity: str) -> None:
        if severity != self.severity:
            self._activate_entry(self._history, self._history_index, severity=severity)

    def has_node(self, node: int) -> bool:
        """Return whether the current model displays `node`.

        Panels refresh with a delay, so a click or key press may still refer to a node of the previous tree.
        """
        return self.model is not None and self.model.has_node(node)

    def select_node(self, node: int) -> None:
        if node != self.node and self.has_node(node):
            self.node = node
            self.node_changed.emit()

    def highlight_nodes(self, nodes: Collection[int]) -> None:
        """Highlight `nodes` in the tree until the model changes."""
        self.highlighted_nodes = frozenset(filter(self.has_node, nodes))
        self.highlights_changed.emit()

    def set_state(self, state: OperatingState | None, source: str, origin: StateOrigin | None = None) -> None:
        """Set the operating state. `source` is for display; `origin` links it to the study's network."""
        self.state_origin = origin
        self.state = state
        self.state_source = source
        self.state_changed.emit()

    def _activate_entry(
        self,
        history: list[_HistoryEntry],
        history_index: int,
        is_new_study: bool = False,
        severity: str | None = None,
    ) -> None:
        """Make `history[history_index]` current, update the selection and signal what changed."""
        previous_study, previous_model = (None, None) if is_new_study else (self.study, self.model)
        previous_severity = self.severity
        self._history = history
        self._history_index = history_index
        severities = self.study.severities
        requested_severity = severity or history[history_index].severity
        self.severity = (
            requested_severity if requested_severity in severities else next(iter(severities), None)
        )
        model = self.model
        if model is not previous_model or is_new_study:
            has_same_dataset = model and previous_model and model.dataset is previous_model.dataset
            self.node = (
                previous_model.tree.find_matching_node(self.node, model.tree, model.alpha)
                if model and previous_model and has_same_dataset
                else 0
            )
            self.highlighted_nodes = frozenset()
        if previous_study is None or previous_study.preprocessed is not self.study.preprocessed:
            self.table_changed.emit()
        if model is not previous_model or is_new_study or self.severity != previous_severity:
            self.model_changed.emit()
            self.node_changed.emit()
        self.study_changed.emit()
