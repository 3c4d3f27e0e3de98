"""Form that asks what the severity column holds, with a proposal and a worked example."""

from typing import Any

from PySide6.QtWidgets import QCheckBox, QWidget

from sevgui.assessment.security.kind_question import KIND_LABELS, KindQuestion
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.gui.widgets.live_number_edit import build_field_label
from sevgui.model.settings import UNKNOWN_KIND
from sevgui.model.severity_kinds import KIND_DIRECTIONS, SeverityKind, parse_severity_kind


class SeverityKindForm(QWidget):
    """Edits `severity_kind` and `low_is_severe`.

    A proposal is marked but never preselected, so that clicking Train does not confirm a guess.
    """

    def __init__(self) -> None:
        super().__init__()
        self._question: KindQuestion | None = None
        self.kind_combo = build_combo_box()
        self.kind_combo.activated.connect(self._on_kind_selected)
        self.example_label = HintLabel()
        self.low_is_severe_checkbox = QCheckBox("&Low values are severe, as for a margin or a voltage")
        caption = build_field_label("&What is this column?", self.kind_combo)
        self.setLayout(
            build_vbox(
                build_hbox(caption, self.kind_combo, stretch=self.kind_combo),
                self.example_label,
                self.low_is_severe_checkbox,
            )
        )

    def show_question(self, question: KindQuestion, low_is_severe: bool) -> None:
        self._question = question
        self.kind_combo.clear()
        if question.known_kind is None:
            self.kind_combo.addItem("Not set: estimates, but no verdicts", UNKNOWN_KIND)
        for kind, label in KIND_LABELS.items():
            is_proposed = question.known_kind is None and kind is question.proposed_kind
            self.kind_combo.addItem(f"{label} (proposed)" if is_proposed else label, str(kind))
        self.kind_combo.setCurrentIndex(self.kind_combo.findData(str(question.known_kind or UNKNOWN_KIND)))
        self.low_is_severe_checkbox.setChecked(low_is_severe)
        self._show_example()

    def get_setting_values(self) -> dict[str, Any]:
        """Return the `severity_kind` and `low_is_severe` keywords of `Settings`."""
        return {
            "severity_kind": self.kind_combo.currentData(),
            "low_is_severe": self.low_is_severe_checkbox.isChecked(),
        }

    def _get_kind(self) -> SeverityKind | None:
        return parse_severity_kind(self.kind_combo.currentData())

    def _on_kind_selected(self) -> None:
        kind = self._get_kind()
        if kind and kind in KIND_DIRECTIONS:
            self.low_is_severe_checkbox.setChecked(KIND_DIRECTIONS[kind])
        self._show_example()

    def _show_example(self) -> None:
        assert self._question
        if kind := self._get_kind():
            self.example_label.setText(self._question.examples[kind])
            return
        proposed_kind = self._question.proposed_kind
        self.example_label.setText(
            f"Proposed: {KIND_LABELS[proposed_kind].lower()}. {self._question.examples[proposed_kind]} "
            "Choose it to confirm."
        )
