"""The network dialog's page for the base case's violations under the contingencies."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.simulation.sortable_table import SortableTable
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.workflows.simulation.base_case_checks import ViolationReport, report_violations
from sevgui.workflows.simulation.simulation_inputs import SimulationScope
from sevgui.workflows.simulation.simulation_setup import ComputingSettings

_MAX_AUTOMATIC_WORK = 200_000  # buses × contingencies; about a second


class ViolationsPage(QWidget):
    """Runs a contingency analysis of the base case, at once if it is short, and lists its violations."""

    def __init__(self, get_computing: Callable[[], ComputingSettings]) -> None:
        super().__init__()
        self._get_computing = get_computing
        self._scope: SimulationScope | None = None
        self._contingency_sets: tuple[Sequence[Contingency], ...] = ()
        self.report: ViolationReport | None = None
        self.runner = JobRunner(self)
        self.set_combo = QComboBox()
        self.set_combo.setAccessibleName("Contingencies to analyse")
        self.set_combo.addItems(["All listed contingencies", "The selected contingencies"])
        self.set_combo.activated.connect(self._reset_report)
        self.analyse_button = build_button("&Analyse the Base Case", self._start_analysis)
        self.repeated_checkbox = QCheckBox("Repeat the intact case's violations under each contingency")
        self.repeated_checkbox.toggled.connect(self._filter_rows)
        self.summary_label = TextLabel()
        self.message_label = MessageLabel()
        self.table = SortableTable("Violations")
        control_row = build_hbox(self.set_combo, self.analyse_button, None, self.repeated_checkbox)
        self.setLayout(
            build_vbox(
                control_row,
                self.summary_label,
                self.message_label,
                self.table,
                JobProgressBar(self.runner),
                stretch=self.table,
                margin=10,
            )
        )

    def show_contingencies(
        self, scope: SimulationScope | None, listed: Sequence[Contingency], selected: Sequence[Contingency]
    ) -> None:
        """Discard the report, unless it is for `scope` and these contingencies."""
        index = self.set_combo.currentIndex()
        is_current = scope is self._scope and [
            set(items) for items in self._contingency_sets[index : index + 1]
        ] == [set((listed, selected)[index])]
        self._scope = scope
        self._contingency_sets = (listed, selected)
        if not is_current:
            self._reset_report()

    def _reset_report(self) -> None:
        self.runner.cancel()
        self.report = None
        self.table.set_table(pd.DataFrame())
        self.message_label.clear()
        self.summary_label.setText(
            "The overloads, low voltages and collapses at the case's own state appear here."
        )
        self.analyse_button.setEnabled(self._scope is not None)
        if self._scope:
            contingency_count = len(self._contingency_sets[self.set_combo.currentIndex()])
            if contingency_count * self._scope.network.case.bus_count <= _MAX_AUTOMATIC_WORK:
                self._start_analysis()

    def _start_analysis(self) -> None:
        if self._scope:
            contingencies = self._contingency_sets[self.set_combo.currentIndex()]
            task = partial(report_violations, self._scope, contingencies, self._get_computing())
            self.runner.start(task, self._show_report, self._show_error)

    def _show_report(self, report: ViolationReport) -> None:
        self.report = report
        self.summary_label.setText(report.summary)
        self.table.set_table(report.table)
        self._filter_rows()

    def _filter_rows(self) -> None:
        if self.report:
            self.table.filter_rows(np.asarray(~self.report.is_repeated | self.repeated_checkbox.isChecked()))

    def _show_error(self, error: InputError) -> None:
        self.message_label.show_error(str(error))
