"""The Tree tab: the tree diagram, its scores and the controls for its size."""

from functools import partial

from PySide6.QtCore import Qt

from sevgui.analysis.model_diagnostics import list_diagnostics
from sevgui.analysis.model_summary import format_leaf_count, format_scores
from sevgui.assessment.operating_state import estimate_state
from sevgui.errors import InputError
from sevgui.formatting import capitalize_first_letter
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.model_tab import ModelTab
from sevgui.gui.tree_editor.pruning_curve import PruningCurveWidget
from sevgui.gui.tree_editor.region_statistics_loader import RegionStatisticsLoader
from sevgui.gui.tree_editor.tree_size_slider import TreeSizeSlider
from sevgui.gui.tree_editor.tree_view import TreeDiagramView
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_tool_button, build_vbox, wrap_layout
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.tree_diagram.band_color_scale import build_band_color_scale
from sevgui.plotting.tree_diagram.diagram import NodeHighlights


class TreeTab(ModelTab):
    """Tab that shows the selected model's tree and prunes it to the size that the user selects."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._pruning_runner = JobRunner(self)
        self._statistics_loader = RegionStatisticsLoader(self)
        self._requested_leaf_count: int | None = None
        self._is_colored_by_band = False
        self._path_nodes: frozenset[int] = frozenset()
        self.view = TreeDiagramView()
        self.view.node_selected.connect(workspace.select_node)
        self.title_label = TextLabel(bold=True)
        self.scores_label = HintLabel()
        self.diagnostics_label = MessageLabel()
        self.toolbar_layout = build_hbox(spacing=0)
        self.pruning_curve = PruningCurveWidget()
        self.pruning_curve.leaf_count_selected.connect(self._request_leaf_count)
        self.size_slider = TreeSizeSlider()
        self.size_slider.leaf_count_selected.connect(self._request_leaf_count)
        self.size_label = TextLabel(bold=True, scale=1.15)
        self.size_label.setWordWrap(False)
        self.size_label.setFixedWidth(self.size_label.fontMetrics().horizontalAdvance("00,000 leaves"))
        self.reset_size_button = build_tool_button(
            "", self._reset_tree_size, "Back to the size that training chose: the open dot on the curve"
        )
        titles_layout = build_vbox(self.title_label, self.scores_label, self.diagnostics_label, spacing=1)
        slider_layout = build_hbox(self.size_slider)
        slider_layout.setContentsMargins(*self.pruning_curve.compute_slider_margins(self.size_slider))
        curve_layout = build_vbox(self.pruning_curve, slider_layout, spacing=0)
        size_layout = build_vbox(
            None, HintLabel("Size"), self.size_label, self.reset_size_button, None, spacing=3
        )
        size_layout.setAlignment(self.reset_size_button, Qt.AlignmentFlag.AlignLeft)
        size_controls = wrap_layout(
            build_hbox(curve_layout, size_layout, stretch=curve_layout, margin=2), use_base_background=True
        )
        self.set_content(
            build_hbox(titles_layout, self.toolbar_layout, stretch=titles_layout),
            wrap_layout(build_vbox(self.view, size_controls, stretch=self.view, spacing=1)),
        )
        workspace.node_changed.connect(self._update_highlights)
        workspace.highlights_changed.connect(self._update_highlights)
        workspace.state_changed.connect(self._update_state_path)

    def refresh(self) -> None:
        super().refresh()
        model = self.workspace.model
        if model is None:
            return
        self.title_label.setText(model.severity)
        scores_summary = format_scores(model)
        self.scores_label.setText(capitalize_first_letter(scores_summary))
        self.diagnostics_label.show_warning("\n".join(list_diagnostics(model)))
        self._stacked_layout.currentWidget().layout().activate()  # type: ignore[union-attr]
        previous_model = self.view.diagram and self.view.diagram.model
        self.view.show_model(
            model,
            build_band_color_scale(model) if self._is_colored_by_band else None,
            self._statistics_loader.request_statistics(),
        )
        self.pruning_curve.show_model(model)
        pruning_path = model.fitted_tree.path
        if not self._pruning_runner.is_busy:
            self.size_slider.show_leaf_count(len(model.leaves), pruning_path.leaf_counts)
        self.size_label.setText(format_leaf_count(len(model.leaves)))
        self.reset_size_button.setText(
            f"Chosen: {pruning_path.leaf_counts[pruning_path.find_step_by_alpha(model.chosen_alpha)]:,}"
        )
        self.reset_size_button.setEnabled(
            pruning_path.find_step_by_alpha(model.chosen_alpha) != model.pruning_step
        )
        self._update_state_path()
        if (
            previous_model
            and previous_model.dataset is model.dataset
            and previous_model.tree is not model.tree
        ):
            self.view.reveal_node(self.workspace.node, with_children=True)

    def set_color_by_band(self, is_enabled: bool) -> None:
        self._is_colored_by_band = is_enabled
        self.invalidate()

    def _update_state_path(self) -> None:
        """Highlight the operating state's decision path, or defer that while the tab is hidden."""
        model = self.workspace.model
        state = self.workspace.state
        self._path_nodes = frozenset()
        if model and state and self.isVisible():
            try:
                prediction = estimate_state(model, state)
                self._path_nodes = frozenset(
                    model.tree.get_path(prediction.node) if prediction.is_applicable else ()
                )
            except InputError:
                pass  # the state panel shows the error
        elif state:
            self.invalidate()
        self._update_highlights()

    def _update_highlights(self) -> None:
        self.view.set_highlights(
            NodeHighlights(self.workspace.node, self._path_nodes, self.workspace.highlighted_nodes)
        )

    def _reset_tree_size(self) -> None:
        """Prune the tree to the size that training selected."""
        if model := self.workspace.model:
            self._request_leaf_count(
                int(
                    model.fitted_tree.path.leaf_counts[
                        model.fitted_tree.path.find_step_by_alpha(model.chosen_alpha)
                    ]
                )
            )

    def _request_leaf_count(self, leaf_count: int) -> None:
        """Prune the tree to `leaf_count` leaves in the background.

        One job runs at a time; of the requests made meanwhile, only the last is executed.
        """
        model = self.workspace.model
        self._requested_leaf_count = leaf_count
        if model and not self._pruning_runner.is_busy and leaf_count != len(model.leaves):
            self._pruning_runner.start(
                lambda _: model.prune_to_size(leaf_count).precompute_statistics(),
                partial(self._on_tree_pruned, leaf_count),
            )

    def _on_tree_pruned(self, leaf_count: int, model: SeverityModel) -> None:
        """Apply the pruned `model` if its fitted tree is still current, then start any pending request."""
        current_model = self.workspace.model
        if current_model and current_model.fitted_tree is model.fitted_tree:
            self.workspace.commit_model(model, "Size", merge=True)
            if self._requested_leaf_count not in (None, leaf_count):
                self._request_leaf_count(self._requested_leaf_count or leaf_count)
