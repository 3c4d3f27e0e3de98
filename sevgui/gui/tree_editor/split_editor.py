"""Widget for previewing and applying a split at one node."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QSplitter, QWidget

from sevgui.analysis.attribute_profile import (
    CategoricalProfile,
    NumericProfile,
    SplitPreview,
    compute_attribute_profile,
    preview_split,
)
from sevgui.analysis.node_inspection import get_cached_competitors
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.tree_editor.competitor_table import CompetitorTableView
from sevgui.gui.tree_editor.edit_runner import run_tree_edit
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.checkable_list import CheckableList
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import (
    build_button,
    build_hbox,
    build_tool_button,
    build_vbox,
    wrap_layout,
)
from sevgui.gui.widgets.name_search import matches_search
from sevgui.gui.widgets.number_edit import NumberEdit
from sevgui.model.rules import SplitCondition
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.node_charts import build_node_attribute_chart
from sevgui.training.competitor_splits import CompetitorSplitList
from sevgui.training.model_editing import split_node

_MAX_VISIBLE_CATEGORIES = 4  # leaves space for the competitor table


class SplitEditor(QWidget):
    """Show a node's competitor splits and the severity against an attribute, and edit a split on it."""

    split_requested = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._model: SeverityModel | None = None
        self._node = 0
        self.attribute = ""
        self._competitors = CompetitorSplitList()
        self._attribute_view: NumericProfile | CategoricalProfile | None = None
        self._competitor_runner = JobRunner(self)
        self._view_runner = JobRunner(self)
        self._trial_runner = JobRunner(self)
        self.search_edit = QLineEdit(placeholderText="Find an attribute", clearButtonEnabled=True)
        self.search_edit.textChanged.connect(self._update_competitor_table)
        self.competitor_table = CompetitorTableView()
        self.competitor_table.attribute_selected.connect(self._select_attribute)
        self.category_list = CheckableList()
        self.category_list.setAccessibleName('Statuses that answer "yes"')
        self.category_list.search_edit.setPlaceholderText('Statuses for "yes"')
        self.category_list.count_label.hide()
        self.category_list.changed.connect(self._preview_split)
        self.chart = ChartWidget()
        self.chart.setAccessibleName("Severity against the attribute")
        self.chart.setMinimumHeight(190)
        self.chart.clicked.connect(self._on_chart_clicked)
        self.chart.dragged.connect(self._on_chart_clicked)
        self.threshold_edit = NumberEdit()
        self._unit_label = HintLabel()
        self.threshold_edit.setAccessibleName("Threshold")
        self.threshold_edit.setPlaceholderText("the best")
        self.threshold_edit.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 12)
        self.threshold_edit.textEdited.connect(self._preview_split)
        self.threshold_edit.returnPressed.connect(self._apply_split)
        self.best_button = build_tool_button(
            "Best", self._load_best_split, "Back to this attribute's best test"
        )
        self._threshold_row = wrap_layout(
            build_hbox(TextLabel("Threshold"), self.threshold_edit, self._unit_label)
        )
        self.result_label = TextLabel()
        self.error_label = MessageLabel()
        for label in (self.result_label, self.error_label):
            label.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.split_button = build_button(
            "Split", self._apply_split, "Give the node this test, with two leaves under it"
        )
        self.controls_layout = build_hbox(self._threshold_row, self.best_button, None, self.split_button)
        lists_layout = build_vbox(
            self.search_edit,
            self.competitor_table,
            self.category_list,
            JobProgressBar(self._competitor_runner),
            stretch=self.competitor_table,
            spacing=4,
        )
        splitter = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        splitter.addWidget(wrap_layout(lists_layout))
        splitter.addWidget(
            wrap_layout(
                build_vbox(
                    self.chart,
                    self.result_label,
                    self.error_label,
                    self.controls_layout,
                    stretch=self.chart,
                    spacing=4,
                )
            )
        )
        splitter.setSizes([3600, 4600])
        self.setLayout(build_vbox(splitter))
        # Take only the remaining height; the lists' size hints would push the Split button out of view.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(18 * self.fontMetrics().height())

    def show_node(self, model: SeverityModel | None, node: int, attribute: str = "") -> None:
        """Show `node`, selecting `attribute`, else the node's split attribute, else the best competitor's."""
        self._model = model
        self._node = node
        self._competitors = CompetitorSplitList()
        self.attribute = ""
        self._competitor_runner.cancel()
        self._clear_attribute()
        self.competitor_table.show_competitors([])
        if model:
            current_attribute = (
                "" if model.get_region_number(node) else model.get_split_condition(node).domain.name
            )
            self._competitor_runner.start(
                partial(get_cached_competitors, model, node),
                partial(self._on_competitors_ranked, attribute or current_attribute),
            )

    def _clear_attribute(self) -> None:
        self._view_runner.cancel()
        self._attribute_view = None
        self.chart.show_placeholder("")
        self.threshold_edit.clear()
        self.category_list.hide()
        self._show_result("")

    def _show_result(self, text: str, is_error: bool = False) -> None:
        """Show `text` as a result or an error; only a non-empty result enables the Split button."""
        self._trial_runner.cancel()
        self.result_label.setText("" if is_error else text)
        self.result_label.setVisible(not is_error)
        self.error_label.show_error(text if is_error else "")
        self.split_button.setEnabled(bool(text) and not is_error)

    def _on_competitors_ranked(self, attribute: str, competitors: CompetitorSplitList) -> None:
        assert self._model
        self._competitors = competitors
        self._select_attribute(
            attribute or (competitors[0].condition.domain.name if competitors else self._model.attributes[0])
        )
        self._update_competitor_table()

    def _update_competitor_table(self) -> None:
        """List the attributes that match the search, those with a competitor split first."""
        search_text = self.search_edit.text().strip()
        attributes = self._model.attributes if self._model and self.attribute else []
        matching_attributes = dict.fromkeys(name for name in attributes if matches_search(name, search_text))
        competitors = [
            competitor
            for competitor in self._competitors
            if competitor.condition.domain.name in matching_attributes
        ]
        competitor_attributes = {competitor.condition.domain.name for competitor in competitors}
        self.competitor_table.show_competitors(
            competitors, [name for name in matching_attributes if name not in competitor_attributes]
        )
        if matching_attributes:
            self.competitor_table.selectRow(
                self.competitor_table.attributes.index(self.attribute)
                if self.attribute in matching_attributes
                else 0
            )

    def _select_attribute(self, attribute: str) -> None:
        if (model := self._model) and attribute != self.attribute:
            self.attribute = attribute
            node = self._node
            self._clear_attribute()
            self._view_runner.start(
                lambda _: compute_attribute_profile(model, node, attribute), self._show_attribute_view
            )

    def _show_attribute_view(self, attribute_view: NumericProfile | CategoricalProfile) -> None:
        assert self._model
        self._attribute_view = attribute_view
        self._threshold_row.setVisible(isinstance(attribute_view, NumericProfile))
        self._unit_label.setText(attribute_view.domain.unit)
        category_count = (
            len(attribute_view.categories) if isinstance(attribute_view, CategoricalProfile) else 0
        )
        self.category_list.setVisible(category_count > 2)
        self.best_button.setVisible(category_count != 2)
        category_view = self.category_list.view
        rows_height = (
            min(category_count, _MAX_VISIBLE_CATEGORIES) * category_view.verticalHeader().defaultSectionSize()
        )
        category_view.setFixedHeight(rows_height + 2 * category_view.frameWidth())
        current_split = (
            None if self._model.get_region_number(self._node) else self._model.get_split_condition(self._node)
        )
        if current_split and current_split.domain is attribute_view.domain:
            self._load_split(current_split)
        else:
            self._load_best_split()

    def _load_best_split(self) -> None:
        self._load_split(
            next(
                (
                    competitor.condition
                    for competitor in self._competitors
                    if competitor.condition.domain.name == self.attribute
                ),
                None,
            )
        )

    def _load_split(self, split: SplitCondition | None) -> None:
        """Fill the threshold or the categories from `split` (None clears them) and preview the result."""
        if isinstance(self._attribute_view, CategoricalProfile):
            self.category_list.set_names(self._attribute_view.categories, split.categories if split else ())
        else:
            self.threshold_edit.set_value(split.high if split and np.isfinite(split.high) else None)
        self._preview_split()

    def _on_chart_clicked(self, axes: Axes, x: float, y: float) -> None:
        if isinstance(self._attribute_view, NumericProfile):
            self.threshold_edit.set_value(self._attribute_view.round_threshold(x))
            self._preview_split()

    def _parse_split_inputs(self) -> tuple[str, float | None, list[str] | None]:
        """Return the entered attribute, threshold and categories; raise InputError for an invalid threshold.

        If the threshold and the categories are both None, the attribute's best split is used.
        """
        if isinstance(self._attribute_view, CategoricalProfile):
            return self.attribute, None, self.category_list.get_checked_names() or None
        return self.attribute, self.threshold_edit.parse_value(), None

    def _preview_split(self) -> None:
        self._start_trial(self._show_trial)

    def _start_trial(self, on_done: Callable[[SplitPreview], None]) -> None:
        """Evaluate the entered split in the background for `on_done`, or show the error."""
        if (model := self._model) and self._attribute_view:
            try:
                node = self._node
                split_arguments = self._parse_split_inputs()
            except InputError as error:
                self._on_invalid_split(error)
            else:
                self._trial_runner.start(
                    lambda _: preview_split(model, node, *split_arguments), on_done, self._on_invalid_split
                )

    def _show_trial(self, trial: SplitPreview) -> None:
        assert self._model
        assert self._attribute_view
        self._show_result(trial.describe_split(self._model))
        self.chart.show_chart(build_node_attribute_chart(self._model, self._attribute_view, trial))

    def _on_invalid_split(self, error: InputError) -> None:
        assert self._model
        assert self._attribute_view
        self._show_result(str(error), is_error=True)
        self.chart.show_chart(build_node_attribute_chart(self._model, self._attribute_view, None))

    def _apply_split(self) -> None:
        """Evaluate the entered split again and commit it; Enter may arrive before the last preview ends."""
        self._start_trial(self._commit_split)

    def _commit_split(self, trial: SplitPreview) -> None:
        assert self._model
        self._show_trial(trial)
        model = self._model
        node = self._node
        split_arguments = self._parse_split_inputs()
        run_tree_edit(self._workspace, model, "Split", lambda _: split_node(model, node, *split_arguments))
        self.split_requested.emit()
