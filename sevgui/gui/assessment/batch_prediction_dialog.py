"""Dialog that assesses every contingency for a file of states or for snapshots, and verifies the results."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QSignalBlocker, QSize
from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from sevgui.assessment.operating_limits.prediction import get_limit_column_names
from sevgui.assessment.operating_state import get_state_from_row
from sevgui.assessment.security.verdicts import Verdict
from sevgui.assessment.study_predictions import RowFilter, StudyPredictions
from sevgui.assessment.verdict_matrix import count_unsettled_pairs, get_state_name
from sevgui.data.file_writing import TABLE_FORMATS
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.verification.study_network import SimulatedSeverity
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.network_control.state_loading import show_resolved_state
from sevgui.gui.simulation.notes_view import NotesView
from sevgui.gui.verification.batch_results_view import BatchResultsView, FilteredResults, filter_results
from sevgui.gui.verification.details_dialog import SimulationDetailsDialog
from sevgui.gui.verification.record_bar import VerificationRecordBar
from sevgui.gui.verification.verdict_grid import build_verdict_legend
from sevgui.gui.verification.verification_box import VERIFY_UNDO_LABEL
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.live_number_edit import build_field_label
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.progress import ProgressCallback
from sevgui.study.state_origin import StateOrigin
from sevgui.workflows.network.verification import (
    VerifiedPredictions,
    resolve_prediction_row,
    verify_predictions,
)
from sevgui.workflows.prediction import save_predictions

_MAX_TITLE_NAMES = 3
_MAX_NOTE_LINES = 4
_SELECTION_HINT = "Select a cell or a row to see its margin and the reason for its verdict."


class BatchPredictionDialog(QDialog):
    """Runs `predict`, and shows its results to filter, verify and save. `paths` are its input files."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        predict: Callable[[ProgressCallback], StudyPredictions],
        paths: Sequence[Path],
        import_log: Sequence[str] = (),
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Scored States")
        self._workspace = workspace
        self._paths = paths
        self._import_log = import_log
        self._predictions: StudyPredictions | None = None
        self._simulated_by_row: dict[int, dict[str, SimulatedSeverity]] = {}
        self._unsettled_count = 0
        self._job_runner = JobRunner(self)
        self._filter_runner = JobRunner(self)  # has no Cancel, so the view always follows the predictions
        title = format_list([path.name for path in paths], _MAX_TITLE_NAMES)
        self.title_label = TextLabel(title, scale=1.15, bold=True)
        self.summary_label = TextLabel()
        self.error_label = MessageLabel()
        self.status_label = HintLabel()
        self.notes_label = HintLabel()
        self.state_notes_view = NotesView(_MAX_NOTE_LINES)
        self.filter_combo = QComboBox()
        self.filter_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.filter_combo.currentIndexChanged.connect(self._apply_filter)
        self.results_view = BatchResultsView(workspace.study.models)
        if limits := workspace.study.operating_limits:
            limit_column, headroom_column = get_limit_column_names(limits)
            self.results_view.table.table_model.safe_signs = {limit_column: limits.sign, headroom_column: 1}
        self.results_view.selection_changed.connect(self._update_controls)
        self.pair_label = TextLabel()
        self.record_bar = VerificationRecordBar(self)
        self.job_bar = JobProgressBar(self._job_runner)
        self.job_bar.cancel_button.clicked.connect(self._on_job_cancelled)
        self._create_buttons()
        self._build_layout()
        self.results_view.pair_activated.connect(self.details_button.click)
        self.resize(QSize(1200, 760).boundedTo(parent.window().size() - QSize(24, 24)))
        self._job_runner.busy_changed.connect(self._update_controls)
        self._filter_runner.busy_changed.connect(self._update_controls)
        self._job_runner.start(predict, self._show_predictions, self._show_error)

    def done(self, result: int) -> None:
        self._job_runner.cancel()
        super().done(result)

    def _create_buttons(self) -> None:
        self.verify_unsettled_button = build_button(
            "&Verify Unsettled",
            self._verify_unsettled,
            "Simulate each result that is uncertain or not assessed",
        )
        self.verify_row_button = build_button(
            "Verify This &Row", self._verify_selected_row, "Simulate every contingency in the selected state"
        )
        self.details_button = build_button(
            "&PV Curve…",
            self._show_details,
            "The PV curve and the violations of the selected simulated result",
        )
        self.use_button = build_button(
            "&Use as the Operating State", self._use_selected_state, "Fill the state panel from this row"
        )
        self.save_button = build_button("&Save…", self._prompt_save)

    def _build_layout(self) -> None:
        has_network = self._workspace.has_network
        filter_row = build_hbox(build_field_label("S&how", self.filter_combo), self.filter_combo)
        filter_row.addWidget(self.verify_unsettled_button)
        filter_row.addLayout(build_verdict_legend(has_network), 1)
        pair_buttons = (self.details_button, self.verify_row_button, self.use_button)
        bottom_row = build_hbox(
            self.status_label, self.save_button, build_button("Close", self.reject), stretch=self.status_label
        )
        layout_items = (
            self.title_label,
            self.summary_label,
            self.notes_label,
            self.state_notes_view,
            self.error_label,
            filter_row,
            self.results_view,
            build_hbox(self.pair_label, *pair_buttons, stretch=self.pair_label),
            self.record_bar,
            self.job_bar,
            bottom_row,
        )
        self.setLayout(build_vbox(*layout_items, stretch=self.results_view, margin=12))
        self.pair_label.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.notes_label.hide()
        for button in (self.verify_unsettled_button, self.verify_row_button, self.details_button):
            button.setVisible(has_network)

    def _get_row_filter(self) -> RowFilter:
        if self._predictions is None:
            return RowFilter.ALL
        return list(self._predictions.row_masks)[self.filter_combo.currentIndex()]

    def _show_predictions(self, predictions: StudyPredictions) -> None:
        """Show `predictions`, keeping the row filter if they replace earlier ones."""
        row_filter = self._get_row_filter()
        self._predictions = predictions
        message = f"Scored {format_count(len(predictions.table), 'state')}, {predictions.warnings_text}."
        self.summary_label.setText(" ".join([message, *predictions.summary_sentences]))
        self.notes_label.setText(" ".join([*self._import_log, predictions.criterion_summary]).strip())
        self.notes_label.setVisible(bool(self.notes_label.text()))
        self.state_notes_view.show_notes(predictions.notes)
        with QSignalBlocker(self.filter_combo):
            self.filter_combo.clear()
            self.filter_combo.addItems(
                [f"{item.value} ({predictions.count_rows(item):,})" for item in predictions.row_masks]
            )
            self.filter_combo.setCurrentIndex(list(predictions.row_masks).index(row_filter))
        self.record_bar.show_record(self._workspace.study)
        self._apply_filter()

    def _apply_filter(self) -> None:
        if predictions := self._predictions:
            row_filter = self._get_row_filter()
            self.save_button.setText("&Save…" if row_filter is RowFilter.ALL else "&Save These Rows…")
            self._filter_runner.start(
                lambda _: (filter_results(predictions, row_filter), count_unsettled_pairs(predictions)),
                self._show_filtered_results,
            )

    def _show_filtered_results(self, result: tuple[FilteredResults, int]) -> None:
        filtered_results, self._unsettled_count = result
        self.verify_unsettled_button.setText(f"&Verify Unsettled ({self._unsettled_count:,})")
        self.results_view.show_results(filtered_results)

    def _update_controls(self) -> None:
        is_busy = self._job_runner.is_busy or self._filter_runner.is_busy
        is_ready = self._predictions is not None and not is_busy
        pair = self.results_view.selected_pair
        unsolved_rows = self._predictions.unsolved_reasons if self._predictions else {}
        has_state = pair is not None and pair.row_index not in unsolved_rows
        has_curve = pair is not None and pair.is_simulated and pair.verdict is not Verdict.DOES_NOT_APPLY
        self.pair_label.setText(pair.description if pair else _SELECTION_HINT if self._predictions else "")
        self.filter_combo.setEnabled(self._predictions is not None and not self._job_runner.is_busy)
        self.save_button.setEnabled(is_ready)
        self.use_button.setEnabled(is_ready and has_state)
        self.verify_unsettled_button.setEnabled(is_ready and self._unsettled_count > 0)
        self.verify_row_button.setEnabled(is_ready and has_state)
        self.details_button.setEnabled(is_ready and has_curve)

    def _on_job_cancelled(self) -> None:
        if self._predictions is None:
            self.reject()
        else:
            self.status_label.setText("Cancelled. The results are unchanged.")

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))

    def _verify_unsettled(self) -> None:
        self._start_verification("unsettled", None)

    def _verify_selected_row(self) -> None:
        if pair := self.results_view.selected_pair:
            self._start_verification("all", [pair.row_index])

    def _start_verification(self, scope: Literal["unsettled", "all"], row_indices: list[int] | None) -> None:
        assert self._predictions
        self.error_label.clear()
        self.status_label.clear()
        task = partial(
            verify_predictions, self._workspace.study, self._predictions, scope, row_indices=row_indices
        )
        self._job_runner.start(task, self._on_verified, self._show_error)

    def _on_verified(self, verified: VerifiedPredictions) -> None:
        study = self._workspace.study
        if verified.record != study.verification_record:
            self._workspace.commit_study(
                study.with_verification_record(verified.record), VERIFY_UNDO_LABEL, merge=True
            )
        for (row_index, severity), result in verified.simulated.items():
            self._simulated_by_row.setdefault(row_index, {})[severity] = result
        self.status_label.setText(verified.summary.splitlines()[0])  # the rest is in the notes
        self._show_predictions(verified.predictions)

    def _show_details(self) -> None:
        study = self._workspace.study
        pair = self.results_view.selected_pair
        if study.network and self._predictions and pair:
            resolve_state = partial(resolve_prediction_row, study, self._predictions, pair.row_index)
            show_dialog(
                SimulationDetailsDialog(
                    self, study.network, resolve_state, pair.severity, pair.verdict, pair.description
                )
            )

    def _use_selected_state(self) -> None:
        """Load the selected row into the state panel, with its power flow and its simulated results."""
        predictions = self._predictions
        pair = self.results_view.selected_pair
        assert predictions
        assert pair
        name = get_state_name(predictions, pair.row_index)
        title = self.title_label.text()
        source = (
            f"From {name}" if any(path.name == name for path in self._paths) else f"From {name} of {title}"
        )
        if resolved := predictions.resolved_states.get(pair.row_index):
            simulated = dict(self._simulated_by_row.get(pair.row_index, {}))
            show_resolved_state(self._workspace, resolved, source, simulated)
        else:
            state = get_state_from_row(self._workspace.study, predictions.table, pair.row_index)
            origin = None
            if self._workspace.has_network:
                origin = StateOrigin(values=state, row=dict(predictions.table.iloc[pair.row_index]))
            self._workspace.set_state(state, source, origin)
        self.status_label.setText(f"The state panel now holds {name}.")

    def _prompt_save(self) -> None:
        default_name = f"{self._paths[0].name.split('.')[0]} scored.csv"
        prompt_save_path(self, "Save Scored States", default_name, TABLE_FORMATS, self._save_predictions)

    def _save_predictions(self, path: Path) -> None:
        predictions = self._predictions
        row_filter = self._get_row_filter()
        assert predictions
        self.error_label.clear()
        message = f"Saved {format_count(predictions.count_rows(row_filter), 'state')} in {path.name}."
        self._job_runner.start(
            partial(save_predictions, predictions, row_filter, path, self._paths),
            lambda _: self.status_label.setText(message),
            self._show_error,
        )
