"""The fields that say what to limit: the attribute, the direction, the confidence and the allowed terms."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from sevgui.errors import InputError
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.limits.terms_dialog import AllowedTermsDialog
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.layout_helpers import build_button
from sevgui.gui.widgets.live_number_edit import LiveNumberEdit, build_field_label
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.study.operating_limits import LimitSettings

_UPPER_LIMIT = "Upper limit"
_LOWER_LIMIT = "Lower limit"


class LimitSettingsForm(QWidget):
    """Edit a `LimitSettings`, except for the number of regions and terms."""

    derive_requested = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._proposals: dict[str, LimitSettings] = {}
        self._attributes: list[str] = []
        self._chosen_attribute = ""  # by the user or by the stored limits; "" follows the first proposal
        self._term_attributes: tuple[str, ...] | None = None
        self.attribute_combo = build_combo_box()
        self.attribute_combo.setToolTip("The proposed attributes come first, the most effective at the top")
        self.attribute_combo.activated.connect(self._on_attribute_selected)
        self.direction_combo = QComboBox()
        self.direction_combo.addItems([_UPPER_LIMIT, _LOWER_LIMIT])
        self.direction_combo.activated.connect(self._keep_attribute)
        self.confidence_edit = LiveNumberEdit()
        self.confidence_edit.returnPressed.connect(self.derive_requested)
        self.terms_button = build_button(
            "All…", self._open_terms_dialog, "Restrict the equations to what the control room measures"
        )
        self.derive_button = build_button("Derive Limits", self.derive_requested.emit)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.setHorizontalSpacing(10)
        grid.setColumnStretch(0, 1)
        fields = {
            "Attribute to limit": self.attribute_combo,
            "Direction": self.direction_combo,
            "Confidence [%]": self.confidence_edit,
            "Allowed terms": self.terms_button,
        }
        for column_index, (caption, field) in enumerate(fields.items()):
            grid.addWidget(build_field_label(caption, field), 0, column_index)
            grid.addWidget(field, 1, column_index)
        grid.addWidget(self.derive_button, 1, len(fields))

    def set_choices(self, attributes: Sequence[str], proposals: Sequence[LimitSettings]) -> None:
        """List `proposals`, then the other `attributes`. The chosen attribute stays selected if listed."""
        self._proposals = {proposal.attribute: proposal for proposal in proposals}
        self._attributes = list(attributes)
        self.attribute_combo.clear()
        for name in self._proposals:
            self.attribute_combo.addItem(f"{name} (proposed)", name)
        if self._proposals:
            self.attribute_combo.insertSeparator(len(self._proposals))
        for name in attributes:
            if name not in self._proposals:
                self.attribute_combo.addItem(name, name)
        if self._chosen_attribute in attributes:
            self.attribute_combo.setCurrentIndex(self.attribute_combo.findData(self._chosen_attribute))
        else:
            self._select_proposed_direction()

    def show_settings(self, settings: LimitSettings) -> None:
        """Fill the fields from the settings of stored limits."""
        self._chosen_attribute = settings.attribute
        if settings.attribute in self._attributes:
            self.attribute_combo.setCurrentIndex(self.attribute_combo.findData(settings.attribute))
        self._select_direction(settings)
        self.confidence_edit.sync_value(None if settings.confidence is None else 100 * settings.confidence)
        self._set_term_attributes(settings.term_attributes)

    def show_default_confidence(self, confidence: float) -> None:
        """Show the study's `confidence`, which applies while the field is empty."""
        self.confidence_edit.setPlaceholderText(f"{100 * confidence:.8g}")

    def parse_settings(self) -> LimitSettings:
        """Return the settings in the fields. Raise InputError, and mark the field, for a bad confidence."""
        percentage = self.confidence_edit.parse_value()
        if percentage is not None and not 50 <= percentage < 100:
            message = f"The confidence must be at least 50 % and below 100 %, not {percentage:g} %."
            self.confidence_edit.set_error(message)
            raise InputError(message)
        return LimitSettings(
            self.attribute_combo.currentData(Qt.ItemDataRole.UserRole),
            is_upper=self.direction_combo.currentText() == _UPPER_LIMIT,
            confidence=None if percentage is None else round(percentage / 100, 12),
            term_attributes=self._term_attributes,
        )

    def _on_attribute_selected(self) -> None:
        self._keep_attribute()
        self._select_proposed_direction()

    def _keep_attribute(self) -> None:
        self._chosen_attribute = self.attribute_combo.currentData()

    def _select_proposed_direction(self) -> None:
        if proposal := self._proposals.get(self.attribute_combo.currentData()):
            self._select_direction(proposal)

    def _select_direction(self, settings: LimitSettings) -> None:
        self.direction_combo.setCurrentText(_UPPER_LIMIT if settings.is_upper else _LOWER_LIMIT)

    def _open_terms_dialog(self) -> None:
        dialog = AllowedTermsDialog(
            self, self._workspace.study, self.attribute_combo.currentData(), self._term_attributes
        )
        show_dialog(dialog, lambda accepted_dialog: self._set_term_attributes(accepted_dialog.get_terms()))

    def _set_term_attributes(self, term_attributes: tuple[str, ...] | None) -> None:
        self._term_attributes = term_attributes
        self.terms_button.setText("All…" if term_attributes is None else f"{len(term_attributes):,} chosen…")
