"""The Data tab: the study's table or a subset of its rows, with a profile of each column."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from PySide6.QtCore import QModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QAction, QFont, QKeySequence, QPainter
from PySide6.QtWidgets import QApplication, QHeaderView, QLineEdit, QTableView, QWidget

from sevgui.array_types import IntArray
from sevgui.data.column_summary import ColumnSummary, summarize_columns
from sevgui.data.file_writing import escape_spreadsheet_formulas
from sevgui.formatting import format_count
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox, wrap_layout
from sevgui.gui.widgets.table_model import DataFrameTableModel, configure_table_view
from sevgui.plotting.colors import ThemeColors

_MAX_COPIED_ROW_COUNT = 10_000


class _ColumnProfileHeader(QHeaderView):
    """Header that shows each column's name, type, value summary and missing-value summary."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self.profiles: list[ColumnSummary] = []
        self.setDefaultSectionSize(self.fontMetrics().horizontalAdvance("0") * 20)
        self.setFixedHeight(self.fontMetrics().height() * 4 + 10)

    def sizeHint(self) -> QSize:
        return QSize(100, self.maximumHeight())

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        colors = ThemeColors.from_palette(self.palette())
        painter.fillRect(rect, colors.border)
        painter.fillRect(rect.adjusted(0, 0, -1, -1), self.palette().window())
        lines = [self.model().headerData(section, Qt.Orientation.Horizontal)]
        if section < len(self.profiles):
            lines += [
                self.profiles[section].type_text,
                self.profiles[section].values_text,
                self.profiles[section].missing_text,
            ]
        line_height = self.fontMetrics().height()
        for line_index, text in enumerate(lines):
            font = QFont(self.font())
            font.setBold(not line_index)
            font.setPointSizeF(font.pointSizeF() * (0.9 if line_index else 1))
            painter.setFont(font)
            painter.setPen(colors.muted if line_index else colors.foreground)
            line_rect = QRect(
                rect.left() + 6, rect.top() + 4 + line_index * line_height, rect.width() - 10, line_height
            )
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, line_rect.width())
            painter.drawText(line_rect, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


class DataTab(WorkspacePanel):
    """Tab that shows the study's table and loads a row as the operating state."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.table_changed)
        self._profile_runner = JobRunner(self)
        self._subset_runner = JobRunner(self)
        self._subset_row_indices: IntArray | None = None
        self.table_model = DataFrameTableModel(self)
        self.table_view = QTableView()
        self.header = _ColumnProfileHeader(self.table_view)
        self.table_view.setHorizontalHeader(self.header)
        configure_table_view(self.table_view, self.table_model, "States")
        self.table_view.setCornerButtonEnabled(False)
        self.table_view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table_view.activated.connect(self._load_current_row)
        self.table_view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        copy_action = self._add_action("Copy Rows", self._copy_selected_rows)
        copy_action.setShortcut(QKeySequence.StandardKey.Copy)
        copy_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._add_action("Use as the Operating State", self._load_current_row)
        self.path_action = self._add_action("Show Its Path in the Tree", self._show_path)
        self.size_label = TextLabel(bold=True)
        self.size_label.setWordWrap(False)
        self.column_search = QLineEdit(placeholderText="Go to column", clearButtonEnabled=True)
        self.column_search.setMaximumWidth(170)
        self.column_search.textChanged.connect(self._scroll_to_column)
        buttons = [
            build_button(text, partial(workspace.request_action, action_id), tooltip)
            for text, action_id, tooltip in (
                ("Roles…", ActionId.EDIT_ROLES, "Which columns are attributes, severities, names or groups"),
                ("Formulas…", ActionId.EDIT_FORMULAS, "Computed columns and row filters"),
                (
                    "Study Log…",
                    ActionId.SHOW_STUDY_LOG,
                    "What import and preprocessing dropped or changed",
                ),
            )
        ]
        self.subset_label = TextLabel()
        self.show_all_button = build_button("Show All", self.refresh)
        self._subset_bar = wrap_layout(
            build_hbox(self.subset_label, self.show_all_button, stretch=self.subset_label)
        )
        self.hint_label = HintLabel()
        self.train_button = build_button("Train a Tree…", partial(workspace.request_action, ActionId.TRAIN))
        top_layout = build_hbox(self.size_label, None, self.column_search, *buttons)
        bottom_layout = build_hbox(self.hint_label, self.train_button, stretch=self.hint_label)
        self.setLayout(
            build_vbox(
                top_layout,
                self._subset_bar,
                self.table_view,
                bottom_layout,
                stretch=self.table_view,
                margin=6,
            )
        )
        workspace.model_changed.connect(self._update_hint)

    def refresh(self) -> None:
        study = self.workspace.study
        self._subset_runner.cancel()
        self._subset_row_indices = None
        self._subset_bar.hide()
        self.table_model.set_table(study.table)
        self.size_label.setText(
            f"{format_count(len(study.table), 'state')}, {format_count(study.table.shape[1], 'column')}"
        )
        self._show_profiles([])
        metrics = self.header.fontMetrics()
        min_width = self.header.defaultSectionSize()
        for column_index, name in enumerate(study.table.columns[:500]):
            self.header.resizeSection(
                column_index, min(max(int(metrics.horizontalAdvance(name) * 1.15) + 14, min_width), 320)
            )
        self._update_hint()
        self._profile_runner.start(partial(summarize_columns, study.table, study.roles), self._show_profiles)

    def show_rows(self, row_indices: IntArray, title: str) -> None:
        """Show only the table rows at `row_indices`, described by `title`."""
        self.refresh_if_stale()
        table, row_indices = self.workspace.study.table, np.asarray(row_indices)

        def show_subset(subset: pd.DataFrame) -> None:
            self._subset_row_indices = row_indices
            self.table_model.set_table(subset)
            self.subset_label.setText(f"Showing {format_count(len(row_indices), 'state')}: {title}")
            self._subset_bar.show()

        self._subset_runner.start(lambda _: table.iloc[row_indices], show_subset)

    def _add_action(self, text: str, on_triggered: Callable[[], object]) -> QAction:
        """Add an action to the table view's context menu and return it."""
        action = QAction(text, self.table_view)
        action.triggered.connect(on_triggered)
        self.table_view.addAction(action)
        return action

    def _update_hint(self) -> None:
        """Update the hint and the controls that depend on whether a model is trained."""
        has_models = bool(self.workspace.study.models)
        self.hint_label.setText(
            "Double-click a row to use it as the operating state."
            if has_models
            else "The table is ready. Next, train a tree for a severity."
        )
        self.train_button.setVisible(not has_models)
        self.path_action.setEnabled(self.workspace.model is not None)

    def _show_profiles(self, profiles: list[ColumnSummary]) -> None:
        self.header.profiles = profiles
        self.header.viewport().update()

    def _scroll_to_column(self, text: str) -> None:
        """Scroll to the first column whose name contains `text`, ignoring case."""
        names = [name.casefold() for name in self.table_model.table.columns]
        matching_indices = [
            column_index for column_index, name in enumerate(names) if text.strip().casefold() in name
        ]
        if matching_indices:
            self.table_view.horizontalScrollBar().setValue(self.header.sectionPosition(matching_indices[0]))

    def _load_current_row(self) -> None:
        """Request that the current row becomes the operating state."""
        index: QModelIndex = self.table_view.currentIndex()
        if index.isValid():
            self.workspace.load_row_requested.emit(
                index.row()
                if self._subset_row_indices is None
                else int(self._subset_row_indices[index.row()])
            )

    def _show_path(self) -> None:
        self._load_current_row()
        self.workspace.request_action(ActionId.SHOW_STATE_PATH)

    def _copy_selected_rows(self) -> None:
        """Copy the selected rows to the clipboard as tab-separated text, unless there are too many."""
        selection = self.table_view.selectionModel().selection()
        selection_ranges = [selection.at(range_index) for range_index in range(selection.count())]
        if sum(selection_range.height() for selection_range in selection_ranges) > _MAX_COPIED_ROW_COUNT:
            self.workspace.status_message_posted.emit(
                f"At most {_MAX_COPIED_ROW_COUNT:,} rows can be copied at once."
            )
        elif selection_ranges:
            row_ranges = [np.arange(selected.top(), selected.bottom() + 1) for selected in selection_ranges]
            rows = self.table_model.table.iloc[np.unique(np.concatenate(row_ranges))]
            QApplication.clipboard().setText(escape_spreadsheet_formulas(rows).to_csv(sep="\t", index=False))
