"""The Validation tab: the model's errors on held-out states or on a second file."""

from functools import partial
from pathlib import Path

import pandas as pd

from sevgui.analysis.external_validation import validate_on_table
from sevgui.analysis.validation import NOT_SCORED_MESSAGE, ValidationResult, validate_model
from sevgui.gui.analysis.validation_pages import (
    DangerousErrorsPage,
    OverallValidationPage,
    RegionValidationPage,
)
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.panels.model_tab import ModelTab
from sevgui.gui.widgets.async_content import AsyncContentWidget
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.file_dialogs import TABLE_FILE_FILTER, prompt_open_paths
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_heading, build_vbox
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.gui.widgets.page_switcher import PageSwitcher


class ValidationTab(ModelTab):
    """Tab that validates the selected model and shows the result on three pages."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._external_dataset: tuple[pd.DataFrame, str] | None = None
        self.overall_page = OverallValidationPage()
        self.regions_page = RegionValidationPage(workspace)
        self.dangerous_errors_page = DangerousErrorsPage(workspace)
        pages = PageSwitcher(
            {
                "Overall": self.overall_page,
                "By Region": self.regions_page,
                "Dangerous Errors": self.dangerous_errors_page,
            }
        )
        self.source_combo = build_combo_box()
        self.source_combo.setAccessibleName("States to validate on")
        self.source_combo.addItem("")
        self.source_combo.activated.connect(self.invalidate)
        self.file_button = build_button(
            "Second File…", self._open_file_dialog, "Validate the tree on other states, such as next season's"
        )
        self.notes_label = HintLabel()
        self.async_content = AsyncContentWidget(
            build_vbox(pages, self.notes_label, stretch=pages, margin=8), self.refresh
        )
        self.set_content(
            build_hbox(pages.button_bar, None, build_heading("On"), self.source_combo, self.file_button),
            self.async_content,
        )

    def refresh(self) -> None:
        super().refresh()
        model = self.workspace.model
        external_dataset = self._external_dataset if self.source_combo.currentIndex() else None
        self.source_combo.setItemText(
            0, "Test set" if not model or model.fitted_tree.test_set else "Held-out states"
        )
        self.overall_page.chart.show_placeholder("")
        if model and external_dataset:
            self.async_content.start_job(
                lambda progress: validate_on_table(
                    model, *external_dataset, progress
                ).precompute_statistics(),
                self._show_validation,
            )
        elif model and model.scores:
            self.async_content.start_job(
                lambda _: validate_model(model).precompute_statistics(), self._show_validation
            )
        else:
            self.async_content.show_notice(f"{NOT_SCORED_MESSAGE} Or validate it on a second file.")

    def _show_validation(self, validation: ValidationResult) -> None:
        for page in (self.overall_page, self.regions_page, self.dangerous_errors_page):
            page.show_validation(validation)
        self.notes_label.setText(" ".join(validation.list_notes()))

    def _open_file_dialog(self) -> None:
        prompt_open_paths(
            self,
            "Validate on a Second File",
            TABLE_FILE_FILTER,
            self._open_import_dialog,
            allow_multiple=True,
        )

    def _open_import_dialog(self, paths: list[Path]) -> None:
        dialog = ImportDialog(self, paths, plan=self.workspace.study.pipeline.import_plan)
        dialog.setWindowTitle("Validate on a Second File")
        show_dialog(dialog, partial(self._on_file_imported, paths[0].name))

    def _on_file_imported(self, file_name: str, dialog: ImportDialog) -> None:
        """Store the imported table and select it as the validation source."""
        assert dialog.imported
        self._external_dataset = dialog.imported.table, file_name
        self.source_combo.removeItem(1)
        self.source_combo.addItem(file_name)
        self.source_combo.setCurrentIndex(1)
        self.invalidate()
