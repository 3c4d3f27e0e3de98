"""The network dialog's page for the base case's PV curves, with the limit and its cause marked."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QLabel, QWidget

from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.pv_curves import ContingencyPvCurves, TransferCurves
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.plotting.nose_curve_chart import draw_nose_curves
from sevgui.plotting.transfer_curve_chart import draw_transfer_curves
from sevgui.workflows.simulation.base_case_checks import compute_curves, has_transfer
from sevgui.workflows.simulation.simulation_inputs import SimulationScope, make_solver_task

_MAX_INLINE_WORK = 1000  # buses × contingencies


class PvCurvesPage(QWidget):
    """Traces a bus's voltage against the sink's load, before and after a contingency."""

    def __init__(self, has_contingency_choice: bool = True) -> None:
        super().__init__()
        self._scope: SimulationScope | None = None
        self._choices: dict[str, tuple[Contingency, ...]] = {}
        self.curves: ContingencyPvCurves | TransferCurves | None = None
        self.runner = JobRunner(self)
        self.chart = ChartWidget()
        self.contingency_combo = build_combo_box(min_character_count=36)
        self.contingency_combo.activated.connect(self._start_tracing)
        self.bus_combo = build_combo_box(min_character_count=18)
        self.bus_combo.activated.connect(self._draw_curves)
        contingency_label = QLabel("Contin&gency")
        contingency_label.setBuddy(self.contingency_combo)
        bus_label = QLabel("Voltage at &bus")
        bus_label.setBuddy(self.bus_combo)
        hint = HintLabel("The bus whose voltage falls most comes first.")
        job_bar = JobProgressBar(self.runner)
        job_bar.cancel_button.clicked.connect(lambda: self.chart.show_placeholder("Cancelled."))
        control_row = build_hbox(
            contingency_label, self.contingency_combo, bus_label, self.bus_combo, hint, stretch=hint
        )
        self.setLayout(build_vbox(control_row, self.chart, job_bar, stretch=self.chart, margin=10))
        for widget in (contingency_label, self.contingency_combo):
            widget.setVisible(has_contingency_choice)

    def show_contingencies(
        self,
        scope: SimulationScope | None,
        highlighted: Sequence[Contingency],
        selected: Sequence[Contingency],
    ) -> None:
        """Offer the `highlighted` and the `selected` contingencies, and trace the first choice."""
        choices_by_name: dict[str, tuple[Contingency, ...]] = {
            contingency.name: (contingency,) for contingency in highlighted
        }
        if scope and has_transfer(scope):
            choices_by_name["The worst of the selected contingencies"] = tuple(selected)
            choices_by_name["None"] = ()
        choices_by_name |= {contingency.name: (contingency,) for contingency in selected}
        is_traced = self.curves is not None or self.runner.is_busy
        if (
            is_traced
            and scope is self._scope
            and list(choices_by_name.items()) == list(self._choices.items())
        ):
            return
        self._scope = scope
        self._choices = choices_by_name
        self.contingency_combo.clear()
        self.contingency_combo.addItems(list(choices_by_name))
        self._start_tracing()

    def _start_tracing(self) -> None:
        self.runner.cancel()
        self.curves = None
        self.bus_combo.clear()
        if not self._scope or not self._choices:
            self.chart.show_placeholder(
                "Select a contingency to see the voltage against the load, before and after it."
            )
            return
        self.chart.show_placeholder("Tracing the curves…")
        contingencies = self._choices[self.contingency_combo.currentText()]
        network = self._scope.network
        is_small = network.is_small and network.case.bus_count * len(contingencies) <= _MAX_INLINE_WORK
        task = make_solver_task(
            partial(compute_curves, self._scope, contingencies), is_small, "Tracing the curves"
        )
        self.runner.start(task, self._show_curves, self._show_error)

    def _show_curves(self, curves: ContingencyPvCurves | TransferCurves) -> None:
        if self._scope:
            self.curves = curves
            buses = self._scope.network.case.buses
            self.bus_combo.addItems(
                [f"{buses.names[bus]} {buses.labels[bus]}".strip() for bus in curves.buses]
            )
            self._draw_curves()

    def _draw_curves(self) -> None:
        if not self._scope or not (curves := self.curves):
            return
        network = self._scope.network
        bus = curves.buses[self.bus_combo.currentIndex()]
        if isinstance(curves, TransferCurves):
            self.chart.show_chart(
                partial(draw_transfer_curves, network, curves, self._scope.request.criteria, bus)
            )
        else:
            self.chart.show_chart(partial(draw_nose_curves, network, curves, bus))

    def _show_error(self, error: InputError) -> None:
        self.chart.show_placeholder(str(error))
