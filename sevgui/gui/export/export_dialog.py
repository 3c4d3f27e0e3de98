"""Dialog that selects the content and file format of an export."""

from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QGridLayout,
    QGroupBox,
    QRadioButton,
    QWidget,
)

from sevgui.export.exporter import EXPORT_FORMATS
from sevgui.export.pdf.document import PAPER_SIZES
from sevgui.export.request import ExportRequest
from sevgui.formatting import format_count
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_vbox
from sevgui.study.assessment_settings import OperatingState

PANEL_STATE_NAME = "The state in the panel"


class ExportDialog(QDialog):
    """Collects export options.

    `default_request` describes the current view: one model, its folded nodes and colouring, and the named
    states. `state` is the state in the state panel, or None if it is invalid.
    """

    def __init__(self, parent: QWidget, default_request: ExportRequest, state: OperatingState | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._default_request = default_request
        self.format_radios: dict[str, QRadioButton] = {}
        button_group = QButtonGroup(self)
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.setColumnStretch(1, 1)
        for row_index, (suffix, export_format) in enumerate(EXPORT_FORMATS.items()):
            self.format_radios[suffix] = QRadioButton(f"{export_format.name} ({suffix})")
            hint_label = HintLabel(export_format.description)
            self.format_radios[suffix].setAccessibleDescription(export_format.description)
            hint_label.setWordWrap(False)
            button_group.addButton(self.format_radios[suffix])
            grid.addWidget(self.format_radios[suffix], row_index, 0)
            grid.addWidget(hint_label, row_index, 1)
        self.format_radios[".pdf"].setChecked(True)
        button_group.buttonToggled.connect(self._update_enabled_fields)
        format_group = QGroupBox("File format")
        format_group.setLayout(grid)
        self._ranking_options = _build_ranking_options(default_request, state)
        scope_items = ["This one"]
        if (model_count := len(default_request.study.models)) > 1:
            scope_items.append(f"All {model_count:,} trees")
        self._form = QFormLayout()
        self.scope_combo = self._add_combo_row("&Contingencies", scope_items)
        self.extent_combo = self._add_combo_row("&Tree", ["As on screen", "Whole, with nothing folded"])
        self.ranking_combo = self._add_combo_row("&Ranking", list(self._ranking_options))
        self.paper_size_combo = self._add_combo_row("&Paper", list(PAPER_SIZES))
        self.paper_size_combo.setCurrentText(default_request.paper_size)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        export_button = buttons.addButton("&Export…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        title_label = TextLabel(default_request.models[0].severity, bold=True)
        self.setLayout(
            build_vbox(title_label, format_group, self._form, None, buttons, margin=14, spacing=10)
        )
        export_button.setDefault(True)  # Takes effect only after the button has been added to the dialog.
        self._update_enabled_fields()
        self.format_radios[".pdf"].setFocus()

    @property
    def selected_suffix(self) -> str:
        """The file suffix of the selected format, such as ".pdf"."""
        return next(suffix for suffix, button in self.format_radios.items() if button.isChecked())

    def build_request(self) -> ExportRequest:
        """Return the export request that the fields describe."""
        default_request = self._default_request
        is_all_selected = self.scope_combo.isEnabled() and self.scope_combo.currentIndex() == 1
        return ExportRequest(
            default_request.study,
            default_request.study_name,
            list(default_request.study.models.values()) if is_all_selected else default_request.models,
            frozenset() if self.extent_combo.currentIndex() else default_request.folded_nodes,
            default_request.is_colored_by_band,
            self._ranking_options[self.ranking_combo.currentText()],
            self.paper_size_combo.currentText(),
        )

    def _add_combo_row(self, label: str, items: list[str]) -> QComboBox:
        combo = QComboBox()
        combo.addItems(items)
        self._form.addRow(label, combo)
        return combo

    def _update_enabled_fields(self) -> None:
        """Enable only the fields that apply to the selected file format."""
        suffix = self.selected_suffix
        for combo, is_applicable in (
            (
                self.scope_combo,
                EXPORT_FORMATS[suffix].supports_multiple_models and self.scope_combo.count() > 1,
            ),
            (self.extent_combo, suffix in (".svg", ".png")),
            (self.ranking_combo, suffix == ".pdf"),
            (self.paper_size_combo, suffix == ".pdf"),
        ):
            combo.setEnabled(is_applicable)
            self._form.labelForField(combo).setEnabled(is_applicable)
        if not self.scope_combo.isEnabled():
            self.scope_combo.setCurrentIndex(0)


def _build_ranking_options(
    default_request: ExportRequest, state: OperatingState | None
) -> dict[str, dict[str, OperatingState]]:
    """Return a mapping from combo box label to the states, by name, to rank contingencies for."""
    named_states = dict(default_request.states)
    options = {}
    if state:
        options["For the state in the panel"] = {PANEL_STATE_NAME: state}
    if named_states:
        options[f"For the {format_count(len(named_states), 'named state')}"] = named_states
    if state and named_states:
        options["For the state in the panel and the named states"] = {PANEL_STATE_NAME: state} | named_states
    return options | {"Over all states of the table": {}}
