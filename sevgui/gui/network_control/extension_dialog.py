"""The Extend Study action and its dialog."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QLineEdit, QRadioButton, QWidget

from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox, wrap_layout
from sevgui.gui.widgets.live_number_edit import build_field_label
from sevgui.gui.widgets.message_boxes import show_dialog, show_warning
from sevgui.gui.widgets.number_edit import NumberEdit
from sevgui.model.rules import format_rule, merge_path_conditions
from sevgui.progress import ProgressCallback
from sevgui.workflows.network.study_extension import ExtendedStudy, add_contingencies, add_states

_DEFAULT_STATE_COUNT = 500
_INDENT = 22  # pixels


def extend_study(window: WorkspaceWindow) -> None:
    """Open the dialog, and commit the extended study as one undo step."""

    def commit_extension(dialog: ExtensionDialog) -> None:
        result = dialog.extended
        assert result
        window.workspace.commit_study(result.study, "Extend Study")
        window.workspace.status_message_posted.emit(result.summary)
        if result.failures:
            show_warning(
                window, "\n".join(f'Not trained, "{name}": {text}' for name, text in result.failures.items())
            )

    show_dialog(ExtensionDialog(window, window.workspace), commit_extension)


class ExtensionDialog(QDialog):
    """Asks what to add to a simulated study, simulates it and retrains. The result is `extended`."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self.setWindowTitle("Extend Study")
        self.extended: ExtendedStudy | None = None
        self._study = workspace.study
        model = workspace.model
        self._region = (model, workspace.node) if model and workspace.node else None
        self._job_runner = JobRunner(self)
        self.plain_radio = QRadioButton("More states, drawn like the others")
        self.outage_radio = QRadioButton("More states with this prior outage")
        self.region_radio = QRadioButton("More states in the selected region")
        self.contingency_radio = QRadioButton("Another contingency, in all states")
        self.plain_radio.setChecked(True)
        self.region_radio.setEnabled(self._region is not None)
        self.outage_edit = QLineEdit(placeholderText="3-4")
        self.outage_edit.setAccessibleName("Prior outage")
        self.contingency_edit = QLineEdit(placeholderText="3-4, 6-7 + G32")
        self.contingency_edit.setAccessibleName("Contingencies")
        self.count_edit = NumberEdit(_DEFAULT_STATE_COUNT)
        region_text = "Select a node in the Tree tab first."
        if model and self._region:
            region_text = format_rule(
                merge_path_conditions(model.tree, model.dataset.attributes, workspace.node)
            )
        region_label = HintLabel(region_text)
        region_label.setIndent(_INDENT)
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.plain_radio, 0, 0)
        grid.addWidget(self.outage_radio, 1, 0)
        grid.addWidget(self.outage_edit, 1, 1)
        grid.addWidget(self.region_radio, 2, 0)
        grid.addWidget(region_label, 3, 0, 1, 2)
        grid.addWidget(self.contingency_radio, 4, 0)
        grid.addWidget(self.contingency_edit, 4, 1)
        grid.addWidget(build_field_label("States to add", self.count_edit), 5, 0)
        grid.addWidget(self.count_edit, 5, 1)
        self._form = wrap_layout(grid)
        self.hint_label = HintLabel()
        self.error_label = MessageLabel()
        self.extend_button = build_button("Extend", self._start_extension)
        self.extend_button.setDefault(True)
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        button_box.rejected.connect(self.reject)
        self.setLayout(
            build_vbox(
                self._form,
                self.hint_label,
                self.error_label,
                None,
                JobProgressBar(self._job_runner),
                build_hbox(None, self.extend_button, button_box),
                margin=12,
                spacing=8,
            )
        )
        for radio in (self.plain_radio, self.outage_radio, self.region_radio, self.contingency_radio):
            radio.toggled.connect(self._update_form)
        self._job_runner.busy_changed.connect(self._update_form)
        self._update_form()
        self.resize(560, 280)

    def _update_form(self) -> None:
        for widget in (self._form, self.extend_button):
            widget.setEnabled(not self._job_runner.is_busy)
        self.outage_edit.setEnabled(self.outage_radio.isChecked())
        self.contingency_edit.setEnabled(self.contingency_radio.isChecked())
        self.count_edit.setEnabled(not self.contingency_radio.isChecked())
        sentences = [
            "Nothing that the study has is simulated again. Trees whose data changes are trained again."
        ]
        if self.outage_radio.isChecked() or self.region_radio.isChecked():
            sentences.append("These states only learn: scores and intervals still come from the fair sample.")
        if any(model.fitted_tree.is_edited for model in self._study.models.values()):
            sentences.append("Your manual edits then stay only in the earlier trees, kept for comparison.")
        self.hint_label.setText(" ".join(sentences))

    def _build_task(self) -> Callable[[ProgressCallback], ExtendedStudy]:
        if self.contingency_radio.isChecked():
            return partial(add_contingencies, self._study, self.contingency_edit.text())
        state_count = self.count_edit.parse_value()
        if state_count is None or not state_count.is_integer():
            raise InputError("Give the number of states to add, as a whole number.")
        prior_outage = self.outage_edit.text() if self.outage_radio.isChecked() else None
        region = self._region if self.region_radio.isChecked() else None
        return partial(add_states, self._study, int(state_count), prior_outage, region)

    def _start_extension(self) -> None:
        self.error_label.clear()
        try:
            self._job_runner.start(self._build_task(), self._on_extended, self._show_error)
        except InputError as error:
            self._show_error(error)

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))

    def _on_extended(self, extended: ExtendedStudy) -> None:
        self.extended = extended
        self.accept()
