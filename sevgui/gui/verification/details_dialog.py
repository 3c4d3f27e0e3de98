"""The dialog with the PV curves and the violations behind a simulated verdict."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QSplitter, QWidget

from sevgui.assessment.security.verdicts import Verdict
from sevgui.grid.verification.resolved_state import ResolvedState
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.gui.simulation.pv_curves_page import PvCurvesPage
from sevgui.gui.simulation.sortable_table import SortableTable
from sevgui.gui.verification.verdict_painting import VerdictBadge, format_verdict_label
from sevgui.gui.widgets.async_content import AsyncContentWidget
from sevgui.gui.widgets.labels import TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox, wrap_layout
from sevgui.progress import ProgressCallback
from sevgui.workflows.network.simulation_details import SimulationDetails, build_simulation_details


class SimulationDetailsDialog(QDialog):
    """Shows the contingency of `severity` in one state. `resolve_state` is called in a job."""

    def __init__(
        self,
        parent: QWidget,
        study_network: StudyNetwork,
        resolve_state: Callable[[], ResolvedState],
        severity: str,
        verdict: Verdict,
        description: str,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("PV Curve and Violations")
        self._study_network = study_network
        self._resolve_state = resolve_state
        self._severity = severity
        self.description_label = TextLabel(description)
        self.curves_page = PvCurvesPage(has_contingency_choice=False)
        self.violations_label = TextLabel()
        self.violations_table = SortableTable("Violations")
        violations_layout = build_vbox(
            self.violations_label, self.violations_table, stretch=self.violations_table, margin=10
        )
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.addWidget(self.curves_page)
        self._splitter.addWidget(wrap_layout(violations_layout))
        self._splitter.setSizes([400, 170])
        self.content = AsyncContentWidget(build_vbox(self._splitter), self._start_job)
        badge = VerdictBadge(f"{format_verdict_label(verdict)}, simulated", verdict)
        self.setLayout(
            build_vbox(
                build_hbox(badge, self.description_label, stretch=self.description_label, spacing=10),
                self.content,
                build_hbox(None, build_button("Close", self.reject)),
                stretch=self.content,
                margin=12,
                spacing=8,
            )
        )
        self.resize(900, 660)
        self._start_job()

    def _start_job(self) -> None:
        def build_details(progress: ProgressCallback) -> SimulationDetails:
            progress(0.0, "Solving the state")
            return build_simulation_details(
                self._study_network, self._resolve_state(), self._severity, progress
            )

        self.content.start_job(build_details, self._show_details)

    def _show_details(self, details: SimulationDetails) -> None:
        self.curves_page.show_contingencies(details.scope, [details.contingency], [])
        self.violations_label.setText(details.violation_summary)
        table = details.violations.table
        self.violations_table.set_table(table.loc[:, (table.notna() & table.ne("")).any()])
        self.violations_table.setVisible(not table.empty)
        if table.empty:
            self._splitter.setSizes([self.height(), 1])  # the summary gets its minimum height
