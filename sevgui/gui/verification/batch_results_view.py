"""The results of a batch: the grid of verdicts above the table, with one selection for both."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QSplitter

from sevgui.assessment.security.verdicts import Verdict
from sevgui.assessment.study_predictions import RowFilter, StudyPredictions
from sevgui.assessment.verdict_matrix import VerdictMatrix, build_verdict_matrix, describe_pair
from sevgui.gui.verification.prediction_table import PredictionTable
from sevgui.gui.verification.verdict_grid import VerdictGrid
from sevgui.model.severity_model import SeverityModel

_MAX_GRID_FRACTION = 0.6  # of the height, at first


@dataclass(frozen=True, eq=False)
class FilteredResults:
    """The rows of `predictions` that a filter keeps, prepared for display."""

    predictions: StudyPredictions
    table: pd.DataFrame
    matrix: VerdictMatrix


@dataclass(frozen=True)
class SelectedPair:
    """A state and a contingency."""

    row_index: int  # the position in the unfiltered prediction table
    severity: str
    verdict: Verdict
    is_simulated: bool
    description: str


def filter_results(predictions: StudyPredictions, row_filter: RowFilter) -> FilteredResults:
    return FilteredResults(
        predictions,
        predictions.get_results_first_table(row_filter),
        build_verdict_matrix(predictions, row_filter),
    )


class BatchResultsView(QSplitter):
    """Selecting a cell of the grid selects its state's row in the table, and the reverse."""

    selection_changed = Signal()
    pair_activated = Signal()

    def __init__(self, models: Mapping[str, SeverityModel]) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._models = models
        self._results: FilteredResults | None = None
        self._is_sized = False
        self.grid = VerdictGrid(lambda row, column: self._get_pair(row, column).description)
        self.table = PredictionTable()
        self.addWidget(self.grid)
        self.addWidget(self.table)
        self.setStretchFactor(1, 1)
        self.grid.selectionModel().currentChanged.connect(self._on_cell_changed)
        self.table.selectionModel().currentRowChanged.connect(self._on_row_changed)
        self.grid.activated.connect(self.pair_activated)

    @property
    def selected_pair(self) -> SelectedPair | None:
        index = self.grid.currentIndex()
        return self._get_pair(index.row(), index.column()) if index.isValid() else None

    def show_results(self, results: FilteredResults) -> None:
        """Show `results`, keeping the selected pair if they include its state."""
        previous_pair = self.selected_pair
        matrix = results.matrix
        self._results = results
        self.grid.show_matrix(matrix)
        self.table.show_results(results.table, len(results.predictions.leading_columns), matrix)
        if not self._is_sized:
            self._is_sized = True
            grid_height = min(self.grid.content_height, round(_MAX_GRID_FRACTION * self.height()))
            self.setSizes([grid_height, self.height() - grid_height])
        if previous_pair and previous_pair.row_index in matrix.row_indices:
            row = matrix.severities.index(previous_pair.severity) + 1
            column = int(matrix.row_indices.searchsorted(previous_pair.row_index))
            self.grid.setCurrentIndex(self.grid.model().index(row, column))
        self.selection_changed.emit()

    def _get_pair(self, row: int, column: int) -> SelectedPair:
        """Return the pair of a grid cell; for the first row, that of the state's worst contingency."""
        assert self._results
        matrix = self._results.matrix
        severity = matrix.get_severity(row, column)
        severity_row = matrix.severities.index(severity) + 1
        row_index = int(matrix.row_indices[column])
        return SelectedPair(
            row_index,
            severity,
            matrix.get_verdict(severity_row, column),
            bool(matrix.is_simulated[severity_row, column]),
            describe_pair(self._results.predictions, self._models[severity], row_index),
        )

    def _on_cell_changed(self, index: QModelIndex) -> None:
        if index.isValid() and index.column() != self.table.currentIndex().row():
            self.table.setCurrentIndex(self.table.model().index(index.column(), 0))
        self.selection_changed.emit()

    def _on_row_changed(self, index: QModelIndex) -> None:
        if index.isValid() and index.row() != self.grid.currentIndex().column():
            self.grid.setCurrentIndex(self.grid.model().index(0, index.row()))
