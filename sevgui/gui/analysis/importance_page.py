"""Page that shows attribute importance and the nodes that split on each attribute."""

from functools import partial

from matplotlib.axes import Axes
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut

from sevgui.analysis.attribute_importance import AttributeImportance, compute_attribute_importance
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.async_content import AsyncContentWidget
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_scroll_area, build_vbox
from sevgui.gui.widgets.numeric_table import (
    NumericTableView,
    TableColumnSpec,
    format_count_cell,
    format_fraction_cell,
)
from sevgui.plotting.importance_charts import (
    NO_SPLITS_MESSAGE,
    build_importance_chart,
    build_tree_outline_chart,
    describe_importance,
)

_MAX_BAR_COUNT = 60
_BAR_HEIGHT = 22
_CHART_LABELS_HEIGHT = 56
_SPLIT_COLUMNS = [
    TableColumnSpec("test", "Test"),
    TableColumnSpec("count", "States", format_count_cell),
    TableColumnSpec("share", "Share", format_fraction_cell, "Of the variance that the whole tree removes"),
]


class ImportancePage(WorkspacePanel):
    """Bar chart of attribute importance, with the splits of the selected attribute."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.model_changed)
        self._importance: AttributeImportance | None = None
        self.selected_attribute = ""
        self.chart = ChartWidget()
        self.outline_chart = ChartWidget()
        self.chart.setAccessibleName("Importance of the attributes")
        self.chart.clicked.connect(self._on_chart_clicked)
        self.outline_chart.setAccessibleName("The attribute's nodes in the tree")
        for key, on_activated in (
            (Qt.Key.Key_Up, self._select_previous),
            (Qt.Key.Key_Down, self._select_next),
        ):
            shortcut = QShortcut(QKeySequence(key), self.chart)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(on_activated)
        self._scroll_area = build_scroll_area(self.chart)
        self.summary_label = TextLabel(bold=True)
        self.hint_label = HintLabel()
        self.splits_table = NumericTableView("The attribute's tests", stretch_column=0)
        self.splits_table.row_activated.connect(self._show_in_tree)
        self.show_in_tree_button = build_button(
            "Show in Tree", self._show_in_tree, "Show the tree with the attribute's nodes highlighted"
        )
        self.outline_chart.setFixedSize(220, 130)
        self.splits_table.setFixedHeight(130)
        summary_layout = build_hbox(self.summary_label, self.show_in_tree_button, stretch=self.summary_label)
        splits_layout = build_hbox(self.splits_table, self.outline_chart, stretch=self.splits_table)
        content = build_vbox(
            self._scroll_area,
            self.hint_label,
            summary_layout,
            splits_layout,
            stretch=self._scroll_area,
            margin=8,
        )
        self.async_content = AsyncContentWidget(content, self.refresh)
        self.setLayout(build_vbox(self.async_content))

    def refresh(self) -> None:
        model = self.workspace.model
        self._importance = None
        if model and len(model.split_attributes):
            self.chart.show_placeholder("")
            self.outline_chart.show_placeholder("")
            self.async_content.start_job(
                partial(compute_attribute_importance, model), self._on_importance_computed
            )
        else:
            self.async_content.show_notice(NO_SPLITS_MESSAGE)

    def _on_importance_computed(self, importance: AttributeImportance) -> None:
        self._importance = importance
        attributes = importance.table.index[:_MAX_BAR_COUNT]
        self.chart.setMinimumHeight(_CHART_LABELS_HEIGHT + _BAR_HEIGHT * len(attributes))
        self.chart.setMaximumHeight(_CHART_LABELS_HEIGHT + 2 * _BAR_HEIGHT * len(attributes))
        self.hint_label.setText(
            " ".join(["Click a bar to highlight its nodes.", *importance.list_notes(len(attributes))])
        )
        self._show_attribute(
            self.selected_attribute if self.selected_attribute in attributes else attributes[0]
        )

    def _show_attribute(self, attribute: str) -> None:
        assert self._importance
        self.selected_attribute = attribute
        self.chart.show_chart(build_importance_chart(self._importance, _MAX_BAR_COUNT, attribute))
        self.outline_chart.show_chart(build_tree_outline_chart(self._importance, attribute))
        self.summary_label.setText(describe_importance(self._importance, attribute))
        splits = self._importance.build_splits_table(attribute)
        self.splits_table.show_table(splits, _SPLIT_COLUMNS)
        self.show_in_tree_button.setEnabled(len(splits) > 0)

    def _highlight_nodes(self) -> None:
        """Highlight the nodes that use the selected attribute in their split or as a surrogate."""
        if importance := self._importance:
            nodes = [
                *importance.get_split_nodes(self.selected_attribute).tolist(),
                *importance.get_surrogate_nodes(self.selected_attribute).tolist(),
            ]
            self.workspace.highlight_nodes(nodes)

    def _select_bar(self, bar_index: int) -> None:
        """Select the attribute at `bar_index` and scroll to its bar; ignore an index out of range."""
        if self._importance and 0 <= bar_index < min(len(self._importance.table), _MAX_BAR_COUNT):
            self._show_attribute(self._importance.table.index[bar_index])
            self._highlight_nodes()
            self._scroll_area.ensureVisible(
                0, _CHART_LABELS_HEIGHT + _BAR_HEIGHT * bar_index, 0, _CHART_LABELS_HEIGHT
            )

    def _on_chart_clicked(self, axes: Axes, x: float, y: float) -> None:
        self._select_bar(round(y))

    def _move_selection(self, offset: int) -> None:
        if self._importance:
            self._select_bar(list(self._importance.table.index).index(self.selected_attribute) + offset)

    def _select_previous(self) -> None:
        self._move_selection(-1)

    def _select_next(self) -> None:
        self._move_selection(1)

    def _show_in_tree(self) -> None:
        if not self.splits_table.currentIndex().isValid():
            self.splits_table.selectRow(0)
        self._highlight_nodes()
        self.workspace.show_node_requested.emit(int(self.splits_table.get_current_value("node")))
