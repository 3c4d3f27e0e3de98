"""The Overview tab: one table row per contingency, and a heat map of attribute importance."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from sevgui.analysis.study_overview import build_importance_table, build_overview_table
from sevgui.assessment.contingency_order import count_unsolved_states, get_mean_severity
from sevgui.formatting import format_count
from sevgui.gui.assessment.assessment_panel import AssessmentPanel
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.contingency_listing import build_contingency_filter_bar, list_filtered_severities
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import (
    build_button,
    build_hbox,
    build_heading,
    build_scroll_area,
    build_vbox,
    wrap_layout,
)
from sevgui.gui.widgets.read_only_table import ReadOnlyTable, TableCell
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.importance_heatmap import build_importance_heatmap, get_column_at
from sevgui.progress import ProgressCallback

_MAX_ATTRIBUTE_COUNT = 30
_MAX_ROW_COUNT = 200  # the others are reached through the search, the filter and the order
_MAX_CHART_COLUMN_COUNT = 40
_TEXT_COLUMNS = ("Contingency", "Leading attributes")


class OverviewTab(AssessmentPanel):
    """Tab that summarizes the models of all contingencies."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._displayed_contents: tuple[Mapping[str, SeverityModel], list[str]] = ({}, [])
        self._importance_table = pd.DataFrame()
        self.title_label = build_heading("")
        self.filter_bar = build_contingency_filter_bar(self)
        self.filter_bar.changed.connect(self.invalidate)
        self.chart_caption = HintLabel()
        self.train_all_button = build_button(
            "Train All…", partial(workspace.request_action, ActionId.TRAIN_ALL)
        )
        self.contingency_table = ReadOnlyTable("Contingencies")
        self.contingency_table.currentCellChanged.connect(self._on_row_selected)
        self.contingency_table.activated.connect(self._show_tree_or_train)
        self.chart = ChartWidget()
        self.chart.setAccessibleName("Attributes against contingencies")
        self.chart.clicked.connect(self._on_chart_clicked)
        hint_label = HintLabel(
            "Scores are on unseen states. Inside: the share of them within their interval."
        )
        header_layout = build_hbox(build_vbox(self.title_label, hint_label, spacing=1), self.train_all_button)
        header_layout.setStretch(0, 1)
        scroll_area = build_scroll_area(self.chart)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.addWidget(self.contingency_table)
        chart_header_layout = build_vbox(
            build_heading("Attributes against contingencies"), self.chart_caption, spacing=1
        )
        self._splitter.addWidget(
            wrap_layout(build_vbox(chart_header_layout, scroll_area, stretch=scroll_area))
        )
        self._splitter.setStretchFactor(1, 1)
        self.set_content(
            build_vbox(header_layout, self.filter_bar, self._splitter, stretch=self._splitter, margin=6)
        )

    def refresh(self) -> None:
        study = self.workspace.study
        if not self.check_has_models():
            return
        matching_severities = list_filtered_severities(study, self.filter_bar)
        severities = matching_severities[:_MAX_ROW_COUNT]
        title = f"{len(study.models):,} of {format_count(len(study.severities), 'contingency')} trained"
        if len(severities) < len(matching_severities):
            title += f"; the first {len(severities):,} of {len(matching_severities):,} are listed"
        elif len(severities) < len(study.severities):
            title += f"; {len(severities):,} listed"
        self.title_label.setText(title)
        if self._displayed_contents == (study.models, severities):
            self._sync_selected_row()
            return
        self._displayed_contents = study.models, severities
        self.contingency_table.set_contents([], [])
        self.chart.show_placeholder("")
        is_long_list = not self.filter_bar.isHidden()
        models = {name: study.models[name] for name in severities if name in study.models}
        charted_models = dict(list(models.items())[:_MAX_CHART_COLUMN_COUNT])

        def compute_overview(progress: ProgressCallback) -> tuple[pd.DataFrame, pd.DataFrame, int]:
            table = build_overview_table(study, severities)
            if is_long_list and models:
                _insert_order_columns(table, models)
            return table, *build_importance_table(charted_models, _MAX_ATTRIBUTE_COUNT)

        self.job_runner.start(compute_overview, self._on_overview_computed)

    def _on_overview_computed(self, result: tuple[pd.DataFrame, pd.DataFrame, int]) -> None:
        table, self._importance_table, omitted_count = result
        rows = [
            [
                TableCell(text, is_numeric=column_name not in _TEXT_COLUMNS)
                for column_name, text in record.items()
            ]
            for record in table.to_dict("records")
        ]
        self.contingency_table.set_contents(list(table.columns), rows)
        self._sync_selected_row()
        table_height = self.contingency_table.horizontalHeader().sizeHint().height() + 6
        table_height += min(len(rows), 8) * self.contingency_table.verticalHeader().defaultSectionSize()
        self._splitter.setSizes([table_height, max(self._splitter.height() - table_height, 100)])
        caption = "Each attribute's share of the tree's variance reduction, in %."
        if omitted_count:
            caption += f" Not shown: {format_count(omitted_count, 'minor attribute')}."
        if len(table) > _MAX_CHART_COLUMN_COUNT:
            caption += f" Only the first {_MAX_CHART_COLUMN_COUNT} listed trees are drawn."
        self.chart_caption.setText(caption)
        self.chart.setMinimumHeight(
            17 * len(self._importance_table) + (130 if self._importance_table.shape[1] > 5 else 40)
        )
        if len(self._importance_table.columns):
            self.chart.show_chart(build_importance_heatmap(self._importance_table))
        else:
            self.chart.show_placeholder("No trained contingency is listed.")

    def _sync_selected_row(self) -> None:
        """Make the row of the workspace's selected severity current."""
        if self.workspace.severity in self._displayed_contents[1]:
            self.contingency_table.setCurrentCell(
                self._displayed_contents[1].index(self.workspace.severity or ""), 0
            )

    def _on_row_selected(self, row_index: int) -> None:
        if row_index >= 0:
            self.workspace.select_severity(self._displayed_contents[1][row_index])

    def _on_chart_clicked(self, axes: object, x: float, y: float) -> None:
        self.workspace.select_severity(get_column_at(self._importance_table, x))

    def _show_tree_or_train(self) -> None:
        if self.workspace.model:
            self.workspace.show_node_requested.emit(0)
        else:
            self.workspace.request_action(ActionId.TRAIN)


def _insert_order_columns(table: pd.DataFrame, models: Mapping[str, SeverityModel]) -> None:
    """Insert the two quantities that determine the worst-first order into the overview `table`."""
    unsolved_texts = {name: f"{count_unsolved_states(model):,}" for name, model in models.items()}
    mean_texts = {name: model.formatter(get_mean_severity(model)) for name, model in models.items()}
    table.insert(1, "Unsolved", [unsolved_texts.get(name, "") for name in table.index])
    table.insert(2, "Mean severity", [mean_texts.get(name, "") for name in table.index])
