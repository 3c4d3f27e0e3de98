"""The part of the Limits tab that shows the stored limits: their form, conclusion, pages and exports."""

from PySide6.QtWidgets import QWidget

from sevgui.assessment.operating_limits.wording import describe_limits
from sevgui.assessment.security.coverage import describe_limit_omissions
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.export.document_details_dialog import show_document_details_dialog
from sevgui.gui.limits.export_button import LimitExportButton
from sevgui.gui.limits.nomogram_page import NomogramPage
from sevgui.gui.limits.regions_page import CoveragePage, RegionsPage
from sevgui.gui.limits.simulation_dialogs import FillRegionsDialog, VerifyLimitsDialog
from sevgui.gui.limits.step_slider import LimitStepControl
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.gui.widgets.page_switcher import PageSwitcher
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits


class LimitResultsView(QWidget):
    """Show operating limits. Its pages share the selected region."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._limits: OperatingLimits | None = None
        self._is_out_of_date = False
        self._region_index = 0
        self.step_control = LimitStepControl()
        self.conclusion_label = TextLabel()
        self.omissions_label = MessageLabel()
        self.regions_page = RegionsPage(workspace)
        self.nomogram_page = NomogramPage(workspace)
        self.coverage_page = CoveragePage()
        self.regions_page.region_selected.connect(self._select_region)
        self.nomogram_page.region_selected.connect(self._select_region)
        self.pages = PageSwitcher(
            {"Regions": self.regions_page, "Nomogram": self.nomogram_page, "Coverage": self.coverage_page}
        )
        self.details_button = build_button(
            "Document Details…",
            lambda: show_document_details_dialog(self, workspace),
            "The purpose, author, approver and validity that the guide prints",
        )
        self.export_button = LimitExportButton(workspace)
        self.remove_button = build_button("Remove", self._remove_limits, "Remove the limits from the study")
        self.verify_button = build_button(
            "Verify…",
            lambda: show_dialog(VerifyLimitsDialog(self, workspace)),
            "Simulate new states just inside each limit",
        )
        self.fill_button = build_button(
            "Fill…",
            lambda: show_dialog(FillRegionsDialog(self, workspace)),
            "Simulate more states in the regions that have too few",
        )
        header_layout = build_hbox(
            self.pages.button_bar,
            None,
            self.verify_button,
            self.fill_button,
            self.remove_button,
            self.details_button,
            self.export_button,
        )
        self.setLayout(
            build_vbox(
                self.step_control,
                self.conclusion_label,
                self.omissions_label,
                header_layout,
                self.pages,
                stretch=self.pages,
            )
        )

    def show_limits(self, study: StudyDocument, limits: OperatingLimits, is_out_of_date: bool) -> None:
        """Show the `limits` of `study`. If they are out of date, they can be read but not used."""
        self._limits = limits
        self._is_out_of_date = is_out_of_date
        if is_out_of_date:
            self.step_control.set_steps([])
        else:
            self.step_control.show_limits(study, limits)
        self.conclusion_label.setText(f"{describe_limits(limits)} {limits.criteria_text}")
        self.omissions_label.show_warning(describe_limit_omissions(study))
        self.conclusion_label.setEnabled(not is_out_of_date)
        self.export_button.setEnabled(not is_out_of_date)
        for button in (self.verify_button, self.fill_button):
            button.setVisible(study.network is not None)
            button.setEnabled(not is_out_of_date)
        self.coverage_page.show_limits(limits)
        self._select_region(min(self._region_index, len(limits.regions) - 1))

    def _select_region(self, region_index: int) -> None:
        assert self._limits
        self._region_index = region_index
        self.regions_page.show_limits(self._limits, region_index, is_editable=not self._is_out_of_date)
        self.nomogram_page.show_limits(self._limits, region_index, self._is_out_of_date)

    def _remove_limits(self) -> None:
        self._workspace.commit_study(self._workspace.study.with_operating_limits(None), "Remove Limits")
