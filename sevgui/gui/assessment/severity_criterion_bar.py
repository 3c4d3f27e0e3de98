"""Input fields for the selected severity's kind, direction and limit, and for the allowed load loss."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from sevgui.assessment.ranker import ContingencyRanker
from sevgui.assessment.security.kind_question import KIND_LABELS
from sevgui.errors import InputError
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import MessageLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.gui.widgets.live_number_edit import LiveNumberEdit, build_field_label
from sevgui.model.settings import UNKNOWN_KIND
from sevgui.model.severity_kinds import SeverityKind
from sevgui.study.document import StudyDocument
from sevgui.workflows.severity_kinds import confirm_severity_kind

# (label, kind, low_is_severe); None takes the direction from the kind
_KIND_CHOICES: list[tuple[str, str, bool | None]] = [
    ("Not set: no verdicts", UNKNOWN_KIND, None),
    (KIND_LABELS[SeverityKind.MARGIN_LOSS], SeverityKind.MARGIN_LOSS, None),
    (KIND_LABELS[SeverityKind.MARGIN], SeverityKind.MARGIN, None),
    ("A level with an upper limit, such as a loading", SeverityKind.LEVEL, False),
    ("A level with a lower limit, such as a voltage", SeverityKind.LEVEL, True),
]


class SeverityCriterionBar(QWidget):
    """Edits the criterion of the selected severity. Each field is shown only where it applies."""

    settings_edited = Signal(object, str, bool)  # as in SecurityCriteriaBar
    criteria_validated = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown_severity: str | None = None
        self.kind_combo = build_combo_box(label for label, _, _ in _KIND_CHOICES)
        self.kind_combo.setToolTip("Similarly named severities that have no kind get this one too")
        self.kind_combo.activated.connect(self._on_kind_selected)
        self.limit_edit = LiveNumberEdit()
        self.load_loss_edit = LiveNumberEdit()
        for edit in (self.limit_edit, self.load_loss_edit):
            edit.textEdited.connect(partial(self._on_number_edited, edit))
        self._limit_caption = build_field_label("Limit", self.limit_edit)
        self._load_loss_caption = build_field_label("Allowed load loss [MW]", self.load_loss_edit)
        self.error_label = MessageLabel()
        kind_row = build_hbox(
            build_field_label("The selected severity is", self.kind_combo),
            self.kind_combo,
            self._limit_caption,
            self.limit_edit,
            stretch=self.kind_combo,
        )
        load_loss_row = build_hbox(None, self._load_loss_caption, self.load_loss_edit)
        self.setLayout(build_vbox(kind_row, load_loss_row, self.error_label, spacing=3))

    @property
    def is_valid(self) -> bool:
        """Whether the fields are valid, so that the study's criteria match what they show."""
        return not self.error_label.text()

    def sync_with_ranker(self, ranker: ContingencyRanker) -> None:
        """Update the fields for the selected severity, preserving text that is being typed."""
        severity = self._workspace.severity
        if severity != self._shown_severity:
            self._shown_severity = severity
            self.error_label.clear()
        classifier = ranker.classifiers.get(severity or "")
        criterion = classifier.criterion if classifier else None
        self.kind_combo.setEnabled(criterion is not None)
        self.kind_combo.setCurrentIndex(_find_choice(criterion.kind, criterion.sign > 0) if criterion else 0)
        is_level = criterion is not None and criterion.kind is SeverityKind.LEVEL
        self._limit_caption.setVisible(is_level)
        self.limit_edit.setVisible(is_level)
        self._load_loss_caption.setVisible(ranker.has_islanding)
        self.load_loss_edit.setVisible(ranker.has_islanding)
        if not self.is_valid:
            return
        self.load_loss_edit.sync_value(self._workspace.study.assessment_settings.allowed_load_loss)
        if criterion and is_level:
            unit = criterion.unit.replace("&", "&&")
            self._limit_caption.setText(f"Limit [{unit}]" if unit else "Limit")
            limit = self._workspace.study.assessment_settings.limits.get(severity or "")
            self.limit_edit.sync_value(limit)
            self.limit_edit.setPlaceholderText("" if criterion.limit is None else f"{criterion.limit:g}")

    def _on_kind_selected(self, choice_index: int) -> None:
        _, kind, low_is_severe = _KIND_CHOICES[choice_index]
        study = self._workspace.study
        self.error_label.clear()
        self._workspace.run_job(
            partial(confirm_severity_kind, study, self._workspace.severity or "", kind, low_is_severe),
            partial(self._commit_kind, study),
            self._on_kind_failed,
        )

    def _commit_kind(self, previous_study: StudyDocument, study: StudyDocument) -> None:
        """Commit the models of `study`, unless the workspace's have changed since `previous_study`."""
        current_study = self._workspace.study
        if current_study.models is previous_study.models:
            self._workspace.commit_study(current_study.with_models(study.models.values()), "Severity Kind")

    def _on_kind_failed(self, error: InputError) -> None:
        self._workspace.status_message_posted.emit(str(error))
        self.criteria_validated.emit()

    def _on_number_edited(self, edit: LiveNumberEdit, _text: str) -> None:
        """Store the typed number. An empty field restores the default."""
        settings = self._workspace.study.assessment_settings
        severity = self._workspace.severity or ""
        try:
            value = edit.parse_value()
            if edit is self.load_loss_edit:
                settings = replace(settings, allowed_load_loss=value or 0.0)
            else:
                limits = {name: limit for name, limit in settings.limits.items() if name != severity}
                if value is not None:
                    limits[severity] = value
                settings = replace(settings, limits=limits)
        except InputError as error:
            edit.set_error(str(error))
            self.error_label.show_error(str(error))
        else:
            self.error_label.clear()
            self.settings_edited.emit(settings, "Verdict Settings", True)
        self.criteria_validated.emit()


def _find_choice(kind: SeverityKind | None, low_is_severe: bool) -> int:
    """Return the index in `_KIND_CHOICES` of `kind` with the direction `low_is_severe`."""
    return next(
        index
        for index, (_, choice_kind, direction) in enumerate(_KIND_CHOICES)
        if choice_kind == (kind or UNKNOWN_KIND) and direction in (None, low_is_severe)
    )
