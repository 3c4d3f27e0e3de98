"""Dialog that asks whether an attribute that dominates a tree is known before the contingency."""

from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGroupBox, QRadioButton, QWidget

from sevgui.formatting import format_quoted_list
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_scroll_area, build_vbox, wrap_layout

_StandardButton = QDialogButtonBox.StandardButton


class DominantAttributeDialog(QDialog):
    """Asks the question for each attribute. No answer is preselected."""

    def __init__(self, parent: QWidget | None, severities_by_attribute: Mapping[str, Sequence[str]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Known Before the Contingency?")
        self.yes_radios: dict[str, QRadioButton] = {}
        self.no_radios: dict[str, QRadioButton] = {}
        button_box = QDialogButtonBox(_StandardButton.Ok | _StandardButton.Cancel)
        self.ok_button = button_box.button(_StandardButton.Ok)
        self.ok_button.setEnabled(False)
        button_box.button(_StandardButton.Cancel).setText("Decide &Later")
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        questions = [self._build_question(*entry) for entry in severities_by_attribute.items()]
        question_area = build_scroll_area(wrap_layout(build_vbox(*questions, None)))
        hint_label = HintLabel(
            "A tree that tests another result of the simulation scores well, but can't assess a new state."
        )
        self.setLayout(
            build_vbox(question_area, hint_label, button_box, stretch=question_area, margin=12, spacing=10)
        )
        self.resize(600, 110 + 130 * min(len(questions), 4))

    def get_answers(self) -> dict[str, bool]:
        """Return, for each attribute that has an answer, whether it is known before the contingency."""
        return {
            name: yes_radio.isChecked()
            for name, yes_radio in self.yes_radios.items()
            if yes_radio.isChecked() or self.no_radios[name].isChecked()
        }

    def _build_question(self, name: str, severities: Sequence[str]) -> QGroupBox:
        label = TextLabel(
            f'"{name}" alone explains nearly all of {format_quoted_list(severities, 3)}. '
            "Is it known before the contingency?"
        )
        self.yes_radios[name] = QRadioButton("Yes: keep it as an attribute")
        self.no_radios[name] = QRadioButton("No, it is a result: ignore it and train again")
        radios = (self.yes_radios[name], self.no_radios[name])
        for radio in radios:
            radio.toggled.connect(self._update_ok_button)
        group_box = QGroupBox()
        group_box.setLayout(build_vbox(label, *radios, margin=10, spacing=6))
        return group_box

    def _update_ok_button(self) -> None:
        self.ok_button.setEnabled(bool(self.get_answers()))
