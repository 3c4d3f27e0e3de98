"""Form that asks how to treat missing severities that may be collapses."""

from typing import Any

from PySide6.QtWidgets import QCheckBox, QGroupBox, QRadioButton

from sevgui.data.columns import split_unit
from sevgui.data.inference.missing_targets import MissingTargets
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.gui.widgets.number_edit import NumberEdit
from sevgui.model.settings import SETTING_SPECS, Settings, parse_setting


class MissingSeverityForm(QGroupBox):
    """Offers to exclude the states, impute a collapse severity, or attribute them to a prior outage."""

    def __init__(self) -> None:
        super().__init__()
        self.warning_label = MessageLabel()
        self.exclude_radio = QRadioButton("Exclude them, and warn of collapse for similar states")
        self.impute_radio = QRadioButton("Count each as a collapse, with severity")
        self.prior_outage_radio = QRadioButton("It is a prior outage:")
        self.true_results_checkbox = QCheckBox()
        self.true_results_checkbox.setToolTip("Learn from these numbers as they are written")
        self.collapse_severity_edit = NumberEdit()
        self.unit_label = TextLabel()
        self.collapse_severity_edit.setFixedWidth(100)
        self.collapse_severity_edit.setAccessibleName(SETTING_SPECS["blank_severity"].label)
        self.collapse_severity_edit.textEdited.connect(self.impute_radio.click)
        self.prior_outage_combo = build_combo_box()
        self.prior_outage_combo.activated.connect(self.prior_outage_radio.click)
        impute_row = build_hbox(self.impute_radio, self.collapse_severity_edit, self.unit_label, None)
        prior_outage_row = build_hbox(
            self.prior_outage_radio, self.prior_outage_combo, stretch=self.prior_outage_combo
        )
        self.setLayout(
            build_vbox(
                self.warning_label,
                self.exclude_radio,
                impute_row,
                prior_outage_row,
                self.true_results_checkbox,
                margin=10,
                spacing=4,
            )
        )
        self.hide()

    def show_missing_targets(
        self, severity: str, missing_targets: MissingTargets, settings: Settings
    ) -> None:
        """Fill the form from `settings`; hide it if `missing_targets` has no possible collapse."""
        state_count_text = format_count(missing_targets.is_collapsed.sum(), "state")
        self.warning_label.show_warning(
            f"No result in {state_count_text}. The power flow may have diverged, which is the worst case."
        )
        self.unit_label.setText(split_unit(severity)[1])
        self.collapse_severity_edit.set_value(settings.blank_severity)
        self.prior_outage_combo.clear()
        for column_name, category, _ in missing_targets.collapse_categories:
            self.prior_outage_combo.addItem(f"{column_name} is {category}", f"{column_name}={category}")
        prior_outage_index = (
            self.prior_outage_combo.findData(settings.already_out) if settings.already_out else -1
        )
        self.prior_outage_combo.setCurrentIndex(max(prior_outage_index, 0))
        for widget in (self.prior_outage_radio, self.prior_outage_combo):
            widget.setVisible(bool(missing_targets.collapse_categories) and not missing_targets.prior_outage)
        fallback_radio = self.exclude_radio if settings.blank_severity is None else self.impute_radio
        selected_radio = self.prior_outage_radio if prior_outage_index >= 0 else fallback_radio
        selected_radio.setChecked(True)
        failed_count_text = format_count(missing_targets.failed_run_count, "state")
        self.true_results_checkbox.setText(
            f"The numbers in {failed_count_text} are true results, not failed runs"
        )
        self.true_results_checkbox.setChecked(not settings.detect_failures)
        self.true_results_checkbox.setVisible(missing_targets.failed_run_count > 0)
        self.setVisible(bool(missing_targets.is_collapsed.any() or missing_targets.failed_run_count))

    def get_setting_values(self) -> dict[str, Any]:
        """Return the `blank_severity`, `already_out` and `detect_failures` keywords of `Settings`.

        Raise InputError if imputation is selected and its value is empty or invalid.
        """
        collapse_severity = None
        if self.impute_radio.isChecked() and not self.isHidden():
            collapse_severity = parse_setting(
                SETTING_SPECS["blank_severity"],
                self.collapse_severity_edit.text().strip(),
                "The severity of a collapse",
            )
            if collapse_severity is None:
                self.collapse_severity_edit.setFocus()
                raise InputError("Give the severity of a collapse, or exclude those states.")
        already_out = self.prior_outage_combo.currentData() if self.prior_outage_radio.isChecked() else None
        return {
            "blank_severity": collapse_severity,
            "already_out": already_out,
            "detect_failures": not self.true_results_checkbox.isChecked(),
        }
