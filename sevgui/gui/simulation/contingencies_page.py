"""The network dialog's contingency page: a list file or the single outages, ranked and selected."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.lists.contingency_lists import LIST_SUFFIXES
from sevgui.grid.simulation.settings import DEFAULT_WORST_COUNT
from sevgui.grid.states.settings import SamplingSettings
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.simulation.contingency_table import ContingencyTable
from sevgui.gui.simulation.input_fields import UnmatchedEntriesButton, format_file_filter
from sevgui.gui.simulation.notes_view import NotesView
from sevgui.gui.widgets.file_dialogs import prompt_open_paths
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.workflows.simulation.contingency_catalog import (
    ContingencyCatalog,
    RestoredSelection,
    load_catalog,
)
from sevgui.workflows.simulation.contingency_ranking import BaseCaseRanking, rank_candidates
from sevgui.workflows.simulation.simulation_inputs import SimulationScope
from sevgui.workflows.simulation.simulation_setup import ComputingSettings, SimulationSetup
from sevgui.workflows.simulation.state_sources import StateSource

_MAX_PRESELECTED_COUNT = 25  # a list file up to this long is selected whole
_MAX_AUTOMATIC_RANKING_COUNT = 1000


class ContingenciesPage(QWidget):
    """Lists and ranks the candidate contingencies, and selects those to simulate.

    On a small case the worst are selected automatically, until the user changes the selection.
    """

    changed = Signal()
    subsystem_file_requested = Signal()

    def __init__(self, get_computing: Callable[[], ComputingSettings]) -> None:
        super().__init__()
        self._get_computing = get_computing
        self._scope: SimulationScope | None = None
        self._state_source: StateSource = None
        self.sampling = SamplingSettings()
        """Gives the load levels of the next screening."""
        self._case_directory: Path | None = None
        self._pending_names: Sequence[str] = ()  # to select when the catalog arrives
        self._is_selection_automatic = True
        self.contingency_path = ""
        self.catalog: ContingencyCatalog | None = None
        self.ranking: BaseCaseRanking | None = None
        self.catalog_runner = JobRunner(self)
        self.ranking_runner = JobRunner(self)
        self._create_widgets()
        self._build_layout()

    def _create_widgets(self) -> None:
        self.source_label = TextLabel()
        self.unmatched_button = UnmatchedEntriesButton()
        self.subsystems_button = build_button("Open .sub…", self.subsystem_file_requested.emit)
        self.open_button = build_button(
            "Open &List…",
            self._prompt_open_list,
            "A PSS/E .con, PowerWorld .aux, MATPOWER contab or text file",
        )
        self.single_outages_button = build_button("List Single Outages", partial(self.open_list, ""))
        self.table = ContingencyTable("Contingencies")
        self.table.changed.connect(self._on_checked_by_user)
        self.worst_count_spinbox = QSpinBox(minimum=1, maximum=9999, value=DEFAULT_WORST_COUNT)
        self.worst_count_spinbox.setAccessibleName("Number of worst contingencies")
        self.worst_button = build_button(
            "Select the &Worst", self._select_worst, "Ranks the listed contingencies by the chosen indices."
        )
        self.contingency_edit = QLineEdit(
            placeholderText='More contingencies: 3-4, G32, bus 8. "+" makes a multiple-element one: 3-4 + G32'
        )
        self.contingency_edit.setAccessibleName("More contingencies")
        self.contingency_edit.returnPressed.connect(self._add_contingencies)
        self.add_button = build_button(
            "A&dd",
            self._add_contingencies,
            "Adds what is typed, or else the highlighted rows as one contingency.",
        )
        self.ranking_job_bar = JobProgressBar(self.ranking_runner)
        self.ranking_runner.busy_changed.connect(self.changed)
        self.report_view = NotesView(max_line_count=3)
        self.message_label = MessageLabel()

    def _build_layout(self) -> None:
        source_row = build_hbox(
            self.source_label,
            self.unmatched_button,
            self.subsystems_button,
            self.single_outages_button,
            self.open_button,
            stretch=self.source_label,
        )
        action_row = build_hbox(
            self.worst_button,
            self.worst_count_spinbox,
            self.contingency_edit,
            self.add_button,
            stretch=self.contingency_edit,
        )
        action_row.insertSpacing(2, 18)
        self.subsystems_button.hide()
        self.single_outages_button.hide()
        self.setLayout(
            build_vbox(
                source_row,
                self.table,
                self.report_view,
                self.ranking_job_bar,
                action_row,
                self.message_label,
                stretch=self.table,
                margin=10,
            )
        )

    @property
    def is_selection_pending(self) -> bool:
        """Whether a running job will replace the selection."""
        return self.catalog_runner.is_busy or (self.ranking_runner.is_busy and self._is_selection_automatic)

    def reset_for_case(self, case_directory: Path, setup: SimulationSetup) -> None:
        """Forget the previous case, and select the contingencies of `setup` once there is a scope."""
        self.catalog_runner.cancel()
        self.ranking_runner.cancel()
        self._case_directory = case_directory
        self._scope = None
        self.catalog = None
        self.ranking = None
        self.contingency_path = setup.contingency_path
        self.sampling = setup.sampling
        self._pending_names = setup.contingency_names
        self._is_selection_automatic = not setup.contingency_names
        self.worst_count_spinbox.setValue(setup.worst_count)
        self.table.clear_filters()

    def show_scope(self, scope: SimulationScope, state_source: StateSource) -> None:
        """List the candidates for `scope`, and rank them over `state_source` from now on."""
        if scope is not self._scope or state_source is not self._state_source:
            self._scope = scope
            self._state_source = state_source
            self.open_list(self.contingency_path)

    def get_selected_names(self) -> list[str]:
        return self.table.view.get_checked_names() if self.catalog else list(self._pending_names)

    def get_user_selection(self) -> tuple[str, ...]:
        """Return the selected names, or none if they would be selected automatically again."""
        is_repeatable = self._is_selection_automatic and self._is_ranked_automatically()
        return () if is_repeatable else tuple(self.get_selected_names())

    def get_contingencies(self, names: Sequence[str]) -> tuple[Contingency, ...]:
        return tuple(self.catalog.contingencies[name] for name in names) if self.catalog else ()

    def _prompt_open_list(self) -> None:
        prompt_open_paths(
            self,
            "Open a Contingency List",
            format_file_filter("Contingency lists", LIST_SUFFIXES),
            lambda paths: self.open_list(str(paths[0])),
            directory=self._case_directory,
        )

    def open_list(self, contingency_path: str) -> None:
        """List the contingencies of the file `contingency_path`, or the single outages if it is empty."""
        if not (scope := self._scope):
            return
        self.ranking_runner.cancel()
        self.message_label.clear()
        names = self.get_selected_names() if contingency_path == self.contingency_path else ()
        self.catalog_runner.start(
            lambda _: load_catalog(scope, contingency_path).restore_selection(names),
            partial(self._show_catalog, contingency_path),
            partial(self._show_catalog_error, contingency_path),
        )
        self.changed.emit()

    def _show_catalog(self, contingency_path: str, restored: RestoredSelection) -> None:
        self.catalog, selected_names, errors = restored
        source_list = self.catalog.source_list
        if contingency_path != self.contingency_path:
            self.table.clear_filters()
            self._is_selection_automatic = not 0 < len(source_list or ()) <= _MAX_PRESELECTED_COUNT
            selected_names = [] if self._is_selection_automatic else list(self.catalog.contingencies)
        self.contingency_path = contingency_path
        self.ranking = None
        if errors:
            self.message_label.show_error(f"No longer selected: {' '.join(errors[:3])}")
        unmatched = () if source_list is None else source_list.unmatched
        self.source_label.setText(self.catalog.format_summary())
        self.unmatched_button.set_entries(unmatched)
        self.subsystems_button.setVisible(any(".sub" in entry.reason for entry in unmatched))
        self.single_outages_button.setVisible(source_list is not None)
        self._refresh_table(selected_names)
        if self._is_ranked_automatically():
            self._start_ranking(list(self.catalog.contingencies))

    def _show_catalog_error(self, contingency_path: str, error: InputError) -> None:
        """Keep the current list; if that is the one that failed, fall back to the single outages."""
        if contingency_path and contingency_path == self.contingency_path:
            self.contingency_path = ""
            self._pending_names = ()
            self.catalog = None
            self._is_selection_automatic = True
            self.open_list("")
        self._show_error(error)
        self.changed.emit()

    def _is_ranked_automatically(self) -> bool:
        catalog = self.catalog
        return bool(
            catalog and catalog.network.is_small and len(catalog.table) <= _MAX_AUTOMATIC_RANKING_COUNT
        )

    def _on_checked_by_user(self) -> None:
        self._is_selection_automatic = False
        self.changed.emit()

    def _select_worst(self) -> None:
        self.message_label.clear()
        if listed_names := self.table.view.get_listed_names():
            self._is_selection_automatic = True
            self._start_ranking(listed_names)
        else:
            self._show_error(InputError("No contingency is listed. Clear the filters."))

    def _start_ranking(self, names: list[str]) -> None:
        if self._scope and self.catalog and names:
            # Catalog order, so that the ranking's ties do not depend on how the table is sorted.
            candidate_names = set(names)
            candidates = self.get_contingencies(
                [name for name in self.catalog.contingencies if name in candidate_names]
            )
            task = partial(
                rank_candidates,
                self._scope.network,
                replace(
                    self._scope.request,
                    contingencies=candidates,
                    state_source=self._state_source,
                    sampling=self.sampling,
                ),
                self.worst_count_spinbox.value(),
                self._get_computing(),
                self.ranking,
            )
            self.ranking_runner.start(task, self._show_ranking, self._show_error)

    def _show_ranking(self, ranking: BaseCaseRanking) -> None:
        if self._is_selection_automatic:
            self.ranking = ranking
            self._refresh_table([contingency.name for contingency in ranking.selected])
        else:
            # The screening's report describes its own selection, which the user's replaces.
            self.ranking = replace(ranking, notes=())
            self._refresh_table(self.get_selected_names())

    def _refresh_table(self, selected_names: Sequence[str]) -> None:
        if self.catalog:
            self.table.show_catalog(self.catalog, self.ranking.table if self.ranking else None)
            self.table.set_checked_names(selected_names)
            self.report_view.show_notes(self.ranking.notes if self.ranking else ())
            self.changed.emit()

    def _add_contingencies(self) -> None:
        """Add and select the typed contingencies, or else the highlighted rows as one contingency."""
        if not self.catalog:
            return
        highlighted_names = self.table.view.get_selected_names()
        try:
            if text := self.contingency_edit.text().strip():
                contingencies = self.catalog.parse_typed(text)
            elif len(highlighted_names) > 1:
                contingencies = [self.catalog.combine_rows(highlighted_names)]
            else:
                raise InputError("Type a contingency, or highlight several rows to take them out at once.")
        except InputError as error:
            self._show_error(error)
            return
        self.message_label.clear()
        self.contingency_edit.clear()
        self.table.clear_filters()
        self._is_selection_automatic = False
        self.catalog = self.catalog.with_contingencies(contingencies)
        self._refresh_table(
            [*self.get_selected_names(), *(contingency.name for contingency in contingencies)]
        )
        self.table.view.selectRow(self.table.view.get_listed_names().index(contingencies[0].name))

    def _show_error(self, error: InputError) -> None:
        self.message_label.show_error(str(error))
