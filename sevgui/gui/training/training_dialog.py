"""Dialog that selects the severity, attributes and settings, and trains models."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QWidget

from sevgui.assessment.security.kind_question import KindQuestion, build_kind_question, share_severity_kind
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.training.missing_severity_form import MissingSeverityForm
from sevgui.gui.training.settings_form import TrainingSettingsForm
from sevgui.gui.training.severity_kind_form import SeverityKindForm
from sevgui.gui.widgets.checkable_list import CheckableList
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox, wrap_layout
from sevgui.model.settings import SETTING_SPECS, Settings
from sevgui.progress import ProgressCallback
from sevgui.study.document import StudyDocument
from sevgui.study.training_proposal import TrainingProposal, build_training_tasks, propose_training
from sevgui.workflows.training import TrainingOutcome, train_severities

_StandardButton = QDialogButtonBox.StandardButton


class TrainingDialog(QDialog):
    """Trains a model for one severity, or for all of them.

    After it is accepted, `outcome` holds at least one model.
    """

    def __init__(
        self, parent: QWidget | None, study: StudyDocument, severity: str | None, train_all: bool = False
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Train")
        self.outcome: TrainingOutcome | None = None
        self._study = study
        self._proposal: TrainingProposal | None = None
        self._kind_question: KindQuestion | None = None
        self._has_settings = False
        self._proposal_runner = JobRunner(self)
        self._training_runner = JobRunner(self)
        severities = list(dict.fromkeys([*study.severities, *study.candidate_severities]))
        self.severity_combo = QComboBox(maxVisibleItems=24)
        self.severity_combo.setAccessibleName("Severity")
        self.severity_combo.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.severity_combo.addItems(severities)
        self.severity_combo.setCurrentIndex(severities.index(severity) if severity in severities else 0)
        self.severity_combo.currentIndexChanged.connect(self._start_proposal)
        self.kind_form = SeverityKindForm()
        self.refine_checkbox = QCheckBox("&Refine: add a more accurate estimate to the tree's (slower)")
        self.refine_checkbox.setToolTip(SETTING_SPECS["refine"].help)
        self.tree_only_checkbox = QCheckBox("&On the tree's attributes only, so that a state can be typed in")
        self.tree_only_checkbox.setToolTip("Tree > Refine shows how much accuracy this loses")
        self.tree_only_checkbox.setEnabled(False)
        self.refine_checkbox.toggled.connect(self.tree_only_checkbox.setEnabled)
        self.train_all_checkbox = QCheckBox()
        self.train_all_checkbox.setChecked(train_all)
        self.severity_error_label = MessageLabel()
        self.missing_note_label = HintLabel()
        self.error_label = MessageLabel()
        self.attribute_list = CheckableList()
        self.missing_severity_form = MissingSeverityForm()
        numeric_columns = [name for name, dtype in study.table.dtypes.items() if dtype.kind in "iuf"]
        self.settings_form = TrainingSettingsForm(
            list(map(str, numeric_columns)), study.table.columns.tolist()
        )
        button_box = QDialogButtonBox(
            _StandardButton.Ok | _StandardButton.Cancel | _StandardButton.RestoreDefaults
        )
        self.train_button = button_box.button(_StandardButton.Ok)
        self.train_button.setText("&Train")
        self.train_button.setDefault(True)
        self.defaults_button = button_box.button(_StandardButton.RestoreDefaults)
        self.defaults_button.clicked.connect(self._restore_defaults)
        button_box.accepted.connect(self._start_training)
        button_box.rejected.connect(self.reject)
        self._button_box = button_box
        self.job_bar = JobProgressBar(self._training_runner)
        self._training_runner.busy_changed.connect(self._on_busy_changed)
        self._build_layout()
        self.settings_form.show_settings(Settings())
        self.resize(1040, 600)
        self._start_proposal()

    def _build_layout(self) -> None:
        left_column = build_vbox(
            build_heading("Severity"),
            HintLabel("The column to estimate, such as the margin lost in a contingency."),
            self.severity_combo,
            self.severity_error_label,
            self.missing_note_label,
            self.kind_form,
            self.train_all_checkbox,
            build_heading("Attributes"),
            HintLabel("The columns the tree may test. Select only pre-contingency values."),
            self.attribute_list,
            stretch=self.attribute_list,
        )
        left_column.insertSpacing(7, 8)
        tree_only_row = build_hbox(self.tree_only_checkbox)
        tree_only_row.insertSpacing(0, 22)
        right_column = build_vbox(
            build_heading("Settings"),
            HintLabel("The defaults suit most studies."),
            self.settings_form,
            self.refine_checkbox,
            tree_only_row,
            self.missing_severity_form,
            stretch=self.settings_form,
        )
        content_row = build_hbox(left_column, right_column, spacing=20)
        content_row.setStretch(0, 1)
        content_row.setStretch(1, 1)
        self._options_widget = wrap_layout(content_row)
        self.setLayout(
            build_vbox(
                self._options_widget,
                self.error_label,
                self._button_box,
                self.job_bar,
                stretch=self._options_widget,
                margin=12,
                spacing=10,
            )
        )

    @property
    def severity(self) -> str:
        return self.severity_combo.currentText()

    def done(self, result: int) -> None:
        self._proposal_runner.cancel()
        self._training_runner.cancel()
        super().done(result)

    def _get_other_severities(self) -> list[str]:
        return [
            name for name in self._study.severities if name != self.severity and name in self._study.roles
        ]

    def _start_proposal(self) -> None:
        """Compute the proposed attributes and settings for the selected severity in the background."""
        study = self._study
        severity = self.severity
        self.train_button.setEnabled(False)
        for label in (self.severity_error_label, self.error_label):
            label.clear()
        self.train_all_checkbox.setText(
            f"Train &all {len(self._get_other_severities()) + 1} severities, with these settings"
        )
        self.train_all_checkbox.setVisible(bool(self._get_other_severities()))
        self._proposal_runner.start(
            lambda _: (propose_training(study, severity), build_kind_question(study, severity)),
            self._on_proposal_built,
            self._on_proposal_failed,
        )

    def _on_proposal_built(self, result: tuple[TrainingProposal, KindQuestion]) -> None:
        proposal, self._kind_question = result
        self._show_proposal(proposal)

    def _show_proposal(self, proposal: TrainingProposal) -> None:
        """Fill the fields from `proposal`.

        Entered settings are kept unless its severity already has a model.
        """
        self._proposal = proposal
        self.attribute_list.set_names(
            proposal.candidate_attributes, proposal.attributes, proposal.attribute_choice.exclusion_reasons
        )
        if not self._has_settings or proposal.severity in self._study.models:
            self.settings_form.show_settings(proposal.settings)
            self.refine_checkbox.setChecked(proposal.settings.refine)
            self.tree_only_checkbox.setChecked(proposal.settings.refine_tree_only)
        self._has_settings = True
        assert self._kind_question
        self.kind_form.show_question(self._kind_question, bool(proposal.settings.low_is_severe))
        self.missing_severity_form.show_missing_targets(
            proposal.severity, proposal.missing_targets, proposal.settings
        )
        self.missing_note_label.setText(" ".join(proposal.missing_targets.notes))
        self.missing_note_label.setVisible(bool(proposal.missing_targets.notes))
        self.train_button.setEnabled(True)

    def _on_proposal_failed(self, error: InputError) -> None:
        self._proposal = None
        self.severity_error_label.show_error(str(error))

    def _restore_defaults(self) -> None:
        if proposal := self._proposal:
            self._has_settings = False
            settings = self._study.propose_settings(proposal.severity)
            self._show_proposal(
                replace(proposal, attributes=list(proposal.attribute_choice.attributes), settings=settings)
            )

    def _start_training(self) -> None:
        self.error_label.clear()
        values = self.settings_form.get_setting_values()
        if self._proposal is None or values is None:
            return
        try:
            settings = Settings(
                **values,
                **self.missing_severity_form.get_setting_values(),
                **self.kind_form.get_setting_values(),
                refine=self.refine_checkbox.isChecked(),
                refine_tree_only=self.tree_only_checkbox.isChecked(),
            )
            if not self.attribute_list.get_checked_names():
                raise InputError("Select at least one attribute.")
        except InputError as error:
            self._show_error(error)
            return
        study = self._study
        other_severities = self._get_other_severities() if self.train_all_checkbox.isChecked() else []
        attributes = self.attribute_list.get_checked_names()
        proposal = self._proposal

        def run_training(progress: ProgressCallback) -> TrainingOutcome:
            tasks = build_training_tasks(study, proposal, attributes, settings, other_severities)
            outcome = train_severities(study, share_severity_kind(study, tasks), progress)
            for model in outcome.models:
                model.precompute_statistics()
            return outcome

        self._training_runner.start(run_training, self._on_trained, self._show_error)

    def _on_trained(self, outcome: TrainingOutcome) -> None:
        self.outcome = outcome
        self.accept()

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(_replace_setting_names(str(error)))

    def _on_busy_changed(self, is_busy: bool) -> None:
        self._options_widget.setEnabled(not is_busy)
        self._button_box.setVisible(not is_busy)
        self.job_bar.setVisible(is_busy)


def _replace_setting_names(message: str) -> str:
    """Return `message` with the Python names of settings replaced by their labels."""
    for name, spec in SETTING_SPECS.items():
        if "_" in name:
            message = message.replace(name, spec.label.lower())
    return message
