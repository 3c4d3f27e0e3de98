"""The Bands tab: the natural bands of the severity, and the alarms for a limit."""

from functools import partial

import pandas as pd
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox

from sevgui.analysis.band_tables import MAX_RULES_PER_BAND, BandTables, compute_band_tables
from sevgui.analysis.severity_bands import SeverityBands
from sevgui.gui.analysis.alarms_page import AlarmsPage
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.model_tab import ModelTab
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.async_content import AsyncContentWidget
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox
from sevgui.gui.widgets.numeric_table import (
    NumericTableView,
    TableColumnSpec,
    format_count_cell,
    format_fraction_cell,
)
from sevgui.gui.widgets.page_switcher import PageSwitcher
from sevgui.plotting.band_charts import build_bands_chart
from sevgui.plotting.colors import get_severity_color
from sevgui.plotting.tree_diagram.band_color_scale import compute_band_color_levels


class BandsTab(ModelTab):
    """Tab that switches between the severity bands page and the alarms page."""

    def __init__(self, workspace: Workspace, color_action: QAction) -> None:
        super().__init__(workspace)
        self.bands_page = SeverityBandsPage(workspace)
        self.alarms_page = AlarmsPage(workspace)
        pages = PageSwitcher({"Severity Bands": self.bands_page, "Alarms at a Limit": self.alarms_page})
        self.color_checkbox = QCheckBox("Colour the tree by band")
        self.color_checkbox.setChecked(color_action.isChecked())
        color_action.toggled.connect(self.color_checkbox.setChecked)
        self.color_checkbox.clicked.connect(color_action.trigger)
        self.set_content(build_hbox(pages.button_bar, None, self.color_checkbox), pages)


class SeverityBandsPage(WorkspacePanel):
    """Page with a chart and a table of the severity bands, and the rules of the selected band."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.model_changed)
        self._bands: SeverityBands | None = None
        self._rules_by_band: list[pd.DataFrame] = []
        self.chart = ChartWidget()
        self.rules_heading = build_heading("")
        self.chart.setAccessibleName("The learning states by band")
        self.chart.clicked.connect(self._on_chart_clicked)
        self.bands_table = NumericTableView("Bands", fit_to_rows=True)
        self.rules_table = NumericTableView("The band's rules", stretch_column=0)
        self.bands_table.current_row_changed.connect(self._show_rules)
        self.rules_table.current_row_changed.connect(self._select_rule_node)
        self.rules_table.row_activated.connect(self._show_rule_in_tree)
        self.rules_table.setMinimumHeight(56)
        content = build_vbox(self.chart, self.bands_table, self.rules_heading, self.rules_table, margin=8)
        content.setStretchFactor(self.chart, 3)
        content.setStretchFactor(self.rules_table, 2)
        self.async_content = AsyncContentWidget(content, self.refresh)
        self.setLayout(build_vbox(self.async_content))

    def refresh(self) -> None:
        self.chart.show_placeholder("")
        if model := self.workspace.model:
            self.async_content.start_job(partial(compute_band_tables, model), self._on_bands_computed)

    def _on_bands_computed(self, tables: BandTables) -> None:
        self._bands = tables.bands
        self._rules_by_band = tables.rules_by_band
        formatter = self._bands.model.formatter
        columns = [
            TableColumnSpec("band", "Band"),
            TableColumnSpec("low", "From", formatter),
            TableColumnSpec("high", "To", formatter),
            TableColumnSpec("mean", "Mean", formatter),
            TableColumnSpec("std", "Std. dev.", formatter, "The standard deviation of its learning states"),
            TableColumnSpec("count", "States", format_count_cell),
            TableColumnSpec("regions", "Regions", format_count_cell),
            TableColumnSpec(
                "hits",
                "Hit rate",
                format_fraction_cell,
                "Of the unseen states estimated in this band, the share truly in it",
            ),
        ]
        self.bands_table.show_table(
            tables.summary, columns, list(map(get_severity_color, compute_band_color_levels(self._bands)))
        )
        self.bands_table.selectRow(len(tables.summary) - 1)
        self.chart.show_chart(build_bands_chart(self._bands))

    def _show_rules(self) -> None:
        """Fill the rules table with the rules of the selected band."""
        if self._bands and (band_index := self.bands_table.currentIndex().row()) >= 0:
            rules = self._rules_by_band[band_index]
            title_prefix = (
                f"The {MAX_RULES_PER_BAND} rules with the most states,"
                if len(rules) == MAX_RULES_PER_BAND
                else "The rules"
            )
            self.rules_heading.setText(f"{title_prefix} of band {band_index + 1}")
            columns = [
                TableColumnSpec("rule", "If (double-click to see it in the tree)"),
                TableColumnSpec("count", "States", format_count_cell),
                TableColumnSpec("mean", "Mean", self._bands.model.formatter),
            ]
            self.rules_table.show_table(rules, columns)

    def _on_chart_clicked(self, axes: object, x: float, y: float) -> None:
        if self._bands:
            self.bands_table.selectRow(int(self._bands.find_band_indices(x)))

    def _select_rule_node(self) -> None:
        """Select the current rule's node, so that the node panel shows the rule in full."""
        if (node := self.rules_table.get_current_value("node")) is not None:
            self.workspace.select_node(int(node))

    def _show_rule_in_tree(self) -> None:
        self.workspace.show_node_requested.emit(int(self.rules_table.get_current_value("node")))
