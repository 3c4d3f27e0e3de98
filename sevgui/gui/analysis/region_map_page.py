"""Page that shows a map of the regions over two attributes that the user selects."""

from functools import partial

from matplotlib.axes import Axes
from PySide6.QtWidgets import QCheckBox

from sevgui.analysis.region_map import RegionMap, compute_region_map, rank_map_attributes
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.async_content import AsyncContentWidget
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox
from sevgui.plotting.region_map_chart import build_region_map_chart, describe_region_map


class RegionMapPage(WorkspacePanel):
    """Region map, optionally sliced through the operating state; a click selects a tile's node."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.model_changed)
        self.current_map: RegionMap | None = None
        # the user's selection, which persists when the model changes
        self._selected_attributes: tuple[str, ...] = ()
        self.x_combo = build_combo_box()
        self.y_combo = build_combo_box()
        controls_layout = build_hbox(margin=8)
        for title, combo in (("Across", self.x_combo), ("Up", self.y_combo)):
            combo.setAccessibleName(title)
            combo.activated.connect(self._on_attribute_selected)
            controls_layout.addWidget(build_heading(title))
            controls_layout.addWidget(combo, 1)
        self.slice_checkbox = QCheckBox("Others as in the operating state")
        self.slice_checkbox.setToolTip(
            "Show only the regions that the operating state can reach by these two attributes"
        )
        self.slice_checkbox.toggled.connect(self.invalidate)
        controls_layout.addWidget(self.slice_checkbox)
        self.chart = ChartWidget()
        self.hint_label = HintLabel()
        self.chart.setAccessibleName("Map of the regions")
        self.chart.clicked.connect(self._on_chart_clicked)
        self.async_content = AsyncContentWidget(
            build_vbox(self.chart, self.hint_label, stretch=self.chart, margin=8), self.refresh
        )
        self.setLayout(build_vbox(controls_layout, self.async_content, stretch=self.async_content, spacing=0))
        workspace.state_changed.connect(self._on_state_changed)

    def refresh(self) -> None:
        model = self.workspace.model
        self.current_map = None
        attributes = rank_map_attributes(model) if model else []
        axis_attributes = (
            self._selected_attributes
            if self._selected_attributes and set(self._selected_attributes) <= set(attributes)
            else (*attributes, "", "")[:2]
        )
        for combo, attribute in zip((self.x_combo, self.y_combo), axis_attributes, strict=True):
            combo.clear()
            combo.addItems(attributes)
            combo.setCurrentText(attribute)
        fixed_state = self.workspace.state if self.slice_checkbox.isChecked() else None
        self.chart.show_placeholder("")
        if not model or len(attributes) < 2:
            self.async_content.show_notice(
                "A map needs two attributes, and this tree was trained with only one."
            )
        elif self.slice_checkbox.isChecked() and not fixed_state:
            self.async_content.show_notice(
                "Enter an operating state, or take one from a row, to fix the other attributes."
            )
        else:
            self.async_content.start_job(
                partial(compute_region_map, model, axis_attributes[0], axis_attributes[1], fixed_state),
                self._on_map_computed,
            )

    def _on_map_computed(self, current_map: RegionMap) -> None:
        self.current_map = current_map
        self.chart.show_chart(build_region_map_chart(current_map))
        self.hint_label.setText(f"{describe_region_map(current_map)} Click a tile to select its node.")

    def _on_attribute_selected(self) -> None:
        self._selected_attributes = self.x_combo.currentText(), self.y_combo.currentText()
        self.invalidate()

    def _on_state_changed(self) -> None:
        if self.slice_checkbox.isChecked():
            self.invalidate()

    def _on_chart_clicked(self, axes: Axes, x: float, y: float) -> None:
        if self.current_map and axes is axes.figure.axes[0]:  # ignore clicks on the color bar
            self.workspace.select_node(int(self.current_map.node[self.current_map.find_tile_index(x, y)]))
