"""The Node tab: the selected node's rule, statistics and competitor splits, and the split editor."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QToolButton

from sevgui.analysis.node_inspection import (
    NodeInspection,
    describe_collapses,
    describe_split_or_stop,
    format_node_title,
    inspect_node,
)
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.model_tab import ModelTab
from sevgui.gui.tree_editor.node_buttons import NodeActionButtons
from sevgui.gui.tree_editor.split_editor import SplitEditor
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import (
    build_hbox,
    build_heading,
    build_scroll_area,
    build_tool_button,
    build_vbox,
    wrap_layout,
)
from sevgui.model.rules import format_rule
from sevgui.plotting.chart_helpers import elide_middle
from sevgui.plotting.node_charts import build_node_histogram_chart

_MAX_ROW_COUNT, _MAX_COLUMN_COUNT = 8, 3  # size of the statistics grid


class NodeInspectorTab(ModelTab):
    """Tab that describes the selected node and lets the user edit its split."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.node_changed)
        self._inspection_runner = JobRunner(self)
        self.title_label = build_heading("")
        self.rule_label = TextLabel()
        self.growth_label = HintLabel()
        self.collapse_label = MessageLabel()
        self.rule_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.parent_button = self._build_navigation_button(
            "↑ Parent", self._select_parent, "Alt+Up", "the node above"
        )
        self.yes_button = self._build_navigation_button(
            "← Yes", self._select_left_child, "Alt+Left", 'the "yes" branch'
        )
        self.no_button = self._build_navigation_button(
            "No →", self._select_right_child, "Alt+Right", 'the "no" branch'
        )
        self.edit_buttons = NodeActionButtons(
            workspace,
            ActionId.GROW_NODE,
            ActionId.PRUNE_NODE,
            ActionId.RETRAIN_WITHOUT,
            ActionId.SHOW_NODE_STATES,
        )
        grid = QGridLayout()
        grid.setHorizontalSpacing(14)
        grid.setVerticalSpacing(1)
        self.statistic_labels = [
            [
                TextLabel(bold=not row_index) if column_index else HintLabel()
                for column_index in range(_MAX_COLUMN_COUNT)
            ]
            for row_index in range(_MAX_ROW_COUNT)
        ]
        for row_index, row_labels in enumerate(self.statistic_labels):
            for column_index, label in enumerate(row_labels):
                label.setWordWrap(False)
                grid.addWidget(label, row_index, column_index)
                grid.setColumnMinimumWidth(column_index, self.fontMetrics().horizontalAdvance("0") * 14)
        self.histogram = ChartWidget()
        self.histogram.setAccessibleName("Severities in this node")
        self.histogram.setFixedHeight(_MAX_ROW_COUNT * (self.fontMetrics().height() + 4))
        self.split_editor = SplitEditor(workspace)
        text_layout = build_vbox(self.rule_label, self.growth_label, self.collapse_label, spacing=1)
        statistics_layout = build_hbox(grid, self.histogram, stretch=self.histogram, spacing=12)
        node_summary = wrap_layout(
            build_vbox(text_layout, statistics_layout, margin=8, spacing=4), use_base_background=True
        )
        self.split_editor.setContentsMargins(0, 0, 0, 6)
        content = build_scroll_area(
            wrap_layout(build_vbox(node_summary, self.split_editor, stretch=self.split_editor))
        )
        content.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        navigation_layout = build_hbox(self.parent_button, self.yes_button, self.no_button, spacing=3)
        self.title_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.set_content(
            build_hbox(
                navigation_layout, self.title_label, self.edit_buttons, stretch=self.title_label, spacing=10
            ),
            content,
        )

    @staticmethod
    def _build_navigation_button(
        text: str, on_clicked: Callable[[], None], shortcut: str, destination: str
    ) -> QToolButton:
        button = build_tool_button(text, on_clicked, f"Go to {destination} ({shortcut})")
        button.setShortcut(shortcut)
        return button

    def refresh(self) -> None:
        super().refresh()
        model = self.workspace.model
        node = self.workspace.node
        self._inspection_runner.cancel()
        self.histogram.show_placeholder("")
        self._show_statistics([])
        self.split_editor.show_node(model, node)
        if model is None:
            return
        self.title_label.setText(format_node_title(model, node))
        self.rule_label.setText(
            f"If {format_rule(model.get_node_conditions(node))}" if node else "All states"
        )
        self.growth_label.setText(describe_split_or_stop(model, node))
        self.collapse_label.show_warning(describe_collapses(model, node))
        self.parent_button.setEnabled(node > 0)
        for button in (self.yes_button, self.no_button):
            button.setEnabled(not model.get_region_number(node))
        # Name the attribute, so that it is not confused with the competitor selected below.
        attribute_suffix = (
            ""
            if model.get_region_number(node)
            else f' "{elide_middle(model.get_split_condition(node).domain.label, 22)}"'
        )
        self.edit_buttons.buttons[ActionId.RETRAIN_WITHOUT].setText(
            f"Retrain Without{attribute_suffix}".replace("&", "&&")
        )
        self._inspection_runner.start(lambda _: inspect_node(model, node), self._on_node_inspected)

    def _on_node_inspected(self, inspection: NodeInspection) -> None:
        self._show_statistics(inspection.format_table())
        self.histogram.show_chart(build_node_histogram_chart(inspection))

    def _show_statistics(self, table: list[list[str]]) -> None:
        """Fill the statistics grid from the rows of `table` and clear the remaining labels."""
        for row_index, row_labels in enumerate(self.statistic_labels):
            texts = table[row_index] if row_index < len(table) else []
            for column_index, label in enumerate(row_labels):
                label.setText(texts[column_index] if column_index < len(texts) else "")

    def _select_parent(self) -> None:
        if (model := self.workspace.model) and self.workspace.node:
            self.workspace.select_node(int(model.tree.parent[self.workspace.node]))

    def _select_left_child(self) -> None:
        if (model := self.workspace.model) and not model.get_region_number(self.workspace.node):
            self.workspace.select_node(self.workspace.node + 1)

    def _select_right_child(self) -> None:
        if (model := self.workspace.model) and not model.get_region_number(self.workspace.node):
            self.workspace.select_node(int(model.tree.right[self.workspace.node]))
