"""Side panel with a summary of the selected node and the tree editing buttons."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from sevgui.analysis.node_inspection import (
    describe_collapses,
    describe_split_or_stop,
    format_node_title,
    get_cached_competitors,
)
from sevgui.formatting import format_count
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.tree_editor.competitor_table import CompetitorTableView
from sevgui.gui.tree_editor.node_buttons import NodeActionButtons
from sevgui.gui.tree_editor.region_statistics_loader import RegionStatisticsLoader
from sevgui.gui.tree_editor.split_dialog import SplitDialog
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel, escape_tooltip
from sevgui.gui.widgets.layout_helpers import build_heading, build_scroll_area, build_vbox, wrap_layout
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.model.number_formatting import format_percent
from sevgui.training.competitor_splits import CompetitorSplitList

_MAX_COMPETITOR_COUNT = 5


class NodePanel(WorkspacePanel):
    """Show the selected node's rule, statistics and best competitor splits."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.node_changed)
        self._competitor_runner = JobRunner(self)
        self._statistics_loader = RegionStatisticsLoader(self)
        self.title_label = build_heading("Node")
        self.rule_label = TextLabel()
        self.statistics_label = TextLabel()
        self.outcome_label = TextLabel()
        self.collapse_label = MessageLabel()
        self.growth_label = HintLabel()
        self.competitors_caption = HintLabel()
        self.rule_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.competitor_table = CompetitorTableView(is_compact=True)
        self.competitor_table.attribute_activated.connect(self._open_split_dialog)
        self.edit_buttons = NodeActionButtons(
            workspace, ActionId.SPLIT_NODE, ActionId.GROW_NODE, ActionId.PRUNE_NODE, ActionId.SHOW_NODE_STATES
        )
        competitors_layout = build_vbox(self.competitors_caption, self.competitor_table, spacing=2)
        self._details_widget = wrap_layout(
            build_vbox(
                self.rule_label,
                self.statistics_label,
                self.outcome_label,
                self.collapse_label,
                self.growth_label,
                competitors_layout,
                spacing=7,
            )
        )
        self._empty_label = HintLabel("Train a tree, and select a node to see its rule and statistics.")
        for label in (
            self.title_label,
            self.rule_label,
            self.outcome_label,
            self.growth_label,
        ):  # a long name must not widen the panel
            label.setSizePolicy(QSizePolicy.Policy.Ignored, label.sizePolicy().verticalPolicy())
        content = build_scroll_area(wrap_layout(build_vbox(self._empty_label, self._details_widget, None)))
        self.setLayout(build_vbox(self.title_label, content, self.edit_buttons, stretch=content, margin=6))

    def refresh(self) -> None:
        model = self.workspace.model
        node = self.workspace.node
        self._competitor_runner.cancel()
        self.competitor_table.hide()
        self._empty_label.setVisible(model is None)
        for widget in (self._details_widget, self.edit_buttons):
            widget.setVisible(model is not None)
        if model is None:
            self.title_label.setText("Node")
            return
        tree = model.tree
        formatter = model.formatter
        self.title_label.setText(format_node_title(model, node))
        self.rule_label.setText("\nand ".join(map(str, model.get_node_conditions(node))) or "All states")
        spread_text = formatter.format_mean_and_std(tree["mean"][node], tree.std[node])
        lines = [f"{spread_text}, {format_count(tree['count'][node], 'state')}"]
        if model.get_region_number(node) and (coverage := model.settings.coverage):
            lines.append(
                f"{format_percent(coverage)} interval: {formatter.format_range(*model.bounds[:, node])}"
            )
        self.statistics_label.setText("\n".join(lines))
        self._show_outcomes(node)
        self.collapse_label.show_warning(describe_collapses(model, node))
        self.growth_label.setText(describe_split_or_stop(model, node))
        self.competitors_caption.setText("Trying each attribute…")
        self._competitor_runner.start(partial(get_cached_competitors, model, node), self._show_competitors)

    def _show_outcomes(self, node: int) -> None:
        """Show the share of insecure states and the limiting element of `node`, where they are known."""
        statistics = self._statistics_loader.request_statistics()
        insecurity = statistics.insecurity if statistics else None
        self.outcome_label.setText("\n".join(statistics.describe_node(node)) if statistics else "")
        self.outcome_label.setToolTip(escape_tooltip(insecurity.describe_criterion() if insecurity else ""))
        self.outcome_label.setVisible(bool(self.outcome_label.text()))

    def _show_competitors(self, competitors: CompetitorSplitList) -> None:
        top_competitors = competitors[:_MAX_COMPETITOR_COUNT]
        legend_suffix = (
            " (≈ surrogate)" if any(competitor.is_surrogate for competitor in top_competitors) else ""
        )
        self.competitors_caption.setText(
            f"Best tests and gains{legend_suffix}" if top_competitors else "No test can split these states."
        )
        self.competitor_table.show_competitors(top_competitors)
        self.competitor_table.setVisible(bool(top_competitors))

    def _open_split_dialog(self, attribute: str) -> None:
        if model := self.workspace.model:
            show_dialog(SplitDialog(self.window(), self.workspace, model, attribute))
