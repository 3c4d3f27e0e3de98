"""Page that shows the missed and false alarms for a severity limit that the user drags or types."""

from dataclasses import asdict
from functools import partial

import pandas as pd
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QSlider

from sevgui.analysis.alarms import TWO_CLASS_ALARM, AlarmAnalysis, TwoClassResult
from sevgui.analysis.model_summary import format_leaf_count
from sevgui.analysis.validation import NOT_SCORED_MESSAGE
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.async_content import AsyncContentWidget
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox, wrap_layout
from sevgui.gui.widgets.number_edit import NumberEdit
from sevgui.gui.widgets.numeric_table import (
    NumericTableView,
    TableColumnSpec,
    format_count_cell,
    format_fraction_cell,
)
from sevgui.plotting.band_charts import build_alarms_chart

_SLIDER_STEP_COUNT = 200
# How long the limit must stay unchanged before a two-class tree is trained for it.
_TRAINING_DEBOUNCE_MS = 200
_COLUMNS = [
    TableColumnSpec("name", "Alarm by"),
    TableColumnSpec(
        "missed_count", "Missed alarms", format_count_cell, "States past the limit that raise no alarm"
    ),
    TableColumnSpec("missed_fraction", "of those past", format_fraction_cell),
    TableColumnSpec(
        "false_count", "False alarms", format_count_cell, "States within the limit that raise an alarm"
    ),
    TableColumnSpec("false_fraction", "of those within", format_fraction_cell),
]


class AlarmsPage(WorkspacePanel):
    """Compare the alarm errors of the model's predictions with those of a two-class tree at one limit."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.model_changed)
        self._alarms: AlarmAnalysis | None = None
        self._limit: float | None = None
        self._limits_by_severity: dict[str, float] = {}
        self._two_class_results: dict[float, TwoClassResult] = {}
        self._training_runner = JobRunner(self)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_TRAINING_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._train_two_class_tree)
        self.limit_edit = NumberEdit()
        self.unit_label = TextLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.limit_edit.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 12))
        self.limit_edit.textChanged.connect(self._on_limit_changed)
        self.slider.setRange(0, _SLIDER_STEP_COUNT)
        self.slider.valueChanged.connect(self._on_slider_moved)
        self.chart = ChartWidget()
        self.table = NumericTableView("Missed and false alarms", stretch_column=0, fit_to_rows=True)
        for widget, name in (
            (self.limit_edit, "Limit"),
            (self.slider, "Limit"),
            (self.chart, "Alarms by limit"),
        ):
            widget.setAccessibleName(name)
        self.chart.clicked.connect(self._on_chart_dragged)
        self.chart.dragged.connect(self._on_chart_dragged)
        self.summary_label = HintLabel()
        self.error_label = MessageLabel()
        self.job_bar = JobProgressBar(self._training_runner)
        # The job bar is shown and hidden during a drag; retain its size so that the chart does not move.
        size_policy = self.job_bar.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)
        self.job_bar.setSizePolicy(size_policy)
        limit_layout = build_hbox(
            build_heading("Limit"),
            self.limit_edit,
            self.unit_label,
            self.slider,
            stretch=self.slider,
            margin=8,
        )
        results_layout = build_vbox(
            self.error_label,
            self.chart,
            self.table,
            self.summary_label,
            self.job_bar,
            stretch=self.chart,
            margin=8,
        )
        # Use the Window background: in a dark palette the line edit is invisible on the Base background.
        controls = wrap_layout(limit_layout)
        controls.setBackgroundRole(QPalette.ColorRole.Window)
        controls.setAutoFillBackground(True)
        self.async_content = AsyncContentWidget(
            build_vbox(controls, results_layout, stretch=results_layout, spacing=0), self.refresh
        )
        self.setLayout(build_vbox(self.async_content))
        workspace.model_changed.connect(self._clear_results)

    def refresh(self) -> None:
        model = self.workspace.model
        self.chart.show_placeholder("")
        if model and model.scores:
            self.async_content.start_job(lambda _: AlarmAnalysis(model), self._on_alarms_computed)
        else:
            self.async_content.show_notice(NOT_SCORED_MESSAGE)

    def _clear_results(self) -> None:
        """Cancel the running jobs and discard the results of the previous model."""
        self.async_content.show_notice("")
        self._training_runner.cancel()
        self._alarms = None
        self._two_class_results = {}

    def _on_alarms_computed(self, alarms: AlarmAnalysis) -> None:
        self.unit_label.setText(alarms.model.formatter.unit)
        self.limit_edit.set_value(self._limits_by_severity.get(alarms.model.severity, alarms.default_limit))
        self._alarms = alarms
        self._on_limit_changed()

    def _on_chart_dragged(self, axes: object, x: float, y: float) -> None:
        if self._alarms:
            self.limit_edit.set_value(self._alarms.round_limit(x))

    def _on_slider_moved(self, position: int) -> None:
        if self._alarms:
            low, high = self._alarms.severity_range
            self.limit_edit.set_value(
                self._alarms.round_limit(low + (high - low) * position / _SLIDER_STEP_COUNT)
            )
            self._set_slider_position(position)  # otherwise rounding the limit could undo an arrow-key step

    def _set_slider_position(self, position: int) -> None:
        """Move the slider to `position` without emitting signals."""
        self.slider.blockSignals(True)
        self.slider.setValue(position)
        self.slider.blockSignals(False)

    def _on_limit_changed(self) -> None:
        """Parse the limit, update the slider and the results, and restart the training debounce timer."""
        if not self._alarms:
            return
        self._training_runner.cancel()
        self.error_label.clear()
        try:
            self._limit = self.limit_edit.parse_value()
        except InputError as error:
            self._limit = None
            self.error_label.show_error(str(error))
        if self._limit is not None:
            self._limits_by_severity[self._alarms.model.severity] = self._limit
            (low, high) = self._alarms.severity_range
            self._set_slider_position(
                round(_SLIDER_STEP_COUNT * (min(max(self._limit, low), high) - low) / (high - low or 1.0))
            )
            self._debounce_timer.start()
        self._show_alarms()

    def _train_two_class_tree(self) -> None:
        """Start training a two-class tree for the current limit, unless its result is cached."""
        if self._alarms and self._limit is not None and self._limit not in self._two_class_results:
            self._training_runner.start(
                partial(self._alarms.evaluate_two_class_tree, self._limit), self._on_two_class_tree_trained
            )

    def _on_two_class_tree_trained(self, two_class_result: TwoClassResult) -> None:
        self._two_class_results[two_class_result.limit] = two_class_result
        self._show_alarms()

    def _show_alarms(self) -> None:
        alarms = self._alarms
        limit = self._limit
        assert alarms
        self.chart.show_chart(
            build_alarms_chart(
                alarms,
                limit,
                {
                    trained_limit: result.error_counts
                    for trained_limit, result in self._two_class_results.items()
                },
            )
        )
        self.table.setVisible(limit is not None)
        self.summary_label.setText(
            "Type a limit, or drag it on the chart." if limit is None else alarms.describe_limit(limit)
        )
        if limit is not None:
            rows = [
                {"name": name, **asdict(error_counts)}
                for name, error_counts in alarms.count_errors(limit).items()
            ]
            if two_class_result := self._two_class_results.get(limit):
                rows.append(
                    {
                        "name": f"{TWO_CLASS_ALARM}, {format_leaf_count(two_class_result.leaf_count)}",
                        **asdict(two_class_result.error_counts),
                    }
                )
            else:
                rows.append({"name": TWO_CLASS_ALARM})
            self.table.show_table(pd.DataFrame(rows), _COLUMNS)
