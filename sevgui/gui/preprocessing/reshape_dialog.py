"""Dialog that pivots a long table to one row per state."""

from dataclasses import replace
from functools import partial

import pandas as pd
from PySide6.QtCore import Slot
from PySide6.QtWidgets import QRadioButton, QWidget

from sevgui.data.inference.pivot_detection import (
    infer_base_case,
    infer_pivot,
    list_base_case_options,
    list_solved_conditions,
)
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline, run_applicable_steps
from sevgui.gui.preprocessing.missing_rows_form import MissingRowsForm
from sevgui.gui.preprocessing.pipeline_dialog import PipelineDialog
from sevgui.gui.preprocessing.reshape_form import ReshapeForm
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox, wrap_layout
from sevgui.progress import ProgressCallback

_ReshapeProposal = tuple[PivotSettings, list[str], list[str]] | None


def _propose_reshape(
    table: pd.DataFrame, pipeline: PreprocessingPipeline, is_pv_study: bool | None, progress: ProgressCallback
) -> _ReshapeProposal:
    """Return (reshape, base case labels, candidate conditions for a solved flow), or None if no reshape fits.

    The pipeline's reshape is reused unless it contradicts `is_pv_study`; None allows either layout.
    """
    reshape = pipeline.pivot
    if reshape is None or is_pv_study not in (None, reshape.is_pv_study):
        reshape = infer_pivot(table, is_pv_study, progress, pipeline.roles)
    if reshape is None:
        return None
    return (
        reshape,
        list_base_case_options(table, reshape.contingency_columns),
        list_solved_conditions(table),
    )


class ReshapeDialog(PipelineDialog):
    """Edits the pipeline's reshape step, with a live preview of the result."""

    _run_pipeline = staticmethod(run_applicable_steps)

    def __init__(
        self, parent: QWidget | None, imported_table: pd.DataFrame, pipeline: PreprocessingPipeline
    ) -> None:
        super().__init__(parent, imported_table, pipeline, change_log_line_count=10)
        self.setWindowTitle("Reshape Table")
        self.no_reshape_radio = QRadioButton("&One state: leave the table as it is")
        self.no_reshape_radio.setChecked(True)
        self.contingency_radio = QRadioButton("One state under one &contingency")
        self.pv_study_radio = QRadioButton("One transfer step of a &PV study")
        self.reshape_form = ReshapeForm(imported_table)
        self.reshape_form.show_reshape(PivotSettings((), (), ""), [], [])
        self.missing_rows_form = MissingRowsForm(pipeline.pivot)

        layout_radios = self.no_reshape_radio, self.contingency_radio, self.pv_study_radio
        for radio in layout_radios:
            radio.clicked.connect(self._on_layout_selected)
        radio_column = build_vbox(build_heading("A row of this table is"), *layout_radios, spacing=2)
        side_panel = wrap_layout(
            build_vbox(
                radio_column, self.reshape_form, self.missing_rows_form, self.message_label, None, spacing=10
            )
        )
        side_panel.setFixedWidth(max(450, self.reshape_form.minimumSizeHint().width()))
        preview_column = build_vbox(self.summary_label, self.preview, stretch=self.preview)
        content_row = build_hbox(side_panel, preview_column, stretch=preview_column, spacing=16)
        self.setLayout(build_vbox(content_row, self._build_button_row(), stretch=content_row, margin=10))
        self.resize(1160, 620)

        self.reshape_form.changed.connect(self._schedule_preview)
        self.missing_rows_form.changed.connect(self._schedule_preview)
        self.reshape_form.contingency_selector.changed.connect(self._start_base_case_search)
        self._start_proposal(None)

    def _suspend_editing(self) -> None:
        """Disable the form and suspend the preview until a job has filled the form."""
        self._schedule_preview()
        self._preview_timer.stop()
        self.reshape_form.setEnabled(False)

    def _start_proposal(self, is_pv_study: bool | None) -> None:
        self._suspend_editing()
        self.summary_label.setText("Looking at the table…")
        task = partial(_propose_reshape, self._imported_table, self._original_pipeline, is_pv_study)
        self._job_runner.start(task, self._show_proposal, self._show_error)

    @Slot()
    def _on_layout_selected(self) -> None:
        if self.no_reshape_radio.isChecked():
            self._suspend_editing()
            self._start_preview()
        else:
            self._start_proposal(self.pv_study_radio.isChecked())

    def _show_proposal(self, proposal: _ReshapeProposal) -> None:
        if proposal:
            (self.pv_study_radio if proposal[0].is_pv_study else self.contingency_radio).setChecked(True)
            self.reshape_form.show_reshape(*proposal)
            self.reshape_form.setEnabled(True)
        self._start_preview()

    @Slot()
    def _start_base_case_search(self) -> None:
        table = self._imported_table
        contingency_columns = self.reshape_form.contingency_selector.get_column_names()
        self._suspend_editing()
        self._job_runner.start(
            lambda _: list_base_case_options(table, contingency_columns), self._show_base_cases
        )

    def _show_base_cases(self, labels: list[str]) -> None:
        self.reshape_form.set_base_cases(labels, infer_base_case(labels))
        self.reshape_form.setEnabled(True)
        self.reshape_form.contingency_selector.setFocus()
        self._start_preview()

    def _build_pipeline(self) -> PreprocessingPipeline:
        reshape = (
            None
            if self.no_reshape_radio.isChecked()
            else self.missing_rows_form.apply_to_reshape(self.reshape_form.build_reshape())
        )
        return replace(self._original_pipeline, pivot=reshape)

    def _update_pending_question(self) -> str:
        self.missing_rows_form.show_missing_count(self.preprocessed.missing_pair_count)
        return "Say what a missing row means." if self.missing_rows_form.is_unanswered else ""

    def _get_leading_columns(self) -> list[str]:
        if self.pipeline.pivot is None:
            return []
        return [
            *self.pipeline.pivot.state_columns,
            *self.preprocessed.table.columns.difference(self._imported_table.columns, sort=False),
        ]
