"""Form that asks what it means when a long table has no row for a (state, contingency) pair."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QRadioButton, QWidget

from sevgui.data.pivot_settings import PivotSettings
from sevgui.formatting import format_count
from sevgui.gui.widgets.labels import TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.gui.widgets.number_edit import NumberEdit


class MissingRowsForm(QWidget):
    """Asks how to fill missing pairs. It has no default: the answers are the worst and the best case."""

    changed = Signal()

    def __init__(self, previous_reshape: PivotSettings | None) -> None:
        super().__init__()
        self.question_label = TextLabel(bold=True)
        self.missing_radio = QRadioButton("It &diverged or was not run: a missing value")
        self.harmless_radio = QRadioButton("O&nly violations are listed: count it as")
        self.harmless_result_edit = NumberEdit(previous_reshape.harmless_result if previous_reshape else None)
        self.harmless_result_edit.setPlaceholderText("the mildest result")
        self.harmless_result_edit.setAccessibleName("The result of a missing row")
        self.harmless_result_edit.textEdited.connect(self.harmless_radio.click)
        if previous_reshape and previous_reshape.missing_is_harmless is not None:
            self.harmless_radio.setChecked(previous_reshape.missing_is_harmless)
            self.missing_radio.setChecked(not previous_reshape.missing_is_harmless)
        for radio in (self.missing_radio, self.harmless_radio):
            radio.clicked.connect(self.changed)
        self.setLayout(
            build_vbox(
                self.question_label,
                self.missing_radio,
                build_hbox(self.harmless_radio, self.harmless_result_edit),
                spacing=2,
            )
        )
        self.hide()

    def show_missing_count(self, missing_pair_count: int) -> None:
        """Show the question if `missing_pair_count` is positive, otherwise hide it."""
        self.question_label.setText(
            f"No row for {format_count(missing_pair_count, 'pair')} of state and contingency. Why?"
        )
        self.setVisible(missing_pair_count > 0)

    @property
    def is_unanswered(self) -> bool:
        return not (self.isHidden() or self.missing_radio.isChecked() or self.harmless_radio.isChecked())

    def apply_to_reshape(self, reshape: PivotSettings) -> PivotSettings:
        """Return `reshape` with the selected treatment of missing rows, or unchanged if unanswered."""
        if self.harmless_radio.isChecked():
            return replace(
                reshape, missing_is_harmless=True, harmless_result=self.harmless_result_edit.parse_value()
            )
        return replace(reshape, missing_is_harmless=False) if self.missing_radio.isChecked() else reshape
