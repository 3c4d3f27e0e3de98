"""Table of a node's competitor splits, best first."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QFont, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from sevgui.analysis.node_inspection import describe_competitor
from sevgui.gui.widgets.labels import escape_tooltip
from sevgui.gui.widgets.numeric_table import format_fraction_cell
from sevgui.gui.widgets.table_model import DataFrameTableModel
from sevgui.training.competitor_splits import CompetitorSplit

_Role = Qt.ItemDataRole
_SURROGATE_SYMBOL = "≈"


class _CompetitorTableModel(DataFrameTableModel):
    """Table model that adds a tooltip to each competitor and shows the chosen split in bold."""

    competitors: Sequence[CompetitorSplit] = ()  # one per leading row; the remaining rows have no split

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = _Role.DisplayRole) -> Any:
        competitor = self.competitors[index.row()] if index.row() < len(self.competitors) else None
        if role == _Role.ToolTipRole:
            return escape_tooltip(
                describe_competitor(competitor)
                if competitor
                else "No test on this attribute can split this node's states."
            )
        if role == _Role.FontRole and competitor and competitor.is_chosen:
            bold_font = QFont()
            bold_font.setBold(True)
            return bold_font
        if role == _Role.TextAlignmentRole and index.column():
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return super().data(index, role)


class CompetitorTableView(QTableView):
    """Show competitor splits with their gain; both signals emit an attribute name.

    With `is_compact`, the header and the surrogate column are hidden and the split texts wrap.
    """

    attribute_selected = Signal(str)
    attribute_activated = Signal(str)

    def __init__(self, is_compact: bool = False) -> None:
        super().__init__(showGrid=False, wordWrap=is_compact)
        self._is_compact = is_compact
        self._table_model = _CompetitorTableModel(self)
        self.attributes: list[str] = []
        self.setModel(self._table_model)
        self.setAccessibleName("Competitor tests")
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(self.fontMetrics().height() + 5)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setVisible(not is_compact)
        if is_compact:
            self.setAlternatingRowColors(True)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().selectionChanged.connect(self._on_selection_changed)
        self.activated.connect(self._on_activated)

    def show_competitors(
        self, competitors: Sequence[CompetitorSplit], unsplittable_attributes: Sequence[str] = ()
    ) -> None:
        """Show `competitors`, followed by `unsplittable_attributes`, which have no split at this node."""
        self.attributes = [
            *(competitor.condition.domain.name for competitor in competitors),
            *unsplittable_attributes,
        ]
        rows = [*map(self._format_row, competitors), *((name, "–", "") for name in unsplittable_attributes)]
        table = pd.DataFrame(rows, columns=["Best test", "Gain", "Surrogate"])
        self._table_model.competitors = competitors
        self._table_model.set_table(table.iloc[:, :2] if self._is_compact else table)
        header = self.horizontalHeader()
        measure_text = self.fontMetrics().horizontalAdvance
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, measure_text("000.0 %") + 8)
        header.resizeSection(2, measure_text("Surrogate") + 14)
        self._fit_row_heights()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_row_heights()

    def sizeHintForRow(self, row: int) -> int:
        return super().sizeHintForRow(row) + 4

    def _fit_row_heights(self) -> None:
        """In compact mode, resize the rows and the view to the wrapped texts.

        The texts wrap because names that are elided in the middle are ambiguous.
        """
        if self._is_compact:
            self.resizeRowsToContents()
            self.setFixedHeight(self.verticalHeader().length() + 2 * self.frameWidth())

    def _format_row(self, competitor: CompetitorSplit) -> tuple[str, str, str]:
        """Return the split, gain and surrogate texts of `competitor`."""
        split_text = competitor.text
        if self._is_compact:  # keep the operator, threshold and unit on one line
            name, operator, threshold = split_text.rpartition(" <")
            split_text = (
                name + operator + threshold.replace(" ", "\N{NO-BREAK SPACE}") if operator else split_text
            )
            split_text = f"{_SURROGATE_SYMBOL} {split_text}" if competitor.is_surrogate else split_text
        agreement_text = (
            f"{_SURROGATE_SYMBOL} {100 * competitor.agreement:.0f} %" if competitor.is_surrogate else ""
        )
        return (
            split_text,
            format_fraction_cell(competitor.gain),
            "chosen" if competitor.is_chosen else agreement_text,
        )

    def _on_selection_changed(self) -> None:
        for index in self.selectionModel().selectedRows():
            self.attribute_selected.emit(self.attributes[index.row()])

    def _on_activated(self, index: QModelIndex) -> None:
        self.attribute_activated.emit(self.attributes[index.row()])
