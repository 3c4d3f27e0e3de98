"""Preview of an imported or preprocessed table with its change log."""

from collections.abc import Sequence

import pandas as pd
from PySide6.QtWidgets import QPlainTextEdit, QTableView, QWidget

from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import build_vbox
from sevgui.gui.widgets.table_model import DataFrameTableModel, configure_table_view


class TablePreview(QWidget):
    """Table view above a change log that is at most `max_log_lines` lines tall."""

    def __init__(self, max_log_lines: int = 5) -> None:
        super().__init__()
        self._max_log_lines = max_log_lines
        self.table_model = DataFrameTableModel(self)
        self.table_view = QTableView()
        configure_table_view(self.table_view, self.table_model, "Preview")
        self.table_view.horizontalHeader().setResizeContentsPrecision(0)
        self.table_view.horizontalHeader().setDefaultSectionSize(self.fontMetrics().height() * 9)
        self.change_log_view = QPlainTextEdit(self, readOnly=True, tabChangesFocus=True)
        self.change_log_view.setAccessibleName("Study log")
        self._change_log_label = HintLabel("What was changed or left out. It is kept in the study log.", self)
        self.setLayout(
            build_vbox(self.table_view, self._change_log_label, self.change_log_view, stretch=self.table_view)
        )
        self.show_table(self.table_model.table)

    def show_table(self, table: pd.DataFrame, change_log: Sequence[str] = ()) -> None:
        """Show `table` and its `change_log`, which is hidden if empty."""
        header = self.table_view.horizontalHeader()
        line_height = self.fontMetrics().lineSpacing()
        header.setStretchLastSection(False)
        if table is not self.table_model.table:
            self.table_model.set_table(table)
            for column_index in range(table.shape[1]):
                if header.sectionPosition(column_index) > self.screen().size().width():
                    break  # resizing the off-screen columns too would block the window
                self.table_view.resizeColumnToContents(column_index)
                header.resizeSection(
                    column_index, min(header.sectionSize(column_index) + line_height, line_height * 25)
                )
        self.change_log_view.setPlainText("\n".join(f"• {entry}" for entry in change_log))
        self.change_log_view.setFixedHeight(
            (line_height + 1) * min(2 * len(change_log), self._max_log_lines) + 8
        )
        self.change_log_view.setVisible(bool(change_log))
        self._change_log_label.setVisible(bool(change_log))

    def show_raw_lines(self, lines: Sequence[str]) -> None:
        """Show the raw `lines` of a file that could not be parsed; the row numbers are its line numbers."""
        display_lines = [line.replace("\t", " → ") for line in lines]
        self.show_table(pd.DataFrame({"The file's first lines": display_lines} if display_lines else {}))
        self.table_view.horizontalHeader().setStretchLastSection(True)
