"""Page that plots the predicted severity along one attribute and lists the thresholds on the state's path."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from sevgui.assessment.what_if import (
    PathThreshold,
    SimulatedCurve,
    WhatIfCurve,
    choose_default_attribute,
    compute_what_if_curve,
    format_attribute_value,
    list_attributes_to_vary,
    list_path_thresholds,
)
from sevgui.formatting import format_count
from sevgui.gui.assessment.assessment_panel import AssessmentPanel, apply_state_edit
from sevgui.gui.assessment.prediction_cells import build_prediction_cell
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_heading, build_vbox, wrap_layout
from sevgui.gui.widgets.live_number_edit import build_field_label
from sevgui.gui.widgets.read_only_table import ReadOnlyTable
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.what_if_chart import build_what_if_chart
from sevgui.progress import ProgressCallback
from sevgui.workflows.network.state_editing import simulate_what_if_curve

_HEADERS = ["Test, as answered", "This state", "To the threshold", "Beyond it (tree)"]


class WhatIfCurvePage(AssessmentPanel):
    """Vary one attribute of the operating state while all others stay fixed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.curve: WhatIfCurve | None = None
        self._listed_model: SeverityModel | None = None
        self._split_attributes: list[str] = []
        self._available_attributes: set[str] = set()
        # The user's selection takes precedence; the default comes from the first state's decision path.
        self._selected_attribute = self._default_attribute = ""
        self._thresholds: list[PathThreshold] = []
        self.attribute_combo = build_combo_box()
        self.attribute_combo.textActivated.connect(self._select_attribute)
        self.hint_label = HintLabel()
        self.simulated_curve: SimulatedCurve | None = None
        self._simulation_runner = JobRunner(self)
        self.simulate_button = build_button(
            "Simulate",
            self._simulate_curve,
            "Solve the network along this attribute, and draw the true severity",
        )
        self.simulation_error_label = MessageLabel()
        self.chart = ChartWidget()
        self.chart.setAccessibleName("Severity along the attribute")
        self.thresholds_table = ReadOnlyTable("Thresholds on the state's path")
        self.thresholds_table.currentCellChanged.connect(self._on_threshold_selected)
        self.cross_threshold_button = build_button(
            "Move Past It", self._cross_threshold, "Set the state just past the selected threshold"
        )
        header_layout = build_hbox(
            build_heading("Thresholds on the state's path"), None, self.cross_threshold_button
        )
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.chart)
        splitter.addWidget(
            wrap_layout(
                build_vbox(header_layout, self.thresholds_table, stretch=self.thresholds_table, spacing=4)
            )
        )
        splitter.setSizes([300, 200])
        attribute_layout = build_hbox(
            build_field_label("Vary", self.attribute_combo),
            self.attribute_combo,
            self.simulate_button,
            stretch=self.attribute_combo,
        )
        self.set_content(
            build_vbox(
                attribute_layout,
                self.hint_label,
                self.simulation_error_label,
                JobProgressBar(self._simulation_runner),
                splitter,
                stretch=splitter,
                margin=6,
                spacing=4,
            )
        )

    def refresh(self) -> None:
        self.job_runner.cancel()
        self._simulation_runner.cancel()
        self.simulated_curve = None
        self.simulation_error_label.clear()
        self.simulate_button.setVisible(self.workspace.has_network)
        self.simulate_button.setEnabled(False)
        self.cross_threshold_button.setEnabled(False)
        if not (model_and_state := self.require_model_and_state()):
            self.chart.show_placeholder("")
            return
        model, state = model_and_state
        if model is not self._listed_model:
            self._populate_attributes(model)
        attribute = (
            self._selected_attribute
            if self._selected_attribute in self._available_attributes
            else self._default_attribute
        )

        def compute_curve(progress: ProgressCallback) -> tuple[WhatIfCurve, list[PathThreshold]]:
            thresholds = list_path_thresholds(model, state, progress)
            return compute_what_if_curve(
                model, state, attribute or choose_default_attribute(model, thresholds), progress
            ), thresholds

        self.job_runner.start(compute_curve, self._on_curve_computed, self.show_error)

    def _populate_attributes(self, model: SeverityModel) -> None:
        """Fill the combo box with the attributes that the tree splits on, then the other attributes."""
        self._listed_model = model
        (self._split_attributes, other_attributes) = list_attributes_to_vary(model)
        self.chart.show_placeholder("")
        self.thresholds_table.set_contents(_HEADERS, [])
        self.attribute_combo.clear()
        self.attribute_combo.addItems([*self._split_attributes, *other_attributes])
        if self._split_attributes and other_attributes:
            self.attribute_combo.insertSeparator(len(self._split_attributes))
        self._available_attributes = {*self._split_attributes, *other_attributes}
        self._default_attribute = ""

    def _on_curve_computed(self, result: tuple[WhatIfCurve, list[PathThreshold]]) -> None:
        curve, self._thresholds = result
        self.curve = curve
        self.simulate_button.setEnabled(True)
        model = curve.model
        attribute = curve.domain.name
        self.attribute_combo.setCurrentText(attribute)
        self._default_attribute = attribute
        messages = ["All other attributes are held, though in the grid many would move with it."]
        if attribute not in self._split_attributes:
            messages.append("The tree does not test this attribute.")
        messages += [f"⚠ {warning.text}." for warning in curve.current_estimate.warnings[:2]]
        self.hint_label.setText(" ".join(messages))
        if curve.points["estimate"].notna().any():
            self.chart.show_chart(build_what_if_chart(curve))
        else:
            self.chart.show_placeholder("There is no estimate along this attribute.")
        rows = [
            [
                str(threshold.condition),
                format_attribute_value(threshold.condition.domain, threshold.value),
                threshold.distance_text,
                build_prediction_cell(model, threshold.crossed_estimate)
                if threshold.crossed_estimate
                else "–",
            ]
            for threshold in self._thresholds
        ]
        matching_row_indices = [
            row_index
            for row_index, threshold in enumerate(self._thresholds)
            if threshold.condition.domain.name == attribute
        ]
        row_index = self.thresholds_table.currentRow()
        self.thresholds_table.set_contents(
            _HEADERS,
            rows,
            row_index if row_index in matching_row_indices else next(iter(matching_row_indices), -1),
        )
        self.cross_threshold_button.setEnabled(
            bool(matching_row_indices)
            and bool(self._thresholds[self.thresholds_table.currentRow()].crossed_state)
        )

    def _simulate_curve(self) -> None:
        workspace = self.workspace
        if self.curve and workspace.state:
            self.simulation_error_label.clear()
            self._simulation_runner.start(
                partial(
                    simulate_what_if_curve,
                    workspace.study,
                    self.curve,
                    workspace.state,
                    workspace.state_origin,
                ),
                partial(self._show_simulated_curve, self.curve),
                lambda error: self.simulation_error_label.show_error(str(error)),
            )

    def _show_simulated_curve(self, curve: WhatIfCurve, simulated: SimulatedCurve) -> None:
        self.simulated_curve = simulated
        self.chart.show_chart(build_what_if_chart(curve, simulated))
        messages = ["The tree's curve holds all other attributes; in the simulation they follow."]
        if simulated.driver != curve.domain.name:
            messages.append(f'This attribute is a result of the flow, so "{simulated.driver}" was varied.')
        if simulated.unsolved_count:
            messages.append(
                f"⚠ The state can't be solved at {format_count(simulated.unsolved_count, 'point')}."
            )
        messages += [f"⚠ {warning.text}." for warning in curve.current_estimate.warnings[:2]]
        self.hint_label.setText(" ".join(messages))

    def _select_attribute(self, attribute: str) -> None:
        self._selected_attribute = attribute
        self.attribute_combo.setCurrentText(attribute)
        self.invalidate()

    def _on_threshold_selected(self, row_index: int) -> None:
        if row_index >= 0:
            self._select_attribute(self._thresholds[row_index].condition.domain.name)

    def _cross_threshold(self) -> None:
        """Move the operating state just past the selected threshold."""
        apply_state_edit(self.workspace, self._thresholds[self.thresholds_table.currentRow()].crossed_state)
