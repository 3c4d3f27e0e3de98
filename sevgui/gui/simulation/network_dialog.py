"""Dialog that configures a simulation on a network case and generates the table of states."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QStandardPaths, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QTabWidget, QWidget

from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.states.settings import SamplingSettings
from sevgui.gui.core import preferences
from sevgui.gui.core.jobs import JobRunner, cancel_child_jobs
from sevgui.gui.simulation.case_panel import NetworkCasePanel
from sevgui.gui.simulation.computing_page import ComputingPage
from sevgui.gui.simulation.contingencies_page import ContingenciesPage
from sevgui.gui.simulation.prior_outages_page import PriorOutagesPage
from sevgui.gui.simulation.pv_curves_page import PvCurvesPage
from sevgui.gui.simulation.severity_page import SeverityPage
from sevgui.gui.simulation.states_page import StatesPage
from sevgui.gui.simulation.violations_page import ViolationsPage
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.progress import ProgressCallback
from sevgui.workflows.simulation.contingency_catalog import ContingencyCatalog, build_element_catalog
from sevgui.workflows.simulation.simulated_table import SimulatedTable
from sevgui.workflows.simulation.simulation_inputs import make_reading_task
from sevgui.workflows.simulation.simulation_run import (
    RunPlan,
    describe_selection,
    plan_run,
    run_request,
    validate_table_path,
)
from sevgui.workflows.simulation.simulation_setup import SimulationSetup, load_setup, save_setup

_REPLAN_DELAY_MS = 150  # debounce interval


def get_checkpoint_directory() -> Path:
    """Return the directory in which simulations keep their checkpoints."""
    data_directory = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(data_directory) / "sevgui" / "runs"


def get_setup_directory() -> Path:
    """Return the directory, beside the preferences, in which each case's set-up is remembered."""
    return preferences.get_autosave_directory().with_name("network_setups")


class NetworkDialog(QDialog):
    """Configures and runs a simulation. Show it with open().

    After it is accepted, `simulation_result` holds the table, its column roles and its change log.
    """

    def __init__(self, parent: QWidget | None, path: Path | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("New Study from Network")
        self.simulation_result: SimulatedTable | None = None
        self.request: SimulationRequest | None = None
        """What Simulate runs; None while the set-up is incomplete or invalid."""
        self.plan: RunPlan | None = None
        self._case_path = Path()
        self._elements: ContingencyCatalog | None = None
        self.read_runner = JobRunner(self)
        self.plan_runner = JobRunner(self)
        self.simulation_runner = JobRunner(self)
        self.replan_timer = QTimer(self, singleShot=True, interval=_REPLAN_DELAY_MS)
        self._create_widgets()
        self._build_layout()
        self._connect_signals()
        self._update_controls()
        self.resize(1200, 680)
        if path:
            self.open_case(path)

    def _create_widgets(self) -> None:
        self.case_panel = NetworkCasePanel()
        self.severity_page = SeverityPage()
        self.computing_page = ComputingPage()
        self.contingencies_page = ContingenciesPage(self.computing_page.get_settings)
        self.violations_page = ViolationsPage(self.computing_page.get_settings)
        self.pv_curves_page = PvCurvesPage()
        self.states_page = StatesPage()
        self.prior_outages_page = PriorOutagesPage()
        self.tabs = QTabWidget()
        self.tabs.addTab(self.contingencies_page, "&Contingencies")
        self.tabs.addTab(self.severity_page, "Severit&y")
        self.tabs.addTab(self.states_page, "S&tates")
        self.tabs.addTab(self.prior_outages_page, "&Prior Outages")
        self.tabs.addTab(self.violations_page, "&Violations")
        self.tabs.addTab(self.pv_curves_page, "PV C&urves")
        self.tabs.addTab(self.computing_page, "&Run")
        self.message_label = MessageLabel()
        self.summary_label = TextLabel()
        self._button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self._button_box.button(QDialogButtonBox.StandardButton.Close).setAutoDefault(False)
        self.use_checkpoint_button = self._button_box.addButton("", QDialogButtonBox.ButtonRole.ActionRole)
        self.use_checkpoint_button.setAutoDefault(False)
        self.simulate_button = self._button_box.addButton("", QDialogButtonBox.ButtonRole.AcceptRole)
        self.simulate_button.setDefault(True)

    def _build_layout(self) -> None:
        self.simulation_job_bar = JobProgressBar(self.simulation_runner)
        self.plan_job_bar = JobProgressBar(self.plan_runner)
        bottom_row = build_hbox(self.summary_label, stretch=self.summary_label)
        for runner in self._get_loading_runners():
            bottom_row.addWidget(JobProgressBar(runner), 1)
        bottom_row.addWidget(self.plan_job_bar, 1)
        bottom_row.addWidget(self.simulation_job_bar, 3)
        bottom_row.addWidget(self._button_box)
        self.setLayout(
            build_vbox(
                self.case_panel, self.tabs, self.message_label, bottom_row, stretch=self.tabs, margin=10
            )
        )

    def _connect_signals(self) -> None:
        self.case_panel.case_selected.connect(self.open_case)
        self.severity_page.changed.connect(self._on_scope_changed)
        self.states_page.source_changed.connect(self._on_scope_changed)
        self.contingencies_page.subsystem_file_requested.connect(self.severity_page.open_subsystem_file)
        self.contingencies_page.table.view.doubleClicked.connect(self._show_pv_curves)
        self.computing_page.reset_requested.connect(lambda: self._show_setup(SimulationSetup()))
        for signal in (
            self.contingencies_page.changed,
            self.states_page.form.changed,
            self.prior_outages_page.changed,
            self.computing_page.changed,
            self.simulation_runner.busy_changed,  # a run that stops has changed its checkpoint
            *(runner.busy_changed for runner in self._get_loading_runners()),
        ):
            signal.connect(self._schedule_replan)
        self.tabs.currentChanged.connect(self._refresh_base_case_page)
        self.replan_timer.timeout.connect(self._start_planning)
        self.simulate_button.clicked.connect(lambda: self._start_simulation(None))
        self.use_checkpoint_button.clicked.connect(
            lambda: self._start_simulation(self.plan.saved_count if self.plan else None)
        )
        self._button_box.rejected.connect(self.reject)

    def _get_loading_runners(self) -> tuple[JobRunner, ...]:
        return (
            self.read_runner,
            self.severity_page.runner,
            self.states_page.runner,
            self.contingencies_page.catalog_runner,
        )

    def open_case(self, path: Path) -> None:
        """Read the case at `path` in the background. The current case stays if reading fails."""

        def read_case(progress: ProgressCallback) -> ContingencyCatalog:
            return build_element_catalog(make_reading_task(path)(progress))

        self.case_panel.message_label.clear()
        self.read_runner.start(
            read_case,
            partial(self._show_case, path),
            lambda error: self.case_panel.message_label.show_error(str(error)),
        )

    def done(self, result: int) -> None:
        self._remember_setup()
        cancel_child_jobs(self)
        self._elements = None  # no signal may start a job from now on
        self.replan_timer.stop()
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Make Enter in a text field only end editing, and Escape cancel a running simulation first."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            focus_widget = self.focusWidget()
            if isinstance(focus_widget, QLineEdit) or (focus_widget and focus_widget.findChild(QLineEdit)):
                return
        elif event.key() == Qt.Key.Key_Escape and self.simulation_runner.is_busy:
            self.simulation_runner.cancel()
            return
        super().keyPressEvent(event)

    def _show_case(self, path: Path, elements: ContingencyCatalog) -> None:
        self._remember_setup()
        self._case_path = path
        self._elements = elements
        self.case_panel.show_case(elements.network)
        self._show_setup(load_setup(path, get_setup_directory()))

    def _show_setup(self, setup: SimulationSetup) -> None:
        if self._elements:
            network = self._elements.network
            self.contingencies_page.reset_for_case(self._case_path.parent, setup)
            self.prior_outages_page.show_elements(self._elements, setup)
            self.computing_page.show_settings(setup.computing, self._case_path)
            self.severity_page.show_network(network, self._case_path.parent, setup.scope)
            self.states_page.show_network(network, self._case_path, setup)

    def _parse_sampling(self) -> SamplingSettings:
        values: dict[str, Any] = (
            self.states_page.form.parse_values() | self.prior_outages_page.form.parse_values()
        )
        return SamplingSettings(**values)

    def _parse_setup(self) -> SimulationSetup:
        return SimulationSetup(
            scope=self.severity_page.parse_settings(),
            contingency_path=self.contingencies_page.contingency_path,
            contingency_names=self.contingencies_page.get_user_selection(),
            worst_count=self.contingencies_page.worst_count_spinbox.value(),
            state_source=self.states_page.get_settings(),
            sampling=self._parse_sampling(),
            prior_outages=self.prior_outages_page.get_prior_outages(),
            computing=self.computing_page.get_settings(),
        )

    def _remember_setup(self) -> None:
        if self._elements:
            with suppress(InputError):  # a field is not a number; the last valid set-up stays
                save_setup(self._parse_setup(), self._case_path, get_setup_directory())

    def _on_scope_changed(self) -> None:
        """List and rank the contingencies again, for the new scope or source of states."""
        self._schedule_replan()
        if scope := self.severity_page.scope:
            self.case_panel.show_summary(scope.summary)
            self.contingencies_page.show_scope(scope, self.states_page.state_source)

    def _show_pv_curves(self) -> None:
        self.tabs.setCurrentWidget(self.pv_curves_page)

    def _refresh_base_case_page(self) -> None:
        """Pass the contingencies to the Violations or PV Curves page, if it is the current one."""
        page, scope = self.contingencies_page, self.severity_page.scope
        selected = page.get_contingencies(page.get_selected_names())
        if page.catalog is None or page.catalog_runner.is_busy:
            scope = None
        if self.tabs.currentWidget() is self.violations_page:
            listed = page.get_contingencies(page.table.view.get_listed_names())
            self.violations_page.show_contingencies(scope, listed, selected)
        elif self.tabs.currentWidget() is self.pv_curves_page:
            highlighted = page.get_contingencies(page.table.view.get_selected_names()[:1])
            self.pv_curves_page.show_contingencies(scope, highlighted, selected)

    def _schedule_replan(self) -> None:
        self.request = None
        self.plan = None
        self.plan_runner.cancel()
        self.summary_label.clear()
        self.replan_timer.start()
        self._update_controls()

    def _start_planning(self) -> None:
        """Build the request and enable Simulate, then estimate the run in the background."""
        is_loading = any(runner.is_busy for runner in self._get_loading_runners())
        if not self._elements or is_loading or self.simulation_runner.is_busy:
            return
        self._refresh_base_case_page()
        page, scope = self.contingencies_page, self.severity_page.scope
        try:
            sampling = self._parse_sampling()
        except InputError as error:
            self.summary_label.setText(str(error))
            return
        page.sampling = sampling
        if not scope:
            self.summary_label.setText(self._format_page_problem(self.severity_page, "Severity"))
        elif not self.states_page.is_ready:
            self.summary_label.setText(self._format_page_problem(self.states_page, "States"))
        elif page.is_selection_pending:
            self.summary_label.setText("Ranking the contingencies…")
        elif not (contingencies := page.get_contingencies(page.get_selected_names())):
            self.summary_label.setText("Select at least one contingency, or press Select the Worst.")
        else:
            self.request = replace(
                scope.request,
                contingencies=contingencies,
                state_source=self.states_page.state_source,
                sampling=sampling,
                may_be_out=self.prior_outages_page.get_prior_outages(),
            )
            self.summary_label.setText(f"{format_count(len(contingencies), 'contingency')} selected.")
            computing = self.computing_page.get_settings()
            task = partial(plan_run, scope.network, self.request, computing, get_checkpoint_directory())
            self.plan_runner.start(task, self._show_plan, self._show_plan_error)
        self._update_controls()

    def _format_page_problem(self, page: SeverityPage | StatesPage, title: str) -> str:
        if page.message_label.text():
            return f"Correct the error on the {title} page."
        return f"The {title} page is not complete."

    def _show_plan(self, plan: RunPlan) -> None:
        self.plan = plan
        if self.request and self.request.may_be_out is None:
            self.prior_outages_page.show_selection(plan.prior_outage_names)
        summary = plan.summary
        if plan.saved_count:
            summary += f" An interrupted run kept {format_count(plan.saved_count, 'state')}."
        self.summary_label.setText(summary)
        self._update_controls()

    def _show_plan_error(self, error: InputError) -> None:
        self.request = None
        self.summary_label.setText(str(error))
        self._update_controls()

    def _update_controls(self) -> None:
        is_idle = not self.simulation_runner.is_busy
        saved_count = self.plan.saved_count if self.plan else 0
        self.case_panel.open_button.setEnabled(is_idle)
        self.case_panel.example_button.setEnabled(is_idle)
        self.tabs.setEnabled(is_idle and self._elements is not None and not self.read_runner.is_busy)
        self.contingencies_page.setEnabled(self.severity_page.scope is not None)
        self.simulate_button.setEnabled(is_idle and self.request is not None)
        self.simulate_button.setText("Re&sume" if saved_count else "&Simulate")
        self.use_checkpoint_button.setText(f"Use These {saved_count:,}")
        self.use_checkpoint_button.setVisible(saved_count > 0)

    def _start_simulation(self, state_count: int | None) -> None:
        """Simulate the request; with `state_count`, only that many of its states."""
        self.severity_page.apply_settings()  # a field that is still being edited withdraws the request
        page, scope, request = self.contingencies_page, self.severity_page.scope, self.request
        if not (scope and request and page.catalog):
            return
        if state_count:
            request = replace(request, sampling=replace(request.sampling, states=state_count))
        table_path = self.computing_page.table_path
        try:
            if table_path:
                validate_table_path(table_path, self._case_path, self._parse_setup())
        except InputError as error:
            self.message_label.show_error(str(error))
            return
        self._remember_setup()
        self.message_label.clear()
        log_messages = describe_selection(scope, page.catalog, page.ranking, request)
        computing = self.computing_page.get_settings()
        cancel_child_jobs(self)
        self.simulation_runner.start(
            partial(
                run_request,
                scope.network,
                request,
                computing,
                get_checkpoint_directory(),
                table_path,
                log_messages,
            ),
            self._on_simulation_finished,
            lambda error: self.message_label.show_error(str(error)),
        )

    def _on_simulation_finished(self, simulation_result: SimulatedTable) -> None:
        self.simulation_result = simulation_result
        self.accept()
