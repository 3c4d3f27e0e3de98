"""Widget that shows the tree and refined predictions of the selected model for the operating state."""

import math

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QFrame

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.analysis.refinement_summary import describe_stacking_weights
from sevgui.assessment.operating_state import StateEstimate, estimate_state
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.verification.verification_box import VerificationBox
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel, escape_tooltip
from sevgui.gui.widgets.layout_helpers import (
    build_hbox,
    build_scroll_area,
    build_tool_button,
    build_vbox,
    wrap_layout,
)
from sevgui.model.number_formatting import format_percent
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import WarningKind
from sevgui.plotting.colors import ThemeColors

# If there are more warnings, the last line counts the rest and the tooltip lists them.
_MAX_WARNING_LINES = 3


class _PredictionCaptionLabel(HintLabel):
    """Caption of a prediction, in the color that the charts use for it."""

    def _get_text_color(self, colors: ThemeColors) -> QColor:
        return colors.success if self.text() == "Refined" else colors.accent


class PredictionBox(QFrame):
    """Show the prediction, its warnings and its decision path.

    Updates are synchronous, so that a stale prediction is never visible. Only the decision path scrolls; the
    values and warnings take the height that they need.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._node = 0
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.title_label = HintLabel()
        self.tree_label = TextLabel(scale=1.8, bold=True)
        self.refined_label = TextLabel(scale=1.8, bold=True)
        self.interval_label = TextLabel()
        self.refined_interval_label = TextLabel()
        self.no_refinement_label = HintLabel()
        self.error_label = MessageLabel()
        self.warnings_label = MessageLabel()
        self.disagreement_label = MessageLabel()
        self.region_label = TextLabel(bold=True)
        self.path_label = HintLabel()
        for label in (
            self.tree_label,
            self.refined_label,
            self.interval_label,
            self.refined_interval_label,
            self.path_label,
        ):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.show_in_tree_button = build_tool_button("Show in Tree", self._show_in_tree)
        self._tree_caption = _PredictionCaptionLabel("Tree")
        self._refined_column = wrap_layout(
            build_vbox(
                _PredictionCaptionLabel("Refined"),
                self.refined_label,
                self.refined_interval_label,
                None,
                spacing=0,
            )
        )
        predictions_layout = build_hbox(
            build_vbox(self._tree_caption, self.tree_label, self.interval_label, None, spacing=0),
            self._refined_column,
        )
        predictions_layout.setStretch(0, 1)
        predictions_layout.setStretch(1, 1)
        message_labels = (
            self.error_label,
            self.warnings_label,
            self.disagreement_label,
            self.no_refinement_label,
        )
        self.verification_box = VerificationBox(workspace, self)
        self._summary_widget = wrap_layout(
            build_vbox(
                self.title_label,
                predictions_layout,
                *message_labels,
                self.verification_box,
                margin=8,
                spacing=3,
            ),
            use_base_background=True,
        )
        region_layout = build_hbox(self.region_label, self.show_in_tree_button, stretch=self.region_label)
        explanation_layout = build_vbox(region_layout, self.path_label, None, spacing=3)
        explanation_layout.setContentsMargins(8, 0, 8, 8)
        self._explanation_area = build_scroll_area(wrap_layout(explanation_layout, use_base_background=True))
        self._explanation_area.setMinimumHeight(2 * self.fontMetrics().height() + 10)
        self.setLayout(
            build_vbox(
                self._summary_widget, self._explanation_area, stretch=self._explanation_area, spacing=0
            )
        )
        self.setBackgroundRole(QPalette.ColorRole.Base)
        workspace.state_changed.connect(self._update_prediction)
        workspace.model_changed.connect(self._update_prediction)
        self._update_prediction()

    def event(self, event: QEvent) -> bool:
        # QSplitter ignores heightForWidth and would clip the wrapped text.
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._summary_widget.setFixedHeight(
                self._summary_widget.heightForWidth(self.contentsRect().width())
            )
        return super().event(event)

    def _update_prediction(self) -> None:
        model = self._workspace.model
        state = self._workspace.state
        self.title_label.setText(
            f"Estimate for {get_contingency_name(model.severity)}" if model else "Estimate"
        )
        for label in (self.tree_label, self.refined_label):
            label.setText("–")
        for label in (self.interval_label, self.refined_interval_label, self.region_label, self.path_label):
            label.clear()
        for label in (self.error_label, self.warnings_label, self.disagreement_label):
            label.clear()
        for widget in (
            self.show_in_tree_button,
            self.no_refinement_label,
            self._tree_caption,
            self._refined_column,
        ):
            widget.hide()
        if model is None:
            self.interval_label.setText("Train a tree to get an estimate.")
        elif state is None:
            self.error_label.show_error("No estimate: a value is not a number.")
        elif not state and len(model.split_attributes):
            self.interval_label.setText("Enter a state above.")
        else:
            try:
                self._show_prediction(model, estimate_state(model, state))
            except InputError as error:
                self.error_label.show_error(str(error))

    def _show_prediction(self, model: SeverityModel, prediction: StateEstimate) -> None:
        if not prediction.is_applicable:
            self.interval_label.setText(f"{prediction.warnings[0].text}.")
            return
        region = model.get_region_number(prediction.node)
        self.tree_label.setText(model.formatter(prediction.estimate))
        self.interval_label.setText(_format_interval(model, prediction.low, prediction.high))
        if model.refinement:
            self._show_refined_prediction(model, prediction)
        self._show_warnings(model, prediction)
        count_text = format_count(model.tree["count"][prediction.node], "state")
        self.region_label.setText(f"Region {region}, {count_text}" if region else "In no single region")
        self.path_label.setText(
            "\n".join(
                f"{'and' if step_index else 'Because'} {step}"
                for step_index, step in enumerate(prediction.path_conditions)
            )
        )
        self._node = prediction.node
        self.show_in_tree_button.show()

    def _show_refined_prediction(self, model: SeverityModel, prediction: StateEstimate) -> None:
        self._tree_caption.show()
        self._refined_column.show()
        self._refined_column.setToolTip(escape_tooltip(describe_stacking_weights(model)))
        self.refined_label.setText(model.formatter(prediction.refined))
        self.refined_interval_label.setText(
            _format_interval(model, prediction.refined_low, prediction.refined_high)
        )
        if prediction.why_not_refined:
            self.no_refinement_label.setText(
                f"No refined estimate; use the tree's. {prediction.why_not_refined}."
            )
            self.no_refinement_label.show()
        if prediction.disagrees:
            direction = "above" if prediction.refined > prediction.estimate else "below"
            self.disagreement_label.show_warning(
                f"⚠ They disagree: the refined estimate is {direction} the tree's interval."
            )

    def _show_warnings(self, model: SeverityModel, prediction: StateEstimate) -> None:
        """Show the warnings of `prediction`: collapse warnings as errors, missing attributes as one line."""
        state = self._workspace.state or {}
        missing_attributes = [
            warning.attribute
            for warning in prediction.warnings
            if warning.attribute and warning.attribute not in state
        ]
        other_warnings = [
            warning for warning in prediction.warnings if warning.attribute not in missing_attributes
        ]
        _show_warning_list(
            self.error_label,
            [warning.text for warning in other_warnings if warning.kind is WarningKind.COLLAPSE],
            is_error=True,
        )
        messages = [warning.text for warning in other_warnings if warning.kind is not WarningKind.COLLAPSE]
        if missing_attributes:
            blocking_attribute = (
                missing_attributes[0]
                if model.get_region_number(prediction.node)
                else model.get_split_condition(prediction.node).domain.name
            )
            missing_attributes.sort(key=lambda name: name != blocking_attribute)
            messages.insert(
                0,
                f"Mean over several regions; missing {format_quoted_list(missing_attributes, 2)}",
            )
        _show_warning_list(self.warnings_label, messages, is_error=False)

    def _show_in_tree(self) -> None:
        self._workspace.show_node_requested.emit(self._node)


def _format_interval(model: SeverityModel, low: float, high: float) -> str:
    """Return the labeled prediction interval, or "" if intervals are disabled or `low` is NaN."""
    if not model.settings.coverage or math.isnan(low):
        return ""
    caption = format_percent(model.settings.coverage) + ("" if model.refinement else " interval")
    return f"{caption}: {model.formatter.format_range(low, high)}"


def _show_warning_list(label: MessageLabel, texts: list[str], is_error: bool) -> None:
    """Show `texts` in `label`, truncated to `_MAX_WARNING_LINES` lines with up to 40 in the tooltip."""
    lines = [f"⚠ {text}." for text in texts]
    is_truncated = len(lines) > _MAX_WARNING_LINES
    label.setToolTip(escape_tooltip("\n".join(lines[:40]) if is_truncated else ""))
    if is_truncated:
        lines[_MAX_WARNING_LINES - 1 :] = [
            f"⚠ And {len(lines) - _MAX_WARNING_LINES + 1:,} more; hover here to see them."
        ]
    (label.show_error if is_error else label.show_warning)("\n".join(lines))
