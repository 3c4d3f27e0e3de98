"""Dialog that adds a refined estimate to models, or removes it."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QLayout, QRadioButton, QWidget

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.analysis.refinement_summary import (
    describe_refinement_error,
    describe_stacking_weights,
    describe_tree_only_cost,
)
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox, wrap_layout
from sevgui.model.severity_model import SeverityModel
from sevgui.study.document import StudyDocument
from sevgui.training.refinement import get_not_refinable_reason
from sevgui.workflows.refinement import (
    is_refinement_current,
    refine_models,
    refine_variants,
    remove_refinements,
)
from sevgui.workflows.training import TrainingOutcome

_StandardButton = QDialogButtonBox.StandardButton
_INDENT_PX = 24


class RefineDialog(QDialog):
    """Selects the attributes of the refinement, compares the error of both variants, and fits it.

    After it is accepted, `outcome` holds at least one model, with the refinement added or removed.
    """

    def __init__(self, parent: QWidget | None, study: StudyDocument, model: SeverityModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Refine")
        self.outcome: TrainingOutcome | None = None
        self._model = model
        self._other_models = [
            other_model for other_model in study.models.values() if other_model is not model
        ]
        # Keyed by `tree_only`: whether the refinement uses only the tree's split attributes.
        self._refined_models = {
            tree_only: model for tree_only in (False, True) if is_refinement_current(model, tree_only)
        }
        self._job_runner = JobRunner(self)
        self.all_attributes_radio = QRadioButton(f"On &all the attributes ({len(model.attributes):,})")
        self.tree_attributes_radio = QRadioButton(
            f"On those that the &tree tests ({len(model.split_attributes):,})"
        )
        self.tree_attributes_radio.setEnabled(bool(len(model.split_attributes)))
        if model.settings.refine_tree_only and self.tree_attributes_radio.isEnabled():
            self.tree_attributes_radio.setChecked(True)
        else:
            self.all_attributes_radio.setChecked(True)
        self.rmse_labels = {False: TextLabel(bold=True), True: TextLabel(bold=True)}
        self.cost_label = TextLabel()
        self.error_label = MessageLabel()
        self.compare_button = build_button(
            "&Compare Both", self._fit_both_variants, "Fit both, and show their errors"
        )
        self.all_models_checkbox = QCheckBox(f"For &every tree of the study ({len(study.models)})")
        self._button_box = QDialogButtonBox(_StandardButton.Ok | _StandardButton.Cancel)
        self.refine_button = self._button_box.button(_StandardButton.Ok)
        self.refine_button.setText("&Refine")
        self.remove_button = build_button("Re&move Refinement", self._remove_refinement)
        self._button_box.addButton(self.remove_button, QDialogButtonBox.ButtonRole.ResetRole)
        self._button_box.accepted.connect(self._start_refinement)
        self._button_box.rejected.connect(self.reject)
        self.job_bar = JobProgressBar(self._job_runner)
        self._job_runner.busy_changed.connect(self._on_busy_changed)
        self.tree_attributes_radio.clicked.connect(self._fit_both_variants)
        self._build_layout()
        self._update_rmse_labels()
        self.all_models_checkbox.setVisible(bool(self._other_models))
        self.remove_button.setVisible(bool(model.refinement))
        self.all_models_checkbox.toggled.connect(self._update_remove_button)
        if reason := get_not_refinable_reason(model, tree_only=False):
            self.error_label.show_error(reason)
            self._options_widget.setEnabled(False)
            self.refine_button.setEnabled(False)

    def _build_layout(self) -> None:
        def build_option_layout(radio: QRadioButton, hint: str, rmse_label: TextLabel) -> QLayout:
            details_layout = build_vbox(HintLabel(hint), rmse_label, spacing=2)
            details_layout.setContentsMargins(_INDENT_PX, 0, 0, 0)
            return build_vbox(radio, details_layout, spacing=2)

        all_attributes_hint = (
            "Most accurate. A state must then give them all, from a row, a file or the clipboard."
        )
        tree_attributes_hint = (
            "A state can still be typed in. Choosing this fits both, to compare their errors."
        )
        self._options_widget = wrap_layout(
            build_vbox(
                build_option_layout(self.all_attributes_radio, all_attributes_hint, self.rmse_labels[False]),
                build_option_layout(self.tree_attributes_radio, tree_attributes_hint, self.rmse_labels[True]),
                build_hbox(self.cost_label, self.compare_button, stretch=self.cost_label),
                self.all_models_checkbox,
                spacing=12,
            )
        )
        model = self._model
        introduction = (
            f"This tree is refined. {describe_stacking_weights(model)}"
            if model.refinement
            else "Neural networks and boosted trees add a more accurate estimate, with its own interval. "
            "The tree and its rules do not change."
        )
        title_label = TextLabel(
            f"A refined estimate for {get_contingency_name(model.severity)}", scale=1.15, bold=True
        )
        layout_items = (
            title_label,
            TextLabel(introduction),
            self._options_widget,
            self.error_label,
            None,
            self._button_box,
            self.job_bar,
        )
        self.setLayout(build_vbox(*layout_items, margin=16, spacing=12))
        self.setMinimumWidth(560)
        self.resize(600, self.heightForWidth(600) + 20)

    def done(self, result: int) -> None:
        self._job_runner.cancel()
        super().done(result)

    def _fit_both_variants(self) -> None:
        """Fit whichever of the all-attributes and tree-only refinements is not yet fitted."""
        pending_variants = [tree_only for tree_only in (False, True) if tree_only not in self._refined_models]
        if pending_variants:
            task = partial(refine_variants, self._model, pending_variants)
            self._job_runner.start(task, self._on_variants_fitted, self._show_error)

    def _on_variants_fitted(self, refined_models: dict[bool, SeverityModel]) -> None:
        self._refined_models |= refined_models
        self._update_rmse_labels()

    def _update_rmse_labels(self) -> None:
        for tree_only, model in self._refined_models.items():
            self.rmse_labels[tree_only].setText(describe_refinement_error(model))
        has_both = len(self._refined_models) == 2
        sentences = []
        if has_both:
            sentences.append(describe_tree_only_cost(self._refined_models[False], self._refined_models[True]))
        if self._refined_models:
            sentences.append("Errors are RMSE, cross-validated on the learning set.")
        self.cost_label.setText(" ".join(sentences))
        self.compare_button.setVisible(not has_both and self.tree_attributes_radio.isEnabled())

    def _get_target_models(self, current_model: SeverityModel) -> list[SeverityModel]:
        """Return `current_model`, followed by the study's other models if the checkbox is checked."""
        return (
            [current_model, *self._other_models] if self.all_models_checkbox.isChecked() else [current_model]
        )

    def _start_refinement(self) -> None:
        tree_only = self.tree_attributes_radio.isChecked()
        models = self._get_target_models(self._refined_models.get(tree_only, self._model))
        task = partial(refine_models, models, tree_only)
        self._job_runner.start(task, self._on_models_ready, self._show_error)

    def _update_remove_button(self) -> None:
        self.remove_button.setVisible(any(model.refinement for model in self._get_target_models(self._model)))

    def _remove_refinement(self) -> None:
        models = self._get_target_models(self._model)
        self._job_runner.start(lambda _: remove_refinements(models), self._on_models_ready)

    def _on_models_ready(self, outcome: TrainingOutcome) -> None:
        self.outcome = outcome
        self.accept()

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))

    def _on_busy_changed(self, is_busy: bool) -> None:
        self.error_label.clear()
        self._options_widget.setEnabled(not is_busy)
        self._button_box.setVisible(not is_busy)
        self.job_bar.setVisible(is_busy)
        if not is_busy:
            self.refine_button.setFocus()
