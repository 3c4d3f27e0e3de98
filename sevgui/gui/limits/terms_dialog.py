"""Dialog that restricts the numeric attributes that limit equations may use."""

from PySide6.QtWidgets import QDialog, QWidget

from sevgui.assessment.operating_limits.proposals import list_term_candidates
from sevgui.gui.widgets.async_content import AsyncContentWidget
from sevgui.gui.widgets.checkable_list import CheckableList
from sevgui.gui.widgets.labels import TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.study.document import StudyDocument


class AllowedTermsDialog(QDialog):
    """List the candidate terms for a limit on `attribute`, with `term_attributes` checked (None: all)."""

    def __init__(
        self, parent: QWidget, study: StudyDocument, attribute: str, term_attributes: tuple[str, ...] | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Allowed Terms")
        self._study = study
        self._attribute = attribute
        self._term_attributes = term_attributes
        self._candidates: list[str] = []
        self.term_list = CheckableList()
        self._content = AsyncContentWidget(build_vbox(self.term_list), self._load_candidates)
        self.ok_button = build_button("OK", self.accept)
        self.ok_button.setDefault(True)
        self.ok_button.setEnabled(False)
        explanation_label = TextLabel(
            "Check the attributes that the control room measures. Statuses are always allowed. "
            f'Results, and attributes that move with "{attribute}", are not listed.'
        )
        button_layout = build_hbox(None, self.ok_button, build_button("Cancel", self.reject))
        self.setLayout(
            build_vbox(explanation_label, self._content, button_layout, stretch=self._content, margin=12)
        )
        self.resize(460, 520)
        self._load_candidates()

    def get_terms(self) -> tuple[str, ...] | None:
        """Return the checked attributes, or None if all are checked."""
        checked_names = self.term_list.get_checked_names()
        return None if checked_names == self._candidates else tuple(checked_names)

    def _load_candidates(self) -> None:
        study = self._study
        attribute = self._attribute
        self._content.start_job(lambda _: list_term_candidates(study, attribute), self._show_candidates)

    def _show_candidates(self, candidates: list[str]) -> None:
        self._candidates = candidates
        checked_names = candidates if self._term_attributes is None else self._term_attributes
        self.term_list.set_names(candidates, checked_names)
        self.ok_button.setEnabled(True)
